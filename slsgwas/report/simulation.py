"""The ROC curves of `study`."""

from collections.abc import Sequence
from functools import partial

import polars as pl
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from slsgwas.report import style
from slsgwas.report.parts import Chart, Section, Table
from slsgwas.report.sources import Source

SCENARIO = ["DESIGN", "RHO", "N", "P", "PREDICTORS"]
SIZES = pl.Schema({"P": pl.Int64})  # elsewhere, P is a p-value
PANELS_PER_FIGURE = 12


def section(source: Source) -> Section:
    keys = " ".join([*SCENARIO, "PENALTY"])
    chosen = source.table("study.tsv", f"{keys} TP_MEAN FP_MEAN N_CAUSAL_MEAN").cast(SIZES)
    scenarios = (
        source.table("roc.tsv", f"{keys} TPR FPR FP_MEAN").cast(SIZES).partition_by(SCENARIO)
    )
    caption = (
        "Mean recovery of the truth as λ₁ falls along each penalty's chosen path. Symbols mark "
        "the means of the tuned models."
    )
    charts = []
    for number, start in enumerate(range(0, len(scenarios), PANELS_PER_FIGURE), 1):
        own = scenarios[start : start + PANELS_PER_FIGURE]
        name = "study-roc" + (f"-{number}" if number > 1 else "")
        draw = partial(_draw, own, chosen)
        charts.append(Chart(name, "ROC curves of selection", caption, pl.concat(own), draw))
    shown = chosen.select(*SCENARIO, "PENALTY", "^[TF]P_.*$", "UNIT", "REPLICATES", "N_CAUSAL_MEAN")
    table = Table("study", "True and false positives", shown, "study.tsv")
    return Section("Simulation study", source, charts, [table])


def _draw(scenarios: Sequence[pl.DataFrame], chosen: pl.DataFrame) -> Figure:
    width = min(style.WIDTH / min(len(scenarios), 3), 3.6)
    figure, panels = style.panels(len(scenarios), width=width, height=width * 1.05, columns=3)
    for axes, curves in zip(panels, scenarios, strict=True):
        design, rho, n, p, predictors = scenario = curves.select(SCENARIO).row(0)
        own = chosen.filter(
            pl.col(k).eq_missing(v) for k, v in zip(SCENARIO, scenario, strict=True)
        )
        in_loci = not curves["FPR"].count()
        for row in own.iter_rows(named=True):
            name = row["PENALTY"]
            curve, look = curves.filter(PENALTY=name), style.PENALTY_LINES[name]
            axes.plot(
                curve["FP_MEAN" if in_loci else "FPR"], curve["TPR"], **style.curve_look(name)
            )
            if causal := row["N_CAUSAL_MEAN"]:
                false = row["FP_MEAN"] / (1 if in_loci else p - causal)
                axes.plot(false, row["TP_MEAN"] / causal, ms=5, mec="black", mew=0.4, **look)
        kind = design if rho is None else f"{design}, ρ = {rho:g}"
        axes.set_title(f"{kind}, {predictors}\nn = {n:,}, p = {p:,}", size=8, weight="normal")
        axes.set(
            xlabel="False loci" if in_loci else "False positive rate",
            ylabel="Share of causal loci found" if in_loci else "True positive rate",
            ylim=(-0.02, 1.03),
        )
        axes.locator_params("x", nbins=4)
    names = chosen["PENALTY"].unique(maintain_order=True).to_list()
    keys = [Line2D([], [], **style.PENALTY_LINES[name]) for name in names]
    figure.legend(keys, names, loc="outside lower center", ncols=4, handlelength=2.6)
    return figure
