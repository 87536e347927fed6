"""`slsgwas qc`."""

from typing import Any

from slsgwas.cli.options import RUNNING, STUDY, build, command, group, option, start
from slsgwas.settings.ancestry import SampleChecks
from slsgwas.settings.study import Filters, Inputs

SAMPLE_CHECKS = group(
    "Sample checks",
    SampleChecks,
    check_sex=option(None, "Remove samples whose X heterozygosity contradicts the .fam's sex."),
    female_max_f=option("F", "A lower F on X is female.", type=float),
    male_min_f=option("F", "A higher F on X is male.", type=float),
    pca_outliers=option(None, "Remove outliers on the first 10 components, or on --pcs K."),
    outlier_sd=option("SD", "An outlier lies further from a component's mean.", type=float),
    outlier_rounds=option("N", "Remove and recompute at most this often.", type=int),
)
OUTPUT = group(
    "Output",
    None,
    make_bed=option(None, "Also write what passes as PREFIX.bed, .bim and .fam.", is_flag=True),
)


@command(STUDY, SAMPLE_CHECKS, OUTPUT, RUNNING)
def qc(**given: Any) -> None:
    """Filter samples and variants, with the reason for each removal.

    Writes PREFIX.variants.tsv, PREFIX.samples.tsv and PREFIX.snplist. Every other command applies
    the same filters itself. --mind 1 --geno 1 --hwe 0 --maf 0 switches them off.

    \b
    Example:
      slsgwas qc --bfile study --check-sex --pca-outliers --make-bed --out clean
    """
    inputs, filters = build(Inputs, given), build(Filters, given)
    checks = build(SampleChecks, given)
    run, console = start(given)
    from slsgwas import api

    api.qc(inputs, filters, run, checks=checks, make_bed=given["make_bed"], observer=console)
