"""The look that all figures share, and their rendering without a display."""

import io
import math
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import matplotlib.style
import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextToPath
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from slsgwas.arrays import Floats
from slsgwas.report.parts import Chart

WIDTH, HALF = 7.0, 3.4  # inches: two columns of a journal, and one
SMALL = 7  # points
LONGEST_LABEL = 28
SMALLEST_P = 1e-308  # a p-value that underflowed is drawn here
LOG_P = -pl.col("P").clip(SMALLEST_P).log10()
PENALTY_NAMES = {"network": "Network", "mcp": "MCP", "enet": "Elastic-net", "lasso": "Lasso"}
# Okabe and Ito's colours, less the green and the pink, which both look grey with deuteranopia.
BLUE, ORANGE, BLACK, SKY, RED = COLOURS = "#0072B2", "#E69F00", "#000000", "#56B4E9", "#D55E00"
GREY, PALE = "#6E6E6E", "#C4C4C4"
MARKERS = ("o", "s", "^", "D", "v", "P")
PENALTY_LINES: dict[str, dict[str, Any]] = {
    "network": {"color": BLUE, "linestyle": "-", "marker": "o"},
    "mcp": {"color": ORANGE, "linestyle": "--", "marker": "s"},
    "enet": {"color": BLACK, "linestyle": "-.", "marker": "^"},
    "lasso": {"color": SKY, "linestyle": (0, (1.5, 1)), "marker": "D"},
    "blend": {"color": RED, "linestyle": "-", "marker": "v"},
    "covariates": {"color": GREY, "linestyle": "-", "marker": ""},
}
GUIDE: dict[str, Any] = {"color": GREY, "linestyle": "--", "linewidth": 0.7}
BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
ABOVE: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderpad": 0.1}
STYLE = {
    "text.parse_math": False,  # a $ in a name is a dollar sign
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "xtick.labelsize": SMALL,
    "ytick.labelsize": SMALL,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "legend.fontsize": SMALL,
    "legend.title_fontsize": SMALL,
    "legend.frameon": False,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.2,
    "pdf.fonttype": 42,  # text that an editor can change
    "svg.fonttype": "none",
    "svg.hashsalt": "slsgwas",
}
UNDATED = {"png": {}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}


def render(
    chart: Chart, formats: Sequence[str], dpi: int, note: Callable[[str], None]
) -> dict[str, bytes]:
    """A figure's files by their endings. The user's matplotlibrc plays no part."""
    files = {}
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always", UserWarning)
        figure = chart.draw()
        if engine := figure.get_layout_engine():  # savefig would draw twice for each format
            figure.set_dpi(dpi)
            FigureCanvasAgg(figure)
            engine.execute(figure)
            figure.set_layout_engine(None)
        for kind in dict.fromkeys(formats):
            file = io.BytesIO()
            figure.savefig(file, format=kind, dpi=dpi, metadata=UNDATED[kind])
            files[f"{chart.name}.{kind}"] = file.getvalue()
    if problems := [str(each.message) for each in seen if each.category is UserWarning]:
        note(f"Figure {chart.name}: {problems[0]}")
    return files


def panels(
    count: int = 1, *, width: float = HALF, height: float = 2.4, columns: int = 2, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """A figure of equal panels in rows. Sizes are each panel's, in inches."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure((width * columns, height * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def canvas(width: float, height: float) -> tuple[Figure, Axes]:
    """A figure without axes, whose coordinates are inches from its top left corner."""
    figure = Figure((width, height))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    return figure, axes


def curve_look(penalty: str) -> dict[str, Any]:
    """A penalty's line without its symbols."""
    return {**PENALTY_LINES[penalty], "marker": ""}


def log_ticks(axis: Axis, low: float, high: float) -> None:
    """Plain numbers on a log axis, whose usual labels are mathtext."""
    decades = math.log10(high / low)
    steps = (1, 2, 5) if decades < 1.3 else (1, 3) if decades < 2.1 else (1,)
    locator = LogLocator(subs=steps, numticks=7)
    axis.set_major_locator(locator if decades > 0.7 else MaxNLocator(3))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.6g}"))


def count_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}"))


def say(axes: Axes, text: str) -> None:
    """Explain a panel that has nothing to draw."""
    axes.text(0.5, 0.5, text, ha="center", va="center", color=GREY, transform=axes.transAxes)


def short(name: str, most: int = LONGEST_LABEL) -> str:
    """A name as a label. The figure's table has it in full."""
    return name if len(name) <= most else f"{name[: most - 1]}…"


@cache
def inches(text: str, size: float = SMALL) -> float:
    """The width of one line of text."""
    width, _, _ = TextToPath().get_text_width_height_descent(text, FontProperties(size=size), False)
    return 1.04 * width / 72  # hinting widens it a little


def spaced_ticks(axes: Axes, places: Sequence[float], names: Sequence[str], width: float) -> None:
    """Name places on an x axis of about `width` inches, less the names that would touch."""
    low, high = axes.get_xlim()
    kept, free = {}, -math.inf
    for place, name in zip(places, (short(name, 12) for name in names), strict=True):
        centre = (place - low) / (high - low) * width
        if centre > free and centre - inches(name) / 2 > free:
            kept[place], free = name, centre + inches(name) / 2 + 0.035
    axes.set_xticks(list(kept), list(kept.values()))


def label_points(
    axes: Axes,
    labels: Sequence[tuple[float, float, str]],
    points: Floats,
    size: tuple[float, float],
    line: float = -math.inf,
    clearance: float = 0,
) -> None:
    """Put each text at the free spot nearest to its x and y, or nowhere.

    Labels keep off `points` and a level `line`. The axes' `size` and `clearance` are in inches.
    """
    origin, end = np.transpose([axes.get_xlim(), axes.get_ylim()])
    scale = size / (end - origin)
    taken, level = (points - origin) * scale, (line - origin[1]) * scale[1]
    for *at, text in labels:
        point, half = (at - origin) * scale, np.array([inches(text) / 2 + 0.035, 0.075])
        rises, aside = np.arange(0, 1.3, 0.04), half[0] + 0.03 + clearance
        near = taken[abs(taken[:, 0] - point[0]) < 2 * aside]
        for centre in (
            np.add(point, (side * aside, rise)) for rise in rises for side in (0, 1, -1)
        ):
            inside = (centre > half).all() and (centre + half < size).all()
            free = not (abs(near - centre) < half + clearance / 2).all(axis=1).any()
            if inside and free and abs(centre[1] - level) > 0.06:
                stem = np.linspace(point, np.clip(point, centre - half * 0.8, centre + half * 0.8))
                axes.plot(*(stem[[0, -1]] / scale + origin).T, color=GREY, lw=0.4, zorder=1)
                x, y = centre / scale + origin
                axes.text(x, y, text, ha="center", va="center", size=SMALL)
                across = np.linspace(-1, 1, 40)
                body = [centre + half * (step, up) for step in across for up in (-0.6, 0.6)]
                taken = np.vstack([taken, stem, body])
                break


def ramp(count: int) -> list[Any]:
    """Colours for ordered values, which also differ in lightness."""
    return list(matplotlib.colormaps["viridis"](np.linspace(0, 0.8, count)))
