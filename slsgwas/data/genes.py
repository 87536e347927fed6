"""Which variants belong to which genes and gene sets."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl

from slsgwas.arrays import Bools, Ints

PSEUDOAUTOSOMAL = ("XY", "PAR1", "PAR2")
ENSEMBL_VERSION = r"^(ENS[A-Z]*G\d+)\.\d+(?:_\w+)?$"


@dataclass(frozen=True)
class GeneMap:
    """Gene ranges, and the gene sets in use."""

    # GENE, ALIAS (a stable ID, or null), CHROM, START and END: 1-based, both ends and the flank
    # included. Without the last three, each gene is the matrix column of its name.
    ranges: pl.DataFrame
    sets: Mapping[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of_columns(cls, names: pl.Series) -> Self:
        """The map of an expression matrix, whose columns are genes."""
        return cls(names.to_frame("GENE").with_columns(ALIAS=stable_id(pl.col("GENE"))))

    def annotate(self, variants: pl.DataFrame) -> pl.Series:
        """GENE: each variant's genes as a sorted comma list, or null."""
        places, rows = self._pairs(variants)
        found = pl.DataFrame({"row": rows, "GENE": as_listed(self.ranges["GENE"]).gather(places)})
        alone = np.bincount(rows)[rows] == 1  # most are, and lists are slow to make
        lists = found.filter(~alone).unique().sort("GENE").group_by("row").agg("GENE")
        lists = pl.concat([found.filter(alone), lists.with_columns(pl.col("GENE").list.join(","))])
        names = pl.repeat(None, variants.height, dtype=pl.String, eager=True).alias("GENE")
        return names.scatter(lists["row"], lists["GENE"]) if lists.height else names

    def known(self, names: list[str]) -> pl.Series:
        """Which names are a gene's name or ID."""
        found = self._find(names)["name"].implode()
        return pl.Series(names, dtype=pl.String).is_in(found)

    def spellings(self, names: list[str]) -> dict[str, str]:
        """The gene that each name is in another letter case, where there is just one."""
        genes = self.ranges.select(pl.col("GENE").unique())
        folded = genes.select(pl.col("GENE").str.to_lowercase().alias("folded"), "GENE")
        by_folded = dict(folded.unique("folded", keep="none").rows())
        return {name: by_folded[name.lower()] for name in names if name.lower() in by_folded}

    def in_any_set(self, variants: pl.DataFrame) -> Bools:
        """Which variants lie in a gene of the sets."""
        inside = np.zeros(variants.height, np.bool_)
        inside[self._set_pairs(variants)["row"].to_numpy()] = True
        return inside

    def members(self, variants: pl.DataFrame) -> Iterator[tuple[Ints, int]]:
        """For each set, its variants' rows in rising order, and how many genes hold them."""
        pairs = self._set_pairs(variants).group_by("name").agg("row")
        by_name = {name: np.array(rows) for name, rows in pairs.rows()}
        for names in self.sets.values():
            parts = [by_name[name] for name in names if name in by_name]
            yield np.unique(np.concatenate([np.empty(0, np.int64), *parts])), len(parts)

    def all_members(self, variants: pl.DataFrame) -> tuple[list[Ints], dict[str, Ints]]:
        """The rows of each gene with variants, along the genome, and each set's places in those."""
        places, rows = self._pairs(variants)
        pairs = pl.DataFrame({"GENE": self.ranges["GENE"].gather(places), "row": rows})
        genes = pairs.group_by("GENE").agg(pl.col("row").unique().sort())
        genes = genes.sort(pl.col("row").list.first(), "GENE").with_row_index("gene")
        named = self._find(list({name for names in self.sets.values() for name in names}))
        named = named.with_columns(self.ranges["GENE"].gather(named["place"])).join(
            genes, on="GENE"
        )
        by_name = dict(named.group_by("name").agg("gene").rows())
        sets = {
            key: np.unique([g for name in names for g in by_name.get(name, [])])
            for key, names in self.sets.items()
        }
        return [each.to_numpy() for each in genes["row"]], sets

    def _set_pairs(self, variants: pl.DataFrame) -> pl.DataFrame:
        """The `row` of each variant in each gene of the sets, by the `name` that they give it."""
        found = self._find(list({name for names in self.sets.values() for name in names}))
        places, rows = self._pairs(variants, found["place"])
        return pl.DataFrame({"name": found["name"].gather(places), "row": rows})

    def _find(self, names: list[str]) -> pl.DataFrame:
        """The `place` in `ranges` of each range of each `name`."""
        asked = pl.DataFrame({"name": names}, {"name": pl.String})
        ranges = self.ranges.with_row_index("place")
        by_name = asked.join(ranges, left_on="name", right_on="GENE")
        by_id = asked.with_columns(ALIAS=stable_id(pl.col("name"))).join(ranges, on="ALIAS")
        return pl.concat(each.select("name", "place") for each in (by_name, by_id)).unique()

    def _pairs(self, variants: pl.DataFrame, among: pl.Series | None = None) -> tuple[Ints, Ints]:
        """Every variant in a range: the range's place among those rows, and the variant's row."""
        ranges = self.ranges if among is None else self.ranges[among]
        if "CHROM" not in ranges:
            columns = variants.select(GENE="ID").with_row_index("row")
            found = ranges.with_row_index("place").join(columns, on="GENE")
            return found["place"].to_numpy(), found["row"].to_numpy().astype(np.int64)
        numbers = {name: i for i, name in enumerate(self.ranges["CHROM"].unique())}
        if "X" in numbers:  # most annotations keep pseudoautosomal genes on X
            numbers = dict.fromkeys(PSEUDOAUTOSOMAL, numbers["X"]) | numbers

        def along_genome(table: pl.DataFrame, column: str) -> Ints:
            chromosome = pl.col("CHROM").replace_strict(numbers, default=-1, return_dtype=pl.Int64)
            return table.select(chromosome * 2**44 + pl.col(column)).to_series().to_numpy()

        positions = along_genome(variants, "POS")
        order = np.argsort(positions, kind="stable")
        positions = positions[order]
        first = positions.searchsorted(along_genome(ranges, "START"), "left")
        sizes = positions.searchsorted(along_genome(ranges, "END"), "right") - first
        places = np.repeat(np.arange(len(sizes)), sizes)
        return places, order[np.arange(len(places)) + (first - (sizes.cumsum() - sizes))[places]]


def stable_id(names: pl.Expr) -> pl.Expr:
    """Gene IDs without Ensembl's prefix and version, which change between releases."""
    return names.str.strip_prefix("gene:").str.replace(ENSEMBL_VERSION, "${1}")


def as_listed(names: pl.Series) -> pl.Series:
    """Names as a comma list holds them: a comma inside one is written %2C, as in GFF3."""
    return names.str.replace_all(",", "%2C", literal=True)


def all_genes(lists: pl.Expr) -> pl.Expr:
    """In an aggregation, the genes of a group's comma lists as one such list, or null."""
    names = lists.drop_nulls().str.join(",").str.split(",").list.unique().list.sort()
    return names.list.join(",").replace("", None)
