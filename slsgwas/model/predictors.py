"""The matrix of standardised predictors, behind the few operations that models need."""

import threading
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from slsgwas.arrays import Bytes, Floats, Ints
from slsgwas.data.genotypes import Genotypes
from slsgwas.kernels import packed
from slsgwas.kernels.primitives import Columns, aligned_zeros, padded, row_addresses
from slsgwas.runtime.context import Context


class Scan(NamedTuple):
    """Every column's product with a vector. Product j is within margin + peak × slack[j]."""

    products: Floats
    margin: float
    peak: float
    slack: Floats


class Predictors(Protocol):
    """Columns with mean 0 and mean square 1, or all zero where the raw values are constant."""

    n_samples: int
    n_columns: int
    means: Floats  # of the raw values
    deviations: Floats

    def columns(self, ids: Ints) -> Columns:
        """Some columns, ready for repeated exact use."""

    def scan(self, vectors: Sequence[Floats], context: Context) -> list[Scan]:
        """One quick pass over all columns, for padded vectors."""

    def products(self, vectors: Floats, context: Context, *, squared: bool = False) -> Floats:
        """Vectors × columns: exact products with every column, or with its square."""


def _transposed(index: Ints, height: int) -> Ints:
    """Where each index goes when its chunk of 256, filled `height` at a time, is transposed."""
    within = index % 256
    moved: Ints = index - within + within % height * (256 // height) + within // height
    return moved


class PackedPredictors:
    """Genotypes with missing calls at the mean. Only columns in use are ever copied.

    Those copies hold the view's samples in the view's order, and scans use exact integers,
    so no result depends on the order of the samples in the file.
    """

    def __init__(self, genotypes: Genotypes, context: Context) -> None:
        self.genotypes = genotypes
        self.n_samples, self.n_columns = genotypes.n_samples, genotypes.n_variants
        none, one, two, missing = genotypes.counts(context)[0].T.astype(np.float64)
        # Centres are measured from one copy, so swapping the alleles changes only signs.
        self._centres = (two - none) / np.maximum(none + one + two, 1)
        self.means: Floats = 1 + self._centres
        squares = np.maximum(two + none - (two - none) * self._centres, 0)
        self.deviations: Floats = np.sqrt(squares / self.n_samples)
        self._scales = np.divide(1, self.deviations, np.zeros(self.n_columns), where=squares > 0)
        doses = np.array([1, 0, 0, -1])
        tables = (doses - self._centres[:, None]) * self._scales[:, None] * [1, 0, 1, 1]
        self._tables = tables.astype(np.float32)

        rounded = np.rint(64 * self._centres)
        self._byte_tables = np.tile(np.array([128, 0, 64, 0], np.uint8), (self.n_columns, 1))
        self._byte_tables[:, 1] = 64 + rounded
        self._slack = (abs(rounded / 64 - self._centres) * missing * self._scales).astype("f4")
        self._byte_places = _transposed(genotypes.samples, 4).astype(np.intp)
        self._dither = np.random.default_rng(0).random(self.n_samples, np.float32)

        self._length = padded(self.n_samples)
        self._fields = np.minimum(_transposed(np.arange(self._length), 16), self.n_samples - 1)
        self._lock = threading.Lock()
        self._room = context.memory // 4 // (self._length // 4)  # in columns
        self._forget()

    def _forget(self) -> None:
        self._copies: list[Bytes] = []
        self._addresses = np.zeros(self.n_columns, np.uintp)
        self._held = 0

    def columns(self, ids: Ints) -> Columns:
        with self._lock:
            if self._held > self._room:
                self._forget()
            addresses, copies = self._addresses, self._copies
        # Two threads may copy the same column at once. Either copy will do.
        if len(new := ids[addresses[ids] == 0]):
            rows = self.genotypes.repack(new, self._fields)
            self.genotypes.release()
            with self._lock:
                copies.append(rows)
                addresses[new] = row_addresses(rows)
                self._held += len(new)
        return Columns(addresses[ids], self._tables.take(ids, axis=0), self._length, copies)

    @cached_property
    def _byte_scaling(self) -> tuple[Floats, Floats]:
        return 64 * self._centres, self._scales / 64

    def scan(self, vectors: Sequence[Floats], context: Context) -> list[Scan]:
        """Vectors are rounded to bytes at random, so that the errors average out.

        By Hoeffding's inequality, an error passes the margin with probability below 1e-13.
        """
        values = np.stack(vectors)[:, : self.n_samples]
        peaks = np.maximum(abs(values).max(axis=1), np.float32(1e-30))
        rounded = np.floor(values * (126 / peaks)[:, None] + self._dither).astype(np.int8)
        totals = rounded.sum(axis=1, dtype=np.int64)
        spread = aligned_zeros((len(values), self.genotypes.length), np.int8)
        for row, source in zip(spread, rounded, strict=True):
            row[self._byte_places] = source
        steps = peaks.astype(np.float64) / 126
        products = np.empty((len(values), self.n_columns), np.float32)
        centres, scales = self._byte_scaling

        def scan_slice(rows: slice) -> None:
            packed.scan(
                self.genotypes.addresses[rows],
                self._byte_tables[rows],
                centres[rows],
                scales[rows],
                spread,
                totals,
                steps,
                products[:, rows],
            )

        self.genotypes.map_slices(scan_slice, context)
        return [
            Scan(row, 4 * step * self.n_samples**0.5, 127 * step, self._slack)
            for row, step in zip(products, steps.tolist(), strict=True)
        ]

    def products(self, vectors: Floats, context: Context, *, squared: bool = False) -> Floats:
        spread = aligned_zeros((len(vectors), self.genotypes.length), np.float32)
        spread[:, _transposed(self.genotypes.samples, 16)] = vectors

        def multiply(rows: slice) -> Floats:
            tables = self._tables[rows] ** 2 if squared else self._tables[rows]
            addresses = self.genotypes.addresses[rows]
            return Columns(addresses, tables, self.genotypes.length, self).products(spread)

        return np.hstack(self.genotypes.map_slices(multiply, context))
