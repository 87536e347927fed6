"""Packed genotypes, as a view of chosen samples and variants that is never expanded."""

import mmap
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from slsgwas.arrays import Bools, Bytes, Floats, Ints
from slsgwas.data.matrix import Matrix
from slsgwas.data.packed import PackedPredictors
from slsgwas.errors import InputError
from slsgwas.kernels import packed
from slsgwas.kernels.ld import Planes
from slsgwas.kernels.primitives import aligned_zeros, padded, row_addresses
from slsgwas.kernels.scores import add_values
from slsgwas.runtime.pool import Pool

COPIES = np.array([2, np.nan, 1, 0])  # of A1, by PLINK's two-bit code
MISSING_CODE, HETEROZYGOUS_CODE = 1, 2
SLICE_BYTES = 2**21
ROWS_PER_TASK, ROWS_PER_CALL = 2**14, 2**9  # of a weighted sum
MOST_BYTES_SENT = 2**24  # of genotypes that are in memory only, to a cluster's workers


def pack(copies: Ints, *, of_a2: bool = False) -> Bytes:
    """Rows of a .bed from variants × samples copies of A1, or of A2, with -9 for missing."""
    rows = np.zeros((len(copies), -(-copies.shape[1] // 4)), np.uint8)
    codes = np.array([0, 2, 3, 1] if of_a2 else [3, 2, 0, 1], np.uint8)
    packed.pack(np.ascontiguousarray(copies, np.int8), codes, rows)
    return rows


class Genotypes(Matrix):
    """Rows of one or more .bed files, each a variants × ceil(samples / 4) array of bytes.

    With `stream`, mapped pages are given back after each use, so they do not count as memory.
    """

    def __init__(self, blocks: Sequence[Bytes], n_samples: int, stream: bool = False) -> None:
        self.row_bytes = -(-n_samples // 4)
        self.length = padded(n_samples)
        self.slice_length = max(SLICE_BYTES // (self.length // 4) // 64, 1) * 64
        self.nbytes = 0 if stream else sum(block.nbytes for block in blocks)
        self.samples = np.arange(n_samples, dtype=np.int32)
        self._file_samples = n_samples
        self._blocks, self._stream = blocks, stream
        self._memory = [part for block in blocks for part in self._safe_to_overread(block)]
        self._addresses: Ints = np.concatenate([row_addresses(part) for part in self._memory])
        self.variants = np.arange(len(self._addresses), dtype=np.int32)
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
        return _reopen, (sources, self._file_samples, self._stream, self.samples, self.variants)

    def _safe_to_overread(self, block: Bytes) -> tuple[Bytes, Bytes]:
        """Kernels read whole chunks, so a block's last rows move to memory with room behind."""
        spare = self.length // 4 - self.row_bytes
        n_safe = max(len(block) - -(-spare // max(self.row_bytes, 1)), 0)
        tail = np.zeros((len(block) - n_safe, self.length // 4), np.uint8)
        tail[:, : self.row_bytes] = block[n_safe:]
        return np.ascontiguousarray(block[:n_safe]), tail

    def addresses(self, variants: slice | Ints) -> Ints:
        """Where some of the view's rows start."""
        return self._addresses.take(self.variants[variants])

    def release(self) -> None:
        """When streaming, give back the pages read so far. They return if they are needed."""
        for mapping in self._streamed:
            mapping.madvise(mmap.MADV_DONTNEED)

    def mask(self, group: Bools | None = None) -> Bytes:
        """A packed row with code 1 at the view's samples, or at a group of them."""
        fields = np.zeros(2 * self.length, np.bool_)
        fields[2 * (self.samples if group is None else self.samples[group])] = True
        return np.packbits(fields, bitorder="little")

    def counts(self, pool: Pool, groups: Sequence[Bools] | None = None) -> Ints:
        groups = [np.ones(self.n_samples, np.bool_)] if groups is None else groups
        masks = [(self.mask(group), int(group.sum())) for group in groups]
        parts = pool.over_blocks(_count, (self, masks), self.slices(), "Counting genotypes")
        return np.concatenate([np.empty((len(groups), 0, 4), np.int32), *parts], axis=1)

    def sample_missing(self, pool: Pool) -> Ints:
        return self.count_by_sample(MISSING_CODE, pool)

    def count_by_sample(self, code: int, pool: Pool) -> Ints:
        """For each sample, the number of variants with this two-bit code."""
        slices = self.slices()
        runs = [slices[start : start + 64] for start in range(0, len(slices), 64)]
        totals = pool.over_blocks(_count_by_sample, (self, code), runs, "Counting calls")
        return sum(totals, np.zeros(self.n_samples, np.int64))

    def repack(self, variants: slice | Ints, fields: Ints) -> Bytes:
        """Rows whose field i holds sample `fields[i]` of the view."""
        rows = self.addresses(variants)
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
                packed.copy_rows(self.addresses(rows), out)
            else:
                out = self.repack(rows, fields)
            out[:, -1] &= 255 >> 2 * (-n % 4)
            self.release()
            yield out

    def rows(self, variants: slice | Ints) -> Floats:
        addresses = self.addresses(variants)
        rows = np.empty((len(addresses), self.row_bytes), np.uint8)
        packed.copy_rows(addresses, rows)
        copies: Floats = COPIES[rows[:, self.samples // 4] >> 2 * (self.samples % 4) & 3]
        return copies

    def standardised(self, pool: Pool, training: Bools | None = None) -> PackedPredictors:
        return PackedPredictors(self, pool, training)

    def planes(self, variants: slice | Ints) -> Planes:
        planes = Planes(self.addresses(variants), self.mask(), self.n_samples)
        self.release()
        return planes

    def sample_planes(self, variants: Ints) -> Planes:
        """The view's samples as rows, at some of its variants."""
        n, count = self.n_samples, len(variants)
        rows = np.pad(variants, (0, -count % 256), "edge")
        by_sample = packed.transpose(self.repack(rows, np.minimum(np.arange(n + -n % 32), n - 1)))
        self.release()
        return (
            Genotypes([by_sample[:n]], len(rows))
            .select(samples=np.arange(count))
            .planes(slice(None))
        )

    def weighted_sum(
        self, variants: Ints, flips: Bools, slopes: Floats, missing: Floats, pool: Pool
    ) -> Floats:
        copies = np.where(flips[:, None], 2 - COPIES, COPIES)
        unknown = np.isnan(copies) | (variants < 0)[:, None]
        # Absent variants and the padding read any row, since all their codes have one value.
        padding = (0, -len(variants) % 4)
        values = np.pad(
            np.where(unknown, missing[:, None], slopes[:, None] * copies), [padding, (0, 0)]
        )
        addresses = self.addresses(np.pad(np.maximum(variants, 0), padding))

        def add(first: int) -> Floats:
            totals = np.zeros(4 * self.row_bytes)
            for start in range(first, min(first + ROWS_PER_TASK, len(values)), ROWS_PER_CALL):
                part = slice(start, start + ROWS_PER_CALL)
                add_values(addresses[part], values[part], totals)
                self.release()
            return totals[self.samples]

        tasks = range(0, len(values), ROWS_PER_TASK)
        return sum(pool.map(add, tasks, "Scoring"), np.zeros(self.n_samples))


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
        packed.count_genotypes(genotypes.addresses(rows), mask, size, out)
    genotypes.release()
    return counts


def _count_by_sample(shared: tuple[Genotypes, int], run: list[slice]) -> Ints:
    genotypes, code = shared
    total = np.zeros(4 * genotypes.row_bytes, np.int32)
    for rows in run:
        total += packed.count_by_sample(genotypes.addresses(rows), genotypes.row_bytes, code)
        genotypes.release()
    return total[genotypes.samples]
