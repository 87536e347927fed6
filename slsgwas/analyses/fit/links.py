"""The edges of the network that act on a model's SNPs."""

from collections.abc import Iterator, Sequence

import numpy as np

from slsgwas.analyses.fit.models import FittedModel
from slsgwas.arrays import Ints
from slsgwas.data.variants import Edges

MOST_EDGES = 500


def network_links(models: Sequence[FittedModel], rows: Ints) -> Iterator[tuple[int | None, Edges]]:
    """Each network model's screening size, and its heaviest edges among some rows of the cohort.

    At least one end of each edge is a SNP of the model. Ends are rows of the cohort.
    """
    for model in models:
        if model.id.penalty != "network" or (network := model.problem.network) is None:
            continue
        first, last = model.rows.searchsorted([rows[0], rows[-1] + 1])
        inside = first + np.flatnonzero(np.isin(model.rows[first:last], rows))
        if not len(own := np.intersect1d(model.tuned.chosen.fit.ids, inside)):
            continue
        left, right, weights = network.induced(inside).edges()
        left, right = inside[left], inside[right]
        touching = np.flatnonzero(np.isin(left, own) | np.isin(right, own))
        kept = np.sort(touching[np.argsort(-abs(weights[touching]), kind="stable")[:MOST_EDGES]])
        ends = model.rows[left[kept]], model.rows[right[kept]]
        yield model.id.screen_top, Edges(*ends, weights[kept])
