"""The settings of `interact`."""

from dataclasses import dataclass

from slsgwas.errors import UsageError
from slsgwas.settings.checks import check_range

MOST_SNPS = 500


@dataclass(frozen=True, kw_only=True)
class Interaction:
    """The covariate that may change the SNPs' effects, and which of a model's SNPs to try."""

    covariate: str  # --with
    strongest: int | None = None  # None takes them all
    other_covariates: bool = False  # allow the model's covariates to be absent

    def __post_init__(self) -> None:
        check_range(self, "strongest", 1, MOST_SNPS, whole=True)
        if not self.covariate.strip():
            raise UsageError("--with names a covariate, such as SEX.")
