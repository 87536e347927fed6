"""One penalty's paths on all samples and on each fold, run side by side and scored."""

import copy
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from slsgwas.arrays import Floats, Ints
from slsgwas.model.baseline import Baseline
from slsgwas.model.measures import Score, Scorer
from slsgwas.model.path import Fit, Path, Problem, trace
from slsgwas.model.penalties import Penalty, with_warm_starts
from slsgwas.runtime.context import Context
from slsgwas.settings.models import SMALLEST_THRESHOLD, Grid

PATIENCE = 5  # successive points clearly worse than the best
SECONDS_PER_LOCAL_TASK, SECONDS_PER_REMOTE_TASK = 0.1, 30.0


@dataclass(frozen=True)
class Fold:
    """A training set's starting point and candidates, and the samples that test it."""

    problem: Problem
    baseline: Baseline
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


class Course:
    """Collects `points`. `threshold` is the smallest one at which `final` selects nothing."""

    def __init__(
        self,
        penalty: Penalty,
        grid: Grid,
        threshold: float,
        final: Fold,
        folds: Sequence[Fold],
        scorer: Scorer | None,
        measure: str,
        context: Context,
    ) -> None:
        self._scorer, self._measure, self._stops_early = scorer, measure, grid.automatic
        top = threshold / penalty.alpha
        values = np.array(grid.values) * (top if grid.automatic else 1)
        values = values[values * penalty.alpha >= min(SMALLEST_THRESHOLD, threshold)]
        baseline = final.baseline
        empty = Fit(top, np.empty(0, np.int64), np.empty(0), baseline.theta, baseline.objective)
        self.empty = Point(penalty, empty, scorer.baseline if scorer else None)
        self.points = [
            replace(self.empty, fit=replace(empty, lambda1=value))
            for value in values[values >= top].tolist()
        ]
        lambdas, listed = with_warm_starts(values, top, penalty)
        self._listed = listed[lambdas < top].tolist()
        self.paths = [
            Path(
                fold.problem, fold.baseline, penalty, lambdas[lambdas < top], context, fold.held_out
            )
            for fold in [final, *folds]
        ]
        self._latest: dict[int, tuple[Fit, Floats]] = {}
        self._best_deviances = scorer.baseline_deviances if scorer and self.points else None
        self._index = self._worse_in_a_row = 0
        self.update()

    @property
    def scored(self) -> bool:
        return self._scorer is not None

    @property
    def share_done(self) -> float:
        return 1 if all(path.ended for path in self.paths) else self._index / len(self._listed)

    def update(self) -> None:
        """Take the points that every path has finished, and say how far the paths may go."""
        paths = self.paths
        while any(p.results for p in paths) and all(p.results or p.ended for p in paths):
            saturated_before = not paths[0].results
            self._latest |= {i: p.results.popleft() for i, p in enumerate(paths) if p.results}
            fits, etas = zip(*self._latest.values(), strict=True)
            converged = all(fit.converged for fit in fits)
            if self._listed[self._index] or fits[0].saturated or not converged:
                point = Point(self.empty.penalty, fits[0], self._score(etas), converged)
                self._record(point, saturated_before)
            self._index += 1
            if not converged or self._worse_in_a_row >= PATIENCE:
                for path in paths:
                    path.stop()
        if self._scorer and self._stops_early:
            for path in paths:
                path.limit = self._index + PATIENCE - self._worse_in_a_row

    def _record(self, point: Point, saturated_before: bool) -> None:
        """A saturated model stands for every lower λ1, and so earns the folds' best score there."""
        if not saturated_before:
            self.points.append(point)
        elif point.converged and point.score:
            last = self.points[-1]
            self.points[-1] = min(last, point, key=lambda each: each.badness(self._measure))

    def _score(self, etas: Sequence[Floats]) -> Score | None:
        if self._scorer is None:
            return None
        score, deviances = self._scorer.score(np.concatenate(etas))
        best = deviances if self._best_deviances is None else self._best_deviances
        excess, error = self._scorer.paired(deviances - best)
        self._best_deviances = deviances if excess <= 0 else best
        worse = self._stops_early and excess > error + 1e-9
        self._worse_in_a_row = self._worse_in_a_row + 1 if worse else 0
        return score


def run_courses(
    courses: list[Course], folds: list[Fold], context: Context, after_round: Callable[[], None]
) -> None:
    """Run every course to its end. `folds` starts with the final training set."""
    # Here, paths that wait for their scores return after each pass, so that the next serves all.
    seconds = 0.0 if any(course.scored for course in courses) else SECONDS_PER_LOCAL_TASK
    remote = context.executor.slots > 0
    shared = folds, SECONDS_PER_REMOTE_TASK if remote else seconds, remote
    with context.progress("Fitting", len(courses)) as advance:
        shown = 0.0
        while places := [
            (fold, course)
            for fold in range(len(folds))
            for course in courses
            if fold < len(course.paths) and course.paths[fold].runnable
        ]:
            items = [(fold, course.paths[fold]) for fold, course in places]
            paths = context.distribute(_advance, shared, items, None, len(items), keep=False)
            for (fold, course), path in zip(places, paths, strict=True):
                course.paths[fold] = path
            for course in courses:
                course.update()
            done = sum(course.share_done for course in courses)
            advance(done - shown)
            shown = done
            after_round()


def _advance(
    shared: tuple[list[Fold], float, bool], items: Sequence[tuple[int, Path]], context: Context
) -> list[Path]:
    """Take some paths on, for about this many seconds or as far as they may go."""
    folds, seconds, remote = shared
    deadline = time.monotonic() + seconds
    # A task may be run again after a worker is lost, so a remote one leaves its input as it is.
    paths = [copy.deepcopy(path) if remote else path for _, path in items]
    for (fold, _), path in zip(items, paths, strict=True):
        path.attach(folds[fold].problem, folds[fold].baseline, context)
    trace(paths, context, lambda: time.monotonic() >= deadline)
    return paths
