# One node's rows as the lookahead sees them: ranked and binned in each column, and added up by bin.
#
# Sums are laid out as in grow/search/sums.pxi, but the last counts the observations.

from hints cimport isnan
from interactions cimport Interactions
from libc.math cimport log
from libc.stdint cimport int8_t, int32_t, uint8_t, uint32_t
from libc.string cimport memset
from nodes cimport SUBSET, output_size
from screen cimport QUADRATIC

cdef enum:
    MAX_BINS = 32  # of a column that has an order
    N_NOMINATORS = 64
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
    int32_t* common_bins  # the one that holds most rows, or -1
    # [column][row]
    int32_t* ranks  # a missing value has the column's `n_ranks`
    int32_t* bins
    # Where each row's bins are in a histogram. The common ones follow by subtraction.
    int32_t* first_places
    uint32_t* places
    # What a split must keep to, and what it costs.
    Interactions interactions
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
    """A histogram has the sums of each bin, and then of all its rows."""
    return (node.first_bins[node.n_columns] + 1) * node.stride


cdef inline double size_of(const Ranked* node, const double* sums) noexcept nogil:
    return sums[node.stride - 1]


cdef int rank_values(
    const double* values, Py_ssize_t n_rows, int32_t* ranks, Buffer* memory, Buffer* sort_scratch
) except -1 nogil:
    """Ranks are below `n_rows`, which a missing value gets."""
    cdef Py_ssize_t i, row, n = 0, rank = 0
    cdef double* present = <double*>reserve(memory, 24 * n_rows + PADDING)
    cdef Entry* order = <Entry*>(present + n_rows)
    cdef int32_t* ids = <int32_t*>(order + n_rows)
    for row in range(n_rows):
        ranks[row] = n_rows
        if not isnan(values[row]):
            present[n], ids[n] = values[row] + 0.0, row
            n += 1
    if n:
        sort_values(sort_scratch, present, order, n)
    for i in range(n):
        rank += i > 0 and rank_of(order[i]) != rank_of(order[i - 1])
        ranks[ids[slot_of(order[i])]] = rank
    return 0


cdef void take_ranks(
    Ranked* node, Py_ssize_t column, const int32_t* all_ranks, Py_ssize_t n_all,
    const Py_ssize_t* ids, int32_t* renumbered,
) noexcept nogil:
    """Close the gaps in the ranks that the node's rows have among more rows."""
    cdef int32_t* ranks = node.ranks + column * node.n_rows
    cdef int32_t rank, is_held, n_ranks = 0, highest = 0
    cdef Py_ssize_t row, n_bins
    for row in range(node.n_rows):
        ranks[row] = rank = all_ranks[ids[row]]
        highest = max(highest, rank if rank < n_all else 0)
    memset(renumbered, 0, (highest + 1) * sizeof(int32_t))
    for row in range(node.n_rows):
        renumbered[ranks[row]] = 1
    for rank in range(highest + 1):
        is_held, renumbered[rank] = renumbered[rank], n_ranks
        n_ranks += is_held
    renumbered[n_all] = node.n_ranks[column] = n_ranks
    for row in range(node.n_rows):
        ranks[row] = renumbered[ranks[row]]
    n_bins = n_ranks if node.kinds[column] == SUBSET else min(n_ranks, <int32_t>MAX_BINS)
    node.first_bins[column + 1] = node.first_bins[column] + n_bins + 1


cdef void bin_rows(Ranked* node, Py_ssize_t column, int32_t* spare) noexcept nogil:
    cdef const int32_t* ranks = node.ranks + column * node.n_rows
    cdef int32_t* bins = node.bins + column * node.n_rows
    cdef Py_ssize_t i, row, n_ranks = node.n_ranks[column], n_bins = count_bins(node, column)
    cdef int32_t common, count = 0
    for i in range(n_ranks + 1):
        spare[i] = <uint32_t>(i * n_bins) // <uint32_t>max(n_ranks, 1)
    for row in range(node.n_rows):
        bins[row] = spare[ranks[row]]
    # A few rows nominate the common bin. A wrong guess costs only time.
    memset(spare, 0, (n_bins + 1) * sizeof(int32_t))
    common = bins[0]
    for i in range(N_NOMINATORS):
        row = i * node.n_rows // N_NOMINATORS
        spare[bins[row]] += 1
        if spare[bins[row]] > count:
            common, count = bins[row], spare[bins[row]]
    node.common_bins[column] = common if 5 * count > 2 * N_NOMINATORS else -1


cdef void list_places(Ranked* node) noexcept nogil:
    cdef Py_ssize_t row, column, n = 0, n_rows = node.n_rows, stride = node.stride
    cdef int32_t own
    for row in range(n_rows):
        node.first_places[row] = n
        for column in range(node.n_columns):
            own = node.bins[column * n_rows + row]
            node.places[n] = (node.first_bins[column] + own) * stride
            n += own != node.common_bins[column]
    node.first_places[n_rows] = n


cdef inline void add_with_stride(
    const Ranked* node, const int32_t* ids, Py_ssize_t n, double sign, double* histogram,
    Py_ssize_t stride,
) noexcept nogil:
    cdef Py_ssize_t i, k, place
    cdef const uint32_t* places = node.places
    cdef double* sums
    cdef double[6] row
    cdef double[6] total = [0, 0, 0, 0, 0, 0]
    for i in range(n):
        for k in range(stride):
            row[k] = sign * node.rows[ids[i] * stride + k]
            total[k] += row[k]
        for place in range(node.first_places[ids[i]], node.first_places[ids[i] + 1]):
            sums = histogram + places[place]
            for k in range(stride):
                sums[k] += row[k]
    for k in range(stride):
        histogram[histogram_size(node) - stride + k] += total[k]


cdef void add_to_histogram(
    const Ranked* node, const int32_t* ids, Py_ssize_t n, double sign, double* histogram
) noexcept nogil:
    """It is right again only after `fill_common_bins`."""
    cdef Py_ssize_t i, k, place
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
            for k in range(node.stride):
                amount = sign * node.rows[ids[i] * node.stride + k]
                if amount:  # a row has just one of many classes
                    histogram[histogram_size(node) - node.stride + k] += amount
                    for place in range(node.first_places[ids[i]], node.first_places[ids[i] + 1]):
                        histogram[node.places[place] + k] += amount


cdef void fill_common_bins(const Ranked* node, double* histogram) noexcept nogil:
    cdef const double* total = histogram + histogram_size(node) - node.stride
    cdef double* bins
    cdef double rest
    cdef Py_ssize_t i, k, column, common
    for column in range(node.n_columns):
        bins, common = histogram + node.first_bins[column] * node.stride, node.common_bins[column]
        for k in range(node.stride if common >= 0 else 0):
            bins[common * node.stride + k] = rest = 0
            for i in range(count_bins(node, column) + 1):
                rest += bins[i * node.stride + k]
            bins[common * node.stride + k] = total[k] - rest


cdef void make_histogram(
    const Ranked* node, const int32_t* ids, Py_ssize_t n, double* histogram
) noexcept nogil:
    memset(histogram, 0, histogram_size(node) * sizeof(double))
    add_to_histogram(node, ids, n, 1, histogram)
    fill_common_bins(node, histogram)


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
