from libc.stdint cimport int32_t, int64_t


cdef class Laplacian:
    cdef int64_t[::1] offsets
    cdef int32_t[::1] starts
    cdef float[:, ::1] weights
    cdef double[::1] degrees
    cdef void product(self, int64_t first, int64_t count, const double *values, double *out) noexcept nogil
    cdef void add_row(self, int64_t j, float factor, int64_t first, int64_t count, float *out) noexcept nogil
