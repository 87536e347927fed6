"""Loops over a symmetric sparse matrix of edge weights, stored by row."""

import numpy as np

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t


def add_group_sums(const float[:, ::1] vectors, const int64_t[::1] members, const int64_t[::1] starts,
                   const double[::1] factors, float[:, ::1] out):
    """To the entries members[starts[g]:starts[g + 1]] of `out`, add factors[g] times the vector's sum there."""
    cdef int64_t v, g, i
    cdef double total
    with nogil:
        for v in range(vectors.shape[0]):
            for g in range(factors.shape[0]):
                total = 0
                for i in range(starts[g], starts[g + 1]):
                    total += vectors[v, members[i]]
                for i in range(starts[g], starts[g + 1]):
                    out[v, members[i]] += factors[g] * total


cdef class Graph:
    """Row j's neighbours are neighbours[offsets[j]:offsets[j + 1]], in rising order."""

    def __init__(self, offsets, neighbours, weights, degrees):
        self.offsets, self.neighbours, self.weights, self.degrees = offsets, neighbours, weights, degrees
        self.lookups = []

    def __reduce__(self):
        return Graph, (np.asarray(self.offsets), np.asarray(self.neighbours), np.asarray(self.weights),
                       np.asarray(self.degrees))

    @staticmethod
    def from_edges(int64_t n_nodes, list batches, poll=None):
        """Build from (left, right, weight) batches, emptying the list to save memory.

        Each node's neighbours must come in rising order, as they do in sorted edges.
        `poll` is called before each batch.
        """
        offsets = np.zeros(n_nodes + 2, np.int64)
        cdef int64_t[::1] cursor = offsets
        cdef const int32_t[::1] left, right
        cdef const float[::1] weight
        cdef int64_t i, side, j
        for left, right, weight in batches:
            for i in range(left.shape[0]):
                cursor[left[i] + 2] += 1
                cursor[right[i] + 2] += 1
        np.cumsum(offsets, out=offsets)
        cdef int32_t[::1] neighbours = np.empty(cursor[n_nodes + 1], np.int32)
        cdef float[::1] weights = np.empty(cursor[n_nodes + 1], np.float32)
        cdef double[::1] degrees = np.zeros(n_nodes)
        batches.reverse()
        while batches:
            left, right, weight = batches.pop()
            if poll is not None:
                poll()
            with nogil:
                for i in range(left.shape[0]):
                    for side in range(2):
                        j = right[i] if side else left[i]
                        neighbours[cursor[j + 1]] = left[i] if side else right[i]
                        weights[cursor[j + 1]] = weight[i]
                        degrees[j] += fabs(weight[i])
                        cursor[j + 1] += 1
        return Graph(offsets[: n_nodes + 1], neighbours, weights, degrees)

    @property
    def n_edges(self):
        return self.neighbours.shape[0] // 2

    def between(self, const int64_t[::1] rows, const int64_t[::1] columns):
        """The edges from some nodes to others, which must be sorted. Degrees stay whole."""
        cdef int64_t most = 0, found = 0, i, edge, low, high, middle, count = columns.shape[0]
        for i in range(rows.shape[0]):
            most += min(self.offsets[rows[i] + 1] - self.offsets[rows[i]], count)
        cdef int64_t[::1] offsets = np.zeros(rows.shape[0] + 1, np.int64)
        cdef int32_t[::1] neighbours = np.empty(most + 1, np.int32)
        cdef float[::1] weights = np.empty(most + 1, np.float32)
        cdef double[::1] degrees = np.empty(rows.shape[0])
        cdef int64_t stop, node, column
        with nogil:
            for i in range(rows.shape[0]):
                edge, stop = self.offsets[rows[i]], self.offsets[rows[i] + 1]
                low, high = 0, count if edge < stop else 0
                while low < high:
                    middle = (low + high) >> 1
                    if columns[middle] < self.neighbours[edge]:
                        low = middle + 1
                    else:
                        high = middle
                while edge < stop and low < count:  # a merge without branches
                    node, column = self.neighbours[edge], columns[low]
                    neighbours[found], weights[found] = low, self.weights[edge]
                    found += node == column
                    edge += node <= column
                    low += node >= column
                offsets[i + 1] = found
                degrees[i] = self.degrees[rows[i]]
        return Graph(offsets, neighbours[:found], weights[:found], degrees)

    def neighbours_of(self, nodes):
        """The nodes that share an edge with one of these."""
        neighbours, offsets = np.asarray(self.neighbours), np.asarray(self.offsets)
        runs = [neighbours[offsets[j] : offsets[j + 1]] for j in nodes.tolist()]
        return np.unique(np.concatenate([neighbours[:0], *runs]))

    def induced(self, nodes):
        """The graph of some sorted nodes, as if there were no others."""
        return Graph.from_edges(len(nodes), [self.between(nodes, nodes).edges()])

    def edges(self):
        """Each edge once, as (left, right, weight)."""
        left = np.repeat(np.arange(self.degrees.shape[0], dtype=np.int32), np.diff(self.offsets))
        once = left < np.asarray(self.neighbours)
        return left[once], np.asarray(self.neighbours)[once], np.asarray(self.weights)[once]

    def product(self, const double[::1] values):
        """For each row, the weighted sum of its neighbours' values."""
        result = np.zeros(self.degrees.shape[0])
        cdef double[::1] out = result
        cdef int64_t j, edge
        for j in range(out.shape[0]):
            for edge in range(self.offsets[j], self.offsets[j + 1]):
                out[j] += self.weights[edge] * values[self.neighbours[edge]]
        return result

    def spread(self, const int64_t[::1] nodes, const double[::1] values, float[::1] out):
        """Add each node's value, times the edge's weight, to its neighbours' entries."""
        cdef int64_t i, edge
        with nogil:
            for i in range(nodes.shape[0]):
                if values[i] != 0:
                    for edge in range(self.offsets[nodes[i]], self.offsets[nodes[i] + 1]):
                        out[self.neighbours[edge]] += self.weights[edge] * values[i]

    def clump(self, const int64_t[::1] order):
        """For each node, its leader: the first node in `order` that is free and is or links to it."""
        result = np.full(self.degrees.shape[0], -1, np.int64)
        cdef int64_t[::1] leader = result
        cdef int64_t i, j, edge
        for i in range(order.shape[0]):
            j = order[i]
            if leader[j] < 0:
                leader[j] = j
                for edge in range(self.offsets[j], self.offsets[j + 1]):
                    if leader[self.neighbours[edge]] < 0:
                        leader[self.neighbours[edge]] = j
        return result
