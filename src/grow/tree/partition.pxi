# Sends a node's rows to its children, and keeps every segment sorted while doing so.

from kernels cimport Division, partition_entries
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset
from nodes cimport IS_MISSING, LEFT, NO_SIDE, RIGHT, SUBSET, TIE, Split, side_of_level

cdef enum:
    ARENA_SIZE = 1 << 17  # entries


cdef inline void mark(uint8_t* sides, const Entry* entries, Py_ssize_t n, int side) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        sides[slot_of(entries[i])] = side


cdef void mark_sides(Worker* worker, ActiveNode* node, const Candidate* primary) noexcept nogil:
    """Give each row the side of a split that the search found, or NO_SIDE."""
    cdef const Segment* segment = node.segments + primary.segment
    cdef const Split* split = recorded_splits(worker) + node.record.first_split
    cdef const int32_t* levels = <int32_t*>worker.records.levels.data + split.first_level
    cdef Py_ssize_t i, start = node.pending.start, n = node.pending.n_rows
    cdef Py_ssize_t n_left = primary.n_below
    cdef Layout layout = layout_of(segment, n)
    cdef const Entry* entries = segment.entries
    cdef uint8_t* sides = worker.rows.sides
    cdef int side = LEFT
    if primary.kind == SUBSET:
        for i in range(layout.n_stored):
            if i == 0 or rank_of(entries[i]) != rank_of(entries[i - 1]):
                side = side_of_level(levels, split.n_levels, rank_of(entries[i]))
            sides[slot_of(entries[i])] = side
    elif n_left <= layout.n_negative or not layout.n_zeros and 2 * n_left < n:
        memset(sides + start, RIGHT, n)
        mark(sides, entries, n_left, LEFT)
    else:
        memset(sides + start, LEFT, n)
        mark(sides, entries + n_left - layout.n_zeros, layout.n_present - n_left, RIGHT)
    side = RIGHT if primary.kind == IS_MISSING else NO_SIDE
    mark(sides, entries + layout.n_stored, layout.n_missing, side)


cdef inline void set_sides(
    ActiveNode* node, const Candidate* primary, Py_ssize_t n_left, double left, double right
) noexcept nogil:
    """`left` and `right` are the weights of the rows that have the primary's value."""
    node.primary, node.n_left = primary.segment, n_left
    node.n_unrouted = node.pending.n_rows - primary.n_usable
    node.side_weights[LEFT], node.side_weights[RIGHT] = left, right
    node.record.heavier = RIGHT if right > left * (1 + TIE) else LEFT


cdef void weigh_sides(Worker* worker, ActiveNode* node, const Candidate* primary) noexcept nogil:
    cdef Py_ssize_t i, start = node.pending.start, n = node.pending.n_rows, n_left = primary.n_below
    cdef const uint8_t* sides = worker.rows.sides
    cdef double left = 0, right = 0
    cdef double[3] to_left = [1, 0, 0], to_right = [0, 1, 0]
    if worker.rows.weights:
        for i in range(start, start + n):
            left += worker.rows.weights[i] * to_left[sides[i]]
            right += worker.rows.weights[i] * to_right[sides[i]]
    else:
        left, right = n_left, primary.n_usable - n_left
    set_sides(node, primary, n_left, left, right)


cdef inline void move_rows(
    SampleRows* rows, const ActiveNode* node, Py_ssize_t n_outputs, bint has_weights, double* spare
) noexcept nogil:
    cdef Py_ssize_t i, k, start = node.pending.start, n = node.pending.n_rows
    cdef const uint8_t* sides = rows.sides + start
    cdef uint32_t* new_slots = rows.new_slots + start
    cdef int32_t* ids = rows.ids + start
    cdef double* y = rows.y + start * n_outputs
    cdef double* weights = rows.weights + start if has_weights else NULL
    cdef double* spare_weights = spare + n * n_outputs
    cdef int32_t* spare_ids = <int32_t*>(spare_weights + n * has_weights)
    cdef size_t place, side, n_right = 0, n_left = node.n_left
    for i in range(n):
        side = sides[i]
        place = i - n_right + ((n_left + 2 * n_right - i) & (0 - side))
        n_right += side
        new_slots[i] = start + place
        spare_ids[place] = ids[i]
        for k in range(n_outputs):
            spare[place * n_outputs + k] = y[i * n_outputs + k]
        if has_weights:
            spare_weights[place] = weights[i]
    memcpy(ids, spare_ids, n * sizeof(int32_t))
    memcpy(y, spare, n * n_outputs * sizeof(double))
    if has_weights:
        memcpy(weights, spare_weights, n * sizeof(double))


cdef int renumber_rows(Worker* worker, const ActiveNode* node) except -1 nogil:
    """Give the left child the first slots, keeping the rows' order."""
    cdef Py_ssize_t n_outputs = worker.problem.n_outputs
    cdef bint has_weights = worker.rows.weights != NULL
    cdef double* spare = <double*>reserve(
        &worker.scratch.spare, node.pending.n_rows * (n_outputs + 2) * sizeof(double)
    )
    # Constants compile to a loop of plain moves.
    if n_outputs > 1:
        move_rows(worker.rows, node, n_outputs, has_weights, spare)
    elif has_weights:
        move_rows(worker.rows, node, 1, True, spare)
    else:
        move_rows(worker.rows, node, 1, False, spare)
    return 0


cdef inline int smaller_side(const ActiveNode* node) noexcept nogil:
    return LEFT if 2 * node.n_left < node.pending.n_rows else RIGHT


cdef inline Py_ssize_t size_of_side(const ActiveNode* node, int side) noexcept nogil:
    return node.n_left if side == LEFT else node.pending.n_rows - node.n_left


cdef inline Py_ssize_t count_adjacent(
    const Segment* segments, Py_ssize_t n, Py_ssize_t n_rows
) noexcept nogil:
    """How many of the first segments list every row, and lie end to end; at least one."""
    cdef Py_ssize_t i = 1
    while i < n and segments[i].count == segments[0].count == n_rows:
        if segments[i].entries != segments[0].entries + i * n_rows:
            break
        i += 1
    return i


cdef Py_ssize_t partition_segments(
    Worker* worker, const ActiveNode* node, Py_ssize_t first, Py_ssize_t last, Py_ssize_t arena_top
) except -1 nogil:
    """The larger child's segments replace the node's, and the smaller child's follow them.

    The larger child's entries stay where they are. The smaller's go to the arena, end to end, if
    they fit above `arena_top`, and else behind them. Returns the new top.
    """
    cdef const Pending* pending = &node.pending
    cdef Py_ssize_t n_rows = pending.n_rows, n_small = size_of_side(node, smaller_side(node))
    cdef Segment* larger = node.segments
    cdef Segment* smaller = larger + pending.n_segments
    cdef Division division = Division(
        worker.rows.new_slots, pending.start, n_rows, pending.start + node.n_left,
        smaller_side(node) == LEFT, node.packed_sides,
    )
    cdef bint is_wanted = (
        may_split(worker.problem, n_small, pending.depth + 1) or pending.given != SEARCHED
    )
    cdef Entry* spare = <Entry*>reserve(&worker.scratch.spare, n_small * sizeof(Entry) + PADDING)
    cdef Entry* arena = <Entry*>reserve(&worker.scratch.arena, ARENA_SIZE * sizeof(Entry) + PADDING)
    cdef Entry* entries
    cdef Entry* moved
    cdef Py_ssize_t i, n, count, n_kept
    while first < last:
        entries, count = larger[first].entries, larger[first].count
        n = count_adjacent(larger + first, last - first, n_rows) if arena_top < ARENA_SIZE else 1
        if arena_top + n * min(count, n_small) <= ARENA_SIZE:
            # Lists that lie end to end are partitioned as one.
            moved = arena + arena_top
            n_kept = partition_entries(division, entries, n * count, moved)
            arena_top += n * count - n_kept
        else:
            n, n_kept = 1, partition_entries(division, entries, count, spare)
            moved, arena_top = entries + n_kept, ARENA_SIZE
            if is_wanted:
                memcpy(moved, spare, (count - n_kept) * sizeof(Entry))
        if n > 1:
            n_kept = n_rows - n_small
        for i in range(first, first + n):
            smaller[i] = Segment(moved, count - n_kept, larger[i].feature)
            larger[i].entries, larger[i].count = entries, n_kept
            entries, moved = entries + n_kept, moved + count - n_kept
        first += n
        poll(&worker.interrupt, n * count)
    return arena_top


cdef Py_ssize_t drop_idle(
    const Problem* problem, Segment* kept, const Segment* segments, Py_ssize_t n, Py_ssize_t n_rows
) noexcept nogil:
    """Keep the segments that could still offer a split or a surrogate, and count them."""
    cdef Py_ssize_t i, count = 0, min_count = problem.min_leaf
    cdef Segment segment
    if problem.max_surrogates:
        min_count = min(min_count, problem.min_voters)
    for i in range(n):
        # Field by field, as they were just written: a wider read would wait for those writes.
        segment = Segment(segments[i].entries, segments[i].count, segments[i].feature)
        kept[count] = segment
        count += (segment.count >= min_count) & ~is_constant(&segment, n_rows)
    return count
