"""`slsgwas report`."""

from typing import Any

import click

from slsgwas.cli.options import RUNNING, RunPrefix, build, command, group, option, start
from slsgwas.settings.models import PENALTIES
from slsgwas.settings.report import LABELS, Report

FIGURES = group(
    "Figures",
    Report,
    format=option("LIST", "Save figures as png, pdf, svg or a comma list."),
    dpi=option("N", "Dots per inch of PNG figures.", type=int),
    penalty=option(
        None,
        "The model whose SNPs are marked.  [default: the first with any]",
        type=click.Choice(PENALTIES),
    ),
    screen_top=option("K", "The screening size to draw.  [default: the largest]", type=int),
    sample_ids=option(None, "List removed samples, and each sample's components, by ID."),
)
SUBNETWORKS = group(
    "Subnetworks",
    Report,
    top_loci=option("N", "Top loci to draw.  [default: 3; 0 with --gene or --snp]", type=int),
    gene=option("A,B", "Genes to draw.", multiple=True, show_default=False),
    snp=option("A,B", "SNPs to draw.", multiple=True, show_default=False),
    steps=option("N", "Edges to follow from the target's own SNPs.", type=int),
    labels=option(None, "What names a node.", type=click.Choice(LABELS)),
)
OUTPUT = [
    *group("Running", None, out=option("PREFIX", "Write PREFIX.report.*.  [default: RUN_PREFIX]")),
    *(each for each in RUNNING if each.name in ("threads", "quiet")),
]


@command([RunPrefix("The --out of one or more finished commands.")], FIGURES, SUBNETWORKS, OUTPUT)
def report(**given: Any) -> None:
    """Make figures, tables and a methods text from a finished run.

    Writes one self-contained page, RUN_PREFIX.report.html, and each figure and its data as
    RUN_PREFIX.report.NAME.png and .tsv.

    \b
    Example:
      slsgwas report results
      slsgwas report wnt --gene DAAM1 --format pdf
    """
    settings = build(Report, given)
    run, console = start(given | {"out": given["out"] or given["run_prefix"]})
    from slsgwas.api.report import report

    report(given["run_prefix"], settings, run, observer=console)
