"""Write the tutorial's study, with ancestry and relatives: `python -m testdata.make_families`."""

from pathlib import Path
from string import ascii_uppercase

import numpy as np

from benchmarks import fileset
from benchmarks.cohorts import draw_background, drop_calls
from benchmarks.population import People, Region, simulate_regions

PREFIX = Path(__file__).with_name("families")
SEED = 1
SAMPLES, CHROMOSOMES, CHROMOSOME_SNPS = 1200, 22, 200
# By chromosome, per standard deviation of the causal SNP: (log odds of disease, mmol/L of LDL).
EFFECTS = {2: (0.75, 0.0), 6: (-0.6, 0.2), 11: (0.55, 0.0), 15: (0.0, -0.2), 19: (0.5, 0.0)}
ANCESTRY_EFFECT, FAMILY_EFFECT = 1.0, 0.8  # log odds per standard deviation
CASE_SHARE = 0.4
GENES_PER_CHROMOSOME, GENE_SETS, SET_SIZE = 8, 3, 6


def pick_causal(region: Region) -> int:
    """The common SNP with the most LD, away from the region's ends."""
    ld_scores = (np.corrcoef(fileset.standardise(region.dosages)) ** 2).sum(axis=1)
    common = abs(region.dosages.mean(axis=1) - 1) < 0.6
    central = abs(np.linspace(-1, 1, len(common))) < 0.6
    return int((ld_scores * (common & central)).argmax())


def gene_ranges(rng: np.random.Generator, region: Region) -> dict[str, str]:
    """Made-up genes, each over most of an equal share of the region's SNPs."""
    ranges = {}
    shares = np.array_split(region.positions, GENES_PER_CHROMOSOME)
    for letter, positions in zip(ascii_uppercase, shares, strict=False):
        start, end = positions[rng.integers(4)], positions[-1 - rng.integers(4)]
        ranges[f"GENE{region.chromosome}{letter}"] = f"{region.chromosome}\t{start}\t{end}"
    return ranges


def write_lines(suffix: str, lines: list[str]) -> None:
    Path(f"{PREFIX}.{suffix}").write_text("".join(f"{line}\n" for line in lines))


def main() -> None:
    rng = np.random.default_rng(SEED)
    people = People.mixed(rng, SAMPLES)
    regions = list(simulate_regions(rng, people, CHROMOSOMES * CHROMOSOME_SNPS, CHROMOSOME_SNPS))
    sex, age, liability = draw_background(rng, SAMPLES)
    ancestry = people.ancestry[:, 0]
    liability += ANCESTRY_EFFECT * (ancestry - ancestry.mean()) / ancestry.std()
    liability += FAMILY_EFFECT * rng.normal(size=SAMPLES)[people.family]
    ldl = rng.normal(3 + 0.01 * age + 0.4 * ancestry, 0.7)

    truth, genes = ["TRAIT\tID\tCHROM\tPOS\tBETA_STD"], {}
    for index, region in enumerate(regions):
        genes |= gene_ranges(rng, region)
        if effects := EFFECTS.get(region.chromosome):
            causal = pick_causal(region)
            genotype = fileset.standardise(region.dosages[[causal]])[0]
            site = f"snp{index * CHROMOSOME_SNPS + causal}\t{region.chromosome}"
            for name, trait, effect in zip(
                ("disease", "ldl"), (liability, ldl), effects, strict=True
            ):
                trait += effect * genotype
                if effect:
                    truth.append(f"{name}\t{site}\t{region.positions[causal]}\t{effect}")
        drop_calls(rng, region.dosages, 0.005)

    is_case = liability > np.quantile(liability, 1 - CASE_SHARE)
    fileset.write_genotypes(PREFIX, regions)
    fileset.write_fam(PREFIX, sex, is_case)
    fileset.write_samples(Path(f"{PREFIX}.covar"), {"sex": sex, "age": age})
    fileset.write_samples(Path(f"{PREFIX}.pheno"), {"disease": 1 + is_case, "ldl": ldl.round(2)})
    write_lines("truth.tsv", truth)
    write_lines("genes", [f"{span}\t{name}" for name, span in genes.items()])
    sets = rng.choice(list(genes), (GENE_SETS, SET_SIZE), replace=False)
    write_lines("gmt", ["\t".join([f"set{k}", "random", *each]) for k, each in enumerate(sets, 1)])


if __name__ == "__main__":
    main()
