"""The answer of a screen or a fit, in the words that end its log and open its report.

All is read from a run's record, as run.json holds it, and from its table of signals.
"""

import math
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from slsgwas.analyses.result import aligned
from slsgwas.analyses.wording import counted, figures, listed, percent
from slsgwas.io.output import plain
from slsgwas.runtime.context import WIDTH, Context

type Record = Mapping[str, Any]

SHOWN, MOST_LINES = 10, 15  # signals without their echoes, and with them
Z_95 = 1.959963984540054
SMALLEST_P = 1e-300
ECHO = "* May be an echo of the stronger signal above it: count the two as one locus."


def record_so_far(context: Context) -> Record:
    """The record of a run that has not ended."""
    return plain(context.record | {"counts": context.counts})


def noun_of(record: Record) -> str:
    """What a column of a run's data is called."""
    return "predictor" if record["settings"].get("matrix") else "SNP"


def answer(record: Record, signals: pl.DataFrame) -> dict[str, str]:
    """What was analysed, the structure and the signals, each as sentences under a heading."""
    counts, fdr = record["counts"], percent(record["association"]["fdr"])
    samples = counted(counts["samples"], "sample")
    if "cases" in counts:
        samples += (
            f" ({counted(counts['cases'], 'case')}, {counted(counts['controls'], 'control')})"
        )
    cohort = record["cohort"]
    adjusted = f", adjusted for {listed(names)}" if (names := cohort["covariates"]) else ""
    found = f"{signals.height:,}" if signals.height else "None"
    found += f" at a false discovery rate of {fdr}"
    if echoes := signals["NEAR"].count():
        found += f", of which {echoes:,} may only echo a stronger one"
    variants = counted(counts["variants"], noun_of(record))
    return {
        "Trait": f"{cohort['trait']}, in {samples} at {variants}{adjusted}.",
        "Structure": _structure(record),
        "Signals": f"{found}.",
    }


def _structure(record: Record) -> str:
    """What was found, and what was done about it."""
    counts, cohort, tests = record["counts"], record["cohort"], record["association"]
    pairs, ancestry = cohort["related_pairs"], counts.get("ancestry_components", 0)
    kin = [f"{counted(pairs, 'pair')} of relatives"] if pairs else []
    if record["settings"]["structure"] == "none":
        found = "Ancestry and relatives were not looked for (--structure none)."
    elif not tests["ancestry_controlled"]:
        found = "Ancestry is uncontrolled, since these data cannot show it."
        found += f" Found {kin[0]}." if kin else ""
    elif ancestry:
        found = f"Found {listed([counted(ancestry, 'component') + ' of ancestry', *kin])}."
    elif "ancestry_components" in counts:
        found = f"Found {kin[0]}, and no differences in ancestry." if kin else "None was found."
    else:  # --pcs set their number
        found = f"Found {kin[0] if kin else 'no relatives'}."
    done = []
    if components := cohort["components"]:
        done.append(f"adjust for {counted(components, 'principal component')}")
    if mixed := tests["mixed_model"]:
        parts = {"genomic_share": "kinship", "family_share": "families"}
        terms = [name for key, name in parts.items() if mixed[key] is not None]
        done.append(f"use a mixed model of {listed(terms)}")
    found += f" The tests {listed(done)}." if done else ""
    if counts.get("fold_groups", counts["samples"]) < counts["samples"]:
        automatic = record["settings"]["fold_groups"].lower() == "auto"
        found += f" {'Families' if automatic else 'Groups'} stay together when samples are split."
    return found


def with_echoes_below(signals: pl.DataFrame) -> pl.DataFrame:
    """The signals, strongest first, except that each is followed by its possible echoes."""
    above = dict(signals["SIGNAL", "NEAR"].rows())

    def lineage(number: int | None) -> list[int]:
        return [] if number is None else [*lineage(above.get(number)), number]

    return signals[sorted(range(signals.height), key=lambda row: lineage(signals["SIGNAL"][row]))]


def gene_label(signal: Mapping[str, Any]) -> str:
    """The gene nearest to a signal's lead, with `near` if no SNP of its credible set lies in it."""
    if not (gene := signal.get("NEAREST_GENE")):
        return ""
    inside = gene in (signal["GENES"] or "").split(",")
    return f"{'' if inside else 'near '}{gene.replace('%2C', ',')}"


def effect(signal: Mapping[str, Any], between: str) -> str:
    """A signal's odds ratio or effect, and its 95% limits with a word or mark between them."""
    if signal["BETA"] is None or signal["SE"] is None:
        return "NA"
    values = [signal["BETA"] + Z_95 * side * signal["SE"] for side in (0, -1, 1)]
    if signal["OR"] is not None:
        values = [math.exp(min(value, 700)) for value in values]
    estimate, low, high = map(figures, values)
    return f"{estimate} ({low}{between}{high})"


def answer_lines(record: Record, signals: pl.DataFrame, **more: str) -> Iterator[str]:
    """The end of a log: the `answer`, the top signals, and `more` sentences by their headings."""
    yield ""
    yield from _headed(answer(record, signals))
    if signals.height:
        yield from ("", *_signal_lines(signals, noun_of(record) == "SNP"))
    if more:
        yield from (*[""] * bool(signals.height), *_headed(more))
    yield ""


def _headed(parts: Mapping[str, str]) -> Iterator[str]:
    for heading, text in parts.items():
        yield from textwrap.wrap(
            f"{heading:12}{text}", WIDTH, subsequent_indent=" " * 12, break_on_hyphens=False
        )


def _signal_lines(signals: pl.DataFrame, snps: bool) -> Iterator[str]:
    ordered = with_echoes_below(signals)
    shown = ordered.filter(pl.col("NEAR").is_null().cum_sum() <= SHOWN).head(MOST_LINES)
    measure = "odds ratio" if shown["OR"].count() else "effect"
    rows = [
        {
            "#": f"{row['SIGNAL']}{'*' if row['NEAR'] else ''}",
            **({"gene": gene_label(row)} if shown["NEAREST_GENE"].count() else {}),
            "lead": row["ID"],
            **({"position": "{CHROM}:{POS}".format(**row)} if snps and shown["POS"].max() else {}),
            **({"A1": row["A1"]} if snps else {}),
            f"{measure} (95% CI)": effect(row, ", "),
            "p": plain_p(row["P_JOINT"]),
            "q": plain_p(row["Q"]),
            "set": f"{row['SET_SIZE']:,}",
        }
        for row in shown.iter_rows(named=True)
    ]
    yield from aligned(rows, left=len(rows[0]) - 4, spare="position")
    if more := signals.height - shown.height:
        yield f"... and {more:,} more."
    unit = "copy of A1" if snps else "unit"
    yield f"Effects are per {unit}; p is given the other leads; set is the 95% credible set's size."
    if shown["NEAR"].count():
        yield ECHO


def plain_p(value: float) -> str:
    return f"<{SMALLEST_P}" if value < SMALLEST_P else f"{value:.2g}"
