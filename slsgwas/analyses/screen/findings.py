"""A cohort's association tests and signals, which `screen`, `fit` and `pathways` share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from slsgwas.analyses.annotation import nearest_genes
from slsgwas.analyses.cohort.cohort import Cohort
from slsgwas.analyses.cohort.structure import Structure
from slsgwas.analyses.network import Network
from slsgwas.analyses.screen.samples import cohort_record
from slsgwas.arrays import Floats, Ints
from slsgwas.data.genes import all_genes
from slsgwas.data.matrix import MISSING
from slsgwas.data.predictors import Predictors
from slsgwas.data.study import Study
from slsgwas.data.variants import SITE
from slsgwas.errors import InputError
from slsgwas.genetics import ld, regression
from slsgwas.genetics.association import Association
from slsgwas.genetics.covariance import Covariance
from slsgwas.genetics.layout import Layout
from slsgwas.genetics.loci import LOCUS_R
from slsgwas.genetics.qc import Tally
from slsgwas.genetics.signals import Search, Signal, echoes, q_values, single_tests
from slsgwas.io.inputs import Inputs
from slsgwas.kernels.single import normal_p
from slsgwas.runtime.context import Context
from slsgwas.runtime.pool import Pool

SIGNAL_COLUMNS = (
    "SIGNAL CHROM POS ID A1 A2 A1_FREQ BETA SE OR P P_JOINT Q PIP SET_SIZE START END GENES NEAR "
    "NEAREST_GENE"
)


@dataclass(frozen=True)
class Findings:
    """The arrays have an entry for each of the cohort's variants."""

    z: Floats  # alone, or 0 where there is no test
    tagged: Ints  # the number of the signal that it tags, or 0
    signals: pl.DataFrame
    credible: pl.DataFrame
    summary: dict[str, Any]  # for run.json
    effects: tuple[Ints, Floats, Floats] | None = None  # calls, effects per copy of A1, errors

    @property
    def p(self) -> Floats:
        return np.where(self.z == 0, np.nan, normal_p(self.z))


class Tester:
    """The association test of a cohort's training samples. `predictors` are the cohort's."""

    def __init__(
        self,
        cohort: Cohort,
        predictors: Predictors,
        structure: Structure | None,
        transform: str,
        context: Context,
    ) -> None:
        self._cohort, self._pool, training = cohort, context.pool, cohort.training.copy()
        if structure and len(copies := structure.copies(cohort.training_study())):
            # No share of variance can say that two samples have the very same trait.
            training[np.flatnonzero(training)[copies]] = False
        self.study = study = cohort.study.select(samples=np.flatnonzero(training))
        self.predictors = (
            predictors if training.all() else study.genotypes.standardised(context.pool)
        )
        self.terms = cohort.terms_of(training)
        self.families = (
            structure.families(study, tight=True)
            if structure and structure.enabled
            else np.arange(study.samples.height)
        )
        genome = structure.genome(study) if structure else None
        self._layout = _layout(study, genome[0] if genome else study.variants[:0])
        related = self.families.max() + 1 < len(self.families)
        self._covariance = None
        if genome or related:
            self._covariance = Covariance(
                genome[1] if genome else None, self.families if related else None, context.pool
            )
        self._y = y = cohort.response.y[training]
        if transform == "rank" and cohort.response.binary:
            raise InputError(
                f"{cohort.trait.name} is binary, so it has no ranks. Drop --transform rank."
            )
        self.transformed = False
        if not cohort.response.binary and transform != "none":
            residual = regression.linear(y, self.terms, 0 * y).residual
            if residual.std() > 1e-9 and (
                transform == "rank" or regression.far_from_normal(residual)
            ):
                self.transformed, y = True, regression.normal_scores(residual)
        self.model = self._model(y)

    def _model(self, y: Floats) -> Association:
        sex, binary = self.study.samples["SEX"].to_numpy(), self._cohort.response.binary
        return Association(
            self.predictors, y, binary, self.terms, sex, self._layout, self._covariance, self._pool
        )

    def signals(self, fdr: float) -> list[Signal]:
        """Search for the signals, whose leads then stay in the model."""
        return Search(self.model, self.study.variants["ROW"].to_numpy(), fdr).run()

    def findings(self, fdr: float, *, effects: bool) -> Findings:
        """The signals and every variant's test, with its effect if that is wanted."""
        signals, model = self.signals(fdr), self.model
        tests = in_units = single_tests(model)
        if self.transformed:  # effects are in the trait's own units
            model = self._model(self._y)
            for block, leads in enumerate(self.model.leads):
                model.adopt(model.null(block, leads))
            in_units = single_tests(model)
        deviations = self.predictors.deviations
        unit = self._cohort.response.scale / np.where(deviations > 0, deviations, np.inf)
        clusters = self.families if self.transformed else None
        joint: dict[int, Floats] = {}
        for block, leads in enumerate(model.leads):
            if leads:
                joint |= zip(
                    leads,
                    np.transpose(model.effects(block, clusters)) * unit[leads, None],
                    strict=True,
                )
        beta, se = np.reshape([joint[each.lead] for each in signals], (-1, 2)).T
        tagged, credible = _credible_sets(self.study, signals)
        table = _signal_table(self.study, signals, credible, tests.z, self._pool).with_columns(
            BETA=beta, SE=se, OR=np.exp(beta.clip(-700, 700)) if model.binary else beta * np.nan
        )
        summary: dict[str, Any] = {
            "fdr": fdr,
            "signals": len(signals),
            "tests": len(unit),
            "duplicates_left_out": int(self._cohort.training.sum()) - len(self._y),
            "transform": "rank" if self.transformed else "none",
            "mixed_model": None,
        }
        if (covariance := self._covariance) is not None:
            genomic, family = covariance.shares
            summary["mixed_model"] = {
                "genomic_share": genomic if covariance.genome else None,
                "family_share": None if covariance.families is None else family,
            }
        return Findings(
            tests.z,
            tagged,
            table.select(SIGNAL_COLUMNS.split()).fill_nan(None),
            credible if self.study.genes else credible.drop("GENE"),
            summary,
            (self._calls(), in_units.beta * unit, in_units.se * unit) if effects else None,
        )

    def _calls(self) -> Ints:
        missing: Ints = self.study.genotypes.counts(self._pool)[0, :, MISSING]
        return self.study.samples.height - missing.astype(np.int64)


def find_signals(
    cohort: Cohort,
    predictors: Predictors,
    structure: Structure,
    inputs: Inputs,
    context: Context,
    *,
    effects: bool = False,
) -> Findings:
    """A cohort's findings, logged and recorded."""
    transform = inputs.transform or ("auto" if structure.enabled else "none")
    with context.stage("signals"), context.pool.progress("Finding signals", 1):
        if (found := context.checkpoints.load("findings")) is None:
            found = Tester(cohort, predictors, structure, transform, context).findings(
                inputs.fdr, effects=effects
            )
            context.checkpoints.offer("findings", found)
    assert isinstance(found, Findings)
    summary = found.summary
    context.record["association"] = summary | {"ancestry_controlled": structure.controlled}
    context.record["cohort"] = cohort_record(cohort, structure, inputs.n_pcs)
    context.counts["signals"] = found.signals.height
    if copies := summary["duplicates_left_out"]:
        context.note(f"The tests count duplicates and twins once, and so leave out {copies:,}.")
    if summary["transform"] == "rank":
        context.note(f"{cohort.trait.name} is tested on normal scores. Effects keep its units.")
    if mixed := summary["mixed_model"]:
        names = {"genomic_share": "the genome", "family_share": "families"}
        parts = (
            f"{mixed[key]:.0%} follows {name}"
            for key, name in names.items()
            if mixed[key] is not None
        )
        context.note(f"Mixed model: of the residual variance, {' and '.join(parts)}.")
    context.note(f"Signals at a false discovery rate of {inputs.fdr:g}: {found.signals.height:,}.")
    return found


def _layout(study: Study, pruned: pl.DataFrame) -> Layout:
    """Chromosomes are numbered in the order of K's SNPs, and then any others."""
    variants = study.variants
    own, others = (table["CHROM"].rle().struct.unnest() for table in (variants, pruned))
    order = {name: i for i, name in enumerate(dict.fromkeys([*others["value"], *own["value"]]))}
    numbers = [
        np.repeat([order[name] for name in runs["value"]], runs["len"].to_numpy()).astype(np.int64)
        for runs in (own, others)
    ]
    on_x = (variants["KIND"] == "X").to_numpy()
    return Layout.of(
        numbers[0], variants["POS"].to_numpy(), on_x, (numbers[1], pruned["POS"].to_numpy())
    )


def _credible_sets(study: Study, signals: list[Signal]) -> tuple[Ints, pl.DataFrame]:
    """The signal that each variant tags best, and the sets' table with GENE."""
    tagged, best = np.zeros(study.variants.height, np.int64), np.zeros(study.variants.height)
    r2 = [np.empty(0)]
    for number, each in enumerate(signals, 1):
        r = ld.correlations(study.genotypes, np.full(len(each.rivals), each.lead), each.rivals)
        r2.append(np.square(r[each.rivals.searchsorted(each.members)], dtype=np.float64))
        # A signal's own lead comes first, then its credible set, and then the closest LD.
        claims = (
            np.where(abs(r) > LOCUS_R, abs(r), 0)
            + np.isin(each.rivals, each.members)
            + 2 * (each.rivals == each.lead)
        )
        stronger = claims > best[each.rivals]
        tagged[each.rivals[stronger]], best[each.rivals[stronger]] = number, claims[stronger]
    members = study.select(
        variants=np.concatenate([np.empty(0, np.int64), *(each.members for each in signals)])
    )
    numbers = np.repeat(np.arange(1, len(signals) + 1), [len(each.members) for each in signals])
    table = members.variants.select("ID", "CHROM", "POS").with_columns(
        PIP=np.concatenate([np.empty(0), *(each.pips for each in signals)]),
        R2=np.concatenate(r2),
        GENE=members.gene_names(),
    )
    return tagged, table.insert_column(0, pl.Series("SIGNAL", numbers, pl.Int64))


def _signal_table(
    study: Study, signals: list[Signal], credible: pl.DataFrame, z: Floats, pool: Pool
) -> pl.DataFrame:
    rows = np.array([each.lead for each in signals], np.int64)
    leads, joint = study.select(variants=rows), np.array([each.z for each in signals], np.float64)
    tally = Tally.of(
        leads.genotypes, None, leads.rows_of("X"), leads.samples["SEX"].to_numpy(), pool
    )
    sets = credible.group_by("SIGNAL", maintain_order=True).agg(
        SET_SIZE=pl.len().cast(pl.Int64),
        START=pl.min("POS"),
        END=pl.max("POS"),
        GENES=all_genes(pl.col("GENE")),
    )
    chromosomes, positions = (leads.variants[name].to_numpy() for name in ("CHROM", "POS"))
    near = echoes(joint**2, z[rows] ** 2, chromosomes, positions, 1000 * Network.window_kb)
    return leads.variants.select(*SITE).with_columns(
        *sets,
        nearest_genes(leads),
        A1_FREQ=tally.frequency(tally.a1),
        P=normal_p(z[rows]),
        P_JOINT=normal_p(joint),
        Q=q_values(normal_p(joint), len(z)),
        PIP=np.array([each.pip for each in signals], np.float64),
        NEAR=pl.Series(near + 1).replace(0, None),
    )
