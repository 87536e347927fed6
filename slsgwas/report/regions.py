"""A signal's region: its tests, credible set, the model's SNPs and edges, and genes on one axis."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from slsgwas.analyses.screen.summary import gene_label
from slsgwas.analyses.wording import counted
from slsgwas.arrays import Floats
from slsgwas.report import style
from slsgwas.report.fitted import KEYS, Fitted
from slsgwas.report.parts import Chart, Section
from slsgwas.report.signals import Found, estimate, p_text

# LocusZoom's five classes of r², with a pale yellow for its green.
R2_COLOURS = "#3B4F9C", "#8CC5E8", "#FBE79A", "#F59B42", "#D0271D"
LEAD, BAND, EDGE = "#7B2D9B", "#F1EBF6", "#1B7F79"
# In inches: the axes' left edge and width, the top panel's height, and the tracks' parts.
LEFT, ACROSS, HIGH, HEAD, FOOT = 0.76, 5.3, 1.95, 0.52, 0.42
STEM, ARC, GENE_ROW, GAP = 0.3, 0.42, 0.19, 0.13
MOST_GENE_ROWS = 4
OUTLINE: dict[str, Any] = {"ls": "", "mec": "black", "mew": 0.7, "clip_on": False}
DOT: dict[str, Any] = {**OUTLINE, "marker": "o", "mec": "#555555", "mew": 0.2}
DIAMOND: dict[str, Any] = {**OUTLINE, "marker": "D", "ms": 6.5, "color": LEAD}
CORNER: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (1.005, 0), "borderpad": 0}
TINY: dict[str, Any] = {"size": 6.5, "va": "center_baseline"}


@dataclass(frozen=True)
class Region:
    """What one figure shows. `model` names the model whose effects `snps` has, if any."""

    signal: dict[str, Any]
    snps: pl.DataFrame
    genes: pl.DataFrame
    edges: pl.DataFrame
    model: str

    @property
    def limits(self) -> tuple[float, float]:
        positions = self.snps["POS"].to_numpy()
        margin = max(np.ptp(positions) / 40, 500)
        return positions.min() - margin, positions.max() + margin

    def inches(self, positions: Any) -> Floats:
        """How far along the axes some positions lie."""
        low, high = self.limits
        along: Floats = (np.asarray(positions, np.float64) - low) * ACROSS / (high - low)
        return along


def section(found: Found, fit: Fitted | None, count: int) -> tuple[Section, dict[int, str]]:
    """The regions of the top signals that are not echoes, and each figure's name by its signal.

    `fit` must be that of the same data.
    """
    charts = {}
    for region in _regions(found, fit, count):
        number, more = region.signal["SIGNAL"], {"genes": region.genes, "edges": region.edges}
        charts[number] = Chart(
            f"region-{number}",
            _title(region.signal),
            _caption(region, fit),
            region.snps,
            partial(_draw, region),
            {name: table for name, table in more.items() if table.height},
        )
    text = (
        "Each dot is a SNP's test alone, coloured by its r² with the lead. Rings mark the 95% "
        "credible set, which the shading spans; its bars are each SNP's probability of being "
        "causal."
    )
    if fit:
        text += (
            f" The stems below are the {fit.lead.penalty} model's shrunken effects per standard "
            "deviation: ▲ if A1 raises the trait, ▼ if it lowers it."
        )
    if any("edges" in chart.more_data for chart in charts.values()):
        text += (
            " Arcs are the network's edges at those SNPs, wider for a larger weight, and dark "
            "where both ends are in the model."
        )
    names = {number: chart.name for number, chart in charts.items()}
    return Section("Regions", found.source, list(charts.values()), text=text), names


def _regions(found: Found, fit: Fitted | None, count: int) -> Iterator[Region]:
    source = found.source
    suffix = "regions.tsv" if source.command == "fit" else "screen-regions.tsv"
    if not (count and source.wrote(suffix)):
        return
    table = source.table(suffix, "SIGNAL KIND START END ID GENE P R2 ID_B WEIGHT SCREEN_TOP")
    credible = source.table(f"{found.stem}credible.tsv", "SIGNAL ID PIP")
    leads = found.signals.select("ID", LEAD_OF="SIGNAL")
    if fit:
        effects = fit.lead.rows(fit.source.table("effects.tsv", f"{KEYS} ID BETA_STD"))
    shown = found.signals.filter(pl.col("NEAR").is_null()).join(table, "SIGNAL", "semi")
    for signal in shown.sort("SIGNAL").head(count).iter_rows(named=True):
        own = table.filter(SIGNAL=signal["SIGNAL"])
        snps = own.filter(KIND="snp").select(
            "ID", "CHROM", POS="START", GENE="GENE", P="P", R2="R2"
        )
        columns = [credible.filter(SIGNAL=signal["SIGNAL"]).select("ID", "PIP"), leads]
        for each in columns + ([effects.select("ID", "BETA_STD")] if fit else []):
            snps = snps.join(each, "ID", "left", maintain_order="left")
        edges = own.filter(KIND="edge")
        edges = fit.of_shown(edges) if fit and fit.lead.penalty == "network" else edges.clear()
        yield Region(
            signal,
            snps,
            own.filter(KIND="gene").select("GENE", "START", "END"),
            edges.select(ID_A="ID", ID_B="ID_B", POS_A="START", POS_B="END", WEIGHT="WEIGHT"),
            fit.lead.penalty if fit else "",
        )


def _title(signal: dict[str, Any]) -> str:
    gene = gene_label(signal)
    where = f", {'' if gene.startswith('near ') else 'at '}{style.short(gene)}" if gene else ""
    return f"Signal {signal['SIGNAL']}: {style.short(signal['ID'], 40)}{where}"


def _caption(region: Region, fit: Fitted | None) -> str:
    signal, snps = region.signal, region.snps
    caption = f"Of these {counted(snps.height, 'SNP')}, the credible set has {signal['SET_SIZE']:,}"
    if signal["END"] > signal["START"]:
        caption += f" (over {(signal['END'] - signal['START']) / 1000:,.1f} kb)"
    if not fit:
        return f"{caption}."
    caption += f", and the model has {snps['BETA_STD'].count() or 'none'}."
    if region.edges.height and not fit.summary(fit.lead)["lambda2"]:
        caption += " This model has λ₂ = 0, so the edges did not change its effects."
    return caption + fit.size_note


def _draw(region: Region) -> Figure:
    figure, signal = Figure(), region.signal
    # Both axes are laid out in inches: along the chromosome, and down the tracks.
    tracks, tests = (figure.add_axes((0, 0, 1, 1), xlim=(0, ACROSS)) for _ in range(2))
    _draw_tests(tests, region)
    names, depth = {}, 0.0
    for name, draw, wanted in [
        ("Credible\nset", _draw_set, True),
        (f"{style.PENALTY_NAMES.get(region.model)}\nmodel", _draw_model, region.model),
        ("Genes", _draw_genes, region.genes.height),
    ]:
        if wanted:
            height = draw(tracks, region, depth + GAP)
            names[depth + GAP + height / 2], depth = name, depth + GAP + height
    start, end = region.inches([signal["START"], signal["END"]])
    for axes in (tests, tracks):
        axes.axvspan(start - 0.035, end + 0.035, color=BAND, lw=0, zorder=0)
    depth += 0.06
    tracks.set_ylim(depth, 0)
    tracks.set_yticks(list(names), list(names.values()))
    tracks.tick_params("y", length=0, pad=6)
    tracks.spines["left"].set_visible(False)
    low, high = region.limits
    ticks = np.asarray(MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(low, high))
    ticks = ticks[(ticks >= max(low, 0)) & (ticks <= high)]
    tracks.set_xticks(region.inches(ticks), [f"{tick / 1e6:.9g}" for tick in ticks])
    tracks.set_xlabel(f"Position on chromosome {style.short(signal['CHROM'])} (Mb)")

    width, height = style.WIDTH, HEAD + HIGH + depth + FOOT
    figure.set_size_inches(width, height)
    for axes, bottom, size in [(tests, FOOT + depth, HIGH), (tracks, FOOT, depth)]:
        axes.set_position((LEFT / width, bottom / height, ACROSS / width, size / height))
    measure = "Effect" if signal["OR"] is None else "Odds ratio"
    facts = (
        f"{measure} {estimate(signal)} per copy of {style.short(signal['A1'], 8)};  "
        f"p {'' if (p := p_text(signal['P_JOINT']))[0] == '<' else '= '}{p} given the other leads"
    )
    figure.text(LEFT / width, 1 - 0.18 / height, _title(signal), weight="bold", size=9)
    figure.text(LEFT / width, 1 - 0.35 / height, facts, size=7.5, color="#444444")
    return figure


def _draw_tests(axes: Axes, region: Region) -> None:
    snps = region.snps.drop_nulls("P").sort("R2", nulls_last=False, maintain_order=True)
    x, y = region.inches(snps["POS"]), snps.select(style.LOG_P).to_series().to_numpy()
    classes = (5 * snps["R2"].fill_nan(0).fill_null(0).to_numpy()).astype(int).clip(0, 4)
    own = (snps["ID"] == region.signal["ID"]).to_numpy()
    member, other = (snps[name].is_not_null().to_numpy() & ~own for name in ("PIP", "LEAD_OF"))
    size, top = 4.6 if snps.height < 300 else 3.6, 1.14 * max(y.max(initial=0), 1)
    for number, colour in enumerate(R2_COLOURS):
        rows = (classes == number) & ~own
        axes.plot(x[rows & ~other], y[rows & ~other], ms=size, color=colour, **DOT)
        axes.plot(x[rows & other], y[rows & other], marker="D", ms=5, color=colour, **OUTLINE)
    ring: dict[str, Any] = {**OUTLINE, "marker": "o", "ms": size + 2.6, "mfc": "none"}
    axes.plot(x[member], y[member], **ring)
    axes.plot(x[own], y[own], **DIAMOND)
    axes.set(ylim=(0, top), xticks=[], ylabel="−log₁₀ p")
    axes.locator_params("y", nbins=5)
    leads = snps.with_columns(X=x, Y=y).filter(own | other).sort("LEAD_OF")
    names = [
        style.short(name) if name == region.signal["ID"] else f"signal {number}"
        for name, number in leads["ID", "LEAD_OF"].rows()
    ]
    places = list(zip(leads["X"], leads["Y"], names, strict=True))
    style.label_points(axes, places, np.column_stack([x, y]), (ACROSS, HIGH), clearance=0.05)

    keys = {"Lead": DIAMOND} | ({"Credible set": ring} if member.any() else {})
    keys |= {"Other lead": {**DIAMOND, "ms": 5, "color": "white"}} if other.any() else {}
    handles = [Line2D([], [], label=name, **look) for name, look in keys.items()]
    axes.legend(handles=handles, fontsize=6.5, handlelength=1.4, labelspacing=0.7, **CORNER)
    left, step = ACROSS + 0.09, 0.16 * top / HIGH
    axes.text(left, top - step / 2, "r² with lead", **TINY)
    for number, colour in enumerate(R2_COLOURS):
        bottom = top - (6.5 - number) * step
        axes.add_artist(Rectangle((left, bottom), 0.12, step, color=colour, lw=0, clip_on=False))
        axes.text(left + 0.17, bottom + step / 2, f"{number / 5:g}–{(number + 1) / 5:g}", **TINY)


def _scale(axes: Axes, top: float, text: str) -> float:
    """Draw a track's baseline, and say what its full height stands for. Returns the baseline."""
    base = top + STEM
    axes.plot([0, ACROSS], [base, base], color=style.PALE, lw=0.6, zorder=1)
    bracket = ACROSS + np.array([0.09, 0.12, 0.12, 0.09])
    axes.plot(bracket, [top, top, base, base], color=style.GREY, lw=0.6, clip_on=False)
    axes.text(ACROSS + 0.17, top + STEM / 2, text, size=6.5, va="center")
    return base


def _draw_set(axes: Axes, region: Region, top: float) -> float:
    members = region.snps.drop_nulls("PIP")
    chances = members["PIP"].to_numpy()
    base = _scale(axes, top, f"PIP\n{chances.max():.2f}")
    tops = base - (STEM * chances / chances.max()).clip(0.012)
    axes.vlines(region.inches(members["POS"]), tops, base, color=LEAD, lw=1.5)
    return STEM


def _draw_model(axes: Axes, region: Region, top: float) -> float:
    chosen, edges = region.snps.drop_nulls("BETA_STD"), region.edges
    if chosen.is_empty():
        axes.text(0.05, top + 0.1, "None of these SNPs is in the model", color=style.GREY, **TINY)
        return 0.2
    x, effects = region.inches(chosen["POS"]), chosen["BETA_STD"].to_numpy()
    base = _scale(axes, top, f"Effect\n{abs(effects).max():.2g}")
    tops = base - STEM * abs(effects) / abs(effects).max()
    axes.vlines(x, tops, base, color=style.BLACK, lw=0.9)
    for rows, marker in [(effects > 0, "^"), (effects < 0, "v")]:
        axes.plot(x[rows], tops[rows], marker, ms=4.5, mew=0, color=style.BLACK, zorder=4)
    if edges.is_empty():
        return STEM
    members = chosen["ID"].implode()
    both = pl.col("ID_A").is_in(members) & pl.col("ID_B").is_in(members)
    edges = edges.with_columns(pl.col("WEIGHT").abs(), BOTH=both).sort("BOTH", "WEIGHT")
    a, b = (region.inches(edges[end])[:, None] for end in ("POS_A", "POS_B"))
    angles, spans = np.linspace(0, np.pi, 40), abs(b - a)
    depths = (ARC - 0.06) * np.sqrt(spans / spans.max(initial=1e-9)) + 0.06
    arcs = np.stack([(a + b) / 2 + spans / 2 * np.cos(angles), base + depths * np.sin(angles)], 2)
    weights, dark = edges["WEIGHT"].to_numpy().clip(0, 1), edges["BOTH"].to_numpy()
    lines = LineCollection(
        list(arcs),
        colors=[style.BLACK if each else EDGE for each in dark],
        linewidths=0.4 + 1.3 * np.sqrt(weights),
        alpha=np.where(dark, 0.85, 0.4 + 0.5 * np.sqrt(weights)),
    )
    axes.add_collection(lines, autolim=False)
    ends = np.unique(np.r_[a, b])
    axes.plot(ends, 0 * ends + base, "o", ms=2, mew=0, color=EDGE)
    axes.text(ACROSS + 0.17, base + ARC / 2, counted(edges.height, "edge"), color=EDGE, **TINY)
    return STEM + ARC


def _draw_genes(axes: Axes, region: Region, top: float) -> float:
    """Rows of bars under their names. If space runs out, those nearest to the lead have it."""
    at, rows, dropped = region.signal["POS"], list[list[tuple[float, float]]](), 0
    genes = region.genes.sort(pl.max_horizontal(pl.col("START") - at, at - pl.col("END")), "GENE")
    bars, colours = [], []
    for gene, *ends in genes.rows():
        start, end = region.inches(ends).clip(0, ACROSS)
        name = style.short(gene.replace("%2C", ","), 20)
        half = style.inches(name, 6.5) / 2
        middle = np.clip((start + end) / 2, half, ACROSS - half)
        low, high = min(start, middle - half) - 0.04, max(end, middle + half) + 0.04
        free = (n for n, row in enumerate(rows) if all(high < a or b < low for a, b in row))
        if (number := next(free, len(rows))) == MOST_GENE_ROWS:
            dropped += 1
            continue
        rows += [[]] * (number == len(rows))
        rows[number].append((low, high))
        level = top + GENE_ROW * number
        colours.append(LEAD if gene == region.signal["NEAREST_GENE"] else "#33415C")
        bars.append([(start, level + 0.115), (max(end, start + 0.012), level + 0.115)])
        axes.text(middle, level + 0.03, name, ha="center", style="italic", c=colours[-1], **TINY)
    axes.add_collection(LineCollection(bars, colors=colours, linewidths=2.6), autolim=False)
    if dropped:
        axes.text(ACROSS + 0.17, top + 0.03, f"{dropped:,} more\nnot drawn", size=6.5, va="top")
    return GENE_ROW * len(rows) - 0.02
