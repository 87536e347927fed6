"""What every command returns: tables, the record of their making, and a way to save them."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, dataclass_transform

import polars as pl

from slsgwas.analyses.next_steps import next_steps
from slsgwas.analyses.wording import counted
from slsgwas.files import File
from slsgwas.io.output import LOG, RECORD, Content, Outputs, plain, text
from slsgwas.io.runs import FinishedRun, UnsavedRun
from slsgwas.runtime.context import WIDTH
from slsgwas.runtime.inputs import Unchanged
from slsgwas.runtime.pool import Pool
from slsgwas.runtime.record import peak_memory_mb

MOST_PREVIOUS = 100  # runs that a record keeps
NARROWEST = 8  # of a column that is cut


@dataclass
class Provenance:
    """Filled in by the frame."""

    record: dict[str, Any] = field(default_factory=dict)
    log: list[str] = field(default_factory=list)
    writes: Sequence[str] = ()
    clears: Sequence[str] = ()

    def outputs(self, prefix: File, *, overwrite: bool) -> Outputs:
        inputs = [Path(file["path"]) for file in self.record["inputs"]]
        return Outputs(prefix, self.writes, self.clears, inputs, overwrite=overwrite)


@dataclass_transform(frozen_default=True)
@dataclass(frozen=True, repr=False)
class Result:
    """Subclasses are frozen dataclasses with a short repr."""

    _provenance: Provenance = field(default_factory=Provenance, kw_only=True, compare=False)

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, repr=False)(cls)

    def __repr__(self) -> str:
        values = {
            each.name: getattr(self, each.name) for each in fields(self) if each.name[0] != "_"
        }
        parts = (f"{name}: {_sketch(value)}" for name, value in values.items() if value is not None)
        return f"<{type(self).__name__} {', '.join(parts)}".rstrip() + ">"

    @property
    def counts(self) -> dict[str, int]:
        """The samples and variants at each step, as in run.json."""
        return dict(self._provenance.record["counts"])

    def check(self) -> None:
        """Raise if a part of the work failed, although the rest has a result."""

    def files(self) -> Mapping[str, Content]:
        """The contents of each output by its suffix, apart from the log and the record."""
        raise NotImplementedError

    def save(self, prefix: File, *, overwrite: bool = False) -> None:
        """Write the files that the command would.

        Parameters
        ----------
        prefix : str or path
            The start of the files' names, as for --out.
        overwrite : bool
            Replace files of those names that slsgwas did not write.
        """
        outputs = self._provenance.outputs(prefix, overwrite=overwrite)
        with outputs.claimed():
            mapped = Unchanged()
            stage(self, outputs, Pool())
            mapped.check()
            outputs.publish()


def _sketch(value: object) -> str:
    if isinstance(value, pl.DataFrame | pl.Series):
        return f"{len(value):,} rows"
    if isinstance(value, dict | list | str):
        return f"{type(value).__name__} of {len(value):,}"
    return f"{value:.4g}" if isinstance(value, float) else type(value).__name__


def aligned(rows: Sequence[dict[str, str]], left: int = 1, spare: str = "") -> Iterator[str]:
    """Lines of a table whose first `left` columns are set left, and the others right.

    A table that is too wide for a terminal loses its `spare` column. Then the widest of those that
    are set left are cut.
    """
    names = list(dict.fromkeys(name for row in rows for name in row))
    widths = {name: max(len(name), *(len(row.get(name, "")) for row in rows)) for name in names}
    texts = names[:left]
    while sum(widths.values()) + 2 * (len(widths) - 1) > WIDTH:
        if spare in widths:
            del widths[spare]
        elif widths[widest := max(texts, key=lambda name: widths.get(name, 0))] > NARROWEST:
            widths[widest] -= 1
        else:
            break
    for row in [{name: name for name in names}, *rows]:
        cells = ((row.get(name, ""), width, name in texts) for name, width in widths.items())
        yield "  ".join(_padded(*cell) for cell in cells).rstrip()


def _padded(cell: str, width: int, left: bool) -> str:
    cell = cell if len(cell) <= width else f"{cell[: width - 3]}..."
    return cell.ljust(width) if left else cell.rjust(width)


def stage(result: Result, outputs: Outputs, pool: Pool) -> list[str]:
    """Stage a result's files, its log and its record. Returns the lines that end a run."""
    prefix, start = str(outputs.prefix), time.perf_counter()
    outputs.stage(files := result.files(), pool)
    record = _record(result, prefix, files, log := outputs.log(), time.perf_counter() - start)
    record["previous"] = FinishedRun(prefix).records()[:MOST_PREVIOUS]
    paths, taken = record["outputs"], f"in {record['seconds']['total']:.1f} s"
    opening = [record["command_line"], f"Started {record['started']}."]
    lines = "\n".join([*opening, *result._provenance.log, f"Wrote {', '.join(paths)} {taken}.", ""])
    outputs.stage({log: text(lines), RECORD: text(json.dumps(record, indent=2) + "\n")}, pool)
    wrote = f"Wrote {counted(len(paths), 'file')} {taken}, listed in {outputs.path(log)}."
    return [wrote, *next_steps(record)]


def finished_run(source: File | Result) -> FinishedRun:
    """The files under a prefix, or those that a result would write."""
    if not isinstance(source, Result):
        return FinishedRun.at(source)
    prefix, files = "<result>", source.files()
    record: dict[str, Any] = _record(source, prefix, files, LOG, 0) | {"previous": []}
    return UnsavedRun(prefix, {**files, RECORD: text(json.dumps(record))})


def _record(
    result: Result, prefix: File, files: Mapping[str, Content], log: str, writing: float
) -> dict[str, Any]:
    provenance = result._provenance
    record = plain(provenance.record)
    record["settings"]["out"] = str(prefix)
    for stage in ("write", "total"):
        record["seconds"][stage] = round(record["seconds"].get(stage, 0) + writing, 6)
    suffixes = dict.fromkeys([*filter(files.__contains__, provenance.writes), *files, log, RECORD])
    outputs = [str(Path(f"{prefix}.{suffix}")) for suffix in suffixes]
    return record | {"peak_memory_mb": peak_memory_mb(), "outputs": outputs}
