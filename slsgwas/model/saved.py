"""The model file: all that scoring a new sample needs, and nothing about any individual."""

from dataclasses import asdict, dataclass
from typing import Any

from slsgwas import __version__

FORMAT, FORMAT_VERSION = "slsgwas-model", 1


@dataclass(frozen=True)
class SavedVariant:
    id: str
    chrom: str
    pos: int
    a1: str
    a2: str
    mean: float  # copies of A1 in training, which a missing call takes
    beta: float  # per copy of A1


@dataclass(frozen=True)
class SavedCovariate:
    """A number with one effect, or a category with an effect for each level seen in training."""

    name: str
    beta: float | None = None
    levels: dict[str, float] | None = None


@dataclass(frozen=True)
class SavedModel:
    """The linear predictor is the intercept plus the covariates' and variants' effects."""

    penalty: str
    screen_top: int | None
    lambda1: float
    lambda2: float
    gamma: float | None
    alpha: float
    trait: str
    trait_type: str
    n_samples: int
    case_share: float | None
    intercept: float
    covariates: list[SavedCovariate]
    variants: list[SavedVariant]


def document(models: list[SavedModel]) -> dict[str, Any]:
    """The contents of PREFIX.model.json."""
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "version": __version__,
        "models": [asdict(model) for model in models],
    }
