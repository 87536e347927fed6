"""A study in memory: samples, variants, genotypes, trait and covariates, all aligned."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
import polars as pl

from slsgwas.arrays import Floats, Ints
from slsgwas.data.genes import GeneMap
from slsgwas.data.genotypes import Genotypes
from slsgwas.data.matrix import Matrix
from slsgwas.data.variants import CONTINUOUS, genomic_order
from slsgwas.errors import UsageError

MALE, FEMALE = 1, 2


@dataclass(frozen=True)
class Trait:
    """One value per sample. A binary trait is 1 for a case and 0 for a control."""

    name: str
    kind: Literal["binary", "quantitative"]
    values: Floats


@dataclass(frozen=True)
class Study:
    """The analysed samples and variants."""

    genotypes: Matrix
    # FID, IID (text) and SEX (1 male, 2 female, 0 unknown).
    samples: pl.DataFrame
    # ID (unique), CHROM (normalised), POS, A1, A2 and KIND (autosome, X, Y, MT or continuous).
    variants: pl.DataFrame
    # No value is missing. None where a command needs no trait and has none.
    trait: Trait | None
    # One Float64 or String column per covariate, before coding; no value is missing.
    covariates: pl.DataFrame
    genes: GeneMap | None = field(default=None, kw_only=True)

    def gene_names(self) -> pl.Series:
        """The column GENE: each variant's genes as a comma list. All null without a gene map."""
        if self.genes is None:
            return pl.repeat(None, self.variants.height, dtype=pl.String, eager=True).alias("GENE")
        return self.genes.annotate(self.variants)

    @property
    def continuous(self) -> bool:
        """Whether the variants are a matrix's columns, which have no alleles."""
        return (self.variants["KIND"].head(1) == CONTINUOUS).any()

    def rows_of(self, kind: str) -> Ints:
        """The variants of one KIND."""
        return np.flatnonzero((self.variants["KIND"] == kind).to_numpy())

    def ordered(self) -> Self:
        """The study in the order that fits use."""
        return self.select(
            samples=canonical_order(self.samples), variants=genomic_order(self.variants)
        )

    @property
    def calls(self) -> Genotypes:
        """The genotypes, for work that continuous predictors cannot stand in for."""
        if not isinstance(self.genotypes, Genotypes):
            raise UsageError("This needs genotypes. Give --bfile or another format, not --matrix.")
        return self.genotypes

    def select(self, *, samples: Ints | None = None, variants: Ints | None = None) -> Self:
        """The study restricted to these rows, in this order. Genotypes are not copied."""
        if variants is not None and np.array_equal(variants, np.arange(self.variants.height)):
            variants = None
        study = replace(self, genotypes=self.genotypes.select(samples=samples, variants=variants))
        if variants is not None:
            study = replace(study, variants=self.variants[variants])
        if samples is not None:
            study = replace(
                study,
                samples=self.samples[samples],
                trait=self.trait and replace(self.trait, values=self.trait.values[samples]),
                covariates=self.covariates[samples] if self.covariates.width else self.covariates,
            )
        return study


def canonical_order(samples: pl.DataFrame) -> Ints:
    """A shuffled order that depends on the IDs alone, so that the order of rows changes nothing."""
    by_id = samples.select(pl.arg_sort_by("IID", "FID")).to_series().to_numpy().astype(np.int64)
    order: Ints = np.random.default_rng(0).permutation(by_id)
    return order


def group_numbers(labels: pl.Series) -> Ints:
    """Groups numbered from 0 by first appearance. A sample without a label is on its own."""
    rows = labels.to_frame("label").with_row_index()
    first = (
        pl.when(pl.col("label").is_null()).then("index").otherwise(pl.min("index").over("label"))
    )
    return rows.select(first.rank("dense").cast(pl.Int64) - 1).to_series().to_numpy()
