"""An executor that spreads tasks over a Dask cluster, which it joins or starts."""

import logging
import pickle
import queue
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import dask
from distributed import Client, Future, KilledWorker, SpecCluster
from distributed.client import FutureCancelledError
from distributed.comm.core import CommClosedError
from distributed.utils import get_ip_interface, silence_logging_cmgr

from slsgwas.errors import InputError, SlsgwasError, UsageError
from slsgwas.runtime import private, remote
from slsgwas.runtime.budget import MB, SHARE_OF_LIMIT
from slsgwas.runtime.jobs import LOOPBACK, Jobs, Size, job_class
from slsgwas.runtime.run import Run
from slsgwas.runtime.threads import Threads

QUEUED = Size(workers=4, threads=4, memory=8000 * MB)  # unless the flags say otherwise
SECONDS_TO_CONNECT = 10
SECONDS_TO_BOOT = 120  # from a job's start to its worker's arrival
SECONDS_TO_FETCH = 60
SECONDS_BETWEEN_LOOKS = 0.5
SETTINGS = {
    "distributed.admin.large-graph-warning-threshold": "1 PB",
    "distributed.scheduler.http.routes": [],
    "distributed.worker.profile.enabled": False,
}


def size_of(run: Run, threads: int, memory: int) -> Size:
    """The workers to start. Local ones share the run's budget with the driver."""
    if run.cluster == "local":
        workers = run.workers or max(threads // (run.worker_threads or 1), 1)
        default = Size(workers, max(threads // workers, 1), memory // (workers + 1))
    else:
        default = Size(QUEUED.workers, QUEUED.threads, memory if run.memory else QUEUED.memory)
        if run.interface:
            _check_interface(run.interface)
        if not shutil.which(program := job_class(str(run.cluster)).submit_command):
            raise SlsgwasError(
                f"--cluster {run.cluster} submits jobs with {program}, which is not on the PATH.\n"
                "Run this on a login node, or use --cluster local."
            )
    return Size(
        run.workers or default.workers,
        run.worker_threads or default.threads,
        (run.worker_memory or 0) * MB or default.memory,
    )


class Cluster(Threads):
    """`spread` runs on the workers, and `map` on this process's threads.

    Workers start with the first task, so bad input submits no job. `memory` is the budget that
    both they and this process can keep to.
    """

    def __init__(self, run: Run, threads: int, memory: int, kernel: str, stem: Path | None) -> None:
        """`stem` starts the name of a folder that the workers can see too."""
        super().__init__(threads)
        self._run, self._kernel, self._stem = run, kernel, stem
        self._size = size_of(run, threads, memory) if run.cluster else None
        self.memory, self.description = memory, f"the Dask scheduler at {run.scheduler}"
        if size := self._size:
            self.slots, self.memory = size.workers * size.threads, min(memory, size.memory)
            self.description = (
                f"{run.cluster}, workers {size.workers}, each with threads {size.threads} and "
                f"memory {size.memory // MB:,} MB"
            )
        self._cleanup, self._lock = ExitStack(), threading.Lock()
        self._client: Client | None = None
        self._jobs: Jobs | None = None
        self._sent: tuple[object, Future[Any]] | None = None
        self._last_seen = time.monotonic()
        self._last_arrival: float | None = None  # when the last job was seen to have begun
        self._ever_seen: set[str] = set()

    def join(self) -> None:
        """Connect to --scheduler, and take its workers' threads and memory as the budget."""
        run, security = self._run, None
        self._configure()
        if run.tls_ca_file and run.tls_cert:
            for file in filter(None, [run.tls_ca_file, run.tls_cert, run.tls_key]):
                Path(file).read_bytes()  # unlike ssl, its error names the file
            security = private.mutual_tls(run.tls_ca_file, run.tls_cert, run.tls_key)
        try:
            self._connect(str(run.scheduler), security)
        except OSError as error:
            raise InputError(
                f"Cannot join the Dask scheduler at {run.scheduler}: {error.__cause__ or error}\n"
                "Check the address. One under TLS takes tls://, with its own --tls-ca-file, "
                "--tls-cert and --tls-key."
            ) from None
        with self._explained():
            while not (workers := self._look()):
                time.sleep(SECONDS_BETWEEN_LOOKS)
        limits = [int(each["memory_limit"] * SHARE_OF_LIMIT) for each in workers]
        self.memory = min([self.memory, *filter(None, limits)])
        self.description += f", workers {len(workers)}, threads {self.slots} in all"

    def close(self) -> None:
        """Leave the cluster, or stop the one that was started and cancel its jobs."""
        self._sent = None
        self._cleanup.close()
        super().close()

    def spread[Shared, Item, Result](
        self,
        task: Callable[[Shared, Item, Threads], Result],
        shared: Shared,
        items: Sequence[Item],
        done: Callable[[int, Result], None],
    ) -> None:
        if not items:
            return
        with self._sharing_failure(), self._explained():
            client, parcel = self._send(shared)
            self._last_seen = time.monotonic()
            messages = [pickle.dumps((task, item), pickle.HIGHEST_PROTOCOL) for item in items]
            waiting = dict(
                enumerate(client.map(remote.run_task, messages, [parcel] * len(items), pure=False))
            )
            finished: queue.SimpleQueue[int] = queue.SimpleQueue()
            for index, future in waiting.items():
                future.add_done_callback(lambda _, index=index: finished.put(index))
            while waiting:
                self.poll()
                try:
                    index = finished.get(timeout=SECONDS_BETWEEN_LOOKS)
                    result = waiting[index].result(SECONDS_TO_FETCH)
                except queue.Empty:
                    self._look()
                except TimeoutError:  # its worker went with the result, and it runs again
                    waiting[index].add_done_callback(lambda _, index=index: finished.put(index))
                else:
                    self._last_seen = time.monotonic()
                    waiting.pop(index).release()
                    done(index, pickle.loads(result))

    def _send(self, shared: object) -> tuple[Client, Future[Any]]:
        """The parcel is a task's result, so the scheduler can make it again if it is lost."""
        with self._lock:
            if self._sent is None or self._sent[0] is not shared:
                data = pickle.dumps(shared, pickle.HIGHEST_PROTOCOL)
                client = self._client or self._start()
                limit = self._size.memory if self._size else self.memory
                arguments = data, remote.versions(), self._kernel, limit
                self._sent = shared, client.submit(remote.Parcel, *arguments, pure=False)
            assert self._client
            return self._client, self._sent[1]

    def _configure(self) -> None:
        self._cleanup.enter_context(dask.config.set(SETTINGS))
        self._cleanup.enter_context(silence_logging_cmgr(logging.CRITICAL + 1))

    def _connect(self, address: str, security: object) -> Client:
        client = Client(
            address, security=security, timeout=SECONDS_TO_CONNECT, set_as_default=False
        )
        self._cleanup.callback(client.close)
        self._client, self._last_seen = client, time.monotonic()
        return client

    def _start(self) -> Client:
        run, cleanup = self._run, self._cleanup
        assert self._size
        self._configure()
        if run.cluster == "local":
            stem, place = Path(tempfile.gettempdir(), "slsgwas-"), {"host": LOOPBACK}
        else:
            stem = self._stem or Path(".slsgwas.cluster-")
            interface = run.interface or dask.config.get(f"jobqueue.{run.cluster}.interface")
            place = {"interface": interface}
        folder = cleanup.enter_context(private.folder_of_keys(stem, clear=stem == self._stem))
        security = private.read_keys(folder)
        options = {"protocol": "tls", "port": 0, "security": security, "dashboard": False, **place}
        hub = SpecCluster(
            scheduler={"cls": private.ClosedScheduler, "options": options}, security=security
        )
        cleanup.callback(hub.close)
        client = self._connect(hub.scheduler_address, security)
        self._jobs = Jobs(run, hub.scheduler_address, self._size, folder)
        cleanup.callback(hub.sync, self._jobs.close)
        hub.sync(self._jobs.start)
        return client

    def _look(self) -> list[dict[str, Any]]:
        """The workers that can take tasks. Raises once there is no point in waiting for any."""
        assert self._client and self._client.scheduler
        known = self._client.sync(self._client.scheduler.identity, n_workers=-1)["workers"]
        workers = [each for each in known.values() if each["status"] != "paused"]
        now, jobs, size = time.monotonic(), self._jobs, self._size
        self._ever_seen |= set(known)
        if workers:
            self._last_seen = now
            self.slots = self.slots if size else sum(each["nthreads"] for each in workers)
            return workers
        log = jobs.last_words() if jobs else ""
        if jobs and size and jobs.all_began():
            self._last_arrival = self._last_arrival or now
            all_came = len(self._ever_seen) >= size.workers or jobs.all_exited()
            if all_came or now > self._last_arrival + SECONDS_TO_BOOT:
                raise SlsgwasError(
                    f"Every worker has ended.{log}\nRaise --walltime or --worker-memory, and run "
                    "the command again: it goes on from its checkpoint."
                )
        if now - self._last_seen > self._run.worker_wait:
            raise SlsgwasError(
                f"No worker has come in {self._run.worker_wait:g} s.{log}\nIf the queue is long, "
                "raise --worker-wait. Nodes must reach the scheduler (see --interface), and "
                "see the folders of the inputs and of --out."
            )
        return workers

    @contextmanager
    def _sharing_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._fail(error)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker:
            raise SlsgwasError(
                "One task ended several workers in a row, most likely for want of memory.\n"
                "Give the workers more memory or fewer threads."
            ) from None
        except FutureCancelledError, ConnectionError, CommClosedError:
            raise SlsgwasError(
                "The connection to the Dask scheduler was lost.\n"
                "Run the command again: it goes on from its checkpoint."
            ) from None
        except ImportError as error:
            raise SlsgwasError(
                f"The cluster lacks a module: {error}.\n"
                "Start its scheduler and workers from this environment."
            ) from None


def _check_interface(name: str) -> None:
    try:
        get_ip_interface(name)
    except ValueError as error:
        raise UsageError(f"--interface: {error}") from None
