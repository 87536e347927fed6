"""Principal components of a study, as tables and as covariates."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from slsgwas.analyses.cohort import Pruning
from slsgwas.analyses.cohort.loaded import LoadedStudy
from slsgwas.arrays import Floats
from slsgwas.data.genotypes import Genotypes
from slsgwas.data.predictors import Predictors
from slsgwas.data.study import Study, canonical_order
from slsgwas.data.variants import SITE, genomic_order, window_ends
from slsgwas.errors import InputError
from slsgwas.genetics import ancestry
from slsgwas.io.model_file import FEWEST_PER_LEVEL
from slsgwas.runtime.context import Context
from slsgwas.runtime.pool import Pool

FEW_SNPS = 1000


class Components(NamedTuple):
    """Scores are in the study's order of samples, and each column has length 1."""

    eigenvalues: Floats
    scores: pl.DataFrame
    loadings: pl.DataFrame  # as `LoadedStudy.loadings`


def component_names(count: int) -> list[str]:
    return [f"PC{k}" for k in range(1, count + 1)]


def minor_frequencies(genotypes: Genotypes, pool: Pool) -> tuple[Floats, Floats]:
    """Each variant's minor allele frequency, and its share of missing calls."""
    (called, total, _), n = genotypes.moments(pool), genotypes.n_samples
    return (called - abs(total) / genotypes.unit) / 2 / np.maximum(called, 1), (n - called) / n


def prune(study: Study, settings: Pruning, context: Context) -> Study:
    """The study at its pruned SNPs, in genomic order."""
    study = study.select(variants=genomic_order(study.variants))
    ends = window_ends(study.variants, settings.prune_kb)
    minor, _ = minor_frequencies(study.calls, context.pool)
    if not minor.any():
        raise InputError("No autosomal SNP varies, so there are no principal components.")
    kept = ancestry.prune(study.calls, minor, ends, settings.prune_r2, context.pool)
    context.counts["pca_variants"] = len(kept)
    context.note(
        f"Principal components use {len(kept):,} of {len(ends):,} passing autosomal SNPs, after "
        f"pruning at r2 > {settings.prune_r2:g} within {settings.prune_kb:g} kb."
    )
    if len(kept) < FEW_SNPS:
        context.note("With so few SNPs, components may follow single loci rather than ancestry.")
    return study.select(variants=kept)


def principal_components(study: Study, count: int, context: Context) -> Components:
    """The leading components of all the study's SNPs; fewer if the genotypes hold fewer."""
    order = canonical_order(study.samples)
    predictors = study.calls.select(samples=order).standardised(context.pool)
    found = components_of(study, predictors, count, context.pool)
    return found._replace(scores=found.scores[np.argsort(order)])


def components_of(
    study: Study, predictors: Predictors, count: int, pool: Pool, *, exact: bool = True
) -> Components:
    """As `principal_components`, for a study's standardised SNPs and in their order of samples."""
    found = ancestry.principal_components(predictors, count, pool, exact=exact)
    if not (names := component_names(len(found.eigenvalues))):
        raise InputError("The samples do not differ, so there are no principal components.")
    loadings = dict(zip(names, found.loadings, strict=True))
    return Components(
        found.eigenvalues,
        pl.DataFrame(dict(zip(names, found.scores, strict=True))),
        study.variants.select(*SITE).with_columns(MEAN=predictors.means, **loadings),
    )


def exactly(count: int, autosomes: Study, context: Context) -> Components:
    """The components that --pcs asks for."""
    pruned = prune(autosomes, Pruning(), context)
    found = principal_components(pruned, count, context)
    if found.scores.width < count:
        raise InputError(
            f"{pruned.samples.height:,} samples and {pruned.variants.height:,} pruned SNPs hold "
            f"only {found.scores.width} principal components.\nLower --pcs."
        )
    return found


def with_components(study: LoadedStudy, found: Components, context: Context) -> LoadedStudy:
    """The study with components as covariates, and with loadings that suit a model file."""
    _, scores, loadings = found
    while set(scores.columns) & set(study.covariates.columns):  # the user's own keep their names
        names = {name: f"AUTO_{name}" for name in scores.columns}
        scores, loadings = scores.rename(names), loadings.rename(names)
    personal = ancestry.personal_components(scores.to_numpy().T, FEWEST_PER_LEVEL)
    if hidden := np.array(scores.columns)[personal].tolist():
        loadings = loadings.with_columns(pl.lit(0.0).alias(name) for name in hidden)
        context.note(
            f"Components that rest on a few samples, such as duplicates, relatives or outliers: "
            f"{', '.join(hidden)}. They are adjusted for, but a model file "
            "leaves out their loadings, which would spell out those samples' genotypes."
        )
    context.note(f"Added covariates: {', '.join(scores.columns)}.")
    return replace(study, covariates=pl.DataFrame([*study.covariates, *scores]), loadings=loadings)
