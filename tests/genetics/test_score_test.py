"""The guard's second test, against a plain logistic fit."""

import numpy as np
import pytest
from twins import linked_genotypes, logistic_fit, packed, risk, standardised

from slsgwas.data.packed import PackedPredictors
from slsgwas.genetics.score_test import likelihood_ratio_z, passes_bonferroni, score_test
from slsgwas.solver.null_model import Covariates, NullModel
from slsgwas.solver.response import Response


def both_tests(copies, y, covariates, pool):
    everyone = np.ones(len(y), bool)
    baseline = NullModel(Response.of(y, True, everyone), Covariates(covariates), everyone)
    predictors = PackedPredictors(packed(copies), pool)
    z = score_test(predictors, baseline, pool)
    return abs(z), likelihood_ratio_z(z, predictors, baseline)


def deviance(y, design):
    risks = risk(design @ logistic_fit(y, design)[0])
    return -2 * np.log(np.where(y == 1, risks, 1 - risks)).sum()


@pytest.mark.parametrize("share", [0.05, 0.5])
def test_it_is_the_smaller_of_the_score_and_the_likelihood_ratio(share, pool):
    rng = np.random.default_rng(1)
    copies, age = linked_genotypes(1000, 12, missing=0.02), rng.normal(size=(1000, 1))
    x = standardised(copies)[0]
    liability = 0.6 * x[:, 3] + 0.5 * age[:, 0] + rng.logistic(size=1000)
    y = 1.0 * (liability > np.quantile(liability, 1 - share))
    z, cautious = both_tests(copies, y, age, pool)
    null = np.column_stack([np.ones(1000), age])
    ratios = [deviance(y, null) - deviance(y, np.column_stack([null, snp])) for snp in x.T]
    np.testing.assert_allclose(cautious, np.minimum(z, np.sqrt(ratios)), rtol=0.05)


def test_a_few_carriers_among_few_cases_are_no_evidence(pool):
    y, copies = np.zeros(1000), linked_genotypes(1000, 100)
    y[:20] = 1
    copies[:, 0] = 0
    copies[[0, 1, 2, *range(500, 512)], 0] = 1  # Fisher's exact test gives p = 0.003
    z, cautious = both_tests(copies, y, np.empty((1000, 0)), pool)
    assert passes_bonferroni(z[0], 100)
    assert not passes_bonferroni(cautious.max(), 100)
