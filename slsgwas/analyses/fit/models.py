"""A cohort's tuned models, and their SNPs, loci, edges and saved form."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from slsgwas.analyses.annotation import with_end_genes, with_genes
from slsgwas.analyses.cohort.cohort import Cohort
from slsgwas.analyses.fit import Screening, Tuning
from slsgwas.analyses.fit.candidates import NetworkOf, candidates
from slsgwas.analyses.fit.tuning import Tuned, penalties_of, penalty_values, tune
from slsgwas.analyses.screen.findings import Findings
from slsgwas.arrays import Floats, Ints
from slsgwas.data.genes import all_genes
from slsgwas.data.models import SHRUNKEN, ModelId
from slsgwas.data.predictors import Predictors
from slsgwas.data.study import Study
from slsgwas.data.variants import SITE, Edges
from slsgwas.genetics import ld
from slsgwas.genetics.loci import clump, locus_graph
from slsgwas.io.edges import edge_table
from slsgwas.io.model_file import (
    SavedCovariate,
    SavedEffects,
    SavedModel,
    SavedVariant,
    common_levels,
)
from slsgwas.kernels.single import normal_p
from slsgwas.runtime.context import Context
from slsgwas.runtime.pool import Pool
from slsgwas.solver.cross_validation import Fold, Point
from slsgwas.solver.folds import Splits
from slsgwas.solver.measures import Scorer
from slsgwas.solver.path import Problem

SNPS_ON_PATH = 100


@dataclass(frozen=True)
class FittedModel:
    """`study` and `problem` cover the final model's candidates, which are the cohort's `rows`."""

    id: ModelId
    tuned: Tuned
    cohort: Cohort
    study: Study
    folds: Sequence[Fold]  # the final training set first
    scorer: Scorer | None
    rows: Ints

    @property
    def problem(self) -> Problem:
        return self.folds[0].problem

    @property
    def _effects(self) -> tuple[Floats, Floats]:
        """Per copy of A1, and per standard deviation, in the trait's units."""
        fit = self.tuned.chosen.fit
        standard = fit.beta * self.cohort.response.scale
        return standard / self.problem.predictors.deviations[fit.ids], standard

    def effects(self, found: Findings, window_kb: float, pool: Pool) -> pl.DataFrame:
        """Every non-zero effect. LOCUS is its signal's number, or else a higher one of a clump."""
        ids, (beta, standard) = self.tuned.chosen.fit.ids, self._effects
        study, signal = self.study.select(variants=ids), found.tagged[self.rows[ids]]
        locus, others = signal.copy(), np.flatnonzero(signal == 0)
        clumps, _ = clump(
            locus_graph(study.select(variants=others), window_kb, pool), abs(standard[others])
        )
        locus[others] = found.signals.height + 1 + clumps
        table = study.variants.select(*SITE).with_columns(
            BETA=beta,
            BETA_STD=standard,
            OR=np.exp(beta.clip(-700, 700)) if self.cohort.response.binary else beta * np.nan,
            LOCUS=locus,
            GENE=study.gene_names(),
            P_MARGINAL=normal_p(found.z[self.rows[ids]]),
            SIGNAL=pl.Series(signal).replace(0, None),
            EFFECT_TYPE=pl.lit(SHRUNKEN),
        )
        return self.id.label(table.sort("LOCUS", maintain_order=True))

    def loci(
        self, selected: pl.DataFrame, signals: pl.DataFrame, *, every_signal: bool
    ) -> pl.DataFrame:
        """The loci of some rows of `effects`. `every_signal` adds those that the rows miss."""
        leads = signals.select("CHROM", "POS", "ID", "Q", LOCUS="SIGNAL", GENE="GENES")
        leads = leads if every_signal else leads.join(selected, "LOCUS", "semi")
        strongest = selected.sort(pl.col("BETA_STD").abs(), descending=True, maintain_order=True)
        loci = (
            pl.concat([leads, strongest], how="diagonal")
            .group_by("LOCUS")
            .agg(
                pl.first("CHROM"),
                START=pl.min("POS"),
                END=pl.max("POS"),
                LEAD=pl.first("ID"),
                N_SNPS=pl.count("BETA").cast(pl.Int64),
                GENES=all_genes(pl.col("GENE")),
                Q=pl.first("Q"),
            )
        )
        return self.id.label(loci.sort("LOCUS"))

    def edges(self, selected: pl.DataFrame, network_of: NetworkOf) -> pl.DataFrame:
        """The network among the selected SNPs. It is built now if the fit needed none."""
        ids, network = self.tuned.chosen.fit.ids, self.problem.network
        ids = ids[self.study.variants["ID"][ids].is_in(selected["ID"].implode()).to_numpy()]
        study = self.study.select(variants=ids)
        left, right, weights = (network.between(ids, ids) if network else network_of(study)).edges()
        edges = Edges(left, right, ld.correlations(study.genotypes, left, right))
        table = edge_table(study.variants, edges, weights)
        return self.id.label(with_end_genes(table, with_genes(study.variants, study)))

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
        table = self.study.variants[ids[kept]].with_columns(
            LAMBDA1=lambdas[kept],
            BETA_STD=np.concatenate([fit.beta for fit in fits])[kept] * self.cohort.response.scale,
        )
        table = with_genes(table, self.study).select("ID", "LAMBDA1", "BETA_STD", "^GENE$")
        return self.id.label(table)

    def screened(self) -> pl.DataFrame:
        """How many SNPs of each chromosome the final model was offered."""
        counts = self.study.variants.group_by("CHROM", maintain_order=True).len("N_SCREENED")
        return self.id.label(counts.cast({"N_SCREENED": pl.Int64})).drop("PENALTY")

    def saved(self, tagged: Ints, **shared: Any) -> SavedModel:
        """The model as another cohort needs it. `shared` has the fields that all models share."""
        point = self.tuned.chosen
        fit, predictors = point.fit, self.problem.predictors
        variants = (
            self.study.variants[fit.ids]
            .select(*SITE)
            .with_columns(
                mean=predictors.means[fit.ids],
                beta=self._effects[0],
                sd=predictors.deviations[fit.ids],
                signal=tagged[self.rows[fit.ids]],
            )
        )
        return saved_model(self.id, point, self.cohort, variants, fit.theta, **shared)


def saved_model(
    model: ModelId,
    point: Point,
    cohort: Cohort,
    variants: pl.DataFrame,
    theta: Floats,
    **shared: Any,
) -> SavedModel:
    """`variants` has the fields of `SavedVariant`, with 0 for no signal."""
    response, (intercept, covariates) = cohort.response, unpenalised_effects(cohort, theta)
    rows = variants.with_columns(pl.col("signal").replace(0, None)).iter_rows()
    return SavedModel(
        penalty=model.penalty,
        screen_top=model.screen_top,
        **penalty_values(point),
        trait=cohort.trait.name,
        trait_type=cohort.trait.kind,
        n_samples=int(cohort.training.sum()),
        case_share=float(response.y[cohort.training].mean()) if response.binary else None,
        intercept=intercept - float(variants["beta"].to_numpy() @ variants["mean"].to_numpy()),
        covariates=covariates,
        covariates_alone=SavedEffects(*unpenalised_effects(cohort, cohort.null_model().theta)),
        variants=[SavedVariant(*row) for row in rows],
        predictors="matrix" if cohort.study.continuous else "genotypes",
        **shared,
    )


def fit_cohort(
    cohort: Cohort,
    predictors: Predictors,
    tuning: Tuning,
    screening: Screening,
    network_of: NetworkOf,
    has_signal: Callable[[], bool],
    context: Context,
) -> list[FittedModel]:
    """One model per penalty, for each screening size, rising. The guard asks `has_signal`."""
    penalties = penalties_of(tuning, cohort.response)
    with context.stage("prepare"):
        splits = Splits.of(
            cohort.null_model(), cohort.folds(tuning.n_folds, context.seed), cohort.groups
        )
    offers = candidates(
        cohort,
        predictors,
        splits.null_models,
        screening,
        network_of,
        "network" in penalties,
        context,
    )
    models = []
    for size, offered in offers.items():
        folds = list(map(Fold, [each.problem for each in offered], *splits[:2], strict=True))
        rows = offered[0].rows
        if screening.active:
            context.note(f"Screening offers the final model {len(rows):,} SNPs.")
        with context.stage("solve"):
            results = tune(
                folds, splits.scorer, tuning, has_signal, context, f"paths {size or 'all'}"
            )
        study = cohort.training_study(rows if screening.active else None)
        models += [
            FittedModel(ModelId(name, size), tuned, cohort, study, folds, splits.scorer, rows)
            for name, tuned in results.items()
        ]
    return models


def unpenalised_effects(cohort: Cohort, theta: Floats) -> tuple[float, list[SavedCovariate]]:
    """The intercept and the covariates' effects in their own units, as a model file holds them."""
    response, columns = cohort.response, cohort.study.covariates
    theta = theta * response.scale
    intercept, effects = cohort.covariates.intercept(theta), cohort.covariates.effects(theta)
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
    return response.centre + intercept, covariates
