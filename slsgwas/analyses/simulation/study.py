"""The work of `study`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl

from slsgwas.analyses.cohort import Filters
from slsgwas.analyses.cohort.cohort import Cohort, arrange
from slsgwas.analyses.cohort.components import with_components
from slsgwas.analyses.cohort.load import check_trait
from slsgwas.analyses.cohort.loaded import LoadedStudy
from slsgwas.analyses.fit import Screening, Tuning
from slsgwas.analyses.fit.candidates import NetworkOf
from slsgwas.analyses.fit.models import FittedModel, fit_cohort
from slsgwas.analyses.frame import execute
from slsgwas.analyses.network import Network
from slsgwas.analyses.network.builder import NetworkBuilder
from slsgwas.analyses.result import Result
from slsgwas.analyses.screen.findings import Tester
from slsgwas.analyses.simulation import (
    PAPER_NETWORK,
    PAPER_TUNING,
    SIMULATED,
    Design,
    Planting,
    Repeats,
)
from slsgwas.analyses.simulation.draw import design_plan, draw_design, plant
from slsgwas.analyses.simulation.recovery import Recovery, Tables, recover, tabulate
from slsgwas.analyses.simulation.simulate import check_source, load_without_trait
from slsgwas.arrays import Bools, Ints
from slsgwas.data.study import Study, canonical_order
from slsgwas.errors import UsageError
from slsgwas.io.inputs import Inputs
from slsgwas.io.output import Content
from slsgwas.runtime.context import Context, Observer
from slsgwas.runtime.estimate import Plan
from slsgwas.runtime.run import Run
lazy from slsgwas.analyses.cohort.dry_run import reading
lazy from slsgwas.analyses.fit.plan import with_paths

TABLES = ["study.tsv", "roc.tsv", "replicates.tsv"]
MOST_PER_BATCH = 10  # planted traits that share one network


class StudyResult(Result):
    """The tables of `study`.

    Attributes
    ----------
    study, roc, replicates : DataFrame
        Means over the replicates, mean paths, and each replicate's chosen models.
    """

    study: pl.DataFrame
    roc: pl.DataFrame
    replicates: pl.DataFrame

    def files(self) -> dict[str, Content]:
        return dict(zip(TABLES, [self.study, self.roc, self.replicates], strict=True))


@dataclass(frozen=True)
class Protocol:
    """How each replicate is fitted."""

    network: Network
    tuning: Tuning

    @property
    def description(self) -> str:
        tuning = self.tuning
        how = "a validation sample" if tuning.validation else f"{tuning.folds} folds"
        return f"Tuning: {how}, --measure {tuning.measure}, --rule {tuning.rule}."


@dataclass(frozen=True)
class RealGenotypes:
    """Real genotypes, arranged for fitting, and the kind of trait to plant on them."""

    study: Study
    groups: Ints
    training: Bools
    planting: Planting


def _study_designs(
    designs: Sequence[Design], protocol: Protocol, numbers: range, context: Context
) -> StudyResult | Plan:
    tuning = protocol.tuning
    context.note(protocol.description)
    if context.dry_run:
        sizes = (design_plan(each, each.samples if tuning.validation else 0) for each in designs)
        first, *others = (
            replace(with_paths(each, tuning, len(numbers)), edges=None) for each in sizes
        )
        return replace(first, others=others)
    scenarios = [_study_design(design, protocol, numbers, context) for design in designs]
    return StudyResult(*(pl.concat(parts) for parts in zip(*scenarios, strict=True)))


def _study_design(design: Design, protocol: Protocol, numbers: range, context: Context) -> Tables:
    label = f"{design.samples:,} × {design.snps:,} {design.predictors}, {design.design}"
    label += f" {design.rho:g}"
    with context.stage("replicates"):
        results = context.distribute(
            _fit_designs, (design, protocol), numbers, label, name=repr(design)
        )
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
        models = _fit(cohort, protocol.tuning, networks.among, context)
        results.append([recover(f, causal, protocol.tuning.grid, None, context) for f in models])
    return results


def _study_planted(
    planting: Planting,
    inputs: Inputs,
    filters: Filters,
    protocol: Protocol,
    numbers: range,
    context: Context,
) -> StudyResult | Plan:
    context.note(protocol.description)
    genotyped, structure = load_without_trait(inputs, filters, context)
    if structure.n_components:
        genotyped = with_components(genotyped, structure.components(genotyped), context)
    # The first trait is planted here too, so that bad settings fail before the replicates.
    first = plant(genotyped, planting, protocol.network.window_kb, 1, context).study
    assert isinstance(first, LoadedStudy)
    cohort = arrange(
        first, structure, protocol.tuning.fold_groups, context, protocol.tuning.validation
    )
    own = cohort.study
    if context.dry_run:
        plan = NetworkBuilder(own, protocol.network, context).plan(reading(genotyped, context), own)
        return with_paths(plan, protocol.tuning, len(numbers))
    bare = Study(own.genotypes, own.samples, own.variants, None, own.covariates)
    real = RealGenotypes(bare, cohort.groups, cohort.training, planting)
    batch = min(-(-len(numbers) // (2 * context.pool.executor.workers)), MOST_PER_BATCH)
    with context.stage("replicates"):
        results = context.distribute(_fit_planted, (real, protocol), numbers, "Replicates", batch)
    scenario = ("planted", None, int(cohort.training.sum()), own.variants.height, "snp")
    return StudyResult(
        *_noted(tabulate(scenario, results, in_loci=True), "Planted traits", context)
    )


def _fit_planted(
    shared: tuple[RealGenotypes, Protocol], numbers: Sequence[int], context: Context
) -> list[list[Recovery]]:
    real, protocol = shared
    tuning, window_kb = protocol.tuning, protocol.network.window_kb
    training = real.study.select(samples=real.training.nonzero()[0])
    network = cache(partial(NetworkBuilder(training, protocol.network, context).among, training))
    results = []
    for number in numbers:
        planted, causal, _ = plant(real.study, real.planting, window_kb, number, context)
        cohort = Cohort(planted, real.groups, context, real.training)
        models = _fit(cohort, tuning, lambda _: network(), context)
        results.append([recover(f, causal, tuning.grid, window_kb, context) for f in models])
    return results


def _fit(
    cohort: Cohort, tuning: Tuning, network_of: NetworkOf, context: Context
) -> list[FittedModel]:
    """Simulated traits have no shared environment, so the guard's test needs no mixed model."""
    predictors = cohort.predictors(context.pool)

    @cache
    def has_signal() -> bool:
        return bool(Tester(cohort, predictors, None, "none", context).signals(Inputs.fdr))

    return fit_cohort(cohort, predictors, tuning, Screening(), network_of, has_signal, context)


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

    Parameters
    ----------
    model : Design, sequence of Design, or Planting
    repeats : Repeats
    network, tuning : Network, Tuning, optional
        Designs follow the paper by default, and planted traits follow `fit`.
    inputs, filters : Inputs, Filters
        The genotypes of a `Planting`.
    run : Run
    observer : Observer, optional

    Returns
    -------
    StudyResult
    """
    check_source(model, inputs)
    tuning = tuning or (Tuning(penalty="all") if inputs else PAPER_TUNING)
    network = network or (PAPER_NETWORK if tuning.validation == SIMULATED else Network())
    if tuning.fold_groups.lower() not in ("auto", "fid", "none"):
        raise UsageError("study reads no sample table, so --fold-groups takes auto, fid or none.")
    protocol, numbers = Protocol(network, tuning), range(1, repeats.replicates + 1)
    if isinstance(model, Planting):
        assert inputs is not None
        source: list[Any] = [inputs, filters, model]
        work = partial(_study_planted, model, inputs, filters, protocol, numbers)
    else:
        if not (designs := [model] if isinstance(model, Design) else model):
            raise UsageError("Give at least one design.")
        if network.network or tuning.validation not in (None, SIMULATED):
            raise UsageError(
                "--network and --validation need --bfile, since each replicate of a design has new "
                "samples."
            )
        source = [{"designs": list(map(vars, designs))}]
        work = partial(_study_designs, designs, protocol, numbers)
    return execute(
        "study",
        run,
        observer,
        [*source, repeats, network, tuning if inputs else vars(tuning)],
        TABLES,
        work,
    )
