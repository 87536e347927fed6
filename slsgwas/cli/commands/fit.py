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
    """Find the signals, and fit a joint model that predicts.

    Runs QC itself: give it the filter flags that you gave qc, or the fileset of qc --make-bed. The
    findings are in PREFIX.signals.tsv, and the model is in PREFIX.model.json.

    \b
    Example:
      slsgwas fit --bfile study --covar study.covar --holdout 0.2 --out run
    """
    call(given, polygenic=given["polygenic"])
