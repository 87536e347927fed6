"""The `simulate` command."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from slsgwas.api.session import Session, open_session
from slsgwas.data.fileset import Fileset
from slsgwas.data.loaded import LoadedStudy
from slsgwas.data.plink import write_fileset
from slsgwas.data.study import Study
from slsgwas.errors import UsageError
from slsgwas.runtime.context import Observer
from slsgwas.settings.models import Network
from slsgwas.settings.running import Run
from slsgwas.settings.simulation import Design, Draw, Planting
from slsgwas.settings.study import Filters, Inputs
from slsgwas.steps.simulate import TRAIT, draw_design, plant

VALUES_PER_WRITE = 2**24


@dataclass(frozen=True)
class SimulateResult:
    """The causal variants with their effects, each sample's trait, and the validation samples."""

    truth: pl.DataFrame
    pheno: pl.DataFrame
    validation: pl.DataFrame


def simulate(
    model: Design | Planting = Design(),
    draw: Draw = Draw(),
    run: Run = Run(),
    *,
    inputs: Inputs | None = None,
    filters: Filters = Filters(),
    window_kb: float = Network.window_kb,
    observer: Observer | None = None,
) -> SimulateResult:
    """Draw one of Ren et al.'s designs, or plant a trait on the genotypes of `inputs`."""
    check_source(model, inputs)
    network = Network(window_kb=window_kb)
    writes = ["truth.tsv", "pheno.tsv"]
    if isinstance(model, Design):
        writes += ["validation.txt", *["bed", "bim", "fam"] * (model.predictors == "snp")]
        writes += ["matrix.tsv"] * (draw.make_matrix or model.predictors == "expression")
    elif draw.validation_samples or draw.make_matrix:
        raise UsageError("--validation-samples and --make-matrix are for designs, not for --bfile.")
    with open_session(
        "simulate",
        run,
        observer,
        settings=[*([inputs, filters, {"window_kb": window_kb}] if inputs else []), model, draw],
        reads=inputs.files if inputs else [],
        writes=writes,
    ) as session:
        context, outputs = session.context, session.outputs
        if isinstance(model, Design):
            simulated = draw_design(model, draw.validation_samples, draw.replicate, context)
        else:
            genotyped = load_without_trait(session, inputs, filters)
            simulated = plant(genotyped, model, network.window_kb, draw.replicate, context)
        study, trait = simulated.study, simulated.study.trait
        assert trait is not None
        values, binary = pl.Series(TRAIT, trait.values), trait.kind == "binary"
        pheno = study.samples.with_columns(values.cast(pl.Int8) + 1 if binary else values)
        pheno = pheno.sort("ROW").select("FID", "IID", TRAIT)
        result = SimulateResult(
            simulated.truth(), pheno, pheno.tail(draw.validation_samples).drop(TRAIT)
        )
        cases = f" ({trait.values.sum():,.0f} cases)" if binary else ""
        context.note(
            f"Simulated a {trait.kind} trait for {pheno.height:,} samples{cases}, with "
            f"{result.truth.height:,} of {study.variants.height:,} predictors causal."
        )
        with context.stage("write"):
            outputs.table("truth.tsv", result.truth)
            outputs.table("pheno.tsv", pheno)
            if draw.validation_samples:
                outputs.table("validation.txt", result.validation, header=False)
            if "matrix.tsv" in writes:
                outputs.table("matrix.tsv", _matrix_slices(study))
            if "bed" in writes:
                fam = pheno.with_columns(FATHER=0, MOTHER=0, SEX=0)
                bim = study.variants.with_columns(CM=0)
                write_fileset(Fileset(fam, bim, study.calls), outputs, context)
    return result


def check_source(model: object, inputs: Inputs | None) -> None:
    """A planted trait needs genotypes and nothing else; a design needs no input."""
    if isinstance(model, Planting) != (inputs is not None):
        raise UsageError("Give both a Planting and the inputs to plant it on, or neither.")
    if inputs and (inputs.trait_asked_for or inputs.covar or inputs.sex or inputs.pcs):
        raise UsageError("A planted trait takes no phenotypes or covariates.")


def load_without_trait(session: Session, inputs: Inputs | None, filters: Filters) -> LoadedStudy:
    """The genotypes that pass QC. The .fam's own trait has no say in that."""
    assert inputs is not None
    return session.filter(replace(session.load(inputs), trait=None), inputs, filters).study


def _matrix_slices(study: Study) -> Iterator[pl.DataFrame]:
    names, n = study.variants["ID"].to_list(), study.samples.height
    step = max(VALUES_PER_WRITE // len(names), 1)
    for start in range(0, n, step):
        part = study.select(samples=np.arange(start, min(start + step, n)))
        # In double precision, as it is read back, so that a fit sees the numbers that `study` does.
        values = pl.DataFrame(np.asarray(part.genotypes.dense(), np.float64), names, orient="row")
        yield part.samples.select("FID", "IID").hstack(values)
