# The additive criteria: how rows add up, and what a split of those sums gains.
#
# A set of rows is summed as [mass, a component for each class or output, abs_sum]. The last
# adds the amounts' absolute values, which bounds how far a running sum can stray within a block of
# rows. It is kept only across blocks, for a single output.

from losses cimport log_ratio_term
from kernels cimport SCALAR_BLOCK, flag_at, sum_blocks
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from screen cimport AGREEMENT, LOGARITHMIC, QUADRATIC

ctypedef int Measure

cdef enum:
    BLOCKS_AT_ONCE = 32


cdef extern from *:
    """
    #define CART_ROUNDING 1e-13
    """
    # A sum found by subtraction is noise below this share of the whole.
    const double ROUNDING "CART_ROUNDING"


cdef struct Targets:
    # What a node's rows add to a sum, by slot. Either `amounts` or `labels` is NULL.
    const double* masses  # NULL when all are 1
    const double* amounts  # mass × (value − centre), for each output
    const int32_t* labels  # the component that takes the mass, for each output
    # Where all masses are 1 and there are just two amounts, a byte for each row says which it has.
    const uint8_t* flags
    double[2] flagged_amounts
    const uint64_t* packed_flags  # or NULL: the same, from the slot `first_packed` on
    uint32_t first_packed
    Py_ssize_t n_outputs
    Py_ssize_t width  # the number of components
    Measure measure
    double scale  # of the gain
    double centre
    bint is_swapped  # gamma: the component sums the weights, and the mass the weighted targets
    double min_expected  # Poisson: the events that a side with none must be expected to have
    double* total  # the node's sums


cdef inline Py_ssize_t n_sums(const Targets* targets) noexcept nogil:
    return targets.width + 2


cdef inline bint is_scalar(const Targets* targets) noexcept nogil:
    return targets.amounts != NULL and targets.width == 1


cdef inline void clear_sums(const Targets* targets, double* sums) noexcept nogil:
    cdef Py_ssize_t k
    sums[0] = sums[1] = sums[2] = 0
    for k in range(3, n_sums(targets)):
        sums[k] = 0


cdef inline void copy_sums(
    const Targets* targets, double* result, const double* sums
) noexcept nogil:
    cdef Py_ssize_t k
    result[0], result[1], result[2] = sums[0], sums[1], sums[2]
    for k in range(3, n_sums(targets)):
        result[k] = sums[k]


cdef inline void combine_sums(
    const Targets* targets, double* result, const double* sums, double sign, const double* other
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(n_sums(targets)):
        result[k] = sums[k] + sign * other[k]


cdef inline void add_row(const Targets* targets, uint32_t slot, double* sums) noexcept nogil:
    cdef double mass = targets.masses[slot] if targets.masses else 1.0
    cdef Py_ssize_t k, first = slot * targets.n_outputs
    sums[0] += mass
    if targets.labels:
        for k in range(targets.n_outputs):
            sums[targets.labels[first + k]] += mass
    else:
        for k in range(targets.n_outputs):
            sums[1 + k] += targets.amounts[first + k]


cdef inline double sum_by_slot(
    const double* values, const Entry* entries, Py_ssize_t n
) noexcept nogil:
    cdef double[2 * BLOCKS_AT_ONCE] sums
    cdef double total = 0
    cdef Py_ssize_t i, n_blocks
    while n >= 2 * SCALAR_BLOCK:
        n_blocks = min(n // SCALAR_BLOCK, <Py_ssize_t>BLOCKS_AT_ONCE)
        sum_blocks(entries, n_blocks, values, sums)
        for i in range(n_blocks):
            total += sums[2 * i]
        entries, n = entries + n_blocks * SCALAR_BLOCK, n - n_blocks * SCALAR_BLOCK
    # Rows go in pairs to halve the chain of dependent additions.
    for i in range(0, n - 1, 2):
        total += values[slot_of(entries[i])] + values[slot_of(entries[i + 1])]
    return total + values[slot_of(entries[n - 1])] if n & 1 else total


cdef inline Py_ssize_t count_flags(
    const Targets* targets, const Entry* entries, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t i, count = 0
    if targets.packed_flags:
        for i in range(n):
            count += flag_at(targets.packed_flags, slot_of(entries[i]) - targets.first_packed)
    else:
        for i in range(n):
            count += targets.flags[slot_of(entries[i])]
    return count


cdef inline void add_rows(
    const Targets* targets, const Entry* entries, Py_ssize_t n, double* sums
) noexcept nogil:
    cdef Py_ssize_t i
    if targets.flags:
        i = count_flags(targets, entries, n)
        sums[0] += n
        sums[1] += (n - i) * targets.flagged_amounts[0] + i * targets.flagged_amounts[1]
    elif is_scalar(targets):
        sums[0] += sum_by_slot(targets.masses, entries, n) if targets.masses else n
        sums[1] += sum_by_slot(targets.amounts, entries, n)
    elif targets.n_outputs == 1 and not targets.masses:
        sums[0] += n
        for i in range(n):
            sums[targets.labels[slot_of(entries[i])]] += 1
    else:
        for i in range(n):
            add_row(targets, slot_of(entries[i]), sums)


cdef inline bint is_empty_by_chance(
    const Targets* targets, Py_ssize_t k, double events, double mass
) noexcept nogil:
    """Whether a side has no events, and would expect few at the node's rate."""
    return events < ROUNDING * targets.total[k] and (
        mass * targets.total[k] * (1 + ROUNDING) < targets.min_expected * targets.total[0]
    )


cdef inline double gain_of(
    const Targets* targets, const double* left, const double* total
) noexcept nogil:
    """The fall in impurity when `left` is split from `total`; -inf if that is not allowed."""
    cdef double share, excess, gain = 0, right_mass = total[0] - left[0]
    cdef Py_ssize_t k
    if targets.measure == AGREEMENT:
        return fabs(2 * left[1] - total[1])
    if targets.min_expected:
        for k in range(1, targets.width + 1):
            if is_empty_by_chance(targets, k, left[k], left[0]):
                return -INFINITY
            if is_empty_by_chance(targets, k, total[k] - left[k], right_mass):
                return -INFINITY
    if left[0] <= 0 or right_mass <= ROUNDING * targets.total[0]:
        return 0
    share = left[0] / total[0]
    if targets.measure == QUADRATIC:
        for k in range(1, targets.width + 1):
            excess = left[k] - share * total[k]
            gain += excess * excess
        return targets.scale * gain / (share * right_mass)
    for k in range(1, targets.width + 1):
        gain += log_ratio_term(left[k], share * total[k])
        gain += log_ratio_term(total[k] - left[k], right_mass / total[0] * total[k])
    return targets.scale * gain


cdef inline double gain_bound(
    const Targets* targets, const double* first, const double* last, const double* total
) noexcept nogil:
    """At least the gain of any cut between the running sums `first` and `last`.

    A component's excess over its fair share is at most the mean of its values at the two ends,
    plus half the length of its path between them.
    x ln(x/m) − x + m <= (x − m)² / (m + min(x, m)) spares the logarithms.
    """
    cdef double mean, abs_sum, step, excess, expected, bound = 0
    cdef double added = last[0] - first[0], per_mass = 1 / total[0]
    cdef Py_ssize_t k
    if targets.measure == AGREEMENT:
        return fabs(first[1] + last[1] - total[1]) + last[2] - first[2]
    if first[0] <= 0 or last[0] >= total[0]:
        return INFINITY
    for k in range(1, targets.width + 1):
        mean = total[k] * per_mass
        step = last[k] - first[k]
        if targets.labels:
            abs_sum = step * (1 - mean) + (added - step) * mean
        else:
            abs_sum = last[2] - first[2] + fabs(mean) * added
        excess = (fabs(first[k] + last[k] - mean * (first[0] + last[0])) + abs_sum) / 2
        if targets.measure == QUADRATIC:
            bound += excess * excess
        elif mean > 0:
            expected = first[0] * mean
            bound += excess * excess / max(2 * expected - excess, expected)
            expected = (total[0] - last[0]) * mean
            bound += excess * excess / max(2 * expected - excess, expected)
    if targets.measure == QUADRATIC:
        bound /= per_mass * min(first[0] * (total[0] - first[0]), last[0] * (total[0] - last[0]))
    return targets.scale * bound
