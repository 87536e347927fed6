"""Single-marker tests against PLINK 2, and screening inside the folds."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from support import (
    random_genotypes,
    read_plink_report,
    run_plink,
    shared,
    write_fileset,
    write_rows,
)
from twins import Toy, adjacency, logistic_fit

from slsgwas import api

NO_QC = api.Filters(geno=1, hwe=0, maf=0, test_missing=0)
LASSO = api.Tuning(penalty="lasso")


def plink_z(bfile, *flags, out, model="logistic.hybrid"):
    glm = ["--glm", "omit-ref", "hide-covar", "--covar-variance-standardize"]
    run_plink("plink2", "--bfile", bfile, *glm, *flags, "--out", out)
    (path,) = out.parent.glob(f"{out.name}.*.glm.{model}")
    report = pl.DataFrame(read_plink_report(path))
    statistic = "T_STAT" if model == "linear" else "Z_STAT"
    return report.with_columns(
        pl.col(statistic).alias("Z").cast(float, strict=False),
        pl.col("P").cast(float, strict=False),
    )


def test_penncath_matches_plink(tmp_path):
    bfile, table = shared("penncath/penncath"), shared("penncath/pheno_covar.tsv")
    inputs = api.Inputs(
        bfile=bfile, pheno=table, pheno_name="CAD", covar=table, covar_name="sex,age"
    )
    default = api.screen(inputs)
    assert default.inflation == pytest.approx(1, abs=0.05) and default.signals.is_empty()
    result = api.screen(replace(inputs, structure="none"), NO_QC)
    flags = [
        "--pheno",
        table,
        "--pheno-name",
        "CAD",
        "--1",
        "--covar",
        table,
        "--covar-name",
        "sex,age",
    ]
    theirs = plink_z(bfile, *flags, out=tmp_path / "plink")
    ours = result.assoc
    assert ours["N"].to_list() == list(map(int, theirs["OBS_CT"]))
    np.testing.assert_allclose(ours["BETA"] / ours["SE"], theirs["Z"], atol=0.01)
    assert ours["BONFERRONI"].sum() == 0


@pytest.mark.parametrize("trait", ["binary", "rare", "quantitative"])
def test_missing_calls_x_and_separation_match_plink(trait, variant, tmp_path):
    toy = Toy(tmp_path / "in", 600, 80, missing=0.1, share=0.08 if trait == "rare" else 0.5)
    copies, sex = toy.copies, toy.covariates[:, 0].astype(int)
    copies[sex == 1, 60:] = 2 * (copies[sex == 1, 60:] > 0.5)
    sex[:20] = 0
    for column, carriers in [(10, toy.y == 1), (11, toy.y == 0), (70, (toy.y == 1) & (sex == 2))]:
        copies[:, column] = 0 * copies[:, column] + carriers * (np.cumsum(carriers) <= 12)
    copies[:, 12] = 0 * copies[:, 12] + 2
    chrom = np.where(np.arange(80) < 60, "1", "X")
    bfile = write_fileset(tmp_path / "odd", copies, chrom=chrom, sex=sex)
    pheno = toy.table(
        "pheno", Y=toy.liability * 3 if trait == "quantitative" else toy.y.astype(int) + 1
    )
    covar = toy.table("age", AGE=toy.covariates[:, 1])
    ours = api.screen(
        api.Inputs(bfile=bfile, pheno=pheno, covar=covar, structure="none"), NO_QC
    ).assoc
    model = "linear" if trait == "quantitative" else "logistic.hybrid"
    theirs = plink_z(bfile, "--pheno", pheno, "--covar", covar, out=tmp_path / "plink", model=model)
    assert ours["N"].to_list() == list(map(int, theirs["OBS_CT"]))
    np.testing.assert_allclose(ours["BETA"] / ours["SE"], theirs["Z"], atol=0.01)
    np.testing.assert_allclose(ours["P"].log(), theirs["P"].log(), rtol=0.01, atol=0.01)
    assert ours["FIRTH"].cast(bool).arg_true().to_list() == [10, 11, 70] * (trait != "quantitative")
    assert ours["BONFERRONI"].to_list() == (ours["P"] < 0.05 / 79).fill_null(False).to_list()


def test_effects_match_a_plain_fit(variant, tmp_path):
    toy = Toy(tmp_path / "in", p=20, missing=0.05)
    assoc = api.screen(api.Inputs(bfile=toy.bfile, covar=toy.covar, structure="none")).assoc
    for column, (beta, se) in zip(toy.copies.T, assoc.select("BETA", "SE").rows(), strict=True):
        called = ~np.isnan(column)
        design = np.column_stack([np.ones(500), toy.covariates, column])[called]
        coefficients, information = logistic_fit(toy.y[called], design)
        assert beta == pytest.approx(coefficients[-1], abs=1e-5)
        assert se == pytest.approx(np.linalg.inv(information)[-1, -1] ** 0.5, rel=1e-3)


def test_candidates_are_the_best_of_screen(tmp_path):
    toy = Toy(tmp_path / "in", p=200, missing=0.02)
    inputs = api.Inputs(bfile=toy.bfile, covar=toy.covar, structure="none")
    ranked = api.screen(inputs).assoc.sort("P")
    result = api.fit(inputs, screening=api.Screening(screen_top="30,10"))
    assert set(result.fitted) == set(ranked["ID"][:30])
    small, large = (set(result.effects.filter(SCREEN_TOP=size)["ID"]) for size in (10, 30))
    assert set() < small <= set(ranked["ID"][:10])
    assert set(result.shared.filter(N_MODELS=2)["ID"]) == small & large
    assert result.summary["network"]["n_selected"] == len(large)

    by_p = api.Screening(screen_p=1e-4)
    passing = ranked.filter(pl.col("P") <= 1e-4)["ID"]
    assert set(api.fit(inputs, tuning=LASSO, screening=by_p).fitted) == set(passing)
    wider = api.Screening(screen_p=1e-4, screen_neighbours=True)
    rows = [int(name[3:]) for name in passing]
    expected = {*rows, *np.flatnonzero(adjacency(toy.copies)[rows].any(axis=0))}
    assert set(api.fit(inputs, screening=wider).fitted) == {f"snp{j}" for j in expected}


def test_screening_does_not_leak_into_tuning(tmp_path):
    inputs = api.Inputs(bfile=Toy(tmp_path / "in", 600, 6000, effect=0).bfile)
    tuning = api.Tuning(penalty="lasso", lambda_grid="0.1:0.005:8")
    result = api.fit(inputs, tuning=tuning, screening=api.Screening(screen_top=500))
    assert abs(result.tuning["AUC"].to_numpy() - 0.5).max() < 0.08
    assert result.selected.is_empty()


@pytest.mark.parametrize("neighbours", [False, True])
def test_nothing_passes_the_screen(neighbours, tmp_path):
    inputs = api.Inputs(bfile=Toy(tmp_path / "in", effect=0).bfile)
    screening = api.Screening(screen_p=1e-12, screen_neighbours=neighbours)
    result = api.fit(inputs, tuning=api.Tuning(penalty="all"), screening=screening)
    assert result.fitted.is_empty() and result.selected.is_empty()


def test_validation_samples_stay_out_of_the_fit(tmp_path):
    toy = Toy(tmp_path / "in", 800, missing=0.02)
    listed = write_rows(tmp_path / "later", [(f"F{i}", f"I{i}") for i in range(500, 800)])
    tuned = api.fit(
        api.Inputs(bfile=toy.bfile), tuning=api.Tuning(validation=listed, lambda2_grid=0.1)
    )
    model = tuned.models[0]
    tuning = api.Tuning(lambda_grid=model.lambda1, lambda2_grid=0.1)
    alone = api.fit(api.Inputs(bfile=toy.bfile, remove=listed), tuning=tuning)
    assert tuned.effects["ID"].sort().equals(alone.effects["ID"].sort())
    np.testing.assert_allclose(*(r.effects.sort("ID")["BETA"] for r in (tuned, alone)), atol=1e-3)
    eta = model.intercept + sum(
        v.beta * np.nan_to_num(toy.copies[500:, int(v.id[3:])], nan=v.mean) for v in model.variants
    )
    y, held_out = toy.y[500:], tuned.summary["network"]["held_out"]
    assert held_out["deviance"] == pytest.approx(2 * (np.logaddexp(0, eta) - y * eta).mean())
    assert held_out["auc"] == pytest.approx((eta[y == 1, None] > eta[y == 0]).mean(), abs=1e-3)


def test_the_log_says_that_x_needs_sex(tmp_path):
    x, y = random_genotypes(100, 20), 1 + np.arange(100) % 2
    bfile = write_fileset(tmp_path / "d", x, trait=y, sex=0, chrom=np.repeat(["1", "X"], 10))
    inputs, run = api.Inputs(bfile=bfile, structure="none"), api.Run(out=tmp_path / "o")
    assert api.screen(inputs, NO_QC, run).assoc["P"].null_count() == 10
    log = (tmp_path / "o.log").read_text()
    assert "10 variants on X get no test" in log and "constant" not in log
    api.fit(inputs, NO_QC, tuning=LASSO, run=run, screening=api.Screening(screen_top=[5]))
    assert "10 variants on X get no test" in (tmp_path / "o.log").read_text()
