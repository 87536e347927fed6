"""The contents of PREFIX.run.json: what ran, on which files, and what it counted."""

import hashlib
import math
import os
import platform
import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from slsgwas import __version__
from slsgwas.files import is_file
from slsgwas.runtime.budget import MB
from slsgwas.runtime.context import Context
from slsgwas.runtime.memory import peak
from slsgwas.runtime.run import Run

FORMAT_VERSION = 1
# A file of more than this many 1 MB blocks is identified by that many, evenly spaced.
HASHED_BLOCKS = 16


def begin(
    command: str, settings: Mapping[str, Any], files: Sequence[Path], kernel: str, context: Context
) -> dict[str, Any]:
    """The part of the record that is known before the work."""
    program = "slsgwas" if Path(sys.argv[0]).stem in ("slsgwas", "__main__") else sys.argv[0]
    return {
        "format_version": FORMAT_VERSION,
        "version": __version__,
        "command": command,
        "command_line": shlex.join([program, *sys.argv[1:]]),
        "started": _timestamp(datetime.now(UTC)),
        "python": platform.python_version(),
        "kernel": kernel,
        "threads": context.pool.executor.workers,
        "memory_mb": context.memory // MB,
        "seed": context.seed,
        "settings": dict(settings),
        "inputs": [identify(file) for file in dict.fromkeys(files)],
    }


def identity_of_work(record: Mapping[str, Any]) -> str | None:
    """A digest of all that decides a run's results. None if an input is a pipe."""
    if not all("bytes" in file for file in record["inputs"]):
        return None
    budgets = {field.name for field in fields(Run)}
    settings = {name: value for name, value in record["settings"].items() if name not in budgets}
    changed = [file["path"].stat().st_mtime_ns for file in record["inputs"]]
    decisive = [record[key] for key in ("version", "command", "kernel", "seed", "inputs")]
    return hashlib.sha256(repr([decisive, settings, changed]).encode()).hexdigest()[:32]


def suffixes_of(record: Mapping[str, Any]) -> list[str]:
    """Of the files that a run wrote, which may since have moved to another prefix."""
    start = f"{Path(record['settings']['out']).name}."
    return [Path(path).name.removeprefix(start) for path in record["outputs"]]


def peak_memory_mb() -> float:
    """The most that this process has held."""
    return round(peak() / MB, 1)


def identify(path: Path) -> dict[str, Any]:
    """A file's path, size, date and checksum. A pipe or an absent file has only its path."""
    identity: dict[str, Any] = {"path": path.absolute()}
    if not (is_file(path) and os.access(path, os.R_OK)):
        return identity
    status, (kind, digest) = path.stat(), checksum(path)
    return identity | {
        "bytes": status.st_size,
        "modified": _timestamp(datetime.fromtimestamp(status.st_mtime, UTC)),
        kind: digest,
    }


def checksum(path: Path) -> tuple[str, str]:
    """The kind of a file's checksum, and its digits."""
    size, digest = path.stat().st_size, hashlib.sha256()
    stride = max(MB, math.ceil((size - MB) / (HASHED_BLOCKS - 1)))
    with path.open("rb") as file:
        for offset in range(0, size, stride):
            file.seek(offset)
            digest.update(file.read(MB))
    return "sha256" if stride == MB else "sha256_sampled", digest.hexdigest()


def _timestamp(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds")
