"""The `network` command, and the networks of other commands."""

from functools import partial

from slsgwas.analyses.cohort import Filters
from slsgwas.analyses.job import Job
from slsgwas.errors import UsageError
from slsgwas.files import File
from slsgwas.io.inputs import Inputs
from slsgwas.options import Settings, option
from slsgwas.runtime.context import Observer
from slsgwas.runtime.run import Run
lazy from slsgwas.analyses.network.work import NetworkResult, run_network


class Network(Settings):
    """Which pairs of SNPs are joined, and how strongly."""

    window_kb: float = option(1000, "KB", "Join SNPs, and clump loci, within this distance.", 0)
    all_pairs: bool = option(False, "", "Test every pair of SNPs, across chromosomes too.")
    edge_p: float = option(
        0.001, "P", "An edge's r must pass Fisher's test at this level.", 1e-300, 1
    )
    min_r: float = option(0.2, "R", "An edge's |r| must also be above this.", 0, 1)
    power: float = option(5, "K", "An edge weighs sign(r) |r|^K.", 0, 100)
    network: File | None = option(None, "FILE", "Use this edge list instead of computing one.")


def network_job(
    inputs: Inputs,
    filters: Filters = Filters(),
    network: Network = Network(),
    run: Run = Run(),
    *,
    observer: Observer | None = None,
) -> Job[NetworkResult]:
    """The signed LD network of the variants that pass QC.

    Parameters
    ----------
    inputs, filters, network : Inputs, Filters, Network
    run : Run
    observer : Observer, optional

    Returns
    -------
    NetworkResult
    """
    if network.network is not None:
        raise UsageError("`network` makes an edge list; only a fit reads one with --network.")
    work = partial(run_network, inputs, filters, network)
    return Job("network", run, observer, [inputs, filters, network], ["edges.tsv"], work)
