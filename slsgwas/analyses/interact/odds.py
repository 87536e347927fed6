"""Odds ratios, or mean differences, of each genotype within each stratum."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np
import polars as pl
lazy from scipy.special import stdtrit

from slsgwas.analyses.cohort.cohort import Cohort
from slsgwas.analyses.interact.terms import strata
from slsgwas.arrays import Floats, Ints
from slsgwas.data.dense import DenseMatrix
from slsgwas.data.study import Study
from slsgwas.errors import InputError
from slsgwas.runtime.context import Context

UPPER = 0.975  # of a 95% interval


def odds_schema(binary: bool) -> pl.Schema:
    text, whole, number = pl.String(), pl.Int64(), pl.Float64()
    return pl.Schema(
        {"ID": text, "CHROM": text, "POS": whole, "A1": text, "A2": text, "STRATUM": text}
        | {"GENOTYPE": text, "A1_COPIES": whole, "N": whole}
        | ({"CASES": whole, "OR": number} if binary else {"MEAN": number, "DIFFERENCE": number})
        | {"L95": number, "U95": number, "NOTE": text}
    )


def odds_table(study: Study, copies: Floats, covariate: str, context: Context) -> pl.DataFrame:
    """`copies` is SNPs × samples. The reference is the commoner allele's homozygote."""
    excess = np.nansum(copies - 1, axis=1)
    a1_first = (study.variants["A1"] < study.variants["A2"]).to_numpy()
    reference = 2 * np.where(excess == 0, a1_first, excess > 0).astype(np.int64)
    if (study.samples["SEX"] == 0).any():  # tests on X would leave those samples out
        study = replace(study, variants=study.variants.with_columns(KIND=pl.lit("autosome")))
    tables = []
    for name, members in strata(study.covariates[covariate]).items():
        stratum = study.select(samples=np.flatnonzero(members))
        table = _stratum_table(stratum, copies[:, members], reference, context)
        tables.append(table.with_columns(STRATUM=pl.lit(name)))
    assert study.trait is not None
    schema, a1_copies = odds_schema(study.trait.kind == "binary"), pl.col("A1_COPIES")
    alleles = [pl.when(a1_copies > count).then("A1").otherwise("A2") for count in (0, 1)]
    table = pl.concat(tables).filter(pl.col("N") > 0).sort("SNP", maintain_order=True)
    table = table.with_columns(GENOTYPE=pl.concat_str(alleles, separator="/"))
    return table.select(pl.col(name).cast(kind) for name, kind in schema.items()).fill_nan(None)


def _stratum_table(study: Study, copies: Floats, reference: Ints, context: Context) -> pl.DataFrame:
    """Three rows per SNP: the reference, the heterozygote and the other homozygote."""
    assert study.trait is not None
    trait, snps = study.trait, np.repeat(np.arange(len(copies)), 3)
    genotypes = np.column_stack([reference, np.ones_like(reference), 2 - reference])
    has = copies[:, None] == genotypes[:, :, None]
    counts, sums = has.sum(axis=2), np.einsum("ijk,k->ij", has, trait.values)
    # Each comparison is a single-marker test in which the third genotype counts as missing.
    contrasts = np.where(has[:, 1:] | has[:, :1], has[:, 1:], np.float32(np.nan))
    pairs = replace(
        study,
        genotypes=DenseMatrix(contrasts.reshape(2 * len(copies), -1)),
        variants=study.variants[np.repeat(np.arange(len(copies)), 2)],
    )
    beta, margin, firth = np.insert(_fit(pairs, context).reshape(3, -1, 2), 0, np.nan, axis=2)
    # Two genotypes that hold no case between them, or no control, cannot be compared.
    cases = sums + sums[:, :1]
    one_class = (trait.kind == "binary") & ((cases == 0) | (cases == counts + counts[:, :1]))
    beta[one_class] = np.nan
    beta[:, 0] = 0
    notes = {
        "reference": np.arange(3) == 0,
        "no_reference": counts[:, :1] == 0,
        "one_class": one_class,
        "not_estimable": np.isnan(beta),
        "firth": firth == 1,
    }
    note = np.select(np.broadcast_arrays(*notes.values()), list(notes), "")
    estimate, low, high = np.reshape([beta, beta - margin, beta + margin], (3, -1))
    columns = {"MEAN": (sums / counts.clip(1)).ravel(), "DIFFERENCE": estimate}
    if trait.kind == "binary":
        estimate, low, high = np.exp(np.clip([estimate, low, high], -700, 700))
        columns = {"CASES": sums.ravel(), "OR": estimate}
    return study.variants[snps].with_columns(
        SNP=snps,
        A1_COPIES=genotypes.ravel(),
        N=counts.ravel(),
        L95=low,
        U95=high,
        NOTE=pl.Series(note.ravel().tolist()).replace("", None),
        **columns,
    )


def _fit(study: Study, context: Context) -> Floats:
    """Each predictor's effect, the half-width of its interval, and whether it is Firth's."""
    assert study.trait is not None
    unknown = np.full((3, study.variants.height), np.nan)
    if np.ptp(study.trait.values) == 0:
        return unknown
    try:
        cohort = Cohort(study, np.arange(study.samples.height), Context())
    except InputError:  # too few samples for the covariates
        return unknown
    tests = cohort.wald_tests(cohort.predictors(context.pool), cohort.null_model(), context.pool)
    quantile = NormalDist().inv_cdf(UPPER)
    if not cohort.response.binary:
        quantile = stdtrit(np.maximum(tests.n - len(cohort.terms) - 2, 1), UPPER)
    return np.array([tests.beta, quantile * tests.se, tests.firth])
