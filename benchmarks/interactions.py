"""How often `interact` finds a planted interaction, and how often it reports one when none is."""

import argparse
import sys
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from benchmarks.population import REGION_SNPS, People, simulate_regions
from slsgwas.analyses.cohort.cohort import Cohort
from slsgwas.analyses.fit import Tuning
from slsgwas.analyses.interact.model import fit_interactions
from slsgwas.analyses.interact.terms import Modifier
from slsgwas.arrays import Floats
from slsgwas.data.matrix import Matrix
from slsgwas.data.study import Study, Trait
from slsgwas.runtime.context import Context

SAMPLES, BLOCK = 2000, 10  # SNPs come in blocks of neighbours, as a network selects them
LEAST_EMPTY, LEAST_FOUND = 0.9, 0.8


@dataclass(frozen=True)
class Scenario:
    """Effects are per standard deviation: log odds, or residual standard deviations."""

    kind: Literal["binary", "quantitative"]
    covariate: Literal["sex", "levels", "continuous"]
    snps: int = 40
    interaction: float = 0.35
    first_effect: float = 0.3  # of the first block's causal SNP
    uneven: bool = False  # the residual variance grows with the covariate


SCENARIOS = {
    "binary-sex": Scenario("binary", "sex"),
    "binary-levels": Scenario("binary", "levels"),
    "binary-continuous": Scenario("binary", "continuous"),
    "binary-separated": Scenario("binary", "sex", interaction=0.8, first_effect=6),
    "binary-many": Scenario("binary", "sex", snps=200),
    "quantitative-sex": Scenario("quantitative", "sex", interaction=0.15),
    "quantitative-uneven": Scenario("quantitative", "continuous", interaction=0.3, uneven=True),
}


def draw_snps(count: int) -> Floats:
    """SNPs × samples, with a minor allele frequency of 5% or more."""
    regions = simulate_regions(np.random.default_rng(0), People.plain(SAMPLES), 2 * REGION_SNPS)
    copies = np.concatenate([region.dosages for region in regions])
    copies = copies[abs(copies.mean(axis=1) - 1) < 0.9]
    starts = np.linspace(0, len(copies) - BLOCK, count // BLOCK).astype(int)
    return np.asarray(copies[(starts[:, None] + np.arange(BLOCK)).ravel()], np.float64)


def replicate(scenario: Scenario, copies: Floats, planted: bool, seed: int) -> dict[str, float]:
    rng = np.random.default_rng([seed, planted])
    if scenario.covariate == "continuous":
        covariate = pl.Series("E", exposure := rng.gamma(4, size=SAMPLES))
    else:
        codes = rng.integers(2 if scenario.covariate == "sex" else 4, size=SAMPLES)
        covariate, exposure = pl.Series("E", codes).cast(pl.String), 1.0 * (codes == 0)
    exposure = (exposure - exposure.mean()) / exposure.std()
    x = (copies - copies.mean(axis=1, keepdims=True)) / copies.std(axis=1, keepdims=True)
    causal = np.arange(0, len(x), BLOCK) + rng.integers(BLOCK, size=len(x) // BLOCK)
    effects = np.concatenate([[scenario.first_effect], rng.normal(0, 0.2, len(causal) - 1)])
    target = rng.choice(causal[1:])
    eta = effects @ x[causal] + exposure * (0.4 + planted * scenario.interaction * x[target])
    if scenario.kind == "binary":
        values = 1.0 * (eta + rng.logistic(size=SAMPLES) > 0.4)
    else:
        values = eta + rng.normal(size=SAMPLES) * (1 + 0.4 * scenario.uneven * exposure)

    variants = pl.DataFrame({"POS": np.arange(len(x))})
    variants = variants.with_columns(ID="POS", CHROM=1, A1=pl.lit("A"), A2=pl.lit("G"))
    trait = Trait("trait", scenario.kind, values)
    study = Study(Matrix(copies), pl.DataFrame(), variants, trait, covariate.to_frame())
    context = Context(seed=seed)
    cohort = Cohort(study, np.arange(SAMPLES), context)
    found = fit_interactions(
        cohort, copies, Modifier.of(covariate), Tuning(penalty="enet"), context
    )
    table = found.table
    blocks = set(table.filter(pl.col("BETA_INTERACTION") != 0)["POS"] // BLOCK)
    return {
        "empty": not blocks,
        "found": target // BLOCK in blocks,
        "other_blocks": len(blocks - {target // BLOCK}),
        "usual_test": table["P_MARGINAL"].to_numpy().min() < 0.05 / table.height,
        "prior": found.summary["prior"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenario", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--null", type=int, default=100, help="replicates without an interaction")
    parser.add_argument("--planted", type=int, default=20, help="replicates with one")
    given, passed = parser.parse_args(), True
    threadpool_limits(1)
    snps = draw_snps(max(SCENARIOS[name].snps for name in SCENARIOS))
    print("scenario\tnull_empty\tnull_usual_test\tnull_prior\tplanted_found\tother_blocks")
    for name in given.scenario:
        scenario = SCENARIOS[name]
        null, planted = (
            pl.DataFrame(replicate(scenario, snps[: scenario.snps], plant, i) for i in range(count))
            .sum()
            .row(0, named=True)
            for plant, count in [(False, given.null), (True, given.planted)]
        )
        passed &= null["empty"] >= LEAST_EMPTY * given.null
        passed &= planted["found"] >= LEAST_FOUND * given.planted
        cells = [f"{null[key]}/{given.null}" for key in ("empty", "usual_test", "prior")]
        cells += [f"{planted['found']}/{given.planted}", planted["other_blocks"] / given.planted]
        print(name, *cells, sep="\t", flush=True)
    sys.exit(not passed)


if __name__ == "__main__":
    main()
