"""The polygenic score: the best penalised model, and ridge effects on every SNP.

Three scores are mixed: the penalised model's, a ridge regression's of the trait, and one of what
the penalised model leaves. Each fold makes all three for its held-out samples, and the proportions
are those that predict these best.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from slsgwas.analyses.fit.models import FittedModel, saved_model
from slsgwas.analyses.fit.tuning import held_out, penalty_values
from slsgwas.arrays import Floats, Ints
from slsgwas.data.models import BLEND, ModelId
from slsgwas.data.predictors import Predictors
from slsgwas.data.variants import SITE
from slsgwas.genetics import regression
from slsgwas.genetics.covariance import Covariance
from slsgwas.io.model_file import SavedModel
from slsgwas.runtime.pool import Pool
from slsgwas.solver.cross_validation import Fold, Point
from slsgwas.solver.measures import Score
from slsgwas.solver.path import Fit
from slsgwas.solver.response import Response

PARTS = ("penalised", "ridge", "ridge_of_residuals")
LEAST_GENOMIC = 0.05  # below this share, the ridge changes only in size, which the mix undoes
BYTES_PER_SAVED = 1500  # of a variant on its way to model.json


@dataclass(frozen=True)
class Blend:
    """`beta` is per standard deviation of each of the cohort's variants."""

    base: FittedModel
    point: Point
    beta: Floats
    theta: Floats
    details: dict[str, Any]  # for run.json

    id = ModelId(BLEND)

    def saved(self, predictors: Predictors, tagged: Ints, **shared: Any) -> SavedModel:
        """The model as another cohort needs it. Only the penalised model's SNPs tag signals."""
        cohort, rows = self.base.cohort, np.flatnonzero(self.beta)
        deviations, sparse = predictors.deviations[rows], self.base.rows[self.point.fit.ids]
        variants = (
            cohort.study.variants[rows]
            .select(*SITE)
            .with_columns(
                mean=predictors.means[rows],
                beta=self.beta[rows] * cohort.response.scale / deviations,
                sd=deviations,
                signal=tagged[rows] * np.isin(rows, sparse),
            )
        )
        return saved_model(self.id, self.point, cohort, variants, self.theta, **shared)


def blend(
    models: Sequence[FittedModel], predictors: Predictors, guarded: bool, pool: Pool
) -> Blend:
    """Mix ridge effects into the best of these tuned models. `predictors` are the cohort's.

    If `guarded`, the blend is empty unless it beats the covariates by two standard errors.
    """
    pool.require(BYTES_PER_SAVED * predictors.n_columns, "The weights of --polygenic")
    candidates = [(each, *each.tuned.best) for each in models if each.tuned.best]
    base, point, fits = min(
        candidates,
        key=lambda each: each[1].badness("deviance"),
        default=(models[0], models[0].tuned.chosen, ()),
    )
    folds, cohort, scorer = base.folds, base.cohort, base.scorer
    assert scorer is not None
    covariance, final = Covariance(predictors, cohort.groups, pool), folds[0].null
    covariance.estimate(final.residuals, _basis(folds[0]), final.training)
    genomic = max(covariance.shares.genomic, LEAST_GENOMIC)
    covariance.shares = covariance.shares._replace(
        genomic=genomic, family=min(covariance.shares.family, 0.95 - genomic)
    )

    columns = []
    with pool.progress("Fitting ridge effects", len(folds)) as advance:
        for place, fold in reversed(list(enumerate(folds))):  # the final training set comes last
            fit = fits[place] if fits else None
            scores, ridges, shifts = _scores(fold, fit, covariance, predictors, pool.quiet)
            columns.append(np.vstack([fold.null.eta, scores])[:, fold.held_out])
            advance(1)
    offset, *parts = np.hstack(columns[::-1])
    y = cohort.response.y[np.concatenate([fold.held_out for fold in folds])]
    constant, weights = _proportions(cohort.response, y, offset, np.array(parts))
    score: Score = scorer.score(offset + constant + weights @ parts)[0]
    if not weights.any() or (guarded and score.gain <= 2 * score.gain_error):
        constant, weights, score = 0, 0 * weights, scorer.null

    beta, theta = weights[1:] @ ridges, final.theta - weights[1:] @ shifts
    theta[0] += constant
    if fits:
        beta[base.rows[point.fit.ids]] += weights[0] * point.fit.beta
        theta += weights[0] * (point.fit.theta - final.theta)
    details = penalty_values(point) | held_out(score, scorer.null)
    details |= {"n_selected": int(np.count_nonzero(beta)), "converged": True, "base": base.id.name}
    details |= {
        "genomic_share": genomic,
        "weights": dict(zip(PARTS, weights.tolist(), strict=True)),
    }
    return Blend(base, point, beta, theta, details)


def _basis(fold: Fold) -> Floats:
    """Orthonormal rows that span the covariates of a fold's training samples."""
    null = fold.null
    basis: Floats = np.linalg.qr((null.span @ null.covariates.basis * null.training).T)[0].T
    return basis


def _scores(
    fold: Fold, fit: Fit | None, covariance: Covariance, predictors: Predictors, pool: Pool
) -> tuple[Floats, Floats, Floats]:
    """One training set's `PARTS` × samples, less what its covariates predict.

    With them come the two ridges' effects, and the covariates' coefficients that were taken off.
    """
    null, everything = fold.null, np.arange(predictors.n_columns)
    response, terms, eta = null.response, null.covariates.basis, null.eta
    if fit is not None:
        sparse = fold.problem.predictors.columns(fit.ids).combine(fit.beta[None])[0]
        eta = response.offset + fit.theta @ terms + sparse[: len(eta)]
    residuals = response.y - np.array([response.expected(null.eta), response.expected(eta)])
    solved = covariance.solve(residuals, _basis(fold), members=null.training)
    ridges = predictors.multiply(solved, everything, pool).astype(np.float64)
    ridges *= covariance.shares.genomic / len(everything) / null.weights[null.training].mean()
    scores = predictors.combine(ridges, everything, pool).astype(np.float64)
    design = (null.span @ terms)[:, null.training].T
    shifts = np.linalg.lstsq(design, scores[:, null.training].T)[0].T @ null.span
    return np.vstack([eta - null.eta, scores - shifts @ terms]), ridges, shifts


def _proportions(
    response: Response, y: Floats, offset: Floats, parts: Floats
) -> tuple[float, Floats]:
    """A constant and the parts' weights, none negative, with the least AIC."""
    best = np.inf, 0.0, np.zeros(len(parts))
    for used in map(np.array, product([False, True], repeat=len(parts))):
        terms, weights = np.vstack([np.ones(len(y)), parts[used]]), np.zeros(len(parts))
        if response.binary:
            fit = regression.logistic(y, terms, offset, np.zeros(len(terms)))
        else:
            fit = regression.linear(y, terms, offset)
        weights[used], deviance = fit.coefficients[1:], float(response.deviances(y, fit.eta).sum())
        aic = (deviance if response.binary else len(y) * np.log(deviance + 1e-300)) + 2 * used.sum()
        if (weights >= 0).all() and aic < best[0]:
            best = aic, float(fit.coefficients[0]), weights
    return best[1:]
