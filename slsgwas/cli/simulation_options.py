"""The options that `simulate` and `study` share, and the choice between a design and --bfile."""

from collections.abc import Iterable, Mapping
from typing import Any

import click
from click.core import ParameterSource

from slsgwas.cli.options import GENOTYPES, QC, SUBSETS, Option, build, group, option
from slsgwas.errors import UsageError
from slsgwas.settings.checks import flag
from slsgwas.settings.simulation import DESIGNS, EFFECTS, PREDICTORS, Design, Planting
from slsgwas.settings.study import TRAIT_KINDS, Inputs

DESIGN = group(
    "The paper's designs",
    Design,
    design=option(None, "Correlation in a cluster: rho^|i-j|, or rho.", type=click.Choice(DESIGNS)),
    rho=option("R", "Strength of that correlation.", type=float),
    samples=option("N", "Number of samples to fit.", type=int),
    snps=option("P", "Number of predictors.", type=int),
    cluster_size=option("K", "Predictors per cluster. A tenth of clusters is causal.", type=int),
    predictors=option(None, "Genotypes, or continuous values.", type=click.Choice(PREDICTORS)),
)
PLANTING = [
    *(each for each in GENOTYPES if each.name != "matrix"),
    *group(
        "A trait planted on --bfile",
        Planting,
        causal=option("K", "Number of causal SNPs.", type=int),
        heritability=option(
            "H2", "Their share of the trait's or liability's variance.", type=float
        ),
        trait=option(None, "The kind of trait.", type=click.Choice(TRAIT_KINDS)),
        case_share=option("SHARE", "Share of samples that are cases.  [default: 0.5]", type=float),
        effects=option(None, "Sizes of the standardised effects.", type=click.Choice(EFFECTS)),
        one_per_locus=option(None, "Keep causal SNPs out of LD with each other (r² up to 0.2)."),
    ),
    *SUBSETS,
    *QC,
]


def typed(given: Mapping[str, Any]) -> dict[str, Any]:
    """The options that the user gave, without click's defaults."""
    source = click.get_current_context().get_parameter_source
    return {name: value for name, value in given.items() if source(name) != ParameterSource.DEFAULT}


def refuse(given: Mapping[str, Any], options: Iterable[Option], reason: str) -> None:
    """Refuse options that would otherwise be ignored."""
    if names := [flag(str(each.name)) for each in options if each.name in typed(given)]:
        raise UsageError(f"{', '.join(names)} cannot be used {reason}.")


def model_and_inputs(given: Mapping[str, Any]) -> tuple[Design | Planting, Inputs | None]:
    if not (given["bfile"] or given["pfile"]):
        refuse(given, PLANTING, "without --bfile, the genotypes to plant a trait on")
        return build(Design, given), None
    refuse(given, DESIGN, "with --bfile, which plants a trait on real genotypes")
    return build(Planting, given), build(Inputs, {**given, "trait": None})
