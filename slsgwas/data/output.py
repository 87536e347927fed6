"""Output files that appear together and whole, or not at all."""

import io
import json
import math
import os
import shutil
import signal
import tempfile
import threading
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from slsgwas.arrays import Bytes
from slsgwas.errors import SlsgwasError, UsageError
from slsgwas.settings.in_memory import InMemory

ROWS_PER_WRITE = 100_000


class Outputs:
    """The files PREFIX.SUFFIX of one run, staged in a hidden folder until `publish`.

    Every suffix is declared up front, so that a bad prefix fails before the work.
    With no prefix, nothing is written.
    """

    def __init__(
        self,
        prefix: str | os.PathLike[str] | None,
        suffixes: Sequence[str],
        inputs: Sequence[Path] = (),
    ) -> None:
        self.paths = {} if prefix is None else {s: Path(f"{prefix}.{s}") for s in suffixes}
        self.written: list[Path] = []
        self._staging: Path | None = None
        for path in self.paths.values():
            _check_target(path, inputs)

    def binary(self, suffix: str, chunks: Iterable[bytes | memoryview | Bytes]) -> None:
        """Stage a file from its pieces."""
        if not self.paths:
            return
        path = self.paths[suffix]
        with _explained(path), self._staged(path).open("wb") as file:
            for chunk in chunks:
                file.write(
                    np.ascontiguousarray(chunk).data if isinstance(chunk, np.ndarray) else chunk
                )
        self.written.append(path)

    def text(self, suffix: str, text: str) -> None:
        """Stage a text file."""
        self.binary(suffix, [text.encode(errors="backslashreplace")])

    def json(self, suffix: str, document: Mapping[str, Any]) -> None:
        """Stage strict JSON. NumPy values and paths are converted; NaN and infinity are null."""
        self.text(suffix, json.dumps(_plain(document), indent=2) + "\n")

    def table(
        self, suffix: str, table: pl.DataFrame | Iterable[pl.DataFrame], *, header: bool = True
    ) -> None:
        """Stage a tab-separated table from a frame, or from one or more slices of it.

        Floats are written with the fewest digits that read back exactly; null and NaN as NA.
        """
        self.binary(suffix, _tsv([table] if isinstance(table, pl.DataFrame) else table, header))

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
            with _uninterrupted():
                self._staging = Path(tempfile.mkdtemp(".partial", stem, path.parent))
        return self._staging / f"{list(self.paths.values()).index(path)}.partial"


def _check_target(path: Path, inputs: Sequence[Path]) -> None:
    with _explained(path):
        if not path.parent.exists():
            raise SlsgwasError(
                f"Cannot write {path}: the folder {path.parent} does not exist.\n"
                "Create it, or choose another --out."
            )
        if path.is_dir():
            raise SlsgwasError(f"Cannot write {path}: it is a folder.\nChoose another --out.")
        for source in inputs:
            with suppress(OSError):  # an absent file replaces nothing
                if path.samefile(source):
                    raise UsageError(
                        f"The output {path} would replace the input {source}.\n"
                        "Choose another --out."
                    )
        tempfile.TemporaryFile(dir=path.parent).close()


def _tsv(frames: Iterable[pl.DataFrame], header: bool) -> Iterator[memoryview]:
    for frame in frames:
        floats = [name for name, dtype in frame.schema.items() if dtype.is_float()]
        for start in range(0, max(frame.height, 1), ROWS_PER_WRITE):
            rows = frame.slice(start, ROWS_PER_WRITE).with_columns(pl.col(floats).fill_nan(None))
            text = io.BytesIO()
            rows.write_csv(
                text, separator="\t", null_value="NA", quote_style="never", include_header=header
            )
            header = False
            yield text.getbuffer()


def _plain(value: Any) -> Any:
    """The value in JSON's own types."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, InMemory):
        return str(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value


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
