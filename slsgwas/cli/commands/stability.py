"""`slsgwas stability`."""

from typing import Any

import click

from slsgwas.cli.model_options import EDGE_LIST, NETWORK, SCREENING
from slsgwas.cli.options import RUNNING, STUDY, build, command, group, option, start
from slsgwas.settings.models import PENALTIES, Network, Screening
from slsgwas.settings.stability import Stability
from slsgwas.settings.study import Filters, Inputs

STABILITY = group(
    "Stability selection",
    Stability,
    max_false=option("N", "Bound on the expected number of false stable loci.", type=float),
    stable_share=option("SHARE", "Of the halves, that must keep a stable locus.", type=float),
    pairs=option("N", "Complementary pairs of halves.", type=int),
    fold_groups=option("NAME", "What stays in one half: auto, fid, none or a column."),
    penalty=option(None, "The penalty of every half's path.", type=click.Choice(PENALTIES)),
    lambda2=option("X", "Strength of the network term.", type=float),
    alpha=option("X", "The elastic net's share of lasso.", type=float),
    gamma=option("X", "MCP's concavity.  [default: 4.5 at 50% cases]", type=float),
)


@command(STUDY, NETWORK, EDGE_LIST, STABILITY, SCREENING, RUNNING)
def stability(**given: Any) -> None:
    """Find stable loci, with a bound on the number of false ones.

    Writes PREFIX.stability.tsv and PREFIX.stability-loci.tsv.

    \b
    Example:
      slsgwas stability --bfile study --covar study.covar --out results
    """
    inputs, filters = build(Inputs, given), build(Filters, given)
    network, settings = build(Network, given), build(Stability, given)
    screening = build(Screening, given)
    run, console = start(given)
    from slsgwas.api.stability import stability as select

    select(inputs, filters, network, settings, run, screening=screening, observer=console)
