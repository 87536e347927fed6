"""Arrays and data frames that stand in for input files."""

import hashlib
import os
import pickle
import uuid
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self, TypeGuard

# An array or data frame of NumPy, polars, pandas or xarray, or a dict of columns.
Data = Any


class InMemory:
    """A caller's data. It is never copied with the settings, and is recorded only by its shape."""

    def __init__(self, field: str, value: Data) -> None:
        self.value: Data = value.value if isinstance(value, InMemory) else value
        self.label = Path(f"<{field}>")  # in messages, where a file's path would stand

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __str__(self) -> str:
        shape = " × ".join(map(str, getattr(self.value, "shape", ())))
        return f"<{type(self.value).__name__} {shape}".rstrip() + " in memory>"

    def __repr__(self) -> str:
        """Equal only for equal contents, so that no checkpoint serves other data."""
        if getattr(self.value, "chunks", None) is not None:  # lazy: its files may have changed
            return f"{self} {uuid.uuid4()}"
        digest = hashlib.sha256()
        sink = SimpleNamespace(write=lambda part: digest.update(pickle.PickleBuffer(part).raw()))
        pickle.dump(self.value, sink, protocol=5)
        return f"{self} {digest.hexdigest()}"


def is_path(value: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(value, str | os.PathLike)
