"""The score test of each predictor against the unpenalised model."""

from statistics import NormalDist

import numpy as np

from slsgwas.arrays import Floats
from slsgwas.data.predictors import Predictors
from slsgwas.runtime.pool import Pool
from slsgwas.solver.null_model import NullModel

# A column that keeps less of its variance after adjustment is spanned by the covariates.
SPANNED = 1e-4
VECTORS_PER_PASS = 12
FAMILY_ERROR = 0.05
RETESTED, BISECTIONS = 16, 6


def passes_bonferroni(largest_z: float, n_tests: int) -> bool:
    return largest_z > -NormalDist().inv_cdf(FAMILY_ERROR / 2 / n_tests)


def score_test(predictors: Predictors, null: NullModel, pool: Pool) -> Floats:
    """Each column's z, or 0 where the covariates leave it nothing."""
    weights = null.weights
    basis = null.orthonormal_terms() * weights
    total = predictors.products(weights[None], pool, "squares")[0]
    variance = total.copy()
    vectors = np.vstack([null.residuals, basis])
    for start in range(0, len(vectors), VECTORS_PER_PASS):
        products = predictors.products(vectors[start : start + VECTORS_PER_PASS], pool)
        if start == 0:
            score, products = products[0].copy(), products[1:]
        variance -= np.einsum("ij,ij->j", products, products)
    testable = variance > SPANNED * total + 1e-9
    deviation = np.sqrt(np.maximum(variance, 0) * null.dispersion)
    z: Floats = np.divide(score, deviation, np.zeros(len(score)), where=testable & (deviation > 0))
    return z


def likelihood_ratio_z(z: Floats, predictors: Predictors, null: NullModel) -> Floats:
    """|z|, lowered to the root of a likelihood ratio where that is smaller.

    With few cases the score is skewed, and its normal tail is far too thin. Only the strongest
    columns are tested again, and no other may then exceed them.
    """
    sizes: Floats = abs(z)
    if not null.response.binary:
        return sizes
    ids = np.sort(np.argpartition(-sizes, min(RETESTED, len(z)) - 1)[:RETESTED])
    weights, training = null.weights, null.training
    basis = null.orthonormal_terms()
    columns = predictors.columns(ids).combine(np.diag(np.sign(z[ids])))[:, : len(weights)]
    adjusted = (columns - ((columns * weights) @ basis.T) @ basis)[:, training]
    eta, y = null.eta[training], null.response.y[training]

    # The best effect along each column, by bisection below the score test's own estimate.
    effects = sizes[ids] / np.sqrt(np.maximum(adjusted**2 @ weights[training], 1e-12)) / 2
    for step in effects / 2 ** np.arange(1, BISECTIONS + 1)[:, None]:
        residuals = y - null.response.expected(eta + effects[:, None] * adjusted)
        effects += step * np.sign(np.einsum("ij,ij->i", adjusted, residuals))
    sign = 1 - 2 * y
    losses = np.logaddexp(0, sign * (eta + effects[:, None] * adjusted)).sum(axis=1)
    roots = np.sqrt(2 * np.maximum(np.logaddexp(0, sign * eta).sum() - losses, 0))
    sizes[ids] = np.minimum(sizes[ids], roots)
    return sizes.clip(max=sizes[ids].max())
