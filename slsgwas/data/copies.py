"""Copies of the columns in use, kept for as long as there is room."""

import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from slsgwas.arrays import Bytes, Ints
from slsgwas.data.predictors import WORK_PER_COLUMN
from slsgwas.kernels.primitives import row_addresses
from slsgwas.runtime import memory

BATCH_BYTES = 2**20  # one column in use keeps its whole batch
FEW_BYTES = 2**23  # are copied sooner in one go than on demand


@dataclass(eq=False)
class _Batch:
    ids: Ints
    rows: Bytes


class Copies:
    """Up to about `most` bytes of columns, of `width` bytes each, beyond those in use."""

    def __init__(self, n_columns: int, width: int, most: int) -> None:
        self._width, self._most, self._added = width, most, 0
        self._addresses = np.zeros(n_columns, np.uintp)
        self._owners = np.full(n_columns, None)
        self._batches: list[_Batch] = []
        self._lock = threading.RLock()
        self._all_at_once = n_columns * width < min(FEW_BYTES, most, memory.spare() / 4)
        memory.add_cache(self)

    def get(self, ids: Ints, copy: Callable[[Ints], Bytes]) -> tuple[Ints, object]:
        """Each column's address, and what keeps them there. `copy` makes the absent ones."""
        if self._all_at_once:
            self._all_at_once = False
            self.get(np.arange(len(self._addresses)), copy)
        addresses, owners = self._held(ids)
        if not (absent := len(ids) - np.count_nonzero(addresses)):
            return addresses, owners
        working = len(ids) * WORK_PER_COLUMN
        if self._added > self._most or absent * self._width + working > memory.room():
            del owners  # their batches hold other columns too
            self.shed()
            addresses, owners = self._held(ids)
        new, step = np.flatnonzero(addresses == 0), max(BATCH_BYTES // self._width, 1)
        memory.require(len(new) * self._width, f"Working with {len(ids):,} SNPs at once")
        # Two threads may copy the same column at once. Either copy will do.
        for start in range(0, len(new), step):
            places = new[start : start + step]
            batch = _Batch(ids[places], copy(ids[places]))
            addresses[places], owners[places] = self._keep(batch), batch
            self._added += batch.rows.nbytes
        return addresses, owners

    def shed(self) -> None:
        with self._lock:
            earlier = [self._forget(self._batches.pop()) for _ in range(len(self._batches))]
            for in_use in filter(None, (batch() for batch in earlier)):
                self._keep(in_use)
            self._added = 0

    def _held(self, ids: Ints) -> tuple[Ints, NDArray[np.object_]]:
        with self._lock:
            return self._addresses[ids], self._owners[ids]

    def _keep(self, batch: _Batch) -> Ints:
        addresses: Ints = row_addresses(batch.rows)
        with self._lock:
            self._addresses[batch.ids], self._owners[batch.ids] = addresses, batch
            self._batches.append(batch)
        return addresses

    def _forget(self, batch: _Batch) -> weakref.ref[_Batch]:
        self._addresses[batch.ids], self._owners[batch.ids] = 0, None
        return weakref.ref(batch)
