"""The log on stdout and progress on stderr. No text is ever read as markup."""

import io
import os
import re
import sys
import threading
import time
from collections.abc import Buffer, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

lazy from rich import console, progress
lazy from rich.progress import Progress, TaskID

from slsgwas.runtime.context import WIDTH, Observer
from slsgwas.runtime.pool import Advance

SECONDS_BEFORE_BAR, SECONDS_BETWEEN_FRAMES = 0.5, 0.1
SECONDS_BETWEEN_LINES = 15.0
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
SHORTEST_CLAUSE = 30  # that gets a line to itself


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
                    due = time.monotonic() + SECONDS_BETWEEN_FRAMES
                    bars.update(bar, completed=done, refresh=True)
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
        auto_refresh=False,  # which would take a thread
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    )
    bars.start()
    return bars


def fitted(text: str) -> str:
    """Text as plain lines of at most `WIDTH`, broken after a clause if possible.

    A longer word, such as a path, stays whole. Control characters are spelt out.
    """
    lines = []
    for line in CONTROL.sub(lambda found: ascii(found[0])[1:-1], text).expandtabs().split("\n"):
        indent = " " * (len(line) - len(line.lstrip(" ")) + 2)
        while len(line) > WIDTH and (gaps := [x.end() for x in re.finditer(r"\S(?= +\S)", line)]):
            inside = [gap for gap in gaps if gap <= WIDTH]
            clauses = [gap for gap in inside if gap > SHORTEST_CLAUSE and line[gap - 1] in ".,:;"]
            clauses = [gap for gap in clauses if line.count("(", 0, gap) <= line.count(")", 0, gap)]
            cut = (clauses or inside or gaps[:1])[-1]
            lines.append(line[:cut])
            line = indent + line[cut:].lstrip(" ")
        lines.append(line)
    return "\n".join(lines)


def _write(stream: TextIO, line: str) -> None:
    stream.write(fitted(line) + "\n")
    stream.flush()


class _Forgiving(io.FileIO):
    def write(self, data: Buffer, /) -> int:
        with suppress(OSError):
            if (written := super().write(data)) is not None:
                return written
        return memoryview(data).nbytes


def protect_streams() -> None:
    """A closed stream, a pipe without a reader or a narrow encoding does not end the run."""
    # A closed stream's number would go to the next file that is opened.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    for number, name in [(1, "stdout"), (2, "stderr")]:
        if (stream := getattr(sys, name)) is getattr(sys, f"__{name}__"):
            raw = io.BufferedWriter(_Forgiving(number, "w", closefd=False))
            encoding = stream and stream.encoding
            setattr(sys, name, io.TextIOWrapper(raw, encoding, "backslashreplace", None, True))
