"""The solver on small arrays: optimality, glmnet's answers, and invariance."""

import doctest
import json
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Lasso
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from twins import adjacency, linked_genotypes, packed, risk, standardised

from slsgwas.solver import lookahead, path, regression
from slsgwas.solver.cross_validation import Fold, run_cross_validation, start_cross_validation
from slsgwas.solver.grid import Grid
from slsgwas.solver.null_model import Covariates, NullModel
from slsgwas.solver.path import Problem
from slsgwas.solver.penalty import Penalty
from slsgwas.solver.regression import Regression
from slsgwas.solver.response import Response

GLMNET = {
    k: np.array(v)
    for k, v in json.loads(Path(__file__).with_name("glmnet.json").read_text()).items()
}
PENALTIES = [Penalty(), Penalty(alpha=0.3), Penalty(gamma=6), Penalty(gamma=6, lambda2=0.2)]
FAMILIES = ["binomial", "gaussian"]


def draw(seed, family):
    """Genotypes, a response, and the other arguments of `Regression`."""
    rng = np.random.default_rng(seed)
    n, p = rng.integers(120, 300), rng.integers(20, 250)
    copies = linked_genotypes(n, p, seed=seed, missing=0.02)
    covariates, offset = rng.normal(50, 10, (n, 2)), rng.normal(size=n)
    y = standardised(copies)[0][:, [3, 15]] @ [1, -0.7] + offset + 0.05 * (covariates[:, 0] - 50)
    y = 1.0 * (y > rng.logistic(size=n)) if family == "binomial" else y + rng.normal(size=n)
    extras = {"covariates": covariates, "offset": offset, "adjacency": adjacency(copies)}
    return copies, y, extras | {"penalty_factor": rng.uniform(0.3, 3, p)}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("penalty", PENALTIES)
def test_every_point_meets_the_optimality_conditions(penalty, family, seed):
    copies, y, given = draw(seed, family)
    x, deviations = standardised(copies)
    found = Regression(packed(copies) if seed % 2 else copies, y, family, **given).path(penalty)
    scale = 1 if family == "binomial" else (y - given["offset"]).std()
    weights, filled = given["adjacency"], x * deviations + np.nanmean(copies, axis=0)
    assert found.converged.all() and not found.coef[0].any() and found.coef[1].any()
    for row in range(0, len(found.lambdas), 5):
        eta = found.intercept[row] + given["offset"] + filled @ found.coef[row]
        eta += given["covariates"] @ found.covariate_coef[row]
        residuals = (y - (risk(eta) if family == "binomial" else eta)) / scale
        beta, lambdas = (
            found.coef[row] * deviations / scale,
            found.lambdas[row] * given["penalty_factor"],
        )
        gradient = x.T @ residuals / len(y) - lambdas * (1 - penalty.alpha) * beta
        gradient -= 2 * penalty.lambda2 * (abs(weights).sum(axis=1) * beta - weights @ beta)
        thresholds = lambdas * penalty.alpha
        slopes = np.maximum(thresholds - abs(beta) / (penalty.gamma or np.inf), 0)
        breach = np.where(
            beta == 0, abs(gradient) - thresholds, abs(gradient - np.sign(beta) * slopes)
        )
        assert (breach / thresholds).max() < 1e-3
        terms = np.column_stack([np.ones(len(y)), standardised(given["covariates"])[0]])
        assert abs(residuals @ terms / len(y)).max() < 1e-3 * thresholds.min()


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("alpha", [1, 0.4])
def test_offsets_and_penalty_factors_give_glmnets_answers(family, alpha, variant):
    given = {"offset": GLMNET["offset"], "penalty_factor": GLMNET["factors"]}
    found = Regression(GLMNET["x"], GLMNET[family], family, **given).path(
        Penalty(alpha), GLMNET["lambda"]
    )
    expected = GLMNET[f"{family} {alpha}"]
    assert (expected == 0).any()
    np.testing.assert_allclose(np.column_stack([found.intercept, found.coef]), expected, atol=5e-4)


@pytest.mark.parametrize("seed", range(10, 14))
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("penalty", PENALTIES)
def test_the_order_and_signs_of_columns_do_not_matter(penalty, family, seed):
    copies, y, given = draw(seed, family)
    rng = np.random.default_rng(seed)
    order, signs = rng.permutation(copies.shape[1]), rng.choice([-1, 1], copies.shape[1])
    moved = given | {
        "penalty_factor": given["penalty_factor"][order],
        "adjacency": given["adjacency"][np.ix_(order, order)] * np.outer(signs, signs),
    }
    first = Regression(copies, y, family, **given)
    lambdas = first.path(penalty).lambdas[0] * np.array([0.6, 0.35])
    found = Regression(copies[:, order] * signs, y, family, **moved).path(penalty, lambdas)
    np.testing.assert_allclose(
        found.coef, first.path(penalty, lambdas).coef[:, order] * signs, atol=5e-3
    )


@pytest.mark.parametrize("seed", range(3))
def test_cross_validation_holds_whole_groups_out(seed):
    rng = np.random.default_rng(seed)
    x, y = (standardised(np.tile(rng.normal(size=(60, p)), (2, 1)))[0] for p in (150, 1))
    groups = np.arange(120) % 5
    found = Regression(x, y[:, 0]).cross_validate([Penalty()], [0.15], groups=groups)
    predicted = cross_val_predict(Lasso(0.15, tol=1e-8), x, y, groups=groups, cv=LeaveOneGroupOut())
    assert found.deviance[0] == pytest.approx(np.mean((y[:, 0] - predicted) ** 2), rel=2e-3)


def test_a_prior_keeps_a_separating_covariate_finite(pool):
    copies, y, _ = draw(0, "binomial")
    design, everyone = np.column_stack([y - 0.5, copies[:, 0] > 0]), np.ones(len(y), np.bool_)
    null = NullModel(
        Response.of(y, True, everyone), Covariates(design, np.array([5.0, 0])), everyone
    )
    problem = Problem(packed(copies).standardised(pool), None, np.arange(copies.shape[1]))
    folds = [Fold(problem, null, np.arange(0))]
    (path,) = start_cross_validation(
        {Penalty(): False}, Grid([0.2], True), folds, None, "", pool
    ).values()
    run_cross_validation([path], folds, pool)
    fit = path.points[-1].fit
    eta = fit.theta @ null.covariates.basis + standardised(copies)[0][:, fit.ids] @ fit.beta
    assert len(fit.ids) > 1
    expected = [5 * null.covariates.effects(fit.theta)[0], 0]
    np.testing.assert_allclose((y - risk(eta)) @ design, expected, atol=2e-3)


@pytest.mark.parametrize(
    "wrong",
    [
        {"family": "binomial"},
        {"offset": [1]},
        {"penalty_factor": [-1, 1]},
        {"adjacency": [[0, 1], [0, 0]]},
    ],
)
def test_wrong_arguments_are_named(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        Regression(np.eye(4, 2), np.arange(4), **wrong)


def test_the_docstrings_example():
    assert doctest.testmod(regression) == (0, 3)


@pytest.mark.parametrize("loosest", [0, 0.3], ids=["all scanned", "some bounded"])
@pytest.mark.parametrize("nearby", [0.8, 1.3], ids=["as it is", "often going back"])
@pytest.mark.parametrize("penalty", [Penalty(), Penalty(gamma=30, lambda2=0.2)])
def test_a_path_that_goes_ahead_misses_no_column(penalty, nearby, loosest, monkeypatch):
    copies = linked_genotypes(400, 3000, seed=5, missing=0.02)
    x = standardised(copies)[0]
    y = x[:, 50::150] @ np.linspace(0.1, 0.5, 20) + np.random.default_rng(5).normal(size=400)
    neighbours = (x[:, 1:] * x[:, :-1]).mean(axis=0)
    chain = sparse.diags_array([neighbours, neighbours], offsets=[-1, 1])
    problem = Regression(packed(copies), y, "gaussian", adjacency=chain)
    lambdas, found, passes = np.geomspace(0.3, 0.08, 30), {}, []
    take = path.Path._take
    monkeypatch.setattr(
        path.Path, "_take", lambda *a: passes.append(len(a[0]._unchecked)) or take(*a)
    )
    monkeypatch.setattr(lookahead, "LOOSEST", loosest)
    monkeypatch.setattr(path, "NEARBY", nearby)
    for per_pass in (1, 6):
        monkeypatch.setattr(path, "POINTS", per_pass)
        found[per_pass] = problem.path(penalty, lambdas)
    assert max(passes) == 5
    np.testing.assert_allclose(found[6].coef, found[1].coef, atol=2e-3)
