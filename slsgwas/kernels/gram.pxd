from libc.stdint cimport int64_t

from slsgwas.kernels.primitives cimport Columns


cdef class Gram:
    cdef object ids
    cdef const int64_t[::1] starts
    cdef int64_t[::1] offsets
    cdef readonly int64_t n_blocks, widest
    cdef float[::1] entries
    cdef double[:, ::1] cross
    cdef const double[:, ::1] whitening
    cdef const float[::1] weights
    cdef double mean_weight
    cdef Columns columns, covariates
    cdef float *block(self, int64_t b) noexcept nogil
    cdef void whiten(self, const float *vector, double factor, double *raw, double *out) noexcept nogil


cdef inline int64_t stride_of(int64_t size) noexcept nogil:
    return (size + 15) // 16 * 16
