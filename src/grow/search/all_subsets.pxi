# Tries every partition of a few levels, in constant time each however many classes there are.

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy
from nodes cimport LEFT, RIGHT


cdef inline void take_members(Levels* levels, uint32_t members) noexcept nogil:
    cdef Py_ssize_t level
    for level in range(levels.count):
        levels.sides[level] = LEFT if members >> level & 1 else RIGHT


cdef inline void add_to_all(double* table, Py_ssize_t n, double addend) noexcept nogil:
    """From a sum for each of `n` subsets, get those of the same subsets with one more member."""
    cdef Py_ssize_t i
    for i in range(n):
        table[n + i] = table[i] + addend


cdef inline double inner_product(
    const Search* search, const Levels* levels, Py_ssize_t a, Py_ssize_t b
) noexcept nogil:
    """Of two levels' excesses over their fair shares, weighted by `levels.direction`."""
    cdef const double* first = level_sums(levels, a)
    cdef const double* second = level_sums(levels, b)
    cdef double share = first[0] / search.total[0], other = second[0] / search.total[0], product = 0
    cdef Py_ssize_t k
    for k in range(1, search.targets.width + 1):
        product += levels.direction[k] * (
            (first[k] - share * search.total[k]) * (second[k] - other * search.total[k])
        )
    return product


cdef inline bint all_fall_short(
    const double* squares, const double* masses, Py_ssize_t n, double noise, double floor,
    double total_mass,
) noexcept nogil:
    """Gathering sign bits, unlike comparing, compiles to vector code."""
    cdef uint64_t bits, signs = <uint64_t>-1
    cdef double surplus
    cdef Py_ssize_t i
    for i in range(n):
        surplus = squares[i] + noise - floor * masses[i] * (total_mass - masses[i])
        memcpy(&bits, &surplus, sizeof(double))
        signs &= bits
    return signs >> 63


cdef int try_all_partitions(Search* search, Levels* levels) except -1 nogil:
    """Offer, in Gray-code order, each partition whose squared excess could beat the floor.

    That gives a quadratic gain, and as Pearson's χ² it bounds a logarithmic one.
    """
    cdef const Targets* targets = search.targets
    cdef const double* total = search.total
    cdef uint32_t step, members, best = 0, n_partitions = 1 << (levels.count - 1)
    cdef double* squares = <double*>reserve(levels.sort_scratch, 4 * n_partitions * sizeof(double))
    cdef double* masses = squares + n_partitions
    cdef double* products = masses + n_partitions
    cdef bint has_sizes = not levels.sizes_are_masses
    cdef double* sizes = products + n_partitions if has_sizes else masses
    cdef Py_ssize_t k, level, other, n
    cdef double noise = 0
    for k in range(1, targets.width + 1):
        levels.direction[k] = targets.scale * total[0]
        if targets.measure == LOGARITHMIC:
            levels.direction[k] *= total[0] / total[k] if total[k] > 0 else 0
    squares[0] = masses[0] = sizes[0] = 0
    for level in range(levels.count - 1):
        n, products[0] = 1 << level, inner_product(search, levels, level, level)
        noise += products[0]
        for other in range(level):
            add_to_all(products, 1 << other, 2 * inner_product(search, levels, level, other))
        for k in range(n):
            squares[n + k] = squares[k] + products[k]
        add_to_all(masses, n, level_sums(levels, level)[0])
        if has_sizes:
            add_to_all(sizes, n, levels.sizes[level])
    noise = INFINITY if search.has_negligible_rows else ROUNDING * noise
    if all_fall_short(squares + 1, masses + 1, n_partitions - 1, noise, search.floor, total[0]):
        return 0
    for step in range(1, n_partitions):
        members = step ^ step >> 1
        if all_fall_short(squares + members, masses + members, 1, noise, search.floor, total[0]):
            continue
        if search.min_below <= sizes[members] <= search.max_below:
            take_members(levels, members)
            sum_left_levels(targets, levels)
            if offer(search, levels.left, <Py_ssize_t>sizes[members]):
                best = members
    take_members(levels, best)
    return 0
