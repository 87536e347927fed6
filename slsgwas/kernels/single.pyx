"""One regression per predictor, with covariates, on the samples that have a value for it."""

import numpy as np

from libc.math cimport NAN, erfc, fabs, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from slsgwas.kernels.primitives cimport Columns, simd

from slsgwas.kernels.primitives import aligned_zeros, row_addresses

cdef enum Status:
    CONVERGED, UNTESTABLE, DIVERGED

cdef double SETTLED = 2e-3  # a step that moves the linear predictor less is the last
cdef double LONGEST_STEP = 3
cdef double REDUNDANT = 1e-5  # of a term's information, left after the earlier terms
cdef int MOST_STEPS = 20, MOST_FIRTH_STEPS = 100


def normal_p(const double[::1] z):
    """Two-sided p-values, never rounded down to 0. NaN stays NaN."""
    result = np.empty(z.shape[0])
    cdef double[::1] out = result
    cdef int64_t j
    for j in range(z.shape[0]):
        out[j] = erfc(fabs(z[j]) * 0.7071067811865476)
    return np.maximum(result, 5e-324)


cdef class Regressions:
    """Newton's method from the covariates-only fit, with the predictor as the last term.

    Vectors are laid out like the columns. For a binary trait, `response` is 1 for a case and
    -1 for a control, and `offset` is that fit's linear predictor. For a quantitative one,
    `response` is its residuals and `offset` is None. `training` marks the samples that count.
    """

    cdef Columns terms
    cdef int64_t size, length, rank
    cdef const float[::1] response, offset, training
    cdef float[:, ::1] vectors
    cdef float *x
    cdef float *called
    cdef float *sign
    cdef float *eta
    cdef float *residual
    cdef float *weight
    cdef float *leverage
    cdef float *null_residual
    cdef float *null_weight
    cdef double[:, ::1] information, null_information
    cdef double[::1] score, coefficients, step
    cdef double error  # the standard error of the last coefficient
    cdef Columns helpers

    def __init__(self, covariates, response, offset, training):
        self.size, self.length = len(covariates) + 1, covariates.shape[1]
        self.response, self.offset, self.training = response, offset, training
        vectors = aligned_zeros((9, self.length), np.float32)
        self.vectors = vectors
        self.x, self.called, self.residual = &self.vectors[0, 0], &self.vectors[1, 0], &self.vectors[2, 0]
        self.sign, self.eta, self.weight = &self.vectors[3, 0], &self.vectors[4, 0], &self.vectors[5, 0]
        self.leverage = &self.vectors[6, 0]
        self.null_residual, self.null_weight = &self.vectors[7, 0], &self.vectors[8, 0]
        addresses = np.append(row_addresses(covariates), row_addresses(vectors)[0])
        self.terms = Columns(addresses, None, self.length, covariates)
        self.helpers = Columns(row_addresses(vectors)[1:3], None, self.length, vectors)
        self.information, self.null_information = np.zeros((2, self.size, self.size))
        self.score, self.coefficients, self.step = np.zeros((3, self.size))
        if offset is not None:
            with nogil:
                simd().risks(&self.offset[0], &self.response[0], self.length, self.null_residual, self.null_weight)
                self.inform(self.null_weight, 0)
                self.null_information[:] = self.information

    def fit(self, Columns values, Columns called, const double[::1] peaks, double[:, :] out):
        """Fill each column's row of `out`: samples, effect, standard error, Firth, degrees of freedom."""
        cdef int64_t j, last = self.size - 1
        cdef double one = 1, count
        cdef Status status
        with nogil:
            for j in range(values.count):
                memset(self.x, 0, 2 * self.length * sizeof(float))  # and `called`
                values.add(j, 1, &one, self.x)
                called.add(j, 1, &one, self.called)
                self.helpers.dots(0, 1, &self.training[0], &count)
                simd().multiply(self.called, &self.response[0], self.length, self.sign)
                out[j, 0], out[j, 3] = count, 0
                if self.offset is None:
                    status = self.least_squares(count)
                else:
                    status = self.maximise(peaks[j], False)
                    if status == DIVERGED:
                        out[j, 3] = 1
                        status = self.maximise(peaks[j], True)
                out[j, 1] = self.coefficients[last] if status == CONVERGED else NAN
                out[j, 2] = self.error if status == CONVERGED else NAN
                out[j, 4] = count - self.rank

    cdef void inform(self, const float *weight, int64_t first) noexcept nogil:
        """The lower triangle of the information matrix, from one row on."""
        simd().cross_dots(&self.terms.addresses[0], first, self.size, weight, self.length,
                          &self.information[0, 0], self.size)

    cdef bint factorise(self) noexcept nogil:
        """Cholesky's factor in place, with its diagonal inverted, or 0 for a redundant term.

        False if the predictor is redundant.
        """
        cdef int64_t a, b, k
        cdef double value, noise = 1e-7 * self.information[0, 0]  # the intercept's
        self.rank = 0
        for a in range(self.size):
            for b in range(a + 1):
                value = self.information[a, b]
                for k in range(b):
                    value -= self.information[a, k] * self.information[b, k]
                if b < a:
                    self.information[a, b] = value * self.information[b, b]
                elif value > REDUNDANT * self.information[a, a] + noise:
                    self.information[a, a] = 1 / sqrt(value)
                    self.rank += 1
                else:
                    self.information[a, a] = 0
        return self.information[self.size - 1, self.size - 1] > 0

    cdef double solve(self, const float *residual) noexcept nogil:
        """Set Newton's step, and return its squared length in standard errors."""
        cdef int64_t a, k
        cdef double length = 0
        self.terms.dots(0, self.size, residual, &self.step[0])
        for a in range(self.size):
            for k in range(a):
                self.step[a] -= self.information[a, k] * self.step[k]
            self.step[a] *= self.information[a, a]
            length += self.step[a] * self.step[a]
        for a in range(self.size - 1, -1, -1):
            for k in range(a + 1, self.size):
                self.step[a] -= self.information[k, a] * self.step[k]
            self.step[a] *= self.information[a, a]
        return length

    cdef Status least_squares(self, double count) noexcept nogil:
        cdef double squares
        simd().multiply(self.called, &self.training[0], self.length, self.weight)
        self.inform(self.weight, 0)
        if not self.factorise() or count <= self.rank:
            return UNTESTABLE
        memcpy(self.residual, self.sign, self.length * sizeof(float))
        self.solve(self.residual)
        self.coefficients[:] = self.step
        memset(self.eta, 0, self.length * sizeof(float))
        self.terms.add(0, self.size, &self.step[0], self.eta)
        simd().multiply(self.eta, self.weight, self.length, self.eta)
        simd().axpy(-1, self.eta, self.residual, self.length)
        self.helpers.dots(1, 1, self.residual, &squares)
        self.error = sqrt(squares / (count - self.rank)) * self.information[self.size - 1, self.size - 1]
        return CONVERGED if squares > 0 else UNTESTABLE

    cdef Status maximise(self, double peak, bint firth) noexcept nogil:
        cdef int64_t a, steps, last = self.size - 1
        cdef double length, reach
        self.coefficients[:] = 0
        for steps in range(MOST_FIRTH_STEPS if firth else MOST_STEPS):
            if steps == 0:  # a guess that overlooks the missing values
                self.information[:] = self.null_information
                self.inform(self.null_weight, last)
            else:
                memcpy(self.eta, &self.offset[0], self.length * sizeof(float))
                self.terms.add(0, self.size, &self.coefficients[0], self.eta)
                simd().risks(self.eta, self.sign, self.length, self.residual, self.weight)
                self.inform(self.weight, 0)
            if not self.factorise():
                return UNTESTABLE if steps < 2 else DIVERGED
            self.error = self.information[last, last]
            if firth and steps:
                self.add_firth_terms()
            length = self.solve(self.residual if steps else self.null_residual)
            reach = fabs(self.step[last]) * peak
            for a in range(self.size):
                self.coefficients[a] += self.step[a] * min(1.0, LONGEST_STEP / reach)
            if steps and reach < SETTLED * (0.1 if firth else 1) and length < 1e-3:
                return CONVERGED
        return DIVERGED

    cdef void add_firth_terms(self) noexcept nogil:
        """Firth's penalty acts as each sample's leverage in extra samples, half of them cases."""
        cdef int64_t a, b, k, i
        memset(self.leverage, 0, self.length * sizeof(float))
        for a in range(self.size):  # row a of the factor's inverse
            for b in range(a, -1, -1):
                self.score[b] = b == a
                for k in range(b + 1, a + 1):
                    self.score[b] -= self.score[k] * self.information[k, b]
                self.score[b] *= self.information[b, b]
            memset(self.eta, 0, self.length * sizeof(float))
            self.terms.add(0, a + 1, &self.score[0], self.eta)
            simd().multiply(self.eta, self.eta, self.length, self.eta)
            simd().axpy(1, self.eta, self.leverage, self.length)
        simd().multiply(self.leverage, self.weight, self.length, self.leverage)
        for i in range(self.length):
            self.residual[i] += self.leverage[i] * (self.residual[i] - <float>0.5 * self.sign[i])
            self.weight[i] += self.leverage[i] * self.weight[i]
        self.inform(self.weight, 0)
        self.factorise()
