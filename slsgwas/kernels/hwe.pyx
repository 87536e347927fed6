"""The exact test of Hardy-Weinberg equilibrium (Wigginton, Cutler and Abecasis 2005)."""

# The observed table's weight. It is small, so weights overflow only after p has underflowed.
cdef double OBSERVED = 2.0 ** -64
cdef double OVERFLOW = 1e305
# Weights this close are ties, and a term this far below the observed one ends a tail.
cdef double TIE = 1 + 1e-10
cdef double NEGLIGIBLE = 1e-13


cdef double exact_p(double hom1, double het, double hom2) noexcept nogil:
    """Walk outward from the observed table through those with the same allele counts."""
    cdef double tail = OBSERVED, likelier = 0
    cdef double tie = OBSERVED * TIE, negligible = OBSERVED * NEGLIGIBLE
    cdef double weight = OBSERVED, first = hom1, mixed = het, second = hom2
    while weight > negligible:  # fewer heterozygotes; the weight is 0 past the last table
        first += 1
        second += 1
        weight *= mixed * (mixed - 1) / (4 * first * second)
        mixed -= 2
        if weight <= tie:
            tail += weight
        else:
            likelier += weight
            if likelier > OVERFLOW:
                return 0
    weight, first, mixed, second = OBSERVED, hom1, het, hom2
    while weight > negligible:  # more heterozygotes
        mixed += 2
        weight *= 4 * first * second / (mixed * (mixed - 1))
        first -= 1
        second -= 1
        if weight <= tie:
            tail += weight
        else:
            likelier += weight
            if likelier > OVERFLOW:
                return 0
    return tail / (tail + likelier)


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
