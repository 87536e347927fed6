"""Lists of samples (--keep, --remove) and of variant IDs (--extract, --exclude)."""

from pathlib import Path

import numpy as np
import polars as pl

from slsgwas.arrays import Bools
from slsgwas.io.layout import find_layout
from slsgwas.io.numbers import mostly_numbers
from slsgwas.io.sample_ids import (
    count_matches,
    id_columns,
    known_names,
    match_rows,
    starts_with_header,
)
from slsgwas.io.text import read_bytes, split_rows, split_table
from slsgwas.runtime.context import Context

VARIANT_ID_NAMES = ("ID", "SNP", "RSID", "SNP_ID", "SNPID", "VARIANT_ID", "MARKERID")


def read_sample_list(
    path: Path, samples: pl.DataFrame, context: Context, id_column: str | None = None
) -> Bools:
    """Which samples a list names. Without a header, a line is an IID, or starts FID IID."""
    data, known = read_bytes(path, context.memory), known_names(id_column)
    layout = find_layout(data, known)
    rows = split_rows(data, layout, 1, path)
    # The first line of a list may be an ungenotyped sample, so it takes words above numbers
    # to show a header.
    numeric = layout.width > 1 and any(
        mostly_numbers(cells) for cells in rows.drop("LINE") if cells.count() > 1
    )
    if layout.named or (numeric and starts_with_header(data, layout, samples, path)):
        rows = split_table(data, layout, known, path)
        ids = id_columns(rows, samples, id_column, path)
    else:
        paired = rows.width > 2 and (layout.width > 1 or count_matches(rows, ["0", "1"], samples))
        ids = ["0", "1"] if paired else ["0"]
    listed = np.zeros(samples.height, dtype=bool)
    if rows.height:
        listed[match_rows(rows, ids, samples, path, context).drop_nulls().to_numpy()] = True
    else:
        context.note(f"{path} lists no samples.")
    return listed


def read_id_list(path: Path, memory: int | None = None) -> list[str]:
    """The IDs in a table's ID column or, as in PLINK, every word of a file without a header."""
    data = read_bytes(path, memory)
    layout = find_layout(data, VARIANT_ID_NAMES)
    if layout.named:
        rows = split_table(data, layout, VARIANT_ID_NAMES, path)
        ids = rows[next(name for name in VARIANT_ID_NAMES if name in rows.columns)]
        return ids.drop_nulls().unique(maintain_order=True).to_list()
    # Commas occur inside IDs (1:5:A:C,G), so they divide only where most lines have one.
    text = data.decode().replace(",", " ") if layout.separator == "," else data.decode()
    words = (word.strip('",;') for word in text.split())
    return list(dict.fromkeys(word for word in words if word))


def listed_variants(ids: list[str], bim: pl.DataFrame) -> Bools:
    """Which variants the IDs name. One that names none as written may differ in case or quotes."""
    names = pl.col("ID", "FILE_ID")
    listed = bim.select(pl.any_horizontal(names.is_in(ids))).to_series()
    found = bim.select(names).filter(listed)
    if strays := [name.lower() for name in set(ids).difference(*(x.to_list() for x in found))]:
        blurred = names.str.to_lowercase().str.strip_chars('"')
        listed |= bim.select(pl.any_horizontal(blurred.is_in(strays))).to_series()
    return listed.to_numpy()
