"""Scripts written for release 0.1.0 (commit d211c3e) run, and the files that it wrote open.

The scripts are the code blocks of that release's manual. `stored/` holds what it wrote when
it ran `store.sh`.
"""

import json
import runpy
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from manual import shell
from support import ROOT, read_tsv

from slsgwas import api

HERE, STUDY = Path(__file__).parent, ROOT / "testdata" / "study"
INPUTS = api.Inputs(bfile=STUDY, covar=f"{STUDY}.covar")
CAUSAL = {"snp204", "snp601", "snp1397"}


@pytest.fixture
def stored(tmp_path):
    """The prefix of a copy of the stored run."""
    return shutil.copytree(HERE / "stored", tmp_path / "stored") / "v1"


def test_the_tutorial_runs(folder):
    shell((HERE / "tutorial.sh").read_text(), folder)
    assert set(read_tsv("results/study.shared.tsv").filter(N_MODELS=4)["ID"]) == CAUSAL
    assert read_tsv("results/scored.scores.tsv")["RISK"].count() == 200


def test_the_python_page_runs_with_any_pandas_plink(folder):
    names = runpy.run_path(HERE / "python_page.py")  # it asserts its own results
    assert set(names["selected"]["ID"]) == CAUSAL
    if find_spec("pandas_plink"):
        runpy.run_path(HERE / "python_page_pandas_plink.py", names)


def test_a_stored_model_opens_whole_and_scores_as_it_did(stored):
    choice = api.ModelChoice(model=f"{stored}.model.json")
    document, model = json.loads(Path(choice.model).read_text()), choice.read()
    for key, value in document["models"][0].items():
        found = getattr(model, key)
        if isinstance(value, list):
            assert all(
                old.items() <= vars(new).items() for old, new in zip(value, found, strict=True)
            )
        else:
            assert found == value
    assert model.components.table()["ID"].to_list() == document["components"]["id"]
    assert model.landmarks.table()["POS"].to_list() == document["landmarks"]["pos"]
    scores, recorded = api.predict(INPUTS, choice).scores, read_tsv(f"{stored}.scores.tsv")
    for name in ("SCORE", "RISK"):
        np.testing.assert_allclose(scores[name][: recorded.height], recorded[name], atol=1e-12)
    assert api.export(choice).weights.height == len(model.variants)
    inputs = api.Inputs(bfile=STUDY, covar=INPUTS.covar, pcs=2)
    found = api.interact(inputs, choice, api.Interaction(covariate="SEX"))
    assert found.interactions.height == len(model.variants)


def test_a_stored_model_with_every_kind_of_covariate_scores_as_it_did():
    choice = api.ModelChoice(model=STUDY.with_name("format1.model.json"))
    scores, recorded = (
        api.predict(INPUTS, choice).scores,
        read_tsv(STUDY.with_name("format1.scores.tsv")),
    )
    for name in ("SCORE", "RISK"):
        np.testing.assert_allclose(scores[name][: recorded.height], recorded[name], atol=1e-12)


def test_a_stored_run_is_drawn_and_stays_in_the_record(stored):
    before = json.loads(Path(f"{stored}.run.json").read_text())
    assert "snp204" in api.report(stored).html
    assert "snp204" in api.subnetwork(stored, run=api.Run(out=stored)).nodes["ID"]
    earlier = before.pop("previous")
    assert json.loads(Path(f"{stored}.run.json").read_text())["previous"] == [before, *earlier]


def test_a_stored_edge_list_gives_the_same_fit(stored):
    tuning, inputs = api.Tuning(lambda_grid=0.05, lambda2_grid=0.1), api.Inputs(bfile=STUDY, chr=1)
    listed = api.fit(inputs, network=api.Network(network=f"{stored}.edges.tsv"), tuning=tuning)
    built = api.fit(inputs, network=api.Network(min_r=0.5), tuning=tuning)
    assert listed.counts["edges"] == built.counts["edges"] > 100
    np.testing.assert_allclose(listed.selected["BETA"], built.selected["BETA"], atol=1e-6)
