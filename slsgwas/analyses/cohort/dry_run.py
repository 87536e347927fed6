"""What a dry run does in place of QC, and the plan of reading a study."""

from dataclasses import replace

import numpy as np

from slsgwas.analyses.cohort import Filters
from slsgwas.analyses.cohort.filtering import QualityControl, quality_control
from slsgwas.analyses.cohort.loaded import LoadedStudy
from slsgwas.analyses.cohort.structure import Structure
from slsgwas.io.matrix import BYTES_PER_CELL
from slsgwas.runtime.context import Context
from slsgwas.runtime.estimate import Plan

MOST_GENOTYPES = 2**32  # that go through QC; beyond this, a sample of the variants does
RUN = 256  # neighbouring variants sampled together, since a disk reads ahead


def quick_control(
    study: LoadedStudy, filters: Filters, structure: Structure, context: Context
) -> QualityControl:
    """QC within seconds. In a large study only a sample of the variants is judged, and all stay."""
    count = study.variants.height
    stride = -(-study.samples.height * count // MOST_GENOTYPES)
    if stride == 1:
        return quality_control(study, filters, context, structure)
    sample = study.select(variants=np.flatnonzero(np.arange(count) // RUN % stride == 0))
    context.note(f"QC of 1 variant in {stride}, for the dry run:")
    checked = quality_control(sample, filters, context, structure)
    context.counts["variants"] = round(
        checked.study.variants.height / sample.variants.height * count
    )
    context.note(f"So about {context.counts['variants']:,} variants would pass.")
    return replace(checked, study=study.select(samples=study.places_of(checked.study)))


def reading(study: LoadedStudy, context: Context, components: object = False) -> Plan:
    """The plan of reading and filtering a study, and perhaps of finding its components."""
    fam, bim, genotypes = study.fileset.fam, study.fileset.bim, study.genotypes
    return Plan(
        samples=study.samples.height,
        variants=context.counts.get("variants", study.variants.height),
        variants_read=bim.height,
        held=BYTES_PER_CELL * fam.height * bim.height if study.continuous else genotypes.nbytes,
        components=bool(components),
        structure="structure_variants" in context.counts,
        mixed=any(map(context.counts.get, ["ancestry_components", "related_pairs"])),
    )
