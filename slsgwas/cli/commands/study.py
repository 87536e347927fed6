"""`slsgwas study`."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

import click

from slsgwas.cli.model_options import EDGE_LIST, NETWORK, TUNING
from slsgwas.cli.options import RUNNING, Option, build, command, group, option, start
from slsgwas.cli.simulation_options import DESIGN, PLANTING, model_and_inputs, refuse, typed
from slsgwas.settings.models import Network, Tuning
from slsgwas.settings.simulation import PAPER_NETWORK, PAPER_TUNING, PRESETS, Repeats
from slsgwas.settings.study import Filters


def _changed(options: Iterable[Option], **changes: Mapping[str, Any]) -> list[Option]:
    """Copies of other commands' options. Each keyword names one and holds its new attributes."""
    copies = list(map(copy.copy, options))
    for each in copies:
        vars(each).update(changes.get(str(each.name), {}))
    return copies


REPEATS = group(
    "Study",
    Repeats,
    replicates=option("N", "Data sets per scenario.", type=int),
    preset=option(None, "Every scenario of the paper's tables.", type=click.Choice(list(PRESETS))),
)
FITTING = _changed(
    [*NETWORK, *EDGE_LIST, *TUNING],
    penalty={"default": "all"},
    min_r={"show_default": "0; with --folds or --bfile, 0.2"},
    window_kb={"show_default": "all pairs; with --folds or --bfile, 1000"},
    folds={"show_default": "a validation sample; with --bfile, 5"},
    fold_groups={"help": "What stays in one fold, with --bfile: auto, fid or none."},
    validation={"help": "With --bfile, tune on these samples instead of folds, and fit the rest."},
    measure={"show_default": "misclass; with --folds or --bfile, deviance"},
    rule={"show_default": "min; with --folds or --bfile, guarded"},
)


@command(REPEATS, DESIGN, PLANTING, FITTING, RUNNING)
def study(**given: Any) -> None:
    """Simulate and fit many times, and count true and false positives.

    Designs are tuned as in Ren et al., on a second sample; --folds K uses fit's defaults instead.
    Traits planted on --bfile are counted in loci. Writes PREFIX.study.tsv, PREFIX.roc.tsv and
    PREFIX.replicates.tsv.

    \b
    Example:
      slsgwas study --design ar --rho 0.9 --replicates 100 --out ar
      slsgwas study --preset paper --out tables
      slsgwas study --bfile cohort --causal 5 --one-per-locus --out power
    """
    model, inputs = model_and_inputs(given)
    if given["preset"]:
        refuse(given, [*DESIGN, *PLANTING], "with --preset, which sets the designs")
    chosen = {"penalty": "all", **typed(given)}
    if inputs is None and "folds" not in chosen:
        paper = asdict(PAPER_NETWORK) | {"all_pairs": "window_kb" not in chosen}
        chosen = paper | asdict(PAPER_TUNING) | chosen
    network, tuning = build(Network, chosen), build(Tuning, chosen)
    repeats, filters = build(Repeats, given), build(Filters, given)
    run, console = start(given)
    from slsgwas.api.study import study

    models = PRESETS.get(given["preset"], model)
    study(models, repeats, network, tuning, run, inputs=inputs, filters=filters, observer=console)
