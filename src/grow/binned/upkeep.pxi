# Counts rows into a node's histogram, and takes a child's rows out of it.
#
# A binned node's memory is its `Totals`, then for a sparse table its `ColumnState`s, and then its
# histogram. The larger child inherits it, so a split costs only the smaller child's rows.

from hints cimport prefetch
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, uint16_t
from libc.string cimport memcpy, memset


cdef extern from * nogil:
    """
    static inline void cart_add_pair(double *sums, double first, double second) {
    #if defined(__GNUC__)
        typedef double pair __attribute__((vector_size(16), aligned(8)));
        *(pair *)sums += (pair){first, second};
    #else
        sums[0] += first, sums[1] += second;
    #endif
    }
    """
    void add_pair "cart_add_pair"(double* sums, double first, double second)

cdef enum:
    # Sums that have shrunk by this factor carry too much of the rounding of their former size.
    MAX_SHRINKAGE = 64
    ROWS_AHEAD = 24
    BINS_AHEAD = 4  # rows


cdef struct ColumnState:
    # While no row with a value here leaves the node, the root of the column's best gain is about
    # `base` + `slope` × `Totals.drift` at most. docs/exactness.md derives this.
    double base
    double slope
    Py_ssize_t n_listed  # of the node's rows


cdef inline const Bins* need_bins(Worker* worker) except NULL nogil:
    if not worker.bins:
        with gil:
            worker.bins = (<Binner>worker.problem.binner).get(<object>worker.interrupt.monitor)
    return worker.bins


cdef inline ColumnState* column_states(const Totals* totals) noexcept nogil:
    return <ColumnState*>(totals + 1)


cdef inline size_t offset_of_sums(const Bins* bins) noexcept nogil:
    """It leaves room for the first tally, and aligns each pair of a mass and an amount."""
    cdef size_t size = (bins.n_features if bins.is_sparse else 0) * sizeof(ColumnState)
    return (sizeof(Totals) + size + sizeof(Tally) + 15) // 16 * 16


cdef inline Histogram histogram_of(const Bins* bins, const Totals* totals) noexcept nogil:
    cdef double* sums = <double*>(<char*>totals + offset_of_sums(bins))
    return Histogram(bins, sums, totals.width + 3, False, 0, NULL)


cdef Totals* empty_totals(const Bins* bins, const Totals* form, Buffer* memory) except NULL nogil:
    """For no rows yet, with sums of the same form as `form`."""
    cdef Py_ssize_t feature
    cdef size_t size = offset_of_sums(bins) + (
        bins.tier_starts[bins.n_tiers] * (form.width + 3) * sizeof(double)
    )
    cdef Totals* totals = <Totals*>memset(reserve(memory, size), 0, size)
    memory.size = size
    totals.width, totals.centre, totals.scale = form.width, form.centre, form.scale
    totals.lightest, totals.last_class = form.lightest, form.last_class
    memcpy(totals.components, form.components, sizeof(form.components))
    for feature in range(bins.n_features if bins.is_sparse else 0):
        column_states(totals)[feature].base = INFINITY
    return totals


cdef inline void touch_columns(
    const Bins* bins, Totals* totals, Py_ssize_t row, int change
) noexcept nogil:
    """Note that a row comes, goes or votes, in each column that lists it."""
    cdef Py_ssize_t cell
    cdef ColumnState* state
    if bins.is_sparse:
        for cell in range(bins.row_starts[row], bins.row_starts[row + 1]):
            state = column_states(totals) + bins.bins[bins.listed[cell]].feature
            state.base, state.n_listed = INFINITY, state.n_listed + change


cdef inline Py_ssize_t component_of(const Totals* totals, double y) noexcept nogil:
    return 1 if totals.width == 1 else totals.components[<Py_ssize_t>y]


cdef inline double deviation_of(const Totals* totals, double y) noexcept nogil:
    """What a unit of a row's mass adds to its component."""
    if totals.width > 1:
        return 1
    return (y if totals.last_class < 0 else <double>(y == totals.last_class)) - totals.centre


cdef inline void add_row_to_bins(
    const Histogram* histogram, Py_ssize_t row, Py_ssize_t later_row, bint updates_blocks,
    Tally tally, double mass, Py_ssize_t component, double amount,
) noexcept nogil:
    """The bins of `later_row` are fetched meanwhile."""
    cdef const Bins* bins = histogram.bins
    cdef Py_ssize_t cell
    cdef double* sums
    for cell in range(first_cell(bins, later_row), first_cell(bins, later_row + 1)):
        prefetch(histogram.sums + bin_of_cell(bins, cell) * histogram.stride)
        if updates_blocks and bins.n_tiers > 1:
            prefetch(histogram.sums + block_of(bins, 1, bin_of_cell(bins, cell)) * histogram.stride)
    for cell in range(first_cell(bins, row), first_cell(bins, row + 1)):
        if updates_blocks:
            add_to_tiers(histogram, bin_of_cell(bins, cell), tally, mass, component, amount)
        else:
            sums = histogram.sums + bin_of_cell(bins, cell) * histogram.stride
            tally_of(sums)[0] += tally
            sums[0] += mass
            sums[component] += amount


cdef inline void add_to_grid_bins(
    const SampleRows* rows, const Totals* totals, const Histogram* histogram, Py_ssize_t start,
    Py_ssize_t n, int sign, bint has_one_component, bint is_plain,
) noexcept nogil:
    """The hot loop. If each row `is_plain`, with a weight and count of 1, it adds only one sum.

    That is a pair of mass and amount, or else a class's mass. The rest follow from it.
    """
    cdef const Bins* bins = histogram.bins
    cdef Py_ssize_t k, slot, component = 1, width = bins.n_features
    cdef Py_ssize_t stride = SCALAR_STRIDE if has_one_component else histogram.stride
    cdef const uint16_t* cells
    cdef double* origin = histogram.sums
    cdef double* sums
    cdef double mass, amount
    cdef Tally tally
    for slot in range(start, start + n):
        cells = bins.by_row + rows.ids[min(slot + ROWS_AHEAD, start + n - 1)] * width
        prefetch(cells)
        prefetch(cells + width - 1)
        cells = bins.by_row + rows.ids[slot] * width
        tally = sign * make_tally(1, count_at(rows, slot))
        mass = amount = sign * weight_at(rows.weights, slot)
        if has_one_component:
            amount *= deviation_of(totals, rows.y[slot])
        else:
            component = totals.components[<Py_ssize_t>rows.y[slot]]
        for k in range(width):
            sums = origin + cells[k] * stride
            if has_one_component:
                add_pair(sums, mass, amount)
            else:
                sums[component] += amount
            if not is_plain:
                tally_of(sums)[0] += tally
    for slot in range(bins.count if is_plain or not has_one_component else 0):
        sums = origin + slot * stride
        if not has_one_component:
            sums[0] = sum_of(sums + 1, totals.width)
        if is_plain:
            tally_of(sums)[0] = <Tally>sums[0] * make_tally(1, 1)


cdef inline bint are_few_rows(const Worker* worker, Py_ssize_t n) noexcept nogil:
    """Whether to visit their blocks is quicker than a pass over the whole histogram."""
    return n * worker.problem.cells_per_row * worker.bins.n_tiers < worker.bins.count


cdef int change_histogram(
    Worker* worker, Totals* totals, Py_ssize_t start, Py_ssize_t n, int sign
) except -1 nogil:
    """Add the rows of some slots, or with a `sign` of -1 take them out."""
    cdef const SampleRows* rows = worker.rows
    cdef Histogram histogram = histogram_of(worker.bins, totals)
    cdef bint are_few = are_few_rows(worker, n), is_plain = not rows.weights and not rows.counts
    cdef Py_ssize_t slot
    cdef double mass
    if are_few or not worker.bins.by_row:
        for slot in range(start, start + n):
            prefetch(address_of_row(worker.bins, rows.ids[min(slot + ROWS_AHEAD, start + n - 1)]))
            mass = sign * weight_at(rows.weights, slot)
            add_row_to_bins(
                &histogram, rows.ids[slot], rows.ids[min(slot + BINS_AHEAD, start + n - 1)],
                are_few, sign * make_tally(1, count_at(rows, slot)), mass,
                component_of(totals, rows.y[slot]), mass * deviation_of(totals, rows.y[slot]),
            )
            touch_columns(worker.bins, totals, rows.ids[slot], sign)
    elif totals.width > 1:
        add_to_grid_bins(rows, totals, &histogram, start, n, sign, False, is_plain)
    elif is_plain:  # constants simplify the inner loop
        add_to_grid_bins(rows, totals, &histogram, start, n, sign, True, True)
    else:
        add_to_grid_bins(rows, totals, &histogram, start, n, sign, True, False)
    if not are_few:
        sum_tiers(&histogram)
    return poll(&worker.interrupt, <Py_ssize_t>(n * worker.problem.cells_per_row))


cdef RowSums sum_rows(
    const Worker* worker, const Totals* totals, const Pending* part
) noexcept nogil:
    cdef const SampleRows* rows = worker.rows
    cdef const double* weights = rows.weights + part.start if rows.weights else NULL
    cdef Py_ssize_t slot, n = part.n_rows
    cdef Moments moments
    cdef RowSums sums
    memset(&sums, 0, sizeof(RowSums))
    sums.count, sums.weight = count_node(rows, part), sum_of(weights, n) if weights else n
    if not worker.problem.has_classes:
        moments = centre_rows(
            rows.y + part.start, weights, n, 1, totals.centre, rows.amounts + part.start
        )
        sums.total, sums.squares = moments.total, moments.squares
        return sums
    count_classes(worker, part, sums.class_weights)
    if not weights:
        memcpy(sums.class_rows, sums.class_weights, sizeof(sums.class_rows))
    for slot in range(part.start, part.start + n if weights else 0):
        sums.class_rows[<Py_ssize_t>rows.y[slot]] += 1
    if totals.width == 1:
        sums.total = sums.class_weights[totals.last_class] - totals.centre * sums.weight
        sums.squares = sums.total * (1 - 2 * totals.centre) + (
            sums.weight * totals.centre * (1 - totals.centre)
        )
    return sums


cdef int fill_totals(Worker* worker, Totals* totals, const Pending* pending) except -1 nogil:
    totals.rows = sum_rows(worker, totals, pending)
    totals.first_weight, totals.first_squares = totals.rows.weight, totals.rows.squares
    return change_histogram(worker, totals, pending.start, pending.n_rows, 1)


cdef int count_histogram(Worker* worker, ActiveNode* node, Buffer* memory) except -1 nogil:
    """For a node that was described from its rows, and with the same form of sums."""
    cdef const Problem* problem = worker.problem
    cdef const double* counts = node.targets.total + problem.n_values + 2
    cdef const int32_t* components = <int32_t*>(counts + problem.n_values)  # from `label_rows`
    cdef Totals form
    cdef Py_ssize_t k
    form.width, form.centre = node.targets.width, node.targets.centre
    form.scale, form.lightest, form.last_class = node.targets.scale, node.lightest, -1
    memset(form.components, 0, sizeof(form.components))
    for k in range(problem.n_values if problem.has_classes else 0):
        if counts[k] > 0:
            form.components[k], form.last_class = components[k], k
    node.totals = empty_totals(need_bins(worker), &form, memory)
    fill_totals(worker, node.totals, &node.pending)
    take_targets(worker, node)
    return 0


cdef void subtract_row_sums(
    const Problem* problem, Totals* totals, const RowSums* part
) noexcept nogil:
    cdef RowSums* sums = &totals.rows
    cdef double step, squares = 0, weight = sums.weight - part.weight
    cdef Py_ssize_t k
    for k in range(problem.n_values if problem.has_classes else 0):
        step = sums.class_weights[k] / sums.weight
        sums.class_weights[k] -= part.class_weights[k]
        sums.class_rows[k] -= part.class_rows[k]
        step -= sums.class_weights[k] / weight
        squares += step * step
    if totals.width == 1:
        step = sums.total / sums.weight - (sums.total - part.total) / weight
        squares = step * step
    totals.drift += sqrt(squares)
    sums.count, sums.weight = sums.count - part.count, weight
    sums.total, sums.squares = sums.total - part.total, sums.squares - part.squares


cdef bint is_worn(const Problem* problem, const Totals* totals) noexcept nogil:
    """Whether the node must be counted afresh: it has lost a class, or most of its sums."""
    cdef const RowSums* sums = &totals.rows
    cdef Py_ssize_t k
    for k in range(problem.n_values if problem.has_classes else 0):
        if totals.components[k] and not sums.class_rows[k]:
            return True
    return MAX_SHRINKAGE * sums.weight < totals.first_weight or totals.width == 1 and not (
        MAX_SHRINKAGE * (sums.squares - sums.total * sums.total / sums.weight)
        > totals.first_squares
    )
