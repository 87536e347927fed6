"""Every operation on rows of dosages, against plain NumPy."""

import numpy as np
import pytest
from dosage_files import random_dosages
from support import pack

from slsgwas.data.dense import DenseMatrix
from slsgwas.data.dosages import Dosages
from slsgwas.data.genotypes import Genotypes
from slsgwas.data.predictors import as_vectors
from slsgwas.genetics import ld
from slsgwas.kernels.dosages import encode


def stored(values):
    codes = np.empty(values.T.shape, np.int8)
    encode(np.ascontiguousarray(values.T, np.float32), codes)
    return Dosages([codes.view(np.uint8)], len(values))


@pytest.fixture(params=[37, 4500], scope="module")
def view(request):
    """A shuffled view with an empty, a constant and a complete variant, and its values."""
    rng, values = np.random.default_rng(1), random_dosages(request.param, 43, linked=True)
    values[:, 0], values[:, 1], values[:, 2] = np.nan, 0.37, np.nan_to_num(values[:, 2], nan=2)
    samples, variants = rng.permutation(len(values))[3:], rng.permutation(43)
    return stored(values).select(samples=samples, variants=variants), values[samples][:, variants]


def test_rounding_is_the_same_for_either_allele():
    values = np.arange(2001)[:, None] / 1000
    ours = stored(values).dense()
    assert abs(ours - values).max() < 0.00501
    np.testing.assert_allclose(stored(2 - values).dense(), 2 - ours, atol=1e-12)


def test_values_and_nearest_calls(view, pool, variant):
    dosages, values = view
    np.testing.assert_array_equal(dosages.dense(), values)
    calls = np.where(np.isnan(values), np.nan, 1.0 * (values > 0.5) + (values >= 1.5))
    np.testing.assert_array_equal(np.vstack([*dosages.bed_slices()]), pack(calls))
    assert dosages.counts(pool)[0, :, 1].tolist() == (calls == 1).sum(axis=0).tolist()
    assert dosages.sample_missing(pool).tolist() == np.isnan(values).sum(axis=1).tolist()


def test_products(view, pool, variant):
    (dosages, values), rng = view, np.random.default_rng(2)
    n, ids, training = len(values), np.arange(43), rng.random(len(values)) < 0.8
    known = np.ma.masked_invalid(values)
    centred = (known - known[training].mean(axis=0)).filled(0)
    deviations = centred[training].std(axis=0)
    x = centred / np.where(deviations > 1e-9, deviations, np.inf)
    ours, close = dosages.standardised(pool, training), np.testing.assert_allclose
    vectors, factors = rng.normal(size=(7, n)), rng.normal(size=(7, 43))

    close(ours.deviations, deviations, atol=1e-12)
    close(ours.rows(ids), x.T, atol=1e-5)
    close(ours.columns(ids).dense()[:, :n], x.T, atol=1e-5)
    for form, terms in [("values", x), ("squares", x**2), ("called", ~np.isnan(values))]:
        close(ours.products(vectors, pool, form), vectors @ terms, atol=2e-5 * n**0.5)
        close(ours.sums(factors, pool, form), factors @ terms.T, atol=1e-4)
    for digits, error in [(2, 5e-3), (3, 1e-4)]:
        close(ours.multiply(vectors, ids, pool, digits), vectors @ x, atol=error * n**0.5 * 2)
        close(ours.combine(factors, ids, pool, digits), factors @ x.T, atol=error * 20)
    (scan,) = ours.scan(as_vectors(vectors[:1]), pool)
    assert (abs(scan.products - vectors[0] @ x) <= scan.margin + scan.peak * scan.slack).all()
    assert (abs(x).max(axis=0) <= ours.peaks(slice(None)) + 1e-9).all()


def test_correlations(view, pool, variant):
    dosages, values = view
    ends = np.minimum(np.arange(43) + 30, 43)
    ours, theirs = (
        list(map(np.concatenate, zip(*ld.linked_pairs(each, ends, 0.2, pool), strict=True)))
        for each in (dosages, DenseMatrix(values.T))
    )
    assert len(theirs[0]) > 10
    np.testing.assert_allclose(ours, theirs, atol=1e-6)
    np.testing.assert_allclose(ld.correlations(dosages, *ours[:2]), theirs[2], atol=1e-6)


def test_scores(view, pool):
    (dosages, values), rng = view, np.random.default_rng(3)
    rows, flips = np.r_[-1, 0:42], rng.random(43) < 0.5
    slopes, missing = rng.normal(size=(2, 43))
    copies = np.where(rows < 0, np.nan, np.where(flips, 2 - values[:, rows], values[:, rows]))
    expected = np.where(np.isnan(copies), missing, slopes * copies).sum(axis=1)
    arguments = rows, flips, slopes, missing, pool
    np.testing.assert_allclose(dosages.weighted_sum(*arguments), expected, atol=1e-12)
    whole = values.round()
    packed = Genotypes([pack(whole)], len(whole))
    np.testing.assert_array_equal(
        stored(whole).weighted_sum(*arguments), packed.weighted_sum(*arguments)
    )
