"""Covariates from the columns of a sample table."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from slsgwas.data.study import Trait
from slsgwas.errors import InputError
from slsgwas.io.inputs import Inputs
from slsgwas.io.measurements import parse_measurements, refuse_extremes
from slsgwas.io.numbers import Column, as_text, level_keys, mostly_numbers, parse_dates
from slsgwas.io.tables import SampleTable
from slsgwas.runtime.context import Context

MOST_LEVELS = 200
WAY_OUT = "or leave it out with --covar-name"


def covariate_columns(table: SampleTable, names: Sequence[str], inputs: Inputs) -> list[Column]:
    """The named columns, or all of them, with the types of --covar-type."""
    given = inputs.covariate_types
    types = {table.column(x).name: given[key] for key in given for x in table.expand([key])}
    columns = {x.name: x for x in map(table.column, table.expand(names) or table.usual("CD"))}
    return [replace(x, declared=types.get(name, x.declared)) for name, x in columns.items()]


def parse_covariates(
    columns: Sequence[Column], trait: Trait | None, inputs: Inputs, context: Context
) -> pl.DataFrame:
    """Float64 or String, null where missing."""
    parsed = []
    for column in columns:
        name, path = column.name, column.path
        named_alike = trait is not None and name.upper() == trait.name.upper()
        if named_alike or _repeats(values := parse_covariate(column, inputs, context), trait):
            raise InputError(
                f"{path}: {name} is the trait, so it cannot be a covariate. "
                "List the covariates without it in --covar-name."
            )
        if not values.count():
            raise InputError(f"{path}: {name} is missing for every sample. Fill it in, {WAY_OUT}.")
        if values.dtype == pl.String and (count := values.drop_nulls().n_unique()) > MOST_LEVELS:
            raise InputError(
                f"{path}: {name} has {count:,} levels, such as {values.drop_nulls()[0]!r}; the "
                f"limit is {MOST_LEVELS}. Group them, {WAY_OUT}."
            )
        parsed.append(values)
    return pl.DataFrame(parsed)


def parse_covariate(column: Column, inputs: Inputs, context: Context) -> pl.Series:
    """Numbers, days or levels."""
    column = column.without(inputs.codes(column.name) + _shared_codes(column, inputs, context))
    if column.declared == "levels":
        return _levels(column, context)
    if (values := parse_dates(column)) is not None:
        context.note(f"Covariate {column.name} holds dates, which count as days since 1970.")
    elif column.declared or mostly_numbers(column.cells):
        values = parse_measurements(column)
    else:
        return _levels(column, context)
    if not (inputs.keep_extremes or re.fullmatch(r"(?i)PC_?\d+", column.name)):
        refuse_extremes(column, values, covariate=True)
    return pl.Series(column.name, values, nan_to_null=True)


def sex_covariate(samples: pl.DataFrame) -> pl.Series:
    """The .fam's sex as a number, null where unknown."""
    return samples["SEX"].cast(pl.Float64).replace(0, None)


def _shared_codes(column: Column, inputs: Inputs, context: Context) -> list[str]:
    """The codes without a column's name that are codes here too. A trait's 2 is no code for sex."""
    if not (codes := inputs.codes()):
        return []
    numbers = as_text(column.without([*codes, "-9"]).cells).str.replace(",", ".")
    others = numbers.cast(pl.Float64, strict=False).drop_nulls().drop_nans().unique().to_numpy()
    low, high = others.min(initial=np.inf), others.max(initial=-np.inf)
    values = pl.Series(codes).cast(pl.Float64, strict=False).to_numpy()
    near = (values >= (max(low - 1, 0) if low >= 0 else low)) & (values <= high + 1)
    for code in np.array(codes)[near].tolist():
        if column.without([code]).cells.count() < column.cells.count():
            flag = shlex.quote(f"{column.name}={code}")
            context.note(
                f"In {column.name}, {code} lies among the other values and stays one. "
                f"--missing-code {flag} makes it missing."
            )
    return list(map(str, np.array(codes)[~near]))


def _levels(column: Column, context: Context) -> pl.Series:
    """Each level under its commonest spelling."""
    cells = as_text(column.cells).replace(["-9", "NONE"], None).str.normalize("NFC")
    column.refuse(cells.str.contains(r"[\x00-\x08\x0e-\x1f]"), "with a control character")
    counts = cells.drop_nulls().alias("spelling").value_counts()
    spellings = counts.sort("count", "spelling", descending=[True, False])["spelling"]
    keys = level_keys(spellings)
    if len(marked := spellings.filter(keys.str.extract("^(.+)[.,;]$").is_in(keys.implode()))):
        column.refuse(
            cells == marked[0], "which also occurs without its last mark. Write it one way"
        )
    usual = spellings.to_frame().select(pl.first().first().over(keys)).to_series()
    if (merged := usual != spellings).any():
        example = f"{spellings.filter(merged)[0]} is {usual.filter(merged)[0]}"
        context.note(f"Spellings of {column.name} read as another, as {example}: {merged.sum():,}.")
    return cells.replace(spellings, usual)


def _repeats(values: pl.Series, trait: Trait | None) -> bool:
    """Whether a column without a name of its own holds the trait again."""
    if trait is None or not re.fullmatch(r"COVAR\d+", values.name):
        return False
    pairs = pl.DataFrame({"value": values, "trait": trait.values}).drop_nans().drop_nulls()
    if trait.kind == "binary":
        return pairs.n_unique() == pairs["value"].n_unique() == pairs["trait"].n_unique() == 2
    return pairs.height > 0 and pairs["value"].equals(pairs["trait"])
