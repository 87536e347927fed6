"""SNPs' main effects among the unpenalised terms, finite whatever their LD or separation."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from slsgwas.arrays import Bools, Floats
from slsgwas.model.baseline import Baseline, Unpenalised, inverse_root
from slsgwas.model.cohort import Cohort
from slsgwas.model.outcomes import Outcome
from slsgwas.runtime.context import Context

REDUNDANT = 1e-4  # of a SNP's standard deviation
WELL_CONDITIONED = 1e-3  # the least ratio of two pivots that needs no damping
# In log odds per standard deviation of a SNP:
PRIOR_SCALE = 1.5
LARGEST_ERROR = 10  # a main effect with a larger standard error has no usable estimate


class UnboundedError(Exception):
    """Some main effect is infinite, or as good as."""


def estimable_directions(cohort: Cohort, snps: Floats) -> Floats:
    """SNPs × orthonormal combinations of their effects that the training samples can estimate.

    Effects kept to these have the least norm, so SNPs in perfect LD share theirs equally.
    """
    training = cohort.training
    covariates = cohort.unpenalised.span(training) @ cohort.unpenalised.basis[:, training]
    basis, rows = np.linalg.qr(covariates.T)[0], snps[:, training]
    rows -= (rows @ basis) @ basis.T
    variances, directions = np.linalg.eigh(rows @ rows.T / training.sum())
    estimable: Floats = directions[:, variances > REDUNDANT**2]
    return estimable


class WideBaseline(Baseline):
    """A baseline with hundreds of terms, whose whitening would otherwise take most of the time."""

    _latest: tuple[Floats, Floats] | None = None  # every α's path starts from the same weights

    def whitening(self, weights: Floats) -> Floats:
        latest = self._latest
        if latest is None or not np.array_equal(latest[0], weights):
            self._latest = latest = weights, self._whitening(weights)
        return latest[1]

    def _whitening(self, weights: Floats) -> Floats:
        rows = self.unpenalised.basis * np.sqrt(weights)
        information = rows @ rows.T
        if len(self.span) == len(rows):
            with suppress(np.linalg.LinAlgError):
                triangle = np.linalg.cholesky(information)
                if triangle.diagonal().min() > WELL_CONDITIONED * triangle.diagonal().max():
                    return np.linalg.inv(triangle)
        return inverse_root(self.span @ information @ self.span.T) @ self.span


class WithMainEffects(Cohort):
    """A cohort whose baselines also hold the standardised `snps` (SNPs × samples).

    With `prior`, every training set ends in four made-up samples per SNP: a case and a control on
    either side of its mean. They have an intercept of their own, and so do nothing but put a weak
    log-F(4, 4) prior on the main effects. Without it, `baseline` may raise `UnboundedError`.
    """

    def __init__(self, cohort: Cohort, snps: Floats, directions: Floats, prior: bool) -> None:
        super().__init__(cohort.study, cohort.groups, Context(), cohort.training)
        self.prior, self._directions, self._outcome = prior, directions, self.outcome
        covariates, n = self.unpenalised.design, len(self.groups)
        design = np.column_stack([covariates - self.unpenalised.means, snps.T @ directions])
        if prior:
            made_up = np.zeros((4 * len(snps), design.shape[1]))
            made_up[:, covariates.shape[1] :] = np.kron([[1], [-1], [1], [-1]], directions)
            design = np.vstack([design, made_up / PRIOR_SCALE])
            design = np.column_stack([np.arange(len(design)) >= n, design])
            values = np.concatenate([self.trait.values, np.repeat([1, 0], 2 * len(snps))])
            self._outcome = Outcome.of(replace(self.trait, values=values), values >= 0)
        self.length = len(design)
        self.unpenalised = Unpenalised(design)

    def padded(self, samples: Bools, made_up: bool) -> Bools:
        return np.concatenate([samples, np.full(self.length - len(samples), made_up)])

    def baseline(self, training: Bools | None = None) -> Baseline:
        training = self.padded(self.training if training is None else training, True)
        baseline = WideBaseline(self._outcome, self.unpenalised, training)
        if self.outcome.binary and not self.prior:
            spread = self.main_effects(baseline.whitening(baseline.weights).T)
            if np.linalg.norm(spread, axis=1).max() > LARGEST_ERROR:
                raise UnboundedError
        return baseline

    def main_effects(self, theta: Floats) -> Floats:
        """The standardised SNPs' effects, for one vector of coefficients or for columns of them."""
        unpenalised = self.unpenalised
        triangle = unpenalised.basis[1:] @ unpenalised.design / self.length
        effects = np.linalg.solve(triangle, theta[1:])
        mains: Floats = self._directions @ effects[len(effects) - self._directions.shape[1] :]
        return mains
