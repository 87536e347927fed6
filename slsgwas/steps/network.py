"""The signed LD network of a study whose variants are in genomic order."""

import math
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from statistics import NormalDist

import numpy as np
import polars as pl

from slsgwas.arrays import Floats, Ints
from slsgwas.data.edges import Edges, edge_table, read_edges
from slsgwas.data.matrix import Matrix
from slsgwas.data.study import Study
from slsgwas.errors import InputError
from slsgwas.kernels.graph import Graph
from slsgwas.model import ld
from slsgwas.runtime.context import Context
from slsgwas.settings.models import Network

MOST_UNPLACED = 20_000  # SNPs without a position on one chromosome
EDGES_PER_SLICE = 100_000


def cutoff(n_samples: int, settings: Network) -> float:
    """The |r| that an edge must pass."""
    quantile = -NormalDist().inv_cdf(settings.edge_p / 2)
    fisher = math.tanh(quantile / math.sqrt(n_samples - 3)) if n_samples > 3 else 1.0
    return max(fisher, settings.min_r)


def weigh(r: Floats, settings: Network) -> Floats:
    weights: Floats = np.copysign(abs(r.astype(np.float64)) ** settings.power, r).astype("f4")
    return weights


def partner_ends(variants: pl.DataFrame, settings: Network) -> Ints:
    """For each variant, the row just past the last one that it is tested with."""
    if settings.all_pairs:
        return np.full(variants.height, variants.height)
    refuse_unplaced(variants)
    return ld.window_ends(variants, settings.window_kb)


def find_edges(study: Study, settings: Network, context: Context) -> list[Edges]:
    """Batches of linked pairs with their r."""
    ends, least = partner_ends(study.variants, settings), cutoff(study.samples.height, settings)
    return ld.linked_pairs(study.genotypes, ends, least, context)


def edge_tables(study: Study, batches: list[Edges], settings: Network) -> Iterator[pl.DataFrame]:
    """The edge list, a slice at a time."""
    sizes = np.cumsum([len(edges.left) for edges in batches])
    for _, group in groupby(range(len(batches)), lambda index: sizes[index] // EDGES_PER_SLICE):
        edges = Edges(*map(np.concatenate, zip(*(batches[index] for index in group), strict=True)))
        yield edge_table(study.variants, edges, weigh(edges.values, settings))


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

    def among(self, study: Study) -> Graph:
        if self._listed is not None:
            wanted = self._ids.is_in(study.variants["ID"].implode()).to_numpy()
            return self._listed if wanted.all() else self._listed.induced(np.flatnonzero(wanted))
        batches = find_edges(study, self._settings, self._context)
        for edges in batches:
            edges.values[:] = weigh(edges.values, self._settings)
        return Graph.from_edges(study.variants.height, batches)

    def logged(self, study: Study) -> Graph:
        """As `among`, for the network that a model is fitted with."""
        with self._context.stage("network"):
            graph = self.among(study)
        report(graph.n_edges, study, self._settings, self._context)
        return graph


def report(n_edges: int, study: Study, settings: Network, context: Context) -> None:
    context.counts["edges"] = n_edges
    all_pairs = settings.all_pairs or isinstance(study.genotypes, Matrix)
    reach = "among all pairs" if all_pairs else f"within {settings.window_kb:g} kb"
    source = f"with |r| > {cutoff(study.samples.height, settings):.3g} {reach}"
    if settings.network is not None:
        source = f"from {settings.network}"
    context.note(f"Network: {n_edges:,} edges {source}.")


def _listed_weights(study: Study, path: Path, settings: Network, context: Context) -> Edges:
    edges, source = read_edges(path, study.variants, context)
    if source == "R":
        return edges._replace(values=weigh(edges.values, settings))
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
