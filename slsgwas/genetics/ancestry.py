"""Principal components of LD-pruned genotypes, in PLINK 2's scaling."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits
lazy from scipy.sparse.linalg import LinearOperator, eigsh

from slsgwas.arrays import Bools, Floats, Ints
from slsgwas.data.genotypes import Genotypes
from slsgwas.data.predictors import Predictors
from slsgwas.errors import InputError
from slsgwas.genetics import ld
from slsgwas.genetics.loci import clump
from slsgwas.kernels.graph import Graph
from slsgwas.kernels.primitives import aligned_zeros, padded
from slsgwas.runtime.pool import Pool

# These two bound the pairs that pruning holds, however dense or unplaced the SNPs are.
PRUNING_BLOCK, MOST_IN_WINDOW = 2**14, 1000
TOLERANCE = 1e-5  # of an eigenvector's residual, relative to its eigenvalue
NEGLIGIBLE = 1e-5  # of the first eigenvalue: rounding, where the genotypes' rank has run out
TASKS_PER_PASS = 32


class Components(NamedTuple):
    """Each row of `scores` has length 1, and is that row of `loadings` times (copies − `means`)."""

    eigenvalues: Floats
    scores: Floats
    loadings: Floats
    means: Floats


def prune(genotypes: Genotypes, ends: Ints, r2: float, pool: Pool) -> Ints:
    """The polymorphic SNPs, less those in LD with a more common one that stays.

    SNPs are in genomic order, and `ends` is the row just past each one's window.
    """
    none, one, two, _ = genotypes.counts(pool)[0].T
    minor = (2.0 * np.minimum(none, two) + one) / np.maximum(none + one + two, 1)
    kept = minor > 0
    if not kept.any():
        raise InputError("No autosomal SNP varies, so there are no principal components.")
    ends = np.minimum(ends, np.arange(len(ends)) + 1 + MOST_IN_WINDOW)

    def prune_block(start: int) -> None:
        # Earlier SNPs that reach into the block are settled, so they go first.
        first = max(start - MOST_IN_WINDOW, 0)
        rows = first + np.flatnonzero(kept[first : start + PRUNING_BLOCK])
        if len(rows):
            block = genotypes.select(variants=rows)
            pairs = ld.linked_pairs(block, rows.searchsorted(ends[rows]), r2**0.5, pool.quiet)
            merit = np.where(rows < start, np.inf, minor[rows])
            kept[rows] = False
            kept[rows[clump(Graph.from_edges(len(rows), pairs), merit)[1]]] = True

    if r2 < 1:
        starts = range(0, len(kept), PRUNING_BLOCK)
        with pool.progress("Pruning", len(starts)) as advance:
            for start in starts:
                prune_block(start)
                advance(1)
    return np.flatnonzero(kept)


def principal_components(genotypes: Genotypes, count: int, pool: Pool) -> Components:
    """The leading components of all the SNPs; fewer if the genotypes hold fewer."""
    predictors = genotypes.standardised(pool)
    relationship = _Relationship(predictors, pool)
    values, vectors = _leading(relationship, count, pool)
    # One more product gives scores that are by construction the loadings' projection.
    factors = np.empty((len(values), predictors.n_columns))
    scores = relationship.times(vectors, factors)
    peaks = scores[np.arange(len(scores)), abs(scores).argmax(axis=1)]
    scales = (np.sign(peaks) / np.linalg.norm(scores, axis=1))[:, None]
    scores *= scales
    factors *= scales
    factors /= np.where(predictors.deviations > 0, predictors.deviations, np.inf)
    return Components(values, scores, factors, predictors.means)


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


class _Relationship:
    """The samples × samples matrix ZZᵀ/m, never formed. Z is (copies − 2p)/√(2pq)."""

    def __init__(self, predictors: Predictors, pool: Pool) -> None:
        self._predictors, self._pool = predictors, pool
        self.size, count = predictors.n_samples, predictors.n_columns
        self.rank_bound = min(self.size, count)
        expected = predictors.means * (1 - predictors.means / 2)
        self._weights = predictors.deviations**2 / np.maximum(expected, 1e-300) / count
        # Tasks are cut by the data alone, so sums are the same at any thread count.
        step = max(2**21 // padded(self.size), 48)  # a run stays in cache for both products
        runs: list[Ints] = np.split(np.arange(count), range(step, count, step))
        self._tasks = [runs[i::TASKS_PER_PASS] for i in range(min(len(runs), TASKS_PER_PASS))]

    def times(self, vectors: Floats, factors: Floats | None = None) -> Floats:
        """The product with each row. `factors` receives the weight of each column in it."""
        spread = aligned_zeros((len(vectors), padded(self.size)), np.float32)
        spread[:, : self.size] = vectors

        def multiply(runs: list[Ints]) -> Floats:
            total = np.zeros(spread.shape)
            for ids in runs:
                columns = self._predictors.columns(ids)
                weighted = columns.products(spread) * self._weights[ids]
                if factors is not None:
                    factors[:, ids] = weighted
                total += columns.combine(weighted)
            return total

        return sum(self._pool.map(multiply, self._tasks), np.zeros(spread.shape))[:, : self.size]


def _leading(matrix: _Relationship, count: int, pool: Pool) -> tuple[Floats, Floats]:
    """The largest eigenvalues, falling, and their eigenvectors as rows."""
    rng, width = np.random.default_rng(0), 3 * count + 40
    if matrix.rank_bound <= width + 1:
        # Lanczos would run out of directions, so a basis of the whole range takes its place.
        span = matrix.times(rng.standard_normal((matrix.rank_bound, matrix.size)))
        basis = np.linalg.qr(span.T)[0]
        values, vectors = np.linalg.eigh(matrix.times(basis.T) @ basis)
        vectors = basis @ vectors
    else:
        values, vectors = _lanczos(
            matrix.times, rng.standard_normal(matrix.size), count, width, pool
        )
    best = np.argsort(-values, kind="stable")[:count]
    best = best[values[best] > NEGLIGIBLE * max(values.max(), NEGLIGIBLE)]
    if not len(best):
        raise InputError("The samples do not differ, so there are no principal components.")
    return values[best], vectors.T[best]


def _lanczos(
    times: Callable[[Floats], Floats], start: Floats, count: int, width: int, pool: Pool
) -> tuple[Floats, Floats]:
    pool.require(2**26 + 16 * width * len(start), "Finding components")  # SciPy, and the basis
    # The number of products is not known in advance: each covers a share of what is left.
    solve = eigsh  # loads SciPy's own BLAS, which the run's limit has therefore missed
    with pool.progress("FittedModel components", 1) as advance, threadpool_limits(1, "blas"):
        left = 1.0

        def product(vector: Floats) -> Floats:
            nonlocal left
            advance(left / (2 * width))
            left -= left / (2 * width)
            return times(vector.reshape(1, -1))

        operator = LinearOperator((len(start), len(start)), product, dtype=np.float64)
        values, vectors = solve(operator, count, which="LA", v0=start, ncv=width, tol=TOLERANCE)
        advance(left)
    return values, vectors
