"""`slsgwas predict`."""

from slsgwas import api
from slsgwas.cli.flags import GENOTYPES, QC, RUNNING, SUBSETS, Given, build, call, command, group

TRAITS = group(
    "Trait and covariates",
    api.Inputs,
    "pheno pheno_name trait case covar covar_name missing_code keep_extremes sex id_column "
    "structure",
    pheno={"help": "Table of traits to test the predictions against."},
    pheno_name={"metavar": "NAME", "help": "Its column.  [default: the model's trait]"},
    structure={"help": "Look for relatives, and allow for them in the accuracy's intervals."},
)


@command(
    "Use the results",
    group("Saved model", api.ModelChoice),
    group("Scoring", api.Scoring),
    GENOTYPES,
    TRAITS,
    SUBSETS,
    QC,
    RUNNING,
)
def predict(given: Given) -> None:
    """Score a cohort with a saved model.

    Writes PREFIX.scores.tsv and PREFIX.matches.tsv, and with --pheno PREFIX.accuracy.tsv. RISK
    needs the model's covariates. Of the QC filters only --mind acts, since none applies to a
    saved model's variants.

    \b
    Example:
      slsgwas predict --model run.model.json --bfile new --out new
    """
    call(given, choice=build(api.ModelChoice, given))
