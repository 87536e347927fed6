"""The first steps of most commands: reading, QC and principal components."""

from dataclasses import replace

import numpy as np
import polars as pl

from slsgwas.analyses.cohort import Filters
from slsgwas.analyses.cohort.components import component_names, with_components
from slsgwas.analyses.cohort.filtering import QualityControl, quality_control
from slsgwas.analyses.cohort.load import check_trait, load
from slsgwas.analyses.cohort.loaded import LoadedStudy
from slsgwas.errors import InputError
from slsgwas.io.inputs import Inputs
from slsgwas.runtime.context import Context
lazy from slsgwas.analyses.cohort.dry_run import quick_control


def apply_filters(study: LoadedStudy, filters: Filters, context: Context) -> QualityControl:
    """QC for a command that does not model the trait."""
    with context.stage("qc"):
        if context.dry_run:
            return quick_control(study, filters, context)
        return quality_control(study, filters, context)


def ready_to_model(
    study: LoadedStudy, inputs: Inputs, filters: Filters, context: Context
) -> LoadedStudy:
    """What passes QC, with a trait that varies and with --pcs among the covariates."""
    names = component_names(inputs.pcs or 0)
    if clashes := [name for name in names if name in study.covariates.columns]:
        raise InputError(
            f"--pcs adds the covariate {clashes[0]}, which {inputs.covar} has too.\n"
            "Drop --pcs, or list the other covariates with --covar-name."
        )
    checked = apply_filters(study, filters, context)
    check_trait(study := checked.study)
    if not names:
        return study
    if context.dry_run:  # noise stands in for the components, so that the checks go on
        noise = np.random.default_rng(0).normal(size=(len(names), study.samples.height))
        return replace(
            study,
            covariates=pl.DataFrame(
                [*study.covariates, *map(pl.Series, names, noise, strict=True)]
            ),
        )
    with context.stage("pca"):
        return with_components(study, checked.all_autosomes(context), len(names), context)


def load_to_model(inputs: Inputs, filters: Filters, context: Context) -> LoadedStudy:
    """Read and check the inputs, and make them `ready_to_model`."""
    return ready_to_model(load(inputs, context, need_trait=True), inputs, filters, context)
