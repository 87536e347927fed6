"""The `stability` command."""

from slsgwas.analyses.fit import Tuning
from slsgwas.data.models import PenaltyName
from slsgwas.errors import UsageError
from slsgwas.options import Settings, option


class Stability(Settings):
    """One untuned penalty, the half-samples that it is fitted to, and the error to allow."""

    max_false: float = option(
        1.0, "N", "Bound on the expected number of false stable loci.", 1e-6, 1000
    )
    stable_share: float = option(
        0.75, "SHARE", "Of the halves, that must keep a stable locus.", 0.51, 1
    )
    pairs: int = option(50, "N", "Complementary pairs of halves.", 1, 1000)
    fold_groups: str = option(
        "auto", "NAME", "What stays in one half: auto, fid, none or a column."
    )
    penalty: PenaltyName = option("network", "", "The penalty of every half's path.")
    lambda2: float = option(0.01, "X", "Strength of the network term.", 0)
    alpha: float = option(0.5, "X", "The elastic net's share of lasso.", 0.001, 1)
    gamma: float | None = option(None, "X", "MCP's concavity.  [default: 4.5 at 50% cases]")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.gamma is not None and not 1 < self.gamma < float("inf"):
            raise UsageError(f"--gamma must be a number above 1, not {self.gamma}.")

    @property
    def tuning(self) -> Tuning:
        """The same penalty as `fit` takes it."""
        return Tuning(
            penalty=self.penalty,
            lambda2_grid=self.lambda2,
            alpha=self.alpha,
            gamma=self.gamma,
            folds=0,
        )
