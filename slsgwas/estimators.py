"""The solver as scikit-learn estimators. They need the extra `sklearn`."""

import warnings
from numbers import Real
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, check_scalar, validate_data

from slsgwas.analyses.fit import Tuning
from slsgwas.analyses.fit.tuning import penalties_of
from slsgwas.analyses.network import Network
from slsgwas.arrays import Floats
from slsgwas.data.dense import DenseMatrix
from slsgwas.data.models import PENALTIES, PenaltyName
from slsgwas.genetics import ld
from slsgwas.runtime.pool import Pool
from slsgwas.solver.regression import Regression

PARAMETERS = """

    Parameters
    ----------
    lambda1 : float or None, default None
        The strength of the sparse term, on standardised columns. None tunes it, and any other
        parameter that is None, by five-fold cross-validation.
    lambda2 : float or None, default None
        The strength of the network term. With a given `lambda1`, None is 0.01.
    gamma : float or None, default None
        MCP's concavity. None suits it to the response.
    penalty : {"network", "mcp", "enet", "lasso"}, default "network"
    alpha : float or None, default None
        The elastic net's share of lasso. With a given `lambda1`, None is 0.5.

    Attributes
    ----------
    coef_, intercept_
        The fitted model, in the units of X.
    lambda1_, lambda2_, gamma_, alpha_
        The penalty that it has.
    """


class _NetworkModel(BaseEstimator):  # type: ignore[misc]
    _family: ClassVar[Literal["gaussian", "binomial"]]
    coef_: Any
    intercept_: Any

    def __init__(
        self,
        lambda1: float | None = None,
        lambda2: float | None = None,
        gamma: float | None = None,
        penalty: PenaltyName = "network",
        alpha: float | None = None,
    ) -> None:
        self.lambda1, self.lambda2, self.gamma = lambda1, lambda2, gamma
        self.penalty, self.alpha = penalty, alpha

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _checked(self, *arrays: ArrayLike, **options: Any) -> Any:
        return validate_data(self, *arrays, dtype=float, ensure_all_finite="allow-nan", **options)

    def _fit(self, X: Floats, y: Floats, adjacency: Any, groups: ArrayLike | None) -> None:
        if self.penalty not in PENALTIES:
            raise ValueError(f"penalty must be one of {PENALTIES}, not {self.penalty!r}.")
        tuned = self.lambda1 is None
        if not tuned:
            check_scalar(self.lambda1, "lambda1", Real, min_val=0, include_boundaries="neither")
        defaults = Tuning() if tuned else Tuning(lambda2_grid=0.01, alpha=0.5)
        tuning = Tuning(
            penalty=self.penalty,
            lambda2_grid=defaults.lambda2_grid if self.lambda2 is None else self.lambda2,
            alpha=defaults.alpha if self.alpha is None else self.alpha,
            gamma=self.gamma,
        )
        matrix = DenseMatrix(X.T)
        if adjacency is None and self.penalty == "network":
            adjacency = _correlation_network(matrix)
        regression = Regression(matrix, y, self._family, adjacency=adjacency)
        found = regression.cross_validate(
            penalties_of(tuning, regression.response)[self.penalty],
            self.lambda1,
            folds=min(tuning.folds, len(y)) * tuned,
            groups=groups,
        )
        if not found.converged[found.best :].all():
            warnings.warn("The path ended at a point that did not converge.", ConvergenceWarning, 3)
        self.coef_, self.intercept_ = found.coef[found.best], found.intercept[found.best]
        self.lambda1_, self.lambda2_ = found.lambdas[found.best], found.penalty.lambda2
        self.gamma_, self.alpha_ = found.penalty.gamma, found.penalty.alpha
        self._means = matrix.standardised(Pool()).means

    def _linear_predictor(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        values = self._checked(X, reset=False)
        filled: Floats = np.where(np.isnan(values), self._means, values)
        eta: Floats = filled @ self.coef_.ravel() + self.intercept_
        return eta


class NetworkRegressor(RegressorMixin, _NetworkModel):  # type: ignore[misc]
    __doc__ = "Linear regression under MCP and a network's Laplacian." + PARAMETERS
    _family = "gaussian"

    def fit(
        self, X: ArrayLike, y: ArrayLike, adjacency: Any = None, groups: ArrayLike | None = None
    ) -> Self:
        """Fit the model, and return the estimator.

        Parameters
        ----------
        X : array of shape (n, p)
            NaN is taken as the column's mean.
        y : array of shape (n,)
        adjacency : sparse array of shape (p, p), optional
            Signed, symmetric weights. The default links all pairs of columns as `fit` links SNPs.
        groups : array of shape (n,), optional
            Labels of samples that stay in one fold.
        """
        values, response = self._checked(X, y, y_numeric=True, ensure_min_samples=2)
        self._fit(values, response, adjacency, groups)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """The predicted response of each row."""
        return self._linear_predictor(X)


class NetworkClassifier(ClassifierMixin, _NetworkModel):  # type: ignore[misc]
    __doc__ = "Logistic regression of two classes under MCP and a network's Laplacian." + PARAMETERS
    _family = "binomial"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(
        self, X: ArrayLike, y: ArrayLike, adjacency: Any = None, groups: ArrayLike | None = None
    ) -> Self:
        """As `NetworkRegressor.fit`. The second of the sorted `classes_` is the case."""
        values, labels = self._checked(X, y, ensure_min_samples=2)
        check_classification_targets(labels)
        if (kind := type_of_target(labels, "y")) != "binary":
            raise ValueError(f"Only binary classification is supported, and y is {kind}.")
        self.classes_, cases = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y holds only one class.")
        self._fit(values, 1.0 * cases, adjacency, groups)
        self.coef_, self.intercept_ = self.coef_[None], self.intercept_[None]
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """The log odds of the second class."""
        return self._linear_predictor(X)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Rows × the probabilities of `classes_`."""
        chances: Floats = expit(self.decision_function(X)[:, None] * [-1, 1])
        return chances

    def predict(self, X: ArrayLike) -> Any:
        """The likelier class of each row."""
        cases = self.decision_function(X) > 0
        return self.classes_[cases.astype(int)]


def _correlation_network(matrix: DenseMatrix) -> Any:
    size, settings = matrix.n_variants, Network()
    cutoff = ld.edge_cutoff(matrix.n_samples, settings.edge_p, settings.min_r)
    left, right, weights = ld.network(
        matrix, np.full(size, size), cutoff, settings.power, Pool()
    ).edges()
    upper = sparse.coo_array((weights, (left, right)), (size, size))
    return upper + upper.T
