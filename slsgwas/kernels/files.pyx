"""Rows of a file, read into a buffer or mapped in a way that survives the file being cut short."""

import os

from libc.errno cimport EINTR, errno
from libc.signal cimport SIGBUS, raise_
from libc.stdint cimport int64_t, uint8_t, uintptr_t
from libc.stdlib cimport calloc
from libc.string cimport memcpy, memset
from posix.mman cimport (MADV_DONTNEED, MAP_ANON, MAP_FAILED, MAP_FIXED, MAP_PRIVATE, MAP_SHARED,
                         PROT_READ, madvise, mmap, munmap)
from posix.signal cimport SA_SIGINFO, sigaction, sigaction_t, siginfo_t
from posix.unistd cimport pread

from slsgwas.kernels.memory cimport Memory

cdef enum:
    READ_BYTES = 262144
    GAP_BYTES = 16384  # cheaper to read through than to skip
    OVERREAD = 256


def read_rows(int descriptor, const int64_t[::1] offsets, int64_t size, const uintptr_t[::1] targets):
    """Copy `size` bytes from each offset to its target. False if the file ends too early."""
    cdef Memory memory = Memory()
    cdef uint8_t *buffer = <uint8_t *>memory.take(READ_BYTES + size)
    cdef int64_t first = 0, stop, j, length, done, got = 1
    cdef uint8_t *into
    cdef int cause = 0
    with nogil:
        while first < offsets.shape[0] and got > 0:
            stop, into = first + 1, <uint8_t *>targets[first]
            while (stop < offsets.shape[0] and offsets[stop] - offsets[first] <= READ_BYTES
                   and 0 <= offsets[stop] - offsets[stop - 1] <= size + GAP_BYTES):
                if not offsets[stop] - offsets[stop - 1] == size == <int64_t>(targets[stop] - targets[stop - 1]):
                    into = buffer
                stop += 1
            length, done = offsets[stop - 1] + size - offsets[first], 0
            while done < length and got > 0:
                got = pread(descriptor, into + done, length - done, offsets[first] + done)
                cause = errno
                if got > 0:
                    done += got
                elif got < 0 and cause == EINTR:
                    got = 1
            for j in range(first, stop if into == buffer else first):
                memcpy(<void *>targets[j], buffer + offsets[j] - offsets[first], size)
            first = stop
    if got < 0:
        raise OSError(cause, os.strerror(cause))
    return got > 0


cdef struct Region:  # reused but never freed, since the handler may walk the list at any time
    uintptr_t start
    size_t length
    bint lost
    Region *next


cdef Region *regions = NULL
cdef sigaction_t earlier
cdef dict paths = {}  # by region


cdef void on_bus_error(int number, siginfo_t *info, void *context) noexcept nogil:
    """Zeros take the place of a lost page's mapping, so that the loop ends and its caller can say why."""
    cdef Region *region = regions
    while region != NULL:
        if <uintptr_t>info.si_addr - region.start < region.length:
            region.lost = True
            if mmap(<void *>region.start, region.length, PROT_READ, MAP_PRIVATE | MAP_ANON | MAP_FIXED,
                    -1, 0) != MAP_FAILED:
                return
        region = region.next
    sigaction(number, &earlier, NULL)
    raise_(number)


cdef Region *free_region() except NULL:
    global regions
    cdef Region *region = regions
    cdef sigaction_t action
    if region == NULL:
        memset(&action, 0, sizeof(action))
        action.sa_sigaction, action.sa_flags = on_bus_error, SA_SIGINFO
        sigaction(SIGBUS, &action, &earlier)
    while region != NULL and (region.length or region.lost):
        region = region.next
    if region == NULL:
        region = <Region *>calloc(1, sizeof(Region))
        if region == NULL:
            raise MemoryError
        region.next, regions = regions, region
    return region


def lost_files():
    """A number and the path of each mapping, past or present, in which zeros stood in for the file."""
    return {(key, path) for key, path in paths.items() if (<Region *><uintptr_t>key).lost}


cdef class Mapping:
    """The first `size` bytes of a file, with room behind for kernels that read whole chunks."""

    cdef Region *region

    def __cinit__(self, int descriptor, size_t size, path):
        cdef Region *region = free_region()
        cdef void *start = mmap(NULL, size + OVERREAD, PROT_READ, MAP_PRIVATE | MAP_ANON, -1, 0)
        if start != MAP_FAILED:
            region.start = <uintptr_t>start
            region.length, self.region = size + OVERREAD, region
            start = mmap(start, size, PROT_READ, MAP_SHARED | MAP_FIXED, descriptor, 0)
        if start == MAP_FAILED:
            raise OSError(errno, os.strerror(errno), path)
        paths[<uintptr_t>region] = path

    @property
    def address(self):
        return self.region.start

    def release(self):
        """Give back the pages read so far. They return if they are needed."""
        madvise(<void *>self.region.start, self.region.length, MADV_DONTNEED)

    def __dealloc__(self):
        cdef size_t length
        if self.region != NULL:
            length, self.region.length = self.region.length, 0
            munmap(<void *>self.region.start, length)
