"""`slsgwas pca`."""

from typing import Any

from slsgwas.cli.options import RUNNING, STUDY, build, command, group, option, start
from slsgwas.settings.ancestry import DEFAULT_PCS, Pruning
from slsgwas.settings.study import Filters, Inputs

COMPONENTS = group(
    "Components",
    Pruning,
    pcs=option("K", "How many to compute.", type=int, default=DEFAULT_PCS, show_default=True),
    prune_r2=option("R2", "Keep no two close SNPs with a higher r2; 1 keeps all.", type=float),
    prune_kb=option("KB", "How close those SNPs are.", type=float),
)


@command([each for each in STUDY if each.name != "pcs"], COMPONENTS, RUNNING)
def pca(**given: Any) -> None:
    """Principal components of the LD-pruned autosomal SNPs.

    Writes PREFIX.eigenvec and PREFIX.eigenval as PLINK 2 does, and PREFIX.loadings.tsv. To adjust
    for ancestry, `fit --pcs K` and `screen --pcs K` compute the components themselves.

    \b
    Example:
      slsgwas pca --bfile study --pcs 10 --out ancestry
    """
    inputs, filters, pruning = build(Inputs, given), build(Filters, given), build(Pruning, given)
    run, console = start(given)
    from slsgwas.api.pca import pca as run_pca

    run_pca(inputs, filters, pruning, run, observer=console)
