"""The table of single-marker tests."""

import numpy as np
import polars as pl

from slsgwas.model.cohort import Cohort
from slsgwas.model.screening import note_x, single_marker_tests
from slsgwas.model.tuning import FAMILY_ERROR
from slsgwas.runtime.context import Context

HIGH_INFLATION, FEWEST_FOR_INFLATION = 1.2, 5000  # the median of fewer tests is too unsteady


def screen_cohort(cohort: Cohort, context: Context) -> tuple[pl.DataFrame, float]:
    """The table, in the order of the .bim, and the genomic inflation."""
    variants = cohort.study.variants
    note_x(cohort, context)
    tests = single_marker_tests(cohort, cohort.predictors(context), cohort.baseline(), context)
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
    return (table if table["ROW"].is_sorted() else table.sort("ROW")).drop("ROW"), inflation
