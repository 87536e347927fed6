"""Quality control in PLINK's order: --mind, --geno, --min-info, --test-missing, --hwe, --maf."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from slsgwas.analyses.cohort import Filters
from slsgwas.analyses.cohort.loaded import LoadedStudy
from slsgwas.analyses.cohort.structure import Structure, whole_genome
from slsgwas.arrays import Bools, Floats, Ints
from slsgwas.data.matrix import MISSING
from slsgwas.data.study import FEMALE
from slsgwas.errors import InputError
from slsgwas.genetics.qc import Tally, above, below, hwe_p, missingness_p
from slsgwas.runtime.context import Context


@dataclass(frozen=True)
class QualityControl:
    """The passing study, and what its tables are built from when they are wanted."""

    study: LoadedStudy
    _listed: LoadedStudy  # before any filter
    _sample_missing: Ints | None
    _tally: Tally
    _tallied: LoadedStudy  # the passing samples, before the variant filters
    _filters: Filters
    _structure: Structure | None

    def without_samples(self, reason: str, failing: Bools, context: Context) -> QualityControl:
        """QC with more of the passing samples removed, and the variants judged on the rest."""
        study = self._tallied.without("samples", {reason: failing}, context)
        if not failing.any():
            return self
        context.note("The variant filters run again on the remaining samples.")
        return _filter_variants(
            self._listed, self._sample_missing, study, self._filters, self._structure, context
        )

    def all_autosomes(self, context: Context) -> LoadedStudy:
        """The passing samples at every autosomal variant that passes, whatever the subset flags."""
        study = self._tallied
        if set(study.removed["variants"]) <= {"y_or_mt", "negative_position"}:
            return autosomes(self.study)
        context.note("Principal components draw on the whole fileset, not on the chosen variants.")
        whole = autosomes(whole_genome(study))
        return _filter_variants(
            whole, None, whole, self._filters, self._structure, context.silent
        ).study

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
            **({} if tally.info is None else {"INFO": tally.info}),
        }
        return bim.select(
            *["ID", "CHROM", "POS", "A1", "A2"],
            **{name: _spread(x, self._listed.variants, bim) for name, x in statistics.items()},
            STATUS=self.study.status("variants"),
        )


def quality_control(
    listed: LoadedStudy, filters: Filters, context: Context, structure: Structure | None = None
) -> QualityControl:
    """Apply the filters. The passing study has no trait if some sample lacks a value.

    With a `structure`, variants that fail HWE are tested again.
    """
    study, sample_missing = listed, None
    if filters.mind < 1:
        sample_missing = study.genotypes.sample_missing(context.pool)
        failing = above(sample_missing / study.variants.height, filters.mind)
        study = study.without("samples", {"mind": failing}, context)
    return _filter_variants(listed, sample_missing, study, filters, structure, context)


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
    structure: Structure | None,
    context: Context,
) -> QualityControl:
    study = tallied
    tally = _count(study, context)
    failures = {"geno": above(tally.missing, filters.geno)}
    if tally.info is not None:
        failures["info"] = below(tally.info, filters.min_info)
        if len(known := tally.info[np.isfinite(tally.info)]):
            context.note(f"Imputation quality (INFO) has a median of {np.median(known):.3f}.")
    if not study.continuous:
        if study.trait and tally.diploid_controls is not None and filters.test_missing:
            failures["test_missing"] = _fails_missingness(
                study, tally, filters.test_missing, context
            )
        failures["hwe"] = _fails_hwe(tally, filters, context)
        if structure and filters.hwe_in is None:
            judged = ~(failures["geno"] | failures.get("info", False))
            _test_again(failures["hwe"], judged, study, structure, filters.hwe, context)
        failures["maf"] = below(tally.frequency(np.minimum(tally.a1, tally.a2)), filters.maf)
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
    return QualityControl(study, listed, sample_missing, tally, tallied, filters, structure)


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


def _fails_missingness(study: LoadedStudy, tally: Tally, level: float, context: Context) -> Bools:
    assert study.trait is not None
    values, (in_all, in_controls) = study.trait.values, tally.missing_by_group
    if not (known := ~np.isnan(values)).all():
        in_all = study.genotypes.counts(context.pool, [known])[0, :, MISSING]
    return below(
        missingness_p(in_all, in_controls, int(known.sum()), int((values == 0).sum())), level
    )


def _test_again(
    fails: Bools,
    called: Bools,
    study: LoadedStudy,
    structure: Structure,
    level: float,
    context: Context,
) -> None:
    """Take back the failures of HWE that ancestry or inbreeding explains."""
    on_x, before = (study.variants["KIND"] == "X").to_numpy(), fails.sum()
    females = np.flatnonzero(study.samples["SEX"] == FEMALE)
    for samples, wanted in [(None, ~on_x), (females, on_x)]:
        rows = np.flatnonzero(fails & called & wanted)
        if (
            len(rows)
            and (p := structure.hwe_p(study.select(samples=samples, variants=rows))) is not None
        ):
            fails[rows] = below(p, level)
    if returned := int(before - fails.sum()):
        context.counts["variants_passing_structured_hwe"] = returned
        context.note(
            f"Variants that pass HWE once ancestry and inbreeding are allowed for: {returned:,}."
        )


def _fails_hwe(tally: Tally, filters: Filters, context: Context) -> Bools:
    if filters.hwe == 0:
        return np.zeros(len(tally.diploid), np.bool_)
    controls, rule = tally.diploid_controls, f"A variant fails HWE at p < {filters.hwe:g} in"
    if controls is None or filters.hwe_in == "all":
        context.note(f"{rule} all samples.")
        return below(tally.hwe(context.pool), filters.hwe)
    if filters.hwe_in == "controls":
        context.note(f"{rule} controls.")
        return below(hwe_p(controls, context.pool), filters.hwe)
    context.note(f"{rule} both controls and all samples.")
    fails = below(tally.hwe(context.pool), filters.hwe)
    fails[fails] = below(hwe_p(controls[fails], context.pool), filters.hwe)
    return fails


def _spread(values: Floats, measured: pl.DataFrame, whole: pl.DataFrame) -> pl.Series:
    """The values at their rows of the whole file, and null at the others."""
    column = np.full(whole.height, np.nan)
    column[measured["ROW"].to_numpy()] = values
    return pl.Series(column, nan_to_null=True)
