"""Scratch space for kernels that are set up at every λ1, where NumPy arrays would cost too much."""

from libc.stdint cimport uintptr_t
from libc.stdlib cimport calloc, free


cdef class Memory:
    """Gives out zeroed pieces that start on a cache line, and last as long as it does."""

    cdef void *take(self, int64_t size) except NULL:
        assert self.count < MOST_PIECES
        cdef void *piece = calloc(size + 64, 1)
        if piece == NULL:
            raise MemoryError
        self.pieces[self.count] = piece
        self.count += 1
        return <char *>piece + 64 - <uintptr_t>piece % 64

    cdef double *doubles(self, int64_t count) except NULL:
        return <double *>self.take(count * sizeof(double))

    cdef float *floats(self, int64_t count) except NULL:
        return <float *>self.take(count * sizeof(float))

    cdef int64_t *integers(self, int64_t count) except NULL:
        return <int64_t *>self.take(count * sizeof(int64_t))

    def __dealloc__(self):
        for index in range(self.count):
            free(self.pieces[index])
