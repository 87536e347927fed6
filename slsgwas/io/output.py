"""Output files that appear together and whole or not at all, and that destroy nothing."""

import json
import os
import shutil
import stat
import tempfile
import zlib
from collections.abc import Buffer, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from slsgwas.errors import SlsgwasError, UsageError
from slsgwas.files import File, file_type
from slsgwas.io.lock import locked
from slsgwas.io.ownership import Ownership
from slsgwas.io.tsv import rounded, tsv
from slsgwas.runtime.pool import Pool
from slsgwas.runtime.signals import uninterrupted

type Content = pl.DataFrame | Iterable[Buffer]  # a table, or the pieces of any file

LOG, OTHER_LOG, RECORD = "log", "slsgwas.log", "run.json"
CELLS_PER_WRITE = 2**18
# The endings of tables that programs read again, which keep every digit.
EXACT = ("edges.tsv", "afreq", "eigenvec", "loadings.tsv", "fitted-pcs.tsv", "pheno.tsv")


class Outputs:
    """The files PREFIX.SUFFIX of one run, staged in a hidden folder until `publish`.

    `writes` are the suffixes that the run is going to write, besides its log and its record.
    Our own old files of those suffixes, and of `clears`, do not outlast it. Anyone else's file is
    never deleted, and only `overwrite` replaces it.
    """

    def __init__(
        self,
        prefix: File,
        writes: Sequence[str],
        clears: Sequence[str] = (),
        inputs: Sequence[Path] = (),
        *,
        overwrite: bool = False,
    ) -> None:
        self.prefix, self._inputs, self._overwrite = Path(prefix), inputs, overwrite
        self._writes, self._clears = writes, clears
        self._staged: dict[Path, Path] = {}
        self._staging: Path | None = None

    def path(self, suffix: str) -> Path:
        return Path(f"{self.prefix}.{suffix}")

    def log(self) -> str:
        """The log's suffix. It makes way for another program's log, or the shell's."""
        path = self.path(LOG)
        free = not os.path.lexists(path) or Ownership(self.prefix).owns(path)
        return LOG if free and not self._input_at(path) else OTHER_LOG

    def check(self) -> None:
        """Refuse, without changing anything, what could not be published."""
        self._check(map(self.path, [*self._writes, self.log(), RECORD]))
        folder = next(each for each in self.path(RECORD).parents if os.path.lexists(each))
        with _explained(self.path(RECORD)):
            tempfile.TemporaryFile(dir=folder).close()

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other runs off the prefix, `check` it, and in the end delete what is staged."""
        with ExitStack() as cleanup:
            with uninterrupted(), _explained(self.path(RECORD)):
                cleanup.enter_context(locked(self.prefix))
            cleanup.callback(self._discard)
            self.check()
            yield

    def stage(self, contents: Mapping[str, Content], pool: Pool) -> None:
        """Write files by their suffixes, side by side."""
        folder = self._folder()
        for suffix in contents:
            self._staged[self.path(suffix)] = folder / f"{len(self._staged)}.partial"

        def write(suffix: str) -> None:
            with _explained(path := self.path(suffix)):
                _write(self._staged[path], pieces(contents[suffix], suffix), pool)

        pool.map(write, list(contents), "Writing")

    def publish(self) -> None:
        """Put the staged files in the place of the old ones.

        All old files go before any new one comes, so even a kill cannot mix two runs. The record
        goes first and comes last: its presence marks a complete set.
        """
        self._check(self._staged)  # a file may have come while the run worked
        ours, record = Ownership(self.prefix), self.path(RECORD)
        stale = [
            path
            for path in map(self.path, [*self._writes, *self._clears, LOG, OTHER_LOG])
            if path not in self._staged and ours.owns(path) and not self._input_at(path)
        ]
        new = sorted(self._staged, key=lambda path: path == record)
        with _explained(ours.path):
            _write(listed := self._folder() / "list", [ours.extended(self._staged)], Pool())
        with uninterrupted():
            with _explained(ours.path):
                listed.replace(ours.path)
            _sync_folder(self.prefix.parent)
            for path in [*reversed(new), *stale]:
                with _explained(path):
                    path.unlink(missing_ok=True)
            for path in new:
                with _explained(path):
                    self._staged[path].replace(path)
            _sync_folder(self.prefix.parent)

    def _check(self, paths: Iterable[Path]) -> None:
        ours, foreign = Ownership(self.prefix), []
        for path in paths:
            with _explained(path):
                if file_type(path) == stat.S_IFDIR:
                    raise SlsgwasError(
                        f"Cannot write {path}: it is a folder.\nChoose another --out."
                    )
            if source := self._input_at(path):
                raise UsageError(
                    f"The output {path} would replace the input {source}.\nChoose another --out."
                )
            if not self._overwrite and os.path.lexists(path) and not ours.owns(path):
                foreign.append(str(path))
        if foreign:
            raise SlsgwasError(
                f"This run would replace {', '.join(foreign)}, which slsgwas did not write or "
                "which changed since.\nChoose another --out, or allow that with --overwrite."
            )

    def _input_at(self, path: Path) -> Path | None:
        for source in self._inputs if os.path.lexists(path) else ():
            with suppress(OSError):
                if path.samefile(source):
                    return source
        return None

    def _folder(self) -> Path:
        if self._staging is None:
            stem = f".slsgwas-{zlib.crc32(os.fsencode(self.prefix.name)):08x}-"
            for left_by_a_kill in self.prefix.parent.glob(f"{stem}*.partial"):
                shutil.rmtree(left_by_a_kill, ignore_errors=True)
            with uninterrupted(), _explained(self.path(RECORD)):
                self._staging = Path(tempfile.mkdtemp(".partial", stem, self.prefix.parent))
        return self._staging

    def _discard(self) -> None:
        with uninterrupted():
            if self._staging is not None:
                shutil.rmtree(self._staging, ignore_errors=True)


def _write(path: Path, parts: Iterable[Buffer], pool: Pool) -> None:
    with path.open("wb") as file:
        for part in parts:
            pool.poll()
            file.write(part)
        file.flush()
        os.fsync(file.fileno())


def _sync_folder(folder: Path) -> None:
    with suppress(OSError), ExitStack() as cleanup:  # some file systems sync only files
        cleanup.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
        os.fsync(descriptor)


def pieces(content: Content, suffix: str) -> Iterable[Buffer]:
    """The bytes of a file."""
    if not isinstance(content, pl.DataFrame):
        return content
    slices = [content[:0], *content.iter_slices(CELLS_PER_WRITE // content.width + 1)]
    return tsv(as_saved(each, suffix) for each in slices)


def as_saved(table: pl.DataFrame, suffix: str) -> pl.DataFrame:
    """A table with the digits of its file: rounded, unless the suffix is among `EXACT`."""
    return table if suffix.endswith(EXACT) else rounded(table)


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
