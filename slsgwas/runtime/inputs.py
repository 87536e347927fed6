"""Noticing that a run's input files change under it."""

import os
import time
from collections.abc import Iterable
from pathlib import Path

from slsgwas.errors import ChangedError, InputError
from slsgwas.kernels.files import lost_files

SECONDS_BETWEEN_LOOKS = 2.0


def edition(file: Path | int) -> tuple[int, int] | None:
    """What changes when a file, given by path or descriptor, is rewritten. None if it is gone."""
    try:
        status = os.fstat(file) if isinstance(file, int) else file.stat()
    except FileNotFoundError:
        return None
    return status.st_size, status.st_mtime_ns


class Unchanged:
    """Some regular files as they are now, and every file that this process maps."""

    def __init__(self, paths: Iterable[Path] = ()) -> None:
        self._editions = {path.absolute(): edition(path) for path in paths if path.is_file()}
        self._lost, self._due = lost_files(), time.monotonic() + SECONDS_BETWEEN_LOOKS

    def check(self) -> None:
        """Raise if anything that was read may not have been what they held."""
        for path, before in self._editions.items():
            if edition(path) != before:
                raise ChangedError(path)
        for _, path in lost_files() - self._lost:
            raise InputError(
                f"Part of {path} could not be read, so there is no result.\n"
                "Check that nothing rewrites it, and that its disk is sound."
            )

    def watch(self) -> None:
        """Called often, so that a long run need not reach its end to fail."""
        if (now := time.monotonic()) >= self._due:
            self._due = now + SECONDS_BETWEEN_LOOKS
            self.check()
