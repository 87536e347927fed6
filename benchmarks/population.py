"""Simulated genotypes with human-like LD: one common SNP per 6 kb or so."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

REGION_BP = 5_000_000
REGION_SNPS = 860
FOUNDER_POOLS = 6  # regions take turns at these, each with SNPs and mosaics of its own
FOUNDERS = 400
GENERATIONS = 4 * FOUNDERS
SITES = 16_000
MUTATIONS_PER_GENERATION = 320
CROSSOVERS_PER_MEIOSIS = 2.5  # scaled so that the pool has the LD of 10,000 diploids
FOUNDER_MIN_MAF = 0.07
MOSAIC_SEGMENT_BP = 1_000_000
WORD_SNPS = 8  # alleles are copied eight bytes at a time


@dataclass(frozen=True)
class Region:
    """Neighbouring SNPs, in no LD with those of other regions."""

    chromosome: int
    positions: NDArray[np.int64]
    dosages: NDArray[np.int8]  # SNPs x samples: copies of A1, negative where missing


def evolve_founders(rng: np.random.Generator) -> NDArray[np.uint8]:
    """Alleles (sites x founders) after Wright-Fisher drift, mutation and recombination."""
    pool = np.zeros((FOUNDERS, SITES // 8), np.uint8)
    cuts = round(FOUNDERS * CROSSOVERS_PER_MEIOSIS)
    alternating = np.resize(np.array([0, 255], np.uint8), cuts + 1)
    for _ in range(GENERATIONS):
        lengths = np.diff(np.sort(rng.integers(pool.size, size=cuts)), prepend=0, append=pool.size)
        from_mother = np.repeat(alternating, lengths).reshape(pool.shape)
        mother, father = pool[rng.integers(FOUNDERS, size=(2, FOUNDERS))]
        pool = (mother & from_mother) | (father & ~from_mother)
        byte, bit = np.divmod(rng.integers(8 * pool.size, size=MUTATIONS_PER_GENERATION), 8)
        pool.reshape(-1)[byte] ^= (1 << bit).astype(np.uint8)
    return np.unpackbits(pool, axis=1).T


def draw_mosaics(
    rng: np.random.Generator, alleles: NDArray[np.uint8], positions: NDArray[np.int64], samples: int
) -> NDArray[np.int8]:
    """Dosages of samples whose two haplotypes each copy one founder after another."""
    padded = np.pad(alleles, ((0, -len(alleles) % WORD_SNPS), (0, 0)))
    words = np.ascontiguousarray(padded.T).view(np.uint64).T
    gaps = np.diff(positions[::WORD_SNPS], prepend=positions[0])
    founder = rng.integers(FOUNDERS, size=2 * samples)
    dosages = np.empty((len(words), WORD_SNPS, samples), np.int8)
    for block, word, gap in zip(dosages, words, gaps, strict=True):
        switches = rng.poisson(2 * samples * gap / MOSAIC_SEGMENT_BP)
        founder[rng.integers(2 * samples, size=switches)] = rng.integers(FOUNDERS, size=switches)
        copied = word.take(founder)
        block[:] = (copied[:samples] + copied[samples:]).view(np.int8).reshape(samples, -1).T
    return dosages.reshape(-1, samples)[: len(alleles)]


def simulate_regions(
    rng: np.random.Generator, samples: int, snps: int, region_snps: int = REGION_SNPS
) -> Iterator[Region]:
    """Complete genotypes, a region at a time, spread over at most 22 chromosomes."""
    starts = range(0, snps, region_snps)
    pools = [evolve_founders(rng) for _ in starts[:FOUNDER_POOLS]]
    common = [np.flatnonzero(abs(p.mean(axis=1) - 0.5) <= 0.5 - FOUNDER_MIN_MAF) for p in pools]
    per_chromosome = -(-len(starts) // 22)
    for index, start in enumerate(starts):
        pool = index % len(pools)
        sites = np.sort(rng.choice(common[pool], REGION_SNPS, replace=False))
        sites = sites[: min(region_snps, snps - start)]
        chromosome, slot = divmod(index, per_chromosome)
        positions = slot * REGION_BP + sites * REGION_BP // SITES + 1
        dosages = draw_mosaics(rng, pools[pool][sites], positions, samples)
        yield Region(chromosome + 1, positions, dosages)
