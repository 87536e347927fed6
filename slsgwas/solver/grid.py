"""The values of λ1 that a path is asked for. Nothing here imports NumPy."""

from typing import NamedTuple

SMALLEST_THRESHOLD = 1e-6  # of λ1 × α; below it, rounding hides the convergence tolerance


class Grid(NamedTuple):
    """Falling values of λ1. Automatic ones are shares of λmax, and their paths may end early."""

    values: list[float]
    automatic: bool


def log_spaced(start: float, stop: float, count: int) -> list[float]:
    """`count` values from `start` to `stop`, in equal ratios."""
    return [*(start * (stop / start) ** (i / (count - 1)) for i in range(count - 1)), stop]


DEFAULT_GRID = Grid(log_spaced(1, 0.01, 100), automatic=True)
