"""Splitting samples into balanced parts that keep families together."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from slsgwas.arrays import Bools, Ints
from slsgwas.solver.measures import Scorer
from slsgwas.solver.null_model import NullModel


class Splits(NamedTuple):
    """The final training set and then each fold: its null model and its held-out samples."""

    null_models: list[NullModel]
    held_out: list[Ints]
    scorer: Scorer | None

    @classmethod
    def of(cls, final: NullModel, folds: Sequence[Ints], groups: Ints) -> Self:
        """Samples outside the final training set are a validation set, in place of any folds."""
        models = [final]
        held_out: list[Ints] = [np.flatnonzero(~final.training)]
        if validation := len(held_out[0]):
            # Parts of the validation set stand in for folds in the standard errors.
            folds = np.array_split(held_out[0], min(5, validation))
        elif folds:
            trainings = (~np.isin(np.arange(len(groups)), fold) for fold in folds)
            models += [NullModel(final.response, final.covariates, each) for each in trainings]
            held_out += folds
        else:
            return cls(models, held_out, None)
        eta = np.concatenate([each.eta[rows] for each, rows in zip(models, held_out, strict=True)])
        return cls(models, held_out, Scorer(final.response, folds, groups, eta, validation > 0))


def draw_folds(groups: Ints, strata: Bools, count: int, seed: int) -> list[Ints]:
    """Each fold's held-out samples."""
    part = split(groups, strata, [1 / count] * count, np.random.default_rng(seed))
    return [np.flatnonzero(part == fold) for fold in np.unique(part)]


def split(groups: Ints, strata: Bools, shares: list[float], rng: np.random.Generator) -> Ints:
    """Each sample's part. Parts get about their share of both strata, and groups stay whole."""
    sizes = np.bincount(groups)
    marked = np.bincount(groups, strata).astype(np.int64)
    order = rng.permutation(len(sizes))
    order = order[np.argsort(-sizes[order], kind="stable")]
    part_of = np.empty(len(sizes), np.int64)
    totals = np.maximum([marked.sum(), (sizes - marked).sum()], 1)
    wanted = np.outer(shares, totals)
    held = np.zeros_like(wanted)

    # Each family, largest first, goes where its members' strata are furthest from full.
    n_families = int((sizes > 1).sum())
    for group in order[:n_families]:
        members = np.array([marked[group], sizes[group] - marked[group]])
        part_of[group] = (((held + members / 2) / wanted) @ (members / totals)).argmin()
        held[part_of[group]] += members

    # Lone samples then take the places that are left, emptiest part first.
    alone = order[n_families:]
    for stratum, direction in enumerate([1, -1]):
        members = alone[marked[alone] != stratum]
        fullness = (held[:, stratum, None] + np.arange(len(members)) + 0.5) / wanted[
            :, stratum, None
        ]
        places = np.argsort(fullness[::direction].ravel(), kind="stable")[: len(members)]
        part_of[members] = np.arange(len(shares))[::direction][places // max(len(members), 1)]
    return part_of[groups]
