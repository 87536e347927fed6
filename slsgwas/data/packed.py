"""Packed genotypes as standardised predictors."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Literal

import numpy as np

from slsgwas.arrays import Bools, Bytes, Floats, Ints
from slsgwas.data.copies import Copies
from slsgwas.data.predictors import Form, Predictors, Scan
from slsgwas.kernels import packed
from slsgwas.kernels.primitives import Columns, aligned_zeros, padded
from slsgwas.runtime.pool import Pool
lazy from slsgwas.data.genotypes import Genotypes

CALLED = np.array([1, 0, 1, 1], np.float32)  # by PLINK's two-bit code


FINER = 128
FEW_MISSING = 0.02  # of the calls
MOST_COPIED = 2**29  # bytes of columns that are no longer in use
MOST_ADDED = 2**16  # columns whose integer sums cannot overflow

# The columns, the same as scans round them, or what the rounding of the first loses.
type Layer = Literal["values", "scan", "lost"]


def _transposed(index: Ints, height: int) -> Ints:
    """Where each index goes when its chunk of 256, filled `height` at a time, is transposed."""
    within = index % 256
    moved: Ints = index - within + within % height * (256 // height) + within // height
    return moved


class PackedPredictors(Predictors):
    """Genotypes with missing calls at the mean. Only columns in use are ever copied.

    Those copies hold the view's samples in the view's order, and scans use exact integers,
    so no result depends on the order of the samples in the file.
    """

    # Integer kernels see this many steps to a copy. Entry 1 of their tables is for a missing call.
    _byte_unit, _coarse_unit = 64, 8
    _blank_table = 64, 0, 64, 64

    def __init__(self, genotypes: Genotypes, pool: Pool, training: Bools | None = None) -> None:
        self.genotypes = genotypes
        self.n_samples, self.n_columns = genotypes.n_samples, genotypes.n_variants
        self.places, self.length = self._float_places(genotypes.samples), genotypes.length
        self.run_length = genotypes.slice_length
        called, total, squares = genotypes.moments(pool, training)
        size = self.n_samples if training is None else int(training.sum())
        # Centres are measured from one copy, so swapping the alleles changes only signs.
        middles = total / np.maximum(called, 1)
        self._centres = middles / genotypes.unit
        self.means: Floats = 1 + self._centres
        squares = np.maximum(squares - total * middles, 0)
        self.deviations: Floats = np.sqrt(squares / size) / genotypes.unit
        self._scales = np.divide(1, self.deviations, np.zeros(self.n_columns), where=squares > 0)
        self._tables = self._value_tables()

        # A second table has what a missing call lost to rounding.
        unit = self._byte_unit
        self._byte_tables, lost = self._rounded(unit)
        self._lost = np.rint(FINER * unit * lost).astype(np.int8)
        # Scans allow for their rounding, so with few missing calls they take the quicker unit.
        few = called.sum() >= (1 - FEW_MISSING) * size * self.n_columns
        self._scan_unit = self._coarse_unit if few else unit
        self._scan_tables, lost = self._rounded(self._scan_unit)
        self._slack = (abs(lost) * (size - called) * self._scales).astype(np.float32)
        places = self._integer_places(genotypes.samples.astype(np.int64))
        self._byte_places, self._sum_places = places
        self._dither = np.random.default_rng(0).random(self.n_samples, np.float32)

        self._length = padded(self.n_samples)
        self._fields = np.minimum(self._float_places(np.arange(self._length)), self.n_samples - 1)
        self.copy_bytes = self._length // genotypes.per_byte
        self._most_copied = min(pool.memory // 2, MOST_COPIED)

    @staticmethod
    def _whole_table(unit: int) -> tuple[int, ...]:
        return 2 * unit, 0, unit, 0

    def _rounded(self, unit: int) -> tuple[Bytes, Floats]:
        """Byte tables with this many steps to a copy, and the copies that a missing call loses."""
        rounded = np.rint(unit * self._centres)
        tables = np.tile(np.array(self._whole_table(unit), np.uint8), (self.n_columns, 1))
        tables[:, 1] = unit + rounded
        return tables, self._centres - rounded / unit

    @staticmethod
    def _float_places(samples: Ints) -> Ints:
        """The entry of a vector of floats that each sample of a row meets."""
        return _transposed(samples, 16)

    @staticmethod
    def _integer_places(samples: Ints) -> tuple[Ints, Ints]:
        """The same for the vectors of `byte_dots`, and for the sums of `byte_add`."""
        within = samples % 256
        in_sums = samples - within + 64 * (within % 4) + 16 * (within // 4 % 4) + within // 16
        return _transposed(samples, 4), in_sums

    def _value_tables(self) -> Floats:
        doses = np.array([1, 0, 0, -1])
        tables: Floats = (doses - self._centres[:, None]) * self._scales[:, None] * CALLED
        return tables.astype(np.float32)

    def _columns(
        self, addresses: Ints, tables: Floats, form: Form, length: int, owner: object
    ) -> Columns:
        if form != "values":
            tables = tables**2 if form == "squares" else np.tile(CALLED, (len(tables), 1))
        return Columns(addresses, tables, length, owner)

    @cached_property
    def _copies(self) -> Copies:
        return Copies(self.n_columns, self.copy_bytes, self._most_copied)

    def columns(self, ids: Ints) -> Columns:
        addresses, owner = self._copies.get(
            ids, partial(self.genotypes.repack, fields=self._fields)
        )
        return self._columns(
            addresses, self._tables.take(ids, axis=0), "values", self._length, owner
        )

    def scan(self, vectors: Sequence[Floats], pool: Pool) -> list[Scan]:
        """Vectors are rounded to bytes at random, so that the errors average out.

        By Hoeffding's inequality, an error passes the margin with probability below 1e-13.
        """
        count = len(vectors)
        spread = aligned_zeros((count, self.genotypes.length), np.int8)
        totals, steps = np.empty(count, np.int64), np.empty(count)
        for v, vector in enumerate(vectors):
            totals[v], steps[v] = packed.round_to_bytes(
                vector, self._dither, self._byte_places, spread[v]
            )
        products = self._scan(np.arange(self.n_columns), spread, totals, steps, 1, pool, "scan")
        return [
            Scan(products[v], 4 * step * self.n_samples**0.5, 127 * step, self._slack)
            for v, step in enumerate(steps.tolist())
        ]

    def multiply(self, vectors: Floats, ids: Ints, pool: Pool, digits: int = 2) -> Floats:
        spread = aligned_zeros((digits * len(vectors), self.length), np.int8)
        vectors = np.ascontiguousarray(vectors, np.float32)
        totals, steps = packed.to_digits(vectors, self._byte_places, spread)
        products = self._scan(ids, spread, totals, steps, digits, pool)
        if digits > 2:
            totals, steps = packed.to_digits(
                vectors, self._byte_places, first := spread[: len(vectors)]
            )
            products += self._scan(ids, first, totals, steps, 1, pool, "lost")
        return products

    def _layer(self, rows: Ints, layer: Layer) -> tuple[Bytes, Floats, Floats]:
        """Byte tables, centres and scales."""
        if layer != "lost":
            whole = self._scan_tables if layer == "scan" else self._byte_tables
            return whole.take(rows, 0), self._centres[rows], self._scales[rows]
        tables = np.tile(np.array(self._blank_table, np.uint8), (len(rows), 1))
        tables[:, 1] = self._byte_unit + self._lost[rows].astype(np.int16)
        return tables, np.zeros(len(rows)), self._scales[rows] / FINER

    def _scan(
        self,
        ids: Ints,
        spread: Ints,
        totals: Ints,
        steps: Floats,
        digits: int,
        pool: Pool,
        layer: Layer = "values",
    ) -> Floats:
        pool.require(4 * len(ids) * len(spread) // digits, f"A pass over {len(ids):,} SNPs")
        products = np.empty((len(spread) // digits, len(ids)), np.float32)

        def scan_run(run: slice) -> None:
            rows = ids[run]
            packed.scan(
                self.genotypes.addresses(rows),
                *self._layer(rows, layer),
                spread,
                totals,
                steps,
                products[:, run],
                self._scan_unit if layer == "scan" else self._byte_unit,
            )

        pool.map(scan_run, self.runs(len(ids)))
        return products

    def combine(self, factors: Floats, ids: Ints, pool: Pool, digits: int = 2) -> Floats:
        result = np.zeros((len(factors), self.n_samples), np.float32)
        for start in range(0, len(ids), MOST_ADDED):
            part = slice(start, start + MOST_ADDED)
            self._add(factors[:, part], ids[part], result, pool, digits, "values")
            if digits > 2:
                self._add(factors[:, part], ids[part], result, pool, 1, "lost")
        return result

    def _add(
        self, factors: Floats, ids: Ints, out: Floats, pool: Pool, digits: int, layer: Layer
    ) -> None:
        """Sums are exact integers, so it does not matter how the threads share the columns."""
        whole = np.empty((digits * len(factors), len(ids) + -len(ids) % 4), np.int8)
        tables, centres, scales = self._layer(ids, layer)
        scaled = np.multiply(factors, scales, dtype=np.float32, order="C")
        totals, steps = packed.to_digits(scaled, np.arange(len(ids)), whole)
        runs = self.runs(len(ids))
        waiting = iter(runs)

        def add_runs(_: int) -> Ints:
            sums: Ints = aligned_zeros((len(whole), self.length), np.int32)
            for run in waiting:
                rows = ids[run]
                packed.add_rows(
                    self.genotypes.addresses(rows),
                    tables[run],
                    whole,
                    run.start,
                    sums,
                    self._byte_unit,
                )
                pool.poll()
            return sums

        sums, *others = pool.map(add_runs, range(min(len(runs), pool.executor.workers)))
        for each in others:
            sums += each
        shifts = whole[:, : len(ids)] @ centres
        packed.from_digits(sums, self._sum_places, totals, shifts, steps, out, self._byte_unit)

    def streamed(self, rows: slice | Ints, form: Form = "values") -> Columns:
        addresses = self.genotypes.addresses(rows)
        return self._columns(addresses, self._tables[rows], form, self.length, self)

    def peaks(self, rows: slice) -> Floats:
        peaks: Floats = (1 + abs(self._centres[rows])) * self._scales[rows]
        return peaks
