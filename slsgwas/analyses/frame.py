"""The frame around every command: its budget, its outputs and its record."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
from threadpoolctl import threadpool_limits

from slsgwas import __version__
from slsgwas.analyses.result import Provenance, Result, stage
from slsgwas.errors import UsageError
from slsgwas.io.ownership import hidden
from slsgwas.kernels.primitives import variant
from slsgwas.options import Settings
from slsgwas.runtime import budget, memory
from slsgwas.runtime.checkpoints import Checkpoints
from slsgwas.runtime.context import Context, Observer
from slsgwas.runtime.estimate import DryRunFinished, Plan, require_start
from slsgwas.runtime.inputs import Unchanged
from slsgwas.runtime.pool import Pool
from slsgwas.runtime.record import begin, identity_of_work
from slsgwas.runtime.run import Run
from slsgwas.runtime.scratch import Scratch
from slsgwas.runtime.threads import Threads
lazy from slsgwas.runtime.cluster import Cluster

# The run of several traits, whose budget, cluster and memo each trait's own run uses.
OUTER = ContextVar[Context | None]("outer", default=None)


def execute[R: Result](
    command: str,
    run: Run,
    observer: Observer | None,
    settings: Sequence[Settings | Mapping[str, object]],
    writes: Sequence[str],
    work: Callable[[Context], R | Plan],
    reads: Sequence[Path] = (),
    clears: Sequence[str] = (),
) -> R:
    """Check the outputs, do the work, and publish the files only if it succeeds.

    `settings` are recorded. `writes` are the suffixes that this run is going to write, and
    `clears` those that only other settings would: see `Outputs`. No output may replace one of the
    settings' files, or of `reads`, and none of those may change. In a dry run, `work` returns
    a plan.
    """
    observer = observer or Observer()
    threads = Threads(budget.usable_threads(run.threads or budget.default_threads()))
    limit = run.memory * budget.MB if run.memory else budget.default_memory()
    context = Context(Pool(threads, limit, observer.progress), run.seed, observer, run.dry_run)
    if outer := OUTER.get():
        context.pool, context.memo = outer.pool, outer.memo
    files = [file for each in settings if isinstance(each, Settings) for file in each.files]
    values: dict[str, Any] = {}
    for group in [*settings, run]:
        values |= group if isinstance(group, Mapping) else vars(group)
    inputs = Unchanged([*files, *reads])
    context.record = begin(command, values, [*files, *reads], variant(), context)
    provenance = Provenance(context.record, context.log, writes, clears)
    outputs = None if run.out is None else provenance.outputs(run.out, overwrite=run.overwrite)
    with ExitStack() as cleanup:
        context.scratch = Scratch(hidden(outputs.prefix, "genotypes-") if outputs else None)
        if outputs and run.dry_run:
            outputs.check()
        elif outputs:
            cleanup.enter_context(outputs.claimed())
            context.scratch.remove_stale()
            if key := identity_of_work(context.record):
                folder = hidden(outputs.prefix, f"{command}.checkpoint")
                context.checkpoints = Checkpoints(folder, key)
        cleanup.callback(context.scratch.remove)
        cleanup.callback(threads.close)
        if not outer:
            cluster = _use_cluster(command, run, context, cleanup)
            flag = "--memory"
            if run.cluster == "local":
                limit, flag = context.memory, "--memory, which local workers share"
            cleanup.enter_context(memory.bounded(limit, threads.workers, flag))
            context.pool.executor.watch = inputs.watch
        context.record["memory_mb"] = context.memory // budget.MB
        _introduce(command, None if outer else cluster, context)
        try:
            if not outer:
                require_start(command, files, threads.workers)
            result = replace(_work(work, context), _provenance=provenance)
            memory.clear_the_way()
            ending = stage(result, outputs, context.pool) if outputs else []
        except Exception:
            inputs.check()  # a changed input can cause any other error
            raise
        inputs.check()
        if outputs:
            outputs.publish()
            for line in ending:
                observer.note(line)
        context.checkpoints.clear()
    return result


def _work[R: Result](work: Callable[[Context], R | Plan], context: Context) -> R:
    with threadpool_limits(1, "blas"), context.stage("total"):
        result = work(context)
    context.checkpoints.release()
    if isinstance(result, Plan):
        estimate = result.estimate(context.pool.executor.workers)
        context.note(*estimate.lines(context.memory))
        raise DryRunFinished(estimate, context.counts)
    if context.checkpoints.resumed:
        context.note("Went on from the checkpoint of an earlier run that did not finish.")
    context.record |= {
        "counts": context.counts,
        "seconds": {k: round(v, 6) for k, v in context.seconds.items()},
    }
    return result


def _use_cluster(command: str, run: Run, context: Context, cleanup: ExitStack) -> str | None:
    """Give the context a cluster, if the run asks for one, and describe it."""
    pool = context.pool
    if not (run.cluster or run.scheduler):
        return None
    try:
        start = Cluster
    except ImportError as error:
        raise UsageError(
            f"--cluster and --scheduler need the cluster extra ({error}).\n"
            "In the folder of the slsgwas source, run: pip install '.[cluster]'"
        ) from None
    stem = None if run.out is None else hidden(Path(run.out), f"{command}.cluster-")
    cluster = start(run, pool.executor.workers, pool.memory, variant(), stem)
    cleanup.callback(cluster.close)
    if not run.dry_run:
        if run.scheduler:
            cluster.join()
        pool = replace(pool, executor=cluster)
    context.pool = replace(pool, memory=cluster.memory)
    return cluster.description


def _introduce(command: str, cluster: str | None, context: Context) -> None:
    threads = context.pool.executor.workers
    context.note(
        f"slsgwas {__version__} {command}: threads {threads}, "
        f"memory {context.memory // budget.MB:,} MB, {variant()} kernels, seed {context.seed}."
    )
    if cluster:
        context.note(f"Cluster: {cluster}.")
    if pl.thread_pool_size() > threads:  # only from Python, where it was imported before the call
        context.note(
            f"polars has {pl.thread_pool_size()} threads of its own. To limit them, set "
            "POLARS_MAX_THREADS before importing it."
        )
