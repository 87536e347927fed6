"""Numbers, dates and missing values as tables spell them."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from slsgwas.arrays import Bools, Floats, Ints
from slsgwas.errors import InputError

MOST_CLASSES = 10  # more distinct numbers than this are measurements
MISSING = ["", ".", "NA", "N/A", "N.A.", "#N/A", "#NA", "<NA>", "NAN", "NULL", "#NULL!", "MISSING"]
# Missing among numbers, but a category among words: smoking "none", antigen "-".
NO_NUMBER = ["-", "--", "–", "—", "?", "NONE", "UNKNOWN"]
# Looks like a number, even if a spreadsheet has dressed it up: 1 234, $5, 12%.
NUMBER = r"^[-+−]?[$€£]?\s?(\d[\d.,'\s]*|[.,]\d+)([eE][-+]?\d+)?[%$€£]?$"
WITH_UNIT = r"^[-+−]?\d[\d.,]*\s?[\p{L}/]+$"
# Whole numbers, with points that could mark thousands: 850, 1.200, 36.886.
GROUPED = r"^-?(\d{1,3}|[1-9]\d{0,2}(\.\d{3})+)$|^\D*$"
DATE_FORMATS = ["%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%B-%Y", "%B-%d-%Y", "%d-%b-%Y", "%b-%d-%Y"]


@dataclass(frozen=True)
class Column:
    """A column of a table, and what it takes to read it and to name its faults."""

    cells: pl.Series
    lines: Ints
    path: Path
    marks: str = ""  # as `Layout.marks`
    declared: str | None = None  # "number" or "levels", where the file or a flag says so
    used: Bools | bool = True  # the samples that no list leaves out

    @property
    def name(self) -> str:
        return self.cells.name

    def refuse(self, odd: pl.Series | Bools, cause: str) -> None:
        """An error for the first line with an odd cell, if there is one."""
        if len(rows := pl.Series(odd).arg_true().to_numpy()):
            row = int(rows[self.lines[rows].argmin()])
            raise InputError(
                f"{self.path}, line {self.lines[row]}: {self.name} is {self.cells[row]!r}, {cause}."
            )

    def place(self, cells: pl.Series | Bools) -> str:
        """Some cells' first lines, for a message."""
        lines = np.sort(self.lines[pl.Series(cells).arg_true().to_numpy()])
        more = f" and {len(lines) - 3:,} more" * (len(lines) > 3)
        return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:3]))}{more}"

    def without(self, codes: Sequence[str]) -> Self:
        """With null for these codes, however a number is spelt and in any letter case."""
        if not codes:
            return self
        coded = level_keys(self.cells).is_in(level_keys(pl.Series(codes)).implode())
        return replace(self, cells=pl.select(pl.when(~coded).then(self.cells)).to_series())


def as_text(cells: pl.Series) -> pl.Series:
    """A column of labels. Whole numbers among them have no decimal point."""
    if cells.dtype.is_float() and ((cells % 1 == 0) & (cells.abs() < 2**53)).all():
        cells = cells.cast(pl.Int64)
    return cells.cast(pl.String)


def level_keys(cells: pl.Series) -> pl.Series:
    """What the spellings of one label share: Case is case, New York is NewYork, and 2.0 is 2."""
    keys = as_text(cells).str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s", "")
    return keys.str.replace("−", "-").str.replace(r"^(-?)0*(\d+)(?:[.,]0+)?$", "${1}${2}")


def null_missing(cells: pl.Series, spellings: list[str] = MISSING) -> pl.Series:
    """The cells, with null for each spelling of a missing value in any letter case."""
    if cells.dtype.is_numeric():
        return cells
    present = ~cells.str.to_uppercase().is_in(spellings)
    return pl.select(pl.when(present).then(cells)).to_series()


def mostly_numbers(cells: pl.Series) -> bool:
    """Whether a column is numeric, so that a word in it is a mistake and not a category."""
    if cells.cast(pl.Float64, strict=False).null_count() == cells.null_count():
        return True
    values = null_missing(cells, [*MISSING, *NO_NUMBER, "-9"]).drop_nulls()
    # A few values with a unit are categories (10 mg, 20 mg). Many are measurements.
    pattern = f"{NUMBER}|{WITH_UNIT}" if values.n_unique() > MOST_CLASSES else NUMBER
    return 2 * values.str.contains(pattern).sum() >= len(values)


def parse_numbers(column: Column) -> Floats:
    """A column as finite float64, NaN where missing. Any other cell is an error naming its line."""
    cells = column.cells
    values = cells.cast(pl.Float64, strict=False)
    if values.null_count() > cells.null_count():
        text = null_missing(cells, MISSING + NO_NUMBER).str.replace("−", "-")
        values = text.str.replace(",", ".").cast(pl.Float64, strict=False)
        column.refuse(
            values.is_null() & text.is_not_null(),
            "which is not a plain number. Correct it, or write NA if it is missing",
        )
        commas = text.str.contains(",")
        decimal = (commas & ~text.str.contains(r"^[-+]?[1-9]\d{0,2},\d{3}$")).any()
        if text.str.contains(".", literal=True).any() or not (decimal or "," in column.marks):
            column.refuse(
                commas,
                "where the comma could mark decimals or thousands. "
                "Write the column with decimal points and no thousands separators",
            )
    numbers: Floats = values.to_numpy(writable=True)
    if cells.dtype == pl.String and all(x.str.contains(GROUPED).all() for x in (cells[:99], cells)):
        pointed = cells.str.contains(r"\d\.\d").fill_null(False).to_numpy()
        whole, fractions = numbers[~pointed & ~np.isnan(numbers)], numbers[pointed]
        both = len(whole) and len(fractions)  # as in 850, 990, 1.200
        if set(column.marks) == {","} or (
            both and np.median(whole) > max(100, 2 * np.median(fractions))
        ):
            column.refuse(
                pointed,
                "where the point could mark thousands. Write no thousands separators, and one "
                "decimal mark throughout the file",
            )
    column.refuse(np.isinf(numbers), "which is not finite. Write NA if it is missing")
    return numbers


def parse_dates(column: Column) -> Floats | None:
    """Days since 1970, or None unless most cells are dates. A time of day is ignored."""
    if column.cells.cast(pl.Float64, strict=False).count() == column.cells.count():
        return None
    cells = null_missing(column.cells, [*MISSING, *NO_NUMBER, "-9"])
    shape = r"^(\w+)[-/.,\s]+(\w+)[-/.,\s]+(\d{4}|\d\d?)(?:[T ]\d\d?:\d\d.*)?$"
    if not cells.count() or 2 * cells.str.contains(shape).sum() < cells.count():
        return None
    dates = cells.str.replace(shape, "${1}-${2}-${3}")
    readings = [dates.str.to_date(form, strict=False) for form in DATE_FORMATS]
    if 2 * max(each.count() for each in readings) < cells.count():
        return None
    readings = [
        each.zip_with(each.dt.year() > 999, pl.Series([None], dtype=pl.Date)) for each in readings
    ]
    best, rival, *_ = sorted(readings, key=pl.Series.null_count)
    advice = (
        f"Write dates as 2020-01-31, or give --covar-type {shlex.quote(column.name + '=levels')}"
    )
    column.refuse(
        best.is_null() & cells.is_not_null(), f"which is no full date like the others. {advice}"
    )
    if rival.count() == best.count():
        column.refuse(best != rival, f"where the day or the month could come first. {advice}")
    return best.cast(pl.Float64).to_numpy(writable=True)
