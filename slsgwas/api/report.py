"""The `report` command."""

import re
from dataclasses import dataclass, replace

import polars as pl

from slsgwas.api.session import open_session
from slsgwas.api.subnetwork import find_targets
from slsgwas.data.runs import FinishedRun
from slsgwas.errors import InputError
from slsgwas.report.contents import sections
from slsgwas.report.fitted import Fitted
from slsgwas.report.methods import Methods
from slsgwas.report.sources import Source, Sources
from slsgwas.runtime.context import Context, Observer
from slsgwas.settings.checks import File
from slsgwas.settings.report import Report
from slsgwas.settings.running import Run

FIGURE_FILE = re.compile(r"[a-z0-9-]+\.(png|pdf|svg|tsv)")


@dataclass(frozen=True)
class ReportResult:
    """The page, the figures by file ending (`qq.png`), their data by name (`qq`), the methods."""

    html: str
    figures: dict[str, bytes]
    tables: dict[str, pl.DataFrame]
    methods: str


def report(
    prefix: File,
    settings: Report = Report(),
    run: Run = Run(),
    *,
    observer: Observer | None = None,
) -> ReportResult:
    """Draw what the commands under a prefix found. The files are `run.out` + `.report.*`."""
    from slsgwas.report.page import page  # with the template library
    from slsgwas.report.style import render

    finished, planning = FinishedRun.at(prefix), Context()
    sources = Sources(finished)
    fit = Fitted(source, settings) if (source := sources.get("fit")) else None
    targets = []
    if settings.gene or settings.snp:
        if not fit:
            raise InputError(f"--gene and --snp need a fit, and {finished.prefix} holds none.")
        targets = find_targets(finished, fit.selected, settings, planning)
    parts, methods = sections(sources, fit, targets, settings), Methods(sources, fit)
    charts = [chart for section in parts for chart in section.charts]
    tables = {name: table for chart in charts for name, table in chart.tables.items()}
    saved = [f"{chart.name}.{kind}" for chart in charts for kind in settings.formats]

    # A prefix of its own keeps the log and the record of the run as they are.
    out = run.out and f"{FinishedRun.at(run.out).prefix}.report"
    writes = [*saved, *(f"{name}.tsv" for name in tables), "methods.txt", "html"]
    with open_session(
        "report",
        replace(run, out=out),
        observer,
        settings=[{"run": finished.prefix}, settings],
        reads=[finished.path("run.json"), *(path for each in sources for path in each.read)],
        writes=list(dict.fromkeys([*_earlier_figures(out), *writes])),
    ) as session:
        context, outputs = session.context, session.outputs
        for line in [*sources.left_out, *planning.log]:
            context.note(line)
        images: dict[str, bytes] = {}
        with context.stage("draw"), context.progress("Drawing", len(charts)) as advance:
            for chart in charts:
                images |= render(chart, ["png", *settings.formats], settings.dpi, context.note)
                advance(1)
        context.counts["figures"] = len(charts)
        html = page(sources, fit, parts, methods, images, planning.log, settings.dpi)
        result = ReportResult(html, {name: images[name] for name in saved}, tables, methods.text)
        outputs.text("html", html)
        outputs.text("methods.txt", result.methods)
        for name, image in result.figures.items():
            outputs.binary(name, [image])
        for name, table in tables.items():
            outputs.table(f"{name}.tsv", table)
    return result


def _earlier_figures(out: File | None) -> list[str]:
    """The last report's figures and tables, which must not outlast it."""
    if not out or not (record := (run := FinishedRun(str(out))).record("report")):
        return []
    return list(filter(FIGURE_FILE.fullmatch, Source(run, record).suffixes))
