"""The last lines of a run: the one or two files to open, and the command that comes next."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from slsgwas.runtime.record import suffixes_of

FIRST = {
    "html": "Open in a browser",
    "traits.tsv": "The traits",
    "signals.tsv": "The signals",
    "screen-signals.tsv": "The signals",
    "stability-loci.tsv": "The loci",
    "pathways.tsv": "The gene sets",
    "interactions.tsv": "The interactions",
    "study.tsv": "The counts",
    "accuracy.tsv": "The accuracy",
    "scores.tsv": "The scores",
    "weights.tsv": "The weights",
    "variants.tsv": "Each variant's status",
    "samples.tsv": "Each sample's status",
    "eigenvec": "The components",
    "edges.tsv": "The edges",
    "subnetwork-nodes.tsv": "The SNPs",
    "subnetwork-edges.tsv": "The edges",
    "truth.tsv": "The truth",
}
DRAWN = {"fit", "screen", "traits", "stability", "pathways", "interact", "study", "pca"}
SAMPLE_CHECKS = {"sex": "--check-sex", "pca_outlier": "--pca-outliers"}


def next_steps(record: Mapping[str, Any]) -> Iterator[str]:
    """What to do with the files of a run, given its record."""
    prefix, suffixes = record["settings"]["out"], suffixes_of(record)
    steps = {FIRST[suffix]: f"{prefix}.{suffix}" for suffix in FIRST if suffix in suffixes}
    if record["command"] == "report":
        steps = {FIRST["html"]: f"{prefix}.html"}
    if record["counts"].get("signals") == 0:
        steps.pop(FIRST["signals.tsv"], None)
    steps = dict(list(steps.items())[:2])
    typed = shlex.quote(f"./{prefix}" if prefix.startswith("-") else prefix)
    if record["command"] in DRAWN or "accuracy.tsv" in suffixes:
        steps["For a page of figures"] = f"slsgwas report {typed}"
    if record["command"] == "qc" and "bed" in suffixes:
        steps["To fit what passed"] = f"slsgwas fit --bfile {typed}"
    width = max(map(len, steps), default=0) + 1
    yield from (f"  {label + ':':{width}} {what}" for label, what in steps.items())
    if record["command"] == "qc":
        yield from _carrying(record["counts"], "bed" in suffixes)


def _carrying(counts: Mapping[str, int], made_fileset: bool) -> Iterator[str]:
    """How the result of `qc` reaches a fit."""
    yield "fit and screen run QC themselves, so give them the filter flags that you gave here."
    flags = [flag for key, flag in SAMPLE_CHECKS.items() if counts.get(f"samples_removed_{key}")]
    if flags and not made_fileset:
        yield (
            f"They do not repeat {' or '.join(flags)}. To leave those samples out, add --make-bed "
            "here and fit that fileset."
        )
