"""Packed genotypes as standardised predictors."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from slsgwas.arrays import Bools, Floats, Ints
from slsgwas.data.copies import Copies
from slsgwas.data.predictors import Form, Predictors, Scan
from slsgwas.kernels import packed
from slsgwas.kernels.primitives import Columns, aligned_zeros, padded
from slsgwas.runtime.pool import Pool
lazy from slsgwas.data.genotypes import Genotypes

CALLED = np.array([1, 0, 1, 1], np.float32)  # by PLINK's two-bit code


def _transposed(index: Ints, height: int) -> Ints:
    """Where each index goes when its chunk of 256, filled `height` at a time, is transposed."""
    within = index % 256
    moved: Ints = index - within + within % height * (256 // height) + within // height
    return moved


class PackedPredictors(Predictors):
    """Genotypes with missing calls at the mean. Only columns in use are ever copied.

    Those copies hold the view's samples in the view's order, and scans use exact integers,
    so no result depends on the order of the samples in the file.
    """

    def __init__(self, genotypes: Genotypes, pool: Pool, training: Bools | None = None) -> None:
        self.genotypes = genotypes
        self.n_samples, self.n_columns = genotypes.n_samples, genotypes.n_variants
        self.places, self.length = _transposed(genotypes.samples, 16), genotypes.length
        counts = genotypes.counts(pool, None if training is None else [training])
        none, one, two, missing = counts[0].T.astype(np.float64)
        # Centres are measured from one copy, so swapping the alleles changes only signs.
        self._centres = (two - none) / np.maximum(none + one + two, 1)
        self.means: Floats = 1 + self._centres
        squares = np.maximum(two + none - (two - none) * self._centres, 0)
        self.deviations: Floats = np.sqrt(squares / (none + one + two + missing))
        self._scales = np.divide(1, self.deviations, np.zeros(self.n_columns), where=squares > 0)
        doses = np.array([1, 0, 0, -1])
        tables = (doses - self._centres[:, None]) * self._scales[:, None] * CALLED
        self._tables = tables.astype(np.float32)

        rounded = np.rint(64 * self._centres)
        self._byte_tables = np.tile(np.array([128, 0, 64, 0], np.uint8), (self.n_columns, 1))
        self._byte_tables[:, 1] = 64 + rounded
        self._slack = (abs(rounded / 64 - self._centres) * missing * self._scales).astype("f4")
        self._byte_places = _transposed(genotypes.samples, 4).astype(np.int64)
        self._dither = np.random.default_rng(0).random(self.n_samples, np.float32)

        self._length = padded(self.n_samples)
        self._fields = np.minimum(_transposed(np.arange(self._length), 16), self.n_samples - 1)
        self.copy_bytes = self._length // 4
        self._most_copied = max(pool.memory // 8, min(pool.memory // 2, 2**30))

    @cached_property
    def _copies(self) -> Copies:
        return Copies(self.n_columns, self.copy_bytes, self._most_copied)

    def columns(self, ids: Ints) -> Columns:
        addresses, owner = self._copies.get(
            ids, partial(self.genotypes.repack, fields=self._fields)
        )
        return Columns(addresses, self._tables.take(ids, axis=0), self._length, owner)

    def scan(self, vectors: Sequence[Floats], pool: Pool) -> list[Scan]:
        """Vectors are rounded to bytes at random, so that the errors average out.

        By Hoeffding's inequality, an error passes the margin with probability below 1e-13.
        """
        count = len(vectors)
        pool.require(
            count * (self.length + 4 * self.n_columns), f"A pass over {self.n_columns:,} SNPs"
        )
        spread = aligned_zeros((count, self.genotypes.length), np.int8)
        totals, steps = np.empty(count, np.int64), np.empty(count)
        for v, vector in enumerate(vectors):
            totals[v], steps[v] = packed.round_to_bytes(
                vector, self._dither, self._byte_places, spread[v]
            )
        products = np.empty((count, self.n_columns), np.float32)

        def scan_slice(rows: slice) -> None:
            packed.scan(
                self.genotypes.addresses(rows),
                self._byte_tables[rows],
                self._centres[rows],
                self._scales[rows],
                spread,
                totals,
                steps,
                products[:, rows],
            )

        pool.map(scan_slice, self.slices())
        return [
            Scan(products[v], 4 * step * self.n_samples**0.5, 127 * step, self._slack)
            for v, step in enumerate(steps.tolist())
        ]

    def slices(self) -> list[slice]:
        return self.genotypes.slices()

    def streamed(self, rows: slice, form: Form = "values") -> Columns:
        tables = self._tables[rows]
        if form != "values":
            tables = tables**2 if form == "squares" else np.tile(CALLED, (len(tables), 1))
        return Columns(self.genotypes.addresses(rows), tables, self.length, self)

    def peaks(self, rows: slice) -> Floats:
        peaks: Floats = (1 + abs(self._centres[rows])) * self._scales[rows]
        return peaks
