"""Ancestry, relatives and families, from the genotypes and the FIDs alone."""

import copy
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from slsgwas.analyses.cohort import Filters, Pruning
from slsgwas.analyses.cohort.components import Components, components_of, minor_frequencies
from slsgwas.analyses.cohort.loaded import LoadedStudy
from slsgwas.arrays import Floats, Ints
from slsgwas.data.predictors import Predictors
from slsgwas.data.study import Study, canonical_order, group_numbers
from slsgwas.data.variants import CONTINUOUS, genomic_order, window_ends
from slsgwas.genetics import ancestry, qc, relatives
from slsgwas.genetics.relatives import NO_RELATIVES, Relatives
from slsgwas.io.inputs import Inputs
from slsgwas.runtime.context import Context

FEWEST_SNPS = 500  # pruned ones, to tell ancestry from LD
SHORT_REGION, MOST_IN_SHORT_REGION = 10_000_000, 1500  # base pairs, and the pruned SNPs they hold
FEWEST_FAMILIES = 20
FEWEST_UNRELATED = 50
LEAST_INBREEDING = 0.02  # below this mean F, the plain test of HWE is right
MOST_IN_DRY_RUN = 2**32  # genotypes
MOST_RELATED_IN_DRY_RUN = 20_000  # samples


class Panel(NamedTuple):
    """Common, well-called, pruned autosomal SNPs of the whole fileset."""

    study: Study
    predictors: Predictors
    genome_wide: bool  # enough to show ancestry and relatives


def whole_genome(study: LoadedStudy) -> LoadedStudy:
    """The study's samples at every placed autosomal variant of its fileset."""
    fileset = study.fileset
    whole = replace(
        study,
        genotypes=fileset.genotypes.select(samples=study.samples["ROW"].to_numpy()),
        variants=fileset.bim.with_row_index("ROW").select(study.variants.columns),
    )
    wanted = fileset.bim.select(
        pl.col("KIND").is_in(["autosome", CONTINUOUS]) & (pl.col("POS") >= 0)
    )
    return whole.select(variants=np.flatnonzero(wanted.to_series()))


class Structure:
    """What a study's genotypes say about its samples. Each part is found, and logged, on first use.

    A method that takes a study answers for that study's samples, in their order.
    """

    def __init__(
        self, study: LoadedStudy, inputs: Inputs, filters: Filters, context: Context
    ) -> None:
        self.enabled, self._context = inputs.structure == "auto", context
        self._told: tuple[tuple[tuple[str, ...], dict[str, int]], ...] = ()
        if self.enabled and filters.mind < 1:
            missing = study.genotypes.sample_missing(context.pool) / study.variants.height
            study = study.select(samples=np.flatnonzero(~qc.above(missing, filters.mind)))
        self._study = study.select(samples=canonical_order(study.samples))
        sizes = np.bincount(group_numbers(study.samples["FID"]))
        self.fids_are_families = (
            len(sizes) >= FEWEST_FAMILIES and 1 < sizes.max() <= sizes.sum() / 4
        )

    def report_to(self, context: Context) -> None:
        """Log and count in this run from now on, beginning with what is already known."""
        self._context = context
        for lines, counts in self._told:
            context.note(*lines)
            context.counts |= counts

    def _tell(self, *lines: str, **counts: int) -> None:
        self._told += ((lines, counts),)
        self._context.note(*lines)
        self._context.counts |= counts

    def among(self, study: Study) -> Structure:
        """The structure of fewer samples, whose components owe nothing to the others."""
        places, part = self._study.places_of(study), copy.copy(self)
        part._study = self._study.select(samples=places)
        part._relatives = self.relatives(part._study)
        if panel := self._panel:
            pruned = panel.study.select(samples=places)
            part._panel = panel._replace(
                study=pruned, predictors=pruned.genotypes.standardised(self._context.pool)
            )
        return part

    def _places(self, study: Study) -> Ints:
        """Each of a study's samples' place among this structure's, or -1."""
        places = np.full(self._study.fileset.fam.height, -1)
        places[self._study.samples["ROW"].to_numpy()] = np.arange(self._study.samples.height)
        found: Ints = places[study.samples["ROW"].to_numpy()]
        return found

    @cached_property
    def _panel(self) -> Panel | None:
        if not self.enabled or self._study.samples.height < 3:
            return None
        context, study = self._context, whole_genome(self._study)
        if not (count := study.variants.height):
            return None
        with context.stage("structure"):
            if study.continuous:
                study = study.select(
                    variants=np.arange(0, count, -(-count // relatives.MOST_COLUMNS))
                )
                return Panel(study, study.genotypes.standardised(context.pool), False)
            stride = -(-count * study.samples.height // MOST_IN_DRY_RUN) if context.dry_run else 1
            study = study.select(variants=genomic_order(study.variants)[::stride])
            minor, missing = minor_frequencies(study.calls, context.pool)
            minor[qc.below(minor, Filters.maf) | qc.above(missing, Filters.geno)] = 0
            ends = window_ends(study.variants, Pruning.prune_kb)
            kept = ancestry.prune(study.calls, minor, ends, Pruning.prune_r2, context.pool)
            if not len(kept):
                return None
            variants = (study := study.select(variants=kept)).variants
            span = (
                np.ptp(variants["POS"].to_numpy()) if variants["CHROM"].n_unique() == 1 else np.inf
            )
            short = 0 < span < SHORT_REGION and len(kept) < MOST_IN_SHORT_REGION
            self._tell(structure_variants=len(kept))
            return Panel(
                study,
                study.genotypes.standardised(context.pool),
                len(kept) >= FEWEST_SNPS and not short,
            )

    @property
    def controlled(self) -> bool:
        """Whether ancestry could be looked for."""
        return bool(self._panel and self._panel.genome_wide)

    @cached_property
    def _relatives(self) -> Relatives:
        panel, context = self._panel, self._context
        if panel is None:
            return NO_RELATIVES
        if context.dry_run and panel.predictors.n_samples > MOST_RELATED_IN_DRY_RUN:
            self._tell("Relatives: not sought in this dry run, so families may pass for ancestry.")
            return NO_RELATIVES
        with context.stage("relatives"):
            if panel.study.continuous:
                found = relatives.find_duplicates(panel.predictors, context.pool)
            else:
                lowest = relatives.SECOND_DEGREE if panel.genome_wide else relatives.IDENTICAL
                found = relatives.find_relatives(
                    panel.study.calls, panel.predictors, lowest, context.pool
                )
        duplicates = int((found.kinship > relatives.DUPLICATE).sum())
        self._tell(
            _describe(found, duplicates), related_pairs=len(found.pairs), duplicate_pairs=duplicates
        )
        return found

    def relatives(self, study: Study) -> Relatives:
        """The related pairs among a study's samples."""
        found, places = self._relatives, self._places(study)
        own = np.full(self._study.samples.height + 1, -1)  # the last entry takes absent samples
        own[places] = np.arange(len(places))
        inside = ((pairs := own[found.pairs]) >= 0).all(axis=1)
        return found._replace(pairs=pairs[inside], kinship=found.kinship[inside])

    def copies(self, study: Study) -> Ints:
        """The samples that are all but identical to an earlier one."""
        found = self.relatives(study)
        return np.unique(found.pairs[found.kinship > relatives.IDENTICAL].max(axis=1))

    def families(self, study: Study, *, tight: bool = False) -> Ints:
        """Family-like FIDs, joined by relatives into groups of at most a twentieth of the samples.

        `tight` families suit a shared environment: FIDs stay apart, and one link joins no two.
        """
        n = study.samples.height
        groups = group_numbers(study.samples["FID"]) if self.fids_are_families else np.arange(n)
        gather = relatives.cluster if tight else relatives.join
        return gather(groups, self.relatives(study), max(n // 20, min(n // 8, 10)))

    @cached_property
    def n_components(self) -> int:
        """How many principal components are ancestry."""
        panel, context = self._panel, self._context
        if not (panel and panel.genome_wide):
            if self.enabled:
                self._tell(
                    "Ancestry is uncontrolled: too few SNPs, or too short a region, to show it."
                )
            return 0
        predictors, pairs = panel.predictors, self._relatives.pairs
        with context.stage("structure"):
            # Siblings alone would make components.
            apart = np.flatnonzero(relatives.unrelated(n := predictors.n_samples, pairs))
            if max(FEWEST_UNRELATED, n / 5) <= len(apart) < n:
                predictors = panel.study.genotypes.select(samples=apart).standardised(context.pool)
            chromosomes = panel.study.variants["CHROM"].rle_id().to_numpy()
            inflations = ancestry.ancestry_inflations(predictors, chromosomes, context.pool)
        count = len(inflations)
        seen = f"in {panel.predictors.n_columns:,} pruned SNPs"
        self._tell(
            f"Ancestry: {count} component{'s' * (count > 1)} {seen}, with a mean chi-square of "
            f"up to {max(inflations):.3g}."
            if count
            else f"Ancestry: no component {seen}.",
            ancestry_components=count,
        )
        return count

    @cached_property
    def _components(self) -> Components:
        assert self._panel is not None
        with self._context.stage("pca"):
            return components_of(
                self._panel.study,
                self._panel.predictors,
                self.n_components,
                self._context.pool,
                exact=False,
            )

    def components(self, study: Study) -> Components:
        """The components that are ancestry. There must be some."""
        return self._components._replace(scores=self._components.scores[self._places(study)])

    def genome(self, study: Study) -> tuple[pl.DataFrame, Predictors] | None:
        """The pruned SNPs of the relationship matrix, if there is structure for it to model."""
        panel = self._panel
        if not (panel and panel.genome_wide and (self.n_components or len(self._relatives.pairs))):
            return None
        if np.array_equal(places := self._places(study), np.arange(panel.predictors.n_samples)):
            return panel.study.variants, panel.predictors
        return panel.study.variants, panel.study.genotypes.select(samples=places).standardised(
            self._context.pool
        )

    @cached_property
    def _inbreeding(self) -> tuple[Floats, Floats] | None:
        """Components × samples and each sample's F, unless neither lowers heterozygosity."""
        if (panel := self._panel) is None or panel.study.continuous:
            return None
        scores = np.empty((0, panel.predictors.n_samples))
        if panel.genome_wide and self.n_components:
            scores = self._components.scores.to_numpy().T
        inbred = qc.inbreeding(panel.study.calls, panel.predictors, scores, self._context.pool)
        # Among few SNPs, F is mostly those SNPs' own faults, and only inbred lines stand out.
        least = LEAST_INBREEDING if panel.genome_wide else 0.5
        return (scores, inbred) if len(scores) or inbred.mean() > least else None

    def hwe_p(self, study: Study) -> Floats | None:
        """Each variant's test of HWE given ancestry and inbreeding. None if there is neither."""
        if self._inbreeding is None:
            return None
        (scores, inbred), places = self._inbreeding, self._places(study)
        return qc.structured_hwe_p(
            study.calls, scores[:, places], inbred[places], self._context.pool
        )


def _describe(found: Relatives, duplicates: int) -> str:
    if found.bar > relatives.IDENTICAL:
        return "Relatives: too few SNPs or columns to find any, even duplicates."
    degree = "first" if found.bar == relatives.FIRST_DEGREE else "second"
    if found.bar >= relatives.DUPLICATE:
        return f"Relatives: these data can show only duplicates. Pairs of those: {duplicates:,}."
    among = f", with duplicates or twins in {duplicates:,}" * bool(duplicates)
    return f"Relatives: {len(found.pairs):,} pairs down to the {degree} degree{among}."
