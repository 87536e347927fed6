"""`slsgwas predict`."""

from typing import Any

import click

from slsgwas.cli.options import (
    GENOTYPES,
    QC,
    RUNNING,
    SUBSETS,
    TRAITS,
    build,
    command,
    group,
    option,
    start,
)
from slsgwas.cli.saved_options import MODEL
from slsgwas.settings.saved import AMBIGUOUS, ModelChoice, Scoring
from slsgwas.settings.study import Filters, Inputs

SCORING = group(
    "Scoring",
    Scoring,
    prevalence=option("SHARE", "Give risks for a population with this share of cases.", type=float),
    max_lost=option("SHARE", "Refuse if more of the model's weight is unmatched.", type=float),
    ambiguous=option(None, "What to do with A/T and C/G SNPs.", type=click.Choice(AMBIGUOUS)),
)
COVARIATES = [each for each in TRAITS if each.name in ("covar", "covar_name", "sex", "id_column")]


@command(MODEL, SCORING, GENOTYPES, COVARIATES, SUBSETS, QC, RUNNING)
def predict(**given: Any) -> None:
    """Score a cohort with a saved model.

    Writes PREFIX.scores.tsv and PREFIX.matches.tsv. RISK needs the model's covariates. Of the QC
    filters only --mind acts, since none applies to a saved model's variants.

    \b
    Example:
      slsgwas predict --model run.model.json --bfile new --out new
    """
    inputs, filters = build(Inputs, given), build(Filters, given)
    choice, scoring = build(ModelChoice, given), build(Scoring, given)
    run, console = start(given)
    from slsgwas.api.predict import predict

    predict(inputs, choice, scoring, run, filters=filters, observer=console)
