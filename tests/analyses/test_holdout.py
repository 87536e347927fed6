"""`fit --holdout`."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from support import ROOT, random_genotypes, read_tsv, run_cli, write_fileset, write_rows

from slsgwas import api
from slsgwas.api import Holdout, ModelChoice, predict

STUDY = ROOT / "testdata" / "study"
INPUTS = api.Inputs(bfile=STUDY, covar=f"{STUDY}.covar")
LASSO = api.Tuning(penalty="lasso", lambda_grid=0.03, folds=0)
QUARTER = Holdout(holdout=0.25)


def measure(result, name):
    return result.holdout.accuracy.filter(MEASURE=name).row(0, named=True)


def test_held_out_samples_shape_nothing_and_score_as_in_predict(tmp_path):
    inputs, out = replace(INPUTS, pcs=2), tmp_path / "f"
    filters = api.Filters(hwe=0.05)  # many variants are near this threshold
    result = api.fit(inputs, filters, tuning=LASSO, run=api.Run(out=out), holdout=QUARTER)
    listed = f"{out}.holdout-samples.tsv"
    without = api.fit(replace(inputs, remove=listed), filters, tuning=LASSO)
    assert without.models == result.models and without.fitted.equals(result.fitted)

    scores = predict(replace(INPUTS, keep=listed), ModelChoice(model=f"{out}.model.json")).scores
    tested = result.holdout.scores
    assert tested.select(scores.columns).equals(scores.sort("IID", "FID"))
    assert (tested.height, tested["TRAIT"].sum()) == (200, 100)

    def auc(risks):
        cases = tested["TRAIT"].to_numpy() == 1
        return (risks.to_numpy()[cases, None] > risks.to_numpy()[~cases]).mean()

    assert measure(result, "AUC")["ESTIMATE"] == pytest.approx(auc(tested["RISK"]))
    empty = api.fit(inputs, filters, tuning=replace(LASSO, lambda_grid=9), holdout=QUARTER)
    alone = auc(empty.holdout.scores["RISK"])
    assert measure(result, "AUC_COVARIATES")["ESTIMATE"] == pytest.approx(alone)
    assert measure(empty, "AUC_GAIN")["ESTIMATE"] == 0 < measure(result, "AUC_GAIN")["LOW"]


@pytest.mark.parametrize("screen_top", [None, 50])
def test_noise_has_an_auc_near_one_half(tmp_path, screen_top):
    trait = np.random.default_rng(0).integers(1, 3, 1200)
    inputs = api.Inputs(
        bfile=write_fileset(tmp_path / "d", random_genotypes(1200, 1500), trait=trait)
    )
    screening = api.Screening(screen_top=screen_top)
    result = api.fit(inputs, tuning=LASSO, screening=screening, holdout=Holdout(holdout=0.5))
    assert result.selected.height > 30  # it has overfitted
    assert measure(result, "AUC")["ESTIMATE"] == pytest.approx(0.5, abs=0.06)


def test_families_stay_whole_and_apart_from_the_validation_set(tmp_path):
    x, people = random_genotypes(400, 60), np.arange(400)
    trait = 1 + (np.random.default_rng(0).logistic(size=400) < 2 * x[:, 0] - 1)
    validation = write_rows(tmp_path / "v", [(f"F{i // 4}", f"I{i}") for i in range(0, 120, 3)])
    held = []
    for rows in (people, people[::-1]):
        fam = {"fid": [f"F{i // 4}" for i in rows], "iid": [f"I{i}" for i in rows]}
        prefix = write_fileset(tmp_path / "d", x[rows], trait=trait[rows], **fam)
        flags = ["--penalty", "all", "--screen-top", "5,20", "--validation", validation]
        run_cli("fit", "--bfile", prefix, *flags, "--holdout", 0.3, "--out", prefix)
        held.append(read_tsv(f"{prefix}.holdout-samples.tsv"))
    assert held[0].equals(held[1])
    assert set(held[0]["FID"].value_counts()["count"]) == {4}
    assert held[0]["FID"].str.slice(1).cast(pl.Int64).min() >= 30
    table = read_tsv(f"{prefix}.holdout.tsv").filter(MEASURE="AUC")
    record = json.loads((tmp_path / "d.run.json").read_text())["models"]["mcp"]["holdout"]["auc"]
    assert table.height == 8
    low = float(f"{record['low']:.7g}")
    assert low == table.filter(PENALTY="mcp", SCREEN_TOP=20)["LOW"].item() > 0.5
    assert f"{record['estimate']:.3f} ({record['low']:.3f}" in (tmp_path / "d.log").read_text()


def test_the_few_families_that_remain_still_stay_whole_in_the_folds(tmp_path):
    fam = {"fid": [f"F{i // 10}" for i in range(200)], "trait": [1, 2] * 100}
    inputs = api.Inputs(bfile=write_fileset(tmp_path / "d", random_genotypes(200, 20), **fam))
    assert api.fit(inputs, tuning=LASSO, holdout=QUARTER).counts["fold_groups"] == 15


def test_a_quantitative_trait():
    inputs = replace(INPUTS, pheno=f"{STUDY}.pheno", pheno_name="bmi")
    result = api.fit(inputs, tuning=LASSO, holdout=QUARTER)
    y, predicted = result.holdout.scores.select("TRAIT", "PREDICTED").to_numpy().T
    explained = 1 - ((y - predicted) ** 2).mean() / y.var()
    assert measure(result, "R2")["ESTIMATE"] == pytest.approx(explained) and explained > 0
    assert result.holdout.roc is None


def test_a_test_set_that_cannot_work_is_refused():
    with pytest.raises(api.InputError, match="Raise --holdout"):
        api.fit(INPUTS, holdout=Holdout(holdout=0.001))
    with pytest.raises(api.InputError, match="level of centre"):
        api.fit(INPUTS, tuning=api.Tuning(fold_groups="centre"), holdout=Holdout(holdout=0.3))
    with pytest.raises(api.UsageError, match="below 1"):
        Holdout(holdout=20)
