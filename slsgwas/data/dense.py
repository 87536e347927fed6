"""Continuous values in a dense array: the view, its standardised columns and their correlations."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from slsgwas.arrays import Bools, Floats, Ints
from slsgwas.data.covariates import CONSTANT
from slsgwas.data.matrix import MISSING, Matrix
from slsgwas.data.predictors import Form, Predictors, Scan, dense_columns
from slsgwas.kernels.primitives import Columns, aligned_zeros, padded, row_addresses
from slsgwas.runtime.pool import Pool


class DenseMatrix(Matrix):
    """`values` is variants × samples, with NaN where missing. No value counts as a genotype."""

    def __init__(self, values: Floats) -> None:
        self._values, self.nbytes = values, values.nbytes
        self.variants, self.samples = map(np.arange, values.shape)
        self.slice_length = max(2**19 // self.n_samples, 1)

    def rows(self, variants: slice | Ints) -> Floats:
        chosen = self._values[self.variants[variants]].take(self.samples, 1)
        return chosen.astype(np.float64, copy=False)

    def counts(self, pool: Pool, groups: Sequence[Bools] | None = None) -> Ints:
        members = np.ones((1, self.n_samples)) if groups is None else np.array(groups, float)
        counts = np.zeros((len(members), self.n_variants, 4), np.int32)
        for rows in self.slices():
            counts[:, rows, MISSING] = members @ np.isnan(self.rows(rows)).T
        return counts

    def sample_missing(self, pool: Pool) -> Ints:
        parts = (np.isnan(self.rows(rows)).sum(axis=0) for rows in self.slices())
        return sum(parts, np.zeros(self.n_samples, np.int64))

    def standardised(self, pool: Pool, training: Bools | None = None) -> DensePredictors:
        return DensePredictors(self, pool, training)

    def planes(self, variants: slice | Ints) -> DensePlanes:
        return DensePlanes(self.rows(variants))

    def weighted_sum(
        self, variants: Ints, flips: Bools, slopes: Floats, missing: Floats, pool: Pool
    ) -> Floats:
        total = np.zeros(self.n_samples)
        for j, variant in enumerate(variants):
            terms = slopes[j] * (self.rows(variants[j : j + 1])[0] if variant >= 0 else np.nan)
            total += np.where(np.isnan(terms), missing[j], terms)
        return total


def _standardise(rows: Floats, training: Bools | slice) -> tuple[Floats, Floats]:
    """Standardise rows in place, with missing values at the mean. Returns means and deviations."""
    sample = rows[:, training]
    means = np.nansum(sample, axis=1) / np.maximum((~np.isnan(sample)).sum(axis=1), 1)
    rows -= means[:, None]
    rows[np.isnan(rows)] = 0
    deviations = np.sqrt(np.square(rows[:, training]).mean(axis=1))
    deviations[deviations <= CONSTANT * abs(means)] = 0
    rows /= np.where(deviations > 0, deviations, np.inf)[:, None]
    return means, deviations


class DensePredictors(Predictors):
    """Holds the standardised values in single precision."""

    def __init__(self, matrix: Matrix, pool: Pool, training: Bools | None = None) -> None:
        self._matrix, self.run_length = matrix, matrix.slice_length
        self.n_samples, self.n_columns = matrix.n_samples, matrix.n_variants
        self.length, self.places = padded(self.n_samples), np.arange(self.n_samples)
        self.means, self.deviations = np.empty((2, self.n_columns))
        pool.require(4 * self.n_columns * self.length, f"Standardising {self.n_columns:,} columns")
        self._values = aligned_zeros((self.n_columns, self.length), np.float32)
        self._no_slack = np.zeros(self.n_columns, np.float32)

        def fill(rows: slice) -> None:
            values = matrix.rows(rows)
            moments = _standardise(values, slice(None) if training is None else training)
            self.means[rows], self.deviations[rows] = moments
            self._values[rows, : self.n_samples] = values

        pool.map(fill, matrix.slices())

    @cached_property
    def _addresses(self) -> Ints:
        return row_addresses(self._values)

    def columns(self, ids: Ints | slice) -> Columns:
        return Columns(self._addresses[ids], None, self.length, self._values)

    def scan(self, vectors: Sequence[Floats], pool: Pool) -> list[Scan]:
        stacked = np.stack(vectors)[:, : self.n_samples]
        # The products are exact but for their rounding to single precision.
        return [
            Scan(row, 1e-6 * float(abs(row).max(initial=0)), 0, self._no_slack)
            for row in self.products(stacked, pool).astype(np.float32)
        ]

    def multiply(self, vectors: Floats, ids: Ints, pool: Pool, digits: int = 2) -> Floats:
        return self.products(vectors, pool, ids=ids).astype(np.float32)

    def combine(self, factors: Floats, ids: Ints, pool: Pool, digits: int = 2) -> Floats:
        return self.columns(ids).combine(factors.astype(np.float64))[:, : self.n_samples]

    def streamed(self, rows: slice | Ints, form: Form = "values") -> Columns:
        if form == "called":
            return dense_columns((~np.isnan(self._matrix.rows(rows))).astype(np.float32))
        return self.columns(rows) if form == "values" else dense_columns(self._values[rows] ** 2)

    def peaks(self, rows: slice) -> Floats:
        peaks: Floats = abs(self._values[rows]).max(axis=1).astype(np.float64)
        return peaks


class DensePlanes:
    """The counterpart of `kernels.ld.Planes`: r over the samples present in both columns."""

    def __init__(self, rows: Floats) -> None:
        self._present = ~np.isnan(rows)
        _standardise(rows, slice(None))
        self._values = rows

    def linked(
        self, other: DensePlanes, starts: Ints, stops: Ints, cutoff: float
    ) -> tuple[Ints, Ints, Floats]:
        r = self._r(slice(0, len(starts)), other, slice(None), lambda a, b: a @ b.T)
        within = np.arange(r.shape[1])
        left, right = np.nonzero(
            (abs(r) > cutoff) & (within >= starts[:, None]) & (within < stops[:, None])
        )
        return left.astype(np.int32), right.astype(np.int32), r[left, right].astype(np.float32)

    def correlations(self, left: Ints, right: Ints) -> Floats:
        return self._r(left, self, right, lambda a, b: np.einsum("ij,ij->i", a, b)).astype("f4")

    def _r(
        self,
        rows: slice | Ints,
        other: DensePlanes,
        columns: slice | Ints,
        dot: Callable[[Floats, Floats], Floats],
    ) -> Floats:
        a, b = self._values[rows], other._values[columns]
        if self._present.all() and other._present.all():
            r: Floats = dot(a, b) / a.shape[1]
            return r.clip(-1, 1)
        in_a, in_b = 1.0 * self._present[rows], 1.0 * other._present[columns]
        n, sum_a, sum_b = dot(in_a, in_b), dot(a, in_b), dot(in_a, b)
        spread_a, spread_b = n * dot(a * a, in_b) - sum_a**2, n * dot(in_a, b * b) - sum_b**2
        varies = np.minimum(spread_a, spread_b) > 1e-9 * n * n
        r = (n * dot(a, b) - sum_a * sum_b) / np.sqrt(np.where(varies, spread_a * spread_b, np.inf))
        return r.clip(-1, 1)
