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
    unnamed_ids,
)
from slsgwas.io.text import read_text
from slsgwas.runtime.context import Context

VARIANT_ID_NAMES = ("ID", "SNP", "RSID", "SNP_ID", "SNPID", "VARIANT_ID", "MARKERID")


def read_sample_list(
    path: Path,
    fam: pl.DataFrame,
    context: Context,
    id_column: str | None = None,
    needed: bool = True,
) -> Bools:
    """Which samples a list names. Without a header, a line is an IID, or starts FID IID.

    A list that is not `needed` may name only other samples.
    """
    layout = find_layout(read_text(path, context.memory), known_names(id_column), path)
    rows = layout.columns({str(i): i for i in range(max(layout.width, 2))}, 1)
    # The first line of a list may be an ungenotyped sample, so it takes words above numbers
    # to show a header, and rows that are not all FID and IID.
    numeric = layout.width > 1 and any(mostly_numbers(x) for x in rows[:, :-1] if x.count() > 1)
    pairs = count_matches(rows, ["0", "1"], fam)
    titled = pairs >= (rows["LINE"] > layout.line).sum()
    if layout.named or (numeric and not titled and starts_with_header(layout, fam)):
        ids = id_columns(rows := layout.table(), fam, id_column, path)
    else:
        places, ids = unnamed_ids(layout.width > 1 or pairs > 0, id_column)
        rows = rows.rename({str(place): name for name, place in places.items()})
    listed = np.zeros(fam.height, dtype=bool)
    listed[match_rows(rows, ids, fam, path, context, needed and rows.height > 0)["sample"]] = True
    if not listed.any():
        context.note(f"{path} lists none of the genotyped samples.")
    return listed


def read_id_list(path: Path, memory: int | None = None) -> list[str]:
    """The IDs in a table's ID column or, as in PLINK, every word of a file without a header."""
    layout = find_layout(text := read_text(path, memory), VARIANT_ID_NAMES, path)
    if layout.named:
        ids = layout.table(
            [min(layout.names().keys() & VARIANT_ID_NAMES, key=VARIANT_ID_NAMES.index)]
        )
        return ids.to_series().drop_nulls().unique(maintain_order=True).to_list()
    # Commas occur inside IDs (1:5:A:C,G), so they divide only where most lines have one.
    text = text.replace(",", " ") if layout.separator == "," else text
    return list(dict.fromkeys(filter(None, (word.strip('",;') for word in text.split()))))


def listed_variants(ids: list[str], bim: pl.DataFrame) -> Bools:
    """Which variants the IDs name. One that names none as written may differ in case or quotes."""
    names = pl.col("ID", "FILE_ID")
    listed = bim.select(pl.any_horizontal(names.is_in(ids))).to_series()
    found = bim.select(names).filter(listed)
    if strays := [name.lower() for name in set(ids).difference(*(x.to_list() for x in found))]:
        blurred = names.str.to_lowercase().str.strip_chars('"')
        listed |= bim.select(pl.any_horizontal(blurred.is_in(strays))).to_series()
    return listed.to_numpy()
