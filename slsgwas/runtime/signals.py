"""The signals that end a run."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# Schedulers and `ulimit -t` send the last three shortly before a time limit.
ENDING = (signal.SIGTERM, signal.SIGHUP, signal.SIGXCPU, signal.SIGUSR1, signal.SIGUSR2)
SIGNALLED = 128  # plus the signal's number is the exit code
SECONDS_TO_ANSWER, SECONDS_TO_CLEAN_UP = 10.0, 60.0


class Terminated(BaseException):
    """One of `ENDING`, raised so that staged outputs are removed on the way out."""


def end_on_signals() -> None:
    """Raise `Terminated` in the main thread, and exit outright if a library is stuck."""
    numbers = [each for each in ENDING if signal.getsignal(each) == signal.SIG_DFL]  # as nohup left
    if not numbers:
        return
    answered, (reader, writer) = threading.Event(), os.pipe()

    def terminate(number: int, frame: object) -> None:
        answered.set()
        raise Terminated(number)

    def watch() -> None:
        while (number := os.read(reader, 1)[0]) not in numbers:
            pass
        if answered.wait(SECONDS_TO_ANSWER):
            time.sleep(SECONDS_TO_CLEAN_UP)
        os._exit(SIGNALLED + number)

    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    for number in numbers:
        signal.signal(number, terminate)
    with suppress(RuntimeError):  # a run without threads is refused later, with the reason
        threading.Thread(target=watch, daemon=True).start()


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C and termination back until the block ends."""
    held: list[int] = []
    handlers = {}
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, *ENDING):
            if signal.getsignal(number) is not None:  # None: not Python's to restore
                handlers[number] = signal.signal(number, lambda caught, _: held.append(caught))
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for caught in held:
            signal.raise_signal(caught)
