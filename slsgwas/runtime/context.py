"""What the stages of a run share: the pool, the seed, the log, the counts and the checkpoints."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from slsgwas.runtime.checkpoints import Checkpoints
from slsgwas.runtime.memory import clear_the_way
from slsgwas.runtime.pool import Advance, Pool, no_progress
from slsgwas.runtime.scratch import Scratch

WIDTH = 100  # the columns that a line on the terminal may take


class Observer:
    """Receives a run's log lines and progress. This base class shows nothing."""

    def note(self, line: str) -> None:
        """Show one line of the log."""

    def progress(self, label: str, total: float) -> AbstractContextManager[Advance]:
        """Give a function that any thread calls with the amount of work it has just done."""
        return no_progress(label, total)


class _Kept(NamedTuple):
    key: object
    value: Any
    log: list[str]


@dataclass
class Context:
    """One run's budget, and what it has logged, counted and timed so far."""

    pool: Pool = field(default_factory=Pool)
    seed: int = 1
    observer: Observer = field(default_factory=Observer)
    dry_run: bool = False
    checkpoints: Checkpoints = field(default_factory=Checkpoints)
    log: list[str] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    record: dict[str, Any] = field(default_factory=dict)  # run.json, to which a command adds keys
    memo: dict[str, _Kept] | None = None  # what the runs of several traits share
    scratch: Scratch = field(default_factory=Scratch)

    @property
    def memory(self) -> int:
        return self.pool.memory

    @property
    def silent(self) -> Context:
        """The same pool and seed, for work that is to leave no trace in the log."""
        return Context(self.pool.quiet, self.seed)

    def note(self, *lines: str) -> None:
        """Add lines to the log."""
        for line in lines:
            self.log.append(line)
            self.observer.note(line)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Add the time spent in the block to a named stage, less that of stages within it."""
        start, before = time.perf_counter(), sum(self.seconds.values())
        clear_the_way()
        yield
        clear_the_way()  # for the tables that are built between stages
        inner = 0 if name == "total" else sum(self.seconds.values()) - before
        self.seconds[name] = self.seconds.get(name, 0) + time.perf_counter() - start - inner

    def shared[T](self, name: str, compute: Callable[[], T], key: object = None) -> T:
        """What the last trait's run computed for an equal key, with its log lines, or else anew."""
        if self.memo is None:
            return compute()
        if name in self.memo and self.memo[name].key == key:
            self.note(*self.memo[name].log)
        else:
            self.memo.pop(name, None)  # first, to free its memory
            start = len(self.log)
            self.memo[name] = _Kept(key, compute(), self.log[start:])
        value: T = self.memo[name].value
        return value

    def distribute[Shared, Item, Result](
        self,
        task: Callable[[Shared, Sequence[Item], Context], Sequence[Result]],
        shared: Shared,
        items: Sequence[Item],
        label: str,
        batch: int = 1,
        name: str = "results",
    ) -> list[Result]:
        """As `Pool.distribute`, keeping finished results in a checkpoint of this name."""
        results: dict[int, Result] = self.checkpoints.load(name) or {}
        waiting = [index for index in range(len(items)) if index not in results]

        def keep(found: dict[int, Result]) -> None:
            results.update({waiting[index]: result for index, result in found.items()})
            self.checkpoints.offer(name, results)

        seeded = partial(_with_context, task, self.seed)
        self.pool.distribute(seeded, shared, [items[i] for i in waiting], label, batch, keep)
        return [results[index] for index in range(len(items))]


def _with_context[Shared, Item, Result](
    task: Callable[[Shared, Item, Context], Result],
    seed: int,
    shared: Shared,
    items: Item,
    pool: Pool,
) -> Result:
    return task(shared, items, Context(pool, seed))
