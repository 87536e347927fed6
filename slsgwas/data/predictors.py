"""The matrix of standardised predictors, behind the few operations that models need."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from slsgwas.arrays import Floats, Ints
from slsgwas.kernels.primitives import Columns, aligned_zeros, padded, row_addresses
from slsgwas.runtime.pool import Pool
from slsgwas.runtime.transient import Transient

TASKS_PER_SUM = 8
type Form = Literal["values", "squares", "called"]  # the last is 1, or 0 for a missing value

WORK_PER_COLUMN = 1200  # bytes that a solver takes for a column in use, besides its values


def as_vectors(rows: Floats) -> Floats:
    """Rows of one value per sample, padded and aligned for the kernels."""
    vectors: Floats = aligned_zeros((len(rows), padded(rows.shape[1])), np.float32)
    vectors[:, : rows.shape[1]] = rows
    return vectors


def dense_columns(rows: Floats) -> Columns:
    """Rows of one value per sample, as the kernels' columns."""
    vectors = as_vectors(rows)
    return Columns(row_addresses(vectors), None, vectors.shape[1], vectors)


class Scan(NamedTuple):
    """Every column's product with a vector. Product j is within margin + peak × slack[j]."""

    products: Floats
    margin: float
    peak: float
    slack: Floats


class Predictors(Transient, ABC):
    """Columns with mean 0 and mean square 1 over the training samples, or else all zero."""

    n_samples: int
    n_columns: int
    means: Floats  # of the raw values
    deviations: Floats
    length: int  # of a streamed column
    run_length: int  # columns in one short task
    copy_bytes = 0  # that `columns` takes for each
    places: Ints  # each sample's entry in a streamed column

    @abstractmethod
    def columns(self, ids: Ints) -> Columns:
        """Some columns, with the samples in order, ready for repeated exact use."""

    @abstractmethod
    def scan(self, vectors: Sequence[Floats], pool: Pool) -> list[Scan]:
        """One quick pass over all columns, for padded vectors."""

    @abstractmethod
    def multiply(self, vectors: Floats, ids: Ints, pool: Pool, digits: int = 2) -> Floats:
        """Vectors × columns: the products of many vectors with some columns, at top speed.

        Each vector may be rounded to within 254^-digits of its largest entry. With under three
        digits, so may the mean that stands for a missing value.
        """

    @abstractmethod
    def combine(self, factors: Floats, ids: Ints, pool: Pool, digits: int = 2) -> Floats:
        """Vectors × samples: some columns summed with each row of factors, as in `multiply`."""

    @abstractmethod
    def streamed(self, rows: slice | Ints, form: Form = "values") -> Columns:
        """One of `runs`, or less, with the samples as they lie. Drop it after one use."""

    @abstractmethod
    def peaks(self, rows: slice) -> Floats:
        """A bound on each column's absolute values."""

    def rows(self, ids: Ints) -> Floats:
        """Some columns as rows of one value per sample."""
        return self.streamed(ids).dense().take(self.places, axis=1)

    def placed(self, vectors: Floats) -> Floats:
        """Rows of one value per sample, laid out like the streamed columns."""
        placed: Floats = aligned_zeros((len(vectors), self.length), np.float32)
        placed[:, self.places] = vectors
        return placed

    def products(
        self, vectors: Floats, pool: Pool, form: Form = "values", ids: Ints | None = None
    ) -> Floats:
        """Vectors × columns: products in single precision with some columns, or with all."""
        ids = np.arange(self.n_columns) if ids is None else ids
        pool.require(
            len(vectors) * (4 * self.length + 8 * len(ids)), f"A pass over {len(ids):,} SNPs"
        )
        placed, products = self.placed(vectors), np.empty((len(vectors), len(ids)))

        def multiply(run: slice) -> None:
            products[:, run] = self.streamed(ids[run], form).products(placed)

        pool.map(multiply, self.runs(len(ids)))
        return products

    def sums(self, factors: Floats, pool: Pool, form: Form = "values") -> Floats:
        """Vectors × samples: as `combine` for all columns, in single precision."""
        runs = self.runs(self.n_columns)

        def add(first: int) -> Floats:  # tasks follow the data alone, and so do the sums
            total = np.zeros((len(factors), self.length))
            for run in runs[first::TASKS_PER_SUM]:
                total += self.streamed(run, form).combine(np.ascontiguousarray(factors[:, run]))
            return total

        parts = pool.map(add, range(min(len(runs), TASKS_PER_SUM)))
        return sum(parts, np.zeros((len(factors), self.length)))[:, self.places]

    def runs(self, count: int) -> list[slice]:
        """Runs of a list of this many columns that each make a short task."""
        return [
            slice(start, min(start + self.run_length, count))
            for start in range(0, count, self.run_length)
        ]
