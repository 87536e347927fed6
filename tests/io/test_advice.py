"""The commands and flags that messages suggest do what they promise."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from support import pack, random_genotypes, run_plink, write_fileset

from slsgwas.analyses.cohort.load import load
from slsgwas.errors import InputError
from slsgwas.io.inputs import Inputs
from slsgwas.runtime.context import Context
from slsgwas.runtime.pool import Pool

GENOTYPES = random_genotypes(12, 6, missing=0.1, maf=(0.5, 0.9))
SHEEP = {"chrom": [1, 1, 24, 27, 27, "scaffold_7"], "iid": [f"a_b_{i}" for i in range(12)]}
PLINK = ["plink2", "--bfile", "s", "--chr-set", 26, "--allow-extra-chr", "--out", "my data"]


@pytest.fixture(autouse=True)
def fileset(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_fileset("s", GENOTYPES, fid=0, **SHEEP)


def assert_converts(memory=2**30, **given):
    with pytest.raises(InputError, match="use --bfile 'my data_bed'") as caught:
        load(Inputs(**given, chr_set=26), Context(Pool(memory=memory)))
    run_plink(*shlex.split(str(caught.value).splitlines()[-1]))
    return assert_reads(bfile="my data_bed")


def assert_reads(**given):
    study = load(Inputs(**given, chr_set=26), Context())
    assert study.samples["IID"].to_list() == SHEEP["iid"]
    assert study.variants["CHROM"].to_list() == ["1", "1", "24", "X", "X", "scaffold_7"]
    copies, turned = study.genotypes.dense(), study.variants["A1"].to_numpy() != "A"
    np.testing.assert_array_equal(np.where(turned, 2 - copies, copies), GENOTYPES)
    return turned


@pytest.mark.parametrize(
    ("export", "suffix"),
    [("vcf", "vcf"), ("vcf bgz", "vcf.gz"), ("bcf", "bcf"), ("bgen-1.2 ref-first", "bgen")],
)
def test_other_formats_are_read_by_the_flag_that_is_named(export, suffix):
    run_plink(*PLINK, "--export", *export.split())
    with pytest.raises(InputError, match="not --bfile") as caught:
        load(Inputs(bfile=f"my data.{suffix}"), Context())
    flag, file = shlex.split(re.search("needs --(.*), not", str(caught.value))[1])
    assert not assert_reads(**{flag: file}).any()


def test_a_ped_converts():
    run_plink(*PLINK, "--export", "ped")
    assert_converts(bfile="my data")


def test_a_bed_too_large_to_turn_converts():
    write_fileset("my data", GENOTYPES, **SHEEP)
    Path("my data.bed").write_bytes(b"\x6c\x1b\x00" + pack(GENOTYPES.T).tobytes())
    assert not assert_converts(1, bfile="my data").any()


@pytest.mark.parametrize("count", [30, 200])
def test_numbered_scaffolds_run_with_the_suggested_flag(count, context):
    write_fileset("s", random_genotypes(8, count), chrom=np.arange(count) + 1)
    with pytest.raises(InputError) as caught:
        load(Inputs(bfile="s"), context)
    suggested = int(re.search(r"add --chr-set (\d+)", str(caught.value))[1])
    variants = load(Inputs(bfile="s", chr_set=suggested), context).variants
    assert variants["KIND"].to_list() == ["autosome"] * count


@pytest.mark.parametrize("text", ["a_b_1 a_b_1\n", "FID IID\na_b_1 a_b_1\n"])
def test_a_list_with_other_fids_is_matched_without_them(text, context):
    Path("list").write_text(text)
    given = {"bfile": "s", "chr_set": 26, "remove": "list"}
    with pytest.raises(InputError, match="Add --id-column IID"):
        load(Inputs(**given), context)
    assert load(Inputs(**given, id_column="IID"), context).status("samples")[1] == "remove"
