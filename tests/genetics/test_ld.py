import numpy as np
import polars as pl
import pytest
from support import (
    read_plink_report,
    read_tsv,
    run_cli,
    run_plink,
    shared,
    write_fileset,
    write_rows,
)
from twins import Toy, adjacency, linked_genotypes, packed, standardised

from slsgwas import api
from slsgwas.genetics import ld
from slsgwas.genetics.loci import clump
from slsgwas.kernels.graph import Graph

NO_QC = api.Filters(geno=1, hwe=0, maf=0)


def weights_of(edges, size):
    weights = np.zeros((size, size))
    for a, b, weight in edges.select("ID_A", "ID_B", "WEIGHT").rows():
        assert weights[int(a[3:]), int(b[3:])] == 0
        weights[int(a[3:]), int(b[3:])] = weights[int(b[3:]), int(a[3:])] = weight
    return weights


@pytest.mark.parametrize("all_pairs", [False, True])
def test_network_of_an_unsorted_file(all_pairs, tmp_path):
    rng = np.random.default_rng(1)
    copies = linked_genotypes(300, 90, missing=0.05)
    chrom, pos = rng.integers(1, 3, 90), 1000 * rng.integers(0, 12, 90)
    inputs = api.Inputs(bfile=write_fileset(tmp_path / "in", copies, chrom=chrom, pos=pos))
    settings = api.Network(window_kb=3, all_pairs=all_pairs, min_r=0, edge_p=0.01, power=2)
    expected = adjacency(copies, min_r=0, edge_p=0.01, power=2)
    if not all_pairs:
        expected *= (chrom[:, None] == chrom) & (abs(pos[:, None] - pos) <= 3000)
    found = weights_of(api.network(inputs, NO_QC, settings).edges, 90)
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("reach", [1, 200, 1000, 3000])
def test_tiles_cover_each_pair_once(reach, pool):
    copies = linked_genotypes(40, 2600)
    ends = np.minimum(np.arange(2600) + reach, 2600)
    batches = ld.linked_pairs(packed(copies), ends, 0.5123, pool)
    left, right, r = Graph.from_edges(2600, batches).edges()
    x = standardised(copies)[0]
    expected = x.T @ x / 40
    linked = np.triu(abs(expected) > 0.5123, 1) & (np.arange(2600) < ends[:, None])
    assert np.array_equal([left, right], np.nonzero(linked))
    np.testing.assert_allclose(r, expected[linked], atol=1e-6)


@pytest.mark.parametrize("name", ["simulated", "penncath"])
def test_r_matches_plink(name, tmp_path):
    bfile = (
        shared("penncath/penncath")
        if name == "penncath"
        else Toy(tmp_path / "in", missing=0.08).bfile
    )
    edges = api.network(api.Inputs(bfile=bfile), NO_QC, api.Network(min_r=0.31)).edges
    flags = ["--r", "--keep-allele-order", "--nonfounders"]
    flags += ["--ld-window", 99999, "--ld-window-r2", 0]
    run_plink("plink1.9", "--bfile", bfile, *flags, "--out", tmp_path / "plink")
    report = read_plink_report(tmp_path / "plink.ld")
    pairs = zip(report["SNP_A"], report["SNP_B"], map(float, report["R"]), strict=True)
    expected = {(a, b): r for a, b, r in pairs if abs(r) > 0.31}
    assert len(expected) > 100
    assert {(a, b): r for a, b, r, *_ in edges.rows()} == pytest.approx(expected, abs=2e-6)


def test_clumps_do_not_chain():
    chain = np.arange(5, dtype=np.int32)
    graph = Graph.from_edges(6, [(chain, chain + 1, np.ones(5, np.float32))])
    locus, leaders = clump(graph, np.array([0, 1, 9, 2, 3, 4.0]))
    assert (locus.tolist(), leaders.tolist()) == ([2, 0, 0, 0, 1, 1], [2, 5, 0])


def test_too_many_unplaced_snps_are_refused(tmp_path):
    bfile = write_fileset(tmp_path / "in", np.tile([[0], [1], [1], [2]], 20_001), pos=0)
    with pytest.raises(api.InputError, match=r"20,001 SNPs on chromosome 1 have position 0"):
        api.network(api.Inputs(bfile=bfile))


def test_too_many_edges_are_refused_with_an_estimate(tmp_path):
    bfile = write_fileset(tmp_path / "in", np.tile([[0], [1], [1], [2]], (8, 20_000)))
    with pytest.raises(api.InputError, match=r"about (19|20)\d,\d+,\d+ edges"):
        api.network(
            api.Inputs(bfile=bfile), network=api.Network(all_pairs=True), run=api.Run(memory=500)
        )


class TestEdgeLists:
    TUNING = api.Tuning(lambda_grid=0.04, lambda2_grid=1)

    @pytest.fixture(scope="class")
    @staticmethod
    def saved(tmp_path_factory):
        folder = tmp_path_factory.mktemp("edges")
        toy = Toy(folder / "in", missing=0.02)
        run_cli("network", "--bfile", toy.bfile, "--out", folder / "net")
        return toy, folder / "net.edges.tsv"

    def fit(self, bfile, edges=None, **inputs):
        network = api.Network(network=edges)
        return api.fit(api.Inputs(bfile=bfile, **inputs), network=network, tuning=self.TUNING)

    def test_a_saved_list_gives_the_same_fit(self, saved, tmp_path):
        toy, edges = saved
        direct, listed = self.fit(toy.bfile), self.fit(toy.bfile, edges)
        assert direct.edges.height > 5
        assert direct.selected.equals(listed.selected)
        assert direct.edges.equals(listed.edges)
        subset = write_rows(tmp_path / "ids", [[f"snp{j}"] for j in range(0, 120, 2)])
        direct, listed = (self.fit(toy.bfile, e, extract=subset) for e in (None, edges))
        assert direct.selected.equals(listed.selected)

    def test_signs_follow_swapped_alleles(self, saved, tmp_path):
        toy, edges = saved
        swap = np.arange(120) % 3 == 0
        alleles = {"a1": np.where(swap, "G", "A"), "a2": np.where(swap, "A", "G")}
        copies = np.where(swap, 2 - toy.copies, toy.copies)
        bfile = write_fileset(tmp_path / "swapped", copies, trait=toy.y.astype(int) + 1, **alleles)
        assert self.fit(bfile, edges).selected.equals(self.fit(bfile).selected)

    @pytest.mark.parametrize(
        "names",
        [['"q"', '"r"'], ['"q', 'r"'], ['"q"', 'a"b'], ["#x", "NA"], ["a,b", "c;d"]],
    )
    def test_odd_ids_survive_a_saved_list(self, saved, tmp_path, names):
        toy, ids = saved[0], [*names, *(f"snp{j}" for j in range(2, 120))]
        bfile = write_fileset(tmp_path / "odd", toy.copies, trait=toy.y.astype(int) + 1, id=ids)
        made = api.network(api.Inputs(bfile=bfile), run=api.Run(out=tmp_path / "net"))
        assert set(names) <= {*made.edges["ID_A"], *made.edges["ID_B"]}
        listed = self.fit(bfile, tmp_path / "net.edges.tsv")
        assert listed.counts["edges"] == made.edges.height
        assert listed.selected.equals(self.fit(bfile).selected)

    def test_a_reshaped_list_with_r_alone(self, saved, tmp_path):
        toy, edges = saved
        table = read_tsv(edges).select(id_a="ID_A", id_b="ID_B", r="R")
        both_ways = pl.concat([table, table.select(id_a="id_b", id_b="id_a", r="r")])
        both_ways.sample(fraction=1, shuffle=True, seed=1).write_csv(tmp_path / "edges.csv")
        listed = self.fit(toy.bfile, tmp_path / "edges.csv")
        assert listed.selected.equals(self.fit(toy.bfile).selected)

    @pytest.mark.parametrize(
        ("rows", "message"),
        [
            (["snp0 snp1 0.5 A A", "snp1 snp0 0.6 A A"], "line 3.*another WEIGHT"),
            (["snp0 snp1 0.5 A T"], "line 2.*A1_B"),
            (["snp0 snp1 NA A A"], "line 2.*no WEIGHT"),
            (["rs1 rs2 0.5 A A"], "No edge"),
        ],
    )
    def test_bad_lists(self, saved, tmp_path, rows, message):
        path = write_rows(tmp_path / "e", map(str.split, ["ID_A ID_B WEIGHT A1_A A1_B", *rows]))
        with pytest.raises(api.InputError, match=message):
            self.fit(saved[0].bfile, path)
