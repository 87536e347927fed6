import numpy as np
import pytest
from twins import risk

from slsgwas.solver import folds
from slsgwas.solver.measures import Scorer, auc
from slsgwas.solver.response import Response


@pytest.mark.parametrize(
    ("n", "cases", "count"), [(100, 5, 5), (103, 51, 5), (37, 9, 7), (4, 2, 2)]
)
def test_lone_samples_are_stratified(n, cases, count):
    strata = np.arange(n) < cases
    part = folds.split(np.arange(n), strata, [1 / count] * count, np.random.default_rng(0))
    assert np.ptp(np.bincount(part[strata], minlength=count)) <= 1
    assert np.ptp(np.bincount(part[~strata], minlength=count)) <= 1
    assert np.ptp(np.bincount(part)) <= 1


@pytest.mark.parametrize("seed", range(5))
def test_families_stay_whole_and_parts_keep_their_shares(seed):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(200), rng.integers(1, 7, 200))
    strata = rng.random(len(groups)) < 0.2
    part = folds.split(groups, strata, [0.2, 0.3, 0.5], rng)
    assert all(len(set(part[groups == group])) == 1 for group in range(200))
    for stratum in (strata, ~strata):
        assert np.bincount(part[stratum]) / stratum.sum() == pytest.approx(
            [0.2, 0.3, 0.5], abs=0.02
        )


def test_auc_counts_ties_as_half():
    assert auc(np.array([1.0, 2, 3]), np.array([0.0, 2])) == 4.5 / 6


def test_scores_match_their_definitions():
    rng = np.random.default_rng(0)
    y, eta, groups = rng.integers(2, size=60) * 1.0, rng.normal(size=60), np.arange(60) // 3
    parts = np.split(np.arange(60), 4)
    score = Scorer(Response.of(y, True, y >= 0), parts, groups, np.zeros(60)).score(eta)[0]
    deviances = -2 * np.log(np.where(y, risk(eta), risk(-eta)))
    aucs = [(eta[p][y[p] == 1, None] > eta[p][y[p] == 0]).mean() for p in parts]
    assert score.means == pytest.approx(
        {
            "deviance": deviances.mean(),
            "mse": ((y - risk(eta)) ** 2).mean(),
            "misclass": ((eta > 0) != y).mean(),
            "auc": np.mean(aucs),
        }
    )
    assert score.errors["deviance"] == pytest.approx(
        deviances.reshape(4, -1).mean(1).std(ddof=1) / 2
    )
    gains = (2 * np.log(2) - deviances).reshape(20, 3).mean(axis=1)
    assert (score.gain, score.gain_error) == pytest.approx(
        (gains.mean(), gains.std(ddof=1) / 20**0.5)
    )
