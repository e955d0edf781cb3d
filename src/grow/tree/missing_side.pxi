# Routes the rows that lack the primary's value: by surrogates, or all to the side that fits them.

from hints cimport isnan
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memchr
from nodes cimport LEFT, NO_SIDE, RIGHT, Split, side_by_surrogates
from table cimport Table, value_at

cdef enum:
    MIN_FITTED_MISSING = 5  # observations
    # One side must beat the surrogates by so many times what chance gains on average.
    MISSING_MARGIN = 4


cdef int route_missing(Worker* worker, ActiveNode* node, const Targets* targets) except -1 nogil:
    """`targets` are those of the search, or NULL to follow the surrogates whatever they gain."""
    cdef const Table* table = worker.problem.table
    cdef SampleRows* rows = worker.rows
    cdef Split* splits = recorded_splits(worker)
    cdef Py_ssize_t n, row, slot = node.pending.start, end = slot + node.pending.n_rows
    cdef Py_ssize_t feature = splits[node.record.first_split].feature
    cdef bint is_given = node.pending.given != SEARCHED
    cdef uint32_t* slots = <uint32_t*>reserve(&worker.scratch.spare, 4 * node.n_unrouted)
    cdef int side, decider
    for n in range(node.n_unrouted):
        slot = <uint8_t*>memchr(rows.sides + slot, NO_SIDE, end - slot) - rows.sides
        row, side, decider = rows.ids[slot], node.record.heavier, 0
        # A given split may leave out a level, which is not a missing value.
        if not is_given or isnan(value_at(table, row, feature)):
            side = side_by_surrogates(
                &node.record, splits, <int32_t*>worker.records.levels.data, table, row, &decider
            )
        rows.sides[slot], slots[n] = side, slot
        node.n_left += side == LEFT
        splits[node.record.first_split + decider].n_rows += (decider > 0) * (
            count_at(rows, slot) if worker.problem.reports_counts else 1
        )
        poll(&worker.interrupt, 16)
    side = better_side(worker, node, targets, slots) if targets else NO_SIDE
    if side != NO_SIDE:
        drop_surrogates(worker, node)
        node.record.heavier = side
        for row in range(node.n_unrouted):
            node.n_left += (side == LEFT) - (rows.sides[slots[row]] == LEFT)
            rows.sides[slots[row]] = side
    return 0


cdef int better_side(
    Worker* worker, const ActiveNode* node, const Targets* targets, const uint32_t* slots
) except -1 nogil:
    """The side that fits the missing rows clearly better than their present ones; or NO_SIDE."""
    cdef const SampleRows* rows = worker.rows
    cdef Py_ssize_t i, slot, count = 0, stride = n_sums(targets)
    cdef double* left = <double*>reserve(&worker.scratch.sums, 3 * stride * sizeof(double))
    cdef double* missing = left + stride  # for each side
    cdef double routed, to_left, to_right
    for i in range(node.n_unrouted):
        count += count_at(rows, slots[i])
    if count < MIN_FITTED_MISSING:
        return NO_SIDE
    for i in range(3):
        clear_sums(targets, left + i * stride)
    for i in range(node.n_unrouted):
        add_row(targets, slots[i], missing + rows.sides[slots[i]] * stride)
    if node.totals:
        combine_sums(targets, left, node.left_sums, 1, missing)
    else:
        for slot in range(node.pending.start, node.pending.start + node.pending.n_rows):
            if rows.sides[slot] == LEFT:
                add_row(targets, slot, left)
    routed = gain_of(targets, left, targets.total)
    combine_sums(targets, left, left, -1, missing)
    to_right = gain_of(targets, left, targets.total)
    combine_sums(targets, left, left, 1, missing)
    combine_sums(targets, left, left, 1, missing + stride)
    to_left = gain_of(targets, left, targets.total)
    if not max(to_left, to_right) > routed + MISSING_MARGIN * node.record.impurity / node.count:
        return NO_SIDE
    return RIGHT if to_right > to_left + node.tolerance else LEFT


cdef void drop_surrogates(Worker* worker, ActiveNode* node) noexcept nogil:
    """They are the last splits that were recorded."""
    cdef const Split* splits = recorded_splits(worker) + node.record.first_split
    cdef Py_ssize_t i
    for i in range(1, 1 + node.record.n_surrogates):
        worker.records.levels.size -= splits[i].n_levels * sizeof(int32_t)
    worker.records.splits.size -= node.record.n_surrogates * sizeof(Split)
    node.record.n_surrogates = 0
