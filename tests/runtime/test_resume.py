"""A command that is killed goes on from its checkpoint, and leaves nothing behind."""

import signal
import subprocess
import sys

import pytest

from slsgwas.runtime.threads import Threads

# Saves at every chance, and takes SIGKILL after the given number of calls of a method.
KILLED = """
import os, signal, sys
from slsgwas.cli.main import main
from slsgwas.io.output import Outputs
from slsgwas.runtime import checkpoints

checkpoints.SECONDS_BETWEEN_SAVES = checkpoints.WORK_PER_SAVE = 0
name, count, *arguments = sys.argv[1:]
owner = Outputs if name == "stage" else checkpoints.Checkpoints
method, calls = getattr(owner, name), []

def counted(self, *given):
    calls.append(method(self, *given))
    if len(calls) == int(count):
        os.kill(os.getpid(), signal.SIGKILL)

setattr(owner, name, counted)
main(arguments)
"""


def kill(arguments, out, after=("_save", "2")):
    command = [sys.executable, "-c", KILLED, *after, *arguments, "--out", out]
    assert subprocess.run(command, capture_output=True).returncode == -signal.SIGKILL
    assert {path.name[0] for path in out.parent.iterdir()} == {"."}


@pytest.fixture
def tasks(monkeypatch):
    """The number of tasks in each call that spreads some."""
    sizes, spread = [], Threads.spread

    def counted(self, task, shared, items, done):
        sizes.append(len(items))
        spread(self, task, shared, items, done)

    monkeypatch.setattr(Threads, "spread", counted)
    return sizes


@pytest.mark.parametrize("name", ["fit", "stability", "pathways", "study"])
def test_a_rerun_does_only_the_rest(name, commands, tables, tasks, tmp_path):
    kill(commands[name], tmp_path / "o")
    resumed, rest = tables(commands[name], tmp_path / "o"), sum(tasks)
    assert "checkpoint" in (tmp_path / "o.log").read_text()
    assert all(path.name.endswith(".slsgwas.json") for path in tmp_path.glob(".*"))
    assert resumed == tables(commands[name], tmp_path / "whole") != {}
    assert 0 < rest < sum(tasks) - rest


def test_other_settings_start_afresh(commands, tables, tmp_path):
    kill(commands["study"], tmp_path / "o")
    changed = [*commands["study"], "--rho", "0.1"]
    assert tables(changed, tmp_path / "o") == tables(changed, tmp_path / "whole")
    assert "checkpoint" not in (tmp_path / "o.log").read_text()
    assert all(path.name.endswith(".slsgwas.json") for path in tmp_path.glob(".*"))


def test_a_rerun_clears_half_written_outputs(commands, tables, tmp_path):
    kill(commands["qc"], tmp_path / "o", after=("stage", "1"))
    assert tables(commands["qc"], tmp_path / "o")
    assert all(path.name.endswith(".slsgwas.json") for path in tmp_path.glob(".*"))
