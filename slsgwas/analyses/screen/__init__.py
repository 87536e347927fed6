"""The `screen` command."""

from functools import partial

from slsgwas.analyses.cohort import Filters
from slsgwas.analyses.job import Job
from slsgwas.io.inputs import Inputs
from slsgwas.runtime.context import Observer
from slsgwas.runtime.run import Run
lazy from slsgwas.analyses.screen.work import ScreenResult, run_screen


def screen_job(
    inputs: Inputs,
    filters: Filters = Filters(),
    run: Run = Run(),
    *,
    observer: Observer | None = None,
) -> Job[ScreenResult]:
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
    work = partial(run_screen, inputs, filters)
    return Job("screen", run, observer, [inputs, filters], ["assoc.tsv"], work)
