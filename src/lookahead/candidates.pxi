# Which splits of the node are tried: a few of every column, then more near the best of those.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy, memset
from nodes cimport LEFT, RIGHT, SUBSET

cdef enum:
    N_FIRST_CUTS = 5
    N_REFINED_COLUMNS = 3
    N_SHARED_HALVINGS = 2  # of the step between cuts; only the winning column gets the rest
    MAX_MOVED_LEVELS = 32
    N_LEVEL_ROUNDS = 2

#: Among splits of one cost, the one that gains more at once is likelier to hold on new rows.
cdef double GAIN_SHARE = 1e-6


cdef struct Best:
    # The best split of one column so far.
    double cost
    bint is_on_missing
    bint is_refined
    Py_ssize_t cut  # the first rank on the right
    Py_ssize_t step  # to the nearest cuts that were tried
    uint8_t* sides  # of each level
    Py_ssize_t[2] n_leaves


cdef void move_rows(
    const Ranked* node, Trial* trial, Py_ssize_t column, const uint8_t* sides
) noexcept nogil:
    """Give each row the side of its rank, and bring the left histogram up to date."""
    cdef const int32_t* ranks = node.ranks + column * node.n_rows
    cdef uint8_t* row_sides = trial.row_sides
    cdef int32_t* listed = trial.ids
    cdef Py_ssize_t row, n_rows = node.n_rows, n_moved = 0, n_right = 0, n_joining = 0, n = 0
    cdef int32_t moved
    cdef uint8_t side
    for row in range(n_rows):
        side = sides[ranks[row]]
        listed[n_moved] = row
        n_moved += side != row_sides[row]
        n_right += side
        row_sides[row] = side
    # Add up whichever are fewest: the rows that changed sides, or those of one side.
    if n_moved < min(n_right, n_rows - n_right):
        for row in range(n_moved):
            moved = listed[row]
            listed[n_joining] = trial.spare_ids[row - n_joining] = moved
            n_joining += row_sides[moved] == LEFT
        add_to_histogram(node, listed, n_joining, 1, trial.left_histogram)
        add_to_histogram(node, trial.spare_ids, n_moved - n_joining, -1, trial.left_histogram)
        fill_common_bins(node, trial.left_histogram)
        return
    side = RIGHT if 2 * n_right < n_rows else LEFT
    for row in range(n_rows):
        listed[n] = row
        n += row_sides[row] == side
    make_histogram(node, listed, n, trial.left_histogram)
    if side == RIGHT:
        subtract_histogram(node, trial.left_histogram, trial.parts.histogram, trial.left_histogram)


cdef int try_sides(
    const Ranked* node, Trial* trial, Py_ssize_t column, bint is_on_missing, Best* best
) except -1 nogil:
    """Complete the split that the root's `sides` give by rank. Tell whether it is the new best."""
    cdef const Targets* targets = &node.targets
    cdef Part* root = trial.parts
    cdef Scan* scan = &trial.scan
    cdef Py_ssize_t n_ranks = node.n_ranks[column], n_bins = count_bins(node, column)
    cdef Py_ssize_t first = node.first_bins[column] * node.stride
    cdef const double* missing = root.histogram + first + n_bins * node.stride
    cdef double gain, cost
    root.sides[n_ranks] = RIGHT
    move_rows(node, trial, column, root.sides)
    sum_bins(node, trial.left_histogram + first, n_bins, root.left_sums)
    combine_sums(targets, scan.present, root.total, -1, missing)
    start_scan(node, root, column, scan)
    if not (
        allows_missing_split(node, root, scan) if is_on_missing
        else is_allowed(node, scan, root.left_sums)
    ):
        return False
    root.column, root.is_on_missing, root.charge = column, is_on_missing, 0
    root.middle, gain = middle_of(root, scan), scan.best.gain
    if not is_on_missing:
        if node.kinds[column] == SUBSET:
            root.charge = level_charge(node, n_ranks) * node.risk_per_impurity
        if missing[0] and side_for_missing(
            node, scan, root.left_sums, scan.present, missing
        ) == LEFT:
            root.sides[n_ranks] = LEFT
            move_rows(node, trial, column, root.sides)
            combine_sums(targets, root.left_sums, root.left_sums, 1, missing)
    complete(node, trial, &cost)
    cost -= GAIN_SHARE * gain
    if not cost < best.cost - node.tolerance:
        return False
    best.cost, best.is_on_missing, best.n_leaves = cost, is_on_missing, trial.n_leaves
    if node.kinds[column] == SUBSET:
        memcpy(best.sides, root.sides, n_ranks)
    return True


cdef int try_cut(
    const Ranked* node, Trial* trial, Py_ssize_t column, Py_ssize_t cut, Best* best
) except -1 nogil:
    if not 0 < cut < node.n_ranks[column] or cut == best.cut:
        return False
    memset(trial.parts.sides, LEFT, cut)
    memset(trial.parts.sides + cut, RIGHT, node.n_ranks[column] - cut)
    if not try_sides(node, trial, column, False, best):
        return False
    best.cut = cut
    return True


cdef int split_exactly(
    const Ranked* node, Trial* trial, Py_ssize_t column, double* bins
) except -1 nogil:
    """Offer the root the column's greedy split, with a bin for each rank."""
    cdef const int32_t* ranks = node.ranks + column * node.n_rows
    cdef double* sums
    cdef Py_ssize_t row
    memset(bins, 0, (node.n_ranks[column] + 1) * node.stride * sizeof(double))
    for row in range(node.n_rows):
        sums = bins + ranks[row] * node.stride
        combine_sums(&node.targets, sums, sums, 1, node.rows + row * node.stride)
    poll(node.interrupt, node.n_rows * node.stride)
    return try_column(node, trial.parts, &trial.scan, column, bins, node.n_ranks[column])


cdef inline Py_ssize_t count_left(const uint8_t* sides, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i, count = 0
    for i in range(n):
        count += sides[i] == LEFT
    return count


cdef int survey_column(
    const Ranked* node, Trial* trial, Py_ssize_t column, double* bins, Best* best
) except -1 nogil:
    """Try evenly spaced cuts or single levels, the greedy split, and "is missing"."""
    cdef Part* root = trial.parts
    cdef bint has_greedy
    cdef Py_ssize_t i, cut, greedy, n_ranks = node.n_ranks[column]
    cdef Py_ssize_t n_tried = min(n_ranks - 1, <Py_ssize_t>N_FIRST_CUTS)
    cdef double n_missing = size_of(
        node, root.histogram + (node.first_bins[column + 1] - 1) * node.stride
    )
    root.column, root.gain = -1, 0
    if n_ranks > (3 if node.kinds[column] == SUBSET else N_FIRST_CUTS + 1):
        split_exactly(node, trial, column, bins)
    has_greedy = root.column >= 0 and not root.is_on_missing
    if node.kinds[column] == SUBSET:
        if has_greedy:
            try_sides(node, trial, column, False, best)
        for i in range(n_tried + (n_ranks > 2)):
            memset(root.sides, RIGHT, n_ranks)
            root.sides[i] = LEFT
            try_sides(node, trial, column, False, best)
    else:
        # In ascending order, so that few rows change sides. The greedy cut replaces the nearest.
        greedy = count_left(root.sides, n_ranks) if has_greedy else 0
        for i in range(1, n_tried + 1):
            cut = i * n_ranks // (n_tried + 1)
            if greedy and (greedy <= cut + n_ranks // (2 * n_tried + 2) or i == n_tried):
                cut, greedy = greedy, 0
            try_cut(node, trial, column, cut, best)
    if n_missing and node.splits_on_missing[column]:
        memset(root.sides, LEFT, n_ranks)
        try_sides(node, trial, column, True, best)
    return 0


cdef int narrow_cut(
    const Ranked* node, Trial* trial, Py_ssize_t column, Py_ssize_t n_halvings, Best* best
) except -1 nogil:
    while best.step > 1 and n_halvings:
        best.step, n_halvings = (best.step + 1) // 2, n_halvings - 1
        if not try_cut(node, trial, column, best.cut - best.step, best):
            try_cut(node, trial, column, best.cut + best.step, best)
    return 0


cdef int refine_column(
    const Ranked* node, Trial* trial, Py_ssize_t column, Best* best
) except -1 nogil:
    """Move the cut in ever smaller steps, or one level at a time to the other side."""
    cdef Py_ssize_t level, n_ranks = node.n_ranks[column]
    cdef bint is_better
    best.is_refined = True
    if best.is_on_missing:
        return 0
    if node.kinds[column] != SUBSET:
        best.step = (n_ranks + N_FIRST_CUTS) // (N_FIRST_CUTS + 1)
        narrow_cut(node, trial, column, N_SHARED_HALVINGS, best)
    elif 3 < n_ranks <= MAX_MOVED_LEVELS:
        for _ in range(N_LEVEL_ROUNDS):
            is_better = False
            for level in range(n_ranks):
                memcpy(trial.parts.sides, best.sides, n_ranks)
                trial.parts.sides[level] ^= 1
                is_better |= try_sides(node, trial, column, False, best)
            if not is_better:
                break
    return 0


cdef Py_ssize_t cheapest_column(
    const Ranked* node, const Best* bests, bint skips_refined
) noexcept nogil:
    cdef Py_ssize_t column, cheapest = -1
    cdef double lowest = INFINITY
    for column in range(node.n_columns):
        if bests[column].cost < lowest - node.tolerance:
            if not (skips_refined and bests[column].is_refined):
                cheapest, lowest = column, bests[column].cost
    return cheapest


cdef int roll_out(const Ranked* node, Trial* trial, double* bins, Best* bests) except -1 nogil:
    cdef Py_ssize_t column, row
    for row in range(node.n_rows):
        trial.ids[row] = row
    make_histogram(node, trial.ids, node.n_rows, trial.parts.histogram)
    memset(trial.row_sides, RIGHT, node.n_rows)
    memset(trial.left_histogram, 0, histogram_size(node) * sizeof(double))
    for column in range(node.n_columns):
        if may_use(node, trial.parts, column):
            survey_column(node, trial, column, bins, bests + column)
    for _ in range(N_REFINED_COLUMNS):
        column = cheapest_column(node, bests, True)
        if column >= 0:
            refine_column(node, trial, column, bests + column)
    column = cheapest_column(node, bests, False)
    if column >= 0:
        narrow_cut(node, trial, column, node.n_rows, bests + column)
    return 0


cdef int split_last(const Ranked* node, Trial* trial, double* bins, Best* bests) except -1 nogil:
    """With nothing to look ahead to, the greedy split is the best."""
    cdef Part* root = trial.parts
    cdef Py_ssize_t column
    cdef Best* best
    root.is_last, root.column, root.gain = True, -1, 0
    for column in range(node.n_columns):
        if may_use(node, root, column):
            split_exactly(node, trial, column, bins)
    if root.column >= 0:
        best = bests + root.column
        best.cost = risk_of_split(node, &trial.scan, root.left_sums, root.total) + node.price
        best.is_on_missing = root.is_on_missing
        best.n_leaves[LEFT] = best.n_leaves[RIGHT] = 1
        best.cut = count_left(root.sides, node.n_ranks[root.column])
        if node.kinds[root.column] == SUBSET:
            memcpy(best.sides, root.sides, node.n_ranks[root.column])
    return 0
