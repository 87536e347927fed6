"""`slsgwas pca`."""

from slsgwas import api
from slsgwas.analyses.cohort import DEFAULT_PCS
from slsgwas.cli.flags import RUNNING, STUDY, Given, call, command, group

COUNT = group(
    "Components",
    api.Inputs,
    "pcs",
    pcs={
        "help": "How many to compute.",
        "metavar": "K",
        "default": DEFAULT_PCS,
        "show_default": True,
    },
)


@command(
    "Prepare",
    [each for each in STUDY if each.name != "pcs"],
    COUNT,
    group("Components", api.Pruning),
    RUNNING,
)
def pca(given: Given) -> None:
    """Principal components of the LD-pruned autosomal SNPs.

    Writes PREFIX.eigenvec and PREFIX.eigenval as PLINK 2 does, and PREFIX.loadings.tsv. To adjust
    for ancestry, `fit --pcs K` and `screen --pcs K` compute the components themselves.

    \b
    Example:
      slsgwas pca --bfile study --pcs 10 --out ancestry
    """
    call(given)
