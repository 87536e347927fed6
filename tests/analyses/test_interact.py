"""`interact` against R's glm and glmnet, closed forms, and its own invariances."""

import shutil
import subprocess
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from slsgwas.analyses.fit import Tuning
from slsgwas.api import Interaction, ModelChoice, fit, interact
from slsgwas.errors import InputError
from slsgwas.io import model_file as saved
from slsgwas.io.inputs import Inputs
from slsgwas.runtime.run import Run
from tests.support import random_genotypes, read_tsv, run_cli, shared, write_fileset

N, SNPS = 1200, 8


def write_model(path, snps, covariates=(), trait="ill"):
    variants = [
        saved.SavedVariant(f"snp{j}", "1", 1000 * (j + 1), "A", "G", 1.0, j + 1.0, 0.7)
        for j in snps
    ]
    numbers = [saved.SavedCovariate(name, beta=0.1) for name in covariates]
    model = saved.SavedModel(
        "network", None, 0.1, 0.1, 4.5, 1.0, trait, "binary", N, 0.5, 0.0, numbers, variants
    )
    path.write_bytes(saved.encode([model]))
    return ModelChoice(model=path)


class Example:
    """snp0 interacts with sex, snp1 with age and snp2 with the site `north`."""

    def __init__(self, folder):
        rng = np.random.default_rng(3)
        self.folder, self.copies = folder, random_genotypes(N, SNPS, maf=(0.25, 0.45))
        sex, age = rng.integers(1, 3, N), rng.uniform(20, 70, N).round(1)
        site, x = rng.choice(["east", "north", "west"], N), self.copies - self.copies.mean(axis=0)
        eta = 0.3 * x[:, 3] + 0.4 * (sex - 1.5) + 0.01 * (age - 45) + 1.3 * x[:, 0] * (sex - 1.5)
        eta += 0.045 * x[:, 1] * (age - 45) + 1.4 * x[:, 2] * ((site == "north") - 1 / 3)
        self.table = pl.DataFrame(
            {"IID": [f"I{i}" for i in range(N)], "gender": sex, "age": age, "site": site}
        ).with_columns(ill=1 + (eta + rng.logistic(size=N) > 0), size=eta + rng.normal(size=N))
        self.bfile = write_fileset(folder / "study", self.copies, sex=sex)
        self.model = write_model(folder / "model.json", range(SNPS))

    def run(self, covariate, trait="ill", table=None, model=None, tuning=None, **inputs):
        (self.table if table is None else table).write_csv(path := self.folder / "table.csv")
        inputs = {"bfile": self.bfile, "pheno": path, "pheno_name": trait} | inputs
        if "covar_name" in inputs:
            inputs["covar"] = path
        settings = (
            covariate if isinstance(covariate, Interaction) else Interaction(covariate=covariate)
        )
        return interact(Inputs(**inputs), model or self.model, settings, tuning=tuning or Tuning())

    def in_r(self, script):
        if shutil.which("Rscript") is None:
            pytest.skip("R is not installed")
        table = self.table.hstack(pl.DataFrame(self.copies, [f"g{j}" for j in range(SNPS)]))
        table.write_csv(path := self.folder / "r.csv")
        command = ["Rscript", "-e", f"options(digits=12); d <- read.csv('{path}'); {script}"]
        done = subprocess.run(command, capture_output=True, text=True)
        if "no package called" in done.stderr:
            pytest.skip("glmnet is not installed")
        assert done.returncode == 0, done.stderr
        return np.array(done.stdout.split(), float)


@pytest.fixture
def example(tmp_path):
    return Example(tmp_path)


def strongest(result):
    table = result.interactions
    return table.row(table["BETA_INTERACTION_STD"].abs().arg_max(), named=True)


@pytest.mark.parametrize("trait", ["ill", "size"])
@pytest.mark.parametrize(
    ("covariate", "snp", "term"),
    [("sex", "snp0", "SEX=2"), ("age", "snp1", "age"), ("site", "snp2", "site=north")],
)
def test_planted_interactions_are_found(example, trait, covariate, snp, term):
    best = strongest(example.run(covariate, trait))
    assert (best["ID"], best["TERM"]) == (snp, term)
    assert best["BETA_INTERACTION"] > 0


def test_a_noise_covariate_has_none(example):
    table = example.table.with_columns(noise=np.random.default_rng(1).normal(size=N))
    result = example.run("noise", table=table)
    assert not result.interactions["BETA_INTERACTION"].to_numpy().any()
    assert result.tuning.filter(CHOSEN=1)["N_SELECTED"].to_list() == [0]


def test_coefficients_match_glmnet(example):
    table = example.run("age", tuning=Tuning(lambda_grid=0.02, alpha=0.5)).interactions
    # glmnet rescales the penalty factors to sum to the number of columns.
    expected = example.in_r(
        "g <- scale(as.matrix(d[paste0('g', 0:7)]), scale=FALSE); e <- d$age - mean(d$age);"
        "m <- glmnet::glmnet(cbind(g, g * e, e), d$ill - 1, 'binomial', alpha=0.5, thresh=1e-14,"
        "lambda=0.02 * 8 / 17, penalty.factor=c(rep(0, 8), rep(1, 8), 0)); cat(m$beta[1:16])"
    )
    assert np.count_nonzero(expected[8:]) > 1
    assert_allclose(table["BETA_MAIN"], expected[:8], atol=1e-4)
    assert_allclose(table["BETA_INTERACTION"], expected[8:], atol=1e-5)


def test_score_tests_and_adjusted_odds_ratios_match_r(example):
    result = example.run("sex", covar_name="age,site")
    expected = example.in_r(
        "m <- glm(ill - 1 ~ gender + age + site + g0+g1+g2+g3+g4+g5+g6+g7, binomial, d,"
        "epsilon=1e-13); cat(anova(m, update(m, . ~ . + g1:gender), test='Rao')[2, 6], '');"
        "for (s in 1:2) for (k in 1:2) { m <- glm(ill - 1 ~ I(g0 > 0) + age + site, binomial,"
        "subset(d, gender == s & g0 %in% c(0, k)), epsilon=1e-13);"
        "cat(exp(c(coef(m)[2], confint.default(m)[2, ])), '') }"
    )
    assert_allclose(result.interactions["P_MARGINAL"][1], expected[0], rtol=1e-4)
    odds = result.odds.filter(pl.col("A1_COPIES") > 0, ID="snp0")
    assert odds["GENOTYPE"].to_list() == ["A/G", "A/A"] * 2
    assert_allclose(odds["OR", "L95", "U95"].to_numpy().ravel(), expected[1:], rtol=2e-3)


def test_mean_differences_match_the_t_test(example):
    row = example.run("site", "size").odds.filter(ID="snp2", STRATUM="site=north", A1_COPIES=2)
    north = (example.table["site"] == "north").to_numpy()
    a, b = (example.table["size"].to_numpy()[north & (example.copies[:, 2] == k)] for k in (2, 0))
    expected = [len(a), a.mean(), a.mean() - b.mean(), *stats.ttest_ind(a, b).confidence_interval()]
    assert_allclose(row["N", "MEAN", "DIFFERENCE", "L95", "U95"].row(0), expected, rtol=1e-4)


def test_an_empty_cell_gets_haldanes_odds_ratio_and_no_cases_get_none(example):
    copies, women = example.copies, (example.table["gender"] == 2).to_numpy()
    ill = np.where(women & (copies[:, 4] < 2), 1, example.table["ill"])
    odds = example.run("sex", table=example.table.with_columns(ill=ill)).odds
    reference, heterozygote, other = odds.filter(ID="snp4", STRATUM="SEX=2").rows(named=True)
    assert (heterozygote["OR"], heterozygote["NOTE"]) == (None, "one_class")
    haldane = (other["CASES"] + 0.5) / (other["N"] - other["CASES"] + 0.5) * (reference["N"] + 0.5)
    assert (other["OR"], other["NOTE"]) == (pytest.approx(haldane / 0.5, rel=5e-3), "firth")


@pytest.mark.parametrize(
    ("covariate", "recoded", "factor"),
    [
        ("age", 7e6 - 365 * pl.col("age"), -365),
        ("gender", pl.col("gender").replace_strict({1: "M", 2: "F"}), -1),
        ("site", pl.col("site").replace({"east": "zeta", "west": "alpha"}), 1),
    ],
)
def test_the_covariates_coding_changes_only_sign_and_scale(example, covariate, recoded, factor):
    before = example.run(covariate)
    after = example.run(covariate, table=example.table.with_columns(recoded.alias(covariate)))
    a, b = (each.interactions.sort("ID", "P_MARGINAL") for each in (before, after))
    assert_allclose(b["BETA_INTERACTION"] * factor, a["BETA_INTERACTION"], rtol=1e-3, atol=1e-4)
    assert_allclose(b["BETA_MAIN"], a["BETA_MAIN"], atol=1e-4)
    assert_allclose(after.odds["OR"].sort(), before.odds["OR"].sort(), rtol=1e-3)


def test_allele_and_sample_order_change_nothing(example):
    names = {"fid": [f"F{i}" for i in range(N)][::-1], "iid": example.table["IID"].to_list()[::-1]}
    other = write_fileset(example.folder / "b", 2 - example.copies[::-1], a1="G", a2="A", **names)
    before, after = example.run("age"), example.run("age", bfile=other)
    assert after.interactions.equals(before.interactions)
    assert after.odds.equals(before.odds)


def test_perfect_ld_shares_effects_and_separation_stays_finite(example):
    copies = example.copies.copy()
    copies[:, 7] = 2 - copies[:, 0]
    copies[:, 6] = 0
    copies[:40, 5] = np.nan
    bfile = write_fileset(example.folder / "twins", copies)
    table = example.run("gender", bfile=bfile).interactions
    assert table["NOTE"].to_list() == ["shared", *[None] * 5, "no_variation", "shared"]
    assert table["BETA_INTERACTION"][0] > 0
    for column in ("BETA_MAIN", "BETA_INTERACTION"):
        assert_allclose(table[column][7], -table[column][0], atol=5e-3)
        assert table[column][6] == 0

    separated = example.table.with_columns(ill=1 + (copies[:, 3] > 0))
    result = example.run("gender", bfile=bfile, table=separated)
    assert result.summary["prior"]
    assert result.summary["n_selected"] == 0
    assert 5 < result.interactions["BETA_MAIN"][3] < 30


def test_the_models_covariates_and_trait_are_required(example):
    model = write_model(example.folder / "adjusted.json", range(SNPS), ["age"])
    with pytest.raises(InputError, match="adjusted for age"):
        example.run("sex", model=model)
    assert example.run("age", model=model).summary["n_selected"]
    assert example.run(Interaction(covariate="sex", other_covariates=True), model=model).odds.height
    bfile = write_fileset(example.folder / "fam", example.copies, trait=example.table["ill"])
    with pytest.raises(InputError, match="fitted to ill"):
        interact(Inputs(bfile=bfile), model, Interaction(covariate="sex"))


@pytest.mark.parametrize(
    ("covariate", "message"),
    [
        ("ages", "Did you mean age"),
        ("ill", "is the trait"),
        ("same", "nothing can interact"),
        ("many", "limit for --with is 20"),
    ],
)
def test_unusable_covariates_are_refused(example, covariate, message):
    table = example.table.with_columns(same=3, many=pl.format("b{}", pl.int_range(N) % 21))
    with pytest.raises(InputError, match=message):
        example.run(covariate, table=table)


def test_too_many_snps_are_refused_with_a_way_out(example):
    bfile = write_fileset(example.folder / "wide", random_genotypes(N, 501, maf=(0.02, 0.03)))
    model = write_model(example.folder / "wide.json", range(501))
    with pytest.raises(InputError, match=r"(?s)at most 500.*--strongest"):
        example.run("age", bfile=bfile, model=model)
    result = example.run(Interaction(covariate="age", strongest=2), bfile=bfile, model=model)
    assert result.interactions["ID"].to_list() == ["snp499", "snp500"]  # though they fail --maf


def test_the_command_writes_its_tables_even_for_an_empty_model(example):
    example.table.write_csv(table := example.folder / "table.csv")
    empty, out = write_model(example.folder / "empty.json", []), example.folder / "out"
    flags = ["--bfile", example.bfile, "--pheno", table, "--pheno-name", "ill", "--out", out]
    headers = []
    for model, rows in [(example.model, SNPS), (empty, 0)]:
        run_cli("interact", *flags, "--model", model.model, "--with", "SEX")
        tables = [
            read_tsv(f"{out}.{x}.tsv") for x in ("interactions", "odds", "interactions-tuning")
        ]
        assert [each.height for each in tables[:2]] == [rows, 6 * rows]
        headers.append([each.columns for each in tables])
    assert headers[0] == headers[1]


def test_albino_mice_give_finite_results_and_components_are_recomputed(tmp_path):
    inputs = Inputs(
        bfile=shared("mouse/mouse"),
        pheno=shared("mouse/coat_colour.tsv"),
        pheno_name="albino",
        chr="7",
        pcs=2,
    )
    fit(inputs, run=Run(out=tmp_path / "fit"))
    model, sex = ModelChoice(model=tmp_path / "fit.model.json"), Interaction(covariate="sex")
    with pytest.raises(InputError, match="Add --pcs 2"):
        interact(replace(inputs, pcs=0), model, sex)
    result = interact(inputs, model, sex)
    assert result.summary["prior"]
    assert result.summary["n_selected"] == 0
    assert result.interactions["BETA_MAIN"].abs().max() < 30
    assert result.odds["U95"].max() < 1e9
    assert result.odds.filter(pl.col("OR").is_null())["NOTE"].null_count() == 0
