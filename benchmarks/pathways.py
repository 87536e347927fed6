"""How often `pathways` makes a claim about a noise trait: python -m benchmarks.pathways."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import fileset
from benchmarks.cohorts import Cohort
from slsgwas import api
from slsgwas.api import pathways

SAMPLES, GENES, GENE_SNPS = 1000, 300, 10
SET_GENES = [1, 3, 10, 30] * 5  # sets are drawn independently, so they overlap


def write_sets(prefix: Path, rng: np.random.Generator) -> None:
    bim = [line.split() for line in Path(f"{prefix}.bim").read_text().splitlines()]
    ranges = (f"{row[0]} {row[3]} {row[3]} G{i // GENE_SNPS}\n" for i, row in enumerate(bim))
    Path(f"{prefix}.genes").write_text("".join(ranges))
    sets = ("\t".join(f"G{k}" for k in rng.choice(GENES, size, False)) for size in SET_GENES)
    Path(f"{prefix}.gmt").write_text("".join(f"S{i}\t\t{s}\n" for i, s in enumerate(sets)))


def noise_run(prefix: Path, case_share: float | None, seed: int) -> pl.DataFrame:
    """The ranking for fresh sets and a trait that depends on nothing."""
    rng = np.random.default_rng(seed)
    write_sets(prefix, rng)
    trait = rng.normal(size=SAMPLES)
    if case_share:
        trait = (trait < np.quantile(trait, case_share)).astype(int)
    fileset.write_samples(Path(f"{prefix}.pheno"), {"NOISE": trait})
    inputs = api.Inputs(
        bfile=prefix, pheno=f"{prefix}.pheno", genes=f"{prefix}.genes", gene_set=f"{prefix}.gmt"
    )
    result = pathways(inputs, tuning=api.Tuning(rule="min"), run=api.Run(threads=1, seed=seed))
    return result.pathways.filter(STATUS="fitted").with_columns(RUN=seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traits", type=int, default=30, help="noise traits of each kind")
    count = parser.parse_args().traits
    print("| Trait | Sets | Gain above 0 | P_GAIN ≤ 0.05 | P ≤ 0.05 | P ≤ 0.01 | Runs that claim |")
    with tempfile.TemporaryDirectory() as folder:
        prefix = Cohort(f"{SAMPLES}x{GENES * GENE_SNPS}").cached(Path(folder))
        kinds = {"50% cases": 0.5, "10% cases": 0.1, "quantitative": None}
        for index, (kind, share) in enumerate(kinds.items()):
            table = pl.concat(noise_run(prefix, share, index * count + i) for i in range(count))
            p = table["P"]
            rates = [table["GAIN"] > 0, table["P_GAIN"] <= 0.05, p <= 0.05, p <= 0.01]
            claims = table.filter(SIGNIFICANT=1)["RUN"].n_unique()
            cells = [kind, str(table.height), *(f"{rate.mean():.1%}" for rate in rates)]
            print(f"| {' | '.join(cells)} | {claims} of {count} |", flush=True)


if __name__ == "__main__":
    main()
