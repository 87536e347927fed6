"""What a report is made of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl
from matplotlib.figure import Figure

from slsgwas.report.sources import Source


@dataclass(frozen=True)
class Chart:
    """A figure that is yet to be drawn. `name` goes into its files' names."""

    name: str
    title: str
    caption: str
    data: pl.DataFrame
    draw: Callable[[], Figure]
    more_data: dict[str, pl.DataFrame] = field(default_factory=dict)
    private: bool = False  # `data` has a row per sample, and stays out of the page

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        more = {f"{self.name}-{name}": table for name, table in self.more_data.items()}
        return {self.name: self.data, **more}


@dataclass(frozen=True)
class Table:
    """A sortable table. `suffix` names the run's file that has all of its rows.

    `texts` stand for some columns' values, and `links` lead from row numbers to figures' names.
    """

    name: str
    title: str
    rows: pl.DataFrame
    suffix: str
    folded: bool = False
    texts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    links: Mapping[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Section:
    """Everything in a section comes from one run of one command."""

    title: str
    source: Source
    charts: Sequence[Chart] = ()
    tables: Sequence[Table] = ()
    notes: Sequence[str] = ()
    text: str = ""  # says once how to read it all
