"""Unpenalised regressions on a few terms, in the form that score tests need."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from slsgwas.arrays import Floats, Ints
from slsgwas.genetics.covariance import project
from slsgwas.solver.response import risk

MOST_STEPS, MOST_FIRTH_STEPS = 12, 200
SETTLED = 0.02  # a step that moves no sample's log odds further is the last
LONGEST_STEP = 4
SMALLEST_WEIGHT = 1e-8
LEAST_SCALE = 0.5  # of the typical one


class Regression(NamedTuple):
    """A fit, with each sample scaled so that the residuals have one variance."""

    coefficients: Floats
    eta: Floats
    scale: Floats  # the root of each sample's weight
    residual: Floats  # Pearson's, orthogonal to the basis
    basis: Floats  # orthonormal rows: the first k span the first k terms, times the scale
    firth: bool = False

    @property
    def tamed(self) -> Floats:
        """The residual without the huge values of samples that the fit thought all but certain."""
        share = np.minimum(self.scale / (LEAST_SCALE * np.mean(self.scale**2) ** 0.5), 1)
        return self.residual if share.min() == 1 else project(self.residual * share, self.basis)


def _whitening(scaled: Floats) -> Floats:
    """The lower-triangular W that makes the rows orthonormal. It all but drops a redundant row."""
    information = scaled @ scaled.T
    information[np.diag_indices(len(scaled))] *= 1 + 1e-10
    information += 1e-13 * information.max() * np.eye(len(scaled))
    whitening: Floats = np.linalg.inv(np.linalg.cholesky(information))
    return whitening


def linear(y: Floats, terms: Floats, offset: Floats, groups: Ints | None = None) -> Regression:
    """Least squares on terms × samples. Each of the `groups` has its own residual variance."""
    scale = np.ones(len(y))
    for last in [True] if groups is None else [False, True]:
        whitening = _whitening(scaled := terms * scale)
        basis = whitening @ scaled
        coefficients = basis @ (scale * (y - offset)) @ whitening
        eta = offset + coefficients @ terms
        if groups is not None and not last:
            squares = (y - eta) ** 2
            # A few pooled samples steady the variance of a small group.
            variances = (np.bincount(groups, squares) / squares.mean() + 5) / (
                np.bincount(groups) + 5
            )
            scale = variances[groups] ** -0.5
    return Regression(coefficients, eta, scale, scale * (y - eta), basis)


def logistic(
    y: Floats, terms: Floats, offset: Floats, start: Floats, firth: bool = False
) -> Regression:
    """Maximum likelihood by Newton's method, or Firth's estimate where that has no finite one."""
    coefficients, eta = start, offset + start @ terms
    for steps in range(MOST_FIRTH_STEPS if firth else MOST_STEPS):
        means = risk(eta)
        scale = np.sqrt(np.maximum(means * (1 - means), SMALLEST_WEIGHT))
        whitening, excess = _whitening(scaled := terms * scale), y - means
        if firth:  # each sample's leverage counts as extra samples, half of them cases
            leverages = np.square(whitening @ scaled).sum(axis=0)
            whitening, excess = (
                _whitening(scaled * np.sqrt(1 + leverages)),
                excess + leverages * (0.5 - means),
            )
        step = whitening @ (terms @ excess) @ whitening
        change = step @ terms
        reach = float(abs(change).max())
        share = min(LONGEST_STEP / (1 + steps / 10) / max(reach, 1e-9), 1)
        coefficients, eta = coefficients + share * step, eta + share * change
        if reach < SETTLED:
            break
    else:
        if not firth:
            return logistic(y, terms, offset, start, firth=True)
    means = risk(eta)
    scale = np.sqrt(np.maximum(means * (1 - means), SMALLEST_WEIGHT))
    basis = _whitening(scaled := terms * scale) @ scaled
    return Regression(coefficients, eta, scale, project((y - means) / scale, basis), basis, firth)


def far_from_normal(residuals: Floats) -> bool:
    """Whether skew or heavy tails would bend the far tail of a score test at a rare allele.

    The bars follow the first terms of its Edgeworth series, at z = 5 and a frequency of 5%.
    """
    n, unit = len(residuals), (residuals - residuals.mean()) / (residuals.std() or 1)
    squares = unit * unit
    skew, kurtosis = abs(squares @ unit) / n, squares @ squares / n - 3
    return bool(skew > np.clip(0.02 * n**0.5, 0.4, 1) or kurtosis > np.clip(n / 300, 1, 3))


def normal_scores(values: Floats) -> Floats:
    """The normal quantiles of the ranks. Ties share one."""
    rounded = np.round(values / values.std(), 9)  # so that rounding errors break no ties
    _, places, counts = np.unique(rounded, return_inverse=True, return_counts=True)
    shares = (counts.cumsum() - counts / 2) / len(values)
    scores: Floats = np.array(list(map(NormalDist().inv_cdf, shares.tolist())))[places]
    return scores


def cumulant_table(values: Floats, grid: Floats) -> Floats:
    """Grid × (K, K', K''): the cumulant generating function of the standardised values."""
    unit = (values - values.mean()) / values.std()
    bins = np.unique(np.rint(20 * unit), return_inverse=True)[1]
    counts = np.bincount(bins)
    points = np.bincount(bins, unit) / counts
    exponents = grid[:, None] * points + np.log(counts / len(unit))
    largest = exponents.max(axis=1)
    weights = np.exp(np.maximum(exponents - largest[:, None], -700))
    total = weights.sum(axis=1)
    mean = weights @ points / total
    return np.column_stack([largest + np.log(total), mean, weights @ points**2 / total - mean**2])
