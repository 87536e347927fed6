"""The settings of the commands that write, read or test a saved model."""

from dataclasses import dataclass
from typing import Literal

from slsgwas.errors import UsageError
from slsgwas.settings.checks import File, check_choice, check_range, flag
from slsgwas.settings.models import PENALTIES

AMBIGUOUS = ("auto", "keep", "drop")


@dataclass(frozen=True, kw_only=True)
class ModelChoice:
    """A model file, and which of its models to use."""

    model: File
    penalty: str | None = None
    screen_top: int | None = None

    def __post_init__(self) -> None:
        check_choice(self, "penalty", PENALTIES)
        check_range(self, "screen_top", 1, whole=True)


@dataclass(frozen=True, kw_only=True)
class Scoring:
    """How a saved model meets a new cohort."""

    ambiguous: Literal["auto", "keep", "drop"] = "auto"
    max_lost: float = 0.25  # share of the model's weight
    prevalence: float | None = None

    def __post_init__(self) -> None:
        check_choice(self, "ambiguous", AMBIGUOUS)
        check_range(self, "max_lost", 0, 1)
        _check_share(self, "prevalence")


@dataclass(frozen=True, kw_only=True)
class Holdout:
    """The share of samples that a fit sets aside to test its models."""

    holdout: float | None = None

    def __post_init__(self) -> None:
        _check_share(self, "holdout")


@dataclass(frozen=True, kw_only=True)
class Catalog:
    """What a PGS Catalog scoring file says that a model file does not know."""

    genome_build: str = "NR"  # the Catalog's "not reported"
    pgs_name: str | None = None


def _check_share(settings: object, field: str) -> None:
    value = getattr(settings, field)
    if value is not None and not 0 < value < 1:
        raise UsageError(f"{flag(field)} must be above 0 and below 1, such as 0.2; not {value}.")
