"""How much of a known truth the models find, in each replicate and on average."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from slsgwas.analyses.fit.models import FittedModel
from slsgwas.arrays import Floats, Ints
from slsgwas.data.study import Study
from slsgwas.genetics.loci import clump, locus_graph
from slsgwas.runtime.context import Context
from slsgwas.solver.cross_validation import Point
from slsgwas.solver.grid import Grid
from slsgwas.solver.path import Fit

SCENARIO = {
    "DESIGN": pl.String,
    "RHO": pl.Float64,
    "N": pl.Int64,
    "P": pl.Int64,
    "PREDICTORS": pl.String,
}
_SETTINGS = ["lambda1", "lambda2", "gamma", "alpha"]
_MEASURES = ["deviance", "misclass", "auc"]
_REPLICATE = {
    **dict.fromkeys(["TP", "FP", "N_CAUSAL", "N_SELECTED", "CAUSAL_SELECTED"], pl.Int64),
    **dict.fromkeys(map(str.upper, [*_SETTINGS, *_MEASURES]), pl.Float64),
}


class Recovery(NamedTuple):
    """One penalty in one replicate. `path` is steps × (λ1, true positives, false positives)."""

    penalty: str
    row: tuple[Any, ...]
    path: Floats


class Tables(NamedTuple):
    """One scenario's rows of each output."""

    study: pl.DataFrame
    roc: pl.DataFrame
    replicates: pl.DataFrame


class _SnpCounter:
    def __init__(self, causal: Ints) -> None:
        self._causal, self.n_causal = causal, len(causal)

    def count(self, fit: Fit) -> tuple[int, int]:
        true = len(np.intersect1d(fit.ids, self._causal, assume_unique=True))
        return true, len(fit.ids) - true


class _LocusCounter:
    """A reported locus finds the causal locus that its lead tags best, and is false if none.

    Only leads count, so that selecting more SNPs of a locus earns nothing.
    """

    def __init__(
        self, study: Study, causal: Ints, fits: list[Fit], window_kb: float, context: Context
    ) -> None:
        self._rows = np.unique(np.concatenate([causal, *(fit.ids for fit in fits)]))
        self._graph = locus_graph(study.select(variants=self._rows), window_kb, context.pool)
        nodes = self._rows.searchsorted(causal)
        loci, leads = clump(self._graph.induced(nodes), np.zeros(len(nodes)))
        self.n_causal = len(leads)
        self._tagged, best = np.full(len(self._rows), -1), np.zeros(len(self._rows))
        for index, locus in enumerate(loci):
            r2 = np.zeros(len(self._rows), np.float32)
            self._graph.spread(nodes[[index]], np.ones(1), r2)
            self._tagged[r2 > best] = locus
            best = np.maximum(best, r2)
        self._tagged[nodes] = loci

    def count(self, fit: Fit) -> tuple[int, int]:
        ids = self._rows.searchsorted(fit.ids)
        tagged = self._tagged[ids[clump(self._graph.induced(ids), abs(fit.beta))[1]]]
        return len(set(tagged.tolist()) - {-1}), int((tagged < 0).sum())


def recover(
    model: FittedModel, causal: Ints, grid: Grid, window_kb: float | None, context: Context
) -> Recovery:
    """Count the chosen model and its path: in loci if there is a window, and else in SNPs."""
    chosen = model.tuned.chosen
    fits = [point.fit for point in model.tuned.points if _on_path(point, chosen, grid)]
    counter = (
        _SnpCounter(causal)
        if window_kb is None
        else _LocusCounter(model.study, causal, [*fits, chosen.fit], window_kb, context)
    )
    summary = model.tuned.summary()
    row = (
        *counter.count(chosen.fit),
        counter.n_causal,
        len(chosen.fit.ids),
        len(np.intersect1d(chosen.fit.ids, causal)),
        *(summary[name] for name in _SETTINGS),
        *(summary.get("held_out", {}).get(name) for name in _MEASURES),
    )
    path = [(fit.lambda1, *counter.count(fit)) for fit in fits or [chosen.fit]]
    return Recovery(model.id.penalty, row, np.array(path))


def _on_path(point: Point, chosen: Point, grid: Grid) -> bool:
    """An empty choice has a point of its own, which a listed grid does not hold."""
    extra = not (grid.automatic or len(point.fit.ids) or point.fit.lambda1 in grid.values)
    return point.penalty == chosen.penalty and point.converged and not extra


def tabulate(
    scenario: Sequence[Any], replicates: Sequence[Sequence[Recovery]], *, in_loci: bool
) -> Tables:
    """`scenario` has the values of SCENARIO."""
    rows = [
        (*scenario, each.penalty, number, *each.row)
        for number, recoveries in enumerate(replicates, 1)
        for each in recoveries
    ]
    schema = {**SCENARIO, "PENALTY": pl.String, "REPLICATE": pl.Int64, **_REPLICATE}
    table = pl.DataFrame(rows, schema, orient="row").fill_nan(None)
    averaged = ["N_CAUSAL", "N_SELECTED", "CAUSAL_SELECTED", *map(str.upper, _MEASURES)]
    study = table.group_by(*SCENARIO, "PENALTY", maintain_order=True).agg(
        TP_MEAN=pl.mean("TP"),
        TP_SD=pl.std("TP"),
        FP_MEAN=pl.mean("FP"),
        FP_SD=pl.std("FP"),
        UNIT=pl.lit("loci" if in_loci else "predictors"),
        REPLICATES=pl.len().cast(pl.Int64),
        **{f"{name}_MEAN": pl.mean(name) for name in averaged},
    )
    curves = pl.concat(map(_mean_path, zip(*replicates, strict=True)))
    roc = study.select(*SCENARIO, "PENALTY", "N_CAUSAL_MEAN").join(
        curves, "PENALTY", maintain_order="left_right"
    )
    nulls = pl.lit(None, pl.Float64) if in_loci else pl.col("P") - pl.col("N_CAUSAL_MEAN")
    roc = roc.with_columns(
        TPR=pl.col("TP_MEAN") / pl.col("N_CAUSAL_MEAN"), FPR=pl.col("FP_MEAN") / nulls
    )
    return Tables(study, roc.drop("N_CAUSAL_MEAN").fill_nan(None), table)


def _mean_path(recoveries: Sequence[Recovery]) -> pl.DataFrame:
    """A path that has ended keeps its last model, so every step averages all replicates."""
    lengths = np.array([len(each.path) for each in recoveries])
    steps = np.arange(lengths.max())
    total = sum(each.path[steps.clip(max=len(each.path) - 1)] for each in recoveries)
    lambda1, true, false = np.transpose(total) / len(recoveries)
    return pl.DataFrame(
        {
            "PENALTY": recoveries[0].penalty,
            "STEP": steps + 1,
            "REPLICATES": (lengths[:, None] > steps).sum(axis=0),
            "LAMBDA1_MEAN": lambda1,
            "TP_MEAN": true,
            "FP_MEAN": false,
        }
    )
