"""A real Dask cluster of two worker processes, on loopback."""

import os
import signal
import socket
import ssl
import time
from contextlib import closing, nullcontext
from pathlib import Path
from threading import Timer
from typing import NamedTuple

import psutil
import pytest
import remote_tasks
from support import random_genotypes, write_fileset

from slsgwas import api
from slsgwas.data import genotypes
from slsgwas.data.chromosomes import Chromosomes
from slsgwas.io.plink import read_filesets
from slsgwas.kernels.primitives import variant
from slsgwas.runtime import cluster, private, remote
from slsgwas.runtime.budget import MB
from slsgwas.runtime.cluster import Cluster
from slsgwas.runtime.context import Context
from slsgwas.runtime.pool import Pool


class Running(NamedTuple):
    executor: Cluster
    workers: list[psutil.Process]
    address: str
    keys: Path

    def flags(self, keys=None):
        certificate, key = ((keys or self.keys) / f for f in (private.CERTIFICATE, private.KEY))
        files = ["--tls-ca-file", certificate, "--tls-cert", certificate, "--tls-key", key]
        return ["--scheduler", self.address, *files]

    def run(self, task, shared=None):
        return Pool(self.executor).over_blocks(task, shared, range(8), "Testing")


def start(workers):
    return Cluster(api.Run(cluster="local"), workers, 3000 * MB, variant(), None)


@pytest.fixture(scope="module")
def started():
    with closing(start(2)) as executor:
        pids, deadline = set(), time.monotonic() + 120
        while len(pids) < 2 and time.monotonic() < deadline:
            found = Pool(executor).over_blocks(remote_tasks.describe, None, range(8), "Testing")
            pids |= {each["pid"] for each in found}
        workers = list(map(psutil.Process, pids))
        words = workers[0].cmdline()
        at = words.index("--folder")
        running = Running(executor, workers, words[at - 1], Path(words[at + 1]))
        yield running
    assert not running.keys.exists()
    assert not any(worker.is_running() for worker in workers)


@pytest.fixture
def running(started, monkeypatch):
    monkeypatch.setattr(started.executor, "_failure", None)  # a failure is otherwise final
    monkeypatch.setattr(genotypes, "SLICE_BYTES", 1)
    return started


@pytest.mark.parametrize(
    "name", ["qc", "screen", "network", "fit", "stability", "pathways", "study"]
)
def test_workers_give_the_tables_of_threads(name, running, commands, tables, tmp_path):
    expected = tables([*commands[name], "--threads", 2], tmp_path / "threads")
    assert tables([*commands[name], *running.flags()], tmp_path / "dask") == expected != {}
    assert "workers 2, threads 2" in (tmp_path / "dask.log").read_text()


def test_workers_keep_to_the_budget_and_the_drivers_kernels(running, monkeypatch):
    monkeypatch.setattr(running.executor, "_kernel", "portable")
    for found in running.run(remote_tasks.describe, "new"):
        assert (found["kernel"], found["threads"]) == ("portable", {1})
    assert running.executor.memory == 1000 * MB  # a third each, with the driver


def test_a_tasks_error_arrives_as_it_is(running):
    with pytest.raises(api.InputError, match=r"^Cause\.\nFix\.$"):
        running.run(remote_tasks.refuse, "Cause.\nFix.")


def test_other_versions_are_refused(running, monkeypatch):
    monkeypatch.setattr(remote, "versions", lambda: "slsgwas 0.0")
    with pytest.raises(
        api.SlsgwasError, match=r"worker on .* numpy .*\nThis command has slsgwas 0"
    ):
        running.run(remote_tasks.describe, "other")


def test_a_kernel_that_a_worker_lacks_is_refused(running, monkeypatch):
    monkeypatch.setattr(running.executor, "_kernel", "future")
    with pytest.raises(api.UsageError, match="Run again with SLSGWAS_KERNELS="):
        running.run(remote_tasks.describe, "future")


def test_a_bed_that_workers_cannot_see_is_named(running, tmp_path):

    prefix = write_fileset(tmp_path / "in", random_genotypes(20, 200))
    fileset = read_filesets([str(prefix)], Chromosomes(22), Context())
    (tmp_path / "in.bed").unlink()
    with pytest.raises(api.InputError, match=r"cannot read .*in\.bed"):
        fileset.genotypes.counts(Pool(running.executor))


def test_each_process_has_one_port_on_loopback_and_the_keys_are_private(running):
    for process in [psutil.Process(), *running.workers]:
        ports = [c.laddr for c in process.net_connections() if c.status == psutil.CONN_LISTEN]
        assert [port.ip for port in ports] == ["127.0.0.1"]
        assert "PRIVATE KEY" not in str([process.cmdline(), process.environ()])
    for path in [running.keys, running.keys / private.KEY]:
        assert path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("has_keys", [True, False])
def test_only_a_client_with_the_keys_is_greeted(running, has_keys):
    context = ssl.create_default_context(cafile=running.keys / private.CERTIFICATE)
    if has_keys:
        context.load_cert_chain(running.keys / private.CERTIFICATE, running.keys / private.KEY)
    for process in [psutil.Process(), *running.workers]:
        (port,) = (c.laddr for c in process.net_connections() if c.status == psutil.CONN_LISTEN)
        with (
            nullcontext() if has_keys else pytest.raises((ssl.SSLError, ConnectionError, EOFError)),
            socket.create_connection(port, timeout=30) as plain,
            context.wrap_socket(plain, server_hostname="dask-internal") as secure,
        ):
            if not secure.recv(1):
                raise EOFError


@pytest.mark.parametrize("keys", ["none", "others"])
def test_a_command_without_the_keys_is_refused(
    keys, running, commands, tables, tmp_path, monkeypatch
):
    monkeypatch.setattr(cluster, "SECONDS_TO_CONNECT", 0.3)
    with private.folder_of_keys(tmp_path / "keys", clear=False) as others:
        plain = ["--scheduler", running.address.replace("tls", "tcp")]
        flags = plain if keys == "none" else running.flags(others)
        with pytest.raises(api.InputError, match="Cannot join the Dask scheduler"):
            tables([*commands["qc"], *flags], tmp_path / "o")


def test_losing_a_worker_changes_nothing(running, commands, tables, tmp_path, monkeypatch):
    """Last of the tests that share the cluster. The victim made what the tasks share."""
    expected, spread, killed = tables(commands["fit"], tmp_path / "threads"), Cluster.spread, []

    def spread_and_kill(self, task, shared, items, done):
        if not killed and self._sent and self._sent[0] is shared:  # the fit's second round
            holders = self._client.who_has([self._sent[1]])[self._sent[1].key]
            killed.append(self._client.run(os.getpid, workers=holders[:1])[holders[0]])
            os.kill(killed[0], signal.SIGSTOP)  # so that tasks are waiting on it when it dies
            Timer(0.3, os.kill, (killed[0], signal.SIGKILL)).start()
        spread(self, task, shared, items, done)

    monkeypatch.setattr(Cluster, "spread", spread_and_kill)
    assert tables([*commands["fit"], *running.flags()], tmp_path / "dask") == expected
    assert killed


def test_losing_every_worker_ends_the_run():
    with closing(start(1)) as executor, pytest.raises(api.SlsgwasError, match="has ended"):
        Pool(executor).over_blocks(remote_tasks.die, None, range(2), "Testing")
