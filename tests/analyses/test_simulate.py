import numpy as np
import polars as pl
import pytest

from slsgwas.analyses.simulation import Design, Draw, Planting
from slsgwas.analyses.simulation import draw as step
from slsgwas.api import Filters, simulate
from slsgwas.errors import InputError
from slsgwas.io.inputs import Inputs
from slsgwas.runtime.context import Context
from slsgwas.runtime.run import Run
from tests.support import random_genotypes, read_tsv, run_cli, run_plink, write_fileset
from tests.twins import linked_genotypes


@pytest.mark.parametrize("design", ["ar", "block"])
def test_clusters_have_the_stated_correlation(design):
    model = Design(design=design, rho=0.6, samples=40_000, snps=20, predictors="expression")
    values = step.draw_design(model, 0, 1, Context()).study.genotypes.dense()
    lags = abs(np.arange(5) - np.arange(5)[:, None])
    within = 0.6 ** (lags if design == "ar" else lags > 0)
    np.testing.assert_allclose(np.cov(values.T), np.kron(np.eye(4), within), atol=0.025)


def test_logistic_regression_recovers_the_truth():
    model = Design(rho=0.5, samples=60_000, snps=100)
    study, causal, beta = step.draw_design(model, 0, 1, Context())
    assert len(causal) == 10 and len(set(causal // 5)) == 2
    assert ((beta > 0.25) & (beta < 0.75)).all()
    x = np.column_stack([np.ones(60_000), study.genotypes.dense()[:, causal] - 1])
    estimate = np.zeros(11)
    for _ in range(8):
        risk = 1 / (1 + np.exp(-x @ estimate))
        estimate += np.linalg.solve(x.T * risk * (1 - risk) @ x, x.T @ (study.trait.values - risk))
    np.testing.assert_allclose(estimate, [0, *beta], atol=0.06)


def test_slicing_and_a_validation_sample_change_nothing(monkeypatch):
    model = Design(design="block", samples=101, snps=50)
    alone = step.draw_design(model, 0, 2, Context()).study
    monkeypatch.setattr(step, "VALUES_PER_SLICE", 1)
    both = step.draw_design(model, 30, 2, Context()).study
    np.testing.assert_array_equal(both.genotypes.dense()[:101], alone.genotypes.dense())
    np.testing.assert_array_equal(both.trait.values[:101], alone.trait.values)


def test_plink_reads_quartile_genotypes_equal_to_the_matrix(tmp_path):
    out = tmp_path / "sim"
    draw = Draw(validation_samples=21, make_matrix=True)
    result = simulate(Design(samples=200, snps=50), draw, Run(out=out))
    run_plink("plink1.9", "--bfile", out, "--keep-allele-order", "--recode", "A", "--out", out)
    raw = pl.read_csv(f"{out}.raw", separator=" ")
    copies = raw[:, 6:].to_numpy()
    np.testing.assert_array_equal(copies, read_tsv(f"{out}.matrix.tsv")[:, 2:].to_numpy())
    assert {tuple(np.bincount(column)) for column in copies[:200].T} == {(50, 100, 50)}
    assert result.validation["IID"].to_list() == raw["IID"][200:].to_list()
    assert len((tmp_path / "sim.validation.txt").read_text().splitlines()) == 21


@pytest.fixture
def cohort(tmp_path):
    copies = linked_genotypes(400, 200, missing=0.02, rho=0.95)
    return copies, Inputs(bfile=write_fileset(tmp_path / "own", copies))


def genetic_values(copies, truth):
    chosen = copies[:, [int(name[3:]) for name in truth["ID"]]]
    return np.nan_to_num(chosen - np.nanmean(chosen, axis=0)) @ truth["BETA"].to_numpy()


def test_planted_effects_explain_the_heritability(cohort):
    copies, inputs = cohort
    result = simulate(Planting(heritability=0.3, trait="quantitative"), inputs=inputs)
    genetic = genetic_values(copies, result.truth)
    noise = result.pheno["TRAIT"].to_numpy() - genetic
    assert genetic.var() == pytest.approx(0.3)
    assert noise.var() == pytest.approx(0.7, abs=0.15)
    assert abs(np.corrcoef(noise, genetic)[0, 1]) < 0.15


def test_cases_have_the_highest_liabilities(cohort):
    copies, inputs = cohort
    result = simulate(Planting(heritability=1, case_share=0.2, effects="normal"), inputs=inputs)
    genetic, case = genetic_values(copies, result.truth), result.pheno["TRAIT"].to_numpy() == 2
    assert case.sum() == 80 and genetic[case].min() >= genetic[~case].max()


def test_one_per_locus_leaves_no_pair_in_ld(cohort, tmp_path):
    _, inputs = cohort
    for apart in (True, False):
        truth = simulate(Planting(causal=15, one_per_locus=apart), inputs=inputs).truth
        (tmp_path / "ids").write_text("\n".join(truth["ID"]))
        files = ["--bfile", inputs.bfile, "--extract", tmp_path / "ids", "--out", tmp_path / "r"]
        run_plink("plink1.9", *files, "--r2", "--ld-window", 999, "--ld-window-r2", 0.2)
        assert (len((tmp_path / "r.ld").read_text().splitlines()) == 1) == apart
    with pytest.raises(InputError, match=r"only \d+ loci"):
        simulate(Planting(causal=150, one_per_locus=True), inputs=inputs)


def test_row_order_and_constant_snps_have_no_part(tmp_path):
    copies, ids = random_genotypes(50, 20), np.array([f"I{i}" for i in range(50)])
    copies[:, 3:] = 0
    results = [
        simulate(
            Planting(causal=3),
            inputs=Inputs(bfile=write_fileset(tmp_path / "g", copies[rows], fid=0, iid=ids[rows])),
            filters=Filters(maf=0),
        )
        for rows in (slice(None), slice(None, None, -1))
    ]
    assert results[0].truth["ID"].to_list() == ["snp0", "snp1", "snp2"]
    assert results[0].pheno.equals(results[1].pheno.reverse())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("simulate --snps 751", "not a multiple"),
        ("simulate --causal 3", "without --bfile"),
        ("simulate --samples 9000000 --snps 1000000 --memory 1000", "need about"),
        ("study --bfile x --rho 0.5", "with --bfile"),
        ("study --preset paper --samples 100", "with --preset"),
        ("study --validation list.txt", "need --bfile"),
    ],
)
def test_wrong_calls_are_refused(tmp_path, arguments, message):
    assert message in run_cli(*arguments.split(), cwd=tmp_path, code=2).stderr
    assert not list(tmp_path.iterdir())
