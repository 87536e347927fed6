"""The mixed model against dense NumPy, and against GEMMA on the mice."""

import shutil
import subprocess

import numpy as np
import pytest
from scipy import stats
from support import read_tsv, shared, write_fileset
from twins import families_of_two_populations, logistic_fit, packed, risk, standardised

from slsgwas import api
from slsgwas.analyses.cohort.load import load
from slsgwas.errors import InputError
from slsgwas.genetics import covariance as covariances
from slsgwas.genetics.association import Association
from slsgwas.genetics.covariance import Covariance, Shares
from slsgwas.genetics.layout import Layout
from slsgwas.genetics.signals import single_tests

N, M = 450, 1200
CHROMOSOMES, FAMILY = np.arange(M) // 200, np.arange(N) // 3


@pytest.fixture(scope="module")
def copies():
    return families_of_two_populations(N, M)


def trait(x, seed):
    rng = np.random.default_rng(seed)
    y = x @ rng.normal(size=M) * (0.3 / M) ** 0.5 + 0.2**0.5 * rng.normal(size=N)[FAMILY]
    return y + 0.5**0.5 * rng.normal(size=N), np.vstack([np.ones(N), rng.normal(size=N)])


def model_of(copies, y, terms, pool, families=FAMILY, chromosomes=CHROMOSOMES, whole=False):
    predictors, places = packed(copies).standardised(pool), np.arange(copies.shape[1])
    layout = Layout.of(chromosomes, places, places < 0, (chromosomes, places))
    layout = layout._replace(left_out=layout.left_out * (not whole))
    covariance = Covariance(predictors, families, pool)
    return Association(
        predictors, y, np.isin(y, [0, 1]).all(), terms, np.full(len(y), 2), layout, covariance, pool
    )


def dense(x, shares, terms):
    """P, and the part of the restricted log-likelihood that the trait does not enter."""
    matrix = shares[0] * x @ x.T / x.shape[1] + shares[1] * (FAMILY[:, None] == FAMILY)
    inverse = np.linalg.inv(matrix + (1 - sum(shares)) * np.eye(N))
    information = terms @ inverse @ terms.T
    p = inverse - inverse @ terms.T @ np.linalg.solve(information, terms @ inverse)
    return p, (np.linalg.slogdet(inverse)[1] - np.linalg.slogdet(information)[1]) / 2


@pytest.mark.parametrize("seed", range(3))
def test_reml_reaches_the_dense_maximum(copies, seed, pool):
    y, terms = trait(x := standardised(copies)[0], seed)
    model = model_of(copies, y, terms, pool)
    model.prepare(estimate=True)

    def likelihood(shares):
        p, constant = dense(x, shares, terms)
        return constant - (N - 2) / 2 * np.log(y @ p @ y)

    grid = [(g, f) for g in np.arange(0.05, 0.6, 0.1) for f in np.arange(0.05, 0.4, 0.1)]
    assert likelihood(model.covariance.shares) > max(map(likelihood, grid)) - 0.2


@pytest.mark.parametrize("binary", [False, True])
def test_scores_match_a_dense_twin(copies, binary, pool, variant):
    y, terms = trait(x := standardised(copies)[0], 5)
    y, scale = (1.0 * (y > 0) if binary else y), np.ones(N)
    residual = y - np.linalg.lstsq(terms.T, y)[0] @ terms
    if binary:
        means = risk(logistic_fit(y, terms.T)[0] @ terms)
        scale = np.sqrt(means * (1 - means))
        residual = (y - means) / scale
    model = model_of(copies, y, terms, pool)
    model.covariance.shares = Shares(0.3, 0.2)
    ours, expected = single_tests(model).z, np.empty(M)
    for own in np.arange(6)[:, None] == CHROMOSOMES:
        p, snps = dense(x[:, ~own], (0.3, 0.2), terms * scale)[0], x[:, own] * scale[:, None]
        dispersion = residual @ p @ residual / (residual @ residual if binary else N - 2)
        expected[own] = residual @ p @ snps / np.sqrt(dispersion * ((p @ snps) * snps).sum(axis=0))
    # One ratio stands for each SNP's own variance, but not where the test matters.
    assert np.median(abs(ours / expected - 1)) < 0.025
    top = abs(ours) > 2.7
    assert top.sum() >= 5
    np.testing.assert_allclose(ours[top], expected[top], rtol=0.03)


def test_it_agrees_with_gemma_given_its_model(tmp_path, context):
    if not shutil.which("gemma"):
        pytest.skip("gemma is not installed")
    study = load(api.Inputs(bfile=shared("mouse/mouse")), context, need_trait=True).ordered()
    copies, y = study.genotypes.dense()[:900], study.trait.values[:900]
    copies = copies[:, (abs(copies.mean(axis=0) - 1) < 0.8)][:, ::3]
    write_fileset(tmp_path / "m", copies, trait=y)
    for flags in ("-gk 2", "-lmm 3 -k output/o.sXX.txt"):
        subprocess.run(
            f"gemma -bfile m -o o {flags}".split(), cwd=tmp_path, capture_output=True, check=True
        )
    theirs = stats.norm.isf(read_tsv(tmp_path / "output/o.assoc.txt")["p_score"] / 2)
    chromosomes = np.arange(copies.shape[1]) // 300
    model = model_of(copies, y, np.ones((1, 900)), context.pool, None, chromosomes, whole=True)
    model.prepare(estimate=True)
    ours = abs(single_tests(model).z)
    assert np.corrcoef(ours, theirs)[0, 1] > 0.98 and ours.max() > 4
    np.testing.assert_allclose(ours[ours > 3], theirs[ours > 3], rtol=0.02)


def test_few_cases_get_the_exact_tail(pool):
    copies, y = np.random.default_rng(0).binomial(2, 0.3, (1000, 10)).astype(float), np.zeros(1000)
    y[:20], copies[:, 0] = 1, 0
    copies[[0, 1, 2, 3, *range(500, 516)], 0] = 1
    places = np.arange(10)
    layout = Layout.of(0 * places, places, places < 0, (places[:0], places[:0]))
    model = Association(
        packed(copies).standardised(pool), y, True, np.ones((1, 1000)), 0 * y, layout, None, pool
    )
    exact = stats.hypergeom(1000, 20, 20).sf([3, 4])  # the normal tail is 1e-8
    assert exact[1] < stats.norm.sf(abs(single_tests(model).z[0])) < exact[0]


def test_a_model_that_cannot_be_fitted_is_an_error(copies, pool, monkeypatch):
    monkeypatch.setattr(covariances, "MOST_STEPS", 2)
    model = model_of(copies, *trait(standardised(copies)[0], 0), pool)
    with pytest.raises(InputError, match="mixed model cannot be fitted"):
        model.prepare(estimate=True)
