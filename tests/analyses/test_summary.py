"""The lines that end a run, and the tables as people read them."""

import re
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from support import random_genotypes, read_tsv, write_fileset, write_rows

from slsgwas import api
from slsgwas.analyses.result import aligned
from slsgwas.analyses.screen.summary import with_echoes_below
from slsgwas.io.tsv import rounded


class Lines(api.Observer):
    def __init__(self):
        self.lines = []

    def note(self, line):
        self.lines.append(line)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """snp5 is causal and in two genes, and snp30 is causal and beside one."""
    folder, rng = tmp_path_factory.mktemp("summary"), np.random.default_rng(0)
    copies = random_genotypes(500, 40, maf=(0.3, 0.5))
    risk = copies[:, [5, 30]] @ [1.6, -1] + rng.logistic(size=500)
    bfile = write_fileset(folder / "s", copies, pos=1000 * np.arange(1, 41))
    rows = ([f"F{i}", f"I{i}", int(each > 0.5)] for i, each in enumerate(risk))
    genes = [[1, 5000, 7000, "B"], [1, 5900, 9000, "A"], [1, 31500, 31600, "C"]]
    inputs = api.Inputs(
        bfile=bfile,
        pheno=write_rows(folder / "t.tsv", [["FID", "IID", "ill"], *rows]),
        genes=write_rows(folder / "genes.txt", genes),
    )
    run, seen = api.Run(out=folder / "my run", threads=1), Lines()
    tuning = api.Tuning(lambda_grid="auto:8:0.1", lambda2_grid=[0.1])
    fit = api.fit(inputs, tuning=tuning, run=run, observer=seen)
    return SimpleNamespace(inputs=inputs, prefix=run.out, fit=fit, lines=seen.lines)


def test_a_fit_ends_with_its_answer(study):
    ending = study.lines[next(n for n, x in enumerate(study.lines) if x.startswith("Trait  ")) :]
    headings = [line.split()[0] for line in ending if re.match(r"\w+  ", line)]
    assert headings == ["Trait", "Structure", "Signals", "1", "2", "Prediction"]
    assert max(map(len, ending[:-3])) <= 100
    rows = [re.split(r"  +", line) for line in ending if line[:1].isdigit()]
    assert [row[:4] for row in rows] == [
        ["1", "B", "snp5", "1:6000"],
        ["2", "near C", "snp30", "1:31000"],
    ]
    for row, signal in zip(rows, study.fit.signals.to_dicts(), strict=True):
        odds = np.exp(signal["BETA"] + np.array([0, -1.96, 1.96]) * signal["SE"])
        shown = [float(each) for each in re.findall(r"[\d.]+", row[5])]
        assert shown == pytest.approx(odds, rel=0.006)
        evidence = [signal[name] for name in ("P_JOINT", "Q", "SET_SIZE")]
        np.testing.assert_allclose(np.array(row[6:], float), evidence, rtol=0.05)
    text = " ".join(" ".join(ending).split())
    assert f"an AUC of {study.fit.summary['network']['held_out']['auc']:.3f}" in text
    assert "Ancestry is uncontrolled" in text and "which also tuned the model" in text
    assert ending[-2].endswith(f" {study.prefix}.signals.tsv")
    assert ending[-1].endswith(f"slsgwas report '{study.prefix}'")


def test_tables_have_genes_labels_and_seven_digits(study):
    for name in ("selected", "effects", "credible", "marginal", "path"):
        table = read_tsv(f"{study.prefix}.{name}.tsv")
        assert set(table.filter(ID="snp5")["GENE"]) == {"A,B"}, name
    genes = api.screen(study.inputs).assoc["GENE"]
    assert genes[3:10].to_list() == [None, "B", "A,B", "A,B", "A", "A", None]
    selected = read_tsv(f"{study.prefix}.selected.tsv")
    assert set(selected["EFFECT_TYPE"]) == {"shrunken"}
    assert selected["BETA"].to_list() == [float(f"{x:.7g}") for x in study.fit.selected["BETA"]]


def test_rounding_is_that_of_printf_at_any_size():
    rng = np.random.default_rng(0)
    values = [*rng.normal(size=2000) * 10.0 ** rng.integers(-310, 40, 2000), 0, np.inf, 0.99999999]
    table = rounded(pl.DataFrame({"X": values, "N": 123456789}, strict=False))
    assert table["X"].to_list() == [float(f"{value:.7g}") for value in values]
    assert table["N"][0] == 123456789


def test_an_echo_follows_its_signal():
    signals = pl.DataFrame({"SIGNAL": [1, 2, 3, 4, 5], "NEAR": [None, None, 1, None, 3]})
    assert with_echoes_below(signals)["SIGNAL"].to_list() == [1, 3, 5, 2, 4]


def test_a_wide_table_loses_its_spare_column_and_then_long_names():
    row = {"name": "x" * 120, "place": "1:1000", "p": "1e-300"}
    assert list(aligned([row], left=2, spare="place"))[1] == "x" * 89 + "...  1e-300"


def test_qc_says_how_it_carries_into_a_fit(study, tmp_path):
    run, seen = api.Run(out=tmp_path / "clean", threads=1), Lines()
    api.qc(study.inputs, run=run, observer=seen, make_bed=True)
    assert seen.lines[-2].endswith(f"slsgwas fit --bfile {run.out}")
    assert "run QC themselves" in seen.lines[-1]
