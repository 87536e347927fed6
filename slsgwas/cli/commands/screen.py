"""`slsgwas screen`."""

from slsgwas.cli.flags import RUNNING, STUDY, Given, call, command


@command("Prepare", STUDY, RUNNING)
def screen(given: Given) -> None:
    """Test each SNP on its own, with the covariates.

    Writes PREFIX.assoc.tsv.

    \b
    Example:
      slsgwas screen --bfile study --covar study.covar --pcs 4 --out scan
    """
    call(given)
