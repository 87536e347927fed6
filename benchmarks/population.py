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
GENERATIONS_APART = 24  # for which populations drift, which gives an Fst near 0.03
SIBLINGS = 3  # in a family
WORD_SNPS = 8  # alleles are copied eight bytes at a time


@dataclass(frozen=True)
class Region:
    """Neighbouring SNPs, in no LD with those of other regions."""

    chromosome: int
    positions: NDArray[np.int64]
    dosages: NDArray[np.int8]  # SNPs x samples: copies of A1, negative where missing


@dataclass(frozen=True)
class People:
    """Each sample's family, and its share of ancestry from each population."""

    family: NDArray[np.int64]  # the family's first sample
    ancestry: NDArray[np.float64]

    @classmethod
    def plain(cls, samples: int) -> People:
        """Unrelated people of one population."""
        return cls(np.arange(samples), np.ones((samples, 1)))

    @classmethod
    def mixed(cls, rng: np.random.Generator, samples: int) -> People:
        """People admixed from three populations, of whom half have siblings."""
        family = np.arange(samples)
        family[: samples // 2] -= family[: samples // 2] % SIBLINGS
        return cls(family, rng.dirichlet([0.6, 0.2, 0.2], samples)[family])

    def populations(
        self, rng: np.random.Generator, haplotypes: NDArray[np.int64]
    ) -> NDArray[np.int64]:
        """For each of these haplotypes, one of its owner's populations."""
        return rng.multinomial(1, self.ancestry[haplotypes % len(self.family)]).argmax(axis=1)

    def inherit(self, rng: np.random.Generator) -> NDArray[np.int64]:
        """2 x samples: the haplotypes that each carries. Siblings draw from their parents' four."""
        n, several = len(self.family), np.bincount(self.family)[self.family] > 1
        return self.family + rng.integers(1 + several, size=(2, n)) + [[0], [n]]


def evolve(
    rng: np.random.Generator, pool: NDArray[np.uint8], generations: int
) -> NDArray[np.uint8]:
    """Founders x packed alleles after Wright-Fisher drift, mutation and recombination."""
    cuts = round(FOUNDERS * CROSSOVERS_PER_MEIOSIS)
    alternating = np.resize(np.array([0, 255], np.uint8), cuts + 1)
    for _ in range(generations):
        lengths = np.diff(np.sort(rng.integers(pool.size, size=cuts)), prepend=0, append=pool.size)
        from_mother = np.repeat(alternating, lengths).reshape(pool.shape)
        mother, father = pool[rng.integers(FOUNDERS, size=(2, FOUNDERS))]
        pool = (mother & from_mother) | (father & ~from_mother)
        byte, bit = np.divmod(rng.integers(8 * pool.size, size=MUTATIONS_PER_GENERATION), 8)
        pool.reshape(-1)[byte] ^= (1 << bit).astype(np.uint8)
    return pool


def evolve_founders(rng: np.random.Generator, populations: int) -> NDArray[np.uint8]:
    """Alleles (sites x founders) of populations that have a common origin."""
    pool = evolve(rng, np.zeros((FOUNDERS, SITES // 8), np.uint8), GENERATIONS)
    pools = [evolve(rng, pool, GENERATIONS_APART * (populations > 1)) for _ in range(populations)]
    return np.unpackbits(np.vstack(pools), axis=1).T


def draw_mosaics(
    rng: np.random.Generator,
    alleles: NDArray[np.uint8],
    positions: NDArray[np.int64],
    people: People,
) -> NDArray[np.int8]:
    """Dosages of samples whose two haplotypes each copy one founder after another."""
    padded = np.pad(alleles, ((0, -len(alleles) % WORD_SNPS), (0, 0)))
    words = np.ascontiguousarray(padded.T).view(np.uint64).T
    gaps = np.diff(positions[::WORD_SNPS], prepend=positions[0])
    samples = len(people.family)
    founder, carried = rng.integers(FOUNDERS, size=2 * samples), people.inherit(rng)
    founder += FOUNDERS * people.populations(rng, np.arange(2 * samples))
    dosages = np.empty((len(words), WORD_SNPS, samples), np.int8)
    for block, word, gap in zip(dosages, words, gaps, strict=True):
        switches = rng.poisson(2 * samples * gap / MOSAIC_SEGMENT_BP)
        new, moving = (
            rng.integers(FOUNDERS, size=switches),
            rng.integers(2 * samples, size=switches),
        )
        founder[moving] = new + FOUNDERS * people.populations(rng, moving)
        block[:] = word.take(founder[carried]).sum(axis=0).view(np.int8).reshape(samples, -1).T
    return dosages.reshape(-1, samples)[: len(alleles)]


def simulate_regions(
    rng: np.random.Generator, people: People, snps: int, region_snps: int = REGION_SNPS
) -> Iterator[Region]:
    """Complete genotypes, a region at a time, spread over at most 22 chromosomes."""
    starts = range(0, snps, region_snps)
    pools = [evolve_founders(rng, people.ancestry.shape[1]) for _ in starts[:FOUNDER_POOLS]]
    common = [np.flatnonzero(abs(p.mean(axis=1) - 0.5) <= 0.5 - FOUNDER_MIN_MAF) for p in pools]
    per_chromosome = -(-len(starts) // 22)
    for index, start in enumerate(starts):
        pool = index % len(pools)
        sites = np.sort(rng.choice(common[pool], REGION_SNPS, replace=False))
        sites = sites[: min(region_snps, snps - start)]
        chromosome, slot = divmod(index, per_chromosome)
        positions = slot * REGION_BP + sites * REGION_BP // SITES + 1
        dosages = draw_mosaics(rng, pools[pool][sites], positions, people)
        yield Region(chromosome + 1, positions, dosages)
