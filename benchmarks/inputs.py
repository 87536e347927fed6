"""Inputs of other kinds, made from a trial's cohort."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pgenlib

from benchmarks import fileset
from benchmarks.calibration import POLYGENIC
from benchmarks.population import Region
from benchmarks.traits import Population
from benchmarks.trial import Trial

DENSE_SNPS, DENSE_FOUNDERS, DENSE_SPAN, DENSE_CAUSAL = 2000, 12, 3_000_000, 3
SWITCH, MUTATION = 0.001, 0.01  # of a haplotype, at each SNP
CERTAINTY = 0.9  # the mean weight of the true call in a dosage


def polygenic_traits(trial: Trial, count: int) -> Path:
    """A file of traits T0, T1 and so on, each with 200 causal SNPs, ancestry and family."""
    people, path = Population(trial.bfile), trial.scratch / "traits"
    traits = {f"T{k}": people.plant(POLYGENIC, 5000 + k).table["Y"] for k in range(count)}
    people.samples.with_columns(**traits).write_csv(path, separator="\t")
    return path


def with_dosages(trial: Trial) -> Path:
    """The prefix of a .pgen in which each call has moved some way towards its SNP's mean."""
    prefix, rng = trial.scratch / "imputed", np.random.default_rng(0)
    bim, fam = (Path(f"{trial.bfile}.{end}").read_text() for end in ("bim", "fam"))
    Path(f"{prefix}.pvar").write_text(bim)
    Path(f"{prefix}.psam").write_text(fam)
    sizes = {"sample_ct": fam.count("\n"), "variant_ct": bim.count("\n")}
    with pgenlib.PgenWriter(f"{prefix}.pgen".encode(), **sizes, dosage_present=True) as writer:
        for calls in fileset.read_dosages(trial.bfile):
            means = calls.mean(axis=1, where=calls >= 0, keepdims=True)
            weights = (calls >= 0) * (1 - 2 * (1 - CERTAINTY) * rng.random(calls.shape))
            writer.append_dosages_batch(np.ascontiguousarray(means + weights * (calls - means)))
    return prefix


def with_dense_ld(trial: Trial) -> Trial:
    """The cohort with a further chromosome of few, long haplotypes, which decide the trait."""
    rng, people = np.random.default_rng(0), Population(trial.bfile)
    n, prefix = people.samples.height, trial.scratch / "dense"
    founders = rng.random((DENSE_SNPS, DENSE_FOUNDERS)) < rng.uniform(0.2, 0.5, (DENSE_SNPS, 1))
    stretches = (rng.random((DENSE_SNPS, 2 * n)) < SWITCH).cumsum(axis=0)
    origins = np.take_along_axis(rng.integers(DENSE_FOUNDERS, size=stretches.shape), stretches, 0)
    alleles = np.take_along_axis(founders, origins, 1) ^ (rng.random(origins.shape) < MUTATION)
    dense = (alleles[:, :n] + alleles[:, n:].astype(np.int8)).astype(np.int8)
    positions = np.loadtxt(f"{trial.bfile}.bim", np.int64, usecols=3)
    regions = [
        Region(int(name), positions[on], people.dosages[on])
        for name in dict.fromkeys(people.chromosomes.tolist())
        if (on := people.chromosomes == name).any() and name != "22"
    ]
    regions.append(Region(22, np.linspace(1e6, 1e6 + DENSE_SPAN, DENSE_SNPS).astype(int), dense))
    fileset.write_genotypes(prefix, regions)
    causal = dense[rng.choice(np.flatnonzero(dense.std(axis=1) > 0.5), DENSE_CAUSAL)]
    liability = 0.5 * fileset.standardise(causal).sum(axis=0) + rng.logistic(size=n)
    fileset.write_fam(prefix, 2 - people.male, liability > 0)
    return replace(trial, bfile=prefix, covar=None)
