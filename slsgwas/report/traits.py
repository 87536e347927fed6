"""The overview of a run of several traits."""

from functools import partial
from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from slsgwas.analyses.wording import counted, percent
from slsgwas.arrays import Floats
from slsgwas.report import style
from slsgwas.report.association import end_to_end
from slsgwas.report.parts import Chart, Section, Table
from slsgwas.report.signals import NEEDED, explanation, p_text, signal_table
from slsgwas.report.sources import Source

MOST_TRAITS = 60  # in the figure
ROW, MARGIN = 0.19, 0.6  # inches
KEYS = 5, 10, 30, 100  # −log10 p; dots grow no further than the last


def _traits(source: Source) -> pl.DataFrame:
    return source.table("traits.tsv", "TRAIT PREFIX STATUS N CASES N_SIGNALS LEAD P_JOINT")


def opening(source: Source) -> dict[str, str]:
    """The sentences that open the page, by their headings."""
    traits, settings = _traits(source), source.settings
    failed, counts = traits.filter(STATUS="failed").height, traits["N_SIGNALS"]
    having = counted(int((counts > 0).sum()), "trait")
    return {
        "Traits": f"{traits.height:,}, each analysed by {settings['of']} on its own."
        + f" Of those, {failed:,} failed." * bool(failed),
        "Signals": (f"{counts.sum():,} in {having}," if counts.sum() else "None")
        + f" at a false discovery rate of {percent(settings['fdr'])} within each trait.",
    }


def sections(source: Source) -> list[Section]:
    """A row for each trait, a map of all the signals, and their table."""
    traits, ok = _traits(source), pl.col("STATUS") == "ok"
    traits = traits.sort("N_SIGNALS", descending=True, nulls_last=True, maintain_order=True)
    having = pl.when(pl.col("N_SIGNALS") > 0).then
    columns = {
        "Trait": pl.col("TRAIT"),
        "Samples": pl.col("N"),
        "Cases": pl.col("CASES"),
        "Signals": pl.col("N_SIGNALS"),
        "Strongest lead": having("LEAD"),
        "Nearest gene": having(pl.col("NEAREST_GENE").str.replace_all("%2C", ",")),
        "p": pl.col("P_JOINT"),
        "Its prefix ends in": pl.when(ok).then(pl.format(".{}", "PREFIX")),
        # Its MESSAGE may name folders and samples.
        "Note": pl.when(~ok).then(pl.lit("Failed: traits.tsv says why")),
    }
    rows = traits.select(**columns)
    texts = {each.name: each.fill_null("").to_list() for each in rows.select(pl.col(pl.String))}
    texts["p"] = ["" if value is None else p_text(value) for value in rows["p"]]
    text = "For one trait's regions, structure and methods, give its own prefix to slsgwas report."
    table = Table("traits", "Traits, by number of signals", rows, "traits.tsv", texts=texts)
    overview = Section("Traits", source, tables=[table], text=text)
    if not traits["N_SIGNALS"].sum():
        return [overview]
    signals = source.table("traits-signals.tsv", f"TRAIT {NEEDED}")
    signals = signals.sort("P_JOINT", maintain_order=True)
    table = signal_table(signals, source.noun, "signals", "traits-signals.tsv", {})
    placed = signals.filter(pl.col("POS") > 0, source.noun == "SNP")
    charts = [_map(placed, traits, source.record["chromosome_ends"])] if placed.height else []
    text = explanation(signals, source.noun)
    return [overview, Section("Signals", source, charts, [table], text=text)]


def _map(signals: pl.DataFrame, traits: pl.DataFrame, ends: dict[str, int]) -> Chart:
    traits = traits.filter(pl.col("N_SIGNALS") > 0)
    caption = (
        "Each dot is a signal's lead, so a column of dots is a locus that traits share. Traits "
        "without a signal are left out."
    )
    if traits.height > MOST_TRAITS:
        caption += f" Of {traits.height:,} such traits, these {MOST_TRAITS} have the most."
    shown = traits.head(MOST_TRAITS).select("TRAIT", "N_SIGNALS")
    dots = signals.join(shown, "TRAIT", "semi", maintain_order="left")
    dots = dots.select("TRAIT", "SIGNAL", "ID", "CHROM", "POS", "NEAREST_GENE", P="P_JOINT")
    lasts = pl.concat(
        [pl.DataFrame({"CHROM": list(ends), "POS": list(ends.values())}), dots["CHROM", "POS"]],
        how="vertical_relaxed",
    )
    draw = partial(_draw, dots, shown, lasts.group_by("CHROM").agg(X=pl.max("POS")))
    return Chart("traits-map", "Signals of every trait", caption, dots, draw)


def _size(log_p: Floats) -> Floats:
    """A dot's diameter in points."""
    size: Floats = 1.9 * log_p.clip(1, KEYS[-1]) ** (1 / 3)
    return size


def _draw(dots: pl.DataFrame, traits: pl.DataFrame, ends: pl.DataFrame) -> Figure:
    names, (width, deep) = traits["TRAIT"].to_list(), (style.WIDTH, ROW * max(traits.height, 3))
    figure = Figure((width, height := deep + 0.75))
    short = [style.short(name, 20) for name in names]
    across = width - MARGIN - (left := max(map(style.inches, short)) + 0.2)
    axes = figure.add_axes((left / width, 0.42 / height, across / width, deep / height))
    ends = pl.concat([ends.with_columns(pl.col("X") * 0), ends])
    along = end_to_end(ends)
    spans = ends.with_columns(along).group_by("CHROM").agg(LOW=pl.min("X"), HIGH=pl.max("X"))
    spans = spans.sort("LOW")
    low, high = spans["LOW"].to_numpy(), spans["HIGH"].to_numpy()
    pad = (low[1] - high[0]) / 2 if spans.height > 1 else high[0] / 80
    bands = list(zip(low - pad, high - low + 2 * pad, strict=True))[::2]
    axes.broken_barh(bands, (-1, len(names) + 1), color="#EEF2F5", lw=0)
    axes.hlines(range(len(names)), -pad, high[-1] + pad, color=style.PALE, lw=0.3)
    x = dots.with_columns(X="POS").select(along).to_series()
    y = dots["TRAIT"].replace_strict(names, range(len(names)))
    sizes = _size(dots.select(style.LOG_P).to_series().to_numpy())
    axes.scatter(x, y, sizes**2, style.BLUE, edgecolors="white", lw=0.3, zorder=3, clip_on=False)
    axes.set(xlim=(-pad, high[-1] + pad), ylim=(len(names) - 0.4, -0.6), xlabel="Chromosome")
    style.spaced_ticks(axes, ((low + high) / 2).tolist(), spans["CHROM"].to_list(), across)
    axes.set_yticks(range(len(names)), short)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    edge = 1 + (MARGIN - 0.12) / across
    margin: dict[str, Any] = {
        "size": style.SMALL,
        "ha": "right",
        "transform": axes.get_yaxis_transform(),
    }
    for place, count in enumerate(traits["N_SIGNALS"]):
        axes.text(edge, place, f"{count:,}", va="center_baseline", **margin)
    axes.text(edge, -0.7, "Signals", **margin)
    keys = [
        Line2D([], [], ls="", marker="o", ms=size, mew=0, color=style.BLUE)
        for size in _size(np.array(KEYS, np.float64))
    ]
    labels = [f"p {'≤' if key == KEYS[-1] else '='} {p_text(10.0**-key)}" for key in KEYS]
    axes.legend(keys, labels, ncols=len(KEYS), handlelength=1.2, **style.ABOVE)
    return figure
