"""Loci: clumps of correlated SNPs around a leader."""

import numpy as np

from slsgwas.arrays import Floats, Ints
from slsgwas.data.study import Study
from slsgwas.kernels.graph import Graph
from slsgwas.model import ld
from slsgwas.runtime.context import Context

LOCUS_R = 0.2**0.5


def locus_graph(study: Study, window_kb: float, context: Context) -> Graph:
    """The pairs that may share a locus, weighted by r². Variants are in genomic order."""
    ends = ld.window_ends(study.variants, window_kb)
    batches = ld.linked_pairs(study.genotypes, ends, LOCUS_R, context)
    for edges in batches:
        edges.values[:] **= 2
    return Graph.from_edges(len(ends), batches)


def clump(graph: Graph, merit: Floats) -> tuple[Ints, Ints]:
    """Each SNP's locus, from 0 for the best, and each locus's leader."""
    order = np.argsort(-merit, kind="stable")
    leader = graph.clump(order)
    leaders = order[leader[order] == order]
    locus = np.empty(len(order), np.int64)
    locus[leaders] = np.arange(len(leaders))
    return locus[leader], leaders
