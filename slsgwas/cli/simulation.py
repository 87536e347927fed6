"""The options that `simulate` and `study` share, and the choice between a design and --bfile."""

from collections.abc import Iterable

import click
from click.core import ParameterSource

from slsgwas.api import Design, Inputs, Planting, UsageError
from slsgwas.cli.flags import GENOTYPES, QC, SUBSETS, Flag, Given, build, group

DESIGN = group("The paper's designs", Design)
PLANTING = [
    *(each for each in GENOTYPES if each.name != "matrix"),
    *group("A trait planted on --bfile", Planting),
    *group("Evidence", Inputs, "structure"),
    *SUBSETS,
    *QC,
]


def typed(given: Given) -> Given:
    """The options that the user gave, without click's defaults."""
    source = click.get_current_context().get_parameter_source
    return {name: value for name, value in given.items() if source(name) != ParameterSource.DEFAULT}


def refuse(given: Given, options: Iterable[Flag], reason: str) -> None:
    """Refuse options that would otherwise be ignored."""
    if names := [each.opts[0] for each in options if each.name in typed(given)]:
        raise UsageError(f"{', '.join(names)} cannot be used {reason}.")


def model_and_inputs(given: Given) -> tuple[Design | Planting, Inputs | None]:
    if not any(given[name] for name in ("bfile", "pfile", "bgen", "vcf")):
        refuse(given, PLANTING, "without --bfile, the genotypes to plant a trait on")
        return build(Design, given), None
    refuse(given, DESIGN, "with --bfile, which plants a trait on real genotypes")
    return build(Planting, given), build(Inputs, {**given, "trait": None})
