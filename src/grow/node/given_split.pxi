# A split that the caller gives, in place of a search: its sides, and what it gains.

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t
from nodes cimport IS_MISSING, LEFT, NO_SIDE, RIGHT, Split, side_of
from table cimport value_at


cdef inline int given_fallback(const Worker* worker, const ActiveNode* node) noexcept nogil:
    if node.pending.given == SEARCHED:
        return 0
    return worker.rows.given_nodes[node.pending.given].heavier


cdef inline const Split* given_split(const Worker* worker, const ActiveNode* node) noexcept nogil:
    return worker.rows.given_splits + worker.rows.given_nodes[node.pending.given].first_split


cdef int take_given_split(
    Worker* worker, ActiveNode* node, Candidate* candidate
) except -1 nogil:
    """Give each row its side, and score the split as if it were the one cut of a column."""
    cdef const Split* split = given_split(worker, node)
    cdef SampleRows* rows = worker.rows
    cdef Py_ssize_t slot, start = node.pending.start, n = node.pending.n_rows, count = 0
    cdef Entry* entries = <Entry*>reserve(&worker.scratch.given, n * sizeof(Entry) + PADDING)
    cdef Py_ssize_t[3] ends
    cdef uint32_t side
    cdef Segment segment = Segment(entries, n, split.feature)
    for slot in range(start, start + n):
        rows.sides[slot] = side_of(
            split, rows.given_levels, value_at(worker.problem.table, rows.ids[slot], split.feature)
        )
    for side in range(3):
        for slot in range(start, start + n):
            if rows.sides[slot] == side:
                entries[count] = make_entry(MISSING_RANK if side == NO_SIDE else side, slot)
                count += 1
        ends[side] = count
    if not 0 < ends[LEFT] < ends[RIGHT]:
        with gil:
            fault = "has an empty side: no row's value goes " + ("right" if ends[LEFT] else "left")
            raise GivenSplitError(node.pending.given, fault)
    candidate.kind, candidate.segment = split.kind, -1
    candidate.n_below, candidate.n_usable = ends[LEFT], ends[RIGHT]
    candidate.gain = candidate.left_value = candidate.right_value = 0
    for count in range(node.pending.n_segments):
        if node.segments[count].feature == split.feature:
            candidate.segment = count
    if node.has_targets:
        node.targets.flags = NULL  # they were kept where the sides now are
        score_given_split(worker, node, &segment, candidate)
    return 0


cdef int score_given_split(
    Worker* worker, const ActiveNode* node, const Segment* segment, Candidate* candidate
) except -1 nogil:
    cdef const Problem* problem = worker.problem
    cdef Layout layout = layout_of(segment, node.pending.n_rows)
    cdef Py_ssize_t stride = n_sums(&node.targets)
    cdef double* left = <double*>reserve(&worker.scratch.sums, 3 * stride * sizeof(double))
    cdef Search search = start_search(
        worker, node, candidate, sum_present(&node.targets, &layout, left + stride),
        left + 2 * stride, -INFINITY, candidate.n_below, candidate.n_below, WHOLE_SEGMENT,
    )
    if problem.monotonic and candidate.kind != IS_MISSING:
        search.monotonic = problem.monotonic[segment.feature]
    candidate.score = -INFINITY
    if problem.summary == MEDIANS:
        scan_medians(worker, node, &search, layout.entries, layout.n_present)
    else:
        scan_cuts(&search, &layout, left, &worker.scratch.blocks)
    if search.monotonic and candidate.score == -INFINITY:
        with gil:
            fault = "falls" if search.monotonic > 0 else "rises"
            raise GivenSplitError(
                node.pending.given,
                f"breaks a monotonic constraint: the outcome {fault} from left to right",
            )
    return 0
