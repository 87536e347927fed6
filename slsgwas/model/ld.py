"""Finding the pairs of predictors whose correlation passes a cutoff."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl

from slsgwas.arrays import Floats, Ints
from slsgwas.data.genotypes import Genotypes
from slsgwas.kernels.ld import Planes
from slsgwas.runtime.context import Context


class Edges(NamedTuple):
    """Pairs of columns with left < right, and a value for each."""

    left: Ints
    right: Ints
    values: Floats


class Tile(NamedTuple):
    """One task: the pairs between two runs of columns."""

    rows: slice
    columns: slice


def genomic_order(variants: pl.DataFrame) -> Ints:
    """Rows by chromosome, in order of first appearance, and then by position."""
    order = variants.select("CHROM", "POS").with_row_index("ROW")
    order = order.sort(pl.col("ROW").min().over("CHROM"), "POS", "ROW")
    return order["ROW"].to_numpy().astype(np.int64)


def window_ends(variants: pl.DataFrame, window_kb: float) -> Ints:
    """For variants in genomic order, the row just past the last one within each one's window."""
    chromosomes = variants["CHROM"].rle_id().to_numpy().astype(np.int64)
    places = (chromosomes << 42) + variants["POS"].to_numpy()
    return places.searchsorted(places + int(min(1000 * window_kb + 1e-6, 2**41)), side="right")


class PairSearch:
    """Tests each column j against the later ones before `ends[j]`, which never falls."""

    def __init__(self, genotypes: Genotypes, ends: Ints, cutoff: float) -> None:
        self._genotypes, self._ends, self._cutoff = genotypes, ends, cutoff
        self._mask = genotypes.mask()
        self.n_pairs = int((ends - np.arange(1, len(ends) + 1)).sum())
        side = int(np.clip(2**25 // genotypes.length, 64, 768))
        self.tiles = []
        for start in range(0, len(ends), side):
            stop = min(start + side, len(ends))
            # The tile on the diagonal takes in a short window's overhang too.
            cuts = [start, *range(stop + side, ends[stop - 1], 2 * side), int(ends[stop - 1])]
            self.tiles += [Tile(slice(start, stop), slice(*run)) for run in zip(cuts, cuts[1:])]

    def _planes(self, rows: slice) -> Planes:
        planes = Planes(self._genotypes.addresses[rows], self._mask, self._genotypes.n_samples)
        self._genotypes.release()
        return planes

    def search(self, tile: Tile) -> Edges:
        """The tile's pairs with |r| above the cutoff."""
        rows, columns = tile
        others = self._planes(columns)
        planes = others if rows.start == columns.start else self._planes(rows)
        starts = np.maximum(np.arange(rows.start, rows.stop) + 1 - columns.start, 0)
        stops = np.minimum(self._ends[rows], columns.stop) - columns.start
        left, right, r = planes.linked(others, starts, stops, self._cutoff)
        return Edges(left + np.int32(rows.start), right + np.int32(columns.start), r)
