"""Coordinate descent on one block's quadratic model. It touches no sample."""

from libc.math cimport copysign, fabs

from slsgwas.kernels.penalty cimport coordinate_minimum, scaled, slope
from slsgwas.kernels.primitives cimport primitives, simd

cdef int64_t MAX_PASSES = 200
cdef double OVERSHOOT = 0.85  # of a move, approached as the passes go on: tight LD converges slowly without


cdef inline void move(Quadratic *q, const primitives *vector, int64_t j, double target) noexcept nogil:
    vector.axpy(<float>(q.beta[j] - target), q.hessian + j * q.stride, q.gradient, q.stride)
    q.beta[j] = target


cdef inline double relax(Quadratic *q, const primitives *vector, const Penalty *penalty, int64_t j,
                         double overshoot, double least) noexcept nogil:
    """Move a non-zero coefficient if its violation is above `least`, and return that violation."""
    cdef double beta = q.beta[j], curvature = q.hessian[j * q.stride + j], sloped = slope(penalty, beta)
    cdef double net = curvature - (penalty.concavity if sloped > 0 else 0)
    cdef double rate = (1 + overshoot) / net  # does not wait for the previous move
    cdef double off = q.gradient[j] - copysign(sloped, beta), target = beta + rate * off
    if fabs(off) > least:
        if not (net > 0 and target * beta > 0 and (slope(penalty, target) > 0) == (sloped > 0)):
            target = coordinate_minimum(penalty, beta, q.gradient[j], curvature)
        move(q, vector, j, target)
    return fabs(off)


cdef void minimise(Quadratic *q, const Penalty *penalty, double tolerance) noexcept nogil:
    """Descend until no coefficient violates the optimality conditions by more than the tolerance."""
    cdef const primitives *vector = simd()
    cdef int64_t j, k, best, done, n_active, n_idle
    cdef double worst, excess, largest, overshoot
    cdef Penalty own
    for done in range(MAX_PASSES):
        n_active = n_idle = 0
        for j in range(q.size):
            q.active[n_active] = q.idle[n_idle] = j
            n_active += q.beta[j] != 0
            n_idle += q.beta[j] == 0
        worst, overshoot = 0, OVERSHOOT * done / (done + 3.0)
        for k in range(n_active):
            own = scaled(penalty, q.factors[q.active[k]])
            worst = max(worst, relax(q, vector, &own, q.active[k], overshoot, 0.3 * tolerance))
        # The strongest SNP enters first, so under MCP it takes its locus wherever it lies.
        for _ in range(n_idle):
            best, largest = -1, max(worst, 0.5 * tolerance)
            for k in range(n_idle):
                j = q.idle[k]
                excess = fabs(q.gradient[j]) - penalty.threshold * q.factors[j]
                if excess > largest and q.beta[j] == 0:
                    best, largest = j, excess
            if best < 0:
                break
            own = scaled(penalty, q.factors[best])
            move(q, vector, best, coordinate_minimum(&own, 0, q.gradient[best], q.hessian[best * (q.stride + 1)]))
            worst = max(worst, 0.5 * largest, 1.01 * tolerance)
        if worst <= tolerance:
            return
