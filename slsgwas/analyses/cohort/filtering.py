"""Quality control in PLINK's order: --mind, --geno, --hwe, --maf."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from slsgwas.analyses.cohort import Filters
from slsgwas.analyses.cohort.loaded import LoadedStudy
from slsgwas.arrays import Bools, Floats, Ints
from slsgwas.data.study import FEMALE
from slsgwas.errors import InputError
from slsgwas.genetics.qc import Tally, hwe_p
from slsgwas.runtime.context import Context

# A value within this share of its threshold equals it, and so passes.
ROUNDING = 1e-11


@dataclass(frozen=True)
class QualityControl:
    """The passing study, and what its tables are built from when they are wanted."""

    study: LoadedStudy
    _listed: LoadedStudy  # before any filter
    _sample_missing: Ints | None
    _tally: Tally
    _tallied: LoadedStudy  # the passing samples, before the variant filters
    _filters: Filters

    def without_samples(self, reason: str, failing: Bools, context: Context) -> QualityControl:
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
        return _filter_variants(whole, None, whole, self._filters, context.silent).study

    def samples(self, context: Context) -> pl.DataFrame:
        """One row per line of the .fam: FID IID MISSING STATUS."""
        listed, fam = self._listed, self.study.fileset.fam
        missing = self._sample_missing
        if missing is None:
            missing = listed.genotypes.sample_missing(context.pool)
        share = _spread(missing / listed.variants.height, listed.samples, fam)
        return fam.select("FID", "IID", MISSING=share, STATUS=self.study.status("samples"))

    def variants(self, context: Context) -> pl.DataFrame:
        """One row per line of the .bim, with its statistics and STATUS."""
        tally, bim = self._tally, self.study.fileset.bim
        statistics = {
            "A1_FREQ": tally.frequency(tally.a1),
            "MISSING": tally.missing,
            "HWE_P": tally.a1 * np.nan if self.study.continuous else tally.hwe(context.pool),
            "HWE_P_CONTROLS": np.full(len(tally.a1), np.nan)
            if tally.diploid_controls is None
            else hwe_p(tally.diploid_controls, context.pool),
        }
        return bim.select(
            *["ID", "CHROM", "POS", "A1", "A2"],
            **{name: _spread(x, self._listed.variants, bim) for name, x in statistics.items()},
            STATUS=self.study.status("variants"),
        )


def quality_control(listed: LoadedStudy, filters: Filters, context: Context) -> QualityControl:
    """Apply the filters. The passing study has no trait if some sample lacks a value."""
    study, sample_missing = listed, None
    if filters.mind < 1:
        sample_missing = study.genotypes.sample_missing(context.pool)
        failing = _above(sample_missing / study.variants.height, filters.mind)
        study = study.without("samples", {"mind": failing}, context)
    return _filter_variants(listed, sample_missing, study, filters, context)


def autosomes(study: LoadedStudy) -> LoadedStudy:
    """The study at the variants that principal components can use."""
    rows = study.rows_of("autosome")
    if not study.calls.select(variants=rows).n_variants:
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
    if not study.continuous:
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


def _count(study: LoadedStudy, context: Context) -> Tally:
    trait, on_x, sex = study.trait, study.rows_of("X"), study.samples["SEX"].to_numpy()
    controls = None
    if trait and trait.kind == "binary" and (trait.values == 0).any() and not study.continuous:
        controls = trait.values == 0
    tally = Tally.of(study.genotypes, controls, on_x, sex, context.pool)
    if len(on_x):
        females = (sex == FEMALE).sum()
        context.note(f"Variants on X: {len(on_x):,}. HWE there uses the {females:,} known females.")
        if affected := tally.n_heterozygous_in_males:
            context.note(
                f"Variants on X with heterozygous males: {affected:,}. Such a call counts half "
                "for each allele; plink2 --split-par sets pseudoautosomal regions apart."
            )
    return tally


def _fails_hwe(tally: Tally, filters: Filters, context: Context) -> Bools:
    if filters.hwe == 0:
        return np.zeros(len(tally.diploid), np.bool_)
    controls, rule = tally.diploid_controls, f"A variant fails HWE at p < {filters.hwe:g} in"
    if controls is None or filters.hwe_in == "all":
        context.note(f"{rule} all samples.")
        return _below(tally.hwe(context.pool), filters.hwe)
    if filters.hwe_in == "controls":
        context.note(f"{rule} controls.")
        return _below(hwe_p(controls, context.pool), filters.hwe)
    context.note(f"{rule} both controls and all samples.")
    fails = _below(tally.hwe(context.pool), filters.hwe)
    fails[fails] = _below(hwe_p(controls[fails], context.pool), filters.hwe)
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
