"""Exact tests: of Hardy-Weinberg equilibrium (Wigginton, Cutler and Abecasis 2005), and Fisher's."""

import numpy as np

# The observed table's weight. It is small, so weights overflow only after p has underflowed.
cdef double OBSERVED = 2.0 ** -64
cdef double OVERFLOW = 1e305
# Weights this close are ties, and a term this far below the observed one ends a tail.
cdef double TIE = 1 + 1e-10
cdef double NEGLIGIBLE = 1e-13


cdef struct Weights:  # of the tables that are no likelier than the observed one, and of the others
    double tail, likelier


cdef inline bint count(Weights *sums, double weight) noexcept nogil:
    """Add a table's weight, and say whether to walk on. The weight is 0 past the last table."""
    if weight <= OBSERVED * TIE:
        sums.tail += weight
    else:
        sums.likelier += weight
    return weight > OBSERVED * NEGLIGIBLE and sums.likelier <= OVERFLOW


cdef double exact_p(double hom1, double het, double hom2) noexcept nogil:
    """Walk outward from the observed table through those with the same allele counts."""
    cdef Weights sums = Weights(OBSERVED, 0)
    cdef double weight = OBSERVED, first = hom1, mixed = het, second = hom2
    while True:  # fewer heterozygotes
        first, second = first + 1, second + 1
        weight *= mixed * (mixed - 1) / (4 * first * second)
        mixed -= 2
        if not count(&sums, weight):
            break
    weight, first, mixed, second = OBSERVED, hom1, het, hom2
    while True:  # more
        mixed += 2
        weight *= 4 * first * second / (mixed * (mixed - 1))
        first, second = first - 1, second - 1
        if not count(&sums, weight):
            return sums.tail / (sums.tail + sums.likelier)


def fisher_test(const double[:, ::1] tables):
    """Two-sided p-values of 2 × 2 tables, each given as a row a, b, c, d."""
    result = np.empty(tables.shape[0])
    cdef double[::1] out = result
    cdef Weights sums
    cdef double weight, a, b, c, d
    cdef Py_ssize_t row, way
    for row in range(tables.shape[0]):
        sums = Weights(OBSERVED, 0)
        for way in range(2):
            weight = OBSERVED
            a, b, c, d = tables[row, way], tables[row, 1 - way], tables[row, 2 + way], tables[row, 3 - way]
            while True:
                a, d = a + 1, d + 1
                weight *= b * c / (a * d)
                b, c = b - 1, c - 1
                if not count(&sums, weight):
                    break
        out[row] = sums.tail / (sums.tail + sums.likelier)
    return result


def exact_test(const int[:, ::1] counts, double[::1] p_values):
    """Fill p_values from rows that start (homozygous, heterozygous, other homozygous).

    A row that equals the one before costs nothing, so sort the rows first.
    """
    cdef Py_ssize_t row
    if counts.shape[1] < 3 or counts.shape[0] != p_values.shape[0]:
        raise ValueError("counts needs three columns and one row per p-value")
    with nogil:
        for row in range(counts.shape[0]):
            if (
                row > 0
                and counts[row, 0] == counts[row - 1, 0]
                and counts[row, 1] == counts[row - 1, 1]
                and counts[row, 2] == counts[row - 1, 2]
            ):
                p_values[row] = p_values[row - 1]
            else:
                p_values[row] = exact_p(counts[row, 0], counts[row, 1], counts[row, 2])
