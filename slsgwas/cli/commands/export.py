"""`slsgwas export`."""

from typing import Any

from slsgwas.cli.options import RUNNING, build, command, group, option, start
from slsgwas.cli.saved_options import MODEL
from slsgwas.settings.saved import Catalog, ModelChoice

CATALOG = group(
    "PGS Catalog file",
    Catalog,
    genome_build=option("NAME", "The build of the positions, such as GRCh37; NR is not reported."),
    pgs_name=option("NAME", "The score's name.  [default: the trait and the penalty]"),
)


@command(MODEL, CATALOG, RUNNING)
def export(**given: Any) -> None:
    """Write a saved model's weights for PLINK and the PGS Catalog.

    Writes PREFIX.weights.tsv and PREFIX.afreq for plink2 --score, and PREFIX.pgs.txt.gz.

    \b
    Example:
      slsgwas export --model run.model.json --genome-build GRCh37 --out pgs
    """
    choice, catalog = build(ModelChoice, given), build(Catalog, given)
    run, console = start(given)
    from slsgwas.api.export import export

    export(choice, catalog, run, observer=console)
