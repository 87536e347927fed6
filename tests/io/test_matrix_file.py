import gzip

import numpy as np
import pytest
from support import run_plink
from twins import Toy, adjacency, coefficients, standardised, violation

from slsgwas import api
from slsgwas.io.matrix import read_matrix

ALL = api.Tuning(penalty="all", lambda2_grid="0.01,1", alpha=0.5)


def as_matrix(toy, values, **extra):
    text = np.where(np.isnan(values), "NA", values.astype(str))
    return toy.table("matrix", **{f"snp{j}": column for j, column in enumerate(text.T)}, **extra)


def test_the_same_numbers_give_the_same_results(tmp_path):
    toy = Toy(tmp_path / "in", missing=0.03)
    tables = {"pheno": toy.table("pheno", Y=toy.y), "covar": toy.covar}
    both = [
        api.Inputs(bfile=toy.bfile, **tables),
        api.Inputs(matrix=as_matrix(toy, toy.copies), **tables),
    ]
    packed, dense = (api.fit(inputs, tuning=ALL) for inputs in both)
    for penalty in ALL.penalties:
        expected = coefficients(packed, penalty, 120, "BETA")
        assert np.count_nonzero(expected) >= 4
        np.testing.assert_allclose(coefficients(dense, penalty, 120, "BETA"), expected, atol=1e-3)
    assert dense.loci["LEAD"].equals(packed.loci["LEAD"])
    np.testing.assert_allclose(*(api.network(inputs).edges["R"] for inputs in both), atol=1e-6)
    np.testing.assert_allclose(*(api.screen(inputs).assoc["P"] for inputs in both), rtol=1e-2)


def test_expression_with_its_trait_in_the_same_table(tmp_path):
    toy, rng = Toy(tmp_path / "in"), np.random.default_rng(0)
    values = 1e6 + (toy.copies + rng.normal(0, 0.3, toy.copies.shape)) * rng.uniform(0.01, 99, 120)
    values[:, 7] = 1e6 / 3
    path = as_matrix(toy, values, Y=toy.liability)
    result = api.fit(api.Inputs(matrix=path, pheno=path, pheno_name="y"), tuning=ALL)
    assert result.fitted.to_list() == [f"snp{j}" for j in range(120)]
    values[:, 7] = 0
    x, y = standardised(values)[0], (toy.liability - toy.liability.mean()) / toy.liability.std()
    for penalty, settings in result.summary.items():
        beta = coefficients(result, penalty, 120) / toy.liability.std()
        assert violation(x, y - x @ beta, beta, settings, adjacency(values)) < 1e-3


def test_plink_raw_files_bring_their_trait(tmp_path):
    toy = Toy(tmp_path / "in", missing=0.02)
    run_plink("plink2", "--bfile", toy.bfile, "--export", "A", "--out", tmp_path / "in")
    lasso = api.Tuning(penalty="lasso")
    dense = api.fit(api.Inputs(matrix=tmp_path / "in.raw"), tuning=lasso).selected
    packed = api.fit(api.Inputs(bfile=toy.bfile), tuning=lasso).selected
    np.testing.assert_allclose(dense["BETA"], -packed["BETA"], atol=1e-4)


@pytest.mark.parametrize(
    "text",
    [
        "IID\ta\tb\nx\t1.5\t-9\ny\tNA\t2\n",
        '"","a","b"\r\n"x",1.5,-9\r\n"y",,2\r\n',
        "a b\nx 1.5 -9\ny nan 2\n",
        "Expression, batch 2\n\nSample;a;b\nx;1,5;-9\ny;#N/A;2\n;;\n",
        "mouse\ta\tb\nx\t1.5\t-9\ny\t.\t2\n",
    ],
)
def test_usual_layouts(text, tmp_path, context):
    (path := tmp_path / "matrix.gz").write_bytes(gzip.compress(text.encode()))
    fileset = read_matrix(path, None, context)
    assert (fileset.fam["IID"].to_list(), fileset.bim["ID"].to_list()) == (["x", "y"], ["a", "b"])
    np.testing.assert_array_equal(fileset.genotypes.dense(), [[1.5, -9], [np.nan, 2]])


def test_a_last_sample_may_be_all_missing(tmp_path, context):
    (path := tmp_path / "matrix").write_text("IID a b\nx 1 2\ny NA NA\n")
    assert np.isnan(read_matrix(path, None, context).genotypes.dense()[1]).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("IID a b\nx 1 2\ny 3 oops\n", "line 3: b is 'oops'"),
        ("IID a b\nx 1 2\ny 3 inf\n", "line 3: b is 'inf'"),
        ("IID a b\nx 1 2\nx 3 4\n", "lines 2 and 3"),
        ("IID a a\nx 1 2\n", "2 columns are named a"),
        ("x 1 2\ny 3 4\n", "no header"),
        ("a b\n1 2\n3 4\n", "--id-column"),
        ("IID a b\nx 1\ny 3 4\nz 5 6\n", "line 2: fewer cells"),
        ("IID a b\nx 1 2\ny 3 -999\n", "line 3: b is -999"),
        ("IID a\n" + "".join(f"s{i} {i % 3}\n" for i in range(10)) + "z -9", "line 12: a is -9"),
        ("IID a\nx 850\ny 1.200\nz 990\n", "line 3: a is '1.200'"),
        ("IID a b\nx 1 2\ny 3 4\nTotal 4 6\n", "line 4: Total is a total"),
        ("IID,a,b\nx,1,2\ny,3,4\nSource: lab 2\n", "line 4: Source: lab 2 is a total, a note"),
    ],
)
def test_bad_tables(text, message, tmp_path, context):
    (path := tmp_path / "matrix").write_text(text)
    with pytest.raises(api.InputError, match=message):
        read_matrix(path, None, context)
