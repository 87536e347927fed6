"""The `fit` command."""

from functools import partial

from slsgwas.analyses.cohort import Filters
from slsgwas.analyses.fit.settings import Holdout, Screening, Tuning
from slsgwas.analyses.job import Job
from slsgwas.analyses.network import Network
from slsgwas.io.inputs import Inputs
from slsgwas.runtime.context import Observer
from slsgwas.runtime.run import Run
lazy from slsgwas.analyses.fit.work import WRITES, FitResult, run_fit


def fit_job(
    inputs: Inputs,
    filters: Filters = Filters(),
    network: Network = Network(),
    tuning: Tuning = Tuning(),
    run: Run = Run(),
    *,
    screening: Screening = Screening(),
    holdout: Holdout = Holdout(),
    observer: Observer | None = None,
) -> Job[FitResult]:
    """Apply QC, build the network, and select SNPs jointly under each penalty.

    Parameters
    ----------
    inputs, filters, network : Inputs, Filters, Network
    tuning, screening, holdout : Tuning, Screening, Holdout
    run : Run
    observer : Observer, optional

    Returns
    -------
    FitResult
    """
    settings = inputs, filters, network, tuning, screening, holdout
    return Job("fit", run, observer, settings, WRITES, partial(run_fit, *settings))
