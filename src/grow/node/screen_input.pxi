# Rounds a node's rows to the fixed-point numbers that the screen adds up, and bounds the error.

from libc.math cimport isfinite, log, log2, sqrt
from libc.stdint cimport int32_t
from screen cimport HAS_SCREEN, MAX_SCREENED_CLASSES, FIXED_TOTAL, to_fixed

cdef enum:
    # With one sum and more rows than this, bounds on blocks are quicker. They do less well where
    # each segment is searched apart.
    MAX_SCALAR_ROWS = 512
    MAX_SCALAR_ROWS_APART = 2048
    MAX_GINI_CLASSES = 8  # the exact search takes more of them in constant time a row
    MIN_FIXED_MASS = 256  # of the lightest row; below it, the error would let most cuts through


cdef inline double lower_bound(const Screen* screen, double score) noexcept nogil:
    """The least that a cut's true score can be, given its estimate; or the other way round.

    docs/exactness.md derives the three errors, which `prepare_screen` sets.
    """
    return score * screen.precision - screen.root_error * sqrt(max(score, 0.0)) - screen.error


cdef inline Scale scale_for(const Screen* screen, const int32_t* total) noexcept nogil:
    """What turns the kernel's numbers into scores, when rows with these sums are split."""
    cdef double offset = 0
    cdef Py_ssize_t k
    if screen.rows.measure == QUADRATIC:
        return Scale(screen.unit / total[0], 0)
    if screen.rows.measure == AGREEMENT:
        return Scale(screen.unit, -total[0])
    for k in range(1, max(screen.rows.n_classes, 1) + 1):
        if total[k]:
            offset += total[k] * log2(<double>total[k] / total[0])
    return Scale(screen.unit, offset)


cdef inline const int32_t* shifted(const int32_t* values, Py_ssize_t start) noexcept nogil:
    """The array that holds `values` from the slot `start` on."""
    return <const int32_t*>(<size_t>values - start * sizeof(int32_t))


cdef inline bint is_worth_screening(
    Worker* worker, const ActiveNode* node, Py_ssize_t n_losers
) noexcept nogil:
    """`n_losers` segments will find no place in the shortlist."""
    cdef const Targets* targets = &node.targets
    cdef Py_ssize_t n = node.pending.n_rows
    cdef bint is_vote = targets.measure == AGREEMENT
    if not HAS_SCREEN or targets.n_outputs > 1:
        return False
    if worker.problem.summary == MEDIANS and not is_vote:
        return False
    if n < max(2 * (worker.problem.min_voters if is_vote else worker.problem.min_leaf), 3):
        return False
    if targets.measure == LOGARITHMIC:
        return targets.width <= MAX_SCREENED_CLASSES
    if targets.labels:
        return targets.width <= MAX_GINI_CLASSES
    return n_losers > 1 and n <= (
        MAX_SCALAR_ROWS_APART if is_large(&node.pending) else MAX_SCALAR_ROWS
    )


cdef int prepare_screen(Worker* worker, ActiveNode* node) except -1 nogil:
    """Round the node's rows, and tell whether that is accurate enough."""
    cdef const Targets* targets = &node.targets
    cdef Screen* screen = &node.screen
    cdef Py_ssize_t k, n = node.pending.n_rows, start = node.pending.start
    cdef bint is_vote = targets.measure == AGREEMENT
    cdef double mass = targets.total[0] if targets.masses else n
    cdef double per_mass = FIXED_TOTAL / mass if targets.masses else FIXED_TOTAL // n
    cdef double per_amount = per_mass, size = mass
    # The share by which rounding may change any mass.
    cdef double grain = 1 / (per_mass * node.lightest)
    cdef int32_t* fixed
    if not 0 < grain * MIN_FIXED_MASS <= 1:
        return False
    if targets.amounts and targets.measure == QUADRATIC:
        size = node.record.impurity + targets.total[1] * targets.total[1] / mass
        per_amount = FIXED_TOTAL / sqrt(mass * size / targets.scale)
    elif targets.amounts and targets.measure == LOGARITHMIC:
        size = targets.total[1]
        per_amount = FIXED_TOTAL / size
    if not (isfinite(per_amount * per_amount) and isfinite(per_mass) and per_amount > 0):
        return False

    fixed = <int32_t*>reserve(&worker.scratch.fixed, 2 * n * sizeof(int32_t) + PADDING)
    screen.rows.start, screen.rows.n_rows, screen.rows.measure = start, n, targets.measure
    screen.rows.masses, screen.rows.unit_mass = NULL, FIXED_TOTAL // n
    screen.total[0] = screen.rows.unit_mass * n
    if targets.masses:
        screen.total[0] = to_fixed(targets.masses + start, n, per_mass, 0, fixed + n)
        screen.rows.masses = shifted(fixed + n, start)
    if targets.amounts:
        # An event, however light, must still count as one.
        screen.total[1] = to_fixed(
            targets.amounts + start, n, per_amount, targets.measure == LOGARITHMIC, fixed
        )
        screen.rows.values, screen.rows.n_classes = shifted(fixed, start), 0
        if targets.measure == LOGARITHMIC:  # a little low, so that no allowed cut is lost
            screen.rows.min_empty_mass = <int32_t>(
                FIXED_TOTAL * min(0.98 * targets.min_expected / size, 1.0)
            )
    else:
        screen.rows.values, screen.rows.n_classes = targets.labels, targets.width
        for k in range(1, targets.width + 1):
            screen.total[k] = 0 if targets.masses else <int32_t>(targets.total[k] * per_mass)
        for k in range(n if targets.masses else 0):
            screen.total[targets.labels[start + k]] += fixed[n + k]

    screen.precision, screen.root_error, screen.error = 1, 0, 4 * node.tolerance
    screen.min_rows = worker.problem.min_voters if is_vote else worker.problem.min_leaf
    if is_vote:
        screen.unit = 0.5 / per_mass
        screen.error += 2 * n / per_mass + 1e-6 * mass
    elif targets.measure == QUADRATIC:
        # The root of a gain is the length of a projection of the targets, so it moves by no more
        # than they do.
        screen.unit = targets.scale * per_mass / (per_amount * per_amount)
        screen.precision = 1 - 4e-4  # of the kernel's reciprocal
        screen.root_error = 2 * sqrt(size) * (
            2e-6 + grain * ((targets.amounts != NULL) + 3 * (targets.masses != NULL))
        )
    else:
        screen.unit = targets.scale * log(2) / per_amount
        # 1e-4 covers the kernel's logarithm. The gain's slope in any sum is a log ratio, which is
        # below 22 for whole numbers, and below 5 on average over the classes' masses.
        screen.error += targets.scale * size * (
            1e-4 + grain * (24 if targets.amounts else 5 * (targets.masses != NULL))
        )
    screen.scale = scale_for(screen, screen.total)
    return True
