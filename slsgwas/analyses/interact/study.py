"""The study that `interact` analyses: a saved model's SNPs and covariates, and --with."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from slsgwas.analyses.cohort import Filters
from slsgwas.analyses.cohort.components import component_names
from slsgwas.analyses.cohort.load import FAM_TRAIT, load, sample_column
from slsgwas.analyses.cohort.loaded import LoadedStudy
from slsgwas.analyses.cohort.prepare import ready_to_model
from slsgwas.analyses.cohort.structure import Structure
from slsgwas.analyses.interact import MOST_SNPS, Interaction
from slsgwas.analyses.interact.model import FEWER_SNPS
from slsgwas.analyses.predict.scoring import is_component, match_model
from slsgwas.data.variants import SITE
from slsgwas.errors import InputError
from slsgwas.io.covariates import covariate_columns, parse_covariates, sex_covariate
from slsgwas.io.decoding import Wanted
from slsgwas.io.inputs import Inputs
from slsgwas.io.layout import canonical
from slsgwas.io.model_file import SavedModel
from slsgwas.runtime.context import Context


def model_study(
    inputs: Inputs, filters: Filters, model: SavedModel, settings: Interaction, context: Context
) -> tuple[LoadedStudy, Structure, str]:
    """The passing samples at the model's SNPs, their structure, and the name of --with's column.

    The variants carry the model's names and alleles, and FLIP where its A1 is the file's A2.
    """
    model.check_input(is_matrix=inputs.matrix is not None)
    study = load(inputs, context, need_trait=True, wanted=Wanted(model.table()))
    structure = Structure(study, inputs, filters, context)
    components = component_names(structure.n_components if inputs.n_pcs is None else inputs.n_pcs)
    _check_trait(study, inputs, model, context)
    name = _find(settings.covariate, [*study.covariates.columns, *components])
    if name is None:
        study, name = _with_covariate(study, settings.covariate, inputs, context)
        structure = structure.among(study)
    _check_covariates(model, [*study.covariates.columns, *components], settings, context)

    snps = _model_snps(study, model, settings.strongest, context)
    if not inputs.n_pcs and filters.mind == 1:  # nothing needs the other SNPs' QC
        filters = filters.of_samples
        study = snps if model.variants else study.select(variants=np.arange(1))
    passed = ready_to_model(study, structure, inputs, filters, context)
    context.counts["model_snps"] = snps.variants.height
    return (
        replace(snps.select(samples=snps.places_of(passed)), covariates=passed.covariates),
        structure,
        name,
    )


def _find(name: str, names: list[str]) -> str | None:
    alike = [other for other in names if canonical(other) == canonical(name)]
    return name if name in names else alike[0] if len(alike) == 1 else None


def _check_trait(study: LoadedStudy, inputs: Inputs, model: SavedModel, context: Context) -> None:
    assert study.trait is not None
    if model.trait != FAM_TRAIT and not inputs.trait_asked_for:
        raise InputError(
            f"The model was fitted to {model.trait}, but without --pheno the trait would come from "
            f"{inputs.sample_file}.\nGive the fit's --pheno and --pheno-name, or confirm that "
            f"file's trait with --trait {study.trait.kind}."
        )
    if (study.trait.name, study.trait.kind) != (model.trait, model.trait_type):
        context.note(
            f"The model's SNPs were selected for {model.trait} ({model.trait_type}), but the trait "
            f"here is {study.trait.name} ({study.trait.kind})."
        )


def _with_covariate(
    study: LoadedStudy, name: str, inputs: Inputs, context: Context
) -> tuple[LoadedStudy, str]:
    """Add a column of --covar or --pheno to the covariates, or else the .fam's sex."""
    assert study.trait is not None
    if tables := [table for table in study.tables if _find(name, table.names)]:
        columns = covariate_columns(tables[-1], [name], inputs)
        values = parse_covariates(columns, None, inputs, context).to_series()
        if canonical(values.name) == canonical(study.trait.name):
            raise InputError(f"--with {name} is the trait. Name a covariate.")
        values, source = values.gather(study.samples["ROW"]), tables[-1].path
    elif canonical(name) == "SEX":
        values, source = sex_covariate(study.samples), inputs.sample_file
    else:
        sample_column(study, name)  # says what the tables hold
        raise InputError(f"--with {name} is a column of IDs. Name a covariate.")
    if values.null_count() == len(values):
        raise InputError(
            f"{source} gives no analysed sample's {values.name}.\n"
            "Give a table with that column as --covar."
        )
    context.note(f"Added covariate {values.name} from {source}, for --with.")
    lacking = {"no_covariate": values.is_null().to_numpy()}
    study = replace(study, covariates=pl.DataFrame([*study.covariates, values]))
    earlier = context.counts.get("samples_removed_no_covariate", 0)
    study = study.without("samples", lacking, context)
    context.counts["samples_removed_no_covariate"] += earlier
    return study, values.name


def _check_covariates(
    model: SavedModel, names: list[str], settings: Interaction, context: Context
) -> None:
    # Automatic components follow the samples at hand.
    wanted = [
        c for c in model.covariates if not (model.automatic_components and is_component(c, model))
    ]
    absent = [each.name for each in wanted if not _find(each.name, names)]
    if not absent:
        return
    problem = f"The model was adjusted for {', '.join(absent)}, and this run is not"
    if settings.other_covariates:
        context.note(f"{problem} (--other-covariates).")
        return
    components = [each.name for each in model.covariates if re.fullmatch(r"PC\d+", each.name)]
    table = "" if model.components else " (or the table that holds the components)"
    flags = dict.fromkeys(components, f"--pcs {len(components)}{table}")
    flags |= {"SEX": "--sex"} if model.sex_from_fam else {}
    needed = dict.fromkeys(flags.get(name, "the fit's --covar and --covar-name") for name in absent)
    raise InputError(
        f"{problem}, so its results could be confounded.\n"
        f"Add {' and '.join(needed)}, or confirm the change with --other-covariates."
    )


def _model_snps(
    study: LoadedStudy, model: SavedModel, strongest: int | None, context: Context
) -> LoadedStudy:
    if not model.variants:
        return study.select(variants=np.arange(0))
    matches = match_model(model, study.fileset.bim, rows=study.variants["ROW"])
    saved = model.table()
    context.note(f"The {model.id.name} model's {saved.height:,} SNPs: {matches.describe()}.")
    used = np.flatnonzero(matches.found)
    if not len(used):
        raise InputError(
            f"None of the model's {saved.height:,} SNPs, such as {saved['ID'][0]}, is among the "
            "analysed variants.\nCheck the genotype files, --extract, --exclude and --chr."
        )
    if strongest is not None:
        size = (saved["BETA"] * saved["SD"]).abs().to_numpy()
        order = np.argsort(-size.take(used).astype("f4"), kind="stable")
        used = np.sort(used.take(order[:strongest]))
    if len(used) > MOST_SNPS:
        raise InputError(
            f"The model has {len(used):,} SNPs, and interact takes at most {MOST_SNPS}, since "
            f"their main effects are unpenalised.\n{FEWER_SNPS}"
        )
    context.note(f"Using {len(used):,} of them. QC's variant filters do not apply to these.")
    snps = study.select(variants=matches.rows[used])
    named = snps.variants.with_columns(*saved[used].select(*SITE), FLIP=matches.flips[used])
    return replace(snps, variants=named)
