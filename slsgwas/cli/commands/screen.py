"""`slsgwas screen`."""

from slsgwas.cli.flags import RUNNING, STUDY, Given, call, command


@command("Select SNPs", STUDY, RUNNING)
def screen(given: Given) -> None:
    """Test each SNP, and find the independent signals.

    Allows for ancestry and relatives. The findings are in PREFIX.signals.tsv, and every SNP's test
    is in PREFIX.assoc.tsv.

    \b
    Example:
      slsgwas screen --bfile study --covar study.covar --out scan
    """
    call(given)
