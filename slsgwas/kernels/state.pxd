from libc.stdint cimport int64_t

from slsgwas.kernels.loss cimport Loss
from slsgwas.kernels.primitives cimport Columns


cdef class State:
    cdef readonly Loss loss
    cdef readonly Columns covariates
    cdef readonly double value
    cdef int64_t length
    cdef double[::1] theta
    cdef const double[::1] precision
    cdef double[:, ::1] etas
    cdef float[:, ::1] vectors
    cdef double *eta
    cdef double *trial_eta
    cdef float *residual
    cdef float *trial_residual
    cdef float *step
    cdef float *weights
    cdef double prior_product(self, const double *u, const double *v) noexcept nogil
    cdef double prior_rise(self, const double *change) noexcept nogil
    cdef void clear_step(self) noexcept nogil
    cdef bint try_step(self, double penalty_change) noexcept nogil
    cdef double weigh(self) noexcept nogil
