"""Setting samples aside for `fit --holdout`, before QC or anything else sees them."""

from dataclasses import replace

import numpy as np
import polars as pl

from slsgwas.api.cohort import families, validation_samples
from slsgwas.arrays import Bools
from slsgwas.data.loaded import LoadedStudy
from slsgwas.errors import InputError
from slsgwas.model.folds import canonical_order, split
from slsgwas.model.outcomes import Outcome
from slsgwas.model.saved import FEWEST_PER_LEVEL, common_levels
from slsgwas.runtime.context import Context
from slsgwas.settings.models import Tuning
from slsgwas.settings.study import Filters, Inputs
from slsgwas.steps.holdout import HeldOut
from slsgwas.steps.qc import quality_control

FEWEST_PER_CLASS = 5


def set_aside(
    study: LoadedStudy,
    share: float,
    inputs: Inputs,
    filters: Filters,
    tuning: Tuning,
    context: Context,
) -> tuple[LoadedStudy, HeldOut, str]:
    """The study less a share of its families, those families, and --fold-groups for the rest.

    Both parts have the same case mix.
    """
    order = canonical_order(study.samples)
    ordered = study.select(samples=order)
    assert ordered.trait is not None
    groups = families(ordered, tuning.fold_groups, context)
    eligible = np.ones(len(order), np.bool_)
    if tuning.validation is not None:  # its samples tune, so they and their relatives stay
        listed = validation_samples(ordered, tuning.validation, context, inputs.id_column)
        eligible = ~np.isin(groups, groups[listed])
    strata = Outcome.of(ordered.trait, np.ones(len(order), np.bool_)).strata
    aside = np.zeros(len(order), np.bool_)
    if eligible.any():
        numbered = np.unique(groups[eligible], return_inverse=True)[1]
        rng = np.random.default_rng([context.seed, 1])  # a stream apart from the folds'
        aside[eligible] = split(numbered, strata[eligible], [1 - share, share], rng) == 1
    rest = study.without("samples", {"holdout": aside[np.argsort(order)]}, context)
    held = HeldOut(ordered.select(samples=np.flatnonzero(aside)), groups[aside])
    if filters.mind < 1 and aside.any():
        held = _passing_mind(held, filters.mind, context)
    _check(held, rest)
    # What were families stay so, even if too few are left for `auto` to see it.
    found = tuning.fold_groups.lower() == "auto" and groups.max() + 1 < len(groups)
    return rest, held, "fid" if found else tuning.fold_groups


def _passing_mind(held: HeldOut, mind: float, context: Context) -> HeldOut:
    silent = Context(context.executor, context.memory)
    study = quality_control(held.study, Filters(mind=mind, geno=1, hwe=0, maf=0), silent).study
    passing = held.study.samples["ROW"].is_in(study.samples["ROW"].implode()).to_numpy()
    if failing := int((~passing).sum()):
        context.note(f"Removed held-out samples failing --mind: {failing:,}.")
    return replace(held, study=study, groups=held.groups[passing])


def _check(held: HeldOut, rest: LoadedStudy) -> None:
    """Refuse a test set that could not give an accuracy and its interval."""
    assert held.study.trait is not None
    testable: Bools = np.ones(len(held.groups), np.bool_)
    advice = "Raise --holdout, or choose smaller groups with --fold-groups."
    for column in held.study.covariates.select(pl.col(pl.String)):
        seen = column.is_in(common_levels(rest.covariates[column.name])).to_numpy()
        testable &= seen
        if not seen.all():
            advice = (
                f"{(~seen).sum():,} held-out samples have a level of {column.name} that fewer than "
                f"{FEWEST_PER_LEVEL} others have, so they cannot be predicted. Group its levels, "
                "or leave it out with --covar-name."
            )
    y, n_groups = held.study.trait.values[testable], len(np.unique(held.groups[testable]))
    if held.study.trait.kind == "binary":
        enough = min(y.sum(), len(y) - y.sum()) >= FEWEST_PER_CLASS
        found = f"{y.sum():.0f} cases and {len(y) - y.sum():.0f} controls"
        needed = f"{FEWEST_PER_CLASS} of each"
    else:
        enough = len(y) >= 2 * FEWEST_PER_CLASS and np.ptp(y) > 0
        found, needed = f"{len(y)} samples", f"{2 * FEWEST_PER_CLASS} whose values differ"
    if not enough or n_groups < 2:
        raise InputError(
            f"--holdout leaves {found} to test, in {n_groups:,} groups. It needs {needed}, "
            f"in two groups or more.\n{advice}"
        )
