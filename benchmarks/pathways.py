"""How often `pathways` makes a claim about a null trait: python -m benchmarks.pathways."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.calibration import ONE_THREAD, ROWS, population
from benchmarks.traits import Design, Population
from slsgwas import api

NULL_ROWS = ["null-confounded", "mouse-family", "mouse-family-no-fids", "penncath-300-binary"]
GENE_SNPS = 10
SET_GENES = [1, 3, 10, 30] * 5  # sets are drawn independently, so they overlap


def write_genes(people: Population, path: Path) -> list[str]:
    """Make each run of SNPs a gene, and return the names."""
    positions = np.loadtxt(f"{people.bfile}.bim", np.int64, usecols=3)
    snps = pl.DataFrame({"CHROM": people.chromosomes, "POS": positions}).with_row_index()
    name = pl.format("G{}_{}", "CHROM", pl.col("index") // GENE_SNPS).alias("GENE")
    genes = snps.filter(pl.col("POS") > 0).group_by("CHROM", name, maintain_order=True)
    ranges = genes.agg(START=pl.min("POS"), END=pl.max("POS")).select(
        "CHROM", "START", "END", "GENE"
    )
    ranges.write_csv(path, separator="\t", include_header=False)
    return ranges["GENE"].to_list()


def p_values(people: Population, design: Design, seed: int, folder: Path) -> pl.DataFrame:
    """The tests of fresh sets, for a trait with no causal SNP."""
    genes, rng = write_genes(people, folder / "genes"), np.random.default_rng(seed)
    sets = ("\t".join(rng.choice(genes, size, False)) for size in SET_GENES)
    (folder / "sets.gmt").write_text("".join(f"S{i}\t\t{s}\n" for i, s in enumerate(sets)))
    files = {"genes": folder / "genes", "gene_set": folder / "sets.gmt"}
    inputs = api.Inputs(bfile=people.bfile, pheno=people.plant(design, seed).table, **files)
    # A set's test does not depend on its model, so the quickest one serves.
    quick = api.Tuning(penalty="lasso", lambda_grid="auto:3:0.8")
    found = api.pathways(inputs, tuning=quick, run=ONE_THREAD).pathways
    return found.select("P", "SIGNIFICANT", RUN=seed).drop_nulls()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traits", type=int, default=30, help="for each population")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--data", type=Path, help="a folder with mouse/ and penncath/")
    given = parser.parse_args()
    print("ROW\tSETS\tP<=0.05\tP<=0.01\tRUNS_THAT_CLAIM")
    with tempfile.TemporaryDirectory() as folder:
        for place, name in enumerate(NULL_ROWS if given.data else NULL_ROWS[:1]):
            kind, design = ROWS[name]
            people = population(kind, Path(folder), given.seed, given.data)
            seeds = 10**6 * given.seed + 10**4 * place + np.arange(given.traits)
            table = pl.concat(p_values(people, design, s, Path(folder)) for s in seeds.tolist())
            rates = [f"{(table['P'] <= level).mean():.1%}" for level in (0.05, 0.01)]
            claims = table.filter(SIGNIFICANT=1)["RUN"].n_unique()
            print(name, table.height, *rates, f"{claims} of {given.traits}", sep="\t", flush=True)


if __name__ == "__main__":
    main()
