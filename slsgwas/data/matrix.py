"""Continuous predictors, as a view of chosen samples and columns."""

import copy
from typing import Self

import numpy as np

from slsgwas.arrays import Floats, Ints


class Matrix:
    """Stands in for `Genotypes`. `values` is predictors × samples, with NaN where missing."""

    def __init__(self, values: Floats) -> None:
        self._values = values
        self._variants: Ints = np.arange(values.shape[0])
        self._samples: Ints = np.arange(values.shape[1])

    @property
    def n_samples(self) -> int:
        return len(self._samples)

    @property
    def n_variants(self) -> int:
        return len(self._variants)

    def select(self, *, samples: Ints | None = None, variants: Ints | None = None) -> Self:
        """A view of some of this view's samples and predictors, in the given order."""
        view = copy.copy(self)
        if samples is not None:
            view._samples = self._samples[samples]
        if variants is not None:
            view._variants = self._variants[variants]
        return view

    def slices(self) -> list[slice]:
        """Runs of predictors that each make a short task."""
        step = max(2**19 // self.n_samples, 1)
        return [slice(i, min(i + step, self.n_variants)) for i in range(0, self.n_variants, step)]

    def rows(self, variants: slice | Ints) -> Floats:
        """A copy of some predictors × the view's samples."""
        chosen = self._values[self._variants[variants]].take(self._samples, 1)
        return chosen.astype(np.float64, copy=False)

    def dense(self) -> Floats:
        """The view as samples × predictors."""
        return self.rows(slice(None)).T
