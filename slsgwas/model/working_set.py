"""The columns that a path is solving for."""

from functools import lru_cache

import numpy as np

from slsgwas.arrays import Bools, Floats, Ints
from slsgwas.model.baseline import as_vectors
from slsgwas.model.predictors import Predictors

FIRST_INTAKE = 256  # new columns at a time, on top of as many as are in already


def among(values: Ints, members: Ints) -> Bools:
    """Which values are in a sorted array."""
    if not len(members):
        return np.zeros(len(values), np.bool_)
    found: Bools = members.take(members.searchsorted(values), mode="clip") == values
    return found


class WorkingSet:
    """Sorted column `ids` and their coefficients `beta`."""

    def __init__(self) -> None:
        self.ids: Ints = np.empty(0, np.int64)
        self.beta: Floats = np.empty(0)
        self._marks: Ints = np.empty(0, np.uint64)

    def keep(self, staying: Bools) -> None:
        self.ids, self.beta, self._marks = (
            self.ids[staying],
            self.beta[staying],
            self._marks[staying],
        )

    def admit(
        self, candidates: Ints, pulls: Floats, predictors: Predictors, priority: Ints | None
    ) -> bool:
        """Take in the candidates with the largest pulls. True if any was new.

        With a `priority`, only the lowest of any identical or opposite columns gets in.
        """
        new = candidates[~among(candidates, self.ids)]
        marks: Ints = np.zeros(len(new), np.uint64)
        if priority is not None and len(new):
            new = new[priority[new].argsort()]
            marks, first = np.unique(_fingerprints(predictors, new), return_index=True)
            fresh = ~among(marks, np.sort(self._marks))
            new, marks = new[first[fresh]], marks[fresh]
        if not len(new):
            return False
        if len(new) > (most := FIRST_INTAKE + len(self.ids)):
            best = np.argsort(-abs(pulls[new]), kind="stable")[:most]
            new, marks = new[best], marks[best]
        ids = np.concatenate([self.ids, new])
        order = ids.argsort(kind="stable")
        self.beta = np.concatenate([self.beta, np.zeros(len(new))])[order]
        self._marks = np.concatenate([self._marks, marks])[order]
        self.ids = ids[order]
        return True


def _fingerprints(predictors: Predictors, ids: Ints) -> Ints:
    """Bits of three random projections: equal for identical or opposite columns only."""
    bits = abs(predictors.columns(ids).products(_probes(predictors.n_samples))).view(np.uint64)
    marks: Ints = bits[0] ^ bits[1] >> np.uint64(29) ^ bits[2] >> np.uint64(14)
    return marks


@lru_cache(maxsize=1)
def _probes(n_samples: int) -> Floats:
    return as_vectors(np.random.default_rng(0).random((3, n_samples)) - 0.5)
