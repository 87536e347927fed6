"""`slsgwas qc`."""

from typing import Any

from slsgwas.cli.options import RUNNING, STUDY, build, command, group, option, start
from slsgwas.settings.study import Filters, Inputs

OUTPUT = group(
    "Output",
    None,
    make_bed=option(None, "Also write what passes as PREFIX.bed, .bim and .fam.", is_flag=True),
)


@command(STUDY, OUTPUT, RUNNING)
def qc(**given: Any) -> None:
    """Filter samples and variants, with the reason for each removal.

    Writes PREFIX.variants.tsv, PREFIX.samples.tsv and PREFIX.snplist. Every other command applies
    the same filters itself. --mind 1 --geno 1 --hwe 0 --maf 0 switches them off.
    """
    inputs, filters = build(Inputs, given), build(Filters, given)
    run, console = start(given)
    from slsgwas import api

    api.qc(inputs, filters, run, make_bed=given["make_bed"], observer=console)
