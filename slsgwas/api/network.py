"""The `network` command."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import polars as pl

from slsgwas.api.session import open_session
from slsgwas.errors import UsageError
from slsgwas.model.ld import genomic_order
from slsgwas.runtime.context import Observer
from slsgwas.settings.models import Network
from slsgwas.settings.running import Run
from slsgwas.settings.study import Filters, Inputs
from slsgwas.steps.network import edge_tables, find_edges, report


@dataclass(frozen=True)
class NetworkResult:
    counts: dict[str, int]
    _slices: Callable[[], Iterator[pl.DataFrame]]

    @cached_property
    def edges(self) -> pl.DataFrame:
        """The table of PREFIX.edges.tsv. It is built on first use."""
        return pl.concat(self._slices())


def network(
    inputs: Inputs,
    filters: Filters = Filters(),
    network: Network = Network(),
    run: Run = Run(),
    *,
    observer: Observer | None = None,
) -> NetworkResult:
    """The signed LD network of the variants that pass QC."""
    if network.network is not None:
        raise UsageError("`network` makes an edge list; only a fit reads one with --network.")
    with open_session(
        "network",
        run,
        observer,
        settings=[inputs, filters, network],
        reads=inputs.files,
        writes=["edges.tsv"],
    ) as session:
        context = session.context
        study = session.load_and_filter(inputs, filters).study
        with context.stage("network"):
            study = study.select(variants=genomic_order(study.variants))
            batches = find_edges(study, network, context)
        report(sum(len(edges.left) for edges in batches), study, network, context)
        slices = partial(edge_tables, study, batches, network)
        with context.stage("write"):
            session.outputs.table("edges.tsv", slices())
    return NetworkResult(context.counts, slices)
