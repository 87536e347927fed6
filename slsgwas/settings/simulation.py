"""The settings of simulated data, and of studies on it."""

from dataclasses import dataclass
from itertools import product
from typing import Literal

from slsgwas.errors import UsageError
from slsgwas.settings.checks import check_choice, check_range
from slsgwas.settings.models import Network, Tuning
from slsgwas.settings.study import TRAIT_KINDS

DESIGNS: tuple[Literal["ar", "block"], ...] = ("ar", "block")
PREDICTORS = ("snp", "expression")
EFFECTS = ("equal", "normal")
MOST_REPLICATES = 100_000
MOST_SNPS = 2_000_000  # 1 kb apart, they fit PLINK's positions

SIMULATED = "simulated"  # as Tuning.validation: a second sample of the design's size
PAPER_TUNING = Tuning(penalty="all", measure="misclass", rule="min", validation=SIMULATED)
PAPER_NETWORK = Network(all_pairs=True, min_r=0)


@dataclass(frozen=True, kw_only=True)
class Design:
    """One of Ren et al.'s scenarios: independent clusters, a tenth of them wholly causal."""

    design: Literal["ar", "block"] = "ar"
    rho: float = 0.9
    samples: int = 500
    snps: int = 750
    cluster_size: int = 5
    predictors: Literal["snp", "expression"] = "snp"

    def __post_init__(self) -> None:
        check_choice(self, "design", DESIGNS)
        check_choice(self, "predictors", PREDICTORS)
        check_range(self, "rho", -1 if self.design == "ar" else 0, 1)
        check_range(self, "samples", 20, 10_000_000, whole=True)
        check_range(self, "snps", 1, MOST_SNPS, whole=True)
        check_range(self, "cluster_size", 1, whole=True)
        if self.snps % self.cluster_size:
            raise UsageError(
                f"--snps {self.snps} is not a multiple of --cluster-size {self.cluster_size}."
            )


@dataclass(frozen=True, kw_only=True)
class Planting:
    """A trait to plant on real genotypes."""

    causal: int = 10
    heritability: float = 0.5  # of the liability, if the trait is binary; 0 plants noise
    trait: Literal["binary", "quantitative"] = "binary"
    case_share: float | None = None  # None is a half
    effects: Literal["equal", "normal"] = "equal"
    one_per_locus: bool = False

    def __post_init__(self) -> None:
        check_range(self, "causal", 1, whole=True)
        check_range(self, "heritability", 0, 1)
        check_range(self, "case_share", 0, 1)
        check_choice(self, "trait", TRAIT_KINDS)
        check_choice(self, "effects", EFFECTS)
        if self.case_share is not None and self.trait == "quantitative":
            raise UsageError("--case-share is for binary traits; drop it or --trait quantitative.")


@dataclass(frozen=True, kw_only=True)
class Draw:
    """Which data set `simulate` writes, and in what form."""

    replicate: int = 1  # the data of this replicate of `study`, under the same seed
    validation_samples: int = 0
    make_matrix: bool = False  # write SNPs as a matrix too

    def __post_init__(self) -> None:
        check_range(self, "replicate", 1, MOST_REPLICATES, whole=True)
        check_range(self, "validation_samples", 0, 10_000_000, whole=True)
        if 0 < self.validation_samples < 20:
            raise UsageError("--validation-samples must be 0, or at least 20.")


@dataclass(frozen=True, kw_only=True)
class Repeats:
    """How often `study` repeats each scenario."""

    replicates: int = 100

    def __post_init__(self) -> None:
        check_range(self, "replicates", 1, MOST_REPLICATES, whole=True)


def _panel(n: int, p: int, size: int, predictors: Literal["snp", "expression"]) -> list[Design]:
    return [
        Design(design=design, rho=rho, samples=n, snps=p, cluster_size=size, predictors=predictors)
        for design, rho in product(DESIGNS, (0.1, 0.5, 0.9))
    ]


_TABLES = {
    "table1": _panel(500, 750, 5, "snp") + _panel(1000, 1500, 10, "snp"),
    "table2": _panel(500, 750, 5, "expression") + _panel(1000, 1500, 10, "expression"),
    "table3": _panel(500, 1500, 10, "snp") + _panel(500, 1500, 10, "expression"),
}
PRESETS = {"paper": [design for table in _TABLES.values() for design in table], **_TABLES}
