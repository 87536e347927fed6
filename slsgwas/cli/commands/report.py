"""`slsgwas report`."""

from slsgwas import api
from slsgwas.cli.flags import QUIET, Given, RunPrefix, call, command, group

FIGURES = group("Figures", api.Report, "format dpi penalty screen_top sample_ids")
SUBNETWORKS = group("Regions and subnetworks", api.Report, "top_loci gene snp steps labels")
OUTPUT = group(
    "Running",
    api.Run,
    "out overwrite threads",
    out={"help": "Write PREFIX.report.*.  [default: RUN_PREFIX]"},
)


@command(
    "Use the results",
    [RunPrefix("The --out of one or more finished commands.")],
    FIGURES,
    SUBNETWORKS,
    OUTPUT,
    [QUIET],
)
def report(given: Given) -> None:
    """Make figures, tables and a methods text from a finished run.

    Writes one self-contained page, RUN_PREFIX.report.html, and each figure and its data as
    RUN_PREFIX.report.NAME.png and .tsv.

    \b
    Example:
      slsgwas report results
      slsgwas report wnt --gene DAAM1 --format pdf
    """
    prefix = given["run_prefix"]
    call(given | {"out": given["out"] or prefix}, prefix=prefix)
