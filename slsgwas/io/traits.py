"""Deciding whether a column is a binary or a quantitative trait, and who is a case."""

from collections import Counter
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl

from slsgwas.arrays import Ints
from slsgwas.data.study import Trait
from slsgwas.errors import InputError, UsageError
from slsgwas.io.numbers import (
    MISSING,
    MOST_CLASSES,
    NO_NUMBER,
    mostly_numbers,
    null_missing,
    parse_measurements,
)
from slsgwas.io.tables import SampleTable

Kind = Literal["binary", "quantitative"]

# Control and case. A column of only 1s is PLINK's: controls.
CODINGS = [
    ("1", "2"),
    ("0", "1"),
    ("control", "case"),
    ("controls", "cases"),
    ("unaffected", "affected"),
    ("false", "true"),
    ("f", "t"),
    ("no", "yes"),
    ("n", "y"),
]


def trait_from_table(
    table: SampleTable, name: str | None, kind: Kind | None, case: str | None
) -> Trait:
    """The named column of a table, or its only one, as a trait."""
    if name is None and len(table.names) > 1:
        raise InputError(
            f"{table.path} has several traits: {table.listing()}. Choose one with --pheno-name."
        )
    cells = table.column(table.names[0] if name is None else name)
    return parse_trait(cells.name, cells, table.lines, table.path, kind, case)


def parse_trait(
    name: str, cells: pl.Series, lines: Ints, path: Path, kind: Kind | None, case: str | None
) -> Trait:
    """A column as a trait, NaN where missing. It may hold one class only, or no value."""
    if kind == "quantitative" and case is not None:
        raise UsageError("--case needs a binary trait. Drop it or --trait quantitative.")
    if kind == "quantitative" or mostly_numbers(cells):
        values = parse_measurements(name, cells, lines, path)
        many = len(np.unique(values[~np.isnan(values)])) > MOST_CLASSES
        if kind == "quantitative" or (many and kind is None and case is None):
            return Trait(name, "quantitative", values)
        labels = _labels(pl.Series(values, nan_to_null=True).cast(pl.String))
    else:
        labels = _labels(null_missing(cells, [*MISSING, "-9"]))
        # These are missing beside two classes, but one of them may be a class: + and -.
        if null_missing(labels, NO_NUMBER).drop_nulls().n_unique() > 1:
            labels = null_missing(labels, NO_NUMBER)

    wanted = None if case is None else _labels(pl.Series([case]))[0]
    control, affected = _classes(name, labels, lines, path, wanted)
    coded = labels.replace_strict({control: 0, affected: 1}, default=None, return_dtype=pl.Float64)
    return Trait(name, "binary", coded.to_numpy(writable=True))


def _labels(cells: pl.Series) -> pl.Series:
    """One spelling per class: 2.0 is 2, and Case is case."""
    return cells.str.to_lowercase().str.replace(r"^(-?\d+)\.0+$", "${1}")


def _classes(
    name: str, labels: pl.Series, lines: Ints, path: Path, case: str | None
) -> tuple[str, str]:
    """The labels of a control and a case. Any other label is a 0 that means missing."""
    counts = Counter(labels.drop_nulls())
    # A few 2s among many 0s are more likely slips in a 0/1 trait than its only cases.
    slips = case != "2" and "1" in counts and 0 < counts["2"] < 5 <= counts["0"] / 2
    plink = counts.keys() <= {"0", "1", "2"} and case != "0" and not slips
    if plink and (counts.keys() >= {"1", "2"} or (case is None and "1" not in counts)):
        del counts["0"]
    common = [label for label, _ in counts.most_common()]

    if case is not None and case not in counts:
        raise InputError(
            f"{path}: no sample has --case {case} as its {name}. "
            f"The values are {', '.join(common[:MOST_CLASSES]) or 'all missing'}."
        )
    if case is not None:
        usual = next((label for label in common if label != case), ""), case
    else:
        usual = max(CODINGS, key=lambda coding: sum(counts[label] for label in coding))
    if counts.keys() <= set(usual):
        return usual

    def place(label: str) -> str:
        return f"{label} (line {lines[(labels == label).arg_true().to_numpy()].min()})"

    measured = " If they are measurements, add --trait quantitative." * mostly_numbers(labels)
    if len(common) <= 2:
        raise InputError(
            f"{path}: {name} holds {' and '.join(map(place, common))}. "
            f"Say which is a case with --case.{measured}"
        )
    if not set(usual) <= counts.keys():
        usual = common[0], common[1]
    # Beside 1 and 2, a 0 is missing and so not odd.
    odd = [x for x in common if x not in usual and (x != "0" or set(usual) != {"1", "2"})]
    raise InputError(
        f"{path}: a binary trait has two values, but besides {' and '.join(usual)}, {name} holds "
        f"{', '.join(map(place, odd[:5]))}{', ...' * (len(odd) > 5)}. Correct them or write NA."
        f"{measured}{' If 2 is a case and 0 is missing, add --case 2.' * slips}"
    )
