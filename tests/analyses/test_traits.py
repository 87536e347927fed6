"""Several traits in one call, against a run for each."""

from dataclasses import replace

import numpy as np
import pytest
from support import read_tsv, run_cli, write_fileset, write_rows
from twins import families_of_two_populations

from slsgwas import api
from slsgwas.genetics import ancestry, ld

N = 300


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("traits"), np.random.default_rng(0)
    copies, places = families_of_two_populations(N, 1500), np.arange(1500)
    bfile = write_fileset(folder / "s", copies, chrom=1 + places // 250, pos=10**5 * (1 + places))
    y = copies[:, [10, 700, 1200]].T + rng.normal(size=(3, N))
    columns = {
        "height": y[0],
        "ill": 1 + (y[1] > 1),
        "a/b": np.where(np.arange(N) < 40, "NA", y[2].astype(str)),
        "A b": np.ones(N, int),
        "age": rng.normal(size=N),
    }
    rows = (
        [f"F{i}", f"I{i}", *cells] for i, cells in enumerate(zip(*columns.values(), strict=True))
    )
    table = write_rows(folder / "t.tsv", [["FID", "IID", *columns], *rows])
    return api.Inputs(bfile=bfile, pheno=table, pheno_name="all", covar=table, covar_name="age")


@pytest.mark.parametrize("command", [api.screen, api.fit])
def test_each_trait_gets_the_result_of_its_own_run(command, inputs, monkeypatch):
    calls = []
    for module, name in [(ancestry, "prune"), (ld, "network")]:
        real = getattr(module, name)
        monkeypatch.setattr(
            module, name, lambda *given, real=real: calls.append(real.__name__) or real(*given)
        )
    together = command(inputs)
    assert calls.count("prune") == 2  # once for each set of samples
    assert together.traits["STATUS", "N", "LEAD"].rows() == [
        ("ok", N, "snp10"),
        ("ok", N, "snp700"),
        ("ok", N - 40, "snp1200"),
        ("failed", None, None),
    ]
    for name, result in together.results.items():
        alone = command(replace(inputs, pheno_name=name))
        assert result.counts == alone.counts
        for suffix, content in alone.files().items():
            other = result.files()[suffix]
            assert content.equals(other) if hasattr(content, "equals") else content == other


def test_an_unusable_trait_costs_the_others_nothing(inputs, tmp_path):
    flags = ["--bfile", inputs.bfile, "--pheno", inputs.pheno, "--out", tmp_path / "o"]
    done = run_cli("screen", *flags, "--pheno-name", "A b,a/b,heigth", code=1)
    assert "2 of 3 traits" in done.stderr
    table = read_tsv(tmp_path / "o.traits.tsv")
    assert table["PREFIX"].to_list() == ["A_b", "a_b_2", "heigth"]
    assert "Did you mean height?" in table["MESSAGE"][2]
    assert [path.name for path in tmp_path.glob("*.signals.tsv")] == ["o.a_b_2.signals.tsv"]
    assert "Ancestry: 1 component" in (tmp_path / "o.a_b_2.log").read_text()


def test_saving_and_a_dry_run(inputs, tmp_path):
    two = replace(inputs, pheno_name=["height", "ill"])
    api.screen(two).save(tmp_path / "o")
    assert {"o.traits.tsv", "o.height.assoc.tsv", "o.ill.run.json"} <= {
        path.name for path in tmp_path.iterdir()
    }
    with pytest.raises(api.DryRunFinished):
        api.screen(two, run=api.Run(dry_run=True))


@pytest.mark.parametrize("name", ["ALL", "weight, kg"])
def test_a_column_may_be_named_like_a_list(name, inputs):
    pheno = {name: np.random.default_rng(0).normal(size=N), "other": np.arange(N)}
    assert (
        api.screen(api.Inputs(bfile=inputs.bfile, pheno=pheno, pheno_name=name)).assoc.height > 1000
    )
