"""Signals and credible sets: known answers, invariance, and a quick calibration."""

import shutil
import subprocess
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from support import ROOT, read_tsv, shared, write_fileset, write_rows
from twins import Toy, families_of_two_populations, linked_genotypes

from benchmarks import calibration
from benchmarks.cohorts import Cohort
from benchmarks.traits import Design, Population
from slsgwas import api

ONE = api.Run(threads=1)


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    return Population(
        Cohort("1200x7740", mixed=True, seed=7).cached(tmp_path_factory.mktemp("mixed"))
    )


@pytest.mark.parametrize("changes", [{}, {"cases": 0.05}, {"skewed": True}])
def test_ancestry_and_families_alone_seldom_give_a_signal(people, changes):
    design = replace(calibration.CONFOUNDED, **changes)
    found = calibration.summary(
        [calibration.judge(people, people.plant(design, seed)) for seed in range(12)]
    )
    assert found["FALSE_SHARE"].item() <= 2 / 12
    assert found["NULL_CHI2"].item() == pytest.approx(1, abs=0.03)


def test_few_signals_are_false_and_their_sets_hold_the_cause(people):
    design = Design(causal=20, h2=0.4, ancestry=0.05, family=0.15)
    found = calibration.summary(
        [calibration.judge(people, people.plant(design, seed)) for seed in range(12)]
    )
    assert found["TRUE"].item() > 9 and found["FALSE_SHARE"].item() < 0.08
    assert found["COVERAGE"].item() > 0.9 and found["MEDIAN_SET"].item() <= 3


@pytest.mark.parametrize("binary", [False, True])
def test_threads_sample_order_and_alleles_change_nothing(binary, tmp_path):
    copies, rng = families_of_two_populations(450, 1500), np.random.default_rng(0)
    y = (
        copies[:, ::400] @ [1, -0.8, 0.7, 0.6]
        + rng.normal(size=150).repeat(3) / 2
        + rng.normal(size=450)
    )
    y = 1 + (y > np.median(y)) if binary else y
    copies[rng.random(copies.shape) < 0.01] = np.nan
    places, order = np.arange(1500), rng.permutation(450)
    sites = {"chrom": 1 + places // 250, "pos": 10**5 * (1 + places)}
    first = api.screen(
        api.Inputs(bfile=write_fileset(tmp_path / "a", copies, trait=y, **sites)), run=ONE
    )
    again = api.screen(api.Inputs(bfile=tmp_path / "a"), run=api.Run(threads=2, seed=5))
    assert first.assoc.equals(again.assoc) and first.signals.equals(again.signals)
    ids = {"fid": [f"F{i}" for i in order], "iid": [f"I{i}" for i in order]}
    bfile = write_fileset(tmp_path / "b", 2 - copies[order], trait=y[order], **sites, **ids)
    second = api.screen(api.Inputs(bfile=bfile))
    assert first.signals.height >= 3 and first.credible["SIGNAL", "ID"].equals(
        second.credible["SIGNAL", "ID"]
    )
    np.testing.assert_allclose(first.assoc["P"], second.assoc["P"], rtol=1e-4)
    np.testing.assert_allclose(first.signals["BETA"], -second.signals["BETA"], rtol=1e-5)


def test_effects_are_those_of_the_joint_regression(tmp_path):
    toy = Toy(tmp_path / "in", 1000)
    inputs = api.Inputs(bfile=toy.bfile, pheno=toy.table("y", Y=toy.liability), transform="none")
    signals = api.screen(inputs).signals
    design = np.column_stack(
        [np.ones(1000), *(toy.copies[:, int(name[3:])] for name in signals["ID"])]
    )
    beta, (squares,), *_ = np.linalg.lstsq(design, toy.liability)
    errors = np.sqrt(squares / (1000 - len(beta)) * np.linalg.inv(design.T @ design).diagonal())
    assert {f"snp{j}" for j in toy.causal} <= set(signals["ID"])
    np.testing.assert_allclose(signals["BETA"], beta[1:], rtol=1e-4)
    np.testing.assert_allclose(signals["SE"], errors[1:], rtol=1e-3)
    np.testing.assert_allclose(signals["A1_FREQ"], design[:, 1:].mean(axis=0) / 2)
    ranked = api.screen(replace(inputs, transform="rank")).signals
    np.testing.assert_allclose(
        ranked.sort("POS")["BETA", "SE"], signals.sort("POS")["BETA", "SE"], rtol=0.15
    )


def test_the_echoes_of_an_untyped_variant_are_marked(tmp_path):
    copies = linked_genotypes(3000, 40, rho=0.9)
    y = 1.5 * copies[:, 15] + np.random.default_rng(0).normal(size=3000)
    inputs = api.Inputs(bfile=write_fileset(tmp_path / "s", copies, trait=y), fdr=1e-3)
    assert api.screen(inputs).signals["ID", "SET_SIZE"].rows() == [("snp15", 1)]
    near = api.screen(replace(inputs, exclude=write_rows(tmp_path / "x", [["snp15"]]))).signals[
        "NEAR"
    ]
    assert near[0] is None and len(near) > 1 and set(near[1:]) == {1}


SUSIE = """
x <- 1 * as.matrix(read.table("x")); y <- scan("y", quiet = TRUE)
for (set in susieR::susie(x, y, L = 5)$sets$cs) cat(paste0("snp", set - 1), "\\n")
"""


@pytest.mark.parametrize("seed", range(3))
def test_credible_sets_are_those_of_susie(seed, tmp_path):
    if (
        not shutil.which("Rscript")
        or subprocess.run(["Rscript", "-e", "library(susieR)"], capture_output=True).returncode
    ):
        pytest.skip("susieR is not installed")
    copies = linked_genotypes(1000, 100, seed=seed, rho=0.995)
    y = copies[:, [14, 45, 86]] @ [0.4, -0.45, 0.5] + np.random.default_rng(seed).normal(size=1000)
    for name, values in {"x": copies, "y": y}.items():
        np.savetxt(tmp_path / name, values, "%g")
    (tmp_path / "run.R").write_text(SUSIE)
    theirs = subprocess.check_output(["Rscript", "run.R"], cwd=tmp_path, text=True).splitlines()
    ours = api.screen(api.Inputs(bfile=write_fileset(tmp_path / "s", copies, trait=y))).credible
    sets = [set(part["ID"]) for part in ours.partition_by("SIGNAL")]
    assert len(sets) == len(theirs) == 3
    for line in theirs:
        assert min(len(set(line.split()) ^ each) for each in sets) <= 1


@pytest.mark.parametrize(
    ("trait", "loci"),
    [
        (None, [("17", 33.6), ("17", 37.1), ("1", 174), ("2", 128), ("3", 128)]),
        ("albino", [("7", 87.5)]),
        ("black", [("4", 80), ("2", 155), ("9", 77)]),
    ],
)
def test_the_known_loci_of_mice(trait, loci):
    colours = {"pheno": shared("mouse/coat_colour.tsv"), "pheno_name": trait} if trait else {}
    signals = api.screen(api.Inputs(bfile=shared("mouse/mouse"), **colours)).signals
    found = (signals if trait else signals.head(5)).select("CHROM", pl.col("POS") / 1e6).rows()
    assert found == [(name, pytest.approx(place, abs=1)) for name, place in loci]


def test_a_screen_leaves_a_fits_signals_alone(tmp_path):
    inputs, run = api.Inputs(bfile=ROOT / "testdata/study"), api.Run(out=tmp_path / "o")
    fitted = api.fit(inputs, run=run)
    assert api.screen(inputs).signals.equals(fitted.signals)
    api.screen(replace(inputs, fdr=1e-300), run=run)
    assert read_tsv(tmp_path / "o.signals.tsv").height == fitted.signals.height == 3
    assert read_tsv(tmp_path / "o.screen-signals.tsv").is_empty()
