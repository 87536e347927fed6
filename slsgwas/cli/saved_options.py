"""The options of the commands that read a model file."""

import click

from slsgwas.cli.options import group, option
from slsgwas.settings.models import PENALTIES
from slsgwas.settings.saved import ModelChoice

MODEL = group(
    "Saved model",
    ModelChoice,
    model=option("FILE", "The PREFIX.model.json of a fit.", required=True),
    penalty=option(None, "Which of the file's models to use.", type=click.Choice(PENALTIES)),
    screen_top=option("K", "Which of the file's screening sizes to use.", type=int),
)
