"""The `fit` command."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from slsgwas.api.cohort import arrange
from slsgwas.api.session import open_session
from slsgwas.model import saved
from slsgwas.model.saved import SavedModel
from slsgwas.runtime.context import Observer
from slsgwas.settings.models import Network, Screening, Tuning
from slsgwas.settings.study import Filters, Inputs, Run
from slsgwas.steps.fit import fit_cohort
from slsgwas.steps.network import NetworkBuilder
from slsgwas.steps.summary import shared_table, side_by_side

TABLES = ["selected.tsv", "loci.tsv", "selected-edges.tsv", "tuning.tsv"]


@dataclass(frozen=True)
class FitResult:
    """The tables of `fit`, its saved models, and each penalty's entry in run.json."""

    selected: pl.DataFrame
    loci: pl.DataFrame
    edges: pl.DataFrame
    tuning: pl.DataFrame
    shared: pl.DataFrame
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
    screening: Screening = Screening(),
    observer: Observer | None = None,
) -> FitResult:
    """Apply QC, build the network, and select SNPs jointly under each penalty."""
    with open_session(
        "fit",
        run,
        observer,
        settings=[inputs, filters, network, tuning, screening],
        reads=[*inputs.files, network.network, tuning.validation],
        writes=[*TABLES, "shared.tsv", "fitted.snplist", "model.json"],
    ) as session:
        context, outputs = session.context, session.outputs
        study = session.load_and_filter(inputs, filters, need_trait=True).study
        cohort = arrange(study, tuning.fold_groups, context, tuning.validation, inputs.id_column)
        networks = NetworkBuilder(cohort.training_study(), network, context)
        findings = fit_cohort(cohort, tuning, screening, networks.logged, context)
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
                shared=shared_table(selected, [each.name for each in findings]),
                fitted=findings[-1].study.variants.sort("ROW")["ID"],
                models=[each.saved() for each in findings],
                summary={each.penalty: each.summary() for each in findings},
                counts=context.counts,
            )
            tables = [result.selected, result.loci, result.edges, result.tuning]
            for suffix, table in zip(TABLES, tables, strict=True):
                outputs.table(suffix, table)
            if len(findings) > 1:
                outputs.table("shared.tsv", result.shared)
            outputs.table("fitted.snplist", result.fitted.to_frame(), header=False)
            outputs.text("model.json", saved.text(result.models))
        session.record["models"] = result.summary
        session.record["all_models"] = {each.name: each.summary() for each in findings}
        for line in side_by_side(findings, loci):
            context.note(line)
    return result
