"""Packed genotypes, as a view of chosen samples and variants that is never expanded."""

import copy
import mmap
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from slsgwas.arrays import Bools, Bytes, Floats, Ints
from slsgwas.errors import InputError
from slsgwas.kernels import packed
from slsgwas.kernels.primitives import aligned_zeros, padded, row_addresses
from slsgwas.runtime.context import Context

COPIES = np.array([2, np.nan, 1, 0])  # of A1, by PLINK's two-bit code
MISSING_CODE, HETEROZYGOUS_CODE = 1, 2
SLICE_BYTES = 2**21
MOST_BYTES_SENT = 2**24  # of genotypes that are in memory only, to a cluster's workers


def pack(copies: Ints, *, of_a2: bool = False) -> Bytes:
    """Rows of a .bed from variants × samples copies of A1, or of A2, with -9 for missing."""
    rows = np.zeros((len(copies), -(-copies.shape[1] // 4)), np.uint8)
    codes = np.array([0, 2, 3, 1] if of_a2 else [3, 2, 0, 1], np.uint8)
    packed.pack(np.ascontiguousarray(copies, np.int8), codes, rows)
    return rows


class Genotypes:
    """Rows of one or more .bed files, each a variants × ceil(samples / 4) array of bytes.

    With `stream`, mapped pages are given back after each use, so they do not count as memory.
    """

    def __init__(self, blocks: Sequence[Bytes], n_samples: int, stream: bool = False) -> None:
        self.row_bytes = -(-n_samples // 4)
        self.length = padded(n_samples)
        self.samples: Ints = np.arange(n_samples, dtype=np.int32)
        self._file_samples = n_samples
        self._blocks, self._stream = blocks, stream
        self._memory = [part for block in blocks for part in self._safe_to_overread(block)]
        self.addresses: Ints = np.concatenate([row_addresses(part) for part in self._memory])
        self._variants: Ints = np.arange(len(self.addresses), dtype=np.int32)
        bases: list[object] = [block.base for block in blocks]
        self._streamed = [base for base in bases if stream and isinstance(base, mmap.mmap)]

    def __copy__(self) -> Self:
        view = object.__new__(type(self))
        vars(view).update(vars(self))
        return view

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process maps the same files, so their genotypes are not sent."""
        if sum(b.nbytes for b in self._blocks if not isinstance(b, np.memmap)) > MOST_BYTES_SENT:
            raise InputError(
                "Workers map a variant-major .bed themselves, and these genotypes are not in one.\n"
                "Write one with `slsgwas qc --make-bed`, and give it as --bfile."
            )
        sources = [
            (block.filename, block.offset, block.shape) if isinstance(block, np.memmap) else block
            for block in self._blocks
        ]
        return _reopen, (sources, self._file_samples, self._stream, self.samples, self._variants)

    def _safe_to_overread(self, block: Bytes) -> tuple[Bytes, Bytes]:
        """Kernels read whole chunks, so a block's last rows move to memory with room behind."""
        spare = self.length // 4 - self.row_bytes
        n_safe = max(len(block) - -(-spare // max(self.row_bytes, 1)), 0)
        tail = np.zeros((len(block) - n_safe, self.length // 4), np.uint8)
        tail[:, : self.row_bytes] = block[n_safe:]
        return np.ascontiguousarray(block[:n_safe]), tail

    @property
    def n_samples(self) -> int:
        return len(self.samples)

    @property
    def n_variants(self) -> int:
        return len(self.addresses)

    def select(self, *, samples: Ints | None = None, variants: Ints | None = None) -> Self:
        """A view of some of this view's samples and variants, in the given order."""
        view = copy.copy(self)
        if samples is not None:
            view.samples = self.samples[samples]
        if variants is not None:
            view.addresses, view._variants = self.addresses[variants], self._variants[variants]
        return view

    def slices(self) -> list[slice]:
        """Runs of variants that each make a short task."""
        step = max(SLICE_BYTES // (self.length // 4) // 64, 1) * 64
        return [
            slice(start, min(start + step, self.n_variants))
            for start in range(0, self.n_variants, step)
        ]

    def release(self) -> None:
        """When streaming, give back the pages read so far. They return if they are needed."""
        for mapping in self._streamed:
            mapping.madvise(mmap.MADV_DONTNEED)

    def mask(self, group: Bools | None = None) -> Bytes:
        """A packed row with code 1 at the view's samples, or at a group of them."""
        fields = np.zeros(2 * self.length, np.bool_)
        fields[2 * (self.samples if group is None else self.samples[group])] = True
        return np.packbits(fields, bitorder="little")

    def counts(self, context: Context, groups: Sequence[Bools] | None = None) -> Ints:
        """Groups × variants × [0, 1 and 2 copies of A1, missing]. The default group is everyone."""
        groups = [np.ones(self.n_samples, np.bool_)] if groups is None else groups
        masks = [(self.mask(group), int(group.sum())) for group in groups]
        parts = context.over_blocks(_count, (self, masks), self.slices(), "Counting genotypes")
        return np.concatenate([np.empty((len(groups), 0, 4), np.int32), *parts], axis=1)

    def sample_missing(self, context: Context) -> Ints:
        """Each sample's number of missing calls."""
        return self.count_by_sample(MISSING_CODE, context)

    def count_by_sample(self, code: int, context: Context) -> Ints:
        """For each sample, the number of variants with this two-bit code."""
        slices = self.slices()
        runs = [slices[start : start + 64] for start in range(0, len(slices), 64)]
        totals = context.over_blocks(_count_by_sample, (self, code), runs, "Counting calls")
        return sum(totals, np.zeros(self.n_samples, np.int64))

    def repack(self, variants: slice | Ints, fields: Ints) -> Bytes:
        """Rows whose field i holds sample `fields[i]` of the view."""
        rows = self.addresses[variants]
        out: Bytes = aligned_zeros((len(rows), len(fields) // 4), np.uint8)
        packed.gather(rows, self.row_bytes, self.samples[fields], out)
        return out

    def bed_slices(self) -> Iterator[Bytes]:
        """The view in .bed layout with zero padding, a slice at a time."""
        n = self.n_samples
        whole = np.array_equal(self.samples, np.arange(self._file_samples))
        fields = np.minimum(np.arange(n + -n % 4), n - 1)
        for rows in self.slices():
            if whole:
                out = np.empty((rows.stop - rows.start, self.row_bytes), np.uint8)
                packed.copy_rows(self.addresses[rows], out)
            else:
                out = self.repack(rows, fields)
            out[:, -1] &= 255 >> 2 * (-n % 4)
            self.release()
            yield out

    def dense(self) -> Floats:
        """Copies of A1 as samples × variants, NaN where missing. For small views only."""
        rows = np.empty((self.n_variants, self.row_bytes), np.uint8)
        packed.copy_rows(self.addresses, rows)
        copies: Floats = COPIES[rows[:, self.samples // 4] >> 2 * (self.samples % 4) & 3].T
        return copies


def _reopen(
    sources: list[Any], n_samples: int, stream: bool, samples: Ints, variants: Ints
) -> Genotypes:
    blocks = [
        np.memmap(source[0], np.uint8, "r", *source[1:]) if isinstance(source, tuple) else source
        for source in sources
    ]
    return Genotypes(blocks, n_samples, stream).select(samples=samples, variants=variants)


def _count(shared: tuple[Genotypes, list[tuple[Bytes, int]]], rows: slice) -> Ints:
    genotypes, masks = shared
    counts = np.empty((len(masks), rows.stop - rows.start, 4), np.int32)
    for (mask, size), out in zip(masks, counts, strict=True):
        packed.count_genotypes(genotypes.addresses[rows], mask, size, out)
    genotypes.release()
    return counts


def _count_by_sample(shared: tuple[Genotypes, int], run: list[slice]) -> Ints:
    genotypes, code = shared
    total = np.zeros(4 * genotypes.row_bytes, np.int32)
    for rows in run:
        total += packed.count_by_sample(genotypes.addresses[rows], genotypes.row_bytes, code)
        genotypes.release()
    return total[genotypes.samples]
