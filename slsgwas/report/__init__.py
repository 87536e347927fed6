"""The `report` command: figures and one page, from results."""

from dataclasses import replace
from typing import Literal

from slsgwas.analyses.job import Job
from slsgwas.analyses.subnetwork import Subnetwork
from slsgwas.data.models import PenaltyName
from slsgwas.errors import UsageError
from slsgwas.files import File
from slsgwas.options import Names, comma_list, option
from slsgwas.runtime.context import Observer
from slsgwas.runtime.run import Run
lazy from slsgwas.analyses.result import Result, finished_run
lazy from slsgwas.report.work import Outline, ReportResult, earlier_figures, report_prefix

FORMATS = ("png", "pdf", "svg")


class Report(Subnetwork):
    """The figure files, the model that leads the report, and the subnetworks to draw."""

    format: Names = option("png", "LIST", "Save figures as png, pdf, svg or a comma list.")
    dpi: int = option(200, "N", "Dots per inch of PNG figures.", 50, 1200)
    penalty: PenaltyName | None = option(
        None, "", "The model whose SNPs are marked.  [default: the first with any]"
    )
    screen_top: int | None = option(
        None, "K", "The screening size to draw.  [default: the largest]", 1
    )
    sample_ids: bool = option(
        False, "", "List removed samples, and each sample's components, by ID."
    )
    top_loci: int | None = option(
        None, "N", "Top loci to draw.  [default: 3; 0 with --gene or --snp]", 0, 100
    )
    labels: Literal["snp", "gene"] = option("snp", "", "What names a node.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.formats or not set(self.formats) <= set(FORMATS):
            raise UsageError(
                f"--format takes {', '.join(FORMATS)} or a comma list of them, not {self.format!r}."
            )

    @property
    def formats(self) -> list[str]:
        return comma_list([name.lower() for name in comma_list(self.format)])

    @property
    def n_loci(self) -> int:
        if self.top_loci is not None:
            return self.top_loci
        return 0 if self.gene or self.snp else 3


def report_job(
    prefix: File | Result,
    settings: Report = Report(),
    run: Run = Run(),
    *,
    observer: Observer | None = None,
) -> Job[ReportResult]:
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
    writes = list(dict.fromkeys([*earlier_figures(run.out), *outline.writes]))
    reads = [finished.path("run.json"), *(path for each in outline.sources for path in each.read)]
    return Job(
        "report", run, observer, [{"run": finished.prefix}, settings], writes, outline.draw, reads
    )
