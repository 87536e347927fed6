"""Text files as frames of String cells with a LINE column. `numbers.py` parses the cells."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl

from slsgwas.errors import InputError
from slsgwas.io.layout import QUOTED_OR_WORD, WHITESPACE, Layout, canonical, find_layout
from slsgwas.runtime.budget import MB, default_memory

ROW_NAMES = "ROWNAMES"  # our name for the unnamed first column that R and pandas write
CELLS = pl.exclude("LINE")
PIECE_BYTES, LONGEST_LINE = 4 * MB, 32 * MB
ALWAYS_READ = 32 * MB  # of text, whatever the budget
WIDE = 2000  # columns
MEMORY_PER_BYTE = 12  # of text, at the peak of splitting it into cells
# Whole numbers, with points that could mark thousands: 850, 1.200, 36.886.
GROUPED = r"^-?(\d{1,3}|[1-9]\d{0,2}(\.\d{3})+)$|^\D*$"
DECIMAL_COMMA = r"^-?(0,\d+|\d+,(\d{1,2}|\d{4,}))$"  # and not one of thousands


def read_bytes(path: Path, memory: int | None = None) -> bytes:
    """The whole of `read_pieces`."""
    return join_pieces(read_pieces(path), path, memory)


def read_pieces(path: Path) -> Iterator[bytes]:
    """A plain or gzipped file in runs of lines: UTF-8, with Unix line ends and plain spaces."""
    advice, line = "Save it as plain or gzipped UTF-8 text (in Excel: CSV UTF-8).", 1
    try:
        with path.open("rb") as raw:
            file = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
            while piece := file.read(PIECE_BYTES) + file.readline(LONGEST_LINE):
                piece = piece.decode("utf-8-sig").replace("\N{NO-BREAK SPACE}", " ").encode()
                if b"\0" in piece:
                    raise InputError(f"{path} is not UTF-8 text. {advice}")
                if b"\r" in piece:
                    piece = piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
                yield piece
                line += piece.count(b"\n")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a damaged or incomplete gzip file: {error}.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line += error.object.count(b"\n", 0, error.start)
        raise InputError(f"{path}, line {line}: not UTF-8 text. {advice}") from None


def join_pieces(pieces: Iterable[bytes], path: Path, memory: int | None) -> bytes:
    """Refuses text whose cells would not fit in `memory` bytes, or else in the default budget."""
    kept, length = [], 0
    for piece in pieces:
        kept.append(piece)
        length += len(piece)
        size = max(length, path.stat().st_size)  # a gzipped file shows its size only when read
        if size > ALWAYS_READ and MEMORY_PER_BYTE * size > (budget := memory or default_memory()):
            way_out = "keep only the rows and columns that you need"
            if path.suffix in (".bim", ".pvar"):
                way_out = "take fewer variants with plink2 --maf or --extract, and --make-bed"
            raise InputError(
                f"{path} holds at least {size // MB:,} MB of text, which takes about "
                f"{MEMORY_PER_BYTE * size // MB + 1:,} MB to read; the budget is "
                f"{budget // MB:,} MB.\nRaise --memory, or {way_out}."
            )
    return b"".join(kept)


def read_whitespace(path: Path, memory: int | None = None) -> pl.DataFrame:
    """Columns "0", "1", ... and LINE of a file split on tabs and spaces, with quotes as written.

    Blank rows are dropped and short rows padded with null. An empty file has only LINE.
    """
    return split_whitespace(read_bytes(path, memory), 1, path)


def split_whitespace(data: bytes, first: int, path: Path) -> pl.DataFrame:
    """As `read_whitespace`, for text that starts at line `first`."""
    return _split_words(data, first, r"\S+", path)


def read_table(path: Path, known: Collection[str], memory: int | None = None) -> pl.DataFrame:
    """The named columns and LINE of a table whose header has one of the upper-case `known` names.

    Known names come back in upper case and the others as written. Empty cells are null.
    """
    data = read_bytes(path, memory)
    layout = find_layout(data, known)
    if not layout.named:
        raise InputError(f"{path} has no header line with a column {' or '.join(sorted(known))}.")
    return split_table(data, layout, known, path)


def split_table(data: bytes, layout: Layout, known: Collection[str], path: Path) -> pl.DataFrame:
    """The rows below the layout's line, under the names that it holds."""
    rows = split_rows(data, layout, layout.line + 1, path)
    header = layout.cells
    if layout.width == len(header) + 1 and rows.height and rows["0"].is_unique().all():
        header = ["", *header]
    rows = fit_width(rows, len(header), layout, path)

    names: dict[str, str] = {}
    for index, name in enumerate(header):
        if canonical(name) in known:
            name = canonical(name)
        elif name in ("", "Unnamed: 0", "...1"):
            if rows[str(index)].null_count() == rows.height:
                continue
            name = f"COLUMN{index + 1}" if names else ROW_NAMES
        names[str(index)] = column_name(name)
    for name, count in Counter(names.values()).items():
        if count > 1:
            raise InputError(
                f"{path}, line {layout.line}: {count} columns are named {name}. Rename or drop one."
            )
    return rows.select(*names, "LINE").rename(names)


def column_name(name: str) -> str:
    """A header's name, kept apart from LINE and from names that polars takes for patterns."""
    return "Line" if name == "LINE" else re.sub(r"^(\*|\^.*\$)$", r"'\1'", name)


def split_rows(data: bytes, layout: Layout, first: int, path: Path) -> pl.DataFrame:
    """Columns "0", "1", ... and LINE from line `first` on, unquoted, without empty rows."""
    stream = io.BytesIO(data)
    for _ in range(first - 1):
        stream.readline()
    data = stream.read()
    rows = _split_cells(data, first, layout.separator, path)
    # Between semicolons a comma is always decimal, even in 1,234.
    semicolons = layout.separator == ";"
    commas = (b'"' if layout.separator == "," else b",") in data  # a cell may hold one
    if b"." in data and (semicolons or (commas and _any_cell(rows, DECIMAL_COMMA))):
        _refuse_grouped(rows, path)
    if semicolons:
        points = CELLS.str.replace(r"^([-+]?\d+),(\d+(?:[eE][-+]?\d+)?)$", "${1}.${2}")
        has_points = CELLS.str.contains(r"\d\.\d").any()
        rows = rows.with_columns(pl.when(has_points).then(CELLS).otherwise(points))
    return rows


def _split_cells(data: bytes, first: int, separator: str, path: Path) -> pl.DataFrame:
    quoted = b'"' in data
    if separator == WHITESPACE:
        rows = _split_words(data, first, QUOTED_OR_WORD, path)
        return _unquote(rows) if quoted else rows

    plain = _split_plain(data, first, separator)
    if plain is not None and b" " in data:
        plain = _tidy(plain)
    if plain is not None and quoted:
        plain = _tidy(_unquote(plain))
    if plain is None or (quoted and _any_cell(plain, '^"')):
        plain = _tidy(_split_csv(data, first, separator, path))
    if plain.width > 1 and plain["0"].has_nulls():
        plain = plain.filter(pl.any_horizontal(CELLS.is_not_null()))
    return plain


def _refuse_grouped(rows: pl.DataFrame, path: Path) -> None:
    """Where commas are decimal, 1.234 may be a thousand, unless other cells have decimal points."""
    cells = rows.drop("LINE")
    columns = [column for column in cells if column.str.contains(r"^-?\d+\.\d+$").any()]
    if columns and all(column.str.contains(GROUPED).all() for column in columns):
        row = columns[0].str.contains(r"\d\.\d").arg_true()[0]
        raise InputError(
            f"{path}, line {rows['LINE'][row]}: the point of {columns[0][row]} could mark "
            "thousands, as the file has semicolons or decimal commas. Write no thousands "
            "separators, and decimals with a comma."
        )


def fit_width(rows: pl.DataFrame, width: int, layout: Layout, path: Path) -> pl.DataFrame:
    """Exactly `width` columns. Refuses rows whose cells could belong to other columns."""
    found = rows.width - 1
    rows = rows.with_columns(pl.lit(None, pl.String).alias(str(i)) for i in range(found, width))
    extra = [pl.col(str(i)).is_not_null() for i in range(width, found)]
    problems = {"more cells": extra}
    if layout.separator == WHITESPACE:
        problems["fewer cells"] = [pl.col(str(width - 1)).is_null()]
    for problem, tests in problems.items():
        if tests and (odd := rows.filter(pl.any_horizontal(tests))).height:
            raise InputError(
                f"{path}, line {odd['LINE'][0]}: {problem} than the table's {width} columns. "
                "Write NA for a missing value, and quote a name or value that holds the separator."
            )
    return rows.select(*map(str, range(width)), "LINE")


def _split_plain(data: bytes, first: int, separator: str) -> pl.DataFrame | None:
    """The fast path, which knows no quotes. None if a row is longer than the first."""
    if not (line := io.BytesIO(data).readline()).strip():
        return None
    if line.count(separator.encode()) > WIDE and (rows := _split_wide(data, separator)) is not None:
        return rows.hstack([pl.Series("LINE", range(first, first + rows.height), pl.Int64)])
    with suppress(pl.exceptions.PolarsError):
        rows = pl.read_csv(
            data, has_header=False, separator=separator, quote_char=None, infer_schema=False
        )
        rows.columns = [str(index) for index in range(rows.width)]
        return rows.with_columns(LINE=pl.int_range(first, first + rows.height))
    return None


def _split_wide(data: bytes, separator: str) -> pl.DataFrame | None:
    """Columns as views of one series, since `read_csv` takes 20 kB for each. None if uneven."""
    lines = pl.Series(data.decode().rstrip("\n").split("\n")).str.split(separator)
    if lines.list.len().n_unique() > 1:
        return None
    height, cells = len(lines), lines.explode().replace("", None)
    cells = cells.gather(np.arange(len(cells), dtype=np.uint32).reshape(height, -1).T.ravel())
    starts = enumerate(range(0, len(cells), height))
    return pl.DataFrame([cells.slice(start, height).alias(str(i)) for i, start in starts])


def _split_words(data: bytes, first: int, word: str, path: Path) -> pl.DataFrame:
    rows = _split_plain(data.replace(b" ", b"\t") if b" " in data else data, first, "\t")
    regular = rows is not None and not any(rows.null_count().row(0))
    if rows is not None and regular and not (word == QUOTED_OR_WORD and b'"' in data):
        return rows
    lines = pl.Series(data.decode().split("\n"))
    numbers = pl.int_range(first, first + len(lines), eager=True)
    return _spread(lines.str.extract_all(word), numbers, path)


def _split_csv(data: bytes, first: int, separator: str, path: Path) -> pl.DataFrame:
    """The slow path, for uneven rows and for quotes around separators or line breaks."""
    text = io.StringIO(data.decode())
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    rows, lines = [], [first]
    try:
        for row in reader:
            rows.append(row)
            lines.append(first + reader.line_num)
    except csv.Error:
        # Programs that write tabs seldom quote, so a lone quote is part of its cell.
        if separator == "\t" and (plain := _split_plain(data, first, separator)) is not None:
            return _unquote(plain)
        raise InputError(
            f"{path}, line {lines[-1]}: a quote is not closed at the end of its cell."
        ) from None
    cells = pl.Series(rows, dtype=pl.List(pl.String))
    return _spread(cells, pl.Series(lines[:-1], dtype=pl.Int64), path)


def _spread(rows: pl.Series, lines: pl.Series, path: Path) -> pl.DataFrame:
    """Lists of cells as columns, without the empty lists."""
    lengths = rows.list.len().to_numpy()
    if len(lengths) * int(lengths.max(initial=0)) > 8 * int(lengths.sum()) + 2**22:
        raise InputError(
            f"{path}, line {lines[int(lengths.argmax())]}: {lengths.max():,} cells, far more than "
            "the other lines have. Check that line's separators and line ends."
        )
    columns = {str(i): rows.list.get(i, null_on_oob=True) for i in range(lengths.max(initial=0))}
    return pl.DataFrame({**columns, "LINE": lines}).filter(pl.Series(lengths > 0))


def _tidy(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(CELLS.str.strip_chars().replace("", None))


def without_quotes(cells: pl.Expr) -> pl.Expr:
    return cells.str.replace(r'^"([^"]*)"$', "${1}")


def _unquote(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(without_quotes(CELLS))


def _any_cell(rows: pl.DataFrame, pattern: str) -> bool:
    return rows.width > 1 and any(rows.select(CELLS.str.contains(pattern).any()).row(0))
