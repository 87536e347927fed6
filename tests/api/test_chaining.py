"""Results pass from one function to the next, and save what the command would."""

import json
import pickle

import pytest
from support import ROOT, run_cli

from slsgwas import api

STUDY = ROOT / "testdata" / "study"
INPUTS = api.Inputs(bfile=STUDY, covar=f"{STUDY}.covar")


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """One fit in memory, and the prefix of the same fit by the command."""
    out = tmp_path_factory.mktemp("fit") / "o"
    run_cli(
        "fit", "--bfile", STUDY, "--covar", INPUTS.covar, "--penalty", "network,lasso", "--out", out
    )
    return api.fit(INPUTS, tuning=api.Tuning(penalty="network,lasso")), out


def contents(prefix):
    files = prefix.parent.glob(f"{prefix.name}.*")
    return {f.name: f.read_bytes() for f in files if not f.name.endswith(("log", "run.json"))}


def test_saving_writes_the_commands_files(fitted, tmp_path):
    result, out = fitted
    pickle.loads(pickle.dumps(result)).save(tmp_path / "o")
    assert contents(tmp_path / "o") == contents(out) != {}
    saved, written = (
        json.loads((each / "o.run.json").read_text()) for each in (tmp_path, out.parent)
    )
    assert saved.keys() == written.keys() and saved["models"] == written["models"]
    assert "snp204" in api.report(tmp_path / "o").html


def test_a_result_stands_for_its_files(fitted):
    result, out = fitted
    file = api.ModelChoice(model=f"{out}.model.json")
    assert api.predict(INPUTS, result).scores.equals(api.predict(INPUTS, file).scores)
    assert api.export(result).weights.equals(api.export(file).weights)
    assert api.export(api.ModelChoice(model=result, penalty="lasso")).weights.height > 3
    assert api.subnetwork(result).nodes["ID"].equals(api.subnetwork(out).nodes["ID"])
    sex = api.Interaction(covariate="SEX")
    assert api.interact(INPUTS, result, sex).odds.equals(api.interact(INPUTS, file, sex).odds)


def test_a_report_of_a_result_is_that_of_its_files(fitted, tmp_path):
    result, out = fitted
    drawn, expected = api.report(result), api.report(out)
    assert drawn.figures == expected.figures and drawn.methods == expected.methods
    drawn.save(tmp_path / "r")
    assert (tmp_path / "r.report.html").read_text() == drawn.html


def test_saving_replaces_no_input(tmp_path):
    api.simulate().save(tmp_path / "s")
    checked = api.qc(api.Inputs(bfile=tmp_path / "s"), make_bed=True)
    with pytest.raises(api.UsageError, match="would replace the input"):
        checked.save(tmp_path / "s")


def test_reprs_are_short(fitted):
    result, _ = fitted
    assert "loci: " in repr(result) and len(repr(result)) < 3 * 80
    assert repr(result.models[0]) == "<SavedModel network of PHENOTYPE: 3 variants>"
    assert repr(api.Tuning(folds=3)) == "Tuning(folds=3)"
