"""Matching a saved model's variants by name and alleles."""

import polars as pl
import pytest

from slsgwas.analyses.predict.scoring import match_model
from slsgwas.data.variants import SITE
from slsgwas.genetics.matching import reference_variants
from slsgwas.io.model_file import Panel, SavedModel, SavedVariant

MARKS = [(f"m{i}", "9", 100 + i, "A", "G") for i in range(12)]


def table(rows):
    return pl.DataFrame(rows, SITE, orient="row")


def marks(alleles):
    """The landmarks as a cohort labels them, from words such as AG."""
    words = alleles.split()
    return [(*mark[:3], *words[i % len(words)]) for i, mark in enumerate(MARKS)]


def match(saved, cohort, ambiguous="auto"):
    variants = [SavedVariant(*row, 1.0, 1.0, 0.7) for row in saved]
    head = ("lasso", None, 0.1, 0, None, 1, "t", "binary", 9, 0.5, 0, [])
    model = SavedModel(*head, variants, landmarks=Panel(reference_variants(table(MARKS))))
    found = match_model(model, table(cohort), ambiguous)
    return list(zip(found.table["STATUS"], found.rows.tolist(), found.flips.tolist(), strict=True))


@pytest.mark.parametrize(
    ("ours", "theirs", "status"),
    [
        ("A G", "A G", "same"),
        ("A G", "a g", "same"),
        ("A G", "G A", "swapped"),
        ("A G", "T C", "strand"),
        ("A G", "C T", "strand_swapped"),
        ("A G", "0 G", "same"),
        ("A G", "0 A", "swapped"),
        ("A G", ". T", "strand_swapped"),
        ("A G", "A C", "other_alleles"),
        ("A G", "0 0", "other_alleles"),
        ("A G", "A A", "other_alleles"),
        ("0 1", "1 0", "swapped"),
        ("AT A", "A AT", "swapped"),
        ("AT A", "TA T", "other_alleles"),
        ("G G", "G G", "same"),
        ("G G", "A G", "other_alleles"),
    ],
)
def test_alleles(ours, theirs, status):
    found = match([("v", "1", 5, *ours.split())], [("v", "1", 5, *theirs.split())])
    assert found == [(status, -1 if status == "other_alleles" else 0, "swapped" in status)]


@pytest.mark.parametrize(
    ("others", "theirs", "rule", "status"),
    [
        ("AG GA", "AT", "auto", "same"),
        ("AG GA", "TA", "auto", "swapped"),
        ("TC", "TA", "auto", "strand"),
        ("TC CT", "AT", "auto", "strand_swapped"),
        ("AG TC", "AT", "auto", "ambiguous"),
        ("AG TC", "AT", "keep", "same"),
        ("AG", "AT", "drop", "ambiguous"),
    ],
)
def test_an_a_t_snp_follows_the_strand_of_the_others(others, theirs, rule, status):
    found = match([("v", "1", 5, "A", "T")], [("v", "1", 5, *theirs), *marks(others)], rule)
    assert found == [(status, -1 if status == "ambiguous" else 0, "swapped" in status)]


def test_equal_alleles_are_left_out_of_a_reordered_cohort():
    variant = ("v", "1", 5, "G", "G")
    assert match([variant], [variant, *marks("AG GA")])[0][0] == "ambiguous"


def test_positions_identify_variants_only_on_the_same_build():
    saved, renamed = [("v", "1", 5, "A", "G")], ("w", "1", 5, "A", "G")
    assert match(saved, [renamed, *MARKS]) == [("same", 0, False)]
    lifted = [(name, chrom, pos + 7, a1, a2) for name, chrom, pos, a1, a2 in MARKS]
    assert match(saved, [renamed, *lifted])[0][0] == "absent"
    assert match(saved, [("v", "1", 12, "G", "A"), *lifted]) == [("swapped", 0, True)]
    assert match([("v", "1", 0, "A", "G")], [("w", "1", 0, "A", "G")])[0][0] == "absent"


def test_variants_at_one_position_stay_distinct():
    saved = [("1:5:G:A:2", "1", 5, "A", "G"), ("x", "1", 5, "C", "G")]
    cohort = [("1:5:A:G", "1", 5, "G", "A"), ("1:5:A:G:2", "1", 5, "G", "A")]
    assert match(saved, [*cohort, ("y", "1", 5, "C", "G")]) == [
        ("swapped", 1, True),
        ("same", 2, False),
    ]


def test_an_insertion_is_not_taken_for_a_deletion():
    insertion, deletion = ("i", "1", 5, "AT", "A"), ("d", "1", 5, "A", "AT")
    assert match([insertion], [deletion, *MARKS])[0][0] == "ambiguous"
    assert match([insertion], [deletion, *marks("GA")]) == [("swapped", 0, True)]
    both = match([insertion, deletion], [deletion, *marks("GA")])
    assert [each[0] for each in both] == ["absent", "same"]


@pytest.mark.parametrize(("chrom", "row"), [("2", -1), ("1", 0), ("0", 0), ("contig1", 0)])
def test_a_name_on_another_autosome_is_another_variant(chrom, row):
    assert match([("v", "1", 5, "A", "G")], [("v", chrom, 77, "A", "G")])[0][1] == row
