"""The closing lines of a fit's log."""

from collections.abc import Iterator, Sequence

import polars as pl

from slsgwas.analyses.fit.models import FittedModel
from slsgwas.analyses.result import aligned
from slsgwas.io.model_file import FEWEST_PER_LEVEL, SavedModel


def side_by_side(models: Sequence[FittedModel], selected: Sequence[pl.DataFrame]) -> Iterator[str]:
    """A table of the models, and what needs saying about each."""
    rows = [_row(model, table) for model, table in zip(models, selected, strict=True)]
    if null := models[0].tuned.null_score:
        rows.append({"model": "covariates alone", **_measures(null.means)})
    yield ""
    yield from aligned(rows)
    if null:
        yield "Deviance, its gain over covariates alone, and accuracy are those seen in tuning."
    for model in models:
        name, tuned = model.id.name, model.tuned
        if tuned.why_empty:
            yield f"{name} reports no SNPs: {tuned.why_empty}."
        if tuned.chosen.fit.saturated:
            yield f"{name} is saturated: it fits almost exactly, so its effects run large."
        if failed := sum(not point.converged for point in tuned.points):
            yield f"{name}: {failed} of its paths ended at a point that did not converge."


def holdout_lines(summary: dict[str, dict[str, dict[str, float]]], count: int) -> Iterator[str]:
    """Each model's accuracy in the samples of --holdout."""

    def cell(measure: dict[str, float]) -> str:
        text = "{estimate:.3f} ({low:.3f} to {high:.3f})".format(**measure)
        return text.replace(" (nan to nan)", "").replace("nan", "NA")

    first = next(iter(summary.values()))
    key = "auc" if "auc" in first else "r2"
    shown = {key.upper(): key, "gain": f"{key}_gain", "calibration slope": "calibration_slope"}
    rows = [
        {"model": name, **{title: cell(measures[each]) for title, each in shown.items()}}
        for name, measures in summary.items()
    ]
    rows.append({"model": "covariates alone", key.upper(): cell(first[f"{key}_covariates"])})
    yield f"In {count:,} holdout samples, which QC and tuning never saw (95% intervals):"
    yield from aligned(rows)
    yield ""


def withheld_levels(model: SavedModel, covariates: pl.DataFrame) -> Iterator[str]:
    """A line for each text covariate that has levels too rare for the model file."""
    for each in model.covariates:
        if each.levels is not None and (
            rare := covariates[each.name].n_unique() - len(each.levels)
        ):
            yield (
                f"Levels of {each.name} with fewer than {FEWEST_PER_LEVEL} training samples: "
                f"{rare:,}. The fit adjusts for them, but the model file leaves them out, so "
                "that it says nothing about one person."
            )


def shared_table(selected: Sequence[pl.DataFrame], names: Sequence[str]) -> pl.DataFrame:
    """Which model selected which SNP: a column of 1 or 0 per model, most shared SNPs first."""
    marks = [pl.col("ID").is_in(each["ID"].implode()).cast(pl.Int8) for each in selected]
    snps = pl.concat(selected).unique("ID", keep="first", maintain_order=True)
    return snps.select(
        *["ID", "CHROM", "POS", "A1", "A2", "GENE"],
        N_MODELS=pl.sum_horizontal(marks).cast(pl.Int64),
        **{name.upper(): mark for name, mark in zip(names, marks, strict=True)},
    ).sort("N_MODELS", descending=True, maintain_order=True)


def _row(model: FittedModel, selected: pl.DataFrame) -> dict[str, str]:
    point = model.tuned.chosen
    shape = {
        "network": f"lambda2 {point.penalty.lambda2:g}",
        "enet": f"alpha {point.penalty.alpha:g}",
    }
    row = {
        "model": model.id.name,
        "effects": f"{len(point.fit.ids):,}",
        "SNPs": f"{selected.height:,}",
        "loci": f"{selected['LOCUS'].n_unique():,}",
        "lambda1": f"{point.fit.lambda1:.3g}",
        "with": shape.get(model.id.penalty, ""),
    }
    if score := point.score:
        row |= _measures(score.means)
        row["gain (SE)"] = f"{score.gain:.4f} ({score.gain_error:.4f})"
    return row


def _measures(means: dict[str, float]) -> dict[str, str]:
    accuracy = {"AUC": f"{means['auc']:.3f}"} if "auc" in means else {"MSE": f"{means['mse']:.4g}"}
    return {**accuracy, "deviance": f"{means['deviance']:.4f}"}
