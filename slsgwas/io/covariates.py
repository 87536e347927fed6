"""Covariates from the columns of a sample table."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from slsgwas.data.study import Trait
from slsgwas.errors import InputError
from slsgwas.io.levels import check_levels
from slsgwas.io.numbers import as_text, mostly_numbers, parse_measurements
from slsgwas.io.tables import SampleTable

MOST_LEVELS = 200


def covariates_from_table(
    table: SampleTable, names: Sequence[str], trait: Trait | None
) -> pl.DataFrame:
    """The named columns, or all of them, as Float64 or String, null where missing."""
    columns = {cells.name: cells for cells in map(table.column, names or table.names)}
    parsed = []
    for name, cells in columns.items():
        named_alike = trait is not None and name.upper() == trait.name.upper()
        if named_alike or _repeats(values := _parse(cells, table), trait):
            raise InputError(
                f"{table.path}: {name} is the trait, so it cannot be a covariate. "
                "List the covariates without it in --covar-name."
            )
        parsed.append(values)
    return pl.DataFrame(parsed)


def as_category(cells: pl.Series) -> pl.Series:
    """A text column's levels, with null for PLINK's missing codes."""
    return as_text(cells).replace(["-9", "NONE"], None).str.normalize("NFC")


def sex_covariate(samples: pl.DataFrame) -> pl.Series:
    """The .fam's sex as a number, null where unknown."""
    return samples["SEX"].cast(pl.Float64).replace(0, None)


def _repeats(values: pl.Series, trait: Trait | None) -> bool:
    """Whether a column without a name of its own holds the trait again."""
    if trait is None or not re.fullmatch(r"COVAR\d+", values.name):
        return False
    pairs = pl.DataFrame({"value": values, "trait": trait.values}).drop_nans().drop_nulls()
    if trait.kind == "binary":
        return pairs.n_unique() == pairs["value"].n_unique() == pairs["trait"].n_unique() == 2
    return pairs.height > 0 and pairs["value"].equals(pairs["trait"])


def _parse(cells: pl.Series, table: SampleTable) -> pl.Series:
    name, path, way_out = cells.name, table.path, "or leave it out with --covar-name."
    if mostly_numbers(cells):
        values = parse_measurements(name, cells, table.lines, path)
        if np.isnan(values).all():
            raise InputError(f"{path}: {name} is missing for every sample. Fill it in, {way_out}")
        return pl.Series(name, values, nan_to_null=True)

    cells = as_category(cells)
    levels = cells.drop_nulls().unique(maintain_order=True)
    if len(levels) > MOST_LEVELS:
        raise InputError(
            f"{path}: {name} is text with {len(levels):,} different values, such as "
            f"{levels[0]!r}; the limit is {MOST_LEVELS}. Group or renumber them, {way_out}"
        )
    check_levels(cells, table.lines, path)
    return cells
