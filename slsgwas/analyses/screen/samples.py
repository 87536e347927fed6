"""What a summary and a report say about the analysed samples, without naming any."""

from typing import Any

import numpy as np
import polars as pl

from slsgwas.analyses.cohort.cohort import Cohort
from slsgwas.analyses.cohort.loaded import LoadedStudy
from slsgwas.analyses.cohort.structure import Structure
from slsgwas.arrays import Ints
from slsgwas.data.variants import SITE

DRAWN_COMPONENTS = 4


def cohort_record(cohort: Cohort, structure: Structure, n_pcs: int | None) -> dict[str, Any]:
    """The entry `cohort` of run.json. `n_pcs` is the number of components that was asked for.

    Pairs of relatives are counted by their kinship in hundredths, rounded down.
    """
    components = structure.n_components if n_pcs is None else n_pcs
    names, used = cohort.study.covariates.columns, {term.column for term in cohort.terms}
    relatives = structure.relatives(cohort.study)
    each = np.bincount(relatives.pairs.ravel(), minlength=cohort.study.samples.height)
    return {
        "trait": cohort.trait.name,
        "covariates": [name for name in names[: len(names) - components] if name in used],
        "components": components,
        "lowest_kinship": relatives.bar,
        "related_pairs": len(relatives.pairs),
        "pairs_by_kinship": _tally((100 * relatives.kinship).clip(0, 49).astype(np.int64)),
        "samples_by_relatives": _tally(each),
    }


def _tally(values: Ints) -> dict[str, int]:
    found, counts = np.unique(values, return_counts=True)
    return dict(zip(map(str, found.tolist()), counts.tolist(), strict=True))


def component_table(study: LoadedStudy) -> pl.DataFrame | None:
    """Each sample's FID, IID, TRAIT and components, if any components are covariates."""
    if study.loadings is None or not study.trait:
        return None
    samples = study.samples.select("FID", "IID", TRAIT=study.trait.values)
    return samples.hstack(study.covariates.select(study.loadings.drop(*SITE, "MEAN").columns))


def unnamed_components(components: pl.DataFrame, binary: bool) -> pl.DataFrame:
    """A `component_table` as dots to draw, with no IDs, no trait values and no order of the .fam.

    TRAIT is 1 for a case, or for a value above the median.
    """
    return plain_components(components, binary).drop("FID", "IID").sort(pl.exclude("TRAIT"))


def plain_components(components: pl.DataFrame, binary: bool) -> pl.DataFrame:
    """A `component_table` with a TRAIT of 0 or 1, and with PC1 to PC4 under those names."""
    trait = pl.col("TRAIT") > (0 if binary else pl.median("TRAIT"))
    scores = components.drop("FID", "IID", "TRAIT").get_columns()[:DRAWN_COMPONENTS]
    renamed = (column.alias(f"PC{number}") for number, column in enumerate(scores, 1))
    return components.select("FID", "IID", trait.cast(pl.Int64), *renamed)
