"""Refusing a table that would silently cost most of a study, or one of its classes."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from slsgwas.arrays import Bools
from slsgwas.data.study import Trait
from slsgwas.errors import InputError
from slsgwas.io.numbers import Column
from slsgwas.io.tables import SampleTable

MOST_OF_STUDY, MOST_OF_CLASS = 0.5, 0.9  # that covariates may cost


def refuse_poor_join(table: SampleTable, trait: Trait, used: Bools, to_model: bool) -> None:
    """Traits may be known for few samples, or for many more. Both at once is a fault of the IDs."""
    matched, values = int((table.lines > 0).sum()), trait.values[used & ~np.isnan(trait.values)]
    absent = int((used & (table.lines == 0)).sum())
    counts = f"{absent:,} samples have no row, and {table.strays:,} rows no sample"
    if to_model and absent and trait.kind == "binary" and len(np.unique(values)) == 1:
        raise InputError(
            f"{table.path} gives only {'cases' if values[0] else 'controls'} for {trait.name}: "
            f"{counts}.\nCheck its IDs, and that it lists both classes."
        )
    if min(absent, table.strays) > matched:
        raise InputError(
            f"{table.path} matches only {matched:,} samples: {counts}.\nCheck its IDs, or confirm "
            f"with --keep {shlex.quote(str(table.path))}."
        )


def refuse_losses(
    covariates: pl.DataFrame, columns: Sequence[Column], fam: Path, trait: Trait | None, used: Bools
) -> None:
    """Name the file or the covariate that is missing for most of the `used` samples, or a class."""
    groups = [("samples", used, MOST_OF_STUDY)]
    if trait and trait.kind == "binary":
        classes = enumerate(["controls", "cases"])
        groups += [(name, used & (trait.values == y), MOST_OF_CLASS) for y, name in classes]
    for what, members, most in groups:
        lacking = covariates.filter(members).select(pl.all().is_null())
        lost, size = (
            int(lacking.select(pl.any_horizontal(pl.all())).to_series().sum()),
            lacking.height,
        )
        if lost <= most * size:
            continue
        worst = max(lacking, key=pl.Series.sum)
        absent = int((columns[0].lines[members] == 0).sum()) if columns else 0
        path, keep = columns[0].path if columns else fam, "list the samples to analyse in --keep"
        if 2 * absent > lost:
            cause = f"{path} has no row for {absent:,}. Check its IDs"
            keep = f"confirm with --keep {shlex.quote(str(path))}"
        elif worst.name in {column.name for column in columns}:
            cause = (
                f"{path} has no {worst.name} for {worst.sum():,}. Leave it out with --covar-name"
            )
        else:
            cause = f"{fam} has no sex for {worst.sum():,}. Drop --sex"
        raise InputError(
            f"The covariates would cost {lost:,} of the {size:,} {what}.\n{cause}, or {keep}."
        )
