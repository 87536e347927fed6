"""False loci and power of `stability`, beside Bonferroni with clumping, on simulated traits."""

import argparse
import sys
import tempfile
from itertools import product
from pathlib import Path
from statistics import NormalDist

import numpy as np
import polars as pl

from benchmarks.cohorts import Cohort
from slsgwas.analyses.simulation import Planting
from slsgwas.analyses.simulation.draw import plant
from slsgwas.analyses.simulation.simulate import load_without_trait
from slsgwas.api import Filters, Inputs, Network, Run, Screening, Stability, screen, stability
from slsgwas.arrays import Ints
from slsgwas.data.models import PENALTIES
from slsgwas.data.study import Study
from slsgwas.data.variants import genomic_order
from slsgwas.genetics import ld
from slsgwas.genetics.loci import LOCUS_R, clump, locus_graph
from slsgwas.runtime.context import Context

FILTERS = Filters(hwe=0, test_missing=0)  # both look at the trait, which changes
WINDOW_KB = Network().window_kb


def read_study(bfile: Path) -> Study:
    study, _ = load_without_trait(Inputs(bfile=bfile), FILTERS, Context())
    return study.select(variants=genomic_order(study.variants))


def planting(n: int, case_share: float, causal: int, z: float) -> Planting:
    """Equal effects, sized so that each causal SNP's single-marker z is about as given."""
    normal = NormalDist()
    information = n * normal.pdf(normal.inv_cdf(case_share)) ** 2 / case_share / (1 - case_share)
    if (heritability := causal * z**2 / information) >= 1:
        sys.exit(f"{n} samples at {case_share:.0%} cases cannot carry such effects. Lower --z.")
    return Planting(
        causal=causal,
        heritability=heritability,
        effects="equal",
        case_share=case_share,
        one_per_locus=True,
    )


def judge(study: Study, causal: Ints, reported: Ints, locus: Ints) -> dict[str, float | None]:
    """Count the loci of the reported SNPs. `locus` gives every SNP's."""
    left, right = np.repeat(causal, len(reported)), np.tile(reported, len(causal))
    chromosome, position = (study.variants[name].to_numpy() for name in ("CHROM", "POS"))
    tags = abs(ld.correlations(study.genotypes, left, right)) > LOCUS_R
    tags &= chromosome[left] == chromosome[right]
    tags &= abs(position[left] - position[right]) <= 1000 * WINDOW_KB
    loci = set(locus[reported])
    return {
        "LOCI": len(loci),
        "FALSE": len(loci - set(locus[right[tags]])),
        "STRICT": len(loci - set(locus[causal])),
        "POWER": len(set(left[tags])) / len(causal) if len(causal) else None,
    }


def by_stability(inputs: Inputs, run: Run, given: argparse.Namespace) -> tuple[Ints, Ints]:
    """The STABLE SNPs, and every SNP's locus."""
    settings = Stability(penalty=given.penalty, max_false=given.max_false)
    screening = Screening(screen_top=given.screen_top)
    snps = stability(inputs, FILTERS, settings=settings, run=run, screening=screening).snps
    return np.flatnonzero(snps["STABLE"]), snps["LOCUS"].to_numpy()


def by_bonferroni(inputs: Inputs, run: Run, study: Study) -> tuple[Ints, Ints]:
    """The SNPs that pass at 5%, and their clumps, lowest p first. Other SNPs are in none."""
    assoc = screen(inputs, FILTERS, run).assoc
    p = study.variants.join(assoc, "ID", "left", maintain_order="left")["P"].to_numpy()
    passing, locus = np.flatnonzero(p < 0.05 / len(p)), np.full(len(p), -1)
    if len(passing):
        graph = locus_graph(study.select(variants=passing), WINDOW_KB, Context())
        locus[passing] = clump(graph, -p[passing])[0]
    return passing, locus


def calibrate(bfile: Path, folder: Path, given: argparse.Namespace) -> pl.DataFrame:
    """Each design's and method's means over the replicates, with standard errors."""
    study, rows = read_study(bfile), []
    inputs = Inputs(bfile=bfile, pheno=folder / "trait.tsv")
    for trait, share in product(given.traits, given.case_shares):
        z = given.z if trait == "planted" else 0
        effects = planting(study.samples.height, share, given.causal, z)
        for replicate in range(given.replicates):
            planted, causal, _ = plant(
                study, effects, WINDOW_KB, replicate, Context(seed=given.seed)
            )
            assert planted.trait is not None
            table = planted.samples.select("FID", "IID").with_columns(STATUS=planted.trait.values)
            table.write_csv(folder / "trait.tsv", separator="\t", quote_style="never")
            run = Run(threads=given.threads, seed=replicate)
            for method, found in [
                ("stability", by_stability(inputs, run, given)),
                ("bonferroni", by_bonferroni(inputs, run, study)),
            ]:
                design = {"TRAIT": trait, "CASES": share, "METHOD": method}
                rows.append(design | judge(study, causal, *found))
        print(f"Finished {trait} traits at {share:.0%} cases.", file=sys.stderr)
    counts = pl.col("LOCI", "FALSE", "STRICT", "POWER").cast(pl.Float64)
    return (
        pl.DataFrame(rows, infer_schema_length=None)
        .group_by("TRAIT", "CASES", "METHOD", maintain_order=True)
        .agg(counts.mean(), (counts.std() / given.replicates**0.5).name.suffix("_SE"))
    )


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.stability", description=__doc__)
    parser.add_argument("--bfile", type=Path, help="genotypes to use instead of simulated ones")
    parser.add_argument("--size", default="2000x3000", help="samples x SNPs to simulate")
    parser.add_argument("--replicates", type=int, default=100)
    traits = ["noise", "planted"]
    parser.add_argument("--traits", nargs="+", choices=traits, default=traits)
    parser.add_argument("--case-shares", nargs="+", type=float, default=[0.5, 0.05])
    parser.add_argument("--causal", type=int, default=3, help="SNPs of a planted trait")
    parser.add_argument("--z", type=float, default=5, help="each one's expected single-marker z")
    parser.add_argument("--penalty", choices=PENALTIES, default="network")
    parser.add_argument("--max-false", type=float, default=1)
    parser.add_argument("--screen-top", type=int)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        bfile = given.bfile or Cohort(given.size, seed=given.seed).cached(Path(name))
        means = calibrate(bfile, Path(name), given)
    print(means.write_csv(separator="\t", float_precision=3, null_value="NA"), end="")
    if (means.filter(METHOD="stability")["FALSE"] > given.max_false).any():
        sys.exit("The mean number of false loci is above the bound.")


if __name__ == "__main__":
    main()
