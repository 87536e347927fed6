"""Looking for files."""

import os
import stat
from pathlib import Path

type File = str | os.PathLike[str]


def file_type(path: File) -> int | None:
    """A path's `stat.S_IFMT`, or None if nothing is there.

    `Path.exists` would also call a file absent that is only out of reach. This raises the cause.
    """
    try:
        return stat.S_IFMT(Path(path).stat().st_mode)
    except FileNotFoundError, NotADirectoryError:
        return None


def is_file(path: File) -> bool:
    """Whether a regular file is there."""
    return file_type(path) == stat.S_IFREG
