"""Simulated data with a known truth: Ren et al.'s designs, and traits on real genotypes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from slsgwas.analyses.simulation import Design, Planting
from slsgwas.arrays import Floats, Ints
from slsgwas.data.dense import DenseMatrix
from slsgwas.data.genotypes import Genotypes, pack
from slsgwas.data.study import Study, Trait
from slsgwas.data.variants import CONTINUOUS
from slsgwas.errors import InputError, UsageError
from slsgwas.genetics.loci import clump, locus_graph
from slsgwas.runtime.budget import MB
from slsgwas.runtime.context import Context
from slsgwas.runtime.estimate import Plan

TRAIT = "TRAIT"
CAUSAL_SHARE = 0.1  # of the clusters
EFFECT_RANGE = (0.25, 0.75)
SPACING = 1000  # base pairs between SNPs
VALUES_PER_SLICE = 2**21


class Simulated(NamedTuple):
    """A study with its trait. `causal` holds rising rows of its variants; `beta` is per unit."""

    study: Study
    causal: Ints
    beta: Floats

    def truth(self) -> pl.DataFrame:
        variants = self.study.variants[self.causal].select("ID", "CHROM", "POS", "A1", "A2")
        return variants.with_columns(BETA=pl.Series(self.beta, dtype=pl.Float64))


def draw_design(design: Design, n_validation: int, replicate: int, context: Context) -> Simulated:
    """The design's samples, followed by a validation sample that changes nothing about them."""
    sizes = [design.samples, n_validation] if n_validation else [design.samples]
    n, p, size = sum(sizes), design.snps, design.cluster_size
    snp = design.predictors == "snp"
    _check_room(design, n, context)
    rng, *streams = np.random.default_rng([context.seed, replicate]).spawn(1 + len(sizes))
    clusters = rng.choice(p // size, max(round(CAUSAL_SHARE * (p // size)), 1), replace=False)
    causal = (size * np.sort(clusters)[:, None] + np.arange(size)).ravel()
    beta = np.zeros(p)
    beta[causal] = rng.uniform(*EFFECT_RANGE, len(causal))

    stored: Any = np.empty((p, -(-n // 4)), np.uint8) if snp else np.empty((p, n), np.float32)
    eta = np.zeros(n)
    for rows in _slices(p, n, size):
        context.pool.poll()
        count = (rows.stop - rows.start) // size
        values = np.hstack(
            [_predictors(design, count, *each) for each in zip(sizes, streams, strict=True)]
        )
        acting = np.flatnonzero(beta[rows])
        eta += beta[rows][acting] @ (values[acting] - (1.0 if snp else 0.0))
        stored[rows] = pack(values.astype(np.int8)) if snp else values
    noise = np.concatenate([s.logistic(size=k) for k, s in zip(sizes, streams, strict=True)])

    people = pl.format("S{}", pl.int_range(1, n + 1))
    number = pl.int_range(1, p + 1)
    study = Study(
        Genotypes([stored], n) if snp else DenseMatrix(stored),
        pl.select(FID=people, IID=people, SEX=0, ROW=pl.int_range(n)),
        pl.select(
            ID=pl.format("snp{}" if snp else "gene{}", number),
            CHROM=pl.lit("1"),
            POS=number * (SPACING if snp else 0),
            A1=pl.lit("A" if snp else "."),
            A2=pl.lit("G" if snp else "."),
            KIND=pl.lit("autosome" if snp else CONTINUOUS),
            ROW=number - 1,
        ),
        Trait(TRAIT, "binary", (eta > noise).astype(np.float64)),
        pl.DataFrame(),
    )
    return Simulated(study, causal, beta[causal])


def design_plan(design: Design, n_validation: int) -> Plan:
    """The sizes of one data set."""
    n, p = design.samples + n_validation, design.snps
    held = n * p // 4 if design.predictors == "snp" else 4 * n * p
    return Plan(samples=n, variants=p, variants_read=p, held=held)


def _check_room(design: Design, n: int, context: Context) -> None:
    needed = design_plan(design, n - design.samples).held + 24 * n * design.cluster_size
    if needed > context.memory:
        raise UsageError(
            f"{n:,} samples × {design.snps:,} predictors need about {needed / MB:,.0f} MB, and "
            f"--memory is {context.memory // MB:,}.\nLower --samples or --snps, or raise --memory."
        )


def _slices(count: int, n_samples: int, multiple: int = 1) -> Iterator[slice]:
    step = max(VALUES_PER_SLICE // n_samples // multiple, 1) * multiple
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def _predictors(design: Design, n_clusters: int, n: int, rng: np.random.Generator) -> Floats:
    """Some clusters' predictors × n samples."""
    rho, size = design.rho, design.cluster_size
    values: Floats = rng.standard_normal(
        (n_clusters, size + (design.design == "block"), n), np.float32
    )
    if design.design == "block":
        values = rho**0.5 * values[:, :1] + (1 - rho) ** 0.5 * values[:, 1:]
    else:
        for j in range(1, size):
            values[:, j] = rho * values[:, j - 1] + (1 - rho**2) ** 0.5 * values[:, j]
    values = values.reshape(-1, n)
    if design.predictors == "expression":
        return values
    ordered, quarter = np.sort(values, axis=1), round(n / 4)
    copies: Floats = (values >= ordered[:, [quarter]]).astype(np.float32)
    return copies + (values >= ordered[:, [n - quarter]])


def plant(
    study: Study, planting: Planting, window_kb: float, replicate: int, context: Context
) -> Simulated:
    """The study in the order that fits use, with a new trait."""
    study = study.ordered()
    n, share = study.samples.height, planting.case_share
    n_cases = round(n * (0.5 if share is None else share))
    if not 0 < n_cases < n:
        raise InputError(f"--case-share gives {n_cases:,} cases among {n:,} samples. Change it.")
    rng = np.random.default_rng([context.seed, replicate])
    causal: Ints = np.empty(0, np.int64)
    if planting.heritability:
        causal = _choose_causal(study, planting, window_kb, rng, context)
    beta = rng.standard_normal(len(causal))
    if planting.effects == "equal":
        beta = np.sign(beta)

    genetic = np.zeros(n)
    for rows in _slices(len(causal), n):
        copies = study.calls.select(variants=causal[rows]).dense()
        centred = np.nan_to_num(copies - np.nanmean(copies, axis=0))
        beta[rows] /= centred.std(axis=0)
        genetic += centred @ beta[rows]
    if len(causal) and genetic.std() < 1e-6:
        raise InputError("The causal SNPs' effects cancel exactly. Add --one-per-locus.")
    scale = planting.heritability**0.5 / genetic.std() if len(causal) else 0.0
    values = scale * genetic + (1 - planting.heritability) ** 0.5 * rng.standard_normal(n)
    if planting.trait == "binary":
        values = (np.argsort(-values, kind="stable").argsort() < n_cases).astype(np.float64)
    trait = Trait(TRAIT, planting.trait, values)
    return Simulated(replace(study, trait=trait), causal, scale * beta)


def _choose_causal(
    study: Study, planting: Planting, window_kb: float, rng: np.random.Generator, context: Context
) -> Ints:
    """The first suitable SNPs in a random order. Only as many are read as that takes."""
    order, wanted = rng.permutation(study.variants.height), planting.causal
    examined = 2 * wanted
    while True:
        pool = order[:examined]
        counts = study.calls.select(variants=pool).counts(context.pool)[0, :, :3]
        pool = pool[(counts > 0).sum(axis=1) > 1]
        if planting.one_per_locus and len(pool):
            rows, ranks = np.sort(pool), np.argsort(pool)
            graph = locus_graph(study.select(variants=rows), window_kb, context.pool)
            pool = rows[clump(graph, -1.0 * ranks)[1]]
        if len(pool) >= wanted:
            return np.sort(pool[:wanted])
        if examined >= len(order):
            what = "loci" if planting.one_per_locus else "SNPs that vary"
            raise InputError(
                f"--causal is {wanted:,}, but the analysed genotypes have only {len(pool):,} "
                f"{what}.\nLower --causal."
            )
        examined *= 4
