import random

import numpy as np
import polars as pl
import pytest

from slsgwas.errors import InputError
from slsgwas.io.inputs import Inputs
from slsgwas.io.numbers import parse_numbers
from slsgwas.io.tables import read_sample_table
from slsgwas.io.traits import trait_from_table
from slsgwas.runtime.context import Context

SAMPLES = pl.DataFrame({"FID": ["f", "f", "g", "h"], "IID": ["a", "b", "c", "d"]})


@pytest.fixture
def read(tmp_path):
    def read(text, samples=SAMPLES, id_column=None, context=None, **options):
        (tmp_path / "t.txt").write_text(text, encoding="utf-8")
        context = context or Context()
        return read_sample_table(tmp_path / "t.txt", samples, context, id_column, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "FID IID y\nf a 1.5\nf b 2\ng c 3\n",
        "#FID\tIID\ty\ng\tc\t3\nx\tx\t9\nf\tb\t2\nf\ta\t1.5",
        "# FID IID y\nf a 1.5\nf b 2\ng c 3\n",
        "FID IID y\nf\ta\t1.5\nf\tb\t2\ng\tc\t3\n",
        "FID\tIID\ty\nf a 1.5\nf b 2\ng c 3\n",
        "  FID  IID    y\n    f    a  1.5\n    f    b    2\n    g    c    3\n",
        "#IID\ty\t\t\na\t1.5\nb\t2\nc\t3\nd\tNA\n",
        "y,iid,fid\n1.5,a,f\n2,b,f\n3,c,g\n,d,h\n",
        "Sample ID, y\na, 1.5\nb, 2\nc, 3\nd\n",
        "sep=;\nid;y\na;1,5\n;\nb;2\nc;3\n",
        "id y\na 1,5\nb 2,0\nc 3,0\n",
        "Sample data\n\nFID IID y\nf a 1.5\nf b 2\ng c 3\n",
        "Sample data,,\n,,\n,id,y\n,a,1.5\n,b,2\n,c,3\n,Total,6.5\n",
        "# sample weights\nsample y\na 1.5\nb 2\nc 3\n",
        '"FID" "IID" "y"\n"1" "f" "a" 1.5\n"2" "f" "b" 2\n"3" "g" "c" 3\n',
        '"","id","y"\n"1","a",1.5\n"2","b",2\n"3","c",3\n',
        '"y"\n"a" 1.5\n"b" 2\n"c" 3\n',
        '"","y"\n"a",1.5\n"b",2\n"c",3\n',
        "id y\na 1.5\nb 2\nc 3\na 1.5\n",
    ],
)
def test_layouts_give_one_result(read, text):
    table = read(text)
    assert table.names == ["y"]
    values = trait_from_table(table, Inputs(bfile="s", trait="quantitative")).values
    np.testing.assert_array_equal(values, [1.5, 2, 3, np.nan])


@pytest.mark.parametrize(
    "text",
    [
        "f a 1 u\nf b 2 v\n",
        "x x 7 w\nf a 1 u\nf b 2 v\n",
        "a,1,u\nb,2,v\n",
        "Covariates\nf a 1 u\nf b 2 v\n",
        "# sample age and site\nf a 1 u\nf b 2 v\n",
    ],
)
def test_without_a_header_columns_are_numbered(read, text):
    table = read(text, stem="COVAR")
    assert table.names == ["COVAR1", "COVAR2"]
    assert table.column("COVAR1").cells.to_list() == ["1", "2", None, None]


def test_numeric_iid_and_value_do_not_pass_for_a_pair(read):
    ids = [str(i) for i in range(1, 21)]
    table = read("".join(f"{i} 1 7\n" for i in ids), pl.DataFrame({"FID": ids, "IID": ids}))
    assert table.column("PHENO2").cells.to_list() == ["7"] * 20


def test_semicolons_make_every_comma_decimal(read):
    table = read("id;y\na;1,234\nb;2,500\n")
    assert parse_numbers(table.column("y"))[:2].tolist() == [1.234, 2.5]


@pytest.mark.parametrize("separator", " \t,")
def test_ids_are_text_in_any_order(read, separator):
    ids = [
        "02003",
        "2003",
        "1e5",
        "100000",
        "NA",
        "#7",
        "a#b",
        "O'Neil",
        '"q"',
        "1.0",
        "1",
        "A",
        "a",
    ]
    samples, rng = pl.DataFrame({"FID": ids, "IID": ids}), random.Random(3)
    for _ in range(20):
        listed = rng.sample([*ids, "extra"], 9)
        rows = [("FID", "IID", "y"), *((x, x, f"v{i}") for i, x in enumerate(listed))]
        table = read("\n".join(map(separator.join, rows)), samples)
        where = [listed.index(x) if x in listed else None for x in ids]
        assert table.column("y").cells.to_list() == [None if i is None else f"v{i}" for i in where]
        assert table.lines.tolist() == [0 if i is None else i + 2 for i in where]


def test_quoted_fids_with_one_iid(read):
    samples = pl.DataFrame({"FID": ['"10"', '"11"'], "IID": ["1", "1"]})
    tsv, csv = 'FID\tIID\ty\n"11"\t1\t5\n', '"FamID","y"\n"11",5\n'
    for text in (tsv, csv):
        assert read(text, samples, "FamID").column("y").cells.to_list() == [None, "5"]
    with pytest.raises(InputError, match="Add --id-column FamID"):
        read(csv, samples)
    with pytest.raises(InputError, match="line 2: several genotyped samples have the ID 1"):
        read("IID y\n1 5\n", samples)


def test_the_log_counts_matches(read):
    context = Context()
    read("id y\na 1\nA 2\nz 3\n", context=context)
    assert "matched 1 of 4 samples by IID; 2 other rows ignored" in context.log[0]


@pytest.mark.parametrize(
    ("meant", "saved"),
    [("02003", "2003"), ("7", "7.0"), ("100000", "1e+05"), ("1e5", "1.00E+05"), ("1.10", "1.1")],
)
def test_an_id_that_was_taken_for_a_number_is_matched(read, meant, saved):
    samples, context = pl.DataFrame({"FID": ["a", meant], "IID": ["a", meant]}), Context()
    for text in (f"id y\na 1\n{saved} 2\n", f"FID IID y\na a 1\n{saved} {saved} 2\n"):
        assert read(text, samples, context=context).column("y").cells.to_list() == ["1", "2"]
    assert f"as {saved} is {meant}" in context.log[0]


@pytest.mark.parametrize(
    ("ids", "saved"),
    [
        ("b", "B"),
        ("002003 02003", "2003"),
        ("02003 007", "2003 007"),
        ("1234567", "1,234,567"),
        ("123456789012", "1.23457E+11"),
        ("123456789012345678", "123456789012345000"),
    ],
)
def test_an_id_that_is_only_alike_is_refused(read, ids, saved):
    samples = pl.DataFrame({"IID": ["a", *ids.split()]}).with_columns(FID=pl.lit("f"))
    with pytest.raises(InputError) as caught:
        read("id\ty\na\t1\n" + "".join(f"{name}\t2\n" for name in saved.split()), samples)
    assert f"line 3: no sample is {saved.split()[0]}, but one is {ids.split()[0]}." in str(
        caught.value
    )


def test_long_barcodes_of_other_samples_are_no_near_misses(read):
    ids = ["a", "123456789012", "123456789012345678"]
    samples = pl.DataFrame({"FID": ids, "IID": ids})
    assert read("id y\na 1\n123456789013 2\n123456789012345679 3\n", samples).strays == 2


def test_ranges_of_columns(read):
    table = read("AGE PC1 IID 22009-0.1 PC4 22009-0.2 PC5\n1 2 a 3 4 5 6\n")
    assert table.expand(["pc1-PC4", "AGE"]) == ["PC1", "22009-0.1", "PC4", "AGE"]
    assert table.expand(["22009-0.2"]) == ["22009-0.2"]
    assert table.expand(["22009-0.1-22009-0.2"]) == ["22009-0.1", "PC4", "22009-0.2"]
    with pytest.raises(InputError, match="no column PC10"):
        table.expand(["PC1-PC10"])


@pytest.mark.parametrize(
    "text",
    [
        "id;y\na;1.234\nb;2.500\n",
        "id\ty\tz\na\t1.234\t0,5\nb\t2.500\t1\n",
        "id y z\na 1.234 12,25\nb 2.500 1\n",
        'id,y,z\na,1.234,"0,125"\nb,2.500,1\n',
    ],
)
def test_points_beside_decimal_commas_are_refused(read, text):
    with pytest.raises(
        InputError, match=r"line 2: y is '1.234', where the point could mark thousands"
    ):
        parse_numbers(read(text).column("y"))


@pytest.mark.parametrize(
    "text",
    ["id y\na 1.234\nb 2.500\n", "id;y;z\na;1.234;0.5\nb;2.500;1\n", "id;y\na;1.234\nb;2.5\n"],
)
def test_other_points_are_decimal(read, text):
    assert parse_numbers(read(text).column("y"))[:2].tolist() == [1.234, 2.5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id y\nx 1\nz 2\n", "Its IDs: x, z\n.*f a, f b, g c"),
        ("FID IID y\na a 1\nb b 2\n", "Add --id-column IID"),
        ("id y\na 1\nb 1\na 2\n", "lines 2 and 4: sample a appears twice with different y"),
        ("id sample y\n1 a 1\n2 b 2\n", "Add --id-column sample"),
        ("Cohort\nanimal,y,z\na,1,1\nb,2,2\n", "Add --id-column animal"),
        ('"y"\n"1" 5\n"2" 6\n', "which column is the ID"),
        ("FID,IID,y\nf,a,1\nf,,2\n", "line 3: one ID"),
        ("f a\nf b 1 2\ng c 1 2\nh d 1 2\n", "line 1: fewer cells"),
        ("f a 1\nf b 1 2\ng c 1 2\nh d 1 2\n", "line 1: fewer cells"),
        ("f a\nf b\n", "no trait or covariate"),
        ("FID IID y\n", "no rows"),
        ("\n", "is empty"),
    ],
)
def test_ambiguous_tables_are_refused(read, text, message):
    with pytest.raises(InputError, match=f"(?i){message}"):
        read(text)


def test_id_column_overrides_the_usual_ones(read):
    table = read("FID IID y\nb b 2\n", id_column="iid")
    assert table.names == ["y"]
    assert table.column("y").cells.to_list() == [None, "2", None, None]


def test_ids_in_a_column_named_line(read):
    assert read("y line\n2 b\n", id_column="line").column("y").cells.to_list() == [
        None,
        "2",
        None,
        None,
    ]


def test_column_names(read):
    table = read("id Weight pc PC\na 1 2 3\n")
    assert table.column("WEIGHT").name == "Weight"
    assert table.column("PC").cells[0] == "3"
    for name, hint in [("wieght", "mean Weight"), ("Pc", "mean pc or PC"), ("z", "has Weight, pc")]:
        with pytest.raises(InputError, match=hint):
            table.column(name)
