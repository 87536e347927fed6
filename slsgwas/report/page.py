"""The HTML page. The template escapes every value."""

import base64
import struct
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from slsgwas import __version__
from slsgwas.analyses.wording import counted
from slsgwas.report.fitted import Fitted
from slsgwas.report.methods import Methods
from slsgwas.report.parts import Section
from slsgwas.report.sources import Sources

MOST_ROWS, MOST_FOLDED_ROWS, PREVIEW_ROWS = 2000, 1000, 50
PIXELS_PER_INCH = 128  # on the page


class Grid(NamedTuple):
    """A table as text. `numeric` holds each column's name, and whether it sorts as numbers."""

    numeric: dict[str, bool]
    rows: list[list[tuple[str, Any]]]  # each cell as shown, and its exact value if that differs
    total: int


def page(
    sources: Sources,
    fit: Fitted | None,
    sections: Sequence[Section],
    methods: Methods,
    images: Mapping[str, bytes],
    notes: Sequence[str],
    dpi: int,
) -> str:
    environment = Environment(
        loader=PackageLoader("slsgwas.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "grid": _grid,
        "base64": lambda image: base64.b64encode(image).decode(),
        # A PNG's width follows its signature and the start of its header.
        "width": lambda image: struct.unpack_from(">I", image, 16)[0] * PIXELS_PER_INCH // dpi,
    }
    return environment.get_template("page.html").render(
        name=Path(sources.run.prefix).name,
        headline=_headline(fit) if fit else None,
        notes=[*sources.left_out, *notes],
        sources=sources,
        sections=sections,
        methods=methods,
        images=images,
        version=__version__,
        most={"open": MOST_ROWS, "folded": MOST_FOLDED_ROWS, "preview": PREVIEW_ROWS},
    )


def _headline(fit: Fitted) -> str:
    selected, loci = fit.lead.rows(fit.selected), fit.lead.rows(fit.loci)
    found = f"{counted(selected.height, fit.noun)} in {counted(loci.height, 'locus')}"
    return (
        f"{fit.saved.trait} ({fit.saved.trait_type}), {counted(fit.saved.n_samples, 'sample')}: "
        f"{fit.lead.name} selected {found if selected.height else 'nothing'}."
    )


def _grid(table: pl.DataFrame, most: int) -> Grid:
    """The first rows, less the columns that are empty throughout."""
    filled = [column.name for column in table if column.count() or table.is_empty()]
    shown = table.select(filled).head(most)
    rows = [list(map(_cell, row)) for row in shown.iter_rows()]
    return Grid(
        {name: kind.is_numeric() for name, kind in shown.schema.items()}, rows, table.height
    )


def _cell(value: Any) -> tuple[str, Any]:
    if value is None:
        return "NA", ""
    if isinstance(value, float):
        return f"{value:.4g}", repr(value).replace("inf", "Infinity")
    return f"{value:,}" if isinstance(value, int) else str(value), (
        value if isinstance(value, int) and value >= 1000 else None
    )
