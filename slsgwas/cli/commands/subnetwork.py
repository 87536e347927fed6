"""`slsgwas subnetwork`."""

from typing import Any

from slsgwas.cli.options import RUNNING, RunPrefix, build, command, group, option, start
from slsgwas.settings.genes import Subnetwork

TARGETS = group(
    "Targets",
    None,
    gene=option("A,B", "Genes to draw subnetworks around.", multiple=True),
    snp=option("A,B", "SNPs likewise. With no gene or SNP, the whole network.", multiple=True),
    steps=option("N", "Edges to follow from the target's own SNPs.  [default: 1]", type=int),
)


@command([RunPrefix("The --out of a finished fit.")], TARGETS, RUNNING)
def subnetwork(**given: Any) -> None:
    """Write a fit's selected subnetworks around genes or SNPs.

    Writes PREFIX.subnetwork-nodes.tsv, PREFIX.subnetwork-edges.tsv, PREFIX.MODEL.graphml for
    Cytoscape and, with several models, PREFIX.subnetwork-shared.tsv.

    \b
    Example:
      slsgwas subnetwork wnt --gene DAAM1 --out daam1
    """
    around = build(Subnetwork, given)
    run, console = start(given)
    from slsgwas.api.subnetwork import subnetwork

    subnetwork(given["run_prefix"], around, run, observer=console)
