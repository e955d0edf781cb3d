# Writes a node's winning candidates as splits.
#
# A cut needs the values of the rows on either side of it, which are seldom in cache. So the rows
# are noted, and the cuts are placed in batches.

from hints cimport prefetch
from libc.math cimport NAN
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset
from nodes cimport CUT, IS_MISSING, NO_SIDE, ORDERED, RIGHT, SUBSET, Split
from table cimport Column, Table, column_of, value_at

cdef enum:
    MAX_UNPLACED = 32


cdef struct Unplaced:
    Py_ssize_t split
    int32_t[2] rows  # in the table, or -1 for an implied zero


cdef inline Py_ssize_t row_in_order(
    Worker* worker, const Layout* layout, Py_ssize_t position
) noexcept nogil:
    if position >= layout.n_negative + layout.n_zeros:
        position -= layout.n_zeros
    elif position >= layout.n_negative:
        return -1
    return worker.rows.ids[slot_of(layout.entries[position])]


cdef inline Py_ssize_t row_beside_cut(
    const ActiveNode* node, const Candidate* candidate, int side
) noexcept nogil:
    """For a binned node: some row of the table with the nearest value on that side."""
    cdef const Bins* bins = node.histogram.bins
    cdef Py_ssize_t bin = candidate.last_bin
    cdef ColumnSums sums
    if side == RIGHT:
        sum_column(node, candidate.segment, &sums)
        bin = next_held(&node.histogram, bin + 1, sums.column.missing)
        if sums.zero_tally and candidate.last_bin < sums.column.zero < bin:
            return -1
    return slot_of(rows_of_bin(bins, bin)[0]) if bins.bins[bin].count else -1


cdef inline double place_cut(
    const Problem* problem, Py_ssize_t feature, double low, double high
) noexcept nogil:
    cdef const Table* table = problem.table
    cdef double cut = NAN
    if problem.decimals:
        cut = round_cut(low, high, problem.notations[feature], problem.decimals[feature])
    if low < cut <= high:
        return cut
    return cut_between(low, high, not table.indptr and column_of(table, feature).is_float32)


cdef void place_cuts(Worker* worker) noexcept nogil:
    cdef const Table* table = worker.problem.table
    cdef const Unplaced* unplaced = <Unplaced*>worker.scratch.unplaced.data
    cdef double[2] values
    cdef Split* split
    cdef Py_ssize_t i, side, row, n = worker.scratch.unplaced.size // sizeof(Unplaced)
    for i in range(n):
        split = recorded_splits(worker) + unplaced[i].split
        for side in range(2):
            row = unplaced[i].rows[side]
            values[side] = 0 if row < 0 else value_at(table, row, split.feature)
        split.cut = place_cut(worker.problem, split.feature, values[0], values[1])
    worker.scratch.unplaced.size = 0


cdef inline int note_cut(
    Worker* worker, const ActiveNode* node, const Candidate* candidate
) except -1 nogil:
    cdef const Segment* segment = node.segments + candidate.segment
    cdef Layout layout
    cdef Column column = column_of(worker.problem.table, segment.feature)
    cdef Unplaced* unplaced
    cdef Py_ssize_t side
    if worker.scratch.unplaced.size == MAX_UNPLACED * sizeof(Unplaced):
        place_cuts(worker)
    unplaced = <Unplaced*>append(&worker.scratch.unplaced, sizeof(Unplaced))
    unplaced.split = worker.records.splits.size // sizeof(Split) - 1
    for side in range(2):
        if node.totals:
            unplaced.rows[side] = row_beside_cut(node, candidate, side)
        else:
            layout = layout_of(segment, node.pending.n_rows)
            unplaced.rows[side] = row_in_order(worker, &layout, candidate.n_below - 1 + side)
        prefetch(<char*>(<size_t>column.origin + unplaced.rows[side] * column.stride))
    return 0


cdef inline int record_levels(Worker* worker, Split* split, const int32_t* levels) except -1 nogil:
    cdef size_t size = split.n_levels * sizeof(int32_t)
    split.first_level = worker.records.levels.size // sizeof(int32_t)
    memcpy(append(&worker.records.levels, size), levels, size)
    return 0


cdef inline Py_ssize_t count_missing_in(
    const Worker* worker, const ActiveNode* node, Py_ssize_t index
) noexcept nogil:
    cdef Layout layout
    if node.totals:
        return observations_in(tally_at(&node.histogram, worker.bins.columns[index].missing))
    layout = layout_of(node.segments + index, node.pending.n_rows)
    return count_missing(worker.rows, &layout)


cdef inline double improvement_of(
    const Problem* problem, const Candidate* candidate, Py_ssize_t feature
) noexcept nogil:
    """As in rpart, what is reported and counts for importance is divided by the cost."""
    if problem.feature_costs:
        return max(candidate.gain, 0.0) / (problem.feature_costs[feature] * problem.least_cost)
    return max(candidate.gain, 0.0)


cdef Split* record_split(
    Worker* worker, const ActiveNode* node, const Candidate* candidate
) except NULL nogil:
    """Its cut is not there until `place_cuts`."""
    cdef Split* split = <Split*>append(&worker.records.splits, sizeof(Split))
    memset(split, 0, sizeof(Split))
    split.feature, split.kind = node.segments[candidate.segment].feature, candidate.kind
    split.flipped, split.n_rows = candidate.flipped, candidate.n_usable
    if worker.problem.reports_counts and candidate.n_usable:
        split.n_rows = node.count
        if split.kind != IS_MISSING:
            split.n_rows -= count_missing_in(worker, node, candidate.segment)
    split.score = improvement_of(worker.problem, candidate, split.feature)
    if split.kind == SUBSET:
        split.n_levels = candidate.n_levels
        record_levels(worker, split, <int32_t*>candidate.levels.data + candidate.first_level)
    elif split.kind == CUT or split.kind == ORDERED:
        note_cut(worker, node, candidate)
    return split


cdef Split* record_given_split(
    Worker* worker, const ActiveNode* node, const Candidate* candidate
) except NULL nogil:
    cdef Split* split = <Split*>append(&worker.records.splits, sizeof(Split))
    cdef Py_ssize_t slot, start = node.pending.start
    split[0] = given_split(worker, node)[0]
    split.score = improvement_of(worker.problem, candidate, split.feature)
    split.adjusted, split.n_rows = 0, 0
    for slot in range(start, start + node.pending.n_rows):
        if worker.rows.sides[slot] != NO_SIDE:
            split.n_rows += count_at(worker.rows, slot) if worker.problem.reports_counts else 1
    if split.kind == SUBSET:
        record_levels(worker, split, worker.rows.given_levels + split.first_level)
    return split


cdef int record_surrogates(
    Worker* worker, ActiveNode* node, Py_ssize_t max_surrogates, double min_adjusted
) except -1 nogil:
    cdef Shortlist shortlist
    cdef Split* split
    cdef Py_ssize_t i
    cdef double adjusted, heavier = max(node.side_weights[0], node.side_weights[1])
    cdef double lighter = min(node.side_weights[0], node.side_weights[1])
    if node.totals:
        cast_binned_votes(worker, node)
    else:
        cast_votes(worker, node)
    shortlist_segments(worker, node, node.pending.n_segments, max_surrogates, &shortlist)
    for i in range(shortlist.count):
        adjusted = min((shortlist.candidates[i].gain - heavier) / lighter, 1.0)
        if adjusted >= min_adjusted:
            split = record_split(worker, node, shortlist.candidates + i)
            split.score = min(shortlist.candidates[i].gain / (heavier + lighter), 1.0)
            split.adjusted = adjusted
            node.record.n_surrogates += 1
    if node.totals:
        clear_binned_votes(worker, node)
    return 0
