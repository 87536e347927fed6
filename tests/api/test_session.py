import hashlib
import json

import pytest
from threadpoolctl import threadpool_info

from slsgwas.api.session import open_session
from slsgwas.runtime.run import Run
from slsgwas.api import Filters


def session(command, folder, reads=()):
    run = Run(out=folder / "o", threads=2, seed=7)
    return open_session(command, run, None, settings=[Filters()], reads=reads, writes=[command])


def test_the_record_keeps_earlier_commands(tmp_path):
    (tmp_path / "o.run.json").write_text("damaged")
    (tmp_path / "input").write_text("data")
    for command in ["first", "second", "third"]:
        with session(command, tmp_path, [tmp_path / "input", None]) as current:
            current.context.note(f"A line from {command}.")
            current.context.counts["things"] = 3
            current.record["models"] = {"lasso": {}}
            current.outputs.text(command, "")
    record = json.loads((tmp_path / "o.run.json").read_text())
    assert [run["command"] for run in [record, *record["previous"]]] == ["third", "second", "first"]
    assert "previous" not in record["previous"][0]
    assert (record["seed"], record["threads"], record["settings"]["maf"]) == (7, 2, 0.05)
    assert (record["counts"], record["models"]) == ({"things": 3}, {"lasso": {}})
    assert record["inputs"][0]["sha256"] == hashlib.sha256(b"data").hexdigest()
    assert record["peak_memory_mb"] > 1 and "total" in record["seconds"]
    assert "A line from third." in (tmp_path / "o.log").read_text()


@pytest.mark.parametrize("failure", [MemoryError, KeyboardInterrupt])
def test_a_failure_leaves_nothing(tmp_path, failure):
    with pytest.raises(failure), session("table", tmp_path) as current:
        current.outputs.text("table", "rows")
        raise failure
    assert not list(tmp_path.iterdir())


def test_blas_has_one_thread(tmp_path):
    with session("table", tmp_path):
        assert all(p["num_threads"] == 1 for p in threadpool_info() if p["user_api"] == "blas")
