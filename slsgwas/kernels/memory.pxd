from libc.stdint cimport int64_t

cdef enum:
    MOST_PIECES = 32


cdef class Memory:
    cdef void *pieces[MOST_PIECES]
    cdef int count
    cdef void *take(self, int64_t size) except NULL
    cdef double *doubles(self, int64_t count) except NULL
    cdef float *floats(self, int64_t count) except NULL
    cdef int64_t *integers(self, int64_t count) except NULL
