"""The evidence for each gene set, and the sets' ranking."""

import math
from typing import Any

import numpy as np
import polars as pl
from scipy.special import stdtr

from slsgwas.analyses.fit.models import FittedModel
from slsgwas.arrays import Floats
from slsgwas.genetics.score_test import FAMILY_ERROR
from slsgwas.genetics.signals import q_values
from slsgwas.kernels.single import normal_p

EVIDENCE = {
    "PENALTY": pl.String,
    "N_SELECTED": pl.Int64,
    "N_LOCI": pl.Int64,
    **dict.fromkeys(["GAIN", "GAIN_SE", "GAIN_Z"], pl.Float64),
    "BEST_SNP": pl.String,
    "P_SNPS": pl.Float64,
}


def evidence(model: FittedModel, z_alone: Floats, n_loci: int) -> dict[str, Any]:
    """One set's columns of `EVIDENCE`. The gain is the grid's best, whatever the rule chose."""
    null, cohort = model.tuned.null_score, model.cohort
    assert null is not None
    scores = [point.score for point in model.tuned.points if point.converged and point.score]
    best = max([null, *scores], key=lambda score: score.gain)
    z = 0.0
    if best.gain > 0 and best.gain_error > 0:
        # A model that is shrunk too hard has a tiny gain with a tinier error, and folds that
        # train on each other make that ratio too large. A model of the right size has the ratio
        # √(n × gain) / 2, so no model is given more.
        n = int((~cohort.training).sum()) or len(cohort.training)
        dispersion = 1.0 if cohort.response.binary else null.means["deviance"]
        z = min(best.gain / best.gain_error, math.sqrt(n * best.gain / dispersion) / 2)
    return {
        "PENALTY": model.id.penalty,
        "N_SELECTED": len(model.tuned.chosen.fit.ids),
        "N_LOCI": n_loci,
        "GAIN": best.gain,
        "GAIN_SE": best.gain_error,
        "GAIN_Z": z,
        "BEST_SNP": model.study.variants["ID"][int(abs(z_alone).argmax())],
        "P_SNPS": float(q_values(normal_p(z_alone), len(z_alone)).min()),  # Simes' test
    }


def ranked(
    table: pl.DataFrame, competitive: dict[str, float], n_groups: int, guarded: bool
) -> pl.DataFrame:
    """Rows of `EVIDENCE` with p-values, best first. `n_groups` independent units were held out.

    A set whose `competitive` p-value is NaN is tested alone.
    """
    sets = table.unique("SET", keep="first", maintain_order=True)
    compared = np.array([competitive[name] for name in sets["SET"]])
    p = np.where(np.isnan(compared), sets["P_SNPS"], compared)
    test = np.where(np.isnan(compared), "alone", "competitive")
    tests = sets.select(
        "SET", P=p, P_ADJUSTED=holm(p), FDR=q_values(p, len(p)), TEST=pl.Series(test)
    )
    table = table.with_columns(P_GAIN=stdtr(max(n_groups - 1, 1), -table["GAIN_Z"].to_numpy()))
    table = table.drop("GAIN_Z").join(tests, on="SET", maintain_order="left")
    table = table.with_columns(SIGNIFICANT=(pl.col("P_ADJUSTED") <= FAMILY_ERROR).cast(pl.Int64))
    if guarded:
        table = table.with_columns(pl.col("N_SELECTED", "N_LOCI") * pl.col("SIGNIFICANT"))
    table = table.sort("P", "GAIN", "SET", descending=[False, True, False], maintain_order=True)
    return table.select(
        pl.int_range(1, pl.len() + 1).over("PENALTY").alias("RANK"), pl.exclude("TEST"), "TEST"
    )


def holm(p: Floats) -> Floats:
    """Holm's adjusted p-values, which hold however the sets overlap."""
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted
