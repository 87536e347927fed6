"""Faults that users of similar tools have met, where no one module's tests reach them."""

import threading

import numpy as np
import pytest
from support import read_tsv, write_fileset
from threadpoolctl import threadpool_info
from twins import Toy

from slsgwas import api
from slsgwas.analyses.cohort.load import load
from slsgwas.analyses.frame import execute
from slsgwas.analyses.result import Result
from slsgwas.genetics import ld
from slsgwas.io.inputs import Inputs

ONE_POINT = api.Tuning(lambda_grid=0.04, lambda2_grid=0.1)
SNP = np.tile([0, 1, 1, 2], 10)[:, None]


@pytest.mark.parametrize(
    ("trait", "message"),
    [(2, "All 40 analysed samples are cases"), ([2] * 4 + [1] * 36, "--folds")],
)
def test_too_few_of_a_class_fail_before_the_network(tmp_path, monkeypatch, trait, message):
    monkeypatch.delattr(ld, "linked_pairs")
    with pytest.raises(api.InputError, match=message):
        api.fit(Inputs(bfile=write_fileset(tmp_path / "s", SNP, trait=trait)))


def test_cases_first_give_one_case_to_each_fold(tmp_path):
    copies = np.tile(SNP, (2, 1))[:50]
    bfile = write_fileset(tmp_path / "s", copies, trait=[2] * 5 + [1] * 45)
    tuning = api.Tuning(penalty="lasso", lambda_grid="10,5")
    deviance = api.fit(Inputs(bfile=bfile), tuning=tuning).tuning["DEVIANCE"][0]
    # Only then does every training set have a tenth of cases.
    assert deviance == pytest.approx(-2 * (0.1 * np.log(0.1) + 0.9 * np.log(0.9)))


def test_perfect_ld_weighs_plus_or_minus_one(tmp_path):
    bfile = write_fileset(tmp_path / "s", np.hstack([SNP, SNP, 2 - SNP]))
    assert api.network(Inputs(bfile=bfile)).edges["WEIGHT"].to_list() == [1, -1, -1]


def test_positions_of_zero_pair_within_each_chromosome(tmp_path):
    bfile = write_fileset(tmp_path / "s", np.tile(SNP, 5), pos=0, chrom=[1, 2, 1, 2, 1])
    pairs = api.network(Inputs(bfile=bfile)).edges.select("ID_A", "ID_B").rows()
    assert sorted(a[-1] + b[-1] for a, b in pairs) == ["02", "04", "13", "24"]


def test_dots_and_repeated_ids_stay_distinct_in_tables_and_models(tmp_path):
    toy = Toy(tmp_path / "named", 200, 24)
    ids, trait = [".", "rs1"] * 12, toy.y.astype(int) + 1
    bfile = write_fileset(tmp_path / "same", toy.copies, id=ids, pos=5, trait=trait)
    names = {f"snp{j}": "1:5:G:A" + f":{j + 1}" * (j > 0) for j in range(24)}
    results = []
    for prefix in (toy.bfile, bfile):
        fit = api.fit(Inputs(bfile=prefix), tuning=ONE_POINT, run=api.Run(out=prefix))
        model = api.ModelChoice(model=f"{prefix}.model.json")
        results.append((fit, api.predict(Inputs(bfile=prefix), model).scores))
    (named, named_scores), (same, same_scores) = results
    assert same.fitted.to_list() == list(names.values())
    assert same.edges.height and same_scores.equals(named_scores)
    for table, column in [("selected", "ID"), ("selected-edges", "ID_B"), ("loci", "LEAD")]:
        expected, found = (read_tsv(f"{p}.{table}.tsv")[column] for p in (toy.bfile, bfile))
        assert found.equals(expected.replace(names))
    assert same.selected["BETA"].equals(named.selected["BETA"])


def test_kernels_reach_rows_beyond_4_gb(tmp_path, context):
    n_samples, n_variants = 200_000, 90_000
    (tmp_path / "s.fam").write_text("".join(f"0 {i} 0 0 0 0\n" for i in range(n_samples)))
    (tmp_path / "s.bim").write_text("".join(f"1 v{j} 0 {j} A G\n" for j in range(n_variants)))
    with (tmp_path / "s.bed").open("wb") as file:  # sparse, so it takes no space
        file.write(b"\x6c\x1b\x01")
        file.seek(3 + (n_variants - 2) * n_samples // 4)
        file.write(bytes([0b11_11_11_00]) * (n_samples // 4))
        file.write(bytes([0b00_00_00_11]) * (n_samples // 4))
    assert (tmp_path / "s.bed").stat().st_size > 2**32
    last = load(Inputs(bfile=tmp_path / "s"), context).genotypes.select(
        variants=np.arange(n_variants - 2, n_variants)
    )
    assert (last.dense().reshape(-1, 4, 2) == [[2, 0], [0, 2], [0, 2], [0, 2]]).all()
    assert last.counts(context.pool)[0][:, [0, 2]].tolist() == [
        [150_000, 50_000],
        [50_000, 150_000],
    ]
    assert ld.correlations(last, np.array([0]), np.array([1])).tolist() == [-1]


def test_more_than_2_to_the_31_edges_are_refused_from_an_estimate(tmp_path):
    inputs = Inputs(bfile=write_fileset(tmp_path / "s", np.tile(SNP, 70_000)))
    with pytest.raises(api.InputError, match=r"about 2,4\d\d,\d+,\d+ edges(?s:.*)--min-r"):
        api.network(inputs, network=api.Network(all_pairs=True), run=api.Run(memory=4000))


def test_four_threads_are_four_with_blas_included():
    all_busy = threading.Barrier(4, timeout=60)

    def task(_):
        all_busy.wait()
        return threading.get_ident()

    def work(context):
        assert len(set(context.pool.map(task, range(16)))) == 4
        assert all(p["num_threads"] == 1 for p in threadpool_info() if p["user_api"] == "blas")
        return Result()

    execute("x", api.Run(threads=4), None, [], [], work)
