"""The `pca` command."""

from functools import partial

from slsgwas.analyses.cohort import DEFAULT_PCS, Filters, Pruning
from slsgwas.analyses.job import Job
from slsgwas.errors import UsageError
from slsgwas.io.inputs import Inputs
from slsgwas.runtime.context import Observer
from slsgwas.runtime.run import Run
lazy from slsgwas.analyses.pca.work import PcaResult, run_pca


def pca_job(
    inputs: Inputs,
    filters: Filters = Filters(),
    pruning: Pruning = Pruning(),
    run: Run = Run(),
    *,
    observer: Observer | None = None,
) -> Job[PcaResult]:
    """`inputs.pcs` principal components, or ten, of the listed autosomal SNPs that pass QC.

    Parameters
    ----------
    inputs, filters, pruning : Inputs, Filters, Pruning
    run : Run
    observer : Observer, optional

    Returns
    -------
    PcaResult
    """
    if inputs.pcs == 0:
        raise UsageError("`pca` needs --pcs of at least 1.")
    count, writes = inputs.pcs or DEFAULT_PCS, ["eigenvec", "eigenval", "loadings.tsv"]
    work = partial(run_pca, inputs, filters, pruning, count)
    return Job("pca", run, observer, [inputs, filters, pruning, {"pcs": count}], writes, work)
