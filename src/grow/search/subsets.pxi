# The search for the best subset of an unordered column's levels.
#
# With two classes or one output, some prefix of the levels sorted by their mean is best (Fisher
# 1958; Breiman et al. 1984, section 9.4). Otherwise every partition of a few levels is tried, and
# more levels are sorted along several directions, whose best prefix is then improved locally.


cdef int try_sorted_by_mean(Search* search, Levels* levels, int sign) except -1 nogil:
    """Try each prefix of the levels, in the order of their last component's mean times `sign`."""
    cdef const Targets* targets = search.targets
    cdef const double* sums
    cdef Py_ssize_t i, level, n_below = 0, n_left = 0
    for level in range(levels.count):
        sums = level_sums(levels, level)
        levels.keys[level] = sign * sums[targets.width] / sums[0] if sums[0] > 0 else 0
    order_levels(levels)
    clear_sums(targets, levels.left)
    for i in range(levels.count - 1):
        level = slot_of(levels.order[i])
        combine_sums(targets, levels.left, levels.left, 1, level_sums(levels, level))
        n_below += levels.sizes[level]
        if gain_of(targets, levels.left, search.total) > search.floor:
            n_left = i + 1 if offer(search, levels.left, n_below) else n_left
    if n_left:
        take_first(levels, n_left)
    return 0


cdef inline double gain_of_all_levels(const Search* search, const Levels* levels) noexcept nogil:
    """What a child for every level would gain under a quadratic measure. No subset gains more."""
    cdef const double* total = search.total
    cdef const double* sums
    cdef double squares, excess, share, gain = 0, per_mass = 1 / total[0]
    cdef Py_ssize_t k, level
    if levels.has_only_cells:
        for level in range(levels.count):
            squares = 0
            for k in range(levels.first_cells[level], levels.first_cells[level + 1]):
                squares += levels.cells[k].amount * levels.cells[k].amount
            gain += squares / level_sums(levels, level)[0]
        gain *= 1 + ROUNDING * levels.count  # the subtraction cancels
        for k in range(1, search.targets.width + 1):
            gain -= total[k] * total[k] * per_mass
        return search.targets.scale * gain
    for level in range(levels.count):
        sums, squares = level_sums(levels, level), 0
        share = sums[0] * per_mass
        for k in range(1, search.targets.width + 1):
            excess = sums[k] - share * total[k]
            squares += excess * excess
        gain += squares / sums[0]
    return search.targets.scale * gain


cdef int scan_subsets(
    Search* search, Levels* levels, bint has_one_dimension, bint has_classes, double charge,
    Interrupt* interrupt,
) except -1 nogil:
    """Leave the best partition, if it beats the floor, in `levels.sides`."""
    cdef Py_ssize_t width = search.targets.width
    if search.targets.measure == QUADRATIC and gain_of_all_levels(search, levels) < search.floor:
        return 0
    if not has_one_dimension and levels.count <= MAX_EXHAUSTIVE_LEVELS:
        try_all_partitions(search, levels)
        poll(interrupt, width << levels.count)
    elif width == 1 or width == 2 and search.targets.n_outputs == 1:
        # As in rpart: by the ascending share of the first class, or mean, or descending rate.
        try_sorted_by_mean(
            search, levels, -1 if has_classes or search.targets.measure != QUADRATIC else 1
        )
    else:
        try_many_directions(search, levels, charge, interrupt)
    return 0
