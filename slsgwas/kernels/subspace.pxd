from libc.stdint cimport int64_t, uintptr_t

from slsgwas.kernels.laplacian cimport Laplacian
from slsgwas.kernels.memory cimport Memory
from slsgwas.kernels.penalty cimport Penalty
from slsgwas.kernels.primitives cimport Columns
from slsgwas.kernels.state cimport State

cdef enum:
    DEPTH = 4


cdef class Subspace:
    cdef State state
    cdef Columns columns
    cdef Laplacian laplacian
    cdef double *beta
    cdef const double *factors
    cdef int64_t newest, count, n_terms
    cdef Memory memory
    cdef double *directions[DEPTH]
    cdef double *smoothed[DEPTH]  # the Laplacian times each move
    cdef uintptr_t images[DEPTH]
    cdef double *scratch[5]
    cdef double noise[DEPTH]  # a bound on each image's rounding error
    cdef unsigned stale  # a bit for each move whose `smoothed` is out of date
    cdef void begin(self) noexcept nogil
    cdef void extend(self, int64_t first, int64_t count, const double *change) noexcept nogil
    cdef void extend_by_step(self, const double *theta_change) noexcept nogil
    cdef void drop_zeros(self) noexcept nogil
    cdef bint newton(self, const Penalty *penalty, double *shares) noexcept nogil
    cdef double penalty_rise(self, const Penalty *penalty, const double *old, const double *new) noexcept nogil
    cdef void accelerate(self, const Penalty *penalty) noexcept nogil
