"""Tables of continuous predictors, with samples in rows."""

from pathlib import Path

import numpy as np
import polars as pl

from slsgwas.arrays import Floats
from slsgwas.data.chromosomes import Chromosomes
from slsgwas.data.dense import DenseMatrix
from slsgwas.data.variants import CONTINUOUS
from slsgwas.errors import InputError
from slsgwas.io.fileset import FAM_BLANKS, Fileset, checked_samples, checked_variants
from slsgwas.io.layout import canonical, find_layout
from slsgwas.io.numbers import (
    MOST_CLASSES,
    NEGATIVE_CODES,
    NUMBER,
    as_text,
    parse_numbers,
    refuse_codes,
)
from slsgwas.io.sample_ids import ID_NAMES, known_names
from slsgwas.io.text import ROW_NAMES, column_name, read_bytes, split_table
from slsgwas.runtime.budget import MB
from slsgwas.runtime.context import Context

BYTES_PER_CELL = 60  # as text, and then as a number
FOOTERS = {"total", "totals", "sum", "mean", "average"}
# What PLINK's --export A writes after the IDs.
RAW_COLUMNS = {"FATHER": "PAT", "MOTHER": "MAT", "SEX": "SEX", "TRAIT": "PHENOTYPE"}


def read_matrix(path: Path, id_column: str | None, context: Context) -> Fileset:
    data, known = read_bytes(path, context.memory), known_names(id_column)
    layout = find_layout(data, known)
    if not layout.cells:
        raise InputError(f"{path} is empty.")
    if (size := len(data) + BYTES_PER_CELL * layout.width * data.count(b"\n")) > context.memory:
        raise InputError(
            f"Reading {path} needs about --memory {size // MB + 1}.\n"
            "Allow that, or take fewer columns. Hard-called genotypes need far less as a .bed."
        )
    if not layout.named and pl.Series(layout.cells[1:], dtype=pl.String).str.contains(NUMBER).any():
        raise InputError(
            f"{path}, line {layout.line}: no header.\n"
            "Name the columns: FID and IID, or just IID, and then each predictor."
        )
    return matrix_from_rows(
        split_table(data, layout, known, path), id_column, path, layout.separator == ";"
    )


def matrix_from_rows(
    rows: pl.DataFrame, id_column: str | None, path: Path, decimal_commas: bool = False
) -> Fileset:
    if rows.is_empty():
        raise InputError(f"{path} has a header but no rows.")
    sources = _id_columns(rows, id_column, path)
    if set(RAW_COLUMNS.values()) <= set(rows.columns):
        sources |= RAW_COLUMNS
    rows = rows.with_columns(as_text(rows[name]) for name in set(sources.values()))
    if (nameless := rows.filter(pl.col(sources["IID"]).is_null())).height:
        raise InputError(f"{path}, line {nameless['LINE'][0]}: no sample ID.")
    columns = {name: pl.lit(blank) for name, blank in FAM_BLANKS.items()}
    columns |= {name: pl.col(source) for name, source in sources.items()}
    fam = checked_samples(rows.select("LINE", **columns).fill_null("0"), path)
    taken = {*sources.values(), *ID_NAMES, ROW_NAMES, "LINE"}
    predictors = [column for column in rows if column.name not in taken]
    if not predictors:
        raise InputError(f"{path} has sample IDs but no predictor.")
    last = rows[sources["IID"]][-1]
    footnote = len(predictors) > 1 and all(column[-1] is None for column in predictors)
    if footnote or last.lower() in FOOTERS:
        raise InputError(
            f"{path}, line {rows['LINE'][-1]}: {last} is a total, a note, or a sample without "
            "values. Delete that row."
        )
    values = _numbers(predictors, rows["LINE"], path, decimal_commas)
    return Fileset(fam, unplaced([column.name for column in predictors], path), DenseMatrix(values))


def unplaced(names: list[str], path: Path) -> pl.DataFrame:
    """The variant table of predictors that have no position and no alleles."""
    bim = pl.DataFrame({"ID": names}).with_columns(
        **{name: pl.lit("0") for name in ("LINE", "CHROM", "POS", "CM")},
        **{name: pl.lit(".") for name in ("A1", "A2")},
    )
    return checked_variants(bim, path, Chromosomes()).with_columns(KIND=pl.lit(CONTINUOUS))


def _id_columns(rows: pl.DataFrame, id_column: str | None, path: Path) -> dict[str, str]:
    """The columns that give FID and IID. A lone ID serves as both."""
    names = rows.columns
    wanted = [column_name(canonical(id_column or "IID")), "IID", *sorted(ID_NAMES - {"FID"}), "FID"]
    individual = next((name for name in wanted if name in names), names[0])
    # Numbers in a column without a known name may be a predictor, or row numbers.
    if individual not in wanted and as_text(rows[individual]).str.contains(NUMBER).all():
        raise InputError(
            f"{path} does not say which column is the ID. Name it IID, or give --id-column NAME."
        )
    return {"FID": "FID" if "FID" in names else individual, "IID": individual}


def _numbers(
    columns: list[pl.Series], lines: pl.Series, path: Path, decimal_commas: bool
) -> Floats:
    """Predictors × samples. Only columns that are not plain numbers need a closer reading."""
    values = np.empty((len(columns), len(lines)))
    for row, cells in zip(values, columns, strict=True):
        row[:] = cells.cast(pl.Float64, strict=False).to_numpy()
        odd = np.flatnonzero(~np.isfinite(row))
        words = len(odd) and not set(cells.gather(odd).to_list()) <= {"NA", None}
        if decimal_commas or words or 100 < np.fmax.reduce(row) < 1000:  # as in 850, 1.200
            row[:] = parse_numbers(cells.name, cells, lines, path)
    # -9 is a value here, but doubtful as the only negative one among many.
    codes = [*NEGATIVE_CODES, -9] if len(lines) > MOST_CLASSES else NEGATIVE_CODES
    for index in np.flatnonzero(np.isin(np.fmin.reduce(values, axis=1), codes)):
        refuse_codes(columns[index].name, values[index], codes, lines.to_numpy(), path)
    return values
