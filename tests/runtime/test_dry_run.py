"""A dry run checks the inputs, estimates, and writes nothing."""

import pytest
from support import write_rows
from twins import Toy

from slsgwas import api
from slsgwas.analyses.cohort import dry_run
from slsgwas.runtime.estimate import DryRunFinished


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    return Toy(tmp_path_factory.mktemp("toy") / "in", 300, 2000)


def rehearse(command, *settings, **keywords):
    with pytest.raises(DryRunFinished) as finished:
        command(*settings, run=api.Run(dry_run=True), **keywords)
    return finished.value


@pytest.mark.parametrize(
    "name", ["qc", "screen", "network", "fit", "stability", "pathways", "study"]
)
def test_nothing_is_written(name, commands, tables, tmp_path, capsys):
    tables([*commands[name], "--dry-run", "--quiet"], tmp_path / "o")
    assert not list(tmp_path.iterdir())
    shown = capsys.readouterr().out
    assert "sbatch --cpus-per-task=1 --mem=" in shown
    assert name == "study" or "150 cases and 150 controls" in shown


def test_commands_that_follow_a_fit_leave_its_files_alone(commands, tables, tmp_path, capsys):
    tables(commands["fit"], tmp_path / "o")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    model, study = ["--model", tmp_path / "o.model.json"], commands["screen"][1:]
    for arguments in [
        ["export", *model],
        ["predict", *model, *study],
        ["interact", *model, *study, "--pcs", 2, "--with", "SEX"],
        ["subnetwork", tmp_path / "o", "--snp", "snp3"],
        ["pca", *study],
        ["simulate"],
    ]:
        tables([*arguments, "--dry-run"], tmp_path / "o")
        assert "nothing was written" in capsys.readouterr().out
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("network", [api.Network(window_kb=50), api.Network(all_pairs=True)])
def test_edges_are_near_the_real_number(toy, network):
    inputs = api.Inputs(bfile=toy.bfile)
    expected = api.network(inputs, network=network).counts
    found = rehearse(api.fit, inputs, network=network)
    assert found.estimate.edges == pytest.approx(expected["edges"], rel=0.25)
    assert all(found.counts[name] == expected[name] for name in ("samples", "variants", "cases"))


def test_a_large_study_is_sampled(toy, monkeypatch):
    inputs, filters = api.Inputs(bfile=toy.bfile), api.Filters(maf=0.25)
    expected = api.qc(inputs, filters).counts["variants"]
    monkeypatch.setattr(dry_run, "MOST_GENOTYPES", 300 * 1000)
    assert rehearse(api.fit, inputs, filters).counts["variants"] == pytest.approx(
        expected, rel=0.15
    )
    assert expected < 1700


def test_late_inputs_are_checked_too(toy, tmp_path):
    inputs, run = api.Inputs(bfile=toy.bfile), api.Run(dry_run=True)
    edges = write_rows(tmp_path / "edges", [("ID_A", "ID_B", "WEIGHT"), ("snp1", "snp2", "x")])
    with pytest.raises(api.InputError, match="edges"):
        api.fit(inputs, network=api.Network(network=edges), run=run)
    with pytest.raises(api.InputError, match="listed"):
        api.fit(inputs, tuning=api.Tuning(validation=write_rows(tmp_path / "listed", [])), run=run)
    with pytest.raises(DryRunFinished):
        api.fit(inputs, run=api.Run(dry_run=True, out=tmp_path / "absent" / "o"))
    assert not (tmp_path / "absent").exists()
    (tmp_path / "o.loci.tsv").touch()
    with pytest.raises(api.SlsgwasError, match="--overwrite"):
        api.fit(inputs, run=api.Run(dry_run=True, out=tmp_path / "o"))
