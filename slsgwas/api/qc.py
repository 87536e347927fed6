"""The `qc` command."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from slsgwas.api.session import open_session
from slsgwas.data.fileset import Fileset
from slsgwas.data.loaded import LoadedStudy
from slsgwas.data.plink import write_fileset
from slsgwas.runtime.context import Context, Observer
from slsgwas.settings.ancestry import DEFAULT_PCS, SampleChecks
from slsgwas.settings.running import Run
from slsgwas.settings.study import Filters, Inputs
from slsgwas.steps.qc import QualityControl
from slsgwas.steps.sample_qc import check_sex, find_outliers


@dataclass(frozen=True)
class QcResult:
    """The tables of `qc`, with a row for every line of the .bim and the .fam."""

    variants: pl.DataFrame
    samples: pl.DataFrame
    counts: dict[str, int]


def qc(
    inputs: Inputs,
    filters: Filters = Filters(),
    run: Run = Run(),
    *,
    checks: SampleChecks = SampleChecks(),
    make_bed: bool = False,
    observer: Observer | None = None,
) -> QcResult:
    """Filter samples and variants, and give the reason for every removal."""
    with open_session(
        "qc",
        run,
        observer,
        settings=[inputs, filters, checks, {"make_bed": make_bed}],
        reads=inputs.files,
        writes=["variants.tsv", "samples.tsv", "snplist", *["bed", "bim", "fam"] * make_bed],
    ) as session:
        context, outputs = session.context, session.outputs
        checked = session.load_and_filter(inputs, filters)
        checked, reports = _check_samples(checked, checks, inputs.pcs or DEFAULT_PCS, context)
        with context.stage("qc"):
            samples = checked.samples(context).with_row_index("ROW")
            for report in reports:
                samples = samples.join(report, on="ROW", how="left", maintain_order="left")
            samples = samples.drop("ROW")

        def write_tables() -> pl.DataFrame:
            outputs.table("variants.tsv", variants := checked.variants(context))
            outputs.table("snplist", checked.study.variants.select("ID"), header=False)
            return variants

        def write_bed() -> None:
            write_fileset(_passing(checked.study, inputs.trait_asked_for), outputs, context)

        with context.stage("write"):
            outputs.table("samples.tsv", samples)
            jobs: list[Callable[[], Any]] = [write_tables, *[write_bed] * make_bed]
            variants = context.map(lambda job: job(), jobs)[0]
    return QcResult(variants, samples, context.counts)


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


def _passing(study: LoadedStudy, with_trait: bool) -> Fileset:
    """The study as a fileset. As in PLINK, a chosen trait replaces column 6 of the .fam."""
    fam = study.fileset.fam[study.samples["ROW"]]
    if with_trait and study.trait:
        values = pl.Series(study.trait.values)
        binary = study.trait.kind == "binary"
        fam = fam.with_columns(TRAIT=values.cast(pl.Int8) + 1 if binary else values)
    bim = study.fileset.bim.filter(study.status("variants") == "pass")
    return Fileset(fam, bim, study.calls)
