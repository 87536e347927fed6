"""Tuned fits of a cohort."""

from collections.abc import Callable

import numpy as np

from slsgwas.data.study import Study
from slsgwas.kernels.graph import Graph
from slsgwas.model.cohort import Cohort
from slsgwas.model.course import Fold
from slsgwas.model.findings import Finding
from slsgwas.model.marginal import score_test
from slsgwas.model.measures import Scorer
from slsgwas.model.path import Problem
from slsgwas.model.predictors import PackedPredictors
from slsgwas.model.tuning import needs_folds, passes_bonferroni, penalties_of, tune
from slsgwas.runtime.context import Context
from slsgwas.settings.models import Tuning


def fit_cohort(
    cohort: Cohort, settings: Tuning, network_of: Callable[[Study], Graph], context: Context
) -> list[Finding]:
    """One finding per penalty."""
    penalties = penalties_of(settings, cohort.outcome)
    tuned = any(needs_folds(settings, name) for name in penalties)
    parts = cohort.folds(settings.folds, context) if tuned else []
    study = cohort.study
    network = network_of(study) if "network" in penalties else None
    with context.stage("standardise"):
        predictors = PackedPredictors(study.genotypes, context)
    problem = Problem(predictors, network, study.variants["ROW"].to_numpy())
    final = Fold(problem, cohort.baseline(), np.empty(0, np.int64))
    with context.stage("score_test"):
        z = score_test(predictors, final.baseline, context)
    with context.stage("solve"):
        everyone = np.arange(len(cohort.groups))
        folds = [Fold(problem, cohort.baseline(~np.isin(everyone, part)), part) for part in parts]
        scorer = None
        if folds:
            eta = np.concatenate([fold.baseline.eta[fold.held_out] for fold in folds])
            scorer = Scorer(cohort.outcome, parts, cohort.groups, eta)
        signal = passes_bonferroni(float(abs(z).max()), len(z))
        results = tune(final, folds, scorer, settings, signal, context)
    return [
        Finding(name, None, result, cohort, study, problem, z, scorer.baseline if scorer else None)
        for name, result in results.items()
    ]
