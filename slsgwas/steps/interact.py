"""Cho's model M2: unpenalised main effects, and an elastic net on SNP × covariate terms."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from slsgwas.arrays import Floats, Ints
from slsgwas.data.matrix import Matrix
from slsgwas.errors import InputError
from slsgwas.kernels.single import normal_p
from slsgwas.model.baseline import Baseline
from slsgwas.model.cohort import Cohort, Splits
from slsgwas.model.course import Fold
from slsgwas.model.dense import DensePredictors
from slsgwas.model.findings import Finding
from slsgwas.model.interaction_mains import (
    REDUNDANT,
    UnboundedError,
    WithMainEffects,
    estimable_directions,
)
from slsgwas.model.interaction_terms import Modifier
from slsgwas.model.marginal import score_test
from slsgwas.model.path import Problem
from slsgwas.model.tuning import needs_folds, passes_bonferroni, penalties_of, tune
from slsgwas.runtime.budget import MB
from slsgwas.runtime.context import Context
from slsgwas.settings.models import Tuning

FEWER_SNPS = (
    "Take the SNPs with the largest effects by --strongest K, list some with --extract, or use a "
    "sparser model (fit --penalty lasso)."
)
COLUMNS = (
    "ID CHROM POS A1 A2 BETA_MAIN BETA_INTERACTION TERM BETA_INTERACTION_STD P_MARGINAL P_ROBUST "
    "NOTE"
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
    def none(why: str) -> "Interactions":
        table, tuning = (pl.DataFrame(schema=names.split()) for names in (COLUMNS, TUNING_COLUMNS))
        return Interactions(table, tuning, {"n_selected": 0, "n_terms": 0, "why_empty": why})


def check_size(n_samples: int, n_snps: int, modifier: Modifier, context: Context) -> None:
    """Refuse dense columns that will not fit in memory."""
    needed = (n_samples + 4 * n_snps) * n_snps * (80 + 12 * len(modifier.terms))
    if needed > context.memory:
        raise InputError(
            f"{n_snps:,} SNPs in {n_samples:,} samples need about {needed // MB + 1:,} MB, more "
            f"than --memory {context.memory // MB}. Raise it, or use fewer SNPs.\n{FEWER_SNPS}"
        )


def fit_interactions(
    cohort: Cohort, copies: Floats, modifier: Modifier, tuning: Tuning, context: Context
) -> Interactions:
    """`copies` is the cohort's SNPs × samples, NaN where missing. `tuning` is an elastic net's."""
    penalties_of(tuning, cohort.outcome)  # refuses unsuitable settings before any work
    training, scale = cohort.training, cohort.outcome.scale
    with context.stage("prepare"):
        moments = DensePredictors(Matrix(copies), context, training)
        deviations = np.where(moments.deviations > 0, moments.deviations, np.inf)
        snps = np.nan_to_num(copies - moments.means[:, None]) / deviations[:, None]
        directions = estimable_directions(cohort, snps)
        n_folds = tuning.folds if needs_folds(tuning, "enet") else 0
        mains, splits = _main_effects(cohort, snps, directions, n_folds, context)
        terms = modifier.products(snps, training, mains.length)
        predictors = DensePredictors(Matrix(terms), context, mains.padded(training, False))
        z = score_test(predictors, splits.baselines[0], context)
        robust = _robust_z(terms, splits.baselines[0], cohort.groups, context) * (z != 0)
    signal = passes_bonferroni(float(np.minimum(abs(z), abs(robust)).max()), len(z))
    problem = Problem(predictors, None, np.arange(len(z)))
    final, *folds = (Fold(problem, *each) for each in zip(*splits[:2], strict=True))
    with context.stage("solve"):
        tuned = tune(final, folds, splits.scorer, tuning, signal, context)["enet"]
    if tuned.why_empty:
        why = tuned.why_empty.replace("SNP", "term").replace("covariates", "main effects")
        tuned = replace(tuned, why_empty=why)

    fit, rows = tuned.chosen.fit, np.repeat(np.arange(len(snps)), len(modifier.terms))
    standard, beta = np.zeros((2, len(z)))
    standard[fit.ids] = fit.beta * scale
    beta[fit.ids] = standard[fit.ids] / predictors.deviations[fit.ids]
    estimable = np.square(directions).sum(axis=1)
    main = mains.main_effects(fit.theta) * scale / deviations * (estimable > REDUNDANT)
    notes = {
        "no_variation": estimable <= REDUNDANT,
        "shared": (estimable > REDUNDANT) & (estimable < 1 - REDUNDANT),
        "prior": (estimable > REDUNDANT) & mains.prior,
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
    )
    score = splits.scorer.baseline if splits.scorer else None
    finding = Finding(
        "enet", None, tuned, cohort, cohort.study, problem, np.arange(len(z)), z, score
    )
    summary = finding.summary() | {"n_terms": len(z), "prior": mains.prior}
    return Interactions(table[COLUMNS.split()], finding.tuning()[TUNING_COLUMNS.split()], summary)


def _main_effects(
    cohort: Cohort, snps: Floats, directions: Floats, n_folds: int, context: Context
) -> tuple[WithMainEffects, Splits]:
    """The models without interactions: by maximum likelihood, if every training set has one."""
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
    try:
        mains = WithMainEffects(cohort, snps, directions, prior=False)
        return mains, mains.splits(n_folds, context)
    except UnboundedError:
        context.note(
            "Some main effects have no finite estimate, in all samples or in a fold: the SNPs, or "
            "the few samples in which two of them differ, separate cases from controls. A weak "
            "prior keeps all main effects finite (NOTE prior)."
        )
    mains = WithMainEffects(cohort, snps, directions, prior=True)
    return mains, mains.splits(n_folds, context)


def _robust_z(terms: Floats, baseline: Baseline, groups: Ints, context: Context) -> Floats:
    """Score tests with a sandwich variance, corrected for leverage and clustered by group.

    The usual test of an interaction fails when the trait's variance changes with the covariate,
    or when relatives share both.
    """
    weights, n = baseline.weights, len(groups)
    basis = baseline.orthonormal_terms()
    leverages = np.einsum("ij,ij->j", basis, basis) * weights
    residuals = baseline.residuals
    inflated = (residuals / np.sqrt(np.maximum(1 - leverages, 1e-6)))[:n]

    def test(start: int) -> Floats:
        rows = np.nan_to_num(terms[start : start + TERMS_PER_TASK])
        rows -= ((rows * weights) @ basis.T) @ basis
        spread = np.array([np.linalg.norm(np.bincount(groups, row[:n] * inflated)) for row in rows])
        z: Floats = rows @ residuals / np.where(spread > 0, spread, np.inf)
        return z

    return np.concatenate(context.map(test, range(0, len(terms), TERMS_PER_TASK)))
