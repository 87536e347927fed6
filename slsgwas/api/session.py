"""The frame around every command: its budget, its outputs and its record."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl
from threadpoolctl import threadpool_limits

from slsgwas import __version__
from slsgwas.api.dry_run import DryRun
from slsgwas.data.loaded import LoadedStudy
from slsgwas.data.output import Outputs
from slsgwas.errors import InputError, UsageError
from slsgwas.kernels.primitives import variant
from slsgwas.model.components import component_names, principal_components, prune
from slsgwas.runtime import budget, record
from slsgwas.runtime.checkpoints import Checkpoints
from slsgwas.runtime.context import Context, Observer
from slsgwas.runtime.executor import Threads
from slsgwas.settings.ancestry import Pruning
from slsgwas.settings.checks import File
from slsgwas.settings.running import Run
from slsgwas.settings.study import Filters, Inputs
from slsgwas.steps.load import check_trait, load
from slsgwas.steps.qc import QualityControl, quality_control


@dataclass(frozen=True)
class Session:
    """What a command works with."""

    context: Context
    outputs: Outputs
    # PREFIX.run.json. A command adds its own top-level keys.
    record: dict[str, Any]
    dry_run: DryRun | None = None

    def load_and_filter(
        self, inputs: Inputs, filters: Filters, *, need_trait: bool = False
    ) -> QualityControl:
        """Read and check the inputs, then apply QC. The result's `study` is what passed."""
        study = self.load(inputs, need_trait=need_trait)
        return self.filter(study, inputs, filters, need_trait=need_trait)

    def load(
        self, inputs: Inputs, *, need_trait: bool = False, ignore_trait: bool = False
    ) -> LoadedStudy:
        with self.context.stage("load"):
            study = load(inputs, self.context, need_trait=need_trait, ignore_trait=ignore_trait)
        if self.dry_run:
            self.dry_run.study = study
        return study

    def filter(
        self, study: LoadedStudy, inputs: Inputs, filters: Filters, *, need_trait: bool = False
    ) -> QualityControl:
        """Apply QC. Only a command that models the trait has a use for --pcs as covariates."""
        names = component_names(inputs.pcs or 0) if need_trait else []
        if clashes := [name for name in names if name in study.covariates.columns]:
            raise InputError(
                f"--pcs adds the covariate {clashes[0]}, which {inputs.covar} has too.\n"
                "Drop --pcs, or list the other covariates with --covar-name."
            )
        if self.dry_run:
            checked = self.dry_run.filter(study, filters, names)
        else:
            with self.context.stage("qc"):
                checked = quality_control(study, filters, self.context)
        if need_trait:
            check_trait(checked.study)
        if not names or self.dry_run:
            return checked
        with self.context.stage("pca"):
            return replace(checked, study=_with_components(checked, len(names), self.context))


def _with_components(checked: QualityControl, count: int, context: Context) -> LoadedStudy:
    pruned = prune(checked.all_autosomes(context), Pruning(), context)
    _, scores, loadings = principal_components(pruned, count, context)
    if scores.width < count:
        raise InputError(
            f"{pruned.samples.height:,} samples and {pruned.variants.height:,} pruned SNPs hold "
            f"only {scores.width} principal components.\nLower --pcs."
        )
    context.note(f"Added covariates: {', '.join(scores.columns)}.")
    covariates = pl.DataFrame([*checked.study.covariates, *scores])
    return replace(checked.study, covariates=covariates, loadings=loadings)


@contextmanager
def open_session(
    command: str,
    run: Run,
    observer: Observer | None,
    *,
    settings: Sequence[Any],
    reads: Sequence[File | None],
    writes: Sequence[str],
) -> Iterator[Session]:
    """Run a command, and publish its files only if the block ends without an error.

    `settings` are dataclasses or dicts to record. `reads` are the input files, which no output
    may replace. `writes` are the suffixes that the command may write: an old file of one that it
    does not write is deleted. A dry run raises DryRunFinished from the block's first long stage.
    """
    files = [Path(file) for file in reads if file is not None]
    outputs = Outputs(run.out, [*writes, "log", "run.json"], files)
    context = Context(
        executor=Threads(run.threads or budget.default_threads()),
        memory=run.memory * budget.MB if run.memory else budget.default_memory(),
        seed=run.seed,
        observer=observer or Observer(),
    )
    values: dict[str, Any] = {}
    for group in [*settings, run]:
        values |= group if isinstance(group, Mapping) else asdict(group)
    with ExitStack() as cleanup:
        cleanup.callback(outputs.discard)
        cluster = _use_cluster(command, run, context, cleanup)
        session = Session(
            context, outputs, record.begin(command, values, files, variant(), context)
        )
        if run.dry_run:
            dry_run = DryRun(command, settings, values, context)
            session = replace(session, outputs=Outputs(None, []), dry_run=dry_run)
            context.before_stage = dry_run.before_stage
        elif run.out is not None and (key := record.identity_of_work(session.record)):
            context.checkpoints = Checkpoints(_hidden(run.out, command, "checkpoint"), key)
        _introduce(command, cluster, context)
        with threadpool_limits(1, "blas"), context.stage("total"):
            yield session
            if session.dry_run:
                session.dry_run.finish()
        if context.checkpoints.resumed:
            context.note("Went on from the checkpoint of an earlier run that did not finish.")
        if outputs.paths:
            _publish(session)
        context.checkpoints.clear()


def _hidden(out: File, command: str, ending: str) -> Path:
    prefix = Path(out)
    return prefix.with_name(f".{prefix.name}.{command}.{ending}")


def _use_cluster(command: str, run: Run, context: Context, cleanup: ExitStack) -> str | None:
    """Give the context a cluster, if the run asks for one, and describe it."""
    if not (run.cluster or run.scheduler):
        return None
    try:
        from slsgwas.runtime.cluster import Cluster
    except ModuleNotFoundError as error:
        raise UsageError(
            f"--cluster and --scheduler need the cluster extra ({error}).\n"
            "In the folder of the slsgwas source, run: pip install '.[cluster]'"
        ) from None
    stem = None if run.out is None else _hidden(run.out, command, "cluster-")
    cluster = Cluster(run, context.executor.workers, context.memory, variant(), stem)
    cleanup.callback(cluster.close)
    if not run.dry_run:
        if run.scheduler:
            cluster.join()
        context.executor = cluster
    context.memory = cluster.memory
    return cluster.description


def _introduce(command: str, cluster: str | None, context: Context) -> None:
    threads = context.executor.workers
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


def _publish(session: Session) -> None:
    context, outputs, document = session.context, session.outputs, session.record
    written = [path for path in outputs.paths.values() if path in outputs.written]
    written += [outputs.paths["log"], outputs.paths["run.json"]]
    heading = [document["command_line"], f"Started {document['started']}."]
    ending = f"Wrote {', '.join(map(str, written))} in {context.seconds['total']:.1f} s."
    outputs.text("log", "\n".join([*heading, *context.log, ending, ""]))
    document |= record.measurements(context)
    document |= {"outputs": written, "previous": record.earlier_runs(outputs.paths["run.json"])}
    outputs.json("run.json", document)
    outputs.publish()
    context.note(ending)
