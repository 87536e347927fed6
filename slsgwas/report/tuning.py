"""Tuning curves and coefficient paths."""

from functools import partial

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from slsgwas.analyses.wording import MEASURES, capital
from slsgwas.data.models import ModelId
from slsgwas.report import style
from slsgwas.report.fitted import KEYS, Fitted
from slsgwas.report.parts import Chart, Section

SYMBOLS = {"LAMBDA2": "λ₂", "ALPHA": "α", "GAMMA": "γ"}
MOST_IN_LEGEND = 8
COLOURED_LOCI = len(style.COLOURS)


def section(fit: Fitted) -> Section:
    measure = fit.source.settings["measure"]
    table = fit.of_shown(fit.tuning)
    tuned = table[measure.upper()].count() > 0
    column = measure.upper() if tuned else "N_SELECTED"
    if tuned:
        label = f"Held-out {MEASURES[measure]}"
        caption = (
            f"{label} along each path of λ₁. The star is the chosen model, and the dashed line the "
            "model without any penalised term."
        )
        if measure == "deviance":
            caption += " The band is one standard error around the chosen path."
    else:
        label = f"Selected {fit.noun}s"
        caption = "Nothing was tuned, so this is the model's size. The star is the reported model."
    draw = partial(_draw_curves, fit, column, label)
    charts = [Chart("tuning", "Tuning over λ₁", caption + fit.size_note, table, draw)]

    network = table.filter(pl.col(column).is_not_null(), PENALTY="network", CONVERGED=1)
    best = network.sort(column, "N_SELECTED", descending=[column == "AUC", False])
    best = best.unique("LAMBDA2", keep="first").sort("LAMBDA2")
    if tuned and best.height > 1 and best["N_SELECTED"].sum():
        caption = (
            "The best point on the network's path for each λ₂, with the size of that model. "
            f"At λ₂ = 0 the network penalty is MCP.{fit.size_note}"
        )
        draw = partial(_draw_lambda2, best, column, label, fit.noun)
        charts.append(Chart("tuning-lambda2", "Tuning over λ₂", caption, best, draw))

    paths = fit.of_shown(fit.source.table("path.tsv", f"{KEYS} ID LAMBDA1 BETA_STD"))
    if paths.height and any(fit.summary(model)["n_selected"] for model in fit.shown):
        caption = (
            f"Standardised effects along the chosen path, for up to 100 {fit.noun}s a model. Top "
            "loci are coloured and named by their leads. The dashed line is the chosen λ₁."
        )
        draw = partial(_draw_paths, fit, paths)
        charts.append(Chart("paths", "Coefficient paths", caption + fit.size_note, paths, draw))
    return Section("Tuning", fit.source, charts)


def _chosen_path(rows: pl.DataFrame) -> pl.DataFrame:
    chosen = rows.filter(CHOSEN=1).row(0, named=True)
    return rows.filter(pl.col(name).eq_missing(chosen[name]) for name in SYMBOLS)


def _model_panels(fit: Fitted) -> tuple[Figure, list[Axes]]:
    return style.panels(len(fit.shown), width=3.5 if len(fit.shown) > 1 else 4.4, height=2.3)


def _lambda_axis(axes: Axes, model: ModelId, values: pl.Series) -> None:
    low, high = values.to_numpy().min() / 1.12, values.to_numpy().max() * 1.12
    axes.set(xscale="log", xlim=(high, low), xlabel="λ₁", title=model.penalty)
    style.log_ticks(axes.xaxis, low, high)


def _draw_curves(fit: Fitted, column: str, label: str) -> Figure:
    figure, panels = _model_panels(fit)
    for axes, model in zip(panels, fit.shown, strict=True):
        rows = model.rows(fit.tuning)
        _lambda_axis(axes, model, rows["LAMBDA1"])
        axes.set_ylabel(label)
        if not rows[column].count():
            style.say(axes, "One setting, fitted as given")
            axes.set_yticks([])
            continue
        varied = [name for name in SYMBOLS if rows[name].n_unique() > 1]
        paths = rows.sort(varied, maintain_order=True).partition_by(varied) if varied else [rows]
        colours = style.ramp(len(paths)) if varied else [style.BLUE]
        named = np.linspace(0, len(paths) - 1, MOST_IN_LEGEND).round()
        for index, (path, colour) in enumerate(zip(paths, colours, strict=True)):
            name = ", ".join(f"{path[each][0]:.3g}" for each in varied) if index in named else None
            path = path.filter(CONVERGED=1)
            axes.plot(path["LAMBDA1"], path[column], color=colour, label=name)
        if varied:
            title = ", ".join(SYMBOLS[name] for name in varied)
            axes.legend(title=title, handlelength=1.2, **style.BESIDE)
        if column == "DEVIANCE":
            path = _chosen_path(rows).filter(CONVERGED=1)
            low, high = (path[column] + sign * path["DEVIANCE_SE"] for sign in (-1, 1))
            axes.fill_between(path["LAMBDA1"], low, high, color=style.PALE, alpha=0.6, lw=0)
        if alone := fit.summary(model).get("held_out_covariates_alone"):
            axes.axhline(alone[column.lower()], **style.GUIDE)
        if column == "N_SELECTED":
            axes.set_ylim(0, 1.1 * rows[column].to_numpy().max() + 1)
            style.count_ticks(axes.yaxis)
        chosen = rows.filter(CHOSEN=1)
        axes.plot(chosen["LAMBDA1"], chosen[column], "*", ms=9, c=style.RED, mec="black", mew=0.4)
    return figure


def _draw_lambda2(best: pl.DataFrame, column: str, label: str, noun: str) -> Figure:
    figure, (scores, sizes) = style.panels(2, height=2.1)
    places, names = np.arange(best.height), [f"{value:.3g}" for value in best["LAMBDA2"]]
    errors = best["DEVIANCE_SE"].to_numpy() if column == "DEVIANCE" else None
    scores.errorbar(places, best[column], errors, fmt="o-", color=style.BLUE, lw=0.9, capsize=2)
    scores.set_ylabel(label + (" ± SE" if errors is not None else ""))
    bars = sizes.bar(places, best["N_SELECTED"], 0.6, color=style.BLUE)
    if best.height <= MOST_IN_LEGEND:
        sizes.bar_label(bars, fmt="{:,.0f}", padding=1, size=style.SMALL)
    sizes.margins(y=0.12)
    sizes.set(ylabel=f"{capital(noun)}s in the model", ylim=(0, max(sizes.get_ylim()[1], 1)))
    style.count_ticks(sizes.yaxis)
    for axes in (scores, sizes):
        axes.set(xlabel="λ₂", xlim=(-0.5, best.height - 0.5))
        style.spaced_ticks(axes, places.tolist(), names, style.HALF - 0.8)
    return figure


def _draw_paths(fit: Fitted, paths: pl.DataFrame) -> Figure:
    figure, panels = _model_panels(fit)
    for axes, model in zip(panels, fit.shown, strict=True):
        grid, own = _chosen_path(model.rows(fit.tuning)), model.rows(paths)
        _lambda_axis(axes, model, grid["LAMBDA1"])
        steps = np.unique(np.r_[grid.filter(CONVERGED=1)["LAMBDA1"], own["LAMBDA1"]])
        locus_of = dict(model.rows(fit.selected)["ID", "LOCUS"].rows())
        lines: dict[int, list[np.ndarray]] = {}
        for (name,), rows in own.group_by("ID", maintain_order=True):
            effects = np.zeros(len(steps))
            effects[steps.searchsorted(rows["LAMBDA1"].to_numpy())] = rows["BETA_STD"]
            locus = min(locus_of.get(name, COLOURED_LOCI + 1), COLOURED_LOCI + 1)
            lines.setdefault(locus, []).append(np.column_stack([steps, effects]))
        for locus in sorted(lines, reverse=True):
            top = locus <= COLOURED_LOCI
            colour, width = (style.COLOURS[locus - 1], 1) if top else (style.PALE, 0.6)
            axes.add_collection(LineCollection(lines[locus], colors=colour, linewidths=width))
            if len(steps) == 1:
                axes.plot(*np.concatenate(lines[locus]).T, "o", color=colour)
        axes.autoscale(axis="y")
        axes.axhline(0, color=style.GREY, lw=0.5)
        axes.axvline(grid.filter(CHOSEN=1)["LAMBDA1"][0], **style.GUIDE)
        axes.set_ylabel("Effect per SD")
        if leads := model.rows(fit.loci)["LEAD"].head(COLOURED_LOCI).to_list():
            keys = [Line2D([], [], color=colour) for colour in style.COLOURS[: len(leads)]]
            names = [style.short(name, 18) for name in leads]
            axes.legend(keys, names, handlelength=1, **style.BESIDE)
    return figure
