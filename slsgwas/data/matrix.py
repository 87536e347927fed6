"""One interface for packed genotypes and for dense continuous values."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

from slsgwas.arrays import Bools, Floats, Ints
from slsgwas.data.predictors import Predictors
from slsgwas.runtime.pool import Pool

MISSING = 3  # the last column of `Matrix.counts`


class Matrix(ABC):
    """A view of chosen samples and variants. Selecting copies no values."""

    samples: Ints  # places in the underlying storage
    variants: Ints
    nbytes: int  # of that storage, as far as it stays in memory
    slice_length: int  # variants in one short task

    @property
    def n_samples(self) -> int:
        return len(self.samples)

    @property
    def n_variants(self) -> int:
        return len(self.variants)

    def select(self, *, samples: Ints | None = None, variants: Ints | None = None) -> Self:
        """A view of some of this view's samples and variants, in the given order."""
        view = copy.copy(self)
        if samples is not None:
            view.samples = self.samples[samples]
        if variants is not None:
            view.variants = self.variants[variants]
        return view

    def slices(self) -> list[slice]:
        """Runs of variants that each make a short task."""
        count, step = self.n_variants, self.slice_length
        return [slice(start, min(start + step, count)) for start in range(0, count, step)]

    def dense(self) -> Floats:
        """The view as samples × variants, NaN where missing. For small views only."""
        return self.rows(slice(None)).T

    @abstractmethod
    def rows(self, variants: slice | Ints) -> Floats:
        """A copy of some variants × the view's samples, NaN where missing."""

    @abstractmethod
    def counts(self, pool: Pool, groups: Sequence[Bools] | None = None) -> Ints:
        """Groups × variants × [0, 1 and 2 copies of A1, missing]. The default group is everyone."""

    @abstractmethod
    def sample_missing(self, pool: Pool) -> Ints:
        """Each sample's number of missing values."""

    @abstractmethod
    def standardised(self, pool: Pool, training: Bools | None = None) -> Predictors:
        """The columns of all samples, centred and scaled over the training samples."""

    @abstractmethod
    def planes(self, variants: slice | Ints) -> Any:
        """Some variants in the form that correlates them fastest: see `kernels.ld.Planes`."""

    @abstractmethod
    def weighted_sum(
        self, variants: Ints, flips: Bools, slopes: Floats, missing: Floats, pool: Pool
    ) -> Floats:
        """Each sample's Σ slope × value, where a missing value adds `missing` instead.

        Variant -1 is missing in everyone, and `flips` count A2. The order of addition follows
        `variants` alone, so a sample's sum is the same to the last bit in any cohort.
        """
