"""How many threads and how much memory a run may use. Nothing here imports NumPy."""

import math
import os
import re
import resource
import threading
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
lazy import ctypes

from slsgwas.errors import BudgetError, SlsgwasError

MB = 2**20
THREADS_OUTSIDE_A_JOB = 4
SHARE_OF_LIMIT = 0.8
CGROUP_ROOT = Path("/sys/fs/cgroup")
CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")
# For each of --threads we start one and polars up to three, besides those it always starts.
THREADS_PER_THREAD, THREADS_OF_POLARS = 4, 3
STACK_BYTES, M_ARENA_MAX = 2 * MB, -8
# Freed pages go back at once. Otherwise they would stay for as long as polars is idle.
POLARS_ALLOCATOR = (
    "narenas:1,retain:false,background_thread:false,dirty_decay_ms:0,muzzy_decay_ms:0"
)
OLD_PROCESSOR = "Missing required CPU features"
_LEAST_LIMITS = [
    (resource.RLIMIT_AS, "ulimit -v", 480 * MB),
    (resource.RLIMIT_DATA, "ulimit -d", 200 * MB),
]

# Slurm, SGE, PBS Pro, Torque and LSF, most specific first.
_CORE_VARIABLES = (
    "SLURM_CPUS_PER_TASK",
    "SLURM_CPUS_ON_NODE",
    "NSLOTS",
    "NCPUS",
    "PBS_NUM_PPN",
    "LSB_DJOB_NUMPROC",
)
# Grid Engine, PBS and LSF. Where they set none of these, they set a cgroup or a resource limit.
_MEMORY_VARIABLES = ("SGE_HGR_m_mem_free", "PBS_RESC_MEM", "LSB_CG_MEMLIMIT")
_MEMORY_PER_SLOT = "SGE_HGR_h_vmem"
_BLAS_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def default_threads() -> int:
    """The job's cores, or at most four outside a job, within affinity and cgroup limits."""
    allocated = _variable(*_CORE_VARIABLES) or THREADS_OUTSIDE_A_JOB
    affinity = getattr(os, "sched_getaffinity", None)
    visible = len(affinity(0)) if affinity else os.cpu_count() or 1
    quotas = [*_cgroup("", "cpu.max"), *_cgroup("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min(allocated, visible, *(math.ceil(quota / period) for quota, period in quotas))


def default_memory() -> int:
    """Bytes: 80% of the lowest limit on this process, or else half of the machine's memory."""
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    cores = _variable(*_CORE_VARIABLES) or 1
    limits = [MB * (_variable("SLURM_MEM_PER_NODE") or _variable("SLURM_MEM_PER_CPU") * cores)]
    limits.append(_size(os.environ.get(_MEMORY_PER_SLOT, "")) * cores)
    limits += [_size(os.environ.get(name, "")) for name in _MEMORY_VARIABLES]
    for kind in (resource.RLIMIT_RSS, resource.RLIMIT_DATA, resource.RLIMIT_AS):
        limits.append(resource.getrlimit(kind)[0])
    for (limit,) in [*_cgroup("", "memory.max"), *_cgroup("memory", "memory.limit_in_bytes")]:
        limits.append(limit)
    binding = [limit for limit in limits if 0 < limit <= physical]
    return int(min(binding) * SHARE_OF_LIMIT) if binding else physical // 2


@cache
def usable_threads(wanted: int) -> int:
    """As many as the limits on processes allow, which only starting some can tell.

    polars hangs if the system refuses it a thread.
    """
    release, started = threading.Event(), list[threading.Thread]()
    try:
        with suppress(RuntimeError):
            while len(started) < THREADS_OF_POLARS + THREADS_PER_THREAD * wanted:
                (thread := threading.Thread(target=release.wait)).start()
                started.append(thread)
    finally:
        release.set()
    for thread in started:
        thread.join()
    if len(started) < (fewest := THREADS_OF_POLARS + THREADS_PER_THREAD):
        raise SlsgwasError(
            f"The system lets this run start {len(started)} threads, and it needs {fewest}.\n"
            "Raise ulimit -u, end some of your other processes, or run it as a batch job."
        )
    return (len(started) - THREADS_OF_POLARS) // THREADS_PER_THREAD


def limit_allocators() -> None:
    """Keep the address space small. Call it before any thread starts or polars is imported.

    By default, each thread reserves a stack and two heaps: over 100 MB in all.
    """
    _call_libc("mallopt", M_ARENA_MAX, 1)
    threading.stack_size(STACK_BYTES)
    inherited = os.environ.get("_RJEM_MALLOC_CONF")  # from any parent that imported polars
    os.environ["_RJEM_MALLOC_CONF"] = ",".join(filter(None, [inherited, POLARS_ALLOCATOR]))


def limit_libraries(threads: int) -> None:
    """Size the thread pools of polars and BLAS. It works only before they are imported."""
    for kind, name, fewest in _LEAST_LIMITS:
        if 0 < (limit := resource.getrlimit(kind)[0]) < fewest:
            raise BudgetError("Even a small run", fewest - 1, limit, "run it as a batch job", name)
    os.environ["POLARS_MAX_THREADS"] = str(usable_threads(threads))
    os.environ.update(dict.fromkeys([*_BLAS_VARIABLES, "POLARS_ASYNC_THREAD_COUNT"], "1"))
    # After this warning, polars would die of an illegal instruction.
    warnings.filterwarnings("error", OLD_PROCESSOR, RuntimeWarning)


def return_freed_memory() -> None:
    """Hand the gaps in the C heap back to the system."""
    _call_libc("malloc_trim", 0)


def _call_libc(name: str, *arguments: int) -> None:
    with suppress(AttributeError):  # only glibc has these, and only it needs them
        getattr(ctypes.CDLL(None), name)(*arguments)


def _variable(*names: str) -> int:
    """The first of these environment variables that holds a positive whole number, or 0."""
    values = (os.environ.get(name, "").strip() for name in names)
    return next((int(value) for value in values if value.isdecimal() and int(value)), 0)


def _size(text: str) -> int:
    """The bytes in a size such as 4.000G, 16gb, 1048576 or 0x40000000, or 0."""
    if re.fullmatch(r"0x[0-9a-f]+", text := text.strip().lower()):
        return int(text, 16)
    size = re.fullmatch(r"(\d+\.?\d*)([kmgt]?)b?", text)
    return int(float(size[1]) * 1024 ** " kmgt".index(size[2] or " ")) if size else 0


def _cgroup(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in the files, for our cgroup and each parent that sets a limit.

    The controller is "" for cgroup version 2.
    """
    group = Path()
    with suppress(OSError):
        for line in CGROUP_MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controller in controllers.split(","):
                group = Path(path.lstrip("/"))
    for level in [group, *group.parents]:
        folder = CGROUP_ROOT / controller / level
        with suppress(OSError, ValueError):  # no limit reads "max" or -1
            numbers = [int(word) for file in files for word in (folder / file).read_text().split()]
            if min(numbers) > 0:
                yield numbers
