"""Where tasks run."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Executor(Protocol):
    """Runs independent tasks. No result may depend on how many run at once."""

    workers: int

    def map(self, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """The task's result for each item, in the items' order."""


class Threads:
    """Runs short tasks, which release the GIL, on the calling thread and a pool."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._pool = ThreadPoolExecutor(max(workers - 1, 1), "slsgwas")

    def map(self, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """The task's result for each item, in order. An error or Ctrl-C drops waiting items."""
        waiting = iter(range(len(items)))
        results: dict[int, Result] = {}
        failed = threading.Event()

        def drain() -> None:
            try:
                while not failed.is_set() and (index := next(waiting, None)) is not None:
                    results[index] = task(items[index])
            except BaseException:
                failed.set()
                raise

        helpers = [self._pool.submit(drain) for _ in range(min(self.workers, len(items)) - 1)]
        try:
            drain()
        finally:
            # Cancelling helpers that never started lets a task call map without deadlock.
            errors = [helper.exception() for helper in helpers if not helper.cancel()]
        for error in filter(None, errors):
            raise error
        return [results[index] for index in range(len(items))]
