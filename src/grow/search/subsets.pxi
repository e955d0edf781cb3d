# The search for the best subset of an unordered column's levels.
#
# With two classes or one output, some prefix of the levels sorted by their mean is best (Fisher
# 1958; Breiman et al. 1984, section 9.4). Otherwise every partition of a few levels is tried, and
# more levels are sorted along several directions, whose best prefix is then improved locally.

from libc.math cimport fabs
from libc.string cimport memset
from nodes cimport LEFT, RIGHT

cdef enum:
    MAX_EXHAUSTIVE_LEVELS = 12
    MAX_AXES = 8  # components that are each tried against the rest
    N_POWER_STEPS = 12
    MAX_REFINEMENTS = 8


cdef inline double project(
    const Targets* targets, const double* sums, const double* direction
) noexcept nogil:
    cdef Py_ssize_t k
    cdef double length = 0
    for k in range(1, targets.width + 1):
        length += sums[k] * direction[k]
    return length / sums[0] if sums[0] > 0 else 0


cdef int try_direction(Search* search, Levels* levels) except -1 nogil:
    """Try each prefix of the levels along `levels.direction`; tell whether one is the new best."""
    cdef const Targets* targets = search.targets
    cdef Py_ssize_t i, level, n_below = 0, n_left = 0
    for level in range(levels.count):
        levels.keys[level] = project(targets, level_sums(levels, level), levels.direction)
    order_levels(levels)
    clear_sums(targets, levels.left)
    for i in range(levels.count - 1):
        level = slot_of(levels.order[i])
        combine_sums(targets, levels.left, levels.left, 1, level_sums(levels, level))
        n_below += levels.sizes[level]
        if gain_of(targets, levels.left, search.total) > search.floor:
            n_left = i + 1 if offer(search, levels.left, n_below) else n_left
    # By levels and not by their sizes, since a level that only made rows hold has a size of 0.
    for i in range(levels.count if n_left else 0):
        levels.sides[slot_of(levels.order[i])] = LEFT if i < n_left else RIGHT
    return n_left > 0


cdef int try_axis(Search* search, Levels* levels, Py_ssize_t component, int sign) except -1 nogil:
    clear_sums(search.targets, levels.direction)
    levels.direction[component] = sign
    return try_direction(search, levels)


cdef void find_principal_direction(const Search* search, Levels* levels) noexcept nogil:
    """The direction in which the levels' means vary most (Coppersmith, Hong and Hosking 1999)."""
    cdef const Targets* targets = search.targets
    cdef const double* total = search.total
    cdef const double* sums
    cdef double* image = levels.left
    cdef double centre, length, largest
    cdef Py_ssize_t k, level
    for k in range(1, targets.width + 1):
        levels.direction[k] = 1 / (k + 0.5)
    for _ in range(N_POWER_STEPS):
        clear_sums(targets, image)
        centre = project(targets, total, levels.direction)
        for level in range(levels.count):
            sums = level_sums(levels, level)
            length = project(targets, sums, levels.direction) - centre
            combine_sums(targets, image, image, length, sums)
        largest = 0
        for k in range(1, targets.width + 1):
            largest = max(largest, fabs(image[k]))
        if not largest > 0:
            return
        for k in range(1, targets.width + 1):
            levels.direction[k] = image[k] / largest


cdef int refine(Search* search, Levels* levels) except -1 nogil:
    """Re-sort along the line between the two sides' means, then move single levels."""
    cdef const Targets* targets = search.targets
    cdef Py_ssize_t level, sign, n_below
    cdef bint is_better
    for _ in range(MAX_REFINEMENTS):
        sum_left_levels(targets, levels)
        combine_sums(
            targets, levels.direction, search.total, -search.total[0] / levels.left[0], levels.left
        )
        is_better = try_direction(search, levels)
        sum_left_levels(targets, levels)
        for level in range(levels.count):
            sign = -1 if levels.sides[level] == LEFT else 1
            n_below = search.best.n_below + sign * levels.sizes[level]
            combine_sums(targets, levels.direction, levels.left, sign, level_sums(levels, level))
            if offer(search, levels.direction, n_below):
                combine_sums(targets, levels.left, levels.left, sign, level_sums(levels, level))
                levels.sides[level] ^= 1
                is_better = True
        if not is_better:
            break
    return 0


cdef int try_many_directions(
    Search* search, Levels* levels, double charge, Interrupt* interrupt
) except -1 nogil:
    cdef Py_ssize_t k, width = search.targets.width
    cdef Py_ssize_t n_axes = min(width, <Py_ssize_t>MAX_AXES)
    cdef double floor = search.floor
    cdef bint is_found
    cdef Candidate before = search.best[0]
    # A start below the floor may still be refined past it.
    search.floor = -search.tolerance
    memset(levels.sides, RIGHT, levels.count)
    find_principal_direction(search, levels)
    is_found = try_direction(search, levels)
    # A heuristic, for speed: a column of noise gains far less than its charge, and refining seldom
    # adds half as much again.
    if not is_found or 1.5 * search.best.gain >= charge:
        for k in range(n_axes):
            is_found |= try_axis(search, levels, 1 + k * width // n_axes, 1)
            poll(interrupt, 4 * levels.count * width)
        if is_found:
            refine(search, levels)
    if not is_found or search.best.gain <= floor:
        search.best[0], search.floor = before, floor
    return 0


cdef inline double gain_of_all_levels(const Search* search, const Levels* levels) noexcept nogil:
    """What a child for every level would gain under a quadratic measure. No subset gains more."""
    cdef const double* total = search.total
    cdef const double* sums
    cdef double squares, excess, share, gain = 0, per_mass = 1 / total[0]
    cdef Py_ssize_t k, level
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
        try_axis(
            search, levels, width, -1 if has_classes or search.targets.measure != QUADRATIC else 1
        )
    else:
        try_many_directions(search, levels, charge, interrupt)
    return 0
