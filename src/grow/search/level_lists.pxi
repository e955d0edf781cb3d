# Adds up the sums of each level from a sorted segment, in which a level's rows are adjacent.

from libc.stdint cimport uint32_t
from libc.string cimport memset

cdef enum:
    SHORT_RUN = 24


cdef inline Py_ssize_t level_rows(const Levels* levels, Py_ssize_t level) noexcept nogil:
    return levels.starts[level + 1] - levels.starts[level]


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


cdef inline bint has_many_levels(const Entry* entries, Py_ssize_t n) noexcept nogil:
    """Whether there are too many to try every partition."""
    cdef Py_ssize_t start = 0
    for _ in range(MAX_EXHAUSTIVE_LEVELS):
        start += run_length(entries + start, n - start)
        if start == n:
            return False
    return True


cdef Py_ssize_t gather_cells(
    Levels* levels, const Targets* targets, const Entry* entries, Py_ssize_t n
) noexcept nogil:
    """List each level's classes, in time that does not depend on how many it lacks."""
    cdef const double* masses = targets.masses
    cdef const int32_t* labels = targets.labels
    cdef double* sums = levels.left
    cdef Cell* cells = levels.cells
    cdef Py_ssize_t k, label, i = 0, level = 0, n_cells = 0, n_outputs = targets.n_outputs
    cdef uint32_t rank
    cdef double mass, total
    clear_sums(targets, sums)
    while i < n:
        levels.starts[level], levels.first_cells[level] = i, n_cells
        rank, total = rank_of(entries[i]), 0
        while i < n and rank_of(entries[i]) == rank:
            mass = masses[slot_of(entries[i])] if masses else 1.0
            total += mass
            for k in range(n_outputs):
                cells[n_cells].component = label = labels[slot_of(entries[i]) * n_outputs + k]
                n_cells += sums[label] <= 0
                sums[label] += mass
            i += 1
        for k in range(levels.first_cells[level], n_cells):
            cells[k].amount = sums[cells[k].component]
            sums[cells[k].component] = 0
        levels.sums[level] = total
        level += 1
    levels.first_cells[level] = n_cells
    return level


cdef int gather_levels(
    Levels* levels, const Targets* targets, const Layout* layout, Buffer* memory,
    Buffer* sort_scratch,
) except -1 nogil:
    cdef const Entry* entries = layout.entries
    cdef Py_ssize_t n = layout.n_stored, level, start = 0, end
    cdef Py_ssize_t room = min(n, <Py_ssize_t>(rank_of(entries[n - 1]) - rank_of(entries[0]) + 1))
    if (
        targets.labels and targets.width > 2 and n < room * targets.width
        and has_many_levels(entries, n)
    ):
        lay_out_levels(levels, targets, room, 1, n * targets.n_outputs, memory, sort_scratch)
        levels.count, levels.has_only_cells, start = gather_cells(levels, targets, entries, n), 1, n
    else:
        make_room(levels, targets, room, memory, sort_scratch)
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
    levels.sizes_are_masses = not targets.masses
    for level in range(levels.count):
        levels.codes[level] = rank_of(entries[levels.starts[level]])
        levels.sizes[level] = level_rows(levels, level)
    return 0
