"""The figures of a full run: their files, their data and their labels."""

from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from scipy import stats
from support import read_tsv

from slsgwas.report import association

FIGURES = """manhattan qq region-1 holdout-roc holdout-calibration screen-manhattan screen-qq
    chromosomes overlap-penalties overlap-sizes subnetwork-locus1 subnetwork-gene--i-g-1- tuning
    tuning-lambda2 paths stability interactions qc-flow qc-run-flow pca"""


def chosen(full, penalty, size=30):
    return full.fit.selected.filter(PENALTY=penalty, SCREEN_TOP=size)


def svg_text(image):
    return [each.text for each in ElementTree.fromstring(image).findall(".//{*}text")]


def test_each_figure_is_saved_with_its_data(full):
    names = FIGURES.split()
    assert list(full.report.figures) == [f"{n}.{kind}" for n in names for kind in ("png", "svg")]
    assert full.report.html.count("data:image/png;base64,") == len(names)
    for name in names:
        assert Path(f"{full.prefix}.report.{name}.png").read_bytes().startswith(b"\x89PNG")
        assert read_tsv(f"{full.prefix}.report.{name}.tsv").height > 0


def test_the_qc_flow_adds_up(full):
    assert full.report.tables["qc-flow"].rows() == [
        ("samples", "read", 0, 500),
        ("samples", "no_trait", 1, 499),
        ("samples", "holdout", 100, 399),
        ("variants", "read", 0, 90),
        ("variants", "maf", 2, 88),
    ]


def test_the_manhattan_plot_marks_the_selection_in_genome_order(full):
    points = full.report.tables["manhattan"]
    assert set(points.filter(SELECTED=1)["ID"]) == set(chosen(full, "network")["ID"]) != set()
    assert dict(points.drop_nulls("SIGNAL")["ID", "SIGNAL"].rows()) == dict(
        full.fit.signals["ID", "SIGNAL"].rows()
    )
    assert points["CHROM"].unique(maintain_order=True).to_list() == ["1", "2", "10"]
    np.testing.assert_allclose(points["MINUS_LOG10_P"], -np.log10(points["P"]))
    # screen saw the held-out samples too, so its tests are not those of the fit.
    assert full.report.tables["screen-manhattan"]["SELECTED"].sum() == 0


def test_a_region_has_its_tests_ld_credible_set_model_and_genes(full, study):
    tables, signal = full.report.tables, full.fit.signals.row(0, named=True)
    snps, names = tables["region-1"], [study.names.snp, *(f"snp{j}" for j in range(1, 30))]
    assert snps["ID"].to_list() == names
    held = set(full.fit.holdout.samples["IID"])
    training = [i for i, name in enumerate(study.people) if i and name not in held]
    r = np.corrcoef(study.copies[training, :30].T)
    lead = names.index(signal["ID"])
    np.testing.assert_allclose(snps["R2"], r[lead] ** 2, atol=1e-5)
    np.testing.assert_allclose(snps["P"][lead], signal["P"], rtol=1e-6)
    for column, source in [
        ("PIP", full.fit.credible.filter(SIGNAL=1)),
        ("BETA_STD", full.fit.effects.filter(PENALTY="network", SCREEN_TOP=30, CHROM="1")),
    ]:
        drawn = dict(snps.drop_nulls(column)["ID", column].rows())
        assert drawn == pytest.approx(dict(source["ID", column].rows())) and drawn
    edges = {(a, b): w for a, b, w in tables["region-1-edges"]["ID_A", "ID_B", "WEIGHT"].rows()}
    linked = {(names[a], names[b]): r[a, b] ** 5 for a, b in combinations(range(3), 2)}
    assert edges == pytest.approx(linked, rel=1e-4)
    assert tables["region-1-genes"].rows() == [(study.names.gene, 1, 2000)]


def test_thinning_keeps_every_peak():
    rng, n = np.random.default_rng(0), 200_000
    tests = pl.DataFrame({"POS": np.arange(1, n + 1), "P": rng.random(n)})
    tests = tests.with_columns(ID=pl.col("POS").cast(pl.String), CHROM=pl.lit("1"))
    points = association._points(tests, None, None, matrix=False)
    assert points.height < n / 5
    assert set(tests.filter(pl.col("P") < 1e-4)["ID"]) <= set(points["ID"])


def test_the_qq_plot_has_the_order_statistics(full):
    qq, p = full.report.tables["screen-qq"], read_tsv(f"{full.prefix}.assoc.tsv")["P"].sort()
    ranks = np.arange(1, len(p) + 1)
    np.testing.assert_allclose(qq["OBSERVED"], -np.log10(p))
    null = stats.beta(ranks, ranks[::-1])
    np.testing.assert_allclose(10 ** -qq["EXPECTED"].to_numpy(), null.mean())
    np.testing.assert_allclose(10 ** -qq["HIGH"].to_numpy(), null.ppf(0.025))


def test_counts_by_chromosome_and_overlaps_match_the_selection(full):
    tables = full.report.tables
    network, lasso = (set(chosen(full, name)["ID"]) for name in ("network", "lasso"))
    totals = tables["chromosomes"].select("SCREENED", "NETWORK", "LASSO").sum().row(0)
    assert totals == (30, len(network), len(lasso))
    both = tables["overlap-penalties"].filter(NETWORK=1, LASSO=1)["N"].item()
    assert (both, tables["overlap-penalties"]["N"].sum()) == (
        len(network & lasso),
        len(network | lasso),
    )
    sizes = tables["overlap-sizes"].filter(PENALTY="lasso", TOP10=1, TOP30=1)
    assert sizes["N"].item() == len(lasso & set(chosen(full, "lasso", 10)["ID"]))


def test_a_genes_subnetwork_has_its_snps_and_their_neighbours(full, study):
    nodes = full.report.tables["subnetwork-gene--i-g-1-"].filter(PENALTY="network")
    assert dict(nodes["ID", "DISTANCE"].rows()) == {study.names.snp: 0, "snp1": 0, "snp2": 1}
    assert full.report.tables["subnetwork-gene--i-g-1--edges"].filter(PENALTY="network").height == 3


def test_names_are_drawn_as_typed(full, study):
    figures, names = full.report.figures, study.names
    assert {names.snp, f"In {names.gene}"} <= set(svg_text(figures["subnetwork-gene--i-g-1-.svg"]))
    assert names.gene in svg_text(figures["manhattan.svg"])
    assert names.gene in svg_text(figures["region-1.svg"])
    assert any(names.gene in text for text in svg_text(figures["stability.svg"]))


def test_labels_stay_inside_their_figure_and_apart(full):
    assert full.labels == dict.fromkeys(FIGURES.split(), True)
