"""Tables of continuous predictors, with samples in rows."""

from pathlib import Path

import numpy as np
import polars as pl

from slsgwas.arrays import Floats
from slsgwas.data.chromosomes import Chromosomes
from slsgwas.data.dense import DenseMatrix
from slsgwas.data.extremes import NEGATIVE_CODES, extremes, lone_codes
from slsgwas.data.variants import CONTINUOUS
from slsgwas.errors import BudgetError, InputError
from slsgwas.io.fileset import FAM_BLANKS, Fileset, checked_samples, checked_variants
from slsgwas.io.layout import ROW_NAMES, Layout, canonical, column_name, find_layout
from slsgwas.io.numbers import (
    MISSING,
    MOST_CLASSES,
    NO_NUMBER,
    NUMBER,
    Column,
    as_text,
    parse_numbers,
)
from slsgwas.io.sample_ids import ID_NAMES, INDIVIDUAL_NAMES, known_names
from slsgwas.io.text import read_text, refuse_rows
from slsgwas.runtime.context import Context

BYTES_PER_CELL = 12  # as a number, and again in single precision when it is standardised
FOOTERS = {"total", "totals", "sum", "mean", "average"}
# What PLINK's --export A writes after the IDs.
RAW_COLUMNS = {"FATHER": "PAT", "MOTHER": "MAT", "SEX": "SEX", "TRAIT": "PHENOTYPE"}


def read_matrix(path: Path, id_column: str | None, context: Context) -> Fileset:
    layout = find_layout(text := read_text(path, context.memory, 3), known_names(id_column), path)
    if not layout.cells:
        raise InputError(f"{path} is empty.")
    if (size := len(text) + BYTES_PER_CELL * layout.width * text.count("\n")) > context.memory:
        way_out = "take fewer columns. Hard-called genotypes need far less as a .bed"
        raise BudgetError(f"Reading {path}", size, context.memory, way_out)
    if not layout.named and pl.Series(layout.cells[1:], dtype=pl.String).str.contains(NUMBER).any():
        raise InputError(
            f"{path}, line {layout.line}: no header.\n"
            "Name the columns: FID and IID, or just IID, and then each predictor."
        )
    sources, names = _roles(list(layout.names()), id_column, path)
    rows, values = _split(layout, set(sources.values()), names)
    fam = _samples(rows, sources, id_column, path)
    filled = next(layout.blocks(fam["LINE"][-1]))["cells"][0].count() > rows.width - 1
    return _fileset(fam, names, values, filled, path)


def matrix_from_rows(rows: pl.DataFrame, id_column: str | None, path: Path) -> Fileset:
    sources, names = _roles(rows.columns[:-1], id_column, path)
    fam, lines = _samples(rows, sources, id_column, path), rows["LINE"].to_numpy()
    values = np.array([parse_numbers(Column(rows[name], lines, path)) for name in names])
    return _fileset(fam, names, values, not np.isnan(values[:, -1]).all(), path)


def unplaced(names: list[str], path: Path) -> pl.DataFrame:
    """The variant table of predictors that have no position and no alleles."""
    bim = pl.DataFrame({"ID": names}).with_columns(
        **{name: pl.lit("0") for name in ("LINE", "CHROM", "POS", "CM")},
        **{name: pl.lit(".") for name in ("A1", "A2")},
    )
    return checked_variants(bim, path, Chromosomes()).with_columns(KIND=pl.lit(CONTINUOUS))


def _roles(names: list[str], id_column: str | None, path: Path) -> tuple[dict[str, str], list[str]]:
    """The columns that stand for those of a .fam, and the predictors. A lone ID is the FID too."""
    wanted = [column_name(canonical(id_column or "IID")), *INDIVIDUAL_NAMES, "FID"]
    individual = next((name for name in wanted if name in names), names[0])
    sources = {"FID": "FID" if "FID" in names else individual, "IID": individual}
    sources |= RAW_COLUMNS if set(RAW_COLUMNS.values()) <= set(names) else {}
    taken = {*sources.values(), *ID_NAMES, ROW_NAMES}
    if not (predictors := [name for name in names if name not in taken]):
        raise InputError(f"{path} has sample IDs but no predictor.")
    return sources, predictors


def _samples(
    rows: pl.DataFrame, sources: dict[str, str], id_column: str | None, path: Path
) -> pl.DataFrame:
    if rows.is_empty():
        raise InputError(f"{path} has a header but no rows.")
    columns = {name: pl.lit(blank) for name, blank in FAM_BLANKS.items()}
    fam = rows.select("LINE", **columns | {x: as_text(rows[name]) for x, name in sources.items()})
    # Numbers in a column without a known name may be a predictor, or row numbers.
    known = sources["IID"].upper() in known_names(id_column)
    if not known and fam["IID"].str.contains(NUMBER).all():
        raise InputError(
            f"{path} does not say which column is the ID. Name it IID, or give --id-column NAME."
        )
    refuse_rows(fam, fam["IID"].is_null(), "no sample ID", path)
    return checked_samples(fam.fill_null("0"), path)


def _split(layout: Layout, ids: set[str], names: list[str]) -> tuple[pl.DataFrame, Floats]:
    """The IDs, and predictors × samples. Only doubtful columns are ever held whole as text."""
    places, marks, start, rows = layout.names(), set(layout.marks), 0, []
    picked = pl.col("cells").list.gather([places[name] for name in names], null_on_oob=True)
    labels = {x: pl.col("cells").list.get(places[x], null_on_oob=True) + "" for x in ids}  # copies
    values = np.empty((len(names), layout.text.count("\n")))
    doubtful, pointed = np.zeros((2, len(names)), bool)
    for block in layout.blocks(layout.line + 1, max(places.values()) + 1):
        rows.append(block.select("LINE", **labels))
        cells = block.select(picked).to_series().explode(empty_as_null=False)
        if "." not in marks:
            pointed[cells.str.contains(".", literal=True).arg_true() % len(names)] = True
        cells = cells.str.replace(",", ".", literal=True) if marks == {","} else cells
        numbers = cells.cast(pl.Float64, strict=False).to_numpy()
        odd = np.flatnonzero(~np.isfinite(numbers))
        absent = cells.gather(odd).str.to_uppercase().is_in(MISSING + NO_NUMBER).fill_null(True)
        doubtful[odd[~absent.to_numpy()] % len(names)] = True
        values[:, start : (start := start + block.height)] = numbers.reshape(-1, len(names)).T
    values = values[:, :start]
    highest = np.fmax.reduce(values, 1, initial=0)  # beside 850, 1.200 may be above a thousand
    doubtful |= pointed & (("," in marks) | ((highest > 100) & (highest < 1000)))
    if len(again := np.flatnonzero(doubtful)):
        *columns, lines = layout.table([names[index] for index in again])
        for index, column in zip(again, columns, strict=True):
            values[index] = parse_numbers(
                Column(column, lines.to_numpy(), layout.path, "".join(marks))
            )
    return pl.concat(rows), values


def _fileset(
    fam: pl.DataFrame, names: list[str], values: Floats, filled: bool, path: Path
) -> Fileset:
    """`filled` says whether the last row holds more than an ID."""
    last, lines = fam["IID"][-1], fam["LINE"].to_numpy()
    if last.lower() in FOOTERS or (len(names) > 1 and not filled):
        raise InputError(
            f"{path}, line {lines[-1]}: {last} is a total, a note, or a sample without values. "
            "Delete that row."
        )
    # -9 is a value here, but doubtful as the only negative one among many.
    codes = [*NEGATIVE_CODES, -9] if len(lines) > MOST_CLASSES else NEGATIVE_CODES
    for index in np.flatnonzero(np.isin(np.fmin.reduce(values, axis=1), codes)):
        row = values[index]
        Column(pl.Series(names[index], row), lines, path).refuse(
            lone_codes(row, codes) | (np.isin(row, codes) & extremes(row)),
            "which looks like a code for missing. Write NA, or add 0.000001 where it is a value",
        )
    return Fileset(fam, unplaced(names, path), DenseMatrix(values))
