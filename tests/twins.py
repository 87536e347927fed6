"""Slow, obvious NumPy versions of what the package computes, and small studies to try them on."""

from statistics import NormalDist

import numpy as np
from support import pack, write_fileset, write_rows

from slsgwas.data.genotypes import Genotypes


def packed(copies) -> Genotypes:
    return Genotypes([pack(copies)], len(copies))


def linked_genotypes(n_samples, n_variants, *, seed=0, missing=0.0, rho=0.85):
    """SNPs whose LD decays along the file, with either allele counted."""
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(2, n_samples, n_variants))
    for j in range(1, n_variants):
        link = rho if j % 10 else 0
        latent[..., j] = link * latent[..., j - 1] + (1 - link**2) ** 0.5 * latent[..., j]
    copies = (latent > rng.uniform(-0.8, 0.8, n_variants)).sum(axis=0)
    copies = np.where(rng.random(n_variants) < 0.5, copies, 2 - copies)
    return np.where(rng.random(copies.shape) < missing, np.nan, copies)


def standardised(copies):
    """Columns with missing calls at the mean, and their standard deviations."""
    called = ~np.isnan(copies)
    means = np.nansum(copies, axis=0) / np.maximum(called.sum(axis=0), 1)
    centred = np.where(called, copies - means, 0)
    deviations = centred.std(axis=0)
    return centred / np.where(deviations > 0, deviations, np.inf), deviations


def pairwise_r(copies):
    """Pearson's r over the samples called at both SNPs; 0 where undefined."""
    r = np.zeros((copies.shape[1],) * 2)
    for j, column in enumerate(copies.T):
        both = ~np.isnan(copies) & ~np.isnan(column)[:, None]
        sides = []
        for values in (np.where(both, column[:, None], 0), np.where(both, copies, 0)):
            means = values.sum(axis=0) / np.maximum(both.sum(axis=0), 1)
            sides.append((values - means) * both)
        a, b = sides
        spread = np.sqrt((a * a).sum(axis=0) * (b * b).sum(axis=0))
        r[j] = (a * b).sum(axis=0) / np.where(spread > 1e-9, spread, np.inf)
    return r


def adjacency(copies, *, min_r=0.2, edge_p=1e-3, power=5):
    """The network among all pairs."""
    r = pairwise_r(copies)
    np.fill_diagonal(r, 0)
    fisher = np.tanh(NormalDist().inv_cdf(1 - edge_p / 2) / np.sqrt(len(copies) - 3))
    return np.where(abs(r) > max(fisher, min_r), np.sign(r) * abs(r) ** power, 0)


def risk(eta):
    return 0.5 + 0.5 * np.tanh(eta / 2)


def logistic_fit(y, design, offset=0.0):
    """Maximum-likelihood coefficients, and the information matrix."""
    coefficients = np.zeros(design.shape[1])
    for _ in range(60):
        p = risk(offset + design @ coefficients)
        information = design.T @ (design * (p * (1 - p))[:, None])
        step = np.linalg.lstsq(information, design.T @ (y - p), rcond=None)[0]
        coefficients += step / max(1, abs(design @ step).max() / 3)
    return coefficients, information


def violation(x, residuals, beta, settings, weights=None):
    """The largest breach of the optimality conditions, as a share of the threshold."""
    threshold = settings["lambda1"] * settings["alpha"]
    pull = x.T @ residuals / len(x) - settings["lambda1"] * (1 - settings["alpha"]) * beta
    if settings["lambda2"]:
        pull -= 2 * settings["lambda2"] * (abs(weights).sum(axis=1) * beta - weights @ beta)
    slope = np.maximum(threshold - abs(beta) / (settings["gamma"] or np.inf), 0)
    breach = np.where(beta == 0, abs(pull) - threshold, abs(pull - np.sign(beta) * slope))
    return breach.max() / threshold


def coefficients(result, penalty, n_variants, column="BETA_STD"):
    """A fit's effects as a vector, for SNPs named snp0, snp1 and so on."""
    beta = np.zeros(n_variants)
    for name, value in result.effects.filter(PENALTY=penalty).select("ID", column).rows():
        beta[int(name.removeprefix("snp"))] = value
    return beta


def families_of_two_populations(n, p, seed=0, fst=0.03):
    """Unlinked SNPs of siblings in threes. The first half of them are of another population."""
    rng = np.random.default_rng(seed)
    common = rng.uniform(0.2, 0.8, p)
    own = rng.beta(common * (1 / fst - 1), (1 - common) * (1 / fst - 1), (2, p))
    parents = rng.random((2, 2, n // 3, p)) < own[np.arange(n // 3) * 6 // n]
    parents = parents.repeat(3, axis=2)
    return np.where(rng.random((2, n, p)) < 0.5, *parents).sum(axis=0).astype(float)


class Toy:
    """A small study with LD and four causal SNPs, written under `prefix`."""

    def __init__(self, prefix, n=500, p=120, *, seed=0, missing=0.0, share=0.5, effect=0.8, **ld):
        rng = np.random.default_rng(seed + 1000)
        self.copies = linked_genotypes(n, p, seed=seed, missing=missing, **ld)
        self.x, self.deviations = standardised(self.copies)
        self.covariates = np.column_stack([rng.integers(1, 3, n), rng.normal(50, 10, n)])
        self.causal = np.arange(4) * (p // 4) + min(3, p % 4 + p // 4 - 1)
        self.liability = self.x[:, self.causal] @ (effect * np.array([1, -1, 1, -1]))
        self.liability += self.covariates @ [0.5, 0.03] + rng.logistic(size=n)
        self.y = (self.liability > np.quantile(self.liability, 1 - share)).astype(float)
        self.bfile = write_fileset(prefix, self.copies, trait=self.y.astype(int) + 1)
        self.covar = self.table("covar", SEX=self.covariates[:, 0], AGE=self.covariates[:, 1])

    def table(self, suffix, **columns):
        """Write a sample table beside the fileset."""
        rows = [
            (f"F{i}", f"I{i}", *cells)
            for i, cells in enumerate(zip(*columns.values(), strict=True))
        ]
        return write_rows(f"{self.bfile}.{suffix}", [("FID", "IID", *columns), *rows])
