"""The work and files of `report`."""

import re
from dataclasses import replace

import polars as pl

from slsgwas.analyses.frame import execute
from slsgwas.analyses.subnetwork.targets import find_targets
from slsgwas.errors import InputError
from slsgwas.files import File
from slsgwas.io.output import Content, text
from slsgwas.io.runs import FinishedRun
from slsgwas.report import Report, traits
from slsgwas.report.contents import leading_signals, sections
from slsgwas.report.fitted import Fitted
from slsgwas.report.methods import Methods
from slsgwas.report.signals import opening
from slsgwas.report.sources import Sources
from slsgwas.report.style import render
from slsgwas.runtime.context import Context, Observer
from slsgwas.runtime.estimate import Plan
from slsgwas.runtime.record import suffixes_of
from slsgwas.runtime.run import Run
lazy from slsgwas.analyses.result import Result, finished_run
lazy from slsgwas.report.page import page

FIGURE_FILE = re.compile(r"[a-z0-9-]+\.(png|pdf|svg|tsv)")


class ReportResult(Result):
    """The page and its parts.

    Attributes
    ----------
    html, methods : str
    figures, tables : dict
        The images by file ending, such as `qq.png`, and their data by name, such as `qq`.
    """

    html: str
    figures: dict[str, bytes]
    tables: dict[str, pl.DataFrame]
    methods: str

    def files(self) -> dict[str, Content]:
        return {
            **{name: [image] for name, image in self.figures.items()},
            **{f"{name}.tsv": table for name, table in self.tables.items()},
            "methods.txt": text(self.methods),
            "html": text(self.html),
        }

    def save(self, prefix: File, *, overwrite: bool = False) -> None:
        """Write the files `prefix` + `.report.*`."""
        provenance = replace(self._provenance, clears=earlier_figures(out := report_prefix(prefix)))
        Result.save(replace(self, _provenance=provenance), out, overwrite=overwrite)


class Outline:
    """A report's sections, before any figure is drawn."""

    def __init__(self, finished: FinishedRun, settings: Report) -> None:
        self.sources, self._settings, self._notes = Sources(finished), settings, Context()
        fit = Fitted(source, settings) if (source := self.sources.get("fit")) else None
        targets = []
        if settings.gene or settings.snp:
            if not fit:
                raise InputError(f"--gene and --snp need a fit, and {finished.prefix} holds none.")
            targets = find_targets(finished, fit.selected, settings, self._notes)
        found = leading_signals(self.sources)
        several = self.sources.get("traits")
        self._answer = traits.opening(several) if several else opening(found, fit)
        self._sections = sections(self.sources, found, fit, targets, settings)
        self._methods = Methods(self.sources, fit)
        self._charts = [chart for section in self._sections for chart in section.charts]
        self._tables = {
            name: table for chart in self._charts for name, table in chart.tables.items()
        }
        self._saved = [
            f"{chart.name}.{kind}" for chart in self._charts for kind in settings.formats
        ]
        self.writes = [
            *self._saved,
            *(f"{name}.tsv" for name in self._tables),
            "methods.txt",
            "html",
        ]

    def draw(self, context: Context) -> ReportResult | Plan:
        settings, notes, images = self._settings, self._notes.log, dict[str, bytes]()
        context.note(*self.sources.left_out, *notes)
        if context.dry_run:
            return Plan()
        with context.stage("draw"), context.pool.progress("Drawing", len(self._charts)) as advance:
            for chart in self._charts:
                images |= render(chart, ["png", *settings.formats], settings.dpi, context.note)
                advance(1)
        context.counts["figures"] = len(self._charts)
        html = page(
            self.sources, self._answer, self._sections, self._methods, images, notes, settings.dpi
        )
        return ReportResult(
            html, {name: images[name] for name in self._saved}, self._tables, self._methods.text
        )


def report_prefix(out: File) -> str:
    """A prefix of its own keeps the log and the record of the run as they are."""
    return f"{FinishedRun.at(out).prefix}.report"


def earlier_figures(out: File | None) -> list[str]:
    """The last report's figures and tables, which must not outlast it."""
    if not out or not (record := FinishedRun(str(out)).record("report")):
        return []
    return list(filter(FIGURE_FILE.fullmatch, suffixes_of(record)))


def report(
    prefix: File | Result,
    settings: Report = Report(),
    run: Run = Run(),
    *,
    observer: Observer | None = None,
) -> ReportResult:
    """Draw what a command found. The files are `run.out` + `.report.*`.

    Parameters
    ----------
    prefix : str, path or result
        The prefix of one or more finished commands, or what one of them returned.
    settings : Report
    run : Run
    observer : Observer, optional

    Returns
    -------
    ReportResult
    """
    outline = Outline(finished := finished_run(prefix), settings)
    run = replace(run, out=run.out and report_prefix(run.out))
    reads = [finished.path("run.json"), *(path for each in outline.sources for path in each.read)]
    given, clears = ({"run": finished.prefix}, settings), earlier_figures(run.out)
    return execute("report", run, observer, given, outline.writes, outline.draw, reads, clears)
