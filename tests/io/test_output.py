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
    return {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}


def staged(folder, text, suffixes="ab"):
    outputs = Outputs(folder / "o", ["a", "b"])
    outputs.stage({suffix: [text.encode()] for suffix in suffixes}, Pool())
    return outputs


def test_tables_keep_ids_and_every_digit(tmp_path):
    table = pl.DataFrame({"ID": ['"a"', "02,3", "x", None], "P": [1e-300, 1 / 3, np.nan, None]})
    tables = {"whole": table, "sliced": tsv([table[:0], table[:1], table[1:]]), "empty": table[:0]}
    outputs = Outputs(tmp_path / "o", list(tables))
    outputs.stage(tables, Pool())
    outputs.publish()
    files = contents(tmp_path)
    expected = 'ID\tP\n"a"\t1e-300\n02,3\t0.3333333333333333\nx\tNA\nNA\tNA\n'
    assert files["o.whole"] == files["o.sliced"] == expected
    assert files["o.empty"] == "ID\tP\n"
    assert plain({"x": np.array([1.5, np.inf]), "n": np.int64(2), "p": Path("a")}) == {
        "x": [1.5, None],
        "n": 2,
        "p": "a",
    }


def test_nothing_changes_before_publishing(tmp_path):
    staged(tmp_path, "old").publish()
    staged(tmp_path, "new").discard()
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
    assert moments == [{}, {"o.a": "new"}]
    assert contents(tmp_path) == {"o.a": "new", "o.b": "new"}


def test_bad_targets_fail_at_once(tmp_path):
    (tmp_path / "input").write_text("data")
    (tmp_path / "link.a").symlink_to(tmp_path / "input")
    (tmp_path / "folder.a").mkdir()
    with pytest.raises(UsageError, match="would replace the input"):
        Outputs(tmp_path / "link", ["a"], [tmp_path / "input"])
    for prefix in ["absent/o", "input/o", "folder", "long" * 100]:
        with pytest.raises(SlsgwasError, match="--out"):
            Outputs(tmp_path / prefix, ["a"])


def test_an_unwritable_folder_fails_at_once(tmp_path):
    tmp_path.chmod(0o555)
    user = os.geteuid()
    os.seteuid(user or 65534)  # root may write anywhere
    try:
        with pytest.raises(SlsgwasError, match=r"Permission denied\.\nChoose an --out"):
            Outputs(tmp_path / "o", ["a"])
    finally:
        os.seteuid(user)
