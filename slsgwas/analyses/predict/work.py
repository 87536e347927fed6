"""The work and tables of `predict`: a cohort's covariates, what matched, and its scores."""

from dataclasses import replace
from functools import partial

import polars as pl

from slsgwas.analyses.cohort import Filters
from slsgwas.analyses.cohort.filtering import quality_control
from slsgwas.analyses.cohort.load import load
from slsgwas.analyses.cohort.loaded import LoadedStudy
from slsgwas.analyses.frame import execute
from slsgwas.analyses.predict import Scoring
from slsgwas.analyses.predict.scoring import Predictor, Weights, is_component, rows_to_score
from slsgwas.analyses.result import Result
from slsgwas.analyses.saved import ModelChoice
from slsgwas.errors import InputError
from slsgwas.io.covariates import parse_covariate, sex_covariate
from slsgwas.io.decoding import Wanted
from slsgwas.io.inputs import Inputs
from slsgwas.io.model_file import SavedModel
from slsgwas.io.output import Content
from slsgwas.io.tables import read_sample_table
from slsgwas.runtime.context import Context, Observer
from slsgwas.runtime.estimate import Plan
from slsgwas.runtime.run import Run
lazy from slsgwas.analyses.cohort.dry_run import reading
lazy from slsgwas.analyses.fit.work import FitResult
lazy from slsgwas.analyses.predict.accuracy import measure, observed_trait

STRANDS = {
    "same": "are taken as labelled",
    "other": "are read from the other strand",
    "unknown": "are left out",
}


class PredictResult(Result):
    """The tables of `predict`.

    Attributes
    ----------
    scores, matches : DataFrame
        Each sample's score and risk, and what each of the model's variants matched.
    model : SavedModel
    accuracy : DataFrame or None
        With a trait, the measures of --holdout in this cohort.
    """

    scores: pl.DataFrame
    matches: pl.DataFrame
    model: SavedModel
    accuracy: pl.DataFrame | None = None

    def files(self) -> dict[str, Content]:
        tested = {} if self.accuracy is None else {"accuracy.tsv": self.accuracy}
        return {"scores.tsv": self.scores, "matches.tsv": self.matches, **tested}


def predict(
    inputs: Inputs,
    choice: ModelChoice | FitResult,
    scoring: Scoring = Scoring(),
    run: Run = Run(),
    *,
    filters: Filters = Filters(),
    observer: Observer | None = None,
) -> PredictResult:
    """Score a cohort with a fitted model. If the inputs name a trait, test the scores against it.

    Parameters
    ----------
    inputs, scoring : Inputs, Scoring
    choice : ModelChoice or FitResult
    filters : Filters
        Only `mind` acts.
    run : Run
    observer : Observer, optional

    Returns
    -------
    PredictResult
    """
    chosen, testing = ModelChoice.of(choice), inputs.trait_asked_for

    def work(context: Context) -> PredictResult | Plan:
        with context.stage("model"):
            model = chosen.read()
        model.check_input(is_matrix=inputs.matrix is not None)
        if scoring.prevalence and not model.binary:
            raise InputError(f"{chosen.model}: {model.trait} is quantitative. Drop --prevalence.")
        context.note(f"Model {model.id.name} of {model.trait}, from {model.n_samples:,} samples.")
        # Nobody leaves for want of a trait or a covariate.
        bare = replace(inputs, pheno=None, pheno_name=None, trait=None, case=None)
        bare = replace(bare, covar=None, covar_name=None, covar_type=None, sex=False, pcs=None)
        bare = replace(bare, missing_code=None)
        # --mind and the search for relatives read other variants too.
        all_rows = filters.mind < 1 or (testing and inputs.structure == "auto")
        wanted = Wanted(model.table(), None if all_rows else partial(rows_to_score, model))
        study = load(bare, context, ignore_trait=True, wanted=wanted)
        trait = observed_trait(model, study, inputs, context) if testing else None
        if context.dry_run:
            return replace(reading(study, context), held=0)  # only the model's variants are read
        if filters.mind < 1:
            study = quality_control(study, filters.of_samples, context).study
        context.record["model"] = model.id.name
        with context.stage("score"):
            study = replace(study, covariates=_covariates(model, study, inputs, context))
            scores, matches = score_cohort(model, study, scoring, context)
        if trait is None:
            return PredictResult(scores, matches, model)
        with context.stage("accuracy"):
            alone, y = None, trait[study.samples["ROW"].to_numpy()]
            if plain := model.without_variants():
                predictor = Predictor(study, scoring, context.silent)
                alone = predictor.scores(plain, predictor.weights(plain))["PREDICTED"].to_numpy()
            tested = measure(model, study, y, scores, alone, inputs, context)
        return PredictResult(scores, matches, model, tested)

    return execute(
        "predict",
        run,
        observer,
        [inputs, chosen, scoring, {"mind": filters.mind}],
        ["scores.tsv", "matches.tsv", *["accuracy.tsv"] * testing],
        work,
        clears=["accuracy.tsv"],
    )


def score_cohort(
    model: SavedModel, study: LoadedStudy, scoring: Scoring, context: Context
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The table of scores, and the table of what each of the model's variants matched."""
    predictor = Predictor(study, scoring, context)
    weights = predictor.weights(model)
    _check_matches(weights, study, scoring, context)
    scores = predictor.scores(model, weights)
    predicted = scores["PREDICTED"].count()
    context.counts.update(samples=scores.height, samples_predicted=predicted)
    context.note(f"{scores.height:,} samples have a score, and {predicted:,} a prediction.")
    if weak := (scores["IMPUTED"] > scoring.max_lost).sum():
        context.note(
            f"In {weak:,} samples, more than {scoring.max_lost:.0%} of the weight takes the "
            "training mean: see the column IMPUTED."
        )
    if not model.binary:
        context.note(f"{model.trait} is quantitative, so RISK is NA and PREDICTED is its value.")
    elif predicted:
        context.note(
            f"RISK is for a population with a prevalence of {scoring.prevalence:g}."
            if scoring.prevalence
            else f"RISK is for a population with {model.case_share:.1%} cases, as in training. "
            "--prevalence sets another."
        )
    found = weights.matches.table
    matches = weights.table.select("ID", "CHROM", "POS", "A1", "A2", "BETA").with_columns(
        WEIGHT_SHARE=weights.shares,
        STATUS=found["STATUS"],
        MATCHED_ID=study.variants["ID"].gather(found["ROW"]),
        MATCHED_BY=found["BY"],
    )
    return scores, matches


def _covariates(
    model: SavedModel, study: LoadedStudy, inputs: Inputs, context: Context
) -> pl.DataFrame:
    """Those of the model's covariates that the inputs hold, typed as in training."""
    wanted = [each for each in model.covariates if not is_component(each, model)]
    rows, columns, absent = study.samples["ROW"], [], []
    table = None
    if inputs.covar is not None:
        fam = study.fileset.fam
        table = read_sample_table(inputs.covar, fam, context, inputs.id_column, stem="COVAR")
        table = replace(table, cells=table.cells[rows], lines=table.lines[rows.to_numpy()])
    listed = [name.upper() for name in table.expand(inputs.covariate_names or [])] if table else []
    for covariate in wanted:
        name = covariate.name
        if name == "SEX" and covariate.levels is None and (model.sex_from_fam or inputs.sex):
            columns.append(sex_covariate(study.samples))
            if not model.sex_from_fam:
                context.note(
                    "--sex gives SEX as 1 for male and 2 for female. The model took it from "
                    "--covar: if that had other codes, drop --sex and give them in --covar."
                )
        elif table is None or (listed and name.upper() not in listed):
            absent.append(name)
        else:
            try:
                column = table.column(name)
            except InputError as error:
                context.note(str(error))
                absent.append(name)
                continue
            column = replace(column, declared="number" if covariate.levels is None else "levels")
            columns.append(parse_covariate(column, inputs, context).alias(name))
    if absent:
        context.note(
            f"RISK and PREDICTED are NA: they need the model's covariates {', '.join(absent)}. "
            "Give them with --covar. SCORE does not need them."
        )
    return pl.DataFrame(columns)


def _check_matches(
    weights: Weights, study: LoadedStudy, scoring: Scoring, context: Context
) -> None:
    matches, total = weights.matches, weights.table.height
    table, alignment = matches.table, matches.alignment
    context.counts.update(model_variants=total, model_variants_used=int(matches.found.sum()))
    for status, count in table["STATUS"].value_counts().sort("STATUS").rows():
        context.counts[f"model_variants_{status}"] = count
    if not total:
        context.note("The model has no variants, so every SCORE is 0.")
        return
    lines = [f"Of the model's {total:,} variants: {matches.describe()}."]
    if by_position := (table["BY"] == "position").sum():
        lines.append(f"{by_position:,} were found by position, under another ID.")
    if not alignment.same_build:
        lines.append("The genome build differs from training, so variants are found by ID alone.")
    if palindromes := table["PALINDROME"].sum():
        lines.append(
            f"A/T and C/G SNPs ({palindromes:,}) {STRANDS[alignment.strand]}: {alignment.reason}."
        )
    ambiguous = table["STATUS"] == "ambiguous"
    if unclear := (ambiguous & ~table["PALINDROME"]).sum():
        lines.append(f"Indels or equal alleles whose order is unclear ({unclear:,}) are left out.")
    if weights.lost > scoring.max_lost:
        if ambiguous.any():
            lines.append(
                "If you know that their labels agree with training, give --ambiguous keep."
            )
        if not matches.found.any():
            ours, theirs = (
                "{} ({}:{} {}/{})".format(*each.select("ID", "CHROM", "POS", "A1", "A2").row(0))
                for each in (weights.table, study.variants)
            )
            lines.append(f"The model starts with {ours}, and the cohort with {theirs}.")
        advice = "Check the IDs and the genome build, impute the absent variants,"
        if weights.lost > 0.5 and not (table["BY"] == "id").any():
            advice = (
                "No variant is found by its ID, and few by position, so the genome builds may "
                "differ. Lift the cohort over to the model's build, give it the model's IDs,"
            )
        lines.append(f"{advice} or raise --max-lost.")
        raise InputError(
            f"This cohort loses {weights.lost:.1%} of the model's weight, above --max-lost "
            f"{scoring.max_lost:g}.\n" + "\n".join(lines)
        )
    context.note(*lines)
    if weights.lost:
        context.note(f"Unused variants hold {weights.lost:.1%} of the weight, and take their mean.")
