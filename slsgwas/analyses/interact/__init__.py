"""The `interact` command."""

from slsgwas.errors import UsageError
from slsgwas.options import REQUIRED, Settings, option

MOST_SNPS = 500


class Interaction(Settings):
    """The covariate that may change the SNPs' effects, and which of a model's SNPs to try."""

    covariate: str = option(
        REQUIRED, "NAME", "SEX, or a column of --covar or --pheno.", flag="--with"
    )
    strongest: int | None = option(
        None, "K", f"Use the K SNPs of largest effect; at most {MOST_SNPS}.", 1, MOST_SNPS
    )
    other_covariates: bool = option(
        False, "", "Go on without some of the covariates that the model had."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.covariate.strip():
            raise UsageError("--with names a covariate, such as SEX.")
