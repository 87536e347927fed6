"""Genotypes are the same mapped or in windows, and a file that changes gives an error."""

import gc
import os
import pickle
import signal
import subprocess
import sys

import numpy as np
import pytest
from support import pack, random_genotypes, write_fileset, write_rows

from slsgwas import api
from slsgwas.data import genotypes as module
from slsgwas.data.copies import Copies
from slsgwas.data.genotypes import Genotypes
from slsgwas.data.store import FileRows
from slsgwas.runtime.inputs import Unchanged


@pytest.fixture(params=["mapped", "windows"])
def mode(request, no_room):
    if request.param == "windows":
        no_room()
    return request.param


def stored(path, copies):
    path.write_bytes(b"abc" + (rows := pack(copies)).tobytes())
    return FileRows(path, 3, rows.shape)


@pytest.mark.parametrize("n", [5, 256, 1001])
def test_any_rows_of_files_and_arrays(n, mode, tmp_path, pool, monkeypatch):
    monkeypatch.setattr(module, "SLICE_BYTES", 2**15)
    copies, rng = random_genotypes(n, 1500, missing=0.05), np.random.default_rng(0)
    blocks = [stored(tmp_path / "a", copies[:, :1200]), pack(copies[:, 1200:1300])]
    whole = Genotypes([*blocks, stored(tmp_path / "b", copies[:, 1300:])], n)
    assert (whole.nbytes == blocks[1].nbytes) == (mode == "windows")
    for rows in [np.arange(1500), np.arange(0, 1500, 3), rng.integers(1500, size=700), [1499, 0]]:
        view, expected = pickle.loads(pickle.dumps(whole.select(variants=rows))), copies[:, rows]
        np.testing.assert_array_equal(view.dense(), expected)
        np.testing.assert_array_equal(view.sample_missing(pool), np.isnan(expected).sum(axis=1))
        np.testing.assert_array_equal(view.counts(pool)[0, :, 1], (expected == 1).sum(axis=0))
        np.testing.assert_array_equal(view.repack(slice(None), np.arange(4)), pack(expected[:4]))


def test_streamed_columns_outlive_the_store_and_other_windows(mode, tmp_path, pool):
    copies = random_genotypes(300, 200)
    predictors = Genotypes([stored(tmp_path / "a", copies)], 300).standardised(pool)
    vector = predictors.placed(copies[:, :1].T)
    first = predictors.streamed(slice(0, 100))
    predictors.genotypes._store.shed()
    predictors.streamed(slice(100, 200))
    del predictors
    gc.collect()
    expected = copies[:, 0] @ ((copies - copies.mean(axis=0)) / copies.std(axis=0))[:, :100]
    np.testing.assert_allclose(first.products(vector)[0], expected, atol=1e-3)


def test_shedding_keeps_only_the_copies_in_use():
    made, copies = [], Copies(10**6, 64, 2**20)

    def copy(ids):
        made.extend(ids.tolist())
        return np.zeros((len(ids), 64), np.uint8)

    in_use, owner = copies.get(np.array([1, 2]), copy)
    copies.get(np.array([2, 3]), copy)
    copies.shed()
    assert copies.get(np.array([1, 2, 3]), copy)[0][:2].tolist() == in_use.tolist()
    del owner
    copies.shed()
    copies.get(np.array([1]), copy)
    assert made == [1, 2, 3, 3, 1]


def test_a_small_matrix_is_copied_in_one_go():
    calls, copies = [], Copies(10, 64, 2**20)

    def copy(ids):
        calls.append(ids.tolist())
        return np.zeros((len(ids), 64), np.uint8)

    (seventh,), (third,) = (copies.get(np.array([column]), copy)[0] for column in (7, 3))
    assert calls == [list(range(10))]
    assert seventh - third == 4 * 64


class Meddler(api.Observer):
    def __init__(self, act):
        self.act = act

    def note(self, line):
        if line.endswith("pass QC."):
            self.act()


@pytest.mark.parametrize("command", [api.screen, api.fit, api.network])
@pytest.mark.parametrize("change", ["cut", "rewritten", "replaced", "covariates"])
def test_an_input_that_changes_is_an_error(command, change, mode, tmp_path):
    bfile = write_fileset(tmp_path / "s", random_genotypes(400, 200), trait=[1, 2] * 200)
    rows = [(f"F{i}", f"I{i}", i % 37 / 7) for i in range(400)]
    covar, bed = write_rows(tmp_path / "s.covar", [("FID", "IID", "X"), *rows]), tmp_path / "s.bed"
    for path in (bed, covar):
        os.utime(path, (0, 0))
    before = set(tmp_path.iterdir())
    act = {
        "cut": lambda: os.truncate(bed, 3),
        "rewritten": lambda: bed.write_bytes(bed.read_bytes()[::-1]),
        "replaced": lambda: bed.copy(tmp_path / "new").replace(bed),
        "covariates": covar.unlink,
    }[change]
    name = covar.name if change == "covariates" else bed.name
    inputs, run = api.Inputs(bfile=bfile, covar=covar), api.Run(out=tmp_path / "o", threads=2)
    keywords = {"tuning": api.Tuning(penalty="lasso")} if command is api.fit else {}
    with pytest.raises(api.InputError, match=f"{name} changed during the run"):
        command(inputs, run=run, observer=Meddler(act), **keywords)
    assert set(tmp_path.iterdir()) <= before


def test_saving_genotypes_that_have_since_changed(mode, tmp_path):
    bfile = write_fileset(tmp_path / "s", random_genotypes(400, 200))
    result = api.qc(api.Inputs(bfile=bfile), make_bed=True)
    os.truncate(tmp_path / "s.bed", 3)
    with pytest.raises(api.InputError, match=r"s\.bed changed"):
        result.save(tmp_path / "o")
    assert not list(tmp_path.glob("*o.*"))


def test_a_page_that_could_not_be_read_is_noticed_without_the_files_date(tmp_path, pool):
    genotypes = Genotypes([stored(tmp_path / "a", random_genotypes(400, 200))], 400)
    mapped = Unchanged()
    os.truncate(tmp_path / "a", 3)
    genotypes.counts(pool)
    del genotypes
    with pytest.raises(api.InputError, match=r"Part of \S+a could not be read"):
        mapped.check()
    Unchanged().check()


def test_a_bus_error_in_another_mapping_is_still_fatal(tmp_path):
    script = """
import mmap, os
from slsgwas.kernels.files import Mapping
with open("file", "w+b", 0) as file:
    file.write(bytes(2**16))
    ours, theirs = Mapping(file.fileno(), 2**16, "file"), mmap.mmap(file.fileno(), 0)
    file.truncate(0)
    theirs[-1]
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, timeout=60)
    assert done.returncode == -signal.SIGBUS
