"""Write the simulated study in this folder: `python -m testdata.make_study`."""

from pathlib import Path

import numpy as np

from benchmarks import fileset
from benchmarks.cohorts import draw_background, drop_calls
from benchmarks.population import People, simulate_regions

PREFIX = Path(__file__).with_name("study")
SEED = 1
SAMPLES, CHROMOSOMES, CHROMOSOME_SNPS = 800, 5, 400
FAILURES_PER_FILTER = 2  # on each chromosome
# By chromosome, per standard deviation of the causal SNP: (log odds of disease, BMI units).
EFFECTS = {1: (0.9, 0.0), 2: (-0.8, 1.2), 3: (0.0, -1.2), 4: (0.8, 0.0)}
CENTRES = np.array(["north", "south", "west"])


def spoil(rng: np.random.Generator, dosages: np.ndarray, causal: int) -> None:
    """Make a few SNPs, never the causal one, fail each of --geno, --hwe and --maf."""
    others = np.delete(np.arange(len(dosages)), causal)
    for sparse, skewed, rare in rng.choice(others, (FAILURES_PER_FILTER, 3), replace=False):
        drop_calls(rng, dosages[sparse], 0.2)
        dosages[skewed] = rng.choice(3, SAMPLES, p=[0.5, 0.1, 0.4])
        dosages[rare] = rng.binomial(2, 0.015, SAMPLES)


def main() -> None:
    rng = np.random.default_rng(SEED)
    regions = list(
        simulate_regions(rng, People.plain(SAMPLES), CHROMOSOMES * CHROMOSOME_SNPS, CHROMOSOME_SNPS)
    )
    sex, age, liability = draw_background(rng, SAMPLES)
    centre = rng.integers(len(CENTRES), size=SAMPLES)
    liability += 0.3 * centre
    bmi = rng.normal(24 + 0.04 * age, 3)

    truth = ["TRAIT\tID\tCHROM\tPOS\tBETA_STD\n"]
    for index, region in enumerate(regions):
        common = np.flatnonzero(abs(region.dosages.mean(axis=1) - 1) < 0.5)
        causal = common[len(common) // 2]
        genotype = fileset.standardise(region.dosages[[causal]])[0]
        snp = f"snp{index * CHROMOSOME_SNPS + causal}"
        effects = EFFECTS.get(region.chromosome, (0.0, 0.0))
        for name, trait, effect in zip(("disease", "bmi"), (liability, bmi), effects, strict=True):
            trait += effect * genotype
            if effect:
                position = region.positions[causal]
                truth.append(f"{name}\t{snp}\t{region.chromosome}\t{position}\t{effect}\n")
        spoil(rng, region.dosages, causal)
        drop_calls(rng, region.dosages, 0.005)

    is_case = liability > np.median(liability)
    covariates = {"sex": sex, "age": age, "centre": CENTRES[centre]}
    fileset.write_genotypes(PREFIX, regions)
    fileset.write_fam(PREFIX, sex, is_case)
    fileset.write_samples(Path(f"{PREFIX}.covar"), covariates)
    fileset.write_samples(Path(f"{PREFIX}.pheno"), {"disease": 1 + is_case, "bmi": bmi.round(1)})
    Path(f"{PREFIX}.truth.tsv").write_text("".join(truth))


if __name__ == "__main__":
    main()
