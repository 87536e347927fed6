"""Keeps a path's Gram blocks in step with its working set and its sample weights."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from slsgwas.arrays import Floats, Ints
from slsgwas.kernels.gram import Gram
from slsgwas.kernels.primitives import Columns, aligned_zeros
from slsgwas.kernels.state import State
from slsgwas.solver.null_model import NullModel

BLOCK = 160  # columns at most; a larger block costs more to descend than a pass over the samples
WEIGHT_FLOOR = 1e-4  # of the mean weight, which bounds the steps under separation
LEVELS, GOLDEN = 127, (5**0.5 - 1) / 2
WORK_PER_CALL = 4e9  # genotype products between polls
type Poll = Callable[[], None]


class Curvature:
    """Blocks are ranges of columns. They split where LD is weakest as the working set grows."""

    def __init__(self, null: NullModel, state: State) -> None:
        self._cuts: Ints = np.empty(0, np.int64)  # the first column of each block but the first
        self._reweigh(null, state)

    def _reweigh(self, null: NullModel, state: State) -> None:
        training = null.training
        weights = state.sample_weights()[: len(training)].astype(np.float64)
        weights /= training.sum()
        floor = (WEIGHT_FLOOR * weights.mean() + 1e-12 / training.sum()) * training
        # Whole levels let packed columns use the integer kernels. The dither keeps them unbiased.
        unit, levels = (weights + floor).max() / LEVELS, np.zeros(state.loss.length, np.int8)
        dither = np.arange(len(weights)) * GOLDEN % 1
        levels[: len(weights)] = np.minimum((weights + floor) / unit + 1e-9 + dither, LEVELS)
        weights, self._levels = (
            np.maximum(unit * levels[: len(weights)], floor),
            _for_byte_dots(levels),
        )
        self._weights: Floats = aligned_zeros((state.loss.length,), np.float32)
        self._weights[: len(training)] = weights
        self._mean_weight = float(weights.sum())
        self._whitening = np.ascontiguousarray(null.whitening(weights, int(training.sum())))
        self._gram: Gram | None = None
        self._wasted_sweeps = 0.0

    def forget(self) -> None:
        """Free the blocks."""
        self._gram = None

    def renew_weights(self, null: NullModel, state: State, sweeps: int, n_columns: int) -> bool:
        """Take new weights, and say so, once the old ones have cost more than that will."""
        self._wasted_sweeps += sweeps * state.weight_drift(self._weights, self._mean_weight)
        if self._wasted_sweeps < 4 + min(n_columns, BLOCK) / 6:  # new blocks, in sweeps
            return False
        self._reweigh(null, state)
        return True

    def blocks(self, ids: Ints, columns: Columns, covariates: Columns, poll: Poll) -> Gram:
        """The Gram blocks of a working set."""
        bounds = [0, *sorted(set(ids.searchsorted(self._cuts).tolist()) - {0, len(ids)}), len(ids)]
        while halves := [(a + b) // 2 for a, b in pairwise(bounds) if b - a > 3 * BLOCK]:
            bounds = sorted(bounds + halves)
        starts: Ints = np.array(bounds)
        gram = self._fill(ids, starts, columns, covariates, poll)
        while gram.widest > BLOCK:
            wide = np.flatnonzero(np.diff(starts) > BLOCK)
            cuts = [starts[block] + _weakest_cut(gram.matrix(block)) for block in wide.tolist()]
            starts = np.insert(starts, wide + 1, cuts)
            gram = self._fill(ids, starts, columns, covariates, poll)
        self._cuts = ids[starts[1:-1]]
        return gram

    def _fill(
        self, ids: Ints, starts: Ints, columns: Columns, covariates: Columns, poll: Poll
    ) -> Gram:
        gram = Gram(
            columns,
            covariates,
            ids,
            starts,
            self._weights,
            self._levels,
            self._mean_weight,
            self._whitening,
        )
        step = max(int(WORK_PER_CALL / (BLOCK**2 * columns.length)), 1)
        for first in range(0, gram.n_blocks, step):
            poll()
            gram.fill(first, min(first + step, gram.n_blocks), self._gram)
        self._gram = gram
        return gram


def _for_byte_dots(values: Ints) -> Ints:
    """One value for each sample of a packed column, moved from the floats' layout to the bytes'."""
    return values.reshape(-1, 16, 16).mT.reshape(-1, 64, 4).mT.ravel()


def _weakest_cut(gram: Floats) -> int:
    """The split, not near either end, that parts the least correlated columns."""
    size = len(gram)
    coupling = np.square(np.square(gram / max(float(gram.max()), 1e-30)))
    crossing = np.cumsum(
        coupling.sum(axis=1) - coupling.diagonal() - 2 * np.tril(coupling, -1).sum(axis=1)
    )
    return size // 4 + 1 + int(crossing[size // 4 : -size // 4].argmin())
