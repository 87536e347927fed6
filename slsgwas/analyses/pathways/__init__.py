"""The `pathways` command."""

from functools import partial

from slsgwas.analyses.cohort import Filters
from slsgwas.analyses.fit.settings import Tuning
from slsgwas.analyses.job import Job
from slsgwas.analyses.network import Network
from slsgwas.errors import UsageError
from slsgwas.io.inputs import Inputs
from slsgwas.options import Settings, option
from slsgwas.runtime.context import Observer
from slsgwas.runtime.run import Run
lazy from slsgwas.analyses.pathways.work import TABLES, PathwaysResult, run_pathways


class Pathways(Settings):
    """The sizes of the sets to fit, in SNPs that pass QC."""

    min_snps: int = option(1, "N", "Skip sets with fewer SNPs after QC.", 1)
    max_snps: int | None = option(None, "N", "Skip sets with more.", 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_snps and self.max_snps < self.min_snps:
            raise UsageError("--max-snps must not be below --min-snps.")


def pathways_job(
    inputs: Inputs,
    filters: Filters = Filters(),
    network: Network = Network(),
    tuning: Tuning = Tuning(),
    run: Run = Run(),
    *,
    sizes: Pathways = Pathways(),
    observer: Observer | None = None,
) -> Job[PathwaysResult]:
    """Fit every gene set on the same folds, and rank the sets by held-out gain.

    Parameters
    ----------
    inputs, filters, network : Inputs, Filters, Network
    tuning, sizes : Tuning, Pathways
    run : Run
    observer : Observer, optional

    Returns
    -------
    PathwaysResult
    """
    if inputs.gene_set is None:
        raise UsageError("pathways needs the sets: give --gene-set FILE, in GMT format.")
    if not all(map(tuning.needs_folds, tuning.penalties)):
        raise UsageError(
            "pathways ranks sets by held-out gain, so it needs --folds of 2 or more (or "
            "--validation) and several values in --lambda-grid."
        )
    settings = inputs, filters, network, tuning, sizes
    return Job("pathways", run, observer, settings, TABLES, partial(run_pathways, *settings))
