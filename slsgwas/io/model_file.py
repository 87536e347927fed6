"""The model file: all that scoring a new sample needs, and nothing about any individual."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
import polars as pl

from slsgwas import __version__
from slsgwas.data.models import BLEND, ModelId
from slsgwas.data.variants import SITE
from slsgwas.errors import InputError

FORMAT, FORMAT_VERSION = "slsgwas-model", 1
# A rarer level could name someone, and its effect would give away their trait.
FEWEST_PER_LEVEL = 5
Whole = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]


@dataclass(frozen=True)
class SavedVariant:
    id: str
    chrom: str
    pos: Whole
    a1: str
    a2: str
    mean: float  # copies of A1 in training, which a missing call takes
    beta: float  # per copy of A1
    sd: float  # of the copies in training
    signal: Whole | None = None  # the number of the signal that it tags


@dataclass(frozen=True)
class SavedCovariate:
    """A number with one effect, or a category with an effect for each of its `common_levels`."""

    name: str
    beta: float | None = None
    levels: dict[str, float] | None = None

    def __post_init__(self) -> None:
        if (self.beta is None) == (self.levels is None):
            raise ValueError("a covariate has either a beta or levels")


@dataclass(frozen=True)
class SavedEffects:
    """A fit without variants."""

    intercept: float
    covariates: list[SavedCovariate]


def common_levels(values: pl.Series) -> list[str]:
    """The levels of a training sample's text covariate that a model file may name, sorted."""
    counts = values.alias("level").value_counts()
    return counts.filter(pl.col("count") >= FEWEST_PER_LEVEL)["level"].sort().to_list()


class Panel:
    """A table of SITE and the values `names`, which count in single precision, as when saved."""

    def __init__(self, table: pl.DataFrame) -> None:
        self._table = table  # not copied, since all of a run's models share it
        self.names = [name for name in table.columns if name not in SITE]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Panel) and self.table().equals(other.table())

    def table(self) -> pl.DataFrame:
        return self._table.select(*SITE, pl.col(self.names).cast(pl.Float32).cast(pl.Float64))

    def stored(self) -> _StoredPanel:
        values = {name: self._table[name].to_numpy().astype("<f4").tobytes() for name in self.names}
        sites = {name.lower(): self._table[name].to_list() for name in SITE}
        return _StoredPanel(**sites, values=values)


class _StoredPanel(msgspec.Struct):
    """Each of `values` is little-endian float32, which JSON holds as base64."""

    id: list[str]
    chrom: list[str]
    pos: list[Whole]
    a1: list[str]
    a2: list[str]
    values: dict[str, bytes]

    def __post_init__(self) -> None:
        numbers = [np.frombuffer(each, "<f4") for each in self.values.values()]
        if not all(np.isfinite(each).all() for each in numbers):
            raise ValueError("a value is not finite")
        columns = [*(getattr(self, name.lower()) for name in SITE), *numbers]
        if len(set(map(len, columns))) > 1:
            raise ValueError("its columns differ in length")

    def unpacked(self) -> Panel:
        sites = pl.DataFrame({name: getattr(self, name.lower()) for name in SITE}, SITE)
        values = (pl.Series(name, np.frombuffer(each, "<f4")) for name, each in self.values.items())
        return Panel(sites.with_columns(values))


@dataclass(frozen=True, repr=False)
class SavedModel:
    """One fitted model, with the fields of `docs/model-file.md`.

    Attributes
    ----------
    intercept, covariates, variants
        The linear predictor is the intercept plus the covariates' and variants' effects.
    landmarks, components
        What all of a file's models share, and it stores once.
    """

    penalty: str
    screen_top: Whole | None
    lambda1: float
    lambda2: float
    gamma: float | None
    alpha: float
    trait: str
    trait_type: Literal["binary", "quantitative"]
    n_samples: Whole
    case_share: float | None
    intercept: float
    covariates: list[SavedCovariate]
    variants: list[SavedVariant]
    predictors: Literal["genotypes", "matrix"] = "genotypes"
    sex_from_fam: bool = False  # the covariate SEX is --sex, not a column of --covar
    # Variants from across the training data, which show a new cohort's strand and build.
    landmarks: Panel | None = None
    # With components: the values MEAN, PC1, PC2… of `LoadedStudy.loadings`.
    components: Panel | None = None
    # The user did not ask for them, and need not supply their SNPs.
    automatic_components: bool = False
    n_signals: Whole | None = None  # None if the whole model was asked for, and not its findings
    covariates_alone: SavedEffects | None = None  # fitted to the same samples

    def __post_init__(self) -> None:
        if self.binary and not 0 < (self.case_share or 0) < 1:
            raise ValueError("case_share is not between 0 and 1")
        if self.predictors == "genotypes" and any(abs(v.mean - 1) > 1.001 for v in self.variants):
            raise ValueError("a variant's mean is not between 0 and 2")
        if len({variant.id for variant in self.variants}) < len(self.variants):
            raise ValueError("a variant is listed twice")
        if len({covariate.name for covariate in self.covariates}) < len(self.covariates):
            raise ValueError("a covariate is listed twice")
        if self.components and "MEAN" not in self.components.names:
            raise ValueError("the components have no MEAN")

    @property
    def binary(self) -> bool:
        return self.trait_type == "binary"

    @property
    def id(self) -> ModelId:
        return ModelId(self.penalty, self.screen_top)

    def __repr__(self) -> str:
        return f"<SavedModel {self.id.name} of {self.trait}: {len(self.variants):,} variants>"

    def findings(self) -> SavedModel:
        """The model cut down to the variants that tag a signal, if it marks those."""
        tagging = [variant for variant in self.variants if variant.signal]
        return (
            replace(self, variants=tagging)
            if self.n_signals == 0 or (self.n_signals and tagging)
            else self
        )

    def without_variants(self) -> SavedModel | None:
        """The model of the covariates alone. Older files lack it."""
        if (alone := self.covariates_alone) is None:
            return None
        return replace(self, intercept=alone.intercept, covariates=alone.covariates, variants=[])

    def check_input(self, is_matrix: bool) -> None:
        """Refuse genotypes for a model of a matrix, and the reverse."""
        if is_matrix != (self.predictors == "matrix"):
            needed = "genotype" if is_matrix else "--matrix"
            raise InputError(f"The model was fitted to {needed} input, and takes only that.")

    def table(self) -> pl.DataFrame:
        """The variants as ID CHROM POS A1 A2 MEAN BETA SD SIGNAL."""
        rows = list(map(attrgetter(*(each.name for each in fields(SavedVariant))), self.variants))
        numbers = dict.fromkeys(["MEAN", "BETA", "SD"], pl.Float64)
        return pl.DataFrame(rows, {**SITE, **numbers, "SIGNAL": pl.Int64}, orient="row")


class _Header(msgspec.Struct):
    format: object = None
    format_version: object = None


class _Document(_Header, kw_only=True):
    version: str = ""
    models: Annotated[list[SavedModel], msgspec.Meta(min_length=1)]
    landmarks: _StoredPanel | None = None
    components: _StoredPanel | None = None


def pick(
    models: Sequence[SavedModel],
    penalty: str | None,
    screen_top: int | None,
    source: object,
    sparse: bool = False,
) -> SavedModel:
    """The one model that fits the choice, or else the blend or the one network model that does."""
    fitting = [
        m for m in models if penalty in (None, m.penalty) and screen_top in (None, m.screen_top)
    ]
    if sparse and not penalty:
        fitting = [model for model in fitting if model.penalty != BLEND]
    for candidates in (
        fitting,
        *([m for m in fitting if m.penalty == name] for name in (BLEND, "network")),
    ):
        if len(candidates) == 1:
            return candidates[0]
    choices = "; ".join(model.id.flags for model in fitting or models)
    problem = f"{len(fitting)} models that could be meant" if fitting else "no such model"
    raise InputError(f"{source} holds {problem}.\nChoose one of: {choices}.")


def decode(data: bytes, path: Path) -> list[SavedModel]:
    """The checked models of a model file's contents."""
    advice = "--model takes the PREFIX.model.json that slsgwas fit wrote."
    try:
        header = msgspec.json.decode(data, type=_Header)
    except msgspec.ValidationError:
        header = _Header()
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path} is not JSON, or is cut short: {error}.\n{advice}") from None
    if header.format != FORMAT:
        raise InputError(f"{path} is not a model file.\n{advice}")
    if header.format_version != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {header.format_version!r}, and slsgwas {__version__} reads "
            f"version {FORMAT_VERSION}.\nUpgrade slsgwas, or fit the model again."
        )
    try:
        stored = msgspec.json.decode(data, type=_Document)
        landmarks, components = (
            each.unpacked() if each else None for each in (stored.landmarks, stored.components)
        )
        return [replace(m, landmarks=landmarks, components=components) for m in stored.models]
    except (ValueError, msgspec.DecodeError) as error:
        raise InputError(
            f"{path} is damaged: {error}.\nCopy it again, or fit the model again."
        ) from None


def encode(models: Sequence[SavedModel]) -> bytes:
    """The contents of PREFIX.model.json."""
    shared = {name: getattr(models[0], name) for name in ("landmarks", "components")}
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "version": __version__,
        "models": [
            {f.name: getattr(model, f.name) for f in fields(model) if f.name not in shared}
            for model in models
        ],
        **{name: panel.stored() for name, panel in shared.items() if panel},
    }
    return msgspec.json.format(msgspec.json.encode(document), indent=2) + b"\n"
