"""Tuned fits of a cohort."""

from slsgwas.model.candidates import NetworkOf, candidates
from slsgwas.model.cohort import Cohort
from slsgwas.model.course import Fold
from slsgwas.model.findings import Finding
from slsgwas.model.marginal import cautious_z, score_test
from slsgwas.model.tuning import needs_folds, passes_bonferroni, penalties_of, tune
from slsgwas.runtime.context import Context
from slsgwas.settings.models import Screening, Tuning


def fit_cohort(
    cohort: Cohort, tuning: Tuning, screening: Screening, network_of: NetworkOf, context: Context
) -> list[Finding]:
    """One finding per penalty, for each screening size in rising order."""
    penalties = penalties_of(tuning, cohort.outcome)
    tuned = any(needs_folds(tuning, name) for name in penalties)
    with context.stage("prepare"):
        baselines, held_out, scorer = cohort.splits(tuning.folds if tuned else 0, context)
        predictors = cohort.predictors(context)
        z = score_test(predictors, baselines[0], context)
        guarded = tuned and tuning.rule == "guarded"  # nothing else asks for the signal
        signal = guarded and passes_bonferroni(
            float(cautious_z(z, predictors, baselines[0]).max()), len(z)
        )
    offers = candidates(
        cohort, predictors, baselines, screening, network_of, "network" in penalties, context
    )
    findings = []
    for size, offered in offers.items():
        final, *folds = map(Fold, [each.problem for each in offered], baselines, held_out)
        rows = offered[0].rows
        if screening.active:
            context.note(f"Screening offers the final model {len(rows):,} SNPs.")
        with context.stage("solve"):
            results = tune(final, folds, scorer, tuning, signal, context)
        study = cohort.training_study(rows if screening.active else None)
        baseline_score = scorer.baseline if scorer else None
        findings += [
            Finding(name, size, result, cohort, study, final.problem, rows, z, baseline_score)
            for name, result in results.items()
        ]
    return findings
