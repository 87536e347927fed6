"""Gene names in a fit's tables, and the subnetworks cut from them."""

from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from scipy.sparse.csgraph import shortest_path
from support import read_tsv, run_cli, write_fileset, write_rows
from twins import Toy

from slsgwas import api
from slsgwas.api import Subnetwork, subnetwork
from slsgwas.io.runs import FinishedRun
from slsgwas.io.tsv import rounded

ODD = "a<b&\"c'"
RANGES = [(1, 4000, 4000, ODD), (1, 31_000, 35_000, "P,Q"), (1, 34_000, 40_000, "R")]
IDS = [{3: f"rs{ODD}", 4: "NA", 33: "1e5"}.get(j, f"snp{j}") for j in range(120)]
TUNING = api.Tuning(penalty="network,lasso", lambda2_grid=1, rule="min")


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("subnetwork")
    toy = Toy(folder / "in")
    bfile = write_fileset(folder / "in", toy.copies, id=IDS, trait=toy.y.astype(int) + 1)
    inputs = api.Inputs(bfile=bfile, genes=write_rows(folder / "genes", RANGES))
    return folder / "fit", api.fit(inputs, tuning=TUNING, run=api.Run(out=folder / "fit"))


def genes_at(positions):
    names = {name for _, a, b, name in RANGES for position in positions if a <= position <= b}
    return ",".join(sorted(name.replace(",", "%2C") for name in names)) or None


def test_genes_alone_only_annotate(fitted):
    prefix, result = fitted
    plain = api.fit(api.Inputs(bfile=prefix.parent / "in"), tuning=TUNING)
    assert plain.selected.drop("GENE").equals(result.selected.drop("GENE"))
    assert result.selected["GENE"].to_list() == [genes_at([x]) for x in result.selected["POS"]]
    for penalty, locus, genes in result.loci.select("PENALTY", "LOCUS", "GENES").rows():
        assert genes == genes_at(result.selected.filter(PENALTY=penalty, LOCUS=locus)["POS"])


def test_saved_tables_read_back_as_they_were(fitted):
    prefix, result = fitted
    run = FinishedRun.at(f"{prefix}.run.json")
    assert run.table("selected.tsv").equals(rounded(result.selected))
    assert run.table("loci.tsv").equals(rounded(result.loci))
    assert run.table("tuning.tsv").equals(rounded(result.tuning))
    assert [model.name for model in run.models()] == ["network", "lasso"]
    assert run.record("fit")["command"] == "fit" and run.record("qc") is None


@pytest.mark.parametrize("steps", [0, 1, 50])
def test_subnetworks_match_shortest_paths(fitted, steps):
    prefix, result = fitted
    found = subnetwork(prefix, Subnetwork(gene=[ODD, "P,Q"], snp="1e5", steps=steps))
    for penalty in TUNING.penalties:
        selected, edges = (x.filter(PENALTY=penalty) for x in (result.selected, result.edges))
        ids, pairs = selected["ID"].to_list(), edges.select("ID_A", "ID_B").rows()
        linked = np.array([[(a, b) in pairs for a in ids] for b in ids], float)
        distances = shortest_path(linked, directed=False)
        for target, (low, high) in {ODD: (4, 4), "P,Q": (31, 35), "1e5": (34, 34)}.items():
            own = selected["POS"].is_between(1000 * low, 1000 * high).to_numpy()
            nearest = distances[own].min(axis=0, initial=np.inf)
            expected = {name: d for name, d in zip(ids, nearest, strict=True) if d <= steps}
            nodes, links = (
                x.filter(TARGET=target, PENALTY=penalty) for x in (found.nodes, found.edges)
            )
            assert expected and dict(nodes.select("ID", "DISTANCE").rows()) == expected
            inside = [pair for pair in pairs if set(pair) <= set(expected)]
            assert links.select("ID_A", "ID_B").rows() == inside
            assert nodes["DEGREE"].sum() == 2 * len(inside)
    for target, name, in_lasso in found.shared.select("TARGET", "ID", "LASSO").rows():
        assert in_lasso == result.selected.filter(PENALTY="lasso", ID=name).height
        assert found.nodes.filter(TARGET=target, ID=name).height
    assert found.shared.height == found.nodes.select("TARGET", "ID").n_unique()


def test_graphml_keeps_names_as_text(fitted, tmp_path):
    prefix, result = fitted
    run_cli("subnetwork", prefix, "--out", tmp_path / "o")
    root = ElementTree.parse(tmp_path / "o.network.graphml").getroot()
    assert root.tag == "{http://graphml.graphdrawing.org/xmlns}graphml"
    keys = [key.get("id") for key in root.findall("{*}key")]
    assert len(set(keys)) == len(keys)
    nodes = {
        node.get("id"): {data.get("key"): data.text for data in node}
        for node in root.findall("{*}graph/{*}node")
    }
    selected, edges = (x.filter(PENALTY="network") for x in (result.selected, result.edges))
    assert {name: float(x["BETA"]) for name, x in nodes.items()} == dict(
        rounded(selected).select("ID", "BETA").rows()
    )
    assert (nodes[f"rs{ODD}"]["name"], nodes[f"rs{ODD}"]["GENE"]) == (f"rs{ODD}", ODD)
    pairs = [(x.get("source"), x.get("target")) for x in root.findall("{*}graph/{*}edge")]
    assert pairs == edges.select("ID_A", "ID_B").rows()
    assert read_tsv(tmp_path / "o.subnetwork-shared.tsv").height == result.shared.height


def test_an_empty_fit_has_empty_subnetworks(fitted, tmp_path):
    folder = fitted[0].parent
    inputs = api.Inputs(bfile=folder / "in", genes=folder / "genes")
    tuning = api.Tuning(penalty="lasso,mcp", lambda_grid=5)
    api.fit(inputs, tuning=tuning, run=api.Run(out=tmp_path / "f"))
    found = subnetwork(tmp_path / "f", Subnetwork(gene="R"), api.Run(out=tmp_path / "o"))
    assert found.nodes.is_empty() and found.shared.columns[-2:] == ["LASSO", "MCP"]
    assert ElementTree.parse(tmp_path / "o.mcp.graphml").find("{*}graph") is not None


def test_screening_sizes_are_separate_models_and_mistakes_are_named(fitted, tmp_path):
    result = api.fit(
        api.Inputs(bfile=fitted[0].parent / "in"),
        tuning=api.Tuning(penalty="lasso"),
        run=api.Run(out=tmp_path / "f"),
        screening=api.Screening(screen_top="3,20"),
    )
    found = subnetwork(tmp_path / "f")
    assert found.shared.drop("TARGET").equals(result.shared)
    assert found.nodes.select(pl.col("SCREEN_TOP").unique().sort()).rows() == [(3,), (20,)]
    with pytest.raises(api.InputError, match="again with --genes"):
        subnetwork(tmp_path / "f", Subnetwork(gene="R"))
    with pytest.raises(api.InputError, match="the fit never had it"):
        subnetwork(tmp_path / "f", Subnetwork(snp="rs0"))
    with pytest.raises(api.InputError, match="prefix of a finished run"):
        subnetwork(tmp_path / "nothing")
