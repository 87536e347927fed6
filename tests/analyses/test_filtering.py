import numpy as np
import pytest
from support import random_genotypes, write_fileset

from slsgwas.analyses.cohort.filtering import quality_control
from slsgwas.analyses.cohort.load import load
from slsgwas.api import Filters
from slsgwas.errors import InputError
from slsgwas.io.inputs import Inputs
from slsgwas.runtime.context import Context


def check(tmp_path, genotypes, filters=None, **columns):
    context = Context()
    study = load(Inputs(bfile=write_fileset(tmp_path / "s", genotypes, **columns)), context)
    checked = quality_control(study, filters or Filters(), context)
    return checked.study, checked.variants(context), checked.samples(context)


def snp(*counts):
    """So many samples with 0, 1 and 2 copies, and missing."""
    return np.repeat([0, 1, 2, np.nan][: len(counts)], counts)


def test_a_value_equal_to_its_threshold_passes(tmp_path):
    snps = [(86, 14, 0), (0, 14, 86), (87, 13, 0), (20, 31, 20, 29), (20, 30, 20, 30)]
    genotypes = np.column_stack([snp(*counts) for counts in snps])
    _, variants, _ = check(tmp_path, genotypes, Filters(maf=0.07, geno=0.29))
    assert variants["STATUS"].to_list() == ["pass", "pass", "maf", "pass", "geno"]


def test_mind_comes_before_the_variant_filters(tmp_path):
    genotypes = random_genotypes(20, 10, maf=(0.5, 0.5))
    genotypes[:3, :2] = genotypes[3, 0] = np.nan
    study, variants, samples = check(tmp_path, genotypes, Filters(mind=0.1))
    assert samples["STATUS"].to_list() == ["mind"] * 3 + ["pass"] * 17
    assert samples["MISSING"][2:5].to_list() == pytest.approx([0.2, 0.1, 0])
    assert variants["MISSING"][:2].to_list() == pytest.approx([1 / 17, 0])
    np.testing.assert_array_equal(study.genotypes.dense(), genotypes[3:])


@pytest.mark.parametrize(
    ("hwe_in", "failing"), [("both", [3]), ("controls", [1, 3]), ("all", [2, 3])]
)
def test_where_hwe_must_fail(tmp_path, hwe_in, failing):
    even, no_hets, all_hets = snp(25, 50, 25), snp(50, 0, 50), snp(0, 100, 0)
    halves = [(even, even), (no_hets, all_hets), (even, no_hets), (no_hets, no_hets)]
    genotypes = np.column_stack([np.concatenate(pair) for pair in halves])
    trait = np.repeat([1, 2], 100)
    _, variants, _ = check(tmp_path, genotypes, Filters(hwe_in=hwe_in), trait=trait)
    assert (variants["STATUS"] == "hwe").arg_true().to_list() == failing


def test_x_counts_males_once_and_tests_known_females(tmp_path):
    column = np.concatenate([snp(15, 10, 15), snp(70, 2, 27, 1), snp(0, 0, 10)])
    sex = np.repeat([2, 1, 0], [40, 100, 10])
    _, variants, _ = check(tmp_path, np.column_stack([column] * 2), chrom=["X", "XY"], sex=sex)
    assert variants["A1_FREQ"].to_list() == pytest.approx([(40 + 28 + 20) / 199, 116 / 298])
    assert variants["HWE_P"][0] == pytest.approx(0.00159563, rel=1e-5)
    assert variants["MISSING"][0] == pytest.approx(1 / 150)
    assert variants["STATUS"].to_list() == ["pass", "hwe"]


def test_a_partly_missing_trait_serves_hwe_and_is_then_dropped(tmp_path):
    genotypes = np.concatenate([snp(15, 10, 15), snp(5, 10, 5)])[:, None]
    study, variants, _ = check(tmp_path, genotypes, trait=np.repeat([1, 2, -9], [40, 10, 10]))
    assert variants["HWE_P_CONTROLS"][0] == pytest.approx(0.00159563, rel=1e-5)
    assert (study.trait, study.samples.height) == (None, 60)


def test_filters_can_be_switched_off(tmp_path):
    genotypes = np.column_stack([snp(0, 0, 0, 90), snp(90), snp(45, 0, 45)])
    _, variants, _ = check(tmp_path, genotypes, Filters(geno=1, hwe=0, maf=0))
    assert set(variants["STATUS"]) == {"pass"}
    assert variants["A1_FREQ"].to_list() == [None, 0, 0.5]
    with pytest.raises(InputError, match=r"(?s)No variants are left.*--maf"):
        check(tmp_path, genotypes)
