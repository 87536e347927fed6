"""Cho's model M2: unpenalised main effects, and an elastic net on SNP × covariate terms."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from slsgwas.analyses.cohort.cohort import Cohort
from slsgwas.analyses.fit import Tuning
from slsgwas.analyses.fit.tuning import penalties_of, tune
from slsgwas.analyses.interact.terms import Modifier
from slsgwas.arrays import Floats, Ints
from slsgwas.data.dense import DenseMatrix
from slsgwas.data.models import SHRUNKEN, ModelId
from slsgwas.errors import BudgetError, InputError
from slsgwas.genetics.score_test import passes_bonferroni, score_test
from slsgwas.kernels.single import normal_p
from slsgwas.runtime.context import Context
from slsgwas.solver.cross_validation import Fold
from slsgwas.solver.folds import Splits
from slsgwas.solver.null_model import Covariates, NullModel
from slsgwas.solver.path import Problem

REDUNDANT = 1e-4  # of a SNP's standard deviation
# In log odds per standard deviation of a SNP:
PRIOR_SD = 1.5
LARGEST_ERROR = 10  # a main effect with a larger standard error has no usable estimate
FEWER_SNPS = (
    "Take the SNPs with the largest effects by --strongest K, list some with --extract, or use a "
    "sparser model (fit --penalty lasso)."
)
COLUMNS = (
    "ID CHROM POS A1 A2 BETA_MAIN BETA_INTERACTION TERM BETA_INTERACTION_STD P_MARGINAL P_ROBUST "
    "NOTE EFFECT_TYPE"
)
TUNING_COLUMNS = (
    "PENALTY LAMBDA1 ALPHA N_SELECTED OBJECTIVE DEVIANCE DEVIANCE_SE MISCLASS MSE AUC CONVERGED "
    "CHOSEN SATURATED"
)
TERMS_PER_TASK = 256


@dataclass(frozen=True)
class Interactions:
    table: pl.DataFrame
    tuning: pl.DataFrame
    summary: dict[str, Any]

    @staticmethod
    def none(why: str) -> Interactions:
        table, tuning = (pl.DataFrame(schema=names.split()) for names in (COLUMNS, TUNING_COLUMNS))
        return Interactions(table, tuning, {"n_selected": 0, "n_terms": 0, "why_empty": why})


def check_size(n_samples: int, n_snps: int, modifier: Modifier, context: Context) -> None:
    """Refuse dense columns that will not fit in memory."""
    needed = (n_samples + n_snps) * n_snps * (80 + 12 * len(modifier.terms))
    if needed > context.memory:
        what, way_out = (
            f"{n_snps:,} SNPs in {n_samples:,} samples",
            f"use fewer SNPs.\n{FEWER_SNPS}",
        )
        raise BudgetError(what, needed, context.memory, way_out.removesuffix("."))


def fit_interactions(
    cohort: Cohort, copies: Floats, modifier: Modifier, tuning: Tuning, context: Context
) -> Interactions:
    """`copies` is the cohort's SNPs × samples, NaN where missing. `tuning` is an elastic net's."""
    penalties_of(tuning, cohort.response)  # refuses unsuitable settings before any work
    training, scale = cohort.training, cohort.response.scale
    with context.stage("prepare"):
        moments = DenseMatrix(copies).standardised(context.pool, training)
        deviations = np.where(moments.deviations > 0, moments.deviations, np.inf)
        snps = np.nan_to_num(copies - moments.means[:, None]) / deviations[:, None]
        directions = _estimable_directions(cohort, snps)
        folds = cohort.folds(tuning.n_folds, context.seed)
        splits, prior = _main_effects(cohort, snps, directions, folds, context)
        terms, null = modifier.products(snps, training), splits.null_models[0]
        predictors = DenseMatrix(terms).standardised(context.pool, training)
        z = score_test(predictors, null, context.pool)
        robust = _robust_z(terms, null, cohort.groups, context) * (z != 0)
    signal = passes_bonferroni(float(np.minimum(abs(z), abs(robust)).max()), len(z))
    problem = Problem(predictors, None, np.arange(len(z)))
    sets = [Fold(problem, *each) for each in zip(*splits[:2], strict=True)]
    with context.stage("solve"):
        tuned = tune(sets, splits.scorer, tuning, lambda: signal, context)["enet"]
    if tuned.why_empty:
        why = tuned.why_empty.replace("SNP", "term").replace("covariates", "main effects")
        why = why.replace("there is no signal", "no term passes Bonferroni")
        tuned = replace(tuned, why_empty=why)

    fit, rows = tuned.chosen.fit, np.repeat(np.arange(len(snps)), len(modifier.terms))
    standard, beta = np.zeros((2, len(z)))
    standard[fit.ids] = fit.beta * scale
    beta[fit.ids] = standard[fit.ids] / predictors.deviations[fit.ids]
    estimable = np.square(directions).sum(axis=1)
    main = _per_snp(null, directions, fit.theta) * scale / deviations * (estimable > REDUNDANT)
    notes = {
        "no_variation": estimable <= REDUNDANT,
        "shared": (estimable > REDUNDANT) & (estimable < 1 - REDUNDANT),
        "prior": (estimable > REDUNDANT) & prior,
    }
    note = [",".join(name for name in notes if notes[name][row]) or None for row in rows]
    table = cohort.study.variants[rows].with_columns(
        BETA_MAIN=main[rows] + 0.0,
        BETA_INTERACTION=beta / deviations[rows],
        TERM=pl.Series(modifier.terms * len(snps)),
        BETA_INTERACTION_STD=standard,
        P_MARGINAL=normal_p(z),
        P_ROBUST=normal_p(robust),
        NOTE=pl.Series(note, dtype=pl.String),
        EFFECT_TYPE=pl.lit(SHRUNKEN),
    )
    summary = tuned.summary() | {"n_terms": len(z), "prior": prior}
    points = ModelId("enet").label(tuned.table())
    return Interactions(table[COLUMNS.split()], points[TUNING_COLUMNS.split()], summary)


def _estimable_directions(cohort: Cohort, snps: Floats) -> Floats:
    """SNPs × orthonormal combinations of their effects that the training samples can estimate.

    Effects kept to these have the least norm, so SNPs in perfect LD share theirs equally.
    """
    training = cohort.training
    covariates = cohort.terms_of(cohort.training)
    basis, rows = np.linalg.qr(covariates.T)[0], snps[:, training]
    rows -= (rows @ basis) @ basis.T
    variances, directions = np.linalg.eigh(rows @ rows.T / training.sum())
    estimable: Floats = directions[:, variances > REDUNDANT**2]
    return estimable


def _per_snp(null: NullModel, directions: Floats, theta: Floats) -> Floats:
    """The standardised SNPs' main effects, for a vector of coefficients or for columns of them."""
    mains: Floats = directions @ null.covariates.effects(theta)[-directions.shape[1] :]
    return mains


def _main_effects(
    cohort: Cohort, snps: Floats, directions: Floats, folds: list[Ints], context: Context
) -> tuple[Splits, bool]:
    """The models without interactions, and whether their main effects needed a prior."""
    n_free, n = directions.shape[1], int(cohort.training.sum())
    if not n_free:
        raise InputError("None of the model's SNPs varies among these samples, given covariates.")
    if 2 * (n_free + len(cohort.terms)) > n:
        raise InputError(
            f"The SNPs and covariates make {n_free + len(cohort.terms):,} unpenalised terms for "
            f"{n:,} samples, and the limit is one per two samples.\n{FEWER_SNPS}"
        )
    if n_free < len(snps):
        context.note(
            f"The {len(snps):,} SNPs have {n_free:,} distinct main effects. Those in perfect LD "
            "share theirs equally (NOTE shared)."
        )
    design = np.column_stack([cohort.covariates.design, snps.T @ directions])

    def fitted(precision: Floats | None) -> Splits:
        null = NullModel(cohort.response, Covariates(design, precision), cohort.training)
        return Splits.of(null, folds, cohort.groups)

    splits = fitted(None)
    errors = (
        _per_snp(null, directions, null.whitening(null.weights).T) for null in splits.null_models
    )
    if not cohort.response.binary or all(
        np.linalg.norm(each, axis=1).max() <= LARGEST_ERROR for each in errors
    ):
        return splits, False
    context.note(
        "Some main effects have no finite estimate, in all samples or in a fold: the SNPs, or "
        "the few samples in which two of them differ, separate cases from controls. A weak "
        "prior keeps all main effects finite (NOTE prior)."
    )
    return fitted(np.repeat([0, PRIOR_SD**-2], [len(cohort.terms), n_free])), True


def _robust_z(terms: Floats, null: NullModel, groups: Ints, context: Context) -> Floats:
    """Score tests with a sandwich variance, corrected for leverage and clustered by group.

    The usual test of an interaction fails when the trait's variance changes with the covariate,
    or when relatives share both.
    """
    weights, basis = null.weights, null.orthonormal_terms()
    leverages = np.einsum("ij,ij->j", basis, basis) * weights
    residuals = null.residuals
    inflated = residuals / np.sqrt(np.maximum(1 - leverages, 1e-6))

    def test(start: int) -> Floats:
        rows = terms[start : start + TERMS_PER_TASK].copy()
        rows -= ((rows * weights) @ basis.T) @ basis
        spread = np.array([np.linalg.norm(np.bincount(groups, row * inflated)) for row in rows])
        z: Floats = rows @ residuals / np.where(spread > 0, spread, np.inf)
        return z

    return np.concatenate(context.pool.map(test, range(0, len(terms), TERMS_PER_TASK)))
