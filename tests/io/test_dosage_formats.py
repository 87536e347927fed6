"""What each reader makes of its format, and of damaged files."""

import gzip
import importlib
import os
import pickle
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from dosage_files import random_dosages, write_formats, write_vcf
from support import run_plink, write_rows

from slsgwas import api
from slsgwas.analyses.cohort.load import load
from slsgwas.data.dosages import Dosages
from slsgwas.io import decoding
from slsgwas.io.pgen import open_pgen
from slsgwas.runtime.context import Context
from slsgwas.runtime.scratch import Scratch

bgen, pysam, _ = map(pytest.importorskip, ["bgen", "pysam", "pgenlib"])
VALUES, NAN = random_dosages(41, 30), np.nan
FORMATS = ["pgen", "bgen", "vcf"]


def read(**given):
    return load(api.Inputs(**given), Context())


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(decoding, "CALLS_PER_READ", 200)
    return write_formats("d", VALUES)


def rewrite(source, target, mode):
    with (
        pysam.VariantFile(source) as old,
        pysam.VariantFile(target, mode, header=old.header) as new,
    ):
        for record in old:
            new.write(record)
    return target


def test_every_format_gives_the_dosages_of_alt(files):
    others = [{"vcf": rewrite("d.vcf", *each)} for each in [("d.bcf", "wb"), ("d.vcf.gz", "wz")]]
    Path("plain.vcf.gz").write_bytes(gzip.compress(Path("d.vcf").read_bytes()))
    for given in [*files.values(), *others, {"bgen": "d.bgen"}, {"vcf": "plain.vcf.gz"}]:
        study = read(**given)
        np.testing.assert_array_equal(study.genotypes.dense(), VALUES)
        assert study.variants.row(2)[:5] == ("snp2", "1", 2001, "A", "G")
        assert study.samples.row(3)[:2] == ("0", "I3")


def test_a_bgen_with_ref_last_counts_ref_and_says_so(files):
    run_plink("plink2", "--pfile", "d", "--export", "bgen-1.2", "--out", "last")
    study = read(bgen="last.bgen")
    assert study.variants.select("A1", "A2").row(0) == ("G", "A")
    np.testing.assert_allclose(study.genotypes.dense(), 2 - VALUES, atol=1e-12)


@pytest.mark.parametrize("name", FORMATS)
def test_files_of_calls_and_of_dosages_join(name, files):
    ((flag, first), *rest), second = write_formats("c", VALUES.round())[name].items(), files[name]
    assert not isinstance(read(**{flag: first}).genotypes, Dosages)
    both = read(**{flag: [first, second[flag]]}, **dict(rest)).genotypes.dense()
    np.testing.assert_array_equal(both, np.hstack([VALUES.round(), VALUES]))


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ("1 5 v A C GT 0|1 ./1 1/1 .", [1, NAN, 2, NAN]),
        ("1 5 v A C GT:DS 0/1:0.9 1/1 0/0:. ./.:0.5", [0.9, 2, 0, 0.5]),
        ("1 5 v A C GT:GQ:DS .:3:0.5 0/0:.:1e-04 1/1:9:2.001 .", [0.5, 0, 2, NAN]),
        ("X 5 v A C GT:DS 1:0.9 0/1:0.9 1 .:0.4", [1.8, 0.9, 2, 0.8]),
        ("1 5 v A C,T GT:DS 1/2:0.9,0.8 0/2 0/0:.,. 0/0:0,0.1", [1.7, 1, 0, 0.1]),
        ("1 5 v A . GT 0/0 0/0 ./. 0/0", [0, 0, NAN, 0]),
    ],
)
def test_the_calls_of_a_vcf(record, expected, tmp_path):
    vcf = write_vcf(tmp_path / "v.vcf", "abcd", ["1 1 w A C DS 0 1 2 0.5", record])
    np.testing.assert_array_equal(read(vcf=vcf).genotypes.dense()[:, 1], expected)


@pytest.mark.parametrize(
    ("calls", "problem"),
    [
        ("DS 0 2.5", "sample 2 has DS 2.5 at 1:5"),
        ("DS -1 0", "sample 1 has DS -1 at 1:5"),
        ("DS 0 0.5,0.5", "sample 2 has DS 0.5,0.5"),
        ("GT 0/1/1 0/0", "sample 1 has GT 0/1/1"),
        ("GT 0/0 0/2", "sample 2 has GT 0/2"),
        ("GQ 3 4", "neither DS nor GT"),
        ("DS 0", "cut short, damaged"),
        ("DS 0 many", "cut short, damaged"),
    ],
)
def test_impossible_calls_are_refused(calls, problem, tmp_path):
    with pytest.raises(api.InputError, match=problem):
        read(vcf=write_vcf(tmp_path / "v.vcf", "ab", [f"1 5 v A C {calls}"]))


@pytest.mark.parametrize(
    ("chances", "ploidy", "phased", "expected"),
    [
        ([[0.1, 0.9, NAN], [0.1, 0.7, 0.2], [NAN] * 3], [1, 2, 2], False, [1.8, 1.1, NAN]),
        ([[0.1, 0.9, 0.8, 0.2], [1, 0, 1, 0], [NAN] * 4], 2, True, [1.1, 0, NAN]),
        ([[0.1, 0.9, NAN, NAN], [0, 1, 0.7, 0.3], [NAN] * 4], [1, 2, 2], True, [1.8, 1.3, NAN]),
        ([[0.5, 0, 0, 0.3, 0.2, 0], [0.2, 0.3, 0.5] + [NAN] * 3], [2, 1], False, [0.7, 1.6]),
        ([[0.5, 0.2, 0.3, 0.9, 0, 0.1], [NAN] * 6], 2, True, [0.6, NAN]),
    ],
)
def test_the_calls_of_a_bgen(chances, ploidy, phased, expected, tmp_path):
    alleles, n = list("ACT" if len(chances[0]) == 6 else "AC"), len(chances)
    ploidy = np.array(ploidy, np.uint8) if isinstance(ploidy, list) else ploidy
    with bgen.BgenWriter(path := tmp_path / "b.bgen", n, list("abc")[:n]) as writer:
        writer.add_variant("v", "v", "X", 5, alleles, np.array(chances), ploidy, phased, 16)
    np.testing.assert_array_equal(read(bgen=path).genotypes.dense()[:, 0], expected)


@pytest.mark.parametrize("name", ["d.bgen", "d.vcf", "d.vcf.gz", "d.bcf", "d.pgen"])
@pytest.mark.parametrize("kept", [0, 10, -2, -400])
def test_a_truncated_file_is_named(name, kept, files):
    rewrite("d.vcf", "d.bcf", "wb"), rewrite("d.vcf", "d.vcf.gz", "wz")
    Path(name).write_bytes(Path(name).read_bytes()[:kept])
    flag = {"d.bgen": "bgen", "d.pgen": "pfile"}.get(name, "vcf")
    with pytest.raises(api.InputError, match=f"{name} .*(cut short|damaged)"):
        read(**{flag: name})


def test_a_damaged_block_is_named(files):
    data = bytearray(Path(rewrite("d.vcf", "d.vcf.gz", "wz")).read_bytes())
    data[-100] ^= 255
    Path("d.vcf.gz").write_bytes(data)
    with pytest.raises(api.InputError, match=r"d\.vcf\.gz is cut short, damaged"):
        read(vcf="d.vcf.gz")


def test_dosages_on_x_need_their_ploidy(tmp_path):
    with pytest.raises(api.InputError, match="X:5 has DS but no GT"):
        read(vcf=write_vcf(tmp_path / "v.vcf", "ab", ["X 5 v A C DS 0.9 1"]))


@pytest.mark.parametrize(("ids", "problem"), [("aa", "sample a twice"), (["a", "b c"], "'b c'")])
def test_unusable_ids_are_refused(ids, problem, tmp_path):
    with bgen.BgenWriter(path := tmp_path / "b.bgen", 2, list(ids)) as writer:
        writer.add_variant("v", "v", "1", 5, ["A", "C"], np.eye(3)[:2])
    with pytest.raises(api.InputError, match=problem):
        read(bgen=path)


def test_workers_are_sent_the_scratch_files_name(files, context):
    context.pool.executor.slots, context.scratch = 2, Scratch(Path("x"))
    fileset = decoding.decode([open_pgen("d", None, 2**30)], None, context)
    sent = pickle.dumps(fileset.genotypes)
    assert os.fsencode(next(Path().glob("x*.scratch"))) in sent
    np.testing.assert_array_equal(pickle.loads(sent).dense(), VALUES)


def test_a_sample_file_gives_families_sex_and_a_trait(files):
    rows = [[f"F{i}", f"I{i}", 0, ["male", "2"][i % 2], i % 3 // 2] for i in range(41)]
    write_rows("s", [["ID_1", "ID_2", "missing", "sex", "ill"], [0, 0, 0, "D", "B"], *rows])
    for given in [{"bgen": "d.bgen"}, {"vcf": "d.vcf"}]:
        study = read(**given, sample="s")
        assert study.samples[:2].rows() == [("F0", "I0", 1, 0), ("F1", "I1", 2, 1)]
        assert study.trait.values[:3].tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda x: x[:-1], "d.sample has 40 samples, but d.bgen has 41"),
        (lambda x: [*x[:-2], x[-1], x[-2]], "line 42: sample I40 stands where d.bgen has I39"),
        (lambda x: x[2:], "d.sample is not an Oxford .sample"),
    ],
)
def test_a_wrong_sample_file_is_refused(change, problem, files):
    path = Path("d.sample")
    path.write_text("".join(change(path.read_text().splitlines(keepends=True))))
    with pytest.raises(api.InputError, match=problem):
        read(**files["bgen"])


def test_a_bgen_without_ids_needs_a_sample_file(tmp_path):
    with bgen.BgenWriter(path := tmp_path / "b.bgen", 3) as writer:
        writer.add_variant("v", "v", "01", 5, ["A", "C"], np.eye(3))
    with pytest.raises(api.InputError, match=r"Give its \.sample with --sample"):
        read(bgen=path)
    sample = write_rows(tmp_path / "s", [["ID"], [0], *"abc"])
    assert read(bgen=path, sample=sample).samples["IID"].to_list() == list("abc")


def test_a_missing_library_is_named(files, monkeypatch):
    monkeypatch.delitem(sys.modules, "slsgwas.io.vcf", raising=False)
    monkeypatch.setitem(sys.modules, "pysam", None)
    monkeypatch.setattr("slsgwas.io.vcf", None, raising=False)
    fresh = importlib.import_module("slsgwas.io.vcf")
    with pytest.raises(api.InputError, match=r"(?s)--vcf needs the vcf extra.*'\.\[vcf\]'"):
        fresh.open_vcf(Path("d.vcf"), None, None)


def test_too_little_disk_is_refused(files, monkeypatch):
    monkeypatch.setattr(decoding, "HELD_SHARE", 0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=VALUES.size - 1))
    with pytest.raises(api.SlsgwasError, match="need a scratch file of 1 MB, but"):
        api.qc(api.Inputs(pfile="d"), run=api.Run(out="new/x"))
    assert not Path("new").exists()
