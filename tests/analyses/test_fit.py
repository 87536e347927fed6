"""The whole of `fit`: tuning, invariance, awkward inputs and outputs."""

import json
import signal
import subprocess

import numpy as np
import polars as pl
import pytest
from support import COMMAND, ROOT, read_tsv, run_cli, shared, write_fileset
from twins import Toy, coefficients, logistic_fit, risk

from slsgwas import api

ALL = api.Tuning(penalty="all", lambda2_grid="0.01,1", alpha=0.5)
LASSO = api.Tuning(penalty="lasso")


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    return Toy(tmp_path_factory.mktemp("toy") / "in", missing=0.02)


@pytest.fixture(scope="module")
def fitted(toy):
    return api.fit(api.Inputs(bfile=toy.bfile, covar=toy.covar), tuning=ALL, run=api.Run(threads=1))


def test_threads_memory_and_other_penalties_change_nothing(toy, fitted, no_room):
    inputs = api.Inputs(bfile=toy.bfile, covar=toy.covar)
    no_room()
    other = api.fit(inputs, tuning=ALL, run=api.Run(threads=3))
    assert other.tuning.equals(fitted.tuning)
    assert other.selected.equals(fitted.selected)
    assert api.fit(inputs, tuning=LASSO).tuning.equals(fitted.tuning.filter(PENALTY="lasso"))


def test_sample_order_and_allele_coding_change_only_signs(toy, fitted, tmp_path):
    rng = np.random.default_rng(0)
    order, swap = rng.permutation(500), rng.random(120) < 0.5
    bfile = write_fileset(
        tmp_path / "mixed",
        np.where(swap, 2 - toy.copies, toy.copies)[order],
        fid=[f"F{i}" for i in order],
        iid=[f"I{i}" for i in order],
        trait=toy.y[order].astype(int) + 1,
    )
    other = api.fit(api.Inputs(bfile=bfile, covar=toy.covar), tuning=ALL)
    assert other.tuning.equals(fitted.tuning)
    for penalty in ALL.penalties:
        expected = coefficients(fitted, penalty, 120) * np.where(swap, -1, 1)
        assert np.array_equal(coefficients(other, penalty, 120), expected)


def test_held_out_deviance_matches_refits_by_hand(tmp_path):
    toy, fold = Toy(tmp_path / "in", p=16), np.arange(500) % 4
    toy.copies[fold != 0, 5] = 1  # constant in one training set
    bfile = write_fileset(tmp_path / "in", toy.copies, trait=toy.y.astype(int) + 1)
    rare = np.isin(np.arange(500), [1, 5, 9, 13, 17, 21]) * 1.0  # and so is this
    covar = toy.table("covar", AGE=toy.covariates[:, 1], RARE=rare, FOLD=fold)
    tuning = api.Tuning(penalty="mcp", lambda_grid="2e-4,1e-4", folds=4, fold_groups="FOLD")
    inputs = api.Inputs(bfile=bfile, covar=covar, covar_name="AGE,RARE")
    table = api.fit(inputs, api.Filters(hwe=0), tuning=tuning).tuning
    design = np.column_stack([np.ones(500), toy.covariates[:, 1], rare, toy.copies - 1])
    eta = np.empty(500)
    for k in range(4):
        eta[fold == k] = design[fold == k] @ logistic_fit(toy.y[fold != k], design[fold != k])[0]
    expected = -2 * np.log(risk((2 * toy.y - 1) * eta).clip(1e-5, 1 - 1e-5)).mean()
    assert table["DEVIANCE"][-1] == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize("measure", ["deviance", "misclass", "mse", "auc"])
def test_rules_and_measures(toy, measure):
    def chosen(rule):
        tuning = api.Tuning(penalty="lasso", measure=measure, rule=rule)
        table = api.fit(api.Inputs(bfile=toy.bfile), tuning=tuning).tuning
        return table, table["CHOSEN"].arg_max()

    (table, best), (_, guarded), (_, sparse) = map(chosen, ["min", "guarded", "1se"])
    values = table[measure.upper()].to_numpy() * (-1 if measure == "auc" else 1)
    assert values[best] == values.min()
    assert 0 < sparse <= best == guarded
    if measure == "deviance":
        assert sparse == np.argmax(values <= values[best] + table["DEVIANCE_SE"][best])


def test_paths_fall_and_end_early(fitted):
    for _, path in fitted.tuning.group_by("PENALTY", "LAMBDA2"):
        lambdas = path["LAMBDA1"].to_numpy()
        np.testing.assert_allclose(lambdas[1:] / lambdas[:-1], 0.01 ** (1 / 99))
        assert path["N_SELECTED"][0] == 0 < path["N_SELECTED"][1]
        assert path["DEVIANCE"].arg_min() + 5 < path.height < 100


def test_noise_gives_an_empty_model_and_says_why(tmp_path):
    reported = 0
    for seed in range(20):
        toy = Toy(tmp_path / "in", 200, 100, seed=seed, effect=0)
        result = api.fit(api.Inputs(bfile=toy.bfile), tuning=api.Tuning(lambda2_grid="0,0.1"))
        reported += result.selected.height > 0
        if result.selected.is_empty():
            model = result.summary["network"]
            assert model["why_empty"] and result.tuning.filter(CHOSEN=1)["N_SELECTED"].item() == 0
            assert model["lambda1"] == pytest.approx(abs(toy.x.T @ toy.y).max() / 200, rel=1e-5)
    assert reported <= 3


def test_marginal_p_is_that_of_screen(toy, fitted):
    assoc = api.screen(api.Inputs(bfile=toy.bfile, covar=toy.covar)).assoc
    assert set() < set(fitted.effects["ID", "P_MARGINAL"].rows()) <= set(assoc["ID", "P"].rows())


def test_covariate_units_and_redundancy_change_nothing(toy, fitted):
    sex, age = toy.covariates.T
    covar = toy.table("odd", SEX=np.where(sex == 1, "m", "f"), BORN=1e9 - 1e6 * age, AGE=age)
    other = api.fit(api.Inputs(bfile=toy.bfile, covar=covar), tuning=LASSO)
    np.testing.assert_allclose(*(coefficients(r, "lasso", 120) for r in (other, fitted)), atol=1e-3)


@pytest.mark.parametrize("share", [0.2, 1])
def test_separating_covariates_give_finite_results(toy, share):
    site = np.where((toy.y == 1) & (np.arange(500) < 500 * share), "cases_only", "other")
    result = api.fit(api.Inputs(bfile=toy.bfile, covar=toy.table("site", SITE=site)), tuning=ALL)
    assert result.tuning["CONVERGED"].min() == 1
    assert result.selected.is_empty() == (share == 1)
    for model in result.models:
        assert 5 < np.ptp(list(model.covariates[0].levels.values())) < 100


@pytest.mark.parametrize("trait", ["binary", "quantitative"])
def test_the_saved_model_reproduces_the_fit(toy, trait, tmp_path):
    y = toy.y if trait == "binary" else 100 + 9 * toy.liability
    site = np.array(["a", "b", "c"])[np.arange(500) % 3]
    covar = toy.table("two", AGE=toy.covariates[:, 1], SITE=site)
    inputs = api.Inputs(bfile=toy.bfile, covar=covar, pheno=toy.table("pheno", Y=y))
    result = api.fit(inputs, tuning=LASSO, run=api.Run(out=tmp_path / "out"))
    (model,) = json.loads((tmp_path / "out.model.json").read_text())["models"]
    age, sites = model["covariates"]
    eta = (
        model["intercept"] + age["beta"] * toy.covariates[:, 1] + [sites["levels"][s] for s in site]
    )
    for variant in model["variants"]:
        eta += variant["beta"] * np.nan_to_num(
            toy.copies[:, int(variant["id"][3:])], nan=variant["mean"]
        )
    losses = np.logaddexp(0, eta) - y * eta if trait == "binary" else (y - eta) ** 2 / 2 / y.var()
    size = result.effects["BETA_STD"].abs().sum() / (1 if trait == "binary" else y.std())
    expected = losses.mean() + model["lambda1"] * size
    assert result.tuning.filter(CHOSEN=1)["OBJECTIVE"].item() == pytest.approx(expected, abs=1e-7)
    assert model["trait_type"] == trait


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"gamma": 3}, "ncvreg"),
        ({"folds": 0}, "single value"),
        ({"folds": 1}, "2 or more"),
        ({"lambda_grid": "auto:10:2"}, "not a grid"),
        ({"lambda_grid": "1:0.1:99999999999"}, "at most"),
        ({"lambda_grid": "0.1,nan"}, "positive"),
        ({"alpha": 0}, "above 0"),
        ({"penalty": "ridge"}, "--penalty takes"),
    ],
)
def test_wrong_settings(toy, settings, message):
    with pytest.raises(api.UsageError, match=message):
        api.fit(api.Inputs(bfile=toy.bfile), tuning=api.Tuning(**settings))


def test_explicit_grids_are_fitted_in_full(toy):
    tuning = api.Tuning(penalty="lasso", lambda_grid="0.001:1:4")
    table = api.fit(api.Inputs(bfile=toy.bfile), tuning=tuning).tuning
    assert table["LAMBDA1"].to_list() == pytest.approx([1, 0.1, 0.01, 0.001])


def test_fewer_cases_than_folds(toy):
    inputs = api.Inputs(bfile=toy.bfile, pheno=toy.table("few", Y=(np.arange(500) < 4) * 1))
    with pytest.raises(api.InputError, match="5 folds need 5 cases, not 4"):
        api.fit(inputs)


def test_command_writes_the_documented_tables(tmp_path):
    study = ROOT / "testdata/study"
    done = run_cli(
        "fit", "--bfile", study, "--penalty", "all", "--lambda-grid", "--out", tmp_path / "o"
    )
    assert "covariates alone" in done.stdout
    headers = {
        "selected": "PENALTY ID CHROM POS A1 A2 BETA BETA_STD OR LOCUS GENE P_MARGINAL SIGNAL",
        "effects": "PENALTY ID CHROM POS A1 A2 BETA BETA_STD OR LOCUS GENE P_MARGINAL SIGNAL",
        "loci": "PENALTY LOCUS CHROM START END LEAD N_SNPS GENES Q",
        "selected-edges": "PENALTY ID_A ID_B R WEIGHT A1_A A1_B",
        "tuning": "PENALTY LAMBDA1 LAMBDA2 GAMMA ALPHA N_SELECTED OBJECTIVE DEVIANCE DEVIANCE_SE "
        "MISCLASS MSE AUC CONVERGED CHOSEN",
    }
    tables = {name: read_tsv(tmp_path / f"o.{name}.tsv") for name in headers}
    for name, header in headers.items():
        assert tables[name].columns[: len(header.split())] == header.split()
        assert tables[name]["SCREEN_TOP"].is_null().all()
    for penalty, model in json.loads((tmp_path / "o.run.json").read_text())["models"].items():
        selected, loci = (tables[name].filter(PENALTY=penalty) for name in ("selected", "loci"))
        assert model["n_selected"] == tables["effects"].filter(PENALTY=penalty).height
        assert selected.height == loci["N_SNPS"].sum() > 0
        assert selected["LOCUS"].equals(selected["SIGNAL"])
        signals = read_tsv(tmp_path / "o.signals.tsv")
        assert loci["LOCUS", "LEAD", "Q"].rows() == signals["SIGNAL", "ID", "Q"].rows()


def test_ctrl_c_stops_a_fit_and_leaves_no_tables(tmp_path):
    toy = Toy(tmp_path / "in", 2000, 2000)
    (folder := tmp_path / "out").mkdir()
    flags = ["--bfile", toy.bfile, "--lambda-grid", "0.1:0.0001:1000", "--folds", "100"]
    command = [*COMMAND, "fit", *map(str, flags), "--threads", "2", "--out", str(folder / "o")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout if line.startswith("Network"))
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert {path.name for path in folder.iterdir()} <= {".o.fit.checkpoint"}


@pytest.mark.parametrize(
    ("trait", "regions"), [("black", [("4", 79, 81), ("2", 153, 156)]), ("albino", [("7", 87, 89)])]
)
def test_mouse_coat_colours(trait, regions):
    inputs = api.Inputs(
        bfile=shared("mouse/mouse"), pheno=shared("mouse/coat_colour.tsv"), pheno_name=trait
    )
    selected = api.fit(inputs, tuning=api.Tuning(penalty="all")).selected
    assert selected["OR"].is_finite().all()
    for chrom, start, end in regions:
        inside = selected.filter(pl.col("POS").is_between(start * 1e6, end * 1e6), CHROM=chrom)
        assert inside["PENALTY"].n_unique() == 4
