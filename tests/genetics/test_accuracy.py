"""Accuracy and its standard errors, against pairwise counts and the jackknife."""

import numpy as np
import pytest
from scipy.optimize import minimize

from slsgwas.genetics import accuracy


def sample(binary, families=150):
    rng = np.random.default_rng(3)
    groups = np.repeat(np.arange(families), 3)
    alone = rng.normal(size=families)[groups].round(1)
    eta = alone + rng.normal(size=len(groups)).round(1)
    liability = 0.7 * eta + rng.logistic(size=families)[groups] + 0.3
    return (1.0 * (liability > 0) if binary else liability), eta, alone, groups


def test_binary_measures():
    y, eta, alone, _ = sample(True)
    found = accuracy.measures(y, eta, alone, eta - alone, True)
    wins = np.sign(eta[y == 1, None] - eta[y == 0]) / 2 + 0.5
    assert found["AUC"].value == pytest.approx(wins.mean())
    delong = sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1))
    assert found["AUC"].interval(np.arange(len(y)))["SE"] == pytest.approx(delong**0.5, rel=0.01)
    curve = accuracy.roc(y, eta).select("FPR", "TPR").to_numpy().T
    assert np.diff(curve[0]) @ (curve[1, 1:] + curve[1, :-1]) / 2 == pytest.approx(wins.mean())

    def loss(linear):
        return (np.logaddexp(0, linear) - y * linear).sum()

    slope = minimize(lambda b: loss(b[0] + b[1] * eta), [0, 1]).x[1]
    assert found["CALIBRATION_SLOPE"].value == pytest.approx(slope, abs=1e-4)
    intercept = minimize(lambda b: loss(b[0] + eta), [0]).x[0]
    assert found["CALIBRATION_INTERCEPT"].value == pytest.approx(intercept, abs=1e-4)


@pytest.mark.parametrize("offset", [0, 1e6])
def test_quantitative_measures(offset):
    y, eta, alone, _ = sample(False)
    found = accuracy.measures(y + offset, eta + offset, alone + offset, eta, False)
    assert found["R2"].value == pytest.approx(1 - ((y - eta) ** 2).mean() / y.var())
    assert found["CALIBRATION_SLOPE"].value == pytest.approx(np.polyfit(eta, y, 1)[0])
    assert found["CALIBRATION_INTERCEPT"].value == pytest.approx((y - eta).mean())


@pytest.mark.parametrize("binary", [True, False])
def test_errors_equal_the_jackknife_over_families(binary):
    y, eta, alone, groups = sample(binary)

    def measures(kept):
        return accuracy.measures(y[kept], eta[kept], alone[kept], (eta - alone)[kept], binary)

    without = [measures(groups != family) for family in range(150)]
    for name, estimate in measures(groups >= 0).items():
        jackknife = np.sqrt(149 * np.var([each[name].value for each in without]))
        assert estimate.interval(groups)["SE"] == pytest.approx(jackknife, rel=0.07), name


def test_constant_and_perfect_predictions():
    y, groups = np.tile([0.0, 1.0], 20), np.arange(40)
    constant = accuracy.measures(y, np.full(40, 0.1), 0 * y, 0 * y, True)
    assert constant["AUC"].value == 0.5
    assert np.isnan(constant["CALIBRATION_SLOPE"].value)
    assert accuracy.calibration(y, np.full(40, 0.4), groups, True)["N"].to_list() == [40]
    perfect = accuracy.measures(y, 4 * y - 2, 0 * y, y, True)
    assert perfect["AUC"].value == 1
    assert np.isnan(
        [perfect["AUC"].interval(groups)["LOW"], perfect["CALIBRATION_SLOPE"].value]
    ).all()
