"""The score test of each predictor against the unpenalised model."""

import numpy as np

from slsgwas.arrays import Floats
from slsgwas.model.baseline import Baseline
from slsgwas.model.predictors import Predictors
from slsgwas.runtime.context import Context

# A column that keeps less of its variance after adjustment is spanned by the covariates.
SPANNED = 1e-4
VECTORS_PER_PASS = 12


def score_test(predictors: Predictors, baseline: Baseline, context: Context) -> Floats:
    """Each column's z, or 0 where the covariates leave it nothing."""
    weights = baseline.weights
    basis = (baseline.whitening(weights) @ baseline.unpenalised.basis) * weights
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
