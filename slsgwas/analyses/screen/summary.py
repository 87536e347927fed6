"""The signals, as the closing lines of a log."""

from collections.abc import Iterator

import polars as pl

from slsgwas.analyses.result import aligned

SHOWN = 10


def signal_lines(signals: pl.DataFrame) -> Iterator[str]:
    """The strongest signals, each with its possible echoes below it."""
    if signals.is_empty():
        return
    ordered = signals.sort(pl.coalesce("NEAR", "SIGNAL"), "SIGNAL").head(SHOWN)
    yield ""
    yield from aligned(
        [
            {
                "signal": f"{row['SIGNAL']}"
                + (f" (echo of {row['NEAR']}?)" if row["NEAR"] else ""),
                "lead": row["ID"],
                "position": "{CHROM}:{POS}".format(**row),
                "p": f"{row['P_JOINT']:.2g}",
                "set": f"{row['SET_SIZE']:,}",
                **({"genes": row["GENES"][:30]} if row["GENES"] else {}),
            }
            for row in ordered.iter_rows(named=True)
        ]
    )
    yield ""
