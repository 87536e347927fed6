"""The `predict` command."""

from dataclasses import dataclass, replace

import polars as pl

from slsgwas.api.session import open_session
from slsgwas.errors import InputError
from slsgwas.model import saved
from slsgwas.model.saved import SavedModel
from slsgwas.runtime.context import Observer
from slsgwas.settings.running import Run
from slsgwas.settings.saved import ModelChoice, Scoring
from slsgwas.settings.study import Filters, Inputs
from slsgwas.steps.predict import score_cohort
from slsgwas.steps.qc import quality_control


@dataclass(frozen=True)
class PredictResult:
    scores: pl.DataFrame
    matches: pl.DataFrame
    model: SavedModel
    counts: dict[str, int]


def predict(
    inputs: Inputs,
    choice: ModelChoice,
    scoring: Scoring = Scoring(),
    run: Run = Run(),
    *,
    filters: Filters = Filters(),
    observer: Observer | None = None,
) -> PredictResult:
    """Score a cohort with a saved model. No trait is read, and of the filters only `mind` acts."""
    with open_session(
        "predict",
        run,
        observer,
        settings=[inputs, choice, scoring, {"mind": filters.mind}],
        reads=[*inputs.files, choice.model],
        writes=["scores.tsv", "matches.tsv"],
    ) as session:
        context = session.context
        with context.stage("model"):
            model = saved.read(choice.model).pick(choice.penalty, choice.screen_top)
        model.check_input(is_matrix=inputs.matrix is not None)
        if scoring.prevalence and not model.binary:
            raise InputError(f"{choice.model}: {model.trait} is quantitative. Drop --prevalence.")
        context.note(f"Model {model.name} of {model.trait}, from {model.n_samples:,} samples.")
        # Nobody leaves for want of a trait or a covariate.
        bare = replace(inputs, pheno=None, pheno_name=None, trait=None, case=None)
        bare = replace(bare, covar=None, covar_name=None, sex=False, pcs=None)
        study = session.load(bare, ignore_trait=True)
        if filters.mind < 1:
            study = quality_control(
                study, Filters(mind=filters.mind, geno=1, hwe=0, maf=0), context
            ).study
        with context.stage("score"):
            scores, matches = score_cohort(model, study, inputs, scoring, context)
        session.record["model"] = model.name
        with context.stage("write"):
            session.outputs.table("scores.tsv", scores)
            session.outputs.table("matches.tsv", matches)
    return PredictResult(scores, matches, model, context.counts)
