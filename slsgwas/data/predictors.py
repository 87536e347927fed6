"""The matrix of standardised predictors, behind the few operations that models need."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from slsgwas.arrays import Floats, Ints
from slsgwas.kernels.primitives import Columns, aligned_zeros, padded, row_addresses
from slsgwas.runtime.pool import Pool
from slsgwas.runtime.transient import Transient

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
    copy_bytes = 0  # that `columns` takes for each
    places: Ints  # each sample's entry in a streamed column

    @abstractmethod
    def columns(self, ids: Ints) -> Columns:
        """Some columns, with the samples in order, ready for repeated exact use."""

    @abstractmethod
    def scan(self, vectors: Sequence[Floats], pool: Pool) -> list[Scan]:
        """One quick pass over all columns, for padded vectors."""

    @abstractmethod
    def slices(self) -> list[slice]:
        """Runs of columns that each make a short task."""

    @abstractmethod
    def streamed(self, rows: slice, form: Form = "values") -> Columns:
        """One of `slices`, or less, with the samples as they lie. Drop it after one use."""

    @abstractmethod
    def peaks(self, rows: slice) -> Floats:
        """A bound on each column's absolute values."""

    def rows(self, ids: Ints) -> Floats:
        """Some columns as rows of one value per sample."""
        values = self.columns(ids).combine(np.eye(len(ids)))
        return values[:, : self.n_samples].astype(np.float64)

    def placed(self, vectors: Floats) -> Floats:
        """Rows of one value per sample, laid out like the streamed columns."""
        placed: Floats = aligned_zeros((len(vectors), self.length), np.float32)
        placed[:, self.places] = vectors
        return placed

    def products(self, vectors: Floats, pool: Pool, form: Form = "values") -> Floats:
        """Vectors × columns: exact products with every column."""
        size = len(vectors) * (4 * self.length + 8 * self.n_columns)
        pool.require(size, f"A pass over {self.n_columns:,} SNPs")
        placed, products = self.placed(vectors), np.empty((len(vectors), self.n_columns))

        def multiply(rows: slice) -> None:
            products[:, rows] = self.streamed(rows, form).products(placed)

        pool.map(multiply, self.slices())
        return products
