"""The four penalties as one family, and the values of λ1 along a path."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from slsgwas.arrays import Bools, Floats

WARM_START_RATIO = 0.01 ** (1 / 99)  # the spacing of the default grid


class Terms(NamedTuple):
    """A penalty at one λ1, as the solver takes it. See kernels/penalty.pxd."""

    threshold: float
    concavity: float
    ridge: float
    smoothing: float


@dataclass(frozen=True)
class Penalty:
    """Everything about a penalty but λ1. The default is the lasso.

    Parameters
    ----------
    alpha : float
        The elastic net's share of lasso, above 0 and up to 1.
    gamma : float or None
        Makes it MCP, with this concavity. It is not rescaled by column, as ncvreg's is.
    lambda2 : float
        The strength of the network term.
    """

    alpha: float = 1.0
    gamma: float | None = None
    lambda2: float = 0.0

    def at(self, lambda1: float) -> Terms:
        """The terms at one λ1."""
        concavity = 1 / self.gamma if self.gamma else 0.0
        return Terms(lambda1 * self.alpha, concavity, lambda1 * (1 - self.alpha), 2 * self.lambda2)

    @property
    def splits_duplicates(self) -> bool:
        """Whether identical columns share an effect. Otherwise the first takes all of it."""
        return self.alpha < 1 or self.lambda2 > 0


def with_warm_starts(grid: Floats, top: float, penalty: Penalty) -> tuple[Floats, Bools]:
    """A falling grid with its wide gaps below `top` filled, and which values were asked for.

    The fillers are the default grid's values, so a concave penalty reaches the same
    stationary point whichever grid it is given.
    """
    ratio = WARM_START_RATIO if penalty.gamma else WARM_START_RATIO**4
    fillers = top * ratio ** np.arange(1, np.log(grid[-1] / top) / np.log(ratio) - 1e-3)
    below = np.searchsorted(-grid, -fillers).clip(max=len(grid) - 1)
    above = np.concatenate([[top], np.minimum(grid, top)])[below]
    needed = (grid[below] < above * ratio**1.5) & (fillers < above * 0.9999)
    needed &= fillers * 0.9999 > grid[below]
    values = np.concatenate([grid, fillers[needed]])
    order = np.argsort(-values)
    return values[order], order < len(grid)
