"""The part of a task that runs on a Dask worker. Importing it loads neither polars nor a kernel."""

import pickle
import platform
import threading
from functools import cache, cached_property
from importlib.metadata import version
from typing import Any

from distributed import get_worker
from threadpoolctl import threadpool_limits

from slsgwas import __version__
from slsgwas.errors import InputError, SlsgwasError, UsageError
from slsgwas.runtime import budget, memory
from slsgwas.runtime.threads import Threads
from slsgwas.runtime.transient import Transient
lazy from slsgwas.kernels import primitives
lazy from slsgwas.runtime.inputs import Unchanged

_OPENING = threading.Lock()


@cache
def versions() -> str:
    """The software that must be the same on all machines for their results to be."""
    python = ".".join(platform.python_version_tuple()[:2])
    libraries = (f"{name} {version(name)}" for name in ("numpy", "polars", "scipy"))
    return ", ".join([f"slsgwas {__version__}", f"Python {python}", *libraries])


class Parcel(Transient):
    """What many tasks share. Dask moves the bytes, and each worker unpickles them once."""

    def __init__(self, data: bytes, driver_versions: str, kernel: str, limit: int) -> None:
        self._data, self._versions, self._kernel = data, driver_versions, kernel
        self.limit = limit  # of a worker's memory

    @cached_property
    def contents(self) -> Any:
        worker = f"The worker on {platform.node()}"
        if versions() != self._versions:
            raise SlsgwasError(
                f"{worker} has {versions()}.\nThis command has {self._versions}.\n"
                "Start the workers from the same environment."
            )
        budget.limit_libraries(get_worker().state.nthreads)
        threadpool_limits(1, "blas")
        if self._kernel not in primitives.variants():
            raise UsageError(
                f"{worker} cannot run the {self._kernel} kernels that this machine chose.\n"
                f"Run again with SLSGWAS_KERNELS={primitives.variants()[-1]}."
            )
        primitives.use_variant(self._kernel)
        try:
            return pickle.loads(self._data)
        except OSError as error:
            raise InputError(
                f"{worker} cannot read {error.filename}: {error.strerror}.\n"
                "Keep the genotypes in a folder that every node has under the same path."
            ) from None


class _Slot(Threads):
    """One thread of a worker. Its task stops once nobody waits for the result."""

    def __init__(self) -> None:
        super().__init__(1)
        worker = get_worker()
        self._task = worker.state.tasks[worker.get_current_task()]

    def poll(self) -> None:
        if self._task.state == "cancelled":
            raise SlsgwasError("The task was cancelled.")
        super().poll()


def run_task(message: bytes, parcel: Parcel) -> bytes:
    """The pickled result of a pickled task and item."""
    memory.count_whole_process()
    with memory.bounded(parcel.limit, get_worker().state.nthreads, "--worker-memory"):
        with _OPENING:
            shared = parcel.contents
        task, item = pickle.loads(message)
        inputs = Unchanged()
        result = task(shared, item, _Slot())
        inputs.check()
        return pickle.dumps(result, pickle.HIGHEST_PROTOCOL)
