"""The QC flow and the principal components."""

import textwrap
from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch
from matplotlib.ticker import MaxNLocator

from slsgwas.report import removals, style
from slsgwas.report.parts import Chart, Section, Table
from slsgwas.report.sources import Source

STEP = 0.42  # inches
LINE = 48  # characters in a box
DRAWN = "^PC[1-4]$"


def flow(source: Source) -> pl.DataFrame:
    """What each step removed and left, in the order of the steps."""
    counts, rows = source.counts, []
    for axis in ("samples", "variants"):
        left = counts[f"{axis}_read"]
        rows.append((axis, "read", 0, left))
        for step, removed in source.removed(axis).items():
            left -= removed
            rows.append((axis, step, removed, left))
    return pl.DataFrame(rows, ["UNIT", "STEP", "REMOVED", "LEFT"], orient="row")


def flow_section(source: Source, name: str, title: str, ids: bool) -> Section:
    table = flow(source)
    caption = "Each sample and variant is counted under the first step that removed it."
    chart = Chart(name, "QC flow", caption, table, partial(_draw_flow, table, source))
    tables = []
    if ids and source.command == "qc":
        removed = source.table("samples.tsv", "FID IID STATUS").filter(pl.col("STATUS") != "pass")
        tables = [Table(f"{name}-removed", "Removed samples", removed, "samples.tsv", folded=True)]
    return Section(title, source, [chart], [each for each in tables if each.rows.height])


def _draw_flow(table: pl.DataFrame, source: Source) -> Figure:
    columns = [table.filter(UNIT=axis) for axis in ("samples", "variants")]
    depth = max(column.height for column in columns) - 1
    bottom = 0.35 + STEP * (max(depth, 0.4) + 1)
    figure, axes = style.canvas(style.WIDTH, bottom + 0.35)
    counts, reasons = source.counts, removals.reasons(source)
    for left, column in zip((0.1, 3.6), columns, strict=True):
        unit, stem = column["UNIT"][0], left + 0.3
        unit = unit if unit == "samples" else f"{source.noun}s"
        _box(axes, left, 0.25, 3.2, f"{column['LEFT'][0]:,} {unit} read", "#E3F0F8")
        for place, (step, removed) in enumerate(column["STEP", "REMOVED"].rows()[1:], 1):
            text = textwrap.fill(f"{removed:,} {reasons[step]}".replace(" < ", "\xa0<\xa0"), LINE)
            _arrow(axes, (stem, 0.3 + STEP * place), (stem + 0.25, 0.3 + STEP * place))
            _box(axes, stem + 0.25, 0.3 + STEP * place, 2.65, text, "#F3F3F3", style.SMALL)
        _arrow(axes, (stem, 0.41), (stem, bottom - 0.16))
        text = f"{column['LEFT'][-1]:,} {unit} pass"
        if unit == "samples" and "cases" in counts:
            text += f" ({counts['cases']:,} cases, {counts['controls']:,} controls)"
        _box(axes, left, bottom, 3.2, text, "#E3F0F8")
    return figure


def _box(
    axes: Axes, left: float, middle: float, width: float, text: str, fill: str, size: float = 7.5
) -> None:
    shape = "round,pad=0,rounding_size=0.04"
    box = FancyBboxPatch((left, middle - 0.16), width, 0.32, shape, fc=fill, ec=style.GREY, lw=0.6)
    axes.add_patch(box)
    size *= min(1, (width - 0.16) / max(style.inches(line, size) for line in text.split("\n")))
    axes.text(left + 0.08, middle, text, va="center", size=size)


def _arrow(axes: Axes, start: tuple[float, float], end: tuple[float, float]) -> None:
    look = {"arrowstyle": "-|>", "color": style.GREY, "lw": 0.8, "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", end, start, arrowprops=look)


def pca_section(source: Source, ids: bool) -> Section:
    scores = source.table("eigenvec", "#FID IID").rename({"#FID": "FID"})
    scores = scores.select(*["FID", "IID"] * ids, DRAWN)
    values = pl.read_csv(source.path("eigenval"), has_header=False, new_columns=["EIGENVALUE"])
    values = values.with_row_index("COMPONENT", 1)
    caption = (
        f"{scores.height:,} samples on the leading components of "
        f"{source.counts['pca_variants']:,} autosomal SNPs, and the eigenvalues."
    )
    draw = partial(draw_components, scores, values)
    more = {"eigenvalues": values}
    chart = Chart("pca", "Principal components", caption, scores, draw, more, private=not ids)
    return Section("Principal components", source, [chart])


def draw_components(
    scores: pl.DataFrame, values: pl.DataFrame | None, names: Sequence[str] = ()
) -> Figure:
    """Samples on PC1 to PC4, and any eigenvalues. `names` are those of a TRAIT of 0 and 1."""
    pairs = [pair for pair in [("PC1", "PC2"), ("PC3", "PC4")] if pair[1] in scores]
    count = max(len(pairs), 1) + (values is not None)
    figure, axes = style.panels(count, width=min(style.WIDTH / count, 3.5), height=2.6, columns=3)
    groups = {name: scores.filter(TRAIT=k) for k, name in enumerate(names)} or {"": scores}
    size = 2.4 if scores.height < 3000 else 1.6 if scores.height < 10_000 else 1
    for (name, rows), colour, marker in zip(groups.items(), style.COLOURS, "o^", strict=False):
        look = {"color": colour, "alpha": 0.6, "label": name}
        for panel, (x, y) in zip(axes, pairs, strict=False):
            panel.plot(rows[x], rows[y], marker, ms=size, mew=0, rasterized=True, **look)  # type: ignore[arg-type]
            panel.set(xlabel=x, ylabel=y)
        if not pairs:
            edges = np.histogram_bin_edges(scores["PC1"], 40)
            axes[0].stairs(np.histogram(rows["PC1"], edges)[0], edges, color=colour, label=name)
            axes[0].set(xlabel="PC1", ylabel="Samples")
    for panel in axes:
        panel.locator_params(nbins=4)
    if names:
        keys, _ = axes[0].get_legend_handles_labels()
        figure.legend(handles=keys, ncols=2, markerscale=4 / size, loc="outside upper left")
    if values is not None:
        axes[-1].plot(values["COMPONENT"], values["EIGENVALUE"], "o-", color=style.BLUE)
        axes[-1].set(xlabel="Component", ylabel="Eigenvalue")
        axes[-1].set_ylim(0, 1.08 * values["EIGENVALUE"][0])
        axes[-1].xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    return figure
