"""Manhattan and QQ plots of single-marker tests."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import betaincinv, chdtri

from slsgwas.analyses.wording import scientific
from slsgwas.data.chromosomes import number
from slsgwas.genetics.score_test import FAMILY_ERROR
from slsgwas.report import style
from slsgwas.report.fitted import Fitted
from slsgwas.report.parts import Chart, Section
from slsgwas.report.sources import Source

SMALLEST_P = 1e-308  # a p-value that underflowed is drawn here
ALL_DRAWN = 20_000  # beyond this, one point stands for those that it hides
CELLS = 420, 150  # across and up; a cell is half a dot wide
QQ_POINTS = 600
MOST_LABELS = 10
PLOT_WIDTH, PLOT_HEIGHT = 6.4, 2.3  # inches
LOG_P = -pl.col("P").clip(SMALLEST_P).log10()


def chromosome_order(names: Iterable[str]) -> list[str]:
    """Numbers, then X and the other names, and last the unplaced."""
    return sorted(
        names, key=lambda n: (n == "0", number(n) is None, number(n) or 0, n[:1] != "X", n)
    )


def section(source: Source, fit: Fitted | None, prefix: str = "") -> Section:
    """The tests of a screen or a fit. `fit` must have analysed the very same data."""
    screened = source.command == "screen"
    tests = fit.marginal if fit and not screened else source.table("assoc.tsv", "ID CHROM POS P")
    title = "Single-marker tests" + (" of screen" if prefix else "")
    if not (n_tests := tests["P"].count()):
        return Section(title, source, notes=[f"No {source.noun} could be tested."])
    kind = source.single_tests if screened else "score tests"
    points = _points(tests, fit, source.noun != "SNP")
    level = FAMILY_ERROR / n_tests
    caption = (
        f"{n_tests:,} {source.noun}s, one at a time, by {kind}. "
        f"The dashed line is Bonferroni's 5% level (p = {scientific(level)})."
    )
    if fit and points["SELECTED"].sum():
        caption += f" Diamonds mark the selection of {fit.lead.name}; labels name top loci."
    if n_tests > ALL_DRAWN:
        caption += " Points that others would hide are not drawn."
    if tests["P"].min() < SMALLEST_P:  # type: ignore[operator]
        caption += f" Smaller p-values than {scientific(SMALLEST_P)} are drawn at that value."
    leads = fit.lead.rows(fit.loci) if fit else None
    draw = partial(_draw_manhattan, points, level, leads, source.noun)
    manhattan = Chart(f"{prefix}manhattan", "Manhattan plot", caption, points, draw)
    return Section(title, source, [manhattan, _qq(tests, f"{prefix}qq")])


def _points(tests: pl.DataFrame, fit: Fitted | None, matrix: bool) -> pl.DataFrame:
    """The points to draw, with X along the genome. Without positions, the order stands in."""
    selected = fit.lead.rows(fit.selected)["ID"] if fit else pl.Series([], dtype=pl.String)
    placed = not matrix and (tests["POS"] > 0).mean() > 0.5  # type: ignore[operator]
    along = pl.col("POS") if placed else pl.int_range(1, pl.len() + 1).over("CHROM")
    points = tests.select("ID", "CHROM", "POS", "P", LOG10_P=LOG_P, X=along)
    spans = points.group_by("CHROM").agg(LOW=pl.min("X"), HIGH=pl.max("X"))
    limits = {name: (low, high) for name, low, high in spans.rows()}
    gap = max(sum(high - low for low, high in limits.values()) // max(150, 6 * len(limits)), 1)
    shifts, end = {}, None
    for name in chromosome_order(limits):
        shifts[name] = 0 if end is None else end + gap - limits[name][0]
        end = shifts[name] + limits[name][1]
    points = points.drop_nulls("P").with_columns(
        pl.col("X") + pl.col("CHROM").replace_strict(shifts),
        SELECTED=pl.col("ID").is_in(selected.implode()).cast(pl.Int64),
    )
    if points.height > ALL_DRAWN:
        across, up = (
            (size * (axis - axis.min()) / (axis.max() - axis.min() + 1e-9)).cast(pl.Int64)
            for size, axis in zip(CELLS, (pl.col("X"), pl.col("LOG10_P")), strict=True)
        )
        cell = across * (CELLS[1] + 1) + up
        best = pl.col("P") == pl.min("P").over("CHROM")
        points = points.filter(cell.is_first_distinct() | best | (pl.col("SELECTED") == 1))
    return points.sort("X", maintain_order=True).rename({"LOG10_P": "MINUS_LOG10_P"})


def _draw_manhattan(
    points: pl.DataFrame, level: float, loci: pl.DataFrame | None, noun: str
) -> Figure:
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
    if loci is not None and (marked := points.filter(SELECTED=1)).height:
        look = {"ms": 3.4, "mec": "black", "mew": 0.35, "color": style.ORANGE, "clip_on": False}
        label = f"Selected by {loci['PENALTY'][0]}"
        axes.plot(marked["X"], marked["MINUS_LOG10_P"], "D", label=label, **look)  # type: ignore[arg-type]
        axes.legend(**style.ABOVE)
        leads = loci.head(MOST_LABELS).join(marked, left_on="LEAD", right_on="ID")
        _label(axes, leads.sort("LOCUS"), points, -np.log10(level))
    return figure


def _label(axes: Axes, leads: pl.DataFrame, points: pl.DataFrame, line: float) -> None:
    """Name each lead at the nearest free spot, or not at all. All sizes are in inches."""
    (left, right), top = axes.get_xlim(), axes.get_ylim()[1]
    scale, origin = np.array([PLOT_WIDTH / (right - left), PLOT_HEIGHT / top]), np.array([left, 0])
    taken = (points.select("X", "MINUS_LOG10_P").to_numpy() - origin) * scale
    for lead in leads.iter_rows(named=True):
        text = style.short((lead["GENES"] or lead["LEAD"]).replace("%2C", ","), 22)
        at = np.array([lead["X"], lead["MINUS_LOG10_P"]])
        point, half = (at - origin) * scale, np.array([style.inches(text) / 2 + 0.035, 0.075])
        rises = np.arange(0, 1.3, 0.04)
        offsets = [(side * (half[0] + 0.03), rise) for rise in rises for side in (0, 1, -1)]
        for offset in offsets:
            centre = point + offset
            inside = (centre > half).all() and (centre + half < (PLOT_WIDTH, PLOT_HEIGHT)).all()
            off_line = abs(centre[1] - line * scale[1]) > 0.06
            if inside and off_line and not (abs(taken - centre) < half).all(axis=1).any():
                stem = np.linspace(point, np.clip(point, centre - half * 0.8, centre + half * 0.8))
                axes.plot(*(stem[[0, -1]] / scale + origin).T, color=style.GREY, lw=0.4, zorder=1)
                x, y = centre / scale + origin
                axes.text(x, y, text, ha="center", va="center", size=style.SMALL)
                across = np.linspace(-1, 1, 40)
                body = [centre + half * (step, up) for step in across for up in (-0.6, 0.6)]
                taken = np.vstack([taken, stem, body])
                break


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
