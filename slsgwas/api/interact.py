"""The `interact` command."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from slsgwas.api.cohort import arrange
from slsgwas.api.interact_study import model_study
from slsgwas.api.session import open_session
from slsgwas.data.matrix import Matrix
from slsgwas.model import saved
from slsgwas.model.interaction_odds import odds_schema, odds_table
from slsgwas.model.interaction_terms import Modifier
from slsgwas.runtime.context import Context, Observer
from slsgwas.settings.interact import Interaction
from slsgwas.settings.models import Tuning
from slsgwas.settings.running import Run
from slsgwas.settings.saved import ModelChoice
from slsgwas.settings.study import Filters, Inputs
from slsgwas.steps.interact import Interactions, check_size, fit_interactions

TABLES = ["interactions.tsv", "interactions-tuning.tsv", "odds.tsv"]
MOST_SHOWN = 10


@dataclass(frozen=True)
class InteractResult:
    """The tables of `interact`, and its entry in run.json."""

    interactions: pl.DataFrame
    tuning: pl.DataFrame
    odds: pl.DataFrame
    summary: dict[str, Any]
    counts: dict[str, int]


def interact(
    inputs: Inputs,
    model: ModelChoice,
    interaction: Interaction,
    filters: Filters = Filters(),
    tuning: Tuning = Tuning(penalty="enet"),
    run: Run = Run(),
    *,
    observer: Observer | None = None,
) -> InteractResult:
    """Find which of a model's SNPs have an effect that changes with a covariate.

    The interaction terms always get an elastic net, whatever `tuning.penalty` is.
    """
    tuning = replace(tuning, penalty="enet")
    with open_session(
        "interact",
        run,
        observer,
        settings=[inputs, filters, tuning, model, interaction],
        reads=[*inputs.files, model.model, tuning.validation],
        writes=TABLES,
    ) as session:
        context = session.context
        chosen = saved.read(model.model).pick(model.penalty, model.screen_top)
        loaded, covariate = model_study(session, inputs, filters, chosen, interaction)
        cohort = arrange(loaded, tuning.fold_groups, context, tuning.validation, inputs.id_column)
        study, modifier = cohort.study, Modifier.of(cohort.study.covariates[covariate])
        found = Interactions.none("the model has no SNPs")
        odds = pl.DataFrame(schema=odds_schema(cohort.outcome.binary))
        if chosen.variants:
            check_size(study.samples.height, study.variants.height, modifier, context)
            copies, flips = study.genotypes.dense().T.copy(), study.variants["FLIP"].to_numpy()
            copies[flips] = 2 - copies[flips]
            found = fit_interactions(cohort, copies, modifier, tuning, context)
            if isinstance(study.genotypes, Matrix):
                context.note("odds.tsv is empty: continuous predictors have no genotypes.")
            else:
                with context.stage("odds"):
                    copies = copies[:, cohort.training]
                    odds = odds_table(cohort.training_study(), copies, covariate, context)
        for suffix, table in zip(TABLES, [found.table, found.tuning, odds], strict=True):
            session.outputs.table(suffix, table)
        session.record["interactions"] = found.summary
        _describe(found, covariate, modifier, context)
    return InteractResult(found.table, found.tuning, odds, found.summary, context.counts)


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
    for row in selected[largest[:MOST_SHOWN]].iter_rows(named=True):
        context.note("  {ID} × {TERM}: {BETA_INTERACTION:+.3g} (p {P_ROBUST:.2g})".format(**row))
    if covariate.upper() == "SEX" and (selected["CHROM"] == "X").any():
        context.note("On X, males count 0 or 2: equal effects per allele show as an interaction.")
    if found.summary["saturated"]:
        context.note("This model is saturated: it fits the trait almost exactly.")
    context.note("The p-values, and the intervals in odds.tsv, do not allow for selection.")
