"""Users' text in our tables stays text, and reads back as it was."""

import csv
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from support import random_genotypes, read_plink_report, run_plink, write_fileset

from slsgwas import api
from slsgwas.io.runs import FinishedRun

FORMULAS = ["=1+1", "+SUM(1)", "-2+3", "@x", '"=1"', "'=1"]
NAMES = [*FORMULAS, '"open', 'shut"', "'t", "5'UTR", '"both"', '"a\'b"', "-9", "-", "1e-5", "a=b"]
N = len(NAMES)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out, rng = tmp_path_factory.mktemp("tsv") / "out", np.random.default_rng(0)
    copies = random_genotypes(40, N, maf=(0.4, 0.5))
    ids, trait = [*NAMES, *map(str, range(N, 40))], copies.sum(axis=1) + rng.normal(size=40)
    inputs = api.Inputs(
        bfile=write_fileset(out.with_name("in"), copies, id=NAMES, iid=ids, trait=trait)
    )
    api.qc(inputs, make_bed=True).save(out)
    return inputs, out


def test_no_cell_starts_a_formula_and_plain_ones_stay(run):
    with open(f"{run[1]}.variants.tsv", newline="") as file:  # noqa: PTH123
        cells = [row["ID"] for row in csv.DictReader(file, delimiter="\t", strict=True)]
    assert cells[:10] == [*(f"'{name}" for name in FORMULAS), *NAMES[6:10]]
    assert cells[10:] == ["both", *NAMES[11:]]


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_r_reads_every_row(run):
    readers = "read.delim(f), read.table(f, TRUE, '\\t')"
    script = f"f <- '{run[1]}.variants.tsv'; cat(sapply(list({readers}), nrow))"
    assert subprocess.check_output(["Rscript", "-e", script], text=True) == f"{N} {N}"


def test_pandas_reads_every_row(run):
    table = pytest.importorskip("pandas").read_csv(f"{run[1]}.variants.tsv", sep="\t")
    assert table["POS"].tolist() == [1000 * (j + 1) for j in range(N)]


def test_our_own_tables_read_back(run):
    inputs, out = run
    assert FinishedRun(str(out)).table("variants.tsv")["ID"].to_list() == NAMES
    api.pca(replace(inputs, pcs=1)).save(out)
    lists = {"keep": f"{out}.samples.tsv", "extract": f"{out}.variants.tsv"}
    counts = api.qc(replace(inputs, covar=f"{out}.eigenvec", **lists)).counts
    assert (counts["samples"], counts["variants"]) == (40, N)
    every_pair = api.Network(min_r=0, edge_p=0.9)
    (built := api.network(inputs, network=every_pair)).save(out)
    tuning = api.Tuning(lambda_grid=0.01, lambda2_grid=0.1)
    fit = api.fit(inputs, network=api.Network(network=f"{out}.edges.tsv"), tuning=tuning)
    assert fit.counts["edges"] == built.edges.height > N


def test_files_for_plink_keep_ids_as_written(run, tmp_path):
    inputs, out = run
    fit, score = (
        api.fit(inputs, tuning=api.Tuning(penalty="lasso", lambda_grid=0.001)),
        tmp_path / "s",
    )
    api.export(fit).save(score)
    run_plink(
        *["plink2", "--bfile", out, "--extract", f"{out}.snplist", "--read-freq", f"{score}.afreq"],
        *["--score", f"{score}.weights.tsv", "header", "cols=+scoresums", "--out", score],
    )
    theirs = read_plink_report(f"{score}.sscore")
    assert theirs["IID"][:N] == NAMES and set(theirs["ALLELE_CT"]) == {str(2 * N)}
