"""Past a limit, the message gives the size and the way out. Networks are in test_ld.py."""

import gzip

import numpy as np
import polars as pl
import pytest
from support import random_genotypes, write_fileset

from slsgwas.analyses.cohort.load import load
from slsgwas.analyses.fit import Screening, Tuning
from slsgwas.data.covariates import choose_coding
from slsgwas.errors import InputError, UsageError
from slsgwas.io import fileset, text
from slsgwas.io.inputs import Inputs
from slsgwas.runtime.budget import MB
from slsgwas.runtime.context import Context
from slsgwas.runtime.pool import Pool


@pytest.fixture
def bfile(tmp_path):
    return write_fileset(tmp_path / "s", random_genotypes(8, 2))


def test_samples(bfile, context, monkeypatch):
    monkeypatch.setattr(fileset, "MOST_SAMPLES", 7)
    with pytest.raises(InputError, match=r"8 samples, and the limit is 7\.\n.*plink2 --keep"):
        load(Inputs(bfile=bfile), context)


def test_variants(bfile):
    with bfile.with_suffix(".bim").open("wb") as file:
        file.write(b"1 rs1 0 5 A G\n" * 400_000)
        file.truncate(1000 * MB)  # sparse, and an error of another kind if it were read
    with pytest.raises(InputError, match=r"1,000 MB of text.* 12,001 MB.*\n.*--memory.*--extract"):
        load(Inputs(bfile=bfile), Context(Pool(memory=4000 * MB)))


def test_a_gzipped_table_is_refused_before_its_end(bfile, tmp_path):
    (path := tmp_path / "p.gz").write_bytes(gzip.compress(b"I1 1\n" * MB) * 100 + b"damage")
    with pytest.raises(InputError, match=r"at least 3\d MB of text.*\nRaise --memory"):
        load(Inputs(bfile=bfile, pheno=path), Context(Pool(memory=100 * MB)))


def test_text_within_the_budget_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "ALWAYS_READ", 0)
    (path := tmp_path / "t").write_text("12345")
    assert text.read_text(path, 60) == "12345\n"
    with pytest.raises(InputError, match="--memory"):
        text.read_text(path, 59)


def test_covariate_terms():
    covariates = pl.DataFrame({"site": (np.arange(10_000) % 101).astype(str)})
    with pytest.raises(InputError, match=r"100 terms for 10,000 samples.* 31 MB.*\n.*--covar-name"):
        choose_coding(covariates, Context(Pool(memory=30 * MB)))


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        (Tuning, {"lambda_grid": "auto:5000000000:0.1"}, "5,000,000,000 values.*\nGive fewer"),
        (Tuning, {"lambda_grid": range(1, 1002)}, "1,001 values.*at most 1,000"),
        (Tuning, {"lambda2_grid": range(200)}, "1,200 paths.*\nShorten --lambda2-grid"),
        (Screening, {"screen_top": range(1, 22)}, "21 sizes.*at most 20.*\nGive fewer"),
    ],
)
def test_grids(kind, settings, message):
    with pytest.raises(UsageError, match=message):
        kind(**settings)
