"""Finished work kept on disk, so that running a killed command again goes on from there."""

import os
import pickle
import re
import shutil
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

SECONDS_BETWEEN_SAVES = 2.0
WORK_PER_SAVE = 50  # saving takes at most about this small a part of the run


class Checkpoints:
    """Named values in a private folder. Only a run with the same `key` reads them back.

    Without a folder, nothing is kept.
    """

    def __init__(self, folder: Path | None = None, key: str = "") -> None:
        self._folder, self._key = folder, key
        self._unsaved: dict[str, Any] = {}
        self._lock = threading.Lock()
        self._due = time.monotonic() + SECONDS_BETWEEN_SAVES
        self.resumed = False

    def _is_private(self) -> bool:
        """Reading a pickle runs code, so nobody else may have been able to write it."""
        if self._folder is None or not os.path.lexists(self._folder):
            return False
        status = self._folder.lstat()
        return status.st_uid == os.getuid() and not status.st_mode & 0o077

    def _file(self, name: str) -> str:
        return f"{self._key}.{re.sub(r'[^\w=-]+', '_', name)}"

    def load(self, name: str) -> Any:
        """What an earlier run left under this name, or None."""
        if self._folder and self._is_private():
            # A damaged file only means that its work is done again.
            with suppress(Exception), (self._folder / self._file(name)).open("rb") as file:
                value = pickle.load(file)
                self.resumed = True
                return value
        return None

    def offer(self, name: str, value: Any) -> None:
        """Save a value, now or with a later offer. It may change only between offers."""
        if self._folder is None:
            return
        with self._lock:
            self._unsaved[name] = value
            if (start := time.monotonic()) >= self._due:
                with suppress(OSError):  # a full disk costs the checkpoint, not the run
                    self._save(self._folder)
                now = time.monotonic()
                self._due = now + max(SECONDS_BETWEEN_SAVES, WORK_PER_SAVE * (now - start))

    def _save(self, folder: Path) -> None:
        folder.mkdir(0o700, exist_ok=True)
        if not self._is_private():
            return
        for stale in folder.iterdir():
            if stale.stem != self._key:
                stale.unlink()
        while self._unsaved:
            name, value = self._unsaved.popitem()
            with (partial := folder / "partial").open("wb") as file:
                pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)
            partial.replace(folder / self._file(name))

    def release(self) -> None:
        """Let go of what was offered since the last save."""
        self._unsaved.clear()

    def clear(self) -> None:
        if self._folder and self._is_private():
            shutil.rmtree(self._folder, ignore_errors=True)
