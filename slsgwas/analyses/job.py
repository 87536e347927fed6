"""What a command hands to the frame in `slsgwas.api`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from slsgwas.options import Settings
from slsgwas.runtime.context import Context, Observer
from slsgwas.runtime.estimate import Plan
from slsgwas.runtime.run import Run


@dataclass(frozen=True)
class Job[R]:
    """A command with its settings, ready to run."""

    command: str
    run: Run
    observer: Observer | None
    settings: Sequence[Settings | Mapping[str, object]]  # for the record
    # The suffixes that it may write. An old file of one that it does not write is deleted.
    writes: Sequence[str]
    work: Callable[[Context], R | Plan]  # returns a plan in a dry run
    reads: Sequence[Path] = ()  # besides the settings' files
