"""Workers as processes of this machine, or as jobs in a batch queue."""

import asyncio
import os
import shlex
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dask
lazy import dask_jobqueue

from slsgwas.errors import SlsgwasError
from slsgwas.files import is_file
from slsgwas.runtime.budget import MB, SHARE_OF_LIMIT
from slsgwas.runtime.memory import ADDRESSES_PER_THREAD
from slsgwas.runtime.run import Run

WORKER_MODULE = "slsgwas.runtime.worker"
PYTHON = [sys.executable, "-P"]  # -P imports nothing from the current folder
LOOPBACK = "127.0.0.1"
WALLTIME = "04:00:00"
ADDRESSES_OF_LIBRARIES = 400 * MB  # that are mapped, but never resident


def job_class(queue: str) -> Any:
    """dask-jobqueue's class for a queue. The first call must come from the main thread."""
    handler = signal.getsignal(signal.SIGINT)
    kind = getattr(dask_jobqueue, f"{queue.upper()}Cluster").job_cls
    # Importing it makes Ctrl-C exit with 0, as if the run had succeeded.
    if signal.getsignal(signal.SIGINT) is not handler:
        signal.signal(signal.SIGINT, handler)
    return kind


@dataclass(frozen=True)
class Size:
    """How many workers there are, and each one's budget."""

    workers: int
    threads: int
    memory: int  # bytes


class LocalJob:
    """A worker on loopback, with the methods of dask-jobqueue's jobs."""

    def __init__(self, address: str, size: Size, folder: Path, log: Path) -> None:
        self._command = [*PYTHON, "-m", WORKER_MODULE, address, "--folder", str(folder)]
        self._command += ["--nthreads", str(size.threads), "--host", LOOPBACK]
        self._log = log
        self.process: subprocess.Popen[bytes] | None = None

    async def start(self) -> None:
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                self._command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,  # Ctrl-C is for the driver, which then stops it
            )

    async def close(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()


def queued_job(run: Run, address: str, size: Size, folder: Path, log: Path) -> Any:
    """One worker's job. Dask's own jobqueue settings fill in what the flags leave open."""
    kind = str(run.cluster)
    if not str(folder).isprintable():
        raise SlsgwasError(f"A job script cannot hold {str(folder)!r}.\nChoose another --out.")

    def configured(name: str) -> Any:
        return dask.config.get(f"jobqueue.{kind}.{name}", None)

    megabytes = round(size.memory / SHARE_OF_LIMIT / MB)
    walltime = run.walltime or WALLTIME
    extra = [*(configured("job-extra-directives") or ()), *run.texts("job_option")]
    own: dict[str, Any] = {"project" if kind in ("sge", "lsf") else "account": run.account}
    # The script redirects its own output, since directives have no common way to quote a path.
    directives = ["-o /dev/null", *["-j oe"] * (kind == "pbs")]
    if kind == "slurm":
        own["job_mem"] = f"{megabytes}M"
    elif kind == "lsf":
        walltime = walltime.rpartition(":")[0]
    elif kind == "sge":
        # Both are for each slot, and h_vmem limits address space.
        space = megabytes + (ADDRESSES_OF_LIBRARIES + ADDRESSES_PER_THREAD * size.threads) // MB
        free, virtual = (-(-total // size.threads) for total in (megabytes, space))
        own["resource_spec"] = configured("resource-spec") or f"mem_free={free}M,h_vmem={virtual}M"
        directives.append("-S /bin/bash")
        if size.threads > 1 and not any(option.startswith("-pe ") for option in extra):
            directives.append(f"-pe smp {size.threads}")
    job = job_class(kind)(
        address,
        name=log.stem,
        job_name="slsgwas-worker",
        cores=size.threads,
        processes=1,
        memory=megabytes * MB,
        queue=run.queue,
        walltime=walltime,
        interface=run.interface,
        python=shlex.join(PYTHON),
        worker_command=WORKER_MODULE,
        worker_extra_args=["--folder", shlex.quote(str(folder))],
        job_extra_directives=[*directives, *extra],
        job_script_prologue=[
            f"exec >>{shlex.quote(str(log))} 2>&1",
            *(configured("job-script-prologue") or ()),
        ],
        **own,
    )
    if kind == "lsf" and job.use_stdin:
        # dask-jobqueue appends "< script 2> /dev/null", which then misses bsub's own reason.
        job.submit_command = f"{{ {job.submit_command} 2>&3; }} 3>&2 "
    return job


class Jobs:
    """The workers of one run. Its coroutines run on Dask's thread, which no signal interrupts."""

    def __init__(self, run: Run, address: str, size: Size, folder: Path) -> None:
        self._logs = [folder / f"worker-{number}.log" for number in range(size.workers)]
        self._jobs = [
            LocalJob(address, size, folder, log)
            if run.cluster == "local"
            else queued_job(run, address, size, folder, log)
            for log in self._logs
        ]
        self._submitting, self._closed = asyncio.Lock(), False

    async def start(self) -> None:
        await asyncio.shield(self._submit())  # a job can be cancelled only once its ID is known

    async def _submit(self) -> None:
        async with self._submitting:
            for job in self._jobs:
                if self._closed:
                    break
                try:
                    await job.start()
                except (RuntimeError, ValueError) as error:
                    printed, _, complaint = str(error).rpartition("stderr:")
                    reason = complaint.strip() or printed.rpartition("stdout:")[2].strip()
                    raise SlsgwasError(
                        f"The queue refused a worker's job: {reason}\nCheck --queue, --account, "
                        "--walltime, --worker-threads, --worker-memory and --job-option."
                    ) from None

    async def close(self) -> None:
        """Cancel every job, running or still in the queue."""
        self._closed = True
        async with self._submitting:
            for job in self._jobs:
                await job.close()

    def all_began(self) -> bool:
        return all(map(is_file, self._logs))

    def all_exited(self) -> bool:
        """Known only of local workers."""
        return all(
            isinstance(job, LocalJob) and job.process and job.process.poll() is not None
            for job in self._jobs
        )

    def last_words(self) -> str:
        """The end of the log that was written last."""
        logs = sorted(filter(is_file, self._logs), key=lambda log: log.stat().st_mtime)
        lines = logs[-1].read_text(errors="replace").splitlines()[-3:] if logs else []
        return "".join(f"\n  {line}" for line in ["A worker's log ends:", *lines] if lines)
