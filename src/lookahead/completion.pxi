# What a split leads to: the cost of the tree that greedy growth makes of it, within a budget.

from interactions cimport Used, has_limits, is_used
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy
from nodes cimport LEFT, RIGHT


cdef struct Trial:
    Scan scan
    Py_ssize_t max_leaves
    Part* parts  # the first is the node itself
    Py_ssize_t n_parts
    double* histograms  # room for one for each leaf
    int32_t* ids  # the rows, each part's together
    int32_t* spare_ids
    # The split that is being tried.
    uint8_t* row_sides
    double* left_histogram
    # The leaves that the cheapest completion has on each side.
    Py_ssize_t[2] n_leaves


cdef void add_children(const Ranked* node, Trial* trial, Part* part) noexcept nogil:
    """They get their sums and bounds, but no rows yet."""
    cdef int side, monotonic = 0 if part.is_on_missing else node.monotonic[part.column]
    cdef Part* child
    cdef const Used* used = part.used
    if has_limits(&node.interactions) and not is_used(used, part.column):
        part.use = Used(part.column, used)
        used = &part.use
    part.left = trial.n_parts
    trial.n_parts += 2
    for side in range(2):
        child = trial.parts + part.left + side
        child.n_steps, child.low, child.high = part.n_steps - 1, part.low, part.high
        child.column, child.left, child.gain, child.used = -1, 0, 0, used
        child.is_last = child.n_steps == 1 or trial.max_leaves <= 3
        if monotonic == (1 if side == LEFT else -1):
            child.high = part.middle
        elif monotonic:
            child.low = part.middle
    copy_sums(&node.targets, trial.parts[part.left].total, part.left_sums)
    combine_sums(&node.targets, trial.parts[part.left + 1].total, part.total, -1, part.left_sums)


cdef inline void share_rows(Trial* trial, const Part* part, Py_ssize_t n_left) noexcept nogil:
    """The left rows are in place, and the right ones are in the spare list."""
    cdef Part* left = trial.parts + part.left
    left.start, left.n_rows = part.start, n_left
    left[1].start, left[1].n_rows = part.start + n_left, part.n_rows - n_left
    memcpy(trial.ids + left[1].start, trial.spare_ids, left[1].n_rows * sizeof(int32_t))


cdef int split_children(const Ranked* node, Trial* trial, const Part* part) except -1 nogil:
    cdef int side
    for side in range(2):
        if may_split(node, trial.parts + part.left + side):
            split_greedily(node, trial.parts + part.left + side, &trial.scan)
    return poll(node.interrupt, 2 * histogram_size(node) + part.n_rows * node.n_columns)


cdef int expand(const Ranked* node, Trial* trial, Part* part) except -1 nogil:
    """Apply the part's split, and find those of its children."""
    cdef int32_t* ids = trial.ids + part.start
    cdef const int32_t* bins = node.bins + part.column * node.n_rows
    cdef const uint8_t* sides = part.sides
    cdef Py_ssize_t i, side, n_left = 0
    cdef int32_t* spare_ids = trial.spare_ids
    cdef int32_t row
    cdef Part* smaller
    cdef Part* larger
    add_children(node, trial, part)
    for i in range(part.n_rows):
        row = ids[i]
        side = sides[bins[row]]
        ids[n_left] = spare_ids[i - n_left] = row
        n_left += 1 - side
    share_rows(trial, part, n_left)
    side = 2 * n_left > part.n_rows
    smaller, larger = trial.parts + part.left + side, trial.parts + part.left + 1 - side
    smaller.histogram = trial.histograms + trial.n_parts // 2 * histogram_size(node)
    larger.histogram = part.histogram
    make_histogram(node, trial.ids + smaller.start, smaller.n_rows, smaller.histogram)
    subtract_histogram(node, larger.histogram, part.histogram, smaller.histogram)
    return split_children(node, trial, part)


cdef void price_subtrees(const Ranked* node, Trial* trial, Part* part) noexcept nogil:
    """Fill in the part's costs from its children's. A split that was not applied counts too."""
    cdef const Part* left = trial.parts + part.left
    cdef double cost, price = node.price + part.charge
    cdef Py_ssize_t i, k
    part.costs[0], part.n_costs = risk_of(node, part.total), 1
    if part.left:
        part.n_costs = min(left.n_costs + left[1].n_costs, trial.max_leaves)
        for i in range(1, part.n_costs):
            part.costs[i] = part.costs[0]
        for i in range(left.n_costs):
            for k in range(min(left[1].n_costs, part.n_costs - 1 - i)):
                cost = left.costs[i] + left[1].costs[k] + price
                part.costs[i + k + 1] = min(part.costs[i + k + 1], cost)
    elif part.column >= 0:
        cost = risk_of_split(node, &trial.scan, part.left_sums, part.total) + price
        part.costs[1], part.n_costs = min(cost, part.costs[0]), 2


cdef int complete(const Ranked* node, Trial* trial, double* cost) except -1 nogil:
    """Grow best first below the split that is being tried, and keep the cheapest subtree."""
    cdef Part* root = trial.parts
    cdef Part* left = root + 1
    cdef Part* part
    cdef Part* best
    cdef const uint8_t* row_sides = trial.row_sides
    cdef int32_t* ids = trial.ids
    cdef int32_t* spare_ids = trial.spare_ids
    cdef Py_ssize_t i, k, n_left = 0, size = histogram_size(node)
    trial.n_parts = 1
    add_children(node, trial, root)
    left.histogram, left[1].histogram = trial.histograms, trial.histograms + size
    memcpy(left.histogram, trial.left_histogram, size * sizeof(double))
    subtract_histogram(node, left[1].histogram, root.histogram, left.histogram)
    if not left.is_last:
        for i in range(node.n_rows):
            ids[n_left] = spare_ids[i - n_left] = i
            n_left += 1 - row_sides[i]
        share_rows(trial, root, n_left)
    split_children(node, trial, root)
    for _ in range(trial.max_leaves - 3):
        best = NULL
        for i in range(1, trial.n_parts):
            part = trial.parts + i
            if part.column >= 0 and not part.left and not part.is_last:
                if not best or part.gain > best.gain:
                    best = part
        if not best:
            break
        expand(node, trial, best)
    for i in range(trial.n_parts - 1, 0, -1):
        price_subtrees(node, trial, trial.parts + i)
    cost[0] = INFINITY
    for i in range(left.n_costs):
        for k in range(min(left[1].n_costs, trial.max_leaves - 1 - i)):
            if left.costs[i] + left[1].costs[k] < cost[0]:
                cost[0] = left.costs[i] + left[1].costs[k]
                trial.n_leaves[LEFT], trial.n_leaves[RIGHT] = i + 1, k + 1
    cost[0] += node.price + root.charge
    return 0
