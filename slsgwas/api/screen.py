"""The `screen` command."""

from dataclasses import dataclass

import polars as pl

from slsgwas.api.cohort import arrange
from slsgwas.api.session import open_session
from slsgwas.runtime.context import Observer
from slsgwas.settings.running import Run
from slsgwas.settings.study import Filters, Inputs
from slsgwas.steps.screen import screen_cohort


@dataclass(frozen=True)
class ScreenResult:
    assoc: pl.DataFrame
    inflation: float
    counts: dict[str, int]


def screen(
    inputs: Inputs,
    filters: Filters = Filters(),
    run: Run = Run(),
    *,
    observer: Observer | None = None,
) -> ScreenResult:
    """Test each variant on its own, with the covariates."""
    with open_session(
        "screen",
        run,
        observer,
        settings=[inputs, filters],
        reads=inputs.files,
        writes=["assoc.tsv"],
    ) as session:
        context = session.context
        study = session.load_and_filter(inputs, filters, need_trait=True).study
        with context.stage("screen"):
            assoc, inflation = screen_cohort(arrange(study, None, context), context)
        session.record["genomic_inflation"] = inflation
        with context.stage("write"):
            session.outputs.table("assoc.tsv", assoc)
    return ScreenResult(assoc, inflation, context.counts)
