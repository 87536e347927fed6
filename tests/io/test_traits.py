from pathlib import Path

import numpy as np
import polars as pl
import pytest

from slsgwas.errors import InputError, UsageError
from slsgwas.io.inputs import Inputs
from slsgwas.io.numbers import Column
from slsgwas.io.tables import SampleTable
from slsgwas.io.traits import parse_trait, trait_from_table

NA = np.nan
MEASURED = "0 1 2 3 4 5 6 7 8 9 10"


def parse(text, kind=None, case=None, **flags):
    cells = pl.Series("y", text.split())
    column = Column(cells, np.arange(len(cells)) + 1, Path("p.txt"))
    return parse_trait(column, Inputs(bfile="s", trait=kind, case=case, **flags))


@pytest.mark.parametrize(
    ("text", "case", "expected"),
    [
        ("1 2 0 -9 NA", None, [0, 1, NA, NA, NA]),
        ("1.0 2.0 -9.0 nan", None, [0, 1, NA, NA]),
        ("0 1 -9 .", None, [0, 1, NA, NA]),
        ("Case control CASE n/a -9 unknown", None, [1, 0, 1, NA, NA, NA]),
        ("TRUE FALSE", None, [1, 0]),
        ("no Yes", None, [0, 1]),
        ("2 2 -9 0", None, [1, 1, NA, NA]),
        ("1 1", None, [0, 0]),
        ("0 0 -9", None, [NA, NA, NA]),
        ("NA NA", None, [NA, NA]),
        ("red blue NA", "Red", [1, 0, NA]),
        ("+ -", "+", [1, 0]),
        ("1 2 0", "1", [1, 0, NA]),
        ("0.0 1.0", "0", [1, 0]),
        ("0 2", "2", [0, 1]),
        ("-1 1", "1.0", [0, 1]),
        ("0 " * 10 + "1 2", "2", [NA] * 10 + [0, 1]),
    ],
)
def test_binary_codings(text, case, expected):
    trait = parse(text, case=case)
    assert trait.kind == "binary"
    np.testing.assert_array_equal(trait.values, expected)


def test_more_than_ten_numbers_are_quantitative():
    trait = parse(MEASURED + " -9 NA")
    assert trait.kind == "quantitative"
    np.testing.assert_array_equal(trait.values, [*range(11), NA, NA])


def test_a_stated_quantitative_trait_keeps_its_zeros():
    np.testing.assert_array_equal(parse("0 1 2 -9", "quantitative").values, [0, 1, 2, NA])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("1 2 0 3 1 2", {}, r"besides 1 and 2, y holds 3 \(line 4\)\..*--trait quantitative"),
        ("1 2 3 1 2", {"kind": "binary", "case": "2"}, r"3 \(line 3\)"),
        ("0 " * 10 + "1 1 2", {}, r"and 2 \(line 13\).\n.*--case 2"),
        ("0 " * 10 + "1 1 2", {"case": "1"}, r"and 2 \(line 13\)"),
        ("1 2 l 2", {}, "line 3: y is 'l'"),
        ("case control contrl", {}, r"contrl \(line 3\)"),
        ("red blue", {}, "Say which is a case with --case"),
        ("red blue", {"case": "green"}, "The values are red, blue"),
        ("red red blue blue grey", {"case": "grey"}, "two values"),
        (MEASURED[2:], {}, "--trait quantitative"),
        (MEASURED, {"kind": "binary"}, "two values"),
        (MEASURED + " 1O", {}, "line 12: y is '1O'"),
        (MEASURED + " -8 -9 -10", {}, "line 13: y is '-9', which means missing"),
        (MEASURED + " -999", {}, r"-999 \(line 12\)"),
        (MEASURED + " 9999", {}, r"9999 \(line 12\)"),
        ("case control", {"kind": "quantitative"}, "line 1: y is 'case'"),
    ],
)
def test_doubtful_traits_are_refused(text, options, message):
    with pytest.raises(InputError, match=message):
        parse(text, **options)


def test_case_needs_a_binary_trait():
    with pytest.raises(UsageError):
        parse("1 2", "quantitative", "2")


def test_several_traits_need_a_name():
    cells = pl.DataFrame({"CAD": ["2", None], "age": ["50", None]})
    table = SampleTable(Path("p.txt"), cells.columns, cells, np.array([2, 0]))
    with pytest.raises(InputError, match=r"CAD, age.*--pheno-name"):
        trait_from_table(table, Inputs(bfile="s"))
    assert trait_from_table(table, Inputs(bfile="s", pheno="p", pheno_name="cad")).name == "CAD"


def test_mostly_zeros_beside_ones_and_twos_are_missing_only_in_a_fam():
    text = "0 " * 12 + "1 2 " * 6
    assert np.isnan(parse(text).values).sum() == 12
    with pytest.raises(InputError, match=r"mostly 0.*\n.*--case 2.*--missing-code 2"):
        parse(text, pheno="p")
    np.testing.assert_array_equal(parse(text, case="2", pheno="p").values[11:14], [NA, 0, 1])
    np.testing.assert_array_equal(parse(text, pheno="p", missing_code=2).values[11:14], [0, 1, NA])


@pytest.mark.parametrize("codes", ["refused,3", ["y=REFUSED", 3.0], "Y=3,y=refused,x=1"])
def test_missing_codes_are_words_or_numbers_in_any_spelling(codes):
    values = parse("1 2 3.0 Refused 03", missing_code=codes).values
    np.testing.assert_array_equal(values, [0, 1, NA, NA, NA])
