"""Correlations between SNPs over the samples called at both: by popcount, or from dosages."""

import numpy as np

from libc.math cimport fabs, sqrt
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint64_t, uintptr_t
from libc.string cimport memcpy

from slsgwas.kernels.primitives cimport DOSAGE_UNIT, NO_DOSAGE, simd

from slsgwas.kernels.primitives import aligned_zeros

cdef uint64_t LOW_BITS = 0x5555555555555555


cdef struct Moments:  # of the doses 1, 0 and -1, over the called samples
    double total, squares, missing, mean, spread


cdef inline bint surely_within(const Moments *a, const Moments *b, double n, double product,
                               double cutoff) noexcept nogil:
    """Whether |r| is within the cutoff, whatever the other SNP's missing calls change."""
    cdef double lost = a.missing + b.missing
    if 5 * lost >= n:
        return False
    cdef double spread_a = a.spread - 5 * b.missing, spread_b = b.spread - 5 * a.missing
    cdef double bound = (fabs(product - n * a.mean * b.mean) + lost * (fabs(a.mean * b.mean) + 0.25)
                         + 2 * (fabs(a.mean) * a.missing + fabs(b.mean) * b.missing))
    return spread_a > 0 and bound * bound < cutoff * cutoff * spread_a * spread_b


cdef inline double pearson(double n, double product, double total_a, double squares_a, double total_b,
                           double squares_b, double cutoff) noexcept nogil:
    """r from sums of whole numbers, or 0 where it is undefined or clearly within the cutoff."""
    cdef double covariance = n * product - total_a * total_b
    cdef double spreads = (n * squares_a - total_a * total_a) * (n * squares_b - total_b * total_b)
    if spreads <= 0 or covariance * covariance < 0.999 * cutoff * cutoff * spreads:
        return 0
    return covariance / sqrt(spreads)


cdef class Planes:
    """Packed rows as bit planes, for the samples in a mask."""

    cdef uint64_t[:, ::1] bits
    cdef double[:, ::1] moments
    cdef int64_t words
    cdef double n

    def __init__(self, const uintptr_t[::1] rows, const uint8_t[::1] mask, int64_t n_samples):
        cdef int64_t size = mask.shape[0], words = (size + 127) // 128 * 8, j, i
        self.words, self.n = words, n_samples
        self.bits = aligned_zeros((rows.shape[0], 3 * words), np.uint64)
        self.moments = np.empty((rows.shape[0], 5))
        cdef uint64_t[:, ::1] buffer = np.zeros((2, 2 * words), np.uint64)
        cdef uint64_t *codes = &buffer[0, 0]
        cdef uint64_t *kept = &buffer[1, 0]
        cdef uint64_t *out
        cdef uint64_t low, high
        cdef int64_t counts[3]
        cdef Moments *m
        with nogil:
            memcpy(kept, &mask[0], size)
            for i in range(words):
                kept[i] |= kept[words + i] << 1
            for j in range(rows.shape[0]):
                memcpy(codes, <const void *>rows[j], size)
                out = &self.bits[j, 0]
                for i in range(words):  # the order of the samples does not matter
                    low = codes[i] & LOW_BITS | (codes[words + i] & LOW_BITS) << 1
                    high = codes[i] >> 1 & LOW_BITS | codes[words + i] & ~LOW_BITS
                    out[i] = ~(low ^ high) & kept[i]
                    out[words + i] = low & high & kept[i]
                    out[2 * words + i] = low & ~high & kept[i]
                simd().count_codes(<const uint8_t *>codes, &mask[0], 4 * size, counts)
                m = <Moments *>&self.moments[j, 0]
                m.missing = counts[0] - counts[2]
                m.squares = n_samples - m.missing - (counts[1] - counts[2])
                m.total = m.squares - 2 * counts[2]
                m.mean = m.total / max(n_samples - m.missing, 1)
                m.spread = m.squares - m.total * m.mean

    cdef inline double correlation(self, int64_t j, Planes other, int64_t k, double product,
                                   double cutoff) noexcept nogil:
        """Pearson's r, or 0 where it is undefined or provably within the cutoff."""
        cdef Moments *a = <Moments *>&self.moments[j, 0]
        cdef Moments *b = <Moments *>&other.moments[k, 0]
        cdef double lost = a.missing + b.missing
        cdef int64_t gaps[5]
        if lost == 0:
            gaps[0] = gaps[1] = gaps[2] = gaps[3] = gaps[4] = 0
        elif surely_within(a, b, self.n, product, cutoff):
            return 0
        else:
            simd().plane_gaps(&self.bits[j, 0], &other.bits[k, 0], self.words, gaps)
        return pearson(self.n - lost + gaps[4], product, a.total - gaps[0] + 2 * gaps[1], a.squares - gaps[0],
                       b.total - gaps[2] + 2 * gaps[3], b.squares - gaps[2], cutoff)

    def linked(self, Planes other, const int64_t[::1] starts, const int64_t[::1] stops, double cutoff):
        """Pairs (j, k, r) with starts[j] <= k < stops[j] and |r| above the cutoff."""
        cdef int64_t most = np.maximum(np.subtract(stops, starts), 0).sum(), found = 0, j, k
        left, right, values = np.empty(most, np.int32), np.empty(most, np.int32), np.empty(most, np.float32)
        cdef int32_t[::1] left_out = left, right_out = right
        cdef float[::1] value_out = values
        cdef int64_t[::1] products = np.empty(other.bits.shape[0], np.int64)
        cdef double r
        with nogil:
            for j in range(starts.shape[0]):
                simd().plane_dots(&self.bits[j, 0], &other.bits[starts[j], 0], stops[j] - starts[j],
                                  self.words, &products[starts[j]])
                for k in range(starts[j], stops[j]):
                    r = self.correlation(j, other, k, products[k], cutoff)
                    left_out[found], right_out[found], value_out[found] = j, k, r
                    found += fabs(r) > cutoff
        return left[:found].copy(), right[:found].copy(), values[:found].copy()

    def correlations(self, const int64_t[::1] left, const int64_t[::1] right):
        """r for the listed pairs of rows."""
        result = np.empty(left.shape[0], np.float32)
        cdef float[::1] out = result
        cdef int64_t i, product
        with nogil:
            for i in range(left.shape[0]):
                simd().plane_dots(&self.bits[left[i], 0], &self.bits[right[i], 0], 1, self.words, &product)
                out[i] = self.correlation(left[i], self, right[i], product, 0)
        return result

    def prune(self, const int64_t[::1] order, const int64_t[::1] starts, const int64_t[::1] stops, double cutoff):
        """Which rows stay, if each in `order` drops the later ones in its window with |r| above the cutoff."""
        result = np.zeros(order.shape[0], np.bool_)
        cdef uint8_t[::1] stays = result, settled = np.zeros(order.shape[0], np.uint8)
        cdef int64_t i, j, k, product
        with nogil:
            for i in range(order.shape[0]):
                j = order[i]
                if not settled[j]:
                    stays[j] = settled[j] = True
                    for k in range(starts[j], stops[j]):
                        if not settled[k]:
                            simd().plane_dots(&self.bits[j, 0], &self.bits[k, 0], 1, self.words, &product)
                            settled[k] = fabs(self.correlation(j, self, k, product, cutoff)) > cutoff
        return result

    # The rest is for rows that are samples.
    def close_pairs(self, int64_t first, int64_t stop, const double[::1] limits):
        """Pairs j < k, for j from `first` to `stop`, whose squared distance is below both their limits.

        A missing call counts as heterozygous.
        """
        cdef int64_t count = self.bits.shape[0], tile, start, size, j, k
        cdef int64_t products[256]
        cdef double[::1] squares = np.ascontiguousarray(np.asarray(self.moments)[:, 1])
        cdef int32_t[:, ::1] found = np.empty((256 * (stop - first), 2), np.int32)
        cdef int64_t n_found = 0
        pairs = []
        with nogil:
            for tile in range(first // 256, (count + 255) // 256):  # its rows stay in cache
                for j in range(first, stop):
                    start = max(256 * tile, j + 1)
                    size = min(256 * tile + 256, count) - start
                    simd().plane_dots(&self.bits[j, 0], &self.bits[start, 0], size, self.words, products)
                    for k in range(start, start + size):
                        if squares[j] + squares[k] - 2 * products[k - start] < min(limits[j], limits[k]):
                            found[n_found, 0], found[n_found, 1] = j, k
                            n_found += 1
                if n_found:
                    with gil:
                        pairs.append(np.array(found[:n_found]))
                    n_found = 0
        return np.concatenate([np.empty((0, 2), np.int32), *pairs])

    def heterozygous(self):
        """Each row's calls that are heterozygous or missing."""
        return self.n - np.asarray(self.moments)[:, 1]

    def distances(self, const int32_t[:, ::1] pairs):
        """For each pair, where both are called: the squared distance, each one's heterozygotes, the calls."""
        result = np.empty((4, pairs.shape[0]))
        cdef double[:, ::1] out = result
        cdef int64_t i, product
        cdef int64_t gaps[5]
        cdef Moments *a
        cdef Moments *b
        cdef double called
        with nogil:
            for i in range(pairs.shape[0]):
                a, b = <Moments *>&self.moments[pairs[i, 0], 0], <Moments *>&self.moments[pairs[i, 1], 0]
                simd().plane_dots(&self.bits[pairs[i, 0], 0], &self.bits[pairs[i, 1], 0], 1, self.words, &product)
                simd().plane_gaps(&self.bits[pairs[i, 0], 0], &self.bits[pairs[i, 1], 0], self.words, gaps)
                called = self.n - a.missing - b.missing + gaps[4]
                out[0, i] = a.squares - gaps[0] + b.squares - gaps[2] - 2 * product
                out[1, i], out[2, i], out[3, i] = called - a.squares + gaps[0], called - b.squares + gaps[2], called
        return result


cdef enum:
    BAND = 12  # rows whose products are taken together


cdef class DosagePlanes:
    """The counterpart of `Planes` for dosage rows. `mask` is -1 at the samples that count."""

    cdef const uintptr_t[::1] rows
    cdef const int8_t[::1] mask
    cdef uint8_t[:, ::1] tables
    cdef double[:, ::1] moments  # with totals in bytes, and means and spreads in copies
    cdef int64_t length
    cdef double n

    def __init__(self, rows, const int8_t[::1] mask, int64_t n_samples):
        self.rows, self.mask, self.length, self.n = rows, mask, mask.shape[0], n_samples
        self.tables = np.tile(np.array([255, DOSAGE_UNIT, 0, 0], np.uint8), (len(rows), 1))
        self.moments = np.empty((len(rows), 5))
        cdef int64_t sums[3]
        cdef int64_t j
        cdef Moments *m
        with nogil:
            for j in range(self.rows.shape[0]):
                simd().dosage_sums(self.row(j), self.row(j), &mask[0], self.length, sums)
                m = <Moments *>&self.moments[j, 0]
                m.missing, m.total, m.squares = n_samples - sums[0], sums[1], sums[2]
                m.mean = m.total / DOSAGE_UNIT / max(sums[0], 1)
                m.spread = (m.squares / DOSAGE_UNIT - m.total * m.mean) / DOSAGE_UNIT

    cdef inline const int8_t *row(self, int64_t j) noexcept nogil:
        return <const int8_t *>self.rows[j]

    cdef void as_vector(self, int64_t j, int8_t *out) noexcept nogil:
        """Row j, with 0 for the samples that do not count."""
        cdef const int8_t *row = self.row(j)
        cdef const int8_t *mask = &self.mask[0]
        cdef int64_t i
        for i in range(self.length):
            out[i] = (0 if row[i] == NO_DOSAGE else row[i]) & mask[i]

    cdef inline double correlation(self, int64_t j, DosagePlanes other, int64_t k, double product,
                                   double cutoff) noexcept nogil:
        """As that of `Planes`. In the `product`, row k has DOSAGE_UNIT added to it."""
        cdef Moments *a = <Moments *>&self.moments[j, 0]
        cdef Moments *b = <Moments *>&other.moments[k, 0]
        cdef int64_t ours[3]
        cdef int64_t theirs[3]
        product -= DOSAGE_UNIT * a.total
        if a.missing + b.missing == 0:
            return pearson(self.n, product, a.total, a.squares, b.total, b.squares, cutoff)
        if surely_within(a, b, self.n, product / (DOSAGE_UNIT * DOSAGE_UNIT), cutoff):
            return 0
        simd().dosage_sums(self.row(j), other.row(k), &self.mask[0], self.length, ours)
        simd().dosage_sums(other.row(k), self.row(j), &self.mask[0], self.length, theirs)
        return pearson(ours[0], product, ours[1], ours[2], theirs[1], theirs[2], cutoff)

    def linked(self, DosagePlanes other, const int64_t[::1] starts, const int64_t[::1] stops, double cutoff):
        """As `Planes.linked`. Neither `starts` nor `stops` falls."""
        cdef int64_t most = np.maximum(np.subtract(stops, starts), 0).sum(), found = 0
        left, right, values = np.empty(most, np.int32), np.empty(most, np.int32), np.empty(most, np.float32)
        cdef int32_t[::1] left_out = left, right_out = right
        cdef float[::1] value_out = values
        cdef int8_t[:, ::1] vectors = aligned_zeros((BAND, self.length), np.int8)
        cdef double[::1] products = np.empty(BAND * other.rows.shape[0])
        cdef int64_t band, first, count, start, stop, j, k
        cdef double r
        with nogil:
            for band in range((starts.shape[0] + BAND - 1) // BAND):
                first = BAND * band
                count = min(<int64_t>BAND, starts.shape[0] - first)
                start, stop = starts[first], stops[first + count - 1]
                if start >= stop:
                    continue
                for j in range(count):
                    self.as_vector(first + j, &vectors[j, 0])
                simd().dosage_byte_dots(&other.rows[start], &other.tables[0, 0], stop - start, &vectors[0, 0],
                                        count, self.length, &products[0])
                for j in range(first, first + count):
                    for k in range(starts[j], stops[j]):
                        r = self.correlation(j, other, k, products[(j - first) * (stop - start) + k - start], cutoff)
                        left_out[found], right_out[found], value_out[found] = j, k, r
                        found += fabs(r) > cutoff
        return left[:found].copy(), right[:found].copy(), values[:found].copy()

    def correlations(self, const int64_t[::1] left, const int64_t[::1] right):
        """r for the listed pairs of rows."""
        result = np.empty(left.shape[0], np.float32)
        cdef float[::1] out = result
        cdef int8_t[::1] vector = aligned_zeros((self.length,), np.int8)
        cdef int64_t i
        cdef double product
        with nogil:
            for i in range(left.shape[0]):
                self.as_vector(left[i], &vector[0])
                simd().dosage_byte_dots(&self.rows[right[i]], &self.tables[0, 0], 1, &vector[0], 1, self.length,
                                        &product)
                out[i] = self.correlation(left[i], self, right[i], product, 0)
        return result
