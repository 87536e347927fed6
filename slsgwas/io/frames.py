"""A caller's arrays and data frames as tables. Numbers stay numbers."""

from collections.abc import Collection, Mapping, Set

import numpy as np
import polars as pl

from slsgwas.errors import InputError
from slsgwas.io.in_memory import Data, InMemory
from slsgwas.io.layout import ROW_NAMES, column_name, require_distinct
from slsgwas.io.numbers import as_text


def is_table(value: Data) -> bool:
    return isinstance(value, Mapping) or hasattr(value, "columns")


def table_rows(
    source: InMemory, known: Collection[str], stem: str, numeric: Set[str] = frozenset()
) -> pl.DataFrame:
    """As `Layout.table`, with LINE counting rows from 1. Unnamed columns are `stem`1, 2, ...

    Columns with a `known` name hold labels, and so become text unless they are `numeric`.
    """
    columns = []
    for index, (name, values) in enumerate(_columns(source), 1):
        name = column_name(name if isinstance(name, str) and name else f"{stem}{index}", known)
        if not isinstance(values, pl.Series) and np.ndim(values) != 1:
            raise InputError(f"{source.label}: {name} needs one value per row.")
        column = _series(values).alias(name)
        columns.append(as_text(column) if name in {*known, ROW_NAMES} - numeric else column)
    if len({len(column) for column in columns}) != 1 or not len(columns[0]):
        raise InputError(f"{source.label} needs at least one row, and columns of equal length.")
    require_distinct([column.name for column in columns], source.label)
    return pl.DataFrame(columns).with_columns(LINE=pl.int_range(1, pl.len() + 1))


def _series(values: Data) -> pl.Series:
    """One column. Int64, Float64 or String, null where missing."""
    if not isinstance(values, pl.Series):
        absent = np.asarray(values.isna()) if hasattr(values, "isna") else np.ma.getmask(values)
        array = np.asarray(values, object if isinstance(values, list | tuple) else None)
        if array.dtype.kind in "biufM":
            values = pl.Series(array.astype("M8[D]") if array.dtype.kind == "M" else array)
        else:
            cells = array.astype(object)
            cells[absent] = None
            words = [None if cell is None or cell != cell else str(cell) for cell in cells]
            values = pl.Series(words, dtype=pl.String)
        values = values.scatter(np.flatnonzero(absent), None)
    column: pl.Series = values
    if column.dtype.is_float():
        return column.cast(pl.Float64).fill_nan(None)
    if column.dtype.is_integer() or column.dtype == pl.Boolean:
        return column.cast(pl.Int64)
    return column.cast(pl.String).str.strip_chars().replace("", None)


def _columns(source: InMemory) -> list[tuple[object, Data]]:
    value = source.value
    if hasattr(value, "to_frame"):
        value = value.to_frame()
    if isinstance(value, pl.DataFrame):
        return [(column.name, column) for column in value]
    if isinstance(value, Mapping):
        return list(value.items())
    if is_table(value):
        return [*value.items(), *_index_columns(value)]
    if isinstance(value, list | tuple) and np.ndim(value) == 1:
        return [(None, value)]
    array = np.asanyarray(value)
    if array.dtype.names:
        return [(name, array[name]) for name in array.dtype.names]
    if array.ndim not in (1, 2):
        raise InputError(
            f"{source.label} must be a path, a data frame, or an array with a row per sample, "
            f"not {source}."
        )
    return [(None, column) for column in np.atleast_2d(array.T)]


def _index_columns(frame: Data) -> list[tuple[object, Data]]:
    """A pandas index, unless it only counts the rows or repeats a column."""
    index = frame.index
    if index.names == [None] and np.array_equal(index, np.arange(len(index))):
        return []
    levels = enumerate(index.names)
    return [
        (n or ROW_NAMES, index.get_level_values(i)) for i, n in levels if n not in frame.columns
    ]
