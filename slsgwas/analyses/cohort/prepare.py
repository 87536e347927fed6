"""The first steps of most commands: reading, structure, QC and principal components."""

from dataclasses import replace

import numpy as np
import polars as pl

from slsgwas.analyses.cohort import Filters
from slsgwas.analyses.cohort.components import component_names, exactly, with_components
from slsgwas.analyses.cohort.filtering import QualityControl, quality_control
from slsgwas.analyses.cohort.load import check_trait, load
from slsgwas.analyses.cohort.loaded import LoadedStudy
from slsgwas.analyses.cohort.structure import Structure
from slsgwas.errors import InputError
from slsgwas.io.inputs import Inputs
from slsgwas.runtime.context import Context
lazy from slsgwas.analyses.cohort.dry_run import quick_control


def load_with_structure(
    inputs: Inputs, filters: Filters, context: Context, *, need_trait: bool = False
) -> tuple[LoadedStudy, Structure]:
    """The checked inputs before QC, and their structure, which is found when it is first needed."""
    study = load(inputs, context, need_trait=need_trait)
    samples = study.samples["ROW"].to_numpy().tobytes()
    structure = context.shared(
        "structure", lambda: Structure(study, inputs, filters, context), samples
    )
    structure.report_to(context)
    return study, structure


def apply_filters(
    study: LoadedStudy, structure: Structure, filters: Filters, context: Context
) -> QualityControl:
    """QC for a command that does not model the trait."""
    with context.stage("qc"):
        if context.dry_run:
            return quick_control(study, filters, structure, context)
        return quality_control(study, filters, context, structure)


def ready_to_model(
    study: LoadedStudy, structure: Structure, inputs: Inputs, filters: Filters, context: Context
) -> LoadedStudy:
    """What passes QC, with a trait that varies and with any components among the covariates."""
    names = component_names(inputs.n_pcs or 0)
    if clashes := [name for name in names if name in study.covariates.columns]:
        raise InputError(
            f"--pcs adds the covariate {clashes[0]}, which {inputs.covar} has too.\n"
            "Drop --pcs, or list the other covariates with --covar-name."
        )
    automatic = inputs.n_pcs is None and structure.n_components
    checked = apply_filters(study, structure, filters, context)
    check_trait(study := checked.study)
    if automatic:
        return with_components(study, structure.components(study), context)
    if not names:
        return study
    if context.dry_run:  # noise stands in for the components, so that the checks go on
        noise = np.random.default_rng(0).normal(size=(len(names), study.samples.height))
        columns = map(pl.Series, names, noise, strict=True)
        return replace(study, covariates=pl.DataFrame([*study.covariates, *columns]))
    with context.stage("pca"):
        return with_components(
            study, exactly(len(names), checked.all_autosomes(context), context), context
        )


def load_to_model(
    inputs: Inputs, filters: Filters, context: Context
) -> tuple[LoadedStudy, Structure]:
    """Read and check the inputs, and make them `ready_to_model`."""
    study, structure = load_with_structure(inputs, filters, context, need_trait=True)
    return ready_to_model(study, structure, inputs, filters, context), structure
