# The weighted median and the absolute error of every prefix of a list.
#
# Taking rows out of a linked list in sorted order moves the median by a step or two. Weights can
# force long moves, and then a Fenwick tree, slower but O(log n) a row at worst, takes over.

from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memset

cdef enum:
    MOVES_PER_ROW = 16


cdef struct Prefixes:
    # `entries`, `errors` and `medians` advance by `direction`. Errors are added to.
    const Entry* entries
    Py_ssize_t n
    Py_ssize_t direction
    const int32_t* places  # by slot and output: the place in `ordered`
    Py_ssize_t n_outputs
    const double* weights  # by slot, or NULL
    const double* ordered  # the node's targets, ascending
    Py_ssize_t size
    double* errors
    double* medians


cdef struct WeightedSum:
    double weight
    double amount


cdef struct ListItem:
    int32_t lower
    int32_t higher
    double weight


cdef inline uint32_t slot_in(const Prefixes* prefixes, Py_ssize_t i) noexcept nogil:
    return slot_of(prefixes.entries[i * prefixes.direction])


cdef inline Py_ssize_t place_of(const Prefixes* prefixes, Py_ssize_t i) noexcept nogil:
    return prefixes.places[slot_in(prefixes, i) * prefixes.n_outputs]


cdef inline void add_value(WeightedSum* sums, double weight, double value) noexcept nogil:
    sums.weight += weight
    sums.amount += weight * value


cdef inline void record_error(
    const Prefixes* prefixes, Py_ssize_t i, WeightedSum total, WeightedSum below, double median
) noexcept nogil:
    prefixes.medians[i * prefixes.direction] = median
    prefixes.errors[i * prefixes.direction] += (
        total.amount - 2 * below.amount + median * (2 * below.weight - total.weight)
    )


cdef Py_ssize_t shrink_list(const Prefixes* prefixes, ListItem* links) noexcept nogil:
    """Record prefixes from the longest down, and return how many are left when moves run out."""
    cdef const double* ordered = prefixes.ordered
    cdef Py_ssize_t size = prefixes.size
    cdef Py_ssize_t i, place, at = -1, n_moves = (MOVES_PER_ROW + 1) * prefixes.n
    cdef WeightedSum total = WeightedSum(0, 0), below = WeightedSum(0, 0)
    cdef ListItem link
    memset(links - 1, 0, (prefixes.size + 2) * sizeof(ListItem))
    for i in range(prefixes.n):
        links[place_of(prefixes, i)].weight = weight_at(prefixes.weights, slot_in(prefixes, i))
    for place in range(prefixes.size):
        if links[place].weight:
            links[place].lower, links[at].higher, at = at, place, place
            add_value(&total, links[place].weight, ordered[place])
    links[at].higher = prefixes.size
    at = (links - 1).higher
    # `below` sums the rows before the one that `at` points to.
    for i in range(prefixes.n - 1, -1, -1):
        while 2 * (below.weight + links[at].weight) < total.weight and links[at].higher < size:
            add_value(&below, links[at].weight, ordered[at])
            at = links[at].higher
            n_moves -= 1
        while 2 * below.weight >= total.weight and links[at].lower >= 0:
            at = links[at].lower
            add_value(&below, -links[at].weight, ordered[at])
            n_moves -= 1
        record_error(prefixes, i, total, below, ordered[at])
        if n_moves < 0 or i == 0:
            return i
        place = place_of(prefixes, i)
        link = links[place]
        links[link.lower].higher, links[link.higher].lower = link.higher, link.lower
        add_value(&total, -link.weight, ordered[place])
        add_value(&below, -link.weight * (place < at), ordered[place])
        if place == at and link.higher < prefixes.size:
            at = link.higher
        elif place == at:
            at = link.lower
            add_value(&below, -links[at].weight, ordered[at])
    return 0


cdef int grow_fenwick_tree(
    const Prefixes* prefixes, Py_ssize_t n, WeightedSum* tree, Py_ssize_t top, Interrupt* interrupt
) except -1 nogil:
    """Record the `n` shortest prefixes."""
    cdef Py_ssize_t i, place, step
    cdef WeightedSum total = WeightedSum(0, 0), below
    cdef double weight, value
    memset(tree, 0, (top + 1) * sizeof(WeightedSum))
    for i in range(n):
        place, weight = place_of(prefixes, i), weight_at(prefixes.weights, slot_in(prefixes, i))
        value = prefixes.ordered[place]
        add_value(&total, weight, value)
        place += 1
        while place < top:
            add_value(tree + place, weight, value)
            place += place & -place
        below, place, step = WeightedSum(0, 0), 0, top >> 1
        while step:
            if 2 * (below.weight + tree[place + step].weight) < total.weight:
                place += step
                below.weight += tree[place].weight
                below.amount += tree[place].amount
            step >>= 1
        record_error(prefixes, i, total, below, prefixes.ordered[min(place, prefixes.size - 1)])
        poll(interrupt, 32)
    return 0


cdef int add_running_errors(
    const Prefixes* prefixes, Buffer* scratch, Interrupt* interrupt
) except -1 nogil:
    cdef Py_ssize_t top = <Py_ssize_t>1 << bit_length(prefixes.size - 1)
    cdef void* memory = reserve(scratch, (top + 2) * max(sizeof(ListItem), sizeof(WeightedSum)))
    cdef Py_ssize_t n_left = shrink_list(prefixes, <ListItem*>memory + 1)
    if n_left:
        grow_fenwick_tree(prefixes, n_left, <WeightedSum*>memory, top, interrupt)
    return poll(interrupt, 8 * prefixes.size)
