"""What every command returns: tables, the record of their making, and a way to save them."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, dataclass_transform

import polars as pl

from slsgwas.files import File
from slsgwas.io.output import Content, Outputs, plain, text
from slsgwas.io.runs import FinishedRun, UnsavedRun
from slsgwas.runtime.pool import Pool
from slsgwas.runtime.record import peak_memory_mb

MOST_PREVIOUS = 100  # runs that a record keeps


@dataclass
class Provenance:
    """Filled in by the frame."""

    record: dict[str, Any] = field(default_factory=dict)
    log: list[str] = field(default_factory=list)
    writes: Sequence[str] = ()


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

    def files(self) -> Mapping[str, Content]:
        """The contents of each output by its suffix, apart from the log and the record."""
        raise NotImplementedError

    def save(self, prefix: File) -> None:
        """Write the files that the command would.

        Parameters
        ----------
        prefix : str or path
            The start of the files' names, as for --out.
        """
        publish(self, prefix, Pool())


def _sketch(value: object) -> str:
    if isinstance(value, pl.DataFrame | pl.Series):
        return f"{len(value):,} rows"
    if isinstance(value, dict | list | str):
        return f"{type(value).__name__} of {len(value):,}"
    return f"{value:.4g}" if isinstance(value, float) else type(value).__name__


def aligned(rows: Sequence[dict[str, str]]) -> Iterator[str]:
    """Lines of a table whose first column is set left and the others right."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    cells = [names, *([row.get(name, "") for name in names] for row in rows)]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    for label, *rest in cells:
        yield "  ".join([label.ljust(first), *map(str.rjust, rest, widths, strict=True)]).rstrip()


def declare_outputs(prefix: File, provenance: Provenance) -> Outputs:
    """A run's outputs, checked against its inputs."""
    inputs = [Path(file["path"]) for file in provenance.record["inputs"]]
    return Outputs(prefix, [*provenance.writes, "log", "run.json"], inputs)


def publish(result: Result, prefix: File, pool: Pool) -> str:
    """Write a result's files, its log and its record, all or none. Returns the log's last line."""
    provenance, start = result._provenance, time.perf_counter()
    outputs = declare_outputs(prefix, provenance)
    try:
        outputs.stage(files := result.files(), pool)
        record = _record(result, prefix, files, time.perf_counter() - start)
        record["previous"] = FinishedRun(str(prefix)).records()[:MOST_PREVIOUS]
        ending = f"Wrote {', '.join(record['outputs'])} in {record['seconds']['total']:.1f} s."
        log = [record["command_line"], f"Started {record['started']}.", *provenance.log, ending, ""]
        document = json.dumps(record, indent=2) + "\n"
        outputs.stage({"log": text("\n".join(log)), "run.json": text(document)}, pool)
        outputs.publish()
    finally:
        outputs.discard()
    return ending


def finished_run(source: File | Result) -> FinishedRun:
    """The files under a prefix, or those that a result would write."""
    if not isinstance(source, Result):
        return FinishedRun.at(source)
    prefix, files = "<result>", source.files()
    record: dict[str, Any] = _record(source, prefix, files, 0) | {"previous": []}
    return UnsavedRun(prefix, {**files, "run.json": text(json.dumps(record))})


def _record(
    result: Result, prefix: File, files: Mapping[str, Content], writing: float
) -> dict[str, Any]:
    provenance = result._provenance
    record = plain(provenance.record)
    record["settings"]["out"] = str(prefix)
    for stage in ("write", "total"):
        record["seconds"][stage] = round(record["seconds"].get(stage, 0) + writing, 6)
    suffixes = [*(suffix for suffix in provenance.writes if suffix in files), "log", "run.json"]
    outputs = [str(Path(f"{prefix}.{suffix}")) for suffix in suffixes]
    return record | {"peak_memory_mb": peak_memory_mb(), "outputs": outputs}
