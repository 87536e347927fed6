"""Principal components of LD-pruned genotypes, in PLINK 2's scaling."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from slsgwas.arrays import Bools, Floats, Ints
from slsgwas.data.study import Study
from slsgwas.errors import InputError
from slsgwas.kernels.graph import Graph
from slsgwas.kernels.primitives import aligned_zeros, padded
from slsgwas.model import ld
from slsgwas.model.folds import canonical_order
from slsgwas.model.loci import clump
from slsgwas.model.packed import PackedPredictors
from slsgwas.model.panel import SITE
from slsgwas.model.saved import FEWEST_PER_LEVEL
from slsgwas.runtime.context import Context
from slsgwas.settings.ancestry import Pruning

# These two bound the pairs that pruning holds, however dense or unplaced the SNPs are.
PRUNING_BLOCK, MOST_IN_WINDOW = 2**14, 1000
FEW_SNPS = 1000
TOLERANCE = 1e-5  # of an eigenvector's residual, relative to its eigenvalue
NEGLIGIBLE = 1e-5  # of the first eigenvalue: rounding, where the genotypes' rank has run out
TASKS_PER_PASS = 32


class Components(NamedTuple):
    """Scores are in the study's order of samples, and each column has length 1."""

    eigenvalues: Floats
    scores: pl.DataFrame
    loadings: pl.DataFrame  # as `LoadedStudy.loadings`


def component_names(count: int) -> list[str]:
    return [f"PC{k}" for k in range(1, count + 1)]


def prune(study: Study, settings: Pruning, context: Context) -> Study:
    """The polymorphic SNPs in genomic order, less those in LD with a more common one that stays."""
    study = study.select(variants=ld.genomic_order(study.variants))
    none, one, two, _ = study.calls.counts(context)[0].T
    minor = (2.0 * np.minimum(none, two) + one) / np.maximum(none + one + two, 1)
    kept = minor > 0
    if not kept.any():
        raise InputError("No autosomal SNP varies, so there are no principal components.")
    ends = ld.window_ends(study.variants, settings.prune_kb)
    ends = np.minimum(ends, np.arange(len(ends)) + 1 + MOST_IN_WINDOW)

    def prune_block(start: int) -> None:
        # Earlier SNPs that reach into the block are settled, so they go first.
        first = max(start - MOST_IN_WINDOW, 0)
        rows = first + np.flatnonzero(kept[first : start + PRUNING_BLOCK])
        if len(rows):
            pairs = ld.linked_pairs(
                study.calls.select(variants=rows),
                rows.searchsorted(ends[rows]),
                settings.prune_r2**0.5,
                Context(context.executor, context.memory),  # shows no progress
            )
            merit = np.where(rows < start, np.inf, minor[rows])
            kept[rows] = False
            kept[rows[clump(Graph.from_edges(len(rows), pairs), merit)[1]]] = True

    if settings.prune_r2 < 1:
        starts = range(0, len(kept), PRUNING_BLOCK)
        with context.progress("Pruning", len(starts)) as advance:
            for start in starts:
                prune_block(start)
                advance(1)
    context.counts["pca_variants"] = count = int(kept.sum())
    context.note(
        f"Principal components use {count:,} of {len(kept):,} passing autosomal SNPs, after "
        f"pruning at r2 > {settings.prune_r2:g} within {settings.prune_kb:g} kb."
    )
    if count < FEW_SNPS:
        context.note("With so few SNPs, components may follow single loci rather than ancestry.")
    return study.select(variants=np.flatnonzero(kept))


def principal_components(
    study: Study, count: int, context: Context, *, anonymous: bool = True
) -> Components:
    """The leading components of all the study's SNPs; fewer if the genotypes hold fewer.

    With `anonymous`, the loadings suit a model file: those of a personal component are 0.
    """
    order = canonical_order(study.samples)
    predictors = PackedPredictors(study.calls.select(samples=order), context)
    relationship = _Relationship(predictors, context)
    values, vectors = _leading(relationship, count, context)
    # One more product gives scores that are by construction the loadings' projection.
    factors = np.empty((len(values), predictors.n_columns))
    scores = relationship.times(vectors, factors)
    peaks = scores[np.arange(len(scores)), abs(scores).argmax(axis=1)]
    scales = (np.sign(peaks) / np.linalg.norm(scores, axis=1))[:, None]
    scores *= scales
    factors *= scales
    factors /= np.where(predictors.deviations > 0, predictors.deviations, np.inf)
    names = component_names(len(values))
    if anonymous and (personal := _personal(scores)).any():
        factors[personal] = 0
        context.note(
            f"Components that rest on a few samples, such as duplicates, relatives or outliers: "
            f"{', '.join(np.array(names)[personal])}. They are adjusted for, but a model file "
            "leaves out their loadings, which would spell out those samples' genotypes."
        )
    variants = study.variants.select(*SITE)
    return Components(
        values,
        pl.DataFrame(dict(zip(names, scores[:, np.argsort(order)], strict=True))),
        variants.with_columns(MEAN=predictors.means, **dict(zip(names, factors, strict=True))),
    )


def _personal(scores: Floats) -> Bools:
    """The components to leave out so that no sample weighs more than in a mean of five.

    Loadings are sums of genotypes weighted by the scores. Leverage counts all components
    together, since several can be unmixed into one that marks a single pair.
    """
    shares, personal = scores**2, np.zeros(len(scores), np.bool_)
    while (leverages := shares.sum(axis=0)).max() > 1 / FEWEST_PER_LEVEL:
        worst = shares[:, leverages.argmax()].argmax()
        shares[worst], personal[worst] = 0, True
    return personal


class _Relationship:
    """The samples × samples matrix ZZᵀ/m, never formed. Z is (copies − 2p)/√(2pq)."""

    def __init__(self, predictors: PackedPredictors, context: Context) -> None:
        self._predictors, self._context = predictors, context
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

        return sum(self._context.map(multiply, self._tasks), np.zeros(spread.shape))[:, : self.size]


def _leading(matrix: _Relationship, count: int, context: Context) -> tuple[Floats, Floats]:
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
            matrix.times, rng.standard_normal(matrix.size), count, width, context
        )
    best = np.argsort(-values, kind="stable")[:count]
    best = best[values[best] > NEGLIGIBLE * max(values.max(), NEGLIGIBLE)]
    if not len(best):
        raise InputError("The samples do not differ, so there are no principal components.")
    return values[best], vectors.T[best]


def _lanczos(
    times: Callable[[Floats], Floats], start: Floats, count: int, width: int, context: Context
) -> tuple[Floats, Floats]:
    from scipy.sparse.linalg import LinearOperator, eigsh

    # The number of products is not known in advance: each covers a share of what is left.
    # SciPy has only now loaded its own BLAS, which the run's limit has therefore missed.
    with context.progress("Finding components", 1) as advance, threadpool_limits(1, "blas"):
        left = 1.0

        def product(vector: Floats) -> Floats:
            nonlocal left
            advance(left / (2 * width))
            left -= left / (2 * width)
            return times(vector.reshape(1, -1))

        operator = LinearOperator((len(start), len(start)), product, dtype=np.float64)
        values, vectors = eigsh(operator, count, which="LA", v0=start, ncv=width, tol=TOLERANCE)
        advance(left)
    return values, vectors
