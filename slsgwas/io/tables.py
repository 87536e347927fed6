"""Phenotype and covariate tables, joined to the genotyped samples by ID."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path

import polars as pl

from slsgwas.arrays import Bools, Ints
from slsgwas.errors import InputError
from slsgwas.files import File
from slsgwas.io.frames import table_rows
from slsgwas.io.in_memory import InMemory
from slsgwas.io.layout import ROW_NAMES, Layout, canonical, find_layout
from slsgwas.io.numbers import Column, as_text, null_missing
from slsgwas.io.sample_ids import (
    ID_NAMES,
    count_matches,
    examples,
    id_columns,
    known_names,
    match_rows,
    starts_with_header,
    unnamed_ids,
)
from slsgwas.io.text import read_text
from slsgwas.runtime.context import Context

# The types in the second line of an Oxford .sample file. IDs and `missing` have the type 0.
OXFORD_TYPES = {"B": None, "P": "number", "C": "number", "D": "levels"}


@dataclass(frozen=True)
class SampleTable:
    """A table with one row per genotyped sample, in .fam order."""

    path: Path
    names: list[str]  # of the columns that are not IDs
    cells: pl.DataFrame  # every column as written; null where the sample is absent
    lines: Ints  # each sample's line in the file; 0 where it is absent
    marks: str = ""
    types: Mapping[str, str] = field(default_factory=dict)  # of an Oxford file's columns
    strays: int = 0  # rows of samples that are not genotyped
    used: Bools | bool = True

    def usual(self, types: str) -> list[str]:
        """The columns to take if none is named: all, or an Oxford file's of these types."""
        if names := [name for name in self.names if self.types.get(name, "") in types]:
            return names
        raise InputError(
            f"{self.path} has no column of type {' or '.join(types)} in its second line. "
            f"Name one of {self.listing()} with --pheno-name or --covar-name."
        )

    def column(self, name: str) -> Column:
        """A column under its name in the file, null where a value is missing."""
        if len(alike := self._alike(name)) == 1:
            cells, declared = self.cells[alike[0]], OXFORD_TYPES.get(self.types.get(alike[0], ""))
            return Column(
                null_missing(cells), self.lines, self.path, self.marks, declared, self.used
            )
        spellings = {canonical(other): other for other in self.names}
        near = alike or [spellings[n] for n in get_close_matches(canonical(name), spellings, 1)]
        hint = f"Did you mean {' or '.join(near)}?" if near else f"It has {self.listing()}."
        raise InputError(f"{self.path} has no column {name}. {hint}")

    def expand(self, names: Iterable[str]) -> list[str]:
        """The names, with the columns from A to B for each range A-B, as in PLINK."""
        found = []
        for name in names:
            cuts = [(name[: at.start()], name[at.end() :]) for at in re.finditer("-", name)]
            # With one end known, the error is about the other.
            ends = max([(name, name), *cuts], key=lambda x: sum(bool(self._alike(y)) for y in x))
            first, last = sorted(self.cells.get_column_index(self.column(x).name) for x in ends)
            span = self.cells.columns[first : last + 1]
            found += [x for x in span if x in self.names or first == last]
        return found

    def listing(self) -> str:
        """The first column names, for a message."""
        return examples(pl.Series(self.names), 12)

    def _alike(self, name: str) -> list[str]:
        columns = self.cells.columns
        return (
            [name] if name in columns else [x for x in columns if canonical(x) == canonical(name)]
        )


def read_sample_table(
    source: File | InMemory,
    fam: pl.DataFrame,
    context: Context,
    id_column: str | None = None,
    *,
    stem: str = "PHENO",
) -> SampleTable:
    """Read a table and align it to the samples. Without a header, columns are `stem`1, 2, ..."""
    known, marks, types = known_names(id_column), "", {}
    if isinstance(source, InMemory):
        path = source.label
        rows, ids = _from_memory(table_rows(source, known, stem), path, fam, id_column, context)
    else:
        layout = find_layout(read_text(path := Path(source), context.memory), known, path)
        (rows, ids), marks = _from_file(layout, fam, id_column, stem), layout.marks
        if types := _oxford_types(rows, fam):
            rows = rows[1:]
    columns = rows.columns
    others = {*ids, *ID_NAMES, ROW_NAMES, "LINE", *(x for x in types if types[x] == "0")}
    others |= {"SID"} if ("IID", "SID") in pairwise(columns) else set()
    if not (names := [name for name in columns if name not in others]):
        raise InputError(f"{path} has sample IDs but no trait or covariate.")

    pairs = match_rows(rows, ids, fam, path, context)
    first = pairs.unique("sample", keep="first", maintain_order=True)
    repeats = pairs.join(first, on="sample", maintain_order="left")
    _refuse_conflicts(rows, repeats.filter(pl.col("row") != pl.col("row_right")), names, path)
    order = pl.repeat(None, fam.height, dtype=pl.UInt32, eager=True)
    aligned = rows.select(pl.all().gather(order.scatter(first["sample"], first["row"])))
    lines, strays = aligned["LINE"].fill_null(0).to_numpy(), rows.height - pairs["row"].n_unique()
    return SampleTable(path, names, aligned.drop("LINE"), lines, marks, types, strays)


def _from_file(
    layout: Layout, fam: pl.DataFrame, id_column: str | None, stem: str
) -> tuple[pl.DataFrame, list[str]]:
    if not layout.cells:
        raise InputError(f"{layout.path} is empty.")
    if layout.named or starts_with_header(layout, fam):
        if (rows := layout.table()).is_empty():
            raise InputError(f"{layout.path} has a header but no rows.")
        return rows, id_columns(rows, fam, id_column, layout.path)

    rows, width = layout.columns({"0": 0, "1": 1}, 1), max(layout.width, len(layout.cells))
    pairs = count_matches(rows, ["0", "1"], fam)
    # Where IDs are numbers, an IID and a value can pass for an FID and an IID by chance.
    paired = width > 2 and 4 * pairs >= count_matches(rows, ["0"], fam)
    if width == 2 or (width > 2 and (rows["0"] == rows["1"]).all()):
        paired = width > 2 or pairs == rows.height
    places, ids = unnamed_ids(paired, id_column)
    # Lines above the first usual row are a title, unless they name a sample.
    above = rows.filter(pl.col("LINE") < layout.line)
    first = 1 if count_matches(above, ["0", "1"][: len(places)], fam) else layout.line
    places |= {f"{stem}{i}": at for i, at in enumerate(range(len(places), width), 1)}
    return layout.columns(places, first, width), ids


def _oxford_types(rows: pl.DataFrame, fam: pl.DataFrame) -> dict[str, str]:
    """Each column's type, if the first row holds those."""
    types = rows.drop("LINE").row(0, named=True) if rows.height else {}
    oxford = rows.columns[0] in ("ID", "ID_1") and {*types.values()} <= {"0", *OXFORD_TYPES}
    typed = oxford and (rows.columns[0] == "ID_1" or {*types.values()} != {"0"})
    return types if typed and rows.height and rows[0, 0] == "0" and "0" not in fam["IID"] else {}


def _from_memory(
    rows: pl.DataFrame, label: Path, fam: pl.DataFrame, id_column: str | None, context: Context
) -> tuple[pl.DataFrame, list[str]]:
    """Data with IDs is joined like a file. Without any, its rows are the samples in order."""
    if any(
        name in {*known_names(id_column), ROW_NAMES}
        or 2 * count_matches(rows, [name], fam) > len(rows)
        for name in rows.columns[:-1]
        if name not in ("PHENO1", "COVAR1") or rows.width > 2  # a lone array is values
    ):
        return rows, id_columns(rows, fam, id_column, label)
    if rows.height != fam.height:
        raise InputError(
            f"{label} has {rows.height:,} rows and no IDs, for {fam.height:,} samples.\n"
            "Give a row per sample in the genotypes' order, or a data frame with an IID column."
        )
    context.note(f"{label} has no IDs, so its rows are taken in the genotypes' order.")
    return rows.with_columns(fam["FID"], fam["IID"]), ["FID", "IID"]


def _refuse_conflicts(
    rows: pl.DataFrame, repeats: pl.DataFrame, names: list[str], path: Path
) -> None:
    earlier, later = rows[repeats["row_right"]], rows[repeats["row"]]
    for name in names if repeats.height else []:
        differs = null_missing(earlier[name]).ne_missing(null_missing(later[name]))
        if differs.any():
            row = differs.arg_true()[0]
            values = (as_text(each[name]).fill_null("NA")[row] for each in (earlier, later))
            raise InputError(
                f"{path}, lines {earlier['LINE'][row]} and {later['LINE'][row]}: sample "
                f"{repeats['key'][row]} appears twice with different {name} "
                f"({' and '.join(values)}). Keep one row."
            )
