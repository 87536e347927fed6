"""The loci that stability selection votes on, and the tables of its votes."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from slsgwas.analyses.stability.halves import ROUNDING, Bound
from slsgwas.arrays import Ints
from slsgwas.data.genes import all_genes
from slsgwas.data.study import Study
from slsgwas.genetics.loci import clump, locus_graph
from slsgwas.runtime.context import Context

CARRYING = 0.5  # of the lead's frequency: the least for a SNP that carries a stable locus


def genotype_clumps(study: Study, window_kb: float, context: Context) -> Ints:
    """Each SNP's locus from the genotypes alone. Loci are numbered along the genome, from 0."""
    graph = locus_graph(study, window_kb, context.pool)
    locus, leaders = clump(graph, np.asarray(graph.degrees))
    return leaders.argsort().argsort()[locus]


def snp_table(study: Study, locus: Ints, entries: Sequence[Ints], bound: Bound) -> pl.DataFrame:
    """Every SNP's votes. `entries` holds each half's SNPs in their order of entry."""
    votes = np.bincount(np.concatenate(entries), minlength=len(locus))
    kept = np.concatenate([np.unique(locus[rows]) for rows in entries])
    locus_votes = np.bincount(kept, minlength=bound.n_loci)[locus]
    most = np.zeros(bound.n_loci, np.int64)
    np.maximum.at(most, locus, votes)
    stable = locus_votes >= bound.share * len(entries) - ROUNDING
    return study.variants.select("ID", "CHROM", "POS").with_columns(
        LOCUS=locus + 1,
        FREQUENCY=votes / len(entries),
        LOCUS_FREQUENCY=locus_votes / len(entries),
        STABLE=(stable & (votes >= CARRYING * most[locus])).astype(np.int64),
        GENE=study.gene_names(),
    )


def locus_table(
    study: Study, snps: pl.DataFrame, entries: Sequence[Ints], window_kb: float, context: Context
) -> pl.DataFrame:
    """The loci that some half kept, most often kept first."""
    # Among SNPs with equal votes, the one that tends to enter earlier leads.
    earliness = np.zeros(snps.height)
    for rows in entries:
        earliness[rows] += 1 / np.arange(1, len(rows) + 1)
    loci = (
        snps.with_columns(ROW=np.arange(snps.height), EARLINESS=earliness)
        .filter(pl.col("LOCUS_FREQUENCY") > 0)
        .sort("LOCUS_FREQUENCY", "FREQUENCY", "EARLINESS", descending=True, maintain_order=True)
        .group_by("LOCUS", maintain_order=True)
        .agg(
            pl.first("CHROM"),
            START=pl.min("POS"),
            END=pl.max("POS"),
            LEAD=pl.first("ID"),
            N_SNPS=pl.len().cast(pl.Int64),
            N_STABLE=pl.sum("STABLE"),
            LOCUS_FREQUENCY=pl.first("LOCUS_FREQUENCY"),
            STABLE=pl.max("STABLE"),
            GENES=all_genes(pl.col("GENE")),
            ROW=pl.first("ROW"),
        )
    )
    leads = loci.filter(STABLE=1)["ROW"].to_numpy()
    signals = _signals(study, leads, window_kb, context) + 1 if len(leads) else leads
    padded = pl.Series(signals, dtype=pl.Int64).extend_constant(None, loci.height - len(leads))
    return loci.drop("ROW").with_columns(SIGNAL=padded)


def _signals(study: Study, leads: Ints, window_kb: float, context: Context) -> Ints:
    """Clumps of the stable loci's leads, which come best first: one signal may span loci."""
    order = leads.argsort()
    graph = locus_graph(study.select(variants=leads[order]), window_kb, context.pool)
    return clump(graph, -order.astype(np.float64))[0][order.argsort()]
