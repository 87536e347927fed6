"""A study arranged for fitting: its outcome, its unpenalised terms and its groups of samples."""

import numpy as np
import polars as pl

from slsgwas.arrays import Bools, Ints
from slsgwas.data.covariates import Term, choose_coding, design_matrix
from slsgwas.data.study import Study, Trait
from slsgwas.errors import InputError
from slsgwas.model import folds
from slsgwas.model.baseline import Baseline, Unpenalised
from slsgwas.model.outcomes import Outcome
from slsgwas.runtime.context import Context


class Cohort:
    """Samples are in canonical order and variants in genomic order."""

    def __init__(self, study: Study, groups: Ints, context: Context) -> None:
        assert study.trait is not None
        self.study, self.groups = study, groups
        self.trait: Trait = study.trait
        self.outcome = Outcome.of(study.trait)
        self.terms: list[Term] = choose_coding(study.covariates, context)
        design = design_matrix(study.covariates, self.terms)
        self.unpenalised = Unpenalised(design if self.terms else np.empty((len(groups), 0)))

    def baseline(self, training: Bools | None = None) -> Baseline:
        everyone = np.ones(len(self.groups), np.bool_)
        return Baseline(self.outcome, self.unpenalised, everyone if training is None else training)

    def folds(self, count: int, context: Context) -> list[Ints]:
        """Each fold's held-out samples."""
        outcome, n_groups = self.outcome, int(self.groups.max()) + 1
        fewer = "Lower --folds, or fit without tuning by --folds 0."
        if outcome.binary:
            for name, size in [("cases", outcome.y.sum()), ("controls", (1 - outcome.y).sum())]:
                if size < count:
                    raise InputError(f"{count} folds need {count} {name}, not {size:.0f}.\n{fewer}")
        if n_groups < count:
            raise InputError(
                f"{count} folds need {count} groups of samples, not {n_groups}.\n{fewer}"
            )
        rng = np.random.default_rng(context.seed)
        part = folds.split(self.groups, outcome.strata, [1 / count] * count, rng)
        held_out: list[Ints] = [np.flatnonzero(part == fold) for fold in np.unique(part)]
        if any(np.ptp(np.delete(outcome.y, fold)) == 0 for fold in held_out):
            raise InputError(
                "One fold group holds all the cases or all the controls, so no fold can do "
                "without it.\nChoose another --fold-groups."
            )
        return held_out


def sample_groups(
    samples: pl.DataFrame, rule: str, column: pl.Series | None, context: Context
) -> Ints:
    """The groups that stay together, by --fold-groups; `column` if that names one."""
    alone = np.arange(samples.height)
    groups = folds.group_numbers(samples["FID"] if column is None else column)
    n_groups = int(groups.max()) + 1
    if rule == "none" or n_groups == samples.height:
        context.note("Samples are split one by one, with no families to keep together.")
        return alone
    if rule == "auto" and not folds.look_like_families(groups):
        context.note(
            f"Samples are split one by one: their FIDs ({n_groups:,} distinct) do not look like "
            "families. --fold-groups fid keeps each FID together."
        )
        return alone
    source = "families (FID)" if column is None else f"groups of {column.name}"
    context.note(f"Each of the {n_groups:,} {source} stays together when samples are split.")
    return groups
