"""What every stage of a run shares: the budget, the log and the progress display."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import partial

from slsgwas.runtime.checkpoints import Checkpoints
from slsgwas.runtime.executor import Executor, Item, Result, Shared, Threads

Advance = Callable[[float], None]


class Observer:
    """Receives a run's log lines and progress. This base class shows nothing."""

    def note(self, line: str) -> None:
        """Show one line of the log."""

    @contextmanager
    def progress(self, label: str, total: float) -> Iterator[Advance]:
        """Yield a function that any thread calls with the amount of work it has just done."""
        yield lambda amount: None


@dataclass
class Context:
    """One run's budget, and what it has logged, counted and timed so far."""

    executor: Executor = field(default_factory=lambda: Threads(1))
    memory: int = 2**33  # bytes
    seed: int = 1
    observer: Observer = field(default_factory=Observer)
    checkpoints: Checkpoints = field(default_factory=Checkpoints)
    log: list[str] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    before_stage: Callable[[str], None] = lambda name: None  # a dry run ends here

    def note(self, line: str) -> None:
        """Add a line to the log."""
        self.log.append(line)
        self.observer.note(line)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Add the time spent in the block to a named stage."""
        self.before_stage(name)
        start = time.perf_counter()
        yield
        self.seconds[name] = self.seconds.get(name, 0) + time.perf_counter() - start

    def progress(self, label: str | None, total: float) -> AbstractContextManager[Advance]:
        """Show the progress of long work, unless it has no label."""
        return (self.observer if label else Observer()).progress(label or "", total)

    def map(
        self, task: Callable[[Item], Result], items: Sequence[Item], label: str | None = None
    ) -> list[Result]:
        """Run short tasks in parallel, with a progress display if there is a label."""
        if label is None:
            return self.executor.map(task, items)
        with self.progress(label, len(items)) as advance:

            def counted(item: Item) -> Result:
                result = task(item)
                advance(1)
                return result

            return self.executor.map(counted, items)

    def distribute(
        self,
        task: Callable[[Shared, Sequence[Item], "Context"], Sequence[Result]],
        shared: Shared,
        items: Sequence[Item],
        label: str | None,
        batch: int = 1,
        *,
        keep: bool = True,
        check: Callable[[Result], None] = lambda result: None,
    ) -> list[Result]:
        """Run independent units of work, here or on a cluster, and return each one's result.

        `task` is a module-level function that takes up to `batch` items and a context that logs
        nothing. Its arguments and results can be pickled, and no result depends on the batching.
        With `keep`, results are checkpointed. `check` sees each as it comes, and may raise.
        """
        slot, earlier = self.checkpoints.take() if keep else (0, None)
        results: dict[int, Result] = earlier or {}
        waiting = [index for index in range(len(items)) if index not in results]
        if self.executor.slots:
            batch = min(batch, max(-(-len(waiting) // self.executor.slots), 1))
        batches = [waiting[start : start + batch] for start in range(0, len(waiting), batch)]
        lock = threading.Lock()
        with self.progress(label, len(waiting)) as advance:

            def done(index: int, found: Sequence[Result]) -> None:
                with lock:
                    results.update(zip(batches[index], found, strict=True))
                    for result in found:
                        check(result)
                    if keep:
                        self.checkpoints.offer(slot, results)
                advance(len(found))

            parts = [[items[index] for index in part] for part in batches]
            self.executor.spread(partial(_run, task, self.memory, self.seed), shared, parts, done)
        return [results[index] for index in range(len(items))]

    def over_blocks(
        self,
        task: Callable[[Shared, Item], Result],
        shared: Shared,
        blocks: Sequence[Item],
        label: str | None,
        check: Callable[[Result], None] = lambda result: None,
    ) -> list[Result]:
        """As `distribute`, for a pass over blocks of SNPs: short tasks that are not kept."""
        if len(blocks) == 1:  # not worth sending anywhere
            check(result := task(shared, blocks[0]))
            return [result]
        batch = len(blocks) // (8 * self.executor.slots) + 1 if self.executor.slots else 1
        each = partial(_each, task)
        return self.distribute(each, shared, blocks, label, batch, keep=False, check=check)


def _run(
    task: Callable[[Shared, Item, Context], Result],
    memory: int,
    seed: int,
    shared: Shared,
    items: Item,
    executor: Executor,
) -> Result:
    return task(shared, items, Context(executor, memory, seed))


def _each(
    task: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item], _: Context
) -> list[Result]:
    return [task(shared, item) for item in items]
