"""How well held-out samples are predicted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slsgwas.arrays import Floats, Ints
from slsgwas.solver.response import Response


@dataclass(frozen=True)
class Score:
    """Each measure's mean over the folds, and its standard error between them."""

    means: dict[str, float]
    errors: dict[str, float]
    # The fall in deviance from covariates alone, with its paired standard error.
    gain: float
    gain_error: float


def auc(cases: Floats, controls: Floats) -> float:
    """The chance that a case outscores a control. NaN if either is absent."""
    if not (pairs := len(cases) * len(controls)):
        return math.nan
    cases, controls = np.sort(cases), np.sort(controls)
    below = controls.searchsorted(cases, "left") + controls.searchsorted(cases, "right")
    return float(below.sum() / (2 * pairs))


class Scorer:
    """Scores linear predictors of the held-out samples, given fold after fold.

    AUC is the folds' mean, since their models' scores are not comparable, unless `one_model`
    predicts them all.
    """

    def __init__(
        self,
        response: Response,
        parts: Sequence[Ints],
        groups: Ints,
        null_eta: Floats,
        one_model: bool = False,
    ) -> None:
        held_out = np.concatenate(parts)
        self._response, self._y = response, response.y[held_out]
        self._one_model = one_model
        groups = np.unique(groups[held_out], return_inverse=True)[1]
        self._n_groups = int(groups.max()) + 1
        self._groups = groups if self._n_groups < len(groups) else None
        self._sizes = np.array([len(part) for part in parts])
        self._starts = np.cumsum(self._sizes) - self._sizes
        places = np.split(np.arange(len(held_out)), self._starts[1:])
        self._classes = [(p[self._y[p] == 1], p[self._y[p] == 0]) for p in places]
        self.null_deviances = response.deviances(self._y, null_eta)
        self.null = self.score(null_eta)[0]

    def paired(self, differences: Floats) -> tuple[float, float]:
        """The mean of per-sample differences, and its standard error clustered by group."""
        mean = differences.sum() / len(differences)
        sums = differences - mean
        if self._groups is not None:
            sums = np.bincount(self._groups, sums)
        variance = sums @ sums * self._n_groups / max(self._n_groups - 1, 1)
        return float(mean), math.sqrt(variance) / len(differences)

    def score(self, eta: Floats) -> tuple[Score, Floats]:
        """The score, and each sample's deviance."""
        response = self._response
        deviances = response.deviances(self._y, eta)
        errors = response.scale * (self._y - response.expected(eta))
        by_sample = {"deviance": deviances, "mse": errors * errors}
        if response.binary:
            by_sample["misclass"] = ((eta > 0) != (self._y > 0)).astype(np.float64)
        by_fold = {
            name: (np.add.reduceat(values, self._starts) / self._sizes).tolist()
            for name, values in by_sample.items()
        }
        if response.binary:
            by_fold["auc"] = [auc(eta[cases], eta[controls]) for cases, controls in self._classes]
        summaries = {name: self._summary(values) for name, values in by_fold.items()}
        means = {name: summary[0] for name, summary in summaries.items()}
        if response.binary and self._one_model:
            means["auc"] = auc(eta[self._y == 1], eta[self._y == 0])
        score = Score(
            means,
            {name: summary[1] for name, summary in summaries.items()},
            *self.paired(self.null_deviances - deviances),
        )
        return score, deviances

    def _summary(self, values: list[float]) -> tuple[float, float]:
        known = [(v, n) for v, n in zip(values, self._sizes.tolist(), strict=True) if v == v]
        if not (total := sum(n for _, n in known)):
            return math.nan, math.nan
        mean = sum(v * n for v, n in known) / total
        variance = sum((v - mean) ** 2 * n for v, n in known) / total
        return mean, math.sqrt(variance / max(len(known) - 1, 1))
