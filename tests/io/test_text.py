import csv
import datetime
import gzip
import io
import random
from compression import zstd
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from slsgwas.errors import InputError
from slsgwas.io import layout
from slsgwas.io.numbers import Column, parse_dates, parse_numbers
from slsgwas.io.plink import plink_columns
from slsgwas.io.text import read_text


def read_table(path, known):
    return layout.find_layout(read_text(path), known, path).table()


def read_whitespace(path, width=3):
    return plink_columns(read_text(path), {f"c{i}": i for i in range(width)}, [], path)


@pytest.fixture
def save(tmp_path):
    def write(content):
        path = tmp_path / "file.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def column(*cells):
    return Column(pl.Series("x", cells, pl.String), np.arange(len(cells)) + 2, Path("t.csv"))


def numbers(*cells):
    return parse_numbers(column(*cells))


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
    assert read_whitespace(save(content)).rows() == [(1, '"a"', "02", "NA"), (2, "#b", "1e5", '"')]


def test_whitespace_agrees_with_str_split(save):
    rng = random.Random(1)
    for _ in range(300):
        text = "".join(rng.choices(["a", "é1", '"', ",", " ", "\t", "\n"], k=rng.randrange(14)))
        rows = [(line.split(), n) for n, line in enumerate(text.split("\n"), 1) if line.split()]
        if rows:
            width = min(len(cells) for cells, _ in rows)
            expected = [(n, *cells[:width]) for cells, n in rows]
            assert read_whitespace(save(text), width).rows() == expected, repr(text)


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
            expected.append(
                (*(c.replace("\n", " ") or None for c in cells), text.getvalue().count("\n") + 1)
            )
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
        ("ID,x\na,1\n".encode("utf-16-le"), "is not text"),
        (gzip.compress(b"ID,x\na,1\n")[:-5], "incomplete compressed file"),
        (zstd.compress(b"ID,x\na,1\n")[:-5], "incomplete compressed file"),
        (b"PK\x03\x04 and no more", "as a workbook"),
        ("ID,x,x\na,1,2\n", "line 1: 2 columns are named x"),
        ("ID,x\na,1,5\nb,2\nc,3\nd,4\n", "line 2: more cells"),
        ("ID x y\na 1 2\nb 2\nc 3 4\n", "line 3: fewer cells"),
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


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d-%b-%Y", "%B %d, %Y", "%Y/%m/%d 08:30"]
)
def test_dates_are_days_since_1970(form):
    days = [-7000, 18280, 18262, 18293]
    dates = [(datetime.date(1970, 1, 1) + datetime.timedelta(day)).strftime(form) for day in days]
    np.testing.assert_array_equal(parse_dates(column(*dates, "NA", None)), [*days, np.nan, np.nan])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/01/2020", "01/02/2020"], "line 3: .* the day or the month could come first"),
        (["2020-01-31", "2020-02-31", "2020-03-01"], "line 3: .* no full date"),
        (["13/01/2020", "01/13/2020", "14/01/2020"], "line 3: .* no full date"),
        (["5-Mar-50", "6-Mar-20"], "line 2: .* no full date"),
    ],
)
def test_doubtful_dates_are_refused(cells, message):
    with pytest.raises(InputError, match=message):
        parse_dates(column(*cells))


@pytest.mark.parametrize(
    "cells", [["plate-1-2"], ["1.5", "20200131"], ["10-20"], ["1.234.567"], [None]]
)
def test_other_cells_are_no_dates(cells):
    assert parse_dates(column(*cells)) is None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["Genève", "Tromsø", "µg", "O’Neil – €"])  # noqa: RUF001
def test_one_accent_far_down_is_decoded(save, encoding, word):
    text = "a,Oslo\n" * 30_000 + f"b,{word}\n"
    assert read_text(save(text.encode(encoding))) == text


def test_valid_utf_8_is_never_taken_for_another_encoding(save):
    text = "a\t−0.804\t−1.2\n" * 30
    assert read_text(save(text)) == text


def test_two_lone_quotes_swallow_no_rows(save):
    assert read_table(save('ID\tx\na\t"\nb\t1\nc\t"\n'), ["ID"])["ID"].to_list() == list("abc")


@pytest.mark.parametrize("separator", "\t, ")
def test_a_lone_quote_swallows_no_rows(save, separator):
    table = read_table(save('ID x\n"a 1\nb "2"\nc" 3"\n'.replace(" ", separator)), ["ID"])
    assert table.rows() == [('"a', "1", 2), ("b", "2", 3), ('c"', '3"', 4)]


@pytest.mark.parametrize("piece", [1, 7])
def test_pieces_end_between_rows(save, monkeypatch, piece):
    monkeypatch.setattr(layout, "PIECE_BYTES", piece)
    table = read_table(save('ID,x\na,"1\n\n2"\n\nb, NA\nc\n'), ["ID"])
    assert table.rows() == [("a", "1  2", 2), ("b", "NA", 6), ("c", None, 7)]


def test_a_header_is_found_above_very_long_rows(save, monkeypatch):
    monkeypatch.setattr(layout, "HEAD_BYTES", 20)
    table = read_table(save("Batch 2\nID,x,y\n" + "a,1.5,2.5\n" * 50), ["ID"])
    assert (table.columns, table.height) == (["ID", "x", "y", "LINE"], 50)


def test_one_huge_row_among_many_is_refused(save):
    with pytest.raises(InputError, match="line 3002: more cells"):
        read_table(save("ID x\n" + "a b\n" * 3000 + "c " * 3000), ["ID"])
