"""Work that is pickled, split up, interrupted or resumed gives the same tables."""

import pickle
import threading
import weakref

import numpy as np
import pytest
from twins import Toy

from slsgwas import api
from slsgwas.analyses import frame
from slsgwas.data import genotypes
from slsgwas.runtime import checkpoints
from slsgwas.runtime.checkpoints import Checkpoints
from slsgwas.runtime.context import Context
from slsgwas.runtime.threads import Threads
from slsgwas.solver.cross_validation import CrossValidationPath

TUNING = api.Tuning(penalty="all", lambda2_grid="0.01,1", alpha=0.5, folds=3)


class Pickling(Threads):
    """Sends every task through pickle, as a cluster does, and notes what it sent."""

    slots = 3
    sent = b""

    def spread(self, task, shared, items, done):
        task, shared = pickle.loads(message := pickle.dumps((task, shared)))
        Pickling.sent += message
        for index, item in reversed(list(enumerate(items))):
            result = task(shared, pickle.loads(pickle.dumps(item)), Threads(1))
            done(index, pickle.loads(pickle.dumps(result)))


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    return Toy(tmp_path_factory.mktemp("toy") / "in", 400, 900, missing=0.02)


@pytest.mark.parametrize("screen_top", [None, 40])
def test_pickled_tasks_change_nothing_and_carry_no_genotypes(toy, screen_top, monkeypatch):
    inputs, filters = api.Inputs(bfile=toy.bfile, covar=toy.covar), api.Filters(mind=0.03)
    screening = api.Screening(screen_top=screen_top)
    expected = api.fit(inputs, filters, tuning=TUNING, screening=screening)
    monkeypatch.setattr(genotypes, "SLICE_BYTES", 1)
    monkeypatch.setattr(frame, "Threads", Pickling)
    found = api.fit(inputs, filters, tuning=TUNING, screening=screening)
    assert found.tuning.equals(expected.tuning)
    assert found.selected.equals(expected.selected)
    assert Pickling.sent
    assert toy.bfile.with_suffix(".bed").read_bytes()[3:103] not in Pickling.sent


class TestResume:
    @pytest.fixture(autouse=True)
    def count_updates(self, monkeypatch):
        """Saves at every chance, and interrupts the run once `self.updates` reaches `self.most`."""
        monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_SAVES", 0)
        monkeypatch.setattr(checkpoints, "WORK_PER_SAVE", 0)
        update = CrossValidationPath.update

        def counted(*arguments):
            self.updates += 1
            if self.updates == self.most:
                raise KeyboardInterrupt
            update(*arguments)

        monkeypatch.setattr(CrossValidationPath, "update", counted)

    def fit(self, bfile, out, most=None, seed=1):
        self.updates, self.most = 0, most
        run, screening = api.Run(out=out, seed=seed), api.Screening(screen_top="20,200")
        return api.fit(api.Inputs(bfile=bfile), tuning=TUNING, run=run, screening=screening)

    def interrupt(self, bfile, out, most):
        with pytest.raises(KeyboardInterrupt):
            self.fit(bfile, out, most)
        (folder,) = out.parent.glob(".*")
        return folder

    def test_a_rerun_goes_on_and_cleans_up(self, toy, tmp_path):
        expected, whole = self.fit(toy.bfile, None), self.updates
        assert self.interrupt(toy.bfile, tmp_path / "o", whole - 40).stat().st_mode & 0o77 == 0
        assert self.fit(toy.bfile, tmp_path / "o").tuning.equals(expected.tuning)
        assert self.updates < 50
        assert "checkpoint" in (tmp_path / "o.log").read_text()
        assert [path.name for path in tmp_path.glob(".*")] == [".o.slsgwas.json"]

    @pytest.mark.parametrize("change", ["seed", "input", "permissions", "damage"])
    def test_a_doubtful_checkpoint_is_not_used(self, change, tmp_path):
        bfile, seed = Toy(tmp_path / "in").bfile, 2 if change == "seed" else 1
        folder = self.interrupt(bfile, tmp_path / "o", 100)
        if change == "input":
            Toy(tmp_path / "in", seed=1)
        elif change == "permissions":
            folder.chmod(0o777)
        elif change == "damage":
            for file in folder.iterdir():
                file.write_bytes(file.read_bytes()[:-9])
        expected, whole = self.fit(bfile, None, seed=seed), self.updates
        assert self.fit(bfile, tmp_path / "o", seed=seed).tuning.equals(expected.tuning)
        assert self.updates == whole


def _square_below(limit, items, context):
    if max(items) >= limit:
        raise KeyboardInterrupt
    return [item * item + limit for item in items]


def test_finished_units_are_reused(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(checkpoints, "WORK_PER_SAVE", 0)
    first, second = (Context(checkpoints=Checkpoints(tmp_path / "c", "key")) for _ in "12")
    with pytest.raises(KeyboardInterrupt):
        first.distribute(_square_below, 5, range(8), "Testing", batch=2)
    found = second.distribute(_square_below, 100, range(8), "Testing", batch=3)
    assert np.subtract(found, np.arange(8) ** 2).tolist() == [5] * 4 + [100] * 4


def test_a_nested_map_keeps_no_data_while_the_other_threads_are_busy():
    threads, both_busy = Threads(2), threading.Barrier(2, timeout=60)

    def freed(_):
        both_busy.wait()
        items = [np.zeros(1), np.zeros(1)]
        watched = weakref.ref(items[0])
        threads.map(np.sum, items)
        del items
        gone = watched() is None
        both_busy.wait()
        return gone

    assert threads.map(freed, range(2)) == [True, True]
