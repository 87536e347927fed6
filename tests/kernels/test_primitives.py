"""Every kernel variant against NumPy, at sample counts around each vector width."""

import numpy as np
import pytest
from support import ROOT, pack, random_genotypes, run_cli
from twins import linked_genotypes, packed, pairwise_r, risk, standardised

from slsgwas.data.genotypes import Genotypes
from slsgwas.data.packed import PackedPredictors
from slsgwas.data.predictors import as_vectors, dense_columns
from slsgwas.genetics import ld
from slsgwas.kernels import primitives
from slsgwas.kernels.loss import LogisticLoss, SquaredLoss
from slsgwas.kernels.single import Regressions
from slsgwas.kernels.state import State

COUNTS = [1, 3, 4, 5, 15, 16, 17, 31, 33, 63, 64, 65, 127, 129, 255, 256, 257, 511, 513, 4095, 4097]

pytestmark = pytest.mark.usefixtures("variant")


@pytest.mark.parametrize("n", COUNTS)
def test_counts_of_a_subset_ignore_padding_bits(n, pool):
    copies = random_genotypes(n, 300, seed=n, missing=0.2)
    rows = pack(copies)
    rows[:, -1] |= (255 << 2 * (n % 4) & 255) if n % 4 else 0
    kept = np.flatnonzero(np.arange(n) % 3 != 1)
    view, copies = Genotypes([rows[:100], rows[100:]], n).select(samples=kept), copies[kept]
    expected = [(copies == 0), (copies == 1), (copies == 2), np.isnan(copies)]
    assert np.array_equal(view.counts(pool)[0].T, np.sum(expected, axis=1))
    assert np.array_equal(view.sample_missing(pool), np.isnan(copies).sum(axis=1))
    assert np.array_equal(np.vstack(list(view.bed_slices())), pack(copies))
    assert np.array_equal(view.dense(), copies, equal_nan=True)


@pytest.mark.parametrize("n", COUNTS)
def test_products_and_combinations(n, pool):
    rng = np.random.default_rng(n)
    copies, order = random_genotypes(n, 53, seed=n, missing=0.1), rng.permutation(n)
    predictors = PackedPredictors(packed(copies).select(samples=order), pool)
    x, vectors = standardised(copies[order])[0], rng.normal(size=(3, n))
    close = {"atol": 2e-5 * n**0.5, "rtol": 1e-5}
    np.testing.assert_allclose(predictors.products(vectors, pool), vectors @ x, **close)
    squared = predictors.products(vectors, pool, "squares")
    np.testing.assert_allclose(squared, vectors @ x**2, **close)
    ids, factors = np.arange(1, 53, 2), rng.normal(size=(2, 26)) * (rng.random(26) < 0.8)
    for columns in (predictors.columns(ids), dense_columns(x[:, ids].T)):
        np.testing.assert_allclose(
            columns.products(as_vectors(vectors)), vectors @ x[:, ids], **close
        )
        np.testing.assert_allclose(
            columns.combine(factors)[:, :n], factors @ x[:, ids].T, atol=1e-4
        )


@pytest.mark.parametrize("n", [40, 2049])
@pytest.mark.parametrize("n_covariates", range(1, 11))
def test_regressions_with_any_number_of_terms(n, n_covariates):
    rng = np.random.default_rng([n, n_covariates])
    terms, y = np.vstack([np.ones(n), rng.normal(size=(n_covariates, n))]), rng.normal(size=n)
    response, training = as_vectors(np.stack([y, terms[0]]))
    found = np.empty((1, 5))
    Regressions(as_vectors(terms[:-1]), response, None, training).fit(
        dense_columns(terms[-1:]), dense_columns(terms[:1]), np.ones(1), found
    )
    beta, (squares,), *_ = np.linalg.lstsq(terms.T, y)
    variance = squares / (n - len(terms)) * np.linalg.inv(terms @ terms.T)[-1, -1]
    np.testing.assert_allclose(found[0, 1:3], [beta[-1], variance**0.5], atol=1e-6)


@pytest.mark.parametrize("n", COUNTS)
@pytest.mark.parametrize("missing", [0.01, 0.1])
def test_scans_keep_their_bound_whatever_the_batch(n, missing, pool):
    copies = random_genotypes(n, 70, seed=n, missing=missing)
    predictors = PackedPredictors(packed(copies), pool)
    vectors = np.random.default_rng(n).normal(0.3, 1, (9, n))
    padded = list(as_vectors(vectors))
    scans = predictors.scan(padded, pool)
    for scan, vector, exact in zip(scans, padded, vectors @ standardised(copies)[0], strict=True):
        assert (abs(scan.products - exact) <= scan.margin + scan.peak * scan.slack).all()
        assert np.array_equal(predictors.scan([vector], pool)[0].products, scan.products)


@pytest.mark.parametrize("sign", [-1, 1])
def test_the_largest_products_of_a_scan_do_not_overflow(sign, pool):
    copies, vector = np.full((5000, 6), 2.0), np.full((1, 5000), sign * 1.0)
    copies[:10], vector[0, :10] = 0, -sign
    (scan,) = PackedPredictors(packed(copies), pool).scan(list(as_vectors(vector)), pool)
    np.testing.assert_allclose(scan.products, vector[0] @ standardised(copies)[0], rtol=1e-4)


@pytest.mark.parametrize("n", COUNTS)
def test_losses(n):
    rng = np.random.default_rng(n)
    eta = (rng.normal(size=n) * rng.choice([1, 10, 500], n)).astype(np.float32).astype(float)
    y, training = rng.integers(2, size=n).astype(float), np.arange(n) % 4 != 3
    state = State(
        LogisticLoss(y, eta / 2, training), dense_columns(eta[None] / 2), np.zeros(1), [1]
    )
    assert state.value == pytest.approx((np.logaddexp(0, eta) - y * eta)[training].mean(), 1e-11)
    np.testing.assert_allclose(state.residuals()[:n], (y - risk(eta)) * training, atol=2e-7)
    weights = risk(eta) * risk(-eta) * training
    np.testing.assert_allclose(state.sample_weights()[:n], weights, atol=2e-7)
    state = State(SquaredLoss(y, eta / 2, training), dense_columns(eta[None] / 2), np.zeros(1), [1])
    assert state.value == pytest.approx(((y - eta)[training] ** 2).mean() / 2, 1e-12)
    assert not state.residuals()[n:].any()


@pytest.mark.parametrize("n", COUNTS)
@pytest.mark.parametrize("missing", [0, 0.01, 0.4])
def test_correlations(n, missing, pool):
    copies = linked_genotypes(n + 2, 30, seed=n, missing=missing)
    copies[:, 7], copies[:, 8], copies[:, 9], copies[:, 10] = (
        copies[:, 6],
        2 - copies[:, 6],
        1,
        np.nan,
    )
    view, r = packed(copies).select(samples=np.arange(1, n + 1)), pairwise_r(copies[1:-1])
    left, right = np.triu_indices(30, 1)
    np.testing.assert_allclose(ld.correlations(view, left, right), r[left, right], atol=1e-6)
    (found,) = ld.linked_pairs(view, np.full(30, 30), 0.3137, pool)
    assert np.array_equal(found[:2], np.nonzero(np.triu(abs(r) > 0.3137, 1)))


def test_the_switch_forces_a_variant(variant, tmp_path):
    study = ["--bfile", ROOT / "testdata/study", "--out", tmp_path / "out"]
    assert f"{variant} kernels" in run_cli("qc", *study, env={"SLSGWAS_KERNELS": variant}).stdout


def test_an_unknown_variant_is_refused(variant):
    with pytest.raises(Exception, match="no 'sse9' kernels"):
        primitives.use_variant("sse9")
    assert primitives.variant() == variant
