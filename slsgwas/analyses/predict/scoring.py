"""A saved model applied to a study: scores, linear predictors and risks."""

import math
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from slsgwas.analyses.cohort.loaded import LoadedStudy
from slsgwas.analyses.predict import Scoring
from slsgwas.arrays import Floats, Ints
from slsgwas.data.study import Study
from slsgwas.data.variants import SITE
from slsgwas.genetics.matching import Matches, align, match_variants, possible_rows
from slsgwas.io.model_file import SavedCovariate, SavedModel
from slsgwas.io.numbers import as_text, level_keys
from slsgwas.runtime.context import Context
from slsgwas.solver.response import risk


@dataclass(frozen=True)
class Weights:
    """Variants with MEAN, BETA and SD, and where a study has them."""

    table: pl.DataFrame
    matches: Matches

    @property
    def shares(self) -> Floats:
        """Each variant's share of the weight, which is |BETA| × SD."""
        weights = (self.table["BETA"] * self.table["SD"]).abs().to_numpy()
        shares: Floats = weights / (weights.sum() or 1)
        return shares

    @property
    def lost(self) -> float:
        return min(float(self.shares[~self.matches.found].sum()), 1)

    def scores(self, study: Study, context: Context) -> Floats:
        beta, mean = self.table["BETA"].to_numpy(), self.table["MEAN"].to_numpy()
        return self._sum(study, beta, beta * mean, context)

    def imputed(self, study: Study, context: Context) -> Floats:
        """Each sample's share of the weight that takes the training mean."""
        shares = self.shares
        return self._sum(study, 0 * shares, shares, context).clip(0, 1)

    def _sum(self, study: Study, slopes: Floats, missing: Floats, context: Context) -> Floats:
        rows, flips = self.matches.rows, self.matches.flips
        return study.genotypes.weighted_sum(rows, flips, slopes, missing, context.pool)


def match_model(
    model: SavedModel, bim: pl.DataFrame, ambiguous: str = "auto", rows: pl.Series | None = None
) -> Matches:
    """Match a model's variants to a .bim, or to those `rows` of it, which ROW then indexes."""
    saved = model.table().select(*SITE)
    known = pl.concat([saved, model.landmarks.table().select(*SITE)]) if model.landmarks else saved
    alignment = align(known, bim, "keep" if model.predictors == "matrix" else ambiguous)
    return match_variants(saved, bim if rows is None else bim[rows], alignment)


def rows_to_score(model: SavedModel, bim: pl.DataFrame) -> Ints:
    """The rows of a .bim whose genotypes the model or its components could need."""
    tables = [model.table(), *([model.components.table()] if model.components else [])]
    return possible_rows(pl.concat(each.select(*SITE) for each in tables), bim)


def is_component(covariate: SavedCovariate, model: SavedModel) -> bool:
    """Whether the covariate is computed from genotypes, by the model's own projection."""
    names = set(model.components.names) - {"MEAN"} if model.components else set()
    return covariate.name in names and covariate.beta is not None


class Predictor:
    """Scores one study with the models of one file. Its covariates may be absent or null."""

    def __init__(self, study: LoadedStudy, scoring: Scoring, context: Context) -> None:
        self._scoring, self._context = scoring, context
        self._study, bim, genotypes = study, study.fileset.bim, study.fileset.genotypes
        # As in a fit, lists of variants do not narrow the principal components.
        genotypes = genotypes.select(samples=study.samples["ROW"].to_numpy())
        self._genome = replace(study, variants=bim, genotypes=genotypes)
        self._components: Weights | None = None

    def weights(self, model: SavedModel) -> Weights:
        bim, rows = self._genome.variants, self._study.variants["ROW"]
        return Weights(model.table(), match_model(model, bim, self._scoring.ambiguous, rows))

    def scores(self, model: SavedModel, weights: Weights) -> pl.DataFrame:
        """FID IID SCORE RISK PREDICTED IMPUTED."""
        study, context = self._study, self._context
        score = weights.scores(study, context)
        eta = model.intercept + score
        for covariate in model.covariates:
            if not is_component(covariate, model):
                eta += self._effect(covariate)
        if not np.isnan(eta).all():
            eta += self._ancestry(model, weights.matches)
        if (prevalence := self._scoring.prevalence) and model.case_share:
            eta += _logit(prevalence) - _logit(model.case_share)
        return study.samples.select(
            "FID",
            "IID",
            SCORE=score,
            RISK=pl.Series(risk(eta) if model.binary else eta * np.nan, nan_to_null=True),
            PREDICTED=pl.Series(eta, nan_to_null=True),
            IMPUTED=weights.imputed(study, context),
        )

    def _effect(self, covariate: SavedCovariate) -> Floats | float:
        """NaN where the value is missing, or is a level that the model lacks."""
        name, note = covariate.name, self._context.note
        if name not in self._study.covariates:
            return math.nan
        values = self._study.covariates[name]
        if missing := values.null_count():
            note(f"No prediction for the {missing:,} samples that lack {name}.")
        if covariate.beta is not None:
            return (values * covariate.beta).to_numpy()
        known, values = covariate.levels or {}, as_text(values)
        levels = dict(
            zip(level_keys(pl.Series(known.keys(), dtype=pl.String)), known.values(), strict=True)
        )
        effects = level_keys(values).replace_strict(levels, default=None, return_dtype=pl.Float64)
        if len(unseen := values.filter(effects.is_null()).drop_nulls()):
            note(
                f"No prediction for the {len(unseen):,} samples whose {name} is a level that was "
                f"rare or absent in training, such as {unseen[0]!r}. The model has "
                f"{', '.join(list(covariate.levels or {})[:10]) or 'none'}."
            )
        return effects.to_numpy()

    def _ancestry(self, model: SavedModel, matches: Matches) -> Floats | float:
        """The principal components' joint effect, which is one more weighted sum of variants."""
        terms = [each for each in model.covariates if is_component(each, model)]
        if not terms or model.components is None:
            return 0.0
        if self._components is None:
            table = model.components.table()
            found = match_variants(table, self._genome.variants, matches.alignment)
            self._components = Weights(table, found)
            self._context.note(f"Variants of the principal components: {found.describe()}.")
        mean = pl.col("MEAN")
        table = self._components.table.select(
            mean,
            BETA=pl.sum_horizontal(pl.col(term.name) * term.beta for term in terms),
            SD=(mean * (1 - mean / 2)).abs().sqrt(),
        )
        weights = Weights(table, self._components.matches)
        if weights.lost > self._scoring.max_lost and model.automatic_components:
            self._context.note(
                f"The model's ancestry components lose {weights.lost:.1%} of their weight here, so "
                "every sample is scored at their training mean."
            )
            return 0.0
        if weights.lost > self._scoring.max_lost:
            self._context.note(
                f"No prediction: the principal components lose {weights.lost:.1%} of their "
                f"weight, above --max-lost {self._scoring.max_lost:g}. They need the whole genome."
            )
            return math.nan
        centre = math.fsum((table["BETA"] * table["MEAN"]).to_list())
        return weights.scores(self._genome, self._context) - centre


def _logit(share: float) -> float:
    return math.log(share / (1 - share))
