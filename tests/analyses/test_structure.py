"""Ancestry, relatives and families, as found from the genotypes."""

import numpy as np
import polars as pl
import pytest
from support import random_genotypes, read_plink_report, run_plink, shared, write_fileset
from twins import families_of_two_populations

from slsgwas import api
from slsgwas.analyses.cohort.prepare import load_with_structure
from slsgwas.genetics.relatives import Relatives, cluster, join, unrelated


def genome(prefix, copies, **columns):
    places = np.arange(copies.shape[1])
    return write_fileset(
        prefix, copies, chrom=1 + places % 10, pos=10**6 * places // 10 + 1, **columns
    )


def pairs(result):
    return {
        tuple(sorted(int(name[1:]) for name in row))
        for row in result.relatives["IID1", "IID2"].rows()
    }


def structure_of(inputs, context):
    return load_with_structure(inputs, api.Filters(), context)


def test_siblings_are_found_among_two_ancestries_with_kings_kinship(tmp_path, context, variant):
    copies = families_of_two_populations(300, 4000)
    copies[np.random.default_rng(0).random(copies.shape) < 0.02] = np.nan
    inputs = api.Inputs(bfile=genome(tmp_path / "s", copies))
    found = api.qc(inputs)
    assert pairs(found) == {(a, b) for b in range(300) for a in range(b - b % 3, b)}
    study, structure = structure_of(inputs, context)
    assert structure.n_components == 1
    for tight in (False, True):
        assert structure.families(study, tight=tight).tolist() == (np.arange(300) // 3).tolist()
    run_plink(
        "plink2",
        "--bfile",
        genome(tmp_path / "t", copies[:30]),
        "--make-pgen",
        "--sort-vars",
        "--out",
        tmp_path / "p",
    )
    run_plink(
        "plink2",
        "--pfile",
        tmp_path / "p",
        "--make-king-table",
        "--king-table-filter",
        0.1,
        "--out",
        tmp_path / "k",
    )
    king = read_plink_report(tmp_path / "k.kin0")
    ours = {frozenset(row[:2]): row[2] for row in found.relatives["IID1", "IID2", "KINSHIP"].rows()}
    for *pair, kinship in zip(king["IID1"], king["IID2"], king["KINSHIP"], strict=True):
        assert ours[frozenset(pair)] == pytest.approx(float(kinship), abs=0.005)


@pytest.mark.parametrize("seed", range(4))
def test_nothing_is_found_where_there_is_nothing(seed, tmp_path, context):
    inputs = api.Inputs(
        bfile=genome(tmp_path / "s", random_genotypes(300, 600 * (seed + 1), seed=seed))
    )
    study, structure = structure_of(inputs, context)
    assert (
        structure.controlled
        and not structure.n_components
        and not len(structure.relatives(study).pairs)
    )


@pytest.mark.parametrize("inbred", [False, True])
def test_duplicates_stay_out_of_each_others_holdout(inbred, tmp_path):
    copies = random_genotypes(400, 1500)
    copies = np.tile(2 * (copies > 0) if inbred else copies, (2, 1))
    status = np.tile(np.random.default_rng(1).integers(1, 3, 400), 2)
    inputs = api.Inputs(bfile=genome(tmp_path / "s", copies, trait=status))
    assert pairs(api.qc(inputs)) == {(i, 400 + i) for i in range(400)}
    result = api.fit(inputs, tuning=api.Tuning(penalty="lasso"), holdout=api.Holdout(holdout=0.3))
    held = {int(name[1:]) for name in result.holdout.samples["IID"]}
    assert held == {(i + 400) % 800 for i in held}
    assert result.holdout.summary["lasso"]["auc"]["estimate"] < 0.62 and result.signals.is_empty()


@pytest.mark.parametrize(("name", "components"), [("penncath", 1), ("eur_chr20", 0)])
def test_public_cohorts_of_unrelated_people(name, components, context):
    study, structure = structure_of(api.Inputs(bfile=shared(f"{name}/{name}")), context)
    assert len(structure.relatives(study).pairs) <= 10
    assert (structure.n_components, structure.controlled) == (components, bool(components))


def test_the_mices_families_are_found_without_their_fids():
    relatives = api.qc(api.Inputs(bfile=shared("mouse/mouse"))).relatives
    assert (
        relatives.height > 10_000
        and relatives.select(pl.col("FID1") == pl.col("FID2")).mean().item() > 0.85
    )


@pytest.mark.parametrize(
    ("fids", "n_groups"),
    [
        (np.arange(100) % 20, 20),
        (np.arange(100) % 19, 100),
        (np.maximum(np.arange(100), 25), 100),
        (np.maximum(np.arange(100), 24), 76),
    ],
)
def test_which_fids_are_families(fids, n_groups, tmp_path, context):
    bfile = write_fileset(tmp_path / "s", random_genotypes(100, 5), fid=fids)
    study, structure = structure_of(api.Inputs(bfile=bfile), context)
    assert len(set(structure.families(study))) == n_groups


def test_one_link_joins_groups_but_not_tight_families():
    links = [(a, b) for b in range(12) for a in range(b - b % 6, b)] + [(5, 6)]
    related = Relatives(np.array(links), np.linspace(0.26, 0.2, len(links)))
    assert set(join(np.arange(12), related, 12)) == {0}
    for groups in (join(np.arange(12), related, 8), cluster(np.arange(12), related, 12)):
        assert groups.tolist() == [0] * 6 + [1] * 6
    assert unrelated(12, related.pairs).sum() == 2
