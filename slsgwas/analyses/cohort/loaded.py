"""A study that remembers its files, and why each absent sample and variant left."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import polars as pl

from slsgwas.arrays import Bools, Ints
from slsgwas.data.study import Study
from slsgwas.errors import InputError
from slsgwas.io.fileset import Fileset
from slsgwas.io.tables import SampleTable
from slsgwas.runtime.context import Context

Axis = Literal["samples", "variants"]

# Every STATUS but "pass": how the log describes it, and the way out if it leaves nothing.
REASONS = {
    "keep": ("not in --keep", "Check the list."),
    "remove": ("in --remove", "Check the list."),
    "no_trait": ("without a trait value", "Check --pheno and --pheno-name."),
    "no_covariate": ("lacking a covariate", "Choose fewer with --covar-name, or drop --sex."),
    "mind": ("failing --mind", "Raise --mind; 1 switches it off."),
    "sex": ("failing --check-sex", "Check the .fam's sex: 1 is male and 2 female."),
    "pca_outlier": ("failing --pca-outliers", "Raise --outlier-sd."),
    "holdout": ("set aside by --holdout", "Lower --holdout."),
    "chr": ("outside --chr", "Check --chr."),
    "extract": ("not in --extract", "Check the list."),
    "exclude": ("in --exclude", "Check the list."),
    "gene_set": ("outside --gene-set", "Check --gene-set, --genes and --gene-flank-kb."),
    "y_or_mt": ("on Y or MT", "If the species is not human, give --chr-set N."),
    "negative_position": ("with a negative position", "Write 0 for an unknown position."),
    "trait_or_covariate": (
        "named like the trait or a covariate",
        "Choose fewer with --covar-name.",
    ),
    "geno": ("failing --geno", "Raise --geno; 1 switches it off."),
    "info": ("failing --min-info", "Lower --min-info; 0 switches it off."),
    "test_missing": ("failing --test-missing", "Lower --test-missing; 0 switches it off."),
    "hwe": ("failing --hwe", "Lower --hwe; 0 switches it off."),
    "maf": ("failing --maf", "Lower --maf; 0 switches it off."),
}


@dataclass(frozen=True)
class LoadedStudy(Study):
    """`samples` and `variants` also have ROW: their row in the fileset's `fam` and `bim`."""

    fileset: Fileset
    # The --pheno and --covar tables, aligned to the fileset's samples.
    tables: tuple[SampleTable, ...]
    # For each axis, the ROW numbers that left for each reason.
    removed: Mapping[Axis, Mapping[str, pl.Series]]
    # With --pcs: ID CHROM POS A1 A2 MEAN PC1 PC2…, where covariate PCk is the sum over these
    # variants of its loading × (copies of A1 − MEAN), and a missing call adds nothing.
    # A component that rests on a few samples has loadings of 0.
    loadings: pl.DataFrame | None = None
    # The covariates that no flag or file has declared to be numbers or levels.
    untyped: tuple[str, ...] = ()

    def without(self, axis: Axis, failing: Mapping[str, Bools], context: Context) -> Self:
        """The study less the failing rows, each logged and counted under its first reason."""
        rows = getattr(self, axis)["ROW"]
        staying = np.ones(len(rows), np.bool_)
        removed = dict(self.removed[axis])
        for reason, fails in failing.items():
            leaving = np.flatnonzero(fails & staying)
            context.counts[f"{axis}_removed_{reason}"] = len(leaving)
            if not len(leaving):
                continue
            description, way_out = REASONS[reason]
            staying[leaving] = False
            if not staying.any():
                raise InputError(
                    f"No {axis} are left after removing the {len(leaving):,} {description}.\n"
                    + way_out
                )
            context.note(f"Removed {axis} {description}: {len(leaving):,}.")
            removed[reason] = rows.gather(leaving)
        if staying.all():
            return self
        study = self.select(**{axis: np.flatnonzero(staying)})
        return replace(study, removed={**self.removed, axis: removed})

    def places_of(self, other: Study) -> Ints:
        """The rows of this study's samples that another study of the same fileset has too."""
        return np.flatnonzero(np.isin(self.samples["ROW"], other.samples["ROW"]))

    def status(self, axis: Axis) -> pl.Series:
        """For every row of the fileset, the reason for its removal, or else `pass`."""
        table = self.fileset.fam if axis == "samples" else self.fileset.bim
        codes = np.zeros(table.height, np.uint32)
        for code, rows in enumerate(self.removed[axis].values(), 1):
            codes[rows.to_numpy()] = code
        return pl.Series("STATUS", ["pass", *self.removed[axis]]).gather(codes)
