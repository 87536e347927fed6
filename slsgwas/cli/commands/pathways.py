"""`slsgwas pathways`."""

from slsgwas import api
from slsgwas.cli.flags import NETWORK, RUNNING, STUDY, Given, call, command, group


@command(
    "Select SNPs",
    STUDY,
    group("Sets", api.Pathways),
    NETWORK,
    group("Model and tuning", api.Tuning),
    RUNNING,
)
def pathways(given: Given) -> None:
    """Fit every gene set of a GMT file, and rank the sets.

    Writes PREFIX.pathways.tsv, PREFIX.pathway-selected.tsv and PREFIX.pathway-loci.tsv.

    \b
    Example:
      slsgwas pathways --bfile study --genes hg19.gtf --gene-set k.gmt
    """
    call(given)
