"""Testing a fit's models on the samples that it set aside."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from slsgwas.arrays import Ints
from slsgwas.data.loaded import LoadedStudy
from slsgwas.model import accuracy
from slsgwas.model.cohort import Cohort
from slsgwas.model.findings import unpenalised_effects
from slsgwas.model.prediction import Predictor
from slsgwas.model.saved import SavedModel
from slsgwas.runtime.context import Context
from slsgwas.settings.saved import Scoring

SUFFIXES = {
    "accuracy": "holdout.tsv",
    "roc": "holdout-roc.tsv",
    "calibration": "holdout-calibration.tsv",
    "scores": "holdout-scores.tsv",
    "samples": "holdout-samples.tsv",
}


@dataclass(frozen=True)
class HeldOut:
    """The samples set aside, before QC of the variants, and their families."""

    study: LoadedStudy
    groups: Ints


@dataclass(frozen=True)
class HoldoutResult:
    """The tables of --holdout, and each model's measures by its name. `roc` is for cases."""

    accuracy: pl.DataFrame
    roc: pl.DataFrame | None
    calibration: pl.DataFrame
    scores: pl.DataFrame
    samples: pl.DataFrame
    summary: dict[str, dict[str, Any]]


def assess(
    models: Sequence[SavedModel], cohort: Cohort, held: HeldOut, context: Context
) -> HoldoutResult:
    """Score the held-out samples as `predict` would, and measure the accuracy."""
    assert held.study.trait is not None
    # These are the training files, so every label is as it was.
    predictor = Predictor(held.study, Scoring(ambiguous="keep"), context)
    plain, binary = _covariates_alone(models[0], cohort), models[0].binary
    predictions = [predictor.scores(each, predictor.weights(each)) for each in [plain, *models]]
    known = predictions[0]["PREDICTED"].is_not_null().to_numpy()
    y, groups = held.study.trait.values[known], held.groups[known]
    alone = predictions[0]["PREDICTED"].to_numpy()[known]
    tables: dict[str, list[pl.DataFrame]] = {name: [] for name in SUFFIXES}
    summary = {}

    def add(name: str, table: pl.DataFrame, penalty: str, screen_top: int | None) -> None:
        size = pl.lit(screen_top, pl.Int64).alias("SCREEN_TOP")
        tables[name].append(
            table.fill_nan(None).select(pl.lit(penalty).alias("PENALTY"), "*", size)
        )

    for model, scores in zip(models, predictions[1:], strict=True):
        label = model.penalty, model.screen_top
        add("scores", scores.with_columns(TRAIT=held.study.trait.values), *label)
        eta, score, expected = (
            scores[name].to_numpy()[known]
            for name in ("PREDICTED", "SCORE", "RISK" if binary else "PREDICTED")
        )
        measures = accuracy.measures(y, eta, alone, score, binary)
        found = {name: each.interval(groups) for name, each in measures.items()}
        rows = [{"MEASURE": name, **limits, "N": len(y)} for name, limits in found.items()]
        add("accuracy", pl.DataFrame(rows), *label)
        add("calibration", accuracy.calibration(y, expected, groups, binary), *label)
        if binary:
            add("roc", accuracy.roc(y, eta), *label)
        summary[model.name] = {
            name.lower(): {key.lower(): value for key, value in limits.items()}
            for name, limits in found.items()
        }
    if binary:
        add("roc", accuracy.roc(y, alone), "covariates", None)
    context.counts["holdout_samples_tested"] = len(y)
    return HoldoutResult(
        accuracy=pl.concat(tables["accuracy"]),
        roc=pl.concat(tables["roc"]) if binary else None,
        calibration=pl.concat(tables["calibration"]),
        scores=pl.concat(tables["scores"]).sort("IID", "FID", maintain_order=True),
        samples=held.study.samples.select("FID", "IID").sort("IID", "FID"),
        summary=summary,
    )


def _covariates_alone(model: SavedModel, cohort: Cohort) -> SavedModel:
    """The model's covariates, fitted to the same samples without any SNP."""
    intercept, covariates = unpenalised_effects(cohort, cohort.baseline().theta)
    return replace(model, intercept=intercept, covariates=covariates, variants=[])
