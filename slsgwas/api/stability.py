"""The `stability` command."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from slsgwas.api.cohort import arrange
from slsgwas.api.session import open_session
from slsgwas.arrays import Ints
from slsgwas.data.study import Study
from slsgwas.errors import UsageError
from slsgwas.kernels.graph import Graph
from slsgwas.model.candidates import candidates
from slsgwas.model.cohort import Cohort
from slsgwas.model.penalties import Penalty
from slsgwas.model.predictors import Predictors
from slsgwas.model.stability import (
    HALVES_AT_ONCE,
    Bound,
    Race,
    check_halves,
    half_sample,
    run_races,
)
from slsgwas.model.tuning import penalties_of
from slsgwas.runtime.context import Context, Observer
from slsgwas.settings.models import Network, Screening
from slsgwas.settings.running import Run
from slsgwas.settings.stability import Stability
from slsgwas.settings.study import Filters, Inputs
from slsgwas.steps.network import NetworkBuilder, refuse_unplaced
from slsgwas.steps.stability import blind_loci, locus_table, snp_table

TABLES = ["stability.tsv", "stability-loci.tsv"]
CACHE_BUDGET = 2**28  # bytes; halves seldom want the same columns, so more copies save little


@dataclass(frozen=True)
class StabilityResult:
    """The two tables of `stability`, and its entry in run.json."""

    snps: pl.DataFrame
    loci: pl.DataFrame
    summary: dict[str, Any]
    counts: dict[str, int]


def stability(
    inputs: Inputs,
    filters: Filters = Filters(),
    network: Network = Network(),
    settings: Stability = Stability(),
    run: Run = Run(),
    *,
    screening: Screening = Screening(),
    observer: Observer | None = None,
) -> StabilityResult:
    """Find the loci that enter early in most halves of the samples, with a bound on false ones."""
    if len(screening.sizes) > 1:
        raise UsageError("stability takes one size for --screen-top. Run it once per size.")
    with open_session(
        "stability",
        run,
        observer,
        settings=[inputs, filters, network, settings, screening],
        reads=[*inputs.files, network.network],
        writes=TABLES,
    ) as session:
        context, n_halves = session.context, 2 * settings.pairs
        study = session.load_and_filter(inputs, filters, need_trait=True).study
        cohort = arrange(study, settings.fold_groups, context)
        (penalty,) = penalties_of(settings.tuning, cohort.outcome)[settings.penalty]
        check_halves(cohort, context.seed, n_halves)
        if not network.all_pairs:
            refuse_unplaced(cohort.study.variants)
        with context.stage("loci"):
            locus = blind_loci(cohort.study, network.window_kb, context)
        bound = Bound.within(settings.max_false, int(locus.max()) + 1, settings.stable_share)
        _state_bound(bound, settings, context)

        networks = NetworkBuilder(cohort.study, network, context)
        needs_whole = screening.screen_neighbours or (penalty.lambda2 and not screening.active)
        whole = networks.logged(cohort.study) if needs_whole else None
        predictors = cohort.predictors(replace(context, memory=min(context.memory, CACHE_BUDGET)))
        halves = Halves(cohort, predictors, whole, network, screening, penalty, locus, bound.q)
        with context.stage("solve"):
            entries = context.distribute(
                first_loci, halves, range(n_halves), "Fitting halves", HALVES_AT_ONCE
            )
        del halves, networks, whole, predictors  # room for the tables
        with context.stage("write"):
            snps = snp_table(cohort.study, locus, entries, bound)
            loci = locus_table(cohort.study, snps, entries, network.window_kb, context)
            for suffix, table in zip(TABLES, [snps, loci], strict=True):
                session.outputs.table(suffix, table)
        summary = session.record["stability"] = {
            "q": bound.q,
            "L": bound.n_loci,
            "pi": bound.share,
            "expected_false": bound.expected_false,
            "halves": n_halves,
            "halves_short_of_q": sum(len(np.unique(locus[rows])) < bound.q for rows in entries),
            "penalty": settings.penalty,
            **vars(penalty),
            "stable_loci": int(loci["STABLE"].sum()),
            "stable_snps": int(snps["STABLE"].sum()),
            "signals": loci["SIGNAL"].drop_nulls().n_unique(),
        }
        _state_findings(summary, context)
    return StabilityResult(snps, loci, summary, context.counts)


@dataclass(frozen=True)
class Halves:
    """What all halves share, none of which depends on the trait's values.

    Without a `whole` network, each batch of halves links the SNPs that it has screened.
    """

    cohort: Cohort
    predictors: Predictors
    whole: Graph | None
    network: Network
    screening: Screening
    penalty: Penalty
    locus: Ints
    q: int


def first_loci(halves: Halves, indices: Sequence[int], context: Context) -> list[Ints]:
    """For each numbered half, the SNPs by which its first q loci entered."""
    cohort, penalty = halves.cohort, halves.penalty

    def network_of(study: Study) -> Graph:
        return halves.whole or NetworkBuilder(cohort.study, halves.network, context).among(study)

    baselines = [
        cohort.baseline(half_sample(cohort.groups, cohort.outcome.strata, context.seed, index))
        for index in indices
    ]
    (offers,) = candidates(
        cohort,
        halves.predictors,
        baselines,
        halves.screening,
        network_of,
        penalty.lambda2 > 0,
        context,
    ).values()
    races = [
        Race(offer, baseline, penalty, halves.locus, halves.q, context)
        for offer, baseline in zip(offers, baselines, strict=True)
    ]
    return run_races(races, context)


def _state_bound(bound: Bound, settings: Stability, context: Context) -> None:
    context.counts["loci"] = bound.n_loci
    if bound.share != settings.stable_share:
        context.note(
            f"So few loci meet --max-false only with a share above {settings.stable_share}."
        )
    context.note(
        f"Each of {2 * settings.pairs:,} halves keeps its first q = {bound.q:,} of "
        f"L = {bound.n_loci:,} loci. Those kept in a share pi = {bound.share:.4g} are stable, and "
        f"at most q^2 / ((2 pi - 1) L) = {bound.expected_false:.3g} false ones are expected."
    )


def _state_findings(summary: dict[str, Any], context: Context) -> None:
    if short := summary["halves_short_of_q"]:
        context.note(
            f"In {short:,} halves, fewer than q loci entered before the path saturated or ran out "
            "of SNPs. The bound still holds."
        )
    context.note(
        "Stable loci: {stable_loci:,}, carried by {stable_snps:,} SNPs. "
        "Distinct signals among them: {signals:,}.".format(**summary)
    )
