"""The sections that a prefix's runs allow, in reading order."""

from collections.abc import Iterator, Sequence

from slsgwas.analyses.subnetwork.targets import Target
from slsgwas.report import (
    Report,
    association,
    interactions,
    quality,
    selection,
    simulation,
    subnetworks,
    tuning,
    validation,
)
from slsgwas.report.fitted import Fitted
from slsgwas.report.parts import Section, Table
from slsgwas.report.sources import Sources


def sections(
    sources: Sources, fit: Fitted | None, targets: Sequence[Target], settings: Report
) -> list[Section]:
    found = [selection.models_section(fit)] if fit else []
    found += [*_quality(sources, fit, settings.sample_ids), *_single_markers(sources, fit)]
    if fit:
        found += [
            selection.loci_section(fit),
            selection.comparison_section(fit),
            subnetworks.section(fit, targets, settings),
            tuning.section(fit),
        ]
        if fit.source.wrote("holdout.tsv"):
            found.append(validation.holdout_section(fit))
    if source := sources.get("stability"):
        found.append(validation.stability_section(source))
    if source := sources.get("interact"):
        found.append(interactions.section(source))
    if source := sources.get("pathways"):
        table = Table("pathways", "Gene sets", source.table("pathways.tsv"), "pathways.tsv")
        found.append(Section("Pathways", source, tables=[table]))
    if source := sources.get("study"):
        found.append(simulation.section(source))
    return [each for each in found if each.charts or each.tables or each.notes]


def _quality(sources: Sources, fit: Fitted | None, ids: bool) -> Iterator[Section]:
    """Each command filters for itself, so `qc` has a flow of its own unless the counts agree."""
    main, qc = sources.main, sources.get("qc")
    same = qc and not sources.caveats(qc) and quality.flow(qc).equals(quality.flow(main))
    if qc and same and qc.counts.get("cases") == main.counts.get("cases"):
        main, qc = qc, None
    if main.command != "study":
        yield quality.flow_section(main, "qc-flow", "Quality control", ids)
    if qc:
        yield quality.flow_section(qc, "qc-run-flow", "Quality control by qc", ids)
    if source := sources.get("pca"):
        yield quality.pca_section(source, ids)
    if fit and fit.source.wrote("fitted-pcs.tsv"):
        yield quality.fitted_components(fit.source, fit.saved.binary, ids)


def _single_markers(sources: Sources, fit: Fitted | None) -> Iterator[Section]:
    """A selection is marked only on tests of the same samples, variants and covariates."""
    screen = sources.get("screen")
    if screen and not (fit and sources.caveats(screen)):
        yield association.section(screen, fit)
    elif fit:
        yield association.section(fit.source, fit)
        if screen:
            yield association.section(screen, None, "screen-")
