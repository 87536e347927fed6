"""The gene columns of tables. A run without --genes gets none."""

import numpy as np
import polars as pl

from slsgwas.data.genes import PSEUDOAUTOSOMAL, GeneMap, as_listed
from slsgwas.data.study import Study

FURTHEST_GENE = 1_000_000  # base pairs


def with_genes(table: pl.DataFrame, study: Study) -> pl.DataFrame:
    """A table of SNPs, which has their ID, CHROM and POS, with the GENE of the study's map."""
    return table if study.genes is None else table.with_columns(study.genes.annotate(table))


def with_end_genes(edges: pl.DataFrame, variants: pl.DataFrame) -> pl.DataFrame:
    """An edge list with GENE_A and GENE_B, if the table of its variants has GENE."""
    if "GENE" not in variants:
        return edges
    for end in "AB":
        genes = variants.select(pl.col("ID", "GENE").name.suffix(f"_{end}"))
        edges = edges.join(genes, f"ID_{end}", "left", maintain_order="left")
    return edges


def genes_between(genes: GeneMap, chromosome: str, start: int, end: int) -> pl.DataFrame:
    """GENE, START and END of the ranges that reach into a stretch, in the order of their starts."""
    if "CHROM" not in genes.ranges:  # a matrix's columns
        return pl.DataFrame(schema={"GENE": pl.String, "START": pl.Int64, "END": pl.Int64})
    names = [chromosome, *["X"] * (chromosome in PSEUDOAUTOSOMAL)]
    found = genes.ranges.filter(
        pl.col("CHROM").is_in(names), pl.col("END") >= start, pl.col("START") <= end
    )
    return found.select(as_listed(found["GENE"]), "START", "END").sort("START", "END", "GENE")


def nearest_genes(study: Study) -> pl.Series:
    """NEAREST_GENE of each of a few variants: the one it lies deepest in, or closest to."""
    names: list[str | None] = [None] * study.variants.height
    for row, (chromosome, at) in enumerate(study.variants["CHROM", "POS"].rows()):
        if study.genes and at > 0:
            near = genes_between(study.genes, chromosome, at - FURTHEST_GENE, at + FURTHEST_GENE)
            distances = np.maximum(near["START"].to_numpy() - at, at - near["END"].to_numpy())
            names[row] = near["GENE"][int(distances.argmin())] if near.height else None
    return pl.Series("NEAREST_GENE", names, pl.String)
