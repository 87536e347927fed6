"""From a filtered study to the cohort that models are fitted to."""

from pathlib import Path

import numpy as np

from slsgwas.arrays import Bools, Ints
from slsgwas.data.lists import read_sample_list
from slsgwas.data.loaded import LoadedStudy
from slsgwas.errors import InputError
from slsgwas.model.cohort import Cohort, sample_groups
from slsgwas.model.folds import canonical_order
from slsgwas.model.ld import genomic_order
from slsgwas.runtime.context import Context
from slsgwas.settings.checks import File
from slsgwas.steps.load import check_trait, sample_column


def arrange(
    study: LoadedStudy,
    fold_groups: str | None,
    context: Context,
    validation: File | None = None,
    id_column: str | None = None,
) -> Cohort:
    """The study in the order that fits use. `fold_groups` is None if samples are never split."""
    study = study.select(
        samples=canonical_order(study.samples), variants=genomic_order(study.variants)
    )
    groups: Ints = np.arange(study.samples.height)
    training = None
    if fold_groups is not None:
        groups = families(study, fold_groups, context)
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
    return Cohort(study, groups, context, training)


def families(study: LoadedStudy, fold_groups: str, context: Context) -> Ints:
    """The groups that --fold-groups keeps together."""
    rule = fold_groups.lower()
    column = None if rule in ("auto", "fid", "none") else sample_column(study, fold_groups)
    groups = sample_groups(study.samples, rule, column, context)
    context.counts["fold_groups"] = int(groups.max()) + 1
    return groups


def validation_samples(
    study: LoadedStudy, validation: File, context: Context, id_column: str | None
) -> Bools:
    listed = read_sample_list(Path(validation), study.fileset.fam, context, id_column)
    return listed.take(study.samples["ROW"].to_numpy())
