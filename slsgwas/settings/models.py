"""The settings of the network and of tuning."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from slsgwas.errors import UsageError
from slsgwas.settings.checks import File, Numbers, check_choice, check_range, numbers
from slsgwas.settings.study import check_paths

PENALTIES = ("network", "mcp", "enet", "lasso")
MEASURES = ("deviance", "misclass", "mse", "auc")
RULES = ("guarded", "min", "1se")
MOST_LAMBDAS = 1000
MOST_SIZES = 20
MOST_PATHS = 1000  # over all penalties and folds
SMALLEST_THRESHOLD = 1e-6  # of λ1 × α; below it, rounding hides the convergence tolerance


@dataclass(frozen=True, kw_only=True)
class Network:
    """Which pairs of SNPs are joined, and how strongly."""

    window_kb: float = 1000
    all_pairs: bool = False
    edge_p: float = 0.001
    min_r: float = 0.2
    power: float = 5
    network: File | None = None  # an edge list to use instead

    def __post_init__(self) -> None:
        check_range(self, "window_kb", 0)
        check_range(self, "edge_p", 1e-300, 1)
        check_range(self, "min_r", 0, 1)
        check_range(self, "power", 0, 100)
        check_paths(self, "network")


@dataclass(frozen=True, kw_only=True)
class Screening:
    """Single-marker tests that narrow the candidates. With both limits, a SNP must meet both."""

    screen_top: Numbers | None = None
    screen_p: float | None = None
    screen_neighbours: bool = False

    def __post_init__(self) -> None:
        check_range(self, "screen_p", 0, 1)
        if len(self.sizes) > MOST_SIZES:
            raise UsageError(
                f"--screen-top has {len(self.sizes):,} sizes, and takes at most {MOST_SIZES}.\n"
                "Give fewer, or divide them among several runs."
            )
        if self.screen_neighbours and not self.active:
            raise UsageError("--screen-neighbours needs --screen-top or --screen-p.")

    @property
    def active(self) -> bool:
        return self.screen_top is not None or self.screen_p is not None

    @property
    def sizes(self) -> list[int]:
        if self.screen_top is None:
            return []
        rule = "whole numbers from 1, without thousands separators"
        return list(
            map(int, numbers("screen_top", self.screen_top, lambda k: k % 1 == 0 < k, rule))
        )


@dataclass(frozen=True)
class Grid:
    """Falling values of λ1. Automatic ones are shares of the smallest λ1 that selects nothing."""

    values: list[float]
    automatic: bool

    @staticmethod
    def parse(given: Numbers) -> "Grid":
        text = given.lower() if isinstance(given, str) else ""
        automatic = text.startswith("auto")
        if automatic or ":" in text:
            values = _log_spaced("auto:100:0.01" if text == "auto" else text)
        else:
            values = numbers("lambda_grid", given, lambda value: value > 0, "positive numbers")
            _check_length(len(values))
        return Grid(sorted(set(values), reverse=True), automatic)


def _check_length(count: int) -> None:
    if count > MOST_LAMBDAS:
        raise UsageError(
            f"--lambda-grid has {count:,} values, and takes at most {MOST_LAMBDAS:,}.\n"
            "Give fewer. The default, auto, has 100."
        )


def _log_spaced(text: str) -> list[float]:
    try:
        first, second, third = text.split(":")
        start, stop, count = (
            (1.0, float(third), int(second))
            if first == "auto"
            else (float(first), float(second), int(third))
        )
        valid = all(0 < end < math.inf for end in (start, stop)) and count > 0
        valid &= (first != "auto" or stop < 1) and (count > 1 or start == stop)
    except ValueError:
        valid = False
    if not valid:
        raise UsageError(
            f"--lambda-grid {text} is not a grid. Give auto, auto:COUNT:RATIO (such as "
            "auto:50:0.05), FROM:TO:COUNT (such as 0.1:0.01:20) or a comma list."
        )
    _check_length(count)
    return [*(start * (stop / start) ** (i / (count - 1)) for i in range(count - 1)), stop]


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """The models to fit, and how to choose among them."""

    penalty: str | Sequence[str] = "network"  # a name, a comma list, or "all"
    lambda_grid: Numbers = "auto"
    lambda2_grid: Numbers = "0,0.001,0.01,0.1,1,10"
    alpha: Numbers = "0.1,0.5,0.9"
    gamma: Numbers | None = None  # None suits it to the trait
    folds: int = 5
    fold_groups: str = "auto"  # or "fid", "none", or a column of --pheno or --covar
    measure: Literal["deviance", "misclass", "mse", "auc"] = "deviance"
    rule: Literal["guarded", "min", "1se"] = "guarded"
    validation: File | None = None  # samples to tune on, in place of folds

    def __post_init__(self) -> None:
        check_range(self, "folds", 0, 100, whole=True)
        check_choice(self, "measure", MEASURES)
        check_choice(self, "rule", RULES)
        check_paths(self, "validation")
        if self.folds == 1:
            raise UsageError("--folds takes 2 or more, or 0 for no tuning.")
        shapes = {name: self.shapes(name) for name in self.penalties}
        for name, each in shapes.items():
            if not self.tunes and len(each) > 1:
                flags = {"network": "--lambda2-grid and --gamma", "mcp": "--gamma"}
                raise UsageError(
                    f"--folds 0 does no tuning, so {name} needs a single value for "
                    f"{flags.get(name, '--alpha')}."
                )
        if (paths := sum(map(len, shapes.values())) * (self.folds + 1)) > MOST_PATHS:
            raise UsageError(
                f"These grids and folds make {paths:,} paths, and the limit is {MOST_PATHS:,}.\n"
                "Shorten --lambda2-grid, --gamma or --alpha, or lower --folds."
            )
        alpha = min(shape[0] for each in shapes.values() for shape in each)
        if not self.grid.automatic and self.grid.values[-1] * alpha < SMALLEST_THRESHOLD:
            raise UsageError(f"--lambda-grid times --alpha must be at least {SMALLEST_THRESHOLD}.")

    @property
    def tunes(self) -> bool:
        return self.folds > 0 or self.validation is not None

    @property
    def penalties(self) -> list[str]:
        given = self.penalty.split(",") if isinstance(self.penalty, str) else self.penalty
        names = [name.strip().lower() for name in given if name.strip()]
        if not names or not set(names) <= {*PENALTIES, "all"}:
            raise UsageError(
                f"--penalty takes {', '.join(PENALTIES)}, a comma list of them, or all; "
                f"not {self.penalty!r}."
            )
        return list(PENALTIES if "all" in names else dict.fromkeys(names))

    @property
    def grid(self) -> Grid:
        return Grid.parse(self.lambda_grid)

    @property
    def gammas(self) -> list[float]:
        """Empty if γ is left to the trait."""
        if self.gamma is None:
            return []
        return numbers("gamma", self.gamma, lambda value: value > 1, "numbers above 1")

    def shapes(self, name: str, gamma: float = math.nan) -> list[tuple[float, float | None, float]]:
        """A penalty's combinations of α, γ and λ2, with a default γ."""
        alphas = numbers("alpha", self.alpha, lambda a: 0 < a <= 1, "numbers above 0, up to 1")
        lambda2s = numbers("lambda2_grid", self.lambda2_grid, lambda v: v >= 0, "numbers from 0")
        gammas = self.gammas or [gamma]
        if name in ("enet", "lasso"):
            return [(alpha, None, 0.0) for alpha in (alphas if name == "enet" else [1.0])]
        return [(1.0, g, v) for v in (lambda2s if name == "network" else [0.0]) for g in gammas]
