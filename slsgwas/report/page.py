"""The HTML page. The template escapes every value."""

import base64
import struct
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from slsgwas import __version__
from slsgwas.report.methods import Methods
from slsgwas.report.parts import Section
from slsgwas.report.sources import Sources

MOST_ROWS, MOST_FOLDED_ROWS, PREVIEW_ROWS = 2000, 1000, 50
PIXELS_PER_INCH = 128  # on the page


class Grid(NamedTuple):
    """A table as text. `numeric` holds each column's name, and whether it sorts as numbers."""

    numeric: dict[str, bool]
    rows: list[tuple[tuple[str, Any], ...]]  # each cell as shown, and the value to sort it by
    total: int


def page(
    sources: Sources,
    answer: Mapping[str, str],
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
        answer=answer,
        notes=[*sources.left_out, *notes],
        sources=sources,
        sections=sections,
        methods=methods,
        images=images,
        version=__version__,
        most={"open": MOST_ROWS, "folded": MOST_FOLDED_ROWS, "preview": PREVIEW_ROWS},
    )


def _grid(table: pl.DataFrame, most: int, texts: Mapping[str, Sequence[str]] = {}) -> Grid:
    """The first rows, less the columns that are empty throughout. `texts` are a `Table`'s."""
    shown = table.select(each.name for each in table if each.count() or table.is_empty()).head(most)
    columns = [
        [(text, _cell(value)[1]) for text, value in zip(texts[each.name], each, strict=False)]
        if each.name in texts
        else map(_cell, each)
        for each in shown
    ]
    numeric = {name: kind.is_numeric() for name, kind in shown.schema.items()}
    return Grid(numeric, list(zip(*columns, strict=True)), table.height)


def _cell(value: Any) -> tuple[str, Any]:
    if value is None:
        return "NA", ""
    if isinstance(value, float):
        return f"{value:.4g}", repr(value).replace("inf", "Infinity")
    return f"{value:,}" if isinstance(value, int) else str(value), (
        value if isinstance(value, int) and value >= 1000 else None
    )
