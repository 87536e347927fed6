"""The signals of a screen or a fit, and the answer that opens a report."""

import re
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from slsgwas.analyses.fit.summary import prediction
from slsgwas.analyses.screen.summary import (
    SMALLEST_P,
    answer,
    effect,
    gene_label,
    with_echoes_below,
)
from slsgwas.analyses.wording import counted, percent, scientific
from slsgwas.report.fitted import Fitted
from slsgwas.report.parts import Section, Table
from slsgwas.report.sources import Source, Sources

NEEDED = "SIGNAL CHROM POS ID A1 A1_FREQ BETA SE OR P_JOINT Q PIP SET_SIZE GENES NEAR NEAREST_GENE"


@dataclass(frozen=True)
class Found:
    """A run's signals. `stem` starts the names of their files."""

    source: Source
    stem: str
    signals: pl.DataFrame

    @classmethod
    def of(cls, source: Source | None, sources: Sources) -> Self | None:
        """None for a run of an earlier release, or a screen whose signals a fit has replaced."""
        if source is None or "cohort" not in source.record:
            return None
        stem, fit = "screen-" * source.wrote("screen-signals.tsv"), sources.get("fit")
        if fit and source is not fit and fit.wrote(f"{stem}signals.tsv"):
            return None
        return cls(source, stem, source.table(f"{stem}signals.tsv", NEEDED))


def opening(found: Found | None, fit: Fitted | None) -> dict[str, str]:
    """Sentences by their headings, as at the end of the run's log."""
    said = answer(found.source.record, found.signals) if found else {}
    if not fit:
        return said
    if not found:
        samples = counted(fit.saved.n_samples, "sample")
        selected, loci = fit.lead.rows(fit.selected), fit.lead.rows(fit.loci)
        chosen = f"{counted(selected.height, fit.noun)} in {counted(loci.height, 'locus')}"
        said["Trait"] = f"{fit.saved.trait} ({fit.saved.trait_type}), in {samples}."
        said["Selection"] = f"{fit.lead.name} selected {chosen if selected.height else 'nothing'}."
    return said | {"Prediction": prediction(fit.source.record, fit.lead.name).replace("R2", "R²")}


def section(found: Found, drawn: dict[int, str]) -> Section:
    """The table of signals. `drawn` holds the name of each regional figure by its signal."""
    source, signals = found.source, with_echoes_below(found.signals)
    text = (
        "A signal is an association that stands when the other leads are in the model. Up to "
        f"{percent(source.record['association']['fdr'])} are expected to be chance, mostly among "
        f"the last. {explanation(signals, source.noun)}"
    )
    links = {row: drawn[number] for row, number in enumerate(signals["SIGNAL"]) if number in drawn}
    table = signal_table(signals, source.noun, "signals", f"{found.stem}signals.tsv", links)
    return Section("Signals", source, tables=[table] * bool(signals.height), text=text)


def explanation(signals: pl.DataFrame, noun: str) -> str:
    """What the columns of a `signal_table` mean."""
    text = (
        f"Effects are unpenalised and per {'copy of A1' if noun == 'SNP' else 'unit'}. They and p "
        "are given the other leads, and q is the lowest false discovery rate that reports the "
        f"signal. Its credible set holds the causal {noun} with probability 95%, if that was "
        "measured, and PIP is the lead's own probability."
    )
    if signals["NEAR"].count():
        text += " One with * may be an echo of a far stronger signal nearby: count the two as one."
    return text


def signal_table(
    signals: pl.DataFrame, noun: str, name: str, suffix: str, links: dict[int, str]
) -> Table:
    """Rows of signals.tsv as a paper prints them, after their TRAIT if they have one."""
    rows, binary = signals.to_dicts(), signals["OR"].count()
    kinds = ["Odds ratio"] * bool(binary) + ["Effect"] * (binary < signals["BETA"].count())
    measure = f"{' or '.join(kinds).capitalize() or 'Effect'} (95% CI)"
    genes = pl.Series([gene_label(row) or None for row in rows], dtype=pl.String)
    place = pl.when(pl.col("POS") > 0).then(pl.format("{}:{}", "CHROM", "POS"))
    of_snps: dict[str, Any] = {"Position": place, "A1": "A1", "A1 freq.": "A1_FREQ"}
    columns: dict[str, Any] = {
        **({"Trait": "TRAIT"} if "TRAIT" in signals else {}),
        "Signal": "SIGNAL",
        "Gene": genes,
        "Lead": "ID",
        **(of_snps if noun == "SNP" else {}),
        measure: pl.coalesce("OR", "BETA"),
        "p": "P_JOINT",
        "q": "Q",
        "Set size": "SET_SIZE",
        "PIP": "PIP",
    }
    texts = {
        "Gene": genes.fill_null("").to_list(),
        "A1 freq.": [f"{value or 0:.3f}" for value in signals["A1_FREQ"]],
        measure: list(map(estimate, rows)),
        "p": list(map(p_text, signals["P_JOINT"])),
        "q": list(map(p_text, signals["Q"])),
        "PIP": [f"{value:.2f}" for value in signals["PIP"]],
        "Signal": [f"{own}{'*' * bool(near)}" for own, near in signals["SIGNAL", "NEAR"].rows()],
    }
    title = "Signals, strongest first"
    return Table(name, title, signals.select(**columns), suffix, texts=texts, links=links)


def estimate(signal: dict[str, Any]) -> str:
    """A signal's odds ratio or effect and its interval, as a paper prints them."""
    text = re.sub(r"[\d.]+e[-+]\d+", lambda x: scientific(float(x[0]), 3), effect(signal, " to "))
    return text.replace("-", "−")


def p_text(value: float) -> str:
    """A p-value as a paper prints it."""
    return f"< {scientific(SMALLEST_P)}" if value < SMALLEST_P else scientific(value)
