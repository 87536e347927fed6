"""Quantitative traits and numeric covariates: numbers without codes or slips among them."""

import shlex

import numpy as np

from slsgwas.arrays import Floats
from slsgwas.data.extremes import extremes
from slsgwas.errors import InputError
from slsgwas.io.numbers import Column, as_text, parse_numbers


def parse_measurements(column: Column) -> Floats:
    """As `parse_numbers`, with PLINK's -9 missing too."""
    values = parse_numbers(column)
    if np.isin([-8, -10], values).all():
        column.refuse(
            values == -9,
            "which means missing, but -8 and -10 occur too. Write NA where it is missing, and "
            "-9.000001 where it is a value",
        )
    return np.where(values == -9, np.nan, values)


def refuse_extremes(column: Column, values: Floats, covariate: bool = False) -> None:
    """Refuse values that stand apart from the rest, with the flags that settle them."""
    values = np.where(column.used, values, np.nan)
    if not (odd := extremes(values, covariate)).any():
        return
    cells, others = as_text(column.cells), np.where(odd, np.nan, values)
    low, high = cells[int(np.nanargmin(others))], cells[int(np.nanargmax(others))]
    codes = cells.filter(odd).value_counts(sort=True).to_series().head(10).sort().to_list()
    places = ", ".join(f"{code} ({column.place(cells == code)})" for code in codes)
    flag = shlex.quote(",".join(code.replace(",", ".") for code in codes))
    raise InputError(
        f"{column.path}: {column.name} holds {places}, apart from its other values, which run from "
        f"{low} to {high}.\nCorrect any slip. If they mean no answer, add --missing-code {flag}. "
        "If they are real, add --keep-extremes."
    )
