"""Stability frequencies, and accuracy in the holdout samples."""

from functools import partial
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from slsgwas.analyses.wording import counted
from slsgwas.data.models import BLEND
from slsgwas.report import style
from slsgwas.report.fitted import KEYS, Fitted
from slsgwas.report.parts import Chart, Section, Table
from slsgwas.report.sources import Source

FEWEST_LOCI, MOST_LOCI = 20, 60
BELOW: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (-0.1, -0.17), "handlelength": 2.6}


def stability_section(source: Source) -> Section:
    summary = source.record["stability"]
    loci = source.table("stability-loci.tsv", "CHROM LEAD LOCUS_FREQUENCY STABLE GENES")
    if loci.is_empty():
        return Section("Stability selection", source, notes=["No half kept any locus."])
    snps = source.table("stability.tsv", "ID POS FREQUENCY")
    top = loci.head(min(max(summary["stable_loci"] + 5, FEWEST_LOCI), MOST_LOCI))
    leads = snps.select(LEAD="ID", LEAD_POS="POS", LEAD_FREQUENCY="FREQUENCY")
    top = top.join(leads, "LEAD", "left", maintain_order="left")
    caption = (
        f"The {counted(top.height, 'locus')} kept most often in {summary['halves']:,} halves of "
        f"the samples. Stable ones reach the dashed line: {summary['stable_loci']:,} in all. The "
        f"expected number of false ones is at most {summary['expected_false']:.2g}. Each is named "
        f"by its lead {source.noun}."
    )
    draw = partial(_draw_stability, top, summary["pi"], source.noun)
    chart = Chart("stability", "Stability frequencies", caption, top, draw)
    table = Table("stability-loci", "Loci that some half kept", loci, "stability-loci.tsv", True)
    return Section("Stability selection", source, [chart], [table])


def _draw_stability(top: pl.DataFrame, share: float, noun: str) -> Figure:
    figure, (axes,) = style.panels(width=style.WIDTH, height=0.85 + 0.15 * top.height)
    top = top.with_row_index("PLACE")
    for stable, colour, label in [(1, style.SKY, "Stable locus"), (0, style.PALE, "Other locus")]:
        if (rows := top.filter(STABLE=stable)).height:
            axes.barh(rows["PLACE"], rows["LOCUS_FREQUENCY"], 0.72, color=colour, label=label)
    label = f"Its lead {noun} alone"
    axes.plot(top["LEAD_FREQUENCY"], top["PLACE"], "o", color=style.BLACK, ms=3, label=label)
    axes.axvline(share, **style.GUIDE)
    names = []
    for locus in top.iter_rows(named=True):
        where = [f"{style.short(locus['CHROM'], 12)}:{locus['LEAD_POS'] / 1e6:.2f} Mb"]
        where = where if locus["LEAD_POS"] > 0 and noun == "SNP" else []
        where += [style.short(locus["GENES"].replace("%2C", ","), 20)] if locus["GENES"] else []
        names.append(style.short(locus["LEAD"]) + (f" ({', '.join(where)})" if where else ""))
    axes.set_yticks(np.arange(top.height), names)
    axes.set(xlim=(0, 1.02), ylim=(top.height - 0.4, -0.6), xlabel="Share of halves that kept it")
    axes.legend(ncols=3, **style.ABOVE)
    return figure


def holdout_section(fit: Fitted) -> Section:
    source, charts = fit.source, []
    accuracy = source.table("holdout.tsv", f"{KEYS} MEASURE ESTIMATE LOW HIGH N")
    shown = pl.col("SCREEN_TOP").eq_missing(fit.size) | (pl.col("PENALTY") == BLEND)
    tested = f"{accuracy['N'][0]:,} samples that were set aside before QC and tuning."
    if source.wrote("holdout-roc.tsv"):
        roc = source.table("holdout-roc.tsv", f"{KEYS} FPR TPR")
        curves = [model.rows(roc) for model in fit.shown]
        curves.append(roc.filter(PENALTY=BLEND))
        curves += [roc.filter(PENALTY="covariates")] if fit.saved.covariates else []
        roc = pl.concat(curves).select("PENALTY", "SCREEN_TOP", "FPR", "TPR")
        caption = f"In the {tested} Brackets hold 95% intervals.{fit.size_note}"
        draw = partial(_draw_roc, roc, accuracy.filter(shown))
        charts.append(Chart("holdout-roc", "Held-out ROC curves", caption, roc, draw))
    bins = source.table("holdout-calibration.tsv", f"{KEYS} PREDICTED OBSERVED").filter(shown)
    caption = (
        f"Bins of the {tested} Bars are 95% intervals, and the dashed line is perfect "
        f"calibration.{fit.size_note}"
    )
    draw = partial(_draw_calibration, bins, fit.saved.binary)
    charts.append(Chart("holdout-calibration", "Held-out calibration", caption, bins, draw))
    table = Table("holdout", "Accuracy, with 95% intervals", accuracy, "holdout.tsv", folded=True)
    return Section("Held-out accuracy", source, charts, [table])


def _square() -> tuple[Figure, Axes]:
    """Axes of one size for both figures, above room for six lines of legend."""
    width, height, side = style.HALF, 4.2, 2.6
    figure = Figure((width, height))
    return figure, figure.add_axes((0.65 / width, 1.5 / height, side / width, side / height))


def _draw_roc(roc: pl.DataFrame, accuracy: pl.DataFrame) -> Figure:
    figure, axes = _square()
    for curve in roc.partition_by("PENALTY"):
        name = penalty = curve["PENALTY"][0]
        auc = accuracy.filter(PENALTY=penalty, MEASURE="AUC")
        if penalty == "covariates":
            name, auc = "covariates alone", accuracy.filter(MEASURE="AUC_COVARIATES")
        value, low, high = auc["ESTIMATE", "LOW", "HIGH"].row(0)
        label = f"{name}: AUC {value:.3f}" + ("" if low is None else f" ({low:.3f}–{high:.3f})")
        axes.plot(curve["FPR"], curve["TPR"], label=label, **style.curve_look(penalty))
    axes.plot([0, 1], [0, 1], zorder=1, **style.GUIDE)
    axes.set(xlabel="False positive rate", ylabel="True positive rate")
    axes.margins(0.02)
    axes.legend(**BELOW)
    return figure


def _draw_calibration(bins: pl.DataFrame, binary: bool) -> Figure:
    figure, axes = _square()
    for rows in bins.partition_by("PENALTY"):
        look = style.PENALTY_LINES[rows["PENALTY"][0]]
        axes.plot(rows["PREDICTED"], rows["OBSERVED"], lw=0.8, label=rows["PENALTY"][0], **look)
        known = rows.drop_nulls(["LOW", "HIGH"])
        axes.vlines(*known["PREDICTED", "LOW", "HIGH"], color=look["color"], lw=0.6, alpha=0.7)
    low = min(axes.get_xlim()[0], axes.get_ylim()[0])
    high = max(axes.get_xlim()[1], axes.get_ylim()[1])
    axes.plot([low, high], [low, high], zorder=1, **style.GUIDE)
    axes.set(
        xlim=(low, high),
        ylim=(low, high),
        xlabel="Mean predicted risk" if binary else "Mean predicted value",
        ylabel="Share of cases" if binary else "Mean observed value",
    )
    axes.locator_params(nbins=5)
    axes.legend(ncols=2, **BELOW)
    return figure
