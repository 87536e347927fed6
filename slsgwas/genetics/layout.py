"""How the genome is cut up for the association test."""

from typing import NamedTuple, Self

import numpy as np

from slsgwas.arrays import Bools, Ints

MOST_BLOCKS = 40
FEWEST_CHROMOSOMES, SEGMENTS = 5, 20


class Layout(NamedTuple):
    """For SNPs in genomic order.

    A block's leads are fitted together. It is a chromosome, or a run of small scaffolds. A
    segment's SNPs are tested with one range of the pruned SNPs left out of K.
    """

    chromosomes: Ints  # of each SNP
    blocks: list[Ints]  # their SNPs
    on_x: list[bool]  # for each block
    segments: Ints  # of each SNP, rising
    left_out: Ints  # segments × (start, stop)

    @classmethod
    def of(cls, chromosomes: Ints, positions: Ints, on_x: Bools, pruned: tuple[Ints, Ints]) -> Self:
        """`pruned` has the chromosomes, in rising order, and the positions of the SNPs of K."""
        count, starts = len(chromosomes), np.flatnonzero(np.diff(chromosomes, prepend=-1))
        if len(starts) > MOST_BLOCKS:
            changes = np.diff(starts * MOST_BLOCKS // count, prepend=-1) | np.diff(
                on_x[starts], prepend=False
            )
            starts = starts[changes > 0]
        stops = np.append(starts[1:], count)
        blocks: list[Ints] = list(map(np.arange, starts, stops, strict=True))
        own, size = pruned[0], len(pruned[0])
        segments = np.repeat(np.arange(len(starts)), stops - starts)
        # A chromosome that K lacks, such as X, has a higher number than all of K's.
        known = np.where(chromosomes <= own.max(initial=-1), chromosomes, -1)
        first = own.searchsorted(np.minimum.reduceat(chromosomes, starts))
        last = own.searchsorted(np.maximum.reduceat(known, starts), "right")
        left_out = np.column_stack([first, np.maximum(first, last)])
        if size and (
            len(np.unique(own)) < FEWEST_CHROMOSOMES or 2 * np.diff(left_out).max() > size
        ):
            # Too little would be left of K, so only a stretch and the two beside it are left out.
            keys = [(a.astype(np.int64) << 41) + b for a, b in (pruned, (chromosomes, positions))]
            nearest = (keys[0].searchsorted(keys[1]) + keys[0].searchsorted(keys[1], "right")) // 2
            stretches = nearest.clip(max=size - 1) * SEGMENTS // size
            _, firsts, segments = np.unique(segments * SEGMENTS + stretches, True, True)
            left_out = ((stretches[firsts, None] + [-1, 2]) * size // SEGMENTS).clip(0, size)
        return cls(chromosomes, blocks, on_x[starts].tolist(), segments, left_out)
