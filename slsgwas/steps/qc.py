"""Quality control in PLINK's order: --mind, --geno, --hwe, --maf."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from slsgwas.arrays import Bools, Floats, Ints
from slsgwas.data.loaded import LoadedStudy
from slsgwas.data.matrix import Matrix
from slsgwas.data.study import FEMALE, MALE
from slsgwas.errors import InputError
from slsgwas.kernels.hwe import exact_test
from slsgwas.runtime.context import Context
from slsgwas.settings.study import Filters

# A value within this share of its threshold equals it, and so passes.
ROUNDING = 1e-11
TESTS_PER_TASK = 2**14
HETEROZYGOUS, MISSING = 1, 3  # columns of genotype counts


@dataclass(frozen=True)
class QualityControl:
    """The passing study, and what its tables are built from when they are wanted."""

    study: LoadedStudy
    _listed: LoadedStudy  # before any filter
    _sample_missing: Ints | None
    _tally: "_Tally"
    _tallied: LoadedStudy  # the passing samples, before the variant filters
    _filters: Filters

    def without_samples(self, reason: str, failing: Bools, context: Context) -> "QualityControl":
        """QC with more of the passing samples removed, and the variants judged on the rest."""
        study = self._tallied.without("samples", {reason: failing}, context)
        if not failing.any():
            return self
        context.note("The variant filters run again on the remaining samples.")
        return _filter_variants(self._listed, self._sample_missing, study, self._filters, context)

    def all_autosomes(self, context: Context) -> LoadedStudy:
        """The passing samples at every autosomal variant that passes, whatever the subset flags."""
        study, fileset = self._tallied, self.study.fileset
        if set(study.removed["variants"]) <= {"y_or_mt", "negative_position"}:
            return autosomes(self.study)
        context.note("Principal components draw on the whole fileset, not on the chosen variants.")
        whole = replace(
            study,
            genotypes=fileset.genotypes.select(samples=study.samples["ROW"].to_numpy()),
            variants=fileset.bim.with_row_index("ROW").select(study.variants.columns),
        )
        whole = autosomes(whole.select(variants=np.flatnonzero(fileset.bim["POS"] >= 0)))
        silent = Context(context.executor, context.memory)
        return _filter_variants(whole, None, whole, self._filters, silent).study

    def samples(self, context: Context) -> pl.DataFrame:
        """One row per line of the .fam: FID IID MISSING STATUS."""
        listed, fam = self._listed, self.study.fileset.fam
        missing = self._sample_missing
        if missing is None:
            missing = _sample_missing(listed, context)
        share = _spread(missing / listed.variants.height, listed.samples, fam)
        return fam.select("FID", "IID", MISSING=share, STATUS=self.study.status("samples"))

    def variants(self, context: Context) -> pl.DataFrame:
        """One row per line of the .bim, with its statistics and STATUS."""
        tally, bim = self._tally, self.study.fileset.bim
        statistics = {
            "A1_FREQ": tally.frequency(tally.a1),
            "MISSING": tally.missing,
            "HWE_P": tally.hwe(context),
            "HWE_P_CONTROLS": np.full(len(tally.a1), np.nan)
            if tally.diploid_controls is None
            else hwe_p(tally.diploid_controls, context),
        }
        return bim.select(
            *["ID", "CHROM", "POS", "A1", "A2"],
            **{name: _spread(x, self._listed.variants, bim) for name, x in statistics.items()},
            STATUS=self.study.status("variants"),
        )


@dataclass
class _Tally:
    """Counts per variant. On X, males carry one allele and only females count as diploid."""

    missing: Floats  # the share of samples
    a1: Floats
    a2: Floats
    diploid: Ints
    diploid_controls: Ints | None
    _hwe: Floats | None = None

    def hwe(self, context: Context) -> Floats:
        """The p-values in all samples, which the filter and the table share."""
        if self._hwe is None:
            self._hwe = hwe_p(self.diploid, context)
        return self._hwe

    def frequency(self, alleles: Floats) -> Floats:
        """The share of called alleles; NaN for a variant without calls."""
        with np.errstate(invalid="ignore"):
            return alleles / (self.a1 + self.a2)


def quality_control(listed: LoadedStudy, filters: Filters, context: Context) -> QualityControl:
    """Apply the filters. The passing study has no trait if some sample lacks a value."""
    study, sample_missing = listed, None
    if filters.mind < 1:
        sample_missing = _sample_missing(study, context)
        failing = _above(sample_missing / study.variants.height, filters.mind)
        study = study.without("samples", {"mind": failing}, context)
    return _filter_variants(listed, sample_missing, study, filters, context)


def autosomes(study: LoadedStudy) -> LoadedStudy:
    """The study at the variants that principal components can use."""
    rows = np.flatnonzero((study.variants["KIND"] == "autosome").to_numpy())
    if not len(rows):
        raise InputError(
            "Principal components need autosomal variants, and none passes QC.\n"
            "Give the autosomes too; --bfile can be repeated."
        )
    return study.select(variants=rows)


def _filter_variants(
    listed: LoadedStudy,
    sample_missing: Ints | None,
    tallied: LoadedStudy,
    filters: Filters,
    context: Context,
) -> QualityControl:
    study = tallied
    tally = _count(study, context)
    failures = {"geno": _above(tally.missing, filters.geno)}
    if not isinstance(study.genotypes, Matrix):
        failures["hwe"] = _fails_hwe(tally, filters, context)
        failures["maf"] = _below(tally.frequency(np.minimum(tally.a1, tally.a2)), filters.maf)
    study = study.without("variants", failures, context)
    if study.trait and np.isnan(study.trait.values).any():
        study = replace(study, trait=None)
    context.counts.update(samples=study.samples.height, variants=study.variants.height)
    if study.trait and study.trait.kind == "binary":
        cases = int(study.trait.values.sum())
        context.counts.update(cases=cases, controls=study.samples.height - cases)
    context.note(
        f"{study.samples.height:,} samples and {study.variants.height:,} variants pass QC."
    )
    return QualityControl(study, listed, sample_missing, tally, tallied, filters)


def hwe_p(counts: Ints, context: Context) -> Floats:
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
    context.map(lambda rows: exact_test(table[rows], in_order[rows]), tasks, "Testing HWE")
    p_values = np.empty(len(table))
    p_values[order] = in_order
    return p_values


def _sample_missing(study: LoadedStudy, context: Context) -> Ints:
    if isinstance(values := study.genotypes, Matrix):
        parts = (np.isnan(values.rows(rows)).sum(axis=0) for rows in values.slices())
        return sum(parts, np.zeros(values.n_samples, np.int64))
    return values.sample_missing(context)


def _count(study: LoadedStudy, context: Context) -> _Tally:
    if isinstance(values := study.genotypes, Matrix):
        shares = [np.isnan(values.rows(rows)).mean(axis=1) for rows in values.slices()]
        unknown = np.full(values.n_variants, np.nan)
        no_counts = np.empty((0, 3), np.int32)
        return _Tally(np.concatenate(shares), unknown, unknown, no_counts, None, _hwe=unknown)
    groups = [np.ones(study.samples.height, np.bool_)]
    if study.trait and study.trait.kind == "binary" and (study.trait.values == 0).any():
        groups.append(study.trait.values == 0)
    counts = study.calls.counts(context, groups)
    missing = counts[0, :, MISSING] / study.samples.height
    a1, a2 = _alleles(counts[0])
    on_x = np.flatnonzero((study.variants["KIND"] == "X").to_numpy())
    if len(on_x):
        sex = study.samples["SEX"].to_numpy()
        by_sex = [sex == MALE, *(group & (sex == FEMALE) for group in groups)]
        males, *females = study.calls.select(variants=on_x).counts(context, by_sex)
        for total, of_males in zip((a1, a2), _alleles(males), strict=True):
            total[on_x] -= of_males / 2
        counts[:, on_x] = females
        context.note(
            f"Variants on X: {len(on_x):,}. HWE there uses the {by_sex[1].sum():,} known females."
        )
        if affected := np.count_nonzero(males[:, HETEROZYGOUS]):
            context.note(
                f"Variants on X with heterozygous males: {affected:,}. Such a call counts half "
                "for each allele; plink2 --split-par sets pseudoautosomal regions apart."
            )
    return _Tally(missing, a1, a2, counts[0], counts[1] if len(groups) > 1 else None)


def _alleles(counts: Ints) -> tuple[Floats, Floats]:
    """The copies of A1 and of A2, if everyone is diploid."""
    return 2.0 * counts[:, 2] + counts[:, 1], 2.0 * counts[:, 0] + counts[:, 1]


def _fails_hwe(tally: _Tally, filters: Filters, context: Context) -> Bools:
    if filters.hwe == 0:
        return np.zeros(len(tally.diploid), np.bool_)
    controls, rule = tally.diploid_controls, f"A variant fails HWE at p < {filters.hwe:g} in"
    if controls is None or filters.hwe_in == "all":
        context.note(f"{rule} all samples.")
        return _below(tally.hwe(context), filters.hwe)
    if filters.hwe_in == "controls":
        context.note(f"{rule} controls.")
        return _below(hwe_p(controls, context), filters.hwe)
    context.note(f"{rule} both controls and all samples.")
    fails = _below(tally.hwe(context), filters.hwe)
    fails[fails] = _below(hwe_p(controls[fails], context), filters.hwe)
    return fails


def _above(values: Floats, threshold: float) -> Bools:
    return values > threshold * (1 + ROUNDING)


def _below(values: Floats, threshold: float) -> Bools:
    return values < threshold * (1 - ROUNDING)


def _spread(values: Floats, measured: pl.DataFrame, whole: pl.DataFrame) -> pl.Series:
    """The values at their rows of the whole file, and null at the others."""
    column = np.full(whole.height, np.nan)
    column[measured["ROW"].to_numpy()] = values
    return pl.Series(column, nan_to_null=True)
