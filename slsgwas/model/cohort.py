"""A study arranged for fitting: its outcome, its unpenalised terms and its groups of samples."""

from typing import NamedTuple

import numpy as np
import polars as pl

from slsgwas.arrays import Bools, Ints
from slsgwas.data.covariates import Term, choose_coding, design_matrix
from slsgwas.data.matrix import Matrix
from slsgwas.data.study import Study, Trait
from slsgwas.errors import InputError
from slsgwas.model import folds
from slsgwas.model.baseline import Baseline, Unpenalised
from slsgwas.model.dense import DensePredictors
from slsgwas.model.measures import Scorer
from slsgwas.model.outcomes import Outcome
from slsgwas.model.packed import PackedPredictors
from slsgwas.model.predictors import Predictors
from slsgwas.runtime.context import Context


class Splits(NamedTuple):
    """Each training set's baseline and held-out samples, and the scorer of all held out."""

    baselines: list[Baseline]
    held_out: list[Ints]
    scorer: Scorer | None


class Cohort:
    """Samples are in canonical order and variants in genomic order.

    Samples outside `training` are a validation set: they tune, and shape nothing else.
    """

    def __init__(
        self, study: Study, groups: Ints, context: Context, training: Bools | None = None
    ) -> None:
        assert study.trait is not None
        self.study, self.groups = study, groups
        self.trait: Trait = study.trait
        self.training = np.ones(len(groups), np.bool_) if training is None else training
        self.outcome = Outcome.of(study.trait, self.training)
        self.terms: list[Term] = choose_coding(study.covariates, context)
        design = design_matrix(study.covariates, self.terms)
        self.unpenalised = Unpenalised(design if self.terms else np.empty((len(groups), 0)))

    def baseline(self, training: Bools | None = None) -> Baseline:
        return Baseline(
            self.outcome, self.unpenalised, self.training if training is None else training
        )

    def training_study(self, variants: Ints | None = None) -> Study:
        samples = None if self.training.all() else np.flatnonzero(self.training)
        return self.study.select(samples=samples, variants=variants)

    def predictors(self, context: Context, variants: Ints | None = None) -> Predictors:
        """Standardised over the training samples, for all samples."""
        genotypes = self.study.genotypes.select(variants=variants)
        if isinstance(genotypes, Matrix):
            return DensePredictors(genotypes, context, self.training)
        return PackedPredictors(genotypes, context, self.training)

    def splits(self, n_folds: int, context: Context) -> Splits:
        """The final fit and then the folds. A validation set takes the folds' place."""
        baselines = [self.baseline()]
        held_out: list[Ints] = [np.flatnonzero(~self.training)]
        if validation := len(held_out[0]):
            # Parts of the validation set stand in for folds in the standard errors.
            parts: list[Ints] = np.array_split(held_out[0], min(5, validation))
        elif n_folds:
            parts = self._folds(n_folds, context)
            baselines += [self.baseline(~np.isin(np.arange(len(self.groups)), p)) for p in parts]
            held_out += parts
        else:
            return Splits(baselines, held_out, None)
        eta = np.concatenate([b.eta[rows] for b, rows in zip(baselines, held_out, strict=True)])
        scorer = Scorer(self.outcome, parts, self.groups, eta, one_model=validation > 0)
        return Splits(baselines, held_out, scorer)

    def _folds(self, count: int, context: Context) -> list[Ints]:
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
