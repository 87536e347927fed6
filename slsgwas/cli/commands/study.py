"""`slsgwas study`."""

import click

from slsgwas import api
from slsgwas.analyses.simulation import PAPER_NETWORK, PAPER_TUNING, PRESETS
from slsgwas.cli.flags import RUNNING, Flag, Given, build, call, command, group
from slsgwas.cli.simulation import DESIGN, PLANTING, model_and_inputs, refuse, typed

PRESET = Flag(
    "Study", "preset", help="Every scenario of the paper's tables.", type=click.Choice(PRESETS)
)
NETWORK = group(
    "Network",
    api.Network,
    min_r={"show_default": "0; with --folds or --bfile, 0.2"},
    window_kb={"show_default": "all pairs; with --folds or --bfile, 1000"},
)
TUNING = group(
    "Model and tuning",
    api.Tuning,
    penalty={"default": "all"},
    folds={"show_default": "a validation sample; with --bfile, 5"},
    fold_groups={"help": "What stays in one fold, with --bfile: auto, fid or none."},
    validation={"help": "With --bfile, tune on these samples instead of folds, and fit the rest."},
    measure={"show_default": "misclass; with --folds or --bfile, deviance"},
    rule={"show_default": "min; with --folds or --bfile, guarded"},
)


@command(
    "Test the method",
    group("Study", api.Repeats),
    [PRESET],
    DESIGN,
    PLANTING,
    NETWORK,
    TUNING,
    RUNNING,
)
def study(given: Given) -> None:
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
        paper = vars(PAPER_NETWORK) | {"all_pairs": "window_kb" not in chosen}
        chosen = paper | vars(PAPER_TUNING) | chosen
    network, tuning = build(api.Network, chosen), build(api.Tuning, chosen)
    models = PRESETS.get(given["preset"], model)
    call(given, model=models, network=network, tuning=tuning, inputs=inputs)
