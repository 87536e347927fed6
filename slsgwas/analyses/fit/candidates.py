"""The predictors and network offered to each training set, with or without screening."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from slsgwas.analyses.cohort.cohort import Cohort
from slsgwas.analyses.fit import Screening
from slsgwas.arrays import Ints
from slsgwas.data.predictors import Predictors
from slsgwas.data.study import Study
from slsgwas.kernels.graph import Graph
from slsgwas.runtime.context import Context
from slsgwas.solver.null_model import NullModel
from slsgwas.solver.path import Problem

type NetworkOf = Callable[[Study], Graph]


@dataclass(frozen=True)
class Candidates:
    """`rows` gives each of the problem's columns as a variant of the cohort."""

    rows: Ints
    problem: Problem


def candidates(
    cohort: Cohort,
    predictors: Predictors,
    null_models: Sequence[NullModel],
    screening: Screening,
    network_of: NetworkOf,
    needs_network: bool,
    context: Context,
) -> dict[int | None, list[Candidates]]:
    """For each screening size, rising, the candidates of each null model's training set.

    A training set is screened by its own samples alone. `predictors` covers all of the cohort.
    """
    priority, everything = cohort.study.variants["ROW"].to_numpy(), np.arange(predictors.n_columns)
    if not screening.active:
        network = network_of(cohort.training_study()) if needs_network else None
        return {
            None: [Candidates(everything, Problem(predictors, network, priority))]
            * len(null_models)
        }

    cohort.note_x(context)
    chosen: dict[int | None, list[Ints]] = {size: [] for size in screening.sizes} or {None: []}
    with (
        context.stage("screen"),
        context.pool.progress("Screening training sets", len(null_models)) as advance,
    ):
        for number, null in enumerate(null_models):
            if (best := context.checkpoints.load(f"screen {number}")) is None:
                tests = cohort.wald_tests(predictors, null, context.pool)
                best = {size: tests.best(size, screening.screen_p, priority) for size in chosen}
                context.checkpoints.offer(f"screen {number}", best)
            for size, each in chosen.items():
                each.append(best[size])
            advance(1)

    # One network covers every candidate, and each training set takes its part.
    covered, network = everything, None
    if not screening.screen_neighbours:
        covered = np.unique(np.concatenate([rows for each in chosen.values() for rows in each]))
    if needs_network or screening.screen_neighbours:
        network = network_of(cohort.training_study(covered))

    def offer(rows: Ints) -> Candidates:
        if network and screening.screen_neighbours:
            rows = np.union1d(rows, network.neighbours_of(rows))
        own = network.induced(covered.searchsorted(rows)) if network else None
        return Candidates(rows, Problem(cohort.predictors(context.pool, rows), own, priority[rows]))

    return {size: list(map(offer, each)) for size, each in chosen.items()}
