"""Which runs a report draws, what it keeps to itself, and the files that it leaves."""

import json
import shutil
from pathlib import Path

import pytest
from support import read_tsv, run_cli

from slsgwas import api
from slsgwas.errors import InputError, UsageError
from slsgwas.io.runs import FinishedRun
from slsgwas.report.sources import Source, Sources

SMALL = api.Report(dpi=50)


@pytest.fixture
def copy(full, tmp_path):
    """The full run, moved to another folder and prefix."""
    for path in full.prefix.parent.glob("full.*"):
        shutil.copy(path, tmp_path / path.name.replace("full", "copy", 1))
    return tmp_path / "copy"


def test_no_sample_or_folder_is_named(full, study):
    tables = "".join(table.write_csv() for table in full.report.tables.values())
    for text in (full.report.html, full.report.methods, tables):
        assert "person" not in text and study.folder.name not in text
    assert "pca.tsv" not in full.report.html and "THRESHOLD" not in tables


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("slsgwas fit --bfile /home/me/s --out=/r", "slsgwas fit --bfile s --out=r"),
        ("slsgwas fit --keep '/my data/a b' --case a/b", "slsgwas fit --keep 'a b' --case a/b"),
        ("slsgwas fit --scheduler tls://node:1", "slsgwas fit --scheduler ADDRESS"),
        ("/home/me/script.py --token x", "Called from Python"),
    ],
)
def test_command_lines_lose_their_folders(typed, shown):
    assert Source(FinishedRun("run"), {"command_line": typed}).call == shown


def test_an_empty_model(study, tmp_path):
    tuning = api.Tuning(penalty="network,lasso", lambda_grid="auto:5:0.5", lambda2_grid=[0.1])
    api.fit(study.inputs("noise"), tuning=tuning, run=api.Run(out=tmp_path / "run", threads=1))
    before = set(tmp_path.iterdir())
    report = api.report(tmp_path / "run", SMALL)
    assert "network selected nothing: no model beats" in report.html
    assert "The lasso model selected no SNP." in report.methods
    assert "None at a false discovery rate of 5%." in report.html
    assert list(report.tables) == ["manhattan", "qq", "tuning", "qc-flow"]
    assert set(tmp_path.iterdir()) == before


def test_a_study_from_the_command_line_replaces_the_last_report(tmp_path):
    run = api.Run(out=tmp_path / "sim", threads=1)
    tuning = api.Tuning(penalty="lasso", lambda_grid="auto:8:0.2", rule="min")
    found = api.study(api.Design(samples=80, snps=50), api.Repeats(replicates=2), None, tuning, run)
    record = (tmp_path / "sim.run.json").read_bytes()
    report = api.report(run.out, api.Report(format="svg", dpi=50), run)
    assert report.tables["study-roc"]["TPR"].to_list() == pytest.approx(found.roc["TPR"].to_list())
    assert b"n = 80, p = 50<" in report.figures["study-roc.svg"]
    assert "2 data sets under a design of 80 samples and 50 SNPs" in report.methods

    assert run_cli("report", run.out, "--format", "pdf", "--threads", 1, "--quiet").stderr == ""
    assert (tmp_path / "sim.report.study-roc.pdf").read_bytes().startswith(b"%PDF")
    assert not (tmp_path / "sim.report.study-roc.svg").exists()
    assert (tmp_path / "sim.run.json").read_bytes() == record


def test_the_accuracy_of_predict_is_drawn(full, study, tmp_path, labels_fit):
    run = api.Run(out=tmp_path / "new", threads=1)
    model = api.ModelChoice(model=f"{full.prefix}.model.json", penalty="network", screen_top=30)
    api.predict(study.inputs(sex=True), model, run=run)
    report = api.report(run.out, api.Report(dpi=50, format="svg"))
    accuracy = read_tsv(tmp_path / "new.accuracy.tsv")
    for measure in ("AUC", "AUC_COVARIATES", "AUC_GAIN", "CALIBRATION_SLOPE"):
        value = accuracy.filter(MEASURE=measure)["ESTIMATE"].item()
        assert f">{value:.3f}<".encode() in report.figures["accuracy.svg"]
    assert labels_fit == {"accuracy": True}
    assert f"was tested in {accuracy['N'][0]} samples" in report.methods


def test_runs_on_another_trait_or_model_are_left_out(copy, study):
    api.screen(study.inputs("noise"), run=api.Run(out=copy, threads=1))
    model = Path(f"{copy}.model.json")
    model.write_text(json.dumps(json.loads(model.read_text()), indent=7))
    sources = Sources(FinishedRun.at(copy))
    assert [source.command for source in sources] == ["fit", "stability", "qc", "pca"]
    assert "its trait" in sources.left_out[0] and "another model" in sources.left_out[1]
    assert sources.caveats(sources.get("stability")) == ["This run differs from fit in --holdout."]


def test_mistakes_get_advice(copy, tmp_path):
    with pytest.raises(InputError, match="Give the --out prefix"):
        api.report(tmp_path / "absent")
    with pytest.raises(UsageError, match="It has network_top10, lasso_top10"):
        api.report(copy, api.Report(penalty="enet"))
    with pytest.raises(UsageError, match="--format takes png, pdf, svg"):
        api.Report(format="jpg")
    Path(f"{copy}.path.tsv").unlink()
    with pytest.raises(InputError, match=r"needs .*copy\.path\.tsv from slsgwas fit"):
        api.report(copy)
