"""The `export` command."""

from functools import partial

from slsgwas.analyses.job import Job
from slsgwas.analyses.saved import ModelChoice
from slsgwas.options import Settings, option
from slsgwas.runtime.context import Observer
from slsgwas.runtime.run import Run
lazy from slsgwas.analyses.export.work import ExportResult, run_export
lazy from slsgwas.analyses.fit.work import FitResult


class Catalog(Settings):
    """What a PGS Catalog scoring file says that a model file does not know."""

    genome_build: str = option(
        "NR", "NAME", "The build of the positions, such as GRCh37; NR is not reported."
    )
    pgs_name: str | None = option(
        None, "NAME", "The score's name.  [default: the trait and the penalty]"
    )


def export_job(
    choice: ModelChoice | FitResult,
    catalog: Catalog = Catalog(),
    run: Run = Run(),
    *,
    observer: Observer | None = None,
) -> Job[ExportResult]:
    """A model's genetic score, for plink2 --score and in the PGS Catalog's format.

    Parameters
    ----------
    choice : ModelChoice or FitResult
    catalog : Catalog
    run : Run
    observer : Observer, optional

    Returns
    -------
    ExportResult
    """
    choice, writes = ModelChoice.of(choice), ["weights.tsv", "afreq", "pgs.txt.gz"]
    return Job(
        "export",
        run,
        observer,
        [choice, catalog],
        writes,
        partial(run_export, choice, catalog, run.out),
    )
