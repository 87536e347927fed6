"""`fit --polygenic`, against dense ridge regression and PLINK's scores."""

from dataclasses import replace

import numpy as np
import pytest
from support import (
    random_genotypes,
    read_plink_report,
    run_cli,
    run_plink,
    write_fileset,
    write_rows,
)
from twins import standardised

from slsgwas import api

N, M = 900, 700
LASSO = api.Tuning(penalty="lasso")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """One large effect and many small ones."""
    copies, rng = random_genotypes(N, M, missing=0.01), np.random.default_rng(0)
    x, age = standardised(copies)[0], rng.normal(size=N)
    y = (
        0.5 * x[:, 5]
        + x @ rng.normal(size=M) * (0.6 / M) ** 0.5
        + 0.3 * age
        + 0.5 * rng.normal(size=N)
    )
    bfile = write_fileset(
        tmp_path_factory.mktemp("blend") / "s", copies, pos=10**5 * np.arange(1, M + 1)
    )
    return api.Inputs(bfile=bfile, pheno=10 + 3 * y, covar={"age": age}), x, y, age


@pytest.mark.parametrize("binary", [False, True])
def test_it_predicts_better_and_is_calibrated(study, binary):
    inputs, _, y, _ = study
    inputs = replace(inputs, pheno=1 * (y > 0.3)) if binary else inputs
    result = api.fit(inputs, tuning=LASSO, holdout=api.Holdout(holdout=0.3), polygenic=True)
    lasso, blend = (result.holdout.summary[name] for name in ("lasso", "blend"))
    measure = "auc" if binary else "r2"
    assert blend[measure]["estimate"] > lasso[measure]["estimate"]
    assert 0.75 < blend["calibration_slope"]["estimate"] < 1.3  # its error is about 0.1
    scores = result.holdout.scores.filter(PENALTY="blend")
    assert scores["RISK" if binary else "PREDICTED"].mean() == pytest.approx(
        scores["TRAIT"].mean(), rel=0.12
    )
    assert set(result.effects["PENALTY"]) == set(result.tuning["PENALTY"]) == {"lasso"}


def test_its_weights_are_those_of_dense_ridge_regressions(study):
    inputs, x, y, age = study
    result = api.fit(inputs, tuning=LASSO, polygenic=True)
    lasso, blend = (np.zeros(M) for _ in range(2))
    for model, beta in zip(result.models, (lasso, blend), strict=True):
        for variant in model.variants:
            beta[int(variant.id[3:])] = variant.beta * variant.sd / 3
    share, (a, b, c) = (
        result.summary["blend"]["genomic_share"],
        result.summary["blend"]["weights"].values(),
    )
    inverse, terms = (
        np.linalg.inv(share * x @ x.T / M + (1 - share) * np.eye(N)),
        np.array([np.ones(N), age]),
    )
    p = inverse - inverse @ terms.T @ np.linalg.solve(terms @ inverse @ terms.T, terms @ inverse)
    expected = a * lasso + share / M * x.T @ p @ (b * y + c * (y - x @ lasso))
    assert b + c > 0.3
    np.testing.assert_allclose(blend, expected, atol=0.02 * expected.std())


def test_predict_and_export_default_to_it_and_plink_agrees(study, tmp_path):
    inputs, out = study[0], tmp_path / "o"
    result = api.fit(inputs, tuning=LASSO, run=api.Run(out=out), polygenic=True)
    run_cli("export", "--model", f"{out}.model.json", "--out", out)
    score = ["--score", f"{out}.weights.tsv", 1, 2, 3, "header", "cols=+scoresums"]
    run_plink(
        "plink2",
        "--bfile",
        inputs.bfile,
        *score,
        "--read-freq",
        f"{out}.afreq",
        "--out",
        tmp_path / "p",
    )
    ours = api.predict(inputs, result)
    assert ours.model.penalty == "blend" and len(ours.model.variants) == M
    theirs = np.array(read_plink_report(tmp_path / "p.sscore")["SCORE1_SUM"], float)
    np.testing.assert_allclose(ours.scores["SCORE"], theirs, atol=1e-4)
    assert api.interact(inputs, result, api.Interaction(covariate="age")).interactions.height < 50


def test_noise_leaves_it_empty_and_it_needs_tuning(study, tmp_path):
    noise = replace(study[0], pheno=np.random.default_rng(1).normal(size=N))
    listed = write_rows(tmp_path / "v", [(f"F{i}", f"I{i}") for i in range(300)])
    for tuning in (LASSO, replace(LASSO, validation=listed)):
        assert not api.fit(noise, tuning=tuning, polygenic=True).models[-1].variants
    with pytest.raises(api.UsageError, match="--polygenic tunes"):
        api.fit(noise, tuning=replace(LASSO, folds=0), polygenic=True)
