"""Loci: clumps of correlated SNPs around a leader."""

import numpy as np

from slsgwas.arrays import Floats, Ints
from slsgwas.data.study import Study
from slsgwas.data.variants import window_ends
from slsgwas.genetics import ld
from slsgwas.kernels.graph import Graph
from slsgwas.runtime.pool import Pool

LOCUS_R = 0.2**0.5


def locus_graph(study: Study, window_kb: float, pool: Pool) -> Graph:
    """The pairs that may share a locus, weighted by r². Variants are in genomic order."""
    ends = window_ends(study.variants, window_kb)
    batches = ld.linked_pairs(study.genotypes, ends, LOCUS_R, pool)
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
