"""Held-out R² of `fit --polygenic` and its rivals: python -m benchmarks.polygenic."""

import argparse

import numpy as np
import polars as pl
from numpy.typing import NDArray

from benchmarks import fileset
from benchmarks.cohorts import CACHE, Cohort
from benchmarks.traits import Design, Population
from slsgwas import api

DESIGNS = {20: 0.2, 200: 0.4, 3000: 0.5}  # causal SNPs, and h²


def relationships(people: Population) -> NDArray[np.float64]:
    parts = (
        fileset.standardise(part).astype(np.float32) for part in np.array_split(people.dosages, 20)
    )
    return np.asarray(sum(part.T @ part for part in parts), np.float64) / len(people.dosages)


def compare(
    people: Population, kinship: NDArray[np.float64], design: Design, seed: int
) -> dict[str, float]:
    """Each score's squared correlation with the trait in a quarter that no model saw.

    GBLUP is given the true h², of the liability if the trait is binary.
    """
    trait = people.plant(design, seed).table
    inputs, tuning = (
        api.Inputs(bfile=people.bfile, pheno=trait),
        api.Tuning(penalty="network,lasso"),
    )
    holdout = api.fit(
        inputs, tuning=tuning, holdout=api.Holdout(holdout=0.25), polygenic=True
    ).holdout
    assert holdout is not None
    found = holdout.scores.group_by("PENALTY", maintain_order=True).agg(
        pl.corr("SCORE", "TRAIT").fill_nan(0) ** 2
    )
    y, test = trait["Y"].to_numpy(), np.isin(trait["IID"], holdout.samples["IID"])
    covariance = kinship[np.ix_(~test, ~test)] + (1 / design.h2 - 1) * np.eye((~test).sum())
    gblup = kinship[np.ix_(test, ~test)] @ np.linalg.solve(covariance, y[~test] - y[~test].mean())
    return {**dict(found.rows()), "gblup": np.corrcoef(gblup, y[test])[0, 1] ** 2}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traits", type=int, default=5, help="for each design")
    parser.add_argument("--cases", type=float, help="their share, for a binary trait")
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    people = Population(Cohort("survey", seed=given.seed).cached(CACHE))
    kinship = relationships(people)
    for causal, h2 in DESIGNS.items():
        design = Design(causal, h2, cases=given.cases)
        rows = [
            compare(people, kinship, design, 1000 * given.seed + i) for i in range(given.traits)
        ]
        means = pl.DataFrame(rows).mean().row(0, named=True)
        print(
            f"{causal} causal SNPs:",
            *(f"{name} {r2:.4f}" for name, r2 in means.items()),
            flush=True,
        )


if __name__ == "__main__":
    main()
