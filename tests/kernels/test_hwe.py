from fractions import Fraction
from math import factorial

import numpy as np
import pytest
from scipy.special import gammaln, logsumexp

from slsgwas.kernels.hwe import exact_test


def p_values(*rows):
    out = np.empty(len(rows))
    exact_test(np.array(rows, np.int32), out)
    return out


def rational_p(hom1, het, hom2):
    weights = {
        shift: Fraction(
            2 ** (het + 2 * shift),
            factorial(hom1 - shift) * factorial(het + 2 * shift) * factorial(hom2 - shift),
        )
        for shift in range(-(het // 2), min(hom1, hom2) + 1)
    }
    return float(sum(w for w in weights.values() if w <= weights[0]) / sum(weights.values()))


def test_plinks_value():
    assert p_values((15, 10, 15))[0] == pytest.approx(0.00159563, rel=1e-5)


def test_every_small_table_with_its_ties():
    tables = [(a, b, c) for a in range(13) for b in range(13) for c in range(13)]
    np.testing.assert_allclose(p_values(*tables), [rational_p(*t) for t in tables], rtol=1e-11)


@pytest.mark.parametrize(
    "table",
    [(125_000, 250_100, 124_900), (130_000, 240_000, 130_000), (3, 900, 499_097), (0, 1000, 0)],
)
def test_large_samples_and_tiny_p(table):
    hom1, het, hom2 = table
    shift = np.arange(-(het // 2), min(hom1, hom2) + 1)
    logs = 2 * shift * np.log(2) - sum(
        gammaln(count + 1) for count in (hom1 - shift, het + 2 * shift, hom2 - shift)
    )
    expected = np.exp(logsumexp(logs[logs <= logs[shift == 0]]) - logsumexp(logs))
    assert expected > 0
    np.testing.assert_allclose(p_values(table), expected, rtol=1e-6)


def test_underflow_is_zero_and_repeated_rows_agree():
    rows = [(250_000, 0, 250_000), (0, 500_000, 0), (5, 1, 5), (5, 1, 5), (5, 1, 6)]
    expected = [0, 0, *(rational_p(*row) for row in rows[2:])]
    np.testing.assert_allclose(p_values(*rows), expected)
