from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint64_t, uintptr_t


cdef extern from "primitives.h" nogil:
    enum: CHUNK
    enum: STRIP
    enum: DOSAGE_UNIT
    enum: NO_DOSAGE

    ctypedef void (*dots_fn)(
        const uintptr_t *, const float *, int64_t, const float *, int64_t, double *
    ) noexcept nogil
    ctypedef void (*add_fn)(
        const uintptr_t *, const float *, int64_t, const double *, int64_t, float *
    ) noexcept nogil
    ctypedef void (*byte_dots_fn)(
        const uintptr_t *, const uint8_t *, int64_t, const int8_t *, int64_t, int64_t, double *
    ) noexcept nogil
    ctypedef void (*byte_add_fn)(
        const uintptr_t *, const uint8_t *, int64_t, const int8_t *, int64_t, int64_t, int64_t, int32_t *
    ) noexcept nogil

    ctypedef struct primitives:
        const char *name
        dots_fn packed_dots, dense_dots, dosage_dots
        add_fn packed_add, dense_add, dosage_add
        void (*axpy)(float, const float *, float *, int64_t) noexcept nogil
        void (*multiply)(const float *, const float *, int64_t, float *) noexcept nogil
        void (*cross_dots)(
            const uintptr_t *, int64_t, int64_t, const float *, int64_t, double *, int64_t
        ) noexcept nogil
        void (*strip_dots)(
            const int64_t *, int64_t, const int32_t *, const float *, const double *, double *
        ) noexcept nogil
        void (*risks)(const float *, const float *, int64_t, float *, float *) noexcept nogil
        byte_dots_fn byte_dots, dosage_byte_dots
        void (*weigh_calls)(const uint8_t *, const uint8_t *, const int8_t *, int64_t, int8_t *) noexcept nogil
        byte_add_fn byte_add, dosage_byte_add
        void (*dosage_sums)(const int8_t *, const int8_t *, const int8_t *, int64_t, int64_t *) noexcept nogil
        double (*logistic)(
            const double *, const float *, const float *, int64_t, double *, float *
        ) noexcept nogil
        void (*count_codes)(const uint8_t *, const uint8_t *, int64_t, int64_t *) noexcept nogil
        void (*plane_dots)(const uint64_t *, const uint64_t *, int64_t, int64_t, int32_t *) noexcept nogil
        void (*plane_gaps)(const uint64_t *, const uint64_t *, int64_t, int64_t *) noexcept nogil


cdef const primitives *simd() noexcept nogil


cdef class Columns:
    cdef readonly const uintptr_t[::1] addresses
    cdef readonly const float[:, ::1] tables
    cdef readonly int64_t count, length
    cdef readonly bint packed, dosages
    cdef object owner
    cdef void dots(self, int64_t first, int64_t count, const float *vector, double *out) noexcept nogil
    cdef void add(self, int64_t first, int64_t count, const double *factors, float *vector) noexcept nogil
