"""The `interact` command."""

from dataclasses import replace
from functools import partial

from slsgwas.analyses.cohort import Filters
from slsgwas.analyses.fit.settings import Tuning
from slsgwas.analyses.job import Job
from slsgwas.analyses.saved import ModelChoice
from slsgwas.errors import UsageError
from slsgwas.io.inputs import Inputs
from slsgwas.options import REQUIRED, Settings, option
from slsgwas.runtime.context import Observer
from slsgwas.runtime.run import Run
lazy from slsgwas.analyses.fit.work import FitResult
lazy from slsgwas.analyses.interact.work import TABLES, InteractResult, run_interact

MOST_SNPS = 500


class Interaction(Settings):
    """The covariate that may change the SNPs' effects, and which of a model's SNPs to try."""

    covariate: str = option(
        REQUIRED, "NAME", "SEX, or a column of --covar or --pheno.", flag="--with"
    )
    strongest: int | None = option(
        None, "K", f"Use the K SNPs of largest effect; at most {MOST_SNPS}.", 1, MOST_SNPS
    )
    other_covariates: bool = option(
        False, "", "Go on without some of the covariates that the model had."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.covariate.strip():
            raise UsageError("--with names a covariate, such as SEX.")


def interact_job(
    inputs: Inputs,
    model: ModelChoice | FitResult,
    interaction: Interaction,
    filters: Filters = Filters(),
    tuning: Tuning = Tuning(penalty="enet"),
    run: Run = Run(),
    *,
    observer: Observer | None = None,
) -> Job[InteractResult]:
    """Find which of a model's SNPs have an effect that changes with a covariate.

    Parameters
    ----------
    inputs, interaction, filters : Inputs, Interaction, Filters
    model : ModelChoice or FitResult
    tuning : Tuning
        The interaction terms get an elastic net, whatever its `penalty` is.
    run : Run
    observer : Observer, optional

    Returns
    -------
    InteractResult
    """
    settings = inputs, filters, replace(tuning, penalty="enet"), ModelChoice.of(model), interaction
    return Job("interact", run, observer, settings, TABLES, partial(run_interact, *settings))
