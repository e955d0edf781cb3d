# The greedy loop: split a node, then its children, from an explicit stack.

from libc.math cimport log2
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset
from nodes cimport IS_MISSING, LEAF, LEFT, RIGHT, Node, Split

cdef enum:
    # The smaller child goes first, so each pending node is over twice the size of the next.
    MAX_PENDING = 34
    MAX_COMPETITORS = 100
    MAX_RECORDS = 0x7FFF0000
    MIN_REPORTED_ROWS = 64
    MIN_DEFERRED_ROWS = 256


cdef inline double work_below(Py_ssize_t n_rows) noexcept nogil:
    """A guess at the work in a subtree, for the progress bar."""
    return n_rows * log2(n_rows + 1)


cdef int split_node(Hand* hand, Visit* visit, Candidate* primary) except -1 nogil:
    """Record the node's splits and give each row a side; tell whether there is a split."""
    cdef const Problem* problem = hand.problem
    cdef Candidate[MAX_COMPETITORS] competitors
    cdef Ranking ranking
    cdef Py_ssize_t i, feature, n_competitors = 0
    visit.primary = -1
    rank_splits(hand, visit, &ranking)
    if not ranking.count:
        return False
    if max(hand.records.splits.size // sizeof(Split), hand.records.levels.size // 4) > MAX_RECORDS:
        with gil:
            raise MemoryError("The tree has too many splits or levels; lower max_depth.")
    primary[0] = ranking.candidates[0]
    for i in range(1, ranking.count):
        if ranking.candidates[i].gain > visit.tolerance:
            competitors[n_competitors] = ranking.candidates[i]
            n_competitors += 1
    visit.node.first_split = hand.records.splits.size // sizeof(Split)
    feature = record_split(hand, visit, primary).feature
    mark_sides(hand, visit, primary)
    if problem.max_surrogates and primary.kind != IS_MISSING:
        if hand.rows.keeps_details or problem.has_gaps[feature]:
            record_surrogates(hand, visit, problem.max_surrogates, 0)
        elif visit.count >= hand.rows.min_sampled:
            record_sampled_surrogates(hand, visit)
    for i in range(n_competitors):
        record_split(hand, visit, competitors + i)
    visit.node.n_competitors = n_competitors
    if visit.n_unrouted:
        place_cuts(hand)
        route_missing(hand, visit)
    return True


cdef int hand_down_segments(Hand* hand, Visit* visit, Pending* children) except -1 nogil:
    cdef const Pending* pending = &visit.pending
    if is_large(pending) or children[1].n_rows >= MIN_DEFERRED_ROWS:
        # Another thread may take such a child, so it cannot live on this one's heap.
        visit.step = PARTITION
        run_step(hand, visit, pending.n_segments)
    else:
        children[1].heap_top = partition_segments(
            hand, visit, 0, pending.n_segments, pending.heap_top
        )
    children[0].n_segments = drop_idle(
        hand.problem, visit.segments, visit.segments, children[0].n_segments, children[0].n_rows
    )
    children[1].n_segments = drop_idle(
        hand.problem, visit.segments + children[0].n_segments, visit.segments + pending.n_segments,
        children[1].n_segments, children[1].n_rows,
    )
    children[1].first_segment += children[0].n_segments
    return 0


cdef int make_children(
    Hand* hand, Visit* visit, const Candidate* primary, int32_t index, Pending* children
) except -1 nogil:
    """Partition the node, and leave the larger child and then the smaller in `children`."""
    cdef const Problem* problem = hand.problem
    cdef Pending* pending = &visit.pending
    cdef int side, monotonic = 0, smaller = smaller_side(visit)
    cdef Pending* child
    cdef double middle = clip((primary.left_value + primary.right_value) / 2, pending)
    if problem.monotonic and primary.kind != IS_MISSING:
        monotonic = problem.monotonic[visit.segments[primary.segment].feature]
    renumber_rows(hand, visit)
    for side in range(2):
        child = children + (side == smaller)
        child[0] = pending[0]
        child.depth, child.parent, child.side = pending.depth + 1, index, side
        child.budget -= hand.rows.price
        child.spent = 0 if side == smaller else pending.spent + hand.rows.price
        child.seed = next_random(&pending.seed)
        child.start += visit.n_left if side == RIGHT else 0
        child.n_rows = size_of_side(visit, side)
        if monotonic == (1 if side == LEFT else -1):
            child.high = middle
        elif monotonic:
            child.low = middle
        if not may_split(problem, child.n_rows, child.depth):
            child.n_segments = 0
    if children[0].n_segments and hand.rows.has_lists:
        hand_down_segments(hand, visit, children)
    return 0


cdef int visit_node(Hand* hand, Visit* visit, Pending* stack) except -1 nogil:
    """Replace the pending node at `stack` by its children, and tell whether it has any."""
    cdef int32_t index = hand.records.nodes.size // sizeof(Node)
    cdef double* values = <double*>append(
        &hand.records.values, hand.problem.n_values * sizeof(double)
    )
    cdef Pending* pending = &visit.pending
    cdef Candidate primary
    cdef Node* parent
    cdef bint is_split
    cdef int side
    pending[0] = stack[0]
    visit.serial += 1
    visit.segments = pending.first_segment + <Segment*>reserve(
        &hand.scratch.segments, (pending.first_segment + 2 * pending.n_segments) * sizeof(Segment)
    )
    memset(&visit.node, 0, sizeof(Node))
    visit.node.left = visit.node.right = LEAF
    visit.node.depth = pending.depth
    is_split = describe(hand, visit, values) and split_node(hand, visit, &primary)
    memcpy(append(&hand.records.nodes, sizeof(Node)), &visit.node, sizeof(Node))
    if pending.parent != LEAF:
        parent = recorded_nodes(hand) + pending.parent
        (&parent.right if pending.side == RIGHT else &parent.left)[0] = index
    if is_split:
        make_children(hand, visit, &primary, index, stack)
    if pending.n_rows >= MIN_REPORTED_ROWS:
        hand.pulse.progress += work_below(pending.n_rows)
        for side in range(2 * is_split):
            if stack[side].n_rows >= MIN_REPORTED_ROWS:
                hand.pulse.progress -= work_below(stack[side].n_rows)
    beat(&hand.pulse, 4 * pending.n_rows + hand.problem.n_values * min(pending.n_rows, 64))
    return is_split


cdef int grow_below(
    Hand* hand, Visit* visit, Pending root, Py_ssize_t max_deferred_rows, Buffer* deferred
) except -1 nogil:
    """Grow from a node whose segments are the first in the scratch.

    Nodes that are small enough are written to `deferred` with their segments, for other threads.
    """
    cdef Pending[MAX_PENDING] stack
    cdef Pending* top
    cdef Py_ssize_t n_pending = 1
    cdef size_t size
    cdef double cost
    stack[0] = root
    while n_pending:
        n_pending -= 1
        top = stack + n_pending
        if top.depth and MIN_DEFERRED_ROWS <= top.n_rows <= max_deferred_rows:
            size = top.n_segments * sizeof(Segment)
            memcpy(append(deferred, sizeof(Pending)), top, sizeof(Pending))
            memcpy(
                append(deferred, size), <Segment*>hand.scratch.segments.data + top.first_segment,
                size,
            )
        elif visit_node(hand, visit, top):
            n_pending += 2
        elif n_pending:
            # A leaf ends the subtree of the next node's sibling.
            cost = visit.pending.spent + visit.pending.budget
            stack[n_pending - 1].spent += cost
            stack[n_pending - 1].budget -= cost
    place_cuts(hand)
    return 0
