"""Packed genotypes, as a view of chosen samples and variants that is never expanded."""

from collections.abc import Iterator, Sequence

import numpy as np

from slsgwas.arrays import Bools, Bytes, Floats, Ints
from slsgwas.data.matrix import Matrix
from slsgwas.data.packed import PackedPredictors
from slsgwas.data.store import Block, Rows, Store
from slsgwas.kernels import packed
from slsgwas.kernels.ld import Planes
from slsgwas.kernels.primitives import aligned_zeros, padded
from slsgwas.kernels.scores import add_values
from slsgwas.runtime import memory
from slsgwas.runtime.pool import Pool

COPIES = np.array([2, np.nan, 1, 0])  # of A1, by PLINK's two-bit code
MISSING_CODE, HETEROZYGOUS_CODE = 1, 2
SLICE_BYTES = 2**21
ROWS_PER_TASK = 2**14  # of a weighted sum


def pack(copies: Ints, *, of_a2: bool = False) -> Bytes:
    """Rows of a .bed from variants × samples copies of A1, or of A2, with -9 for missing."""
    rows = np.zeros((len(copies), -(-copies.shape[1] // 4)), np.uint8)
    codes = np.array([0, 2, 3, 1] if of_a2 else [3, 2, 0, 1], np.uint8)
    packed.pack(np.ascontiguousarray(copies, np.int8), codes, rows)
    return rows


class Genotypes(Matrix):
    """Rows of one or more .bed files, each a variants × ceil(samples / 4) array of bytes.

    Every method reads them a slice at a time, so a file may be larger than memory.
    """

    per_byte, unit = 4, 1  # samples, and steps to a copy in `moments`
    copies: Floats = COPIES  # by code
    _add_values = staticmethod(add_values)

    def __init__(self, blocks: Sequence[Block] | Rows, n_samples: int) -> None:
        self.row_bytes = -(-n_samples // self.per_byte)
        self.length = padded(n_samples)
        self.slice_length = max(SLICE_BYTES // (self.length // self.per_byte) // 64, 1) * 64
        self._store = Store(blocks) if isinstance(blocks, Sequence) else blocks
        self._file_samples = n_samples
        self.nbytes = self._store.nbytes
        self.samples = np.arange(n_samples, dtype=np.int32)
        self.variants = np.arange(self._store.n_rows, dtype=np.int32)

    def hard_calls(self) -> Genotypes:
        """The same view, with each value at the nearest whole number of copies."""
        return self

    def addresses(self, variants: slice | Ints) -> Ints:
        """Where a slice of the view's rows start. They stay there while the result is alive."""
        return self._store.addresses(self.variants[variants])

    def windows(self, variants: slice | Ints) -> Iterator[tuple[slice, Ints]]:
        """Any number of rows, a slice at a time: their places in `variants`, and `addresses`."""
        rows = self.variants[variants]
        for start in range(0, len(rows), self.slice_length):
            part = slice(start, start + self.slice_length)
            yield part, self._store.addresses(rows[part])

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

    def moments(self, pool: Pool, group: Bools | None = None) -> Floats:
        """[Called samples, Σ x, Σ x²] × variants, where x is `unit` × (copies − 1)."""
        none, one, two, _ = self.counts(pool, None if group is None else [group])[0].T
        return np.array([none + one + two, two - none, two + none], np.float64)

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
        shape = len(self.variants[variants]), len(fields) // self.per_byte
        samples = self.samples[fields]
        memory.require(shape[0] * shape[1], f"A copy of {shape[0]:,} SNPs")
        out: Bytes = aligned_zeros(shape, np.uint8)
        for part, rows in self.windows(variants):
            self._gather(rows, samples, out[part])
        return out

    def _gather(self, rows: Ints, samples: Ints, out: Bytes) -> None:
        packed.gather(rows, self.row_bytes, samples, out)

    def _codes(self, rows: Bytes) -> Bytes:
        return rows[:, self.samples // 4] >> (2 * (self.samples % 4)).astype(np.uint8) & 3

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
            yield out
        self._store.check()

    def rows(self, variants: slice | Ints) -> Floats:
        shape = len(self.variants[variants]), self.n_samples
        memory.require(8 * shape[0] * shape[1], f"{shape[0]:,} SNPs as numbers")
        copies = np.empty(shape)
        for part, addresses in self.windows(variants):
            rows = np.empty((len(addresses), self.row_bytes), np.uint8)
            packed.copy_rows(addresses, rows)
            for out, row in zip(copies[part], self._codes(rows), strict=True):
                self.copies.take(row, out=out)
        return copies

    def standardised(self, pool: Pool, training: Bools | None = None) -> PackedPredictors:
        return PackedPredictors(self, pool, training)

    def planes(self, variants: slice | Ints) -> Planes:
        return Planes(self.addresses(variants), self.mask(), self.n_samples)

    def sample_planes(self, variants: Ints) -> Planes:
        """The view's samples as rows of hard calls, at some of its variants."""
        n, count = self.n_samples, len(variants)
        rows = np.pad(variants, (0, -count % 256), "edge")
        fields = np.minimum(np.arange(n + -n % 32), n - 1)
        by_sample = packed.transpose(self.hard_calls().repack(rows, fields))
        return (
            Genotypes([by_sample[:n]], len(rows))
            .select(samples=np.arange(count))
            .planes(slice(None))
        )

    def weighted_sum(
        self, variants: Ints, flips: Bools, slopes: Floats, missing: Floats, pool: Pool
    ) -> Floats:
        # Absent variants and the padding read any row, since all their codes have one value.
        padding = (0, -len(variants) % 4)
        rows = np.pad(variants, padding, constant_values=-1)
        flips = np.pad(flips, padding)[:, None]
        slopes, missing = np.pad([slopes, missing], [(0, 0), padding])[:, :, None]

        def add(first: int) -> Floats:
            totals = np.zeros(self.per_byte * self.row_bytes)
            for start in range(first, min(first + ROWS_PER_TASK, len(rows)), self.slice_length):
                part = slice(start, min(start + self.slice_length, first + ROWS_PER_TASK))
                copies = np.where(flips[part], 2 - self.copies, self.copies)
                absent = rows[part] < 0
                values = np.where(
                    np.isnan(copies) | absent[:, None], missing[part], slopes[part] * copies
                )
                stored = np.where(absent, 0, self.variants[rows[part]])
                self._add_values(self._store.addresses(stored), values, totals)
            return totals[self.samples]

        tasks = range(0, len(rows), ROWS_PER_TASK)
        return sum(pool.map(add, tasks, "Scoring"), np.zeros(self.n_samples))


def _count(shared: tuple[Genotypes, list[tuple[Bytes, int]]], rows: slice) -> Ints:
    genotypes, masks = shared
    counts = np.empty((len(masks), rows.stop - rows.start, 4), np.int32)
    addresses = genotypes.addresses(rows)
    for (mask, size), out in zip(masks, counts, strict=True):
        packed.count_genotypes(addresses, mask, size, out)
    return counts


def _count_by_sample(shared: tuple[Genotypes, int], run: list[slice]) -> Ints:
    genotypes, code = shared
    total = np.zeros(4 * genotypes.row_bytes, np.int32)
    for rows in run:
        total += packed.count_by_sample(genotypes.addresses(rows), genotypes.row_bytes, code)
    return total[genotypes.samples]
