"""Rows of bytes in files or arrays. Files are mapped while they fit, and else read in windows."""

import os
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from slsgwas.arrays import Bytes, Ints
from slsgwas.errors import ChangedError, InputError
from slsgwas.kernels.files import Mapping, read_rows
from slsgwas.kernels.primitives import row_addresses
from slsgwas.runtime import memory
from slsgwas.runtime.inputs import edition

CHUNK_BYTES = 256  # kernels read whole chunks, and so past the end of a row
SCRATCH_PER_ROW = 200  # bytes that a step on the table of variants takes for a moment
MOST_BYTES_SENT = 2**24  # of rows that are in memory only, to a cluster's workers


class FileRows:
    """`shape` rows × bytes of a file, from `offset` on. Another process opens it for itself."""

    def __init__(
        self, path: Path, offset: int, shape: tuple[int, int], expected: object = None
    ) -> None:
        self.path, self.offset, self.shape = path.absolute(), offset, shape
        self.nbytes = shape[0] * shape[1]
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)
        self._edition = expected or edition(self._descriptor)
        self.check()

    def __reduce__(self) -> tuple[Any, ...]:
        return FileRows, (self.path, self.offset, self.shape, self._edition)

    def check(self) -> None:
        if edition(self._descriptor) != self._edition:
            raise ChangedError(self.path)

    def map(self) -> Mapping:
        return Mapping(self._descriptor, self.offset + self.nbytes, self.path)

    def offsets(self, rows: Ints) -> Ints:
        return self.offset + self.shape[1] * rows.astype(np.int64)

    def read_to(self, rows: Ints, targets: Ints) -> None:
        try:
            whole = read_rows(self._descriptor, self.offsets(rows), self.shape[1], targets)
        except OSError as error:
            raise InputError(f"Cannot read {self.path}: {error.strerror}.") from None
        if not whole:
            raise ChangedError(self.path)

    def head(self, count: int) -> Bytes:
        """A copy of the first rows."""
        count = min(count, self.shape[0])
        memory.require(count * self.shape[1], f"Reading {self.path}")
        rows = np.empty((count, self.shape[1]), np.uint8)
        self.read_to(np.arange(count), row_addresses(rows))
        return rows


type Block = Bytes | FileRows


class Addresses(np.ndarray[Any, np.dtype[np.uintp]]):
    """Where some rows start. They stay there while this array, or one made from it, is alive."""

    owner: object

    def __array_finalize__(self, source: object) -> None:
        self.owner = getattr(source, "owner", None)


class Rows(Protocol):
    """What genotypes need of a `Store`."""

    n_rows: int

    @property
    def nbytes(self) -> int: ...
    def addresses(self, rows: Ints) -> Ints: ...
    def check(self) -> None: ...


class _Mapped(NamedTuple):
    addresses: Ints  # of every row
    mappings: dict[FileRows, Mapping]


class Store:
    """The rows of several blocks of one width, one block after another."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self._blocks, self.width = blocks, blocks[0].shape[1]
        self._starts = np.cumsum([0, *(block.shape[0] for block in blocks)])
        self.n_rows = int(self._starts[-1])
        self._stride = -(-self.width // CHUNK_BYTES) * CHUNK_BYTES
        self._spare_rows = -(-(self._stride - self.width) // max(self.width, 1))
        self._files = [block for block in blocks if isinstance(block, FileRows)]
        self._file_bytes = sum(file.nbytes for file in self._files)
        self._arrays = {
            index: self._safe_to_overread(block)
            for index, block in enumerate(blocks)
            if not isinstance(block, FileRows)
        }
        memory.expect(scratch=SCRATCH_PER_ROW * self.n_rows)
        self._unread = np.ones(self.n_rows, np.bool_)  # mapped rows that are not yet resident
        self._mapped: _Mapped | None = None
        if not self._files or self._file_bytes < memory.spare():
            self._mapped = self._map()
        if self._files:
            memory.add_cache(self)

    def __reduce__(self) -> tuple[Any, ...]:
        if sum(block.nbytes for block in self._blocks) - self._file_bytes > MOST_BYTES_SENT:
            raise InputError(
                "Workers read a variant-major .bed themselves, and these genotypes are not in one."
                "\nWrite one with `slsgwas qc --make-bed`, and give it as --bfile."
            )
        return Store, (self._blocks,)

    @property
    def nbytes(self) -> int:
        """As far as the rows stay in memory."""
        return sum(block.nbytes for block in self._blocks) - self._file_bytes * (not self._mapped)

    def addresses(self, rows: Ints) -> Ints:
        """Where these rows start. Ask for a few MB at a time, as they may have to be read."""
        if self._mapped and self._files:
            spare = memory.spare()
            if spare < self._file_bytes and spare <= self.width * np.count_nonzero(self._unread):
                self.shed()
        if mapped := self._mapped:
            self._unread[rows] = False
            return owned(mapped.addresses.take(rows), mapped)
        memory.require(len(rows) * self.width, "Reading the genotypes")
        # The spare rows are for kernels that read past the last.
        window = np.empty((len(rows) + self._spare_rows, self.width), np.uint8)[: len(rows)]
        addresses = row_addresses(window)
        homes = self._starts.searchsorted(rows, "right") - 1
        for index in np.flatnonzero(np.bincount(homes)).tolist():
            block, here = self._blocks[index], homes == index
            own = rows[here] - self._starts[index]
            if isinstance(block, FileRows):
                block.read_to(own, addresses[here])
            else:
                window[here] = block[own]
        return owned(addresses, window)

    def check(self) -> None:
        """Raise if a file has changed since it was opened."""
        for file in self._files:
            file.check()

    def shed(self) -> None:
        """Read in windows from now on."""
        if mapped := self._mapped:
            self._mapped = None
            for mapping in mapped.mappings.values():
                mapping.release()

    def _map(self) -> _Mapped:
        mappings, addresses = {file: file.map() for file in self._files}, list[Ints]()
        for index, block in enumerate(self._blocks):
            if isinstance(block, FileRows):
                offsets = block.offsets(np.arange(block.shape[0]))
                addresses.append((mappings[block].address + offsets).astype(np.uintp))
            else:
                addresses += map(row_addresses, self._arrays[index])
        return _Mapped(np.concatenate(addresses), mappings)

    def _safe_to_overread(self, block: Bytes) -> tuple[Bytes, Bytes]:
        """An array's last rows move to memory with room behind."""
        n_safe = max(len(block) - self._spare_rows, 0)
        tail = np.zeros((len(block) - n_safe, self._stride), np.uint8)
        tail[:, : self.width] = block[n_safe:]
        return np.ascontiguousarray(block[:n_safe]), tail


def owned(addresses: Ints, owner: object) -> Ints:
    """The addresses, as an array that keeps their `owner` alive."""
    view = addresses.view(Addresses)
    view.owner = owner
    return view
