"""Which files beside a prefix slsgwas wrote, and so may replace or delete."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from slsgwas.files import is_file
from slsgwas.runtime.record import checksum, suffixes_of

# A copy of a run's files has their dates this close to that of its run.json.
SECONDS_TO_COPY = 600
OUR_LOG = re.compile(rb"(?s).*\nStarted \S+\n.*\nWrote [^\n]* s\.\n")

type Listed = dict[str, list[str]]  # for each file name, the checksums of what we put there


def hidden(prefix: Path, ending: str) -> Path:
    """A hidden name beside the outputs."""
    return prefix.with_name(f".{prefix.name}.{ending}")


class Ownership:
    """The hidden list of a prefix. A file is ours only while it holds what we wrote."""

    def __init__(self, prefix: Path) -> None:
        self.path, self._listed = hidden(prefix, "slsgwas.json"), _listed(prefix)

    def owns(self, path: Path) -> bool:
        # A longer or shorter prefix can make the same name.
        cuts = [dot.start() for dot in re.finditer(r"(?<=.)\.", path.name)]
        prefixes = (path.with_name(path.name[:cut]) for cut in cuts if path.name[:cut] != ".")
        if not (found := _checksum(path)):
            return False
        return found in self._listed.get(path.name, ()) or any(
            found in _listed(prefix).get(path.name, ()) for prefix in prefixes
        )

    def extended(self, staged: dict[Path, Path]) -> bytes:
        """The list with new files added. It keeps the old, since a kill may leave either."""
        listed = dict(self._listed)
        for path, new in staged.items():
            listed[path.name] = list(map(_checksum, [new, *[path] * self.owns(path)]))
        return json.dumps(listed, indent=1).encode()


def _checksum(path: Path) -> str:
    """Empty for what is not a readable file."""
    with suppress(OSError):
        if is_file(path):
            return f"{path.stat().st_size}:{checksum(path)[1]}"
    return ""


def _listed(prefix: Path) -> Listed:
    listed: Listed = {}
    with suppress(OSError, ValueError, TypeError):
        listed = dict(json.loads(hidden(prefix, "slsgwas.json").read_bytes()))
    record = Path(f"{prefix}.run.json")
    if (found := _checksum(record)) and found not in listed.get(record.name, ()):
        # Release 0.1 kept no list, and a copy of the outputs may lack it.
        with suppress(OSError, ValueError, LookupError, TypeError):
            listed |= {path.name: [_checksum(path)] for path in _recorded(prefix, record)}
    return listed


def _recorded(prefix: Path, record: Path) -> Iterator[Path]:
    """The outputs that a run.json names, but for those that have changed since."""
    latest = json.loads(record.read_bytes())
    end = record.stat().st_mtime + SECONDS_TO_COPY
    next_start: dict[str, float] = {}  # of each command, whose next run removed what it left out
    for run in [latest, *latest["previous"]]:
        for path in (Path(f"{prefix}.{suffix}") for suffix in suffixes_of(run)):
            unchanged = is_file(path) and path.stat().st_mtime < next_start.get(run["command"], end)
            if unchanged and (path.suffix != ".log" or OUR_LOG.fullmatch(path.read_bytes())):
                yield path
        next_start[run["command"]] = datetime.fromisoformat(run["started"]).timestamp() + 1
    yield record
