"""`slsgwas simulate`."""

from slsgwas import api
from slsgwas.cli.flags import RUNNING, Given, call, command, group
from slsgwas.cli.simulation import DESIGN, PLANTING, model_and_inputs, refuse

WINDOW = group(
    "Data set", api.Network, "window_kb", window_kb={"help": "The reach of --one-per-locus."}
)


@command("Test the method", DESIGN, PLANTING, group("Data set", api.Draw), WINDOW, RUNNING)
def simulate(given: Given) -> None:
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
    call(given, model=model, inputs=inputs, window_kb=given["window_kb"])
