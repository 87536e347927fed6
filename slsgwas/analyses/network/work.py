"""The work and table of `network`."""

from collections.abc import Iterator
from functools import cached_property
from itertools import groupby

import numpy as np
import polars as pl

from slsgwas.analyses.annotation import with_end_genes, with_genes
from slsgwas.analyses.cohort import Filters
from slsgwas.analyses.cohort.prepare import apply_filters, load_with_structure
from slsgwas.analyses.frame import execute
from slsgwas.analyses.network import Network
from slsgwas.analyses.network.builder import NetworkBuilder
from slsgwas.analyses.result import Result
from slsgwas.data.variants import Edges, genomic_order
from slsgwas.errors import UsageError
from slsgwas.genetics import ld
from slsgwas.io.edges import edge_table
from slsgwas.io.inputs import Inputs
from slsgwas.io.output import Content
from slsgwas.io.tsv import tsv
from slsgwas.runtime.context import Context, Observer
from slsgwas.runtime.estimate import Plan
from slsgwas.runtime.run import Run
lazy from slsgwas.analyses.cohort.dry_run import reading

EDGES_PER_SLICE = 100_000


class NetworkResult(Result):
    """The table of `network`.

    Attributes
    ----------
    edges : DataFrame
        Each pair once, with its r and weight. It is built on first use.
    """

    _variants: pl.DataFrame
    _batches: list[Edges]
    _power: float

    @cached_property
    def edges(self) -> pl.DataFrame:
        return pl.concat(self._slices())

    def files(self) -> dict[str, Content]:
        return {"edges.tsv": tsv(self._slices())}

    def _slices(self) -> Iterator[pl.DataFrame]:
        sizes = iter(np.cumsum([len(edges.left) for edges in self._batches]))
        for _, group in groupby(self._batches, lambda _: next(sizes) // EDGES_PER_SLICE):
            edges = Edges(*map(np.concatenate, zip(*group, strict=True)))
            table = edge_table(self._variants, edges, ld.edge_weights(edges.values, self._power))
            yield with_end_genes(table, self._variants)


def network(
    inputs: Inputs,
    filters: Filters = Filters(),
    network: Network = Network(),
    run: Run = Run(),
    *,
    observer: Observer | None = None,
) -> NetworkResult:
    """The signed LD network of the variants that pass QC.

    Parameters
    ----------
    inputs, filters, network : Inputs, Filters, Network
    run : Run
    observer : Observer, optional

    Returns
    -------
    NetworkResult
    """
    if network.network is not None:
        raise UsageError("`network` makes an edge list; only a fit reads one with --network.")

    def work(context: Context) -> NetworkResult | Plan:
        study = apply_filters(
            *load_with_structure(inputs, filters, context), filters, context
        ).study
        study = study.select(variants=genomic_order(study.variants))
        networks = NetworkBuilder(study, network, context)
        if context.dry_run:
            return networks.plan(reading(study, context), study)
        with context.stage("network"):
            batches = ld.linked_pairs(
                study.genotypes, networks.ends(study), networks.cutoff(study), context.pool
            )
        networks.describe(sum(len(edges.left) for edges in batches), study)
        return NetworkResult(with_genes(study.variants, study), batches, network.power)

    return execute("network", run, observer, [inputs, filters, network], ["edges.tsv"], work)
