"""`slsgwas interact`."""

from typing import Any

from slsgwas.cli.model_options import TUNING
from slsgwas.cli.options import RUNNING, STUDY, build, command, group, option, start
from slsgwas.cli.saved_options import MODEL
from slsgwas.settings.interact import MOST_SNPS, Interaction
from slsgwas.settings.models import Tuning
from slsgwas.settings.saved import ModelChoice
from slsgwas.settings.study import Filters, Inputs

WITH = option("NAME", "SEX, or a column of --covar or --pheno.", required=True)
INTERACTION = group(
    "Interaction",
    Interaction,
    **{"with": WITH},
    strongest=option("K", f"Use the K SNPs of largest effect; at most {MOST_SNPS}.", type=int),
    other_covariates=option(None, "Go on without some of the covariates that the model had."),
)
ELASTIC_NET = [each for each in TUNING if each.name not in ("penalty", "lambda2_grid", "gamma")]


@command(MODEL, INTERACTION, STUDY, ELASTIC_NET, RUNNING)
def interact(**given: Any) -> None:
    """Find which of a model's SNPs interact with sex or another covariate.

    Give the fit's trait and covariate flags again. Writes PREFIX.interactions.tsv,
    PREFIX.interactions-tuning.tsv and PREFIX.odds.tsv.

    \b
    Example:
      slsgwas interact --bfile study --model m.model.json --with SEX --out m
    """
    inputs, filters = build(Inputs, given), build(Filters, given)
    model, tuning = build(ModelChoice, given), build(Tuning, given | {"penalty": "enet"})
    interaction = build(Interaction, given | {"covariate": given["with"]})
    run, console = start(given)
    from slsgwas.api.interact import interact

    interact(inputs, model, interaction, filters, tuning, run, observer=console)
