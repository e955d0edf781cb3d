# A heuristic for many levels and several classes or outputs: sort the levels along several
# directions, and improve the best prefix locally.
#
# It reads the levels' cells alone, since with many classes most of their sums are zero.

from libc.math cimport INFINITY, fabs
from libc.string cimport memset
from nodes cimport LEFT, RIGHT

cdef enum:
    MAX_AXES = 8  # components that are each tried against the rest
    N_POWER_STEPS = 12
    MAX_REFINEMENTS = 8


cdef inline double project(const Levels* levels, Py_ssize_t level) noexcept nogil:
    """The level's mean along `levels.direction`."""
    cdef Py_ssize_t i
    cdef double length = 0, mass = level_sums(levels, level)[0]
    for i in range(levels.first_cells[level], levels.first_cells[level + 1]):
        length += levels.cells[i].amount * levels.direction[levels.cells[i].component]
    return length / mass if mass > 0 else 0


cdef double estimate_prefixes(const Search* search, Levels* levels) noexcept nogil:
    """Replace the keys by an estimate of each prefix's gain, and return the highest."""
    cdef Py_ssize_t i, level, n_below = 0
    cdef double gain, top = -INFINITY
    clear_sums(search.targets, levels.left)
    cdef RunningGain running = start_running_gain(search, levels)
    for i in range(levels.count - 1):
        level = slot_of(levels.order[i])
        running = move_level(search, levels, running, level, 1, True)
        n_below += levels.sizes[level]
        gain = -INFINITY
        if search.min_below <= n_below <= search.max_below:
            gain = estimate_gain(search, running)
        levels.keys[i], top = gain, max(top, gain)
    return top


cdef bint offer_prefixes(Search* search, Levels* levels, double least) noexcept nogil:
    """Offer those whose estimate is at least `least`; tell whether one is the new best."""
    cdef Py_ssize_t i, n_added = 0, n_below = 0, n_left = 0
    clear_sums(search.targets, levels.left)
    for i in range(levels.count - 1):
        if levels.keys[i] < least or levels.keys[i] <= search.floor:
            continue
        while n_added <= i:
            add_level(levels, slot_of(levels.order[n_added]), 1, levels.left)
            n_below += levels.sizes[slot_of(levels.order[n_added])]
            n_added += 1
        n_left = n_added if offer(search, levels.left, n_below) else n_left
    if n_left:
        take_first(levels, n_left)
    return n_left > 0


cdef int try_direction(Search* search, Levels* levels) except -1 nogil:
    """Try each prefix of the levels along `levels.direction`; tell whether one is the new best."""
    cdef Py_ssize_t level
    cdef double top, least
    cdef bint is_found
    for level in range(levels.count):
        levels.keys[level] = project(levels, level)
    order_levels(levels)
    top = estimate_prefixes(search, levels)
    if not top > search.floor:
        return False
    # Each prefix on the way up to the peak would win in turn, so they wait unless the peak fails.
    least = top - 2 * search.tolerance
    is_found = offer_prefixes(search, levels, least)
    if search.floor < least:
        is_found |= offer_prefixes(search, levels, -INFINITY)
    return is_found


cdef void find_principal_direction(const Search* search, Levels* levels) noexcept nogil:
    """The direction in which the levels' means vary most (Coppersmith, Hong and Hosking 1999)."""
    cdef const Targets* targets = search.targets
    cdef const double* total = search.total
    cdef double* image = levels.left
    cdef double centre, largest
    cdef Py_ssize_t k, level
    for k in range(1, targets.width + 1):
        levels.direction[k] = 1 / (k + 0.5)
    for _ in range(N_POWER_STEPS):
        clear_sums(targets, image)
        centre = largest = 0
        for k in range(1, targets.width + 1):
            centre += total[k] * levels.direction[k]
        centre = centre / total[0] if total[0] > 0 else 0
        for level in range(levels.count):
            add_level(levels, level, project(levels, level) - centre, image)
        for k in range(1, targets.width + 1):
            largest = max(largest, fabs(image[k]))
        if not largest > 0:
            return
        for k in range(1, targets.width + 1):
            levels.direction[k] = image[k] / largest


cdef bint move_single_levels(Search* search, Levels* levels) noexcept nogil:
    """Let each level in turn change sides if that gains; tell whether any did."""
    cdef Py_ssize_t level, sign, n_below
    cdef bint is_better = False
    sum_left_levels(search.targets, levels)
    cdef RunningGain moved, running = start_running_gain(search, levels)
    for level in range(levels.count):
        sign = -1 if levels.sides[level] == LEFT else 1
        moved = move_level(search, levels, running, level, sign, False)
        if not estimate_gain(search, moved) > search.floor:
            continue
        n_below = search.best.n_below + sign * levels.sizes[level]
        copy_sums(search.targets, levels.direction, levels.left)
        add_level(levels, level, sign, levels.direction)
        if offer(search, levels.direction, n_below):
            running = move_level(search, levels, running, level, sign, True)
            levels.sides[level] ^= 1
            is_better = True
    return is_better


cdef int refine(Search* search, Levels* levels) except -1 nogil:
    """Re-sort along the line between the two sides' means, then move single levels."""
    cdef const Targets* targets = search.targets
    cdef bint is_better
    for _ in range(MAX_REFINEMENTS):
        sum_left_levels(targets, levels)
        combine_sums(
            targets, levels.direction, search.total, -search.total[0] / levels.left[0], levels.left
        )
        is_better = try_direction(search, levels)
        is_better |= move_single_levels(search, levels)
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
    if not levels.has_only_cells:
        list_cells(search.targets, levels)
    # A start below the floor may still be refined past it.
    search.floor = -search.tolerance
    memset(levels.sides, RIGHT, levels.count)
    find_principal_direction(search, levels)
    is_found = try_direction(search, levels)
    # A heuristic, for speed: a column of noise gains far less than its charge, and refining seldom
    # adds half as much again.
    if not is_found or 1.5 * search.best.gain >= charge:
        for k in range(n_axes):
            clear_sums(search.targets, levels.direction)
            levels.direction[1 + k * width // n_axes] = 1
            is_found |= try_direction(search, levels)
            poll(interrupt, 8 * levels.first_cells[levels.count])
        if is_found:
            refine(search, levels)
    if not is_found or search.best.gain <= floor:
        search.best[0], search.floor = before, floor
    return 0
