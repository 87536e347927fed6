"""The unpenalised terms, and the model that has nothing else."""

from functools import cached_property

import numpy as np

from slsgwas.arrays import Bools, Floats
from slsgwas.data.covariates import independent_columns
from slsgwas.kernels.loss import Loss
from slsgwas.kernels.primitives import Columns, aligned_zeros, padded, row_addresses
from slsgwas.kernels.state import State
from slsgwas.model.outcomes import Outcome
from slsgwas.runtime.transient import Transient


def as_vectors(rows: Floats) -> Floats:
    """Rows of one value per sample, padded and aligned for the kernels."""
    vectors: Floats = aligned_zeros((len(rows), padded(rows.shape[1])), np.float32)
    vectors[:, : rows.shape[1]] = rows
    return vectors


def dense_columns(rows: Floats) -> Columns:
    vectors = as_vectors(rows)
    return Columns(row_addresses(vectors), None, vectors.shape[1], vectors)


def inverse_root(matrix: Floats) -> Floats:
    """A with A M A' = I for a positive semi-definite M, damped where M is nearly singular."""
    values, vectors = np.linalg.eigh(matrix)
    root: Floats = (vectors / np.sqrt(np.maximum(values, 1e-12 * values[-1]))).T
    return root


class Unpenalised(Transient):
    """The intercept and covariates in an orthonormal basis, so that units do not matter."""

    def __init__(self, design: Floats) -> None:
        n = len(design)
        self.design, self.means = design, design.mean(axis=0)
        basis, triangle = np.linalg.qr(design - self.means)
        self.basis: Floats = np.vstack([np.ones(n), basis.T * np.sqrt(n)])  # terms × samples
        self._triangle = triangle / np.sqrt(n)

    @cached_property
    def columns(self) -> Columns:
        return dense_columns(self.basis)

    def span(self, training: Bools) -> Floats:
        """The coefficient directions, in rows, that these samples can estimate.

        A covariate that is constant or redundant among them gets no effect.
        """
        kept = self._triangle[:, independent_columns(self.design[training])]
        span = np.zeros((1 + kept.shape[1], len(self.basis)))
        span[0, 0] = 1
        span[1:, 1:] = np.linalg.qr(kept)[0].T
        return span

    def original(self, theta: Floats) -> tuple[float, Floats]:
        """The intercept, and the effects in the covariates' own units."""
        effects = np.linalg.solve(self._triangle, theta[1:])
        return float(theta[0] - self.means @ effects), effects


class Baseline(Transient):
    """The fit of the unpenalised terms alone to one training set. Paths start from it."""

    def __init__(self, outcome: Outcome, unpenalised: Unpenalised, training: Bools) -> None:
        self.outcome, self.unpenalised, self.training = outcome, unpenalised, training
        self.span = unpenalised.span(training)
        self.theta, self.eta = np.zeros(len(unpenalised.basis)), np.zeros(len(training))
        # Under separation the gradient vanishes at finite coefficients, and that ends it.
        for _ in range(200):
            gradient = unpenalised.basis @ self.residuals / training.sum()
            if np.abs(self.span @ gradient).max() < 1e-10:
                break
            whitening = self.whitening(self.weights / training.sum())
            step = whitening.T @ (whitening @ gradient)
            self.theta += step * self._step_length(step @ unpenalised.basis)
            self.eta = self.theta @ unpenalised.basis

    @cached_property
    def loss(self) -> Loss:
        return self.outcome.loss(self.training)

    def _step_length(self, step: Floats) -> float:
        """The first halving at which the loss is not yet rising steeply."""
        length, start = 1.0, self.residuals @ step
        while length > 1e-9 and self._residuals_at(self.eta + length * step) @ step < -start / 4:
            length /= 2
        return length

    def _residuals_at(self, eta: Floats) -> Floats:
        residuals: Floats = (self.outcome.y - self.outcome.expected(eta)) * self.training
        return residuals

    @property
    def residuals(self) -> Floats:
        return self._residuals_at(self.eta)

    @property
    def weights(self) -> Floats:
        return self.outcome.weights(self.eta) * self.training

    @property
    def objective(self) -> float:
        return float(State(self.loss, self.unpenalised.columns, self.theta).value)

    @property
    def dispersion(self) -> float:
        """The residual variance, where the trait's kind does not fix it."""
        if self.outcome.binary:
            return 1.0
        return float(self.residuals @ self.residuals / max(self.training.sum() - len(self.span), 1))

    def whitening(self, weights: Floats) -> Floats:
        """Coefficient directions, in rows, whose terms are orthonormal under the weights."""
        basis = self.unpenalised.basis
        return inverse_root(self.span @ ((basis * weights) @ basis.T) @ self.span.T) @ self.span

    def orthonormal_terms(self) -> Floats:
        """Terms × samples: the unpenalised terms, orthonormal under this fit's own weights."""
        return self.whitening(self.weights) @ self.unpenalised.basis
