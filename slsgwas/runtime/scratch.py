"""The file that holds decoded genotypes for as long as a run lasts."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
lazy import glob
lazy import shutil
lazy import tempfile

from slsgwas.errors import SlsgwasError
from slsgwas.runtime.budget import MB
from slsgwas.runtime.signals import uninterrupted

SUFFIX = ".scratch"


class Scratch:
    """At most one file, whose path starts with `stem`, or else in the temporary folder."""

    def __init__(self, stem: Path | None = None) -> None:
        self._stem = stem
        self._path: Path | None = None

    def remove_stale(self) -> None:
        """Delete what killed runs left. Only the holder of the prefix's lock may call this."""
        if stem := self._stem:
            for path in stem.parent.glob(glob.escape(stem.name) + "?" * 8 + SUFFIX):
                path.unlink(missing_ok=True)

    @contextmanager
    def writing(self, size: int) -> Iterator[tuple[Path, BinaryIO]]:
        """A new file in place of the last, and its path. Refuses if `size` bytes are not free."""
        self.remove()
        stem = self._stem or Path(tempfile.gettempdir(), "slsgwas-")
        folder = next(each for each in stem.absolute().parents if each.exists())
        advice = f"choose {'an --out' if self._stem else 'a TMPDIR'} on a disk with more room."
        if (free := shutil.disk_usage(folder).free) < size:
            raise SlsgwasError(
                f"The decoded genotypes need a scratch file of {size // MB + 1:,} MB, but {folder} "
                f"has {free // MB:,} MB free.\nGive fewer chromosomes' files, or {advice}"
            )
        try:
            with uninterrupted():
                descriptor, name = tempfile.mkstemp(SUFFIX, stem.name, folder)
                self._path = Path(name)
            with os.fdopen(descriptor, "wb") as file:
                yield self._path, file
        except OSError as error:
            raise SlsgwasError(
                f"Cannot write a scratch file in {folder}: {error.strerror}.\n"
                f"Make room, or {advice}"
            ) from None

    def remove(self) -> None:
        """Delete the file. Whoever has it open can still read it."""
        if self._path:
            self._path.unlink(missing_ok=True)
