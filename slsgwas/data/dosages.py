"""Dosages at a byte each, in steps of 0.01 copies, and their standardised predictors."""

from collections.abc import Iterator, Sequence

import numpy as np

from slsgwas.arrays import Bools, Bytes, Floats, Ints
from slsgwas.data.genotypes import Genotypes
from slsgwas.data.packed import PackedPredictors
from slsgwas.data.predictors import Form
from slsgwas.data.store import Block, Rows, owned
from slsgwas.kernels import dosages
from slsgwas.kernels.dosages import ABSENT, UNIT
from slsgwas.kernels.ld import DosagePlanes
from slsgwas.kernels.primitives import Columns, row_addresses
from slsgwas.kernels.scores import add_dosage_values
from slsgwas.runtime import memory
from slsgwas.runtime.pool import Pool

_CODES = np.arange(256, dtype=np.uint8).view(np.int8)
LONGEST_SLICE = 1024  # scoring takes a table of 256 values for each variant


class Dosages(Genotypes):
    """Rows of signed bytes, as `kernels.dosages` defines them.

    What needs whole genotypes, such as `counts` or a .bed, gets the nearest `hard_calls`.
    """

    per_byte, unit = 1, UNIT
    copies = np.where(_CODES == ABSENT, np.nan, (UNIT + _CODES.astype(np.int64)) / UNIT)
    _add_values = staticmethod(add_dosage_values)

    def __init__(self, blocks: Sequence[Block], n_samples: int) -> None:
        super().__init__(blocks, n_samples)
        self.slice_length = min(self.slice_length, LONGEST_SLICE)
        self._calls = Genotypes(NearestCalls(self._store, n_samples), n_samples)
        self._calls.slice_length = self.slice_length

    def hard_calls(self) -> Genotypes:
        return self._calls.select(samples=self.samples, variants=self.variants)

    def mask(self, group: Bools | None = None) -> Bytes:
        """A row with every bit set at the view's samples, or at a group of them."""
        mask = np.zeros(self.length, np.uint8)
        mask[self.samples if group is None else self.samples[group]] = 255
        return mask

    def counts(self, pool: Pool, groups: Sequence[Bools] | None = None) -> Ints:
        return self.hard_calls().counts(pool, groups)

    def count_by_sample(self, code: int, pool: Pool) -> Ints:
        return self.hard_calls().count_by_sample(code, pool)

    def bed_slices(self) -> Iterator[Bytes]:
        return self.hard_calls().bed_slices()

    def moments(self, pool: Pool, group: Bools | None = None) -> Floats:
        shared = self, self.mask(group).view(np.int8)
        parts = pool.over_blocks(_sums, shared, self.slices(), "Summing dosages")
        return np.concatenate([np.empty((0, 3)), *parts]).T

    def _gather(self, rows: Ints, samples: Ints, out: Bytes) -> None:
        dosages.gather(rows, samples, out)

    def _codes(self, rows: Bytes) -> Bytes:
        return rows[:, self.samples]

    def standardised(self, pool: Pool, training: Bools | None = None) -> DosagePredictors:
        return DosagePredictors(self, pool, training)

    def planes(self, variants: slice | Ints) -> DosagePlanes:  # type: ignore[override]
        return DosagePlanes(self.addresses(variants), self.mask().view(np.int8), self.n_samples)


def _sums(shared: tuple[Dosages, Ints], rows: slice) -> Ints:
    view, mask = shared
    return dosages.sums(view.addresses(rows), mask)


class NearestCalls:
    """Packed rows that are made from a store of dosages whenever they are asked for."""

    def __init__(self, store: Rows, n_samples: int) -> None:
        self._store, self._n_samples = store, n_samples
        self.n_rows, self.nbytes = store.n_rows, store.nbytes

    def addresses(self, rows: Ints) -> Ints:
        """As `Store.addresses`."""
        width = -(-self._n_samples // 256) * 64
        memory.require(len(rows) * width, "Reading the genotypes")
        window, step = np.empty((len(rows), width), np.uint8), 2**19 // width + 1
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            dosages.nearest_calls(self._store.addresses(rows[part]), self._n_samples, window[part])
        return owned(row_addresses(window), window)

    def check(self) -> None:
        """As `Store.check`."""
        self._store.check()


class DosagePredictors(PackedPredictors):
    """The same operations, with the tables and the order of samples that dosage rows need."""

    _byte_unit = _coarse_unit = UNIT
    _blank_table = 0, 0, 0, 0

    @staticmethod
    def _whole_table(unit: int) -> tuple[int, ...]:
        return 255, 0, 0, 0

    @staticmethod
    def _float_places(samples: Ints) -> Ints:
        return samples

    @staticmethod
    def _integer_places(samples: Ints) -> tuple[Ints, Ints]:
        within = samples % 64
        return samples, samples - within + 16 * (within % 4) + within // 4

    def _value_tables(self) -> Floats:
        tables = np.zeros((self.n_columns, 4), np.float32)
        tables[:, 0], tables[:, 1] = UNIT * self._centres, self._scales / UNIT
        return tables

    def _columns(
        self, addresses: Ints, tables: Floats, form: Form, length: int, owner: object
    ) -> Columns:
        if form == "squares":
            centres, scales, zeros, _ = tables.T
            tables = np.column_stack([centres, zeros, zeros, scales**2])
        elif form == "called":
            tables = np.tile(np.array([0, 0, 1, 0], np.float32), (len(tables), 1))
        return Columns(addresses, tables, length, owner, dosages=True)
