"""The tables that slsgwas writes."""

import io
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

ROWS_PER_WRITE = 100_000
DIGITS = 7  # significant ones, where people read them
_POWERS = np.array([float(10**k) for k in range(23)])  # those that a float holds exactly
_FORMULA = r"""'*"?(?:[=@]|[-+](?:[^\d.]|[\d.]+[^\d.eE]|[\d.]+[eE][-+]?\d*[^-+\d]))"""


def tsv(
    frames: Iterable[pl.DataFrame], *, header: bool = True, verbatim: bool = False
) -> Iterator[bytes]:
    """A tab-separated table from one or more slices of it.

    Floats are written with the fewest digits that read back exactly; null and NaN as NA. Text is
    `guarded`, except in files for PLINK: those that are `verbatim`, or have a # header or none.
    """
    verbatim |= not header
    for frame in frames:
        floats = [name for name, dtype in frame.schema.items() if dtype.is_float()]
        for start in range(0, max(frame.height, 1), ROWS_PER_WRITE):
            rows = frame.slice(start, ROWS_PER_WRITE).with_columns(pl.col(floats).fill_nan(None))
            if not (verbatim or "".join(frame.columns[:1]).startswith("#")):
                rows = guarded(rows)
            buffer = io.BytesIO()
            rows.write_csv(
                buffer, separator="\t", null_value="NA", quote_style="never", include_header=header
            )
            header = False
            yield buffer.getvalue()


def rounded(table: pl.DataFrame) -> pl.DataFrame:
    """The table with floats that `tsv` writes in at most `DIGITS` significant digits."""
    return table.with_columns(_significant(column) for column in table if column.dtype.is_float())


def _significant(column: pl.Series) -> pl.Series:
    values = column.cast(pl.Float64).to_numpy(writable=True)
    rows = np.flatnonzero(np.isfinite(values) & (values != 0))
    places = DIGITS - 1 - np.floor(np.log10(abs(values[rows]))).astype(np.int64)
    usual = (places >= 0) & (places < len(_POWERS))
    powers, extremes = _POWERS[places[usual]], rows[~usual]
    plain = rows[usual]
    values[plain] = np.rint(values.take(plain) * powers) / powers
    values[extremes] = [float(f"{value:.{DIGITS}g}") for value in values[extremes]]
    return pl.Series(column.name, values, nan_to_null=True)


def guarded(table: pl.DataFrame) -> pl.DataFrame:
    """With an apostrophe before what a spreadsheet would run, and CSV's quotes around quotes.

    A word that is already between double quotes, as R writes IDs, stays as it is.
    """
    texts = {x.name: x.str.join().item() for x in table if x.dtype == pl.String}  # a quick look
    if not (names := [name for name in texts if any(mark in texts[name] for mark in "\"'=@+-")]):
        return table
    cells = pl.col(names).str.replace(f"^({_FORMULA})", "'${1}")
    loose = cells.str.contains("[\"']") & ~cells.str.contains("""^"[^"']*"$""")
    quoted = cells.str.replace_all('"', '""').str.replace("(?s)^(.*)$", '"${1}"')
    return table.with_columns(pl.when(loose).then(quoted).otherwise(cells))


def unguarded(cells: pl.Expr) -> pl.Expr:
    """Cells that have lost their CSV quotes, without the apostrophe of `guarded`."""
    return cells.str.replace(f"^'({_FORMULA})", "${1}")


def as_written(table: pl.DataFrame) -> pl.DataFrame:
    """The reverse of `guarded`."""
    cells = pl.col(pl.String)
    inner = cells.str.extract("""^"(.*["'].*)"$""").str.replace_all('""', '"')
    return table.with_columns(pl.when(inner.is_null()).then(cells).otherwise(unguarded(inner)))
