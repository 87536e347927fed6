"""The model file: all that scoring a new sample needs, and nothing about any individual."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import polars as pl

from slsgwas import __version__
from slsgwas.data.records import decode
from slsgwas.data.runs import Model
from slsgwas.data.text import read_bytes
from slsgwas.errors import InputError
from slsgwas.model.panel import SITE, Panel, StoredPanel
from slsgwas.settings.checks import File

FORMAT, FORMAT_VERSION = "slsgwas-model", 1
SHARED = ("landmarks", "components")  # the same for all of a file's models, and stored once
# A rarer level could name someone, and its effect would give away their trait.
FEWEST_PER_LEVEL = 5


@dataclass(frozen=True)
class SavedVariant:
    id: str
    chrom: str
    pos: int
    a1: str
    a2: str
    mean: float  # copies of A1 in training, which a missing call takes
    beta: float  # per copy of A1
    sd: float  # of the copies in training


@dataclass(frozen=True)
class SavedCovariate:
    """A number with one effect, or a category with an effect for each of its `common_levels`."""

    name: str
    beta: float | None = None
    levels: dict[str, float] | None = None

    def __post_init__(self) -> None:
        if (self.beta is None) == (self.levels is None):
            raise ValueError("a covariate has either a beta or levels")


def common_levels(values: pl.Series) -> list[str]:
    """The levels of a training sample's text covariate that a model file may name, sorted."""
    counts = values.alias("level").value_counts()
    return counts.filter(pl.col("count") >= FEWEST_PER_LEVEL)["level"].sort().to_list()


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
    predictors: str = "genotypes"  # or "matrix"
    sex_from_fam: bool = False  # the covariate SEX is --sex, not a column of --covar
    # Variants from across the training data, which show a new cohort's strand and build.
    landmarks: Panel | None = field(default=None, repr=False)
    # With --pcs: the values MEAN, PC1, PC2… of `LoadedStudy.loadings`.
    components: Panel | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.trait_type not in ("binary", "quantitative"):
            raise ValueError("trait_type is neither binary nor quantitative")
        if self.binary and not 0 < (self.case_share or 0) < 1:
            raise ValueError("case_share is not between 0 and 1")
        if self.predictors not in ("genotypes", "matrix"):
            raise ValueError("predictors is neither genotypes nor matrix")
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
    def name(self) -> str:
        return Model(self.penalty, self.screen_top).name

    def check_input(self, is_matrix: bool) -> None:
        """Refuse genotypes for a model of a matrix, and the reverse."""
        if is_matrix != (self.predictors == "matrix"):
            needed = "--bfile or --pfile" if is_matrix else "--matrix"
            raise InputError(f"The model was fitted to {needed} input, and takes only that.")

    def table(self) -> pl.DataFrame:
        """The variants as ID CHROM POS A1 A2 MEAN BETA SD."""
        rows = [tuple(vars(variant).values()) for variant in self.variants]
        numbers = dict.fromkeys(["MEAN", "BETA", "SD"], pl.Float64)
        return pl.DataFrame(rows, {**SITE, **numbers}, orient="row")


@dataclass(frozen=True)
class ModelFile:
    path: Path
    models: list[SavedModel]

    def pick(self, penalty: str | None = None, screen_top: int | None = None) -> SavedModel:
        """The one model that fits the choice, or else the one network model that does."""
        fitting = [
            model
            for model in self.models
            if penalty in (None, model.penalty) and screen_top in (None, model.screen_top)
        ]
        for models in (fitting, [model for model in fitting if model.penalty == "network"]):
            if len(models) == 1:
                return models[0]
        choices = "; ".join(
            f"--penalty {m.penalty}" + (f" --screen-top {m.screen_top}" if m.screen_top else "")
            for m in fitting or self.models
        )
        problem = f"{len(fitting)} models that could be meant" if fitting else "no such model"
        raise InputError(f"{self.path} holds {problem}.\nChoose one of: {choices}.")


def read(path: File) -> ModelFile:
    """Read and check a model file, plain or gzipped."""
    path, advice = Path(path), "--model takes the PREFIX.model.json that slsgwas fit wrote."
    try:
        document = json.loads(read_bytes(path))
    except (ValueError, RecursionError) as error:
        line = getattr(error, "lineno", 1)
        raise InputError(f"{path}, line {line}: not JSON, or cut short.\n{advice}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{path} is not a model file.\n{advice}")
    if (version := document.get("format_version")) != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version!r}, and slsgwas {__version__} reads version "
            f"{FORMAT_VERSION}.\nUpgrade slsgwas, or fit the model again."
        )
    try:
        stored = {name: decode(StoredPanel | None, document.get(name), name) for name in SHARED}
        shared = {name: panel.unpacked() for name, panel in stored.items() if panel}
        models = decode(list[SavedModel], document.get("models"), "models")
        if not models:
            raise ValueError("it holds no model")
        return ModelFile(path, [replace(model, **shared) for model in models])
    except ValueError as error:
        raise InputError(
            f"{path} is damaged: {error}.\nCopy it again, or fit the model again."
        ) from None


def pieces(models: Sequence[SavedModel]) -> Iterator[bytes]:
    """The contents of PREFIX.model.json. The models are indented, and each panel takes a line."""
    bare = [asdict(replace(model, landmarks=None, components=None)) for model in models]
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "version": __version__,
        "models": [{key: each[key] for key in each if key not in SHARED} for each in bare],
    }
    yield json.dumps(document, indent=2).removesuffix("\n}").encode()
    for name in SHARED:
        if panel := getattr(models[0], name):
            yield f',\n  "{name}": '.encode()
            yield from (piece.encode() for piece in panel.json())
    yield b"\n}\n"
