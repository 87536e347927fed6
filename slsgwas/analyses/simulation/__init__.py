"""The `simulate` and `study` commands."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from slsgwas.analyses.cohort import Filters
from slsgwas.analyses.fit.settings import Tuning
from slsgwas.analyses.job import Job
from slsgwas.analyses.network import Network
from slsgwas.analyses.simulation.settings import (
    PAPER_NETWORK,
    PAPER_TUNING,
    SIMULATED,
    Design,
    Draw,
    Planting,
    Repeats,
)
from slsgwas.errors import UsageError
from slsgwas.io.inputs import Inputs
from slsgwas.runtime.context import Observer
from slsgwas.runtime.run import Run
lazy from slsgwas.analyses.simulation.simulate import SimulateResult, run_simulate
lazy from slsgwas.analyses.simulation.study import (
    TABLES,
    Protocol,
    StudyResult,
    run_designs,
    run_planted,
)


def simulate_job(
    model: Design | Planting = Design(),
    draw: Draw = Draw(),
    run: Run = Run(),
    *,
    inputs: Inputs | None = None,
    filters: Filters = Filters(),
    window_kb: float = Network.window_kb,
    observer: Observer | None = None,
) -> Job[SimulateResult]:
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
    _check_source(model, inputs)
    network = Network(window_kb=window_kb)
    writes = ["truth.tsv", "pheno.tsv"]
    if isinstance(model, Design):
        writes += ["validation.txt", *["bed", "bim", "fam"] * (model.predictors == "snp")]
        writes += ["matrix.tsv"] * (draw.make_matrix or model.predictors == "expression")
    elif draw.validation_samples or draw.make_matrix:
        raise UsageError("--validation-samples and --make-matrix are for designs, not for --bfile.")
    source: list[Any] = [inputs, filters, {"window_kb": window_kb}] if inputs else []
    work = partial(run_simulate, model, draw, inputs, filters, network.window_kb)
    return Job("simulate", run, observer, [*source, model, draw], writes, work)


def study_job(
    model: Design | Sequence[Design] | Planting = Design(),
    repeats: Repeats = Repeats(),
    network: Network | None = None,
    tuning: Tuning | None = None,
    run: Run = Run(),
    *,
    inputs: Inputs | None = None,
    filters: Filters = Filters(),
    observer: Observer | None = None,
) -> Job[StudyResult]:
    """Simulate and fit many times, and count each penalty's true and false positives.

    Parameters
    ----------
    model : Design, sequence of Design, or Planting
    repeats : Repeats
    network, tuning : Network, Tuning, optional
        Designs follow the paper by default, and planted traits follow `fit`.
    inputs, filters : Inputs, Filters
        The genotypes of a `Planting`.
    run : Run
    observer : Observer, optional

    Returns
    -------
    StudyResult
    """
    _check_source(model, inputs)
    tuning = tuning or (Tuning(penalty="all") if inputs else PAPER_TUNING)
    network = network or (PAPER_NETWORK if tuning.validation == SIMULATED else Network())
    if tuning.fold_groups.lower() not in ("auto", "fid", "none"):
        raise UsageError("study reads no sample table, so --fold-groups takes auto, fid or none.")
    protocol, numbers = Protocol(network, tuning), range(1, repeats.replicates + 1)
    if isinstance(model, Planting):
        assert inputs is not None
        source: list[Any] = [inputs, filters, model]
        work = partial(run_planted, model, inputs, filters, protocol, numbers)
    else:
        if not (designs := [model] if isinstance(model, Design) else model):
            raise UsageError("Give at least one design.")
        if network.network or tuning.validation not in (None, SIMULATED):
            raise UsageError(
                "--network and --validation need --bfile, since each replicate of a design has new "
                "samples."
            )
        source = [{"designs": list(map(vars, designs))}]
        work = partial(run_designs, designs, protocol, numbers)
    # A design's `validation` names no file.
    return Job(
        "study",
        run,
        observer,
        [*source, repeats, network, tuning if inputs else vars(tuning)],
        TABLES,
        work,
    )


def _check_source(model: object, inputs: Inputs | None) -> None:
    """A planted trait needs genotypes and nothing else; a design needs no input."""
    if isinstance(model, Planting) != (inputs is not None):
        raise UsageError("Give both a Planting and the inputs to plant it on, or neither.")
    if inputs and (inputs.trait_asked_for or inputs.covar or inputs.sex or inputs.pcs):
        raise UsageError("A planted trait takes no phenotypes or covariates.")
