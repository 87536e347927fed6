"""A study in memory: samples, variants, genotypes, trait and covariates, all aligned."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
import polars as pl

from slsgwas.arrays import Floats, Ints
from slsgwas.data.genes import GeneMap
from slsgwas.data.genotypes import Genotypes
from slsgwas.data.matrix import Matrix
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

    genotypes: Genotypes | Matrix
    # FID, IID (text) and SEX (1 male, 2 female, 0 unknown).
    samples: pl.DataFrame
    # ID (unique), CHROM (text, normalised), POS, A1, A2 and KIND ("autosome", "X", "Y" or "MT").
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
    def calls(self) -> Genotypes:
        """The genotypes, for work that continuous predictors cannot stand in for."""
        if isinstance(self.genotypes, Matrix):
            raise UsageError("This needs genotypes. Give --bfile or --pfile, not --matrix.")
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
