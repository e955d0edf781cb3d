# The greedy loop: split a node, then its children, from an explicit stack.

from interactions cimport has_limits
from libc.math cimport INFINITY, log2
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset
from nodes cimport IS_MISSING, LEAF, LEFT, RIGHT, Node, Split

cdef enum:
    MAX_COMPETITORS = 100
    MAX_RECORDS = 0x7FFF0000
    MIN_REPORTED_ROWS = 64
    MIN_DEFERRED_ROWS = 256


cdef inline double work_below(Py_ssize_t n_rows) noexcept nogil:
    """A guess at the work in a subtree, for the progress bar."""
    return n_rows * log2(n_rows + 1)


cdef struct Choice:
    Candidate primary
    Candidate[MAX_COMPETITORS + 1] competitors
    Py_ssize_t n_competitors


cdef int choose_split(
    Worker* worker, ActiveNode* node, bint is_searched, Choice* choice
) except -1 nogil:
    """Take the given split or the best that the search finds; tell whether there is one."""
    cdef bint is_given = has_given_split(worker.rows, &node.pending)
    cdef Shortlist shortlist = Shortlist(NULL, 0, 0)
    cdef const Candidate* candidate
    cdef Py_ssize_t i, feature = given_split(worker, node).feature if is_given else -1
    node.primary, choice.n_competitors = -1, 0
    if node.pending.given != SEARCHED and not is_given:
        if worker.rows.given_nodes[node.pending.given].left == COMPARED:
            record_candidates(worker, node, node.pending.n_segments if is_searched else 0)
        return False
    if is_searched and (worker.rows.keeps_details or not is_given):
        shortlist_splits(worker, node, &shortlist)
    for i in range(not is_given, shortlist.count):
        candidate = shortlist.candidates + i
        if candidate.gain > node.tolerance and node.segments[candidate.segment].feature != feature:
            choice.competitors[choice.n_competitors] = candidate[0]
            choice.n_competitors += choice.n_competitors < worker.problem.max_competitors
    if is_given:
        take_given_split(worker, node, &choice.primary)
    elif shortlist.count:
        choice.primary = shortlist.candidates[0]
    return is_given or shortlist.count > 0


cdef int apply_split(Worker* worker, ActiveNode* node, const Choice* choice) except -1 nogil:
    """Record the node's splits, and give each row a side."""
    cdef const Problem* problem = worker.problem
    cdef Records* records = &worker.records
    cdef Targets targets = node.targets  # the search for surrogates replaces them with votes
    cdef Py_ssize_t i, feature
    cdef int fallback = given_fallback(worker, node)
    cdef bint fits_missing = problem.fits_missing and node.has_targets
    cdef bint has_surrogates = choice.primary.kind != IS_MISSING and not fallback & NO_SURROGATES
    if max(records.splits.size // sizeof(Split), records.levels.size // 4) > MAX_RECORDS:
        with gil:
            raise MemoryError("The tree has too many splits or categories; lower max_depth.")
    node.record.first_split = records.splits.size // sizeof(Split)
    if node.pending.given == SEARCHED:
        feature = record_split(worker, node, &choice.primary).feature
    else:
        feature = record_given_split(worker, node, &choice.primary).feature
    if has_limits(&problem.interactions):
        use_column(worker, &node.pending, feature)
    if node.totals:
        mark_binned_sides(worker, node, &choice.primary, node.count >= worker.rows.min_sampled)
    else:
        if node.pending.given == SEARCHED:
            mark_sides(worker, node, &choice.primary)
        weigh_sides(worker, node, &choice.primary)
    if fallback & FIXED_FALLBACK:
        node.record.heavier, fits_missing = fallback & 1, False
    if problem.max_surrogates and has_surrogates and node.pending.n_segments:
        if worker.rows.keeps_details or problem.has_gaps[feature]:
            record_surrogates(worker, node, problem.max_surrogates, 0)
        elif node.count >= worker.rows.min_sampled:
            record_sampled_surrogates(worker, node, feature)
    if node.n_unrouted:
        place_cuts(worker)
        route_missing(worker, node, &targets if fits_missing else NULL)
    for i in range(choice.n_competitors):
        record_split(worker, node, choice.competitors + i)
    node.record.n_competitors = choice.n_competitors
    return 0


cdef int pass_down_segments(Worker* worker, ActiveNode* node, Pending* children) except -1 nogil:
    cdef const Pending* pending = &node.pending
    node.packed_sides = pack_sides(worker, pending)
    if is_large(pending) or children[1].n_rows >= MIN_DEFERRED_ROWS:
        # Another thread may take such a child, so it cannot live on this one's arena.
        node.task = PARTITION
        run_task(worker, node, pending.n_segments)
    else:
        children[1].arena_top = partition_segments(
            worker, node, 0, pending.n_segments, pending.arena_top
        )
    children[0].n_segments = drop_idle(
        worker.problem, node.segments, node.segments, children[0].n_segments, children[0].n_rows
    )
    children[1].n_segments = drop_idle(
        worker.problem, node.segments + children[0].n_segments, node.segments + pending.n_segments,
        children[1].n_segments, children[1].n_rows,
    )
    children[1].first_segment += children[0].n_segments
    return 0


cdef inline void follow_shape(const SampleRows* rows, Pending* pending, int32_t at) noexcept nogil:
    pending.given = SEARCHED if rows.given_nodes[at].left == SEARCHED else at
    pending.budget = INFINITY  # given splits are not pruned, so they limit nothing below them


cdef int make_children(
    Worker* worker, ActiveNode* node, const Candidate* primary, int32_t index, Pending* children,
    Py_ssize_t place,
) except -1 nogil:
    """Partition the node, and leave the larger child and then the smaller in `children`."""
    cdef const Problem* problem = worker.problem
    cdef Pending* pending = &node.pending
    cdef int side, monotonic = 0, smaller = smaller_side(node)
    cdef Pending* child
    cdef const Node* given
    cdef double middle = clip((primary.left_value + primary.right_value) / 2, pending)
    if problem.monotonic and primary.kind != IS_MISSING:
        monotonic = problem.monotonic[recorded_splits(worker)[node.record.first_split].feature]
    if node.totals and node.swaps_rows:
        swap_rows(worker, node)
    else:
        renumber_rows(worker, node)
    for side in range(2):
        child = children + (side == smaller)
        child[0] = pending[0]
        child.depth, child.parent, child.side = pending.depth + 1, index, side
        child.budget -= worker.rows.price
        child.spent = 0 if side == smaller else pending.spent + worker.rows.price
        child.seed = next_random(&pending.seed)
        child.start += node.n_left if side == RIGHT else 0
        child.n_rows = size_of_side(node, side)
        if side == smaller:
            child.n_peeled = 0
        elif CHAIN_LENGTH * size_of_side(node, smaller) < pending.n_rows:
            child.n_peeled += pending.n_rows
        if monotonic == (1 if side == LEFT else -1):
            child.high = middle
        elif monotonic:
            child.low = middle
        if pending.given != SEARCHED:
            given = worker.rows.given_nodes + pending.given
            follow_shape(worker.rows, child, given.right if side == RIGHT else given.left)
        if not (may_split(problem, child.n_rows, child.depth) or child.given != SEARCHED):
            child.n_segments = 0
    if node.totals:
        pass_down_histogram(worker, node, children, place)
    elif (children[0].n_segments or children[1].n_segments) and worker.rows.has_lists:
        pass_down_segments(worker, node, children)
    return 0


cdef int grow_node(
    Worker* worker, ActiveNode* node, Pending* stack, Py_ssize_t place
) except -1 nogil:
    """Replace the top pending node by its children, and tell whether it has any."""
    cdef int32_t index = worker.records.nodes.size // sizeof(Node)
    cdef double* values = <double*>append(
        &worker.records.values, worker.problem.n_values * sizeof(double)
    )
    cdef Pending* pending = &node.pending
    cdef Choice choice
    cdef Node* parent
    cdef bint is_split, is_searched
    cdef int side
    stack += place
    pending[0] = stack[0]
    node.totals = <Totals*>worker.memory.histograms[place].data if pending.form == BINNED else NULL
    if node.totals and is_worn(worker.problem, node.totals):
        node.totals, pending.form = NULL, BARE
    node.serial += 1
    node.segments = pending.first_segment + <Segment*>reserve(
        &worker.scratch.segments, (pending.first_segment + 2 * pending.n_segments) * sizeof(Segment)
    )
    memset(&node.record, 0, sizeof(Node))
    node.record.left = node.record.right = LEAF
    node.record.depth = pending.depth
    is_searched = describe(worker, node, values)
    if worker.problem.exposure:
        (<double*>append(&worker.records.exposures, sizeof(double)))[0] = node.targets.total[0]
    if is_searched and (pending.form != LISTED or pending.n_peeled):
        choose_form(worker, node, place)
    if pending.used and pending.form == LISTED and worker.rows.has_lists:
        drop_barred(worker.problem, node)
    is_split = choose_split(worker, node, is_searched and pending.n_segments, &choice)
    if is_split:
        apply_split(worker, node, &choice)
    memcpy(append(&worker.records.nodes, sizeof(Node)), &node.record, sizeof(Node))
    if pending.parent != LEAF:
        parent = recorded_nodes(worker) + pending.parent
        (&parent.right if pending.side == RIGHT else &parent.left)[0] = index
    if is_split:
        make_children(worker, node, &choice.primary, index, stack, place)
    if pending.n_rows >= MIN_REPORTED_ROWS:
        worker.interrupt.progress += work_below(pending.n_rows)
        for side in range(2 * is_split):
            if stack[side].n_rows >= MIN_REPORTED_ROWS:
                worker.interrupt.progress -= work_below(stack[side].n_rows)
    poll(&worker.interrupt, 4 * pending.n_rows + worker.problem.n_values * min(pending.n_rows, 64))
    return is_split


cdef struct Deferred:
    Pending pending
    size_t size  # of the segments or the histogram that follow


cdef int defer(
    Worker* worker, const Pending* pending, Py_ssize_t place, Buffer* deferred
) except -1 nogil:
    cdef Deferred head = Deferred(pending[0], pending.n_segments * sizeof(Segment))
    cdef const void* source = <Segment*>worker.scratch.segments.data + pending.first_segment
    if pending.form == BINNED:
        source = worker.memory.histograms[place].data
        head.size = worker.memory.histograms[place].size
    elif pending.form == BARE:
        head.size = 0
    memcpy(append(deferred, sizeof(Deferred)), &head, sizeof(Deferred))
    memcpy(append(deferred, head.size), source, head.size)
    return 0


cdef int grow_below(
    Worker* worker, ActiveNode* node, Pending root, Py_ssize_t max_deferred_rows, Buffer* deferred
) except -1 nogil:
    """Grow from a node whose segments are the first in the scratch.

    Nodes that are small enough are written to `deferred`, for other threads.
    """
    cdef Pending[MAX_PENDING] stack
    cdef Pending* top
    cdef Py_ssize_t n_pending = 1
    cdef double cost
    stack[0] = root
    while n_pending:
        n_pending -= 1
        top = stack + n_pending
        if (
            top.parent != LEAF and MIN_DEFERRED_ROWS <= top.n_rows <= max_deferred_rows
            and not top.has_own_lists
        ):
            defer(worker, top, n_pending, deferred)
        elif grow_node(worker, node, stack, n_pending):
            n_pending += 2
        elif n_pending:
            # This leaf completes the subtree of the next node's sibling, whose cost is now known.
            cost = node.pending.spent + node.pending.budget
            stack[n_pending - 1].spent += cost
            stack[n_pending - 1].budget -= cost
    place_cuts(worker)
    return 0
