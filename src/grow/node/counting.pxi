# Counts observations, where a row may stand for many of them or, as a copy, for none.
#
# The searches go by positions in a sorted list. A limit on observations becomes a limit on those
# positions here, so the loops over rows never see a count.

from libc.stdint cimport uint8_t
from nodes cimport NO_SIDE


cdef inline Py_ssize_t count_at(const SampleRows* rows, Py_ssize_t slot) noexcept nogil:
    return rows.counts[rows.ids[slot]] if rows.counts else 1


cdef inline Py_ssize_t count_node(const SampleRows* rows, const Pending* pending) noexcept nogil:
    cdef Py_ssize_t slot, count = 0
    if not rows.counts:
        return pending.n_rows
    for slot in range(pending.start, pending.start + pending.n_rows):
        count += count_at(rows, slot)
    return count


cdef inline Py_ssize_t count_listed(
    const SampleRows* rows, const Entry* entries, Py_ssize_t n, const uint8_t* sides
) noexcept nogil:
    """The observations in `n` entries. With `sides`, only those that have one."""
    cdef Py_ssize_t i, slot, count = 0
    if not rows.counts and not sides:
        return n
    for i in range(n):
        slot = slot_of(entries[i])
        count += count_at(rows, slot) * (not sides or sides[slot] != NO_SIDE)
    return count


cdef inline Py_ssize_t count_missing(const SampleRows* rows, const Layout* layout) noexcept nogil:
    return count_listed(rows, layout.entries + layout.n_stored, layout.n_missing, NULL)


cdef Py_ssize_t rows_to_reach(
    const SampleRows* rows, const Layout* layout, const uint8_t* sides, Py_ssize_t n_in_node,
    Py_ssize_t n_wanted, bint from_below,
) noexcept nogil:
    """How many rows from one end of a segment hold `n_wanted` of the node's observations."""
    cdef Py_ssize_t i, count = 0, reach = 0, n = layout.n_stored
    cdef Py_ssize_t n_before_zeros = layout.n_negative if from_below else n - layout.n_negative
    for i in range(n + 1):
        if i == n_before_zeros and layout.n_zeros:
            count += n_in_node - count_listed(rows, layout.entries, n + layout.n_missing, sides)
            reach += layout.n_zeros
        if count < n_wanted and i < n:
            count += count_listed(rows, layout.entries + (i if from_below else n - 1 - i), 1, sides)
            reach += 1
        if count >= n_wanted:
            break
    return reach


cdef inline void keep_leaves_large(
    const Worker* worker, const ActiveNode* node, const Layout* layout, Search* search
) noexcept nogil:
    """Narrow a search to the cuts that leave enough observations on each side."""
    cdef Py_ssize_t n_above, n_wanted = worker.problem.min_leaf_count
    if worker.rows.counts:
        search.min_below = max(
            search.min_below, rows_to_reach(worker.rows, layout, NULL, node.count, n_wanted, True)
        )
        n_above = rows_to_reach(worker.rows, layout, NULL, node.count, n_wanted, False)
        search.max_below = min(search.max_below, layout.n_present - n_above)


cdef void count_levels(
    const SampleRows* rows, const Layout* layout, const uint8_t* sides, Levels* levels
) noexcept nogil:
    """Make the levels' sizes count observations. With `sides`, only those that have one."""
    cdef Py_ssize_t level
    levels.sizes_are_masses = False
    for level in range(levels.count):
        levels.sizes[level] = count_listed(
            rows, layout.entries + levels.starts[level], level_rows(levels, level), sides
        )
