"""Tail probabilities of score statistics, where the normal ones are too thin or too thick.

A score is Σ x_i e_i for fixed x and independent residuals e. Its cumulant generating function K gives
the saddlepoint t, where K'(t) is the observed score, and Barndorff-Nielsen's r*, which is normal.
"""

import numpy as np

from libc.math cimport copysign, fabs, log, sqrt
from libc.stdint cimport int64_t, uintptr_t
from libc.string cimport memset

from slsgwas.kernels.primitives cimport Columns, simd

from slsgwas.kernels.primitives import aligned_zeros

cdef double REACH = 40  # the most that t x may be for any sample


cdef struct Cumulants:
    double value, slope, curvature


cdef double dot(const float *a, const float *b, int64_t length) noexcept nogil:
    cdef uintptr_t address = <uintptr_t>a
    cdef double product
    simd().dense_dots(&address, NULL, 1, b, length, &product)
    return product


cdef class Scores:
    """The distribution of a score. Vectors are laid out like the columns. Each thread needs its own."""

    cdef int64_t length
    cdef float[:, ::1] vectors  # x, and scratch space

    def __init__(self, int64_t length):
        self.length, self.vectors = length, aligned_zeros((5, length), np.float32)

    cdef Cumulants at(self, double t) noexcept nogil:
        return Cumulants(0, 0, 0)

    def correct(self, Columns columns, Columns terms, const double[:, ::1] shares, const float[::1] scale,
                const double[::1] variances, const double[::1] z):
        """For x = scale × (column − shares · terms): each r*, and t over its normal approximation."""
        result = np.empty((2, columns.count))
        cdef double[:, ::1] out = result
        cdef float *x = &self.vectors[0, 0]
        cdef double minus_one = -1, target, first, t, low, high, step, w
        cdef Cumulants k
        cdef int64_t j, i
        with nogil:
            for j in range(columns.count):
                memset(x, 0, self.length * sizeof(float))
                columns.add(j, 1, &minus_one, x)
                terms.add(0, terms.count, &shares[j, 0], x)
                simd().multiply(x, &scale[0], self.length, x)
                if z[j] > 0:  # so that the upper tail is wanted
                    simd().axpy(-2, x, x, self.length)
                target, first = fabs(z[j]) * sqrt(variances[j]), fabs(z[j]) / sqrt(variances[j])
                t, low, high = first, 0, max(REACH / sqrt(dot(x, x, self.length) / self.length), first)
                for i in range(60):  # Newton's method, within a bracket
                    k = self.at(t)
                    step = (target - k.slope) / max(k.curvature, 1e-9 * variances[j])
                    if fabs(step) < 0.02 * t or high - low < 1e-3 * t:
                        break
                    low, high = (t, high) if step > 0 else (low, t)
                    t = min(t + step, 3 * t) if low < t + step < high else min((low + high) / 2, 3 * t)
                step = step if fabs(step) < 0.02 * t else 0
                w = sqrt(max(2 * (t * target - k.value) + step * (target - k.slope), 1e-6))
                t += step
                # At the edge of the score's range the curvature vanishes, and the bound e^(-w²/2) holds.
                out[0, j] = copysign(w + log(max(t * sqrt(k.curvature), 0.4) / w) / w, z[j])
                out[1, j] = t / first
        return result


cdef class BernoulliScores(Scores):
    """Residuals y − μ of a logistic model. `members` is 1 for a sample that counts."""

    cdef double[:, ::1] etas
    cdef const float[::1] sign
    cdef double start

    def __init__(self, eta, members):
        super().__init__(len(eta))
        self.etas, self.sign = np.array([eta, eta], np.float64), -members
        self.start = simd().logistic(&self.etas[0, 0], &self.vectors[1, 0], &self.sign[0], self.length,
                                     &self.etas[1, 0], &self.vectors[4, 0])

    cdef Cumulants at(self, double t) noexcept nogil:
        cdef float *x = &self.vectors[0, 0]
        cdef float *step = &self.vectors[1, 0]
        cdef float *minus_risk = &self.vectors[2, 0]
        cdef float *product = &self.vectors[3, 0]
        memset(step, 0, self.length * sizeof(float))
        simd().axpy(<float>t, x, step, self.length)
        cdef double loss = simd().logistic(&self.etas[0, 0], step, &self.sign[0], self.length,
                                           &self.etas[1, 0], minus_risk)
        cdef double mean = -dot(x, &self.vectors[4, 0], self.length)
        simd().multiply(x, minus_risk, self.length, product)
        return Cumulants(
            loss - self.start - t * mean,
            -dot(x, minus_risk, self.length) - mean,
            max(-dot(x, product, self.length) - dot(product, product, self.length), 0.0),
        )


cdef class EmpiricalScores(Scores):
    """Residuals drawn from one distribution, whose K, K' and K'' are given on an even grid about 0."""

    cdef const double[:, ::1] table
    cdef double spacing

    def __init__(self, int64_t length, table, double spacing):
        super().__init__(length)
        self.table, self.spacing = table, spacing

    cdef Cumulants at(self, double t) noexcept nogil:
        cdef Cumulants k = Cumulants(0, 0, 0)
        cdef int64_t middle = self.table.shape[0] // 2, i, row
        cdef double x, off, curvature
        for i in range(self.length):
            x = self.vectors[0, i]
            row = <int64_t>min(max(t * x / self.spacing + middle + 0.5, 0.0), 2.0 * middle)
            off, curvature = t * x - (row - middle) * self.spacing, self.table[row, 2]
            k.value += self.table[row, 0] + off * (self.table[row, 1] + off * curvature / 2)
            k.slope += x * (self.table[row, 1] + off * curvature)
            k.curvature += x * x * curvature
        return k
