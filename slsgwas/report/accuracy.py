"""How well a model predicted in the cohort that `predict --pheno` scored."""

from functools import partial

import polars as pl
from matplotlib.figure import Figure

from slsgwas.report import style
from slsgwas.report.parts import Chart, Section, Table
from slsgwas.report.sources import Source

# Each panel's axis, the value that its dashed line marks, and the names of its measures.
PANELS: list[tuple[str, float, dict[str, str]]] = [
    ("AUC", 0.5, {"AUC": "Whole model", "AUC_SCORE": "Score", "AUC_COVARIATES": "Covariates"}),
    ("R²", 0, {"R2": "Whole model", "R2_COVARIATES": "Covariates"}),
    ("Gain over covariates", 0, {"AUC_GAIN": "AUC", "R2_GAIN": "R²"}),
    ("Calibration", 1, {"CALIBRATION_SLOPE": "Slope"}),
]


def section(source: Source) -> Section:
    """The figure and table of accuracy.tsv."""
    table = source.table("accuracy.tsv", "MEASURE ESTIMATE LOW HIGH N")
    known, charts = table.drop_nulls("ESTIMATE"), []
    if any(name in names for name in known["MEASURE"] for *_, names in PANELS):
        caption = (
            f"The {source.record['model']} model in {table['N'][0]:,} samples, with 95% intervals. "
            "The dashed lines mark chance, no gain and perfect calibration. Any sample that the "
            "model was fitted on, or its relative, flatters these figures."
        )
        charts = [Chart("accuracy", "Accuracy", caption, table, partial(_draw, known))]
    listing = Table("accuracy", "Accuracy, with 95% intervals", table, "accuracy.tsv")
    return Section("Accuracy of predict", source, charts, [listing])


def _draw(table: pl.DataFrame) -> Figure:
    found = {name: rest for name, *rest in table["MEASURE", "ESTIMATE", "LOW", "HIGH"].rows()}
    shown = [panel for panel in PANELS if panel[2].keys() & found]
    figure, panels = style.panels(len(shown), width=style.WIDTH / 3, height=1.6, columns=3)
    for axes, (label, guide, names) in zip(panels, shown, strict=True):
        rows = {text: found[name] for name, text in names.items() if name in found}
        axes.axvline(guide, **style.GUIDE)
        for place, (value, *limits) in enumerate(rows.values()):
            axes.plot(value, place, "o", ms=4.5, color=style.BLUE)
            if None not in limits:
                axes.plot(limits, [place, place], color=style.BLUE)
            axes.text(value, place - 0.16, f"{value:.3f}", ha="center", size=style.SMALL)
        axes.set_yticks(range(len(rows)), list(rows))
        axes.set(xlabel=label, ylim=(len(rows) - 0.5, -0.7))
        axes.margins(x=0.2)
        axes.locator_params("x", nbins=3)
    return figure
