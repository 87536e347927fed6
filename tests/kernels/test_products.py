"""Products of packed genotypes with many vectors, in both directions, against NumPy."""

import numpy as np
import pytest
from support import random_genotypes
from twins import packed, standardised


@pytest.mark.parametrize(("n", "m", "count"), [(5, 3, 1), (257, 130, 7), (1100, 67, 23)])
@pytest.mark.parametrize(("digits", "error"), [(1, 3e-2), (2, 3e-3), (3, 3e-5)])
def test_both_directions(n, m, count, digits, error, variant, pool):
    rng, copies = (
        np.random.default_rng(n),
        random_genotypes(n + 2, m + 4, missing=0.03, maf=(0.3, 0.5)),
    )
    copies[:2] = [[0], [2]]
    samples, ids = np.r_[1, 0, 2 + rng.permutation(n)[2:]], rng.permutation(m + 4)[:m]
    predictors, x = (
        packed(copies).select(samples=samples).standardised(pool),
        standardised(copies[samples])[0][:, ids],
    )
    vectors, factors = rng.normal(size=(count, n)), rng.normal(size=(count, m))
    np.testing.assert_allclose(
        predictors.multiply(vectors, ids, pool, digits), vectors @ x, atol=4 * error * n**0.5
    )
    np.testing.assert_allclose(
        predictors.combine(factors, ids, pool, digits), factors @ x.T, atol=4 * error * m**0.5
    )
