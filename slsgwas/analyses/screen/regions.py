"""What a report draws around the top signals: SNPs, genes and edges, each along the chromosome."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl

from slsgwas.analyses.annotation import genes_between
from slsgwas.analyses.screen.findings import Findings
from slsgwas.arrays import Ints
from slsgwas.data.study import Study
from slsgwas.data.variants import Edges
from slsgwas.genetics import ld
from slsgwas.kernels.single import normal_p

MOST_REGIONS, MOST_SNPS = 20, 2000
# A region reaches at least this far from its lead, and at most this far in search of neighbours.
LEAST_REACH, MOST_REACH, NEIGHBOURS = 250_000, 5_000_000, 30
COLUMNS = {
    "SIGNAL": pl.Int64,
    **dict.fromkeys(["KIND", "CHROM"], pl.String),
    **dict.fromkeys(["START", "END"], pl.Int64),
    **dict.fromkeys(["ID", "GENE"], pl.String),
    **dict.fromkeys(["P", "R2"], pl.Float64),
    "ID_B": pl.String,
    "WEIGHT": pl.Float64,
    "SCREEN_TOP": pl.Int64,
}

# The edges to draw among some rising rows of the study, for each screening size.
type Links = Callable[[Ints], Iterable[tuple[int | None, Edges]]]


def region_table(
    study: Study, found: Findings, flank_kb: float, links: Links = lambda rows: ()
) -> pl.DataFrame:
    """A row for each `snp`, `gene` and `edge` around each top signal whose lead has a position.

    `study` holds the training samples at the variants of `found`. Genes lose their `flank_kb`.
    """
    parts = [pl.DataFrame(schema=COLUMNS)]
    signals = found.signals.head(0 if study.continuous else MOST_REGIONS).filter(pl.col("POS") > 0)
    runs = study.variants["CHROM"].rle().struct.unnest().with_columns(stop=pl.col("len").cum_sum())
    spans = {name: slice(stop - size, stop) for size, name, stop in runs.rows()}
    for signal in signals.iter_rows(named=True):
        rows = _window(study, found, signal, spans[signal["CHROM"]])
        parts += [
            part.with_columns(SIGNAL=pl.lit(signal["SIGNAL"]), CHROM=pl.lit(signal["CHROM"]))
            for part in _features(study, found, signal, rows, round(1000 * flank_kb), links)
        ]
    table = pl.concat(parts, how="diagonal_relaxed").select(*COLUMNS)
    if study.genes is None:
        return table
    genes = study.genes.annotate(table.select("ID", "CHROM", POS="START"))
    return table.with_columns(GENE=pl.when(KIND="snp").then(genes).otherwise("GENE"))


def _window(study: Study, found: Findings, signal: dict[str, Any], span: slice) -> Ints:
    """The rows around the lead and its credible set. Of too many, the set and the best stay."""
    positions, at = study.variants["POS"][span].to_numpy(), signal["POS"]
    distances = abs(positions - at)
    nearest = np.partition(distances, last := min(2 * NEIGHBOURS, len(distances) - 1))[last]
    reach, margin = np.clip(nearest, LEAST_REACH, MOST_REACH), (signal["END"] - signal["START"]) / 4
    low, high = min(at - reach, signal["START"] - margin), max(at + reach, signal["END"] + margin)
    rows: Ints = span.start + np.flatnonzero((positions >= max(low, 1)) & (positions <= high))
    if len(rows) > MOST_SNPS:
        members = found.credible.filter(SIGNAL=signal["SIGNAL"])["ID"].implode()
        ids = study.variants["ID"].gather(rows)
        keys = [abs(found.z[rows]), ids.is_in(members).to_numpy(), (ids == signal["ID"]).to_numpy()]
        best = np.lexsort(keys)[-MOST_SNPS:]
        rows = np.sort(rows.take(best))
    return rows


def _features(
    study: Study, found: Findings, signal: dict[str, Any], rows: Ints, flank: int, links: Links
) -> Iterator[pl.DataFrame]:
    snps = study.variants[rows].select("ID", START="POS", END="POS", KIND=pl.lit("snp"))
    lead = rows[(snps["ID"] == signal["ID"]).to_numpy()]
    r = ld.correlations(study.genotypes, np.repeat(lead, len(rows)), rows)
    yield snps.with_columns(P=normal_p(found.z[rows]), R2=np.square(r, dtype=np.float64).clip(0, 1))
    if study.genes:
        low, high = snps["START"][0] + flank, snps["START"][-1] - flank
        start = pl.when(pl.col("START") > 1).then(pl.col("START") + flank).otherwise(1)
        yield genes_between(study.genes, signal["CHROM"], low, high).with_columns(
            START=start, END=pl.col("END") - flank, KIND=pl.lit("gene")
        )
    for size, (left, right, weights) in links(rows):
        others = study.variants[right]
        yield study.variants[left].select(
            "ID",
            START="POS",
            END=others["POS"],
            ID_B=others["ID"],
            WEIGHT=weights,
            KIND=pl.lit("edge"),
            SCREEN_TOP=pl.lit(size, pl.Int64),
        )
