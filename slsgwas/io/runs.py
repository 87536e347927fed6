"""The files of a finished run, read back."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import polars as pl

from slsgwas.arrays import Ints
from slsgwas.data.models import PENALTIES, ModelId
from slsgwas.errors import InputError
from slsgwas.files import File, is_file
from slsgwas.io.numbers import Column, parse_numbers
from slsgwas.io.output import Content, as_saved, pieces
from slsgwas.io.text import read_text, refuse_rows
from slsgwas.io.tsv import as_written

# Names are text as written, even "NA" or "1e5". In any other column NA is missing.
NAMES = {"ID", "ID_A", "ID_B", "FID", "IID", "CHROM", "A1", "A2", "A1_A", "A1_B", "LEAD", "SET"}
NAMES |= {"#FID", "STRATUM", "TERM", "GENOTYPE", "PREFIX"}
WORDS = {"PENALTY", "GENE", "GENES", "STATUS", "BEST_SNP", "NOTE", "MESSAGE"}
WORDS |= {"NEAREST_GENE", "GENE_A", "GENE_B"}
WHOLE = {"POS", "START", "END", "LOCUS", "SCREEN_TOP", "CHOSEN", "N_SNPS", "N_SELECTED"}
WHOLE |= {"SIGNAL", "NEAR", "SET_SIZE"}
REAL = {"BETA", "BETA_STD", "OR", "P", "P_MARGINAL", "R", "WEIGHT", "LAMBDA1", "LAMBDA2"}


@dataclass(frozen=True)
class FinishedRun:
    """The files PREFIX.SUFFIX of one or more commands."""

    prefix: str

    @classmethod
    def at(cls, given: File) -> Self:
        """The run with this prefix. The path of its log, record or selection stands for it."""
        prefix = os.fspath(given)
        if is_file(prefix):
            for suffix in (".run.json", ".slsgwas.log", ".log", ".selected.tsv"):
                if prefix.endswith(suffix):
                    return cls(prefix.removesuffix(suffix))
        return cls(prefix)

    def path(self, suffix: str) -> Path:
        return Path(f"{self.prefix}.{suffix}")

    def has(self, suffix: str) -> bool:
        return is_file(self.path(suffix))

    def contents(self, suffix: str) -> bytes:
        return read_text(self.path(suffix)).encode()

    def table(self, suffix: str, needed: Sequence[str] = ()) -> pl.DataFrame:
        """A table with its numbers as numbers, which must have the `needed` columns."""
        path = self.path(suffix)
        if not self.has(suffix):
            raise InputError(f"There is no {path}.\nGive the --out prefix of a finished run.")
        try:
            table = pl.read_csv(
                self.contents(suffix), separator="\t", quote_char=None, infer_schema=False
            )
        except pl.exceptions.PolarsError:
            raise InputError(f"{path} is not a table as slsgwas writes it. Run again.") from None
        if absent := [name for name in needed if name not in table]:
            raise InputError(f"{path} has no column {absent[0]}. Run the command again.")
        filled = pl.any_horizontal(pl.exclude("LINE").is_not_null())
        rows = table.with_columns(LINE=pl.int_range(2, table.height + 2)).filter(filled)
        for name in needed:
            refuse_rows(rows, rows[name].is_null(), f"{name} is empty. Run the command again", path)
        lines = rows["LINE"].to_numpy()
        names = NAMES | {"TRAIT"} if suffix.startswith("traits") else NAMES  # elsewhere, its values
        columns = [rows[n] if n in names else _typed(rows[n], lines, path) for n in table.columns]
        return as_written(pl.DataFrame(columns))

    def words(self, suffix: str) -> list[str]:
        """The entries of a list without a header, such as fitted.snplist."""
        return self.contents(suffix).decode().splitlines()

    def records(self) -> list[dict[str, Any]]:
        """The entries of run.json, latest first. An absent or unreadable file holds none."""
        try:
            latest = json.loads(self.contents("run.json"))
            earlier = latest.pop("previous")
            return [run for run in [latest, *earlier] if run["command"]]
        except InputError, ValueError, LookupError, TypeError, AttributeError:
            return []

    def record(self, command: str) -> dict[str, Any] | None:
        """The entry in run.json of a command's latest run under this prefix."""
        return next((run for run in self.records() if run["command"] == command), None)

    def models(self) -> list[ModelId]:
        """A fit's models in its own order. Only tuning.tsv has those that selected nothing."""
        suffix = "tuning.tsv" if self.has("tuning.tsv") else "selected.tsv"
        keys = self.table(suffix, ["PENALTY", "SCREEN_TOP"]).select("PENALTY", "SCREEN_TOP")
        models = [ModelId(*row) for row in keys.unique(maintain_order=True).rows()]
        if odd := [model.penalty for model in models if model.penalty not in PENALTIES]:
            raise InputError(f"{self.path(suffix)} has an unknown PENALTY, {odd[0]!r}.")
        return models


@dataclass(frozen=True)
class UnsavedRun(FinishedRun):
    """The files that a result in memory would write."""

    files: Mapping[str, Content]

    def has(self, suffix: str) -> bool:
        return suffix in self.files

    def contents(self, suffix: str) -> bytes:
        return b"".join(pieces(self.files[suffix], suffix))

    def table(self, suffix: str, needed: Sequence[str] = ()) -> pl.DataFrame:
        if not isinstance(table := self.files.get(suffix), pl.DataFrame):
            raise InputError(f"{self.prefix} holds no table {suffix}.")
        return as_saved(table, suffix)


def _typed(column: pl.Series, lines: Ints, path: Path) -> pl.Series:
    name, column = column.name, column.replace("NA", None)
    if name in WORDS:
        return column
    if name not in REAL:
        whole = column.cast(pl.Int64, strict=False)
        if whole.null_count() == column.null_count() and (name in WHOLE or whole.count()):
            return whole
    numbers = column.cast(pl.Float64, strict=False)
    if numbers.null_count() == column.null_count():
        return numbers.cast(pl.Int64, strict=False) if name in WHOLE else numbers
    if name in REAL | WHOLE:
        return pl.Series(name, parse_numbers(Column(column, lines, path)), nan_to_null=True)
    return column
