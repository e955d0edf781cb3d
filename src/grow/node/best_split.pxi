# One segment's best primary split.

from libc.math cimport INFINITY
from nodes cimport IS_MISSING, LEFT, SUBSET


cdef inline Search start_search(
    Worker* worker, const ActiveNode* node, Candidate* best, const double* total, double* spare,
    double floor, Py_ssize_t min_below, Py_ssize_t max_below, Window window,
) noexcept nogil:
    return Search(
        targets=&node.targets, total=total, spare=spare, floor=floor, tolerance=node.tolerance,
        mean=total[1] / total[0] if total[0] > 0 else 0,
        has_negligible_rows=node.has_negligible_rows, min_below=max(min_below, window.first),
        max_below=min(max_below, window.last), min_mass=0, monotonic=0, low=node.pending.low,
        high=node.pending.high, best=best, interrupt=&worker.interrupt,
    )


cdef inline const double* sum_present(
    const Targets* targets, const Layout* layout, double* sums
) noexcept nogil:
    """The sums of the rows that have a value, using `sums` if they are not the node's."""
    if not layout.n_missing:
        return targets.total
    clear_sums(targets, sums)
    add_rows(targets, layout.entries + layout.n_stored, layout.n_missing, sums)
    combine_sums(targets, sums, targets.total, -1, sums)
    return sums


cdef int search_levels(
    Worker* worker, const ActiveNode* node, const Layout* layout, Levels* levels, Search* search
) except -1 nogil:
    """Find the best subset, and charge it. Only medians need the `layout`."""
    cdef const Problem* problem = worker.problem
    cdef Candidate* best = search.best
    cdef double charge
    if levels.count < 2:
        return 0
    charge = charge_for(node, levels.count)
    if search.floor > 0:
        search.floor += charge
    if problem.summary == MEDIANS:
        scan_median_subsets(worker, node, search, layout, levels)
    else:
        scan_subsets(
            search, levels, problem.n_values <= 1 + problem.has_classes, problem.has_classes,
            charge, &worker.interrupt,
        )
    # A split that gains nothing cannot mislead pruning, so it goes free: XOR needs one.
    if best.score > node.tolerance:
        best.score -= charge
    if best.score < -node.tolerance:
        best.score = -INFINITY
        return 0
    return keep_levels(best, levels, &worker.scratch.level_sets)


cdef int find_subset(
    Worker* worker, const ActiveNode* node, const Layout* layout, Search* search
) except -1 nogil:
    cdef Levels levels
    cdef Py_ssize_t level
    gather_levels(&levels, &node.targets, layout, &worker.scratch.levels, &worker.scratch.sort)
    if worker.rows.counts and worker.problem.summary != MEDIANS:
        count_levels(worker.rows, layout, NULL, &levels)
        search.min_below = worker.problem.min_leaf_count
        search.max_below = node.count - count_missing(worker.rows, layout) - search.min_below
    search_levels(worker, node, layout, &levels, search)
    if worker.rows.counts and search.best.score > -INFINITY:  # partitioning goes by rows
        search.best.n_below = 0
        for level in range(levels.count):
            search.best.n_below += level_rows(&levels, level) * (levels.sides[level] == LEFT)
    return 0


cdef inline bint may_split_on_missing(
    const Problem* problem, Py_ssize_t n_present, Py_ssize_t n_missing
) noexcept nogil:
    return problem.splits_on_missing and min(n_present, n_missing) >= problem.min_leaf_count


cdef inline void start_missing_search(
    const ActiveNode* node, Search* search, double floor, Py_ssize_t n_below
) noexcept nogil:
    """Turn to the one split that parts the rows that have a value from the others."""
    search.total, search.monotonic = node.targets.total, 0
    search.floor = max(floor, search.best.score + node.tolerance)
    search.min_below = search.max_below = n_below


cdef inline int find_split(
    Worker* worker, const ActiveNode* node, Py_ssize_t index, Window window, double floor,
    Candidate* best,
) except -1 nogil:
    """Leave the segment's best split in `best`, if its score is above `floor`."""
    cdef const Problem* problem = worker.problem
    cdef const Segment* segment = node.segments + index
    cdef Py_ssize_t n_rows = node.pending.n_rows, min_leaf = problem.min_leaf
    cdef Py_ssize_t n_missing, stride = n_sums(&node.targets)
    cdef Layout layout = layout_of(segment, n_rows)
    cdef double* left = <double*>reserve(&worker.scratch.sums, 3 * stride * sizeof(double))
    cdef const double* present = sum_present(&node.targets, &layout, left + stride)
    cdef bint has_medians = problem.summary == MEDIANS
    cdef Search search = start_search(
        worker, node, best, present, left + 2 * stride, floor, min_leaf,
        layout.n_present - min_leaf, window,
    )
    search.min_mass = worker.rows.min_mass
    best.kind, best.n_usable = problem.kinds[segment.feature], layout.n_present
    if layout.n_present >= 2 * min_leaf:
        if best.kind == SUBSET:
            find_subset(worker, node, &layout, &search)
        else:
            search.monotonic = problem.monotonic[segment.feature] if problem.monotonic else 0
            keep_leaves_large(worker, node, &layout, &search)
            if has_medians:
                scan_medians(
                    worker, node, &search, with_zeros(worker, node, &layout), layout.n_present
                )
            else:
                scan_cuts(&search, &layout, left, &worker.scratch.blocks)
    if not problem.splits_on_missing or not layout.n_missing:
        return 0
    n_missing = count_missing(worker.rows, &layout)
    if not may_split_on_missing(problem, node.count - n_missing, n_missing):
        return 0
    start_missing_search(node, &search, floor, layout.n_present)
    floor = search.floor
    if has_medians:
        scan_medians(worker, node, &search, with_zeros(worker, node, &layout), n_rows)
    else:
        offer(&search, present, layout.n_present)
    if best.score > floor:
        best.kind, best.n_usable = IS_MISSING, n_rows
    return 0
