"""What names a fitted model. Importing this loads no polars."""

from typing import Literal, NamedTuple, get_args

lazy import polars as pl

PenaltyName = Literal["network", "mcp", "enet", "lasso"]
PENALTIES: tuple[str, ...] = get_args(PenaltyName)
SHRUNKEN = "shrunken"  # the EFFECT_TYPE of a penalised estimate
BLEND = "blend"  # the model of --polygenic
ModelName = Literal["network", "mcp", "enet", "lasso", "blend"]


class ModelId(NamedTuple):
    """One model of a fit: its penalty, and its screening size if it had one."""

    penalty: str
    screen_top: int | None = None

    @property
    def name(self) -> str:
        return self.penalty + (f"_top{self.screen_top}" if self.screen_top else "")

    @property
    def flags(self) -> str:
        """The flags that pick it."""
        size = f" --screen-top {self.screen_top}" if self.screen_top else ""
        return f"--penalty {self.penalty}{size}"

    def label(self, table: pl.DataFrame) -> pl.DataFrame:
        """The table as this model's rows: with PENALTY first and SCREEN_TOP last."""
        size = pl.lit(self.screen_top, pl.Int64).alias("SCREEN_TOP")
        return table.fill_nan(None).select(pl.lit(self.penalty).alias("PENALTY"), pl.all(), size)

    def rows(self, table: pl.DataFrame) -> pl.DataFrame:
        """This model's part of one of the fit's tables."""
        return table.filter(pl.col("SCREEN_TOP").eq_missing(self.screen_top), PENALTY=self.penalty)
