import errno
import fcntl
import os
import signal
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from slsgwas.errors import SlsgwasError, UsageError
from slsgwas.io.output import Outputs, plain
from slsgwas.io.tsv import tsv
from slsgwas.runtime.pool import Pool


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name[0] != "."}


def staged(folder, text, suffixes="ab"):
    outputs = Outputs(folder / "o", ["a", "b"])
    outputs.stage({suffix: [text.encode()] for suffix in suffixes}, Pool())
    return outputs


def test_tables_keep_ids_and_for_programs_every_digit(tmp_path):
    table = pl.DataFrame({"ID": ['"a"', "02,3", "x", None], "P": [1e-300, 1 / 3, np.nan, None]})
    tables = {"whole": table, "sliced": tsv([table[:0], table[:1], table[1:]]), "empty": table[:0]}
    tables["edges.tsv"] = table
    outputs = Outputs(tmp_path / "o", list(tables))
    outputs.stage(tables, Pool())
    outputs.publish()
    files = contents(tmp_path)
    expected = 'ID\tP\n"a"\t1e-300\n02,3\t0.3333333333333333\nx\tNA\nNA\tNA\n'
    assert files["o.edges.tsv"] == files["o.sliced"] == expected
    assert files["o.whole"] == expected.replace("0.3333333333333333", "0.3333333")
    assert files["o.empty"] == "ID\tP\n"
    assert plain({"x": np.array([1.5, np.inf]), "n": np.int64(2), "p": Path("a")}) == {
        "x": [1.5, None],
        "n": 2,
        "p": "a",
    }


def test_nothing_changes_before_publishing(tmp_path):
    staged(tmp_path, "old").publish()
    with (outputs := Outputs(tmp_path / "o", ["a", "b"])).claimed():
        outputs.stage({"a": [b"new"]}, Pool())
    assert not list(tmp_path.glob(".*.partial"))
    assert contents(tmp_path) == {"o.a": "old", "o.b": "old"}


def test_an_old_file_does_not_outlive_its_run(tmp_path):
    staged(tmp_path, "old").publish()
    staged(tmp_path, "new", "b").publish()
    assert contents(tmp_path) == {"o.b": "new"}


def test_no_moment_mixes_runs_and_ctrl_c_waits(tmp_path, monkeypatch):
    staged(tmp_path, "old").publish()
    outputs, moments, replace = staged(tmp_path, "new"), [], Path.replace

    def interrupted(source, target):
        moments.append(contents(tmp_path))
        signal.raise_signal(signal.SIGINT)
        replace(source, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        outputs.publish()
    assert moments == [{"o.a": "old", "o.b": "old"}, {}, {"o.a": "new"}]
    assert contents(tmp_path) == {"o.a": "new", "o.b": "new"}


def test_bad_targets_fail_at_once(tmp_path):
    (tmp_path / "input").write_text("data")
    (tmp_path / "link.a").symlink_to(tmp_path / "input")
    (tmp_path / "folder.a").mkdir()
    with pytest.raises(UsageError, match="would replace the input"):
        Outputs(tmp_path / "link", ["a"], inputs=[tmp_path / "input"], overwrite=True).check()
    for prefix in ["input/o", "folder", "long" * 100]:
        outputs = Outputs(tmp_path / prefix, ["a"], overwrite=True)
        with pytest.raises(SlsgwasError, match="--out"):
            outputs.check()
        with pytest.raises(SlsgwasError, match="--out"), outputs.claimed():
            pass


def test_an_unwritable_folder_fails_at_once(tmp_path):
    tmp_path.chmod(0o555)
    user = os.geteuid()
    os.seteuid(user or 65534)  # root may write anywhere
    try:
        with pytest.raises(SlsgwasError, match=r"Permission denied\.\nChoose an --out"):
            Outputs(tmp_path / "o", ["a"]).check()
    finally:
        os.seteuid(user)


@pytest.mark.parametrize("steps", range(5))
def test_a_rerun_needs_no_flag_after_a_kill_at_any_step(steps, tmp_path, monkeypatch):
    staged(tmp_path, "old").publish()
    outputs, done = staged(tmp_path, "new"), []

    def killing(method):
        def step(*arguments, **keywords):
            if len(done) == steps:
                raise SystemExit
            done.append(method(*arguments, **keywords))

        return step

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        for name in ("replace", "unlink"):
            patch.setattr(Path, name, killing(getattr(Path, name)))
        outputs.publish()
    staged(tmp_path, "again").publish()
    assert contents(tmp_path) == {"o.a": "again", "o.b": "again"}


def test_a_file_is_ours_only_while_it_holds_what_we_wrote(tmp_path):
    staged(tmp_path, "old").publish()
    (tmp_path / "o.a").write_text("odd")
    os.utime(tmp_path / "o.b", (0, 0))
    with pytest.raises(SlsgwasError, match=r"replace \S+o\.a, which"):
        staged(tmp_path, "new").publish()
    staged(tmp_path, "new", "b").publish()
    assert contents(tmp_path) == {"o.a": "odd", "o.b": "new"}


def test_a_file_that_comes_during_the_work_stays(tmp_path):
    outputs = staged(tmp_path, "new")
    outputs.check()
    (tmp_path / "o.b").symlink_to("elsewhere")
    with pytest.raises(SlsgwasError, match="--overwrite"):
        outputs.publish()
    assert (tmp_path / "o.b").is_symlink() and not (tmp_path / "o.a").exists()


def test_our_old_file_stays_if_it_is_an_input(tmp_path):
    staged(tmp_path, "old").publish()
    outputs = Outputs(tmp_path / "o", ["b"], ["a"], [tmp_path / "o.a"])
    outputs.stage({"b": [b"new"]}, Pool())
    outputs.publish()
    assert contents(tmp_path) == {"o.a": "old", "o.b": "new"}


def test_a_file_is_ours_under_any_prefix_that_makes_its_name(tmp_path):
    for prefix, suffix in [("o", "x.a"), ("o.x", "a"), ("o", "x.a")]:
        outputs = Outputs(tmp_path / prefix, [suffix])
        outputs.stage({suffix: [prefix.encode()]}, Pool())
        outputs.publish()
        assert contents(tmp_path) == {"o.x.a": prefix}


def test_files_are_synced_before_they_are_renamed(tmp_path, monkeypatch):
    synced, renamed, replace = set(), [], Path.replace
    monkeypatch.setattr(os, "fsync", lambda file: synced.add(os.fstat(file).st_ino))

    def rename(source, target):
        renamed.append((target.name, source.stat().st_ino in synced))
        replace(source, target)

    monkeypatch.setattr(Path, "replace", rename)
    staged(tmp_path, "new").publish()
    assert renamed == [(".o.slsgwas.json", True), ("o.a", True), ("o.b", True)]
    assert tmp_path.stat().st_ino in synced


def test_one_run_holds_a_prefix(tmp_path):
    first, second, other = (Outputs(tmp_path / "new" / name, ["a"]) for name in "oop")
    with first.claimed(), other.claimed():
        for _ in range(2):  # a refused run leaves the lock as it is
            with pytest.raises(SlsgwasError, match="Another run"), second.claimed():
                pass
    with second.claimed():
        pass
    assert not list(tmp_path.iterdir())


def test_a_file_system_without_locks_stops_nothing(tmp_path, monkeypatch):
    def flock(*arguments):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", flock)
    with Outputs(tmp_path / "o", ["a", "b"]).claimed():
        staged(tmp_path, "new").publish()
    assert contents(tmp_path) == {"o.a": "new", "o.b": "new"}
