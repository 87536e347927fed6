"""The association test: a score test in a mixed model, given the lead SNPs found so far.

The mean follows the covariates and the leads, through a logistic link if the trait is binary. The
Pearson residuals e have the correlation R of `covariance.py`, without the tested SNP's chromosome.
With x̃ the SNP times the root of the weights, the score is x̃ᵀPe and its variance is x̃ᵀPx̃.

The leads of a block are terms of its regression. Those of other blocks are its offset, and
refitting the blocks in turn gives the joint fit of all leads. Only the strongest, which could
all but separate the classes, are terms everywhere. The others were chosen and fitted
with the block's own in the model, which flatters the block's by 1 / (1 − d/n), where d is the
degrees of freedom that they spent. A test without a lead therefore leaves d/n of it in the offset.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from slsgwas.arrays import Floats, Ints
from slsgwas.data.predictors import Predictors
from slsgwas.data.study import MALE
from slsgwas.genetics import regression
from slsgwas.genetics.covariance import Covariance, project
from slsgwas.genetics.layout import Layout
from slsgwas.genetics.regression import Regression
from slsgwas.kernels.primitives import Columns, row_addresses
from slsgwas.kernels.saddlepoint import BernoulliScores, EmpiricalScores, Scores
from slsgwas.runtime.pool import Pool

SPANNED = 1e-4  # a SNP that keeps less of its variance is spanned by the covariates
EXPLAINED = 0.9  # the R² above which the leads explain a SNP
NORMAL_UP_TO = 2.5  # |z|, beyond which the saddlepoint matters
CALIBRATING = 24  # SNPs
EVEN = 0.025  # the spread of x̃ᵀPx̃ / x̃ᵀx̃ up to which one ratio serves all SNPs
SOLVES_AT_ONCE = 48
MOST_SPENT = 0.5
STRONG, MOST_STRONG = 0.4, 8  # an effect per standard deviation, and how many such are refitted
SPACING = 0.05
GRID = SPACING * np.arange(-160, 161)  # of the residuals' cumulant generating function


class Null(NamedTuple):
    """A block's regression on the covariates and some leads."""

    block: int
    leads: list[int]
    fit: Regression
    refitted: Sequence[int] = ()  # other blocks' strong leads, which are the last covariates

    @property
    def n_covariates(self) -> int:
        return len(self.fit.basis) - len(self.leads)


class Tests(NamedTuple):
    """For some SNPs: z, or 0 where there is no test, and the effect per standard deviation."""

    z: Floats
    beta: Floats
    se: Floats


class Association:
    """A trait's model, and the leads in it.

    `covariates` is terms × samples, with a constant. `sex` is 1, 2 or 0 for unknown. A quantitative
    `y` is best standardised. Without a `covariance`, samples are independent.
    """

    def __init__(
        self,
        predictors: Predictors,
        y: Floats,
        binary: bool,
        covariates: Floats,
        sex: Ints,
        layout: Layout,
        covariance: Covariance | None,
        pool: Pool,
    ) -> None:
        self.predictors, self.y, self.binary, self.layout = predictors, y, binary, layout
        self.covariance, self.pool, self._sex = covariance, pool.quiet, sex
        self._covariates = {
            False: covariates,
            True: _with_sex(covariates, sex) if any(layout.on_x) else covariates,
        }
        self.leads: list[list[int]] = [[] for _ in layout.blocks]
        self._rows: dict[int, Floats] = {}  # of the leads, past and present
        self._effects: dict[int, float] = {}
        self._genetic = np.zeros(len(y))  # the leads' part of the linear predictor
        self._theta: Floats = np.zeros(len(covariates))
        self._firth = False
        self._plain = self._fit(covariates, self._genetic, self._theta, False)
        self._theta, self._firth = self._plain.coefficients, self._plain.firth
        self._table: Floats | None = None
        # For each segment, a residual and P times it. Others differ from it by genotypes alone.
        self._anchors: Floats = np.empty((0, len(y)), np.float32)
        self._solved: Floats = self._anchors
        self._ratio, self.even = 1.0, True
        self.searched = 0.0  # the degrees of freedom spent on choosing the leads
        self._effective_size = float(len(y))

    def _fit(self, terms: Floats, offset: Floats, start: Floats, on_x: bool) -> Regression:
        if self.binary:
            return regression.logistic(self.y, terms, offset, start, self._firth)
        return regression.linear(self.y, terms, offset, self._sex if on_x else None)

    def rows(self, leads: Sequence[int]) -> Floats:
        """Some leads × samples."""
        if new := [lead for lead in leads if lead not in self._rows]:
            self._rows |= dict(zip(new, self.predictors.rows(np.array(new)), strict=True))
        return np.array([self._rows[lead] for lead in leads], np.float64).reshape(
            len(leads), len(self.y)
        )

    def _part(self, leads: Sequence[int]) -> Floats:
        part: Floats = np.array([self._effects[lead] for lead in leads]) @ self.rows(leads)
        return part

    def _strong(self, own: Sequence[int]) -> list[int]:
        sizes = {
            lead: abs(size)
            for lead, size in self._effects.items()
            if abs(size) > STRONG and lead not in own
        }
        return sorted(sizes, key=sizes.__getitem__)[-MOST_STRONG:]

    def spent(self, block: int) -> float:
        """d/n for the leads outside a block."""
        others = len(self._effects) - len(self.leads[block]) - len(self._strong(self.leads[block]))
        return min((others + self.searched) / self._effective_size, MOST_SPENT) if others else 0

    def without(self, block: int, dropped: Sequence[int]) -> Null:
        """The regression against which to test some of the block's leads, and their rivals."""
        kept = [lead for lead in self.leads[block] if lead not in dropped]
        return self.null(block, kept, self.spent(block) * self._part(dropped))

    def null(
        self, block: int, leads: Sequence[int] | None = None, extra: Floats | float = 0
    ) -> Null:
        """The regression with these leads instead of the block's own, and an `extra` offset."""
        own = self.leads[block]
        return Null(
            block,
            leads := list(own if leads is None else leads),
            *self._regress(own, leads, self.layout.on_x[block], extra),
        )

    def _regress(
        self, own: list[int], leads: list[int], on_x: bool, extra: Floats | float = 0
    ) -> tuple[Regression, list[int]]:
        if not (leads or on_x or self._effects):
            return self._plain, []
        covariates, strong = self._covariates[on_x], self._strong(own)
        start = np.zeros(len(covariates) + len(strong) + len(leads))
        start[: len(self._theta)] = self._theta
        start[len(covariates) :] = [self._effects.get(lead, 0) for lead in strong + leads]
        offset = self._genetic - self._part(own + strong) + extra
        return self._fit(
            np.vstack([covariates, self.rows(strong + leads)]), offset, start, on_x
        ), strong

    def adopt(self, null: Null) -> float:
        """Make a regression's leads and effects the block's. Returns the largest change."""
        before, after = [*null.refitted, *self.leads[null.block]], [*null.refitted, *null.leads]
        self._genetic = self._genetic - self._part(before)
        theta, effects = np.split(null.fit.coefficients, [len(null.fit.basis) - len(after)])
        old = {lead: self._effects.pop(lead) for lead in before}
        self._effects |= (new := dict(zip(after, effects.tolist(), strict=True)))
        self.leads[null.block], self._genetic = null.leads, self._genetic + self._part(after)
        if not self.layout.on_x[null.block]:
            self._theta = theta
        return max((abs(new.get(lead, 0) - old.get(lead, 0)) for lead in old | new), default=0)

    def prepare(self, *, estimate: bool) -> list[Null]:
        """Each block's regression, with P's products up to date. `estimate` runs REML first."""
        layout, covariance = self.layout, self.covariance
        joint, strong = self._regress([], [], False)
        nulls = [
            self.null(block) if leads or on_x else Null(block, [], joint, strong)
            for block, (leads, on_x) in enumerate(zip(self.leads, layout.on_x, strict=True))
        ]
        self._effective_size = float(np.sum(joint.scale**2) ** 2 / np.sum(joint.scale**4))
        skewed = not self.binary and regression.far_from_normal(joint.residual)
        self._table = regression.cumulant_table(joint.residual, GRID) if skewed else None
        if covariance is None:
            return nulls
        before, first = covariance.shares, not len(self._solved)
        if estimate:
            covariance.estimate(joint.tamed, joint.basis)
        if first or np.abs(np.subtract(before, covariance.shares)).max() > 0.004:
            self._calibrate(joint)
        self._anchors = np.empty((len(layout.left_out), len(self.y)), np.float32)
        for null in nulls:
            self._anchors[np.unique(layout.segments[layout.blocks[null.block]])] = null.fit.tamed
        self._solved = covariance.solve(
            self._anchors,
            joint.basis[: len(self._theta)],
            layout.left_out,
            None if first else self._solved,
        )
        return nulls

    def _calibrate(self, joint: Regression) -> None:
        """Measure x̃ᵀPx̃ / x̃ᵀx̃ on SNPs from across the genome."""
        varying = np.flatnonzero(self.predictors.deviations > 0)
        ids = (
            np.unique(varying[np.linspace(0, len(varying) - 1, CALIBRATING).astype(np.int64)])
            if len(varying)
            else varying
        )
        ratios = self._ratios(joint, ids)
        if len(ratios := ratios[ratios > 0]):
            self._ratio, self.even = float(ratios.mean()), bool(ratios.std() < EVEN * ratios.mean())

    def _ratios(self, fit: Regression, ids: Ints) -> Floats:
        """Each SNP's own x̃ᵀPx̃ / x̃ᵀx̃, or 0 if the terms span it."""
        assert self.covariance is not None
        ratios = np.zeros(len(ids))
        for start in range(0, len(ids), SOLVES_AT_ONCE):
            part = ids[start : start + SOLVES_AT_ONCE]
            rows = project(self.predictors.rows(part) * fit.scale, fit.basis)
            real = (sizes := np.vecdot(rows, rows)) > SPANNED * (fit.scale @ fit.scale)
            rows[~real] = 0  # or the solver would chase rounding errors
            # The error in x̃ᵀPx̃ is of the order of the tolerance squared.
            solved = self.covariance.solve(rows, fit.basis, self._left_out(part), tolerance=0.03)
            np.divide(
                np.vecdot(rows, solved), sizes, ratios[start : start + SOLVES_AT_ONCE], where=real
            )
        return ratios

    def _left_out(self, ids: Ints) -> Ints:
        ranges: Ints = self.layout.left_out[self.layout.segments[ids]]
        return ranges

    def _weighed(self, fit: Regression, segment: int, basis: Floats) -> tuple[Floats, float]:
        """Pe for the fixed effects in `basis`, and the scale of its variance."""
        residual = weighed = fit.residual
        if (
            self.covariance is not None
        ):  # an outlier says no more about its relatives for being huge
            residual = fit.tamed
            weighed = project(
                self._solved[segment] + self._ratio * (residual - self._anchors[segment]), basis
            )
            if not self.even:
                left_out = self.layout.left_out[[segment]]
                weighed = self.covariance.solve(residual[None], basis, left_out, weighed[None])[0]
        # A binary trait's residuals have variance 1.
        freedom = residual @ residual if self.binary else max(len(residual) - len(fit.basis), 1)
        dispersion = max(float(residual @ weighed), 1e-12) / max(float(freedom), 1e-12)
        if self.covariance is not None and self.binary:
            weighed = weighed + self._ratio * project(fit.residual - residual, basis)
        return weighed, dispersion

    def test(
        self, null: Null, ids: Ints, refined: int | None = None, floor: float = NORMAL_UP_TO
    ) -> Tests:
        """Test some of the block's SNPs, in rising order, given the regression's leads.

        Those with |z| above `floor`, or the best `refined` of them, get their own x̃ᵀPx̃ and a
        saddlepoint correction, as far as either is needed.
        """
        fit, predictors, pool = null.fit, self.predictors, self.pool
        segments, starts = np.unique(self.layout.segments[ids], return_index=True)
        weighed = [self._weighed(fit, segment, fit.basis) for segment in segments.tolist()]
        vectors = np.array([each for each, _ in weighed]) * fit.scale
        digits = 2 if refined == 0 else 3  # scores that may be reported are more precise
        shares, scores = (
            predictors.multiply(fit.basis * fit.scale, ids, pool),
            predictors.multiply(vectors, ids, pool, digits),
        )
        own = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(ids)))
        scores, dispersions = (
            scores[own, np.arange(len(ids))],
            np.array([each for _, each in weighed])[own],
        )

        weights = fit.scale**2
        if np.ptp(weights) > 1e-9:
            total = predictors.products(weights[None], pool, "squares", ids)[0]
        else:
            total = weights.sum() * (predictors.deviations[ids] > 0)
        squares = np.square(shares, dtype=np.float64)
        adjusted = total - squares[: null.n_covariates].sum(axis=0)
        variances = adjusted - squares[null.n_covariates :].sum(axis=0)
        testable = (adjusted > SPANNED * total + 1e-9) & (variances > (1 - EXPLAINED) * adjusted)
        information = np.where(testable, variances, np.inf) * self._ratio
        z = scores / np.sqrt(information * dispersions)

        top = np.flatnonzero(abs(z) > floor)
        top = top[np.argsort(-abs(z[top]), kind="stable")[:refined]]
        plain = z.copy()
        if not self.even and len(top):
            information[top] = variances[top] * np.maximum(self._ratios(fit, ids[top]), 1e-9)
            z[top] = scores[top] / np.sqrt(information[top] * dispersions[top])
        beta, se = scores / information, np.sqrt(dispersions / information)
        if (self.binary or self._table is not None) and len(top):
            z[top], stretch = self._saddlepoint(
                fit, ids[top], shares[:, top], variances[top], z[top]
            )
            if self.binary:  # the saddlepoint is the likelihood's maximum along the SNP
                beta[top] *= stretch
                se[top] = abs(beta[top] / z[top])
        if (
            refined and len(top) == refined
        ):  # the others shrink as these did, and stay behind the best
            rest = np.delete(np.arange(len(z)), top)
            best = 0.999 * abs(z[top]).max()
            z[rest] = np.clip(z[rest] * min(np.median(z[top] / plain[top]), 1), -best, best)
        return Tests(z, np.where(testable, beta, np.nan), np.where(testable, se, np.nan))

    def _saddlepoint(
        self, fit: Regression, ids: Ints, shares: Floats, variances: Floats, z: Floats
    ) -> Floats:
        predictors, length = self.predictors, self.predictors.length
        ones = np.ones(len(self.y))
        # A logistic score is Σ x (y − μ), with x unscaled.
        placed = predictors.placed(
            np.vstack([fit.basis / fit.scale, fit.eta, ones, ones if self.binary else fit.scale])
        )
        terms = Columns(row_addresses(placed)[:-3], None, length, placed)
        eta, members, scale = placed[-3:]
        shares = np.ascontiguousarray(shares.T, np.float64)

        def correct(run: slice) -> Floats:
            scores: Scores = (
                BernoulliScores(eta, members)
                if self._table is None
                else EmpiricalScores(length, self._table, SPACING)
            )
            found = scores.correct(
                predictors.streamed(ids[run]), terms, shares[run], scale, variances[run], z[run]
            )
            return found

        step = max(2**20 // length, 8)
        return np.hstack(
            self.pool.map(correct, [slice(i, i + step) for i in range(0, len(ids), step)])
        )

    def effects(self, block: int, clusters: Ints | None = None) -> tuple[Floats, Floats]:
        """The joint effects of a block's leads by generalised least squares, and their errors.

        With `clusters`, the errors are robust to the residuals' distribution.
        """
        null = self.null(block)
        fit, fixed, leads = null.fit, null.fit.basis[: null.n_covariates], np.array(null.leads)
        rows = project(self.rows(null.leads) * fit.scale, fixed)
        beta, se = fit.coefficients[null.n_covariates :].copy(), np.empty(len(leads))
        for segment in np.unique(segments := self.layout.segments[leads]).tolist():
            weighed, dispersion = self._weighed(fit, segment, fixed)
            solved = self._ratio * rows
            if self.covariance is not None and not self.even:
                solved = self.covariance.solve(
                    rows, fixed, self.layout.left_out[[segment] * len(rows)]
                )
            inverse, own = np.linalg.pinv(rows @ solved.T), segments == segment
            beta[own] += (inverse @ (rows @ weighed))[own]
            variances = dispersion * inverse.diagonal()
            if clusters is not None:
                sums = [np.bincount(clusters, each) for each in (inverse @ solved) * fit.residual]
                variances = (
                    np.square(sums).sum(axis=1) * len(self.y) / (len(self.y) - len(fit.basis))
                )
            se[own] = np.sqrt(variances[own]) / (1 - self.spent(block))
        return beta, se


def _with_sex(covariates: Floats, sex: Ints) -> Floats:
    """The terms for X: those given, and sex as far as they lack it. Unknown sex is a level."""
    basis = np.linalg.qr(covariates.T)[0].T
    for level in (sex == MALE, sex == 0):
        rest = project(level.astype(np.float64), basis)
        if (size := np.linalg.norm(rest)) > 1e-3:
            basis = np.vstack([basis, rest / size])
            covariates = np.vstack([covariates, basis[-1] * len(sex) ** 0.5])
    return covariates
