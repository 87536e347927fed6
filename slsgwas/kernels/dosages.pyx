"""Loops over dosage rows: a signed byte for each sample, of UNIT × (copies − 1), or ABSENT."""

import numpy as np

from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint32_t, uintptr_t

from slsgwas.kernels.primitives cimport DOSAGE_UNIT, NO_DOSAGE, simd

UNIT, ABSENT = DOSAGE_UNIT, NO_DOSAGE

cdef enum:
    FINE = 100  # steps within one of a byte's


cdef inline float nearest(float value) noexcept nogil:
    return (value + <float>12582912) - <float>12582912  # ties go to the even number


def encode(const float[:, ::1] copies, int8_t[:, ::1] out):
    """Write copies from 0 to 2 as bytes. NaN and -9 are missing. True if all of those are whole.

    They are first rounded to four decimals, so that a tie such as 0.115 goes the same way in
    every format, and for either allele.
    """
    assert copies.shape[0] == out.shape[0] and copies.shape[1] == out.shape[1]
    cdef const float *values = &copies[0, 0]
    cdef int8_t *codes = &out[0, 0]
    cdef int64_t i, size = copies.shape[0] * copies.shape[1]
    cdef float dose
    cdef uint8_t between = 0
    with nogil:
        for i in range(size):
            dose = nearest(nearest((min(values[i], <float>2) - 1) * (DOSAGE_UNIT * FINE)) / FINE)
            codes[i] = <int8_t><int32_t>(dose if values[i] >= 0 else <float>NO_DOSAGE)
        for i in range(size):
            between |= (codes[i] > -DOSAGE_UNIT) & (codes[i] < DOSAGE_UNIT) & (codes[i] != 0)
    return not between


def nearest_calls(const uintptr_t[::1] rows, int64_t n_samples, uint8_t[:, ::1] out):
    """Pack each row's nearest whole calls, with zero padding. 0.5 and 1.5 are homozygous."""
    cdef int64_t width = out.shape[1], j, i
    cdef uint32_t[::1] buffer = np.zeros(width, np.uint32)
    cdef uint32_t *words = &buffer[0]
    cdef uint8_t *codes = <uint8_t *>words
    cdef const int8_t *row
    cdef uint8_t *target
    cdef uint32_t word
    with nogil:
        for j in range(rows.shape[0]):
            row, target = <const int8_t *>rows[j], &out[j, 0]
            for i in range(n_samples):
                codes[i] = (<uint8_t>(2 if row[i] < DOSAGE_UNIT // 2 else 0)
                            + <uint8_t>(row[i] <= -(DOSAGE_UNIT // 2))
                            - <uint8_t>(2 if row[i] == NO_DOSAGE else 0))
            for i in range(width):
                word = words[i] | words[i] >> 6
                target[i] = <uint8_t>(word | word >> 12)


def sums(const uintptr_t[::1] rows, const int8_t[::1] mask):
    """Rows × [dosages, the sum of their bytes, that of their squares], where `mask` is -1."""
    result = np.empty((rows.shape[0], 3), np.int64)
    cdef int64_t[:, ::1] out = result
    cdef int64_t j
    with nogil:
        for j in range(rows.shape[0]):
            simd().dosage_sums(<const int8_t *>rows[j], <const int8_t *>rows[j], &mask[0], mask.shape[0],
                               &out[j, 0])
    return result


def gather(const uintptr_t[::1] rows, const int32_t[::1] samples, uint8_t[:, ::1] out):
    """Copy each row so that its byte i is that of the file's sample `samples[i]`."""
    assert samples.shape[0] == out.shape[1]
    cdef const int32_t *source = &samples[0]
    cdef const uint8_t *row[4]
    cdef uint8_t *target[4]
    cdef int64_t group, i, r, sample, count = samples.shape[0], last = rows.shape[0] - 1
    with nogil:
        for group in range((rows.shape[0] + 3) // 4):
            for r in range(4):
                row[r] = <const uint8_t *>rows[min(4 * group + r, last)]
                target[r] = &out[min(4 * group + r, last), 0]
            for i in range(count):
                sample = source[i]
                for r in range(4):
                    target[r][i] = row[r][sample]
