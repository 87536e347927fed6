"""The work of `stability`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from slsgwas.analyses.cohort import Filters
from slsgwas.analyses.cohort.cohort import Cohort, arrange
from slsgwas.analyses.cohort.prepare import load_to_model
from slsgwas.analyses.fit import Screening
from slsgwas.analyses.fit.candidates import candidates
from slsgwas.analyses.fit.tuning import penalties_of
from slsgwas.analyses.frame import execute
from slsgwas.analyses.network import Network
from slsgwas.analyses.network.builder import NetworkBuilder, refuse_unplaced
from slsgwas.analyses.result import Result, aligned
from slsgwas.analyses.stability import Stability
from slsgwas.analyses.stability.halves import (
    HALVES_AT_ONCE,
    Bound,
    SubsamplePath,
    check_halves,
    half_sample,
    run_subsamples,
)
from slsgwas.analyses.stability.tables import genotype_clumps, locus_table, snp_table
from slsgwas.arrays import Ints
from slsgwas.data.predictors import Predictors
from slsgwas.data.study import Study
from slsgwas.errors import UsageError
from slsgwas.io.inputs import Inputs
from slsgwas.io.output import Content
from slsgwas.kernels.graph import Graph
from slsgwas.runtime.context import Context, Observer
from slsgwas.runtime.estimate import Plan
from slsgwas.runtime.run import Run
from slsgwas.solver.penalty import Penalty
lazy from slsgwas.analyses.cohort.dry_run import reading
lazy from slsgwas.analyses.fit.plan import with_screening

TABLES = ["stability.tsv", "stability-loci.tsv"]
LOCI_SHOWN = 10
CACHE_BUDGET = 2**26  # bytes; halves seldom want the same columns, so more copies save little


class StabilityResult(Result):
    """The tables of `stability`.

    Attributes
    ----------
    snps, loci : DataFrame
        How often each SNP and each locus was kept.
    summary : dict
        The bound and the counts, as in run.json.
    """

    snps: pl.DataFrame
    loci: pl.DataFrame
    summary: dict[str, Any]

    def files(self) -> dict[str, Content]:
        return dict(zip(TABLES, [self.snps, self.loci], strict=True))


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
    """Find the loci that enter early in most halves of the samples, with a bound on false ones.

    Parameters
    ----------
    inputs, filters, network : Inputs, Filters, Network
    settings, screening : Stability, Screening
    run : Run
    observer : Observer, optional

    Returns
    -------
    StabilityResult
    """
    if len(screening.sizes) > 1:
        raise UsageError("stability takes one size for --screen-top. Run it once per size.")
    given = inputs, filters, network, settings, screening

    def work(context: Context) -> StabilityResult | Plan:
        (study, structure), n_halves = load_to_model(inputs, filters, context), 2 * settings.pairs
        cohort = arrange(study, structure, settings.fold_groups, context)
        del structure  # room for the network
        (penalty,) = penalties_of(settings.tuning, cohort.response)[settings.penalty]
        check_halves(cohort, context.seed, n_halves)
        if not network.all_pairs:
            refuse_unplaced(cohort.study.variants)
        networks = NetworkBuilder(cohort.study, network, context)
        if context.dry_run:
            plan = networks.plan(reading(study, context, inputs.n_pcs), cohort.study)
            plan = replace(
                plan, paths=HALVES_AT_ONCE, fits=n_halves / HALVES_AT_ONCE, fitted=plan.variants
            )
            return with_screening(plan, screening, settings.pairs)
        with context.stage("loci"):
            locus = genotype_clumps(cohort.study, network.window_kb, context)
        bound = Bound.within(settings.max_false, int(locus.max()) + 1, settings.stable_share)
        _state_bound(bound, settings, context)

        needs_whole = screening.screen_neighbours or (penalty.lambda2 and not screening.active)
        whole = networks.logged(cohort.study) if needs_whole else None
        predictors = cohort.predictors(
            replace(context.pool, memory=min(context.memory, CACHE_BUDGET))
        )
        halves = Halves(cohort, predictors, whole, network, screening, penalty, locus, bound.q)
        with context.stage("solve"):
            entries = context.distribute(
                first_loci, halves, range(n_halves), "Fitting halves", HALVES_AT_ONCE
            )
        del halves, networks, whole, predictors  # room for the tables
        with context.stage("write"):
            snps = snp_table(cohort.study, locus, entries, bound)
            loci = locus_table(cohort.study, snps, entries, network.window_kb, context)
        summary = context.record["stability"] = {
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
        _state_findings(summary, loci, context)
        return StabilityResult(snps, loci, summary)

    return execute("stability", run, observer, given, TABLES, work)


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

    null_models = [
        cohort.null_model(half_sample(cohort.groups, cohort.response.strata, context.seed, index))
        for index in indices
    ]
    (offers,) = candidates(
        cohort,
        halves.predictors,
        null_models,
        halves.screening,
        network_of,
        penalty.lambda2 > 0,
        context,
    ).values()
    paths = [
        SubsamplePath(offer, null, penalty, halves.locus, halves.q, context.pool)
        for offer, null in zip(offers, null_models, strict=True)
    ]
    return run_subsamples(paths, context.pool)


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


def _state_findings(summary: dict[str, Any], loci: pl.DataFrame, context: Context) -> None:
    if short := summary["halves_short_of_q"]:
        context.note(
            f"In {short:,} halves, fewer than q loci entered before the path saturated or ran out "
            "of SNPs. The bound still holds."
        )
    context.note(
        "Stable loci: {stable_loci:,}, carried by {stable_snps:,} SNPs. "
        "Distinct signals among them: {signals:,}.".format(**summary)
    )
    top = loci.filter(STABLE=1).head(LOCI_SHOWN)
    rows = [
        {
            "lead": row["LEAD"],
            **({"genes": row["GENES"] or ""} if top["GENES"].count() else {}),
            **({"locus": "{CHROM}:{START}-{END}".format(**row)} if top["END"].max() else {}),
            "kept in": f"{row['LOCUS_FREQUENCY']:.0%}",
        }
        for row in top.iter_rows(named=True)
    ]
    if rows:
        context.note("", *aligned(rows, left=len(rows[0]) - 1), "")
