"""Job scripts, and their cancelling, against stand-ins for a queue's programs.

tests/real_slurm.py runs them under Slurm itself.
"""

import os
import shlex
import signal
import subprocess
import time

import pytest
from support import COMMAND

from slsgwas import api
from slsgwas.runtime.budget import MB
from slsgwas.runtime.jobs import Size, queued_job

SIZE = Size(workers=1, threads=3, memory=2400 * MB)
DIRECTIVES = {
    "slurm": ["-p long", "-A lab", "--cpus-per-task=3", "--mem=3000M", "-t 2:30:00"],
    "sge": ["-q long", "-P lab", "-pe smp 3", "-l mem_free=1000M,h_vmem=1168M", "-l h_rt=2:30:00"],
    "pbs": ["-q long", "-A lab", "-l select=1:ncpus=3:mem=3000MB", "-l walltime=2:30:00"],
    "lsf": ["-q long", '-P "lab"', "-n 3", "-M 3145728", "-W 2:30"],
}


@pytest.mark.parametrize("kind", DIRECTIVES)
def test_a_script_asks_for_the_budget_and_keeps_text_as_text(kind, tmp_path):
    (folder := tmp_path / "it's $(touch ran) `touch ran` %s").mkdir()
    extra = "-x $(touch ran); touch ran"
    run = api.Run(cluster=kind, queue="long", account="lab", walltime="2:30:00", job_option=extra)
    script = queued_job(run, "tls://127.0.0.1:1", SIZE, folder, folder / "w.log").job_script()
    directives = [line.partition(" ")[2] for line in script.splitlines() if line.startswith("#")]
    assert {*DIRECTIVES[kind], extra} <= set(directives)

    *setup, worker = script.strip().splitlines()
    subprocess.run(
        ["bash"], input="\n".join([*setup, f"printf '%s\\n' {worker}"]).encode(), cwd=tmp_path
    )
    assert (folder / "w.log").read_text().splitlines()[-2:] == ["--folder", str(folder)]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "fields",
    [
        {"cluster": "slurm", "queue": "a\nb"},
        {"cluster": "slurm", "account": "$(id)"},
        {"cluster": "slurm", "interface": "lo; id"},
        {"cluster": "slurm", "walltime": "90"},
        {"cluster": "slurm", "job_option": ["-a\nid"]},
        {"cluster": "local", "queue": "long"},
        {"cluster": "local", "scheduler": "127.0.0.1:1"},
        {"workers": 2},
        {"scheduler": "localhost"},
        {"scheduler": "tls://127.0.0.1:1"},
        {"scheduler": "tcp://127.0.0.1:1", "tls_key": "key.pem"},
    ],
)
def test_wrong_flags_are_refused(fields):
    with pytest.raises(api.UsageError):
        api.Run(**fields)


class TestAQueueThatNeverStartsJobs:
    @pytest.fixture(autouse=True)
    def queue(self, tmp_path, monkeypatch, commands):
        self.jobs, self.out = tmp_path / "jobs", tmp_path / "out" / "o"
        self.programs = tmp_path / "bin"
        for folder in (self.jobs, self.programs, self.out.parent):
            folder.mkdir()
        jobs = shlex.quote(str(self.jobs))
        self.program("sbatch", f'cp "$1" {jobs}/$$ && echo Submitted batch job $$')
        self.program("scancel", f'rm {jobs}/"$1"')
        monkeypatch.setenv("PATH", f"{self.programs}{os.pathsep}{os.environ['PATH']}")
        loopback = "lo" if os.uname().sysname == "Linux" else "lo0"
        self.arguments = [*commands["study"], "--cluster", "slurm", "--interface", loopback]

    def program(self, name, body):
        (self.programs / name).write_text(f"#!/bin/sh\n{body}\n")
        (self.programs / name).chmod(0o700)

    def left_behind(self):
        return [*self.jobs.iterdir(), *self.out.parent.iterdir()]

    def test_waiting_has_an_end(self, tables):
        (self.out.parent / ".o.study.cluster-killed00").mkdir()
        with pytest.raises(api.SlsgwasError, match="No worker has come in 1 s"):
            tables([*self.arguments, "--worker-wait", 1], self.out)
        assert not self.left_behind()

    def test_a_refusal_gives_the_queues_reason(self, tables):
        self.program("sbatch", "echo invalid partition >&2; exit 1")
        with pytest.raises(api.SlsgwasError, match="refused a worker's job: invalid partition"):
            tables(self.arguments, self.out)
        assert not self.left_behind()

    @pytest.mark.parametrize("redirection", [">&2", ""])
    def test_lsfs_reason_is_kept(self, tables, redirection):
        self.program("bsub", f'grep -q "^#BSUB" && echo Bad queue name. {redirection}; exit 255')
        arguments = [word.replace("slurm", "lsf") for word in self.arguments]
        with pytest.raises(api.SlsgwasError, match=r"refused a worker's job: Bad queue name\.\n"):
            tables(arguments, self.out)

    def test_lsf_jobs_are_submitted_and_cancelled(self, tables):
        jobs = shlex.quote(str(self.jobs))
        self.program("bsub", f'cat >{jobs}/$$; echo 7 warnings >&2; echo "Job <$$> is submitted."')
        self.program("bkill", f'rm {jobs}/"$1"')
        arguments = [word.replace("slurm", "lsf") for word in self.arguments]
        with pytest.raises(api.SlsgwasError, match="No worker has come"):
            tables([*arguments, "--worker-wait", 1], self.out)
        assert not self.left_behind()

    def test_bad_input_submits_nothing(self, tables):
        self.program("scancel", "")
        with pytest.raises(api.SlsgwasError):
            tables(["fit", "--bfile", self.out, *self.arguments[-4:]], self.out)
        assert not self.left_behind()

    @pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
    def test_a_signal_cancels_the_jobs(self, number):
        command = [*COMMAND, *self.arguments, "--out", self.out, "--worker-wait", "60", "--quiet"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as driver:
            while len(scripts := list(self.jobs.iterdir())) < 2 and driver.poll() is None:
                time.sleep(0.01)
            assert not any("PRIVATE KEY" in script.read_text() for script in scripts)
            driver.send_signal(number)
            assert len(driver.communicate()[1].splitlines()) <= 2
        assert driver.returncode == 128 + number
        assert not self.left_behind()
