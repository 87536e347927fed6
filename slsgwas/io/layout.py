"""Finding a table in a text: its separator, its header and its decimal mark."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from statistics import multimode

import polars as pl

from slsgwas.errors import InputError
from slsgwas.io.text import PIECE_BYTES, WHITESPACE, refuse_rows, split

DELIMITERS = "\t;,|"  # in order of preference
ROW_NAMES = "ROWNAMES"  # our name for the unnamed first column that R and pandas write
HEAD_LINES, HEAD_BYTES = 200, 2**18
# An empty row or a comment. "# FID IID" is a header, and "#7" may be an ID.
SKIPPED = re.compile(r'[\s,;|"]*$|##|# +(?![FI]?ID\b)', re.IGNORECASE)
DECIMAL = r"^-?(0{0}\d+|\d+{0}(\d\d?|\d{{4,}}))$"  # with a mark that cannot be one of thousands


@dataclass(frozen=True)
class Layout:
    """Where a table starts, and how its lines divide into cells."""

    path: Path
    text: str = field(repr=False)
    known: Collection[str]  # the upper-case names that mark a header
    separator: str
    head: dict[int, list[str]]  # the first rows by their lines, without empty last cells
    line: int  # of the header or, without one, of the first row
    named: bool  # that line holds a known name
    width: int  # of a usual row

    @property
    def cells(self) -> list[str]:
        return self.head.get(self.line, [])

    @property
    def below(self) -> list[list[str]]:
        return [row for line, row in self.head.items() if line > self.line]

    @property
    def marks(self) -> str:
        """Those of the comma and the point that the table shows to be decimal."""
        cells = pl.Series([x for row in self.head.values() for x in row], dtype=pl.String)
        shown = (x for x in ",." if cells.str.contains(DECIMAL.format(f"[{x}]")).any())
        return "," * (self.separator == ";") + "".join(shown)

    def names(self) -> dict[str, int]:
        """Each column's place. Known names are in upper case, and empty columns are left out."""
        header, below, names = self.cells, self.below, list[tuple[str, int]]()
        if self.width == len(header) + 1 and len({row[0] for row in below}) == len(below) > 0:
            header = ["", *header]
        for index, name in enumerate(header):
            if name in ("", "Unnamed: 0", "...1"):
                if not any(any(row[index : index + 1]) for row in below):
                    continue
                name = f"COLUMN{index + 1}" if names else ROW_NAMES
            names.append((column_name(name, self.known), index))
        require_distinct([name for name, _ in names], f"{self.path}, line {self.line}")
        return dict(names)

    def blocks(self, first: int, width: int | None = None) -> Iterator[pl.DataFrame]:
        """The rows from line `first` on, as `split` gives them, and of this `width` if given."""
        text, start = self.text, 0
        for _ in range(first - 1):
            start = text.index("\n", start) + 1
        while True:
            stop = text.find("\n", start + PIECE_BYTES) + 1 or len(text)
            quotes = text.count('"', start, stop)
            while quotes % 2 and (end := text.find("\n", stop) + 1):  # a cell of several lines
                quotes, stop = quotes + text.count('"', stop, end), end
            rows = split(text[start:stop], self.separator, first)
            if width is not None:
                self._check_width(rows, width)
            yield rows
            if stop == len(text):
                return
            first, start = first + text.count("\n", start, stop), stop

    def columns(
        self, places: Mapping[str, int], first: int, width: int | None = None
    ) -> pl.DataFrame:
        """Some columns of those rows, as text, and LINE."""
        picked = pl.col("cells").list.gather(list(places.values()), null_on_oob=True)
        rows = pl.concat(block.with_columns(picked) for block in self.blocks(first, width))
        cells = rows["cells"].explode(empty_as_null=False).rechunk()
        columns = (cells.gather_every(len(places), i).alias(name) for i, name in enumerate(places))
        return pl.DataFrame([*columns, rows["LINE"].cast(pl.Int64)])

    def table(self, only: Collection[str] | None = None) -> pl.DataFrame:
        """The columns below the header, or only some of them, and LINE."""
        names = self.names()
        places = {name: names[name] for name in (names if only is None else only)}
        return self.columns(places, self.line + 1, max(names.values(), default=0) + 1)

    def _check_width(self, rows: pl.DataFrame, width: int) -> None:
        """Refuses rows whose cells could belong to other columns."""
        cause = (
            f" cells than the table's {width} columns. Write NA for a missing value, and put a "
            "pair of quotes around a name or value that holds the separator"
        )
        extra = rows["cells"].list.slice(max(width, len(self.cells))).list.drop_nulls()
        refuse_rows(rows, extra.list.len() > 0, "more" + cause, self.path)
        if self.separator == WHITESPACE:
            refuse_rows(rows, rows["cells"].list.len() < width, "fewer" + cause, self.path)


def canonical(name: str) -> str:
    """A column name as it is compared with the known names."""
    return name.lstrip("#").strip().upper()


def column_name(name: str, known: Collection[str] = ()) -> str:
    """A header's name, kept apart from LINE and from names that polars takes for patterns."""
    name = canonical(name) if canonical(name) in known else name
    return "Line" if name == "LINE" else re.sub(r"^(\*|\^.*\$)$", r"'\1'", name)


def require_distinct(names: list[str], place: object) -> None:
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise InputError(f"{place}: {count} columns are named {name}. Rename or drop one.")


def find_layout(text: str, known: Collection[str], path: Path) -> Layout:
    """Find the header by its `known` names; failing that, the first line shaped like the rest."""
    lines, filled, enough = [], [], HEAD_LINES
    for match in re.finditer(".*\n", text):
        lines.append("\n" if SKIPPED.match(match[0]) else re.sub(r"^# +", "#", match[0]))
        filled += [match[0]] * (lines[-1] != "\n")
        if match.end() > HEAD_BYTES:  # a wide table shows its shape in a few rows
            enough = min(enough, 2 * len(filled) + 2)
        if len(filled) == enough:
            break
    body, layouts = filled[len(filled) // 2 :], list[Layout]()  # below any title
    for separator in [*(x for x in DELIMITERS if any(x in line for line in body)), WHITESPACE]:
        head = {n: _trimmed(row) for n, row in split("".join(lines), separator).rows()}
        rows = [len(row) for n, row in head.items() if separator in f" {lines[n - 1]}"]
        usual = len(body) if separator == WHITESPACE else sum(separator in line for line in body)
        width = max(multimode(rows[-usual:]), default=0)
        line, named = _best_start(head, separator, width, known)
        layout = Layout(path, text, known, separator, head, line, named, width)
        if separator == WHITESPACE:
            layouts += [layout] * (not layouts or width > 1)
        elif 2 * usual > len(body) or (named and len(layout.cells) > 1):
            layouts.append(layout)
    # Without a header, a row starts with an ID, and an ID holds no space.
    return max(layouts, key=lambda x: (x.named, x.named or len("".join(x.cells[:1]).split()) < 2))


def _best_start(
    head: dict[int, list[str]], separator: str, width: int, known: Collection[str]
) -> tuple[int, bool]:
    def rank(line: int) -> tuple[bool, bool, int, bool]:
        count, names = len(head[line]), sum(canonical(cell) in known for cell in head[line])
        # R leaves out the name of its row-name column. Spreadsheets drop empty last cells.
        fits = count >= width - 1 and (count <= width or separator != WHITESPACE)
        named = names > 0 and (fits or count > width > 1)
        return named, fits, names, named and count == width

    line = max(head, key=rank, default=1)
    return line, line in head and rank(line)[2] > 0


def _trimmed(cells: list[str | None]) -> list[str]:
    while len(cells) > 1 and cells[-1] is None:
        cells.pop()
    return [cell or "" for cell in cells]
