"""The bound on this process's memory. Nothing here imports NumPy.

What is in use is measured, so nothing has to be given back or accounted for. A stage asks how much
`room` is left or whether something `fits`, or says what it is going to `require`.
"""

import os
import resource
import sys
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple, Protocol

lazy import psutil  # type: ignore[import-untyped]

from slsgwas.errors import BudgetError
from slsgwas.runtime.budget import MB, return_freed_memory

UNLIMITED = 2**62
# Kept free for the small arrays that nobody announces: bytes, bytes a thread, and a share.
MARGIN, MARGIN_PER_THREAD, MARGIN_SHARE = 12 * MB, 6 * MB, 0.02
ADDRESSES_PER_THREAD = 34 * MB  # that BLAS reserves on first use, and hardly touches
LATE_IMPORTS = 128 * MB  # of SciPy, or of matplotlib
SECONDS_BETWEEN_LOOKS, SECONDS_TO_SETTLE = 0.002, 0.1
ADVICE = 1.2  # times the need of the step that is refused, since more steps follow
FEWER = "lower --threads or take fewer SNPs"


class Cache(Protocol):
    """Memory that only saves time."""

    def shed(self) -> None:
        """Let go of all that is not in use. Any thread may call this, at any time."""


class Limit(NamedTuple):
    free: int
    size: int
    name: str


@dataclass(eq=False)
class Bound:
    """One run's budget. `before` is what a calling program held already."""

    size: int
    before: int
    threads: int
    flag: str
    scratch: int = LATE_IMPORTS  # the most that a step on whole tables takes for a moment
    expected: int = 0  # the forecast for the whole run

    @cached_property
    def _ulimits(self) -> list[int]:
        return [resource.getrlimit(k)[0] for k in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]

    @cached_property
    def margin(self) -> int:
        return int(MARGIN + MARGIN_PER_THREAD * self.threads + MARGIN_SHARE * self.size)

    def tightest(self, wanted: float) -> Limit:
        """The limit that leaves least. Where that is ample for `wanted`, it may be understated."""
        (space, data), least = self._ulimits, self.size - peak()
        if space == data == resource.RLIM_INFINITY and least > max(self.size / 2, wanted):
            return Limit(least, self.size, self.flag)  # which spares the import of psutil
        now, blas = _usage(), ADDRESSES_PER_THREAD * self.threads
        limits = [
            Limit(self.size + self.before - now.rss, self.size, self.flag),
            Limit(space - now.vms - blas, space, "ulimit -v"),
            Limit(data - getattr(now, "data", 0) - blas, data, "ulimit -d"),
        ]
        return min(limit for limit in limits if 0 < limit.size < UNLIMITED * 2)


_bounds: list[Bound] = []  # several if Python threads run commands side by side
_caches: weakref.WeakSet[Cache] = weakref.WeakSet()
_lock = threading.RLock()
_whole_process, _next_look = False, 0.0


def count_whole_process() -> None:
    """Budgets cover the interpreter too. Otherwise they cover what a run adds to its caller."""
    global _whole_process
    _whole_process = True


@contextmanager
def bounded(size: int, threads: int, flag: str = "--memory") -> Iterator[None]:
    """Hold this process to a budget of `size` bytes."""
    before = 0 if _whole_process else _usage().rss
    _bounds.append(bound := Bound(min(size, UNLIMITED), before, threads, flag))
    try:
        yield
    finally:
        _bounds.remove(bound)


def expect(*, scratch: int = 0, whole_run: int = 0) -> None:
    """Say what steps on whole tables take for a moment, or what the run is likely to need."""
    for bound in _bounds[-1:]:
        bound.scratch, bound.expected = max(bound.scratch, scratch), max(bound.expected, whole_run)


def peak() -> int:
    """The most bytes that this process has held."""
    most = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return most if sys.platform == "darwin" else 1024 * most


def room(wanted: float = 0) -> int:
    """The bytes that can be taken now, without any cache giving way."""
    left = (bound.tightest(wanted + bound.margin).free - bound.margin for bound in _bounds[-1:])
    return max(min(left, default=UNLIMITED), 0)


def spare() -> int:
    """The room that would still leave enough for a step on whole tables."""
    return room() - sum(bound.scratch for bound in _bounds[-1:])


def fits(size: float) -> bool:
    """Whether `size` more bytes can be taken. The caches give way if they have to."""
    if size > room(size):
        _shed()
    return size <= room(size)


def require(size: float, what: str, way_out: str = FEWER) -> None:
    """Make room for `size` more bytes, or refuse with the budget that would do."""
    for bound in _bounds[-1:]:
        # Half of the margin is for this, so that all the room can be used without a refusal.
        wanted = size + bound.margin / 2
        for pause in (0, SECONDS_TO_SETTLE, None):  # in which other threads finish what they hold
            if (limit := bound.tightest(wanted)).free >= wanted:
                return
            if pause is not None:
                time.sleep(pause)
                _shed()
        used = limit.size - limit.free
        untouched = used - (_usage().rss - bound.before)  # counts against a ulimit only
        advised = max(ADVICE * (used + size + bound.margin), bound.expected + untouched)
        raise BudgetError(what, advised, limit.size, way_out, limit.name)


def watch() -> None:
    """Called often. Growth that nobody announced also empties the caches, or ends the run."""
    global _next_look
    if _bounds and (now := time.monotonic()) >= _next_look:
        _next_look = now + SECONDS_BETWEEN_LOOKS
        require(0, "This run")


def clear_the_way() -> None:
    """Empty the caches if a step on whole tables might not fit beside them."""
    if spare() <= 0:
        _shed()


def add_cache(cache: Cache) -> None:
    with _lock:
        _caches.add(cache)


def _usage() -> Any:
    return _process(os.getpid()).memory_info()


@cache
def _process(pid: int) -> Any:
    return psutil.Process(pid)


def _shed() -> None:
    with _lock:
        for each in list(_caches):
            each.shed()
        return_freed_memory()
