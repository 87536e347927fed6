"""The solver's front door: arrays in, arrays out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy import sparse

from slsgwas.arrays import Bools, Floats
from slsgwas.data.covariates import independent_columns
from slsgwas.data.dense import DenseMatrix
from slsgwas.data.matrix import Matrix
from slsgwas.kernels.graph import Graph
from slsgwas.runtime.pool import Pool
from slsgwas.solver.cross_validation import (
    Fold,
    Point,
    best_point,
    run_cross_validation,
    start_cross_validation,
)
from slsgwas.solver.folds import Splits, draw_folds
from slsgwas.solver.grid import DEFAULT_GRID, Grid
from slsgwas.solver.null_model import Covariates, NullModel
from slsgwas.solver.path import Problem
from slsgwas.solver.penalty import Penalty
from slsgwas.solver.response import Response


@dataclass(frozen=True, repr=False)
class Solution:
    """The fits along one path, in the units of X and y. Each array has a row for each λ1.

    Attributes
    ----------
    penalty : Penalty
    lambdas : ndarray
        Falling. A path ends early once its deviance is below 5% of the null model's, or 0.1%
        for a Gaussian response.
    intercept, coef, covariate_coef : ndarray
    objective, converged : ndarray
        The objective is that of the standardised problem.
    deviance : ndarray
        The mean held-out deviance, or NaN without cross-validation.
    best : int
        The row that cross-validation chose, or else the last.
    """

    penalty: Penalty
    lambdas: Floats
    intercept: Floats
    coef: Floats
    covariate_coef: Floats
    objective: Floats
    converged: Bools
    deviance: Floats
    best: int

    def __repr__(self) -> str:
        return f"<Solution of {self.penalty} at {len(self.lambdas)} values of λ1>"


class Regression:
    """A penalised regression, with the objective that `slsgwas.solver` describes.

    Parameters
    ----------
    X : array of shape (n, p), or Matrix
        Columns are standardised, with NaN taken as the mean.
    y : array of shape (n,)
    family : {"gaussian", "binomial"}
        A binomial `y` is 0 or 1.
    covariates : array of shape (n, k), optional
        Unpenalised terms. A redundant one gets no effect.
    offset : array of shape (n,), optional
        A known part of the linear predictor.
    penalty_factor : array of shape (p,), optional
        Multiplies each column's λ1. Unlike glmnet's, the factors are not rescaled. A column with
        factor 0 is treated as a covariate, and leaves the network.
    adjacency : sparse or dense array of shape (p, p), optional
        The network's signed, symmetric weights.
    pool : Pool, optional
        Threads to run on, and a progress callback.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(2000, 31))
    >>> path = Regression(X[:, 1:], 2 * X[:, 5] + X[:, 0]).path(Penalty(gamma=3), [0.1])
    >>> path.coef[0, :6].round(1).tolist()
    [0.0, 0.0, 0.0, 0.0, 2.0, 0.0]
    """

    def __init__(
        self,
        X: ArrayLike | Matrix,
        y: ArrayLike,
        family: Literal["gaussian", "binomial"] = "gaussian",
        *,
        covariates: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        penalty_factor: ArrayLike | None = None,
        adjacency: Any = None,
        pool: Pool | None = None,
    ) -> None:
        matrix = X if isinstance(X, Matrix) else DenseMatrix(np.asarray(X, float).T)
        n, p = matrix.n_samples, matrix.n_variants
        values, everyone = _finite("y", y, (n,)), np.ones(n, np.bool_)
        if family != "gaussian" and (family != "binomial" or set(values) != {0, 1}):
            raise ValueError('family is "gaussian", or "binomial" with y of 0 and 1.')
        factors = (
            np.ones(p)
            if penalty_factor is None
            else _finite("penalty_factor", penalty_factor, (p,))
        )
        if factors.min() < 0 or not factors.any():
            raise ValueError("penalty_factor must not be negative, nor 0 throughout.")
        self._pool = pool or Pool()
        self._free, self._penalised = np.flatnonzero(factors == 0), np.flatnonzero(factors)

        given = (
            np.empty((n, 0)) if covariates is None else _finite("covariates", covariates, (n, -1))
        )
        free = matrix.select(variants=self._free).dense()
        design = np.hstack([np.where(np.isnan(free), np.nanmean(free, axis=0), free), given])
        self._independent = independent_columns(design)
        known = None if offset is None else _finite("offset", offset, (n,))
        self.response = Response.of(values, family == "binomial", everyone, known)
        self._null = NullModel(self.response, Covariates(design[:, self._independent]), everyone)

        factors = factors[self._penalised]
        self._problem = Problem(
            matrix.select(variants=self._penalised).standardised(self._pool),
            None if adjacency is None else _graph(adjacency, p).induced(self._penalised),
            factors.argsort(kind="stable").argsort(),
            None if penalty_factor is None else factors,
            Problem.saturation if self.response.binary else 0.001,
        )

    def path(self, penalty: Penalty = Penalty(), lambdas: ArrayLike | None = None) -> Solution:
        """Fit one path by warm starts.

        Parameters
        ----------
        penalty : Penalty
        lambdas : array, optional
            The values of λ1. The default is 100, from λmax down to 0.01 of it.

        Returns
        -------
        Solution
        """
        return self.cross_validate([penalty], lambdas, folds=0)

    def cross_validate(
        self,
        penalties: Sequence[Penalty],
        lambdas: ArrayLike | None = None,
        *,
        folds: int = 5,
        groups: ArrayLike | None = None,
        seed: int = 1,
    ) -> Solution:
        """Choose a penalty and its λ1 by held-out deviance.

        Parameters
        ----------
        penalties : sequence of Penalty
        lambdas : array, optional
            As for `path`. Without it, a path ends once it is clearly past its best.
        folds : int
            The number of folds, which are stratified by the response.
        groups : array of shape (n,), optional
            Labels of samples that stay in one fold.
        seed : int

        Returns
        -------
        Solution
            The path of the best penalty, fitted to all samples.
        """
        grid = DEFAULT_GRID
        if lambdas is not None:
            grid = Grid(np.unique(_finite("lambdas", lambdas, (-1,)))[::-1].tolist(), False)
        if grid.values[-1] <= 0 or (
            self._problem.network is None and any(p.lambda2 for p in penalties)
        ):
            raise ValueError("λ1 must be positive, and λ2 above 0 needs an adjacency.")
        n = len(self.response.y)
        numbers = (
            np.arange(n)
            if groups is None
            else np.unique(np.reshape(groups, n), return_inverse=True)[1]
        )
        parts = draw_folds(numbers, self.response.strata, folds, seed) if folds else []
        if folds and len(parts) < 2:
            raise ValueError("Cross-validation needs at least two folds and two groups.")
        null_models, held_out, scorer = Splits.of(self._null, parts, numbers)
        sets = [Fold(self._problem, *each) for each in zip(null_models, held_out, strict=True)]
        paths = start_cross_validation(
            dict.fromkeys(penalties, folds > 0), grid, sets, scorer, "deviance", self._pool
        )
        run_cross_validation(list(paths.values()), sets, self._pool)
        points = [point for each in paths.values() for point in each.points or [each.empty]]
        usable = [point for point in points if point.converged] or points
        best = best_point(usable, "deviance") if folds else usable[-1]
        return self._solution([point for point in points if point.penalty == best.penalty], best)

    def _solution(self, points: list[Point], best: Point) -> Solution:
        predictors, covariates, scale = (
            self._problem.predictors,
            self._null.covariates,
            self.response.scale,
        )
        coef = np.zeros((len(points), len(self._free) + len(self._penalised)))
        unpenalised = np.zeros((len(points), len(self._independent)))
        intercept = np.full(len(points), self.response.centre)
        for row, fit in enumerate(point.fit for point in points):
            coef[row, self._penalised[fit.ids]] = beta = (
                scale * fit.beta / predictors.deviations[fit.ids]
            )
            unpenalised[row, self._independent] = covariates.effects(scale * fit.theta)
            intercept[row] += (
                covariates.intercept(scale * fit.theta) - beta @ predictors.means[fit.ids]
            )
        coef[:, self._free], covariate_coef = np.hsplit(unpenalised, [len(self._free)])
        return Solution(
            best.penalty,
            np.array([point.fit.lambda1 for point in points]),
            intercept,
            coef,
            covariate_coef,
            np.array([point.fit.objective for point in points]),
            np.array([point.converged for point in points]),
            np.array(
                [point.score.means["deviance"] if point.score else np.nan for point in points]
            ),
            next(row for row, point in enumerate(points) if point is best),
        )


def _finite(name: str, given: ArrayLike, shape: tuple[int, ...]) -> Floats:
    values = np.array(given, float, ndmin=1)
    if (
        shape[0] not in (-1, len(values))
        or values.ndim > len(shape)
        or not np.isfinite(values).all()
    ):
        raise ValueError(f"{name} must hold finite numbers in the shape {shape}.")
    return values.reshape(shape)


def _graph(adjacency: Any, size: int) -> Graph:
    weights = sparse.csr_array(adjacency, dtype=float)
    if weights.shape != (size, size) or not abs(weights - weights.T).max() <= 1e-6:
        raise ValueError(f"adjacency must be finite, symmetric and {size} × {size}.")
    upper = sparse.triu(weights, 1, "csr").sorted_indices().tocoo()
    return Graph.from_edges(
        size, [(upper.row.astype("i4"), upper.col.astype("i4"), upper.data.astype("f4"))]
    )
