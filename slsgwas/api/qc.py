"""The `qc` command."""

from dataclasses import dataclass

import polars as pl

from slsgwas.api.session import open_session
from slsgwas.data.loaded import LoadedStudy
from slsgwas.data.fileset import Fileset
from slsgwas.data.plink import write_fileset
from slsgwas.runtime.context import Observer
from slsgwas.settings.study import Filters, Inputs, Run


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
    make_bed: bool = False,
    observer: Observer | None = None,
) -> QcResult:
    """Filter samples and variants, and give the reason for every removal."""
    with open_session(
        "qc",
        run,
        observer,
        settings=[inputs, filters, {"make_bed": make_bed}],
        reads=inputs.files,
        writes=["variants.tsv", "samples.tsv", "snplist", *["bed", "bim", "fam"] * make_bed],
    ) as session:
        context, outputs = session.context, session.outputs
        checked = session.load_and_filter(inputs, filters)
        with context.stage("qc"):
            result = QcResult(checked.variants(context), checked.samples(context), context.counts)
        with context.stage("write"):
            outputs.table("variants.tsv", result.variants)
            outputs.table("samples.tsv", result.samples)
            outputs.table("snplist", checked.study.variants.select("ID"), header=False)
            if make_bed:
                write_fileset(_passing(checked.study, inputs.trait_asked_for), outputs, context)
    return result


def _passing(study: LoadedStudy, with_trait: bool) -> Fileset:
    """The study as a fileset. As in PLINK, a chosen trait replaces column 6 of the .fam."""
    fam = study.fileset.fam[study.samples["ROW"]]
    if with_trait and study.trait:
        values = pl.Series(study.trait.values)
        binary = study.trait.kind == "binary"
        fam = fam.with_columns(TRAIT=values.cast(pl.Int8) + 1 if binary else values)
    bim = study.fileset.bim.filter(study.status("variants") == "pass")
    return Fileset(fam, bim, study.calls)
