"""The settings of stability selection."""

from dataclasses import dataclass

from slsgwas.errors import UsageError
from slsgwas.settings.checks import check_choice, check_range
from slsgwas.settings.models import PENALTIES, Tuning


@dataclass(frozen=True, kw_only=True)
class Stability:
    """One untuned penalty, the half-samples that it is fitted to, and the error to allow."""

    penalty: str = "network"
    lambda2: float = 0.01
    alpha: float = 0.5
    gamma: float | None = None  # None suits it to the trait
    max_false: float = 1.0  # the expected number of false stable loci
    stable_share: float = 0.75  # π
    pairs: int = 50
    fold_groups: str = "auto"  # or "fid", "none", or a column of --pheno or --covar

    def __post_init__(self) -> None:
        check_choice(self, "penalty", PENALTIES)
        check_range(self, "lambda2", 0)
        check_range(self, "alpha", 0.001, 1)
        check_range(self, "max_false", 1e-6, 1000)
        check_range(self, "stable_share", 0.51, 1)
        check_range(self, "pairs", 1, 1000, whole=True)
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
