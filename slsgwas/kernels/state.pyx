"""A fit as the samples see it: the linear predictor, the residuals and the loss."""

import numpy as np

from libc.math cimport INFINITY, fabs
from libc.string cimport memcpy, memset

from slsgwas.kernels.primitives import aligned_zeros

cdef double ROUNDING = 1e-14  # of the loss; a step may raise the objective by this much


cdef class State:
    """Starts at the unpenalised coefficients `theta`, with no SNP in the model.

    A normal prior adds theta'P theta / 2 to the objective, where P's diagonal is `precision`.
    To take up an earlier state, give its linear predictor `eta` too.
    """

    def __init__(self, Loss loss, Columns covariates, precision, theta, eta=None):
        self.loss, self.covariates, self.length = loss, covariates, loss.length
        self.precision, self.theta = precision, np.array(theta, float)
        self.etas = aligned_zeros((2, self.length), np.float64)
        self.vectors = aligned_zeros((4, self.length), np.float32)
        self.eta, self.trial_eta = &self.etas[0, 0], &self.etas[1, 0]
        self.residual, self.trial_residual = &self.vectors[0, 0], &self.vectors[1, 0]
        self.step, self.weights = &self.vectors[2, 0], &self.vectors[3, 0]
        if eta is None:
            self.recompute(None, None)
        else:
            self.linear_predictor()[:] = eta
            self.try_step(-INFINITY)

    def recompute(self, Columns columns, const double[::1] beta):
        """Rebuild the linear predictor from the coefficients, clearing rounding errors."""
        with nogil:
            memcpy(self.eta, &self.loss.offset[0], self.length * sizeof(double))
            self.clear_step()
            if columns is not None:
                columns.add(0, columns.count, &beta[0], self.step)
            self.covariates.add(0, self.covariates.count, &self.theta[0], self.step)
            self.value = 0
            self.try_step(-INFINITY)

    cdef double prior_product(self, const double *u, const double *v) noexcept nogil:
        """u'Pv."""
        cdef double total = 0
        cdef int64_t k
        for k in range(self.precision.shape[0]):
            total += u[k] * self.precision[k] * v[k]
        return total

    cdef double prior_rise(self, const double *change) noexcept nogil:
        """What a change of theta adds to the prior's term."""
        return self.prior_product(change, &self.theta[0]) + self.prior_product(change, change) / 2

    cdef void clear_step(self) noexcept nogil:
        memset(self.step, 0, self.length * sizeof(float))

    cdef bint try_step(self, double penalty_change) noexcept nogil:
        """Add `step` to the linear predictor, unless that raises the objective."""
        cdef double value = self.loss.evaluate(self.eta, self.step, self.trial_eta, self.trial_residual)
        if not value - self.value + penalty_change <= ROUNDING:
            return False
        self.value = value
        self.eta, self.trial_eta = self.trial_eta, self.eta
        self.residual, self.trial_residual = self.trial_residual, self.residual
        return True

    cdef double weigh(self) noexcept nogil:
        """Bring `weights` up to date, and return their mean over the training samples."""
        cdef float sums[16]
        cdef double total = 0
        cdef int64_t group, lane
        self.loss.weigh(self.residual, self.weights)
        memset(sums, 0, sizeof(sums))
        for group in range(self.length // 16):
            for lane in range(16):
                sums[lane] += self.weights[16 * group + lane]
        for lane in range(16):
            total += sums[lane]
        return total / self.loss.n_samples

    # These views change with the next step.
    def linear_predictor(self):
        return np.asarray(self.etas)[0 if self.eta == &self.etas[0, 0] else 1]

    def residuals(self):
        return np.asarray(self.vectors)[0 if self.residual == &self.vectors[0, 0] else 1]

    def sample_weights(self):
        self.weigh()
        return np.asarray(self.vectors)[3]

    def unpenalised(self):
        return np.asarray(self.theta)

    def weight_drift(self, const float[::1] reference, double reference_mean):
        """How far the weights have moved from reference ones, apart from their scale: 0 to 2."""
        cdef double total = 0, mean = max(self.weigh(), 1e-12)
        cdef double scale = mean * self.loss.n_samples / reference_mean
        cdef int64_t i, count = min(self.length, 1024)  # samples come in random order
        for i in range(count):
            total += fabs(self.weights[i] - scale * reference[i])
        return total / (mean * min(count, self.loss.n_samples))
