"""The work and table of `screen`."""

from dataclasses import replace

import numpy as np
import polars as pl

from slsgwas.analyses.annotation import with_genes
from slsgwas.analyses.cohort import Filters
from slsgwas.analyses.cohort.cohort import arrange
from slsgwas.analyses.cohort.prepare import load_to_model
from slsgwas.analyses.frame import execute
from slsgwas.analyses.result import Result
from slsgwas.analyses.screen.findings import Findings, find_signals
from slsgwas.analyses.screen.regions import region_table
from slsgwas.analyses.screen.samples import component_table, unnamed_components
from slsgwas.analyses.screen.summary import answer_lines, record_so_far
from slsgwas.analyses.traits import for_each_trait
from slsgwas.data.study import Study
from slsgwas.files import File
from slsgwas.genetics.score_test import FAMILY_ERROR
from slsgwas.genetics.wald_test import Associations
from slsgwas.io.inputs import Inputs
from slsgwas.io.output import Content
from slsgwas.io.runs import FinishedRun
from slsgwas.runtime.context import Context, Observer
from slsgwas.runtime.estimate import Plan
from slsgwas.runtime.run import Run
lazy from slsgwas.analyses.cohort.dry_run import reading

HIGH_INFLATION, FEWEST_FOR_INFLATION = 1.2, 5000  # the median of fewer tests is too unsteady


class ScreenResult(Result):
    """The table of `screen`.

    Attributes
    ----------
    assoc : DataFrame
        Each variant's test, in the order of the .bim.
    signals, credible : DataFrame
        The independent signals, strongest first, and the SNPs of their credible sets.
    inflation : float
        The median test's chi-square over its expected value.
    """

    assoc: pl.DataFrame
    signals: pl.DataFrame
    credible: pl.DataFrame
    inflation: float
    _details: dict[str, pl.DataFrame]  # behind a report's figures

    def files(self) -> dict[str, Content]:
        *_, signals, credible = self._provenance.writes
        main = {"assoc.tsv": self.assoc, signals: self.signals, credible: self.credible}
        return {**main, **self._details}

    def save(self, prefix: File, *, overwrite: bool = False) -> None:
        """As `Result.save`. The signals' files are named so as to leave a fit's alone."""
        provenance = replace(self._provenance, writes=_suffixes(prefix))
        Result.save(replace(self, _provenance=provenance), prefix, overwrite=overwrite)


def _suffixes(out: File | None) -> list[str]:
    """A fit's tables refer to the numbers of its own signals, so a screen leaves those alone."""
    own = [
        "assoc.tsv",
        "screen-regions.tsv",
        "screen-pcs.tsv",
        "screen-signals.tsv",
        "screen-credible.tsv",
    ]
    run = None if out is None else FinishedRun(str(out))
    if run and "association" in (run.record("fit") or {}) and run.has("signals.tsv"):
        return own
    return [*own, "signals.tsv", "credible.tsv"]


@for_each_trait
def screen(
    inputs: Inputs,
    filters: Filters = Filters(),
    run: Run = Run(),
    *,
    observer: Observer | None = None,
) -> ScreenResult:
    """Test each variant on its own, and find the independent signals.

    Parameters
    ----------
    inputs, filters : Inputs, Filters
    run : Run
    observer : Observer, optional

    Returns
    -------
    ScreenResult
        Or a TraitsResult, if `inputs.pheno_name` is a comma list or `all`.
    """

    def work(context: Context) -> ScreenResult | Plan:
        study, structure = load_to_model(inputs, filters, context)
        cohort = arrange(study, structure, None, context)
        if context.dry_run:
            return replace(
                reading(study, context, inputs.n_pcs),
                screens=inputs.structure == "none",
                searches=1,
            )
        predictors = cohort.predictors(context.pool)
        found = find_signals(
            cohort,
            predictors,
            structure,
            inputs,
            context,
            effects=structure.enabled or inputs.transform in ("auto", "rank"),
        )
        with context.stage("screen"):
            if found.effects is None:
                cohort.note_x(context)
                tests = cohort.wald_tests(predictors, cohort.null_model(), context.pool)
            else:
                tests = Associations(*found.effects, found.p, np.zeros(len(found.z), np.bool_))
            result = _tabulate(cohort.study, tests, found, context)
            if (regions := region_table(cohort.study, found, inputs.gene_flank_kb)).height:
                result._details["screen-regions.tsv"] = regions
            if (scores := component_table(study)) is not None:
                result._details["screen-pcs.tsv"] = unnamed_components(
                    scores, cohort.response.binary
                )
        context.note(*answer_lines(record_so_far(context), found.signals))
        context.record["genomic_inflation"] = result.inflation
        return result

    return execute("screen", run, observer, [inputs, filters], _suffixes(run.out), work)


def _tabulate(study: Study, tests: Associations, found: Findings, context: Context) -> ScreenResult:
    variants = study.variants
    level = FAMILY_ERROR / max(tests.n_tests, 1)
    hits, inflation = tests.p < level, tests.inflation
    context.counts.update(tests=tests.n_tests, firth=int(tests.firth.sum()), hits=int(hits.sum()))
    if untested := np.count_nonzero(np.isnan(tests.p) & (tests.n > 0)):
        context.note(
            f"No test for {untested:,} variants: they are constant, or match the covariates."
        )
    if tests.firth.any():
        context.note(
            f"Firth's correction for {tests.firth.sum():,} variants that separate the classes."
        )
    if empty := np.count_nonzero(tests.n == 0):
        context.note(f"No test for {empty:,} variants that have no sample to test.")
    if tests.n_tests:
        context.note(
            f"{hits.sum():,} of {tests.n_tests:,} tests pass Bonferroni (p < {level:.3g}). "
            f"Genomic inflation: {inflation:.3f}."
        )
    if inflation > HIGH_INFLATION and tests.n_tests >= FEWEST_FOR_INFLATION:
        context.note(
            "True effects raise it, most of all where LD is long. So can "
            + (
                "batch effects."
                if found.effects
                else "ancestry or relatives, which --structure auto allows for."
            )
        )
    table = variants.select("ROW", "ID", "CHROM", "POS", "A1", "A2").with_columns(
        N=tests.n,
        BETA=pl.Series(tests.beta, dtype=pl.Float32, nan_to_null=True),
        SE=pl.Series(tests.se, dtype=pl.Float32, nan_to_null=True),
        P=pl.Series(tests.p, nan_to_null=True),
        FIRTH=tests.firth.astype("i1"),
        BONFERRONI=hits.astype("i1"),
    )
    return ScreenResult(
        with_genes((table if table["ROW"].is_sorted() else table.sort("ROW")).drop("ROW"), study),
        found.signals,
        found.credible,
        inflation,
        {},
    )
