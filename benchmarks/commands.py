"""Every command, and `fit` on inputs of other kinds, beside the dry run's estimates."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import fileset, peers
from benchmarks.trial import SLSGWAS, Check, Trial

MEMORY_ALLOWANCE_MB = 500
GENE_SNPS, SETS, SET_GENES = 20, 20, 10
MOST_IN_A_MATRIX, MOST_FOR_ALL_PAIRS = 2e7, 50_000  # genotypes, and SNPs
UNITS = {"s": 1, "min": 60, "h": 3600}
LINE = "{:<26} {:>8} {:>9} {:>8} {:>10} {:>10}"
HEADER = Check(LINE.format("", "command", "function", "peak MB", "dry run s", "dry run MB"))


def estimates(dry_run: str) -> tuple[str, str]:
    """The seconds and MB that a dry run printed."""
    ((time, unit),) = re.findall(r"time +([\d.]+) (\w+)", dry_run.replace(",", ""))
    (megabytes,) = re.findall(r"memory  (\d+) MB", dry_run.replace(",", ""))
    return f"{float(time) * UNITS[unit]:.0f}", megabytes


def measured(trial: Trial, label: str, *words: object, limit: float | None = None) -> Check:
    """The function's time is the command's, less the start of Python and the imports."""
    command = [*SLSGWAS, *words, "--threads", trial.threads, "--out", trial.out]
    draws = words[0] == "report"  # which has no dry run, and keeps no record
    expected = ("", "") if draws else estimates(trial.run(label, [*command, "--dry-run"]))
    run = replace(trial, repeats=1).measure(label, [*command, "--quiet"])
    record = json.loads(Path(f"{trial.out}.run.json").read_text())
    inside = "" if draws else f"{record['seconds']['total']:.2f}"
    text = LINE.format(label, f"{run.seconds:.2f}", inside, f"{run.peak_mb:.0f}", *expected)
    return Check(text, None if limit is None else run.peak_mb <= limit)


def every_command(trial: Trial) -> Iterator[Check]:
    limit = Path(f"{trial.bfile}.bed").stat().st_size / 2**20 + MEMORY_ALLOWANCE_MB
    yield Check(f"memory target {limit:.0f} MB")
    yield HEADER
    genotypes, model = ["--bfile", trial.bfile], ["--model", f"{trial.out}.model.json"]
    study = [*genotypes, *(["--covar", trial.covar] if trial.covar else [])]
    few = ["--strongest", 50]
    calls: list[Sequence[object]] = [
        ["qc", *genotypes, "--make-bed"],
        ["pca", *genotypes],
        ["screen", *study],
        ["network", *genotypes],
        ["fit", *study],
        ["stability", *study],
        *([["interact", *study, *model, "--with", "SEX", *few]] if trial.covar else []),
        ["pathways", *study, *gene_sets(trial)],
        ["predict", *study, *model],
        ["export", *model],
        ["subnetwork", trial.out],
        ["report", trial.out],
        ["simulate", *genotypes],
    ]
    for words in calls:
        yield measured(trial, str(words[0]), *words, limit=limit)


def within_budgets(budgets: Sequence[int], trial: Trial) -> Iterator[Check]:
    """Default fits, which must keep each --memory and give the same tables."""
    study = ["--bfile", trial.bfile, *(["--covar", trial.covar] if trial.covar else [])]
    tables = set()
    yield HEADER
    for budget in budgets:
        yield measured(trial, f"--memory {budget}", "fit", *study, "--memory", budget, limit=budget)
        names = ("signals", "effects", "tuning")
        tables.add(tuple(Path(f"{trial.out}.{name}.tsv").read_bytes() for name in names))
    yield Check("the same tables", len(tables) == 1)


def gene_sets(trial: Trial) -> list[object]:
    """The flags for made-up sets of genes, each gene a run of SNPs."""
    bim = [line.split() for line in Path(f"{trial.bfile}.bim").read_text().splitlines()]
    starts = range(0, len(bim) - GENE_SNPS, GENE_SNPS)
    genes = [i for i in starts if bim[i][0] == bim[i + GENE_SNPS - 1][0]]
    ranges, sets = trial.scratch / "genes", trial.scratch / "sets.gmt"
    ends = (f"{bim[i][0]} {bim[i][3]} {bim[i + GENE_SNPS - 1][3]} G{i}\n" for i in genes)
    ranges.write_text("".join(ends))
    chosen = np.random.default_rng(0).choice(genes, (SETS, SET_GENES))
    rows = ([f"S{k}", "", *(f"G{i}" for i in row)] for k, row in enumerate(chosen))
    sets.write_text("".join("\t".join(row) + "\n" for row in rows))
    return ["--genes", ranges, "--gene-set", sets]


def variations(trial: Trial) -> Iterator[Check]:
    """Default fits, with one thing changed at a time."""
    folder, genotypes = trial.scratch, ["--bfile", trial.bfile]
    samples = pl.DataFrame(np.loadtxt(f"{trial.bfile}.fam", str, None, usecols=(0, 1, 5)))
    samples.columns, ids = ["FID", "IID", "STATUS"], fileset.read_ids(trial.bfile)
    noise = np.random.default_rng(0).normal(size=(samples.height, 20))
    samples.drop("STATUS").hstack(pl.from_numpy(noise)).write_csv(folder / "covariates")
    planted = [*genotypes, "--trait", "quantitative", "--out", folder / "planted"]
    trial.run("simulate", [*SLSGWAS, "simulate", *planted])
    calls: dict[str, Sequence[object]] = {
        "default": genotypes,
        "20 covariates": [*genotypes, "--covar", folder / "covariates"],
        "quantitative": [*genotypes, "--pheno", folder / "planted.pheno.tsv"],
        "--penalty all": [*genotypes, "--penalty", "all"],
        "--screen-top 1000": [*genotypes, "--screen-top", 1000],
        "--pcs 10": [*genotypes, "--pcs", 10],
    }
    if len(ids) <= MOST_FOR_ALL_PAIRS:
        calls["--all-pairs --min-r 0"] = [*genotypes, "--all-pairs", "--min-r", 0]
    if peers.version("plink2", trial.peers):
        plink2 = peers.executable("plink2", trial.peers)
        trial.run("plink2", [plink2, *genotypes, "--make-pgen", "--out", folder / "pgen"])
        calls["--pfile"] = ["--pfile", folder / "pgen"]
    if samples.height * len(ids) <= MOST_IN_A_MATRIX:
        values = np.concatenate(list(map(fileset.standardise, fileset.read_dosages(trial.bfile))))
        matrix = samples.drop("STATUS").hstack(pl.from_numpy(values.T, ids, orient="row"))
        matrix.write_csv(folder / "matrix", float_precision=3)
        samples.write_csv(folder / "status")
        calls["--matrix"] = ["--matrix", folder / "matrix", "--pheno", folder / "status"]
    yield HEADER
    for label, flags in calls.items():
        yield measured(trial, f"fit, {label}", "fit", *flags)
