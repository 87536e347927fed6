"""`slsgwas fit`."""

from typing import Any

from slsgwas.cli.model_options import EDGE_LIST, NETWORK, SCREENING, TUNING
from slsgwas.cli.options import RUNNING, STUDY, build, command, start
from slsgwas.settings.models import Network, Screening, Tuning
from slsgwas.settings.study import Filters, Inputs


@command(STUDY, NETWORK, EDGE_LIST, TUNING, SCREENING, RUNNING)
def fit(**given: Any) -> None:
    """Select SNPs jointly: QC, network and a tuned model in one call.

    Writes PREFIX.selected.tsv, PREFIX.loci.tsv, PREFIX.selected-edges.tsv, PREFIX.tuning.tsv,
    PREFIX.fitted.snplist and PREFIX.model.json.
    """
    inputs, filters = build(Inputs, given), build(Filters, given)
    network, tuning = build(Network, given), build(Tuning, given)
    screening = build(Screening, given)
    run, console = start(given)
    from slsgwas import api

    api.fit(inputs, filters, network, tuning, run, screening=screening, observer=console)
