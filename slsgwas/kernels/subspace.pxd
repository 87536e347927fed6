from libc.stdint cimport int64_t

from slsgwas.kernels.graph cimport Graph
from slsgwas.kernels.penalty cimport Penalty
from slsgwas.kernels.primitives cimport Columns
from slsgwas.kernels.state cimport State


cdef class Subspace:
    cdef State state
    cdef Columns columns, images
    cdef Graph links
    cdef double *beta
    cdef int64_t newest, count, n_terms
    cdef float[:, ::1] directions, image_rows
    cdef double[:, ::1] scratch
    cdef void begin(self) noexcept nogil
    cdef void extend(self, int64_t first, int64_t count, const double *change) noexcept nogil
    cdef void extend_by_step(self, const double *theta_change) noexcept nogil
    cdef void drop_zeros(self) noexcept nogil
    cdef bint newton(self, const Penalty *penalty, double *factors) noexcept nogil
    cdef void leap(self, const Penalty *penalty) noexcept nogil


cdef double penalty_value(const Penalty *penalty, Graph links, const double *beta, int64_t count) noexcept nogil
