"""Arrays and data frames give what the same data gives in files."""

import json
from dataclasses import asdict, replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support import random_genotypes, shared, write_fileset, write_rows

from slsgwas.analyses.cohort.load import load
from slsgwas.analyses.fit import Tuning
from slsgwas.api import fit, qc
from slsgwas.errors import InputError, UsageError
from slsgwas.io.inputs import Inputs
from slsgwas.runtime import record
from slsgwas.runtime.context import Context
from slsgwas.runtime.pool import Pool
from slsgwas.runtime.run import Run

N, P = 203, 24
TUNING = Tuning(lambda2_grid=0.1, lambda_grid="auto:8:0.2", folds=3)
GENOTYPES = random_genotypes(N, P, missing=0.02)
RNG = np.random.default_rng(1)
AGE, SITE = RNG.normal(50, 9, N), RNG.choice(["north", "south", "west"], N)
CASES = (2 * np.nan_to_num(GENOTYPES[:, 3]) + RNG.normal(size=N) > 1.2).astype(int)
IDS = [f"I{i}" for i in range(N)]
SAMPLES = {"FID": [f"F{i}" for i in range(N)], "IID": IDS, "SEX": np.full(N, 2.0)}
VARIANTS = pl.DataFrame({"id": [f"snp{j}" for j in range(P)]}).with_columns(
    CHR=1, POS=1000 * pl.int_range(1, P + 1), A1=pl.lit("A"), A2=pl.lit("G")
)


def assert_same_fit(ours, theirs):
    assert ours.selected.height
    for table in ("selected", "tuning", "loci"):
        assert_frame_equal(getattr(ours, table), getattr(theirs, table), check_exact=True)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    rows = [("IID", "age", "site"), *zip(IDS, AGE, SITE, strict=True)]
    prefix = write_fileset(folder / "s", GENOTYPES, trait=CASES + 1)
    return Inputs(bfile=prefix, covar=write_rows(folder / "covar", rows))


def test_a_fit_of_arrays_equals_that_of_files_and_records_no_data(files, tmp_path):
    covar = pl.DataFrame({"age": AGE, "IID": IDS, "site": SITE}).reverse()
    inputs = Inputs(
        genotypes=GENOTYPES, sample_table=SAMPLES, variant_table=VARIANTS, pheno=CASES, covar=covar
    )
    ours = fit(inputs, tuning=TUNING, run=Run(out=tmp_path / "a"))
    assert_same_fit(ours, fit(files, tuning=TUNING))
    text = (tmp_path / "a.run.json").read_text()
    assert json.loads(text)["settings"]["genotypes"] == "<ndarray 203 × 24 in memory>"
    assert "I17" not in text and "north" not in text


def test_a_matrix_equals_its_file(tmp_path):
    values = GENOTYPES + RNG.normal(0, 0.3, (N, P))
    frame = pl.DataFrame(values, [f"x{j + 1}" for j in range(P)], orient="row")
    frame = frame.with_columns(IID=pl.format("sample{}", pl.int_range(1, N + 1)))
    frame.write_csv(tmp_path / "m.csv")
    theirs = fit(Inputs(matrix=tmp_path / "m.csv", pheno=CASES), tuning=TUNING)
    for matrix in (values, frame):
        assert_same_fit(fit(Inputs(matrix=matrix, pheno=CASES), tuning=TUNING), theirs)


@pytest.mark.parametrize(
    "array",
    [
        np.asfortranarray(GENOTYPES, np.float32),
        np.ma.masked_equal(np.nan_to_num(GENOTYPES, nan=-127).astype(np.int8), -127),
    ],
)
def test_any_type_and_order_packs_alike(array, context, monkeypatch):
    monkeypatch.setattr("slsgwas.io.arrays.CALLS_PER_BLOCK", 5 * N)
    study = load(Inputs(genotypes=array), context)
    np.testing.assert_array_equal(study.genotypes.dense(), GENOTYPES)
    assert study.variants["ID"][0] == "snp1" and study.samples["IID"][0] == "sample1"


@pytest.mark.parametrize(
    "pheno",
    [CASES == 1, CASES + 1.0, list(CASES), pl.Series(CASES), np.where(CASES, "Case", "control")],
)
def test_traits_and_covariates_without_ids_go_by_row(pheno, files, context):
    covar = np.ma.masked_array(np.c_[AGE, AGE**2], mask=np.arange(2 * N) == 0)
    study = load(replace(files, pheno=pheno, covar=covar), context)
    np.testing.assert_array_equal(study.trait.values, CASES[1:])
    np.testing.assert_array_equal(study.covariates["COVAR2"], AGE[1:] ** 2)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"genotypes": GENOTYPES + 0.5}, r"\[0, 0\] is \d.5.*dosages"),
        ({"genotypes": np.nan_to_num(GENOTYPES, nan=-9)}, "is -9"),
        ({"genotypes": GENOTYPES[0]}, "samples × variants"),
        ({"genotypes": GENOTYPES.T}, "203 rows, but the array has 24"),
        ({"variant_table": VARIANTS.drop("id")}, "needs a column ID"),
        ({"sample_table": ["a"] * N}, "appears twice"),
        ({"pheno": CASES[1:]}, "202 rows and no IDs"),
        ({"pheno": {"who": IDS[::-1], "y": CASES}}, "--id-column who"),
        ({"pheno": np.r_[CASES[:-1], 3]}, r"3 \(line 203\)"),
        ({"pheno": CASES, "covar": np.c_[AGE, CASES]}, "COVAR2 is the trait"),
        ({"genotypes": None, "matrix": np.full((N, 2), np.inf)}, "not finite"),
    ],
)
def test_wrong_data_is_refused(given, message, context):
    with pytest.raises(InputError, match=f"(?s){message}"):
        load(Inputs(**{"genotypes": GENOTYPES, "sample_table": SAMPLES} | given), context)


def test_misplaced_arguments_are_refused():
    for given in [{"bfile": GENOTYPES}, {"genotypes": "a"}, {"bfile": "a", "sample_table": IDS}]:
        with pytest.raises(UsageError):
            Inputs(**given)
    with pytest.raises(InputError, match=r"Run\(memory="):
        load(Inputs(genotypes=GENOTYPES), Context(Pool(memory=100)))


@pytest.mark.parametrize("order", "CF")
def test_a_checkpoint_serves_only_the_same_values(order):
    array = np.zeros((300, 400), order=order)  # far more than NumPy prints
    inputs = Inputs(genotypes=array)

    def identity():
        return record.identity_of_work(record.begin("fit", asdict(inputs), [], "", Context()))

    before = identity()
    assert identity() == before
    array[150, 200] = 1
    assert identity() != before


def test_a_pandas_index_holds_ids_or_is_refused(files, context):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"age": AGE, "site": pandas.Categorical(SITE)}, index=IDS)[::-1]
    trait = pandas.Series(CASES, IDS, "Int64", "y").mask(np.arange(N) == 0)[::-1]
    study = load(replace(files, pheno=trait, covar=frame), context)
    np.testing.assert_array_equal(study.trait.values, CASES[1:])
    assert study.covariates.rows() == list(zip(AGE, SITE, strict=True))[1:]
    with pytest.raises(InputError, match="which column is the ID"):
        load(replace(files, pheno=pandas.Series(CASES)[::-1]), context)


@pytest.mark.parametrize("ref", [None, "a0"])
def test_pandas_plink_arrays_refer_to_the_bims_a1(ref, files):
    pandas_plink = pytest.importorskip("pandas_plink")
    array = pandas_plink.read_plink1_bin(f"{files.bfile}.bed", verbose=False, ref=ref or "a1")
    theirs = fit(files, tuning=TUNING)
    for form in (array, array.compute().T):
        inputs = replace(files, bfile=(), genotypes=form, pandas_plink_ref=ref)
        assert_same_fit(fit(inputs, tuning=TUNING), theirs)


@pytest.mark.parametrize("name", ["asthma/asthma", "odd/kg_chrX/kg_chrX", "eur_chr20/eur_chr20"])
def test_pandas_plink_arrays_of_public_data(name):
    pandas_plink = pytest.importorskip("pandas_plink")
    array = pandas_plink.read_plink1_bin(f"{shared(name)}.bed", verbose=False)
    ours, theirs = qc(Inputs(genotypes=array)), qc(Inputs(bfile=shared(name)))
    assert_frame_equal(ours.variants, theirs.variants, check_exact=True)
    assert_frame_equal(ours.samples, theirs.samples)
