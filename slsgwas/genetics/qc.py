"""The statistics of quality control: allele counts, Hardy-Weinberg, missingness and sex."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from slsgwas.arrays import Bools, Floats, Ints
from slsgwas.data.dosages import Dosages
from slsgwas.data.genotypes import HETEROZYGOUS_CODE, Genotypes
from slsgwas.data.matrix import MISSING, Matrix
from slsgwas.data.predictors import Predictors
from slsgwas.data.study import FEMALE, MALE
from slsgwas.kernels.hwe import exact_test, fisher_test
from slsgwas.kernels.single import normal_p
from slsgwas.runtime.pool import Pool

TESTS_PER_TASK = 2**14
ROUNDING = 1e-11  # a value within this share of its threshold equals it, and so passes


def above(values: Floats, threshold: float) -> Bools:
    return values > threshold * (1 + ROUNDING)


def below(values: Floats, threshold: float) -> Bools:
    return values < threshold * (1 - ROUNDING)


@dataclass
class Tally:
    """Counts per variant. On X, males carry one allele and only females count as diploid.

    Of dosages, the genotypes are the nearest whole calls, and the alleles are the dosages' sums.
    """

    missing: Floats  # the share of samples
    a1: Floats
    a2: Floats
    diploid: Ints
    diploid_controls: Ints | None
    missing_by_group: Ints  # calls in everyone, and in any controls
    n_heterozygous_in_males: int  # variants on X
    info: Floats | None  # of dosages
    _hwe: Floats | None = None

    @classmethod
    def of(
        cls, genotypes: Matrix, controls: Bools | None, on_x: Ints, sex: Ints, pool: Pool
    ) -> Self:
        """`on_x` lists the variants on X."""
        groups = [np.ones(len(sex), np.bool_), *([] if controls is None else [controls])]
        counts, affected = genotypes.counts(pool, groups), 0
        missing = counts[0, :, MISSING] / len(sex)
        (a1, a2), by_group = _alleles(counts[0]), counts[:, :, MISSING].copy()
        if len(on_x):
            by_sex = [sex == MALE, *(group & (sex == FEMALE) for group in groups)]
            males, *females = genotypes.select(variants=on_x).counts(pool, by_sex)
            for total, of_males in zip((a1, a2), _alleles(males), strict=True):
                total[on_x] -= of_males / 2
            counts[:, on_x], affected = females, int(np.count_nonzero(males[:, 1]))
        info = None
        if isinstance(genotypes, Dosages):
            a1, a2, info = _imputed(genotypes, on_x, sex == MALE, pool)
        in_controls = None if controls is None else counts[1]
        return cls(missing, a1, a2, counts[0], in_controls, by_group, affected, info)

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


def _imputed(
    dosages: Dosages, on_x: Ints, male: Bools, pool: Pool
) -> tuple[Floats, Floats, Floats]:
    """The copies of A1 and of A2, and MaCH's r²: the variance over that of certain genotypes."""
    (called, total, squares), unit = dosages.moments(pool), dosages.unit
    haploid, of_haploid = np.zeros((2, dosages.n_variants))
    if len(on_x):
        haploid[on_x], of_haploid[on_x], _ = dosages.select(variants=on_x).moments(pool, male)
    alleles, excess = 2 * called - haploid, (total - of_haploid / 2) / unit
    a1, a2 = alleles / 2 + excess, alleles / 2 - excess
    with np.errstate(invalid="ignore", divide="ignore"):
        # A male's 0 or 2 on X has twice the variance.
        certain = 2 * a1 * a2 / alleles**2 * (called + haploid)
        return a1, a2, (squares - total**2 / called) / unit**2 / certain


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


def missingness_p(in_all: Ints, in_controls: Ints, n: int, n_controls: int) -> Floats:
    """Fisher's exact test of each variant's missing calls in cases against those in controls."""
    keys, places = np.unique(in_all.astype(np.int64) * (n + 1) + in_controls, return_inverse=True)
    everyone, controls = np.divmod(keys, n + 1)
    cases = everyone - controls
    tables = np.column_stack([cases, n - n_controls - cases, controls, n_controls - controls])
    p_values: Floats = fisher_test(tables.astype(np.float64))[places]
    return p_values


def _frequency_terms(predictors: Predictors, basis: Floats, pool: Pool) -> Floats:
    """Terms × SNPs: B such that basisᵀB is each sample's own allele frequency less a half.

    The orthonormal `basis` starts with a constant.
    """
    terms: Floats = (
        predictors.multiply(basis, np.arange(predictors.n_columns), pool)
        * predictors.deviations
        / 2
    )
    terms[0] = (predictors.means - 1) / 2 / basis[0, 0]
    return terms


def _with_constant(scores: Floats) -> Floats:
    basis: Floats = np.linalg.qr(np.vstack([np.ones(scores.shape[1]), scores]).T)[0].T
    return basis


def inbreeding(genotypes: Genotypes, predictors: Predictors, scores: Floats, pool: Pool) -> Floats:
    """Each sample's F: the share that it lacks of the heterozygotes that its ancestry predicts.

    `scores` is components × samples.
    """
    basis, count = _with_constant(scores), genotypes.n_variants
    terms = _frequency_terms(predictors, basis, pool)
    expected = 0.5 - 2 * np.einsum("ai,ai->i", (terms @ terms.T / count) @ basis, basis)
    expected *= count - genotypes.sample_missing(pool)
    lacking: Floats = 1 - genotypes.count_by_sample(HETEROZYGOUS_CODE, pool) / np.maximum(
        expected, 1
    )
    return lacking


def structured_hwe_p(genotypes: Genotypes, scores: Floats, inbred: Floats, pool: Pool) -> Floats:
    """Likelihood-ratio tests against the heterozygosity that ancestry and inbreeding lead to."""
    genotypes = genotypes.hard_calls()
    predictors, basis = genotypes.standardised(pool), _with_constant(scores)
    terms, outbred = _frequency_terms(predictors, basis, pool), 1 - inbred
    mixed = outbred.mean() / 2 - 2 * np.einsum(
        "aj,aj->j", (basis * outbred) @ basis.T @ terms, terms
    ) / len(outbred)
    counts, share = genotypes.counts(pool)[0, :, :3], predictors.means / 2
    called = np.maximum(counts.sum(axis=1), 1)
    # Even among inbred lines, one heterozygote is no surprise.
    mixed = np.minimum(np.maximum(mixed, 1 / called), 2 * np.minimum(share, 1 - share))
    expected = called[:, None] * np.column_stack([1 - share - mixed / 2, mixed, share - mixed / 2])
    deviance = 2 * (counts * np.log(np.maximum(counts, 1) / np.maximum(expected, 1e-3))).sum(axis=1)
    return normal_p(np.sqrt(np.maximum(deviance, 0)))


def heterozygosity_on_x(genotypes: Genotypes, male: Bools, pool: Pool) -> tuple[Ints, Floats]:
    """Each sample's heterozygous calls, and the number expected of a female, as in PLINK 1.9."""
    males, others = genotypes.counts(pool, [male, ~male])
    # A male has one allele, and his heterozygous calls count for neither.
    a1, a2 = (males[:, copies] + 2.0 * others[:, copies] + others[:, 1] for copies in (2, 0))
    varying = np.flatnonzero(a1 * a2 > 0)
    genotypes, a1, a2 = genotypes.select(variants=varying), a1[varying], a2[varying]
    shares = (2 * a1 * a2 / (a1 + a2) ** 2)[None]
    (expected,) = genotypes.standardised(pool).sums(shares, pool, "called")
    return genotypes.count_by_sample(HETEROZYGOUS_CODE, pool), expected
