"""Coordinate descent on one block's quadratic model. It touches no sample."""

from libc.math cimport fabs

from slsgwas.kernels.penalty cimport downhill, violation
from slsgwas.kernels.primitives cimport simd

cdef int64_t MAX_PASSES = 200


cdef inline void move(Quadratic *q, const Penalty *penalty, int64_t j) noexcept nogil:
    cdef const float *row = q.hessian + j * q.stride
    cdef double target = downhill(penalty, q.beta[j], q.pull[j], row[j])
    simd().axpy(<float>(q.beta[j] - target), row, q.pull, q.stride)
    q.beta[j] = target


cdef void minimise(Quadratic *q, const Penalty *penalty, double tolerance) noexcept nogil:
    """Descend until no coefficient violates the optimality conditions by more than the tolerance."""
    cdef int64_t j, best
    cdef double worst, off, strongest
    for _ in range(MAX_PASSES):
        worst = 0
        for j in range(q.size):
            if q.beta[j] != 0:
                off = violation(penalty, q.beta[j], q.pull[j])
                if off > 0.3 * tolerance:
                    worst = max(worst, off)
                    move(q, penalty, j)
        # The strongest SNP enters first, so under MCP it takes its locus wherever it lies.
        for _ in range(q.size):
            best, strongest = -1, penalty.threshold + max(worst, 0.5 * tolerance)
            for j in range(q.size):
                if fabs(q.pull[j]) > strongest and q.beta[j] == 0:
                    best, strongest = j, fabs(q.pull[j])
            if best < 0:
                break
            move(q, penalty, best)
            worst = max(worst, 0.5 * (strongest - penalty.threshold), 1.01 * tolerance)
        if worst <= tolerance:
            return
