"""The score test of each predictor against the unpenalised model."""

import numpy as np

from slsgwas.arrays import Floats
from slsgwas.model.baseline import Baseline
from slsgwas.model.predictors import Predictors
from slsgwas.runtime.context import Context

# A column that keeps less of its variance after adjustment is spanned by the covariates.
SPANNED = 1e-4
VECTORS_PER_PASS = 12
RETESTED, BISECTIONS = 16, 6


def score_test(predictors: Predictors, baseline: Baseline, context: Context) -> Floats:
    """Each column's z, or 0 where the covariates leave it nothing."""
    weights = baseline.weights
    basis = baseline.orthonormal_terms() * weights
    total = predictors.products(weights[None], context, "squares")[0]
    variance = total.copy()
    vectors = np.vstack([baseline.residuals, basis])
    for start in range(0, len(vectors), VECTORS_PER_PASS):
        products = predictors.products(vectors[start : start + VECTORS_PER_PASS], context)
        if start == 0:
            score, products = products[0].copy(), products[1:]
        variance -= np.einsum("ij,ij->j", products, products)
    testable = variance > SPANNED * total + 1e-9
    deviation = np.sqrt(np.maximum(variance, 0) * baseline.dispersion)
    z: Floats = np.divide(score, deviation, np.zeros(len(score)), where=testable & (deviation > 0))
    return z


def cautious_z(z: Floats, predictors: Predictors, baseline: Baseline) -> Floats:
    """|z|, lowered to the root of a likelihood ratio where that is smaller.

    With few cases the score is skewed, and its normal tail is far too thin. Only the strongest
    columns are tested again, and no other may then exceed them.
    """
    sizes: Floats = abs(z)
    if not baseline.outcome.binary:
        return sizes
    ids = np.sort(np.argpartition(-sizes, min(RETESTED, len(z)) - 1)[:RETESTED])
    weights, training = baseline.weights, baseline.training
    basis = baseline.orthonormal_terms()
    columns = predictors.columns(ids).combine(np.diag(np.sign(z[ids])))[:, : len(weights)]
    adjusted = (columns - ((columns * weights) @ basis.T) @ basis)[:, training]
    eta, y = baseline.eta[training], baseline.outcome.y[training]

    # The best effect along each column, by bisection below the score test's own estimate.
    effects = sizes[ids] / np.sqrt(np.maximum(adjusted**2 @ weights[training], 1e-12)) / 2
    for step in effects / 2 ** np.arange(1, BISECTIONS + 1)[:, None]:
        residuals = y - baseline.outcome.expected(eta + effects[:, None] * adjusted)
        effects += step * np.sign(np.einsum("ij,ij->i", adjusted, residuals))
    sign = 1 - 2 * y
    losses = np.logaddexp(0, sign * (eta + effects[:, None] * adjusted)).sum(axis=1)
    roots = np.sqrt(2 * np.maximum(np.logaddexp(0, sign * eta).sum() - losses, 0))
    sizes[ids] = np.minimum(sizes[ids], roots)
    return sizes.clip(max=sizes[ids].max())
