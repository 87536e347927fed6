"""Fitting the grids of several penalties, and choosing a model for each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

from slsgwas.errors import UsageError
from slsgwas.model.course import Course, Fold, Point, run_courses
from slsgwas.model.measures import Scorer
from slsgwas.model.outcomes import Outcome
from slsgwas.model.path import largest_pull
from slsgwas.model.penalties import Penalty
from slsgwas.runtime.context import Context
from slsgwas.settings.models import Tuning

# Where the covariates leave nothing to explain, paths start here and stay empty.
SMALLEST_START = 1e-5
FAMILY_ERROR = 0.05


@dataclass(frozen=True)
class Tuned:
    """One penalty's points, path after path, and the chosen one among them."""

    points: list[Point]
    chosen: Point
    why_empty: str | None = None


def penalties_of(settings: Tuning, outcome: Outcome) -> dict[str, list[Penalty]]:
    """The paths of each penalty. Refuses settings that do not suit the trait."""
    if outcome.binary and min(settings.gammas, default=math.inf) <= 4:
        raise UsageError(
            "--gamma must be above 4 for a binary trait, since the loss curves by at most 1/4.\n"
            "ncvreg rescales γ by that curvature, so its default of 3 is about 12 here."
        )
    if not outcome.binary and settings.measure in ("misclass", "auc"):
        raise UsageError(f"--measure {settings.measure} needs a binary trait. Use deviance or mse.")
    return {
        name: [Penalty(*shape) for shape in settings.shapes(name, outcome.default_gamma)]
        for name in settings.penalties
    }


def needs_folds(settings: Tuning, name: str) -> bool:
    """Whether a penalty has settings to choose between."""
    return settings.tunes and len(settings.grid.values) * len(settings.shapes(name)) > 1


def passes_bonferroni(largest_z: float, n_tests: int) -> bool:
    return largest_z > -NormalDist().inv_cdf(FAMILY_ERROR / 2 / n_tests)


def tune(
    final: Fold,
    folds: Sequence[Fold],
    scorer: Scorer | None,
    settings: Tuning,
    marginal_signal: bool,
    context: Context,
) -> dict[str, Tuned]:
    """`marginal_signal` says whether some term passes Bonferroni on its own."""
    penalties = penalties_of(settings, final.baseline.outcome)
    slot, courses = context.checkpoints.take()
    if courses is None:
        top = max(largest_pull(final.problem.predictors, final.baseline, context), SMALLEST_START)
        grid = settings.grid
        if top == SMALLEST_START and grid.automatic:  # a fold's own candidates could not follow
            grid = replace(grid, values=grid.values[:1])
        scored = {
            p for name, each in penalties.items() if needs_folds(settings, name) for p in each
        }
        courses = {
            penalty: Course(
                penalty,
                grid,
                top,
                final,
                folds if penalty in scored else [],
                scorer if penalty in scored else None,
                settings.measure,
                context,
            )
            for penalty in dict.fromkeys(p for each in penalties.values() for p in each)
        }
    run_courses(
        list(courses.values()),
        [final, *folds],
        context,
        after_round=lambda: context.checkpoints.offer(slot, courses),
    )
    return {
        name: _choose([courses[p] for p in each], name, settings, marginal_signal)
        for name, each in penalties.items()
    }


def _choose(courses: list[Course], name: str, settings: Tuning, marginal_signal: bool) -> Tuned:
    usable = [point for course in courses for point in course.points if point.converged]
    why_empty = None
    if not usable:
        chosen, why_empty = courses[0].empty, "no point of the grid converged"
    elif not needs_folds(settings, name):
        chosen = usable[-1]
    else:
        chosen = _best(usable, settings)
        assert chosen.score is not None
        convincing = marginal_signal or chosen.score.gain > 2 * chosen.score.gain_error
        if settings.rule == "guarded" and not convincing:
            why_empty = (
                "no model beats the covariates alone by two standard errors on held-out samples, "
                "and no SNP passes Bonferroni (--rule min reports the best model anyway)"
            )
    if not why_empty and len(chosen.fit.ids):
        return Tuned([point for course in courses for point in course.points], chosen)

    # An empty model has the smallest λ1 that keeps it empty, and a row there.
    home = next(course for course in courses if course.empty.penalty == chosen.penalty)
    points = []
    for course in courses:
        own = course.points
        if course is home:
            own = [p for p in own if p.fit.lambda1 != home.empty.fit.lambda1] + [home.empty]
        points += sorted(own, key=lambda point: -point.fit.lambda1)
    reason = "no SNP improves on the covariates alone" if chosen.score else "λ1 is too large"
    return Tuned(points, home.empty, why_empty or reason)


def _best(points: list[Point], settings: Tuning) -> Point:
    """The best point, or under `1se` the first on its path that is within an error of it."""
    measure = settings.measure
    # Misclassification ties often, and deviance is the finer measure.
    best = min(points, key=lambda p: (p.badness(measure), p.badness("deviance"), len(p.fit.ids)))
    if settings.rule != "1se" or best.score is None:
        return best
    bound = best.badness(measure) + best.score.errors[measure]
    return next(p for p in points if p.penalty == best.penalty and not p.badness(measure) > bound)
