"""Genotypes and continuous predictors from a caller's arrays, checked as files are."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import polars as pl

from slsgwas.arrays import Bytes, Floats
from slsgwas.data.chromosomes import Chromosomes
from slsgwas.data.dense import DenseMatrix
from slsgwas.data.genotypes import pack
from slsgwas.errors import InputError, UsageError
from slsgwas.io.fileset import (
    FAM_BLANKS,
    Fileset,
    Part,
    checked_samples,
    checked_variants,
    join_parts,
)
from slsgwas.io.frames import is_table, table_rows
from slsgwas.io.in_memory import Data, InMemory
from slsgwas.io.inputs import Inputs
from slsgwas.io.layout import ROW_NAMES, canonical
from slsgwas.io.matrix import matrix_from_rows, unplaced
from slsgwas.io.numbers import as_text
from slsgwas.io.sample_ids import INDIVIDUAL_NAMES, known_names
from slsgwas.io.text import refuse_rows
from slsgwas.runtime.budget import MB
from slsgwas.runtime.context import Context

CALLS_PER_BLOCK = 2**22
# The names that each column may have. The last of several is pandas-plink's.
SAMPLE_NAMES = {
    "IID": [*INDIVIDUAL_NAMES, ROW_NAMES],
    "FID": ["FID"],
    "FATHER": ["PAT", "FATHER"],
    "MOTHER": ["MAT", "MOTHER"],
    "SEX": ["SEX", "GENDER"],
    "TRAIT": ["PHENOTYPE", "TRAIT"],
}
VARIANT_NAMES = {
    "ID": ["ID", "RSID", "SNP", ROW_NAMES],
    "CHROM": ["CHR", "CHROMOSOME", "CHROM"],
    "POS": ["BP", "POSITION", "POS"],
    "CM": ["CM"],
    "A1": ["A1"],
    "A2": ["A2", "A0"],
}
VARIANT_BLANKS = {"CHROM": "0", "POS": 0, "CM": "0", "A1": "1", "A2": "2"}


def read_array(source: InMemory, inputs: Inputs, species: Chromosomes, context: Context) -> Fileset:
    """`source` is the inputs' genotypes or matrix."""
    array, samples, variants, of_a2 = source.value, inputs.sample_table, inputs.variant_table, False
    if inputs.matrix and is_table(array):
        if samples or variants:
            raise UsageError("A data frame names its rows and columns. Drop the two tables.")
        rows = table_rows(source, known_names(inputs.id_column), "x")
        return matrix_from_rows(rows, inputs.id_column, source.label)
    if {"a0", "a1"} <= set(getattr(array, "coords", ())):
        if samples or variants or inputs.matrix:
            raise UsageError("Give a pandas-plink array as genotypes, without the two tables.")
        array, samples, variants = _pandas_plink(source)
        of_a2 = inputs.pandas_plink_ref != "a0"
        context.note(
            f'The pandas-plink array is taken to be read with ref="{"a1" if of_a2 else "a0"}". '
            "Results refer to its a0, which is A1 in the .bim."
        )
    elif inputs.pandas_plink_ref:
        raise UsageError("pandas_plink_ref is for the array that read_plink1_bin returns.")
    shape: tuple[int, ...] = getattr(array, "shape", ())
    if is_table(array) or len(shape) != 2 or 0 in shape or array.dtype.kind not in "biuf":
        raise InputError(f"{source.label} must be numbers as samples × variants, not {source}.")

    label = inputs.sample_file
    fam = _described(samples, SAMPLE_NAMES, FAM_BLANKS, "sample", shape[0], inputs.id_column)
    fam = checked_samples(fam if "FID" in fam else fam.with_columns(FID="IID"), label)
    stem = "x" if inputs.matrix else "snp"
    bim = _described(variants, VARIANT_NAMES, VARIANT_BLANKS, stem, shape[1], None)
    if inputs.matrix:
        if (repeats := bim["ID"].filter(bim["ID"].is_duplicated())).len():
            raise InputError(f"<variant_table> names two columns {repeats[0]}. Rename one.")
        values = DenseMatrix(_predictors(array, source.label, context))
        return Fileset(fam, unplaced(bim["ID"].to_list(), source.label), values)
    if (bim["POS"].cast(pl.Float64, strict=False) == 0).all():
        context.note("The variants have no positions, so every pair on a chromosome is in reach.")
    bim = checked_variants(bim, (variants or source).label, species)
    return join_parts(
        [Part(label, fam, bim)], [_packed(array, of_a2, source.label, context)], context
    )


def _pandas_plink(source: InMemory) -> tuple[Data, InMemory, InMemory]:
    """The array, which may be lazy, and its two tables."""
    array = source.value
    if set(array.dims) != {"sample", "variant"}:
        raise InputError(f"{source.label} needs the dimensions sample and variant.")
    tables: dict[str, dict[str, Data]] = {"sample": {}, "variant": {}}
    for name, column in array.coords.items():
        if len(column.dims) == 1 and name not in tables:
            tables[column.dims[0]][{"a0": "A1", "a1": "A2"}.get(name, name)] = column.values
    samples, variants = (InMemory("genotypes", table) for table in tables.values())
    return array.transpose("sample", "variant").data, samples, variants


def _described(
    table: InMemory | None,
    names: Mapping[str, list[str]],
    blanks: Mapping[str, object],
    stem: str,
    count: int,
    id_column: str | None,
) -> pl.DataFrame:
    """The columns of a .fam or .bim, and LINE. The first of `names` is the ID."""
    key = next(iter(names))
    if table is None:
        rows = pl.select(LINE=pl.int_range(1, count + 1))
        rows = rows.with_columns(pl.format(stem + "{}", "LINE").alias(key))
    else:
        names = {**names, key: [*([canonical(id_column)] if id_column else []), *names[key]]}
        given = table_rows(
            table,
            {name for each in names.values() for name in each},
            "COLUMN",
            set(VARIANT_NAMES["POS"]),
        )
        if given.height != count:
            raise InputError(
                f"{table.label} has {given.height:,} rows, but the array has {count:,} "
                f"{'rows' if key == 'IID' else 'columns'}.\nThe array is samples × variants."
            )
        found = {ours: [name for name in each if name in given] for ours, each in names.items()}
        if given.width == 2 and not any(found.values()):
            found[key] = given.columns[:1]
        if not found[key]:
            raise InputError(f"{table.label} needs a column {key}, and has {given.columns[:-1]}.")
        rows = given.select("LINE", **{ours: each[0] for ours, each in found.items() if each})
        rows = rows.with_columns(as_text(rows[key]))
        refuse_rows(rows, rows[key].is_null() & (key == "IID"), "no ID", table.label)
    filled = {
        name: pl.col(name).fill_null(blank) if name in rows else pl.lit(blank)
        for name, blank in blanks.items()
    }
    return rows.with_columns(pl.col(key).fill_null("."), **filled).fill_null("0")


def _floats(array: Data) -> Floats:
    """NaN where a masked array is masked."""
    values = np.asanyarray(array)
    filled: Floats = np.ma.filled(values if values.dtype.kind == "f" else values * 1.0, np.nan)
    return np.asarray(filled)


def _require_memory(size: int, label: Path, way_out: str, context: Context) -> None:
    if size > context.memory // 2:
        raise InputError(f"{label} needs Run(memory={2 * size // MB + 1}).\nAllow that, {way_out}.")


def _packed(array: Data, of_a2: bool, label: Path, context: Context) -> Bytes:
    n_samples, n_variants = array.shape
    width = -(-n_samples // 4)
    _require_memory(n_variants * width, label, "or give a .bed as bfile, which streams", context)
    rows = np.empty((n_variants, width), np.uint8)
    # A lazy array decodes whole chunks, however little is asked of it.
    step = max(CALLS_PER_BLOCK // n_samples, getattr(array, "chunksize", (1, 1))[1], 1)
    with context.pool.progress("Packing genotypes", n_variants) as advance:
        for start in range(0, n_variants, step):
            block = _floats(array[:, start : start + step])
            called = (block == 0) | (block == 1) | (block == 2)
            if (odd := ~called & ~np.isnan(block)).any():
                row, column = np.argwhere(odd)[0]
                raise InputError(
                    f"{label}[{row}, {start + column}] is {block[row, column]:g}, not 0, 1, 2 or "
                    "NaN.\nWrite NaN for a missing call. Give dosages as matrix, or round them."
                )
            copies = np.where(called, block, -9).astype(np.int8)
            rows[start : start + step] = pack(copies.T, of_a2=of_a2)
            advance(block.shape[1])
    return rows


def _predictors(array: Data, label: Path, context: Context) -> Floats:
    """Predictors × samples."""
    _require_memory(8 * array.size, label, "or take fewer columns", context)
    values = np.ascontiguousarray(_floats(array).T, np.float64)
    if (infinite := np.isinf(values)).any():
        column, row = np.argwhere(infinite)[0]
        raise InputError(f"{label}[{row}, {column}] is not finite. Write NaN if it is missing.")
    return values
