"""Check `--cluster slurm` and the manual's job scripts under a real Slurm.

    python tests/real_slurm.py

It needs Debian's slurm-wlm and root, and a host name that resolves to loopback. It starts a
one-node Slurm of its own in a temporary folder, and stops it at the end.
"""

import getpass
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
from support import COMMAND, ROOT, run_cli
from twins import Toy

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=256 RealMemory=1000000
PartitionName=main Nodes=ALL Default=YES State=UP
PartitionName=stalled Nodes=ALL State=DOWN
"""
CLUSTER = ["--cluster", "slurm", "--interface", "lo", "--workers", "2", "--worker-threads", "1"]


def output(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.2)
    return value


def jobs(state="all"):
    states = "pending,running,completing" if state == "all" else state
    return output("squeue", "--noheader", "--format=%i", f"--states={states}").split()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def slurm(folder):
    host = socket.gethostname().partition(".")[0]
    assert socket.gethostbyname(host).startswith("127."), "Slurm would listen beyond loopback"
    ports, user = (free_port(), free_port()), getpass.getuser()
    (folder / "slurm.conf").write_text(
        CONFIGURATION.format(host=host, ports=ports, user=user, folder=folder)
    )
    os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
    subprocess.run(["mungekey", "--create", "--keyfile", folder / "munge.key"], check=True)
    munge = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
    with ExitStack() as daemons:
        for command in [
            ["munged", "--foreground", f"--socket={folder}/munge.socket", *munge],
            ["slurmctld", "-D"],
            ["slurmd", "-D"],
        ]:
            log = daemons.enter_context((folder / f"{command[0]}.log").open("w"))
            daemon = daemons.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
            daemons.callback(daemon.terminate)
            until((folder / "munge.socket").exists, 20)
        until(lambda: "idle" in output("sinfo"), 60)
        daemons.callback(until, lambda: not jobs())
        daemons.callback(output, "scancel", "--me")
        yield


def tables(prefix):
    found = {file.suffixes[-2]: file.read_bytes() for file in Path().glob(f"{prefix}.*.tsv")}
    assert found
    return found


def assert_tidy():
    until(lambda: not jobs(), 60)
    assert not list(Path().glob(".*cluster*"))


def check_same_tables():
    fit = ["fit", "--bfile", "study", "--covar", "study.covar"]
    run_cli(*fit, "--out", "threads")
    run_cli(*fit, *CLUSTER, "--out", "queued")
    assert tables("queued") == tables("threads")


def check_a_lost_job_and_the_ports():
    study = ["study", "--replicates", "60"]
    run_cli(*study, "--out", "whole")
    with subprocess.Popen([*COMMAND, *study, *CLUSTER, "--out", "lost", "--quiet"]) as driver:
        until(lambda: list(Path().glob(".lost.study.checkpoint/*")))
        victim, _ = until(lambda: len(running := jobs("running")) == 2 and running)
        rows = output("scontrol", "listpids").splitlines()[1:]
        ours = [child.pid for child in psutil.Process().children()]  # the driver and Slurm
        pids = [*ours, *(int(row.split()[0]) for row in rows)]
        connections = [c for pid in pids for c in psutil.Process(pid).net_connections()]
        assert {c.laddr.ip for c in connections if c.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
        assert "PRIVATE KEY" not in output("scontrol", "write", "batch_script", victim, "-")
        assert driver.poll() is None
        subprocess.run(["scancel", victim], check=True)
    assert driver.returncode == 0
    assert tables("lost") == tables("whole")


def check_signals():
    for number, queue, state in [
        (signal.SIGINT, "stalled", "pending"),
        (signal.SIGTERM, "stalled", "pending"),
        (signal.SIGINT, "main", "running"),
    ]:
        with subprocess.Popen([*COMMAND, "study", *CLUSTER, "--queue", queue, "--quiet"]) as driver:
            until(lambda state=state: len(jobs(state)) == 2)
            driver.send_signal(number)
        assert driver.returncode == 128 + number
        assert_tidy()


def check_workers_end_after_a_killed_driver():
    with subprocess.Popen([*COMMAND, "study", *CLUSTER, "--out", "killed", "--quiet"]) as driver:
        until(lambda: list(Path().glob(".killed.study.checkpoint/*")))
        driver.kill()
    until(lambda: not jobs())
    assert "checkpoint" in run_cli("study", *CLUSTER, "--out", "killed").stdout


def check_messages():
    assert "nvalid partition" in run_cli("study", *CLUSTER, "--queue", "absent", code=1).stderr
    stalled = ["--queue", "stalled", "--worker-wait", "2"]
    assert "No worker has come" in run_cli("study", *CLUSTER, *stalled, code=1).stderr


def check_the_manuals_scripts():
    manual = (ROOT / "docs" / "clusters.md").read_text()
    scripts = re.findall(r"```sh\n(#!/bin/bash\n#SBATCH.*?)```", manual, re.DOTALL)
    assert scripts
    advice = run_cli("fit", "--bfile", "study", "--dry-run").stdout.rpartition("request: ")[2]
    for command, script in [(advice.split(), scripts[0]), *((["sbatch"], s) for s in scripts)]:
        Path("job.sh").write_text(script)
        subprocess.run([*command, "--wait", "--quiet", "job.sh"], check=True)
        assert tables("results") == tables("threads")
        print("   ", Path("results.log").read_text().splitlines()[2])
        for file in Path().glob("results.*"):
            file.unlink()


def main():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    os.environ["DASK_JOBQUEUE__SLURM__INTERFACE"] = "lo"
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o711)  # munged insists on it
        (work := folder / "a user's $work").mkdir()
        os.chdir(work)
        Toy(work / "study", 600, 3000, missing=0.01)
        with slurm(folder):
            for title, check in list(globals().items()):
                if title.startswith("check_"):
                    check()
                    assert_tidy()
                    print("ok:", title.removeprefix("check_").replace("_", " "), flush=True)


if __name__ == "__main__":
    main()
