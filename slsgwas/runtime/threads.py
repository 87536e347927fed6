"""The threads of one process."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NoReturn

from slsgwas.runtime import memory


class Threads:
    """Runs tasks that release the GIL on the calling thread and its helpers.

    No result may depend on how many run at once. A failure is final.
    """

    slots = 0  # tasks that other processes can run at once

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self.watch: Callable[[], None] = lambda: None  # raises if the run cannot go on
        self._pool = ThreadPoolExecutor(max(workers - 1, 1), "slsgwas")
        self._idle = threading.Semaphore(workers - 1)
        self._failure: BaseException | None = None

    def close(self) -> None:
        """End the helpers, even one whose start Ctrl-C interrupted."""
        self._pool.shutdown(cancel_futures=True)

    def poll(self) -> None:
        """Called often by long tasks. Raises once the run has failed or been interrupted."""
        if self._failure is not None:
            raise self._failure
        memory.watch()
        self.watch()

    def _fail(self, error: BaseException) -> NoReturn:
        """Only the main thread sees Ctrl-C. The others learn of it at their next poll."""
        self._failure = self._failure or error
        raise error

    def spread[Shared, Item, Result](
        self,
        task: Callable[[Shared, Item, Threads], Result],
        shared: Shared,
        items: Sequence[Item],
        done: Callable[[int, Result], None],
    ) -> None:
        """Run tasks wherever there is room, and call `done` with each one's index and result.

        The task, its arguments and its result can be pickled. It gets the threads of the
        process that runs it.
        """
        self.map(lambda index: done(index, task(shared, items[index], self)), range(len(items)))

    def map[Item, Result](
        self, task: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        """The task's result for each item, in the items' order, computed in this process."""
        waiting = iter(range(len(items)))
        results: list[Any] = [None] * len(items)

        def drain() -> None:
            try:
                for index in waiting:
                    self.poll()
                    results[index] = task(items[index])
            except BaseException as error:
                self._fail(error)

        try:
            # Only idle threads are asked. Work queued behind a long task would keep its data alive.
            helpers: list[Future[None]] = []
            while len(helpers) < len(items) - 1 and self._idle.acquire(blocking=False):
                helpers.append(self._pool.submit(drain))
                helpers[-1].add_done_callback(lambda _: self._idle.release())
            drain()
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
        except BaseException as error:
            self._fail(error)
        return results
