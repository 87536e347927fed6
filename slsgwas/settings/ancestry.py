"""The settings of principal components and of sample QC."""

from dataclasses import dataclass

from slsgwas.errors import UsageError
from slsgwas.settings.checks import check_range, flag

DEFAULT_PCS = 10


@dataclass(frozen=True, kw_only=True)
class Pruning:
    """No two SNPs that enter the components are this close and more correlated than this."""

    prune_r2: float = 0.2  # 1 keeps every SNP
    prune_kb: float = 500

    def __post_init__(self) -> None:
        check_range(self, "prune_r2", 0.01, 1)
        check_range(self, "prune_kb", 0)


@dataclass(frozen=True, kw_only=True)
class SampleChecks:
    """The checks of `qc` that need many SNPs per sample."""

    check_sex: bool = False
    female_max_f: float = 0.2
    male_min_f: float = 0.8
    pca_outliers: bool = False
    outlier_sd: float = 6
    outlier_rounds: int = 5

    def __post_init__(self) -> None:
        check_range(self, "female_max_f", -1, 1)
        check_range(self, "male_min_f", -1, 1)
        if self.female_max_f > self.male_min_f:
            raise UsageError("--female-max-f must not be above --male-min-f.")
        check_range(self, "outlier_sd", 2)
        check_range(self, "outlier_rounds", 1, 100, whole=True)
        for switch, fields in [
            ("check_sex", ["female_max_f", "male_min_f"]),
            ("pca_outliers", ["outlier_sd", "outlier_rounds"]),
        ]:
            for field in fields:
                if not getattr(self, switch) and getattr(self, field) != getattr(type(self), field):
                    raise UsageError(f"{flag(field)} needs {flag(switch)}.")
