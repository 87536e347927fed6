"""scikit-learn's interface."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import ElasticNet
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator
from twins import Toy, adjacency

from slsgwas import api
from slsgwas.estimators import NetworkClassifier, NetworkRegressor


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    return Toy(tmp_path_factory.mktemp("toy") / "in", 400, 60, missing=0.02)


@pytest.mark.parametrize("kind", [NetworkClassifier, NetworkRegressor])
@pytest.mark.parametrize("lambda1", [None, 0.02])
def test_scikit_learns_checks(kind, lambda1):
    check_estimator(kind(lambda1), on_skip=None)


def test_a_grid_search_finds_the_causal_columns(toy):
    grid = {"lambda1": [0.5, 0.08], "lambda2": [0, 0.01]}
    search = GridSearchCV(NetworkClassifier(), grid, scoring="neg_log_loss", cv=3)
    search.fit(toy.copies, np.where(toy.y, "yes", "no"))
    assert search.best_params_["lambda1"] == 0.08
    assert set(np.flatnonzero(search.best_estimator_.coef_)) == set(toy.causal)


def test_the_classifier_is_the_commands_model(toy):
    tuning = api.Tuning(lambda_grid=0.04, lambda2_grid=0.1)
    (model,) = api.fit(api.Inputs(bfile=toy.bfile), tuning=tuning).models
    expected = np.zeros(60)
    expected[[int(each.id[3:]) for each in model.variants]] = [each.beta for each in model.variants]
    for network in (None, sparse.csr_array(adjacency(toy.copies))):
        found = NetworkClassifier(0.04, 0.1).fit(toy.copies, toy.y, adjacency=network)
        np.testing.assert_allclose(found.coef_[0], expected, atol=2e-3)
        assert found.intercept_[0] == pytest.approx(model.intercept, abs=5e-3)


def test_the_elastic_net_is_scikit_learns(toy):
    y = (toy.liability - toy.liability.mean()) / toy.liability.std()
    expected = ElasticNet(0.05, l1_ratio=0.3, tol=1e-10).fit(toy.x, y)
    found = NetworkRegressor(0.05, penalty="enet", alpha=0.3).fit(10 * toy.x + 3, 2 * y)
    np.testing.assert_allclose(5 * found.coef_, expected.coef_, atol=2e-4)
    np.testing.assert_allclose(
        found.predict(10 * toy.x + 3), 2 * expected.predict(toy.x), atol=1e-3
    )
