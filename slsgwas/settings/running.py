"""Where a command runs and writes."""

import os
from dataclasses import dataclass
from pathlib import Path

from slsgwas.errors import UsageError
from slsgwas.settings.checks import File, check_range


@dataclass(frozen=True, kw_only=True)
class Run:
    """Where a run writes, and what it may use."""

    out: File | None = None  # None writes nothing
    threads: int | None = None  # None takes the job's allocation
    memory: int | None = None  # MB; None takes the job's allocation
    seed: int = 1

    def __post_init__(self) -> None:
        check_range(self, "threads", 1, 1024, whole=True)
        check_range(self, "memory", 1, whole=True)
        check_range(self, "seed", 0, 2**63 - 1, whole=True)
        if self.out is not None and os.fspath(self.out).rpartition(os.sep)[2] in ("", ".", ".."):
            example = Path(self.out) / "study"
            raise UsageError(f"--out takes a prefix for file names, such as {example}.")
