"""`slsgwas predict`."""

from slsgwas import api
from slsgwas.cli.flags import GENOTYPES, QC, RUNNING, SUBSETS, Given, build, call, command, group

COVARIATES = group(
    "Trait and covariates", api.Inputs, "covar covar_name missing_code keep_extremes sex id_column"
)


@command(
    "Use the results",
    group("Saved model", api.ModelChoice),
    group("Scoring", api.Scoring),
    GENOTYPES,
    COVARIATES,
    SUBSETS,
    QC,
    RUNNING,
)
def predict(given: Given) -> None:
    """Score a cohort with a saved model.

    Writes PREFIX.scores.tsv and PREFIX.matches.tsv. RISK needs the model's covariates. Of the QC
    filters only --mind acts, since none applies to a saved model's variants.

    \b
    Example:
      slsgwas predict --model run.model.json --bfile new --out new
    """
    call(given, choice=build(api.ModelChoice, given))
