"""Runs paths side by side, so that one pass over the predictors serves many of them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import batched, chain, islice

import numpy as np

from slsgwas.data.predictors import WORK_PER_COLUMN, Predictors, Scan
from slsgwas.runtime.pool import Pool
from slsgwas.solver.path import Path

SCAN_BYTES = 40 * 2**20  # for the products of one pass
FEWEST_PER_PASS = 6  # vectors
GROWTH = 1.5  # of a working set in one step, as a rule at most


def run_paths(paths: Sequence[Path], pool: Pool, after_round: Callable[[], bool | None]) -> None:
    """Run until no path can go on, or until `after_round` returns True."""
    while running := [path for path in paths if path.runnable]:
        for batch in _batches(running, pool):
            _step_all(batch, pool)
        if after_round():
            return


def _step_all(paths: list[Path], pool: Pool) -> None:
    sharing = defaultdict(list)
    for path in paths:
        if path.unscanned:
            sharing[path.problem.predictors].append(path)

    def scan(predictors: Predictors) -> list[tuple[Path, list[Scan]]]:
        wanted = {path: path.unscanned for path in sharing[predictors]}
        found = iter(predictors.scan(list(chain(*wanted.values())), pool))
        return [(path, list(islice(found, len(each)))) for path, each in wanted.items()]

    scans = dict(chain.from_iterable(pool.map(scan, list(sharing))))
    longest_first = sorted(paths, key=lambda path: -len(path.working.ids))
    for group in batched(
        longest_first, len(paths) if _fit_together(paths, pool) else 1, strict=True
    ):
        pool.map(lambda path: path.step(scans.get(path, [])), group)


def _fit_together(paths: list[Path], pool: Pool) -> bool:
    """Whether there is room for the paths to step at once, with working sets that grow."""
    if min(pool.executor.workers, len(paths)) == 1:
        return True
    sets, copy = [path.working.ids for path in paths], paths[0].problem.predictors.copy_bytes
    work = min(pool.executor.workers, len(sets)) * max(map(len, sets)) * WORK_PER_COLUMN
    if GROWTH * (sum(map(len, sets)) * copy + work) <= pool.room():
        return True
    return pool.fits(GROWTH * (len(np.unique(np.concatenate(sets))) * copy + work))


def _batches(paths: list[Path], pool: Pool) -> list[list[Path]]:
    """Even groups whose scans fit in memory together."""
    each = max(4 * path.problem.predictors.n_columns for path in paths) + 1
    most = max(min(SCAN_BYTES, pool.room() // 2) // each, FEWEST_PER_PASS)
    most = max(most * len(paths) // sum(max(len(path.unscanned), 1) for path in paths), 1)
    size = -(-len(paths) // -(-len(paths) // most))
    return [paths[start : start + size] for start in range(0, len(paths), size)]
