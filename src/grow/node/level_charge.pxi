# What a split on an unordered column pays for its levels, so that one does not win by chance.
#
# Noise in m levels and d independent directions gives a best split of about (√(m − 1) + √d)²
# units of gain (the largest eigenvalue of a Wishart matrix). Two classes or a number have one
# direction, and each further level then adds about one unit. More classes share the impurity
# among more directions, and one split can serve only one of them.

from libc.math cimport log, sqrt
from nodes cimport output_size

cdef enum:
    MANY_DIRECTIONS = 4


cdef inline double count_directions(const Problem* problem, const double* shares) noexcept nogil:
    """One less than the number of classes if they are equally common, and else fewer."""
    cdef Py_ssize_t k, start = 0, end
    cdef double squares, cubes, largest, spread = 0, per_direction = 0
    while start < problem.n_values:
        end = start + output_size(problem.output_starts, start, problem.n_values)
        squares = cubes = largest = 0
        for k in range(start, end):
            squares += shares[k] * shares[k]
            cubes += shares[k] * shares[k] * shares[k]
            largest = max(largest, shares[k])
        # The trace of the classes' covariance matrix, and two bounds on its largest eigenvalue.
        if squares < 1 - 1e-6:
            spread += 1 - squares
            per_direction += min(largest, sqrt(squares - 2 * cubes + squares * squares))
        start = end
    return max(spread / per_direction, 1.0) if per_direction > 0 else 1


cdef inline void price_levels(
    const Problem* problem, ActiveNode* node, const double* values
) noexcept nogil:
    cdef double unit = node.record.impurity / node.count, n_directions = 1
    cdef double mass = node.targets.total[0] / node.count
    if problem.has_classes and node.targets.width > 2:
        n_directions = count_directions(problem, values)
    if problem.has_classes and problem.measure == LOGARITHMIC:
        # A likelihood ratio's chance gain does not shrink as events get rare, nor grow with the
        # number of classes, though its impurity does both.
        unit = max(min(unit, log(2) * problem.n_outputs * mass), 0.5 * mass)
    else:
        unit = max(unit / n_directions, problem.least_chance_gain)
    node.level_charge = problem.level_penalty * unit
    if n_directions > MANY_DIRECTIONS:
        node.chance_gain = 3 * unit * n_directions
    node.direction_charge = 0
    if n_directions > 1:
        node.direction_charge = node.level_charge * 2 * (sqrt(n_directions) - 1)


cdef inline double charge_for(const ActiveNode* node, Py_ssize_t n_levels) noexcept nogil:
    cdef double charge = node.level_charge * (n_levels - 2)
    if node.direction_charge:
        charge += node.direction_charge * (sqrt(n_levels - 1) - 1)
    return charge
