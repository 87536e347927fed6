"""The `subnetwork` command."""

from functools import partial

from slsgwas.analyses.job import Job
from slsgwas.errors import UsageError
from slsgwas.files import File
from slsgwas.options import Names, Settings, option
from slsgwas.runtime.context import Observer
from slsgwas.runtime.run import Run
lazy from slsgwas.analyses.fit.work import FitResult
lazy from slsgwas.analyses.result import finished_run
lazy from slsgwas.analyses.subnetwork.work import (
    SOURCES,
    SubnetworkResult,
    outputs_of,
    run_subnetwork,
)


class Subnetwork(Settings):
    """The genes and SNPs whose subnetworks are wanted. With none, the whole selected network."""

    gene: Names = option((), "A,B", "Genes to draw subnetworks around.")
    snp: Names = option((), "A,B", "SNPs to draw subnetworks around.")
    steps: int = option(1, "N", "Edges to follow from the target's own SNPs.", 0)

    def __post_init__(self) -> None:
        super().__post_init__()
        for field in ("gene", "snp"):
            given = getattr(self, field)
            values = (given,) if isinstance(given, str) else tuple(given)
            if not all(value.strip(", ") for value in values):
                raise UsageError(f"--{field} is given no name.")
            object.__setattr__(self, field, values)


def subnetwork_job(
    prefix: File | FitResult,
    around: Subnetwork = Subnetwork(),
    run: Run = Run(),
    *,
    observer: Observer | None = None,
) -> Job[SubnetworkResult]:
    """Cut each model's selected subnetwork around genes or SNPs out of a finished fit.

    Parameters
    ----------
    prefix : str, path or FitResult
    around : Subnetwork
    run : Run
    observer : Observer, optional

    Returns
    -------
    SubnetworkResult
    """
    fit = finished_run(prefix)
    work, reads = partial(run_subnetwork, fit, around), [fit.path(suffix) for suffix in SOURCES]
    return Job(
        "subnetwork", run, observer, [{"fit": fit.prefix}, around], outputs_of(fit), work, reads
    )
