"""All that the numerical layers see of a run: a `map`, a progress callback and a memory budget."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

from slsgwas.runtime.memory import FEWER, fits, require, room
from slsgwas.runtime.threads import Threads

type Advance = Callable[[float], None]
type Progress = Callable[[str, float], AbstractContextManager[Advance]]


@contextmanager
def no_progress(label: str, total: float) -> Iterator[Advance]:
    """Yield a function that any thread calls with the amount of work it has just done."""
    yield lambda amount: None


@dataclass(frozen=True)
class Pool:
    """Where tasks run. The default is the calling thread alone, with no progress display."""

    executor: Threads = field(default_factory=lambda: Threads(1))
    memory: int = 2**33  # bytes in all, of which `room` are left
    progress: Progress = no_progress

    @property
    def quiet(self) -> Pool:
        """The same pool without a progress display."""
        return replace(self, progress=no_progress)

    def room(self) -> int:
        """The bytes that can still be taken. Let it decide batches, and never results."""
        return min(room(), self.memory)

    def fits(self, size: float) -> bool:
        """Whether `size` more bytes can be taken, once any caches have given way."""
        return size <= self.memory and fits(size)

    def require(self, size: float, what: str, way_out: str = FEWER) -> None:
        """Make room for `size` more bytes, or refuse: "`what` would need about … MB"."""
        require(size, what, way_out)

    def poll(self) -> None:
        """Raise if the run has failed or been interrupted."""
        self.executor.poll()

    def map[Item, Result](
        self, task: Callable[[Item], Result], items: Sequence[Item], label: str | None = None
    ) -> list[Result]:
        """Run short tasks on this process's threads, with progress if there is a label."""
        if label is None:
            return self.executor.map(task, items)
        with self.progress(label, len(items)) as advance:

            def counted(item: Item) -> Result:
                result = task(item)
                advance(1)
                return result

            return self.executor.map(counted, items)

    def distribute[Shared, Item, Result](
        self,
        task: Callable[[Shared, Sequence[Item], Pool], Sequence[Result]],
        shared: Shared,
        items: Sequence[Item],
        label: str,
        batch: int = 1,
        done: Callable[[dict[int, Result]], None] = lambda results: None,
    ) -> list[Result]:
        """Run independent units of work, here or on a cluster, and return each one's result.

        `task` is a module-level function that takes up to `batch` items. Its arguments and results
        can be pickled, and no result depends on the batching. `done` sees one batch's results
        at a time, by index, and may raise.
        """
        if self.executor.slots:
            batch = min(batch, max(-(-len(items) // self.executor.slots), 1))
        results: dict[int, Result] = {}
        lock = threading.Lock()
        with self.progress(label, len(items)) as advance:

            def collect(number: int, found: Sequence[Result]) -> None:
                with lock:
                    results.update(new := dict(enumerate(found, number * batch)))
                    done(new)
                advance(len(found))

            parts = [items[start : start + batch] for start in range(0, len(items), batch)]
            self.executor.spread(partial(_with_pool, task, self.memory), shared, parts, collect)
        return [results[index] for index in range(len(items))]

    def over_blocks[Shared, Item, Result](
        self,
        task: Callable[[Shared, Item], Result],
        shared: Shared,
        blocks: Sequence[Item],
        label: str,
        done: Callable[[dict[int, Result]], None] = lambda results: None,
    ) -> list[Result]:
        """As `distribute`, for the short tasks of a pass over blocks of SNPs."""
        if len(blocks) == 1:  # not worth sending anywhere
            done({0: (result := task(shared, blocks[0]))})
            return [result]
        batch = len(blocks) // (8 * self.executor.slots) + 1 if self.executor.slots else 1
        return self.distribute(partial(_each, task), shared, blocks, label, batch, done)


def _with_pool[Shared, Item, Result](
    task: Callable[[Shared, Item, Pool], Result],
    memory: int,
    shared: Shared,
    items: Item,
    threads: Threads,
) -> Result:
    return task(shared, items, Pool(threads, memory))


def _each[Shared, Item, Result](
    task: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item], _: Pool
) -> list[Result]:
    return [task(shared, item) for item in items]
