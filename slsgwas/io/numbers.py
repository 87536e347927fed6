"""Numbers and missing values as tables spell them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from slsgwas.arrays import Floats, Ints
from slsgwas.errors import InputError
from slsgwas.io.text import GROUPED

MOST_CLASSES = 10  # more distinct numbers than this are measurements
MISSING = ["", ".", "NA", "N/A", "N.A.", "#N/A", "#NA", "<NA>", "NAN", "NULL", "#NULL!", "MISSING"]
# Missing among numbers, but a category among words: smoking "none", antigen "-".
NO_NUMBER = ["-", "--", "–", "—", "?", "NONE", "UNKNOWN"]
# Looks like a number, even if a spreadsheet has dressed it up: 1 234, $5, 12%.
NUMBER = r"^[-+−]?[$€£]?\s?(\d[\d.,'\s]*|[.,]\d+)([eE][-+]?\d+)?[%$€£]?$"
# What other programs write for a missing number.
NEGATIVE_CODES = [-99, -99.9, -999, -999.9, -9999, -99999, -999999]
POSITIVE_CODES = [99, 999, 9999, 99999, 999999]
WITH_UNIT = r"^[-+−]?\d[\d.,]*\s?[\p{L}/]+$"


def as_text(cells: pl.Series) -> pl.Series:
    """A column of labels. Whole numbers among them have no decimal point."""
    if cells.dtype.is_float() and ((cells % 1 == 0) & (cells.abs() < 2**53)).all():
        cells = cells.cast(pl.Int64)
    return cells.cast(pl.String)


def null_missing(cells: pl.Series, spellings: list[str] = MISSING) -> pl.Series:
    """The cells, with null for each spelling of a missing value in any letter case."""
    if cells.dtype.is_numeric():
        return cells
    present = ~cells.str.to_uppercase().is_in(spellings)
    return pl.select(pl.when(present).then(cells)).to_series()


def mostly_numbers(cells: pl.Series) -> bool:
    """Whether a column is numeric, so that a word in it is a mistake and not a category."""
    if cells.dtype.is_numeric():
        return True
    values = null_missing(cells, [*MISSING, *NO_NUMBER, "-9"]).drop_nulls()
    # A few values with a unit are categories (10 mg, 20 mg). Many are measurements.
    pattern = f"{NUMBER}|{WITH_UNIT}" if values.n_unique() > MOST_CLASSES else NUMBER
    return 2 * values.str.contains(pattern).sum() >= len(values)


def parse_numbers(name: str, cells: pl.Series, lines: Ints | pl.Series, path: Path) -> Floats:
    """A column as finite float64, NaN where missing. Any other cell is an error naming its line."""

    def refuse(odd: pl.Series, cause: str) -> None:
        if odd.any():
            row = odd.arg_true()[0]
            raise InputError(f"{path}, line {lines[row]}: {name} is {cells[row]!r}, {cause}.")

    values = cells.cast(pl.Float64, strict=False)
    if values.null_count() > cells.null_count():
        text = null_missing(cells, MISSING + NO_NUMBER).str.replace("−", "-")
        values = text.str.replace(",", ".").cast(pl.Float64, strict=False)
        refuse(
            values.is_null() & text.is_not_null(),
            "which is not a plain number. Correct it, or write NA if it is missing",
        )
        commas = text.str.contains(",")
        thousands = text.str.contains(r"^[-+]?[1-9]\d{0,2},\d{3}$")
        if text.str.contains(".", literal=True).any() or not (commas & ~thousands).any():
            refuse(
                commas,
                "where the comma could mark decimals or thousands. "
                "Write the column with decimal points and no thousands separators",
            )
    if cells.dtype == pl.String and _points_mark_thousands(cells, values):
        refuse(
            cells.str.contains(r"\d\.\d"),
            "where the point seems to mark thousands. Write the column without thousands "
            "separators, or with the same number of decimals throughout",
        )
    refuse(values.is_infinite(), "which is not finite. Write NA if it is missing")
    return values.to_numpy(writable=True)


def _points_mark_thousands(cells: pl.Series, values: pl.Series) -> bool:
    """Whether a column reads like 850, 990, 1.200: whole numbers far above the fractions."""
    if not all(part.str.contains(GROUPED).all() for part in (cells.head(100), cells)):
        return False
    pointed = cells.str.contains(r"\d\.\d")
    whole, fractions = (values.filter(x).drop_nans().drop_nulls() for x in (~pointed, pointed))
    if whole.is_empty() or fractions.is_empty():
        return False
    return bool(np.median(whole.to_numpy()) > max(100, 2 * np.median(fractions.to_numpy())))


def parse_measurements(name: str, cells: pl.Series, lines: Ints, path: Path) -> Floats:
    """As `parse_numbers`, with PLINK's -9 missing too."""
    values = parse_numbers(name, cells, lines, path)
    coded = values == -9
    if coded.any() and (values == -8).any() and (values == -10).any():
        raise InputError(
            f"{path}, line {lines[coded].min()}: -9 means missing, but {name} also holds -8 and "
            "-10. Write NA where it is missing, and -9.000001 where it is a value."
        )
    values = np.where(coded, np.nan, values)
    refuse_codes(name, values, NEGATIVE_CODES + POSITIVE_CODES, lines, path)
    return values


def refuse_codes(
    name: str, values: Floats, codes: Sequence[float], lines: Ints, path: Path
) -> None:
    """Refuse a code such as -999 that is the only negative value, or lies far from the others."""
    coded = np.isin(values, codes)
    if not coded.any() or not len(others := values[~coded & ~np.isnan(values)]):
        return
    low, high = others.min(), others.max()
    reach = 3 * (high - low) if len(others) >= MOST_CLASSES else np.inf
    odd = coded & ((values < (0 if low >= 0 else low - reach)) | (values > high + reach))
    if odd.any():
        row = np.flatnonzero(odd)[lines[odd].argmin()]
        raise InputError(
            f"{path}, line {lines[row]}: {name} is {values[row]:g}, which looks like a code for "
            f"missing beside values from {low:g} to {high:g}. Write NA where it is missing, and "
            f"{values[row] + 1e-6:.6f} where it is a value."
        )
