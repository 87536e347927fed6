from libc.stdint cimport int64_t

from slsgwas.kernels.penalty cimport Penalty


cdef struct Quadratic:
    int64_t size, stride
    float *hessian   # size rows of `stride` entries
    float *gradient  # at beta
    double *beta
    const double *factors  # of the penalty
    int64_t *active  # scratch space for lists of coefficients
    int64_t *idle


cdef void minimise(Quadratic *q, const Penalty *penalty, double tolerance) noexcept nogil
