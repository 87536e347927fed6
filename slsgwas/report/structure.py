"""The ancestry and relatives that a screen or a fit found."""

from collections.abc import Iterator
from functools import partial

import polars as pl
from matplotlib.figure import Figure

from slsgwas.analyses.screen.samples import plain_components, unnamed_components
from slsgwas.analyses.wording import counted
from slsgwas.genetics.relatives import DUPLICATE, FIRST_DEGREE, SECOND_DEGREE
from slsgwas.report import style
from slsgwas.report.parts import Chart, Section
from slsgwas.report.quality import draw_components
from slsgwas.report.sources import Source

DEGREES = {
    "Second degree": (SECOND_DEGREE, FIRST_DEGREE),
    "First degree": (FIRST_DEGREE, DUPLICATE),
    "Duplicates, twins": (DUPLICATE, 0.5),
}
MOST_BARS = 40


def section(source: Source, ids: bool) -> Section:
    """Whichever of the two was found. With `ids`, a fit's samples are named."""
    return Section("Ancestry and relatives", source, [*_ancestry(source, ids), *_relatives(source)])


def _ancestry(source: Source, ids: bool) -> Iterator[Chart]:
    binary = "cases" in source.counts
    if source.wrote("fitted-pcs.tsv"):
        scores = source.table("fitted-pcs.tsv", "FID IID TRAIT")
        scores = (plain_components if ids else unnamed_components)(scores, binary)
    elif source.wrote("screen-pcs.tsv"):
        scores = source.table("screen-pcs.tsv", "TRAIT PC1")
    else:
        return
    groups = ("Controls", "Cases") if binary else ("Lower half of the trait", "Upper half")
    caption = (
        f"{counted(scores.height, 'sample')} on the leading principal components among those that "
        "were adjusted for. Where the colours part, the trait follows ancestry."
    )
    draw = partial(draw_components, scores, None, groups)
    yield Chart(f"{source.command}-pcs", "Ancestry", caption, scores, draw, private=not ids)


def _relatives(source: Source) -> Iterator[Chart]:
    cohort = source.record.get("cohort", {})
    if not cohort.get("related_pairs"):
        return
    pairs, samples = (
        pl.DataFrame([(int(key), n) for key, n in cohort[name].items()], columns, orient="row")
        for name, columns in [
            ("pairs_by_kinship", ["KINSHIP", "PAIRS"]),
            ("samples_by_relatives", ["RELATIVES", "SAMPLES"]),
        ]
    )
    pairs, related = pairs.with_columns(pl.col("KINSHIP") / 100), pl.col("RELATIVES") > 0
    caption = (
        f"{counted(cohort['related_pairs'], 'pair')} with a kinship above "
        f"{cohort['lowest_kinship']:.3f}, the least that these data could show, among "
        f"{samples.filter(related)['SAMPLES'].sum():,} of the {samples['SAMPLES'].sum():,} samples."
    )
    draw = partial(_draw_relatives, pairs, samples.filter(related), cohort["lowest_kinship"])
    yield Chart("relatives", "Relatives", caption, pairs, draw, {"samples": samples})


def _draw_relatives(pairs: pl.DataFrame, samples: pl.DataFrame, lowest: float) -> Figure:
    figure, (kinship, each) = style.panels(2, width=style.WIDTH / 2, height=2)
    kinship.bar(pairs["KINSHIP"], pairs["PAIRS"], 0.009, align="edge", color=style.BLUE)
    kinship.set(xlim=(lowest - 0.015, 0.505), xlabel="Kinship", ylabel="Pairs")
    kinship.set_ylim(0, top := 1.25 * pairs["PAIRS"].to_numpy().max())
    for name, (low, high) in DEGREES.items():
        if high <= lowest:
            continue
        kinship.axvline(low, **style.GUIDE)
        text = name.replace(" ", "\n")
        kinship.text((low + high) / 2, top, text, ha="center", va="top", size=style.SMALL)
    step = -(-(most := samples["RELATIVES"][-1]) // MOST_BARS)
    bars = samples.group_by((pl.col("RELATIVES") - 1) // step * step + 1).sum()
    each.bar(bars["RELATIVES"] + (step - 1) / 2, bars["SAMPLES"], 0.85 * step, color=style.BLUE)
    each.set(
        xlim=(0.3, max(most + step, 5) - 0.3), xlabel="Relatives in the study", ylabel="Samples"
    )
    for axis in (kinship.yaxis, each.xaxis, each.yaxis):
        style.count_ticks(axis)
    return figure
