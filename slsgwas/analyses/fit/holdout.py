"""Setting samples aside before QC or anything else sees them, and testing models on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from slsgwas.analyses.cohort import Filters
from slsgwas.analyses.cohort.cohort import families, validation_samples
from slsgwas.analyses.cohort.filtering import quality_control
from slsgwas.analyses.cohort.loaded import LoadedStudy
from slsgwas.analyses.cohort.structure import Structure
from slsgwas.analyses.fit import Tuning
from slsgwas.analyses.predict import Scoring
from slsgwas.arrays import Bools, Ints
from slsgwas.data.models import ModelId
from slsgwas.data.study import canonical_order
from slsgwas.errors import InputError
from slsgwas.io.inputs import Inputs
from slsgwas.io.model_file import FEWEST_PER_LEVEL, SavedModel, common_levels
from slsgwas.runtime.context import Context
from slsgwas.solver.folds import split
from slsgwas.solver.response import Response
lazy from slsgwas.analyses.predict.accuracy import accuracy_table, shortfall, summary_of
lazy from slsgwas.analyses.predict.scoring import Predictor
lazy from slsgwas.genetics import accuracy

SUFFIXES: dict[str, str] = {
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


@dataclass(frozen=True, repr=False)
class HoldoutResult:
    """The test of a fit's models in the samples that it set aside.

    Attributes
    ----------
    accuracy, roc, calibration, scores, samples : DataFrame
        The tables of --holdout. A quantitative trait has no `roc`.
    summary : dict
        Each model's measures, by its name.
    """

    accuracy: pl.DataFrame
    roc: pl.DataFrame | None
    calibration: pl.DataFrame
    scores: pl.DataFrame
    samples: pl.DataFrame
    summary: dict[str, dict[str, Any]]


def set_aside(
    study: LoadedStudy,
    structure: Structure,
    share: float,
    inputs: Inputs,
    filters: Filters,
    tuning: Tuning,
    context: Context,
) -> tuple[LoadedStudy, HeldOut]:
    """The study less a share of its families, and those families.

    Both parts have the same case mix.
    """
    order = canonical_order(study.samples)
    ordered = study.select(samples=order)
    assert ordered.trait is not None
    groups = families(ordered, structure, tuning.fold_groups, context)
    eligible = np.ones(len(order), np.bool_)
    if tuning.validation is not None:  # its samples tune, so they and their relatives stay
        listed = validation_samples(ordered, tuning.validation, context, inputs.id_column)
        eligible = ~np.isin(groups, groups[listed])
    strata = Response.of(
        ordered.trait.values, ordered.trait.kind == "binary", np.ones_like(eligible)
    ).strata
    aside = np.zeros(len(order), np.bool_)
    if eligible.any():
        numbered = np.unique(groups[eligible], return_inverse=True)[1]
        rng = np.random.default_rng([context.seed, 1])  # a stream apart from the folds'
        aside[eligible] = split(numbered, strata[eligible], [1 - share, share], rng) == 1
    rest = study.without("samples", {"holdout": aside[np.argsort(order)]}, context)
    held = HeldOut(ordered.select(samples=np.flatnonzero(aside)), groups[aside])
    if filters.mind < 1 and aside.any():
        held = _passing_mind(held, filters, context)
    _check(held, rest)
    return rest, held


def _passing_mind(held: HeldOut, filters: Filters, context: Context) -> HeldOut:
    study = quality_control(held.study, filters.of_samples, context.silent).study
    if failing := held.study.samples.height - study.samples.height:
        context.note(f"Removed held-out samples failing --mind: {failing:,}.")
    return HeldOut(study, held.groups[held.study.places_of(study)])


def _check(held: HeldOut, rest: LoadedStudy) -> None:
    """Refuse a test set that could not give an accuracy and its interval."""
    assert held.study.trait is not None
    testable: Bools = np.ones(len(held.groups), np.bool_)
    advice = "Raise --holdout, or choose smaller groups with --fold-groups."
    for column in held.study.covariates.select(pl.col(pl.String)):
        seen = column.is_in(common_levels(rest.covariates[column.name])).to_numpy()
        testable &= seen
        if not seen.all():
            advice = (
                f"{(~seen).sum():,} held-out samples have a level of {column.name} that fewer than "
                f"{FEWEST_PER_LEVEL} others have, so they cannot be predicted. Group its levels, "
                "or leave it out with --covar-name."
            )
    y, binary = held.study.trait.values[testable], held.study.trait.kind == "binary"
    if problem := shortfall(y, held.groups[testable], binary):
        raise InputError(f"--holdout leaves {problem}\n{advice}")


def assess(models: Sequence[SavedModel], held: HeldOut, context: Context) -> HoldoutResult:
    """Score the held-out samples as `predict` would, and measure the accuracy."""
    assert held.study.trait is not None
    # These are the training files, so every label is as it was.
    predictor = Predictor(held.study, Scoring(ambiguous="keep"), context)
    plain, binary = models[0].without_variants(), models[0].binary
    assert plain is not None
    predictions = [predictor.scores(each, predictor.weights(each)) for each in [plain, *models]]
    known = predictions[0]["PREDICTED"].is_not_null().to_numpy()
    y, groups = held.study.trait.values[known], held.groups[known]
    alone = predictions[0]["PREDICTED"].to_numpy()[known]
    tables: dict[str, list[pl.DataFrame]] = {name: [] for name in SUFFIXES}
    summary = {}

    def add(name: str, table: pl.DataFrame, model: ModelId) -> None:
        tables[name].append(model.label(table))

    for model, scores in zip(models, predictions[1:], strict=True):
        add("scores", scores.with_columns(TRAIT=held.study.trait.values), model.id)
        eta, score, expected = (
            scores[name].to_numpy()[known]
            for name in ("PREDICTED", "SCORE", "RISK" if binary else "PREDICTED")
        )
        measures = accuracy.measures(y, eta, alone, score, binary)
        add("accuracy", table := accuracy_table(measures, groups), model.id)
        add("calibration", accuracy.calibration(y, expected, groups, binary), model.id)
        if binary:
            add("roc", accuracy.roc(y, eta), model.id)
        summary[model.id.name] = summary_of(table)
    if binary:
        add("roc", accuracy.roc(y, alone), ModelId("covariates"))
    context.counts["holdout_samples_tested"] = len(y)
    return HoldoutResult(
        accuracy=pl.concat(tables["accuracy"]),
        roc=pl.concat(tables["roc"]) if binary else None,
        calibration=pl.concat(tables["calibration"]),
        scores=pl.concat(tables["scores"]).sort("IID", "FID", maintain_order=True),
        samples=held.study.samples.select("FID", "IID").sort("IID", "FID"),
        summary=summary,
    )
