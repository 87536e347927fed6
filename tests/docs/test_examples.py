"""The manual's examples run, and give what it says."""

import dataclasses
import inspect
import math
import re
from importlib.util import find_spec
from pathlib import Path

import pytest
from manual import blocks, prose, shell
from support import ROOT, read_tsv

from slsgwas import api

SET_UP = "python3 -m venv .venv && .venv/bin/pip install -q -e "
DECIMAL = re.compile(r"\d+\.\d+(?:e-\d+)?|\de-\d+")
# Each of these runs in a folder of its own. The guide to further analyses follows the tutorial.
GUIDES = ["method", "prediction", "qc", "running", "simulation"]


def causal(study, trait):
    return set(read_tsv(ROOT / "testdata" / f"{study}.truth.tsv").filter(TRAIT=trait)["ID"])


def commands(page):
    """A page's shell blocks, but for job scripts, which tests/real_slurm.py runs."""
    return "".join(code for code in blocks(page, "sh") if not code.startswith("#!"))


def assert_shown(page, shown):
    """Words and counts must be equal. Decimals differ between processors, and p-values most."""
    for excerpt in blocks(page, "text"):
        words = [re.escape(" ".join(part.split())) for part in DECIMAL.split(excerpt)]
        found = re.search(f" ?({DECIMAL.pattern}) ?".join(words), " ".join(shown.split()))
        assert found, f"{page} shows\n{excerpt}\nbut the commands print\n{shown}"
        for written, printed in zip(DECIMAL.findall(excerpt), found.groups(), strict=True):
            logs = math.log(float(written)), math.log(float(printed))
            assert math.isclose(*logs, rel_tol=0.02, abs_tol=0.02), (page, written, printed)


def assert_each_signal_holds_one(prefix, snps):
    held = [row for row in read_tsv(f"{prefix}.credible.tsv").to_dicts() if row["ID"] in snps]
    assert {row["ID"] for row in held} == snps
    assert [row["SIGNAL"] for row in held] == read_tsv(f"{prefix}.signals.tsv")["SIGNAL"].to_list()


def assert_tables_are_described():
    """Every column written is common to all tables, or named in its file's entry in outputs.md."""
    common, *entries = re.split(r"^- ", prose("docs/outputs.md"), flags=re.MULTILINE)
    names = [re.findall(r"`([\w.-]+)`", entry) for entry in entries]

    def entry(suffix):
        return next((each for each in names if suffix in each), [])

    unknown = {}
    for path in Path("results").glob("*.*.tsv"):
        if ".report." in path.name:  # a figure's data
            continue
        own = entry(".".join(path.name.split(".")[-2:]))
        assert own, f"docs/outputs.md lacks {path.name}"
        known = {name for table in own if table.endswith(".tsv") for name in entry(table)}
        known |= set(re.findall(r"`(\w+)`", common))
        known |= {name + end for name in known for end in ("_MEAN", "_SD") if end in own}
        rest = set(read_tsv(path).columns) - known
        if rest := {name for name in rest if not re.fullmatch(r"PC\d+|\w+_TOP\d+", name)}:
            unknown[path.name] = rest
    assert unknown == {}


def test_the_readmes_commands_are_the_tutorials_fit_and_cis_tests():
    fit, tests = blocks("README.md", "sh")
    words = fit.replace("\\\n", "").split()
    own = blocks("docs/tutorial.md", "sh")[1].replace("\\\n", "")
    assert words == f"{SET_UP}. && .venv/bin/{own}".split()
    assert tests.strip() == f"{SET_UP}'.[test]' && .venv/bin/pytest"
    assert tests.strip() in (ROOT / ".ci" / "run").read_text()


def test_the_tutorial_and_the_analyses_that_follow_it(folder):
    shown = shell(commands("docs/tutorial.md") + commands("docs/analyses.md"), folder)
    assert_shown("README.md", shown)
    assert_shown("docs/tutorial.md", shown)
    snps = causal("families", "disease")
    assert all(f"`{snp}`" in prose("docs/tutorial.md") for snp in snps)
    assert_each_signal_holds_one("results/disease", snps)
    assert_each_signal_holds_one("results/both.ldl", causal("families", "ldl"))
    signals, naive = (read_tsv(f"results/{run}.signals.tsv") for run in ("disease", "naive"))
    true = naive["CHROM"].is_in(signals["CHROM"].implode())
    assert (true.sum(), naive.height) == (3, 5) and "19" not in naive["CHROM"].cast(str)
    page = Path("results/disease.report.html").read_text()
    assert all(lead in page for lead in signals["ID"])
    assert Path("results/disease.report.region-1.png").exists()

    stable = read_tsv("results/disease.stability-loci.tsv").filter(STABLE=1)
    assert set(signals["CHROM"][:3]) <= set(stable["CHROM"]) <= set(signals["CHROM"])
    assert not read_tsv("results/disease.interactions.tsv")["BETA_INTERACTION"].abs().sum()
    assert set(read_tsv("results/disease.pathways.tsv")["TEST"]) == {"competitive"}
    assert "snp327" in read_tsv("results/disease.subnetwork-nodes.tsv")["ID"]
    assert_tables_are_described()


@pytest.mark.parametrize("guide", GUIDES)
def test_a_guides_commands_run(guide, folder):
    shown = shell(commands(f"docs/{guide}.md"), folder)
    assert_tables_are_described()
    match guide:
        case "method":
            assert set(read_tsv("results/cho.selected.tsv")["ID"]) > causal("study", "disease")
            assert read_tsv("results/cho.interactions.tsv")["BETA_INTERACTION"].abs().max() > 0
        case "prediction":
            assert read_tsv("results/new.scores.tsv")["RISK"].count() == 200
            assert "Model blend" in shown
            held, new = (read_tsv(f"results/{x}.tsv") for x in ("train.holdout", "new.accuracy"))
            assert list(new["ESTIMATE"]) == pytest.approx(
                list(held.filter(PENALTY="blend")["ESTIMATE"])
            )
        case "qc":
            assert read_tsv("results/ancestry.eigenvec").shape == (1200, 6)
        case "running":
            assert "sbatch" in shown and not Path("slsgwas.log").exists()
        case "simulation":
            assert read_tsv("results/sim.truth.tsv").height == 75
            assert read_tsv("results/power.study.tsv")["TP_MEAN"][0] > 2


def test_no_pages_commands_are_left_out():
    pages = {page.stem for page in ROOT.glob("docs/*.md") if commands(page)}
    assert pages - {"performance"} == {"tutorial", "analyses", *GUIDES}  # that one has benchmarks


def test_the_python_page_runs_silently_with_any_pandas_plink(folder, capfd):
    names = {}
    for code in blocks("docs/python.md", "python"):  # each asserts its own result
        if "from pandas_plink" not in code or find_spec("pandas_plink"):
            exec(code, names)
    assert set(names["selected"]["ID"]) == causal("study", "disease")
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
