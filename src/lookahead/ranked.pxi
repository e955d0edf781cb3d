# One node's rows as the lookahead sees them: ranked and binned in each column, and added up by bin.
#
# Sums are laid out as in grow/search/sums.pxi, but the last counts the observations.

from hints cimport isnan
from libc.math cimport log
from libc.stdint cimport int8_t, int32_t, uint8_t, uint32_t
from libc.string cimport memset
from nodes cimport SUBSET, output_size
from screen cimport QUADRATIC

cdef enum:
    MAX_BINS = 32  # of a column that has an order
    SCALAR_STRIDE = 3  # a single output, or two classes under Gini


cdef struct Ranked:
    Targets targets
    Py_ssize_t n_rows
    Py_ssize_t n_columns
    Py_ssize_t stride
    const double* rows  # what each adds to a sum
    # By column.
    const uint8_t* kinds
    const int8_t* monotonic
    const uint8_t* splits_on_missing
    int32_t* n_ranks
    int32_t* first_bins  # and then the number of all bins. A column's last is for missing values
    int32_t* ranks  # [column][row]; a missing value has the column's `n_ranks`
    uint32_t* places  # [row][column]: where the row's bin is in a histogram
    # What a split must keep to, and what it costs.
    double min_leaf
    double min_split
    double min_mass
    double price
    double tolerance
    double level_charge  # as an impurity
    double risk_per_impurity
    bint fits_missing
    bint has_classes
    bint counts_errors
    const double* costs  # [true][predicted], or NULL
    const int32_t* output_starts
    Interrupt* interrupt


cdef inline Py_ssize_t count_bins(const Ranked* node, Py_ssize_t column) noexcept nogil:
    """Without the one for missing values."""
    return node.first_bins[column + 1] - node.first_bins[column] - 1


cdef inline Py_ssize_t histogram_size(const Ranked* node) noexcept nogil:
    return node.first_bins[node.n_columns] * node.stride


cdef inline double size_of(const Ranked* node, const double* sums) noexcept nogil:
    return sums[node.stride - 1]


cdef int rank_column(
    Ranked* node, Py_ssize_t column, const double* values, Buffer* memory, Buffer* sort_scratch
) except -1 nogil:
    cdef Py_ssize_t i, row, n = 0, n_ranks = 0, n_bins
    cdef double* present = <double*>reserve(memory, 24 * node.n_rows + PADDING)
    cdef Entry* order = <Entry*>(present + node.n_rows)
    cdef int32_t* ids = <int32_t*>(order + node.n_rows)
    cdef int32_t* ranks = node.ranks + column * node.n_rows
    cdef uint32_t* place_of_rank = <uint32_t*>present
    for row in range(node.n_rows):
        if not isnan(values[row]):
            present[n], ids[n] = values[row] + 0.0, row
            n += 1
    if n:
        sort_values(sort_scratch, present, order, n)
    for i in range(n):
        n_ranks += i == 0 or rank_of(order[i]) != rank_of(order[i - 1])
        ranks[ids[slot_of(order[i])]] = n_ranks - 1
    n_bins = n_ranks if node.kinds[column] == SUBSET else min(n_ranks, <Py_ssize_t>MAX_BINS)
    node.n_ranks[column] = n_ranks
    node.first_bins[column + 1] = node.first_bins[column] + n_bins + 1
    for i in range(n_ranks + 1):
        place_of_rank[i] = node.stride * (
            node.first_bins[column] + <uint32_t>(i * n_bins) // <uint32_t>max(n_ranks, 1)
        )
    for row in range(node.n_rows):
        if isnan(values[row]):
            ranks[row] = n_ranks
        node.places[row * node.n_columns + column] = place_of_rank[ranks[row]]
    return 0


cdef inline void add_with_stride(
    const Ranked* node, const int32_t* ids, Py_ssize_t n, double sign, double* histogram,
    Py_ssize_t stride,
) noexcept nogil:
    cdef Py_ssize_t i, k, column, n_columns = node.n_columns
    cdef const uint32_t* places
    cdef double* sums
    cdef double[6] row
    for i in range(n):
        places = node.places + ids[i] * n_columns
        for k in range(stride):
            row[k] = sign * node.rows[ids[i] * stride + k]
        for column in range(n_columns):
            sums = histogram + places[column]
            for k in range(stride):
                sums[k] += row[k]


cdef void add_to_histogram(
    const Ranked* node, const int32_t* ids, Py_ssize_t n, double sign, double* histogram
) noexcept nogil:
    cdef Py_ssize_t i, k, column
    cdef const uint32_t* places
    cdef double amount
    # A constant stride keeps the row in registers.
    if node.stride == 3:
        add_with_stride(node, ids, n, sign, histogram, 3)
    elif node.stride == 4:
        add_with_stride(node, ids, n, sign, histogram, 4)
    elif node.stride == 5:
        add_with_stride(node, ids, n, sign, histogram, 5)
    elif node.stride == 6:
        add_with_stride(node, ids, n, sign, histogram, 6)
    else:
        for i in range(n):
            places = node.places + ids[i] * node.n_columns
            for k in range(node.stride):
                amount = sign * node.rows[ids[i] * node.stride + k]
                if amount:  # a row has just one of many classes
                    for column in range(node.n_columns):
                        histogram[places[column] + k] += amount


cdef inline void subtract_histogram(
    const Ranked* node, double* result, const double* whole, const double* part
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(histogram_size(node)):
        result[i] = whole[i] - part[i]


cdef inline void sum_bins(
    const Ranked* node, const double* bins, Py_ssize_t n_bins, double* sums
) noexcept nogil:
    cdef Py_ssize_t i, k
    cdef double total
    for k in range(node.stride):
        total = 0
        for i in range(n_bins):
            total += bins[i * node.stride + k]
        sums[k] = total


cdef inline double impurity_of(const Ranked* node, const double* sums) noexcept nogil:
    """Up to a term that each row brings, whichever leaf it is in."""
    cdef double fit = 0
    cdef Py_ssize_t k
    if sums[0] <= ROUNDING * node.targets.total[0]:
        return 0
    for k in range(1, node.targets.width + 1):
        if node.targets.measure == QUADRATIC:
            fit += sums[k] * sums[k] / sums[0]
        elif sums[k] > 0:
            fit += sums[k] * log(sums[k] / sums[0])
    return -node.targets.scale * fit


cdef inline double two_class_errors(const Ranked* node, double mass, double second) noexcept nogil:
    if node.costs:
        return min(second * node.costs[2], (mass - second) * node.costs[1])
    return min(second, mass - second)


cdef inline double errors_of(const Ranked* node, const double* sums) noexcept nogil:
    """What the cheapest class loses, in each output."""
    cdef Py_ssize_t k, label, end, start = 0, width = node.targets.width
    cdef double cost, lowest, errors = 0
    if width == 1:
        return two_class_errors(node, sums[0], sums[1])
    while start < width:
        end, lowest = start + output_size(node.output_starts, start, width), INFINITY
        for label in range(start, end):
            cost = sums[0] - sums[1 + label]
            if node.costs:
                cost = 0
                for k in range(width):
                    cost += sums[1 + k] * node.costs[k * width + label]
            lowest = min(lowest, cost)
        errors, start = errors + lowest, end
    return errors


cdef inline double risk_of(const Ranked* node, const double* sums) noexcept nogil:
    return errors_of(node, sums) if node.counts_errors else impurity_of(node, sums)


cdef inline double level_charge(const Ranked* node, Py_ssize_t n_levels) noexcept nogil:
    return node.level_charge * (n_levels - 2)
