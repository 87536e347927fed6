"""Tables of variants: their order along the genome, and their windows."""

from typing import NamedTuple

import numpy as np
import polars as pl

from slsgwas.arrays import Floats, Ints

SITE = {"ID": pl.String, "CHROM": pl.String, "POS": pl.Int64, "A1": pl.String, "A2": pl.String}
CONTINUOUS = "continuous"  # the KIND of a matrix's column


class Edges(NamedTuple):
    """Pairs of variant rows with left < right (int32), and a value for each (float32)."""

    left: Ints
    right: Ints
    values: Floats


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
    places: Ints = (chromosomes.astype(np.int64) << 41) + positions
    return places
