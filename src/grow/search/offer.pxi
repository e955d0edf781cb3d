# A search for one segment's best split. Every way of listing splits hands them to `offer`.

from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX, int32_t


cdef struct Candidate:
    # The best split of one segment.
    # What it is ranked by: the gain less any charge, over any cost; -inf if there is no split.
    double score
    double margin  # by which another must beat that
    double gain
    double left_value
    double right_value
    int32_t segment
    int32_t kind
    int32_t n_below  # the rows below a cut
    int32_t last_bin  # or, in a histogram, the bin
    int32_t n_usable
    bint flipped
    bint is_rescored  # its sums were added up in the one order that every processor uses
    const Buffer* levels
    int32_t first_level
    int32_t n_levels


cdef struct Window:
    # The cuts of a segment that are worth trying, by the number of rows below them.
    double top  # the best estimate; inf if there is none
    int32_t first
    int32_t last
    bint is_sure  # some cut should come near `top`; otherwise it is only a bound


cdef Window WHOLE_SEGMENT = Window(INFINITY, 0, INT32_MAX, False)
cdef Window NO_CUTS = Window(-INFINITY, INT32_MAX, 0, True)


cdef struct Search:
    const Targets* targets
    const double* total  # the sums of the usable rows
    double mean  # of their first component
    double* spare  # room for one set of sums
    bint has_negligible_rows  # so light that rounding could hide them from the filters
    double floor  # the gain to beat
    double tolerance
    Py_ssize_t min_below
    Py_ssize_t max_below
    double min_mass
    int monotonic
    double low  # the bounds on values under a monotonic constraint
    double high
    Candidate* best
    Interrupt* interrupt


cdef inline bint accept(
    Search* search, double gain, Py_ssize_t n_below, double left_value, double right_value
) noexcept nogil:
    """Make a split that beats the floor the best so far, unless it breaks the constraint."""
    if search.monotonic and (
        search.monotonic * (right_value - left_value) < 0
        or min(left_value, right_value) < search.low
        or max(left_value, right_value) > search.high
    ):
        return False
    search.floor = gain + search.tolerance
    search.best.score = search.best.gain = gain
    search.best.n_below = n_below
    search.best.left_value = left_value
    search.best.right_value = right_value
    return True


cdef inline bint is_heavy_enough(
    const Search* search, double left_mass, double total_mass
) noexcept nogil:
    return search.min_mass == 0 or min(left_mass, total_mass - left_mass) >= search.min_mass


cdef bint offer(Search* search, const double* left, Py_ssize_t n_below) noexcept nogil:
    cdef const Targets* targets = search.targets
    cdef const double* total = search.total
    cdef double gain, left_value = 0, right_value = 0
    cdef Py_ssize_t last = 0 if targets.is_swapped else targets.width, weight = targets.is_swapped
    if not search.min_below <= n_below <= search.max_below:
        return False
    gain = gain_of(targets, left, total)
    if not gain > search.floor or not is_heavy_enough(search, left[weight], total[weight]):
        return False
    if search.monotonic:
        if min(left[0], total[0] - left[0]) <= ROUNDING * targets.total[0]:
            return False  # that side's value would be noise
        left_value = targets.centre + left[last] / left[weight]
        right_value = targets.centre + (total[last] - left[last]) / (total[weight] - left[weight])
    search.best.flipped = targets.measure == AGREEMENT and 2 * left[1] < total[1]
    return accept(search, gain, n_below, left_value, right_value)
