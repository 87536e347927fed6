"""--dry-run: a command reads and checks its inputs as ever, and stops at its first long stage."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NoReturn, TypeVar

import numpy as np
import polars as pl

from slsgwas.data.loaded import LoadedStudy
from slsgwas.data.matrix import Matrix
from slsgwas.data.matrix_file import BYTES_PER_CELL
from slsgwas.model import ld
from slsgwas.model.stability import HALVES_AT_ONCE
from slsgwas.model.tuning import needs_folds
from slsgwas.runtime.budget import MB
from slsgwas.runtime.context import Context
from slsgwas.runtime.estimate import DryRunFinished, Estimate, Work
from slsgwas.settings.models import Network, Screening, Tuning
from slsgwas.settings.study import Filters
from slsgwas.steps.network import NetworkBuilder, cutoff, partner_ends
from slsgwas.steps.qc import QualityControl, quality_control

MOST_GENOTYPES = 2**32  # that go through QC; beyond this, a sample of the variants does
RUN = 256  # neighbouring variants sampled together, since a disk reads ahead
SAMPLED_PAIRS = 2000
Settings = TypeVar("Settings")


class DryRun:
    """Watches a command's stages, and ends it with an estimate."""

    def __init__(
        self, command: str, settings: Sequence[Any], values: Mapping[str, Any], context: Context
    ) -> None:
        self._command, self._settings, self._values = command, settings, values
        self._context = context
        self._short_stages = {"total", "load", "model", "prepare"}
        self._passing = 1.0  # the share of the study's variants that QC would keep
        self._components = command == "pca" or bool(values.get("pca_outliers"))
        self.study: LoadedStudy | None = None

    def before_stage(self, name: str) -> None:
        if name not in self._short_stages:
            self.finish()

    def filter(self, study: LoadedStudy, filters: Filters, pcs: Sequence[str]) -> QualityControl:
        """QC within seconds. Noise stands in for principal components, so that checks go on."""
        context, count = self._context, study.variants.height
        stride = -(-study.samples.height * count // MOST_GENOTYPES)
        if stride == 1:
            checked = quality_control(study, filters, context)
        else:
            sample = study.select(variants=np.flatnonzero(np.arange(count) // RUN % stride == 0))
            context.note(f"QC of 1 variant in {stride}, for the dry run:")
            checked = quality_control(sample, filters, context)
            self._passing = checked.study.variants.height / sample.variants.height
            kept = study.samples["ROW"].is_in(checked.study.samples["ROW"].implode()).to_numpy()
            checked = replace(checked, study=study.select(samples=np.flatnonzero(kept)))
            context.counts["variants"] = round(self._passing * count)
            context.note(f"So about {context.counts['variants']:,} variants would pass.")
            self._short_stages.discard("prepare")
        self.study = study = checked.study
        if not pcs:
            return checked
        self._components = True
        noise = np.random.default_rng(0).normal(size=(len(pcs), study.samples.height))
        covariates = pl.DataFrame([*study.covariates, *map(pl.Series, pcs, noise)])
        return replace(checked, study=replace(study, covariates=covariates))

    def finish(self) -> NoReturn:
        context = self._context
        context.before_stage = lambda name: None
        threads, works = context.executor.workers, self._works()
        edges = max(round(work.edges) for work in works)
        estimate = Estimate(
            edges if self._setting(Network) and self.study else None,
            round(max(work.memory(threads) for work in works) / MB),
            sum(work.seconds() for work in works),
            threads,
        )
        context.note("Dry run: the inputs pass their checks, and nothing was written. Estimates:")
        if estimate.edges is not None:
            context.note(f"  edges   {estimate.edges:,}")
        over = ", which is over the budget" * (estimate.memory_mb * MB > context.memory)
        context.note(f"  memory  {estimate.memory_mb:,} MB{over}")
        context.note(f"  time    {_duration(estimate.seconds)} at --threads {threads}")
        context.note(f"A matching request: {estimate.sbatch}")
        raise DryRunFinished(estimate, context.counts)

    def _setting(self, kind: type[Settings]) -> Settings | None:
        return next((each for each in self._settings if isinstance(each, kind)), None)

    def _works(self) -> list[Work]:
        """One for each simulated design, or else one for the study."""
        if self.study:
            return [self._with_fits(self._reading(self.study))]
        values = self._values
        designs = values.get("designs") or ([values] if "snps" in values else [])
        works = []
        for design in designs:
            n, p = design["samples"] * (2 if values.get("validation") else 1), design["snps"]
            held = n * p // 4 if design["predictors"] == "snp" else 4 * n * p
            works.append(self._with_fits(Work(samples=n, variants=p, variants_read=p, held=held)))
        return works or [Work()]

    def _reading(self, study: LoadedStudy) -> Work:
        fileset, variants = study.fileset, round(self._passing * study.variants.height)
        cells = fileset.fam.height * fileset.bim.height
        if isinstance(study.genotypes, Matrix):
            held = BYTES_PER_CELL * cells
        elif self._command in ("predict", "interact") or cells // 4 > self._context.memory // 2:
            held = 0  # only a model's variants are read, or the .bed streams
        else:
            held = cells // 4
        pairs = edges = 0.0
        if network := self._setting(Network):
            pairs, edges = _pairs_and_edges(study, network, self._context)
        return Work(
            samples=study.samples.height,
            variants=variants,
            variants_read=fileset.bim.height,
            held=held,
            pairs=pairs * self._passing**2,
            edges=edges * self._passing**2,
            screens=self._command == "screen",
            components=self._components,
        )

    def _with_fits(self, work: Work) -> Work:
        tuning, values = self._setting(Tuning), self._values
        sets = self._context.counts.get("sets_fitted", 1)
        if self._command == "stability":
            halves = 2 * values["pairs"]
            fits = halves / HALVES_AT_ONCE
            work, screens = replace(work, paths=HALVES_AT_ONCE, fits=fits), halves / 2
        elif tuning:
            screens = 1 if tuning.validation else 1 + tuning.folds
            paths = sum(
                len(tuning.shapes(name)) * (screens if needs_folds(tuning, name) else 1)
                for name in tuning.penalties
            )
            work = replace(work, paths=paths, fits=sets * values.get("replicates", 1))
            if "network" not in tuning.penalties:
                work = replace(work, pairs=0, edges=0)
        else:
            return work
        screening, share = self._setting(Screening), 1.0
        if screening and screening.active:
            share = min(max(screening.sizes, default=work.variants) / work.variants, 1)
            share = min(share, screening.screen_p or 1)
            work = replace(work, screens=screens, fits=work.fits * max(len(screening.sizes), 1))
            if not screening.screen_neighbours:
                work = replace(work, pairs=work.pairs * share, edges=work.edges * share)
        return replace(work, fitted=share * work.variants / sets)


def _pairs_and_edges(study: LoadedStudy, network: Network, context: Context) -> tuple[float, float]:
    """The pairs to test, and how many of them a random sample suggests are linked."""
    if network.network is not None:
        return 0, NetworkBuilder(study, network, context).among(study).n_edges
    study = study.select(variants=ld.genomic_order(study.variants))
    partners = partner_ends(study.variants, network) - np.arange(study.variants.height) - 1
    if not len(anchors := np.flatnonzero(partners)):
        return 0, 0
    # Near pairs hold most edges, so distances are drawn log-uniformly and weighted back.
    rng = np.random.default_rng(0)
    left = np.sort(rng.choice(anchors, SAMPLED_PAIRS))
    span = np.log1p(partners[left])
    steps = np.minimum(np.exp(span * rng.random(SAMPLED_PAIRS)).astype(int), partners[left])
    r = ld.correlations(study.genotypes, left, left + steps)
    linked = abs(r) > cutoff(study.samples.height, network)
    return float(partners.sum()), len(anchors) * np.mean(linked * span / np.log1p(1 / steps))


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"
