"""The statistics of quality control: allele counts, Hardy-Weinberg tests and sex from X."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from slsgwas.arrays import Bools, Floats, Ints
from slsgwas.data.genotypes import HETEROZYGOUS_CODE, Genotypes
from slsgwas.data.matrix import MISSING, Matrix
from slsgwas.data.study import FEMALE, MALE
from slsgwas.kernels.hwe import exact_test
from slsgwas.runtime.pool import Pool

TESTS_PER_TASK = 2**14


@dataclass
class Tally:
    """Counts per variant. On X, males carry one allele and only females count as diploid."""

    missing: Floats  # the share of samples
    a1: Floats
    a2: Floats
    diploid: Ints
    diploid_controls: Ints | None
    n_heterozygous_in_males: int  # variants on X
    _hwe: Floats | None = None

    @classmethod
    def of(
        cls, genotypes: Matrix, controls: Bools | None, on_x: Ints, sex: Ints, pool: Pool
    ) -> Self:
        """`on_x` lists the variants on X."""
        groups = [np.ones(len(sex), np.bool_), *([] if controls is None else [controls])]
        counts, affected = genotypes.counts(pool, groups), 0
        missing = counts[0, :, MISSING] / len(sex)
        a1, a2 = _alleles(counts[0])
        if len(on_x):
            by_sex = [sex == MALE, *(group & (sex == FEMALE) for group in groups)]
            males, *females = genotypes.select(variants=on_x).counts(pool, by_sex)
            for total, of_males in zip((a1, a2), _alleles(males), strict=True):
                total[on_x] -= of_males / 2
            counts[:, on_x], affected = females, int(np.count_nonzero(males[:, 1]))
        return cls(missing, a1, a2, counts[0], None if controls is None else counts[1], affected)

    def hwe(self, pool: Pool) -> Floats:
        """The p-values in all samples, which the filter and the table share."""
        if self._hwe is None:
            self._hwe = hwe_p(self.diploid, pool)
        return self._hwe

    def frequency(self, alleles: Floats) -> Floats:
        """The share of called alleles; NaN for a variant without calls."""
        with np.errstate(invalid="ignore"):
            return alleles / (self.a1 + self.a2)


def _alleles(counts: Ints) -> tuple[Floats, Floats]:
    """The copies of A1 and of A2, if everyone is diploid."""
    return 2.0 * counts[:, 2] + counts[:, 1], 2.0 * counts[:, 0] + counts[:, 1]


def hwe_p(counts: Ints, pool: Pool) -> Floats:
    """The exact test's p-value for each row of genotype counts."""
    # Sorting brings equal rows together, and the kernel tests each run of them once.
    table = np.empty((len(counts), 3), np.int32)
    table[:, 0] = np.minimum(counts[:, 0], counts[:, 2])
    table[:, 1] = counts[:, 1]
    table[:, 2] = np.maximum(counts[:, 0], counts[:, 2])
    wide = table.T.astype(np.int64)
    order = np.argsort(wide[0] << 42 ^ wide[1] << 21 ^ wide[2])
    table, in_order = table.take(order, axis=0), np.empty(len(table))
    tasks = [slice(i, i + TESTS_PER_TASK) for i in range(0, len(table), TESTS_PER_TASK)]
    pool.map(lambda rows: exact_test(table[rows], in_order[rows]), tasks, "Testing HWE")
    p_values = np.empty(len(table))
    p_values[order] = in_order
    return p_values


def heterozygosity_on_x(genotypes: Genotypes, male: Bools, pool: Pool) -> tuple[Ints, Floats]:
    """Each sample's heterozygous calls, and the number expected of a female, as in PLINK 1.9."""
    males, others = genotypes.counts(pool, [male, ~male])
    # A male has one allele, and his heterozygous calls count for neither.
    a1, a2 = (males[:, copies] + 2.0 * others[:, copies] + others[:, 1] for copies in (2, 0))
    varying = np.flatnonzero(a1 * a2 > 0)
    genotypes, a1, a2 = genotypes.select(variants=varying), a1[varying], a2[varying]
    shares = (2 * a1 * a2 / (a1 + a2) ** 2)[None]
    predictors, expected = genotypes.standardised(pool), np.zeros(len(male))
    for rows in predictors.slices():
        called = predictors.streamed(rows, "called")
        expected += called.combine(shares[:, rows])[0, predictors.places]
    return genotypes.count_by_sample(HETEROZYGOUS_CODE, pool), expected
