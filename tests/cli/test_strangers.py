"""No command destroys a file that slsgwas did not write."""

import os
import shutil
from pathlib import Path

import pytest
from support import ROOT, write_rows
from twins import Toy

from slsgwas import api
from slsgwas.cli import flags
from slsgwas.cli.main import NAMES, cli

QUICK = "--lambda-grid auto:4:0.3 --lambda2-grid 0.1 --folds 2 --rule min"
DESIGN = "--samples 60 --snps 50"
# Each command's plainest call, and the flags with which it writes all that it can.
CALLS = {
    "qc": ("{study}", "--make-bed"),
    "pca": ("{study} --pcs 2", ""),
    "screen": ("{study}", ""),
    "network": ("{study}", ""),
    "fit": (f"{{study}} {QUICK}", "--penalty network,lasso --holdout 0.2 --pcs 1 --screen-top 20"),
    "stability": ("{study} --pairs 2", ""),
    "pathways": (f"{{study}} {QUICK} --genes {{at}}/genes --gene-set {{at}}/sets.gmt", ""),
    "interact": ("{study} --model {at}/one.model.json --with SEX --folds 2", ""),
    "predict": ("--bfile {at}/in --model {at}/one.model.json", ""),
    "export": ("--model {at}/one.model.json", ""),
    "subnetwork": ("{at}/{run} --snp {snp}", ""),
    "report": ("{at}/one --dpi 50 --top-loci 0", "--format svg"),
    "simulate": (DESIGN, "--validation-samples 20 --make-matrix"),
    "study": (f"{DESIGN} --replicates 2 --penalty lasso --lambda-grid auto:4:0.3", ""),
}


@pytest.fixture(scope="module")
def names(tmp_path_factory):
    at = tmp_path_factory.mktemp("strangers")
    toy = Toy(at / "in", 300, 60)
    write_rows(at / "genes", [(1, 1, 30_000, "G")])
    write_rows(at / "sets.gmt", [("S", "-", "G")])
    inputs = api.Inputs(bfile=toy.bfile, covar=toy.covar)
    for run, penalty in [("one", "lasso"), ("two", "lasso,mcp")]:
        tuning = api.Tuning(penalty=penalty, lambda_grid="auto:4:0.3", folds=2, rule="min")
        fit = api.fit(inputs, tuning=tuning, run=api.Run(out=at / run, threads=1))
    study = f"--bfile {toy.bfile} --covar {toy.covar}"
    return {"at": at, "study": study, "snp": fit.selected["ID"][0]}


@pytest.fixture
def call(names, monkeypatch):
    monkeypatch.setattr(flags.budget, "limit_libraries", lambda threads: None)

    def run(command, folder, *more, everything=True):
        plain, extra = CALLS[command]
        words = f"{plain} {extra * everything}".format(**names, run=["one", "two"][everything])
        own = ["--out", str(folder / "o"), "--threads", "1", *more]
        cli.main([command, *words.split(), *own], standalone_mode=False)

    return run


def visible(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name[0] != "."}


@pytest.mark.parametrize("command", NAMES)
def test_a_file_at_every_output_name_survives(command, call, tmp_path, capsys):
    call(command, ours := tmp_path / "made" / "here")
    (log,) = (name for name in visible(ours) if name.endswith(".log"))
    (theirs := tmp_path / "theirs").mkdir()
    for name in visible(ours):
        (theirs / name).write_text(f"my own {name}")
    before, _ = visible(theirs), capsys.readouterr()

    with pytest.raises(api.SlsgwasError, match="--overwrite") as refusal:
        call(command, theirs)
    assert capsys.readouterr().out == ""  # no work began
    assert [name for name in before if f"{theirs / name}," not in str(refusal.value)] == [log]
    assert visible(theirs) == before and len(list(theirs.iterdir())) == len(before)

    if CALLS[command][1] or command == "subnetwork":
        call(command, theirs, "--overwrite", everything=False)
        call(command, plain := tmp_path / "plain", everything=False)
        spared = {log} | (before.keys() - visible(plain).keys())
        call(command, theirs, everything=False)  # needs no flag for names that it leaves alone
        assert len(spared) > 1
    else:
        call(command, theirs, "--overwrite")
        spared = {log}
    assert {name for name, data in visible(theirs).items() if data == before.get(name)} == spared
    assert b"Wrote " in visible(theirs)[log.replace(".log", ".slsgwas.log")]


def test_saving_follows_the_same_rule(tmp_path):
    result, mine = api.simulate(api.Design(samples=20, snps=50)), tmp_path / "study.bed"
    mine.write_text("real genotypes")
    with pytest.raises(api.SlsgwasError, match=r"study\.bed"):
        result.save(tmp_path / "study")
    assert visible(tmp_path) == {"study.bed": b"real genotypes"}
    result.save(tmp_path / "study", overwrite=True)
    result.save(tmp_path / "study")
    assert mine.read_bytes().startswith(b"\x6c\x1b")


class TestOverTheReleasesOutputs:
    INPUTS = api.Inputs(bfile=ROOT / "testdata" / "study", chr=1)
    TUNING = api.Tuning(lambda_grid=0.05, lambda2_grid=0.1)

    @pytest.fixture
    def prefix(self, tmp_path):
        stored = ROOT / "tests" / "released" / "stored"
        return shutil.copytree(stored, tmp_path / "run", copy_function=shutil.copy) / "v1"

    def test_reruns_need_no_flag(self, prefix):
        api.fit(self.INPUTS, tuning=self.TUNING, run=api.Run(out=prefix))
        assert not Path(f"{prefix}.fitted-pcs.tsv").exists()
        assert not Path(f"{prefix}.slsgwas.log").exists()
        Path(f"{prefix}.run.json").unlink()
        api.network(self.INPUTS, run=api.Run(out=prefix))
        assert "0.1.0" not in Path(f"{prefix}.log").read_text()

    def test_what_came_later_stays(self, prefix):
        log, edges = Path(f"{prefix}.log"), Path(f"{prefix}.edges.tsv")
        log.write_text("PLINK v1.90")
        os.utime(edges, (0, edges.stat().st_mtime + 3600))
        with pytest.raises(api.SlsgwasError, match=r"replace \S+edges\.tsv, which"):
            api.network(self.INPUTS, run=api.Run(out=prefix))
        api.fit(self.INPUTS, tuning=self.TUNING, run=api.Run(out=prefix))
        assert log.read_text() == "PLINK v1.90"

    def test_a_name_that_was_once_ours_is_not_for_ever(self, prefix):
        api.fit(self.INPUTS, tuning=self.TUNING, run=api.Run(out=prefix))
        (mine := Path(f"{prefix}.fitted-pcs.tsv")).write_text("mine")
        api.fit(self.INPUTS, tuning=self.TUNING, run=api.Run(out=prefix))
        assert mine.read_text() == "mine"
