"""Deciding whether a column is a binary or a quantitative trait, and who is a case."""

from collections import Counter

import numpy as np
import polars as pl

from slsgwas.data.study import Trait
from slsgwas.errors import InputError
from slsgwas.io.inputs import Inputs
from slsgwas.io.measurements import parse_measurements, refuse_extremes
from slsgwas.io.numbers import (
    MISSING,
    MOST_CLASSES,
    NO_NUMBER,
    Column,
    level_keys,
    mostly_numbers,
    null_missing,
)
from slsgwas.io.tables import SampleTable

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


def trait_from_table(table: SampleTable, inputs: Inputs) -> Trait:
    """The column of --pheno-name, or the table's only one, as a trait."""
    names = table.usual("PB") if inputs.pheno_name is None else [inputs.pheno_name]
    if len(names) > 1:
        raise InputError(
            f"{table.path} has several traits: {table.listing()}. Choose one with --pheno-name."
        )
    return parse_trait(table.column(names[0]), inputs)


def parse_trait(column: Column, inputs: Inputs) -> Trait:
    """A column as a trait, NaN where missing. It may hold one class only, or no value."""
    column = column.without(inputs.codes(column.name) + inputs.codes())
    kind = inputs.trait or (None if inputs.case is None else "binary")
    if kind == "quantitative" or mostly_numbers(column.cells):
        values = parse_measurements(column)
        many = len(np.unique(values[~np.isnan(values)])) > MOST_CLASSES
        if kind == "quantitative" or (kind is None and (many or column.declared == "number")):
            if not inputs.keep_extremes:
                refuse_extremes(column, values)
            return Trait(column.name, "quantitative", values)
        labels = level_keys(pl.Series(values, nan_to_null=True))
    else:
        labels = level_keys(null_missing(column.cells, [*MISSING, "-9"]))
        # These are missing beside two classes, but one of them may be a class: + and -.
        if null_missing(labels, NO_NUMBER).drop_nulls().n_unique() > 1:
            labels = null_missing(labels, NO_NUMBER)

    case = None if inputs.case is None else level_keys(pl.Series([inputs.case]))[0]
    control, affected = _classes(column, labels, case, in_fam=inputs.pheno is None)
    coded = labels.replace_strict({control: 0, affected: 1}, default=None, return_dtype=pl.Float64)
    return Trait(column.name, "binary", coded.to_numpy(writable=True))


def _classes(column: Column, labels: pl.Series, case: str | None, in_fam: bool) -> tuple[str, str]:
    """The labels of a control and a case. Any other label is a 0 that means missing."""
    name, path, counts = column.name, column.path, Counter(labels.drop_nulls())
    # A few 2s among many 0s are more likely slips in a 0/1 trait than its only cases. Outside
    # PLINK's own file, mostly 0s are more likely "no", beside "yes" and "don't know".
    slips = counts["2"] < 5 <= counts["0"] / 2
    slips |= not in_fam and counts["0"] > max(counts["1"], counts["2"])
    slips &= case != "2" and counts.keys() == {"0", "1", "2"}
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
        return f"{label} ({column.place(labels == label)})"

    measured = " If they are measurements, add --trait quantitative." * mostly_numbers(labels)
    if len(common) <= 2:
        raise InputError(
            f"{path}: {name} holds {' and '.join(map(place, common))}. "
            f"Say which is a case with --case.{measured}"
        )
    if slips:
        raise InputError(
            f"{path}: {name} is mostly 0, and also holds 1 and {place('2')}.\nIf 2 is a case, 1 a "
            "control and 0 missing, add --case 2. If 1 is a case and 2 means no answer, add "
            f"--missing-code 2.{measured}"
        )
    if not set(usual) <= counts.keys():
        usual = common[0], common[1]
    # Beside 1 and 2, a 0 is missing and so not odd.
    odd = [x for x in common if x not in usual and (x != "0" or set(usual) != {"1", "2"})]
    raise InputError(
        f"{path}: a binary trait has two values, but besides {' and '.join(usual)}, {name} holds "
        f"{', '.join(map(place, odd[:5]))}{', ...' * (len(odd) > 5)}. Correct any slip, or "
        f"name what means no answer with --missing-code.{measured}"
    )
