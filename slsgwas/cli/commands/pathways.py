"""`slsgwas pathways`."""

from typing import Any

from slsgwas.cli.model_options import EDGE_LIST, NETWORK, TUNING
from slsgwas.cli.options import RUNNING, STUDY, build, command, group, option, start
from slsgwas.settings.genes import Pathways
from slsgwas.settings.models import Network, Tuning
from slsgwas.settings.study import Filters, Inputs

SIZES = group(
    "Sets",
    Pathways,
    min_snps=option("N", "Skip sets with fewer SNPs after QC.", type=int),
    max_snps=option("N", "Skip sets with more.", type=int),
)


@command(STUDY, SIZES, NETWORK, EDGE_LIST, TUNING, RUNNING)
def pathways(**given: Any) -> None:
    """Fit every gene set of a GMT file, and rank the sets.

    Writes PREFIX.pathways.tsv, PREFIX.pathway-selected.tsv and PREFIX.pathway-loci.tsv.

    \b
    Example:
      slsgwas pathways --bfile study --genes hg19.gtf --gene-set k.gmt
    """
    inputs, filters, sizes = build(Inputs, given), build(Filters, given), build(Pathways, given)
    network, tuning = build(Network, given), build(Tuning, given)
    run, console = start(given)
    from slsgwas.api.pathways import pathways

    pathways(inputs, filters, network, tuning, run, sizes=sizes, observer=console)
