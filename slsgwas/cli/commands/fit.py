"""`slsgwas fit`."""

from slsgwas import api
from slsgwas.cli.flags import NETWORK, RUNNING, STUDY, Flag, Given, call, command, group

TUNING = group("Model and tuning", api.Tuning) + group("Model and tuning", api.Holdout)
TUNING.append(
    Flag(
        "Model and tuning",
        "polygenic",
        help="Also fit blend: the best score, with ridge effects.",
        is_flag=True,
    )
)


@command("Select SNPs", STUDY, NETWORK, TUNING, group("Screening", api.Screening), RUNNING)
def fit(given: Given) -> None:
    """Select SNPs jointly: QC, network and a tuned model in one call.

    Writes PREFIX.selected.tsv, PREFIX.loci.tsv, PREFIX.selected-edges.tsv, PREFIX.tuning.tsv,
    PREFIX.fitted.snplist, PREFIX.model.json and the tables that report draws; with --holdout, also
    PREFIX.holdout.tsv.

    \b
    Example:
      slsgwas fit --bfile study --covar study.covar --holdout 0.2 --out run
    """
    call(given, polygenic=given["polygenic"])
