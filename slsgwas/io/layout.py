"""FittedModel the separator and the header of a table from its first lines."""

import csv
import io
import re
from collections.abc import Collection
from dataclasses import dataclass
from statistics import multimode

WHITESPACE = " "  # as a separator: any run of spaces and tabs
DELIMITERS = "\t;,|"  # in order of preference
QUOTED_OR_WORD = r'(?:"[^"]*")+\S*|\S+'
HEAD_LINES, HEAD_BYTES = 200, 2**18
# An empty row or a comment. "# FID IID" is a header, and "#7" may be an ID.
SKIPPED = re.compile(rb'[\s,;"]*$|##|# +(?![FI]?ID\b)', re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """Where a table starts, and how its lines divide into cells."""

    separator: str
    line: int  # of the header or, without one, of the first row
    cells: list[str]  # of that line
    named: bool  # the line holds a known column name
    width: int  # of a usual row


def canonical(name: str) -> str:
    """A column name as it is compared with the known names."""
    return name.lstrip("#").strip().upper()


def find_layout(data: bytes, known: Collection[str]) -> Layout:
    """Find the header by its `known` names; failing that, the first line shaped like the rest."""
    lines = enumerate(io.BytesIO(data), 1)
    filled = ((number, line) for number, line in lines if not SKIPPED.match(line))
    head, size, enough = {}, 0, HEAD_LINES
    for number, line in filled:
        head[number] = line.decode().rstrip("\n")
        if (size := size + len(line)) > HEAD_BYTES:  # a wide table shows its shape in a few rows
            enough = min(enough, 2 * len(head) + 2)
        if len(head) == enough:
            break
    if not head:
        return Layout(WHITESPACE, 1, [], named=False, width=0)
    body = list(head.values())[len(head) // 2 :]  # below any title
    layouts = []
    for separator in DELIMITERS:
        if divided := [line for line in body if separator in line]:
            layout = _best_start(head, separator, _usual_width(divided, separator), known)
            if 2 * len(divided) > len(body) or (layout.named and len(layout.cells) > 1):
                layouts.append(layout)
    width = _usual_width(body, WHITESPACE)
    if not layouts or width > 1:
        layouts.append(_best_start(head, WHITESPACE, width, known))
    # Without a header, a row starts with an ID, and an ID holds no space.
    return max(layouts, key=lambda x: (x.named, x.named or len(x.cells[0].split()) < 2))


def _best_start(head: dict[int, str], separator: str, width: int, known: Collection[str]) -> Layout:
    def rank(layout: Layout) -> tuple[bool, bool, int, bool]:
        count = len(layout.cells)
        # R leaves out the name of its row-name column. Spreadsheets drop empty last cells.
        fits = count >= width - 1 and (count <= width or separator != WHITESPACE)
        names = sum(canonical(cell) in known for cell in layout.cells)
        named = layout.named and (fits or count > width > 1)
        return named, fits, names, named and count == width

    layouts = []
    for number, line in head.items():
        cells = _split(re.sub(r"^# +", "#", line), separator)
        named = any(canonical(cell) in known for cell in cells)
        layouts.append(Layout(separator, number, cells, named, width))
    return max(layouts, key=rank)


def _usual_width(lines: list[str], separator: str) -> int:
    return max(multimode(len(_split(line, separator)) for line in lines))


def _split(line: str, separator: str) -> list[str]:
    """The cells of one line, without the empty ones at its end."""
    if separator == WHITESPACE:
        cells = [cell.strip('"') for cell in re.findall(QUOTED_OR_WORD, line)]
    else:
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error:  # a huge cell, so this is not the separator
            cells = [line]
    while cells and not cells[-1].strip():
        cells.pop()
    return [cell.strip() for cell in cells] or [""]
