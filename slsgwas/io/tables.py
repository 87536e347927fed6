"""Phenotype and covariate tables, joined to the genotyped samples by ID."""

from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import polars as pl

from slsgwas.arrays import Ints
from slsgwas.errors import InputError
from slsgwas.files import File
from slsgwas.io.frames import table_rows
from slsgwas.io.in_memory import InMemory
from slsgwas.io.layout import Layout, canonical, find_layout
from slsgwas.io.numbers import as_text, null_missing
from slsgwas.io.sample_ids import (
    ID_NAMES,
    count_matches,
    id_columns,
    known_names,
    match_rows,
    starts_with_header,
)
from slsgwas.io.text import ROW_NAMES, fit_width, read_bytes, split_rows, split_table
from slsgwas.runtime.context import Context


@dataclass(frozen=True)
class SampleTable:
    """A table with one row per genotyped sample, in .fam order."""

    path: Path
    names: list[str]  # of the columns that are not IDs
    cells: pl.DataFrame  # every column as written; null where the sample is absent
    lines: Ints  # each sample's line in the file; 0 where it is absent

    @property
    def numbered(self) -> bool:
        """Whether the table had no header, and was read as traits."""
        return self.names[0] == "PHENO1"

    def column(self, name: str) -> pl.Series:
        """A column under its name in the file, null where a value is missing."""
        columns = self.cells.columns
        alike = [other for other in columns if canonical(other) == canonical(name)]
        if name in columns or len(alike) == 1:
            return null_missing(self.cells[name if name in columns else alike[0]])
        spellings = {canonical(other): other for other in self.names}
        near = alike or [spellings[n] for n in get_close_matches(canonical(name), spellings, 1)]
        hint = f"Did you mean {' or '.join(near)}?" if near else f"It has {self.listing()}."
        raise InputError(f"{self.path} has no column {name}. {hint}")

    def listing(self) -> str:
        """The first column names, for a message."""
        return ", ".join(self.names[:12]) + (", ..." if len(self.names) > 12 else "")


def read_sample_table(
    source: File | InMemory,
    samples: pl.DataFrame,
    context: Context,
    id_column: str | None = None,
    *,
    stem: str = "PHENO",
) -> SampleTable:
    """Read a table and align it to `samples`. Without a header, columns are `stem`1, 2, ..."""
    if isinstance(source, InMemory):
        path = source.label
        rows, ids = _from_memory(source, samples, id_column, stem, context)
    else:
        path = Path(source)
        rows, ids = _from_file(path, samples, id_column, stem, context)
    names = [name for name in rows.columns if name not in {*ids, *ID_NAMES, ROW_NAMES, "LINE"}]
    if not names:
        raise InputError(f"{path} has sample IDs but no other column.")

    matches = match_rows(rows, ids, samples, path, context)
    # Row number in `rows` of each sample's first mention.
    mentions = matches.to_frame("sample").with_row_index("row").drop_nulls()
    first = mentions.unique("sample", keep="first", maintain_order=True)
    repeats = mentions.join(first, on="sample", maintain_order="left")
    _refuse_conflicts(rows, repeats.filter(pl.col("row") != pl.col("row_right")), ids, names, path)
    order = pl.repeat(None, samples.height, dtype=pl.UInt32, eager=True)
    aligned = rows.select(pl.all().gather(order.scatter(first["sample"], first["row"])))
    return SampleTable(path, names, aligned.drop("LINE"), aligned["LINE"].fill_null(0).to_numpy())


def _from_file(
    path: Path, samples: pl.DataFrame, id_column: str | None, stem: str, context: Context
) -> tuple[pl.DataFrame, list[str]]:
    data, known = read_bytes(path, context.memory), known_names(id_column)
    layout = find_layout(data, known)
    if not layout.cells:
        raise InputError(f"{path} is empty.")
    if not (layout.named or starts_with_header(data, layout, samples, path)):
        return _without_header(data, layout, samples, stem, path)
    rows = split_table(data, layout, known, path)
    if rows.is_empty():
        raise InputError(f"{path} has a header but no rows.")
    return rows, id_columns(rows, samples, id_column, path)


def _from_memory(
    source: InMemory, samples: pl.DataFrame, id_column: str | None, stem: str, context: Context
) -> tuple[pl.DataFrame, list[str]]:
    """Data with IDs is joined like a file. Without any, its rows are the samples in order."""
    known = known_names(id_column)
    rows = table_rows(source, known, stem)
    if any(
        name in {*known, ROW_NAMES} or 2 * count_matches(rows, [name], samples) > rows.height
        for name in rows.columns[:-1]
        if name != f"{stem}1" or rows.width > 2  # a lone array is values, whatever they are
    ):
        return rows, id_columns(rows, samples, id_column, source.label)
    if rows.height != samples.height:
        raise InputError(
            f"{source.label} has {rows.height:,} rows and no IDs, for {samples.height:,} samples.\n"
            "Give a row per sample in the genotypes' order, or a data frame with an IID column."
        )
    context.note(f"{source.label} has no IDs, so its rows are taken in the genotypes' order.")
    return rows.with_columns(samples["FID"], samples["IID"]), ["FID", "IID"]


def _without_header(
    data: bytes, layout: Layout, samples: pl.DataFrame, stem: str, path: Path
) -> tuple[pl.DataFrame, list[str]]:
    """Name the columns of a table that starts with FID and IID, or with the IID alone."""
    rows = split_rows(data, layout, 1, path)
    paired = rows.width > 2 and _starts_with_pairs(rows, layout.width, samples)
    ids = ["FID", "IID"] if paired else ["ID"]
    # Lines above the first usual row are a title, unless they name a sample.
    above = pl.col("LINE") < layout.line
    if not count_matches(rows.filter(above), ["0", "1"][: len(ids)], samples):
        rows = rows.filter(~above)
    width = max(layout.width, len(layout.cells), len(ids))
    rows = fit_width(rows, width, layout, path)
    rows.columns = [*ids, *(f"{stem}{i + 1}" for i in range(width - len(ids))), "LINE"]
    return rows, ids


def _starts_with_pairs(rows: pl.DataFrame, width: int, samples: pl.DataFrame) -> bool:
    pairs = count_matches(rows, ["0", "1"], samples)
    if width == 2 or (rows["0"] == rows["1"]).all():
        return width > 2 or pairs == rows.height
    # Where IDs are numbers, an IID and a value can pass for an FID and an IID by chance.
    return 4 * pairs >= count_matches(rows, ["0"], samples)


def _refuse_conflicts(
    rows: pl.DataFrame, repeats: pl.DataFrame, ids: list[str], names: list[str], path: Path
) -> None:
    earlier, later = rows[repeats["row_right"]], rows[repeats["row"]]
    for name in names if repeats.height else []:
        differs = null_missing(earlier[name]).ne_missing(null_missing(later[name]))
        if differs.any():
            row = differs.arg_true()[0]
            values = (as_text(each[name]).fill_null("NA")[row] for each in (earlier, later))
            sample = " ".join(map(str, later.select(ids).row(row)))
            raise InputError(
                f"{path}, lines {earlier['LINE'][row]} and {later['LINE'][row]}: sample "
                f"{sample} appears twice with different {name} "
                f"({' and '.join(values)}). Keep one row."
            )
