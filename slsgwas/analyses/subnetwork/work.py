"""The work and tables of `subnetwork`."""

import polars as pl

from slsgwas.analyses.fit.summary import shared_table
from slsgwas.analyses.frame import execute
from slsgwas.analyses.result import Result, aligned
from slsgwas.analyses.subnetwork import Subnetwork
from slsgwas.analyses.subnetwork.targets import SelectedNetwork, find_targets
from slsgwas.data.models import PENALTIES, ModelId
from slsgwas.errors import InputError
from slsgwas.files import File
from slsgwas.io.graphml import graphml
from slsgwas.io.output import Content
from slsgwas.io.runs import FinishedRun
from slsgwas.runtime.context import Context, Observer
from slsgwas.runtime.estimate import Plan
from slsgwas.runtime.run import Run
lazy from slsgwas.analyses.fit.work import FitResult
lazy from slsgwas.analyses.result import finished_run

NODES, EDGES, SHARED = (f"subnetwork-{name}.tsv" for name in ("nodes", "edges", "shared"))
MODEL_COLUMNS = ["PENALTY", "SCREEN_TOP"]
SNP_COLUMNS = ["ID", "CHROM", "POS", "A1", "A2", "GENE"]
SOURCES = {
    "selected.tsv": [*MODEL_COLUMNS, *SNP_COLUMNS],
    "selected-edges.tsv": [*MODEL_COLUMNS, "ID_A", "ID_B"],
}


class SubnetworkResult(Result):
    """The tables of `subnetwork`.

    Attributes
    ----------
    nodes, edges, shared : DataFrame
        Every target's nodes and edges under every model, and which model selected which SNP.
    """

    nodes: pl.DataFrame
    edges: pl.DataFrame
    shared: pl.DataFrame
    _models: list[ModelId]

    def files(self) -> dict[str, Content]:
        graphs = {f"{model.name}.graphml": [_document(model, self)] for model in self._models}
        shared = {SHARED: self.shared} if len(graphs) > 1 else {}
        return {NODES: self.nodes, EDGES: self.edges, **shared, **graphs}


def outputs_of(fit: FinishedRun) -> list[str]:
    """The suffixes that the subnetworks of a fit have."""
    if not (names := [model.name for model in fit.models()]):
        raise InputError(f"{fit.path('selected.tsv')} names no model, and there is no tuning.tsv.")
    return [NODES, EDGES, *[SHARED] * (len(names) > 1), *(f"{name}.graphml" for name in names)]


def subnetwork(
    prefix: File | FitResult,
    around: Subnetwork = Subnetwork(),
    run: Run = Run(),
    *,
    observer: Observer | None = None,
) -> SubnetworkResult:
    """Cut each model's selected subnetwork around genes or SNPs out of a finished fit.

    Parameters
    ----------
    prefix : str, path or FitResult
    around : Subnetwork
    run : Run
    observer : Observer, optional

    Returns
    -------
    SubnetworkResult
    """
    fit = finished_run(prefix)
    reads = [fit.path(suffix) for suffix in SOURCES]

    def work(context: Context) -> SubnetworkResult | Plan:
        selected, edges = (fit.table(*source) for source in SOURCES.items())
        models, targets = fit.models(), find_targets(fit, selected, around, context)
        if context.dry_run:
            return Plan()
        names = [model.name for model in models]
        networks = {m: SelectedNetwork(m.rows(selected), m.rows(edges)) for m in models}
        parts = {
            (target, model): [
                table.select(pl.lit(target.name).alias("TARGET"), pl.all())
                for table in network.around(target.own, around.steps)
            ]
            for target in targets
            for model, network in networks.items()
        }
        nodes, links = map(pl.concat, zip(*parts.values(), strict=True))
        shared = shared_table([model.rows(selected) for model in models], names).join(
            nodes.select("TARGET", "ID").unique(maintain_order=True), on="ID", maintain_order="left"
        )
        order = {target.name: place for place, target in enumerate(targets)}
        shared = shared.sort(pl.col("TARGET").replace_strict(order), maintain_order=True)
        rows = [
            {
                "target": target.name,
                "model": model.name,
                "own SNPs": f"{snps.filter(DISTANCE=0).height:,}",
                "SNPs": f"{snps.height:,}",
                "edges": f"{pairs.height:,}",
            }
            for (target, model), (snps, pairs) in parts.items()
        ]
        context.note(*aligned(rows))
        return SubnetworkResult(nodes, links, shared.select("TARGET", pl.exclude("TARGET")), models)

    given = {"fit": fit.prefix}, around
    clears = [SHARED, *(f"{name}.graphml" for name in PENALTIES)]
    return execute("subnetwork", run, observer, given, outputs_of(fit), work, reads, clears)


def _document(model: ModelId, result: SubnetworkResult) -> bytes:
    """One graph of all the model's subnetworks, in which each SNP appears once."""
    edges = model.rows(result.edges).drop("TARGET", *MODEL_COLUMNS).unique(maintain_order=True)
    nodes = model.rows(result.nodes).drop("DEGREE", *MODEL_COLUMNS)
    nodes = nodes.group_by("ID", maintain_order=True).agg(
        pl.exclude("TARGET", "DISTANCE").first(), pl.col("TARGET").str.join(","), pl.min("DISTANCE")
    )
    return graphml(model.name, nodes, edges)
