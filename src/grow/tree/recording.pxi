# Writes a node's winning candidates as splits.
#
# A cut needs the values of the rows on either side of it, which are seldom in cache. So the rows
# are noted, and the cuts are placed in batches.

from hints cimport prefetch
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset
from nodes cimport CUT, IS_MISSING, ORDERED, SUBSET, Split
from table cimport Column, Table, column_of, value_at

cdef enum:
    MAX_UNPLACED = 32


cdef struct Unplaced:
    Py_ssize_t split
    int32_t[2] rows  # in the table, or -1 for an implied zero


cdef inline Py_ssize_t row_in_order(
    Hand* hand, const Layout* layout, Py_ssize_t position
) noexcept nogil:
    if position >= layout.n_negative + layout.n_zeros:
        position -= layout.n_zeros
    elif position >= layout.n_negative:
        return -1
    return hand.rows.ids[slot_of(layout.entries[position])]


cdef void place_cuts(Hand* hand) noexcept nogil:
    cdef const Table* table = hand.problem.table
    cdef const Unplaced* unplaced = <Unplaced*>hand.scratch.unplaced.data
    cdef double[2] values
    cdef Split* split
    cdef Py_ssize_t i, side, row, n = hand.scratch.unplaced.size // sizeof(Unplaced)
    for i in range(n):
        split = recorded_splits(hand) + unplaced[i].split
        for side in range(2):
            row = unplaced[i].rows[side]
            values[side] = 0 if row < 0 else value_at(table, row, split.feature)
        split.cut = cut_between(
            values[0], values[1], not table.indptr and column_of(table, split.feature).is_float32
        )
        if hand.problem.decimals and hand.problem.decimals[split.feature]:
            split.cut = clear_of_float32(split.cut, values[0], hand.problem.decimals[split.feature])
    hand.scratch.unplaced.size = 0


cdef inline int note_cut(
    Hand* hand, const Visit* visit, const Candidate* candidate
) except -1 nogil:
    cdef const Segment* segment = visit.segments + candidate.segment
    cdef Layout layout = layout_of(segment, visit.pending.n_rows)
    cdef Column column = column_of(hand.problem.table, segment.feature)
    cdef Unplaced* unplaced
    cdef Py_ssize_t side
    if hand.scratch.unplaced.size == MAX_UNPLACED * sizeof(Unplaced):
        place_cuts(hand)
    unplaced = <Unplaced*>append(&hand.scratch.unplaced, sizeof(Unplaced))
    unplaced.split = hand.records.splits.size // sizeof(Split) - 1
    for side in range(2):
        unplaced.rows[side] = row_in_order(hand, &layout, candidate.n_below - 1 + side)
        prefetch(<char*>(<size_t>column.origin + unplaced.rows[side] * column.stride))
    return 0


cdef Split* record_split(
    Hand* hand, const Visit* visit, const Candidate* candidate
) except NULL nogil:
    """Its cut is not there until `place_cuts`."""
    cdef Split* split = <Split*>append(&hand.records.splits, sizeof(Split))
    cdef size_t size
    cdef Layout layout
    memset(split, 0, sizeof(Split))
    split.feature, split.kind = visit.segments[candidate.segment].feature, candidate.kind
    split.flipped, split.n_rows = candidate.flipped, candidate.n_usable
    if hand.problem.reports_counts and candidate.n_usable:
        layout = layout_of(visit.segments + candidate.segment, visit.pending.n_rows)
        split.n_rows = visit.count - (split.kind != IS_MISSING) * count_missing(hand.rows, &layout)
    split.score = max(candidate.gain, 0.0)
    if split.kind == SUBSET:
        size = candidate.n_levels * sizeof(int32_t)
        split.first_level = hand.records.levels.size // sizeof(int32_t)
        split.n_levels = candidate.n_levels
        memcpy(
            append(&hand.records.levels, size),
            <int32_t*>candidate.levels.data + candidate.first_level, size,
        )
    elif split.kind == CUT or split.kind == ORDERED:
        note_cut(hand, visit, candidate)
    return split


cdef int record_surrogates(
    Hand* hand, Visit* visit, Py_ssize_t max_surrogates, double min_adjusted
) except -1 nogil:
    cdef Ranking ranking
    cdef Split* split
    cdef Py_ssize_t i
    cdef double adjusted, heavier = max(visit.side_weights[0], visit.side_weights[1])
    cdef double lighter = min(visit.side_weights[0], visit.side_weights[1])
    cast_votes(hand, visit)
    rank_segments(hand, visit, visit.pending.n_segments, max_surrogates, &ranking)
    for i in range(ranking.count):
        adjusted = min((ranking.candidates[i].gain - heavier) / lighter, 1.0)
        if adjusted >= min_adjusted:
            split = record_split(hand, visit, ranking.candidates + i)
            split.score, split.adjusted = min(split.score / (heavier + lighter), 1.0), adjusted
            visit.node.n_surrogates += 1
    return 0
