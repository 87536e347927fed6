"""Where a command runs and writes."""

import os
import re
from pathlib import Path
from typing import Literal

from slsgwas.errors import UsageError
from slsgwas.files import File
from slsgwas.options import Names, Settings, flag, option

# What the text that goes into a job script may be, and how a message describes that.
_NAME = r"\w[\w.,:@/+-]*", "a name of letters, digits and . , : @ / + - _"
_JOB_TEXT = {
    "queue": _NAME,
    "account": _NAME,
    "interface": _NAME,
    "walltime": (r"\d{1,4}:[0-5]\d:[0-5]\d", "HOURS:MM:SS, such as 4:00:00"),
    "job_option": (r"-[ -~]+", "one line that starts with a dash, as in --job-option=--qos=long"),
}


class Run(Settings):
    """Where a run writes, and what it may use. Only `seed` can change a result.

    Without `out`, nothing is written. With `dry_run`, a command raises `DryRunFinished`.
    """

    out: File | None = option(None, "PREFIX", "Start of the output files' names.")
    overwrite: bool = option(False, "", "Replace files of those names that slsgwas did not write.")
    threads: int | None = option(
        None, "N", "Cores to use.  [default: the job's cores, or at most 4 outside a job]", 1, 1024
    )
    memory: int | None = option(
        None, "MB", "Memory to use.  [default: 80% of the job's memory, or half the machine's]", 1
    )
    seed: int = option(1, "N", "Seed of every random choice.", 0, 2**63 - 1)
    dry_run: bool = option(
        False, "", "Check the inputs and estimate memory and time. Write nothing."
    )

    cluster: Literal["slurm", "sge", "pbs", "lsf", "local"] | None = option(
        None, "", "Start Dask workers in this queue, or here."
    )
    workers: int | None = option(
        None, "N", "Workers to start.  [default: 4 jobs, or locally one for each thread]", 1, 1024
    )
    worker_threads: int | None = option(
        None, "N", "Each worker's cores.  [default: 4, or locally a share of --threads]", 1, 1024
    )
    worker_memory: int | None = option(
        None, "MB", "Each worker's memory.  [default: --memory or 8000, or locally a share]", 1
    )
    worker_wait: float = option(3600, "SECONDS", "Give up after this long without a worker.", 1)
    queue: str | None = option(None, "NAME", "The workers' queue or partition.")
    account: str | None = option(None, "NAME", "The account or project to charge.")
    walltime: str | None = option(
        None, "H:MM:SS", "The time limit of each worker's job.  [default: 4:00:00]"
    )
    job_option: Names = option((), "TEXT", "Another directive, as in --job-option=--qos=long.")
    interface: str | None = option(None, "NAME", "The network that joins the nodes, such as ib0.")

    scheduler: str | None = option(
        None, "ADDRESS", "Join a running Dask cluster instead: tls://HOST:PORT."
    )
    tls_ca_file: File | None = option(None, "FILE", "The certificate authority of --scheduler.")
    tls_cert: File | None = option(None, "FILE", "Your certificate for it.")
    tls_key: File | None = option(None, "FILE", "Your private key, unless --tls-cert holds it.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.out is not None and os.fspath(self.out).rpartition(os.sep)[2] in ("", ".", ".."):
            example = Path(self.out) / "study"
            raise UsageError(f"--out takes a prefix for file names, such as {example}.")
        self._check_combination()
        for field, (pattern, rule) in _JOB_TEXT.items():
            for text in self.texts(field):
                if not re.fullmatch(pattern, text, re.ASCII):
                    raise UsageError(f"{flag(field)} takes {rule}, not {text!r}.")

    def texts(self, field: str) -> list[str]:
        """The values of a field that holds no text, one or several."""
        value = getattr(self, field)
        return [value] if isinstance(value, str) else list(value or ())

    def _check_combination(self) -> None:
        if self.cluster and self.scheduler is not None:
            raise UsageError("Give --cluster to start workers or --scheduler to join some.")
        if self.scheduler is not None and not re.fullmatch(
            r"((tcp|tls)://)?[^\s/]+:\d{1,5}", self.scheduler
        ):
            raise UsageError(f"--scheduler takes tls://HOST:PORT, not {self.scheduler!r}.")
        secure = (self.scheduler or "").startswith("tls://")
        self.require(self.cluster, "--cluster", "workers", "worker_threads", "worker_memory")
        queued = self.cluster not in (None, "local")
        self.require(queued, "--cluster slurm, sge, pbs or lsf", *_JOB_TEXT)
        self.require(secure, "--scheduler tls://HOST:PORT", "tls_ca_file", "tls_cert", "tls_key")
        if secure and not (self.tls_ca_file and self.tls_cert):
            raise UsageError("A tls:// scheduler needs --tls-ca-file, --tls-cert and --tls-key.")
