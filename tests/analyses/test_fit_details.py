"""The tables of `fit` that a report draws."""

import numpy as np
import polars as pl
from support import ROOT, read_tsv
from twins import Toy

from slsgwas import api
from slsgwas.io.tsv import rounded
from slsgwas.solver import cross_validation

STUDY = ROOT / "testdata" / "study"


def test_they_agree_with_the_main_tables_and_with_pca(tmp_path):
    inputs = api.Inputs(bfile=STUDY, pheno=f"{STUDY}.pheno", pheno_name="bmi", pcs=2)
    result = api.fit(
        inputs,
        tuning=api.Tuning(penalty="enet", alpha="0.1,0.9", lambda_grid="auto:20:0.01"),
        run=api.Run(out=tmp_path / "f"),
        screening=api.Screening(screen_top="20,300"),
    )
    path, marginal, screened, pcs = (
        read_tsv(tmp_path / f"f.{name}.tsv")
        for name in ("path", "marginal", "screened", "fitted-pcs")
    )
    tuning, effects = rounded(result.tuning), rounded(result.effects)
    chosen = path.join(tuning.filter(CHOSEN=1), on=["SCREEN_TOP", "LAMBDA1"], how="semi")
    columns = ["SCREEN_TOP", "ID", "BETA_STD"]
    assert set(chosen[columns].rows()) == set(effects[columns].rows()) != set()
    assert path.filter(SCREEN_TOP=300)["ID"].n_unique() == 100

    assert marginal.height == 1970
    assert set(effects["ID", "P_MARGINAL"].rows()) <= set(marginal["ID", "P"].rows())
    offered = marginal.filter(pl.col("ID").is_in(result.fitted.implode()))["CHROM"].value_counts()
    assert set(screened.filter(SCREEN_TOP=300).drop("SCREEN_TOP").rows()) == set(offered.rows())
    assert screened.filter(SCREEN_TOP=20)["N_SCREENED"].sum() == 20

    assert pcs.columns == ["FID", "IID", "TRAIT", "PC1", "PC2"]
    assert pcs["TRAIT"].equals(read_tsv(f"{STUDY}.pheno")["bmi"])
    np.testing.assert_allclose(pcs["PC2"], api.pca(inputs).eigenvec["PC2"], atol=1e-6)


def test_folds_may_have_candidates_when_the_final_model_has_none(tmp_path):
    inputs = api.Inputs(bfile=Toy(tmp_path / "noise", effect=0).bfile)
    least = api.screen(inputs).assoc["P"].min()
    result = api.fit(inputs, screening=api.Screening(screen_p=0.99 * least))
    assert result.fitted.is_empty() and result.effects.is_empty()
    assert result.tuning["CONVERGED"].to_list() == [1] * 6


def test_a_path_that_cannot_catch_up_ends_and_changes_no_choice(tmp_path, monkeypatch):
    inputs, fits = api.Inputs(bfile=Toy(tmp_path / "toy", 600, 1500).bfile), []
    for large, threads in [(10**6, 1), (50, 1), (50, 2)]:
        monkeypatch.setattr(cross_validation, "LARGE", large)
        fits.append(api.fit(inputs, run=api.Run(threads=threads)))
    whole, cut, threaded = fits
    assert cut.tuning.height < whole.tuning.height and cut.tuning.equals(threaded.tuning)
    assert cut.effects.equals(whole.effects) and cut.effects.height
