"""Finding the pairs of predictors whose correlation passes a cutoff."""

import math
from itertools import pairwise
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from slsgwas.arrays import Floats, Ints
from slsgwas.data.matrix import Matrix
from slsgwas.data.variants import Edges
from slsgwas.kernels.graph import Graph
from slsgwas.runtime.pool import Pool

BYTES_AS_FOUND, BYTES_IN_GRAPH = 12, 16  # of an edge
SAMPLED_TILES = 48


class Tile(NamedTuple):
    """One task: the pairs between two runs of columns."""

    rows: slice
    columns: slice


def edge_cutoff(n_samples: int, edge_p: float, min_r: float) -> float:
    """The |r| that an edge must pass: Fisher's two-sided test at `edge_p`, and `min_r`."""
    quantile = -NormalDist().inv_cdf(edge_p / 2)
    return max(math.tanh(quantile / math.sqrt(n_samples - 3)) if n_samples > 3 else 1.0, min_r)


def edge_weights(r: Floats, power: float) -> Floats:
    """sgn(r) |r|^power."""
    weights: Floats = np.copysign(abs(r.astype(np.float64)) ** power, r).astype("f4")
    return weights


def network(genotypes: Matrix, ends: Ints, cutoff: float, power: float, pool: Pool) -> Graph:
    """The graph of `linked_pairs`, with `edge_weights`."""
    # The graph fills as the batches go, so only a window's edges are in both forms at once.
    both = min(2 * (ends - np.arange(len(ends))).max(initial=0) / max(len(ends), 1), 1)
    further = BYTES_IN_GRAPH - int((1 - both) * BYTES_AS_FOUND)
    batches = linked_pairs(genotypes, ends, cutoff, pool, further)
    for edges in batches:
        edges.values[:] = edge_weights(edges.values, power)
    return Graph.from_edges(len(ends), batches, pool.poll)


def correlations(genotypes: Matrix, left: Ints, right: Ints) -> Floats:
    """r for the listed pairs, or 0 where it is undefined."""
    step = max(2**23 // genotypes.n_samples, 1)
    parts = [np.empty(0, np.float32)]
    for start in range(0, len(left), step):
        pairs = np.stack([left[start : start + step], right[start : start + step]])
        ids, places = np.unique(pairs.ravel(), return_inverse=True)
        parts.append(genotypes.planes(ids).correlations(*places.reshape(2, -1)))
    return np.concatenate(parts)


def linked_pairs(
    genotypes: Matrix, ends: Ints, cutoff: float, pool: Pool, further: int = 0
) -> list[Edges]:
    """Batches of the pairs j < k < ends[j] with |r| above the cutoff. `ends` never falls.

    The caller is going to need `further` bytes for each.
    """
    room, found, shared = pool.room() // (BYTES_AS_FOUND + further), 0, (genotypes, ends, cutoff)

    def count(batches: dict[int, Edges]) -> None:
        nonlocal found
        found += sum(len(edges.left) for edges in batches.values())
        _require_edges(found, further, pool, "at least")

    tiles = _tiles(ends, side := int(np.clip(2**25 // genotypes.n_samples, 64, 768)))
    # A tile has up to three sides of columns, at five bits a call.
    at_once = min(pool.executor.workers * 3 * side, 2 * len(ends))
    pool.require(at_once * genotypes.n_samples * 5 // 8, "The search for LD")
    if (ends - np.arange(len(ends))).sum() > room and len(tiles) > 2 * SAMPLED_TILES:
        # Tiles on the diagonal hold most edges, so each kind is sampled by itself.
        estimate = 0.0
        for near in (True, False):
            kind = [tile for tile in tiles if (tile.rows.start == tile.columns.start) == near]
            sample = kind[:: len(kind) // SAMPLED_TILES + 1]
            sizes = pool.map(lambda tile: len(_search(shared, tile).left), sample)
            estimate += sum(sizes) * _area(kind) / max(_area(sample), 1)
        _require_edges(int(estimate), BYTES_AS_FOUND + further, pool, "about")
    return pool.over_blocks(_search, shared, tiles, "Finding LD", count)


def _search(shared: tuple[Matrix, Ints, float], tile: Tile) -> Edges:
    (genotypes, ends, cutoff), (rows, columns) = shared, tile
    others = genotypes.planes(columns)
    planes = others if rows.start == columns.start else genotypes.planes(rows)
    starts = np.maximum(np.arange(rows.start, rows.stop) + 1 - columns.start, 0)
    stops = np.minimum(ends[rows], columns.stop) - columns.start
    left, right, r = planes.linked(others, starts, stops, cutoff)
    return Edges(left + np.int32(rows.start), right + np.int32(columns.start), r)


def _tiles(ends: Ints, side: int) -> list[Tile]:
    tiles = []
    for start in range(0, len(ends), side):
        stop = min(start + side, len(ends))
        end = int(ends[stop - 1])
        # The tile on the diagonal takes in a short window's overhang too.
        cuts = [start, *range(stop + side, end, 2 * side), end]
        tiles += [Tile(slice(start, stop), slice(*run)) for run in pairwise(cuts)]
    return tiles


def _area(tiles: list[Tile]) -> int:
    return sum((a.stop - a.start) * (b.stop - b.start) for a, b in tiles)


def _require_edges(n_edges: int, each: int, pool: Pool, roughly: str) -> None:
    what = f"The network has {roughly} {n_edges:,} edges, which"
    pool.require(n_edges * each, what, "raise --min-r, narrow --window-kb or take fewer SNPs")
