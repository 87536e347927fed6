"""Weighted sums of a saved model's variants, in an order that the model alone fixes.

So a sample's sum is the same to the last bit in any cohort, with any labels and any threads.
"""

import numpy as np

from slsgwas.arrays import Floats
from slsgwas.data.genotypes import COPIES, Genotypes
from slsgwas.data.matrix import Matrix
from slsgwas.kernels.scores import add_values
from slsgwas.model.matching import Matches
from slsgwas.runtime.context import Context

ROWS_PER_TASK, ROWS_PER_CALL = 2**14, 2**9


def weighted_sum(
    data: Genotypes | Matrix, matches: Matches, slopes: Floats, missing: Floats, context: Context
) -> Floats:
    """Each sample's Σ slope × copies of the saved A1, where an unknown call adds `missing`."""
    found, rows = matches.found, matches.rows
    if isinstance(data, Matrix):
        total = np.zeros(data.n_samples)
        for j in range(len(rows)):
            terms = slopes[j] * (data.rows(rows[j : j + 1])[0] if found[j] else np.nan)
            total += np.where(np.isnan(terms), missing[j], terms)
        return total

    copies = np.where(matches.flips[:, None], 2 - COPIES, COPIES)
    values = np.where(
        np.isnan(copies) | ~found[:, None], missing[:, None], slopes[:, None] * copies
    )
    # Absent variants and the padding read any row, since all their codes have one value.
    padding = (0, -len(rows) % 4)
    values = np.pad(values, [padding, (0, 0)])
    addresses = data.addresses[np.pad(np.maximum(rows, 0), padding)]

    def add(first: int) -> Floats:
        totals = np.zeros(4 * data.row_bytes)
        for start in range(first, min(first + ROWS_PER_TASK, len(values)), ROWS_PER_CALL):
            part = slice(start, start + ROWS_PER_CALL)
            add_values(addresses[part], values[part], totals)
            data.release()
        return totals[data.samples]

    tasks = range(0, len(values), ROWS_PER_TASK)
    sums = context.map(add, tasks, "Scoring" if len(tasks) > 1 else None)
    return sum(sums, np.zeros(data.n_samples))
