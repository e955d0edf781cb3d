# The node structs, and the one routine that routes a row. _model/tree.py describes the fields.

from hints cimport isnan
from libc.stdint cimport int32_t, uint8_t, uint16_t
from table cimport Table, value_at


cdef extern from *:
    """
    #define CART_TIE 1e-11
    #if defined(__clang__)
    #pragma STDC FP_CONTRACT OFF
    #endif
    """
    # Scores that differ by less than this share are equal.
    const double TIE "CART_TIE"


cdef enum:
    LEAF = -1
    OTHER = 0
    MAX_LISTED_CLASSES = 128

cdef enum:
    LEFT = 0
    RIGHT = 1
    NO_SIDE = 2

cdef enum:
    CUT = 0
    ORDERED = 1
    SUBSET = 2
    IS_MISSING = 3


cdef struct Node:
    int32_t left
    int32_t right
    int32_t first_split
    int32_t n_rows
    int32_t depth
    uint16_t n_surrogates
    uint8_t n_competitors
    uint8_t heavier
    double weight
    double impurity
    double risk
    double complexity


cdef struct Split:
    int32_t feature
    int32_t kind
    int32_t flipped
    int32_t n_rows
    int32_t first_level
    int32_t n_levels
    double cut
    double score
    double adjusted


cdef inline int side_of_level(const int32_t* levels, int32_t n_levels, int32_t code) noexcept nogil:
    cdef int32_t half
    while n_levels > 1:
        half = n_levels >> 1
        levels += half if levels[half] >> 1 <= code else 0
        n_levels -= half
    return levels[0] & 1 if levels[0] >> 1 == code else NO_SIDE


cdef inline int side_of(const Split* split, const int32_t* levels, double x) noexcept nogil:
    if split.kind == IS_MISSING:
        return RIGHT if isnan(x) else LEFT
    if isnan(x) or split.kind == ORDERED and x == OTHER:
        return NO_SIDE
    if split.kind == SUBSET:
        return side_of_level(levels + split.first_level, split.n_levels, <int32_t>x)
    return (x >= split.cut) ^ split.flipped


cdef inline int side_by_surrogates(
    const Node* node, const Split* splits, const int32_t* levels,
    const Table* table, Py_ssize_t row, int* decider,
) noexcept nogil:
    """The side of a row that lacks the primary's value. `decider` is 1 for the first surrogate."""
    cdef const Split* split
    cdef int i, side
    for i in range(1, node.n_surrogates + 1):
        split = splits + node.first_split + i
        side = side_of(split, levels, value_at(table, row, split.feature))
        if side != NO_SIDE:
            decider[0] = i
            return side
    decider[0] = 0
    return node.heavier


cdef inline int route(
    const Node* node, const Split* splits, const int32_t* levels,
    const Table* table, Py_ssize_t row,
) noexcept nogil:
    cdef const Split* primary = splits + node.first_split
    cdef double x = value_at(table, row, primary.feature)
    cdef int decider, side = side_of(primary, levels, x)
    if side != NO_SIDE:
        return side
    if isnan(x):
        return side_by_surrogates(node, splits, levels, table, row, &decider)
    return node.heavier


cdef inline Py_ssize_t output_size(
    const int32_t* output_starts, Py_ssize_t start, Py_ssize_t n_values
) noexcept nogil:
    cdef Py_ssize_t end = start + 1
    while end < n_values and output_starts[end] == start:
        end += 1
    return end - start


cdef inline double highest_tie(double lowest) noexcept nogil:
    """The highest cost that ties with the lowest, which rounding can leave below 0."""
    return max(lowest * (1 + TIE), lowest)


cdef inline Py_ssize_t cheapest_among(
    const double* shares, const double* costs, Py_ssize_t start, Py_ssize_t end
) noexcept nogil:
    """The first class whose expected cost ties with the least. `costs` needs `start` to be 0."""
    cdef Py_ssize_t truth, label, best = start, n_listed = 0
    cdef Py_ssize_t[MAX_LISTED_CLASSES] listed
    cdef double cost, lowest = 0, lowest_before = 0
    # Most nodes hold few classes, however many there are.
    for truth in range(end if costs else 0):
        if shares[truth] and n_listed < MAX_LISTED_CLASSES:
            listed[n_listed] = truth
            n_listed += 1
    for label in range(start, end):
        cost = expected_cost(shares, costs, end, listed, n_listed, label)
        if label == start or cost < lowest:
            best, lowest, lowest_before = label, cost, lowest
    if lowest_before <= highest_tie(lowest):
        for label in range(start, best):
            if expected_cost(shares, costs, end, listed, n_listed, label) <= highest_tie(lowest):
                return label
    return best


cdef inline double expected_cost(
    const double* shares, const double* costs, Py_ssize_t n_classes, const Py_ssize_t* listed,
    Py_ssize_t n_listed, Py_ssize_t label,
) noexcept nogil:
    """Of predicting `label`. Only the `listed` classes have a share, unless that list is full."""
    cdef Py_ssize_t i, truth
    cdef double cost = 0 if costs else 1 - shares[label]
    for i in range(n_classes if n_listed == MAX_LISTED_CLASSES else n_listed):
        truth = i if n_listed == MAX_LISTED_CLASSES else listed[i]
        cost += shares[truth] * costs[truth * n_classes + label]
    return cost


cdef inline Py_ssize_t cheapest_class(
    const double* shares, const double* costs, const int32_t* output_starts, Py_ssize_t start,
    Py_ssize_t n_values,
) noexcept nogil:
    """Among the classes of the output that begins at `start`."""
    return cheapest_among(shares, costs, start, start + output_size(output_starts, start, n_values))
