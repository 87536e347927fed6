"""Whether a set of genes holds more association than comparable genes elsewhere.

A gene's score is the normal quantile of its SNPs' summed χ², less what its size predicts. A set's
test is that of its genes' mean score, against as many genes drawn from the genome. Genes in LD
count as fewer. Scans of random vectors give the null moments, with no matrix of pairs.
"""

from collections.abc import Sequence

import numpy as np

from slsgwas.arrays import Floats, Ints
from slsgwas.data.predictors import Predictors
from slsgwas.genetics.covariance import project
from slsgwas.genetics.regression import cumulant_table
from slsgwas.kernels.single import normal_p
from slsgwas.runtime.pool import Pool

FEWEST_OTHER_GENES = 100
REPLICATES, AT_ONCE = 480, 24
HIGHEST_SCORE = 6  # so that no one gene decides a set's test
TILTS = np.geomspace(1e-3, 8, 400)


def competitive_p(
    z: Floats,
    genes: Sequence[Ints],
    sets: Sequence[Ints],
    predictors: Predictors,
    terms: Floats,
    pool: Pool,
) -> Floats:
    """Each set's one-sided p-value, or NaN if there are too few other genes.

    `genes` lists each gene's SNPs, in genomic order, and `sets` each set's genes. `terms` are the
    covariates × samples.
    """
    testable = [len(genes) - len(each) >= max(FEWEST_OTHER_GENES, len(each)) for each in sets]
    p_values = np.full(len(sets), np.nan)
    if not any(testable):
        return p_values
    scores, null_scores = _gene_scores(z, genes, predictors, terms, pool)
    table, spectrum = cumulant_table(scores, TILTS), np.abs(np.fft.rfft(scores)) ** 2
    for index in np.flatnonzero(testable).tolist():
        members, count = sets[index], len(genes)
        size = len(members) * (1 - len(members) / count)  # the variance of a sum of unrelated genes
        marks = np.zeros(count)
        marks[members] = 1
        # One variance is that of this set's own LD. The other is that of the set moved along the
        # genome, which sees how far the trait's real signals reach.
        moved = np.fft.irfft(np.abs(np.fft.rfft(marks)) ** 2 * spectrum, count)[0] / count
        inflation = max(null_scores[:, members].sum(axis=1).var(), moved, size) / size
        p_values[index] = _upper_tail(
            float(scores[members].sum()) / size, float(size / inflation), table
        )
    return p_values


def _gene_scores(
    z: Floats, genes: Sequence[Ints], predictors: Predictors, terms: Floats, pool: Pool
) -> tuple[Floats, Floats]:
    """The genes' standardised scores, and replicates × genes of them under the null."""
    snps, places = np.unique(np.concatenate(genes), return_inverse=True)
    sizes = np.array(list(map(len, genes)))
    starts, basis = sizes.cumsum() - sizes, np.linalg.qr(terms.T)[0].T
    pool.require(4 * REPLICATES * len(genes), f"Comparing {len(genes):,} genes")
    rng, nulls = np.random.default_rng(0), np.empty((REPLICATES, len(genes)), np.float32)
    batches = np.split(nulls, REPLICATES // AT_ONCE)
    for batch in batches:
        vectors = project(rng.standard_normal((AT_ONCE, predictors.n_samples)), basis)
        batch[:] = [
            np.add.reduceat(row.take(places) ** 2, starts) + 1e-12
            for row in predictors.multiply(vectors, snps, pool, digits=1)
        ]
    nulls /= nulls.mean(axis=0)
    variances = sum(np.square(row - 1.0, dtype=float) for row in nulls) / REPLICATES
    freedom = np.clip(2 / np.maximum(variances, 1e-12), 1, sizes)

    def quantiles(means: Floats) -> Floats:
        """Of mean χ², by Wilson and Hilferty's cube root."""
        found: Floats = (np.cbrt(means) - 1 + 2 / (9 * freedom)) * np.sqrt(4.5 * freedom)
        return found.clip(max=HIGHEST_SCORE)

    logs = np.log([sizes, freedom])
    comparable = np.linalg.svd(np.vstack([np.ones(len(genes)), logs, np.sqrt(freedom)]), False)
    predicted = comparable.Vh[1e-9 * comparable.S[0] < comparable.S]
    scores = project(quantiles(np.add.reduceat(z[snps][places] ** 2, starts) / sizes), predicted)
    for batch in batches:
        batch[:] = project(quantiles(batch), predicted)
    nulls /= np.mean([batch.var() for batch in batches]) ** 0.5  # each row's mean is 0
    return scores / (scores.std() or 1), nulls


def _upper_tail(mean: float, count: float, table: Floats) -> float:
    """The chance that the mean of `count` draws is this high, by the saddlepoint."""
    z = mean * count**0.5
    if z > 0.5:
        tilt, value, curvature = (
            np.interp(mean, table[:, 1], each) for each in (TILTS, table[:, 0], table[:, 2])
        )
        w = np.sqrt(2 * count * max(tilt * mean - value, 1e-9))
        z = w + np.log(max(tilt * np.sqrt(count * max(curvature, 0)), 0.4) / w) / w
    half = float(normal_p(np.array([z]))[0]) / 2
    return half if z > 0 else 1 - half
