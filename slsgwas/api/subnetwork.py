"""The `subnetwork` command."""

import difflib
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import polars as pl

from slsgwas.api.session import open_session
from slsgwas.data.graphml import graphml
from slsgwas.data.runs import FinishedRun, Model
from slsgwas.errors import InputError
from slsgwas.runtime.context import Context, Observer
from slsgwas.settings.checks import File
from slsgwas.settings.genes import Subnetwork
from slsgwas.settings.models import PENALTIES
from slsgwas.settings.running import Run
from slsgwas.steps.subnetwork import SelectedNetwork, Target, selected_genes
from slsgwas.steps.summary import aligned, shared_table

NODES, EDGES, SHARED = (f"subnetwork-{name}.tsv" for name in ("nodes", "edges", "shared"))
MODEL_COLUMNS = ["PENALTY", "SCREEN_TOP"]
SNP_COLUMNS = ["ID", "CHROM", "POS", "A1", "A2", "GENE"]


@dataclass(frozen=True)
class SubnetworkResult:
    """Every target's nodes and edges under every model, and which model selected which SNP."""

    nodes: pl.DataFrame
    edges: pl.DataFrame
    shared: pl.DataFrame


def subnetwork(
    prefix: File,
    around: Subnetwork = Subnetwork(),
    run: Run = Run(),
    *,
    observer: Observer | None = None,
) -> SubnetworkResult:
    """Cut each model's selected subnetwork around genes or SNPs out of a finished fit."""
    fit = FinishedRun.at(prefix)
    selected = fit.table("selected.tsv", [*MODEL_COLUMNS, *SNP_COLUMNS])
    edges = fit.table("selected-edges.tsv", [*MODEL_COLUMNS, "ID_A", "ID_B"])
    if not (models := fit.models()):
        raise InputError(f"{fit.path('selected.tsv')} names no model, and there is no tuning.tsv.")
    names = [model.name for model in models]
    with open_session(
        "subnetwork",
        run,
        observer,
        settings=[{"fit": fit.prefix}, around],
        reads=[fit.path("selected.tsv"), fit.path("selected-edges.tsv")],
        writes=[NODES, EDGES, SHARED, *dict.fromkeys(f"{n}.graphml" for n in [*names, *PENALTIES])],
    ) as session:
        context, outputs = session.context, session.outputs
        targets = find_targets(fit, selected, around, context)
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
        result = SubnetworkResult(nodes, links, shared.select("TARGET", pl.exclude("TARGET")))
        outputs.table(NODES, nodes)
        outputs.table(EDGES, links)
        if len(models) > 1:
            outputs.table(SHARED, result.shared)
        for model in models:
            outputs.binary(f"{model.name}.graphml", [_document(model, result)])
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
        for line in aligned(rows):
            context.note(line)
    return result


def _document(model: Model, result: SubnetworkResult) -> bytes:
    """One graph of all the model's subnetworks, in which each SNP appears once."""
    edges = model.rows(result.edges).drop("TARGET", *MODEL_COLUMNS).unique(maintain_order=True)
    nodes = model.rows(result.nodes).drop("DEGREE", *MODEL_COLUMNS)
    nodes = nodes.group_by("ID", maintain_order=True).agg(
        pl.exclude("TARGET", "DISTANCE").first(), pl.col("TARGET").str.join(","), pl.min("DISTANCE")
    )
    return graphml(model.name, nodes, edges)


def find_targets(
    fit: FinishedRun, selected: pl.DataFrame, around: Subnetwork, context: Context
) -> list[Target]:
    """The genes and SNPs asked for, checked against the fit. With none, the whole network."""
    genes, snps = selected_genes(selected), set(selected["ID"])
    if around.gene and not genes:
        record = fit.record("fit")
        if not (record.get("counts", {}).get("genes") if record else selected.is_empty()):
            raise InputError(
                f"{fit.path('selected.tsv')} has no gene names.\n"
                "Run fit again with --genes FILE, or name SNPs with --snp."
            )
    listed = around.snp and fit.has("fitted.snplist")
    offered = snps.union(fit.words("fitted.snplist") if listed else [])
    targets = [Target(name, "gene") for name in _names(around.gene, genes)]
    targets += [Target(name, "snp") for name in _names(around.snp, offered)]
    for name, kind in targets:
        if kind == "snp" and listed and name not in offered:
            raise InputError(
                f"{name} is not in {fit.path('fitted.snplist')}, so the fit never had it.\n"
                "Check the ID, and the fit's QC, subsets and screening."
            )
        if kind == "snp" and name not in snps:
            context.note(f"No model selected {name}.")
        elif kind == "gene" and name not in genes:
            by_case = {gene.upper(): gene for gene in genes}
            near = [by_case[each] for each in difflib.get_close_matches(name.upper(), by_case)]
            hint = f" Similar names that have one: {', '.join(near)}." if near else ""
            context.note(f"No model selected a SNP in a gene named {name}.{hint}")
    return targets or [Target("all", "all")]


def _names(given: Iterable[str], known: Collection[str]) -> list[str]:
    """Each value is a known name, which may hold a comma, or else a comma list."""
    names = (name for value in given for name in ([value] if value in known else value.split(",")))
    return list(dict.fromkeys(filter(None, map(str.strip, names))))
