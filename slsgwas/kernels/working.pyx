"""The columns that a path is solving for."""

import numpy as np

from libc.math cimport fabs, fabsf
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from slsgwas.kernels.memory cimport Memory

cdef enum:
    FREE, MEMBER, FIRST_CANDIDATE  # what holds a slot of the table of fingerprints


cdef class WorkingSet:
    """Sorted column `ids` and their coefficients `beta`. Arrays are replaced, never resized."""

    cdef readonly object ids
    cdef public object beta
    cdef object fingerprints  # equal for identical or opposite columns only

    def __init__(self):
        self.ids, self.beta, self.fingerprints = np.empty(0, np.int64), np.empty(0), np.empty(0, np.uint64)

    def copy(self):
        cdef WorkingSet other = WorkingSet.__new__(WorkingSet)
        other.ids, other.beta, other.fingerprints = self.ids, self.beta, self.fingerprints
        return other

    def keep(self, const float[::1] gradients, float cutoff):
        """Drop the columns at zero whose gradient is not above the cutoff."""
        cdef const int64_t[::1] ids = self.ids
        cdef const double[::1] beta = self.beta
        staying = np.empty(ids.shape[0], np.bool_)
        cdef unsigned char[::1] stays = staying
        cdef int64_t j
        for j in range(ids.shape[0]):
            stays[j] = beta[j] != 0 or fabsf(gradients[ids[j]]) > cutoff
        self.ids, self.beta, self.fingerprints = self.ids[staying], self.beta[staying], self.fingerprints[staying]

    def outside(self, const float[::1] gradients, const float[::1] slack, float peak, float cutoff):
        """The other columns j with |gradients[j]| + peak * slack[j] above the cutoff."""
        result = np.empty(gradients.shape[0], np.int64)
        cdef int64_t[::1] out = result
        cdef const int64_t[::1] ids = self.ids
        cdef int64_t group, j, member = 0, found = 0, count = gradients.shape[0]
        cdef int any_hit
        with nogil:
            for group in range((count + 31) // 32):
                any_hit = 32 * group + 32 > count
                if not any_hit:
                    for j in range(32 * group, 32 * group + 32):
                        any_hit |= fabsf(gradients[j]) + peak * slack[j] > cutoff
                if any_hit:
                    for j in range(32 * group, min(32 * group + 32, count)):
                        if fabsf(gradients[j]) + peak * slack[j] > cutoff:
                            while member < ids.shape[0] and ids[member] < j:
                                member += 1
                            out[found] = j
                            found += member == ids.shape[0] or ids[member] != j
        return result[:found].copy()

    def distinct(self, new, const double[:, ::1] projections, const int64_t[::1] priority):
        """The new columns that repeat no member and none of lower priority, and their fingerprints.

        `projections` are their products with three random vectors.
        """
        cdef const uint64_t[::1] own = self.fingerprints
        cdef int64_t count = priority.shape[0], size = 2 * (own.shape[0] + count), j, slot, rival
        fingerprints, staying = np.empty(count, np.uint64), np.zeros(count, np.bool_)
        cdef uint64_t[::1] fingerprint = fingerprints
        cdef unsigned char[::1] stays = staying
        cdef Memory memory = Memory()
        cdef uint64_t *keys = <uint64_t *>memory.integers(size)
        cdef int64_t *holders = memory.integers(size)
        for j in range(own.shape[0]):
            holders[find(own[j], keys, holders, size)] = MEMBER
        for j in range(count):
            fingerprint[j] = bits(projections[0, j]) ^ bits(projections[1, j]) >> 29 ^ bits(projections[2, j]) >> 14
            slot = find(fingerprint[j], keys, holders, size)
            rival = holders[slot] - FIRST_CANDIDATE
            if holders[slot] == FREE or (rival >= 0 and priority[j] < priority[rival]):
                if rival >= 0:
                    stays[rival] = False
                holders[slot], stays[j] = FIRST_CANDIDATE + j, True
        return new[staying], fingerprints[staying]

    def add(self, new, fingerprints):
        """Take in other columns, at zero."""
        ids = np.concatenate((self.ids, new))
        order = ids.argsort(kind="stable")
        self.beta = np.concatenate((self.beta, np.zeros(len(new))))[order]
        self.ids, self.fingerprints = ids[order], np.concatenate((self.fingerprints, fingerprints))[order]

    def active(self):
        """The columns that are not at zero, and their coefficients."""
        moved = self.beta.nonzero()[0]
        return self.ids[moved], self.beta[moved]

    def change_since(self, const int64_t[::1] old_ids, const double[::1] old_beta):
        """Each coefficient less its earlier value, or 0 if it is at zero now."""
        result = self.beta.copy()
        cdef double[::1] change = result
        cdef const int64_t[::1] ids = self.ids
        cdef int64_t j, old = 0
        for j in range(ids.shape[0]):
            while old < old_ids.shape[0] and old_ids[old] < ids[j]:
                old += 1
            if change[j] != 0 and old < old_ids.shape[0] and old_ids[old] == ids[j]:
                change[j] -= old_beta[old]
        return result


cdef inline uint64_t bits(double value) noexcept:
    cdef uint64_t pattern
    value = fabs(value)
    memcpy(&pattern, &value, sizeof(pattern))
    return pattern


cdef inline int64_t find(uint64_t key, uint64_t *keys, const int64_t *holders, int64_t size) noexcept:
    """The key's slot in a hash table."""
    cdef int64_t slot = (key * 0x9E3779B97F4A7C15ULL >> 32) * size >> 32
    while holders[slot] != FREE and keys[slot] != key:
        slot = (slot + 1) % size
    keys[slot] = key
    return slot
