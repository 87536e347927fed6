"""Covariates: from a table's text to the columns of a design matrix."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from slsgwas.arrays import Bools, Floats
from slsgwas.data.levels import check_levels
from slsgwas.data.numbers import mostly_numbers, parse_measurements
from slsgwas.data.study import Trait
from slsgwas.data.tables import SampleTable
from slsgwas.errors import InputError
from slsgwas.runtime.budget import MB
from slsgwas.runtime.context import Context

MOST_LEVELS = 200
BYTES_PER_VALUE = 32  # of the design, with the copies that find its redundant terms
# A column is redundant when others explain all but this share of its standard deviation.
# That leaves room for a sum or a rescaled copy printed with six digits.
COLLINEAR = 1e-5
CONSTANT = 1e-13  # spread relative to size: rounding error only


@dataclass(frozen=True)
class Term:
    """One column of the design: a numeric covariate, or the indicator of one level."""

    column: str
    level: str | None = None

    @property
    def name(self) -> str:
        """The term as logs and tables show it."""
        return self.column if self.level is None else f"{self.column}={self.level}"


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
    return cells.replace(["-9", "NONE"], None).str.normalize("NFC")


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


def choose_coding(covariates: pl.DataFrame, context: Context) -> list[Term]:
    """The independent terms of complete rows. A text column's commonest level is its baseline."""
    terms = []
    for column in covariates:
        if column.dtype != pl.String:
            terms.append(Term(column.name))
            continue
        counts = column.alias("level").value_counts()
        baseline, *levels = counts.sort("count", "level", descending=[True, False])["level"]
        terms += [Term(column.name, level) for level in sorted(levels)]
        context.note(
            f"Covariate {column.name}: {len(counts)} levels, with {baseline} as the baseline."
            if levels
            else f"Dropped covariate {column.name}: it is constant."
        )

    if (size := BYTES_PER_VALUE * covariates.height * len(terms)) > context.memory:
        raise InputError(
            f"The covariates make {len(terms):,} terms for {covariates.height:,} samples, which "
            f"need {size // MB + 1:,} MB; the budget is {context.memory // MB:,} MB.\n"
            "Raise --memory, choose fewer with --covar-name, or group their levels."
        )
    matrix = design_matrix(covariates, terms)
    kept = []
    for term, values, keep in zip(terms, matrix.T, independent_columns(matrix), strict=True):
        if keep:
            kept.append(term)
        else:
            cause = "constant" if values.min() == values.max() else "collinear with earlier ones"
            context.note(f"Dropped covariate {term.name}: it is {cause}.")
    if 2 * len(kept) > covariates.height:
        raise InputError(
            f"The covariates make {len(kept)} terms for {covariates.height} samples, and the limit "
            "is one term per two samples. Choose fewer with --covar-name, or group their levels."
        )
    return kept


def design_matrix(covariates: pl.DataFrame, terms: Sequence[Term]) -> Floats:
    """Samples × terms in the covariates' own units, without an intercept."""
    matrix = np.empty((covariates.height, len(terms)), order="F")
    for index, term in enumerate(terms):
        column = covariates[term.column]
        values = column if term.level is None else column == term.level
        matrix[:, index] = values.cast(pl.Float64).to_numpy()
    return matrix


def independent_columns(matrix: Floats) -> Bools:
    """Which columns a constant and the earlier kept columns do not span, whatever their units."""
    keep = np.zeros(matrix.shape[1], dtype=bool)
    if not matrix.size:
        return keep
    spread = np.ptp(matrix, axis=0)
    varying = np.flatnonzero(spread > CONSTANT * np.abs(matrix).max(axis=0))
    if not varying.size:
        return keep
    centred = matrix[:, varying].astype(np.float64, copy=False)
    centred -= centred.mean(axis=0)
    centred /= spread[varying]
    # The triangular factor has the columns' lengths and angles in far fewer rows.
    columns = np.asarray(np.linalg.qr(centred, mode="r"))
    basis = np.empty((len(columns), 0))
    for index, column in zip(varying, columns.T, strict=True):
        residual = column / np.linalg.norm(column)
        for _ in range(2):  # the second pass removes the first one's rounding error
            residual -= basis @ (basis.T @ residual)
        if (length := np.linalg.norm(residual)) > COLLINEAR:
            keep[index] = True
            basis = np.column_stack([basis, residual / length])
    return keep
