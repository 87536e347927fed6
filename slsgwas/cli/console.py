"""The log on stdout and progress on stderr. No text is ever read as markup."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

lazy from rich import console, progress
lazy from rich.progress import Progress, TaskID

from slsgwas.runtime.context import Observer
from slsgwas.runtime.pool import Advance

SECONDS_BEFORE_BAR = 0.5
SECONDS_BETWEEN_LINES = 15.0


class Console(Observer):
    """Shows long work as bars on a terminal, and as occasional plain lines in a batch log."""

    def __init__(self, *, quiet: bool = False) -> None:
        self.quiet = quiet
        self._terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._lock = threading.Lock()
        self._bars: Progress | None = None

    def note(self, line: str) -> None:
        if not self.quiet:
            _write(sys.stdout, line)

    @contextmanager
    def progress(self, label: str, total: float) -> Iterator[Advance]:
        done = 0.0
        bar: TaskID | None = None
        due = time.monotonic() + (SECONDS_BEFORE_BAR if self._terminal else SECONDS_BETWEEN_LINES)

        def advance(amount: float) -> None:
            nonlocal done, bar, due
            with self._lock:
                done += amount
                if self.quiet or time.monotonic() < due or (bar is None and done >= total):
                    return
                if self._terminal:
                    bars = self._bars = self._bars or _start_bars()
                    if bar is None:
                        bar = bars.add_task(label, total=total)
                    bars.update(bar, completed=done)
                else:
                    due = time.monotonic() + SECONDS_BETWEEN_LINES
                    _write(sys.stderr, f"{label}: {done / total:.0%}")

        try:
            yield advance
        finally:
            with self._lock:
                if self._bars and bar is not None:
                    self._bars.remove_task(bar)
                if self._bars and not self._bars.tasks:
                    self._bars.stop()
                    self._bars = None


def _start_bars() -> Progress:
    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=console.Console(stderr=True, markup=False, emoji=False, highlight=False),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    )
    bars.start()
    return bars


def _write(stream: TextIO, line: str) -> None:
    """Write a line. A closed pipe or a narrow encoding does not end the run."""
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(line.encode(encoding, "backslashreplace").decode(encoding) + "\n")
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
