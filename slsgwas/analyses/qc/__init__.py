"""The `qc` command."""

from slsgwas.errors import UsageError
from slsgwas.options import Settings, option


class SampleChecks(Settings):
    """The checks of `qc` that need many SNPs per sample."""

    check_sex: bool = option(
        False, "", "Remove samples whose X heterozygosity contradicts the .fam's sex."
    )
    female_max_f: float = option(0.2, "F", "A lower F on X is female.", -1, 1)
    male_min_f: float = option(0.8, "F", "A higher F on X is male.", -1, 1)
    pca_outliers: bool = option(
        False, "", "Remove outliers on the first 10 components, or on --pcs K."
    )
    outlier_sd: float = option(6, "SD", "An outlier lies further from a component's mean.", 2)
    outlier_rounds: int = option(5, "N", "Remove and recompute at most this often.", 1, 100)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.female_max_f > self.male_min_f:
            raise UsageError("--female-max-f must not be above --male-min-f.")
        self.require(self.check_sex, "--check-sex", "female_max_f", "male_min_f")
        self.require(self.pca_outliers, "--pca-outliers", "outlier_sd", "outlier_rounds")
