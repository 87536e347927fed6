from libc.stdint cimport int32_t, int64_t


cdef class Graph:
    cdef const int64_t[::1] offsets
    cdef const int32_t[::1] neighbours
    cdef const float[::1] weights
    cdef readonly const double[::1] degrees  # each row's sum of absolute weights
    cdef list lookups  # spare arrays of -1 for each node, which threads borrow
