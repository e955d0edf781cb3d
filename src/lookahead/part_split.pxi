# The greedy split of some of a node's rows, from their sums by bin.

from interactions cimport Used, may_join
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset
from nodes cimport LEFT, RIGHT, SUBSET
from screen cimport QUADRATIC


cdef struct Part:
    # A node of a tree that is only tried.
    Py_ssize_t start  # of its rows
    Py_ssize_t n_rows
    int n_steps  # the levels that it may still grow
    double low  # the bounds on its value under monotonic constraints
    double high
    const Used* used  # the columns above it, if interactions are limited
    Used use  # those and its own, once it is split
    double* histogram
    double* total
    bint is_last  # its children stay leaves, so its split goes by their risk
    # Its split.
    Py_ssize_t column  # -1 if it has none
    bint is_on_missing
    double gain
    double charge  # for its levels, as a risk
    double middle  # between its children's values
    double* left_sums
    uint8_t* sides  # of the column's bins
    # Once it is split: where its left child is, with the right one next. Otherwise 0.
    Py_ssize_t left
    double* costs  # of its best subtree with at most 1, 2, ... leaves
    Py_ssize_t n_costs


cdef struct Scan:
    # Room for the search of one column.
    Search search
    Candidate best
    double* present
    double* left
    double* right
    double* weights
    Buffer levels
    Buffer sort_scratch


cdef inline void start_scan(
    const Ranked* node, const Part* part, Py_ssize_t column, Scan* scan
) noexcept nogil:
    cdef Search* search = &scan.search
    search.total, search.monotonic = scan.present, node.monotonic[column]
    search.min_below = <Py_ssize_t>node.min_leaf
    search.max_below = <Py_ssize_t>(size_of(node, scan.present) - node.min_leaf)
    search.low, search.high, search.floor = part.low, part.high, part.gain + node.tolerance
    scan.best.score = -INFINITY


cdef inline bint offer_sums(const Ranked* node, Scan* scan, const double* left) noexcept nogil:
    return offer(&scan.search, left, <Py_ssize_t>size_of(node, left))


cdef inline bint is_allowed(const Ranked* node, Scan* scan, const double* left) noexcept nogil:
    scan.search.floor = -INFINITY
    return offer_sums(node, scan, left)


cdef inline double risk_of_split(
    const Ranked* node, Scan* scan, const double* left, const double* total
) noexcept nogil:
    combine_sums(&node.targets, scan.right, total, -1, left)
    return risk_of(node, left) + risk_of(node, scan.right)


cdef Py_ssize_t scan_scalar(
    const Ranked* node, Scan* scan, const double* bins, Py_ssize_t n_bins, bint by_errors,
    double* gain,
) noexcept nogil:
    """As `scan_ordered`, with the sums in registers."""
    cdef double mass = 0, amount = 0, size = 0, excess, errors
    cdef double all_mass = scan.present[0], all_amount = scan.present[1]
    cdef double mean = all_amount / all_mass, weight = node.targets.scale * all_mass
    cdef double floor = scan.search.floor, before = 0
    cdef Py_ssize_t i, n_left = 0
    if by_errors:
        before = errors_of(node, scan.present)
    for i in range(n_bins - 1):
        mass, amount, size = mass + bins[3 * i], amount + bins[3 * i + 1], size + bins[3 * i + 2]
        if by_errors:
            errors = two_class_errors(node, mass, amount)
            errors += two_class_errors(node, all_mass - mass, all_amount - amount)
            if before - errors <= floor:
                continue
            scan.search.floor = -INFINITY
        else:
            excess = amount - mass * mean
            if weight * excess * excess <= floor * mass * (all_mass - mass):
                continue
        scan.left[0], scan.left[1], scan.left[2] = mass, amount, size
        if offer_sums(node, scan, scan.left):
            gain[0] = before - errors if by_errors else scan.best.gain
            n_left, floor = i + 1, gain[0] + node.tolerance
    return n_left


cdef Py_ssize_t scan_ordered(
    const Ranked* node, Scan* scan, const double* bins, Py_ssize_t n_bins, bint by_errors,
    double* gain,
) noexcept nogil:
    """How many bins the best cut leaves on its left, or 0 if none beats the floor."""
    cdef const Targets* targets = &node.targets
    cdef const double* total = scan.present
    cdef double* left = scan.left
    cdef double saved, excess, bound, floor = scan.search.floor, per_mass = 1 / total[0]
    cdef double before = errors_of(node, total) if by_errors else 0
    cdef Py_ssize_t i, k, n_left = 0
    if node.stride == SCALAR_STRIDE and targets.measure == QUADRATIC:
        return scan_scalar(node, scan, bins, n_bins, by_errors, gain)
    # Weighted squares give a quadratic gain, and as Pearson's χ² they bound a logarithmic one.
    for k in range(1, targets.width + 1):
        scan.weights[k] = targets.scale * total[0]
        if targets.measure != QUADRATIC:
            scan.weights[k] *= total[0] / total[k] if total[k] > 0 else 0
    clear_sums(targets, left)
    for i in range(n_bins - 1):
        if bins[i * node.stride] == 0:
            continue
        combine_sums(targets, left, left, 1, bins + i * node.stride)
        if by_errors:
            saved = before - risk_of_split(node, scan, left, total)
            if saved > floor and is_allowed(node, scan, left):
                n_left, gain[0], floor = i + 1, saved, saved + node.tolerance
            continue
        bound = 0
        for k in range(1, targets.width + 1):
            excess = left[k] - left[0] * per_mass * total[k]
            bound += scan.weights[k] * excess * excess
        if bound > scan.search.floor * left[0] * (total[0] - left[0]):
            if offer_sums(node, scan, left):
                n_left, gain[0] = i + 1, scan.best.gain
    return n_left


cdef int scan_levels(
    const Ranked* node, Part* part, Scan* scan, const double* bins, Py_ssize_t n_bins,
    bint by_errors,
) except -1 nogil:
    """Give the part the best subset, if that beats its gain, and tell whether it does."""
    cdef const Targets* targets = &node.targets
    cdef bint has_one_dimension = targets.width <= 1 + node.has_classes
    cdef Levels levels
    cdef Py_ssize_t i, n_left
    cdef double charge, gain
    cdef double* in_order
    make_room(&levels, targets, 2 * n_bins, &scan.levels, &scan.sort_scratch)
    for i in range(n_bins):
        if bins[i * node.stride] > ROUNDING * targets.total[0]:
            copy_sums(targets, level_sums(&levels, levels.count), bins + i * node.stride)
            levels.sizes[levels.count] = <int32_t>size_of(node, bins + i * node.stride)
            levels.codes[levels.count] = i
            levels.count += 1
    if levels.count < 2:
        return False
    levels.sizes_are_masses, charge = False, level_charge(node, levels.count)
    scan.search.floor = -node.tolerance if by_errors else max(scan.search.floor, 0.0) + charge
    scan_subsets(&scan.search, &levels, has_one_dimension, node.has_classes, charge, node.interrupt)
    if scan.best.score == -INFINITY:
        return False
    gain = scan.best.gain - charge
    charge *= node.risk_per_impurity
    if by_errors and has_one_dimension:  # the fewest errors come from a prefix too, but another
        in_order = level_sums(&levels, levels.count)
        for i in range(levels.count):
            copy_sums(
                targets, in_order + i * node.stride, level_sums(&levels, slot_of(levels.order[i]))
            )
        scan.search.floor = -INFINITY
        n_left = scan_ordered(node, scan, in_order, levels.count, True, &gain)
        for i in range(levels.count):
            levels.sides[slot_of(levels.order[i])] = i >= n_left
    sum_left_levels(targets, &levels)
    if by_errors:
        gain = errors_of(node, scan.present) - charge
        gain -= risk_of_split(node, scan, levels.left, scan.present)
    if gain <= part.gain + node.tolerance or not is_allowed(node, scan, levels.left):
        return False
    part.gain, part.charge = gain, charge
    copy_sums(targets, part.left_sums, levels.left)
    memset(part.sides, RIGHT, n_bins)
    for i in range(levels.count):
        part.sides[levels.codes[i]] = levels.sides[i]
    return True


cdef int side_for_missing(
    const Ranked* node, Scan* scan, const double* left, const double* present, const double* missing
) noexcept nogil:
    """A guess at where the grower will send them, which may be by surrogates."""
    cdef double rise
    cdef const Targets* targets = &node.targets
    if not node.fits_missing:
        return LEFT if 2 * left[0] >= present[0] else RIGHT
    combine_sums(targets, scan.right, left, 1, missing)
    rise = impurity_of(node, scan.right) - impurity_of(node, left)
    combine_sums(targets, scan.right, present, -1, left)
    rise += impurity_of(node, scan.right)
    combine_sums(targets, scan.right, scan.right, 1, missing)
    return LEFT if rise <= impurity_of(node, scan.right) else RIGHT


cdef inline double middle_of(const Part* part, const Scan* scan) noexcept nogil:
    return min(max((scan.best.left_value + scan.best.right_value) / 2, part.low), part.high)


cdef int try_column(
    const Ranked* node, Part* part, Scan* scan, Py_ssize_t column, const double* bins,
    Py_ssize_t n_bins,
) except -1 nogil:
    """Give the part this column's best split, if that beats its gain."""
    cdef const Targets* targets = &node.targets
    cdef const double* missing = bins + n_bins * node.stride
    cdef bint is_better = False, by_errors = part.is_last and node.counts_errors
    cdef bint has_missing = missing[0] > ROUNDING * targets.total[0]
    cdef Py_ssize_t n_left
    cdef double gain
    combine_sums(targets, scan.present, part.total, -1, missing)
    if scan.present[0] <= ROUNDING * targets.total[0]:
        return 0
    start_scan(node, part, column, scan)
    if node.kinds[column] == SUBSET:
        is_better = scan_levels(node, part, scan, bins, n_bins, by_errors)
    else:
        n_left = scan_ordered(node, scan, bins, n_bins, by_errors, &gain)
        if n_left:
            is_better, part.gain, part.charge = True, gain, 0
            sum_bins(node, bins, n_left, part.left_sums)
            memset(part.sides, LEFT, n_left)
            memset(part.sides + n_left, RIGHT, n_bins - n_left)
    if is_better:
        part.column, part.is_on_missing, part.middle = column, False, middle_of(part, scan)
        part.sides[n_bins] = RIGHT
        if has_missing and side_for_missing(
            node, scan, part.left_sums, scan.present, missing
        ) == LEFT:
            part.sides[n_bins] = LEFT
            combine_sums(targets, part.left_sums, part.left_sums, 1, missing)
    if has_missing and node.splits_on_missing[column] and allows_missing_split(node, part, scan):
        gain = scan.best.gain
        if by_errors:
            gain = errors_of(node, part.total) - risk_of_split(node, scan, scan.present, part.total)
        if gain > part.gain + node.tolerance:
            part.column, part.is_on_missing, part.gain, part.charge = column, True, gain, 0
            copy_sums(targets, part.left_sums, scan.present)
            memset(part.sides, LEFT, n_bins)
            part.sides[n_bins] = RIGHT
    return 0


cdef inline bint allows_missing_split(
    const Ranked* node, const Part* part, Scan* scan
) noexcept nogil:
    scan.search.total, scan.search.monotonic = part.total, 0
    scan.search.min_below = <Py_ssize_t>node.min_leaf
    scan.search.max_below = <Py_ssize_t>(size_of(node, part.total) - node.min_leaf)
    return is_allowed(node, scan, scan.present)


cdef inline bint may_split(const Ranked* node, const Part* part) noexcept nogil:
    if part.n_steps < 1 or size_of(node, part.total) < max(node.min_split, 2 * node.min_leaf):
        return False
    return not node.counts_errors or errors_of(node, part.total) > node.price


cdef inline bint may_use(const Ranked* node, const Part* part, Py_ssize_t column) noexcept nogil:
    return not part.used or may_join(&node.interactions, part.used, column)


cdef int split_greedily(const Ranked* node, Part* part, Scan* scan) except -1 nogil:
    cdef Py_ssize_t column
    for column in range(node.n_columns):
        if may_use(node, part, column):
            try_column(
                node, part, scan, column, part.histogram + node.first_bins[column] * node.stride,
                count_bins(node, column),
            )
    return 0
