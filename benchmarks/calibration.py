"""How many signals are true, and how many false: python -m benchmarks.calibration."""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import NormalDist

import numpy as np
import polars as pl

from benchmarks import bolt, fileset
from benchmarks.cohorts import CACHE, Cohort
from benchmarks.population import Region
from benchmarks.traits import Design, Population, Trait
from slsgwas import api

ONE_THREAD = api.Run(threads=1)
POLYGENIC = Design(causal=200, h2=0.4, ancestry=0.05, family=0.15)
SPARSE = Design(causal=10, h2=0.1, ancestry=0.05, family=0.15)
CONFOUNDED = Design(ancestry=0.1, family=0.3)
PLAIN = {"ancestry": 0, "family": 0}
# Each row's population, and its traits.
ROWS = {
    "polygenic": ("mixed", POLYGENIC),
    "polygenic-binary": ("mixed", replace(POLYGENIC, cases=0.3)),
    "polygenic-skewed": ("mixed", replace(POLYGENIC, skewed=True)),
    "sparse": ("mixed", SPARSE),
    "sparse-5%": ("mixed", replace(SPARSE, h2=0.3, cases=0.05)),
    "sparse-1%": ("mixed", replace(SPARSE, h2=0.5, cases=0.01)),
    "plain-polygenic": ("plain", replace(POLYGENIC, **PLAIN)),
    "plain-sparse-binary": ("plain", replace(SPARSE, h2=0.2, cases=0.5, **PLAIN)),
    "null": ("mixed", Design()),
    "null-confounded": ("mixed", CONFOUNDED),
    "null-skewed": ("mixed", replace(CONFOUNDED, skewed=True)),
    "null-5%": ("mixed", replace(CONFOUNDED, cases=0.05)),
    "null-1%": ("mixed", replace(CONFOUNDED, cases=0.01)),
    "null-x": ("x", Design(male_spread=2)),
    "null-x-binary": ("x", Design(male_spread=2, cases=0.1)),
    "mouse-null": ("mouse", Design()),
    "mouse-family": ("mouse", Design(family=0.3)),
    "mouse-family-binary": ("mouse", Design(family=0.3, cases=0.2)),
    "mouse-family-no-fids": ("mouse-no-fids", Design(family=0.3)),
    "mouse-sparse": ("mouse", Design(causal=5, h2=0.2, family=0.15)),
    "penncath-300": ("penncath-300", Design(ancestry=0.3)),
    "penncath-300-binary": ("penncath-300", Design(ancestry=0.3, cases=0.3)),
}


def population(kind: str, folder: Path, seed: int, data: Path | None) -> Population:
    """A simulated cohort, or the public mice or coronary patients in the folder `data`."""
    if kind in ("mixed", "plain"):
        return Population(Cohort("survey", seed=seed, mixed=kind == "mixed").cached(CACHE))
    prefix = folder / kind
    if kind == "x":  # every SNP is on X, and males carry one copy
        rng = np.random.default_rng(seed)
        sex = rng.integers(1, 3, 2000)
        copies = rng.random((2, 2000, 2000)) < rng.uniform(0.06, 0.5, (2000, 1))
        dosages = np.where(sex == 1, 2 * copies[0], copies.sum(axis=0)).astype(np.int8)
        fileset.write_genotypes(prefix, [Region(23, 3_000_000 + 50_000 * np.arange(2000), dosages)])
        fileset.write_fam(prefix, sex, sex == 1)
        return Population(prefix)
    assert data is not None
    name = kind.partition("-")[0]
    source = Population(data / name / name)
    fam, kept = (
        np.loadtxt(f"{source.bfile}.fam", str, None)[:, :6],
        np.arange(source.samples.height),
    )
    if name == "penncath":
        kept = np.sort(np.random.default_rng(seed).choice(kept, 300, replace=False))
        source.ancestry = np.loadtxt(data / name / "pcs.eigenvec", str, skiprows=1)[:, 2].astype(
            float
        )
    if kind == "mouse-no-fids":
        fam[:, 0], fam[:, 2:4] = fam[:, 1], "0"
    np.savetxt(f"{prefix}.fam", fam[kept], "%s")
    origin = {"FAMILY": source.family[kept], "ANCESTRY": source.ancestry[kept]}
    fileset.write_samples(Path(f"{prefix}.origin"), origin)
    Path(f"{prefix}.bed").write_bytes(
        fileset.MAGIC + fileset.pack(np.ascontiguousarray(source.dosages[:, kept]))
    )
    shutil.copyfile(f"{source.bfile}.bim", f"{prefix}.bim")
    return Population(prefix)


def judge(people: Population, trait: Trait) -> dict[str, float | list[int]]:
    """What a default `screen` reports for one trait."""
    found = api.screen(api.Inputs(bfile=people.bfile, pheno=trait.table), run=ONE_THREAD)
    true, false = people.score(trait, found.signals["ID"].to_list())
    covered = found.credible.filter(pl.col("ID").is_in(people.ids[trait.causal].tolist()))
    null = found.assoc.filter(
        pl.col("ID").is_in(people.ids[people.even].tolist()) | (not len(trait.causal))
    )
    z = [NormalDist().inv_cdf(p / 2) for p in null["P"].drop_nulls()]
    return {
        "TRUE": true,
        "FALSE": false,
        "FALSE_SHARE": false / max(found.signals.height, 1),
        "NULL_CHI2": float(np.mean(np.square(z))),
        "COVERED": covered["SIGNAL"].n_unique(),
        "SIZES": found.signals["SET_SIZE"].to_list(),
    }


def judge_bolt(people: Population, trait: Trait, folder: Path) -> dict[str, float]:
    """The same for BOLT-LMM's Bonferroni clumps."""
    true, false = people.score(
        trait, people.clump(bolt.p_values(people.bfile, trait.table, folder))
    )
    return {"BOLT_TRUE": true, "BOLT_FALSE": false}


def summary(outcomes: list[dict[str, float | list[int]]]) -> pl.DataFrame:
    """Means over the traits. For a null trait, the false share is the share with any signal."""
    table, sizes = (
        pl.DataFrame(outcomes, schema_overrides={"SIZES": pl.List(pl.Int64)}),
        pl.col("SIZES").explode().drop_nulls(),
    )
    return table.select(
        pl.len().alias("TRAITS"),
        pl.exclude("COVERED", "SIZES").mean(),
        FALSE_SHARE_SE=pl.std("FALSE_SHARE") / table.height**0.5,
        COVERAGE=pl.sum("COVERED") / sizes.len(),
        MEDIAN_SET=sizes.median(),
        OVER_100=(sizes > 100).mean(),
    )


def rows(given: argparse.Namespace, folder: Path) -> Iterator[pl.DataFrame]:
    for place, (name, (kind, design)) in enumerate(ROWS.items()):
        if name in given.rows and (given.data or kind in ("mixed", "plain", "x")):
            people, outcomes = population(kind, folder, given.seed, given.data), []
            for index in range(given.traits if design.causal else given.null_traits):
                trait = people.plant(design, 10**6 * given.seed + 10**4 * place + index)
                outcomes.append(
                    judge(people, trait) | (judge_bolt(people, trait, folder) if given.bolt else {})
                )
            yield summary(outcomes).insert_column(0, pl.Series("ROW", [name]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", choices=ROWS, default=list(ROWS), metavar="ROW")
    parser.add_argument("--traits", type=int, default=30, help="for a row with causal SNPs")
    parser.add_argument("--null-traits", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--data", type=Path, help="a folder with mouse/ and penncath/")
    parser.add_argument("--bolt", action="store_true", help="also count BOLT-LMM's clumps")
    with tempfile.TemporaryDirectory() as folder:
        for place, row in enumerate(rows(parser.parse_args(), Path(folder))):
            print(
                row.write_csv(separator="\t", float_precision=3, include_header=not place),
                end="",
                flush=True,
            )


if __name__ == "__main__":
    main()
