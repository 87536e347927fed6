"""Manhattan and QQ plots of single-marker tests."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from scipy.special import betaincinv, chdtri

from slsgwas.analyses.screen.summary import gene_label
from slsgwas.analyses.wording import scientific
from slsgwas.data.chromosomes import number
from slsgwas.genetics.score_test import FAMILY_ERROR
from slsgwas.report import style
from slsgwas.report.fitted import Fitted
from slsgwas.report.parts import Chart, Section
from slsgwas.report.signals import Found
from slsgwas.report.sources import Source
from slsgwas.report.style import LOG_P, SMALLEST_P

ALL_DRAWN = 20_000  # beyond this, one point stands for those that it hides
CELLS = 420, 150  # across and up; a cell is half a dot wide
QQ_POINTS = 600
MOST_LABELS = 10
PLOT_WIDTH, PLOT_HEIGHT = 6.4, 2.3  # inches
MARK: dict[str, Any] = {"ls": "", "mec": "black", "mew": 0.35, "clip_on": False}
DIAMOND: dict[str, Any] = MARK | {"marker": "D", "ms": 3.4, "color": style.ORANGE}
RING: dict[str, Any] = MARK | {"marker": "o", "ms": 3.2, "color": "white", "mew": 0.5}


def chromosome_order(names: Iterable[str]) -> list[str]:
    """Numbers, then X and the other names, and last the unplaced."""
    return sorted(
        names, key=lambda n: (n == "0", number(n) is None, number(n) or 0, n[:1] != "X", n)
    )


def section(source: Source, found: Found | None, fit: Fitted | None, prefix: str = "") -> Section:
    """The tests of a screen or a fit. `found` and `fit` must be of the very same data."""
    screened = source.command == "screen"
    tests = fit.marginal if fit and not screened else source.table("assoc.tsv", "ID CHROM POS P")
    title = "Single-marker tests" + (" of screen" if prefix else "")
    if not (n_tests := tests["P"].count()):
        return Section(title, source, notes=[f"No {source.noun} could be tested."])
    points = _points(tests, found, fit, source.noun != "SNP")
    level = FAMILY_ERROR / n_tests
    caption = (
        f"{n_tests:,} {source.noun}s, one at a time, by {source.single_tests}. "
        f"The dashed line is Bonferroni's 5% level (p = {scientific(level)})."
    )
    marks, names = {}, {}
    if fit and points["SELECTED"].sum():
        marks["SELECTED"] = f"Selected by {fit.lead.name}"
        loci = fit.lead.rows(fit.loci).head(MOST_LABELS)["LEAD", "GENES"].rows()
        names = {lead: (genes or lead).replace("%2C", ",") for lead, genes in loci}
    if found and found.signals.height:
        if not points.filter(pl.col("SIGNAL").is_null(), SELECTED=1).height:
            marks.clear()  # the leads would hide them all
        marks["SIGNAL"] = "Lead of a signal"
        top = found.signals.filter(pl.col("NEAR").is_null()).head(MOST_LABELS).to_dicts()
        names = {row["ID"]: gene_label(row) or row["ID"] for row in top}
        if points.filter(pl.col("SIGNAL") > 0, pl.col("P") > level).height:
            caption += " Signals follow the false discovery rate, so some lie below it."
    if n_tests > ALL_DRAWN:
        caption += " Points that others would hide are not drawn."
    if tests["P"].min() < SMALLEST_P:  # type: ignore[operator]
        caption += f" Smaller p-values than {scientific(SMALLEST_P)} are drawn at that value."
    draw = partial(_draw_manhattan, points, level, marks, names, source.noun)
    manhattan = Chart(f"{prefix}manhattan", "Manhattan plot", caption, points, draw)
    return Section(title, source, [manhattan, _qq(tests, f"{prefix}qq")])


def end_to_end(places: pl.DataFrame) -> pl.Expr:
    """X along the genome, for a table of CHROM and X along each chromosome."""
    spans = places.group_by("CHROM").agg(LOW=pl.min("X"), HIGH=pl.max("X"))
    limits = {name: (low, high) for name, low, high in spans.rows()}
    gap = max(sum(high - low for low, high in limits.values()) // max(150, 6 * len(limits)), 1)
    shifts, end = {}, None
    for name in chromosome_order(limits):
        shifts[name] = 0 if end is None else end + gap - limits[name][0]
        end = shifts[name] + limits[name][1]
    return pl.col("X") + pl.col("CHROM").replace_strict(shifts)


def _points(
    tests: pl.DataFrame, found: Found | None, fit: Fitted | None, matrix: bool
) -> pl.DataFrame:
    """The points to draw, with X along the genome. Without positions, the order stands in."""
    selected = fit.lead.rows(fit.selected)["ID"] if fit else pl.Series([], dtype=pl.String)
    leads = dict(found.signals["ID", "SIGNAL"].rows()) if found else {}
    placed = not matrix and (tests["POS"] > 0).mean() > 0.5  # type: ignore[operator]
    along = pl.col("POS") if placed else pl.int_range(1, pl.len() + 1).over("CHROM")
    points = tests.select("ID", "CHROM", "POS", "P", LOG10_P=LOG_P, X=along)
    points = points.with_columns(end_to_end(points)).drop_nulls("P")
    points = points.with_columns(
        SIGNAL=pl.col("ID").replace_strict(leads, default=None, return_dtype=pl.Int64),
        SELECTED=pl.col("ID").is_in(selected.implode()).cast(pl.Int64),
    )
    if points.height > ALL_DRAWN:
        across, up = (
            (size * (axis - axis.min()) / (axis.max() - axis.min() + 1e-9)).cast(pl.Int64)
            for size, axis in zip(CELLS, (pl.col("X"), pl.col("LOG10_P")), strict=True)
        )
        cell = across * (CELLS[1] + 1) + up
        best = pl.col("P") == pl.min("P").over("CHROM")
        marked = (pl.col("SELECTED") == 1) | pl.col("SIGNAL").is_not_null()
        points = points.filter(cell.is_first_distinct() | best | marked)
    return points.sort("X", maintain_order=True).rename({"LOG10_P": "MINUS_LOG10_P"})


def _draw_manhattan(
    points: pl.DataFrame, level: float, marks: dict[str, str], names: dict[str, str], noun: str
) -> Figure:
    """`marks` has the legend's text by column, and `names` the labels by ID."""
    figure = Figure((style.WIDTH, PLOT_HEIGHT + 0.65))
    width, height = figure.get_size_inches()
    axes = figure.add_axes((0.52 / width, 0.42 / height, PLOT_WIDTH / width, PLOT_HEIGHT / height))
    x, y = points["X"].to_numpy(), points["MINUS_LOG10_P"].to_numpy()
    odd = points["CHROM"].rle_id().to_numpy() % 2 == 1
    size = 2.4 if points.height > 1000 else 3.5
    for rows, colour in [(~odd, style.BLUE), (odd, style.SKY)]:
        axes.plot(x[rows], y[rows], "o", ms=size, mew=0, color=colour, rasterized=True)
    axes.axhline(-np.log10(level), **style.GUIDE)
    margin = max(np.ptp(x) / 80, 0.5)
    axes.set(
        xlim=(x[0] - margin, x[-1] + margin),
        ylim=(0, 1.16 * max(y.max(), -np.log10(level))),
        ylabel="−log₁₀ p",
    )
    middles = points.group_by("CHROM", maintain_order=True).agg((pl.min("X") + pl.max("X")) / 2)
    if middles.height > 1:
        style.spaced_ticks(axes, middles["X"].to_list(), middles["CHROM"].to_list(), PLOT_WIDTH)
        axes.set_xlabel("Chromosome")
    elif (points["X"] == points["POS"]).all() and x[-1] > 2 * points.height and noun == "SNP":
        axes.xaxis.set_major_formatter(lambda value, _: f"{value / 1e6:.9g}")
        axes.set_xlabel(f"Position on chromosome {style.short(points['CHROM'][0])} (Mb)")
    else:
        axes.locator_params("x", integer=True)
        axes.set_xlabel(f"{noun[0].upper()}{noun[1:]}s in order")
    handles, last = [], next(reversed(marks), None)
    for column, label in marks.items():
        marked, look = points.filter(pl.col(column) > 0), RING if column != last else DIAMOND
        handles += axes.plot(marked["X"], marked["MINUS_LOG10_P"], label=label, **look)
    if handles:
        axes.legend(handles=handles[::-1], ncols=2, **style.ABOVE)
    named = points.filter(pl.col("ID").is_in(list(names)))
    at = {name: (along, up) for name, along, up in named["ID", "X", "MINUS_LOG10_P"].rows()}
    labels = [(*at[name], style.short(text, 22)) for name, text in names.items() if name in at]
    plot = PLOT_WIDTH, PLOT_HEIGHT
    style.label_points(axes, labels, np.column_stack([x, y]), plot, -np.log10(level))
    return figure


def _qq(tests: pl.DataFrame, name: str) -> Chart:
    p = np.sort(tests["P"].drop_nulls().to_numpy()).clip(SMALLEST_P)
    n = len(p)
    ranks = np.unique(np.geomspace(1, n, 3 * QQ_POINTS).round().astype(np.int64))
    ranks = np.union1d(ranks[ranks > QQ_POINTS], np.arange(1, min(n, QQ_POINTS) + 1))
    table = pl.DataFrame(
        {
            "RANK": ranks,
            "EXPECTED": -np.log10(ranks / (n + 1)),
            "OBSERVED": -np.log10(p[ranks - 1]),
            "LOW": -np.log10(betaincinv(ranks, n + 1 - ranks, 0.975)),
            "HIGH": -np.log10(betaincinv(ranks, n + 1 - ranks, 0.025)),
        }
    )
    inflation = chdtri(1, np.median(p)) / chdtri(1, 0.5)
    caption = (
        f"The same tests; genomic inflation is {inflation:.3f}. The band holds 95% of each rank's "
        "values if the tests are null and independent, which LD makes them not."
    )
    return Chart(name, "QQ plot", caption, table, partial(_draw_qq, table, inflation))


def _draw_qq(table: pl.DataFrame, inflation: float) -> Figure:
    figure, (axes,) = style.panels(height=3.1)
    expected = table["EXPECTED"]
    axes.fill_between(expected, table["LOW"], table["HIGH"], color=style.PALE, alpha=0.6, lw=0)
    axes.plot(expected, expected, **style.GUIDE)
    axes.plot(expected, table["OBSERVED"], "o", ms=2.6, mew=0, color=style.BLUE)
    axes.set(xlabel="Expected −log₁₀ p", ylabel="Observed −log₁₀ p", xlim=(0, None), ylim=(0, None))
    axes.set_title(f"Genomic inflation {inflation:.3f}", weight="normal")
    return figure
