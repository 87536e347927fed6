"""`predict`, `export` and the model file."""

import gzip
import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit
from support import (
    ROOT,
    random_genotypes,
    read_plink_report,
    read_tsv,
    run_cli,
    run_plink,
    write_fileset,
    write_rows,
)

from slsgwas import api
from slsgwas.api import Catalog, ModelChoice, Scoring, export, predict
from slsgwas.io import model_file
from slsgwas.io.tsv import rounded

N, P = 301, 120
STUDY = ROOT / "testdata" / "study"
LASSO = api.Tuning(penalty="lasso", lambda_grid=0.015, folds=0)
OTHER_STRAND = str.maketrans("ACGT", "TGCA")


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    """A model with A/T and C/G SNPs, X, missing calls and three kinds of covariate."""
    folder, rng = tmp_path_factory.mktemp("predict"), np.random.default_rng(1)
    x, sex = random_genotypes(N, P, missing=0.03), rng.integers(1, 3, N)
    x[sex == 1, 100:] = 2 * np.floor(x[sex == 1, 100:] / 2)
    age, site = rng.normal(50, 9, N), rng.choice(["north", "south"], N)
    y = rng.logistic(size=N) < np.nan_to_num(x[:, ::10] - 0.6).sum(axis=1) + (age - 50) / 9
    a1, a2 = np.array([list(pair) for pair in ["AG", "CT", "AT", "GT", "CG", "CA"] * 20]).T
    bim = {"a1": a1, "a2": a2, "chrom": np.repeat(["1", "X"], [100, 20])}
    write_fileset(folder / "d", x, trait=1 + y, sex=sex, **bim)
    rows = [("IID", "age", "site"), *zip((f"I{i}" for i in range(N)), age, site, strict=True)]
    inputs = api.Inputs(bfile=folder / "d", covar=write_rows(folder / "covar", rows), sex=True)
    model = api.fit(inputs, tuning=LASSO, run=api.Run(out=folder / "fit")).models[0]
    choice = ModelChoice(model=folder / "fit.model.json")
    scores = predict(replace(inputs, sex=False), choice).scores
    columns = [int(variant.id[3:]) for variant in model.variants]
    assert len(columns) > 40 and max(columns) >= 100
    return SimpleNamespace(**locals())


def test_scores_and_risks_equal_the_formula(case):
    x, table = case.x[:, case.columns], case.model.table()
    score = np.where(np.isnan(x), np.nanmean(x, axis=0), x) @ table["BETA"].to_numpy()
    np.testing.assert_allclose(case.scores["SCORE"], score, atol=1e-6)
    age, site, sex = case.model.covariates
    eta = case.model.intercept + score + age.beta * case.age + sex.beta * case.sex
    eta += [site.levels[level] for level in case.site]
    np.testing.assert_allclose(case.scores["RISK"], expit(eta), atol=1e-6)
    assert case.scores["RISK"].mean() == pytest.approx(case.y.mean(), abs=1e-4)
    weights = abs(table["BETA"].to_numpy()) * np.where(np.isnan(x), np.nanmean(x, 0), x).std(0)
    np.testing.assert_allclose(case.scores["IMPUTED"], np.isnan(x) @ weights / weights.sum(), 1e-4)
    rare = predict(case.inputs, case.choice, Scoring(prevalence=0.01)).scores["RISK"]
    np.testing.assert_allclose(rare, expit(eta + logit(0.01) - logit(case.y.mean())), atol=1e-6)


@pytest.mark.parametrize("count", [3, N])
def test_scores_equal_plink2(case, tmp_path, count):
    out = tmp_path / "e"
    run_cli("export", "--model", case.choice.model, "--out", out)
    write_fileset(out, case.x[:count], sex=case.sex[:count], **case.bim)
    score = ["--score", f"{out}.weights.tsv", 1, 2, 3, "header", "cols=+scoresums"]
    run_plink("plink2", "--bfile", out, "--read-freq", f"{out}.afreq", *score, "--out", out)
    theirs = np.array(read_plink_report(f"{out}.sscore")["SCORE1_SUM"], float)
    # PLINK prints six digits, which resolve 1e-5 only below 10. Above, every digit must agree.
    ours, fine = case.scores["SCORE"][:count].to_numpy(), abs(theirs) < 10
    assert fine.mean() > 0.5
    np.testing.assert_allclose(ours[fine], theirs[fine], rtol=0, atol=1e-5)
    assert [float(f"{value:.6g}") for value in ours[~fine]] == theirs[~fine].tolist()


@pytest.mark.parametrize("change", ["swap", "strand", "rename", "alone", "many"])
def test_a_score_is_the_same_to_the_last_bit(case, tmp_path, change):
    rng = np.random.default_rng(2)
    people = {"alone": [7], "many": rng.integers(N, size=12_000)}.get(change, rng.permutation(N))
    swap = rng.random(P) < 0.5
    x = np.where(swap, 2 - case.x, case.x)[people]
    a1, a2 = np.where(swap, [case.a2, case.a1], [case.a1, case.a2])
    if change == "strand":
        a1, a2 = np.char.translate([a1, a2], OTHER_STRAND)
    if change == "alone":  # as PLINK writes an allele that it has not seen
        a1, a2 = np.where(x[0] == 0, "0", a1), np.where(x[0] == 2, "0", a2)
    ids = ["." if change == "rename" else f"snp{j}" for j in range(P)]
    bim = {
        "a1": a1,
        "a2": a2,
        "id": ids,
        "chrom": case.bim["chrom"],
        "pos": range(1000, 121000, 1000),
    }
    new = write_fileset(tmp_path / "n", x[:, ::-1], **{k: v[::-1] for k, v in bim.items()})
    scores = predict(api.Inputs(bfile=new), case.choice, filters=api.Filters(maf=0.4)).scores
    assert scores["SCORE"].to_list() == case.scores["SCORE"].gather(people).to_list()
    assert scores["RISK"].null_count() == len(people)


def test_a_list_of_variants_does_not_hide_the_strand(case, tmp_path):
    a1, a2 = np.char.translate([case.a1, case.a2], OTHER_STRAND)
    other = write_fileset(tmp_path / "n", case.x, **case.bim | {"a1": a1, "a2": a2})
    a_t = write_rows(tmp_path / "list", [[f"snp{j}"] for j in range(2, P, 6)])
    ours, theirs = (
        predict(api.Inputs(bfile=bfile, extract=a_t), case.choice, Scoring(max_lost=1)).scores
        for bfile in (case.inputs.bfile, other)
    )
    assert ours["SCORE"].std() > 0
    assert theirs["SCORE"].to_list() == ours["SCORE"].to_list()


def test_absent_snps_take_the_mean_until_too_much_is_lost(case, tmp_path):
    gone, rest = case.model.variants[0], case.model.variants[1:]
    inputs = replace(case.inputs, exclude=write_rows(tmp_path / "x", [[gone.id]]))
    result = predict(inputs, case.choice)
    change = np.nan_to_num(gone.beta * (gone.mean - case.x[:, case.columns[0]]))
    np.testing.assert_allclose(result.scores["SCORE"], case.scores["SCORE"] + change, atol=1e-12)
    assert result.matches["STATUS"].to_list() == ["absent", *["same"] * len(rest)]
    write_rows(tmp_path / "x", [[variant.id] for variant in rest])
    with pytest.raises(api.InputError, match=rf"(?s)--max-lost.*{len(rest)} absent"):
        predict(inputs, case.choice, run=api.Run(out=tmp_path / "p"))
    assert not list(tmp_path.glob("p.*"))


def test_missing_covariates_cost_a_risk_and_never_a_score(case, tmp_path):
    rows = [("IID", "AGE", "site"), ("I0", case.age[0], case.site[0].upper())]
    covar = write_rows(tmp_path / "c", [*rows, ("I1", "NA", "north"), ("I2", 40, "east")])
    common = ["predict", "--bfile", case.inputs.bfile, "--model", case.choice.model]
    run_cli(*common, "--covar", covar, "--out", tmp_path / "p")
    scores, log = read_tsv(tmp_path / "p.scores.tsv"), (tmp_path / "p.log").read_text()
    assert scores["SCORE"].equals(rounded(case.scores)["SCORE"])
    assert scores["RISK"].to_list() == [rounded(case.scores)["RISK"][0], *[None] * (N - 1)]
    assert "'east'" in log and "lack age" in log
    predict(api.Inputs(bfile=case.inputs.bfile), case.choice, run=api.Run(out=tmp_path / "p"))
    assert "need the model's covariates age, site" in (tmp_path / "p.log").read_text()


def test_a_level_matches_however_its_accents_are_encoded(case, tmp_path):
    sites = np.char.replace(case.site, "o", "o\u0308")
    covar = write_rows(tmp_path / "c", [("IID", "site"), *((f"I{i}", sites[i]) for i in range(N))])
    inputs = replace(case.inputs, covar=covar)
    api.fit(inputs, tuning=LASSO, run=api.Run(out=tmp_path / "f"))
    scores = predict(inputs, ModelChoice(model=tmp_path / "f.model.json")).scores
    assert scores["RISK"].mean() == pytest.approx(case.y.mean(), abs=1e-4)


def test_an_empty_model(case, tmp_path):
    inputs, out = api.Inputs(bfile=case.inputs.bfile), api.Run(out=tmp_path / "f")
    api.fit(inputs, tuning=replace(LASSO, lambda_grid=9), run=out)
    choice = ModelChoice(model=tmp_path / "f.model.json")
    scores = predict(inputs, choice).scores
    assert set(scores["SCORE"]) == {0}
    np.testing.assert_allclose(scores["RISK"], case.y.mean(), atol=1e-6)
    assert export(choice, run=out).weights.is_empty()


def test_a_quantitative_model_of_a_matrix(case, tmp_path):
    rng = np.random.default_rng(4)
    x = rng.normal(5, [1, 10, 100], (80, 3))
    y = x @ [1, 0.1, 0] + rng.normal(size=80)
    x[0, 0] = np.nan

    def write(name, header, values):
        return write_rows(tmp_path / name, [header, *((f"I{i}", *v) for i, v in enumerate(values))])

    inputs = api.Inputs(
        matrix=write("m", ["IID", "a", "b", "c"], x), pheno=write("y", ["IID", "y"], y[:, None])
    )
    model = api.fit(inputs, tuning=LASSO, run=api.Run(out=tmp_path / "f")).models[0]
    choice, beta = (
        ModelChoice(model=tmp_path / "f.model.json"),
        {v.id: v.beta for v in model.variants},
    )
    scores = predict(
        api.Inputs(matrix=write("n", ["IID", "c", "b", "a"], x[:, ::-1])), choice
    ).scores
    x[0, 0] = x[1:, 0].mean()
    expected = model.intercept + x @ [beta.get(name, 0) for name in "abc"]
    np.testing.assert_allclose(scores["PREDICTED"], expected, atol=1e-5)
    assert scores["RISK"].null_count() == 80 and expected.mean() == pytest.approx(y.mean(), 1e-5)
    for call in (lambda: predict(case.inputs, choice), lambda: export(choice)):
        with pytest.raises(api.InputError, match="--matrix"):
            call()


def test_components_are_projected(tmp_path):
    from slsgwas.api import pca

    inputs = api.Inputs(bfile=STUDY, pcs=3, chr="1,2")
    model = api.fit(inputs, tuning=LASSO, run=api.Run(out=tmp_path / "f")).models[0]
    choice = ModelChoice(model=tmp_path / "f.model.json")
    scores = predict(inputs, choice).scores
    components = pca(api.Inputs(bfile=STUDY, pcs=3)).eigenvec.select("PC1", "PC2", "PC3").to_numpy()
    eta = (
        model.intercept
        + scores["SCORE"].to_numpy()
        + components @ [c.beta for c in model.covariates]
    )
    np.testing.assert_allclose(scores["PREDICTED"], eta, atol=1e-5)
    keep = write_rows(tmp_path / "k", [scores.row(9)[:2]])
    assert predict(api.Inputs(bfile=STUDY, keep=keep), choice).scores.row(0) == scores.row(9)
    run_plink("plink2", "--bfile", STUDY, "--chr", "1,2", "--make-bed", "--out", tmp_path / "part")
    part = predict(api.Inputs(bfile=tmp_path / "part"), choice).scores
    assert part["SCORE"].equals(scores["SCORE"]) and not part["RISK"].count()


def test_a_new_cohort_is_projected_as_plink2_projects_it(tmp_path):
    rng, ancestry = np.random.default_rng(5), np.arange(500) % 2
    x = rng.binomial(2, rng.uniform(0.2, 0.8, (2, 300))[ancestry]).astype(float)
    trait = 1 + (rng.logistic(size=500) < 3 * ancestry - 1.5)
    old = write_fileset(tmp_path / "old", x[:400], trait=trait[:400])
    new = write_fileset(tmp_path / "new", 2 - x[400:], a1="G", a2="A")
    tuning = replace(LASSO, lambda_grid=9)
    model = api.fit(api.Inputs(bfile=old, pcs=1), tuning=tuning, run=api.Run(out=old)).models[0]
    scores = predict(api.Inputs(bfile=new), ModelChoice(model=f"{old}.model.json")).scores
    assert scores["RISK"][::2].max() < 0.4 < 0.6 < scores["RISK"][1::2].min()

    used = write_rows(tmp_path / "used", zip(model.components.table()["ID"]))
    pca = ["--extract", used, "--freq", "--pca", 1, "allele-wts"]
    run_plink("plink2", "--bfile", old, *pca, "--out", old)
    weights = ["--score", f"{old}.eigenvec.allele", 2, 5, 6, "header", "variance-standardize"]
    run_plink("plink2", "--bfile", new, "--read-freq", f"{old}.afreq", *weights, "--out", new)
    theirs = np.array(read_plink_report(f"{new}.sscore")["SCORE1_AVG"], float)
    assert abs(np.corrcoef(theirs, scores["PREDICTED"])[0, 1]) > 1 - 1e-6


@pytest.mark.parametrize("pairs", [1, 8])
def test_loadings_do_not_spell_out_a_duplicated_sample(tmp_path, pairs):
    n, p, rng = 300, 6000, np.random.default_rng(0)
    x = rng.binomial(
        2, rng.uniform(0.3, 0.7, p) + np.outer(np.arange(n) % 2, rng.normal(0, 0.05, p))
    )
    x[-pairs:] = x[:pairs]
    bfile = write_fileset(tmp_path / "d", x, trait=rng.integers(1, 3, n), pos=np.arange(p) * 10**5)
    inputs = api.Inputs(bfile=bfile, pcs=pairs + 1)

    def recovered(loadings):
        """The largest share of anyone's genotypes that some sum of the loadings explains."""
        centred = x[:, loadings["POS"].to_numpy() // 10**5] - loadings["MEAN"].to_numpy()
        axes = loadings.select(pl.col("^PC.*$")).to_numpy()
        left = centred.T - axes @ np.linalg.lstsq(axes, centred.T, rcond=None)[0]
        return (1 - left.var(axis=0) / centred.var(axis=1)).max()

    assert recovered(api.pca(inputs).loadings) > 0.9
    model = api.fit(inputs, tuning=replace(LASSO, lambda_grid=1)).models[0]
    table = model.components.table()
    assert recovered(table) < 0.4
    assert table["PC1"].abs().max() > 0  # the two populations


def test_the_catalog_file(case, tmp_path):
    catalog = Catalog(genome_build="GRCh37", pgs_name="two\nlines")
    export(case.choice, catalog, api.Run(out=tmp_path / "e"))
    text = gzip.decompress((tmp_path / "e.pgs.txt.gz").read_bytes())
    lines = ["#format_version=2.0", "#genome_build=GRCh37", "#pgs_name=two lines"]
    assert {*lines, f"#variants_number={len(case.columns)}"} < set(text.decode().splitlines())
    table = pl.read_csv(text, separator="\t", comment_prefix="#")
    columns = ["chr_name", "chr_position", "effect_allele", "other_allele", "effect_weight"]
    expected = case.model.table().select("CHROM", "POS", "A1", "A2", "BETA")
    assert table.select(columns).rows() == expected.rows()


def test_export_refuses_equal_alleles(case, tmp_path):
    model = replace(case.model, variants=[replace(case.model.variants[0], a1="G", a2="G")])
    (tmp_path / "m").write_bytes(model_file.encode([model]))
    with pytest.raises(api.InputError, match="same code for both alleles"):
        export(ModelChoice(model=tmp_path / "m"))


def test_the_file_reads_back_and_names_nobody(case):
    assert case.choice.read() == case.model
    assert '"I7"' not in case.choice.model.read_text()


@pytest.mark.parametrize("n_common", [0, N - 9])
def test_a_level_that_few_people_have_stays_out_of_the_file(case, tmp_path, n_common):
    clinics = ["city"] * n_common + ["town"] * 5 * bool(n_common)
    clinics += [f"Dr_Who{i // 4}" for i in range(N - len(clinics))]
    covar = write_rows(
        tmp_path / "c", [("IID", "clinic"), *zip(case.scores["IID"], clinics, strict=True)]
    )
    inputs, out = api.Inputs(bfile=case.inputs.bfile, covar=covar), tmp_path / "f"
    api.fit(inputs, tuning=replace(LASSO, lambda_grid=0.05), run=api.Run(out=out))
    assert "Dr_Who" not in (tmp_path / "f.model.json").read_text()
    assert "fewer than 5 training samples" in (tmp_path / "f.log").read_text()
    scores = predict(inputs, ModelChoice(model=f"{out}.model.json")).scores
    assert scores["RISK"].is_null().to_list() == [name.startswith("Dr") for name in clinics]
    assert not scores["SCORE"].null_count()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda d: d.update(format_version=2), "format version 2.*reads version 1"),
        (lambda d: d.pop("format"), "not a model file"),
        (lambda d: d.update(models=[]), r"length >= 1.*models"),
        (lambda d: d["models"][0].pop("intercept"), r"field `intercept`.*models\[0\]"),
        (lambda d: d["models"][0]["variants"][1].update(beta=None), r"null.*variants\[1\].beta"),
        (lambda d: d["models"][0]["variants"][1].update(beta=np.nan), "not JSON"),
        (lambda d: d["models"][0].update(case_share=0), "case_share"),
        (lambda d: d["landmarks"]["pos"].pop(), "differ in length"),
    ],
)
def test_a_damaged_file_is_refused(case, tmp_path, damage, message):
    document = json.loads(case.choice.model.read_text())
    damage(document)
    (tmp_path / "m").write_text(json.dumps(document))
    with pytest.raises(api.InputError, match=message):
        ModelChoice(model=tmp_path / "m").read()
    (tmp_path / "m").write_text(json.dumps(document)[:-9])
    with pytest.raises(api.InputError, match="cut short"):
        ModelChoice(model=tmp_path / "m").read()


def test_picking_a_model(case):
    names = [("network", 10), ("network", 20), ("lasso", 10), ("mcp", 30), ("lasso", 30)]
    models = [replace(case.model, penalty=p, screen_top=k) for p, k in names]
    assert model_file.pick(models, None, 10, "f").id.name == "network_top10"
    assert model_file.pick(models, "mcp", None, "f").id.name == "mcp_top30"
    for choice in [(None, None), ("lasso", None), (None, 30), ("enet", None)]:
        with pytest.raises(api.InputError, match="Choose one of: --penalty"):
            model_file.pick(models, *choice, "f")
