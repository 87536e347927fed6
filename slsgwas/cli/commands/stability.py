"""`slsgwas stability`."""

from slsgwas import api
from slsgwas.cli.flags import NETWORK, RUNNING, STUDY, Given, call, command, group


@command(
    "Select SNPs",
    STUDY,
    NETWORK,
    group("Stability selection", api.Stability),
    group("Screening", api.Screening),
    RUNNING,
)
def stability(given: Given) -> None:
    """Find stable loci, with a bound on the number of false ones.

    Writes PREFIX.stability.tsv and PREFIX.stability-loci.tsv.

    \b
    Example:
      slsgwas stability --bfile study --covar study.covar --out results
    """
    call(given)
