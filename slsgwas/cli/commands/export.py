"""`slsgwas export`."""

from slsgwas import api
from slsgwas.cli.flags import RUNNING, Given, build, call, command, group


@command(
    "Use the results",
    group("Saved model", api.ModelChoice),
    group("PGS Catalog file", api.Catalog),
    RUNNING,
)
def export(given: Given) -> None:
    """Write a saved model's weights for PLINK and the PGS Catalog.

    Writes PREFIX.weights.tsv and PREFIX.afreq for plink2 --score, and PREFIX.pgs.txt.gz.

    \b
    Example:
      slsgwas export --model run.model.json --genome-build GRCh37 --out pgs
    """
    call(given, choice=build(api.ModelChoice, given))
