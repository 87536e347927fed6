"""A chosen model as users see it: its SNPs, loci, edges, tuning table and saved form."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from slsgwas.arrays import Floats, Ints
from slsgwas.data.edges import Edges, edge_table
from slsgwas.data.genes import all_genes
from slsgwas.data.loaded import LoadedStudy
from slsgwas.data.matrix import Matrix
from slsgwas.data.runs import Model
from slsgwas.data.study import Study
from slsgwas.kernels.graph import Graph
from slsgwas.kernels.single import normal_p
from slsgwas.model import ld
from slsgwas.model.cohort import Cohort
from slsgwas.model.course import Point
from slsgwas.model.loci import clump, locus_graph
from slsgwas.model.matching import landmarks
from slsgwas.model.measures import Score
from slsgwas.model.panel import Panel
from slsgwas.model.path import Problem
from slsgwas.model.saved import SavedCovariate, SavedModel, SavedVariant, common_levels
from slsgwas.model.tuning import Tuned
from slsgwas.runtime.context import Context

MEASURE_COLUMNS = {"MISCLASS": "misclass", "MSE": "mse", "AUC": "auc"}
SNPS_ON_PATH = 100


@dataclass(frozen=True)
class Finding:
    """`study` and `problem` cover the final model's candidates, which are the cohort's `rows`."""

    penalty: str
    screen_top: int | None
    tuned: Tuned
    cohort: Cohort
    study: Study
    problem: Problem
    rows: Ints
    z: Floats  # the score test of each of the cohort's variants
    baseline_score: Score | None

    @property
    def name(self) -> str:
        return Model(self.penalty, self.screen_top).name

    def _labelled(self, table: pl.DataFrame) -> pl.DataFrame:
        return table.with_columns(
            PENALTY=pl.lit(self.penalty), SCREEN_TOP=pl.lit(self.screen_top, pl.Int64)
        ).select("PENALTY", *table.columns, "SCREEN_TOP")

    @property
    def _effects(self) -> tuple[Floats, Floats]:
        """Per copy of A1, and per standard deviation, in the trait's units."""
        fit = self.tuned.chosen.fit
        standard = fit.beta * self.cohort.outcome.scale
        return standard / self.problem.predictors.deviations[fit.ids], standard

    def selected_and_loci(
        self, window_kb: float, context: Context
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        ids = self.tuned.chosen.fit.ids
        study, (beta, standard) = self.study.select(variants=ids), self._effects
        locus, leaders = clump(locus_graph(study, window_kb, context), abs(standard))
        selected = study.variants.select("ID", "CHROM", "POS", "A1", "A2").with_columns(
            BETA=beta,
            BETA_STD=standard,
            OR=np.exp(beta.clip(-700, 700)) if self.cohort.outcome.binary else beta * np.nan,
            LOCUS=locus + 1,
            GENE=study.gene_names(),
            P_MARGINAL=normal_p(self.z[self.rows[ids]]),
        )
        selected = selected.fill_nan(None)
        loci = selected.with_columns(LEAD=selected["ID"].gather(leaders[locus]))
        loci = loci.group_by("LOCUS").agg(
            pl.first("CHROM"),
            START=pl.min("POS"),
            END=pl.max("POS"),
            LEAD=pl.first("LEAD"),
            N_SNPS=pl.len().cast(pl.Int64),
            GENES=all_genes(pl.col("GENE")),
        )
        loci = loci.sort("LOCUS")
        return self._labelled(selected.sort("LOCUS", maintain_order=True)), self._labelled(loci)

    def edges(self, network_of: Callable[[Study], Graph]) -> pl.DataFrame:
        """The network among the selected SNPs. It is built now if the fit needed none."""
        ids, network = self.tuned.chosen.fit.ids, self.problem.network
        study = self.study.select(variants=ids)
        left, right, weights = (network.between(ids, ids) if network else network_of(study)).edges()
        edges = Edges(left, right, ld.correlations(study.genotypes, left, right))
        return self._labelled(edge_table(study.variants, edges, weights))

    def tuning(self) -> pl.DataFrame:
        def row(point: Point) -> tuple[Any, ...]:
            fit, score = point.fit, point.score
            return (
                *self._settings(point).values(),
                len(fit.ids),
                fit.objective,
                score and score.means["deviance"],
                score and score.errors["deviance"],
                *(score and score.means.get(name) for name in MEASURE_COLUMNS.values()),
                int(point.converged),
                int(point is self.tuned.chosen),
                int(fit.saturated),
            )

        numbers = ["OBJECTIVE", "DEVIANCE", "DEVIANCE_SE", *MEASURE_COLUMNS]
        schema = {
            **dict.fromkeys(["LAMBDA1", "LAMBDA2", "GAMMA", "ALPHA"], pl.Float64),
            "N_SELECTED": pl.Int64,
            **dict.fromkeys(numbers, pl.Float64),
            **dict.fromkeys(["CONVERGED", "CHOSEN", "SATURATED"], pl.Int64),
        }
        table = pl.DataFrame(list(map(row, self.tuned.points)), schema, orient="row")
        return self._labelled(table.fill_nan(None))

    def path(self) -> pl.DataFrame:
        """Non-zero effects on the chosen path, of its largest SNPs and then the first to enter."""
        chosen = self.tuned.chosen
        fits = [p.fit for p in self.tuned.points if p.penalty == chosen.penalty and p.converged]
        fits = fits or [chosen.fit]
        ranked = [fit.ids[np.argsort(-abs(fit.beta), kind="stable")] for fit in [chosen.fit, *fits]]
        shown = pl.Series(np.concatenate(ranked)).unique(maintain_order=True)[:SNPS_ON_PATH]
        ids = np.concatenate([fit.ids for fit in fits])
        kept = np.isin(ids, shown)
        lambdas = np.repeat([fit.lambda1 for fit in fits], [len(fit.ids) for fit in fits])
        table = self.study.variants.select("ID")[ids[kept]].with_columns(
            LAMBDA1=lambdas[kept],
            BETA_STD=np.concatenate([fit.beta for fit in fits])[kept] * self.cohort.outcome.scale,
        )
        return self._labelled(table)

    def marginal(self) -> pl.DataFrame:
        """The score test of every variant that passed QC, screened or not."""
        p = pl.Series(np.where(self.z == 0, np.nan, normal_p(self.z)), nan_to_null=True)
        return self.cohort.study.variants.select("ID", "CHROM", "POS", P=p)

    def screened(self) -> pl.DataFrame:
        """How many SNPs of each chromosome the final model was offered."""
        counts = self.study.variants.group_by("CHROM", maintain_order=True).len("N_SCREENED")
        return self._labelled(counts.cast({"N_SCREENED": pl.Int64})).drop("PENALTY")

    @staticmethod
    def _settings(point: Point) -> dict[str, Any]:
        penalty = point.penalty
        return {
            "lambda1": point.fit.lambda1,
            "lambda2": penalty.lambda2,
            "gamma": penalty.gamma,
            "alpha": penalty.alpha,
        }

    def summary(self) -> dict[str, Any]:
        """The model's entry in run.json."""
        point, baseline = self.tuned.chosen, self.baseline_score
        summary = self._settings(point) | {
            "n_selected": len(point.fit.ids),
            "converged": point.converged,
            "saturated": point.fit.saturated,
            "why_empty": self.tuned.why_empty,
        }
        if point.score and baseline:
            summary["held_out"] = point.score.means
            summary["held_out_covariates_alone"] = baseline.means
            summary["deviance_gain"] = point.score.gain
            summary["deviance_gain_se"] = point.score.gain_error
        return summary

    def saved(self, whole: LoadedStudy, *, sex_from_fam: bool) -> SavedModel:
        """The model as another cohort needs it. `whole` is the study before screening."""
        cohort, point, (beta, _) = self.cohort, self.tuned.chosen, self._effects
        outcome, predictors = cohort.outcome, self.problem.predictors
        means, deviations = predictors.means[point.fit.ids], predictors.deviations[point.fit.ids]
        intercept, covariates = unpenalised_effects(cohort, point.fit.theta)
        variants = self.study.variants[point.fit.ids].select("ID", "CHROM", "POS", "A1", "A2")
        variants = variants.with_columns(mean=means, beta=beta, sd=deviations)
        return SavedModel(
            penalty=self.penalty,
            screen_top=self.screen_top,
            **self._settings(point),
            trait=cohort.trait.name,
            trait_type=cohort.trait.kind,
            n_samples=int(cohort.training.sum()),
            case_share=float(outcome.y[cohort.training].mean()) if outcome.binary else None,
            intercept=intercept - float(beta @ means),
            covariates=covariates,
            variants=[SavedVariant(*row) for row in variants.rows()],
            predictors="matrix" if isinstance(whole.genotypes, Matrix) else "genotypes",
            sex_from_fam=sex_from_fam,
            landmarks=landmarks(whole.variants),
            components=None if whole.loadings is None else Panel(whole.loadings),
        )


def unpenalised_effects(cohort: Cohort, theta: Floats) -> tuple[float, list[SavedCovariate]]:
    """The intercept and the covariates' effects in their own units, as a model file holds them."""
    outcome, columns = cohort.outcome, cohort.study.covariates
    intercept, effects = cohort.unpenalised.original(theta * outcome.scale)
    of = {(t.column, t.level): e for t, e in zip(cohort.terms, effects.tolist(), strict=True)}
    covariates = []
    for name in dict.fromkeys(term.column for term in cohort.terms):
        if columns[name].dtype == pl.String:
            levels = common_levels(columns[name].filter(cohort.training))
            covariates.append(
                SavedCovariate(name, levels={x: of.get((name, x), 0.0) for x in levels})
            )
        else:
            covariates.append(SavedCovariate(name, beta=of[name, None]))
    return outcome.centre + intercept, covariates
