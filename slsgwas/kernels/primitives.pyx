"""The choice of vector instructions, and matrix columns as the primitives see them."""

import os

import numpy as np

from slsgwas.errors import UsageError


cdef extern from "primitives.h":
    const primitives *supported_primitives(int index)


cdef const primitives *chosen = NULL


cdef const primitives *simd() noexcept nogil:
    return chosen


def variants():
    """The kernel variants that this processor runs, slowest first."""
    names = []
    while supported_primitives(len(names)) != NULL:
        names.append(supported_primitives(len(names)).name.decode())
    return names


def variant():
    """The kernel variant in use."""
    return chosen.name.decode()


def use_variant(name):
    """Force a kernel variant. Call it only while no other thread runs a kernel."""
    global chosen
    if name not in variants():
        raise UsageError(
            f"This processor has no '{name}' kernels. "
            f"Unset SLSGWAS_KERNELS, or set it to one of: {', '.join(variants())}."
        )
    chosen = supported_primitives(variants().index(name))


use_variant(os.environ.get("SLSGWAS_KERNELS") or variants().pop())


def padded(n_samples):
    """The vector length that holds this many samples: whole chunks."""
    return max(n_samples + CHUNK - 1, CHUNK) // CHUNK * CHUNK


def aligned_zeros(shape, dtype):
    """An array that starts on a cache line, so that no vector load straddles two."""
    cdef int64_t size = np.dtype(dtype).itemsize
    for extent in shape:
        size *= extent
    memory = np.zeros(size + 64, np.uint8)
    cdef uint8_t[::1] view = memory
    cdef int64_t start = (64 - <uintptr_t>&view[0] % 64) % 64
    return memory[start : start + size].view(dtype).reshape(shape)


def row_addresses(matrix):
    """Where each row of a two-dimensional array starts."""
    steps = np.arange(len(matrix), dtype=np.uintp) * np.uintp(matrix.strides[0])
    return steps + np.uintp(matrix.ctypes.data)


cdef class Columns:
    """Predictors by address: packed calls or `dosages`, with a table of four each, or dense floats.

    `owner` keeps the memory alive.
    """

    def __init__(self, addresses, tables, int64_t length, owner, bint dosages=False):
        self.packed, self.dosages = tables is not None, dosages
        self.addresses = addresses
        self.count = len(addresses)
        self.tables = tables if self.packed else np.empty((self.count, 4), np.float32)
        self.length = length
        self.owner = owner

    cdef void dots(self, int64_t first, int64_t count, const float *vector, double *out) noexcept nogil:
        (chosen.dosage_dots if self.dosages else chosen.packed_dots if self.packed else chosen.dense_dots)(
            &self.addresses[first], &self.tables[first, 0], count, vector, self.length, out
        )

    cdef void add(self, int64_t first, int64_t count, const double *factors, float *vector) noexcept nogil:
        (chosen.dosage_add if self.dosages else chosen.packed_add if self.packed else chosen.dense_add)(
            &self.addresses[first], &self.tables[first, 0], count, factors, self.length, vector
        )

    def products(self, const float[:, ::1] vectors):
        """The product of each vector (rows of the result) with each column."""
        assert vectors.shape[1] == self.length
        result = np.empty((vectors.shape[0], self.count))
        cdef double[:, ::1] out = result
        cdef int64_t block, first, v
        with nogil:
            for block in range((self.count + 47) // 48):  # each block stays in cache
                first = 48 * block
                for v in range(vectors.shape[0]):
                    self.dots(first, min(48, self.count - first), &vectors[v, 0], &out[v, first])
        return result

    def combine(self, const double[:, ::1] factors):
        """For each row of factors, the sum of the columns times those factors."""
        assert factors.shape[1] == self.count
        result = aligned_zeros((factors.shape[0], self.length), np.float32)
        cdef float[:, ::1] out = result
        cdef int64_t v
        with nogil:
            for v in range(factors.shape[0]):
                self.add(0, self.count, &factors[v, 0], &out[v, 0])
        return result

    def dense(self):
        """The columns, as rows of floats."""
        result = aligned_zeros((self.count, self.length), np.float32)
        cdef float[:, ::1] out = result
        cdef double one = 1
        cdef int64_t j
        with nogil:
            for j in range(self.count):
                self.add(j, 1, &one, &out[j, 0])
        return result
