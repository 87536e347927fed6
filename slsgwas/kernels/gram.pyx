"""The loss's curvature within blocks of neighbouring columns."""

import numpy as np

from libc.string cimport memset

from slsgwas.kernels.memory cimport Memory
from slsgwas.kernels.primitives cimport simd

from slsgwas.kernels.primitives import aligned_zeros


cdef class Gram:
    """Diagonal blocks of X'WX, with the unpenalised terms projected out.

    W holds fixed reference `weights`, already divided by the number of samples. `whitening`
    turns the covariates into a basis that is orthonormal under W. Block b spans columns
    starts[b] to starts[b + 1]. Call `fill` for each block before use.
    """

    def __init__(self, Columns columns, Columns covariates, ids, starts, weights, double mean_weight, whitening):
        self.columns, self.covariates, self.ids = columns, covariates, ids
        self.starts, self.n_blocks = starts, len(starts) - 1
        self.weights, self.mean_weight, self.whitening = weights, mean_weight, whitening
        self.offsets = np.zeros(self.n_blocks + 1, np.int64)
        cdef int64_t b, size
        for b in range(self.n_blocks):
            size = self.starts[b + 1] - self.starts[b]
            self.offsets[b + 1] = self.offsets[b] + size * stride_of(size)
            self.widest = max(self.widest, size)
        self.entries = aligned_zeros((self.offsets[self.n_blocks] + 1,), np.float32)
        self.cross = np.zeros((len(ids), len(whitening)))

    def __reduce__(self):
        """The copy is a released one."""
        settings = self.ids, np.asarray(self.starts), np.asarray(self.weights), self.mean_weight
        contents = np.asarray(self.entries), np.asarray(self.cross)
        return Gram, (None, None, *settings, np.asarray(self.whitening)), contents

    def __setstate__(self, contents):
        np.asarray(self.entries)[:], np.asarray(self.cross)[:] = contents

    def release(self):
        """Let the columns' memory go. It then serves only as the `previous` of another."""
        self.columns = None

    cdef float *block(self, int64_t b) noexcept nogil:
        return &self.entries[self.offsets[b]]

    cdef void whiten(self, const float *vector, double factor, double *raw, double *out) noexcept nogil:
        """The products of a vector with the orthonormal basis; `raw` is scratch space."""
        cdef int64_t i, k
        self.covariates.dots(0, self.covariates.count, vector, raw)
        for i in range(self.whitening.shape[0]):
            out[i] = 0
            for k in range(self.covariates.count):
                out[i] += factor * self.whitening[i, k] * raw[k]

    def matrix(self, int64_t b):
        """Block b as an array."""
        cdef int64_t size = self.starts[b + 1] - self.starts[b]
        entries = np.asarray(self.entries[self.offsets[b] : self.offsets[b + 1]])
        return entries.reshape(size, stride_of(size))[:, :size]

    def fill(self, int64_t first_block, int64_t stop_block, Gram previous):
        """Compute some blocks. Entries that `previous` holds, for the same weights, are copied."""
        cdef const int64_t[::1] ids = self.ids, old_ids = self.ids if previous is None else previous.ids
        cdef Memory memory = Memory()
        cdef int64_t *known = memory.integers(self.widest)  # places in this block of the columns to copy
        cdef int64_t *source = memory.integers(self.widest)  # and their places in the old block
        cdef float *column = memory.floats(self.columns.length)
        cdef double *products = memory.doubles(self.widest + self.covariates.count)
        cdef int64_t b, old = 0, first, size, stride, n_known, i, j, k, next_known, old_first, old_size
        cdef int64_t rank = self.cross.shape[1], width
        cdef float *out
        cdef const float *old_row
        cdef double one = 1, value
        with nogil:
            for b in range(first_block, stop_block):
                first, size = self.starts[b], self.starts[b + 1] - self.starts[b]
                out, stride, n_known = self.block(b), stride_of(size), 0
                if previous is not None and size and old_ids.shape[0]:
                    while old + 1 < previous.n_blocks and old_ids[previous.starts[old + 1]] <= ids[first + size // 2]:
                        old += 1
                    old_first = previous.starts[old]
                    old_size = previous.starts[old + 1] - old_first
                    k = 0
                    for j in range(size):
                        while k < old_size and old_ids[old_first + k] < ids[first + j]:
                            k += 1
                        if k < old_size and old_ids[old_first + k] == ids[first + j]:
                            known[n_known], source[n_known] = j, k
                            n_known += 1
                    for j in range(n_known):
                        old_row = previous.block(old) + source[j] * stride_of(old_size)
                        for k in range(n_known):
                            out[known[j] * stride + known[k]] = old_row[source[k]]
                        for k in range(rank):
                            self.cross[first + known[j], k] = previous.cross[old_first + source[j], k]
                next_known = 0
                for j in range(size):
                    if next_known < n_known and known[next_known] == j:
                        next_known += 1
                        continue
                    memset(column, 0, self.columns.length * sizeof(float))
                    self.columns.add(first + j, 1, &one, column)
                    simd().multiply(column, &self.weights[0], self.columns.length, column)
                    self.whiten(column, 1, products, &self.cross[first + j, 0])
                    # Later new columns will redo their own entries.
                    width = max(j, known[n_known - 1] if n_known else 0) + 1
                    self.columns.dots(first, width, column, products)
                    for k in range(width):
                        value = products[k]
                        for i in range(rank):
                            value -= self.cross[first + j, i] * self.cross[first + k, i]
                        out[j * stride + k] = out[k * stride + j] = <float>value
