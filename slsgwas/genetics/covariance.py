"""The correlation between samples' residuals, its inverse, and its estimate by REML.

The correlation is R = (1 − g − f) I + g K + f F. K is the relationship matrix of some pruned SNPs,
and F is 1 within a family and 0 elsewhere. No samples × samples matrix is ever formed. With M the
projection away from the fixed effects, P is the inverse of MRM in the space that M leaves.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from slsgwas.arrays import Bools, Floats, Ints
from slsgwas.data.predictors import Predictors
from slsgwas.errors import InputError
from slsgwas.kernels.graph import add_group_sums
from slsgwas.runtime.pool import Pool

TOLERANCE = 3e-3  # of a solve's residual, relative to its right-hand side
ROUNDING = 1e-11  # of a squared length in single precision
ROUGH = 0.02  # the fall in a residual that products of one digit can be trusted with
MOST_STAGES, MOST_STEPS = 4, 1000
MOST_SHARED = 0.95  # g + f. Duplicates with equal traits would leave no variance of their own
GRID = np.linspace(0, MOST_SHARED, 191)


class Shares(NamedTuple):
    """The shares of the residual variance that follow K and F."""

    genomic: float = 0.0
    family: float = 0.0


def project(vectors: Floats, basis: Floats) -> Floats:
    """The rows, less their parts along an orthonormal basis."""
    rest: Floats = vectors - (vectors @ basis.T) @ basis
    return rest


def _dots(a: Floats, b: Floats) -> Floats:
    products: Floats = np.vecdot(a, b)[:, None]
    return products


class Covariance:
    """R, for the standardised SNPs `genome` and `families` numbered from 0, or either alone."""

    def __init__(self, genome: Predictors | None, families: Ints | None, pool: Pool) -> None:
        self.genome, self.families, self._pool = genome, families, pool.quiet
        self.shares = Shares()
        self._ids = np.arange(genome.n_columns if genome else 0)
        numbers = np.zeros(0, np.int64) if families is None else families
        sizes = np.bincount(numbers)
        related = np.flatnonzero(sizes.take(numbers) > 1)
        order = numbers.take(related).argsort(kind="stable")
        self._members, self._sizes = related.take(order), sizes[sizes > 1]
        self._starts = np.concatenate([[0], self._sizes.cumsum()])

    def _genomic(self, vectors: Floats, left_out: Ints | None = None, digits: int = 1) -> Floats:
        """K times each row, where K lacks that row's range of SNPs."""
        if self.genome is None:
            return vectors
        factors = self.genome.multiply(vectors, self._ids, self._pool, digits)
        ranges = np.zeros((len(vectors), 2), np.int64) if left_out is None else left_out
        for row, (start, stop) in zip(factors, ranges.tolist(), strict=True):
            row[start:stop] = 0
            row /= len(row) - (stop - start)
        return self.genome.combine(factors, self._ids, self._pool, digits)

    def _familial(self, vectors: Floats, own: float, whole: float | Floats) -> Floats:
        """`own` times each entry, and in a family of several, `whole` times their sum besides."""
        result = vectors * np.float32(own)
        add_group_sums(
            vectors,
            self._members,
            self._starts,
            np.broadcast_to(whole, len(self._sizes)).copy(),
            result,
        )
        return result

    def _off_diagonal(self, vectors: Floats) -> Floats:
        """(F − I) times each row."""
        result = self._familial(vectors, 0, 1.0)
        result[:, self._members] -= vectors[:, self._members]
        return result

    def _times(self, vectors: Floats, left_out: Ints | None, digits: int) -> Floats:
        """R times each row."""
        genomic, family = self.shares
        result = vectors * np.float32(1 - genomic)
        if family:
            result += np.float32(family) * self._off_diagonal(vectors)
        if genomic:
            result += np.float32(genomic) * self._genomic(vectors, left_out, digits)
        return result

    def _precondition(self, vectors: Floats) -> Floats:
        """The inverse of R with I in the place of K."""
        if not (family := self.shares.family):
            return vectors
        result = self._familial(vectors, 1, -family / (1 - family + family * self._sizes))
        result[:, self._members] /= np.float32(1 - family)
        return result

    def solve(
        self,
        vectors: Floats,
        basis: Floats,
        left_out: Ints | None = None,
        start: Floats | None = None,
        tolerance: float = TOLERANCE,
        members: Bools | None = None,
    ) -> Floats:
        """P times each row, by conjugate gradients. `basis` spans the fixed effects.

        `left_out` gives each row a range of SNPs that its K lacks. With `members`, only those
        samples count, and `basis` must be 0 at the others.
        """
        basis, vectors = basis.astype(np.float32), vectors.astype(np.float32)

        def confined(rows: Floats) -> Floats:
            return project(rows if members is None else rows * members, basis)

        vectors, rounding = confined(vectors), ROUNDING * _dots(vectors, vectors)
        goals = tolerance**2 * _dots(vectors, vectors) + rounding
        solutions = np.zeros_like(vectors) if start is None else confined(start.astype(np.float32))
        # Steps use rounded products, which are good for so much of a fall in the residual.
        for stage in range(MOST_STAGES):
            residuals = vectors
            if stage or start is not None:
                residuals = vectors - confined(self._times(solutions, left_out, 2))
            within_reach = ROUGH**2 * _dots(residuals, residuals) * bool(self.shares.genomic)
            self._descend(
                solutions, residuals.copy(), np.maximum(goals, within_reach), confined, left_out
            )
            if (within_reach <= goals).all():
                break
        return solutions

    def _descend(
        self,
        solutions: Floats,
        residuals: Floats,
        goals: Floats,
        confined: Callable[[Floats], Floats],
        left_out: Ints | None,
    ) -> None:
        """Add to the solutions until each squared residual is down to its goal."""
        rows, directions, previous = (
            np.arange(len(goals)),
            np.zeros_like(residuals),
            np.ones_like(goals),
        )
        for _ in range(MOST_STEPS):
            going = ~(_dots(residuals, residuals) <= goals)[:, 0]
            if not going.all():
                rows, residuals, directions = rows[going], residuals[going], directions[going]
                previous, goals = previous[going], goals[going]
            if not len(rows):
                return
            guess = confined(self._precondition(residuals))
            size = _dots(guess, residuals)
            directions = guess + size / previous * directions
            images = confined(
                self._times(directions, None if left_out is None else left_out[rows], 1)
            )
            lengths, previous = size / _dots(directions, images), size
            solutions[rows] += lengths * directions
            residuals -= lengths * images
        raise InputError(
            f"The mixed model cannot be fitted: it did not converge in {MOST_STEPS:,} steps, "
            f"with {sum(self.shares):.0%} of the variance shared.\nRemove duplicated samples, or "
            "fit without it by --structure none."
        )

    def estimate(self, residual: Floats, basis: Floats, members: Bools | None = None) -> None:
        """Set the shares by average-information REML, starting from the present ones.

        Traces come from fixed random probes. Each step maximises the quadratic model of the
        likelihood within the bounds and within a reach that narrows, so the steps always end.
        """
        n = len(residual)
        signs = np.random.default_rng(0).integers(2, size=(int(np.clip(66_000 // n, 5, 47)), n))
        counted = np.ones(n, np.bool_) if members is None else members
        vectors = project(np.where(counted, np.vstack([residual, 2.0 * signs - 1]), 0.0), basis)
        probes, freedom = vectors[1:].astype(np.float32), int(counted.sum()) - len(basis)

        def derivatives(rows: Floats) -> Floats:
            """K − I and F − I times each row."""
            return np.stack([self._genomic(rows) - rows, self._off_diagonal(rows)])

        probed, solved, reach = derivatives(probes), None, 0.4
        while reach > GRID[1]:
            solved = self.solve(vectors, basis, start=solved, tolerance=ROUGH, members=members)
            variance = float(vectors[0] @ solved[0]) / freedom
            moved = derivatives(solved[:1])[:, 0]
            quadratic = (moved @ solved[0]).astype(np.float64) / variance
            gradient = (quadratic - np.vecdot(probed, solved[1:]).mean(axis=1)) / 2
            information = (
                moved @ self.solve(moved, basis, tolerance=0.03, members=members).T / variance
            )
            information = (information - np.outer(quadratic, quadratic) / freedom) / 2
            g, f = GRID[:, None] - self.shares.genomic, GRID - self.shares.family
            gains = g * gradient[0] + f * gradient[1] - g * f * information[0, 1]
            # A share that nothing informs, such as that of families where there are none, stays.
            gains -= (g * g * (information[0, 0] + 1) + f * f * (information[1, 1] + 1)) / 2
            gains[
                (GRID[:, None] + GRID > MOST_SHARED + 1e-9) | (np.maximum(abs(g), abs(f)) > reach)
            ] = -np.inf
            best = np.unravel_index(gains.argmax(), gains.shape)
            if gains[best] < 0.05:
                return
            self.shares, reach = Shares(*GRID[list(best)].tolist()), 0.75 * reach
            if gains[best] < 1:  # the next step would be negligible
                return
