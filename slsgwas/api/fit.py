"""The `fit` command."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from slsgwas.api.cohort import arrange
from slsgwas.api.holdout import set_aside
from slsgwas.api.session import open_session
from slsgwas.data.loaded import LoadedStudy
from slsgwas.model import saved
from slsgwas.model.findings import Finding
from slsgwas.model.panel import SITE
from slsgwas.model.saved import SavedModel
from slsgwas.runtime.context import Observer
from slsgwas.settings.models import Network, Screening, Tuning
from slsgwas.settings.running import Run
from slsgwas.settings.saved import Holdout
from slsgwas.settings.study import Filters, Inputs
from slsgwas.steps.fit import fit_cohort
from slsgwas.steps.holdout import SUFFIXES, HoldoutResult, assess
from slsgwas.steps.network import NetworkBuilder
from slsgwas.steps.summary import holdout_lines, shared_table, side_by_side, withheld_levels

TABLES = ["selected.tsv", "loci.tsv", "selected-edges.tsv", "tuning.tsv"]
DETAILS = ["shared.tsv", "path.tsv", "marginal.tsv", "screened.tsv", "fitted-pcs.tsv"]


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
    holdout: HoldoutResult | None = None


def fit(
    inputs: Inputs,
    filters: Filters = Filters(),
    network: Network = Network(),
    tuning: Tuning = Tuning(),
    run: Run = Run(),
    *,
    screening: Screening = Screening(),
    holdout: Holdout = Holdout(),
    observer: Observer | None = None,
) -> FitResult:
    """Apply QC, build the network, and select SNPs jointly under each penalty."""
    with open_session(
        "fit",
        run,
        observer,
        settings=[inputs, filters, network, tuning, screening, holdout],
        reads=[*inputs.files, network.network, tuning.validation],
        writes=[*TABLES, *DETAILS, "fitted.snplist", "model.json", *SUFFIXES.values()],
    ) as session:
        context, outputs = session.context, session.outputs
        study, held, groups = session.load(inputs, need_trait=True), None, tuning.fold_groups
        if holdout.holdout:
            study, held, groups = set_aside(
                study, holdout.holdout, inputs, filters, tuning, context
            )
        study = session.filter(study, inputs, filters, need_trait=True).study
        cohort = arrange(study, groups, context, tuning.validation, inputs.id_column)
        networks = NetworkBuilder(cohort.training_study(), network, context)
        findings = fit_cohort(cohort, tuning, screening, networks.logged, context)
        models, tested = [each.saved(study, sex_from_fam=inputs.sex) for each in findings], None
        for line in withheld_levels(models[0], study.covariates):
            context.note(line)
        summaries = {each.name: each.summary() for each in findings}
        if held:
            with context.stage("holdout"):
                tested = assess(models, cohort, held, context)
            for name, summary in summaries.items():
                summary["holdout"] = tested.summary[name]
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
                fitted=findings[-1].study.variants.select("ID", "ROW").sort("ROW")["ID"],
                models=models,
                summary={each.penalty: summaries[each.name] for each in findings},
                counts=context.counts,
                holdout=tested,
            )
            tables = [result.selected, result.loci, result.edges, result.tuning]
            for suffix, table in zip(TABLES, tables, strict=True):
                outputs.table(suffix, table)
            if len(findings) > 1:
                outputs.table("shared.tsv", result.shared)
            for suffix, table in _details(findings, study, screening) if outputs.paths else []:
                outputs.table(suffix, table)
            outputs.table("fitted.snplist", result.fitted.to_frame(), header=False)
            outputs.binary("model.json", saved.pieces(result.models))
            for name, suffix in SUFFIXES.items():
                if tested and getattr(tested, name) is not None:
                    outputs.table(suffix, getattr(tested, name))
        session.record["models"] = result.summary
        session.record["all_models"] = summaries
        for line in side_by_side(findings, loci):
            context.note(line)
        for line in holdout_lines(tested.summary, tested.accuracy["N"][0]) if tested else []:
            context.note(line)
    return result


def _details(
    findings: list[Finding], study: LoadedStudy, screening: Screening
) -> Iterator[tuple[str, pl.DataFrame]]:
    """The tables behind a report's figures."""
    yield "path.tsv", pl.concat(each.path() for each in findings)
    yield "marginal.tsv", findings[0].marginal()
    if screening.active:
        by_size = {each.screen_top: each for each in findings}
        yield "screened.tsv", pl.concat(each.screened() for each in by_size.values())
    if study.loadings is not None and study.trait:
        samples = study.samples.select("FID", "IID", TRAIT=study.trait.values)
        names = study.loadings.drop(*SITE, "MEAN").columns
        yield "fitted-pcs.tsv", samples.hstack(study.covariates.select(names))
