"""Files as text, and text as rows of cells. `layout.py` finds the table among the rows."""

import csv
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
lazy from compression import zstd

import polars as pl
lazy import charset_normalizer
lazy import python_calamine

from slsgwas.errors import BudgetError, InputError
from slsgwas.io.tsv import unguarded
from slsgwas.runtime.budget import MB, default_memory

WHITESPACE = " "  # as a separator: any run of spaces and tabs
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]  # in order of preference
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how .xlsx and .ods start, and .xls
PIECE_BYTES = 2 * MB
ALWAYS_READ = 32 * MB  # of text, whatever the budget
MEMORY_PER_BYTE = 12  # of text, at the peak of splitting it into cells
_UNIT = "\x1f"  # divides cells that have lost their quotes


@contextmanager
def opened(path: Path) -> Iterator[io.BufferedReader]:
    """A plain, gzip or Zstandard file. Its `peek` shows a whole piece."""
    try:
        with path.open("rb") as raw:
            magic = raw.peek(4)[:4]
            file = gzip.open(raw) if magic.startswith(b"\x1f\x8b") else raw  # noqa: SIM115
            yield io.BufferedReader(zstd.open(raw) if magic == b"(\xb5/\xfd" else file, PIECE_BYTES)
    except (gzip.BadGzipFile, EOFError, zlib.error, zstd.ZstdError) as error:
        raise InputError(f"{path} is a damaged or incomplete compressed file: {error}.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def read_text(path: Path, memory: int | None = None, per_byte: int = MEMORY_PER_BYTE) -> str:
    """A text file, or a workbook's first sheet with tabs. Every line ends in a line feed."""
    with opened(path) as file:
        return text_of(file, path, memory, per_byte)


def text_of(
    file: io.BufferedReader, path: Path, memory: int | None, per_byte: int = MEMORY_PER_BYTE
) -> str:
    """As `read_text`. Refuses a file whose size times `per_byte` exceeds the budget."""
    memory = memory or default_memory()
    most, size = max(ALWAYS_READ, memory // per_byte), path.stat().st_size
    if size > most or (size := len(data := file.read(most + 1))) > most:
        way_out = "keep only the rows and columns that you need"
        if {".bim", ".pvar"} & {*path.suffixes}:
            way_out = "take fewer variants with plink2 --maf or --extract, and --make-bed"
        what = f"{path} holds at least {size // MB:,} MB of text, which"
        raise BudgetError(what, per_byte * size, memory, way_out)
    text = _first_sheet(data, path) if data.startswith(WORKBOOKS) else _decoded(data)
    del data
    if "\0" in text:
        raise InputError(f"{path} is not text. Save it as UTF-8 text (in Excel: CSV UTF-8).")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = text.replace("\N{NO-BREAK SPACE}", " ").replace("\N{BYTE ORDER MARK}", "")
    return text + "\n" * (not text.endswith("\n"))


def _decoded(data: bytes) -> str:
    # A table is no prose, so how much it looks like a language must not decide.
    readings = charset_normalizer.from_bytes(data, threshold=99, cp_isolation=ENCODINGS)
    return str(min(readings, key=lambda reading: ENCODINGS.index(reading.encoding)))


def _first_sheet(data: bytes, path: Path) -> str:
    """A sheet far shorter than another holds notes, and does not count."""
    try:
        book = python_calamine.load_workbook(io.BytesIO(data))
        sheets = [book.get_sheet_by_name(x, load_merged_cells=False) for x in book.sheet_names]
    except python_calamine.CalamineError as error:
        raise InputError(f"Cannot read {path} as a workbook: {error}. Save it as CSV.") from None
    longest = max((sheet.height for sheet in sheets), default=0)
    csv_text = io.StringIO()
    for sheet in [sheet for sheet in sheets if 5 * sheet.height > longest][:1]:
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        csv.writer(csv_text, "excel-tab").writerows(map(_shown, row) for row in rows)
    return csv_text.getvalue()


def _shown(cell: object) -> str:
    if isinstance(cell, python_calamine.CellError):
        return cell.value
    return f"{cell:.15g}" if isinstance(cell, float) else " ".join(str(cell).split())


def single_spaced(text: str, space: str) -> str:
    """The lines with one `space` between their words, and none around them."""
    text = text.replace(" ", space).replace("\t", space)
    while 2 * space in text:
        text = text.replace(2 * space, space)
    return text.replace(space + "\n", "\n").replace("\n" + space, "\n").strip(space)


def split(text: str, separator: str, first: int = 1) -> pl.DataFrame:
    """LINE and the list `cells` of each row that is not empty. Empty cells are null."""
    text, cell = single_spaced(text, separator) if separator == WHITESPACE else text, pl.element()
    if not text.isascii() or any(blank in text for blank in {" ", "\t"} - {separator}):
        cell = cell.str.strip_chars()
    if '"' in text:
        try:
            text, separator = "".join(_unquoted(text, separator)), _UNIT
            cell = unguarded(cell) if "'" in text else cell
        except csv.Error:  # a lone quote is part of its cell, and swallows no rows
            cell = without_quotes(cell)
    filled = pl.col("cells").str.strip_chars(f'{separator} \t"') != ""
    cells = pl.col("cells").str.split(separator).list.eval(cell.replace("", None))
    return numbered_lines(text, first, "cells").filter(filled).with_columns(cells)


def _unquoted(text: str, separator: str) -> Iterator[str]:
    for row in csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True
    ):
        if (breaks := (line := _UNIT.join(row)).count("\n")) and line.count(separator) >= len(
            row
        ) - 1:
            raise csv.Error  # two lone quotes, and whole rows between them
        yield line.replace("\n", " ") + "\n" * (1 + breaks)  # so that lines keep their numbers


def numbered_lines(text: str, first: int, name: str) -> pl.DataFrame:
    return (
        pl.Series(name, [text]).str.split("\n").explode().to_frame().with_row_index("LINE", first)
    )


def without_quotes(cells: pl.Expr) -> pl.Expr:
    return cells.str.replace(r'^"([^"]*)"$', "${1}")


def refuse_rows(rows: pl.DataFrame, odd: pl.Expr | pl.Series, cause: str, path: Path) -> None:
    """An error at the LINE of the first odd row, if there is one. `cause` may name its {CELLS}."""
    if (found := rows.filter(odd)).height:
        row = found.row(0, named=True)
        raise InputError(f"{path}, line {row['LINE']}: {cause.format_map(row)}.")
