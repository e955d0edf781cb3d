# The best split of sums by level or by ordered bin, wherever they were added up.

from libc.math cimport INFINITY
from libc.string cimport memcpy, memset
from nodes cimport LEFT, RIGHT, TIE


cdef void scan_bins(Search* search, Levels* levels) noexcept nogil:
    """Try the cut after each bin, and leave the best in `levels.sides`."""
    cdef Py_ssize_t i, n_below = 0, n_left = 0
    clear_sums(search.targets, levels.left)
    for i in range(levels.count - 1):
        combine_sums(search.targets, levels.left, levels.left, 1, level_sums(levels, i))
        n_below += levels.sizes[i]
        if offer(search, levels.left, n_below):
            n_left = i + 1
    memset(levels.sides, RIGHT, levels.count)
    memset(levels.sides, LEFT, n_left)


def ignore_progress(_):
    pass


def split_sums(
    criterion, const double[:, ::1] sums, const int32_t[::1] sizes, bint is_ordered,
    Py_ssize_t min_size,
):
    """The gain of the best split and the side of each bin, or None if no split is allowed.

    A bin's sums are its weight, then each class's weight or each output's weighted total. For
    gamma the two change places.
    """
    cdef Py_ssize_t i, count = sums.shape[0], width = sums.shape[1] - 1
    cdef bint has_classes = criterion.target == "classes"
    cdef Buffer[2] memory = [Buffer(NULL, 0, 0), Buffer(NULL, 0, 0)]
    cdef Targets targets
    cdef Search search
    cdef Levels levels
    cdef Candidate best
    monitor = ignore_progress
    cdef Interrupt interrupt = start_interrupt(monitor)
    if count < 2:
        return None
    memset(&targets, 0, sizeof(Targets))
    memset(&search, 0, sizeof(Search))
    targets.width, targets.n_outputs = width, 1 if has_classes else width
    targets.measure, targets.scale = criterion.measure, criterion.scale
    total = np.append(np.sum(sums, axis=0), 0.0)
    search.total = targets.total = <double*>data_of(total)
    search.targets, search.best, search.interrupt = &targets, &best, &interrupt
    search.min_below, search.max_below = min_size, np.sum(sizes) - min_size
    best.score, best.n_below = -INFINITY, 0
    try:
        make_room(&levels, &targets, count, memory, memory + 1)
        for i in range(count):
            clear_sums(&targets, level_sums(&levels, i))
            memcpy(level_sums(&levels, i), &sums[i, 0], (1 + width) * sizeof(double))
            levels.sizes[i], levels.codes[i] = sizes[i], i
        levels.count, levels.sizes_are_masses = count, False
        search.tolerance = TIE * gain_of_all_levels(&search, &levels)
        search.floor = -search.tolerance
        if is_ordered:
            scan_bins(&search, &levels)
        else:
            scan_subsets(&search, &levels, width <= 1 + has_classes, has_classes, 0, &interrupt)
        if best.score == -INFINITY:
            return None
        return best.gain, [levels.sides[i] for i in range(count)]
    finally:
        release(memory, sizeof(memory))
