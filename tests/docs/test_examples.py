"""The manual's examples run, and give what it says."""

import dataclasses
import inspect
import re
from importlib.util import find_spec

from manual import blocks, prose, shell
from support import ROOT, read_tsv

from slsgwas import api

TRUTH = read_tsv(ROOT / "testdata" / "study.truth.tsv")
CAUSAL, CAUSAL_BMI = (set(TRUTH.filter(TRAIT=name)["ID"]) for name in ("disease", "bmi"))
SET_UP = "python3 -m venv .venv && .venv/bin/pip install -q -e "


def test_the_readmes_fit_finds_the_causal_snps(folder):
    fit, tests = blocks("README.md", "sh")
    assert fit.startswith(f"{SET_UP}. && ")
    shell(fit.partition(f"{SET_UP}. && ")[2], folder)
    assert set(read_tsv("results/study.selected.tsv")["ID"]) == CAUSAL
    assert tests.strip() == f"{SET_UP}'.[test]' && .venv/bin/pytest"
    assert tests.strip() in (ROOT / ".ci" / "run").read_text()


def test_the_tutorial(folder):
    shown = shell("".join(blocks("docs/tutorial.md", "sh")), folder)

    def rounded(text):  # the last digits may differ between processors
        return re.sub(r"(?<=\d\.\d\d)\d+", "", text)

    for excerpt in blocks("docs/tutorial.md", "text"):
        assert rounded(excerpt) in rounded(shown)
    assert "6 of 1,970 tests pass Bonferroni" in shown
    shared = read_tsv("results/study.shared.tsv")
    assert set(shared.filter(N_MODELS=4)["ID"]) == CAUSAL
    effects = read_tsv("results/study.effects.tsv")
    assert min(effects.filter(PENALTY=name).height for name in ("lasso", "enet")) > len(CAUSAL)
    assert set(read_tsv("results/study.stability-loci.tsv").filter(STABLE=1)["LEAD"]) == CAUSAL
    assert set(read_tsv("results/bmi.loci.tsv")["LEAD"][:2]) == CAUSAL_BMI
    scores = read_tsv("results/scored.scores.tsv")
    assert scores.height == 200 and scores["RISK"].null_count() == 0
    page = (folder / "results" / "study.report.html").read_text()
    assert all(snp in page for snp in CAUSAL)


def test_the_whole_genome_page(folder):
    shell("".join(blocks("docs/whole-genome.md", "sh")), folder)
    for fit in ["m1", "all", "joint"]:
        assert set(read_tsv(f"results/{fit}.selected.tsv")["ID"]) >= CAUSAL
    assert read_tsv("results/m1.shared.tsv").height > len(CAUSAL)
    assert read_tsv("results/m2.interactions.tsv")["BETA_INTERACTION"].abs().max() > 0


def test_the_python_page_runs_and_prints_nothing(folder, capfd):
    names = {}
    for code in blocks("docs/python.md", "python"):  # each asserts its own result
        if "from pandas_plink" not in code or find_spec("pandas_plink"):
            exec(code, names)
    assert set(names["selected"]["ID"]) == CAUSAL
    assert capfd.readouterr() == ("", "")
    assert sorted(path.name for path in folder.iterdir()) == ["results", "testdata"]


def test_the_python_pages_table_matches_the_functions():
    rows = re.findall(r"^\| `(\w+)` \|.*\|(.*)\|(.*)\|$", prose("docs/python.md"), re.MULTILINE)
    functions = {name for name in api.__all__ if name.islower()}
    assert {row[0] for row in rows} == functions
    for name, keywords, held in rows:
        signature = inspect.signature(getattr(api, name), eval_str=True)
        optional = {p.name for p in signature.parameters.values() if p.default is not p.empty}
        assert {*re.findall(r"`(\w+)`", keywords), "run", "observer"} == optional, name
        result = signature.return_annotation
        public = {*(field.name for field in dataclasses.fields(result)), *vars(result)}
        assert set(re.findall(r"`(\w+)`", held)) == {x for x in public if x[0] != "_"} - {
            "files",
            "save",
        }, name
