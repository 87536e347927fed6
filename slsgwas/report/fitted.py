"""A finished fit, and the model that leads its report."""

from functools import cached_property
from typing import Any

import polars as pl

from slsgwas.analyses.wording import listed
from slsgwas.data.models import ModelId
from slsgwas.errors import UsageError
from slsgwas.io.model_file import decode
from slsgwas.report import Report
from slsgwas.report.sources import Source

KEYS = "PENALTY SCREEN_TOP"


class Fitted:
    """`shown` has one model per penalty, at one screening size. `lead` is one of them."""

    def __init__(self, source: Source, settings: Report) -> None:
        self.source, self.noun = source, source.noun
        self.tuning = source.table("tuning.tsv", f"{KEYS} LAMBDA1 LAMBDA2 GAMMA ALPHA CHOSEN")
        self.selected = source.table("selected.tsv", f"{KEYS} ID CHROM POS BETA_STD LOCUS GENE")
        self.loci = source.table("loci.tsv", f"{KEYS} LOCUS CHROM START END LEAD GENES")
        self.models = source.run.models()
        self.sizes = list(dict.fromkeys(model.screen_top for model in self.models))
        self.size = settings.screen_top or self.sizes[-1]
        self.shown = [model for model in self.models if model.screen_top == self.size]
        wanted = [model for model in self.shown if settings.penalty in (None, model.penalty)]
        if not wanted:
            raise UsageError(
                "--penalty and --screen-top match no model of this fit. It has "
                f"{listed(model.name for model in self.models)}."
            )
        self.lead = next((m for m in wanted if m.rows(self.selected).height), wanted[0])
        path = source.path("model.json")
        self.saved = decode(source.run.contents("model.json"), path)[0]

    @cached_property
    def marginal(self) -> pl.DataFrame:
        """The score test of every variant that passed QC."""
        return self.source.table("marginal.tsv", "ID CHROM POS P")

    @property
    def matrix(self) -> bool:
        return self.noun != "SNP"

    def summary(self, model: ModelId) -> dict[str, Any]:
        """A model's entry in run.json."""
        return dict(self.source.record["all_models"][model.name])

    def of_shown(self, table: pl.DataFrame) -> pl.DataFrame:
        return table.filter(pl.col("SCREEN_TOP").eq_missing(self.size))

    @property
    def size_note(self) -> str:
        """The end of a caption, if the figure covers one screening size of several."""
        return f" Screening size: {self.size:,}." if len(self.sizes) > 1 else ""
