"""Edge lists: the network as a table."""

from pathlib import Path

import numpy as np
import polars as pl

from slsgwas.arrays import Floats
from slsgwas.data.variants import Edges
from slsgwas.errors import InputError
from slsgwas.io.layout import find_layout
from slsgwas.io.numbers import Column, parse_numbers
from slsgwas.io.text import read_text, refuse_rows, without_quotes
from slsgwas.runtime.context import Context

COLUMNS = ["ID_A", "ID_B", "R", "WEIGHT", "A1_A", "A1_B"]


def edge_table(variants: pl.DataFrame, edges: Edges, weights: Floats) -> pl.DataFrame:
    """The table of edges whose values are r."""
    a, b = (variants.select("ID", "A1")[rows] for rows in (edges.left, edges.right))
    columns = [a["ID"], b["ID"], edges.values, weights, a["A1"], b["A1"]]
    return pl.DataFrame(dict(zip(COLUMNS, columns, strict=True)))


def read_edges(path: Path, variants: pl.DataFrame, context: Context) -> tuple[Edges, str | None]:
    """The sorted edges between these variants, and the column that their values come from.

    That is WEIGHT, R, or None for a bare list of pairs. Signs follow the variants' A1.
    """
    layout = find_layout(read_text(path, context.memory), COLUMNS, path)
    found = layout.names().keys() & COLUMNS if layout.named else set()
    if not {"ID_A", "ID_B"} <= found or ("A1_A" in found) != ("A1_B" in found):
        raise InputError(
            f"{path} needs the columns ID_A and ID_B, and both or neither of A1_A and A1_B."
        )
    table = layout.table(found)
    lines = table["LINE"].to_numpy()

    def refuse(odd: pl.Expr, cause: str) -> None:
        refuse_rows(table, odd, "the edge from {ID_A} to {ID_B} " + cause, path)

    refuse_rows(table, table["ID_A"].is_null() | table["ID_B"].is_null(), "it lacks an ID", path)
    source = next((name for name in ("WEIGHT", "R") if name in table), None)
    values = parse_numbers(Column(table[source], lines, path, layout.marks)) if source else 1.0
    table = table.with_columns(value=values)
    refuse(pl.col("value").is_nan(), f"has no {source}")
    largest = 1 + 1e-6 if source == "R" else 1e6
    refuse(pl.col("value").abs() > largest, f"has {source} beyond ±{largest:.0f}")

    listed, names = table, _names(variants)
    for end in "AB":
        table = table.join(
            names.rename(lambda name: f"{name}{end}"),  # noqa: B023
            on=f"ID_{end}",
            maintain_order="left",
        )
        if f"A1_{end}" in table:
            allele = pl.col(f"A1_{end}").str.to_uppercase()
            same, other = (allele.eq_missing(pl.col(f"{x}{end}")) for x in ("first", "second"))
            refuse(~same & ~other, f"has an A1_{end} that the .bim does not have")
            table = table.with_columns(
                value=pl.when(same).then("value").otherwise(-pl.col("value"))
            )
    if listed.height and not table.height:
        raise InputError(
            f"No edge in {path} joins two analysed SNPs.\nIt starts with {listed['ID_A'][0]} and "
            f"{listed['ID_B'][0]}; the .bim has {', '.join(variants['ID'].head(3))}."
        )
    if skipped := listed.height - table.height:
        context.note(f"{path}: {skipped:,} edges name a SNP that is not analysed, and are skipped.")

    # A SNP's edge to itself adds nothing to the penalty, and a pair may be listed both ways.
    table = table.filter(pl.col("rowA") != pl.col("rowB")).with_columns(
        left=pl.min_horizontal("rowA", "rowB"), right=pl.max_horizontal("rowA", "rowB")
    )
    table = table.sort("left", "right", maintain_order=True)
    repeated = ((pl.col("left").diff() == 0) & (pl.col("right").diff() == 0)).fill_null(False)
    conflicts = repeated & (pl.col("value").diff().abs() > 1e-6)
    refuse(conflicts, f"is also on an earlier line, with another {source or 'pair of alleles'}")
    left, right, value = table.filter(~repeated).select("left", "right", "value")
    return Edges(left.to_numpy(), right.to_numpy(), value.to_numpy().astype(np.float32)), source


def _names(variants: pl.DataFrame) -> pl.DataFrame:
    """Each variant's row and alleles by name.

    A name made from swapped alleles counts too, and so does one that lost its quotes in reading.
    """
    own = variants.select(
        ID_="ID",
        row=pl.int_range(pl.len(), dtype=pl.Int32),
        first=pl.col("A1").str.to_uppercase(),
        second=pl.col("A2").str.to_uppercase(),
    )
    made, swapped = (
        variants.select(pl.concat_str("CHROM", "POS", *alleles, separator=":")).to_series()
        for alleles in (("A2", "A1"), ("A1", "A2"))
    )
    aliases = own.with_columns(ID_=swapped).filter(variants["ID"] == made)
    quoted = own.filter(pl.col("ID_").str.starts_with('"'))
    unquoted = quoted.with_columns(without_quotes(pl.col("ID_")))
    return pl.concat([own, aliases, unquoted]).unique("ID_", keep="first")
