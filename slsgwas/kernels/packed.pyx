"""Loops over packed genotype rows, which are given by address."""

import numpy as np

from libc.math cimport fabsf
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport memcpy, memset

from slsgwas.kernels.primitives cimport DOSAGE_UNIT, simd

cdef enum:
    BATCH = 256  # rows of a scan at a time


def count_genotypes(const uintptr_t[::1] rows, const uint8_t[::1] mask, int64_t n_samples,
                    int32_t[:, ::1] out):
    """Count 0, 1 and 2 copies of A1 and missing calls among the mask's `n_samples`."""
    cdef int64_t j, low, high, both
    cdef int64_t bits[3]
    with nogil:
        for j in range(rows.shape[0]):
            simd().count_codes(<const uint8_t *>rows[j], &mask[0], 4 * mask.shape[0], bits)
            low, high, both = bits[0], bits[1], bits[2]
            out[j, 0] = both
            out[j, 1] = high - both
            out[j, 2] = n_samples - low - high + both
            out[j, 3] = low - both


def count_by_sample(const uintptr_t[::1] rows, int64_t row_bytes, int code):
    """For each sample of the file, how many of the rows hold this code."""
    result = np.zeros(4 * row_bytes + 32, np.int32)
    cdef int32_t[::1] out = result
    cdef int64_t words = (row_bytes + 7) // 8, j, word, field, byte
    cdef uint64_t[:, ::1] tally = np.zeros((4, words), np.uint64)  # eight counters a word
    cdef uint64_t codes, other = <uint64_t>0x5555555555555555 * (3 - code)
    with nogil:
        for j in range(rows.shape[0]):
            for word in range(words):
                memcpy(&codes, <const uint8_t *>rows[j] + 8 * word, 8)
                codes ^= other
                codes &= codes >> 1
                for field in range(4):
                    tally[field, word] += codes >> 2 * field & 0x0101010101010101ULL
            if j % 255 == 254 or j == rows.shape[0] - 1:
                for word in range(words):
                    for field in range(4):
                        for byte in range(8):
                            out[32 * word + 4 * byte + field] += tally[field, word] >> 8 * byte & 255
                        tally[field, word] = 0
    return result[: 4 * row_bytes]


def copy_rows(const uintptr_t[::1] rows, uint8_t[:, ::1] out):
    """Copy the start of each row."""
    cdef int64_t j
    with nogil:
        for j in range(rows.shape[0]):
            memcpy(&out[j, 0], <const void *>rows[j], out.shape[1])


def gather(const uintptr_t[::1] rows, int64_t row_bytes, const int32_t[::1] samples,
           uint8_t[:, ::1] out):
    """Repack each row so that its field i holds the file's sample `samples[i]`."""
    assert samples.shape[0] == 4 * out.shape[1]
    # Four rows go through at once, one in each byte of a word.
    cdef uint32_t[::1] buffer = np.empty(4 * row_bytes, np.uint32)
    cdef uint32_t *codes = &buffer[0]
    cdef const int32_t *source
    cdef const uint8_t *row[4]
    cdef uint8_t *target[4]
    cdef int64_t group, byte, r, last = rows.shape[0] - 1
    cdef uint32_t word
    with nogil:
        for group in range((rows.shape[0] + 3) // 4):
            for r in range(4):
                row[r] = <const uint8_t *>rows[min(4 * group + r, last)]
                target[r] = &out[min(4 * group + r, last), 0]
            for byte in range(row_bytes):
                word = (row[0][byte] | row[1][byte] << 8 | row[2][byte] << 16
                        | <uint32_t>row[3][byte] << 24)
                for r in range(4):
                    codes[4 * byte + r] = word >> 2 * r & 0x03030303
            for byte in range(out.shape[1]):
                source = &samples[4 * byte]
                word = (codes[source[0]] | codes[source[1]] << 2 | codes[source[2]] << 4
                        | codes[source[3]] << 6)
                for r in range(4):
                    target[r][byte] = word >> 8 * r & 255


def pack(const int8_t[:, ::1] copies, const uint8_t[::1] codes, uint8_t[:, ::1] out):
    """Pack rows of 0, 1, 2 or -9, which is missing, as codes[0] to codes[3]. `out` starts as zeros."""
    cdef int64_t j, i, n = copies.shape[1]
    cdef const int8_t *row
    with nogil:
        for j in range(copies.shape[0]):
            row = &copies[j, 0]
            for i in range(n // 4):
                out[j, i] = (codes[row[4 * i] & 3] | codes[row[4 * i + 1] & 3] << 2
                             | codes[row[4 * i + 2] & 3] << 4 | codes[row[4 * i + 3] & 3] << 6)
            for i in range(n - n % 4, n):
                out[j, i // 4] |= codes[row[i] & 3] << 2 * (i % 4)


def round_to_bytes(const float[::1] vector, const float[::1] dither, const int64_t[::1] places,
                   int8_t[::1] out):
    """Put a vector's samples at their places in whole steps. Returns their sum, and the step."""
    cdef int64_t i, total = 0, rounded
    cdef float peak = 1e-30, scale
    with nogil:
        for i in range(places.shape[0]):
            peak = max(peak, fabsf(vector[i]))
        scale = <float>126 / peak
        for i in range(places.shape[0]):
            rounded = <int64_t>(128.0 + (vector[i] * scale + dither[i])) - 128
            out[places[i]] = <int8_t>rounded
            total += rounded
    return total, peak / 126.0


def scan(const uintptr_t[::1] rows, const uint8_t[:, ::1] tables, const double[::1] centres,
         const double[::1] scales, const int8_t[:, ::1] vectors, const int64_t[::1] totals,
         const double[::1] steps, float[:, :] out, int64_t unit):
    """out[v, j] = steps[v] * scales[j] * (tables[j][row j] / unit - 1 - centres[j]) . vectors[v]

    The `unit` is up to 64 for packed rows, and DOSAGE_UNIT for dosage rows.
    With fewer rows in `out` than vectors, each row is the sum for a run of them: its digits.
    """
    cdef int64_t n_vectors = vectors.shape[0], digits = n_vectors // out.shape[0], block, first, count, j, v, d
    cdef double[::1] sums = np.empty(BATCH * n_vectors)
    cdef double *own
    cdef float *target
    cdef double total
    assert out.shape[1] < 2 or out.strides[1] == sizeof(float)
    with nogil:
        for block in range((rows.shape[0] + BATCH - 1) // BATCH):
            first = BATCH * block
            count = min(<int64_t>BATCH, rows.shape[0] - first)
            (simd().dosage_byte_dots if unit == DOSAGE_UNIT else simd().byte_dots)(
                &rows[first], &tables[first, 0], count, &vectors[0, 0], n_vectors, vectors.shape[1], &sums[0]
            )
            for v in range(out.shape[0]):
                own, target, total = &sums[v * digits * count], &out[v, first], 0
                for d in range(v * digits, (v + 1) * digits):
                    total += steps[d] * totals[d]
                    # Taking the middle off whole numbers keeps the two alleles' results opposite.
                    add_digit(&sums[d * count], unit * totals[d], steps[d] / unit, count, own)
                for j in range(count):
                    target[j] = <float>(scales[first + j] * (own[j] - centres[first + j] * total))


cdef inline void add_digit(const double *sums, double middle, double step, int64_t count, double *out) noexcept nogil:
    """Add step * (sums - middle) to `out`, or turn the sums into that if they are `out`."""
    cdef int64_t j
    if sums == out:
        for j in range(count):
            out[j] = step * (out[j] - middle)
    else:
        for j in range(count):
            out[j] += step * (sums[j] - middle)


def to_digits(const float[:, ::1] vectors, const int64_t[::1] places, int8_t[:, ::1] out):
    """Write each vector, at its places, as a run of rows of `out`: its digits in base 254.

    Returns each row's sum, and what one unit of it is worth.
    """
    cdef int64_t digits = out.shape[0] // vectors.shape[0], length = out.shape[1], v, d, i
    totals, steps = np.empty(out.shape[0], np.int64), np.empty(out.shape[0])
    cdef int64_t[::1] total_of = totals
    cdef double[::1] step_of = steps
    cdef float[::1] buffer = np.zeros(length, np.float32)
    cdef float *rest = &buffer[0]
    cdef const int32_t *bits
    cdef int8_t *row
    cdef int32_t largest, total
    cdef float peak, scale, whole
    with nogil:
        for v in range(vectors.shape[0]):
            bits, largest = <const int32_t *>&vectors[v, 0], 0x10000000  # about 1e-29
            for i in range(vectors.shape[1]):
                largest = max(largest, bits[i] & 0x7fffffff)
            memcpy(&peak, &largest, 4)
            scale = <float>127 / peak
            for i in range(vectors.shape[1]):
                rest[places[i]] = vectors[v, i] * scale
            for d in range(v * digits, (v + 1) * digits):
                row, total = &out[d, 0], 0
                for i in range(length):
                    whole = (rest[i] + <float>12582912) - <float>12582912  # rounds to even
                    row[i] = <int8_t><int32_t>whole
                    total += <int32_t>whole
                    rest[i] = (rest[i] - whole) * <float>254
                total_of[d], step_of[d] = total, 1 / <double>scale if d == v * digits else step_of[d - 1] / 254
    return totals, steps


def add_rows(const uintptr_t[::1] rows, const uint8_t[:, ::1] tables, const int8_t[:, ::1] factors,
             int64_t first, int32_t[:, ::1] out, int64_t unit):
    """out[v] += Σ factors[v, first + j] * tables[j][row j], laid out as `byte_add` does."""
    assert first + (rows.shape[0] + 3) // 4 * 4 <= factors.shape[1]
    with nogil:
        (simd().dosage_byte_add if unit == DOSAGE_UNIT else simd().byte_add)(
            &rows[0], &tables[0, 0], rows.shape[0], &factors[0, first], factors.shape[1], factors.shape[0],
            out.shape[1], &out[0, 0]
        )


def from_digits(const int32_t[:, ::1] sums, const int64_t[::1] places, const int64_t[::1] totals,
                const double[::1] centres, const double[::1] steps, float[:, ::1] out, int64_t unit):
    """Add to each row of `out` its digits' steps * (sums[places] / unit - totals - centres)."""
    cdef int64_t digits = sums.shape[0] // out.shape[0], length = sums.shape[1], v, d, i
    cdef float[::1] buffer = np.empty(length, np.float32)
    cdef float *values = &buffer[0]
    cdef const int32_t *row
    cdef int32_t middle
    cdef float step, centre
    with nogil:
        for v in range(out.shape[0]):
            memset(values, 0, length * sizeof(float))
            for d in range(v * digits, (v + 1) * digits):
                row, middle, step, centre = &sums[d, 0], unit * totals[d], steps[d] / unit, unit * centres[d]
                for i in range(length):
                    values[i] += step * (<float>(row[i] - middle) - centre)
            for i in range(out.shape[1]):
                out[v, i] += values[places[i]]


def transpose(const uint8_t[:, ::1] rows):
    """Packed rows of samples from packed rows of variants. Both extents are multiples of 32 calls."""
    assert rows.shape[0] % 32 == rows.shape[1] % 8 == 0
    result = np.empty((4 * rows.shape[1], rows.shape[0] // 4), np.uint8)
    cdef uint8_t[:, ::1] out = result
    cdef uint64_t square[32]
    cdef uint64_t mask, moved
    cdef int64_t across, down, r, half
    with nogil:
        for across in range(rows.shape[1] // 8):
            for down in range(rows.shape[0] // 32):
                for r in range(32):
                    memcpy(&square[r], &rows[32 * down + r, 8 * across], 8)
                half, mask = 16, 0x00000000FFFFFFFFULL
                while half:  # swap the off-diagonal quarters of ever smaller squares
                    r = 0
                    while r < 32:
                        moved = (square[r] >> 2 * half ^ square[r + half]) & mask
                        square[r] ^= moved << 2 * half
                        square[r + half] ^= moved
                        r = (r + half + 1) & ~half
                    mask ^= mask << half
                    half >>= 1
                for r in range(32):
                    memcpy(&out[32 * across + r, 8 * down], &square[r], 8)
    return result
