"""The solver: block coordinate descent on a working set of columns.

A sweep visits each block once. It takes the block's exact gradient, minimises a quadratic
model by coordinate descent, and keeps the move only if the true objective falls. The Gram
matrix only shapes the moves, so it may be stale without changing the answer.
"""

import numpy as np

from libc.math cimport fabs, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from slsgwas.kernels.gram cimport Gram, stride_of
from slsgwas.kernels.laplacian cimport Laplacian
from slsgwas.kernels.memory cimport Memory
from slsgwas.kernels.penalty cimport Penalty, scaled, sparse_term, violation
from slsgwas.kernels.primitives cimport STRIP, Columns, simd
from slsgwas.kernels.quadratic cimport Quadratic, minimise
from slsgwas.kernels.state cimport State
from slsgwas.kernels.subspace cimport Subspace

cdef double JITTER = 1e-5  # keeps the model convex along identical or constant columns
cdef double UNPENALISED_WEIGHT = 4  # the unpenalised terms meet a tolerance this much tighter
cdef double INNER_TOLERANCE = 0.3  # of the tolerance: once one block moves, the others aim below it
cdef double REDUCTION = 0.1  # of a block's violation, at each visit


cdef class Solver:
    """Starts from `beta`, and updates its own `coefficients` and the state in place."""

    cdef State state
    cdef Gram gram
    cdef Laplacian laplacian
    cdef Columns columns
    cdef Subspace subspace
    cdef Penalty penalty
    cdef Quadratic model
    cdef readonly object coefficients
    cdef double[::1] beta  # with zeros behind, for the last strip of the Laplacian
    cdef const double[::1] factors  # of the penalty
    cdef Memory memory
    cdef double *gradient     # of the smooth terms, for the current block
    cdef double *shrinkage    # the part of it that comes from the ridge and the Laplacian
    cdef double *new_shrinkage
    cdef double *change
    cdef double *basis_gradient  # along the whitened covariates
    cdef double *theta_change
    cdef double tolerance

    def __init__(self, State state, Gram gram, Laplacian laplacian, beta, factors, penalty, double tolerance):
        self.state, self.gram, self.laplacian = state, gram, laplacian
        self.beta = padded = np.zeros(len(beta) + STRIP)
        self.coefficients = padded[: len(beta)]
        self.coefficients[:] = beta
        self.columns, self.factors, self.tolerance = gram.columns, factors, tolerance
        self.penalty = Penalty(penalty.threshold, penalty.concavity, penalty.ridge, penalty.smoothing)
        self.subspace = Subspace(state, self.columns, laplacian)
        self.subspace.beta, self.subspace.factors = &self.beta[0], &self.factors[0]
        cdef Memory memory = Memory()
        cdef int64_t width = max(gram.widest, state.covariates.count), stride = stride_of(gram.widest)
        self.memory, self.gradient, self.change = memory, memory.doubles(width), memory.doubles(width)
        self.shrinkage, self.new_shrinkage = memory.doubles(width), memory.doubles(width)
        self.basis_gradient, self.theta_change = memory.doubles(width), memory.doubles(width)
        self.model.beta, self.model.gradient = memory.doubles(width), memory.floats(stride)
        self.model.active, self.model.idle = memory.integers(width), memory.integers(width)
        self.model.hessian = memory.floats(gram.widest * stride)

    def objective(self):
        cdef Memory memory = Memory()
        cdef double *zeros = memory.doubles(self.columns.count)
        cdef double prior = self.state.prior_product(&self.state.theta[0], &self.state.theta[0]) / 2
        return self.state.value + prior + self.subspace.penalty_rise(&self.penalty, zeros, &self.beta[0])

    def extrapolate(self, const double[::1] beta_trend, const double[::1] theta_trend):
        """Go on in the direction that the path has been taking, as far as that helps."""
        with nogil:
            self.state.clear_step()
            self.columns.add(0, self.columns.count, &beta_trend[0], self.state.step)
            self.state.covariates.add(0, theta_trend.shape[0], &theta_trend[0], self.state.step)
            self.subspace.begin()
            self.subspace.extend(0, self.columns.count, &beta_trend[0])
            self.subspace.extend_by_step(&theta_trend[0])
            self.subspace.accelerate(&self.penalty)

    def run(self, int64_t most):
        """Sweep until a sweep finds every column optimal: the sweeps made, and whether one did."""
        cdef bint optimal = False
        cdef int64_t sweeps = 0
        with nogil:
            while sweeps < most and not optimal:
                sweeps += 1
                optimal = self.sweep()
                if not optimal:
                    self.subspace.accelerate(&self.penalty)
        return sweeps, optimal

    cdef bint sweep(self) noexcept nogil:
        cdef double mean_weight = max(self.state.weigh(), 1e-12), worst
        cdef bint optimal = True
        cdef int64_t b
        self.subspace.begin()
        for b in range(self.gram.n_blocks):
            worst = self.take_gradient(b)
            if not worst <= self.tolerance * (1 if optimal else INNER_TOLERANCE):
                optimal = False
                self.descend(b, mean_weight / self.gram.mean_weight, REDUCTION * max(worst, 2 * self.tolerance))
        return optimal

    cdef void shrink(self, int64_t first, int64_t size, double *out) noexcept nogil:
        """The gradient of the ridge and the Laplacian."""
        cdef int64_t j
        if self.penalty.smoothing:
            self.laplacian.product(first, size, &self.beta[0], out)
        else:
            memset(out, 0, size * sizeof(double))
        for j in range(size):
            out[j] = -self.penalty.smoothing * out[j] - self.penalty.ridge * self.factors[first + j] * self.beta[first + j]

    cdef double take_gradient(self, int64_t b) noexcept nogil:
        """Take block b's gradient, and return its worst violation."""
        cdef int64_t first = self.gram.starts[b], size = self.gram.starts[b + 1] - first, j, k
        cdef int64_t rank = self.gram.cross.shape[1]
        cdef double share = 1 / self.state.loss.n_samples, worst = 0, gradient
        cdef Penalty own
        self.gram.whiten(self.state.residual, share, self.change, self.basis_gradient)
        for k in range(rank):
            self.basis_gradient[k] -= self.state.prior_product(&self.gram.whitening[k, 0], &self.state.theta[0])
            worst += self.basis_gradient[k] * self.basis_gradient[k]
        worst = UNPENALISED_WEIGHT * sqrt(worst * self.gram.mean_weight)
        self.columns.dots(first, size, self.state.residual, self.gradient)
        self.shrink(first, size, self.shrinkage)
        for j in range(size):
            gradient = share * self.gradient[j] + self.shrinkage[j]
            for k in range(rank):
                gradient -= self.gram.cross[first + j, k] * self.basis_gradient[k]
            self.gradient[j] = gradient
            own = scaled(&self.penalty, self.factors[first + j])
            worst = max(worst, violation(&own, self.beta[first + j], gradient))
        return worst

    cdef void build_model(self, int64_t b, double scale) noexcept nogil:
        cdef int64_t first = self.gram.starts[b], size = self.gram.starts[b + 1] - first
        cdef int64_t stride = stride_of(size), j
        cdef float *row
        self.model.size, self.model.stride, self.model.factors = size, stride, &self.factors[first]
        memcpy(self.model.beta, &self.beta[first], size * sizeof(double))
        memset(self.model.hessian, 0, size * stride * sizeof(float))
        simd().axpy(<float>scale, self.gram.block(b), self.model.hessian, size * stride)
        for j in range(size):
            row = self.model.hessian + j * stride
            self.model.gradient[j] = <float>self.gradient[j]
            row[j] = <float>(max(row[j], 0) + JITTER * scale * self.gram.mean_weight
                             + self.penalty.ridge * self.factors[first + j])
            if self.penalty.smoothing:
                self.laplacian.add_row(first + j, <float>self.penalty.smoothing, first, size, row)

    cdef void descend(self, int64_t b, double scale, double tolerance) noexcept nogil:
        """Move block b and the unpenalised terms, assuming more curvature until the objective falls."""
        cdef int64_t first = self.gram.starts[b], size = self.gram.starts[b + 1] - first, j, k
        cdef int64_t n_covariates = self.state.covariates.count
        cdef double *beta = &self.beta[first]
        cdef double *other = self.model.beta
        cdef double penalty_change, along
        cdef Penalty own
        for _ in range(20):
            self.build_model(b, scale)
            minimise(&self.model, &self.penalty, tolerance)
            for j in range(size):
                self.change[j] = other[j] - beta[j]
                beta[j], other[j] = other[j], beta[j]
            self.shrink(first, size, self.new_shrinkage)
            penalty_change = 0
            for j in range(size):
                if self.change[j] != 0:
                    own = scaled(&self.penalty, self.factors[first + j])
                    penalty_change += (
                        sparse_term(&own, beta[j]) - sparse_term(&own, other[j])
                        - 0.5 * self.change[j] * (self.shrinkage[j] + self.new_shrinkage[j])
                    )
            memset(self.theta_change, 0, n_covariates * sizeof(double))
            for k in range(self.gram.cross.shape[1]):
                along = self.basis_gradient[k] / scale
                for j in range(size):
                    along -= self.gram.cross[first + j, k] * self.change[j]
                for j in range(n_covariates):
                    self.theta_change[j] += along * self.gram.whitening[k, j]
            self.state.clear_step()
            self.columns.add(first, size, self.change, self.state.step)
            self.state.covariates.add(0, n_covariates, self.theta_change, self.state.step)
            if self.state.try_step(penalty_change + self.state.prior_rise(self.theta_change)):
                for j in range(n_covariates):
                    self.state.theta[j] += self.theta_change[j]
                self.subspace.extend(first, size, self.change)
                self.subspace.extend_by_step(self.theta_change)
                return
            memcpy(beta, other, size * sizeof(double))
            scale *= 3
