"""Text files as frames of String cells with a LINE column. `numbers.py` parses the cells."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import polars as pl

from slsgwas.data.layout import QUOTED_OR_WORD, WHITESPACE, Layout, canonical, find_layout
from slsgwas.errors import InputError

ROW_NAMES = "ROWNAMES"  # our name for the unnamed first column that R and pandas write
CELLS = pl.exclude("LINE")


def read_bytes(path: Path) -> bytes:
    """The UTF-8 text of a plain or gzipped file, with Unix line ends and no byte-order mark."""
    advice = "Save it as plain or gzipped UTF-8 text (in Excel: CSV UTF-8)."
    try:
        data = path.read_bytes()
        if data.startswith(b"\x1f\x8b"):
            data = gzip.decompress(data)
        if not data.isascii():
            data = data.decode("utf-8-sig").replace("\N{NO-BREAK SPACE}", " ").encode()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a damaged or incomplete gzip file: {error}.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text. {advice}") from None
    if b"\0" in data:
        raise InputError(f"{path} is not UTF-8 text. {advice}")
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def read_whitespace(path: Path) -> pl.DataFrame:
    """Columns "0", "1", ... and LINE of a file split on tabs and spaces, with quotes as written.

    Blank rows are dropped and short rows padded with null. An empty file has only LINE.
    """
    return split_whitespace(read_bytes(path), 1)


def split_whitespace(data: bytes, first: int) -> pl.DataFrame:
    """As `read_whitespace`, for text that starts at line `first`."""
    return _split_words(data, first, r"\S+")


def read_table(path: Path, known: Collection[str]) -> pl.DataFrame:
    """The named columns and LINE of a table whose header has one of the upper-case `known` names.

    Known names come back in upper case and the others as written. Empty cells are null.
    """
    data = read_bytes(path)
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
    quoted = b'"' in data
    if layout.separator == WHITESPACE:
        rows = _split_words(data, first, QUOTED_OR_WORD)
        return _unquote(rows) if quoted else rows

    plain = _split_plain(data, first, layout.separator)
    if plain is not None and b" " in data:
        plain = _tidy(plain)
    if plain is not None and quoted:
        plain = _tidy(_unquote(plain))
    if plain is None or (quoted and _has_open_quote(plain)):
        plain = _tidy(_split_csv(data, first, layout.separator, path))
    if plain.width > 1 and plain["0"].has_nulls():
        plain = plain.filter(pl.any_horizontal(CELLS.is_not_null()))
    if layout.separator == ";":  # such a file's commas are decimal, even in 1,234
        points = CELLS.str.replace(r"^([-+]?\d+),(\d+(?:[eE][-+]?\d+)?)$", "${1}.${2}")
        has_points = CELLS.str.contains(r"\d\.\d").any()
        plain = plain.with_columns(pl.when(has_points).then(CELLS).otherwise(points))
    return plain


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
    if not io.BytesIO(data).readline().strip():
        return None
    with suppress(pl.exceptions.PolarsError):
        rows = pl.read_csv(
            data, has_header=False, separator=separator, quote_char=None, infer_schema=False
        )
        rows.columns = [str(index) for index in range(rows.width)]
        return rows.with_columns(LINE=pl.int_range(first, first + rows.height))
    return None


def _split_words(data: bytes, first: int, word: str) -> pl.DataFrame:
    rows = _split_plain(data.replace(b" ", b"\t") if b" " in data else data, first, "\t")
    regular = rows is not None and not any(rows.null_count().row(0))
    if rows is not None and regular and not (word == QUOTED_OR_WORD and b'"' in data):
        return rows
    lines = pl.Series(data.decode().split("\n"))
    return _spread(lines.str.extract_all(word), pl.int_range(first, first + len(lines), eager=True))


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
    return _spread(pl.Series(rows, dtype=pl.List(pl.String)), pl.Series(lines[:-1], dtype=pl.Int64))


def _spread(rows: pl.Series, lines: pl.Series) -> pl.DataFrame:
    """Lists of cells as columns, without the empty lists."""
    lengths = rows.list.len().to_numpy()
    columns = {str(i): rows.list.get(i, null_on_oob=True) for i in range(lengths.max(initial=0))}
    return pl.DataFrame({**columns, "LINE": lines}).filter(pl.Series(lengths > 0))


def _tidy(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(CELLS.str.strip_chars().replace("", None))


def _unquote(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(CELLS.str.replace(r'^"([^"]*)"$', "${1}"))


def _has_open_quote(rows: pl.DataFrame) -> bool:
    return any(rows.select(CELLS.str.starts_with('"').any()).row(0))
