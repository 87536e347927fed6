"""The work and tables of `pca`."""

import polars as pl

from slsgwas.analyses.annotation import with_genes
from slsgwas.analyses.cohort import DEFAULT_PCS, Filters, Pruning
from slsgwas.analyses.cohort.components import principal_components, prune
from slsgwas.analyses.cohort.filtering import autosomes
from slsgwas.analyses.cohort.prepare import apply_filters, load_with_structure
from slsgwas.analyses.frame import execute
from slsgwas.analyses.result import Result
from slsgwas.errors import UsageError
from slsgwas.io.inputs import Inputs
from slsgwas.io.output import Content
from slsgwas.io.tsv import tsv
from slsgwas.runtime.context import Context, Observer
from slsgwas.runtime.estimate import Plan
from slsgwas.runtime.run import Run
lazy from slsgwas.analyses.cohort.dry_run import reading


class PcaResult(Result):
    """The tables of `pca`.

    Attributes
    ----------
    eigenvec, eigenval, loadings
        Each sample's scores, each component's eigenvalue, and each pruned SNP's weights.
    """

    eigenvec: pl.DataFrame
    eigenval: pl.Series
    loadings: pl.DataFrame

    def files(self) -> dict[str, Content]:
        return {
            "eigenvec": self.eigenvec.rename({"FID": "#FID"}),
            "eigenval": tsv([self.eigenval.to_frame()], header=False),
            "loadings.tsv": self.loadings,
        }


def pca(
    inputs: Inputs,
    filters: Filters = Filters(),
    pruning: Pruning = Pruning(),
    run: Run = Run(),
    *,
    observer: Observer | None = None,
) -> PcaResult:
    """`inputs.n_pcs` principal components, or ten, of the listed autosomal SNPs that pass QC.

    Parameters
    ----------
    inputs, filters, pruning : Inputs, Filters, Pruning
    run : Run
    observer : Observer, optional

    Returns
    -------
    PcaResult
    """
    if inputs.n_pcs == 0:
        raise UsageError("`pca` needs --pcs of at least 1.")
    count, writes = inputs.n_pcs or DEFAULT_PCS, ["eigenvec", "eigenval", "loadings.tsv"]

    def work(context: Context) -> PcaResult | Plan:
        study = apply_filters(
            *load_with_structure(inputs, filters, context), filters, context
        ).study
        if context.dry_run:
            return reading(study, context, components=True)
        with context.stage("prune"):
            pruned = prune(autosomes(study), pruning, context)
        with context.stage("pca"):
            values, scores, loadings = principal_components(pruned, count, context)
        if len(values) < count:
            context.note(f"These genotypes hold only {len(values)} components.")
        context.note(f"Eigenvalues: {', '.join(f'{value:.4g}' for value in values)}.")
        return PcaResult(
            study.samples.select("FID", "IID", *scores),
            pl.Series("EIGENVALUE", values),
            with_genes(loadings, study),
        )

    return execute("pca", run, observer, [inputs, filters, pruning, {"pcs": count}], writes, work)
