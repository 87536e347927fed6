"""Close relatives from genotypes, and the families that they make."""

from collections import defaultdict
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from slsgwas.arrays import Bools, Floats, Ints
from slsgwas.data.dense import DenseMatrix
from slsgwas.data.genotypes import Genotypes
from slsgwas.data.predictors import Predictors
from slsgwas.errors import BudgetError
from slsgwas.genetics import ld
from slsgwas.kernels.graph import Graph
from slsgwas.runtime.pool import Pool

# The lowest kinship of each degree, as in KING, and of samples that are all but identical.
SECOND_DEGREE, FIRST_DEGREE, DUPLICATE, IDENTICAL = 2**-3.5, 2**-2.5, 2**-1.5, 0.48
SCREENED, VERIFIED = 2048, 16384  # SNPs
RANDOM_PAIRS = 2000
CHANCE_PAIRS, CHANCE_SHARE = 0.2, 0.1  # a degree is accepted if chance would give no more
SWEEPS, PER_MEMBER = 4, 0.02  # of clustering, and the kinship that a member must add
ROWS_PER_TASK = 256
BYTES_PER_PAIR = 150
INBRED = 0.75  # of the heterozygosity that the genotypes' variance suggests
FEWEST_COLUMNS, MOST_COLUMNS = 20, 256  # that show duplicates among continuous values


class Relatives(NamedTuple):
    """Pairs of samples, closest first. Below `bar`, kinship is like chance or was not sought."""

    pairs: Ints
    kinship: Floats
    bar: float = np.inf


NO_RELATIVES = Relatives(np.empty((0, 2), np.int32), np.empty(0))


def find_relatives(
    genotypes: Genotypes, predictors: Predictors, lowest: float, pool: Pool
) -> Relatives:
    """The pairs of each degree, down to the `lowest` kinship, that pruned SNPs tell from chance.

    Kinship is KING's robust estimate, 1/2 − Σ(x − y)² / (4 × heterozygotes), which ancestry does
    not raise. Inbred lines have no heterozygotes, so the genotypes' variance takes their place.
    """
    n, variances = genotypes.n_samples, predictors.deviations**2
    rows = np.sort(np.argsort(-variances.astype("f4"), kind="stable")[:VERIFIED])
    if n < 3 or len(rows) < 2:
        return NO_RELATIVES
    screened = rows[np.linspace(0, len(rows) - 1, min(SCREENED, len(rows))).astype(np.int64)]
    planes = genotypes.sample_planes(screened)
    scales, variance = planes.heterozygous(), float(variances[rows].mean())
    if inbred := np.median(scales) < INBRED * variances[screened].sum():
        scales = np.full(n, variances[screened].sum())

    def kinships(pairs: Ints, rows: Ints) -> Floats:
        if not len(pairs):
            return np.empty(0)
        parts = np.array_split(rows, -(-len(rows) // SCREENED))
        involved = np.bincount(pairs.ravel(), minlength=n) > 0
        own = genotypes.select(samples=np.flatnonzero(involved))
        places = (involved.cumsum(dtype=np.int32) - 1)[pairs]
        sums = sum(own.sample_planes(part).distances(places) for part in parts)
        distance, *mixed, called = np.asarray(sums)
        scale = variance * called if inbred else np.minimum(*mixed)
        # A pair that is seldom called together says nothing.
        kinship: Floats = np.where(
            called > len(rows) / 5, 0.5 - distance / np.maximum(4 * scale, 1), 0
        )
        return kinship

    # The two halves of the genome differ by chance alone, whatever the ancestry.
    firsts = np.random.default_rng(0).integers(n, size=RANDOM_PAIRS)
    random = np.column_stack([firsts, (firsts + 1 + np.arange(RANDOM_PAIRS) % (n - 1)) % n]).astype(
        "i4"
    )
    # The cube root of a sum of squares is close to normal.
    one, other = (np.cbrt(1 - 2 * kinships(random, half)) for half in np.array_split(rows, 2))
    error = max(float(np.std(one - other)) / 2, 1e-6)
    chance = {
        bar: n * n / 2 * NormalDist(1, error).cdf(np.cbrt(1 - 2 * bar))
        for bar in (SECOND_DEGREE, FIRST_DEGREE, DUPLICATE, IDENTICAL)
    }
    if not (bars := [bar for bar, pairs in chance.items() if bar >= lowest and pairs < n]):
        return NO_RELATIVES
    slack = 2.25 * error * (len(rows) / len(screened) - 1) ** 0.5 + 0.005
    limits, found = 4 * (0.5 - bars[0] + slack) * scales, []

    def screen(first: int) -> Ints:
        found.append(len(pairs := planes.close_pairs(first, min(first + ROWS_PER_TASK, n), limits)))
        if (needed := BYTES_PER_PAIR * sum(found)) > pool.memory:
            raise BudgetError(
                f"At least {sum(found):,} pairs of relatives",
                needed,
                pool.memory,
                "take fewer samples",
            )
        return pairs

    pairs = np.concatenate(pool.map(screen, range(0, n, ROWS_PER_TASK), "Finding relatives"))
    if len(rows) >= 4 * len(screened):  # chance pairs seldom pass again at other SNPs
        others = np.setdiff1d(rows, screened)
        pairs = pairs[kinships(pairs, others[:: -(-len(others) // SCREENED)]) > bars[0] - slack]
    kinship = kinships(pairs, rows)
    for bar in bars:
        if chance[bar] <= max(CHANCE_PAIRS, CHANCE_SHARE * np.count_nonzero(kinship > bar)):
            return _closest_first(pairs, kinship, bar)
    return NO_RELATIVES


def find_duplicates(predictors: Predictors, pool: Pool) -> Relatives:
    """Samples whose continuous values are all but the same. Kinship is half their correlation."""
    rows = np.flatnonzero(predictors.deviations > 0)
    if len(rows) < FEWEST_COLUMNS:
        return NO_RELATIVES
    by_sample = DenseMatrix(predictors.rows(rows[:: -(-len(rows) // MOST_COLUMNS)]).T)
    ends = np.full(predictors.n_samples, predictors.n_samples)
    left, right, r = map(
        np.concatenate, zip(*ld.linked_pairs(by_sample, ends, 2 * IDENTICAL, pool), strict=True)
    )
    return _closest_first(np.column_stack([left, right]), r / 2, IDENTICAL)


def _closest_first(pairs: Ints, kinship: Floats, bar: float) -> Relatives:
    order = np.lexsort([*pairs.T, -kinship])[: np.count_nonzero(kinship > bar)]
    return Relatives(pairs[order], kinship[order], bar)


def unrelated(n_samples: int, pairs: Ints) -> Bools:
    """Samples of which no two are a pair. Those with the fewest relatives are kept first."""
    left, right = np.sort(pairs, axis=1).T.astype(np.int32)
    order = np.lexsort([right, left])
    graph = Graph.from_edges(n_samples, [(left[order], right[order], np.ones(len(order), "f4"))])
    kept: Bools = graph.clump(np.argsort(graph.degrees, kind="stable")) == np.arange(n_samples)
    return kept


def join(groups: Ints, relatives: Relatives, largest: int) -> Ints:
    """Groups joined by relatives, closest first, as long as none grows past `largest`.

    Duplicates always join. The result is numbered from 0 by first appearance.
    """
    sizes = np.bincount(groups).tolist()
    parent = list(range(len(sizes)))

    def root(group: int) -> int:
        while parent[group] != group:
            parent[group] = group = parent[parent[group]]
        return group

    for pair, kinship in zip(
        groups[relatives.pairs].tolist(), relatives.kinship.tolist(), strict=True
    ):
        a, b = sorted(map(root, pair))
        if a != b and (sizes[a] + sizes[b] <= largest or kinship > DUPLICATE):
            parent[b], sizes[a] = a, sizes[a] + sizes[b]
    return np.unique(np.array(list(map(root, range(len(sizes)))))[groups], return_inverse=True)[1]


def cluster(groups: Ints, relatives: Relatives, largest: int) -> Ints:
    """Tight families. Samples alone in their group move to the one that they are most related to.

    Each member counts a little against a family, so that one link cannot chain two together.
    """
    sizes, found = np.bincount(groups).tolist(), groups.tolist()
    links = defaultdict[int, list[tuple[int, float]]](list)
    for (a, b), kinship in zip(relatives.pairs.tolist(), relatives.kinship.tolist(), strict=True):
        for one, other in ((a, b), (b, a)):
            if sizes[found[one]] == 1:
                links[one].append((other, kinship))
    for _ in range(SWEEPS):
        for sample, others in links.items():
            sizes[found[sample]] -= 1
            pulls = {found[sample]: -PER_MEMBER * sizes[found[sample]]}
            for other, kinship in others:
                if sizes[group := found[other]] < largest:
                    pulls[group] = pulls.get(group, -PER_MEMBER * sizes[group]) + kinship
            found[sample] = max(pulls, key=pulls.__getitem__)
            sizes[found[sample]] += 1
    return np.unique(np.array(found), return_inverse=True)[1]
