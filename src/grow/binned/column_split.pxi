# A column's best split or surrogate, from a node's histogram.

from libc.math cimport INFINITY, sqrt
from nodes cimport IS_MISSING, SUBSET


cdef struct ColumnSums:
    # The node's rows that have a value in a column.
    const BinnedColumn* column
    Tally tally
    double[MAX_BIN_SUMS] present
    # Those among them whose zeros a sparse table leaves out.
    Tally zero_tally
    double[MAX_BIN_SUMS] zeros


cdef inline bint omits_zeros(const Bins* bins, const BinnedColumn* column) noexcept nogil:
    return bins.row_starts != NULL and column.zero >= 0


cdef inline void sum_column(
    const ActiveNode* node, Py_ssize_t feature, ColumnSums* sums
) noexcept nogil:
    cdef const Histogram* histogram = &node.histogram
    cdef const Targets* targets = &node.targets
    cdef const BinnedColumn* column = histogram.bins.columns + feature
    sums.column, sums.zero_tally = column, 0
    sums.tally = make_tally(node.pending.n_rows, node.n_voters if histogram.dissent else node.count)
    clear_sums(targets, sums.present)
    sums.tally -= add_bins(histogram, targets, column.missing, column.missing + 1, sums.present)
    combine_sums(targets, sums.present, targets.total, -1, sums.present)
    clear_sums(targets, sums.zeros)
    if omits_zeros(histogram.bins, column):
        sums.zero_tally = sums.tally - add_bins(
            histogram, targets, column.first, column.missing, sums.zeros
        )
        combine_sums(targets, sums.zeros, sums.present, -1, sums.zeros)


cdef inline void scan_column(
    Search* search, const Histogram* histogram, const ColumnSums* sums
) noexcept nogil:
    cdef double[MAX_BIN_SUMS] left
    cdef Py_ssize_t bin = sums.column.first, zero = sums.column.zero
    cdef Tally tally = 0
    clear_sums(search.targets, left)
    if sums.zero_tally:
        tally = scan_histogram(search, histogram, bin, zero, left, tally) + sums.zero_tally
        combine_sums(search.targets, left, left, 1, sums.zeros)
        if offer(search, left, observations_in(tally)):
            search.best.last_bin = zero
        bin = zero + 1
    scan_histogram(search, histogram, bin, sums.column.missing, left, tally)


cdef int read_levels(
    Worker* worker, const ActiveNode* node, const BinnedColumn* column, Levels* levels
) except -1 nogil:
    cdef const Histogram* histogram = &node.histogram
    cdef Py_ssize_t bin = next_held(histogram, column.first, column.missing)
    cdef double* sums
    make_room(
        levels, &node.targets, column.missing - bin, &worker.scratch.levels, &worker.scratch.sort
    )
    levels.sizes_are_masses = not worker.rows.weights and not worker.rows.counts
    while bin < column.missing:
        sums = level_sums(levels, levels.count)
        clear_sums(&node.targets, sums)
        levels.sizes[levels.count] = observations_in(
            add_block(histogram, &node.targets, bin, sums, sums)
        )
        levels.codes[levels.count] = histogram.bins.bins[bin].rank
        levels.count += 1
        bin = next_held(histogram, bin + 1, column.missing)
    return 0


cdef inline Search start_binned_search(
    Worker* worker, const ActiveNode* node, const ColumnSums* sums, Py_ssize_t min_size,
    double floor, Candidate* best,
) noexcept nogil:
    return start_search(
        worker, node, best, sums.present, NULL, floor, min_size,
        observations_in(sums.tally) - min_size, WHOLE_SEGMENT,
    )


cdef int find_binned_split(
    Worker* worker, const ActiveNode* node, Py_ssize_t feature, double floor, Candidate* best
) except -1 nogil:
    cdef const Problem* problem = worker.problem
    cdef ColumnSums sums
    cdef Levels levels
    cdef Search search
    cdef Py_ssize_t n_present
    cdef bint is_capped = has_gain_cap(worker, feature)
    sum_column(node, feature, &sums)
    n_present = observations_in(sums.tally)
    # A cap that is well below the floor spares more searches.
    search = start_binned_search(
        worker, node, &sums, problem.min_leaf_count,
        floor / 4 if is_capped and floor > 0 else floor, best,
    )
    search.min_mass = worker.rows.min_mass
    best.kind, best.n_usable = problem.kinds[feature], rows_in(sums.tally)
    if best.kind == SUBSET:
        read_levels(worker, node, sums.column, &levels)
        search_levels(worker, node, NULL, &levels, &search)
    else:
        search.monotonic = problem.monotonic[feature] if problem.monotonic else 0
        scan_column(&search, &node.histogram, &sums)
    if is_capped:
        set_gain_cap(node, feature, node.targets.total[0] - sums.zeros[0], search.floor)
        best.score = best.score if best.score > floor else -INFINITY
    if may_split_on_missing(problem, n_present, node.count - n_present):
        start_missing_search(node, &search, floor, n_present)
        if offer(&search, sums.present, n_present):
            best.kind, best.n_usable = IS_MISSING, node.pending.n_rows
    return 0


cdef inline bint has_gain_cap(const Worker* worker, Py_ssize_t feature) noexcept nogil:
    cdef const Problem* problem = worker.problem
    return (
        worker.bins.is_sparse and worker.bins.columns[feature].zero >= 0
        and problem.measure == QUADRATIC and not problem.has_gaps[feature] and not problem.monotonic
    )


cdef inline void set_gain_cap(
    const ActiveNode* node, Py_ssize_t feature, double listed_mass, double gain
) noexcept nogil:
    cdef ColumnState* state = column_states(node.totals) + feature
    state.slope = sqrt(node.targets.scale * max(listed_mass, 0.0))
    state.base = sqrt(max(gain, 0.0) + node.tolerance) - state.slope * node.totals.drift


cdef inline Py_ssize_t next_contender(
    const ActiveNode* node, Py_ssize_t feature, double floor
) noexcept nogil:
    """The first column from `feature` on that its cap does not rule out, or the end."""
    cdef const ColumnState* caps = column_states(node.totals)
    cdef Py_ssize_t end = node.pending.n_segments
    cdef double root, drift = node.totals.drift, per_mass, room
    if not node.histogram.bins.is_sparse:
        return feature
    per_mass = 1 / (node.totals.scale * node.totals.rows.weight)
    if node.histogram.dissent:
        # No dissenting row is listed, so the zeros must be few enough for those rows to outvote.
        room = node.histogram.sign * node.targets.total[1] / node.totals.rows.weight
        while feature < end and caps[feature].base < INFINITY and (
            caps[feature].slope * caps[feature].slope * per_mass < room
        ):
            feature += 1
        return feature
    while feature < end:
        root = caps[feature].base + caps[feature].slope * drift
        if not root * root < floor * (1 - caps[feature].slope * caps[feature].slope * per_mass):
            break
        feature += 1
    return feature


cdef int find_binned_surrogate(
    Worker* worker, const ActiveNode* node, Py_ssize_t feature, double floor, Candidate* best
) except -1 nogil:
    cdef ColumnSums sums
    cdef Levels levels
    cdef Search search
    if not may_be_surrogate(worker.problem, node, feature):
        return 0
    sum_column(node, feature, &sums)
    if sums.present[0] <= floor:
        return 0
    best.kind, best.n_usable = worker.problem.kinds[feature], 0
    if best.kind == SUBSET:
        read_levels(worker, node, sums.column, &levels)
        return agree_by_levels(worker, node, &levels, sums.present, floor, best)
    search = start_binned_search(worker, node, &sums, MIN_VOTERS, 2 * floor - sums.present[0], best)
    scan_column(&search, &node.histogram, &sums)
    score_agreement(best, sums.present[0])
    return 0


cdef inline bint varies(const ActiveNode* node, Py_ssize_t feature) noexcept nogil:
    cdef const Histogram* histogram = &node.histogram
    cdef const BinnedColumn* column = histogram.bins.columns + feature
    cdef Py_ssize_t bin, n_rows = node.pending.n_rows
    if histogram.bins.is_sparse and column_states(node.totals)[feature].n_listed < n_rows:
        return column_states(node.totals)[feature].n_listed > 0
    bin = next_held(histogram, column.first, column.missing + 1)
    return bin <= column.missing and rows_in(tally_at(histogram, bin)) < n_rows
