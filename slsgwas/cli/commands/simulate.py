"""`slsgwas simulate`."""

from typing import Any

from slsgwas.cli.options import RUNNING, build, command, group, option, start
from slsgwas.cli.simulation_options import DESIGN, PLANTING, model_and_inputs, refuse
from slsgwas.settings.models import Network
from slsgwas.settings.simulation import Draw
from slsgwas.settings.study import Filters

DRAW = group(
    "Data set",
    Draw,
    replicate=option("K", "Draw the data of this replicate of `study`.", type=int),
    validation_samples=option("N", "Add samples to tune on, and list them.", type=int),
    make_matrix=option(None, "Also write a design's SNPs as PREFIX.matrix.tsv."),
)
WINDOW = group(
    "Data set", Network, window_kb=option("KB", "The reach of --one-per-locus.", type=float)
)


@command(DESIGN, PLANTING, DRAW, WINDOW, RUNNING)
def simulate(**given: Any) -> None:
    """Make data with a known truth: a design of Ren et al., or a trait on your genotypes.

    Writes PREFIX.truth.tsv and PREFIX.pheno.tsv. A design also gives PREFIX.bed, .bim and .fam,
    or PREFIX.matrix.tsv for expression, and PREFIX.validation.txt if asked.

    \b
    Example:
      slsgwas simulate --design ar --rho 0.9 --validation-samples 500 --out sim
      slsgwas simulate --bfile cohort --causal 10 --heritability 0.3 --out sim
    """
    model, inputs = model_and_inputs(given)
    if inputs is None:
        refuse(given, WINDOW, "without --bfile")
    draw, filters = build(Draw, given), build(Filters, given)
    run, console = start(given)
    from slsgwas.api.simulate import simulate

    window_kb = given["window_kb"]
    simulate(
        model, draw, run, inputs=inputs, filters=filters, window_kb=window_kb, observer=console
    )
