from pathlib import Path

import numpy as np
import polars as pl
import pytest

from slsgwas.data.covariates import Term, choose_coding, design_matrix, independent_columns
from slsgwas.data.study import Trait
from slsgwas.errors import InputError
from slsgwas.io.covariates import MOST_LEVELS, covariate_columns, parse_covariates
from slsgwas.io.inputs import Inputs
from slsgwas.io.tables import SampleTable
from slsgwas.runtime.context import Context

TRAIT = Trait("y", "binary", np.array([0.0, 1, 1, 0]))


def covariates_from_table(source, names, trait, context=None, **flags):
    inputs = Inputs(bfile="s", covar="c", **flags)
    columns = covariate_columns(source, names, inputs)
    return parse_covariates(columns, trait, inputs, context or Context())


def table(**columns):
    cells = pl.DataFrame({name: text.split() for name, text in columns.items()})
    return SampleTable(Path("c.txt"), cells.columns, cells, np.arange(cells.height) + 2)


def test_numbers_text_and_missing_values():
    source = table(age="0 -9 NA 4.5", smoke="none -9 NA 10-20", dose="5mg 10mg 5mg 5mg")
    assert covariates_from_table(source, [], TRAIT).to_dict(as_series=False) == {
        "age": [0, None, None, 4.5],
        "smoke": ["none", None, None, "10-20"],
        "dose": ["5mg", "10mg", "5mg", "5mg"],
    }
    assert covariates_from_table(source, ["SMOKE", "age", "Age"], None).columns == ["smoke", "age"]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"age": "1 2", "Y": "0 1"}, "Y is the trait.*--covar-name"),
        ({"age": "50 6O 70"}, "line 3: age is '6O'"),
        ({"fat": "20% 30% 25%"}, "line 2: fat is '20%'"),
        ({"mass": " ".join(f"{i}kg" for i in range(11))}, "line 2: mass is '0kg'"),
        ({"age": "NA -9"}, "missing for every sample"),
        ({"sex": "Male Female male."}, "line 4: sex is 'male.', which also occurs without"),
        ({"age": "50 -999 70"}, r"age holds -999 \(line 3\)"),
        ({"pc": "-1 1 " * 5 + "-999.0"}, r"-999.0 \(line 12\)"),
        ({"smoke": "0 1 " * 5 + "99"}, r"99 \(line 12\)"),
        ({"site": "Oslo Bergen\x1b[0m"}, "line 3: site is .*control character"),
        ({"tube": " ".join(f"t{i}" for i in range(MOST_LEVELS + 1))}, "the limit is 200"),
    ],
)
def test_doubtful_covariates_are_refused(columns, message):
    with pytest.raises(InputError, match=message):
        covariates_from_table(table(**columns), [], TRAIT)


@pytest.mark.parametrize("text", ["40 70 " * 5 + "99", "-2000 2000 " * 5 + "-999", "1 2 3 20 " * 9])
def test_a_code_within_reach_of_the_other_values_is_a_value(text):
    assert covariates_from_table(table(x=text), [], None)["x"][-1] == float(text.split()[-1])


def with_levels(common, rare, count=1):
    cells = pl.DataFrame({"site": [common] * 8 + [rare] * count})
    source = SampleTable(Path("c.txt"), ["site"], cells, np.arange(cells.height) + 2)
    return covariates_from_table(source, [], None)["site"].n_unique()


@pytest.mark.parametrize("rare", ["new york", "NewYork", "NEW  YORK"])
def test_letter_case_and_spaces_are_folded_to_the_commonest_spelling(rare):
    cells = pl.DataFrame({"site": [rare, "New York", "Oslo", "New York"]})
    source, context = SampleTable(Path("c.txt"), ["site"], cells, np.arange(4)), Context()
    levels = covariates_from_table(source, [], None, context)["site"].to_list()
    assert levels == ["New York", "New York", "Oslo", "New York"]
    assert f"{rare} is New York" in context.log[0]


@pytest.mark.parametrize(
    "pair",
    [
        *["Male/Female", "Australia/Austria", "siteA/siteB", "batch1/batch2", "CHB/CHS", "A/AB"],
        *["A/A-", "p1_11/p11_1", "Stage VIII/Stage VII", "typical/atypical", "AACT/AACC", "*/**"],
        *["Iraq/Iran", "Ireland/Iceland", "Bergen/Bregen", "Male/M"],
    ],
)
def test_similar_levels_stay_apart(pair):
    assert with_levels(*pair.split("/")) == 2


def test_levels_that_look_the_same_are_one():
    assert with_levels("Zürich", "Zu\N{COMBINING DIAERESIS}rich") == 1


def test_types_can_be_stated():
    source = table(centre="1 2.0 2 01", PC1="1 2 3 4", PC2="1 1 2 2", day="1/2/2020 " * 4)
    types = ["centre=levels,PC1-PC2=number", "DAY=levels"]
    assert covariates_from_table(source, [], None, covar_type=types).row(1) == (
        "2",
        2,
        1,
        "1/2/2020",
    )
    with pytest.raises(InputError, match="line 2: site is 'a'"):
        covariates_from_table(table(site="a b"), [], None, covar_type="site=number")


def test_a_code_is_data_among_its_neighbours_unless_the_column_is_named():
    source = table(
        sex="1 2 1 2", kg="60 99 120 -1", age="40 99 70 50", change="-5 -1 3 9", site="a 99 b b"
    )
    context, codes = Context(), "2,99,-1"
    assert covariates_from_table(source, [], None, context, missing_code=codes).rows() == [
        (1, 60, 40, -5, "a"),
        (2, 99, None, -1, None),
        (1, 120, 70, 3, "b"),
        (2, None, 50, 9, "b"),
    ]
    assert "--missing-code kg=99" in context.log[1]
    assert covariates_from_table(source, [], None, missing_code="KG=99")["kg"][1] is None


@pytest.mark.parametrize(("name", "scale"), [("PC3", 1), ("COVAR3", 0.001)])
def test_principal_components_may_have_outliers(name, scale):
    values = scale * np.r_[np.random.default_rng(0).normal(size=300), 400]
    assert (
        covariates_from_table(table(**{name: " ".join(map(str, values))}), [], None).height == 301
    )


def test_the_baseline_is_the_commonest_level_in_any_row_order():
    covariates = pl.DataFrame({"site": list("accbbd") * 2})
    for seed in range(5):
        terms = choose_coding(covariates.sample(fraction=1, shuffle=True, seed=seed), Context())
        assert [term.name for term in terms] == ["site=a", "site=c", "site=d"]


def test_redundant_terms_are_dropped_and_named():
    age = np.random.default_rng(1).integers(40, 70, 40).astype(float)
    covariates = pl.DataFrame(
        {
            "born": 2020 - age,
            "age": age,
            "born2": (2020 - age) ** 2,
            "batch": [0.1] * 40,
            "lab": ["x"] * 40,
            "sex": ["F", "M"] * 20,
            "male": [1.0, 2.0] * 20,
        }
    )
    context = Context()
    assert choose_coding(covariates, context) == [Term("born"), Term("born2"), Term("sex", "M")]
    dropped = {line.split()[2] for line in context.log if line.startswith("Dropped")}
    assert dropped == {"age:", "batch:", "lab:", "male:"}


def test_too_many_terms_are_refused():
    with pytest.raises(InputError, match="5 terms for 6 samples"):
        choose_coding(pl.DataFrame({"tube": list("abcdef")}), Context())


def test_design_matrix():
    covariates = pl.DataFrame({"age": [50.0, 60.0], "sex": ["F", "M"]})
    assert design_matrix(covariates, [Term("sex", "M"), Term("age")]).tolist() == [[0, 50], [1, 60]]
    assert design_matrix(covariates, []).shape == (2, 0)
    assert choose_coding(pl.DataFrame(), Context()) == []


def test_independent_columns_follow_the_rank_in_any_units():
    rng = np.random.default_rng(2)
    for _ in range(100):
        rows, rank, columns = rng.integers(1, 12, 3)
        matrix = rng.integers(-2, 3, (rows, rank)) @ rng.integers(-1, 2, (rank, columns))
        full = np.column_stack([np.ones(rows), matrix])
        ranks = [np.linalg.matrix_rank(full[:, : i + 1]) for i in range(columns + 1)]
        moved = (matrix + rng.choice([0, 1950, 1e6], columns)) * 10.0 ** rng.integers(
            -9, 9, columns
        )
        before = moved.copy()
        np.testing.assert_array_equal(independent_columns(moved), np.diff(ranks) > 0)
        np.testing.assert_array_equal(moved, before)
