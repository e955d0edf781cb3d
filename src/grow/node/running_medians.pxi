# The weighted median and the absolute error of every prefix of a list.
#
# Taking rows out of a linked list in sorted order moves the median by a step or two. Weights can
# force long moves, and then a Fenwick tree, slower but O(log n) a row at worst, takes over.

from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memset

cdef enum:
    MOVES_PER_ROW = 16


cdef struct Walk:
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


cdef struct Tally:
    double weight
    double amount


cdef struct Link:
    int32_t lower
    int32_t higher
    double weight


cdef inline uint32_t slot_in(const Walk* walk, Py_ssize_t i) noexcept nogil:
    return slot_of(walk.entries[i * walk.direction])


cdef inline Py_ssize_t place_of(const Walk* walk, Py_ssize_t i) noexcept nogil:
    return walk.places[slot_in(walk, i) * walk.n_outputs]


cdef inline void add_tally(Tally* tally, double weight, double value) noexcept nogil:
    tally.weight += weight
    tally.amount += weight * value


cdef inline void record_error(
    const Walk* walk, Py_ssize_t i, Tally total, Tally below, double median
) noexcept nogil:
    walk.medians[i * walk.direction] = median
    walk.errors[i * walk.direction] += (
        total.amount - 2 * below.amount + median * (2 * below.weight - total.weight)
    )


cdef Py_ssize_t shrink_list(const Walk* walk, Link* links) noexcept nogil:
    """Record prefixes from the longest down, and return how many are left when moves run out."""
    cdef const double* ordered = walk.ordered
    cdef Py_ssize_t i, place, at = -1, n_moves = (MOVES_PER_ROW + 1) * walk.n
    cdef Tally total = Tally(0, 0), below = Tally(0, 0)
    cdef Link link
    memset(links - 1, 0, (walk.size + 2) * sizeof(Link))
    for i in range(walk.n):
        links[place_of(walk, i)].weight = weight_at(walk.weights, slot_in(walk, i))
    for place in range(walk.size):
        if links[place].weight:
            links[place].lower, links[at].higher, at = at, place, place
            add_tally(&total, links[place].weight, ordered[place])
    links[at].higher = walk.size
    at = (links - 1).higher
    # `below` sums the rows before the one that `at` points to.
    for i in range(walk.n - 1, -1, -1):
        while 2 * (below.weight + links[at].weight) < total.weight and links[at].higher < walk.size:
            add_tally(&below, links[at].weight, ordered[at])
            at = links[at].higher
            n_moves -= 1
        while 2 * below.weight >= total.weight and links[at].lower >= 0:
            at = links[at].lower
            add_tally(&below, -links[at].weight, ordered[at])
            n_moves -= 1
        record_error(walk, i, total, below, ordered[at])
        if n_moves < 0 or i == 0:
            return i
        place = place_of(walk, i)
        link = links[place]
        links[link.lower].higher, links[link.higher].lower = link.higher, link.lower
        add_tally(&total, -link.weight, ordered[place])
        add_tally(&below, -link.weight * (place < at), ordered[place])
        if place == at and link.higher < walk.size:
            at = link.higher
        elif place == at:
            at = link.lower
            add_tally(&below, -links[at].weight, ordered[at])
    return 0


cdef int grow_fenwick_tree(
    const Walk* walk, Py_ssize_t n, Tally* tree, Py_ssize_t top, Pulse* pulse
) except -1 nogil:
    """Record the `n` shortest prefixes."""
    cdef Py_ssize_t i, place, step
    cdef Tally total = Tally(0, 0), below
    cdef double weight, value
    memset(tree, 0, (top + 1) * sizeof(Tally))
    for i in range(n):
        place, weight = place_of(walk, i), weight_at(walk.weights, slot_in(walk, i))
        value = walk.ordered[place]
        add_tally(&total, weight, value)
        place += 1
        while place < top:
            add_tally(tree + place, weight, value)
            place += place & -place
        below, place, step = Tally(0, 0), 0, top >> 1
        while step:
            if 2 * (below.weight + tree[place + step].weight) < total.weight:
                place += step
                below.weight += tree[place].weight
                below.amount += tree[place].amount
            step >>= 1
        record_error(walk, i, total, below, walk.ordered[min(place, walk.size - 1)])
        beat(pulse, 32)
    return 0


cdef int add_running_errors(const Walk* walk, Buffer* scratch, Pulse* pulse) except -1 nogil:
    cdef Py_ssize_t top = <Py_ssize_t>1 << bit_length(walk.size - 1)
    cdef void* memory = reserve(scratch, (top + 2) * max(sizeof(Link), sizeof(Tally)))
    cdef Py_ssize_t n_left = shrink_list(walk, <Link*>memory + 1)
    if n_left:
        grow_fenwick_tree(walk, n_left, <Tally*>memory, top, pulse)
    return beat(pulse, 8 * walk.size)
