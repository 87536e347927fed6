"""Stability selection: its bound, its halves, its votes against twins, and its invariances."""

import json
import pickle
from collections import Counter

import numpy as np
import polars as pl
import pytest
from support import random_genotypes, read_tsv, run_cli, shared, write_fileset, write_rows
from twins import Toy, pairwise_r, standardised

from slsgwas import api
from slsgwas.analyses.stability.halves import Bound, half_sample
from slsgwas.analyses.stability.work import first_loci
from slsgwas.api import Screening, Stability, stability
from slsgwas.data.models import PENALTIES
from slsgwas.data.study import canonical_order
from slsgwas.errors import InputError, UsageError

FEW = Stability(pairs=10)
ONE_THREAD = api.Run(threads=1)


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    return Toy(tmp_path_factory.mktemp("toy") / "in", n=700, p=240, missing=0.01)


@pytest.fixture(scope="module")
def inputs(toy):
    return api.Inputs(bfile=toy.bfile, covar=toy.covar)


@pytest.fixture(scope="module")
def found(inputs):
    return stability(inputs, settings=FEW, run=ONE_THREAD)


def halves_of(strata, count):
    """The rows of each half, for samples named as `write_fileset` names them."""
    people = range(len(strata))
    names = pl.DataFrame({"FID": [f"F{i}" for i in people], "IID": [f"I{i}" for i in people]})
    order = canonical_order(names)
    return [order[half_sample(np.array(people), strata[order], 1, i)] for i in range(count)]


@pytest.mark.parametrize(
    ("max_false", "n_loci", "q", "share"),
    [
        (1, 200, 10, 0.75),
        (1, 199, 9, 0.75),
        (1, 2, 1, 0.75),
        (0.1, 16, 1, 0.8125),
        (50, 9, 4, 0.75),
    ],
)
def test_q_is_the_largest_within_the_bound(max_false, n_loci, q, share):
    bound = Bound.within(max_false, n_loci, 0.75)
    assert (bound.q, bound.share) == (q, pytest.approx(share))
    assert bound.expected_false <= max_false + 1e-12


@pytest.mark.parametrize(("max_false", "n_loci"), [(1, 1), (0.05, 19)])
def test_too_few_loci_are_refused(max_false, n_loci):
    with pytest.raises(InputError, match="other loci"):
        Bound.within(max_false, n_loci, 0.75)


def test_halves_are_stratified_complements():
    cases = np.arange(501) < 25
    for pair in range(10):
        first, second = (half_sample(np.arange(501), cases, 1, 2 * pair + k) for k in (0, 1))
        assert (first != second).all()
        assert first.sum() in (250, 251)
        assert (first & cases).sum() in (12, 13)


def test_families_of_unequal_sizes_stay_whole_and_change_sides():
    groups = np.repeat(np.arange(30), np.arange(2, 32))
    cases = np.random.default_rng(0).random(len(groups)) < 0.3
    halves = np.array([half_sample(groups, cases, 1, 2 * pair) for pair in range(50)])
    assert (halves == halves[:, groups.searchsorted(groups)]).all()
    assert len(np.unique(halves ^ halves[:, :1], axis=0)) == 50


def test_loci_are_clumps_by_the_sum_of_r_squared(toy, found):
    squares = pairwise_r(toy.copies) ** 2
    np.fill_diagonal(squares, 0)
    squares[squares <= 0.2] = 0
    leader = np.full(240, -1)
    for snp in np.argsort(-squares.sum(axis=1).round(9), kind="stable"):
        if leader[snp] < 0:
            leader[(leader < 0) & (squares[snp] > 0)] = leader[snp] = snp
    assert found.snps["LOCUS"].to_list() == list(np.unique(leader, return_inverse=True)[1] + 1)
    assert found.summary["L"] == len(set(leader))


def test_every_half_keeps_exactly_q_loci(found):
    assert found.loci["LOCUS_FREQUENCY"].sum() == pytest.approx(found.summary["q"])
    assert (found.snps["FREQUENCY"] <= found.snps["LOCUS_FREQUENCY"]).all()


def lasso_entries(x, y, q):
    """The first q columns to enter a least-squares lasso, by plain coordinate descent."""
    x, y = x - x.mean(axis=0), y - y.mean()
    gram, pulls = x.T @ x / len(y), x.T @ y / len(y)
    beta, entered, threshold = np.zeros(len(pulls)), [], abs(pulls).max()
    while len(entered) < q:
        threshold *= 0.01 ** (1 / 99)
        for j in list(range(len(beta))) * 8:
            pull = pulls[j] - gram[j] @ beta + gram[j, j] * beta[j]
            beta[j] = np.sign(pull) * max(abs(pull) - threshold, 0) / gram[j, j]
        entered += [j for j in np.argsort(-abs(beta)) if beta[j] and j not in entered]
    return entered[:q]


def test_votes_match_a_lasso_by_hand(tmp_path):
    copies = random_genotypes(300, 50, seed=3)
    x = standardised(copies)[0]
    y = 0.3 * x[:, 7] + np.random.default_rng(3).normal(size=300)
    inputs = api.Inputs(bfile=write_fileset(tmp_path / "in", copies, trait=y))
    result = stability(inputs, settings=Stability(penalty="lasso", pairs=10))
    halves = halves_of(y > np.median(y), 20)
    votes = Counter(j for rows in halves for j in lasso_entries(x[rows], y[rows], 5))
    assert (result.summary["q"], result.summary["L"]) == (5, 50)
    assert result.snps["FREQUENCY"].to_list() == [votes[j] / 20 for j in range(50)]
    assert result.snps["STABLE"].to_list() == [votes[j] >= 15 for j in range(50)]


def test_each_half_is_screened_by_its_own_samples(tmp_path):
    copies, y = random_genotypes(300, 50, seed=4), np.random.default_rng(4).normal(size=300)
    inputs = api.Inputs(bfile=write_fileset(tmp_path / "in", copies, trait=y))
    result = stability(inputs, settings=FEW, screening=Screening(screen_top=1))
    votes = Counter(
        abs(np.corrcoef(y[rows], copies[rows].T)[0, 1:]).argmax()
        for rows in halves_of(y > np.median(y), 20)
    )
    assert result.snps["FREQUENCY"].to_list() == [votes[j] / 20 for j in range(50)]
    assert result.summary["halves_short_of_q"] == 20


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize(
    "screening",
    [Screening(), Screening(screen_p=0.05), Screening(screen_top=30, screen_neighbours=True)],
)
def test_every_penalty_marks_the_causal_snps(toy, inputs, penalty, screening):
    settings = Stability(penalty=penalty, pairs=5)
    result = stability(inputs, settings=settings, run=ONE_THREAD, screening=screening)
    assert result.snps["STABLE"].gather(toy.causal).to_list() == [1] * 4
    assert result.summary["signals"] == 4


def test_screening_that_leaves_nothing_finds_nothing(inputs):
    result = stability(inputs, settings=FEW, screening=Screening(screen_p=1e-200))
    assert result.snps["FREQUENCY"].sum() == result.loci.height == 0


def test_a_covariate_takes_its_snps_signal_away(toy):
    covar = toy.table("snp", DOSE=toy.x[:, toy.causal[0]])
    result = stability(api.Inputs(bfile=toy.bfile, covar=covar), settings=FEW)
    assert result.snps["STABLE"].gather(toy.causal).to_list() == [0, 1, 1, 1]


@pytest.mark.parametrize("screening", [Screening(), Screening(screen_top=40)])
def test_threads_batches_order_and_alleles_change_nothing(
    toy, inputs, screening, tmp_path, monkeypatch, no_room
):
    expected = stability(inputs, settings=FEW, run=ONE_THREAD, screening=screening)
    rng = np.random.default_rng(0)
    order, swap = rng.permutation(700), rng.random(240) < 0.5
    bfile = write_fileset(
        tmp_path / "mixed",
        np.where(swap, 2 - toy.copies, toy.copies)[order],
        fid=[f"F{i}" for i in order],
        iid=[f"I{i}" for i in order],
        trait=toy.y[order].astype(int) + 1,
    )
    monkeypatch.setitem(stability.__globals__, "HALVES_PER_BATCH", 3)
    no_room()
    mixed, run = api.Inputs(bfile=bfile, covar=toy.covar), api.Run(threads=3)
    other = stability(mixed, settings=FEW, run=run, screening=screening)
    assert other.snps.equals(expected.snps)
    assert other.loci.equals(expected.loci)


@pytest.mark.parametrize("screening", [Screening(), Screening(screen_top=40)])
def test_halves_vote_alike_after_pickling(inputs, screening, monkeypatch):
    expected = stability(inputs, settings=FEW, run=ONE_THREAD, screening=screening)

    def sent_away(halves, indices, context):
        return first_loci(pickle.loads(pickle.dumps(halves)), indices, context)

    monkeypatch.setitem(stability.__globals__, "first_loci", sent_away)
    sent = stability(inputs, settings=FEW, run=ONE_THREAD, screening=screening)
    assert sent.snps.equals(expected.snps)


@pytest.mark.parametrize("screening", [Screening(), Screening(screen_top=40)])
def test_a_saved_network_gives_the_same_votes(inputs, screening, tmp_path):
    api.network(inputs, run=api.Run(out=tmp_path / "own", threads=1))
    built, listed = (
        stability(inputs, network=network, settings=FEW, run=ONE_THREAD, screening=screening).snps
        for network in (api.Network(), api.Network(network=tmp_path / "own.edges.tsv"))
    )
    assert listed.equals(built)


def test_matrix_of_the_same_values_gives_the_same_votes(tmp_path):
    toy = Toy(tmp_path / "in", p=60)
    rows = [(f"F{i}", f"I{i}", *row) for i, row in enumerate(toy.copies)]
    matrix = write_rows(tmp_path / "x.tsv", [("FID", "IID", *(f"x{j}" for j in range(60))), *rows])
    pheno = toy.table("pheno", Y=toy.y.astype(int))
    dense = stability(api.Inputs(matrix=matrix, pheno=pheno), settings=FEW).snps
    packed = stability(api.Inputs(bfile=toy.bfile), settings=FEW).snps
    columns = ["LOCUS", "FREQUENCY", "LOCUS_FREQUENCY", "STABLE"]
    assert dense[columns].equals(packed[columns])


def test_genes_are_named(toy, tmp_path):
    ranges = write_rows(tmp_path / "genes", [(1, 1, 120_500, "LEFT"), (1, 120_501, 10**6, "RIGHT")])
    inputs = api.Inputs(bfile=toy.bfile, genes=ranges, gene_flank_kb=0)
    result = stability(inputs, settings=FEW)
    assert result.snps["GENE"].to_list() == ["LEFT"] * 120 + ["RIGHT"] * 120
    assert (result.loci["GENES"] == "LEFT").equals(result.loci["END"] < 120_500)


def test_refusals(toy, inputs):
    with pytest.raises(UsageError, match="one size"):
        stability(inputs, screening=Screening(screen_top="5,10"))
    with pytest.raises(UsageError, match="above 4"):
        stability(inputs, settings=Stability(gamma=3))
    with pytest.raises(UsageError, match="--stable-share"):
        Stability(stable_share=0.5)
    people = np.arange(700)
    table = toy.table("odd", RARE=1 * (people < 9), Y=1 * (people < 35), SITE=people // 35)
    with pytest.raises(InputError, match="10 cases, not 9"):
        stability(api.Inputs(bfile=toy.bfile, pheno=table, pheno_name="RARE"))
    by_site = Stability(fold_groups="SITE")
    with pytest.raises(InputError, match="constant in some halves"):
        stability(api.Inputs(bfile=toy.bfile, pheno=table, pheno_name="Y"), settings=by_site)


def test_command_writes_the_tables_and_states_the_bound(toy, found, tmp_path):
    out = tmp_path / "out"
    run_cli("stability", "--bfile", toy.bfile, "--covar", toy.covar, "--pairs", 10, "--out", out)
    snps = read_tsv(f"{out}.stability.tsv")
    columns = ["ID", "CHROM", "POS", "LOCUS", "FREQUENCY", "LOCUS_FREQUENCY", "STABLE"]
    assert snps.columns[:7] == columns
    assert snps[columns].equals(found.snps[columns])
    assert read_tsv(f"{out}.stability-loci.tsv")["LEAD"].equals(found.loci["LEAD"])
    bound = json.loads(out.with_suffix(".run.json").read_text())["stability"]
    assert bound["expected_false"] == pytest.approx(bound["q"] ** 2 / 0.5 / bound["L"])
    assert f"q = {bound['q']} of L = {bound['L']} loci" in out.with_suffix(".log").read_text()


def test_both_loci_of_the_black_mouse_coat():
    folder = shared("mouse")
    inputs = api.Inputs(
        bfile=folder / "mouse", pheno=folder / "coat_colour.tsv", pheno_name="black"
    )
    stable = stability(inputs, run=ONE_THREAD).snps.filter(STABLE=1)
    assert stable.filter(pl.col("POS").is_between(79e6, 81e6), CHROM="4").height
    assert stable.filter(pl.col("POS").is_between(153e6, 156e6), CHROM="2").height
