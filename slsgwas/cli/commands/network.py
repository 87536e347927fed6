"""`slsgwas network`."""

from typing import Any

from slsgwas.cli.model_options import NETWORK
from slsgwas.cli.options import RUNNING, STUDY, build, command, start
from slsgwas.settings.models import Network
from slsgwas.settings.study import Filters, Inputs


@command(STUDY, NETWORK, RUNNING)
def network(**given: Any) -> None:
    """Write the signed LD network as an edge list.

    Writes PREFIX.edges.tsv, which `fit --network` reads.

    \b
    Example:
      slsgwas network --bfile study --window-kb 500 --min-r 0.3 --out ld
    """
    settings = build(Inputs, given), build(Filters, given), build(Network, given)
    run, console = start(given)
    from slsgwas import api

    api.network(*settings, run, observer=console)
