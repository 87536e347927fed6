"""Finding the pairs of predictors whose correlation passes a cutoff."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from slsgwas.arrays import Floats, Ints
from slsgwas.data.edges import Edges
from slsgwas.data.genotypes import Genotypes
from slsgwas.data.matrix import Matrix
from slsgwas.errors import InputError
from slsgwas.kernels.ld import Planes
from slsgwas.model.dense import DensePlanes
from slsgwas.runtime.budget import MB
from slsgwas.runtime.context import Context

BYTES_PER_EDGE = 28  # as found, and then twice in the symmetric graph
SAMPLED_TILES = 48


class Tile(NamedTuple):
    """One task: the pairs between two runs of columns."""

    rows: slice
    columns: slice


def genomic_order(variants: pl.DataFrame) -> Ints:
    """Rows by chromosome, in order of first appearance, and then by position."""
    runs = variants["CHROM"].rle().struct.unnest()
    rank = {name: i for i, name in enumerate(runs["value"].unique(maintain_order=True))}
    chromosomes = np.repeat([rank[name] for name in runs["value"]], runs["len"].to_numpy())
    return np.argsort(_places(chromosomes, variants), kind="stable")


def window_ends(variants: pl.DataFrame, window_kb: float) -> Ints:
    """For variants in genomic order, the row just past the last one within each one's window."""
    places = _places(variants["CHROM"].rle_id().to_numpy(), variants)
    ends: Ints = places.searchsorted(places + int(min(1000 * window_kb + 1e-6, 2**40)), "right")
    return ends


def _places(chromosomes: Ints, variants: pl.DataFrame) -> Ints:
    """Positions on one line, with the chromosomes further apart than any window."""
    positions: Ints = variants["POS"].to_numpy().clip(max=2**40 - 1)
    return (chromosomes.astype(np.int64) << 41) + positions


def correlations(genotypes: Genotypes | Matrix, left: Ints, right: Ints) -> Floats:
    """r for the listed pairs, or 0 where it is undefined."""
    step = max(2**23 // genotypes.n_samples, 1)
    parts = [np.empty(0, np.float32)]
    for start in range(0, len(left), step):
        pairs = np.stack([left[start : start + step], right[start : start + step]])
        ids, places = np.unique(pairs.ravel(), return_inverse=True)
        parts.append(_planes(genotypes, ids).correlations(*places.reshape(2, -1)))
    return np.concatenate(parts)


def _planes(genotypes: Genotypes | Matrix, rows: slice | Ints) -> Any:
    """Some columns in the form that correlates them fastest."""
    if isinstance(genotypes, Matrix):
        return DensePlanes(genotypes.rows(rows))
    planes = Planes(genotypes.addresses[rows], genotypes.mask(), genotypes.n_samples)
    genotypes.release()
    return planes


def linked_pairs(
    genotypes: Genotypes | Matrix, ends: Ints, cutoff: float, context: Context
) -> list[Edges]:
    """Batches of the pairs j < k < ends[j] with |r| above the cutoff. `ends` never falls."""
    room, found, shared = context.memory // BYTES_PER_EDGE, 0, (genotypes, ends, cutoff)

    def count(edges: Edges) -> None:
        nonlocal found
        found += len(edges.left)
        _check_room(found, context, "more than")

    tiles = _tiles(ends, side=int(np.clip(2**25 // genotypes.n_samples, 64, 768)))
    if (ends - np.arange(len(ends))).sum() > room and len(tiles) > 2 * SAMPLED_TILES:
        # Tiles on the diagonal hold most edges, so each kind is sampled by itself.
        estimate = 0.0
        for near in (True, False):
            kind = [tile for tile in tiles if (tile.rows.start == tile.columns.start) == near]
            sample = kind[:: len(kind) // SAMPLED_TILES + 1]
            sizes = context.map(lambda tile: len(_search(shared, tile).left), sample)
            estimate += sum(sizes) * _area(kind) / max(_area(sample), 1)
        _check_room(int(estimate), context, "about")
    return context.over_blocks(_search, shared, tiles, "Finding LD", count)


def _search(shared: tuple[Genotypes | Matrix, Ints, float], tile: Tile) -> Edges:
    (genotypes, ends, cutoff), (rows, columns) = shared, tile
    others = _planes(genotypes, columns)
    planes = others if rows.start == columns.start else _planes(genotypes, rows)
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


def _check_room(n_edges: int, context: Context, roughly: str) -> None:
    if n_edges * BYTES_PER_EDGE > context.memory:
        raise InputError(
            f"The network has {roughly} {n_edges:,} edges, which need "
            f"{n_edges * BYTES_PER_EDGE // MB + 1:,} MB; the budget is {context.memory // MB:,} MB."
            "\nRaise --min-r or --memory, narrow --window-kb, or take fewer SNPs."
        )
