"""The `fit` command: the settings of screening, tuning and the holdout."""

import math
from typing import Literal

from slsgwas.data.models import PENALTIES
from slsgwas.errors import UsageError
from slsgwas.files import File
from slsgwas.options import Names, Numbers, Settings, check_share, comma_list, numbers, option
from slsgwas.solver.grid import DEFAULT_GRID, SMALLEST_THRESHOLD, Grid, log_spaced

MOST_LAMBDAS = 1000
MOST_SIZES = 20
MOST_PATHS = 1000  # over all penalties and folds


class Holdout(Settings):
    """The share of samples that a fit sets aside to test its models."""

    holdout: float | None = option(
        None, "SHARE", "Set this share of samples aside, to test the models."
    )

    def __post_init__(self) -> None:
        check_share("holdout", self.holdout)


class Screening(Settings):
    """Single-marker tests that narrow the candidates. With both limits, a SNP must meet both."""

    screen_top: Numbers | None = option(
        None, "K[,K]", "Offer only the K best single SNPs, per size.", words=True
    )
    screen_p: float | None = option(
        None, "P", "Offer only SNPs with a single-marker p-value up to this.", 0, 1
    )
    screen_neighbours: bool = option(
        False, "", "Also offer the screened SNPs' neighbours in the network."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.sizes) > MOST_SIZES:
            raise UsageError(
                f"--screen-top has {len(self.sizes):,} sizes, and takes at most {MOST_SIZES}.\n"
                "Give fewer, or divide them among several runs."
            )
        self.require(self.active, "--screen-top or --screen-p", "screen_neighbours")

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


def parse_grid(given: Numbers) -> Grid:
    """The values of a --lambda-grid."""
    text = given.lower() if isinstance(given, str) else ""
    if text == "auto":
        return DEFAULT_GRID
    automatic = text.startswith("auto")
    if automatic or ":" in text:
        values = _log_spaced(text)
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
    return log_spaced(start, stop, count)


class Tuning(Settings):
    """The models to fit, and how to choose among them."""

    penalty: Names = option(
        "network", "LIST", "network, mcp, enet, lasso, a comma list, or all.", words=True
    )
    lambda_grid: Numbers = option(
        "auto",
        "[GRID]",
        "auto, auto:COUNT:RATIO, FROM:TO:COUNT or a comma list.",
        bare="auto",
        words=True,
    )
    lambda2_grid: Numbers = option(
        "0,0.001,0.01,0.1,1,10", "LIST", "Strengths of the network term.", words=True
    )
    alpha: Numbers = option("0.1,0.5,0.9", "LIST", "The elastic net's shares of lasso.", words=True)
    gamma: Numbers | None = option(
        None, "LIST", "MCP's concavity.  [default: 4.5 at 50% cases]", words=True
    )
    folds: int = option(5, "K", "Folds of cross-validation; 0 fits one path untuned.", 0, 100)
    fold_groups: str = option(
        "auto", "NAME", "What stays in one fold: auto, fid, none or a column."
    )
    measure: Literal["deviance", "misclass", "mse", "auc"] = option(
        "deviance", "", "What tuning optimises."
    )
    rule: Literal["guarded", "min", "1se"] = option("guarded", "", "How the model is chosen.")
    validation: File | None = option(
        None, "FILE", "Tune on these samples instead of folds, and fit the rest."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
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
        names = [name.lower() for name in comma_list(self.penalty)]
        if not names or not set(names) <= {*PENALTIES, "all"}:
            raise UsageError(
                f"--penalty takes {', '.join(PENALTIES)}, a comma list of them, or all; "
                f"not {self.penalty!r}."
            )
        return list(PENALTIES if "all" in names else dict.fromkeys(names))

    @property
    def grid(self) -> Grid:
        return parse_grid(self.lambda_grid)

    @property
    def gammas(self) -> list[float]:
        """Empty if γ is left to the trait."""
        if self.gamma is None:
            return []
        return numbers("gamma", self.gamma, lambda value: value > 1, "numbers above 1")

    def needs_folds(self, name: str) -> bool:
        """Whether a penalty has settings to choose between."""
        return self.tunes and len(self.grid.values) * len(self.shapes(name)) > 1

    def lists_findings(self, name: str) -> bool:
        """Whether a penalty's tables hold only findings, and not a model that was asked for."""
        return self.rule == "guarded" and self.needs_folds(name)

    @property
    def n_folds(self) -> int:
        """The folds that are needed."""
        return self.folds if any(map(self.needs_folds, self.penalties)) else 0

    def shapes(self, name: str, gamma: float = math.nan) -> list[tuple[float, float | None, float]]:
        """A penalty's combinations of α, γ and λ2, with a default γ."""
        alphas = numbers("alpha", self.alpha, lambda a: 0 < a <= 1, "numbers above 0, up to 1")
        lambda2s = numbers("lambda2_grid", self.lambda2_grid, lambda v: v >= 0, "numbers from 0")
        gammas = self.gammas or [gamma]
        if name in ("enet", "lasso"):
            return [(alpha, None, 0.0) for alpha in (alphas if name == "enet" else [1.0])]
        return [(1.0, g, v) for v in (lambda2s if name == "network" else [0.0]) for g in gammas]
