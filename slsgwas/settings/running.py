"""Where a command runs and writes."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from slsgwas.errors import UsageError
from slsgwas.settings.checks import File, check_choice, check_range, flag

QUEUES = ("slurm", "sge", "pbs", "lsf")
CLUSTERS = (*QUEUES, "local")

# What the text that goes into a job script may be, and how a message describes that.
_NAME = r"\w[\w.,:@/+-]*", "a name of letters, digits and . , : @ / + - _"
_JOB_TEXT = {
    "queue": _NAME,
    "account": _NAME,
    "interface": _NAME,
    "walltime": (r"\d{1,4}:[0-5]\d:[0-5]\d", "HOURS:MM:SS, such as 4:00:00"),
    "job_option": (r"-[ -~]+", "one line that starts with a dash, as in --job-option=--qos=long"),
}
_KEYS = ("tls_ca_file", "tls_cert", "tls_key")


@dataclass(frozen=True, kw_only=True)
class Run:
    """Where a run writes, and what it may use. Only `seed` can change a result."""

    out: File | None = None  # None writes nothing
    threads: int | None = None  # None takes the job's allocation
    memory: int | None = None  # MB; None takes the job's allocation
    seed: int = 1
    dry_run: bool = False  # the command raises DryRunFinished, which holds the estimate

    cluster: str | None = None  # where to start workers
    workers: int | None = None
    worker_threads: int | None = None
    worker_memory: int | None = None  # MB
    worker_wait: float = 3600  # seconds without any worker before the run gives up
    queue: str | None = None
    account: str | None = None
    walltime: str | None = None
    job_option: str | Sequence[str] = ()
    interface: str | None = None

    scheduler: str | None = None  # the address of a running cluster
    tls_ca_file: File | None = None
    tls_cert: File | None = None
    tls_key: File | None = None

    def __post_init__(self) -> None:
        for field in ("threads", "workers", "worker_threads"):
            check_range(self, field, 1, 1024, whole=True)
        for field in ("memory", "worker_memory"):
            check_range(self, field, 1, whole=True)
        check_range(self, "seed", 0, 2**63 - 1, whole=True)
        check_range(self, "worker_wait", 1)
        check_choice(self, "cluster", CLUSTERS)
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
        for fields, met, needed in [
            (("workers", "worker_threads", "worker_memory"), self.cluster, "--cluster"),
            (tuple(_JOB_TEXT), self.cluster in QUEUES, "--cluster slurm, sge, pbs or lsf"),
            (_KEYS, secure, "--scheduler tls://HOST:PORT"),
        ]:
            for field in fields:
                if getattr(self, field) and not met:
                    raise UsageError(f"{flag(field)} needs {needed}.")
        if secure and not (self.tls_ca_file and self.tls_cert):
            raise UsageError("A tls:// scheduler needs --tls-ca-file, --tls-cert and --tls-key.")
