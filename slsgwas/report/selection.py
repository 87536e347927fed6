"""What a fit selected: its models, loci, chromosomes and overlaps."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from slsgwas.analyses.wording import capital
from slsgwas.data.models import BLEND, ModelId
from slsgwas.report import style
from slsgwas.report.association import chromosome_order
from slsgwas.report.fitted import Fitted
from slsgwas.report.parts import Chart, Section, Table

SHRUNKEN = "BETA", "BETA_STD", "OR"
MOST_GROUPS = 15  # every combination of four models
Groups = Mapping[str, Mapping[str, ModelId]]  # by panel, the compared models by name


def models_section(fit: Fitted) -> Section:
    rows, notes = [], []
    for model in fit.models:
        summary = fit.summary(model)
        scores = summary.get("held_out", {})
        rows.append(
            {
                "MODEL": model.name,
                "N_EFFECTS": summary["n_selected"],
                "N_SELECTED": model.rows(fit.selected).height,
                "N_LOCI": model.rows(fit.loci).height,
                **{
                    name.upper(): summary[name] for name in ("lambda1", "lambda2", "gamma", "alpha")
                },
                **{f"TUNING_{n.upper()}": scores.get(n) for n in ("deviance", "auc")},
            }
        )
        if summary["why_empty"]:
            notes.append(f"{model.name} selected nothing: {summary['why_empty']}.")
        if summary["saturated"]:
            notes.append(f"{model.name} fits almost exactly, so its effects run large.")
    if blend := fit.source.record["all_models"].get(BLEND):
        scores = {f"TUNING_{n.upper()}": blend["held_out"].get(n) for n in ("deviance", "auc")}
        rows.append({"MODEL": BLEND, "N_EFFECTS": blend["n_selected"], **scores})
    table = Table("models", "Chosen models", pl.DataFrame(rows), "tuning.tsv")
    return Section("Models", fit.source, tables=[table], notes=notes)


def loci_section(fit: Fitted) -> Section:
    if fit.selected.is_empty():
        return Section("Loci", fit.source)
    keys = ["PENALTY", "SCREEN_TOP"]
    effects = fit.selected.select(*keys, "A1", "BETA", "OR", "P_MARGINAL", LEAD="ID")
    loci = fit.loci.join(effects, [*keys, "LEAD"], "left", nulls_equal=True, maintain_order="left")
    loci = loci.select(pl.exclude("GENES"), "GENES")  # the widest column

    def arranged(table: pl.DataFrame) -> pl.DataFrame:
        """The lead model first, and genes by their own names."""
        is_lead = (pl.col("PENALTY") == fit.lead.penalty) & pl.col("SCREEN_TOP").eq_missing(
            fit.size
        )
        table = table.sort(~is_lead, maintain_order=True).select(*keys, pl.exclude(keys))
        table = table.with_columns(pl.col("^GENES?$").str.replace_all("%2C", ","))
        unused = ["CHROM", "POS", "START", "END", "A1", "A2"] if fit.matrix else []
        unused += ["SCREEN_TOP"] if len(fit.sizes) == 1 else []
        table = table.drop(*unused, "EFFECT_TYPE", strict=False)
        return table.rename({name: f"SHRUNKEN_{name}" for name in SHRUNKEN}, strict=False)

    has_signals = "association" in fit.source.record
    tables = [
        Table("loci", "Loci, with each lead's effect", arranged(loci), "loci.tsv", has_signals),
        Table("selected", f"Selected {fit.noun}s", arranged(fit.selected), "selected.tsv", True),
    ]
    text = (
        "The penalty shrinks these effects, which suits prediction. P_MARGINAL is each "
        f"{fit.noun}'s unpenalised test alone." + " Quote the signals' effects." * has_signals
    )
    return Section("Loci", fit.source, tables=tables, text=text)


def comparison_section(fit: Fitted) -> Section:
    counted = fit.of_shown(fit.selected).height or fit.source.wrote("screened.tsv")
    charts = [_chromosomes(fit)] if counted and not fit.matrix else []
    if len(fit.shown) > 1 and fit.of_shown(fit.selected).height:
        groups = {"": {model.penalty: model for model in fit.shown}}
        charts.append(_overlap(fit, "penalties", "penalties", groups, fit.size_note))
    if len(fit.sizes) > 1 and fit.selected.height:
        groups = {
            model.penalty: {f"top {size:,}": ModelId(model.penalty, size) for size in fit.sizes}
            for model in fit.shown
        }
        charts.append(_overlap(fit, "sizes", "screening sizes", groups))
    return Section("Selection", fit.source, charts)


def _chromosomes(fit: Fitted) -> Chart:
    table = fit.marginal.group_by("CHROM").agg(PASSING_QC=pl.len())
    order = {name: place for place, name in enumerate(chromosome_order(table["CHROM"]))}
    columns = {
        model.penalty.upper(): model.rows(fit.selected).group_by("CHROM").len()
        for model in fit.shown
    }
    if screened := fit.source.wrote("screened.tsv"):
        counts = fit.of_shown(fit.source.table("screened.tsv", "CHROM N_SCREENED SCREEN_TOP"))
        columns = {"SCREENED": counts.select("CHROM", len="N_SCREENED"), **columns}
    for name, counts in columns.items():
        table = table.join(counts.rename({"len": name}), "CHROM", "left")
    table = table.fill_null(0).sort(pl.col("CHROM").replace_strict(order))
    offered = "passed screening" if screened else "passed QC (there was no screening)"
    caption = f"Above, the SNPs that {offered}; below, those selected.{fit.size_note}"
    draw = partial(_draw_chromosomes, table, [model.penalty for model in fit.shown])
    return Chart("chromosomes", "SNPs per chromosome", caption, table, draw)


def _draw_chromosomes(table: pl.DataFrame, penalties: Sequence[str]) -> Figure:
    width = min(style.WIDTH, style.HALF + 0.2 * table.height)
    figure, (above, below) = style.panels(2, width=width, height=1.7, columns=1, sharex=True)
    places, screened = np.arange(table.height), "SCREENED" in table
    _bars(above, places, table["SCREENED" if screened else "PASSING_QC"], 0.8, color=style.GREY)
    above.set_ylabel("Screened SNPs" if screened else "SNPs passing QC")
    step = 0.8 / len(penalties)
    for index, name in enumerate(penalties):
        at, colour = places - 0.4 + step * (index + 0.5), style.PENALTY_LINES[name]["color"]
        _bars(below, at, table[name.upper()], step, color=colour, label=name)
    if any(table[name.upper()].sum() for name in penalties):
        below.legend(ncols=len(penalties), **style.ABOVE)
    else:
        style.say(below, "Nothing was selected")
    below.set(xlabel="Chromosome", ylabel="Selected SNPs", xlim=(-0.7, table.height - 0.3))
    for axes in (above, below):
        axes.set_ylim(0, max(axes.get_ylim()[1], 1))
        style.count_ticks(axes.yaxis)
    style.spaced_ticks(below, places.tolist(), table["CHROM"].to_list(), width - 0.75)
    return figure


def _bars(axes: Axes, places: np.ndarray, heights: pl.Series, width: float, **look: str) -> None:
    """Bars as one shape, which stays quick with thousands of contigs."""
    edges = np.column_stack([places - width / 2, places + width / 2]).ravel()
    tops = np.column_stack([heights, np.zeros(len(places))]).ravel()[:-1]
    axes.stairs(tops, edges, fill=True, lw=0, **look)  # type: ignore[arg-type]


def _overlap(fit: Fitted, name: str, compared: str, groups: Groups, note: str = "") -> Chart:
    rows = []
    for panel, models in groups.items():
        holders: dict[str, list[str]] = {}
        for label, model in models.items():
            for snp in model.rows(fit.selected)["ID"]:
                holders.setdefault(snp, []).append(label)
        for labels, count in Counter(map(tuple, holders.values())).most_common():
            marks = {label: int(label in labels) for label in models}
            rows.append({**({"PENALTY": panel} if panel else {}), "N": count, **marks})
    table = pl.DataFrame(rows)
    caption = (
        f"Each bar counts the {fit.noun}s that exactly the dotted {compared} selected. "
        f"Totals are in brackets.{note}"
    )
    if len(fit.sizes) > 4 and name == "sizes":
        caption += f" At most the {MOST_GROUPS} largest groups are drawn."
    draw = partial(_draw_overlap, table, groups, fit.noun)
    named = table.rename(lambda column: column.upper().replace(" ", "").replace(",", ""))
    return Chart(f"overlap-{name}", f"Overlap between {compared}", caption, named, draw)


def _draw_overlap(table: pl.DataFrame, groups: Groups, noun: str) -> Figure:
    """An UpSet plot per panel: bars from 0 to 1, above a row of dots for each model."""
    labels = list(next(iter(groups.values())))
    parts = {panel: table.filter(PENALTY=panel) if panel else table for panel in groups}
    bars = min(max(part.height for part in parts.values()), MOST_GROUPS)
    pitch = max(style.inches(f"{table['N'].max():,}") + 0.05, 0.24)  # type: ignore[str-bytes-safe]
    width = max(style.HALF, 1.3 + pitch * bars)
    figure, panels = style.panels(
        len(parts), width=width, height=1.7 + 0.17 * len(labels), columns=2 if width < 4 else 1
    )
    rows = -0.13 * np.arange(1, len(labels) + 1)
    for axes, (panel, part) in zip(panels, parts.items(), strict=True):
        totals = [f"{label} ({(part['N'] * part[label]).sum():,})" for label in labels]
        part = part.head(MOST_GROUPS)
        counts, held = part["N"].to_numpy(), part.select(labels).to_numpy() == 1
        drawn = axes.bar(range(len(counts)), counts / counts.max(initial=1), 0.7, color=style.BLUE)
        axes.bar_label(drawn, [f"{count:,}" for count in counts], padding=1, size=style.SMALL)
        places, models = np.nonzero(~held)
        axes.plot(places, rows[models], "o", ms=5, mew=0, color="#DDDDDD")
        for place, marks in enumerate(held):
            axes.plot([place] * marks.sum(), rows[marks], "o-", ms=5, mew=0, color=style.BLACK)
        if not len(counts):
            style.say(axes, "Nothing was selected")
        axes.set(xticks=[], xlim=(-0.6, max(bars, 4) - 0.4), ylim=(rows[-1] - 0.08, 1.15))
        axes.set_yticks(rows, totals)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        axes.set_title(panel or f"{capital(noun)}s selected")
    return figure
