"""Splitting samples into balanced parts that keep families together."""

import numpy as np
import polars as pl

from slsgwas.arrays import Bools, Ints

FEWEST_FAMILIES = 20


def canonical_order(samples: pl.DataFrame) -> Ints:
    """A shuffled order that depends on the IDs alone, so that the order of rows changes nothing."""
    by_id = samples.select(pl.arg_sort_by("IID", "FID")).to_series().to_numpy().astype(np.int64)
    return np.random.default_rng(0).permutation(by_id)


def group_numbers(labels: pl.Series) -> Ints:
    """Groups numbered from 0 by first appearance. A sample without a label is on its own."""
    rows = labels.to_frame("label").with_row_index()
    first = (
        pl.when(pl.col("label").is_null()).then("index").otherwise(pl.min("index").over("label"))
    )
    return rows.select(first.rank("dense")).to_series().to_numpy().astype(np.int64) - 1


def look_like_families(groups: Ints) -> bool:
    sizes = np.bincount(groups)
    return len(sizes) >= FEWEST_FAMILIES and 4 * sizes.max() <= len(groups)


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
