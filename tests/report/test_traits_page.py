"""Several traits of a cohort with ancestry and siblings: the overview, and one trait's report."""

import numpy as np
import pytest
from support import read_tsv, write_fileset, write_rows
from twins import families_of_two_populations

from slsgwas import api

N, SMALL = 240, api.Report(dpi=50, top_loci=0)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("private-folder"), np.random.default_rng(0)
    copies, places = families_of_two_populations(N, 1500), np.arange(1500)
    bfile = write_fileset(folder / "s", copies, chrom=1 + places // 250, pos=10**5 * (1 + places))
    y = 1.5 * copies[:, [10, 700]] + rng.normal(size=(N, 2))
    rows = ([f"F{i}", f"I{i}", *y[i], 1] for i in range(N))
    pheno = write_rows(folder / "t.tsv", [["FID", "IID", "007", "<b>$x$", "constant"], *rows])
    run = api.Run(out=folder / "run", threads=1)
    api.screen(api.Inputs(bfile=bfile, pheno=pheno, pheno_name="all"), run=run)
    return run.out


def test_the_overview_has_every_trait_and_signal(prefix, labels_fit):
    report = api.report(prefix, SMALL)
    assert list(report.figures) == ["traits-map.png"]
    assert set(report.tables["traits-map"]["TRAIT", "ID"].rows()) == {
        ("007", "snp10"),
        ("<b>$x$", "snp700"),
    }
    for expected in ["Of those, 1 failed.", "2 in 2 traits", "&lt;b&gt;$x$", ">.007<", "constant"]:
        assert expected in report.html
    assert "<b>$x$" not in report.html and prefix.parent.name not in report.html
    assert labels_fit == {"traits-map": True}


def test_ancestry_and_relatives_are_said_and_drawn(prefix, labels_fit):
    report = api.report(f"{prefix}.007", SMALL)
    assert f"Found 1 component of ancestry and {N} pairs of relatives." in report.html
    assert "in a linear mixed model, adjusted for 1 principal component" in report.methods
    assert labels_fit["relatives"] and labels_fit["screen-pcs"]
    pairs = report.tables["relatives"]
    assert pairs["PAIRS"].sum() == N
    assert np.average(pairs["KINSHIP"], weights=pairs["PAIRS"]) == pytest.approx(0.25, abs=0.02)
    assert report.tables["relatives-samples"].rows() == [(2, N)]
    dots = read_tsv(f"{prefix}.007.screen-pcs.tsv")
    assert dots.columns == ["TRAIT", "PC1"] and dots["PC1"].is_sorted()
    assert report.tables["screen-pcs"]["TRAIT"].sort().to_list() == [0] * (N // 2) + [1] * (N // 2)
