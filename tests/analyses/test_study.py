from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from slsgwas.analyses.fit import Tuning
from slsgwas.analyses.simulation import (
    PAPER_NETWORK,
    PAPER_TUNING,
    PRESETS,
    Design,
    Draw,
    Planting,
    Repeats,
)
from slsgwas.api import Filters, Network, fit, simulate, study
from slsgwas.io.inputs import Inputs
from slsgwas.io.tsv import rounded
from slsgwas.runtime.run import Run
from tests.support import read_tsv, run_cli, write_fileset
from tests.twins import linked_genotypes

SMALL = Design(samples=200, snps=100)


@pytest.mark.parametrize("predictors", ["snp", "expression"])
@pytest.mark.parametrize("paper", [True, False])
def test_a_replicate_is_fit_on_the_simulated_files(tmp_path, predictors, paper):
    design, out = replace(SMALL, predictors=predictors), tmp_path / "sim"
    network, tuning = (PAPER_NETWORK, PAPER_TUNING) if paper else (Network(), Tuning(penalty="all"))
    rows = study(design, Repeats(replicates=2), network, tuning).replicates.filter(REPLICATE=2)
    truth = simulate(design, Draw(replicate=2, validation_samples=200 * paper), Run(out=out)).truth
    source = {"bfile": out} if predictors == "snp" else {"matrix": f"{out}.matrix.tsv"}
    tuning = replace(tuning, validation=f"{out}.validation.txt" if paper else None)
    fitted = fit(Inputs(**source, pheno=f"{out}.pheno.tsv"), Filters(), network, tuning)
    assert rows.height == 4
    for row in rows.iter_rows(named=True):
        ids, causal = set(fitted.effects.filter(PENALTY=row["PENALTY"])["ID"]), set(truth["ID"])
        assert (row["TP"], row["FP"]) == (len(ids & causal), len(ids - causal))
        assert row["LAMBDA1"] == pytest.approx(fitted.summary[row["PENALTY"]]["lambda1"])


def test_loci_are_counted_by_their_leads(tmp_path):
    copies, out = linked_genotypes(300, 150, rho=0.95), tmp_path / "planted"
    inputs = Inputs(bfile=write_fileset(tmp_path / "own", copies))
    planting, tuning = Planting(causal=4, one_per_locus=True), Tuning(penalty="network,lasso")
    result = study(planting, Repeats(replicates=3), tuning=tuning, inputs=inputs)
    r2 = np.corrcoef(copies.T) ** 2
    for row in result.replicates.iter_rows(named=True):
        draw = Draw(replicate=row["REPLICATE"])
        truth = simulate(planting, draw, Run(out=out), inputs=inputs).truth
        own = replace(tuning, penalty=row["PENALTY"])
        effects, leads = fit(replace(inputs, pheno=f"{out}.pheno.tsv"), tuning=own).effects, []
        for name in effects.sort(-pl.col("BETA_STD").abs())["ID"]:
            leads += [int(name[3:])] * bool((r2[int(name[3:]), leads] <= 0.2).all())
        tags = r2[np.ix_(leads, [int(name[3:]) for name in truth["ID"]])]
        true = tags.max(axis=1) > 0.2
        assert (row["TP"], row["FP"]) == (len(set(tags.argmax(axis=1)[true])), (~true).sum())
    assert result.replicates["TP"].sum() > 0 < result.replicates["FP"].sum()


def test_noise_has_no_true_locus(tmp_path):
    inputs = Inputs(bfile=write_fileset(tmp_path / "own", linked_genotypes(100, 40)))
    result = study(Planting(heritability=0), Repeats(replicates=2), inputs=inputs)
    assert set(result.replicates["TP"]) == set(result.replicates["N_CAUSAL"]) == {0}
    assert result.roc["TPR"].is_null().all()


def test_roc_points_are_the_means_of_single_fits():
    def run(grid):
        tuning = Tuning(penalty="lasso", lambda_grid=grid, folds=0)
        return study(SMALL, Repeats(replicates=3), tuning=tuning)

    grid = [5, 0.1, 0.03]
    singles, roc = pl.concat(run(value).study for value in grid), run(grid).roc
    np.testing.assert_allclose(roc["LAMBDA1_MEAN"], grid)
    np.testing.assert_allclose(roc["TPR"], singles["TP_MEAN"] / 10)
    np.testing.assert_allclose(roc["FPR"], singles["FP_MEAN"] / 90)


def test_the_command_follows_the_paper_at_any_thread_count(tmp_path):
    flags = ["--samples", 200, "--snps", 100, "--replicates", 4, "--threads", 2]
    run_cli("study", *flags, "--out", tmp_path / "s")
    designs = [replace(SMALL, rho=0.1), SMALL]
    expected = study(designs, Repeats(replicates=4), run=Run(threads=1)).replicates.filter(RHO=0.9)
    assert read_tsv(tmp_path / "s.replicates.tsv").rows() == rounded(expected).rows()
    for row in read_tsv(tmp_path / "s.study.tsv").iter_rows(named=True):
        false = expected.filter(PENALTY=row["PENALTY"])["FP"].to_numpy()
        assert (row["FP_MEAN"], row["FP_SD"]) == pytest.approx((false.mean(), false.std(ddof=1)))


def test_the_preset_has_each_scenario_once():
    assert len(set(PRESETS["paper"])) == len(PRESETS["paper"]) == 3 * 2 * 3 * 2


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--fold-groups", "SITE"], "takes auto, fid or none"),
        (["--validation", "listed.txt"], "need --bfile"),
        (["--preset", "paper", "--rho", 0.5], "--rho cannot be used with --preset"),
        (["--causal", 3], "--causal cannot be used without --bfile"),
    ],
)
def test_flags_that_would_be_ignored_are_refused(tmp_path, flags, message):
    assert message in run_cli("study", *flags, "--out", tmp_path / "s", code=2).stderr
