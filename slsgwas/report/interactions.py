"""Odds ratios, or mean differences, by genotype and stratum."""

from functools import partial
from itertools import cycle

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from slsgwas.analyses.wording import counted
from slsgwas.report import style
from slsgwas.report.parts import Chart, Section, Table
from slsgwas.report.sources import Source

MOST_SNPS, WITHOUT_FINDING = 12, 4
WIDEST = 1e-3, 1e3  # odds ratios


def section(source: Source) -> Section:
    why_empty = source.record["interactions"]["why_empty"]
    notes = [f"No interaction was selected: {why_empty}."] if why_empty else []
    terms = source.table("interactions.tsv", "ID BETA_INTERACTION_STD P_ROBUST")
    if terms.is_empty():
        return Section("Interactions", source, notes=notes)
    terms = terms.sort(-pl.col("BETA_INTERACTION_STD").abs(), "P_ROBUST", "ID", nulls_last=True)
    table = Table("interactions", "Interaction terms", terms, "interactions.tsv", folded=True)
    odds = source.table("odds.tsv", "ID STRATUM GENOTYPE N L95 U95 NOTE")
    if odds.is_empty():
        return Section("Interactions", source, tables=[table], notes=notes)
    top = terms if why_empty else terms.filter(pl.col("BETA_INTERACTION_STD") != 0)
    top = top.select("ID").unique(maintain_order=True)
    top = top.head(WITHOUT_FINDING if why_empty else MOST_SNPS)
    odds = top.join(odds, "ID", maintain_order="left_right")
    title = "Odds ratios" if "OR" in odds else "Mean differences"
    which = "smallest interaction p-values" if why_empty else "largest selected interactions"
    caption = (
        f"Each genotype against the commoner homozygote of the same stratum, for the "
        f"{counted(top.height, 'SNP')} with the {which}. The 95% intervals do not allow for "
        "selection; an arrowhead marks one that runs off the axis."
    )
    chart = Chart("interactions", f"{title} by stratum", caption, odds, partial(_draw, odds))
    return Section("Interactions", source, [chart], [table], notes)


def _draw(odds: pl.DataFrame) -> Figure:
    binary = "OR" in odds
    column = "OR" if binary else "DIFFERENCE"
    strata = odds["STRATUM"].unique(maintain_order=True).to_list()
    is_reference = pl.col("NOTE").eq_missing("reference")
    references = dict(odds.filter(is_reference)["ID", "GENOTYPE"].rows())
    compared = odds.filter(~is_reference)
    rows = compared.select("ID", "GENOTYPE").unique(maintain_order=True).with_row_index("PLACE")
    drawn = compared.join(rows, ["ID", "GENOTYPE"]).drop_nulls([column, "L95", "U95"])
    height = 0.8 + 0.06 * len(strata) + rows.height * min(0.1 + 0.08 * len(strata), 0.8)
    figure, (axes,) = style.panels(width=style.WIDTH, height=max(height, 1.8))
    neutral = float(binary)
    limits = np.r_[drawn["L95"], drawn["U95"], neutral].astype(np.float64)
    low, high = float(limits.min()), float(limits.max())
    if binary:
        low, high = max(low, WIDEST[0]) / 1.2, min(high, WIDEST[1]) * 1.2
        axes.set(xscale="log", xlim=(low, high))
        style.log_ticks(axes.xaxis, low, high)
    keys = []
    looks = zip(strata, cycle(style.COLOURS), cycle(style.MARKERS))
    for index, (stratum, colour, marker) in enumerate(looks):
        own = drawn.filter(STRATUM=stratum)
        heights = own["PLACE"].to_numpy() + 0.7 * ((index + 0.5) / len(strata) - 0.5)
        axes.hlines(heights, own["L95"], own["U95"], color=colour, lw=0.9)
        axes.plot(own[column], heights, marker, color=colour)
        _arrowheads(axes, heights[own["L95"].to_numpy() < low], low, "<", colour)
        _arrowheads(axes, heights[own["U95"].to_numpy() > high], high, ">", colour)
        keys.append(Line2D([], [], color=colour, marker=marker))
    for place in np.flatnonzero(rows["ID"].is_first_distinct())[1:]:
        axes.axhline(place - 0.5, color="#E4E4E4", lw=0.6, zorder=0)
    names = [
        f"{style.short(snp)}  {style.short(genotype, 12)}"
        + (f" vs {style.short(references[snp], 12)}" if snp in references else "")
        for snp, genotype in rows["ID", "GENOTYPE"].rows()
    ]
    axes.set_yticks(np.arange(rows.height), names)
    axes.axvline(neutral, **style.GUIDE)
    axes.set(ylim=(max(rows.height, 1) - 0.5, -0.5))
    axes.set_xlabel("Odds ratio" if binary else "Difference in the trait's mean")
    axes.legend(keys, list(map(style.short, strata)), ncols=3, **style.ABOVE)
    return figure


def _arrowheads(axes: Axes, heights: np.ndarray, edge: float, shape: str, colour: str) -> None:
    if len(heights):
        axes.plot(np.full(len(heights), edge), heights, shape, color=colour, clip_on=False)
