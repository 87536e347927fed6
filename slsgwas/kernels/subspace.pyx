"""Acceleration: a Newton step within the span of the last few sweeps' moves.

Each move is kept with its image in the linear predictor, so the step reads no genotypes
except those of coefficients that reach zero. Nearly parallel moves would magnify the images'
rounding errors until they fit the trait, so such a step is made from the genotypes.
"""

from libc.math cimport copysign, fabs
from libc.string cimport memcpy, memset

from slsgwas.kernels.penalty cimport scaled, slope, sparse_term
from slsgwas.kernels.primitives cimport STRIP, simd

cdef double INDEPENDENT = 1e-3  # the least share of a move's curvature that must be its own
cdef double LONGEST = 2  # for any coefficient; under separation the loss is flat, and sets no limit
cdef double ROUNDING = 6e-8  # of single precision
cdef double MOST_NOISE = 1e-5  # of the threshold, in a step made from images


cdef class Subspace:
    """Recent moves of the coefficients, with those of the unpenalised terms after the SNPs'.

    Its owner points `beta` at the coefficients, and `factors` at their penalty factors.
    """

    def __init__(self, State state, Columns columns, Laplacian laplacian):
        self.state, self.columns, self.laplacian, self.memory = state, columns, laplacian, Memory()
        self.n_terms = columns.count + state.covariates.count
        for d in range(DEPTH):
            self.directions[d] = self.memory.doubles(self.n_terms + STRIP)
            self.smoothed[d] = self.memory.doubles(self.n_terms)
            self.images[d] = <uintptr_t>self.memory.floats(state.length)
        for d in range(5):
            self.scratch[d] = self.memory.doubles(self.n_terms + STRIP)

    cdef void begin(self) noexcept nogil:
        """Start a new move in place of the oldest."""
        self.newest = self.count % DEPTH
        self.count += 1
        self.noise[self.newest] = 0
        self.stale |= 1 << self.newest
        memset(self.directions[self.newest], 0, self.n_terms * sizeof(double))
        memset(<float *>self.images[self.newest], 0, self.state.length * sizeof(float))

    cdef void extend(self, int64_t first, int64_t count, const double *change) noexcept nogil:
        """Add a change of some coefficients to the newest move."""
        cdef double size = 0
        cdef int64_t j
        for j in range(count):
            self.directions[self.newest][first + j] += change[j]
            size += fabs(change[j])
        self.noise[self.newest] += ROUNDING * size
        self.stale |= 1 << self.newest

    cdef void extend_by_step(self, const double *theta_change) noexcept nogil:
        """Add the state's step, and the change of the unpenalised terms in it."""
        self.extend(self.columns.count, self.state.covariates.count, theta_change)
        simd().axpy(1, self.state.step, <float *>self.images[self.newest], self.state.length)

    cdef void drop_zeros(self) noexcept nogil:
        """Take coefficients that are now zero out of every move."""
        cdef double *change = self.scratch[0]
        cdef int64_t d, j
        for d in range(min(self.count, DEPTH)):
            for j in range(self.columns.count):
                change[j] = 0
                if self.beta[j] == 0 and self.directions[d][j] != 0:
                    change[j] = -self.directions[d][j]
                    self.directions[d][j] = 0
                    self.stale |= 1 << d
            self.columns.add(0, self.columns.count, change, <float *>self.images[d])

    cdef bint newton(self, const Penalty *penalty, double *shares) noexcept nogil:
        """How much of each move the Newton step takes. False if it takes none."""
        cdef double hessian[DEPTH][DEPTH]
        cdef double gradient[DEPTH]
        cdef double own[DEPTH]
        cdef double direction[DEPTH]
        cdef double curved[DEPTH]
        cdef int64_t a, b, c, d, j, used = min(self.count, DEPTH)
        cdef double beta, sloped, ratio
        cdef int64_t count = self.columns.count
        cdef Penalty scaled_penalty
        memset(hessian, 0, sizeof(hessian))
        memset(gradient, 0, sizeof(gradient))
        self.state.weigh()
        simd().dense_dots(self.images, NULL, used, self.state.residual, self.state.length, gradient)
        simd().cross_dots(self.images, 0, used, self.state.weights, self.state.length, hessian[0], DEPTH)
        for a in range(used):
            gradient[a] /= self.state.loss.n_samples
            gradient[a] -= self.state.prior_product(self.directions[a] + count, &self.state.theta[0])
            for b in range(a + 1):
                hessian[a][b] /= self.state.loss.n_samples
                hessian[a][b] += self.state.prior_product(self.directions[a] + count, self.directions[b] + count)
                hessian[b][a] = hessian[a][b]
            own[a] = hessian[a][a]
            if penalty.smoothing and self.stale >> a & 1:
                self.laplacian.product(0, self.columns.count, self.directions[a], self.smoothed[a])
        self.stale = 0
        for j in range(self.columns.count):
            beta = self.beta[j]
            if beta == 0:
                continue
            scaled_penalty = scaled(penalty, self.factors[j])
            sloped = slope(&scaled_penalty, beta)
            for a in range(DEPTH):
                direction[a] = self.directions[a][j]
                ratio = scaled_penalty.ridge * direction[a] + penalty.smoothing * self.smoothed[a][j]
                gradient[a] -= copysign(sloped, beta) * direction[a] + beta * ratio
                curved[a] = ratio - (penalty.concavity if sloped > 0 else 0) * direction[a]
            for a in range(DEPTH):
                for b in range(DEPTH):
                    hessian[a][b] += direction[a] * curved[b]
        # Gauss-Jordan elimination, newest first, leaving out moves that add no curvature.
        memset(shares, 0, DEPTH * sizeof(double))
        for d in range(used):
            a = (self.newest - d + DEPTH) % DEPTH
            if hessian[a][a] > INDEPENDENT * own[a] > 0:
                shares[a] = 1
                for b in range(used):
                    if b != a:
                        ratio = hessian[b][a] / hessian[a][a]
                        gradient[b] -= ratio * gradient[a]
                        for c in range(used):
                            hessian[b][c] -= ratio * hessian[a][c]
        d = 0
        for a in range(used):
            if shares[a]:
                shares[a] = gradient[a] / hessian[a][a]
                d += 1
        return d > 0

    cdef double penalty_rise(self, const Penalty *penalty, const double *old, const double *new) noexcept nogil:
        """The penalty at the new coefficients, less that at the old."""
        cdef double *middle = self.scratch[3]
        cdef double *smoothed = self.scratch[4]
        cdef double rise = 0
        cdef Penalty own
        cdef int64_t j
        for j in range(self.columns.count):
            middle[j] = 0.5 * (old[j] + new[j])
        if penalty.smoothing:
            self.laplacian.product(0, self.columns.count, middle, smoothed)
        for j in range(self.columns.count):
            if new[j] != old[j]:
                own = scaled(penalty, self.factors[j])
                rise += sparse_term(&own, new[j]) - sparse_term(&own, old[j])
                rise += (new[j] - old[j]) * (own.ridge * middle[j] + penalty.smoothing * smoothed[j])
        return rise

    cdef void accelerate(self, const Penalty *penalty) noexcept nogil:
        """Take the Newton step, or a part of it, if that lowers the objective."""
        cdef double shares[DEPTH]
        cdef double *change = self.scratch[0]
        cdef double *overshoot = self.scratch[1]
        cdef double *trial = self.scratch[2]
        cdef int64_t count = self.columns.count, j, d
        cdef double noise, longest, rise
        self.drop_zeros()
        if not self.newton(penalty, shares):
            return
        for _ in range(3):
            longest = LONGEST
            for j in range(self.n_terms):
                change[j] = 0
                for d in range(DEPTH):
                    change[j] += shares[d] * self.directions[d][j]
                longest = max(longest, fabs(change[j]))
            if longest > LONGEST:
                for j in range(self.n_terms):
                    change[j] *= LONGEST / longest
                for d in range(DEPTH):
                    shares[d] *= LONGEST / longest
            for j in range(count):  # a coefficient stops at zero
                trial[j], overshoot[j] = self.beta[j] + change[j], 0
                if trial[j] * self.beta[j] < 0:
                    overshoot[j], change[j], trial[j] = -trial[j], -self.beta[j], 0
            self.state.clear_step()
            noise = 0
            for d in range(DEPTH):
                noise += fabs(shares[d]) * self.noise[d]
            if noise < MOST_NOISE * penalty.threshold:
                simd().dense_add(self.images, NULL, DEPTH, shares, self.state.length, self.state.step)
                self.columns.add(0, count, overshoot, self.state.step)
            else:
                self.columns.add(0, count, change, self.state.step)
                self.state.covariates.add(0, self.n_terms - count, change + count, self.state.step)
                noise = 0
            rise = self.penalty_rise(penalty, self.beta, trial) + self.state.prior_rise(change + count)
            if self.state.try_step(rise):
                memcpy(self.beta, trial, count * sizeof(double))
                for j in range(count, self.n_terms):
                    self.state.theta[j - count] += change[j]
                self.noise[self.newest] += noise
                self.extend(0, count, change)
                self.extend_by_step(change + count)
                return
            for d in range(DEPTH):
                shares[d] *= 0.35
