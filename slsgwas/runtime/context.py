"""What every stage of a run shares: the budget, the log and the progress display."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from typing import TypeVar

from slsgwas.runtime.executor import Executor, Item, Result, Threads

Shared = TypeVar("Shared")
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
    log: list[str] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)

    def note(self, line: str) -> None:
        """Add a line to the log."""
        self.log.append(line)
        self.observer.note(line)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Add the time spent in the block to a named stage."""
        start = time.perf_counter()
        yield
        self.seconds[name] = self.seconds.get(name, 0) + time.perf_counter() - start

    def progress(self, label: str, total: float) -> AbstractContextManager[Advance]:
        """Show the progress of long work."""
        return self.observer.progress(label, total)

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
        label: str,
        batch: int = 1,
    ) -> list[Result]:
        """Run a command's large independent units of work, and return each one's result.

        `task` is a module-level function that takes up to `batch` items and a context that logs
        nothing. Its arguments and results can be pickled, and no result depends on the batching.
        """
        batches = [items[start : start + batch] for start in range(0, len(items), batch)]

        def run(part: Sequence[Item]) -> Sequence[Result]:
            silent = replace(self, observer=Observer(), log=[], counts={}, seconds={})
            return task(shared, part, silent)

        return [result for results in self.map(run, batches, label) for result in results]
