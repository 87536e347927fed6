"""One penalty's paths on all samples and on each fold, run side by side and scored."""

import copy
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from slsgwas.arrays import Floats, Ints
from slsgwas.data.predictors import WORK_PER_COLUMN
from slsgwas.runtime.estimate import COLUMNS_IN_USE
from slsgwas.runtime.pool import Pool
from slsgwas.solver.grid import SMALLEST_THRESHOLD, Grid
from slsgwas.solver.measures import Score, Scorer
from slsgwas.solver.null_model import NullModel
from slsgwas.solver.path import Fit, Path, Problem, lambda_max
from slsgwas.solver.penalty import Penalty, with_warm_starts
from slsgwas.solver.schedule import run_paths

PATIENCE = 5  # successive points clearly worse than the best
LARGE = 1000  # effects. The deviance of such a model no longer moves in jumps
SECONDS_PER_LOCAL_TASK, SECONDS_PER_REMOTE_TASK = 0.1, 30.0
# Where the covariates leave nothing to explain, paths start here and stay empty.
SMALLEST_START = 1e-5
STATE_PER_SAMPLE = 72  # bytes of a path


@dataclass(frozen=True)
class Fold:
    """A training set's starting point and candidates, and the samples that test it."""

    problem: Problem
    null: NullModel
    held_out: Ints


@dataclass(frozen=True)
class Point:
    """A fit to the final training set, and how its settings did in the folds."""

    penalty: Penalty
    fit: Fit
    score: Score | None
    converged: bool = True  # in the folds too

    def badness(self, measure: str) -> float:
        """The held-out measure, turned so that lower is better."""
        assert self.score is not None
        value = float(f"{self.score.means[measure]:.12g}")  # so that equal counts tie
        return -value if measure == "auc" else value


class CrossValidationPath:
    """Collects `points`. `threshold` is the `lambda_max` of `final`."""

    def __init__(
        self,
        penalty: Penalty,
        grid: Grid,
        threshold: float,
        final: Fold,
        folds: Sequence[Fold],
        scorer: Scorer | None,
        measure: str,
        pool: Pool,
    ) -> None:
        self._scorer, self._measure, self._stops_early = scorer, measure, grid.automatic
        top = threshold / penalty.alpha
        values = np.array(grid.values) * (top if grid.automatic else 1)
        values = values[values * penalty.alpha >= min(SMALLEST_THRESHOLD, threshold)]
        null = final.null
        empty = Fit(top, np.empty(0, np.int64), np.empty(0), null.theta, null.objective)
        self.empty = Point(penalty, empty, scorer.null if scorer else None)
        self.points = [
            replace(self.empty, fit=replace(empty, lambda1=value))
            for value in values[values >= top].tolist()
        ]
        lambdas, listed = with_warm_starts(values, top, penalty)
        self._listed = listed[lambdas < top].tolist()
        self.paths = [
            Path(
                fold.problem,
                fold.null,
                penalty,
                lambdas[lambdas < top],
                pool,
                fold.held_out,
                lone=not folds,
            )
            for fold in [final, *folds]
        ]
        self._latest: dict[int, tuple[Fit, Floats]] = {}
        self.best_fits: Sequence[Fit] = ()  # of the lowest held-out deviance, one for each path
        self._best_deviances = scorer.null_deviances if scorer and self.points else None
        self._index = self._worse_in_a_row = 0
        self._deviances: list[float] = []  # held out, at each point that was scored
        self.update()

    @property
    def scored(self) -> bool:
        return self._scorer is not None

    @property
    def share_done(self) -> float:
        return 1 if all(path.ended for path in self.paths) else self._index / len(self._listed)

    def smooths_more_than(self, other: CrossValidationPath) -> bool:
        own, theirs = self.empty.penalty, other.empty.penalty
        return 0 < theirs.lambda2 < own.lambda2 and replace(theirs, lambda2=own.lambda2) == own

    def update(self, rivals: Sequence[CrossValidationPath] = ()) -> None:
        """Take the points that every path has finished, and say how far the paths may go."""
        paths = self.paths
        while any(p.results for p in paths) and all(p.results or p.ended for p in paths):
            racing = self._stops_early and self._measure == "deviance" and self._is_large()
            if racing and any(rival._lags(self._index) for rival in rivals):
                break  # so that the outcome does not depend on who was quicker
            saturated_before = not paths[0].results
            self._latest |= {i: p.results.popleft() for i, p in enumerate(paths) if p.results}
            fits, etas = zip(*self._latest.values(), strict=True)
            converged = all(fit.converged for fit in fits)
            if self._listed[self._index] or fits[0].saturated or not converged:
                point = Point(self.empty.penalty, fits[0], self._score(fits, etas), converged)
                self._record(point, saturated_before)
            self._index += 1
            if not converged or self._worse_in_a_row >= PATIENCE or (racing and self._lost(rivals)):
                for path in paths:
                    path.stop()
        if self._scorer and self._stops_early:
            for path in paths:
                path.limit = self._index + PATIENCE - self._worse_in_a_row

    def _is_large(self) -> bool:
        return len(self._deviances) > PATIENCE and len(self._latest[0][0].ids) > LARGE

    def _lags(self, index: int) -> bool:
        return self._index < index and any(path.results or not path.ended for path in self.paths)

    def _lost(self, rivals: Sequence[CrossValidationPath]) -> bool:
        """Whether a rival's deviance is out of reach, at the present pace to the grid's end."""
        own = self._deviances
        pace = max(own[-3] - own[-1], 0) / 2
        reach = min(own) - pace * (len(self._listed) - self._index)
        return any(each < reach for rival in rivals for each in rival._deviances[: len(own) - 1])

    def _record(self, point: Point, saturated_before: bool) -> None:
        """A saturated model stands for every lower λ1, and so earns the folds' best score there."""
        if not saturated_before:
            self.points.append(point)
        elif point.converged and point.score:
            last = self.points[-1]
            self.points[-1] = min(last, point, key=lambda each: each.badness(self._measure))

    def _score(self, fits: Sequence[Fit], etas: Sequence[Floats]) -> Score | None:
        if self._scorer is None:
            return None
        score, deviances = self._scorer.score(np.concatenate(etas))
        self._deviances.append(score.means["deviance"])
        best = deviances if self._best_deviances is None else self._best_deviances
        excess, error = self._scorer.paired(deviances - best)
        if excess <= 0 and all(fit.converged for fit in fits):
            self.best_fits = fits
        self._best_deviances = deviances if excess <= 0 else best
        worse = self._stops_early and excess > error + 1e-9
        self._worse_in_a_row = self._worse_in_a_row + 1 if worse else 0
        return score


def start_cross_validation(
    penalties: Mapping[Penalty, bool],
    grid: Grid,
    folds: Sequence[Fold],
    scorer: Scorer | None,
    measure: str,
    pool: Pool,
) -> dict[Penalty, CrossValidationPath]:
    """A path for each penalty, scored if it maps to True. `folds` starts with the final one."""
    final, *others = folds
    _require_room(final.problem, sum(1 + len(others) * each for each in penalties.values()), pool)
    top = max(lambda_max(final.problem, final.null, pool), SMALLEST_START)
    if top == SMALLEST_START and grid.automatic:  # a fold's own candidates could not follow
        grid = grid._replace(values=grid.values[:1])
    return {
        penalty: CrossValidationPath(
            penalty, grid, top, final, others * scored, scorer if scored else None, measure, pool
        )
        for penalty, scored in penalties.items()
    }


def _require_room(problem: Problem, n_paths: int, pool: Pool) -> None:
    """Refuse now what would run out of memory only once the models have grown."""
    predictors = problem.predictors
    n, columns = predictors.n_samples, min(predictors.n_columns, COLUMNS_IN_USE)
    size = columns * predictors.copy_bytes + min(columns, n) * WORK_PER_COLUMN
    size += n_paths * n * STATE_PER_SAMPLE
    pool.require(size, f"Fitting {n_paths:,} paths", "take fewer SNPs, folds or penalties")


def best_point(points: Sequence[Point], measure: str, one_error: bool = False) -> Point:
    """The best point or, with `one_error`, the first on its path that is within an error of it."""
    # Misclassification ties often, and deviance is the finer measure.
    best = min(points, key=lambda p: (p.badness(measure), p.badness("deviance"), len(p.fit.ids)))
    if not one_error or best.score is None:
        return best
    bound = best.badness(measure) + best.score.errors[measure]
    return next(p for p in points if p.penalty == best.penalty and not p.badness(measure) > bound)


def run_cross_validation(
    cv_paths: list[CrossValidationPath],
    folds: list[Fold],
    pool: Pool,
    after_round: Callable[[], None] = lambda: None,
) -> None:
    """Run every path to its end. `folds` starts with the final training set."""
    # Here, paths that wait for their scores return after each pass, so that the next serves all.
    seconds = 0.0 if any(cv_path.scored for cv_path in cv_paths) else SECONDS_PER_LOCAL_TASK
    remote = pool.executor.slots > 0
    shared = folds, SECONDS_PER_REMOTE_TASK if remote else seconds, remote
    with pool.progress("Fitting", len(cv_paths)) as advance:
        shown = 0.0
        while places := [
            (fold, cv_path)
            for fold in range(len(folds))
            for cv_path in cv_paths
            if fold < len(cv_path.paths) and cv_path.paths[fold].runnable
        ]:
            items = [(fold, cv_path.paths[fold]) for fold, cv_path in places]
            paths = pool.quiet.distribute(_advance, shared, items, "Fitting", len(items))
            for (fold, cv_path), path in zip(places, paths, strict=True):
                cv_path.paths[fold] = path
            for cv_path in sorted(cv_paths, key=lambda each: each.empty.penalty.lambda2):
                cv_path.update([each for each in cv_paths if cv_path.smooths_more_than(each)])
            done = sum(cv_path.share_done for cv_path in cv_paths)
            advance(done - shown)
            shown = done
            after_round()


def _advance(
    shared: tuple[list[Fold], float, bool], items: Sequence[tuple[int, Path]], pool: Pool
) -> list[Path]:
    """Take some paths on, for about this many seconds or as far as they may go."""
    folds, seconds, remote = shared
    deadline = time.monotonic() + seconds
    # A task may be run again after a worker is lost, so a remote one leaves its input as it is.
    paths = [copy.deepcopy(path) if remote else path for _, path in items]
    for (fold, _), path in zip(items, paths, strict=True):
        path.attach(folds[fold].problem, folds[fold].null, pool)
    run_paths(paths, pool, lambda: time.monotonic() >= deadline)
    return paths
