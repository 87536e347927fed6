import csv
import gzip
import io
import random
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from slsgwas.errors import InputError
from slsgwas.io import layout
from slsgwas.io import text as text_files
from slsgwas.io.numbers import parse_numbers
from slsgwas.io.text import read_bytes, read_table, read_whitespace


@pytest.fixture
def save(tmp_path):
    def write(content):
        path = tmp_path / "file.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def numbers(*cells):
    lines = np.arange(len(cells)) + 2
    return parse_numbers("x", pl.Series(cells, dtype=pl.String), lines, Path("t.csv"))


@pytest.mark.parametrize(
    "content",
    [
        '"a" 02 NA\n#b 1e5 "\n',
        '"a"\t02\tNA\r\n#b\t1e5\t"',
        '"a"\t02\tNA\r#b\t1e5\t"\r',
        '\ufeff  "a"   02\tNA \n#b \t1e5 "\n\n\n',
        gzip.compress(b'"a" 02 NA\n#b 1e5 "\n'),
    ],
)
def test_whitespace_cells_are_as_written(save, content):
    assert read_whitespace(save(content)).rows() == [('"a"', "02", "NA", 1), ("#b", "1e5", '"', 2)]


def test_whitespace_agrees_with_str_split(save):
    rng = random.Random(1)
    for _ in range(300):
        text = "".join(rng.choices(["a", "é1", '"', ",", " ", "\t", "\n"], k=rng.randrange(14)))
        rows = [(line.split(), n) for n, line in enumerate(text.split("\n"), 1) if line.split()]
        width = max((len(cells) for cells, _ in rows), default=0)
        frame = read_whitespace(save(text))
        assert frame.columns == [*map(str, range(width)), "LINE"], repr(text)
        assert frame.rows() == [(*c, *[None] * (width - len(c)), n) for c, n in rows], repr(text)


@pytest.mark.parametrize("separator", "\t,;|")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_table_reads_what_csv_writes(save, separator, quoting):
    rng = random.Random(2)
    for _ in range(40):
        words = rng.sample(["a", "b c", "", "1.5", "x,y", 'say "hi"', "u;v", "two\nlines", "#"], 3)
        text, expected = io.StringIO(), []
        writer = csv.writer(text, delimiter=separator, quoting=quoting)
        writer.writerows([["Exported today"], []] * rng.randrange(2) + [["Id", "p q", "r"]])
        for row in range(rng.randrange(1, 8)):
            writer.writerows([[]] * (rng.random() < 0.2))
            cells = [f"s{row}", *rng.choices(words, k=2)]
            expected.append((*(c or None for c in cells), text.getvalue().count("\n") + 1))
            writer.writerow(cells)
        table = read_table(save(text.getvalue()), ["ID"])
        assert table.columns == ["ID", "p q", "r", "LINE"], text.getvalue()
        assert table.rows() == expected, text.getvalue()


def test_a_users_line_column_is_kept_apart(save):
    table = read_table(save("ID,LINE\na,B6\n"), ["ID"])
    assert table.rows(named=True) == [{"ID": "a", "Line": "B6", "LINE": 2}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"ID,x\na,K\xf6ln\n", "line 2: not UTF-8"),
        ("ID,x\na,1\n".encode("utf-16"), "not UTF-8"),
        ("ID,x\na,1\n".encode("utf-16-le"), "not UTF-8"),
        (gzip.compress(b"ID,x\na,1\n")[:-5], "incomplete gzip"),
        ("", "no header line with a column ID"),
        ("a,b\n1,2\n", "no header line with a column ID"),
        ("ID,x,x\na,1,2\n", "line 1: 2 columns are named x"),
        ("ID,x\na,1,5\nb,2\nc,3\nd,4\n", "line 2: more cells"),
        ("ID x y\na 1 2\nb 2\nc 3 4\n", "line 3: fewer cells"),
        ('ID,x\na,1\nb,"2\nc,3\n', "line 3: a quote is not closed"),
    ],
)
def test_damaged_tables_are_refused(save, content, message):
    with pytest.raises(InputError, match=message):
        read_table(save(content), ["ID"])


def test_unreadable_files_are_refused(tmp_path):
    for path in (tmp_path, tmp_path / "absent"):
        with pytest.raises(InputError, match="Cannot read"):
            read_whitespace(path)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1e+05", "+2", ".5", "-9"], [1e5, 2, 0.5, -9]),
        (["1,5", "1,234", "−2"], [1.5, 1.234, -2]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["1.234", "2", "3.456"], [1.234, 2, 3.456]),
        (["NA", "n/a", ".", None, "nan", "#N/A", "-", "None", "1"], [np.nan] * 8 + [1]),
        ([], []),
    ],
)
def test_numbers(cells, expected):
    np.testing.assert_array_equal(numbers(*cells), expected)


@pytest.mark.parametrize(
    "cells",
    [("1", "1O"), ("1", "inf"), ("900", "1,234"), ("1.5", "2,5"), ("900", "1.234"), ("1", "1 234")],
)
def test_doubtful_numbers_name_file_line_and_value(cells):
    with pytest.raises(InputError, match=f"t.csv, line 3: x is '{cells[1]}'"):
        numbers(*cells)


@pytest.mark.parametrize("piece", [1, 7, 2**22])
def test_pieces_end_at_line_ends(save, monkeypatch, piece):
    monkeypatch.setattr(text_files, "PIECE_BYTES", piece)
    content = "\ufeffé\N{NO-BREAK SPACE}1\r\n".encode() + "ö 2\r\n".encode() * 3
    assert read_bytes(save(gzip.compress(content))).decode() == "é 1\n" + "ö 2\n" * 3
    with pytest.raises(InputError, match="line 5: not UTF-8"):
        read_bytes(save(content + b"\xf6"))


@pytest.mark.parametrize("last", ["c,,4", "c,3"])
def test_wide_tables_read_like_narrow_ones(save, monkeypatch, last):
    path = save(f'ID,x,y\n"a",1,2\nb, NA,\n{last}\n\n')
    narrow = read_table(path, ["ID"])
    monkeypatch.setattr(text_files, "WIDE", 1)
    assert read_table(path, ["ID"]).equals(narrow)


def test_a_header_is_found_above_very_long_rows(save, monkeypatch):
    monkeypatch.setattr(layout, "HEAD_BYTES", 20)
    table = read_table(save("Batch 2\nID,x,y\n" + "a,1.5,2.5\n" * 50), ["ID"])
    assert (table.columns, table.height) == (["ID", "x", "y", "LINE"], 50)


def test_one_huge_row_among_many_is_refused(save):
    with pytest.raises(InputError, match="line 3001: 3,000 cells, far more"):
        read_whitespace(save("a b\n" * 3000 + "c " * 3000))
