"""`slsgwas interact`."""

from slsgwas import api
from slsgwas.cli.flags import RUNNING, STUDY, Given, build, call, command, group

ELASTIC_NET = group(
    "Model and tuning", api.Tuning, "lambda_grid alpha folds fold_groups measure rule validation"
)


@command(
    "Select SNPs",
    group("Saved model", api.ModelChoice),
    group("Interaction", api.Interaction),
    STUDY,
    ELASTIC_NET,
    RUNNING,
)
def interact(given: Given) -> None:
    """Find which of a model's SNPs interact with sex or another covariate.

    Give the fit's trait and covariate flags again. Writes PREFIX.interactions.tsv,
    PREFIX.interactions-tuning.tsv and PREFIX.odds.tsv.

    \b
    Example:
      slsgwas interact --bfile study --model m.model.json --with SEX --out m
    """
    tuning = build(api.Tuning, given | {"penalty": "enet"})
    call(given, model=build(api.ModelChoice, given), tuning=tuning)
