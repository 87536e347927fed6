"""Output files that appear together and whole, or not at all."""

import json
import os
import shutil
import signal
import stat
import tempfile
import threading
import zlib
from collections.abc import Buffer, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from slsgwas.errors import SlsgwasError, UsageError
from slsgwas.files import File, file_type
from slsgwas.io.tsv import tsv
from slsgwas.runtime.pool import Pool

type Content = pl.DataFrame | Iterable[Buffer]  # a table, or the pieces of any file


class Outputs:
    """The files PREFIX.SUFFIX of one run, staged in a hidden folder until `publish`.

    Every suffix is declared up front, so that a bad prefix fails before the work.
    """

    def __init__(self, prefix: File, suffixes: Sequence[str], inputs: Sequence[Path] = ()) -> None:
        self.paths = {s: Path(f"{prefix}.{s}") for s in suffixes}
        self.written: list[Path] = []
        self._staging: Path | None = None
        for path in self.paths.values():
            _check_target(path, inputs)

    def stage(self, contents: Mapping[str, Content], pool: Pool) -> None:
        """Write files by their suffixes, side by side."""
        files = {suffix: self._staged(self.paths[suffix]) for suffix in contents}

        def write(suffix: str) -> None:
            with _explained(self.paths[suffix]), files[suffix].open("wb") as file:
                for piece in pieces(contents[suffix]):
                    pool.poll()
                    file.write(piece)

        pool.map(write, list(contents), "Writing")
        self.written += [self.paths[suffix] for suffix in contents]

    def publish(self) -> None:
        """Replace the old files of every declared suffix by the staged ones.

        All old files go before any new one comes, so even a kill cannot mix two runs. The last
        suffix goes first and comes last: its presence marks a complete set.
        """
        with _uninterrupted():
            for path in reversed(self.paths.values()):
                with _explained(path):
                    path.unlink(missing_ok=True)
            for path in self.paths.values():
                if path in self.written:
                    with _explained(path):
                        self._staged(path).replace(path)

    def discard(self) -> None:
        """Delete whatever is still staged."""
        with _uninterrupted():
            if self._staging is not None:
                shutil.rmtree(self._staging, ignore_errors=True)

    def _staged(self, path: Path) -> Path:
        if self._staging is None:
            first = next(iter(self.paths.values()))
            stem = f".slsgwas-{zlib.crc32(os.fsencode(first.name)):08x}-"
            for left_by_a_kill in path.parent.glob(f"{stem}*.partial"):
                shutil.rmtree(left_by_a_kill, ignore_errors=True)
            with _uninterrupted(), _explained(path):
                self._staging = Path(tempfile.mkdtemp(".partial", stem, path.parent))
        return self._staging / f"{list(self.paths.values()).index(path)}.partial"


def _check_target(path: Path, inputs: Sequence[Path]) -> None:
    with _explained(path):
        if file_type(path.parent) is None:
            raise SlsgwasError(
                f"Cannot write {path}: the folder {path.parent} does not exist.\n"
                "Create it, or choose another --out."
            )
        if file_type(path) == stat.S_IFDIR:
            raise SlsgwasError(f"Cannot write {path}: it is a folder.\nChoose another --out.")
        for source in inputs:
            with suppress(OSError):  # an absent file replaces nothing
                if path.samefile(source):
                    raise UsageError(
                        f"The output {path} would replace the input {source}.\n"
                        "Choose another --out."
                    )
        tempfile.TemporaryFile(dir=path.parent).close()


def pieces(content: Content) -> Iterable[Buffer]:
    """The bytes of a file."""
    return tsv([content]) if isinstance(content, pl.DataFrame) else content


def text(contents: str) -> list[bytes]:
    """A text file."""
    return [contents.encode(errors="backslashreplace")]


def plain(document: Mapping[str, Any]) -> dict[str, Any]:
    """A document in the types of strict JSON, where NaN and infinity are null."""

    def convert(value: object) -> object:
        return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)

    return dict(json.loads(json.dumps(document, default=convert), parse_constant=lambda _: None))


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SlsgwasError(
            f"Cannot write {path}: {error.strerror or error}.\n"
            "Choose an --out in a writable folder with enough free space."
        ) from error


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C and termination back until the block ends."""
    held: list[int] = []
    handlers = {}
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is not None:  # None: not Python's to restore
                handlers[number] = signal.signal(number, lambda caught, _: held.append(caught))
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])
