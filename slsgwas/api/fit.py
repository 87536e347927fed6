"""The `fit` command."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from slsgwas.api.session import open_session
from slsgwas.data.loaded import LoadedStudy
from slsgwas.model import saved
from slsgwas.model.cohort import Cohort, sample_groups
from slsgwas.model.folds import canonical_order
from slsgwas.model.ld import genomic_order
from slsgwas.model.saved import SavedModel
from slsgwas.runtime.context import Context, Observer
from slsgwas.settings.models import Network, Tuning
from slsgwas.settings.study import Filters, Inputs, Run
from slsgwas.steps.fit import fit_cohort
from slsgwas.steps.load import sample_column
from slsgwas.steps.network import NetworkBuilder
from slsgwas.steps.summary import side_by_side

TABLES = ["selected.tsv", "loci.tsv", "selected-edges.tsv", "tuning.tsv"]


@dataclass(frozen=True)
class FitResult:
    """The tables of `fit`, its saved models, and each penalty's entry in run.json."""

    selected: pl.DataFrame
    loci: pl.DataFrame
    edges: pl.DataFrame
    tuning: pl.DataFrame
    fitted: pl.Series
    models: list[SavedModel]
    summary: dict[str, dict[str, Any]]
    counts: dict[str, int]


def fit(
    inputs: Inputs,
    filters: Filters = Filters(),
    network: Network = Network(),
    tuning: Tuning = Tuning(),
    run: Run = Run(),
    *,
    observer: Observer | None = None,
) -> FitResult:
    """Apply QC, build the network, and select SNPs jointly under each penalty."""
    with open_session(
        "fit",
        run,
        observer,
        settings=[inputs, filters, network, tuning],
        reads=[*inputs.files, network.network],
        writes=[*TABLES, "fitted.snplist", "model.json"],
    ) as session:
        context, outputs = session.context, session.outputs
        study = session.load_and_filter(inputs, filters, need_trait=True).study
        cohort = arrange(study, tuning.fold_groups, context)
        networks = NetworkBuilder(cohort.study, network, context)
        findings = fit_cohort(cohort, tuning, networks.logged, context)
        with context.stage("write"):
            selected, loci = zip(
                *(each.selected_and_loci(network.window_kb, context) for each in findings),
                strict=True,
            )
            result = FitResult(
                selected=pl.concat(selected),
                loci=pl.concat(loci),
                edges=pl.concat(each.edges(networks.among) for each in findings),
                tuning=pl.concat(each.tuning() for each in findings),
                fitted=findings[-1].study.variants.sort("ROW")["ID"],
                models=[each.saved() for each in findings],
                summary={each.penalty: each.summary() for each in findings},
                counts=context.counts,
            )
            tables = [result.selected, result.loci, result.edges, result.tuning]
            for suffix, table in zip(TABLES, tables, strict=True):
                outputs.table(suffix, table)
            outputs.table("fitted.snplist", result.fitted.to_frame(), header=False)
            outputs.json("model.json", saved.document(result.models))
        session.record["models"] = result.summary
        for line in side_by_side(findings, loci):
            context.note(line)
    return result


def arrange(study: LoadedStudy, fold_groups: str, context: Context) -> Cohort:
    """The study in the order that fits use, with its groups of related samples."""
    study = study.select(
        samples=canonical_order(study.samples), variants=genomic_order(study.variants)
    )
    rule = fold_groups.lower()
    column = None if rule in ("auto", "fid", "none") else sample_column(study, fold_groups)
    return Cohort(study, sample_groups(study.samples, rule, column, context), context)
