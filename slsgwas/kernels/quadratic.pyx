"""Coordinate descent on one block's quadratic model. It touches no sample."""

from libc.math cimport copysign, fabs

from slsgwas.kernels.penalty cimport downhill, slope
from slsgwas.kernels.primitives cimport primitives, simd

cdef int64_t MAX_PASSES = 200
cdef double OVERSHOOT = 0.85  # of a move, approached as the passes go on: tight LD converges slowly without


cdef inline void move(Quadratic *q, const primitives *vector, int64_t j, double target) noexcept nogil:
    vector.axpy(<float>(q.beta[j] - target), q.hessian + j * q.stride, q.pull, q.stride)
    q.beta[j] = target


cdef inline double relax(Quadratic *q, const primitives *vector, const Penalty *penalty, int64_t j,
                         double overshoot, double least) noexcept nogil:
    """Move a non-zero coefficient if its violation is above `least`, and return that violation."""
    cdef double beta = q.beta[j], curvature = q.hessian[j * q.stride + j], sloped = slope(penalty, beta)
    cdef double net = curvature - (penalty.concavity if sloped > 0 else 0)
    cdef double rate = (1 + overshoot) / net  # does not wait for the previous move
    cdef double off = q.pull[j] - copysign(sloped, beta), target = beta + rate * off
    if fabs(off) > least:
        if not (net > 0 and target * beta > 0 and (slope(penalty, target) > 0) == (sloped > 0)):
            target = downhill(penalty, beta, q.pull[j], curvature)
        move(q, vector, j, target)
    return fabs(off)


cdef void minimise(Quadratic *q, const Penalty *penalty, double tolerance) noexcept nogil:
    """Descend until no coefficient violates the optimality conditions by more than the tolerance."""
    cdef const primitives *vector = simd()
    cdef int64_t j, k, best, done, n_active, n_idle
    cdef double worst, strongest, overshoot
    for done in range(MAX_PASSES):
        n_active = n_idle = 0
        for j in range(q.size):
            q.active[n_active] = q.idle[n_idle] = j
            n_active += q.beta[j] != 0
            n_idle += q.beta[j] == 0
        worst, overshoot = 0, OVERSHOOT * done / (done + 3.0)
        for k in range(n_active):
            worst = max(worst, relax(q, vector, penalty, q.active[k], overshoot, 0.3 * tolerance))
        # The strongest SNP enters first, so under MCP it takes its locus wherever it lies.
        for _ in range(n_idle):
            best, strongest = -1, penalty.threshold + max(worst, 0.5 * tolerance)
            for k in range(n_idle):
                j = q.idle[k]
                if fabs(q.pull[j]) > strongest and q.beta[j] == 0:
                    best, strongest = j, fabs(q.pull[j])
            if best < 0:
                break
            move(q, vector, best, downhill(penalty, 0, q.pull[best], q.hessian[best * q.stride + best]))
            worst = max(worst, 0.5 * (strongest - penalty.threshold), 1.01 * tolerance)
        if worst <= tolerance:
            return
