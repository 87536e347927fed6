"""Traits, covariates and lists that could mislead a whole analysis."""

import re
import shlex
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from support import random_genotypes, read_tsv, run_cli, run_plink, write_fileset, write_rows

from slsgwas import api
from slsgwas.analyses.cohort.cohort import arrange
from slsgwas.analyses.cohort.load import load
from slsgwas.analyses.cohort.prepare import load_with_structure
from slsgwas.runtime.context import Context

N, RNG = 400, np.random.default_rng(3)
COPIES, IDS = random_genotypes(N, 30), [f"I{i}" for i in range(N)]
CASE, BMI = RNG.integers(2, size=N), (27 + 2 * COPIES[:, 0] + RNG.normal(0, 3, N)).round(1)
# Centres differ in one SNP and in the trait, and their numbers follow neither.
RANK = np.argsort(np.argsort(COPIES[:, 5] + RNG.random(N))) * 8 // N
CENTRE, BY_CENTRE = np.array([4, 8, 1, 5, 7, 2, 6, 3])[RANK], RANK / 2 + RNG.normal(size=N)
LASSO = api.Tuning(penalty="lasso", lambda_grid="auto:5:0.2")


@pytest.fixture(scope="module")
def bfile(tmp_path_factory):
    return write_fileset(tmp_path_factory.mktemp("real") / "s", COPIES, trait=CASE + 1)


@pytest.fixture
def table(tmp_path):
    def write(name, ids=IDS, **columns):
        return write_rows(
            tmp_path / name, [("IID", *columns), *zip(ids, *columns.values(), strict=False)]
        )

    return write


def test_the_flags_that_settle_codes_work_on_the_command_line(bfile, table, tmp_path):
    odd = np.arange(N) % 20 == 3
    pheno = table("p", BMI=np.where(odd, np.where(np.arange(N) % 40 == 3, -1, -3), BMI))
    call = ["screen", "--bfile", bfile, "--pheno", pheno, "--out", tmp_path / "o"]
    message = run_cli(*call, code=1).stderr
    assert "-1.0 (lines 5, 45, 85 and 7 more)" in message and "--keep-extremes" in message
    run_cli(*call, *shlex.split(re.search(r"add (--missing-code \S+)\. ", message)[1]))
    clean = api.screen(api.Inputs(bfile=bfile, pheno=np.where(odd, np.nan, BMI))).assoc
    np.testing.assert_allclose(read_tsv(tmp_path / "o.assoc.tsv")["P"], clean["P"], rtol=1e-5)


@pytest.mark.parametrize("role", ["pheno", "covar"])
def test_a_slip_is_refused_unless_it_is_confirmed_or_left_out(role, bfile, table, context):
    inputs = api.Inputs(bfile=bfile, **{role: table("t", BMI=np.r_[289, BMI[1:]])})
    with pytest.raises(api.InputError, match=r"BMI holds 289\.0 \(line 2\)"):
        load(inputs, context)
    assert load(replace(inputs, keep_extremes=True), context).samples.height == N
    for flag in [{"missing_code": 289}, {"remove": table("r", IDS[:1])}]:
        assert load(replace(inputs, **flag), context).samples["IID"].to_list() == IDS[1:]
    with pytest.raises(api.InputError, match="names BNI, which is no column"):
        load(replace(inputs, missing_code="289,BNI=289"), context)


def test_numbered_centres_are_levels_in_the_fit_and_the_saved_model(bfile, table):
    numbers, words = (
        api.Inputs(bfile=bfile, pheno=BY_CENTRE, covar=table(name, CENTRE=values))
        for name, values in [("numbers", CENTRE), ("words", [f"c{x}" for x in CENTRE])]
    )
    assert api.screen(replace(numbers, covar_type="CENTRE=number")).assoc["P"][5] < 1e-10
    np.testing.assert_allclose(api.screen(numbers).assoc["P"], api.screen(words).assoc["P"])
    holdout = api.Holdout(holdout=0.2)
    ours, theirs = (api.fit(each, tuning=LASSO, holdout=holdout) for each in (numbers, words))
    assert list(ours.models[0].covariates[0].levels) == list("12345678")
    np.testing.assert_allclose(ours.holdout.scores["PREDICTED"], theirs.holdout.scores["PREDICTED"])
    floats = replace(numbers, covar=table("floats", CENTRE=CENTRE * 1.0))
    expected = api.predict(words, theirs).scores["PREDICTED"]
    np.testing.assert_allclose(api.predict(floats, ours).scores["PREDICTED"], expected)


def test_the_p_value_of_levels_is_close_to_the_f_tests(bfile, context):
    trait = np.random.default_rng(0).normal(size=N) + 0.1 * RANK
    inputs = api.Inputs(bfile=bfile, pheno=trait, covar={"c": CENTRE})
    arrange(*load_with_structure(inputs, api.Filters(), context), None, context)
    line = N * np.var(trait - np.polyval(np.polyfit(CENTRE, trait, 1), CENTRE))
    levels = sum(np.var(trait[k == CENTRE]) * sum(k == CENTRE) for k in range(1, 9))
    p = float(re.search(r"\(p = (\S+)\)", "".join(context.log))[1])
    assert p == pytest.approx(stats.chi2.sf((line - levels) / (line / (N - 2)), 6), rel=0.05)


def test_only_training_samples_decide_and_a_scale_stays_a_number(bfile, table):
    tuning = np.arange(N) % 2 == 0
    noise = np.random.default_rng(0).normal(size=N)
    inputs = api.Inputs(
        bfile=bfile, pheno=noise + np.where(tuning, RANK, CENTRE), covar={"c": CENTRE}
    )
    validation = table("v", np.array(IDS)[tuning])
    for listed, terms in [(validation, 1), (None, 7)]:
        loaded = load_with_structure(inputs, api.Filters(), Context())
        assert len(arrange(*loaded, None, Context(), listed).terms) == terms


def test_an_oxford_sample_file_brings_its_types(bfile, tmp_path, context):
    rows = [(f"F{i}", IDS[i], i / 1e4, CENTRE[i], BMI[i], CASE[i]) for i in range(N)]
    rows = [("ID_1", "ID_2", "missing", "centre", "bmi", "y"), (0, 0, 0, "D", "C", "B"), *rows]
    path = write_rows(tmp_path / "s.sample", rows)
    study = load(api.Inputs(bfile=bfile, pheno=path, covar=path), context)
    assert study.trait.values.tolist() == CASE.tolist()
    assert study.covariates.rows() == list(zip(map(str, CENTRE), BMI, strict=True))
    for width, message in [(3, "no trait or covariate"), (5, "no column of type P or B")]:
        with pytest.raises(api.InputError, match=message):
            load(
                api.Inputs(bfile=bfile, pheno=write_rows(path, [r[:width] for r in rows])), context
            )


def test_plinks_sample_file_gives_its_trait(bfile, tmp_path, context):
    run_plink("plink2", "--bfile", bfile, "--export", "bgen-1.2", "--out", tmp_path / "x")
    study = load(api.Inputs(bfile=bfile, pheno=tmp_path / "x.sample"), context)
    assert study.trait.values.tolist() == CASE.tolist()


def test_dates_and_ranges_serve_a_fit_and_its_predictions(bfile, table):
    days = RNG.integers(17_000, 19_000, N)
    components = {f"PC{k}": RNG.normal(size=N) for k in (1, 2, 3)}
    plain = api.Inputs(bfile=bfile, covar={**components, "seen": days})
    dates = days.astype("M8[D]")
    covar = table("c", other=BMI, **components, seen=dates)
    written = replace(plain, covar=covar, covar_name="PC1-PC3,seen")
    expected = api.predict(plain, api.fit(plain, tuning=LASSO)).scores
    in_memory = replace(plain, covar={**components, "seen": dates.astype("M8[ns]")})
    for inputs in (written, in_memory):
        assert api.predict(inputs, api.fit(inputs, tuning=LASSO)).scores.equals(expected)


def test_what_costs_a_class_or_most_samples_is_named(bfile, table, context):
    onset = table("onset", bmi=BMI, onset=np.where(CASE, BMI, np.nan))
    few, controls = table("few", IDS[:99], bmi=BMI), np.array(IDS)[CASE == 0]
    other = table("other", [*IDS[:99], *(f"x{i}" for i in range(300))], bmi=BMI)
    for flags, message in [
        ({"covar": onset}, r"would cost .*\n.*onset has no onset for \d+\. .*--covar-name"),
        ({"covar": few}, "cost 301 of the 400 samples.\n.*few has no row for 301"),
        ({"pheno": other}, "other matches only 99 samples"),
        ({"pheno": table("half", controls, y=[1] * N)}, "half gives only controls"),
    ]:
        with pytest.raises(api.InputError, match=message):
            load(api.Inputs(bfile=bfile, **flags), context, need_trait=True)
    for flags in [{"pheno": few}, {"covar": few, "keep": few}, {"pheno": other, "keep": other}]:
        assert load(api.Inputs(bfile=bfile, **flags), context).samples.height == 99


def test_lists_of_withdrawals_may_match_nothing(bfile, tmp_path, context):
    path = write_rows(tmp_path / "withdrawn", [("W1", "W1"), ("W2", "W2")])
    study = load(api.Inputs(bfile=bfile, remove=path, exclude=path), context)
    assert study.genotypes.dense().shape == COPIES.shape
    assert "lists none of the genotyped" in "".join(context.log) and "name 0 variants" in "".join(
        context.log
    )


@pytest.mark.parametrize("shift", [1000, 12_345])
def test_another_build_without_common_ids_is_refused(shift, tmp_path):
    a1, a2 = np.array([list(pair) for pair in ["AG", "AC"] * 15]).T
    a1[0], a2[0], a1[1], a2[1] = "AGAG"  # the causal SNP meets its own alleles by chance
    positions, alleles = 1000 * np.arange(20, 50), {"a1": a1, "a2": a2}
    old = write_fileset(tmp_path / "old", COPIES, trait=BMI, pos=positions, **alleles)
    new = write_fileset(tmp_path / "new", COPIES, id=".", pos=positions - shift, **alleles)
    fit = api.fit(api.Inputs(bfile=old), tuning=api.Tuning(penalty="lasso", lambda_grid=0.2))
    with pytest.raises(api.InputError, match="genome builds may differ"):
        api.predict(api.Inputs(bfile=new), fit)
