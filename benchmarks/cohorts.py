"""Simulated case-control cohorts, written as PLINK filesets."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks import fileset
from benchmarks.population import People, Region, simulate_regions

CACHE = Path(__file__).with_name(".cache")
SIZES = {
    "small": (1_000, 1_500),
    "pathway": (3_391, 5_079),
    "genome": (2_168, 500_000),
    "survey": (6_000, 37_840),
    "cohort": (20_000, 50_000),
    "biobank": (100_000, 200_000),
}


def dimensions(size: str) -> tuple[int, int]:
    """Samples and SNPs of a named size, or of one written as 800x3000."""
    if size in SIZES:
        return SIZES[size]
    samples, snps = map(int, size.split("x"))
    return samples, snps


def draw_background(
    rng: np.random.Generator, samples: int
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
    """Sex, age, and the liability to disease before any SNP acts."""
    sex, age = rng.integers(1, 3, samples), rng.integers(35, 80, samples)
    return sex, age, rng.logistic(0.4 * sex + 0.02 * age)


def drop_calls(rng: np.random.Generator, dosages: NDArray[np.int8], rate: float) -> None:
    """Set a share of the calls to missing, in place."""
    draws = round(-dosages.size * np.log1p(-rate))  # allows for calls drawn twice
    dosages.put(rng.integers(dosages.size, size=draws), fileset.MISSING)


@dataclass(frozen=True)
class Cohort:
    size: str
    case_share: float = 0.5
    missing: float = 0.005
    causal: int = 50
    seed: int = 1
    mixed: bool = False  # of ancestries, and with siblings whom the .fam does not show

    def cached(self, folder: Path) -> Path:
        """The prefix of this cohort in `folder`, where it is written on first use."""
        prefix = folder / "-".join(map(str, vars(self).values()))
        if not Path(f"{prefix}.fam").exists():
            self.write(prefix)
        return prefix

    def write(self, prefix: Path) -> None:
        """Write the fileset, PREFIX.covar, PREFIX.causal and PREFIX.origin. The .fam comes last."""
        prefix.parent.mkdir(parents=True, exist_ok=True)
        rng = np.random.default_rng(self.seed)
        samples, snps = dimensions(self.size)
        sex, age, liability = draw_background(rng, samples)
        people = People.mixed(rng, samples) if self.mixed else People.plain(samples)
        effects = np.zeros(snps)
        causal = np.sort(rng.choice(snps, min(self.causal, snps), replace=False))
        effects[causal] = rng.uniform(0.15, 0.35, len(causal)) * rng.choice([-1, 1], len(causal))

        def genotyped_regions() -> Iterator[Region]:
            remaining = effects
            for region in simulate_regions(rng, people, snps):
                here, remaining = np.split(remaining, [len(region.positions)])
                liability[:] += here[here != 0] @ fileset.standardise(region.dosages[here != 0])
                drop_calls(rng, region.dosages, self.missing)
                yield region

        fileset.write_genotypes(prefix, genotyped_regions())
        fileset.write_samples(Path(f"{prefix}.covar"), {"SEX": sex, "AGE": age})
        origin = {"FAMILY": people.family, "ANCESTRY": people.ancestry[:, 0]}
        fileset.write_samples(Path(f"{prefix}.origin"), origin)
        truth = "".join(f"snp{snp}\t{effects[snp]:.4f}\n" for snp in causal)
        Path(f"{prefix}.causal").write_text("ID\tBETA_STD\n" + truth)
        fileset.write_fam(prefix, sex, liability > np.quantile(liability, 1 - self.case_share))
