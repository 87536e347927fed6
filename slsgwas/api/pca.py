"""The `pca` command."""

from dataclasses import dataclass

import polars as pl

from slsgwas.api.session import open_session
from slsgwas.errors import UsageError
from slsgwas.model.components import principal_components, prune
from slsgwas.runtime.context import Observer
from slsgwas.settings.ancestry import DEFAULT_PCS, Pruning
from slsgwas.settings.running import Run
from slsgwas.settings.study import Filters, Inputs
from slsgwas.steps.qc import autosomes


@dataclass(frozen=True)
class PcaResult:
    """The tables of `pca`."""

    eigenvec: pl.DataFrame
    eigenval: pl.Series
    loadings: pl.DataFrame
    counts: dict[str, int]


def pca(
    inputs: Inputs,
    filters: Filters = Filters(),
    pruning: Pruning = Pruning(),
    run: Run = Run(),
    *,
    observer: Observer | None = None,
) -> PcaResult:
    """`inputs.pcs` principal components, or ten, of the listed autosomal SNPs that pass QC."""
    if inputs.pcs == 0:
        raise UsageError("`pca` needs --pcs of at least 1.")
    count = inputs.pcs or DEFAULT_PCS
    with open_session(
        "pca",
        run,
        observer,
        settings=[inputs, filters, pruning, {"pcs": count}],
        reads=inputs.files,
        writes=["eigenvec", "eigenval", "loadings.tsv"],
    ) as session:
        context, outputs = session.context, session.outputs
        study = session.load_and_filter(inputs, filters).study
        with context.stage("prune"):
            pruned = prune(autosomes(study), pruning, context)
        with context.stage("pca"):
            values, scores, loadings = principal_components(pruned, count, context, anonymous=False)
        if len(values) < count:
            context.note(f"These genotypes hold only {len(values)} components.")
        context.note(f"Eigenvalues: {', '.join(f'{value:.4g}' for value in values)}.")
        eigenvec = study.samples.select("FID", "IID", *scores)
        result = PcaResult(eigenvec, pl.Series("EIGENVALUE", values), loadings, context.counts)
        with context.stage("write"):
            outputs.table("eigenvec", eigenvec.rename({"FID": "#FID"}))
            outputs.table("eigenval", result.eigenval.to_frame(), header=False)
            outputs.table("loadings.tsv", loadings)
    return result
