"""The work and tables of `interact`."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from slsgwas.analyses.annotation import with_genes
from slsgwas.analyses.cohort import Filters
from slsgwas.analyses.cohort.cohort import arrange
from slsgwas.analyses.fit import Tuning
from slsgwas.analyses.frame import execute
from slsgwas.analyses.interact import Interaction
from slsgwas.analyses.interact.model import Interactions, check_size, fit_interactions
from slsgwas.analyses.interact.odds import odds_schema, odds_table
from slsgwas.analyses.interact.study import model_study
from slsgwas.analyses.interact.terms import Modifier
from slsgwas.analyses.result import Result, aligned
from slsgwas.analyses.saved import ModelChoice
from slsgwas.data.variants import SITE
from slsgwas.io.inputs import Inputs
from slsgwas.io.output import Content
from slsgwas.runtime.context import Context, Observer
from slsgwas.runtime.estimate import Plan
from slsgwas.runtime.run import Run
lazy from slsgwas.analyses.cohort.dry_run import reading
lazy from slsgwas.analyses.fit.plan import with_paths
lazy from slsgwas.analyses.fit.work import FitResult

TABLES = ["interactions.tsv", "interactions-tuning.tsv", "odds.tsv"]
MOST_SHOWN = 10


class InteractResult(Result):
    """The tables of `interact`.

    Attributes
    ----------
    interactions, tuning, odds : DataFrame
        Each term's effects, the tuning points, and odds ratios by genotype and stratum.
    summary : dict
        The entry in run.json.
    """

    interactions: pl.DataFrame
    tuning: pl.DataFrame
    odds: pl.DataFrame
    summary: dict[str, Any]

    def files(self) -> dict[str, Content]:
        return dict(zip(TABLES, [self.interactions, self.tuning, self.odds], strict=True))


def interact(
    inputs: Inputs,
    model: ModelChoice | FitResult,
    interaction: Interaction,
    filters: Filters = Filters(),
    tuning: Tuning = Tuning(penalty="enet"),
    run: Run = Run(),
    *,
    observer: Observer | None = None,
) -> InteractResult:
    """Find which of a model's SNPs have an effect that changes with a covariate.

    Parameters
    ----------
    inputs, interaction, filters : Inputs, Interaction, Filters
    model : ModelChoice or FitResult
    tuning : Tuning
        The interaction terms get an elastic net, whatever its `penalty` is.
    run : Run
    observer : Observer, optional

    Returns
    -------
    InteractResult
    """
    tuning, choice = replace(tuning, penalty="enet"), ModelChoice.of(model)
    settings = inputs, filters, tuning, choice, interaction

    def work(context: Context) -> InteractResult | Plan:
        chosen = choice.read(sparse=True).findings()
        loaded, structure, covariate = model_study(inputs, filters, chosen, interaction, context)
        cohort = arrange(
            loaded, structure, tuning.fold_groups, context, tuning.validation, inputs.id_column
        )
        study, modifier = cohort.study, Modifier.of(cohort.study.covariates[covariate])
        found = Interactions.none("the model has no SNPs with evidence")
        odds = pl.DataFrame(schema=odds_schema(cohort.response.binary))
        check_size(study.samples.height, study.variants.height, modifier, context)
        if context.dry_run:
            plan = reading(loaded, context, inputs.n_pcs)
            plan = replace(plan, held=plan.held * plan.structure, variants=study.variants.height)
            return with_paths(plan, tuning)
        if chosen.variants:
            copies, flips = study.genotypes.dense().T.copy(), study.variants["FLIP"].to_numpy()
            copies[flips] = 2 - copies[flips]
            found = fit_interactions(cohort, copies, modifier, tuning, context)
            if study.continuous:
                context.note("odds.tsv is empty: continuous predictors have no genotypes.")
            else:
                with context.stage("odds"):
                    copies = copies[:, cohort.training]
                    copies = np.select(
                        [copies <= 0.5, copies < 1.5, copies >= 1.5], [0, 1, 2], np.nan
                    )
                    odds = odds_table(cohort.training_study(), copies, covariate, context)
        found = replace(found, table=with_genes(found.table.cast(pl.Schema(SITE)), study))
        odds = with_genes(odds, study)
        context.record["interactions"] = found.summary
        _describe(found, covariate, modifier, context)
        return InteractResult(found.table, found.tuning, odds, found.summary)

    return execute("interact", run, observer, settings, TABLES, work)


def _describe(found: Interactions, covariate: str, modifier: Modifier, context: Context) -> None:
    if why := found.summary["why_empty"]:
        context.note(f"No interaction with {covariate}: {why}.")
        return
    selected = found.table.filter(pl.col("BETA_INTERACTION") != 0)
    context.note(
        f"Selected {selected.height:,} of {found.table.height:,} interaction terms. The largest, "
        f"as the change in effect per copy of A1 {modifier.meaning}:"
    )
    largest = np.argsort(-abs(selected["BETA_INTERACTION_STD"].to_numpy()), kind="stable")
    rows = [
        {
            "SNP": row["ID"],
            **({"gene": row["GENE"] or ""} if "GENE" in row else {}),
            "with": row["TERM"],
            "shrunken change": f"{row['BETA_INTERACTION']:+.3g}",
            "unpenalised p": f"{row['P_ROBUST']:.2g}",
        }
        for row in selected[largest[:MOST_SHOWN]].iter_rows(named=True)
    ]
    context.note(*aligned(rows, left=len(rows[0]) - 2))
    if covariate.upper() == "SEX" and (selected["CHROM"] == "X").any():
        context.note("On X, males count 0 or 2: equal effects per allele show as an interaction.")
    if found.summary["saturated"]:
        context.note("This model is saturated: it fits the trait almost exactly.")
    context.note("The p-values, and the intervals in odds.tsv, do not allow for selection.")
