"""The sections that a prefix's runs allow, in reading order."""

from collections.abc import Iterator, Sequence

from slsgwas.analyses.subnetwork.targets import Target
from slsgwas.report import (
    Report,
    accuracy,
    association,
    interactions,
    quality,
    regions,
    selection,
    signals,
    simulation,
    structure,
    subnetworks,
    traits,
    tuning,
    validation,
)
from slsgwas.report.fitted import Fitted
from slsgwas.report.parts import Section, Table
from slsgwas.report.signals import Found
from slsgwas.report.sources import Sources

UNFILTERED = ("study", "traits", "predict")  # their records have no flow of QC


def leading_signals(sources: Sources) -> Found | None:
    """Those of the fit, or else of the screen."""
    return Found.of(sources.get("fit"), sources) or Found.of(sources.get("screen"), sources)


def sections(
    sources: Sources,
    lead: Found | None,
    fit: Fitted | None,
    targets: Sequence[Target],
    settings: Report,
) -> list[Section]:
    """The findings first, then the models, and last how the data were filtered."""
    found, tests = [], list(_single_markers(sources, lead, fit))
    if source := sources.get("traits"):
        found += traits.sections(source)
    if lead:
        own = fit if fit and fit.source is lead.source else None
        drawn, names = regions.section(lead, own, settings.n_regions)
        found += [signals.section(lead, names), *tests[:1], drawn]
        del tests[:1]
    if source := lead.source if lead else fit.source if fit else None:
        found.append(structure.section(source, settings.sample_ids))
    if fit and fit.source.wrote("holdout.tsv"):
        found.append(validation.holdout_section(fit))
    if source := sources.get("predict"):
        found.append(accuracy.section(source))
    if fit:
        found += [selection.models_section(fit), selection.loci_section(fit)]
    found += tests
    if fit:
        found += [
            selection.comparison_section(fit),
            subnetworks.section(fit, targets, settings),
            tuning.section(fit),
        ]
    if source := sources.get("stability"):
        found.append(validation.stability_section(source))
    if source := sources.get("interact"):
        found.append(interactions.section(source))
    if source := sources.get("pathways"):
        table = Table("pathways", "Gene sets", source.table("pathways.tsv"), "pathways.tsv")
        found.append(Section("Pathways", source, tables=[table]))
    if source := sources.get("study"):
        found.append(simulation.section(source))
    found += _quality(sources, settings.sample_ids)
    return [each for each in found if each.charts or each.tables or each.notes]


def _quality(sources: Sources, ids: bool) -> Iterator[Section]:
    """Each command filters for itself, so `qc` has a flow of its own unless the counts agree."""
    main, qc = sources.main, sources.get("qc")
    if main.command in UNFILTERED:
        main, qc = qc or main, None
    same = qc and not sources.caveats(qc) and quality.flow(qc).equals(quality.flow(main))
    if qc and same and qc.counts.get("cases") == main.counts.get("cases"):
        main, qc = qc, None
    if main.command not in UNFILTERED:
        yield quality.flow_section(main, "qc-flow", "Quality control", ids)
    if qc:
        yield quality.flow_section(qc, "qc-run-flow", "Quality control by qc", ids)
    if source := sources.get("pca"):
        yield quality.pca_section(source, ids)


def _single_markers(sources: Sources, lead: Found | None, fit: Fitted | None) -> Iterator[Section]:
    """Findings are marked only on tests of the same samples, variants and covariates."""
    screen = sources.get("screen")
    if screen and not (fit and sources.caveats(screen)):
        yield association.section(screen, lead, fit)
    elif fit:
        yield association.section(fit.source, Found.of(fit.source, sources), fit)
        if screen:
            yield association.section(screen, Found.of(screen, sources), None, "screen-")
