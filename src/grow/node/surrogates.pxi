# One segment's best imitation of the primary split.
#
# Each row votes its weight, positive for the left and negative for the right, or zero if it lacks
# the primary's value. The cut that agrees most is where the running vote is furthest from half of
# the total, so the scan that finds splits finds surrogates too.

from interactions cimport may_stand_in
from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport uint8_t
from nodes cimport LEFT, NO_SIDE, RIGHT, SUBSET, TIE

cdef enum:
    MIN_VOTERS = 2  # observations on each side of a surrogate


cdef inline void start_votes(ActiveNode* node, double* total, const double* votes) noexcept nogil:
    cdef Targets* targets = &node.targets
    targets.amounts, targets.labels, targets.total = votes, NULL, total
    targets.n_outputs = targets.width = 1
    targets.measure, targets.scale, targets.centre = AGREEMENT, 1, 0
    total[0] = node.side_weights[LEFT] + node.side_weights[RIGHT]
    total[1] = node.side_weights[LEFT] - node.side_weights[RIGHT]
    total[2] = 0
    node.tolerance, node.ceiling = TIE * total[0], total[0]


cdef int cast_votes(Worker* worker, ActiveNode* node) except -1 nogil:
    cdef SampleRows* rows = worker.rows
    cdef Py_ssize_t slot, start = node.pending.start, end = start + node.pending.n_rows
    cdef Targets* targets = &node.targets
    cdef double* total = <double*>reserve(
        &worker.scratch.votes, (3 + 2 * (end - start)) * sizeof(double) + PADDING
    )
    # Both are by slot.
    cdef double* votes = <double*>(<size_t>(total + 3) - start * sizeof(double))
    cdef double* masses = <double*>(<size_t>votes + (end - start) * sizeof(double))
    cdef double[3] signs = [1, -1, 0]
    for slot in range(start, end):
        votes[slot] = weight_at(rows.weights, slot) * signs[rows.sides[slot]]
    start_votes(node, total, votes)
    targets.masses = rows.weights
    targets.flags = NULL
    if not rows.weights and not node.n_unrouted:
        use_sides_as_flags(worker, node)
    targets.flagged_amounts[LEFT], targets.flagged_amounts[RIGHT] = signs[LEFT], signs[RIGHT]
    node.n_voters = node.count
    if node.n_unrouted:
        for slot in range(start, end):
            masses[slot] = fabs(votes[slot])
            node.n_voters -= count_at(rows, slot) * (rows.sides[slot] == NO_SIDE)
        targets.masses = masses
    node.lightest = smallest_of(rows.weights + start, end - start) if rows.weights else 1
    return 0


cdef inline const uint8_t* voters_among(
    const Worker* worker, const ActiveNode* node
) noexcept nogil:
    """The rows' sides, if some have none and so no vote."""
    return worker.rows.sides if node.n_unrouted else NULL


cdef int agree_by_levels(
    Worker* worker, const ActiveNode* node, Levels* levels, const double* present, double floor,
    Candidate* best,
) except -1 nogil:
    """Send each level where most of it votes. The levels' sizes count their voters."""
    cdef Py_ssize_t level, count, n_levels = 0
    cdef Py_ssize_t[2] n_voters = [0, 0]
    cdef double vote, charge, agreement = 0
    cdef int side
    for level in range(levels.count):
        levels.sides[level], count = NO_SIDE, levels.sizes[level]
        if count:
            vote = level_sums(levels, level)[1]
            agreement += (level_sums(levels, level)[0] + fabs(vote)) / 2
            if fabs(vote) <= node.tolerance:
                vote = present[1]
            levels.sides[level] = side = LEFT if vote > node.tolerance else RIGHT
            n_voters[side] += count
            n_levels += 1
    if min(n_voters[LEFT], n_voters[RIGHT]) < MIN_VOTERS:
        return 0
    # By chance, a level of n rows agrees on about √n / 2 more than half of them.
    charge = worker.problem.level_penalty * (n_levels - 2) * (present[0] - fabs(present[1])) / 2
    charge /= sqrt(<double>n_levels * (n_voters[LEFT] + n_voters[RIGHT]))
    if agreement - charge > floor:
        best.gain, best.score = agreement, agreement - charge
        keep_levels(best, levels, &worker.scratch.level_sets)
    return 0


cdef inline bint may_be_surrogate(
    const Problem* problem, const ActiveNode* node, Py_ssize_t index
) noexcept nogil:
    cdef Py_ssize_t feature = node.segments[index].feature
    if index == node.primary or problem.monotonic and problem.monotonic[feature]:
        return False
    return not node.pending.used or may_stand_in(&problem.interactions, node.pending.used, feature)


cdef inline void score_agreement(Candidate* best, double mass) noexcept nogil:
    """From the lead of the rows that a cut agrees on, to their weight."""
    if best.score > -INFINITY:
        best.gain = best.score = (mass + best.gain) / 2


cdef inline int find_surrogate(
    Worker* worker, const ActiveNode* node, Py_ssize_t index, Window window, double floor,
    Candidate* best,
) except -1 nogil:
    """Leave the segment's best surrogate in `best`, if it agrees on more weight than `floor`."""
    cdef const Segment* segment = node.segments + index
    cdef const Problem* problem = worker.problem
    cdef Layout layout = layout_of(segment, node.pending.n_rows)
    cdef Py_ssize_t n_low = MIN_VOTERS, n_high = MIN_VOTERS
    cdef const uint8_t* sides = voters_among(worker, node)
    cdef double[3] left, sums, spare
    cdef const double* present
    cdef Search search
    cdef Levels levels
    if layout.n_present < 2 * problem.min_voters or not may_be_surrogate(problem, node, index):
        return 0
    present = sum_present(&node.targets, &layout, sums)
    if present[0] <= floor:
        return 0
    best.kind, best.n_usable = problem.kinds[segment.feature], 0
    if best.kind == SUBSET:
        gather_levels(&levels, &node.targets, &layout, &worker.scratch.levels, &worker.scratch.sort)
        count_levels(worker.rows, &layout, sides, &levels)
        return agree_by_levels(worker, node, &levels, present, floor, best)
    if sides or worker.rows.counts:
        n_low = rows_to_reach(worker.rows, &layout, sides, node.n_voters, MIN_VOTERS, True)
        n_high = rows_to_reach(worker.rows, &layout, sides, node.n_voters, MIN_VOTERS, False)
    search = start_search(
        worker, node, best, present, spare, 2 * floor - present[0], n_low,
        layout.n_present - n_high, window,
    )
    scan_cuts(&search, &layout, left, &worker.scratch.blocks)
    score_agreement(best, present[0])
    return 0
