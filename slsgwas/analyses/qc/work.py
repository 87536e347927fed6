"""The work and tables of `qc`."""

from dataclasses import replace

import numpy as np
import polars as pl

from slsgwas.analyses.cohort import DEFAULT_PCS, Filters
from slsgwas.analyses.cohort.filtering import QualityControl
from slsgwas.analyses.cohort.loaded import LoadedStudy
from slsgwas.analyses.cohort.prepare import apply_filters, load_with_structure
from slsgwas.analyses.cohort.structure import Structure
from slsgwas.analyses.frame import execute
from slsgwas.analyses.qc import SampleChecks
from slsgwas.analyses.qc.samples import check_sex, find_outliers
from slsgwas.analyses.result import Result
from slsgwas.data.genotypes import Genotypes
from slsgwas.io.inputs import Inputs
from slsgwas.io.output import Content
from slsgwas.io.plink import fileset_contents
from slsgwas.io.tsv import tsv
from slsgwas.runtime.context import Context, Observer
from slsgwas.runtime.estimate import Plan
from slsgwas.runtime.run import Run
lazy from slsgwas.analyses.cohort.dry_run import reading


class QcResult(Result):
    """The tables of `qc`.

    Attributes
    ----------
    variants, samples : DataFrame
        A row for every line of the .bim and of the .fam, with its STATUS.
    relatives : DataFrame or None
        The related pairs among the passing samples, unless `structure` is none.
    """

    variants: pl.DataFrame
    samples: pl.DataFrame
    relatives: pl.DataFrame | None
    _fileset: tuple[pl.DataFrame, pl.DataFrame, Genotypes] | None

    def files(self) -> dict[str, Content]:
        return {
            **(fileset_contents(*self._fileset) if self._fileset else {}),
            "variants.tsv": self.variants,
            "samples.tsv": self.samples,
            **({} if self.relatives is None else {"relatives.tsv": self.relatives}),
            "snplist": tsv([self.variants.filter(STATUS="pass").select("ID")], header=False),
        }


def qc(
    inputs: Inputs,
    filters: Filters = Filters(),
    run: Run = Run(),
    *,
    checks: SampleChecks = SampleChecks(),
    make_bed: bool = False,
    observer: Observer | None = None,
) -> QcResult:
    """Filter samples and variants, and give the reason for every removal.

    Parameters
    ----------
    inputs, filters, checks : Inputs, Filters, SampleChecks
    make_bed : bool
        Also write what passes as a fileset.
    run : Run
    observer : Observer, optional

    Returns
    -------
    QcResult
    """
    writes = [
        "variants.tsv",
        "samples.tsv",
        "relatives.tsv",
        "snplist",
        *["bed", "bim", "fam"] * make_bed,
    ]

    def work(context: Context) -> QcResult | Plan:
        study, structure = load_with_structure(inputs, filters, context)
        checked = apply_filters(study, structure, filters, context)
        if context.dry_run:
            plan = reading(checked.study, context, checks.pca_outliers)
            return replace(plan, structure=structure.enabled)
        checked, reports = _check_samples(checked, checks, inputs.n_pcs or DEFAULT_PCS, context)
        with context.stage("qc"):
            samples = checked.samples(context).with_row_index("ROW")
            for report in reports:
                samples = samples.join(report, on="ROW", how="left", maintain_order="left")
            fileset = _passing(checked.study, inputs.trait_asked_for) if make_bed else None
            return QcResult(
                checked.variants(context),
                samples.drop("ROW"),
                _relatives(checked.study, structure),
                fileset,
            )

    return execute(
        "qc", run, observer, [inputs, filters, checks, {"make_bed": make_bed}], writes, work
    )


def _check_samples(
    checked: QualityControl, checks: SampleChecks, n_components: int, context: Context
) -> tuple[QualityControl, list[pl.DataFrame]]:
    """QC without the samples that fail, and each check's findings by ROW of the .fam."""
    reports = []

    def apply(reason: str, report: pl.DataFrame, fails: pl.Expr) -> QualityControl:
        reports.append(report.with_columns(checked.study.samples["ROW"].cast(pl.UInt32)))
        return checked.without_samples(reason, report.select(fails).to_series().to_numpy(), context)

    if checks.check_sex:
        with context.stage("sex"):
            report = check_sex(checked.study, checks, context)
            checked = apply("sex", report, pl.col("SEX_CHECK") == "mismatch")
    if checks.pca_outliers:
        with context.stage("pca"):
            report = find_outliers(checked.all_autosomes(context), n_components, checks, context)
            checked = apply("pca_outlier", report, pl.col("OUTLIER_ROUND").is_not_null())
    return checked, reports


def _relatives(study: LoadedStudy, structure: Structure) -> pl.DataFrame | None:
    if not structure.enabled:
        return None
    found, ids = structure.relatives(study), study.samples.select("FID", "IID")
    first, second = (ids[rows] for rows in np.sort(found.pairs, axis=1).T)
    table: pl.DataFrame = first.select(FID1="FID", IID1="IID").with_columns(
        FID2=second["FID"], IID2=second["IID"], KINSHIP=found.kinship
    )
    return table


def _passing(study: LoadedStudy, with_trait: bool) -> tuple[pl.DataFrame, pl.DataFrame, Genotypes]:
    """The study as a fileset. As in PLINK, a chosen trait replaces column 6 of the .fam."""
    fam = study.fileset.fam[study.samples["ROW"]]
    if with_trait and study.trait:
        values = pl.Series(study.trait.values)
        binary = study.trait.kind == "binary"
        fam = fam.with_columns(TRAIT=values.cast(pl.Int8) + 1 if binary else values)
    bim = study.fileset.bim.filter(study.status("variants") == "pass")
    return fam, bim, study.calls
