"""Whole commands on dosages, against plink2 and NumPy."""

from types import SimpleNamespace

import numpy as np
import pytest
import twins
from dosage_files import random_dosages, write_formats, write_vcf
from support import read_plink_report, run_cli, run_plink, write_rows

from slsgwas import api
from slsgwas.io import decoding

for library in ("bgen", "pysam", "pgenlib"):
    pytest.importorskip(library)
N, P, FORMATS = 301, 40, ["pgen", "bgen", "vcf"]
TUNING = api.Tuning(penalty="network", lambda_grid=0.03, lambda2_grid=0.1, folds=0)
NO_FILTERS = api.Filters(geno=1, min_info=0, test_missing=0, hwe=0, maf=0)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    prefix, rng = tmp_path_factory.mktemp("imputed") / "d", np.random.default_rng(0)
    values, age = random_dosages(N, P, linked=True), rng.normal(size=N)
    x = twins.standardised(values)[0]
    level = x[:, [3, 17, 31]] @ [1, -1, 0.8] + 0.5 * age + rng.logistic(size=N)
    rows = zip((f"I{i}" for i in range(N)), 1 + (level > 0), level, age, strict=True)
    table = write_rows(f"{prefix}.tsv", [["#IID", "ILL", "LEVEL", "AGE"], *rows])
    files = write_formats(prefix, values)

    def inputs(name="pgen", trait="ILL", **more):
        tables = {"pheno": table, "pheno_name": trait, "covar": table, "covar_name": "AGE"}
        return api.Inputs(**files[name] | tables | {"structure": "none"} | more)

    fit = api.fit(inputs(), tuning=TUNING)
    return SimpleNamespace(**locals())


@pytest.mark.parametrize("trait", ["ILL", "LEVEL"])
def test_screen_matches_plink(study, trait, tmp_path):
    run_plink(
        *["plink2", "--pfile", study.prefix, "--pheno", study.table, "--pheno-name", trait],
        *["--covar", study.table, "--covar-name", "AGE", "--out", tmp_path / "p"],
        *["--glm", "hide-covar", "omit-ref", "cols=+beta"],
    )
    theirs = read_plink_report(*tmp_path.glob("p.*.glm.*"))
    for name in FORMATS:
        ours = api.screen(study.inputs(name, trait), NO_FILTERS).assoc
        assert ours["N"].to_list() == list(map(int, theirs["OBS_CT"]))
        for column in ("BETA", "SE", "P"):
            expected = np.array(theirs[column], float)
            np.testing.assert_allclose(
                ours[column], expected, rtol=3e-3, atol=2e-4 * (column != "P")
            )


def test_the_fit_is_optimal_and_the_same_in_every_format(study):
    beta, y = twins.coefficients(study.fit, "network", P), 1.0 * (study.level > 0)
    design = np.column_stack([np.ones(N), study.age])
    eta = design @ twins.logistic_fit(y, design, study.x @ beta)[0] + study.x @ beta
    weights, settings = twins.adjacency(study.values), vars(study.fit.models[0])
    assert np.count_nonzero(beta) >= 3 and np.count_nonzero(weights) > P
    assert twins.violation(study.x, y - twins.risk(eta), beta, settings, weights) < 0.01
    for name in FORMATS[1:]:
        assert api.fit(study.inputs(name), tuning=TUNING).effects.equals(study.fit.effects)


def test_predict_matches_plink(study, tmp_path):
    api.export(study.fit).save(out := tmp_path / "s")
    run_plink(
        *["plink2", "--pfile", study.prefix, "--out", out, "--read-freq", f"{out}.afreq"],
        *["--score", f"{out}.weights.tsv", 1, 2, 3, "header", "cols=+scoresums"],
    )
    theirs = np.array(read_plink_report(f"{out}.sscore")["SCORE1_SUM"], float)
    run_plink("plink2", "--pfile", study.prefix, "--export", "bgen-1.2", "--out", out)
    for given in [*study.files.values(), {"bgen": f"{out}.bgen"}]:  # the last counts REF
        ours = api.predict(api.Inputs(**given), study.fit).scores["SCORE"]
        np.testing.assert_allclose(ours, theirs, atol=2e-4)


def test_predict_decodes_the_components_variants_too(study):
    fit = api.fit(study.inputs(pcs=2), tuning=TUNING)
    inputs = study.inputs(pheno=None, pheno_name=None)
    everything = api.predict(inputs, fit, filters=api.Filters(mind=0.9)).scores
    assert everything["PREDICTED"].count() == N
    assert api.predict(inputs, fit).scores.equals(everything)


def test_qc_has_plinks_frequency_and_quality_and_filters_on_it(study, tmp_path):
    out = tmp_path / "p"
    run_plink("plink2", "--pfile", study.prefix, "--freq", "cols=+machr2", "--out", out)
    theirs = read_plink_report(f"{out}.afreq")
    quality = np.array(theirs["MACH_R2"], float)
    filters = api.Filters(min_info=np.median(quality), hwe=0, maf=0)
    ours = api.qc(study.inputs("vcf"), filters).variants
    np.testing.assert_allclose(ours["A1_FREQ"], np.array(theirs["ALT_FREQS"], float), atol=1e-4)
    np.testing.assert_allclose(ours["INFO"], quality, atol=1e-4)
    np.testing.assert_array_equal(ours["STATUS"] == "info", quality < filters.min_info)


def test_males_on_x_have_one_allele_and_no_excess_quality(tmp_path):
    calls = "0 0 1 1 0/0 0/1 0/1 1/1"
    vcf = write_vcf(
        tmp_path / "x.vcf",
        "abcdefgh",
        [f"X 1 v A C GT {calls}", "X 2 w A C GT:DS 0:0.2 0:0.2 0:0.2 0:0.2" + " 0/1:1" * 4],
    )
    sexes = zip("abcdefgh", "11112222", strict=True)
    sample = write_rows(tmp_path / "s", [["ID", "sex"], [0, "D"], *sexes])
    ours = api.qc(api.Inputs(vcf=vcf, sample=sample)).variants
    assert ours["A1_FREQ"].to_list() == pytest.approx([0.5, 4.8 / 12])
    assert ours["INFO"][0] == pytest.approx(1)


def test_a_scratch_file_changes_nothing_and_goes(study, no_room, monkeypatch, tmp_path):
    no_room()
    monkeypatch.setattr(decoding, "HELD_SHARE", 0)
    (tmp_path / ".o.genotypes-killed00.scratch").touch()
    again = api.fit(study.inputs(), tuning=TUNING, run=api.Run(out=tmp_path / "o"))
    assert again.effects.equals(study.fit.effects)
    assert "in a scratch file" in (tmp_path / "o.log").read_text()
    assert not [*tmp_path.glob(".*scratch")]


def test_interact_counts_every_sample_by_its_nearest_genotype(study):
    inputs = study.inputs(covar={"AGE": study.age, "SEX": 1 + np.arange(N) % 2}, covar_name=None)
    odds = api.interact(inputs, study.fit, api.Interaction(covariate="SEX")).odds
    counts = (
        odds.filter(ID="snp3")["A1_COPIES", "N"].group_by("A1_COPIES").sum().sort("A1_COPIES")["N"]
    )
    assert counts.to_list() == np.histogram(study.values[:, 3], [0, 0.505, 1.495, 2])[0].tolist()


def test_the_command_line_takes_a_file_for_each_chromosome(study, tmp_path):
    second = write_formats(tmp_path / "e", study.values[:, :3])["vcf"]["vcf"]
    files = ["--vcf", study.files["vcf"]["vcf"], "--vcf", second]
    done = run_cli("qc", *files, "--min-info", 0.1, "--out", tmp_path / "o")
    assert f"{N} samples and {P + 3} variants" in done.stdout + done.stderr
