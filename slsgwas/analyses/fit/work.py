"""The work and tables of `fit`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from slsgwas.analyses.annotation import with_genes
from slsgwas.analyses.cohort import Filters
from slsgwas.analyses.cohort.cohort import arrange
from slsgwas.analyses.cohort.loaded import LoadedStudy
from slsgwas.analyses.cohort.prepare import load_with_structure, ready_to_model
from slsgwas.analyses.fit import Holdout, Screening, Tuning
from slsgwas.analyses.fit.holdout import SUFFIXES, HoldoutResult, assess, set_aside
from slsgwas.analyses.fit.links import network_links
from slsgwas.analyses.fit.models import FittedModel, fit_cohort
from slsgwas.analyses.fit.summary import closing_lines, shared_table, withheld_levels
from slsgwas.analyses.fit.tuning import penalties_of
from slsgwas.analyses.frame import execute
from slsgwas.analyses.network import Network
from slsgwas.analyses.network.builder import NetworkBuilder
from slsgwas.analyses.result import Result
from slsgwas.analyses.screen.findings import Findings, find_signals
from slsgwas.analyses.screen.regions import region_table
from slsgwas.analyses.screen.samples import component_table
from slsgwas.analyses.traits import for_each_trait
from slsgwas.data.models import BLEND
from slsgwas.errors import UsageError
from slsgwas.genetics.matching import reference_variants
from slsgwas.io.inputs import Inputs
from slsgwas.io.model_file import Panel, SavedModel, encode
from slsgwas.io.output import Content
from slsgwas.io.tsv import tsv
from slsgwas.runtime.context import Context, Observer
from slsgwas.runtime.estimate import Plan
from slsgwas.runtime.run import Run
lazy from slsgwas.analyses.cohort.dry_run import reading
lazy from slsgwas.analyses.fit.blend import blend
lazy from slsgwas.analyses.fit.plan import with_paths, with_screening

TABLES = {
    "signals": "signals.tsv",
    "credible": "credible.tsv",
    "effects": "effects.tsv",
    "selected": "selected.tsv",
    "loci": "loci.tsv",
    "edges": "selected-edges.tsv",
    "tuning": "tuning.tsv",
}
DETAILS = ["shared.tsv", "path.tsv", "marginal.tsv", "screened.tsv", "fitted-pcs.tsv"]
DETAILS += ["regions.tsv"]
WRITES = [*TABLES.values(), *DETAILS, "fitted.snplist", "model.json", *SUFFIXES.values()]


class FitResult(Result):
    """The tables and models of `fit`. `predict`, `export` and `report` take it as it is.

    Attributes
    ----------
    signals, credible : DataFrame
        The independent signals, strongest first, and the SNPs of their credible sets.
    selected, loci, edges : DataFrame
        Each model's SNPs that tag a signal, by locus, and the edges among them.
    effects, tuning, shared : DataFrame
        Every non-zero effect, the tuning points, and which model selected which SNP.
    fitted : Series
        The IDs offered to the final model.
    models : list of SavedModel
    summary : dict
        Each penalty's entry in run.json.
    holdout : HoldoutResult or None
    """

    signals: pl.DataFrame
    credible: pl.DataFrame
    effects: pl.DataFrame
    selected: pl.DataFrame
    loci: pl.DataFrame
    edges: pl.DataFrame
    tuning: pl.DataFrame
    shared: pl.DataFrame
    fitted: pl.Series
    models: list[SavedModel]
    summary: dict[str, dict[str, Any]]
    holdout: HoldoutResult | None
    _details: dict[str, pl.DataFrame]  # behind a report's figures

    def files(self) -> dict[str, Content]:
        tables = {suffix: getattr(self, name) for name, suffix in TABLES.items()}
        tables |= {suffix: getattr(self.holdout, name, None) for name, suffix in SUFFIXES.items()}
        tables["shared.tsv"] = (
            self.shared if sum(m.penalty != BLEND for m in self.models) > 1 else None
        )
        return {
            **{suffix: table for suffix, table in tables.items() if table is not None},
            **self._details,
            "fitted.snplist": list(tsv([self.fitted.to_frame()], header=False)),
            "model.json": [encode(self.models)],
        }


@for_each_trait
def fit(
    inputs: Inputs,
    filters: Filters = Filters(),
    network: Network = Network(),
    tuning: Tuning = Tuning(),
    run: Run = Run(),
    *,
    screening: Screening = Screening(),
    holdout: Holdout = Holdout(),
    polygenic: bool = False,
    observer: Observer | None = None,
) -> FitResult:
    """Find the signals, and select SNPs jointly under each penalty.

    Parameters
    ----------
    inputs, filters, network : Inputs, Filters, Network
    tuning, screening, holdout : Tuning, Screening, Holdout
    polygenic : bool
        Also fit the model `blend`, which adds ridge effects on every SNP to the best of the others.
    run : Run
    observer : Observer, optional

    Returns
    -------
    FitResult
        Or a TraitsResult, if `inputs.pheno_name` is a comma list or `all`.
    """
    settings = inputs, filters, network, tuning, screening, holdout, {"polygenic": polygenic}
    if polygenic and not any(map(tuning.needs_folds, tuning.penalties)):
        raise UsageError(
            "--polygenic tunes its proportions on the folds, so it needs --folds of 2 or more (or "
            "--validation) and several values in --lambda-grid."
        )

    def work(context: Context) -> FitResult | Plan:
        study, structure = load_with_structure(inputs, filters, context, need_trait=True)
        held = None
        if holdout.holdout:
            study, held = set_aside(
                study, structure, holdout.holdout, inputs, filters, tuning, context
            )
            structure = structure.among(study)
        study = ready_to_model(study, structure, inputs, filters, context)
        cohort = arrange(
            study, structure, tuning.fold_groups, context, tuning.validation, inputs.id_column
        )
        networks = NetworkBuilder(cohort.training_study(), network, context)
        penalties_of(tuning, cohort.response)  # wrong settings fail before any work
        n_folds = len(cohort.folds(tuning.n_folds, context.seed))
        if context.dry_run:
            plan = networks.plan(reading(study, context, inputs.n_pcs), cohort.study)
            return with_screening(
                with_paths(replace(plan, searches=1), tuning), screening, 1 + n_folds
            )

        with context.stage("prepare"):
            predictors = cohort.predictors(context.pool)
        found = find_signals(cohort, predictors, structure, inputs, context)
        del structure  # room for the network
        models = fit_cohort(
            cohort,
            predictors,
            tuning,
            screening,
            networks.logged,
            lambda: found.signals.height > 0,
            context,
        )
        cut = {each.id: tuning.lists_findings(each.id.penalty) for each in models}
        landmarks, components = (
            None if table is None or table.is_empty() else Panel(table)
            for table in (reference_variants(study.variants), study.loadings)
        )
        shared: dict[str, Any] = {
            "sex_from_fam": inputs.sex,
            "landmarks": landmarks,
            "components": components,
            "automatic_components": bool(components) and inputs.pcs is None,
        }
        n_signals = found.signals.height
        saved = [
            each.saved(found.tagged, n_signals=n_signals if cut[each.id] else None, **shared)
            for each in models
        ]
        context.note(*withheld_levels(saved[0], study.covariates))
        summaries, tested = {each.id.name: each.tuned.summary() for each in models}, None
        summary = {each.id.penalty: summaries[each.id.name] for each in models}
        if polygenic:
            with context.stage("blend"):
                guarded = tuning.rule == "guarded" and not n_signals
                mixed = blend(models, predictors, guarded, context.pool)
                saved.append(mixed.saved(predictors, found.tagged, n_signals=n_signals, **shared))
            summaries[BLEND] = summary[BLEND] = mixed.details
        if held:
            with context.stage("holdout"):
                tested = assess(saved, held, context)
            for name, own in summaries.items():
                own["holdout"] = tested.summary[name]
        with context.stage("write"):
            effects, selected, loci, edges = [], [], [], []
            for model in models:
                effects.append(table := model.effects(found, network.window_kb, context.pool))
                selected.append(table := table.drop_nulls("SIGNAL") if cut[model.id] else table)
                loci.append(model.loci(table, found.signals, every_signal=cut[model.id]))
                edges.append(model.edges(table, networks.among))
            result = FitResult(
                signals=found.signals,
                credible=found.credible,
                effects=pl.concat(effects),
                selected=pl.concat(selected),
                loci=pl.concat(loci),
                edges=pl.concat(edges),
                tuning=pl.concat(each.id.label(each.tuned.table()) for each in models),
                shared=shared_table(selected, [each.id.name for each in models]),
                fitted=models[-1].study.variants.select("ID", "ROW").sort("ROW")["ID"],
                models=saved,
                summary=summary,
                holdout=tested,
                _details=dict(_details(models, found, study, screening, inputs)),
            )
        context.record |= {"models": result.summary, "all_models": summaries}
        context.note(*closing_lines(models, selected, found.signals, context))
        return result

    optional = dict.fromkeys(SUFFIXES.values(), bool(holdout.holdout))
    optional |= {"screened.tsv": screening.active, "fitted-pcs.tsv": bool(inputs.pcs)}
    optional["shared.tsv"] = len(tuning.penalties) > 1 or len(screening.sizes) > 1
    writes = [suffix for suffix in WRITES if optional.get(suffix, True)]
    return execute("fit", run, observer, settings, writes, work, clears=WRITES)


def _details(
    models: list[FittedModel],
    found: Findings,
    study: LoadedStudy,
    screening: Screening,
    inputs: Inputs,
) -> Iterator[tuple[str, pl.DataFrame]]:
    yield "path.tsv", pl.concat(each.path() for each in models)
    trained, links = models[0].cohort.training_study(), partial(network_links, models)
    tests = trained.variants.select("ID", "CHROM", "POS", P=pl.Series(found.p, nan_to_null=True))
    yield "marginal.tsv", with_genes(tests, study)
    if (regions := region_table(trained, found, inputs.gene_flank_kb, links)).height:
        yield "regions.tsv", regions
    if screening.active:
        by_size = {each.id.screen_top: each for each in models}
        yield "screened.tsv", pl.concat(each.screened() for each in by_size.values())
    if (components := component_table(study)) is not None:
        yield "fitted-pcs.tsv", components
