"""The accuracy of a saved model's predictions, in a second cohort or in held-out samples."""

from dataclasses import replace

import numpy as np
import polars as pl

from slsgwas.analyses.cohort import Filters
from slsgwas.analyses.cohort.load import fam_trait
from slsgwas.analyses.cohort.loaded import LoadedStudy
from slsgwas.analyses.cohort.losses import refuse_poor_join
from slsgwas.analyses.cohort.structure import Structure
from slsgwas.arrays import Floats, Ints
from slsgwas.errors import InputError
from slsgwas.genetics import accuracy
from slsgwas.io.inputs import Inputs
from slsgwas.io.model_file import SavedModel
from slsgwas.io.tables import read_sample_table
from slsgwas.io.traits import trait_from_table
from slsgwas.runtime.context import Context

FEWEST_PER_CLASS = 5
LIMITS = dict.fromkeys(["ESTIMATE", "SE", "LOW", "HIGH"], pl.Float64)


def shortfall(y: Floats, groups: Ints, binary: bool) -> str | None:
    """What a test set has and what it needs, if it cannot give an accuracy and its interval."""
    if binary:
        enough = bool(min(y.sum(), len(y) - y.sum()) >= FEWEST_PER_CLASS)
        found = f"{y.sum():.0f} cases and {len(y) - y.sum():.0f} controls"
        needed = f"{FEWEST_PER_CLASS} of each"
    else:
        enough = len(y) >= 2 * FEWEST_PER_CLASS and bool(np.ptp(y) > 0)
        found, needed = f"{len(y)} samples", f"{2 * FEWEST_PER_CLASS} whose values differ"
    if (n_groups := len(np.unique(groups))) > 1 and enough:
        return None
    return f"{found} to test, in {n_groups:,} groups. It needs {needed}, in two groups or more."


def accuracy_table(found: dict[str, accuracy.Estimate], groups: Ints) -> pl.DataFrame:
    """MEASURE ESTIMATE SE LOW HIGH N, of measures in samples that belong to these `groups`."""
    rows = [
        {"MEASURE": name, **each.interval(groups), "N": len(groups)} for name, each in found.items()
    ]
    return pl.DataFrame(rows, {"MEASURE": pl.String, **LIMITS, "N": pl.Int64})


def summary_of(table: pl.DataFrame) -> dict[str, dict[str, float]]:
    """An `accuracy_table` as run.json holds it."""
    return {
        row["MEASURE"].lower(): {key.lower(): row[key] for key in LIMITS}
        for row in table.iter_rows(named=True)
    }


def observed_trait(
    model: SavedModel, study: LoadedStudy, inputs: Inputs, context: Context
) -> Floats:
    """The value of each sample of the fileset, or NaN. By default it is in the model's column."""
    fam = study.fileset.fam
    used = np.isin(np.arange(fam.height), study.samples["ROW"])
    if inputs.pheno is None:
        trait = fam_trait(fam, inputs, True, used, context)
        assert trait is not None
    else:
        table = read_sample_table(inputs.pheno, fam, context, inputs.id_column, stem="PHENO")
        if inputs.pheno_name is None and model.trait.upper() in map(str.upper, table.names):
            inputs = replace(inputs, pheno_name=model.trait)
        trait = trait_from_table(table := replace(table, used=used), inputs)
        refuse_poor_join(table, trait, used, False)
    if trait.kind != model.trait_type:
        raise InputError(
            f"The model's {model.trait} is {model.trait_type}, but {trait.name} is {trait.kind} "
            f"here.\nCheck --pheno-name, or give --trait {model.trait_type}."
        )
    context.note(f"The model of {model.trait} is tested against {trait.name}.")
    return trait.values


def measure(
    model: SavedModel,
    study: LoadedStudy,
    y: Floats,
    scores: pl.DataFrame,
    alone: Floats | None,
    inputs: Inputs,
    context: Context,
) -> pl.DataFrame | None:
    """The table accuracy.tsv, less the measures that these samples cannot give, if any is left.

    `y` and `scores` follow the study's samples, and so does `alone`, the linear predictor of the
    model's covariates without SNPs, if the model has that.
    """
    eta, score = (scores[name].to_numpy() for name in ("PREDICTED", "SCORE"))
    # Without the covariates, the score can still rank the samples.
    score_only = model.binary and np.isnan(eta).all()
    if score_only:
        eta = score
    tested = np.flatnonzero(~np.isnan(y + eta + (0 if alone is None or score_only else alone)))
    groups: Ints = np.empty(0, np.int64)
    if len(tested):
        study = study.select(samples=tested)
        groups = Structure(study, inputs, Filters(), context).families(study)
    y, eta, score = y[tested], eta[tested], score[tested]
    context.counts["samples_tested"] = len(y)
    if problem := shortfall(y, groups, model.binary):
        context.note(f"No accuracy.tsv: traits and predictions leave {problem}")
        return None
    if score_only:
        found = {"AUC_SCORE": accuracy.auc(y, score)}
        context.note("Without predictions, accuracy.tsv has only the AUC of SCORE.")
    elif alone is None:
        found = accuracy.measures(y, eta, eta, score, model.binary)
        found = {x: each for x, each in found.items() if not x.endswith(("_COVARIATES", "_GAIN"))}
        context.note(
            "This older model file has no fit of the covariates alone, so accuracy.tsv has no gain "
            "over them. Fit the model again for that."
        )
    else:
        found = accuracy.measures(y, eta, alone[tested], score, model.binary)
    table = accuracy_table(found, groups)
    context.record["accuracy"] = {model.id.name: summary_of(table)}
    for name, value, _, low, high, n in table.head(3).rows():
        context.note(
            f"{name} in {n:,} samples: {value:.3f} (95% interval {low:.3f} to {high:.3f})."
        )
    return model.id.label(table)
