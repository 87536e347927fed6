"""The referee: one NumPy judge of every program's coefficients."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit

from benchmarks import fileset

Floats = NDArray[np.float64]
INTERCEPT_STEPS = 50


@dataclass(frozen=True)
class Problem:
    """A penalised logistic path on standardised genotypes. An infinite γ means no MCP."""

    lambdas: Floats
    alpha: float = 1.0
    gamma: float = np.inf

    def penalty(self, size: Floats, lambda1: float) -> float:
        capped = np.minimum(size, self.gamma * lambda1)
        sparsity = lambda1 * capped - capped**2 / (2 * self.gamma)
        return float(np.sum(self.alpha * sparsity + (1 - self.alpha) * lambda1 * size**2 / 2))

    def slope(self, size: Floats, lambda1: float) -> Floats:
        sparsity = np.maximum(lambda1 - size / self.gamma, 0)
        return self.alpha * sparsity + (1 - self.alpha) * lambda1 * size


def judge(bfile: Path, problem: Problem, entries: Floats) -> tuple[Floats, float]:
    """The objective at each λ, and the last model's worst KKT violation over the L1 threshold.

    `entries` has a row (λ index, SNP index, standardised effect) per non-zero coefficient.
    Each model is given its best intercept.
    """
    cases = fileset.read_cases(bfile)
    step, snp = entries[:, :2].T.astype(int)
    shape = (len(problem.lambdas), len(fileset.read_ids(bfile)))
    effects = sparse.csc_array((entries[:, 2], (step, snp)), shape)
    eta = np.zeros((shape[0], len(cases)))
    start = 0
    for dosages in fileset.read_dosages(bfile):
        block = effects[:, start : start + len(dosages)]
        used = np.flatnonzero(np.diff(block.indptr))
        eta += block[:, used] @ fileset.standardise(dosages[used])
        start += len(dosages)
    for _ in range(INTERCEPT_STEPS):
        risk = expit(eta)
        shift = (cases - risk).sum(axis=1) / (risk * (1 - risk)).sum(axis=1)
        eta += np.clip(shift, -1, 1)[:, None]

    loss = (np.logaddexp(0, eta) - cases * eta).mean(axis=1)
    penalty = [
        problem.penalty(abs(entries[step == i, 2]), x) for i, x in enumerate(problem.lambdas)
    ]

    residual = (cases - expit(eta[-1])) / len(cases)
    score = np.concatenate([fileset.standardise(d) @ residual for d in fileset.read_dosages(bfile)])
    beta, lambda1 = effects[[-1]].toarray()[0], problem.lambdas[-1]
    slope = problem.slope(abs(beta), lambda1)
    violation = np.where(beta == 0, abs(score) - slope, abs(score - np.sign(beta) * slope))
    return loss + penalty, max(violation.max(), 0) / (problem.alpha * lambda1)
