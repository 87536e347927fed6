"""The loss's curvature within blocks of neighbouring columns."""

import numpy as np

from libc.math cimport fabsf
from libc.string cimport memcpy, memset

from slsgwas.kernels.memory cimport Memory
from slsgwas.kernels.primitives cimport simd

from slsgwas.kernels.primitives import aligned_zeros

cdef enum:
    BATCH = 11  # new columns at a time; the weights make a twelfth vector


cdef class Gram:
    """Diagonal blocks of X'WX, with the unpenalised terms projected out.

    W holds fixed reference `weights`, already divided by the number of samples. Above a floor, they
    are in proportion to the bytes `levels`, which are laid out for `byte_dots`. `whitening`
    turns the covariates into a basis that is orthonormal under W. Block b spans columns
    starts[b] to starts[b + 1]. Call `fill` for each block before use.
    """

    def __init__(self, Columns columns, Columns covariates, ids, starts, weights, levels, double mean_weight,
                 whitening):
        self.columns, self.covariates, self.ids = columns, covariates, ids
        self.starts, self.n_blocks = starts, len(starts) - 1
        self.weights, self.mean_weight, self.whitening = weights, mean_weight, whitening
        self.levels = levels
        cdef int64_t i, total = 0
        for i in range(self.levels.shape[0]):
            total += self.levels[i]
        self.total_level = total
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
        settings = self.ids, np.asarray(self.starts), np.asarray(self.weights), np.asarray(self.levels)
        contents = np.asarray(self.entries), np.asarray(self.cross)
        return Gram, (None, None, *settings, self.mean_weight, np.asarray(self.whitening)), contents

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
        cdef int64_t *new = memory.integers(self.widest)
        cdef Work work
        work.column, work.raw = memory.floats(self.columns.length), memory.doubles(self.covariates.count)
        work.vectors = <int8_t *>memory.floats((BATCH + 1) * self.columns.length // 4)
        work.products, work.tables = memory.doubles((BATCH + 1) * self.widest), <uint8_t *>memory.floats(self.widest)
        cdef int64_t b, old = 0, first, size, stride, n_known, i, j, k, next_known, old_first, old_size
        cdef int64_t rank = self.cross.shape[1], width, n_new, count
        cdef float *out
        cdef const float *old_row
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
                n_new = next_known = 0
                for j in range(size):
                    if next_known < n_known and known[next_known] == j:
                        next_known += 1
                    else:
                        new[n_new] = j
                        n_new += 1
                for i in range((n_new + BATCH - 1) // BATCH):
                    count = min(<int64_t>BATCH, n_new - BATCH * i)
                    # Later new columns will redo their own entries.
                    width = max(new[BATCH * i + count - 1], known[n_known - 1] if n_known else 0) + 1
                    self.add_rows(b, new + BATCH * i, count, width, &work)

    cdef void add_rows(self, int64_t b, const int64_t *new, int64_t count, int64_t width, Work *work) noexcept nogil:
        """The entries of some columns of a block with its first `width`."""
        cdef int64_t first = self.starts[b], stride = stride_of(self.starts[b + 1] - first), v, i, j, k
        cdef float *out = self.block(b)
        cdef double one = 1, value
        cdef bint calls = self.columns.packed and not self.columns.dosages
        cdef float table[4]
        if calls:
            self.multiply_calls(first, new, count, width, work)
        for v in range(count):
            j = first + new[v]
            memset(work.column, 0, self.columns.length * sizeof(float))
            if calls:
                memcpy(table, &self.columns.tables[j, 0], sizeof(table))
                table[1] = table[nearest_code(table)]
                simd().packed_add(&self.columns.addresses[j], table, 1, &one, self.columns.length, work.column)
            else:
                self.columns.add(j, 1, &one, work.column)
            simd().multiply(work.column, &self.weights[0], self.columns.length, work.column)
            self.whiten(work.column, 1, work.raw, &self.cross[j, 0])
            if not calls:
                self.columns.dots(first, width, work.column, work.products + v * width)
        for v in range(count):
            j = new[v]
            for k in range(width):
                value = work.products[v * width + k]
                for i in range(self.cross.shape[1]):
                    value -= self.cross[first + j, i] * self.cross[first + k, i]
                out[j * stride + k] = out[k * stride + j] = <float>value

    cdef void multiply_calls(self, int64_t first, const int64_t *new, int64_t count, int64_t width,
                             Work *work) noexcept nogil:
        """Weighted products of packed columns, in exact integers, so the blocks stay convex.

        A missing call counts as the call that is nearest to the mean.
        """
        cdef int64_t length = self.columns.length, v, k
        cdef const float *own
        cdef const float *other
        cdef double *totals = work.products + count * width  # of the weights times each column's copies
        cdef double unit = self.mean_weight / self.total_level, step, middle, other_step, other_middle
        for k in range(width):
            work.tables[4 * k], work.tables[4 * k + 2], work.tables[4 * k + 3] = 2, 1, 0
            work.tables[4 * k + 1] = work.tables[4 * k + nearest_code(&self.columns.tables[first + k, 0])]
        for v in range(count):
            simd().weigh_calls(<const uint8_t *>self.columns.addresses[first + new[v]], work.tables + 4 * new[v],
                               &self.levels[0], length, work.vectors + v * length)
        memcpy(work.vectors + count * length, &self.levels[0], length)
        simd().byte_dots(&self.columns.addresses[first], work.tables, width, work.vectors, count + 1, length,
                         work.products)
        for k in range(width):
            totals[k] -= self.total_level
        # A column is middle + step × (copies − 1).
        for v in range(count):
            own = &self.columns.tables[first + new[v], 0]
            step, middle = (<double>own[0] - own[3]) / 2, own[2]
            for k in range(width):
                other = &self.columns.tables[first + k, 0]
                other_step, other_middle = (<double>other[0] - other[3]) / 2, other[2]
                work.products[v * width + k] = unit * (
                    step * other_step * (work.products[v * width + k] - totals[new[v]])
                    + (step * other_middle * totals[new[v]] + other_step * middle * totals[k])
                    + middle * other_middle * self.total_level
                )


cdef inline int nearest_code(const float *table) noexcept nogil:
    """The two-bit code of the call whose value is nearest to 0. A tie goes to the heterozygote."""
    return 0 if fabsf(table[0]) < fabsf(table[2]) else 3 if fabsf(table[3]) < fabsf(table[2]) else 2
