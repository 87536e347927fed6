"""`slsgwas fit`."""

from typing import Any

from slsgwas.cli.model_options import EDGE_LIST, NETWORK, SCREENING, TUNING
from slsgwas.cli.options import RUNNING, STUDY, build, command, group, option, start
from slsgwas.settings.models import Network, Screening, Tuning
from slsgwas.settings.saved import Holdout
from slsgwas.settings.study import Filters, Inputs

HOLDOUT = group(
    "Model and tuning",
    Holdout,
    holdout=option("SHARE", "Set this share of samples aside, to test the models.", type=float),
)


@command(STUDY, NETWORK, EDGE_LIST, TUNING, HOLDOUT, SCREENING, RUNNING)
def fit(**given: Any) -> None:
    """Select SNPs jointly: QC, network and a tuned model in one call.

    Writes PREFIX.selected.tsv, PREFIX.loci.tsv, PREFIX.selected-edges.tsv, PREFIX.tuning.tsv,
    PREFIX.fitted.snplist, PREFIX.model.json and the tables that report draws; with --holdout, also
    PREFIX.holdout.tsv.

    \b
    Example:
      slsgwas fit --bfile study --covar study.covar --holdout 0.2 --out run
    """
    inputs, filters = build(Inputs, given), build(Filters, given)
    network, tuning = build(Network, given), build(Tuning, given)
    screening, holdout = build(Screening, given), build(Holdout, given)
    run, console = start(given)
    from slsgwas import api

    api.fit(
        inputs,
        filters,
        network,
        tuning,
        run,
        screening=screening,
        holdout=holdout,
        observer=console,
    )
