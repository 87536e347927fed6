"""One penalty's paths on all samples and on each fold, run side by side and scored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from slsgwas.arrays import Floats, Ints
from slsgwas.model.baseline import Baseline
from slsgwas.model.measures import Score, Scorer
from slsgwas.model.path import Fit, Path, Problem
from slsgwas.model.penalties import Penalty, with_warm_starts
from slsgwas.runtime.context import Context
from slsgwas.settings.models import SMALLEST_THRESHOLD, Grid

PATIENCE = 5  # successive points clearly worse than the best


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
        return -self.score.means[measure] if measure == "auc" else self.score.means[measure]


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
        self._latest: dict[Path, tuple[Fit, Floats]] = {}
        self._best_deviances = scorer.baseline_deviances if scorer and self.points else None
        self._index = self._worse_in_a_row = 0
        self.update()

    @property
    def share_done(self) -> float:
        return 1 if all(path.ended for path in self.paths) else self._index / len(self._listed)

    def update(self) -> None:
        """Take the points that every path has finished, and say how far the paths may go."""
        paths = self.paths
        while any(p.results for p in paths) and all(p.results or p.ended for p in paths):
            saturated_before = not paths[0].results
            self._latest |= {path: path.results.popleft() for path in paths if path.results}
            fits, etas = zip(*(self._latest[path] for path in paths), strict=True)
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
