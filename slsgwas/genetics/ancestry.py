"""Ancestry from genotypes: LD pruning, principal components, and how many of them are real."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from slsgwas.arrays import Bools, Floats, Ints
from slsgwas.data.genotypes import Genotypes
from slsgwas.data.predictors import Predictors
from slsgwas.runtime.pool import Pool

MOST_IN_WINDOW = 1000  # SNPs, which bounds the work however dense or unplaced they are
PRUNING_BLOCK = 4096  # SNPs at most
MOST_COMPONENTS = 10
LEAST_INFLATION = 1.2  # of the other half's tests along a component that is ancestry
TOLERANCE = 1e-5  # of an eigenvector's residual, relative to its eigenvalue
ROUGH = 1e-3  # the same, for covariates
PRECISE = 3  # digits
NEGLIGIBLE = 1e-5  # of the first eigenvalue: rounding, where the genotypes' rank has run out
LOOK_STEPS = 8
MOST_STEPS = 300


class Components(NamedTuple):
    """Each row of `scores` has length 1, and is that row of `loadings` times (copies − means)."""

    eigenvalues: Floats
    scores: Floats
    loadings: Floats


def prune(genotypes: Genotypes, minor: Floats, ends: Ints, r2: float, pool: Pool) -> Ints:
    """The polymorphic SNPs, less those in LD with a more common one that stays.

    SNPs are in genomic order, with their `minor` allele frequencies. `ends` is the row just past
    each one's window.
    """
    kept, places = minor > 0, np.arange(len(ends))
    ends = np.minimum(ends, places + 1 + MOST_IN_WINDOW)
    step = int(np.clip(2**25 // genotypes.n_samples, 256, PRUNING_BLOCK))

    def prune_stretch(stretch: tuple[int, int]) -> None:
        for start in range(*stretch, step):
            # Earlier SNPs that reach into the block are settled, so they go first.
            first = int(ends.searchsorted(start, "right"))
            rows = first + np.flatnonzero(kept[first : min(start + step, stretch[1])])
            order = np.argsort(-np.where(rows < start, np.inf, minor[rows]), kind="stable")
            stops = rows.searchsorted(ends[rows])
            starts = stops.searchsorted(np.arange(len(rows)), "right")
            kept[rows] = genotypes.hard_calls().planes(rows).prune(order, starts, stops, r2**0.5)
            pool.poll()

    if r2 < 1:  # no window crosses from one stretch to the next
        pool.map(
            prune_stretch, list(pairwise([0, *(ends[ends == places + 1]).tolist()])), "Pruning"
        )
    return np.flatnonzero(kept)


class Relationship:
    """The samples × samples matrix ZZᵀ/m of some SNPs, never formed. Z is (copies − 2p)/√(2pq)."""

    def __init__(self, predictors: Predictors, ids: Ints, pool: Pool) -> None:
        self.predictors, self.ids, self.pool = predictors, ids, pool
        means, deviations = predictors.means[ids], predictors.deviations[ids]
        self.weights = deviations**2 / np.maximum(means * (1 - means / 2), 1e-300) / len(ids)

    def times(self, vectors: Floats, digits: int) -> Floats:
        """The product with each row."""
        factors = self.predictors.multiply(vectors, self.ids, self.pool, digits)
        factors *= self.weights
        return self.predictors.combine(factors, self.ids, self.pool, digits)

    def leading(
        self, count: int, digits: int, steps: int, tolerance: float = 0
    ) -> tuple[Floats, Floats]:
        """The largest eigenvalues and their eigenvectors as rows, by block Lanczos with restarts.

        Products are rounded to `digits`. For a fine tolerance, the nearly final vectors' are
        taken again precisely, after which only their small corrections are rounded.
        """
        n, width = self.predictors.n_samples, max(count + 2, 6)
        self.pool.require(400 * width * n, "Finding components")  # the basis and its images
        block: Floats = np.random.default_rng(0).standard_normal((width, n))
        basis = images = np.empty((0, n))
        values, vectors, rough = np.empty(0), basis, 0 < tolerance < ROUGH
        with self.pool.progress("Finding components", 1) as advance:
            for step in range(steps):
                if len(block := _new_directions(block, basis)):
                    basis, images = (
                        np.vstack([basis, block]),
                        np.vstack([images, self.times(block, digits)]),
                    )
                values, turn = np.linalg.eigh(basis @ images.T)
                values, turn = values[::-1], turn[:, ::-1].T
                vectors = turn[:width] @ basis
                block = turn[:width] @ images - values[:width, None] * vectors  # the residuals
                real = values[:width] > NEGLIGIBLE * values[0]
                errors = np.linalg.norm(block, axis=1) / np.where(real, values[:width], np.inf)
                if rough and errors[:count].max() <= ROUGH:
                    basis, images, block, rough = turn @ basis, turn @ images, block[:0], False
                    images[:width] = self.times(vectors, PRECISE)
                    continue
                if errors[:count].max() <= tolerance:
                    break
                block = block[errors > tolerance / 3]
                if len(basis) > 10 * width:
                    basis, images = turn[: 4 * width] @ basis, turn[: 4 * width] @ images
                advance(0.1 * 0.9**step)  # the number of steps is not known in advance
        held = int((values[:count] > NEGLIGIBLE * values.max(initial=NEGLIGIBLE)).sum())
        return values[:held], vectors[:held]


def _new_directions(block: Floats, basis: Floats) -> Floats:
    """An orthonormal basis of what the rows add to another."""
    new: Floats = block / np.maximum(np.linalg.norm(block, axis=1, keepdims=True), 1e-300)
    for _ in range(2):  # the second pass removes the first one's rounding error
        new = new - (new @ basis.T) @ basis
        sizes, turn = np.linalg.eigh(new @ new.T)
        new = (turn[:, sizes > 1e-10] / np.sqrt(sizes[sizes > 1e-10])).T @ new
    return new


def principal_components(
    predictors: Predictors, count: int, pool: Pool, *, exact: bool = True
) -> Components:
    """The leading components of all the SNPs; fewer if the genotypes hold fewer.

    Without `exact`, they are only as accurate as covariates need to be.
    """
    ids = np.arange(predictors.n_columns)
    matrix = Relationship(predictors, ids, pool)
    values, vectors = matrix.leading(count, 2, MOST_STEPS, TOLERANCE if exact else ROUGH)
    # One more product gives scores that are by construction the loadings' projection.
    factors = predictors.multiply(vectors, ids, pool, PRECISE) * matrix.weights
    scores = predictors.combine(factors, ids, pool, PRECISE).astype(np.float64)
    peaks = scores[np.arange(len(scores)), abs(scores).argmax(axis=1)]
    scales = (np.sign(peaks) / np.linalg.norm(scores, axis=1))[:, None]
    factors *= scales
    factors /= np.where(predictors.deviations > 0, predictors.deviations, np.inf)
    return Components(values, scores * scales, factors)


def ancestry_inflations(predictors: Predictors, chromosomes: Ints, pool: Pool) -> list[float]:
    """For each component that is ancestry, the mean χ² along it in the other half of the genome.

    Local LD also makes components, but the other half does not vary along those.
    """
    count, n = predictors.n_columns, predictors.n_samples
    cuts = np.flatnonzero(np.diff(chromosomes)) + 1
    cut = int(
        min(
            [*cuts[abs(cuts - count / 2) < count / 4]] or [count // 2],
            key=lambda at: abs(at - count / 2),
        )
    )
    one, other = np.arange(cut), np.arange(cut, count)
    _, vectors = Relationship(predictors, one, pool).leading(MOST_COMPONENTS, 1, LOOK_STEPS)
    bar = max(LEAST_INFLATION, 1 + 5 * (2 / len(other)) ** 0.5)
    accepted, inflations = np.full((1, n), n**-0.5), list[float]()
    for vector in vectors:
        if not len(direction := _new_directions(vector[None], accepted)):
            break
        products = predictors.multiply(direction, other, pool)
        if (inflation := float(np.square(products).mean())) <= bar:
            break
        inflations.append(inflation)
        # The other half's own estimate goes too, or what the first half missed would count again.
        both = np.vstack([direction, predictors.combine(products, other, pool)])
        accepted = np.vstack([accepted, _new_directions(both, accepted)])
    return inflations


def personal_components(scores: Floats, fewest: int) -> Bools:
    """The components to leave out so that no sample weighs more than in a mean of `fewest`.

    Loadings are sums of genotypes weighted by the scores. Leverage counts all components
    together, since several can be unmixed into one that marks a single pair.
    """
    shares, personal = scores**2, np.zeros(len(scores), np.bool_)
    while (leverages := shares.sum(axis=0)).max() > 1 / fewest:
        worst = shares[:, leverages.argmax()].argmax()
        shares[worst], personal[worst] = 0, True
    return personal
