"""Choosing one model of a finished fit."""

from pathlib import Path
from typing import Self

from slsgwas.data.models import ModelName
from slsgwas.errors import UsageError
from slsgwas.files import File
from slsgwas.io.in_memory import Data, InMemory, is_path
from slsgwas.options import REQUIRED, Settings, option
lazy from slsgwas.io.model_file import SavedModel, decode, pick
lazy from slsgwas.io.text import read_text


class ModelChoice(Settings):
    """A model file or the result of `fit`, and which of its models to use."""

    model: File | Data = option(REQUIRED, "FILE", "The PREFIX.model.json of a fit.")
    penalty: ModelName | None = option(None, "", "Which of the file's models to use.")
    screen_top: int | None = option(None, "K", "Which of the file's screening sizes to use.", 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if hasattr(self.model, "models"):
            object.__setattr__(self, "model", InMemory("model", self.model.models))
        elif not (is_path(self.model) or isinstance(self.model, InMemory)):
            raise UsageError("model takes the path of a model.json, or the result of fit.")

    @classmethod
    def of(cls, given: object) -> Self:
        """A choice as it is, or the default choice among a fit's models."""
        return given if isinstance(given, cls) else cls(model=given)

    def read(self, *, sparse: bool = False) -> SavedModel:
        """The chosen model. By default that is the blend, if there is one, unless `sparse`."""
        if isinstance(self.model, InMemory):
            return pick(self.model.value, self.penalty, self.screen_top, "The fit", sparse)
        path = Path(self.model)
        return pick(
            decode(read_text(path).encode(), path), self.penalty, self.screen_top, path, sparse
        )
