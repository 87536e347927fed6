"""Which candidates enter a path's working set."""

from functools import lru_cache

import numpy as np

from slsgwas.arrays import Floats, Ints
from slsgwas.data.predictors import Predictors, as_vectors
from slsgwas.kernels.working import WorkingSet

FIRST_INTAKE = 256  # new columns at a time, on top of as many as are in already


def admit(
    working: WorkingSet, new: Ints, gradients: Floats, predictors: Predictors, priority: Ints | None
) -> bool:
    """Take in the new columns with the largest gradients. True if there was any.

    With a `priority`, only the lowest of any identical or opposite columns gets in.
    """
    if not len(new):
        return False
    fingerprints: Ints = np.zeros(len(new), np.uint64)
    if priority is not None:
        projections = predictors.columns(new).products(_probes(predictors.n_samples))
        new, fingerprints = working.distinct(new, projections, priority[new].astype(np.int64))
    if len(new) > (most := FIRST_INTAKE + len(working.ids)):
        best = np.argsort(-abs(gradients[new]), kind="stable")[:most]
        new, fingerprints = new[best], fingerprints[best]
    working.add(new, fingerprints)
    return len(new) > 0


@lru_cache(maxsize=1)
def _probes(n_samples: int) -> Floats:
    return as_vectors(np.random.default_rng(0).random((3, n_samples)) - 0.5)
