import hashlib
import json

import pytest

from slsgwas.analyses.frame import execute
from slsgwas.analyses.result import Result
from slsgwas.api import Filters
from slsgwas.runtime.run import Run


class Table(Result):
    pieces: object

    def files(self):
        return {"table": self.pieces}


def run(command, folder, pieces=(), reads=()):
    def work(context):
        context.note(f"A line from {command}.")
        context.counts["things"] = 3
        context.record["models"] = {"lasso": {}}
        return Table(pieces)

    settings = Run(out=folder / "o", threads=2, seed=7, overwrite=command == "first")
    execute(command, settings, None, [Filters()], ["table"], work, reads)


def test_the_record_keeps_earlier_commands(tmp_path):
    (tmp_path / "o.run.json").write_text("damaged")
    (tmp_path / "input").write_text("data")
    for command in ["first", "second", "third"]:
        run(command, tmp_path, reads=[tmp_path / "input"])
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
    def pieces():
        yield b"rows"
        raise failure

    with pytest.raises(failure):
        run("table", tmp_path, pieces())
    assert not list(tmp_path.iterdir())
