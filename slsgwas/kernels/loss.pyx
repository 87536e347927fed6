"""Losses as the solver sees them. A sample outside the training set has no weight."""

import numpy as np

from libc.math cimport fabsf

from slsgwas.kernels.primitives cimport simd

from slsgwas.kernels.primitives import aligned_zeros, padded


cdef class Loss:
    """A mean over the training samples of a convex function of the linear predictor."""

    def __init__(self, offset, training):
        self.length = padded(len(training))
        self.n_samples = training.sum()
        self.offset = np.pad(offset, (0, self.length - len(offset)))

    def pad(self, values):
        vector = aligned_zeros((self.length,), np.float32)
        vector[: len(values)] = values
        return vector

    cdef double evaluate(self, const double *eta, const float *step, double *moved, float *residual) noexcept nogil:
        """Set moved = eta + step and the residuals there, and return the loss."""
        return 0

    cdef void weigh(self, const float *residual, float *weights) noexcept nogil:
        """Set each sample's second derivative."""


cdef class LogisticLoss(Loss):
    cdef const float[::1] sign

    def __init__(self, y, offset, training):
        super().__init__(offset, training)
        self.sign = self.pad((2 * y - 1) * training)

    cdef double evaluate(self, const double *eta, const float *step, double *moved, float *residual) noexcept nogil:
        return simd().logistic(eta, step, &self.sign[0], self.length, moved, residual) / self.n_samples

    cdef void weigh(self, const float *residual, float *weights) noexcept nogil:
        cdef int64_t i
        for i in range(self.length):
            weights[i] = fabsf(residual[i]) * (<float>1 - fabsf(residual[i]))


cdef class SquaredLoss(Loss):
    cdef const float[::1] y, training

    def __init__(self, y, offset, training):
        super().__init__(offset, training)
        self.y, self.training = self.pad(y), self.pad(training)

    cdef double evaluate(self, const double *eta, const float *step, double *moved, float *residual) noexcept nogil:
        cdef const float *y = &self.y[0]
        cdef const float *training = &self.training[0]
        cdef double sums[4]
        cdef double error
        cdef int64_t group, lane, i
        sums[:] = [0, 0, 0, 0]
        for group in range(self.length // 4):
            for lane in range(4):
                i = 4 * group + lane
                moved[i] = eta[i] + step[i]
                error = training[i] * (y[i] - moved[i])
                residual[i] = <float>error
                sums[lane] += error * error
        return (sums[0] + sums[1] + sums[2] + sums[3]) / (2 * self.n_samples)

    cdef void weigh(self, const float *residual, float *weights) noexcept nogil:
        cdef int64_t i
        for i in range(self.length):
            weights[i] = self.training[i]
