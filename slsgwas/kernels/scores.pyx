"""Sums over variants for every sample of a file."""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uintptr_t


def add_values(const uintptr_t[::1] rows, const double[:, ::1] values, double[::1] totals):
    """totals[i] += Σ values[j, code of sample i in row j], four rows at a time.

    Every sample's sum is taken in the same order, wherever it stands in the row.
    """
    assert rows.shape[0] == values.shape[0] and rows.shape[0] % 4 == totals.shape[0] % 4 == 0
    cdef double table[256]
    cdef const uint8_t *row[4]
    cdef int64_t j, r, byte, code, size
    cdef uint32_t word, codes
    with nogil:
        for j in range(0, rows.shape[0], 4):
            table[0] = 0
            for r in range(4):
                row[r], size = <const uint8_t *>rows[j + r], 1 << 2 * r
                for code in range(3, -1, -1):
                    for byte in range(size):
                        table[code * size + byte] = table[byte] + values[j + r, code]
            for byte in range(totals.shape[0] // 4):
                word = (row[0][byte] | row[1][byte] << 8 | row[2][byte] << 16
                        | <uint32_t>row[3][byte] << 24)
                for r in range(4):
                    # The product gathers one sample's four codes in the top byte.
                    codes = (word >> 2 * r & 0x03030303U) * 0x01041040U
                    totals[4 * byte + r] += table[codes >> 24]


def add_dosage_values(const uintptr_t[::1] rows, const double[:, ::1] values, double[::1] totals):
    """The same for dosage rows, in the same order, so that whole dosages give the same sums."""
    assert rows.shape[0] == values.shape[0] and rows.shape[0] % 4 == 0 and values.shape[1] == 256
    cdef int64_t j, i, r
    cdef double four
    with nogil:
        for j in range(0, rows.shape[0], 4):
            for i in range(totals.shape[0]):
                four = 0
                for r in range(4):
                    four += values[j + r, (<const uint8_t *>rows[j + r])[i]]
                totals[i] += four
