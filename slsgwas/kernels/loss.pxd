from libc.stdint cimport int64_t


cdef class Loss:
    cdef readonly int64_t length
    cdef readonly double n_samples
    cdef const double[::1] offset
    cdef double evaluate(self, const double *eta, const float *step, double *moved, float *residual) noexcept nogil
    cdef void weigh(self, const float *residual, float *weights) noexcept nogil
