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
