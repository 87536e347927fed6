"""Covariates: from numbers and levels to the columns of a design matrix."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from slsgwas.arrays import Bools, Floats
from slsgwas.errors import BudgetError, InputError
from slsgwas.runtime.context import Context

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
        what = f"The covariates make {len(terms):,} terms for {covariates.height:,} samples, which"
        way_out = "choose fewer with --covar-name, or group their levels"
        raise BudgetError(what, size, context.memory, way_out)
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
