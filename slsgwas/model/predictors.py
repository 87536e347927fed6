"""The matrix of standardised predictors, behind the few operations that models need."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from slsgwas.arrays import Floats, Ints
from slsgwas.kernels.primitives import Columns, aligned_zeros
from slsgwas.runtime.context import Context
from slsgwas.runtime.transient import Transient

Form = Literal["values", "squares", "called"]  # the last is 1, or 0 for a missing value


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
    places: Ints  # each sample's entry in a streamed column

    @abstractmethod
    def columns(self, ids: Ints) -> Columns:
        """Some columns, with the samples in order, ready for repeated exact use."""

    @abstractmethod
    def scan(self, vectors: Sequence[Floats], context: Context) -> list[Scan]:
        """One quick pass over all columns, for padded vectors."""

    @abstractmethod
    def slices(self) -> list[slice]:
        """Runs of columns that each make a short task."""

    @abstractmethod
    def streamed(self, rows: slice, form: Form = "values") -> Columns:
        """A run of columns where they lie, for one use. Call `release` after it."""

    @abstractmethod
    def peaks(self, rows: slice) -> Floats:
        """A bound on each column's absolute values."""

    def release(self) -> None:
        """Give back the memory that streaming has touched."""

    def placed(self, vectors: Floats) -> Floats:
        """Rows of one value per sample, laid out like the streamed columns."""
        placed: Floats = aligned_zeros((len(vectors), self.length), np.float32)
        placed[:, self.places] = vectors
        return placed

    def products(self, vectors: Floats, context: Context, form: Form = "values") -> Floats:
        """Vectors × columns: exact products with every column."""
        placed, products = self.placed(vectors), np.empty((len(vectors), self.n_columns))

        def multiply(rows: slice) -> None:
            products[:, rows] = self.streamed(rows, form).products(placed)
            self.release()

        context.map(multiply, self.slices())
        return products
