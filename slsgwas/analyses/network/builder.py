"""The signed LD network of a study whose variants are in genomic order."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from slsgwas.analyses.network import Network
from slsgwas.arrays import Ints
from slsgwas.data.study import Study
from slsgwas.data.variants import Edges, window_ends
from slsgwas.errors import InputError
from slsgwas.genetics import ld
from slsgwas.io.edges import read_edges
from slsgwas.kernels.graph import Graph
from slsgwas.runtime.context import Context
from slsgwas.runtime.estimate import Plan

MOST_UNPLACED = 20_000  # SNPs without a position on one chromosome
SAMPLED_PAIRS = 2000  # in a dry run


class NetworkBuilder:
    """Makes weighted networks for subsets of a study's variants.

    A user's edge list is read and checked at once.
    """

    def __init__(self, study: Study, settings: Network, context: Context) -> None:
        self._settings, self._context = settings, context
        self._listed: Graph | None = None
        if settings.network is not None:
            with context.stage("network"):
                edges = _listed_weights(study, Path(settings.network), settings, context)
                self._listed = Graph.from_edges(study.variants.height, [edges])
            self._ids = study.variants["ID"]

    def cutoff(self, study: Study) -> float:
        return ld.edge_cutoff(study.samples.height, self._settings.edge_p, self._settings.min_r)

    def ends(self, study: Study) -> Ints:
        """For each variant, the row just past the last one that it is tested with."""
        if self._settings.all_pairs:
            return np.full(study.variants.height, study.variants.height)
        refuse_unplaced(study.variants)
        return window_ends(study.variants, self._settings.window_kb)

    def among(self, study: Study) -> Graph:
        if self._listed is not None:
            wanted = self._ids.is_in(study.variants["ID"].implode()).to_numpy()
            return self._listed if wanted.all() else self._listed.induced(np.flatnonzero(wanted))
        ends, cutoff = self.ends(study), self.cutoff(study)
        return ld.network(study.genotypes, ends, cutoff, self._settings.power, self._context.pool)

    def logged(self, study: Study) -> Graph:
        """As `among`, for the network that a model is fitted with."""
        with self._context.stage("network"):
            rows = [table["ROW"].to_numpy().tobytes() for table in (study.samples, study.variants)]
            graph = self._context.shared("network", lambda: self.among(study), rows)
        self.describe(graph.n_edges, study)
        return graph

    def describe(self, n_edges: int, study: Study) -> None:
        """Log a network's size."""
        settings, self._context.counts["edges"] = self._settings, n_edges
        reach = (
            "among all pairs"
            if settings.all_pairs or study.continuous
            else f"within {settings.window_kb:g} kb"
        )
        source = f"with |r| > {self.cutoff(study):.3g} {reach}"
        if settings.network is not None:
            source = f"from {settings.network}"
        self._context.note(f"Network: {n_edges:,} edges {source}.")

    def plan(self, plan: Plan, study: Study) -> Plan:
        """The plan with the pairs to test, and the edges that a random sample of them suggests."""
        if self._listed is not None:
            return replace(plan, edges=self._listed.n_edges)
        partners = self.ends(study) - np.arange(study.variants.height) - 1
        if not len(anchors := np.flatnonzero(partners)):
            return replace(plan, edges=0)
        # Near pairs hold most edges, so distances are drawn log-uniformly and weighted back.
        rng = np.random.default_rng(0)
        left = np.sort(rng.choice(anchors, SAMPLED_PAIRS))
        span = np.log1p(partners[left])
        steps = np.minimum(np.exp(span * rng.random(SAMPLED_PAIRS)).astype(int), partners[left])
        r = ld.correlations(study.genotypes, left, left + steps)
        linked = abs(r) > self.cutoff(study)
        edges = len(anchors) * np.mean(linked * span / np.log1p(1 / steps))
        passing = (plan.variants / study.variants.height) ** 2  # QC may have judged only a sample
        return replace(plan, pairs=passing * partners.sum(), edges=passing * edges)


def _listed_weights(study: Study, path: Path, settings: Network, context: Context) -> Edges:
    edges, source = read_edges(path, study.variants, context)
    if source == "R":
        return edges._replace(values=ld.edge_weights(edges.values, settings.power))
    if source is None:
        context.note(f"{path} has no WEIGHT or R, so each edge weighs 1, with the sign of its r.")
        return edges._replace(values=np.sign(ld.correlations(study.genotypes, *edges[:2])))
    return edges


def refuse_unplaced(variants: pl.DataFrame) -> None:
    unplaced = variants.filter(POS=0)["CHROM"].value_counts(sort=True)
    if unplaced.height and unplaced["count"][0] > MOST_UNPLACED:
        chromosome, count = unplaced.row(0)
        raise InputError(
            f"{count:,} SNPs on chromosome {chromosome} have position 0, so no window applies and "
            f"{count * (count - 1) // 2:,} pairs would be tested; the limit is {MOST_UNPLACED:,} "
            "such SNPs.\nAdd the positions (plink2 --update-map), or confirm with --all-pairs."
        )
