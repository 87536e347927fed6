"""The selected network around a locus, gene or SNP, with one panel per penalty."""

import math
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from slsgwas.analyses.subnetwork.targets import SelectedNetwork, Target
from slsgwas.analyses.wording import counted
from slsgwas.report import Report, style
from slsgwas.report.fitted import KEYS, Fitted
from slsgwas.report.parts import Chart, Section

MOST_NODES = 48
MOST_LEVEL = 12  # beyond this, labels turn to fit
PITCH = 0.125  # inches along the ring for each node
NODE = {"linestyle": "", "markeredgewidth": 0.5, "markeredgecolor": "black"}
OWN: dict[str, Any] = NODE | {"marker": "D", "markersize": 5, "color": style.ORANGE}
LINKED: dict[str, Any] = NODE | {"marker": "o", "markersize": 5.5, "color": style.BLUE}
ABSENT: dict[str, Any] = {"linestyle": "", "marker": "o", "markersize": 2.5, "color": style.PALE}


def section(fit: Fitted, targets: Sequence[Target], settings: Report) -> Section:
    edges = fit.source.table("selected-edges.tsv", f"{KEYS} ID_A ID_B R")
    networks = [SelectedNetwork(m.rows(fit.selected), m.rows(edges)) for m in fit.shown]
    wanted = {}
    for locus in fit.lead.rows(fit.loci).head(settings.n_loci).iter_rows(named=True):
        wanted[f"locus{locus['LOCUS']}"] = _locus(fit, locus)
    for target in targets:
        stem = name = f"{target.kind}-{re.sub('[^a-z0-9]+', '-', target.name.lower())[:40]}"
        while name in wanted:
            name = f"{stem}-{len(wanted)}"
            stem += "-"
        wanted[name] = target.name, f"In {target.name}" if target.kind == "gene" else "", target.own
    charts = []
    for name, (title, own_name, own) in wanted.items():
        parts = [network.around(own, settings.steps) for network in networks]
        nodes, links = map(pl.concat, zip(*parts, strict=True))
        if nodes.is_empty() or (name.startswith("locus") and links.is_empty()):
            continue
        ring = _ring(nodes, settings.labels)
        caption = (
            f"Selected {fit.noun}s within {counted(settings.steps, 'edge')} of the target, in "
            "order around the ring. Edges are wider for a larger |r|."
        )
        if (total := nodes["ID"].n_unique()) > ring.height:
            caption += f" Of {total:,}, the {ring.height} with the largest effects are drawn."
        draw = partial(_draw, fit, ring, nodes, links, title, own_name or title)
        charts.append(
            Chart(
                f"subnetwork-{name}",
                f"Subnetwork of {title}",
                caption + fit.size_note,
                nodes,
                draw,
                {"edges": links},
            )
        )
    return Section("Subnetworks", fit.source, charts)


def _locus(fit: Fitted, locus: dict[str, Any]) -> tuple[str, str, pl.Expr]:
    """A locus's title, its entry in the legend, and its members under any penalty."""
    members = fit.lead.rows(fit.selected).filter(LOCUS=locus["LOCUS"])["ID"]
    own, where = pl.col("ID").is_in(members.implode()), locus["LEAD"]
    if locus["START"] > 0 and not fit.matrix:
        start, end = locus["START"], locus["END"]
        own |= (pl.col("CHROM") == locus["CHROM"]) & pl.col("POS").is_between(start, end)
        where = f"{locus['CHROM']}:{start:,}" + (f"–{end:,}" if end > start else "")
    genes = f", {locus['GENES'].replace('%2C', ',')}" if locus["GENES"] else ""
    return f"locus {locus['LOCUS']} of {fit.lead.penalty} ({where}{genes})", "In the locus", own


def _ring(nodes: pl.DataFrame, labels: str) -> pl.DataFrame:
    """The nodes to draw. Each penalty's own and linked nodes take turns, largest effect first."""
    turn = pl.col("BETA_STD").abs().rank("ordinal", descending=True).over("PENALTY", "DISTANCE")
    ring = nodes.sort(turn, "DISTANCE", maintain_order=True)
    ring = ring.unique("ID", keep="first", maintain_order=True).head(MOST_NODES)
    gene = pl.col("GENE").cast(pl.String).str.replace_all("%2C", ",")
    label = pl.coalesce(gene, "ID") if labels == "gene" else pl.col("ID")
    return ring.sort("CHROM", "POS", "ID").select("ID", LABEL=label)


def _width(r: Any) -> Any:
    return 0.3 + 1.7 * abs(r) ** 2


def _draw(
    fit: Fitted, ring: pl.DataFrame, nodes: pl.DataFrame, edges: pl.DataFrame, title: str, own: str
) -> Figure:
    labels = [style.short(label) for label in ring["LABEL"]]
    level = ring.height <= MOST_LEVEL
    radius = max(0.4 if ring.height < 5 else 0.6 if level else 0.9, PITCH * ring.height / math.tau)
    radius = radius if ring.height > 1 else 0
    reach = radius + 0.1 + max(map(style.inches, labels))
    angles = math.tau * (np.arange(ring.height) + 0.5) / ring.height - math.pi / 2
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    half = max((radius + 0.16 if level else reach) * abs(directions[:, 1]).max() + 0.1, 0.28)
    columns = min(len(fit.shown), 2)
    wide, tall = max(2 * reach + 0.2, style.WIDTH / 2 if columns > 1 else 5.6), 2 * half + 0.35
    figure, axes = style.canvas(columns * wide, math.ceil(len(fit.shown) / columns) * tall + 0.6)
    axes.text(0.1, 0.2, style.short(f"Subnetwork of {title}", 80), size=8.5, va="center")
    place_of = {name: place for place, name in enumerate(ring["ID"])}
    thinning = min(1, 4 / math.sqrt(ring.height))  # a full ring would be a blot
    for index, model in enumerate(fit.shown):
        left, top = index % columns * wide, index // columns * tall + 0.35
        centre = np.array([left + wide / 2, top + 0.27 + half])
        spots = centre + radius * directions
        mine, links = model.rows(nodes), model.rows(edges)
        heading = f"{counted(mine.height, fit.noun)}, {counted(links.height, 'edge')}"
        axes.text(left + 0.1, top + 0.17, f"{model.penalty}: {heading}", size=8, weight="bold")
        links = links.filter(pl.col(end).is_in(list(place_of)) for end in ("ID_A", "ID_B"))
        links = links.sort(pl.col("R").abs())
        ends = [spots[[place_of[a], place_of[b]]] for a, b in links["ID_A", "ID_B"].rows()]
        widths = thinning * _width(links["R"].cast(pl.Float64).to_numpy())
        axes.add_collection(LineCollection(ends, linewidths=widths, colors=style.GREY, alpha=0.6))
        distance = dict(mine["ID", "DISTANCE"].rows())
        kinds = np.array([min(distance.get(name, -1), 1) for name in place_of])
        for kind, look in [(-1, ABSENT), (1, LINKED), (0, OWN)]:
            axes.plot(*spots[kinds == kind].T, zorder=3, **look)
        for place in np.flatnonzero(kinds >= 0):
            spot = spots[place] + 0.08 * directions[place]
            axes.text(
                spot[0], spot[1], labels[place], size=style.SMALL, **_outward(angles[place], level)
            )
    keys = {style.short(own): Line2D([], [], **OWN), "Linked": Line2D([], [], **LINKED)}
    if len(fit.shown) > 1:
        keys["In another panel"] = Line2D([], [], **ABSENT)
    for r in (0.3, 0.6, 1):
        keys[f"|r| = {r}"] = Line2D([], [], color=style.GREY, alpha=0.6, lw=thinning * _width(r))
    axes.legend(keys.values(), list(keys), loc="lower center", ncols=6, handlelength=1.4)
    return figure


def _outward(angle: float, level: bool) -> dict[str, Any]:
    """Labels lead away from the centre, so that they cannot cross."""
    if level and abs(math.cos(angle)) < 1e-9:
        return {"ha": "center", "va": "top"}
    right = math.cos(angle) >= -1e-9
    return {
        "rotation": 0 if level else -math.degrees(angle) + (0 if right else 180),
        "rotation_mode": "anchor",
        "ha": "left" if right else "right",
        "va": "center_baseline",
    }
