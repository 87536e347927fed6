"""`slsgwas subnetwork`."""

from slsgwas import api
from slsgwas.cli.flags import RUNNING, Given, RunPrefix, call, command, group


@command(
    "Use the results",
    [RunPrefix("The --out of a finished fit.")],
    group("Targets", api.Subnetwork),
    RUNNING,
)
def subnetwork(given: Given) -> None:
    """Write a fit's selected subnetworks around genes or SNPs.

    Writes PREFIX.subnetwork-nodes.tsv, PREFIX.subnetwork-edges.tsv, PREFIX.MODEL.graphml for
    Cytoscape and, with several models, PREFIX.subnetwork-shared.tsv.

    \b
    Example:
      slsgwas subnetwork wnt --gene DAAM1 --out daam1
    """
    call(given, prefix=given["run_prefix"])
