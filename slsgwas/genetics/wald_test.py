"""Single-marker tests, and the candidates that they pick for a joint model."""

from dataclasses import dataclass
from itertools import pairwise
from statistics import NormalDist

import numpy as np
lazy from scipy.special import stdtr

from slsgwas.arrays import Bools, Floats, Ints
from slsgwas.data.covariates import independent_columns
from slsgwas.data.predictors import Predictors
from slsgwas.data.study import MALE
from slsgwas.kernels.single import Regressions, normal_p
from slsgwas.runtime.pool import Pool
from slsgwas.solver.null_model import Covariates, NullModel

MEDIAN_CHI_SQUARE = 0.454936423119572
Vectors = tuple[Floats, Floats, Floats | None, Floats]  # the arguments of `Regressions`


@dataclass(frozen=True)
class Associations:
    """Per variant, in the trait's units per copy of A1. NaN where there is no test."""

    n: Ints
    beta: Floats
    se: Floats
    p: Floats
    firth: Bools

    @property
    def n_tests(self) -> int:
        return int(np.isfinite(self.p).sum())

    @property
    def inflation(self) -> float:
        """The median test's chi-square over its expected value."""
        if not self.n_tests:
            return np.nan
        return (
            NormalDist().inv_cdf(max(float(np.nanmedian(self.p)) / 2, 1e-300)) ** 2
            / MEDIAN_CHI_SQUARE
        )

    def best(self, count: int | None, below: float | None, priority: Ints) -> Ints:
        """The rising rows of the `count` lowest p-values, among those up to `below`."""
        limit = 1 if below is None else below
        if count is not None and count < self.n_tests:
            limit = min(limit, np.partition(self.p, count - 1)[count - 1])
        rows = np.flatnonzero(self.p <= limit)
        order = np.lexsort([priority[rows], -abs(self.beta[rows] / self.se[rows]), self.p[rows]])
        return np.sort(rows[order[:count]])


def wald_tests(
    predictors: Predictors, null: NullModel, on_x: Bools, sex: Ints, pool: Pool
) -> Associations:
    """Wald tests on the null model's training samples. `on_x` marks the columns that lie on X."""
    results = np.full((predictors.n_columns, 5), np.nan)
    results[:, [0, 3]] = 0
    for wanted in np.unique(on_x):
        if start := _with_sex(null, sex) if wanted else null:
            runs = _runs(on_x == wanted, predictors.runs(predictors.n_columns))
            shared = predictors, _vectors(start, predictors)
            found = pool.over_blocks(_test, shared, runs, "Screening")
            results[on_x == wanted] = np.concatenate(found)
    n, beta, se, firth, freedom = results.T
    if null.response.binary:
        p = normal_p(beta / se)
    else:
        p = np.maximum(2 * stdtr(freedom, -abs(beta / se)), 5e-324)
    unit = null.response.scale / np.where(np.isnan(beta), 1, predictors.deviations)
    return Associations(n.astype(np.int64), beta * unit, se * unit, p, firth > 0)


def _test(shared: tuple[Predictors, Vectors], rows: slice) -> Floats:
    predictors, vectors = shared
    results = np.empty((rows.stop - rows.start, 5))
    values, called = predictors.streamed(rows), predictors.streamed(rows, "called")
    Regressions(*vectors).fit(values, called, predictors.peaks(rows), results)
    return results


def _runs(wanted: Bools, slices: list[slice]) -> list[slice]:
    """The slices, cut down to the wanted rows and into shorter tasks."""
    cuts = {start for rows in slices for start in range(rows.start, rows.stop, 1024)}
    cuts |= {*(np.flatnonzero(np.diff(wanted)) + 1).tolist(), len(wanted)}
    return [slice(start, stop) for start, stop in pairwise(sorted(cuts)) if wanted[start]]


def _with_sex(null: NullModel, sex: Ints) -> NullModel | None:
    """The null for X, as in PLINK 2: adjusted for sex, and without unknown sex."""
    training = null.training & (sex > 0)
    if not training.any() or np.ptp(null.response.y[training]) == 0:
        return None
    design = np.column_stack([null.covariates.design, sex == MALE])
    covariates = Covariates(design[:, independent_columns(design[training])])
    return NullModel(null.response, covariates, training)


def _vectors(null: NullModel, predictors: Predictors) -> Vectors:
    binary = null.response.binary
    values = (2 * null.response.y - 1) * null.training if binary else null.residuals
    response, eta, training = predictors.placed(np.stack([values, null.eta, null.training]))
    covariates = predictors.placed(null.span @ null.covariates.basis)
    return covariates, response, eta if binary else None, training
