"""The work and files of `simulate`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from slsgwas.analyses.cohort import Filters
from slsgwas.analyses.cohort.loaded import LoadedStudy
from slsgwas.analyses.cohort.prepare import apply_filters, load_with_structure
from slsgwas.analyses.cohort.structure import Structure
from slsgwas.analyses.frame import execute
from slsgwas.analyses.network import Network
from slsgwas.analyses.result import Result
from slsgwas.analyses.simulation import Design, Draw, Planting
from slsgwas.analyses.simulation.draw import TRAIT, design_plan, draw_design, plant
from slsgwas.data.study import Study
from slsgwas.errors import UsageError
from slsgwas.io.inputs import Inputs
from slsgwas.io.output import Content
from slsgwas.io.plink import fileset_contents
from slsgwas.io.tsv import tsv
from slsgwas.runtime.context import Context, Observer
from slsgwas.runtime.estimate import Plan
from slsgwas.runtime.run import Run
lazy from slsgwas.analyses.cohort.dry_run import reading

VALUES_PER_WRITE = 2**24


class SimulateResult(Result):
    """The tables of `simulate`. `save` also writes a design's genotypes.

    Attributes
    ----------
    truth, pheno, validation : DataFrame
        The causal variants with their effects, each sample's trait, and the validation samples.
    """

    truth: pl.DataFrame
    pheno: pl.DataFrame
    validation: pl.DataFrame
    _study: Study | None  # of a design

    def files(self) -> dict[str, Content]:
        files: dict[str, Content] = {"truth.tsv": self.truth, "pheno.tsv": self.pheno}
        if self.validation.height:
            files["validation.txt"] = tsv([self.validation], header=False)
        if (study := self._study) and "matrix.tsv" in self._provenance.writes:
            files["matrix.tsv"] = tsv(_matrix_slices(study))
        if study and not study.continuous:
            fam = self.pheno.with_columns(FATHER=0, MOTHER=0, SEX=0)
            files |= fileset_contents(fam, study.variants.with_columns(CM=0), study.calls)
        return files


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
    """Draw one of Ren et al.'s designs, or plant a trait on real genotypes.

    Parameters
    ----------
    model : Design or Planting
    draw : Draw
    inputs, filters : Inputs, Filters
        The genotypes of a `Planting`.
    window_kb : float
        The reach of `one_per_locus`.
    run : Run
    observer : Observer, optional

    Returns
    -------
    SimulateResult
    """
    check_source(model, inputs)
    window_kb = Network(window_kb=window_kb).window_kb
    writes = ["truth.tsv", "pheno.tsv"]
    if isinstance(model, Design):
        writes += ["validation.txt"] * (draw.validation_samples > 0)
        writes += ["bed", "bim", "fam"] * (model.predictors == "snp")
        writes += ["matrix.tsv"] * (draw.make_matrix or model.predictors == "expression")
    elif draw.validation_samples or draw.make_matrix:
        raise UsageError("--validation-samples and --make-matrix are for designs, not for --bfile.")
    source: list[Any] = [inputs, filters, {"window_kb": window_kb}] if inputs else []

    def work(context: Context) -> SimulateResult | Plan:
        if isinstance(model, Design):
            if context.dry_run:
                return design_plan(model, draw.validation_samples)
            simulated = draw_design(model, draw.validation_samples, draw.replicate, context)
        else:
            assert inputs is not None
            genotyped, _ = load_without_trait(inputs, filters, context)
            if context.dry_run:
                return reading(genotyped, context)
            simulated = plant(genotyped, model, window_kb, draw.replicate, context)
        study, trait = simulated.study, simulated.study.trait
        assert trait is not None
        values, binary = pl.Series(TRAIT, trait.values), trait.kind == "binary"
        pheno = study.samples.with_columns(values.cast(pl.Int8) + 1 if binary else values)
        pheno = pheno.sort("ROW").select("FID", "IID", TRAIT)
        result = SimulateResult(
            simulated.truth(),
            pheno,
            pheno.tail(draw.validation_samples).drop(TRAIT),
            None if inputs else study,
        )
        cases = f" ({trait.values.sum():,.0f} cases)" if binary else ""
        context.note(
            f"Simulated a {trait.kind} trait for {pheno.height:,} samples{cases}, with "
            f"{result.truth.height:,} of {study.variants.height:,} predictors causal."
        )
        return result

    clears = ["validation.txt"] * isinstance(model, Design)
    return execute("simulate", run, observer, [*source, model, draw], writes, work, clears=clears)


def check_source(model: object, inputs: Inputs | None) -> None:
    """A planted trait needs genotypes and nothing else; a design needs no input."""
    if isinstance(model, Planting) != (inputs is not None):
        raise UsageError("Give both a Planting and the inputs to plant it on, or neither.")
    if inputs and (inputs.trait_asked_for or inputs.covar or inputs.sex or inputs.n_pcs):
        raise UsageError("A planted trait takes no phenotypes or covariates.")


def load_without_trait(
    inputs: Inputs, filters: Filters, context: Context
) -> tuple[LoadedStudy, Structure]:
    """The genotypes that pass QC, and their structure. The .fam's own trait has no say in that."""
    study, structure = load_with_structure(inputs, filters, context)
    return apply_filters(replace(study, trait=None), structure, filters, context).study, structure


def _matrix_slices(study: Study) -> Iterator[pl.DataFrame]:
    names, n = study.variants["ID"].to_list(), study.samples.height
    step = max(VALUES_PER_WRITE // len(names), 1)
    for start in range(0, n, step):
        part = study.select(samples=np.arange(start, min(start + step, n)))
        # In double precision, as it is read back, so that a fit sees the numbers that `study` does.
        values = pl.DataFrame(np.asarray(part.genotypes.dense(), np.float64), names, orient="row")
        yield part.samples.select("FID", "IID").hstack(values)
