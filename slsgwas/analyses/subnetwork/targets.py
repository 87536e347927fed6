"""The part of a model's selected network around a gene or SNP, from its saved tables."""

import difflib
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from slsgwas.analyses.subnetwork import Subnetwork
from slsgwas.data.genes import as_listed
from slsgwas.errors import InputError
from slsgwas.io.runs import FinishedRun
from slsgwas.runtime.context import Context


class Target(NamedTuple):
    """What a subnetwork is drawn around. `all` stands for every selected SNP."""

    name: str
    kind: Literal["gene", "snp", "all"]

    @property
    def own(self) -> pl.Expr:
        """Which rows of selected.tsv are the target's own SNPs."""
        if self.kind == "gene":
            listed = as_listed(pl.Series([self.name]))[0]
            return pl.col("GENE").str.split(",").list.contains(pl.lit(listed)).fill_null(False)
        return pl.col("ID") == self.name if self.kind == "snp" else pl.col("ID").is_not_null()


def selected_genes(selected: pl.DataFrame) -> list[str]:
    """The genes that hold a selected SNP, in the table's order."""
    lists = selected["GENE"].drop_nulls().unique(maintain_order=True)
    names = (name.replace("%2C", ",") for each in lists for name in each.split(","))
    return list(dict.fromkeys(names))


class SelectedNetwork:
    """One model's rows of selected.tsv and selected-edges.tsv."""

    def __init__(self, selected: pl.DataFrame, edges: pl.DataFrame) -> None:
        rows = {name: row for row, name in enumerate(selected["ID"])}
        ends = [pl.col(end).replace_strict(rows, default=-1) for end in ("ID_A", "ID_B")]
        pairs = edges.select(end.cast(pl.Int64) for end in ends).to_numpy()
        known = pairs.min(axis=1) >= 0
        self._selected, self._edges, self._pairs = selected, edges.filter(known), pairs[known]

    def around(self, own: pl.Expr, steps: int) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The SNPs within some steps of those picked, with DISTANCE and DEGREE, and their edges."""
        distance = np.where(self._selected.select(own).to_series().to_numpy(), 0, -1)
        for step in range(1, steps + 1):
            reached = distance[self._pairs] >= 0
            new = self._pairs[~reached & reached[:, ::-1]]
            if not len(new):
                break
            distance[new] = step
        inside = (distance[self._pairs] >= 0).all(axis=1)
        degree = np.bincount(self._pairs[inside].ravel(), minlength=len(distance))
        nodes = self._selected.with_columns(DISTANCE=distance, DEGREE=degree)
        return nodes.filter(distance >= 0), self._edges.filter(inside)


def find_targets(
    fit: FinishedRun, selected: pl.DataFrame, around: Subnetwork, context: Context
) -> list[Target]:
    """The genes and SNPs asked for, checked against the fit. With none, the whole network."""
    genes, snps = selected_genes(selected), set(selected["ID"])
    if around.gene and not genes:
        record = fit.record("fit")
        if not (record.get("counts", {}).get("genes") if record else selected.is_empty()):
            raise InputError(
                f"{fit.path('selected.tsv')} has no gene names.\n"
                "Run fit again with --genes FILE, or name SNPs with --snp."
            )
    listed = around.snp and fit.has("fitted.snplist")
    offered = snps.union(fit.words("fitted.snplist") if listed else [])
    targets = [Target(name, "gene") for name in _names(around.gene, genes)]
    targets += [Target(name, "snp") for name in _names(around.snp, offered)]
    for name, kind in targets:
        if kind == "snp" and listed and name not in offered:
            raise InputError(
                f"{name} is not in {fit.path('fitted.snplist')}, so the fit never had it.\n"
                "Check the ID, and the fit's QC, subsets and screening."
            )
        if kind == "snp" and name not in snps:
            context.note(f"No model selected {name}.")
        elif kind == "gene" and name not in genes:
            by_case = {gene.upper(): gene for gene in genes}
            near = [by_case[each] for each in difflib.get_close_matches(name.upper(), by_case)]
            hint = f" Similar names that have one: {', '.join(near)}." if near else ""
            context.note(f"No model selected a SNP in a gene named {name}.{hint}")
    return targets or [Target("all", "all")]


def _names(given: Iterable[str], known: Collection[str]) -> list[str]:
    """Each value is a known name, which may hold a comma, or else a comma list."""
    names = (name for value in given for name in ([value] if value in known else value.split(",")))
    return list(dict.fromkeys(filter(None, map(str.strip, names))))
