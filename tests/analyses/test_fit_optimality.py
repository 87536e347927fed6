"""Fits against the optimality conditions, glmnet and limiting cases."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
from support import shared, write_fileset
from twins import Toy, adjacency, coefficients, logistic_fit, risk, violation

from slsgwas import api
from slsgwas.solver import path


def worst_violation(toy, result, penalty, *, covariates=True):
    beta = coefficients(result, penalty, toy.x.shape[1])
    design = np.column_stack([np.ones(len(toy.y)), *(toy.covariates.T if covariates else [])])
    model = next(model for model in result.models if model.penalty == penalty)
    intercept = model.intercept + sum(each.beta * each.mean for each in model.variants)
    eta = toy.x @ beta + design @ [intercept, *(each.beta for each in model.covariates)]
    assert abs(design.T @ (toy.y - risk(eta)) / abs(design).sum(axis=0)).max() < 1e-4
    settings = result.summary[penalty]
    weights = adjacency(toy.copies) if settings["lambda2"] else None
    refitted = eta + design @ logistic_fit(toy.y, design, eta)[0]
    return max(violation(toy.x, toy.y - risk(e), beta, settings, weights) for e in (eta, refitted))


@pytest.mark.parametrize("share", [0.5, 0.05])
@pytest.mark.parametrize("missing", [0, 0.05])
@pytest.mark.parametrize("covariates", [False, True])
def test_tuned_models_pass_the_outside_check(share, missing, covariates, tmp_path):
    checker = shared().parent / "tools/check_fit.py"
    toy = Toy(tmp_path / "in", 1000, 200, missing=missing, share=share)
    inputs = api.Inputs(bfile=toy.bfile, covar=toy.covar if covariates else None)
    result = api.fit(inputs, tuning=api.Tuning(penalty="all"), run=api.Run(out=tmp_path / "out"))
    assert all(model["n_selected"] >= 3 for model in result.summary.values())
    flags = ["--covar", toy.covar, "--covar-name", "SEX,AGE"] * covariates
    command = [checker, "--bfile", toy.bfile, "--out", tmp_path / "out", "--tolerance", "1e-3"]
    subprocess.run([sys.executable, *command, *flags], check=True)


@pytest.mark.parametrize("seed", range(4))
def test_deep_paths_are_optimal(seed, variant, tmp_path):
    rng = np.random.default_rng(seed)
    toy = Toy(tmp_path / "in", 300, 400, seed=seed, missing=0.03 * seed, share=[0.5, 0.1][seed % 2])
    tuning = api.Tuning(
        penalty="all",
        folds=0,
        lambda_grid=f"auto:{rng.integers(2, 40)}:0.03",
        lambda2_grid=10.0 ** (seed - 2),
        alpha=rng.uniform(0.05, 0.9),
    )
    inputs = api.Inputs(bfile=toy.bfile, covar=toy.covar)
    result = api.fit(inputs, api.Filters(geno=1), tuning=tuning)
    assert result.tuning["CONVERGED"].min() == 1
    for penalty in tuning.penalties:
        assert worst_violation(toy, result, penalty) < 1e-3


GLMNET = """
suppressMessages(library(glmnet))
a <- commandArgs(TRUE); d <- as.matrix(read.table(a[1])); lambda <- scan(a[2], quiet = TRUE)
alpha <- as.numeric(a[3]); y <- d[, 1]; x <- d[, -1]; binary <- all(y %in% 0:1)
fit <- glmnet(x, y, if (binary) "binomial" else "gaussian", alpha = alpha, lambda = lambda,
              standardize = FALSE, thresh = 1e-13)
eta <- predict(fit, x); b <- as.matrix(fit$beta)
loss <- if (binary) colMeans(log1p(exp(eta)) - y * eta) else colMeans((y - eta)^2) / 2
cat(sprintf("%.12f", loss + lambda * colSums(alpha * abs(b) + (1 - alpha) * b^2 / 2)))
"""


@pytest.mark.parametrize("trait", ["binary", "quantitative"])
@pytest.mark.parametrize(("penalty", "alpha"), [("lasso", 1), ("enet", 0.3)])
def test_objective_matches_glmnet(penalty, alpha, trait, tmp_path):
    if (
        not shutil.which("Rscript")
        or subprocess.run(["Rscript", "-e", "library(glmnet)"]).returncode
    ):
        pytest.skip("R's glmnet is not installed")
    toy = Toy(tmp_path / "in", missing=0.02)
    values = toy.y if trait == "binary" else 7 * toy.liability
    tuning = api.Tuning(penalty=penalty, alpha=alpha, folds=0, lambda_grid="auto:20:0.02")
    table = api.fit(
        api.Inputs(bfile=toy.bfile, pheno=toy.table("pheno", Y=values)), tuning=tuning
    ).tuning
    y = values if trait == "binary" else (values - values.mean()) / values.std()
    np.savetxt(tmp_path / "data", np.column_stack([y, toy.x]))
    np.savetxt(tmp_path / "lambda", table["LAMBDA1"].to_numpy())
    command = ["Rscript", "-", tmp_path / "data", tmp_path / "lambda", str(alpha)]
    theirs = subprocess.run(command, input=GLMNET, capture_output=True, text=True, check=True)
    np.testing.assert_allclose(table["OBJECTIVE"], np.array(theirs.stdout.split(), float), 0, 1e-6)


def test_network_without_smoothing_is_mcp(tmp_path):
    inputs = api.Inputs(bfile=Toy(tmp_path / "in").bfile)
    network = api.fit(inputs, tuning=api.Tuning(lambda2_grid=0))
    mcp = api.fit(inputs, tuning=api.Tuning(penalty="mcp"))
    assert network.selected.height >= 4
    assert network.selected.drop("PENALTY").equals(mcp.selected.drop("PENALTY"))


def test_a_tiny_lambda_is_plain_logistic_regression(tmp_path):
    toy = Toy(tmp_path / "in", p=16)
    tuning = api.Tuning(penalty="mcp", lambda_grid=1e-4)
    result = api.fit(api.Inputs(bfile=toy.bfile, covar=toy.covar), tuning=tuning)
    expected = logistic_fit(toy.y, np.column_stack([np.ones(500), toy.covariates, toy.copies]))[0]
    (model,) = result.models
    found = [model.intercept, *(each.beta for each in [*model.covariates, *model.variants])]
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_single_lambda_is_reached_down_the_default_path(tmp_path):
    inputs = api.Inputs(bfile=Toy(tmp_path / "in", 300, 300).bfile)
    whole = api.fit(inputs, tuning=api.Tuning(penalty="mcp", folds=0))
    point = whole.tuning.row(35, named=True)
    single = api.fit(inputs, tuning=api.Tuning(penalty="mcp", lambda_grid=point["LAMBDA1"]))
    assert single.tuning["N_SELECTED"].to_list() == [point["N_SELECTED"]]
    assert single.tuning["OBJECTIVE"][0] == pytest.approx(point["OBJECTIVE"], abs=1e-7)


def test_identical_snps(tmp_path):
    toy = Toy(tmp_path / "in", missing=0.02)
    copies = toy.copies.copy()
    copies[:, 1], copies[:, 100] = 2 - copies[:, 3], copies[:, 3]
    positions = 1000 * np.arange(120, 0, -1)  # the file's order decides, not the genome's
    bfile = write_fileset(tmp_path / "twins", copies, trait=toy.y.astype(int) + 1, pos=positions)
    tuning = api.Tuning(penalty="all", lambda_grid=0.03, lambda2_grid=0.1, alpha=0.5)
    result = api.fit(api.Inputs(bfile=bfile), tuning=tuning)
    for penalty in ("lasso", "mcp"):
        assert np.sign(coefficients(result, penalty, 120)[[1, 3, 100]]).tolist() == [-1, 0, 0]
    for penalty in ("enet", "network"):
        first, second, third = coefficients(result, penalty, 120)[[1, 3, 100]]
        assert second > 0.05
        assert [-first, third] == pytest.approx([second, second], rel=0.02)


def test_a_separating_snp_saturates_at_finite_effects(tmp_path):
    toy = Toy(tmp_path / "in")
    toy.y = (toy.copies[:, 50] == 2).astype(float)
    inputs = api.Inputs(bfile=toy.bfile, pheno=toy.table("pheno", Y=toy.y))
    result = api.fit(inputs, tuning=api.Tuning(penalty="mcp,lasso"))
    for penalty, model in result.summary.items():
        assert model["saturated"] and model["converged"]
        assert result.selected.filter(PENALTY=penalty)["ID"].to_list() == ["snp50"]
        assert result.tuning.filter(PENALTY=penalty)["SATURATED"].to_list()[-2:] == [0, 1]
        assert worst_violation(toy, result, penalty, covariates=False) < 1e-3
    assert result.selected["BETA"].max() < 100


def test_a_point_that_fails_to_converge_is_never_chosen(tmp_path, monkeypatch):
    monkeypatch.setattr(path, "MAX_SWEEPS", 3)
    result = api.fit(api.Inputs(bfile=Toy(tmp_path / "in").bfile))
    assert result.tuning["CONVERGED"].min() == 0
    assert result.tuning.filter(CHOSEN=1)["CONVERGED"].to_list() == [1]


@pytest.mark.parametrize("seed", range(6))
def test_a_lone_snp_never_fits_better_than_least_squares(tmp_path, seed):
    """With one column all moves are parallel, so an extrapolation could magnify their rounding."""
    toy = Toy(tmp_path / "one", 800, 20, seed=seed)
    (tmp_path / "list").write_text("snp3\n")
    pheno = toy.table("pheno", Y=toy.liability)
    inputs = api.Inputs(bfile=toy.bfile, pheno=pheno, covar=toy.covar, extract=tmp_path / "list")
    tuning = api.Tuning(penalty="lasso", lambda_grid="0.001:0.000002:12", folds=0)
    points = api.fit(inputs, tuning=tuning).tuning
    design = np.column_stack([np.ones(800), toy.covariates, toy.x[:, 3]])
    least = np.linalg.lstsq(design, toy.liability / toy.liability.std(), rcond=None)[1][0] / 1600
    assert least - 1e-7 < points["OBJECTIVE"].min() < least + 1e-5


@pytest.mark.parametrize("seed", range(30))
def test_tiny_studies_in_tight_ld_are_optimal(tmp_path, seed):
    """Under MCP, a SNP or the difference of two often separates a few of the samples."""
    toy = Toy(tmp_path / "in", 40, 5, seed=seed, missing=0.03, share=0.15, effect=0.3, rho=0.9999)
    tuning = api.Tuning(penalty="mcp", folds=0, lambda_grid="auto:3:0.01")
    inputs = api.Inputs(bfile=toy.bfile, covar=toy.covar)
    result = api.fit(inputs, api.Filters(geno=1, hwe=0, maf=0), tuning=tuning)
    assert result.tuning["CONVERGED"].min() == 1
    size = result.selected["BETA_STD"].abs().sum()
    assert size < 2000
    rounding = 2**-24 * size / result.summary["mcp"]["lambda1"]  # of single-precision genotypes
    assert worst_violation(toy, result, "mcp") < 1e-3 + rounding
