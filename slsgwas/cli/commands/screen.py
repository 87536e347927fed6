"""`slsgwas screen`."""

from typing import Any

from slsgwas.cli.options import RUNNING, STUDY, build, command, start
from slsgwas.settings.study import Filters, Inputs


@command(STUDY, RUNNING)
def screen(**given: Any) -> None:
    """Test each SNP on its own, with the covariates.

    Writes PREFIX.assoc.tsv.

    \b
    Example:
      slsgwas screen --bfile study --covar study.covar --pcs 4 --out scan
    """
    inputs, filters = build(Inputs, given), build(Filters, given)
    run, console = start(given)
    from slsgwas import api

    api.screen(inputs, filters, run, observer=console)
