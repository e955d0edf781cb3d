# The sums of each level of an unordered column in a node, and the side that each level takes.

from libc.math cimport fabs
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memset
from nodes cimport LEFT, NO_SIDE, RIGHT, TIE

cdef enum:
    SHORT_RUN = 24


cdef double WHOLE_NUMBERS = 1.5 * 2.0 ** 52  # doubles near this have no fraction


cdef struct Levels:
    # The levels that a node holds, in the order of their codes.
    Py_ssize_t count
    Py_ssize_t stride
    double* sums
    double* keys
    Entry* order
    int32_t* starts  # in the segment, with one more for the end
    int32_t* counts  # of observations, if sizes are not numbers of rows
    uint8_t* sides
    double* left  # room for one set of sums
    double* direction  # and another
    Buffer* sort_scratch


cdef inline Py_ssize_t level_rows(const Levels* levels, Py_ssize_t level) noexcept nogil:
    return levels.starts[level + 1] - levels.starts[level]


cdef inline Py_ssize_t level_size(const Levels* levels, Py_ssize_t level) noexcept nogil:
    return levels.counts[level] if levels.counts else level_rows(levels, level)


cdef inline double* level_sums(const Levels* levels, Py_ssize_t level) noexcept nogil:
    return levels.sums + level * levels.stride


cdef inline Py_ssize_t gather_short_runs(
    Levels* levels, const Targets* targets, const Entry* entries, Py_ssize_t n, Py_ssize_t room
) noexcept nogil:
    """Where a level has few rows, a branch at its end would cost more than adding them up."""
    cdef const double* masses = targets.masses
    cdef double* sums = levels.sums
    cdef Py_ssize_t i, level = 0
    cdef uint32_t slot, previous = rank_of(entries[0])
    memset(sums, 0, 3 * room * sizeof(double))
    levels.starts[0] = 0
    for i in range(n):
        level += rank_of(entries[i]) != previous
        slot, previous = slot_of(entries[i]), rank_of(entries[i])
        levels.starts[level + 1] = i + 1
        sums[3 * level] += masses[slot] if masses else 1.0
        sums[3 * level + 1] += targets.amounts[slot]
    return level + 1


cdef int gather_levels(
    Levels* levels, const Targets* targets, const Layout* layout, Buffer* memory,
    Buffer* sort_scratch,
) except -1 nogil:
    cdef const Entry* entries = layout.entries
    cdef Py_ssize_t n = layout.n_stored, stride = n_sums(targets), start = 0, end
    cdef Py_ssize_t room = min(n, <Py_ssize_t>(rank_of(entries[n - 1]) - rank_of(entries[0]) + 1))
    levels.left = <double*>reserve(memory, ((room + 2) * stride + 4 * room + 1) * sizeof(double))
    levels.direction = levels.left + stride
    levels.sums = levels.direction + stride
    levels.keys = levels.sums + room * stride
    levels.order = <Entry*>(levels.keys + room)
    levels.starts = <int32_t*>(levels.order + room)
    levels.sides, levels.counts = <uint8_t*>(levels.starts + 2 * room + 1), NULL
    levels.stride, levels.count, levels.sort_scratch = stride, 0, sort_scratch
    if is_scalar(targets) and n < SHORT_RUN * room:
        start = n
        levels.count = gather_short_runs(levels, targets, entries, n, room)
    while start < n:
        end = start + run_length(entries + start, n - start)
        levels.starts[levels.count] = start
        clear_sums(targets, level_sums(levels, levels.count))
        add_rows(targets, entries + start, end - start, level_sums(levels, levels.count))
        levels.count += 1
        start = end
    levels.starts[levels.count] = n
    return 0


cdef int keep_levels(
    Candidate* candidate, const Levels* levels, const Layout* layout, Buffer* store
) except -1 nogil:
    """Give the candidate the levels' sides, in the form that a tree holds them."""
    cdef Py_ssize_t level
    cdef int32_t code
    candidate.levels = store
    candidate.first_level = store.size // sizeof(int32_t)
    for level in range(levels.count):
        if levels.sides[level] != NO_SIDE:
            code = rank_of(layout.entries[levels.starts[level]])
            (<int32_t*>append(store, sizeof(int32_t)))[0] = 2 * code + levels.sides[level]
    candidate.n_levels = store.size // sizeof(int32_t) - candidate.first_level
    return 0


cdef int order_levels(Levels* levels) except -1 nogil:
    """Sort by key. Keys are rounded first, so that noise does not reorder equal ones."""
    cdef Py_ssize_t level
    cdef double scale, largest = 0
    for level in range(levels.count):
        largest = max(largest, fabs(levels.keys[level]))
    if largest > 1e-280:
        scale = 1 / (largest * TIE)
        for level in range(levels.count):
            levels.keys[level] = levels.keys[level] * scale + WHOLE_NUMBERS
    return sort_values(levels.sort_scratch, levels.keys, levels.order, levels.count)


cdef void take_prefix(Levels* levels, Py_ssize_t n_below) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(levels.count):
        levels.sides[slot_of(levels.order[i])] = LEFT if n_below > 0 else RIGHT
        n_below -= level_size(levels, slot_of(levels.order[i]))


cdef void sum_left_levels(const Targets* targets, Levels* levels) noexcept nogil:
    cdef Py_ssize_t level
    clear_sums(targets, levels.left)
    for level in range(levels.count):
        if levels.sides[level] == LEFT:
            combine_sums(targets, levels.left, levels.left, 1, level_sums(levels, level))
