"""A study arranged for fitting: its response, its unpenalised terms and its groups of samples."""

from pathlib import Path

import numpy as np

from slsgwas.analyses.cohort.load import check_trait, sample_column
from slsgwas.analyses.cohort.loaded import LoadedStudy
from slsgwas.analyses.cohort.numbered import with_levels
from slsgwas.analyses.cohort.structure import Structure
from slsgwas.arrays import Bools, Floats, Ints
from slsgwas.data.covariates import Term, choose_coding, design_matrix
from slsgwas.data.predictors import Predictors
from slsgwas.data.study import Study, Trait, group_numbers
from slsgwas.errors import InputError
from slsgwas.files import File
from slsgwas.genetics.wald_test import Associations, wald_tests
from slsgwas.io.lists import read_sample_list
from slsgwas.runtime.context import Context
from slsgwas.runtime.pool import Pool
from slsgwas.solver.folds import draw_folds
from slsgwas.solver.null_model import Covariates, NullModel
from slsgwas.solver.response import Response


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
        self.response = Response.of(self.trait.values, self.trait.kind == "binary", self.training)
        self.terms: list[Term] = choose_coding(study.covariates, context)
        design = design_matrix(study.covariates, self.terms)
        self.covariates = Covariates(design if self.terms else np.empty((len(groups), 0)))

    def null_model(self, training: Bools | None = None) -> NullModel:
        return NullModel(
            self.response, self.covariates, self.training if training is None else training
        )

    def training_study(self, variants: Ints | None = None) -> Study:
        samples = None if self.training.all() else np.flatnonzero(self.training)
        return self.study.select(samples=samples, variants=variants)

    def terms_of(self, samples: Bools) -> Floats:
        """Independent terms × these samples that span the constant and the covariates."""
        terms: Floats = self.covariates.span(samples) @ self.covariates.basis[:, samples]
        return terms

    def predictors(self, pool: Pool, variants: Ints | None = None) -> Predictors:
        """Standardised over the training samples, for all samples."""
        return self.study.genotypes.select(variants=variants).standardised(pool, self.training)

    def wald_tests(self, predictors: Predictors, null: NullModel, pool: Pool) -> Associations:
        """Each variant's own regression on the null model's samples."""
        on_x = (self.study.variants["KIND"] == "X").to_numpy()
        return wald_tests(predictors, null, on_x, self.study.samples["SEX"].to_numpy(), pool)

    def note_x(self, context: Context) -> None:
        """Say which training samples the tests on X leave out."""
        if not (on_x := (self.study.variants["KIND"] == "X").sum()):
            return
        unknown = self.study.samples["SEX"].to_numpy()[self.training] == 0
        context.note(
            f"The {on_x:,} variants on X get no test and pass no screen, since no sample's sex "
            "is known. Give it in column 5 of the .fam."
            if unknown.all()
            else f"Tests on X adjust for sex, and leave out {unknown.sum():,} samples of unknown "
            "sex."
        )

    def folds(self, count: int, seed: int) -> list[Ints]:
        """Each fold's held-out samples. There are none beside a validation set."""
        if not (count and self.training.all()):
            return []
        response, n_groups = self.response, int(self.groups.max()) + 1
        fewer = "Lower --folds, or fit without tuning by --folds 0."
        if response.binary:
            for name, size in [("cases", response.y.sum()), ("controls", (1 - response.y).sum())]:
                if size < count:
                    raise InputError(f"{count} folds need {count} {name}, not {size:.0f}.\n{fewer}")
        if n_groups < count:
            raise InputError(
                f"{count} folds need {count} groups of samples, not {n_groups}.\n{fewer}"
            )
        held_out = draw_folds(self.groups, response.strata, count, seed)
        if any(np.ptp(np.delete(response.y, fold)) == 0 for fold in held_out):
            raise InputError(
                "One fold group holds all the cases or all the controls, so no fold can do "
                "without it.\nChoose another --fold-groups."
            )
        return held_out


def arrange(
    study: LoadedStudy,
    structure: Structure,
    fold_groups: str | None,
    context: Context,
    validation: File | None = None,
    id_column: str | None = None,
) -> Cohort:
    """The study in the order that fits use. `fold_groups` is None if samples are never split."""
    study = study.ordered()
    groups: Ints = np.arange(study.samples.height)
    training = None
    if fold_groups is not None:
        groups = families(study, structure, fold_groups, context)
    if validation is not None:
        training = ~validation_samples(study, validation, context, id_column)
        if training.all() or not training.any():
            raise InputError(
                f"{validation} lists {'none' if training.all() else 'all'} of the analysed "
                "samples.\n--validation takes the samples to tune on; the rest are fitted."
            )
        for part in (training, ~training):
            check_trait(study.select(samples=np.flatnonzero(part)))
        context.counts["validation_samples"] = count = int((~training).sum())
        context.note(f"Tuning on {count:,} validation samples, which stay out of the fit.")
        if split := len(np.intersect1d(groups[training], groups[~training])):
            context.note(f"{split:,} families or groups have members on both sides of that split.")
    return Cohort(with_levels(study, training, context), groups, context, training)


def families(study: LoadedStudy, structure: Structure, fold_groups: str, context: Context) -> Ints:
    """The groups that --fold-groups keeps together."""
    rule, n = fold_groups.lower(), study.samples.height
    if rule == "auto":
        groups, source = structure.families(study), "families"
    elif rule == "none":
        groups, source = np.arange(n), ""
    else:
        column = study.samples["FID"] if rule == "fid" else sample_column(study, fold_groups)
        groups, source = group_numbers(column), f"groups of {column.name}"
    context.counts["fold_groups"] = count = int(groups.max()) + 1
    if count < n:
        context.note(f"Each of the {count:,} {source} stays together when samples are split.")
    elif rule == "auto" and (fids := study.samples["FID"].n_unique()) < n:
        context.note(
            f"Samples are split one by one: their FIDs ({fids:,} distinct) do not look like "
            "families. --fold-groups fid keeps each FID together."
        )
    else:
        context.note("Samples are split one by one, with no families to keep together.")
    if crossing := np.count_nonzero(np.diff(groups[structure.relatives(study).pairs])):
        context.counts["related_pairs_across_groups"] = int(crossing)
        context.note(f"Pairs of relatives that may fall on both sides of a split: {crossing:,}.")
    return groups


def validation_samples(
    study: LoadedStudy, validation: File, context: Context, id_column: str | None
) -> Bools:
    listed = read_sample_list(Path(validation), study.fileset.fam, context, id_column)
    chosen: Bools = listed[study.samples["ROW"].to_numpy()]
    return chosen
