"""The `simulate` and `study` commands, and their settings."""

from itertools import product
from typing import Literal

from slsgwas.analyses.fit import Tuning
from slsgwas.analyses.network import Network
from slsgwas.errors import UsageError
from slsgwas.options import Settings, option

DESIGNS: tuple[Literal["ar", "block"], ...] = ("ar", "block")
MOST_REPLICATES = 100_000
MOST_SNPS = 2_000_000  # 1 kb apart, they fit PLINK's positions

SIMULATED = "simulated"  # as Tuning.validation: a second sample of the design's size
PAPER_TUNING = Tuning(penalty="all", measure="misclass", rule="min", validation=SIMULATED)
PAPER_NETWORK = Network(all_pairs=True, min_r=0)


class Design(Settings):
    """One of Ren et al.'s scenarios: independent clusters, a tenth of them wholly causal."""

    design: Literal["ar", "block"] = option(
        "ar", "", "Correlation in a cluster: rho^|i-j|, or rho."
    )
    rho: float = option(0.9, "R", "Strength of that correlation.", -1, 1)
    samples: int = option(500, "N", "Number of samples to fit.", 20, 10_000_000)
    snps: int = option(750, "P", "Number of predictors.", 1, MOST_SNPS)
    cluster_size: int = option(5, "K", "Predictors per cluster. A tenth of clusters is causal.", 1)
    predictors: Literal["snp", "expression"] = option("snp", "", "Genotypes, or continuous values.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.design == "block" and self.rho < 0:
            raise UsageError(f"--rho must be a number from 0 to 1 in blocks, not {self.rho}.")
        if self.snps % self.cluster_size:
            raise UsageError(
                f"--snps {self.snps} is not a multiple of --cluster-size {self.cluster_size}."
            )


class Planting(Settings):
    """A trait to plant on real genotypes."""

    causal: int = option(10, "K", "Number of causal SNPs.", 1)
    heritability: float = option(
        0.5, "H2", "Their share of the trait's or liability's variance.", 0, 1
    )
    trait: Literal["binary", "quantitative"] = option("binary", "", "The kind of trait.")
    case_share: float | None = option(
        None, "SHARE", "Share of samples that are cases.  [default: 0.5]", 0, 1
    )
    effects: Literal["equal", "normal"] = option("equal", "", "Sizes of the standardised effects.")
    one_per_locus: bool = option(
        False, "", "Keep causal SNPs out of LD with each other (r² up to 0.2)."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.case_share is not None and self.trait == "quantitative":
            raise UsageError("--case-share is for binary traits; drop it or --trait quantitative.")


class Draw(Settings):
    """Which data set `simulate` writes, and in what form."""

    replicate: int = option(
        1, "K", "Draw the data of this replicate of `study`.", 1, MOST_REPLICATES
    )
    validation_samples: int = option(
        0, "N", "Add samples to tune on, and list them.", 0, 10_000_000
    )
    make_matrix: bool = option(False, "", "Also write a design's SNPs as PREFIX.matrix.tsv.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.validation_samples < 20:
            raise UsageError("--validation-samples must be 0, or at least 20.")


class Repeats(Settings):
    """How often `study` repeats each scenario."""

    replicates: int = option(100, "N", "Data sets per scenario.", 1, MOST_REPLICATES)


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
