from libc.stdint cimport int8_t, int64_t, uint8_t

from slsgwas.kernels.primitives cimport Columns


cdef struct Work:  # space for filling a block
    float *column
    double *raw
    double *products
    int8_t *vectors
    uint8_t *tables


cdef class Gram:
    cdef const int8_t[::1] levels
    cdef double total_level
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
    cdef void add_rows(self, int64_t b, const int64_t *new, int64_t count, int64_t width, Work *work) noexcept nogil
    cdef void multiply_calls(self, int64_t first, const int64_t *new, int64_t count, int64_t width,
                             Work *work) noexcept nogil
    cdef void whiten(self, const float *vector, double factor, double *raw, double *out) noexcept nogil


cdef inline int64_t stride_of(int64_t size) noexcept nogil:
    return (size + 15) // 16 * 16
