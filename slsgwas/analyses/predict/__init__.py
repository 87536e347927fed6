"""The `predict` command."""

from functools import partial
from typing import Literal

from slsgwas.analyses.cohort import Filters
from slsgwas.analyses.job import Job
from slsgwas.analyses.saved import ModelChoice
from slsgwas.io.inputs import Inputs
from slsgwas.options import Settings, check_share, option
from slsgwas.runtime.context import Observer
from slsgwas.runtime.run import Run
lazy from slsgwas.analyses.fit.work import FitResult
lazy from slsgwas.analyses.predict.work import PredictResult, run_predict


class Scoring(Settings):
    """How a saved model meets a new cohort."""

    prevalence: float | None = option(
        None, "SHARE", "Give risks for a population with this share of cases."
    )
    max_lost: float = option(
        0.25, "SHARE", "Refuse if more of the model's weight is unmatched.", 0, 1
    )
    ambiguous: Literal["auto", "keep", "drop"] = option(
        "auto", "", "What to do with A/T and C/G SNPs."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_share("prevalence", self.prevalence)


def predict_job(
    inputs: Inputs,
    choice: ModelChoice | FitResult,
    scoring: Scoring = Scoring(),
    run: Run = Run(),
    *,
    filters: Filters = Filters(),
    observer: Observer | None = None,
) -> Job[PredictResult]:
    """Score a cohort with a fitted model. No trait is read.

    Parameters
    ----------
    inputs, scoring : Inputs, Scoring
    choice : ModelChoice or FitResult
    filters : Filters
        Only `mind` acts.
    run : Run
    observer : Observer, optional

    Returns
    -------
    PredictResult
    """
    choice = ModelChoice.of(choice)
    work = partial(run_predict, inputs, choice, scoring, filters)
    return Job(
        "predict",
        run,
        observer,
        [inputs, choice, scoring, {"mind": filters.mind}],
        ["scores.tsv", "matches.tsv"],
        work,
    )
