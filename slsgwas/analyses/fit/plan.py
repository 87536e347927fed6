"""What the paths of a fit add to a dry run's plan."""

from dataclasses import replace

from slsgwas.analyses.fit import Screening, Tuning
from slsgwas.runtime.estimate import Plan


def with_paths(plan: Plan, tuning: Tuning, fits: float = 1) -> Plan:
    """The plan with this many tuned fits of all its variants."""
    sets = 1 if tuning.validation else 1 + tuning.folds
    paths = sum(
        len(tuning.shapes(name)) * (sets if tuning.needs_folds(name) else 1)
        for name in tuning.penalties
    )
    if "network" not in tuning.penalties:
        plan = replace(plan, pairs=0, edges=0)
    return replace(plan, paths=paths, fits=fits, fitted=plan.variants)


def with_screening(plan: Plan, screening: Screening, screens: float) -> Plan:
    """The plan with its fits cut down to screened variants, after this many screens."""
    if not screening.active:
        return plan
    share = min(
        max(screening.sizes, default=plan.variants) / plan.variants, screening.screen_p or 1
    )
    if not screening.screen_neighbours:
        plan = replace(plan, pairs=plan.pairs * share, edges=(plan.edges or 0) * share)
    fits = plan.fits * max(len(screening.sizes), 1)
    return replace(plan, screens=screens, fits=fits, fitted=share * plan.variants)
