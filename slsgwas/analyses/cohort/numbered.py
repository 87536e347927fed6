"""Deciding whether a covariate of a few whole numbers is a scale, or names groups."""

import shlex
from dataclasses import replace

import numpy as np
import polars as pl
lazy from scipy.special import chdtrc

from slsgwas.analyses.cohort.loaded import LoadedStudy
from slsgwas.arrays import Bools, Floats
from slsgwas.data.covariates import choose_coding, design_matrix
from slsgwas.data.extremes import could_be_levels
from slsgwas.io.numbers import as_text
from slsgwas.runtime.context import Context
from slsgwas.solver.null_model import Covariates, NullModel
from slsgwas.solver.response import Response

CLEARLY = 1e-3  # the p-value below which levels fit better than a line


def with_levels(study: LoadedStudy, training: Bools | None, context: Context) -> LoadedStudy:
    """The study with numbered groups, such as centres, as text. Only training samples decide."""
    assert study.trait is not None
    rows = np.arange(study.samples.height) if training is None else np.flatnonzero(training)
    numbers = study.covariates.select(pl.col(pl.Float64))
    candidates = [
        column
        for column in numbers
        if column.name in study.untyped and could_be_levels(column.to_numpy()[rows])
    ]
    if not candidates:
        return study
    covariates, everyone = study.covariates[rows], np.ones(len(rows), np.bool_)
    design = design_matrix(covariates, choose_coding(covariates, context.silent))
    response = Response.of(study.trait.values[rows], study.trait.kind == "binary", everyone)
    null = NullModel(response, Covariates(design), everyone)
    for column in candidates:
        if (p := lack_of_fit(null, column.to_numpy()[rows])) < CLEARLY:
            context.note(
                f"Covariate {column.name} is read as levels, which fit the trait better than a "
                f"line (p = {p:.2g}). --covar-type {shlex.quote(f'{column.name}=number')} "
                "keeps it a number."
            )
            study = replace(study, covariates=study.covariates.with_columns(as_text(column)))
    return study


def lack_of_fit(null: NullModel, values: Floats) -> float:
    """The p-value of Rao's score test for adding an indicator of each value to the model."""
    level, weights = np.unique(values, return_inverse=True)[1], null.weights
    explained = np.array([np.bincount(level, weights * term) for term in null.orthonormal_terms()])
    totals = np.bincount(level, weights)
    variances, axes = np.linalg.eigh(np.diag(totals) - explained.T @ explained)
    new = variances > 1e-8 * totals.sum()
    if not new.any() or not null.dispersion:
        return 1.0
    scores = np.bincount(level, null.residuals) @ axes[:, new]
    return float(chdtrc(new.sum(), (scores**2 / variances[new]).sum() / null.dispersion))
