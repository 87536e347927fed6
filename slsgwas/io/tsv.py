"""The tables that slsgwas writes."""

import io
from collections.abc import Iterable, Iterator

import polars as pl

ROWS_PER_WRITE = 100_000


def tsv(frames: Iterable[pl.DataFrame], *, header: bool = True) -> Iterator[memoryview]:
    """A tab-separated table from one or more slices of it.

    Floats are written with the fewest digits that read back exactly; null and NaN as NA.
    """
    for frame in frames:
        floats = [name for name, dtype in frame.schema.items() if dtype.is_float()]
        for start in range(0, max(frame.height, 1), ROWS_PER_WRITE):
            rows = frame.slice(start, ROWS_PER_WRITE).with_columns(pl.col(floats).fill_nan(None))
            buffer = io.BytesIO()
            rows.write_csv(
                buffer, separator="\t", null_value="NA", quote_style="never", include_header=header
            )
            header = False
            yield buffer.getbuffer()
