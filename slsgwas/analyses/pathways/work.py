"""The work and tables of `pathways`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from slsgwas.analyses.cohort import Filters
from slsgwas.analyses.cohort.cohort import Cohort, arrange
from slsgwas.analyses.cohort.load import load
from slsgwas.analyses.cohort.prepare import ready_to_model
from slsgwas.analyses.cohort.structure import Structure
from slsgwas.analyses.fit import Screening, Tuning
from slsgwas.analyses.fit.models import fit_cohort
from slsgwas.analyses.frame import execute
from slsgwas.analyses.network import Network
from slsgwas.analyses.network.builder import NetworkBuilder
from slsgwas.analyses.pathways import Pathways
from slsgwas.analyses.pathways.evidence import EVIDENCE, evidence, ranked
from slsgwas.analyses.result import Result, aligned
from slsgwas.analyses.screen.findings import Findings, find_signals
from slsgwas.arrays import Bools, Floats, Ints
from slsgwas.data.predictors import Predictors
from slsgwas.data.study import Study
from slsgwas.data.variants import Edges
from slsgwas.errors import InputError, UsageError
from slsgwas.genetics.gene_sets import competitive_p
from slsgwas.io.inputs import Inputs
from slsgwas.io.output import Content
from slsgwas.kernels.graph import Graph
from slsgwas.runtime.context import Context, Observer
from slsgwas.runtime.estimate import Plan
from slsgwas.runtime.run import Run
lazy from slsgwas.analyses.cohort.dry_run import reading
lazy from slsgwas.analyses.fit.plan import with_paths

TABLES = ["pathways.tsv", "pathway-selected.tsv", "pathway-loci.tsv"]
SETS_SHOWN = 10


class PathwaysResult(Result):
    """The tables of `pathways`.

    Attributes
    ----------
    pathways, selected, loci : DataFrame
        The ranking, and each set's selected SNPs and loci.
    """

    pathways: pl.DataFrame
    selected: pl.DataFrame
    loci: pl.DataFrame

    def files(self) -> dict[str, Content]:
        return dict(zip(TABLES, [self.pathways, self.selected, self.loci], strict=True))


class Shared(NamedTuple):
    """What every set's fit starts from."""

    study: Study
    groups: Ints
    training: Bools
    network: Network
    edges: Edges | None  # of --network, among all the sets' SNPs
    tuning: Tuning
    found: Findings


class Fitted(NamedTuple):
    """One set under one penalty."""

    evidence: dict[str, Any]
    selected: pl.DataFrame
    loci: pl.DataFrame


def pathways(
    inputs: Inputs,
    filters: Filters = Filters(),
    network: Network = Network(),
    tuning: Tuning = Tuning(),
    run: Run = Run(),
    *,
    sizes: Pathways = Pathways(),
    observer: Observer | None = None,
) -> PathwaysResult:
    """Test every gene set against comparable genes, and fit each on the same folds.

    Parameters
    ----------
    inputs, filters, network : Inputs, Filters, Network
    tuning, sizes : Tuning, Pathways
    run : Run
    observer : Observer, optional

    Returns
    -------
    PathwaysResult
    """
    if inputs.gene_set is None:
        raise UsageError("pathways needs the sets: give --gene-set FILE, in GMT format.")
    if not all(map(tuning.needs_folds, tuning.penalties)):
        raise UsageError(
            "pathways gives each set's held-out gain, so it needs --folds of 2 or more (or "
            "--validation) and several values in --lambda-grid."
        )
    settings = inputs, filters, network, tuning, sizes

    def work(context: Context) -> PathwaysResult | Plan:
        study = load(inputs, context, need_trait=True, all_genes=True)
        structure = Structure(study, inputs, filters, context)
        study = ready_to_model(study, structure, inputs, filters, context)
        cohort = arrange(
            study, structure, tuning.fold_groups, context, tuning.validation, inputs.id_column
        )
        sets, members = _sets(cohort.study, sizes, context)
        if context.dry_run:
            plan = with_paths(reading(study, context, inputs.n_pcs), tuning, len(members))
            return replace(plan, fitted=sum(map(len, members.values())) / len(members), searches=1)
        predictors = cohort.predictors(context.pool)
        found = find_signals(cohort, predictors, structure, inputs, context)
        with context.stage("sets"):
            competitive = _compare(cohort, predictors, found.z, list(members), context)
        with context.stage("solve"):
            shared = _shared(cohort, found, network, tuning, context)
            fits = context.distribute(_fit_sets, shared, list(members.items()), "Fitting sets")
        fitted = [each for per_penalty in fits for each in per_penalty]
        held_out = cohort.groups if cohort.training.all() else cohort.groups[~cohort.training]
        table = pl.DataFrame([each.evidence for each in fitted], {"SET": pl.String, **EVIDENCE})
        table = ranked(table, competitive, len(np.unique(held_out)), tuning.rule == "guarded")
        reported = table.filter(pl.col("N_SELECTED") > 0).select("SET", "PENALTY")
        selected, loci = (
            reported.join(pl.concat(tables), on=reported.columns, maintain_order="left_right")
            for tables in ([each.selected for each in fitted], [each.loci for each in fitted])
        )
        table = table.join(sets, on="SET", how="full", coalesce=True, maintain_order="left_right")
        first = ["RANK", "SET", "PENALTY", *sets.columns[1:]]
        table = table.select(*first, pl.exclude(first))
        context.counts["sets_significant"] = table.filter(SIGNIFICANT=1)["SET"].n_unique()
        context.note(*_closing(table, tuning, context.counts))
        return PathwaysResult(table, selected, loci)

    return execute("pathways", run, observer, settings, TABLES, work)


def _sets(study: Study, sizes: Pathways, context: Context) -> tuple[pl.DataFrame, dict[str, Ints]]:
    """Every set's sizes and status, and the variants of those to fit."""
    assert study.genes is not None
    rows, members, sets = [], dict[str, Ints](), study.genes.sets
    for name, (variants, n_genes) in zip(sets, study.genes.members(study.variants), strict=True):
        count, status = len(variants), "fitted"
        if count < sizes.min_snps:
            status = "min_snps" if count else "no_snps"
        elif count > (sizes.max_snps or count):
            status = "max_snps"
        else:
            members[name] = variants.astype(np.int32)
        rows.append((name, status, len(sets[name]), n_genes, count))
    names = ["SET", "STATUS", "N_GENES", "N_GENES_USED", "N_SNPS"]
    table = pl.DataFrame(rows, names, orient="row")
    if not members:
        counts = [row[-1] for row in rows]
        raise InputError(
            f"No set is within --min-snps and --max-snps. They have {min(counts):,} to "
            f"{max(counts):,} SNPs after QC."
        )
    context.counts["sets_fitted"] = len(members)
    context.note(
        f"Sets to fit: {len(members):,}. Without SNPs, or outside the size limits: "
        f"{len(rows) - len(members):,}."
    )
    return table, members


def _compare(
    cohort: Cohort, predictors: Predictors, z: Floats, names: list[str], context: Context
) -> dict[str, float]:
    """Each set's test against comparable genes."""
    study, training = cohort.training_study(), cohort.training
    assert study.genes is not None
    genes, sets = study.genes.all_members(study.variants)
    context.counts["genes_with_variants"] = len(genes)
    if not training.all():
        predictors = study.genotypes.standardised(context.pool)
    terms = cohort.terms_of(training)
    p = competitive_p(z, genes, [sets[name] for name in names], predictors, terms, context.pool)
    if alone := int(np.isnan(p).sum()):
        context.note(
            f"Sets with too few other genes to be compared with: {alone:,}. Each is tested alone, "
            "which a polygenic trait passes in any large set."
        )
    return dict(zip(names, p.tolist(), strict=True))


def _shared(
    cohort: Cohort, found: Findings, network: Network, tuning: Tuning, context: Context
) -> Shared:
    edges = None
    if network.network is not None:
        study = cohort.training_study()
        edges = Edges(*NetworkBuilder(study, network, context).logged(study).edges())
    return Shared(cohort.study, cohort.groups, cohort.training, network, edges, tuning, found)


def _fit_sets(
    shared: Shared, sets: Sequence[tuple[str, Ints]], context: Context
) -> list[list[Fitted]]:
    return [list(_fit_set(shared, name, rows, context)) for name, rows in sets]


def _fit_set(shared: Shared, name: str, rows: Ints, context: Context) -> Iterator[Fitted]:
    """Folds follow from the samples and the seed alone, so all sets have the same."""

    def network_of(study: Study) -> Graph:
        if shared.edges is None:
            return NetworkBuilder(study, shared.network, context).among(study)
        whole = Graph.from_edges(shared.study.variants.height, [shared.edges])
        return whole.induced(rows.astype(np.int64))

    cohort = Cohort(shared.study.select(variants=rows), shared.groups, context, shared.training)
    # A set's loci are its own clumps, since the signals' numbers are not written.
    found = replace(
        shared.found,
        z=shared.found.z[rows],
        tagged=np.zeros(len(rows), np.int64),
        signals=shared.found.signals[:0],
    )
    predictors = cohort.predictors(context.pool)
    for model in fit_cohort(
        cohort, predictors, shared.tuning, Screening(), network_of, lambda: True, context
    ):
        effects = model.effects(found, shared.network.window_kb, context.pool)
        selected, loci = (
            table.drop("SCREEN_TOP", "SIGNAL", "Q", strict=False).with_columns(SET=pl.lit(name))
            for table in (effects, model.loci(effects, found.signals, every_signal=False))
        )
        yield Fitted({"SET": name, **evidence(model, found.z, loci.height)}, selected, loci)


def _closing(table: pl.DataFrame, tuning: Tuning, counts: dict[str, int]) -> Iterator[str]:
    yield ""
    yield from aligned(
        [
            {
                "set": row["SET"],
                **({"model": row["PENALTY"]} if tuning.penalties[1:] else {}),
                "genes": f"{row['N_GENES_USED']:,}",
                "SNPs": f"{row['N_SNPS']:,}",
                "selected": f"{row['N_SELECTED']:,}",
                "test": row["TEST"],
                "p": f"{row['P']:.2g}",
                "adjusted p": f"{row['P_ADJUSTED']:.2g}",
            }
            for row in table.filter(STATUS="fitted").head(SETS_SHOWN).iter_rows(named=True)
        ]
    )
    yield (
        f"Sets that pass at 5%, allowing for their number: {counts['sets_significant']:,} of "
        f"{counts['sets_fitted']:,}."
    )
    if tuning.rule == "guarded":
        yield "Only those report SNPs; --rule min reports every set's best model."
    yield ""
