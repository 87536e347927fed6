"""The `study` command."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache, partial

import numpy as np
import polars as pl

from slsgwas.api.cohort import arrange
from slsgwas.api.session import open_session
from slsgwas.api.simulate import check_source, load_without_trait
from slsgwas.arrays import Bools, Ints
from slsgwas.data.loaded import LoadedStudy
from slsgwas.data.study import Study
from slsgwas.errors import UsageError
from slsgwas.model.cohort import Cohort
from slsgwas.model.folds import canonical_order
from slsgwas.runtime.context import Context, Observer
from slsgwas.settings.models import Network, Screening, Tuning
from slsgwas.settings.running import Run
from slsgwas.settings.simulation import (
    PAPER_NETWORK,
    PAPER_TUNING,
    SIMULATED,
    Design,
    Planting,
    Repeats,
)
from slsgwas.settings.study import Filters, Inputs
from slsgwas.steps.fit import fit_cohort
from slsgwas.steps.load import check_trait
from slsgwas.steps.network import NetworkBuilder
from slsgwas.steps.recovery import Recovery, Tables, recover, tabulate
from slsgwas.steps.simulate import draw_design, plant

TABLES = ["study.tsv", "roc.tsv", "replicates.tsv"]
MOST_PER_BATCH = 10  # planted traits that share one network


@dataclass(frozen=True)
class StudyResult:
    """Means over the replicates, mean paths, and each replicate's chosen models."""

    study: pl.DataFrame
    roc: pl.DataFrame
    replicates: pl.DataFrame


@dataclass(frozen=True)
class Protocol:
    """How each replicate is fitted."""

    network: Network
    tuning: Tuning


@dataclass(frozen=True)
class Plot:
    """Real genotypes, arranged for fitting, and the kind of trait to plant on them."""

    study: Study
    groups: Ints
    training: Bools
    planting: Planting


def study(
    model: Design | Sequence[Design] | Planting = Design(),
    repeats: Repeats = Repeats(),
    network: Network | None = None,
    tuning: Tuning | None = None,
    run: Run = Run(),
    *,
    inputs: Inputs | None = None,
    filters: Filters = Filters(),
    observer: Observer | None = None,
) -> StudyResult:
    """Simulate and fit many times, and count each penalty's true and false positives.

    Designs follow the paper unless `tuning` is given; planted traits follow `fit`'s defaults.
    """
    check_source(model, inputs)
    tuning = tuning or (Tuning(penalty="all") if inputs else PAPER_TUNING)
    network = network or (PAPER_NETWORK if tuning.validation == SIMULATED else Network())
    if tuning.fold_groups.lower() not in ("auto", "fid", "none"):
        raise UsageError("study reads no sample table, so --fold-groups takes auto, fid or none.")
    protocol, numbers = Protocol(network, tuning), range(1, repeats.replicates + 1)
    designs = [model] if isinstance(model, Design) else [] if isinstance(model, Planting) else model
    if not inputs:
        _check_designs(designs, protocol)
    source = [inputs, filters, model] if inputs else [{"designs": list(map(asdict, designs))}]
    with open_session(
        "study",
        run,
        observer,
        settings=[*source, repeats, network, tuning],
        reads=[*inputs.files, network.network, tuning.validation] if inputs else [],
        writes=TABLES,
    ) as session:
        context = session.context
        how = "a validation sample" if tuning.validation else f"{tuning.folds} folds"
        context.note(f"Tuning: {how}, --measure {tuning.measure}, --rule {tuning.rule}.")
        if isinstance(model, Planting):
            genotyped = load_without_trait(session, inputs, filters)
            scenarios = [_study_planting(genotyped, model, protocol, numbers, context)]
        else:
            scenarios = [_study_design(design, protocol, numbers, context) for design in designs]
        tables = [pl.concat(parts) for parts in zip(*scenarios, strict=True)]
        for suffix, table in zip(TABLES, tables, strict=True):
            session.outputs.table(suffix, table)
    return StudyResult(*tables)


def _check_designs(designs: Sequence[Design], protocol: Protocol) -> None:
    if not designs:
        raise UsageError("Give at least one design.")
    if protocol.network.network or protocol.tuning.validation not in (None, SIMULATED):
        raise UsageError(
            "--network and --validation need --bfile, since each replicate of a design has new "
            "samples."
        )


def _study_design(design: Design, protocol: Protocol, numbers: range, context: Context) -> Tables:
    label = f"{design.samples:,} × {design.snps:,} {design.predictors}, {design.design}"
    label += f" {design.rho:g}"
    with context.stage("replicates"):
        results = context.distribute(_fit_designs, (design, protocol), numbers, label)
    scenario = (design.design, design.rho, design.samples, design.snps, design.predictors)
    return _noted(tabulate(scenario, results, in_loci=False), label, context)


def _fit_designs(
    shared: tuple[Design, Protocol], numbers: Sequence[int], context: Context
) -> list[list[Recovery]]:
    design, protocol = shared
    n_validation = design.samples if protocol.tuning.validation else 0
    results = []
    for number in numbers:
        drawn, causal, _ = draw_design(design, n_validation, number, context)
        order = canonical_order(drawn.samples)
        drawn, training = drawn.select(samples=order), order < design.samples
        check_trait(drawn.select(samples=training.nonzero()[0]))
        cohort = Cohort(drawn, np.arange(len(order)), context, training)
        networks = NetworkBuilder(cohort.training_study(), protocol.network, context)
        findings = fit_cohort(cohort, protocol.tuning, Screening(), networks.among, context)
        results.append([recover(f, causal, protocol.tuning.grid, None, context) for f in findings])
    return results


def _study_planting(
    genotyped: LoadedStudy, planting: Planting, protocol: Protocol, numbers: range, context: Context
) -> Tables:
    # The first trait is planted here too, so that bad settings fail before the replicates.
    first = plant(genotyped, planting, protocol.network.window_kb, 1, context).study
    assert isinstance(first, LoadedStudy)
    cohort = arrange(first, protocol.tuning.fold_groups, context, protocol.tuning.validation)
    own = cohort.study
    bare = Study(own.genotypes, own.samples, own.variants, None, own.covariates)
    plot = Plot(bare, cohort.groups, cohort.training, planting)
    batch = min(-(-len(numbers) // (2 * context.executor.workers)), MOST_PER_BATCH)
    with context.stage("replicates"):
        results = context.distribute(_fit_planted, (plot, protocol), numbers, "Replicates", batch)
    scenario = ("planted", None, int(cohort.training.sum()), own.variants.height, "snp")
    return _noted(tabulate(scenario, results, in_loci=True), "Planted traits", context)


def _fit_planted(
    shared: tuple[Plot, Protocol], numbers: Sequence[int], context: Context
) -> list[list[Recovery]]:
    plot, protocol = shared
    tuning, window_kb = protocol.tuning, protocol.network.window_kb
    training = plot.study.select(samples=plot.training.nonzero()[0])
    network = cache(partial(NetworkBuilder(training, protocol.network, context).among, training))
    results = []
    for number in numbers:
        planted, causal, _ = plant(plot.study, plot.planting, window_kb, number, context)
        cohort = Cohort(planted, plot.groups, context, plot.training)
        findings = fit_cohort(cohort, tuning, Screening(), lambda _: network(), context)
        results.append([recover(f, causal, tuning.grid, window_kb, context) for f in findings])
    return results


def _noted(tables: Tables, label: str, context: Context) -> Tables:
    first = tables.study.row(0, named=True)
    context.note(
        f"{label}: mean (SD) of {first['REPLICATES']:,} replicates, with "
        f"{first['N_CAUSAL_MEAN']:g} causal {first['UNIT']}."
    )
    for row in tables.study.iter_rows(named=True):
        true, false = (_mean_and_sd(row[f"{k}_MEAN"], row[f"{k}_SD"]) for k in ("TP", "FP"))
        context.note(f"  {row['PENALTY']:8} true {true:15} false {false}")
    return tables


def _mean_and_sd(mean: float, sd: float | None) -> str:
    return f"{mean:6.2f} ({'NA' if sd is None else f'{sd:.2f}'})"
