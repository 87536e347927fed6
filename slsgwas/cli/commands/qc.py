"""`slsgwas qc`."""

from slsgwas import api
from slsgwas.cli.flags import RUNNING, STUDY, Flag, Given, call, command, group

MAKE_BED = Flag(
    "Output", "make_bed", help="Also write what passes as PREFIX.bed, .bim and .fam.", is_flag=True
)


@command("Prepare", STUDY, group("Sample checks", api.SampleChecks), [MAKE_BED], RUNNING)
def qc(given: Given) -> None:
    """Filter samples and variants, with the reason for each removal.

    Writes PREFIX.variants.tsv, PREFIX.samples.tsv and PREFIX.snplist. Every other command applies
    the same filters itself. --mind 1 --geno 1 --hwe 0 --maf 0 switches them off.

    \b
    Example:
      slsgwas qc --bfile study --check-sex --pca-outliers --make-bed --out clean
    """
    call(given, make_bed=given["make_bed"])
