"""The Laplacian within a working set, laid out for vector products.

A SNP's neighbours mostly lie side by side, so a row is held as strips of STRIP weights.
"""

import numpy as np

from libc.string cimport memset

from slsgwas.kernels.graph cimport Graph
from slsgwas.kernels.primitives cimport STRIP, simd


cdef class Laplacian:
    """Row j has the strips offsets[j] to offsets[j + 1]. Degrees are those of the whole graph."""

    def __init__(self, Graph graph, const int64_t[::1] nodes):
        cdef int64_t count = nodes.shape[0], most = 1, strip = -1, j, edge, place, start, previous
        for j in range(count):
            most += min(graph.offsets[nodes[j] + 1] - graph.offsets[nodes[j]], count // STRIP + 1)
        self.offsets, self.degrees = np.zeros(count + 1, np.int64), np.empty(count + 1)
        self.starts, self.weights = np.empty(most, np.int32), np.empty((most, STRIP), np.float32)
        lookup = graph.lookups.pop() if graph.lookups else np.full(graph.degrees.shape[0], -1, np.int32)
        cdef int32_t[::1] places = lookup
        cdef const int32_t *neighbours = &graph.neighbours[0]
        cdef const float *weights = &graph.weights[0]
        cdef float *current = NULL
        with nogil:
            for j in range(count):
                places[nodes[j]] = j
            for j in range(count):
                previous = -1
                for edge in range(graph.offsets[nodes[j]], graph.offsets[nodes[j] + 1]):
                    place = places[neighbours[edge]]
                    if place >= 0:
                        start = place & -STRIP
                        if start != previous:
                            strip += 1
                            self.starts[strip] = previous = start
                            current = &self.weights[strip, 0]
                            memset(current, 0, STRIP * sizeof(float))
                        current[place - start] = weights[edge]
                self.offsets[j + 1], self.degrees[j] = strip + 1, graph.degrees[nodes[j]]
            for j in range(count):
                places[nodes[j]] = -1
        graph.lookups.append(lookup)

    cdef void product(self, int64_t first, int64_t count, const double *values, double *out) noexcept nogil:
        """Some rows' products with `values`, which must be finite to the end of its last strip."""
        cdef int64_t j
        simd().strip_dots(&self.offsets[first], count, &self.starts[0], &self.weights[0, 0], values, out)
        for j in range(count):
            out[j] = self.degrees[first + j] * values[first + j] - out[j]

    cdef void add_row(self, int64_t j, float factor, int64_t first, int64_t count, float *out) noexcept nogil:
        """Add a multiple of row j's entries, from column `first` on, to `count` values."""
        cdef int64_t strip, start, k
        out[j - first] += factor * <float>self.degrees[j]
        for strip in range(self.offsets[j], self.offsets[j + 1]):
            start = self.starts[strip] - first
            if 0 <= start <= count - STRIP:
                for k in range(STRIP):
                    out[start + k] -= factor * self.weights[strip, k]
            else:
                for k in range(max(-start, 0), min(count - start, STRIP)):
                    out[start + k] -= factor * self.weights[strip, k]
