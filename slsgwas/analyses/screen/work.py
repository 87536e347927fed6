"""The work and table of `screen`."""

from dataclasses import replace

import numpy as np
import polars as pl

from slsgwas.analyses.cohort import Filters
from slsgwas.analyses.cohort.cohort import Cohort, arrange
from slsgwas.analyses.cohort.prepare import load_to_model
from slsgwas.analyses.frame import execute
from slsgwas.analyses.result import Result
from slsgwas.genetics.score_test import FAMILY_ERROR
from slsgwas.io.inputs import Inputs
from slsgwas.io.output import Content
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
    inflation : float
        The median test's chi-square over its expected value.
    """

    assoc: pl.DataFrame
    inflation: float

    def files(self) -> dict[str, Content]:
        return {"assoc.tsv": self.assoc}


def screen(
    inputs: Inputs,
    filters: Filters = Filters(),
    run: Run = Run(),
    *,
    observer: Observer | None = None,
) -> ScreenResult:
    """Test each variant on its own, with the covariates.

    Parameters
    ----------
    inputs, filters : Inputs, Filters
    run : Run
    observer : Observer, optional

    Returns
    -------
    ScreenResult
    """

    def work(context: Context) -> ScreenResult | Plan:
        study = load_to_model(inputs, filters, context)
        cohort = arrange(study, None, context)
        if context.dry_run:
            return replace(reading(study, context, inputs.pcs), screens=1)
        with context.stage("screen"):
            result = _test(cohort, context)
        context.record["genomic_inflation"] = result.inflation
        return result

    return execute("screen", run, observer, [inputs, filters], ["assoc.tsv"], work)


def _test(cohort: Cohort, context: Context) -> ScreenResult:
    variants = cohort.study.variants
    cohort.note_x(context)
    tests = cohort.wald_tests(cohort.predictors(context.pool), cohort.null_model(), context.pool)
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
            "That is high. Ancestry or relatives can cause it, as can many true effects. "
            "--pcs adjusts for ancestry."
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
        (table if table["ROW"].is_sorted() else table.sort("ROW")).drop("ROW"), inflation
    )
