"""Fitting the grids of several penalties, and choosing a model for each."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl

from slsgwas.analyses.fit import Tuning
from slsgwas.errors import UsageError
from slsgwas.runtime.context import Context
from slsgwas.solver.cross_validation import (
    CrossValidationPath,
    Fold,
    Point,
    best_point,
    run_cross_validation,
    start_cross_validation,
)
from slsgwas.solver.measures import Score, Scorer
from slsgwas.solver.path import Fit
from slsgwas.solver.penalty import Penalty
from slsgwas.solver.response import Response

MEASURE_COLUMNS = {"MISCLASS": "misclass", "MSE": "mse", "AUC": "auc"}


@dataclass(frozen=True)
class Tuned:
    """One penalty's points, path after path, and the chosen one among them."""

    points: list[Point]
    chosen: Point
    null_score: Score | None
    why_empty: str | None = None
    best: tuple[Point, Sequence[Fit]] | None = None  # in deviance, with its fit to each fold

    def table(self) -> pl.DataFrame:
        """The rows of tuning.tsv."""

        def row(point: Point) -> tuple[Any, ...]:
            fit, score = point.fit, point.score
            return (
                *penalty_values(point).values(),
                len(fit.ids),
                fit.objective,
                score and score.means["deviance"],
                score and score.errors["deviance"],
                *(score and score.means.get(name) for name in MEASURE_COLUMNS.values()),
                int(point.converged),
                int(point is self.chosen),
                int(fit.saturated),
            )

        numbers = ["OBJECTIVE", "DEVIANCE", "DEVIANCE_SE", *MEASURE_COLUMNS]
        schema = {
            **dict.fromkeys(["LAMBDA1", "LAMBDA2", "GAMMA", "ALPHA"], pl.Float64),
            "N_SELECTED": pl.Int64,
            **dict.fromkeys(numbers, pl.Float64),
            **dict.fromkeys(["CONVERGED", "CHOSEN", "SATURATED"], pl.Int64),
        }
        return pl.DataFrame(list(map(row, self.points)), schema, orient="row")

    def summary(self) -> dict[str, Any]:
        """The model's entry in run.json."""
        point, null = self.chosen, self.null_score
        summary = penalty_values(point) | {
            "n_selected": len(point.fit.ids),
            "converged": point.converged,
            "saturated": point.fit.saturated,
            "why_empty": self.why_empty,
        }
        return summary | (held_out(point.score, null) if point.score and null else {})


def held_out(score: Score, null: Score) -> dict[str, Any]:
    """A model's measures in tuning, under their names in run.json."""
    return {
        "held_out": score.means,
        "held_out_covariates_alone": null.means,
        "deviance_gain": score.gain,
        "deviance_gain_se": score.gain_error,
    }


def penalty_values(point: Point) -> dict[str, Any]:
    """A point's λ1, λ2, γ and α, under their names in run.json and model.json."""
    penalty = point.penalty
    return {
        "lambda1": point.fit.lambda1,
        "lambda2": penalty.lambda2,
        "gamma": penalty.gamma,
        "alpha": penalty.alpha,
    }


def penalties_of(settings: Tuning, response: Response) -> dict[str, list[Penalty]]:
    """The paths of each penalty. Refuses settings that do not suit the trait."""
    if response.binary and min(settings.gammas, default=math.inf) <= 4:
        raise UsageError(
            "--gamma must be above 4 for a binary trait, since the loss curves by at most 1/4.\n"
            "ncvreg rescales γ by that curvature, so its default of 3 is about 12 here."
        )
    if not response.binary and settings.measure in ("misclass", "auc"):
        raise UsageError(f"--measure {settings.measure} needs a binary trait. Use deviance or mse.")
    return {
        name: [Penalty(*shape) for shape in settings.shapes(name, response.default_gamma)]
        for name in settings.penalties
    }


def tune(
    folds: Sequence[Fold],
    scorer: Scorer | None,
    settings: Tuning,
    has_signal: Callable[[], bool],
    context: Context,
    checkpoint: str = "paths",
) -> dict[str, Tuned]:
    """Each penalty's chosen model. `folds` starts with the final training set.

    `has_signal` says whether some term has evidence of its own.
    """
    penalties = penalties_of(settings, folds[0].null.response)
    if (paths := context.checkpoints.load(checkpoint)) is None:
        scored = {p for name, each in penalties.items() if settings.needs_folds(name) for p in each}
        wanted = {p: p in scored for each in penalties.values() for p in each}
        paths = start_cross_validation(
            wanted, settings.grid, folds, scorer, settings.measure, context.pool
        )
    save = partial(context.checkpoints.offer, checkpoint, paths)
    run_cross_validation(list(paths.values()), list(folds), context.pool, save)
    tuned = {}
    for name, each in penalties.items():
        own = [paths[penalty] for penalty in each]
        tuned[name] = replace(_choose(own, name, settings, has_signal), best=_best(own))
    return tuned


def _best(paths: list[CrossValidationPath]) -> tuple[Point, Sequence[Fit]] | None:
    found = [
        (point, path.best_fits)
        for path in paths
        for point in path.points
        if path.best_fits and point.fit is path.best_fits[0]
    ]
    return min(found, key=lambda each: each[0].badness("deviance"), default=None)


def _choose(
    paths: list[CrossValidationPath], name: str, settings: Tuning, has_signal: Callable[[], bool]
) -> Tuned:
    usable = [point for path in paths for point in path.points if point.converged]
    why_empty = None
    if not usable:
        chosen, why_empty = paths[0].empty, "no point of the grid converged"
    elif not settings.needs_folds(name):
        chosen = usable[-1]
    else:
        chosen = best_point(usable, settings.measure, settings.rule == "1se")
        assert chosen.score is not None
        predicts = chosen.score.gain > 2 * chosen.score.gain_error
        if settings.rule == "guarded" and not (predicts or has_signal()):
            why_empty = (
                "no model beats the covariates alone by two standard errors on held-out samples, "
                "and there is no signal (--rule min reports the best model anyway)"
            )
    if not why_empty and len(chosen.fit.ids):
        return Tuned(
            [point for path in paths for point in path.points], chosen, paths[0].empty.score
        )

    # An empty model has the smallest λ1 that keeps it empty, and a row there.
    home = next(path for path in paths if path.empty.penalty == chosen.penalty)
    points = []
    for path in paths:
        own = path.points
        if path is home:
            own = [p for p in own if p.fit.lambda1 != home.empty.fit.lambda1] + [home.empty]
        points += sorted(own, key=lambda point: -point.fit.lambda1)
    reason = "no SNP improves on the covariates alone" if chosen.score else "λ1 is too large"
    return Tuned(points, home.empty, home.empty.score, why_empty or reason)
