"""The unpenalised terms, and the null model, which has nothing else."""

from functools import cached_property

import numpy as np

from slsgwas.arrays import Bools, Floats
from slsgwas.data.covariates import independent_columns
from slsgwas.data.predictors import dense_columns
from slsgwas.kernels.loss import Loss
from slsgwas.kernels.primitives import Columns
from slsgwas.kernels.state import State
from slsgwas.runtime.transient import Transient
from slsgwas.solver.response import Response


class Covariates(Transient):
    """The intercept and covariates in an orthonormal basis, so that units do not matter.

    `design` is samples × covariates. `precision` puts a normal prior on each one's effect.
    """

    def __init__(self, design: Floats, precision: Floats | None = None) -> None:
        n = len(design)
        self.design, self.means = design, design.mean(axis=0)
        basis, triangle = np.linalg.qr(design - self.means)
        self._to_basis = triangle / np.sqrt(n)
        self.precision = np.zeros(1 + design.shape[1])  # of each term of the basis
        if precision is not None:  # turn the basis until the prior is diagonal in it
            back = np.linalg.inv(self._to_basis)
            self.precision[1:], turn = np.linalg.eigh((back.T * precision) @ back)
            basis, self._to_basis = basis @ turn, turn.T @ self._to_basis
        self.basis: Floats = np.vstack([np.ones(n), basis.T * np.sqrt(n)])  # terms × samples

    @cached_property
    def columns(self) -> Columns:
        return dense_columns(self.basis)

    def span(self, training: Bools) -> Floats:
        """The coefficient directions, in rows, that these samples can estimate.

        A covariate that is constant or redundant among them gets no effect.
        """
        kept = self._to_basis[:, independent_columns(self.design[training])]
        span = np.zeros((1 + kept.shape[1], len(self.basis)))
        span[0, 0] = 1
        span[1:, 1:] = np.linalg.qr(kept)[0].T
        return span

    def effects(self, theta: Floats) -> Floats:
        """The effects in the covariates' own units, for a vector of coefficients or for columns."""
        return np.linalg.solve(self._to_basis, theta[1:])

    def intercept(self, theta: Floats) -> float:
        return float(theta[0] - self.means @ self.effects(theta))


class NullModel(Transient):
    """The fit of the covariates alone to one training set. Paths start from it."""

    def __init__(self, response: Response, covariates: Covariates, training: Bools) -> None:
        self.response, self.covariates, self.training = response, covariates, training
        self.span, n = covariates.span(training), int(training.sum())
        self.theta, self.eta = np.zeros(len(covariates.basis)), response.offset
        # Under separation the gradient vanishes at finite coefficients, and that ends it.
        for _ in range(200):
            gradient = self._gradient(self.theta)
            if np.abs(self.span @ gradient).max() < 1e-10:
                break
            whitening = self.whitening(self.weights / n, n)
            step = whitening.T @ (whitening @ gradient)
            # The step is halved until the objective is not yet rising steeply at its end.
            length = 1.0
            while (
                length > 1e-9
                and self._gradient(self.theta + length * step) @ step < -gradient @ step / 4
            ):
                length /= 2
            self.theta += length * step
            self.eta = response.offset + self.theta @ covariates.basis

    @cached_property
    def loss(self) -> Loss:
        return self.response.loss(self.training)

    def state(self, theta: Floats, eta: Floats | None = None) -> State:
        """The solver's state at these coefficients of the covariates."""
        precision = self.covariates.precision / self.training.sum()
        return State(self.loss, self.covariates.columns, precision, theta, eta)

    def _gradient(self, theta: Floats) -> Floats:
        basis = self.covariates.basis
        residuals = self._residuals_at(self.response.offset + theta @ basis)
        gradient: Floats = basis @ residuals - self.covariates.precision * theta
        return gradient / int(self.training.sum())

    def _residuals_at(self, eta: Floats) -> Floats:
        residuals: Floats = (self.response.y - self.response.expected(eta)) * self.training
        return residuals

    @property
    def residuals(self) -> Floats:
        return self._residuals_at(self.eta)

    @property
    def weights(self) -> Floats:
        return self.response.weights(self.eta) * self.training

    @property
    def objective(self) -> float:
        return float(
            self.state(self.theta).value
            + self.covariates.precision @ self.theta**2 / 2 / self.training.sum()
        )

    @property
    def dispersion(self) -> float:
        """The residual variance, where the trait's kind does not fix it."""
        if self.response.binary:
            return 1.0
        return float(self.residuals @ self.residuals / max(self.training.sum() - len(self.span), 1))

    def whitening(self, weights: Floats, divisor: float = 1) -> Floats:
        """Coefficient directions, in rows, that are orthonormal under the weights and the prior.

        The weights have been divided by `divisor`. Directions of almost no weight are damped.
        """
        rows = self.covariates.basis * np.sqrt(weights)
        information = rows @ rows.T + np.diag(self.covariates.precision / divisor)
        information = self.span @ information @ self.span.T
        damping = 1e-12 * information.trace() * np.eye(len(information))
        return np.linalg.solve(np.linalg.cholesky(information + damping), self.span)

    def orthonormal_terms(self) -> Floats:
        """Terms × samples: the covariates, orthonormal under this fit's own weights."""
        terms: Floats = self.whitening(self.weights) @ self.covariates.basis
        return terms
