"""`pathways` against separate fits of each set."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from support import read_tsv, run_cli, write_rows
from twins import Toy

from slsgwas import api
from slsgwas.analyses.pathways.evidence import holm
from slsgwas.api import Pathways, pathways

# Gene Gk is the k-th LD block of ten SNPs. G0, G3, G6 and G9 each hold a causal SNP.
SETS = {"null": [1, 2], "two": [0, 3, 4], "absent": [99], "one": [6, 7], "small": [11]}
GRID = {"lambda2_grid": "0.01,1", "lambda_grid": "auto:30:0.05"}
MIN = api.Tuning(rule="min", **GRID)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pathways")
    toy = Toy(folder / "in")
    ranges = [(1, 10_000 * k + 1000, 10_000 * k + 10_000, f"G{k}") for k in range(12)]
    sets = [(name, "", *(f"G{k}" for k in genes)) for name, genes in SETS.items()]
    return {
        "bfile": toy.bfile,
        "covar": toy.covar,
        "genes": write_rows(folder / "genes", ranges),
        "gene_set": write_rows(folder / "sets.gmt", sets),
    }


@pytest.fixture(scope="module")
def unguarded(files):
    return pathways(api.Inputs(**files), tuning=MIN, run=api.Run(threads=1))


@pytest.mark.parametrize("name", ["null", "two", "one"])
def test_each_set_is_fitted_as_fit_would(files, unguarded, name):
    alone = api.fit(api.Inputs(**files, gene_set_name=name), tuning=MIN)
    columns = ["ID", "BETA", "BETA_STD", "GENE"]
    assert (
        unguarded.selected.filter(SET=name)[columns]
        .sort("ID")
        .equals(alone.effects[columns].sort("ID"))
    )
    row = unguarded.pathways.filter(SET=name).row(0, named=True)
    assert row["GAIN"] == pytest.approx(alone.summary["network"]["deviance_gain"])
    assert (row["N_SNPS"], row["N_GENES_USED"]) == (10 * len(SETS[name]), len(SETS[name]))


def test_sets_are_ranked_and_adjusted(unguarded):
    table = unguarded.pathways
    assert set(table["SET"][:2]) == {"two", "one"} and table["P"].drop_nulls().is_sorted()
    assert table["RANK"].to_list() == [1, 2, 3, 4, None]
    assert table["SIGNIFICANT"].to_list() == [1, 1, 0, 0, None]
    assert table["STATUS"][-1] == "no_snps"
    p = table["P"].drop_nulls().to_numpy()
    assert table["FDR"].drop_nulls().to_numpy() == pytest.approx(stats.false_discovery_control(p))
    assert holm(np.array([0.04, 0.01, 0.011, 0.6])) == pytest.approx([0.08, 0.04, 0.04, 0.6])


def test_the_guard_allows_for_the_number_of_sets(tmp_path):
    toy = Toy(tmp_path / "in", n=300, p=600, effect=0, seed=1)
    ranges = [(1, 10_000 * k + 1000, 10_000 * k + 10_000, f"G{k}") for k in range(60)]
    files = {
        "bfile": toy.bfile,
        "genes": write_rows(tmp_path / "genes", ranges),
        "gene_set": write_rows(tmp_path / "s.gmt", [(row[3], "", row[3]) for row in ranges]),
    }
    tuning = api.Tuning(penalty="lasso", lambda_grid="auto:20:0.05")
    result = pathways(api.Inputs(**files), tuning=tuning)
    assert result.selected.is_empty() and result.pathways["N_SELECTED"].sum() == 0
    assert result.pathways["P"].min() < 0.05 < result.pathways["P_ADJUSTED"].min()


def test_threads_and_a_saved_network_change_nothing(files, unguarded, tmp_path):
    inputs = api.Inputs(**files)
    threaded = pathways(inputs, tuning=MIN, run=api.Run(threads=2))
    assert threaded.pathways.equals(unguarded.pathways)
    api.network(inputs, run=api.Run(out=tmp_path / "n"))
    listed = pathways(inputs, network=api.Network(network=tmp_path / "n.edges.tsv"), tuning=MIN)
    assert listed.selected.equals(unguarded.selected)


def test_size_limits_and_refusals(files):
    inputs = api.Inputs(**files)
    table = pathways(inputs, tuning=MIN, sizes=Pathways(min_snps=11, max_snps=20)).pathways
    skipped = table.filter(pl.col("STATUS") != "fitted").select("SET", "STATUS").rows()
    assert skipped == [("two", "max_snps"), ("absent", "no_snps"), ("small", "min_snps")]
    with pytest.raises(api.InputError, match="No set is within"):
        pathways(inputs, sizes=Pathways(min_snps=500))
    with pytest.raises(api.UsageError, match="needs --folds"):
        pathways(inputs, tuning=api.Tuning(penalty="lasso", folds=0))
    with pytest.raises(api.UsageError, match="give --gene-set"):
        pathways(api.Inputs(bfile=files["bfile"]))


def test_the_command_with_a_validation_set_and_two_penalties(files, tmp_path):
    flags = [x for name, file in files.items() for x in (f"--{name.replace('_', '-')}", file)]
    held = write_rows(tmp_path / "held", [(f"F{i}", f"I{i}") for i in range(150)])
    flags += ["--validation", held, "--penalty", "lasso,mcp", "--gene-set-name", "two,null"]
    run_cli("pathways", *flags, "--out", tmp_path / "o")
    table = read_tsv(tmp_path / "o.pathways.tsv")
    assert table.select("RANK", "SET").rows() == [(1, "two")] * 2 + [(2, "null")] * 2
    selected = read_tsv(tmp_path / "o.pathway-selected.tsv")
    assert set(selected["SET"]) == {"two"} and {"G0", "G3"} <= set(selected["GENE"])
