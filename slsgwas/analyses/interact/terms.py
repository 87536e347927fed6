"""The covariate that SNPs interact with: its terms and its strata."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from slsgwas.arrays import Bools, Floats
from slsgwas.data.covariates import independent_columns
from slsgwas.errors import InputError

MOST_LEVELS = 20
FEW_VALUES = 5  # a number with no more distinct values than this has a stratum for each


@dataclass(frozen=True)
class Modifier:
    """A covariate as columns in its own units. No choice here depends on its coding."""

    terms: list[str]
    columns: Floats  # terms × samples
    meaning: str  # of a term's coefficient

    @staticmethod
    def of(values: pl.Series) -> Modifier:
        name, levels = values.name, values.unique().sort().to_list()
        numeric = values.dtype != pl.String
        if len(levels) < 2 or (numeric and not independent_columns(values.to_numpy()[:, None])[0]):
            raise InputError(
                f"{name} is {_label(levels[0])} in all {len(values):,} analysed samples, so "
                "nothing can interact with it.\nCheck --with and the sample lists."
            )
        if numeric and len(levels) > 2:
            return Modifier([name], values.to_numpy()[None], f"per unit of {name}")
        if len(levels) > MOST_LEVELS:
            raise InputError(
                f"{name} has {len(levels)} levels, and the limit for --with is {MOST_LEVELS}.\n"
                "Group them, or choose samples with --keep."
            )
        names = [f"{name}={_label(level)}" for level in levels]
        columns = np.array([(values == level).to_numpy() for level in levels], np.float64)
        if len(levels) == 2:
            return Modifier(names[1:], columns[1:], f"from {names[0]} to {names[1]}")
        # The penalty would treat a baseline level differently, so every level has a term.
        return Modifier(names, columns, f"in one level of {name}")

    def products(self, centred: Floats, training: Bools) -> Floats:
        """Each SNP's terms in turn × samples."""
        columns = self.columns - self.columns[:, training].mean(axis=1, keepdims=True)
        products: Floats = (centred[:, None] * columns).reshape(-1, len(training))
        return products


def strata(values: pl.Series) -> dict[str, Bools]:
    """The samples of each level, or of each third of a continuous covariate, with ties together."""
    name, levels = values.name, values.unique().sort()
    if values.dtype == pl.String or len(levels) <= FEW_VALUES:
        return {f"{name}={_label(level)}": (values == level).to_numpy() for level in levels}
    # Mean ranks give the same thirds when the scale is reversed.
    place, n = 3 * (values.rank("average").to_numpy() - 0.5), len(values)
    thirds = [place < n, abs(place - 1.5 * n) <= n / 2, place > 2 * n]
    numbers = values.to_numpy()
    return {
        f"{name}={_label(numbers[third].min())}..{_label(numbers[third].max())}": third
        for third in thirds
        if third.any()
    }


def _label(level: str | float) -> str:
    return level if isinstance(level, str) else f"{level:.15g}"
