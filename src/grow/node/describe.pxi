# A node's value, impurity and risk, and the targets that its split search adds up.

from losses cimport GAMMA_LOSS, log_ratio_term, loss_of
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, log, sqrt
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy, memset
from nodes cimport TIE, cheapest_class, output_size


cdef inline double clip(double value, const Pending* pending) noexcept nogil:
    return min(max(value, pending.low), pending.high)


cdef inline double divergence(Measure measure, double actual, double predicted) noexcept nogil:
    """What a unit of mass loses when a component is predicted as another value."""
    if measure == QUADRATIC:
        return (actual - predicted) * (actual - predicted)
    return log_ratio_term(actual, max(predicted, ROUNDING * actual))


cdef inline double sum_of(const double* values, Py_ssize_t n) noexcept nogil:
    cdef double[4] sums = [0, 0, 0, 0]
    cdef Py_ssize_t i, lane
    for i in range(0, n - 3, 4):
        for lane in range(4):
            sums[lane] += values[i + lane]
    for i in range(n & ~3, n):
        sums[0] += values[i]
    return (sums[0] + sums[1]) + (sums[2] + sums[3])


cdef inline double smallest_of(const double* values, Py_ssize_t n) noexcept nogil:
    cdef double low = values[0], other = values[n - 1]
    cdef Py_ssize_t i
    for i in range(0, n - 1, 2):
        low, other = min(low, values[i]), min(other, values[i + 1])
    return min(low, other)


cdef struct Moments:
    double total
    double squares


cdef inline Moments centre_rows(
    const double* y, const double* weights, Py_ssize_t n, Py_ssize_t stride, double centre,
    double* amounts,
) noexcept nogil:
    """Sum weight × (y − centre) in four lanes. With `amounts`, keep each, and sum the squares."""
    cdef double[4] totals = [0, 0, 0, 0], squares = [0, 0, 0, 0]
    cdef double deviation, amount
    cdef Py_ssize_t i, lane
    for i in range(0, n - 3, 4):
        for lane in range(4):
            deviation = y[(i + lane) * stride] - centre
            amount = weight_at(weights, i + lane) * deviation
            totals[lane] += amount
            if amounts:
                amounts[(i + lane) * stride] = amount
                squares[lane] += amount * deviation
    for i in range(n & ~3, n):
        deviation = y[i * stride] - centre
        amount = weight_at(weights, i) * deviation
        totals[0] += amount
        if amounts:
            amounts[i * stride] = amount
            squares[0] += amount * deviation
    return Moments(sum_of(totals, 4), sum_of(squares, 4))


cdef inline double rate_with_prior(
    const Worker* worker, double events, double exposure, Py_ssize_t output
) noexcept nogil:
    """The mean under a gamma prior that is centred on the root's rate, which is never zero.

    A forest's leaves are single rows, which a prior would swamp. There, only those without events
    take it, and they are large.
    """
    cdef double prior = worker.problem.prior_events, root_rate = worker.rows.root_values[output]
    if worker.problem.min_expected_events and events > 0:
        return events / exposure
    return root_rate * ((events + prior) / (exposure * root_rate + prior))


cdef double expose_rows(Worker* worker, ActiveNode* node) noexcept nogil:
    """Make each row's mass its weight times its exposure, and return the node's."""
    cdef SampleRows* rows = worker.rows
    cdef const double* exposure = worker.problem.exposure
    cdef Py_ssize_t slot, start = node.pending.start
    for slot in range(start, start + node.pending.n_rows):
        rows.masses[slot] = weight_at(rows.weights, slot) * exposure[rows.ids[slot]]
    node.targets.masses = rows.masses
    return sum_of(rows.masses + start, node.pending.n_rows)


cdef inline void describe_means(
    Worker* worker, ActiveNode* node, double* values, Py_ssize_t stride
) noexcept nogil:
    cdef Py_ssize_t i, output, n = node.pending.n_rows
    cdef double mass = expose_rows(worker, node) if worker.problem.exposure else node.record.weight
    cdef const double* masses = node.targets.masses
    cdef const double* y
    cdef double* amounts
    cdef Targets* targets = &node.targets
    cdef double mean, value, amount, total, impurity
    cdef Moments moments
    if masses:
        masses += node.pending.start
    for output in range(stride):
        y = worker.rows.y + node.pending.start * stride + output
        amounts = worker.rows.amounts + node.pending.start * stride + output
        if node.totals:
            moments = Moments(node.totals.rows.total, node.totals.rows.squares)
            mean = node.totals.centre + moments.total / mass
        else:
            # Summing from the first value keeps a constant exact and ignores any offset.
            mean = y[0]
            if worker.problem.exposure:  # but a brief exposure's rate would swamp the others
                mean = centre_rows(y, masses, n, stride, 0, NULL).total / mass
            mean += centre_rows(y, masses, n, stride, mean, NULL).total / mass
        value, total, impurity = mean, 0, 0
        if targets.measure == QUADRATIC:
            if not node.totals:
                moments = centre_rows(y, masses, n, stride, mean, amounts)
            total = moments.total
            impurity = moments.squares - total * total / mass
            targets.centre = mean
        else:
            for i in range(n):
                amounts[i * stride] = amount = weight_at(masses, i) * y[i * stride]
                total += amount
                impurity += 2 * weight_at(masses, i) * divergence(LOGARITHMIC, y[i * stride], mean)
        targets.total[1 + output] = total
        if node.pending.depth == 0:
            worker.rows.root_values[output] = mean
        elif worker.problem.summary == RATES:
            value = rate_with_prior(worker, total, mass, output)
        values[output] = clip(value, &node.pending)
        node.record.impurity += max(impurity, 0.0)
        node.record.risk += max(impurity, 0.0) + (
            targets.scale * mass * divergence(targets.measure, mean, values[output])
        )
    targets.total[0] = mass


cdef void describe_scale(Worker* worker, ActiveNode* node, double* values) noexcept nogil:
    """Gamma deviance is the Poisson deviance of one event in an exposure of the target.

    So a row's mass is its weighted target, its amount is its weight, and the same search serves.
    """
    cdef SampleRows* rows = worker.rows
    cdef Py_ssize_t slot, start = node.pending.start, n = node.pending.n_rows
    cdef const double* weights = rows.weights + start if rows.weights else NULL
    cdef double mean, impurity = 0, weight = node.record.weight
    for slot in range(start, start + n):
        rows.amounts[slot] = weight_at(rows.weights, slot)
        rows.masses[slot] = rows.amounts[slot] * rows.y[slot]
    node.targets.masses, node.targets.total[1] = rows.masses, weight
    node.targets.total[0] = sum_of(rows.masses + start, n)
    mean = node.targets.total[0] / weight
    # A second pass makes a constant's mean exact.
    mean += centre_rows(rows.y + start, weights, n, 1, mean, NULL).total / weight
    for slot in range(start, start + n):
        impurity += rows.amounts[slot] * loss_of(GAMMA_LOSS, rows.y[slot], mean)
    values[0] = clip(mean, &node.pending)
    node.record.impurity = max(impurity, 0.0)
    node.record.risk = node.record.impurity + weight * loss_of(GAMMA_LOSS, mean, values[0])


cdef inline void weigh_two_classes(
    const double* y, const double* weights, Py_ssize_t n, double* counts
) noexcept nogil:
    """In lanes, because adding to `counts` would make each row wait for the last."""
    cdef double[4] zeros = [0, 0, 0, 0], ones = [0, 0, 0, 0]
    cdef Py_ssize_t i, lane
    for i in range(0, n - 3, 4):
        for lane in range(4):
            zeros[lane] += weights[i + lane] * (1 - y[i + lane])
            ones[lane] += weights[i + lane] * y[i + lane]
    for i in range(n & ~3, n):
        zeros[0] += weights[i] * (1 - y[i])
        ones[0] += weights[i] * y[i]
    counts[0], counts[1] = sum_of(zeros, 4), sum_of(ones, 4)


cdef double count_classes(
    const Worker* worker, const Pending* pending, double* counts
) noexcept nogil:
    """Fill `counts` with each class's mass, and return the node's."""
    cdef const Problem* problem = worker.problem
    cdef const SampleRows* rows = worker.rows
    cdef Py_ssize_t k, slot, output, n_outputs = problem.n_outputs
    memset(counts, 0, problem.n_values * sizeof(double))
    if problem.n_values == 2 and n_outputs == 1 and not rows.weights:
        counts[1] = sum_of(rows.y + pending.start, pending.n_rows)
        counts[0] = pending.n_rows - counts[1]
    elif problem.n_values == 2 and n_outputs == 1:
        weigh_two_classes(
            rows.y + pending.start, rows.weights + pending.start, pending.n_rows, counts
        )
    else:
        for slot in range(pending.start, pending.start + pending.n_rows):
            for output in range(n_outputs):
                k = <Py_ssize_t>rows.y[slot * n_outputs + output]
                counts[k] += weight_at(rows.weights, slot)
    if problem.class_masses:
        for k in range(problem.n_values):
            counts[k] *= problem.class_masses[k]
    return sum_of(counts, problem.n_values) / n_outputs


cdef void describe_classes(
    Worker* worker, ActiveNode* node, double* values, double* counts
) noexcept nogil:
    cdef const Problem* problem = worker.problem
    cdef Measure measure = node.targets.measure
    cdef Py_ssize_t k, label = 0, n_values = problem.n_values
    cdef double mass, impurity = 0, risk = 0
    if node.totals:
        memcpy(counts, node.totals.rows.class_weights, n_values * sizeof(double))
        mass = sum_of(counts, n_values)
    else:
        mass = count_classes(worker, &node.pending, counts)
    node.targets.total[0] = mass
    if mass <= 0:
        memset(values, 0, n_values * sizeof(double))
        return
    for k in range(n_values):
        if problem.output_starts[k] == k:
            # Each output has its own sum, so that a pure one has a share of exactly 1.
            mass = sum_of(counts + k, output_size(problem.output_starts, k, n_values))
        values[k] = counts[k] / mass
        if measure == QUADRATIC:
            impurity += counts[k] * max(1 - values[k], 0.0)
        elif counts[k] > 0:
            impurity -= counts[k] * log(min(values[k], 1.0))
    if problem.monotonic and n_values == 2 and clip(values[1], &node.pending) != values[1]:
        values[1] = clip(values[1], &node.pending)
        values[0] = 1 - values[1]
        for k in range(2):
            risk += mass * divergence(measure, counts[k] / mass, values[k])
    node.record.impurity = impurity
    node.record.risk = impurity + risk
    if problem.prunes_by_error:
        node.record.risk = 0
        for k in range(n_values):
            if problem.output_starts[k] == k:
                label = cheapest_class(values, problem.costs, problem.output_starts, k, n_values)
            if problem.costs:
                node.record.risk += counts[k] * problem.costs[k * n_values + label]
            elif k != label:
                node.record.risk += counts[k]


cdef inline void flag_rows(const double* y, Py_ssize_t n, int label, uint8_t* flags) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        flags[i] = <int>y[i] == label


cdef inline int use_sides_as_flags(Worker* worker, ActiveNode* node) except -1 nogil:
    node.targets.flags, node.targets.first_packed = worker.rows.sides, node.pending.start
    node.targets.packed_flags = pack_sides(worker, &node.pending)
    return 0


cdef int label_rows(Worker* worker, ActiveNode* node, double* counts) except -1 nogil:
    """Sum only the classes that the node holds; under Gini, two of them need just one sum."""
    cdef const Problem* problem = worker.problem
    cdef SampleRows* rows = worker.rows
    cdef Targets* targets = &node.targets
    cdef Py_ssize_t k, i, slot, last = 0, n_outputs = problem.n_outputs
    cdef Py_ssize_t start = node.pending.start, end = start + node.pending.n_rows
    cdef int32_t* components = <int32_t*>(counts + problem.n_values)
    cdef const double* masses
    cdef double share
    targets.width = 0
    for k in range(problem.n_values):
        if counts[k] > 0:
            targets.width += 1
            targets.total[targets.width] = counts[k]
            last = k
        components[k] = max(targets.width, 1)  # a class without mass adds nothing anywhere
    if problem.class_masses:
        for slot in range(start, end):
            rows.masses[slot] = (
                weight_at(rows.weights, slot) * problem.class_masses[<Py_ssize_t>rows.y[slot]]
            )
        targets.masses = rows.masses
    if targets.width == 2 and n_outputs == 1 and targets.measure == QUADRATIC:
        share, masses = counts[last] / targets.total[0], targets.masses
        for slot in range(start, end):
            rows.amounts[slot] = weight_at(masses, slot) * ((rows.y[slot] == last) - share)
        targets.width, targets.scale, targets.centre = 1, 2, share
        targets.total[1] = 0
        if not masses:
            flag_rows(rows.y + start, end - start, last, rows.sides + start)
            use_sides_as_flags(worker, node)
            targets.flagged_amounts[0], targets.flagged_amounts[1] = -share, 1 - share
    else:
        for i in range(start * n_outputs, end * n_outputs):
            rows.labels[i] = components[<Py_ssize_t>rows.y[i]]
        targets.labels, targets.amounts = rows.labels, NULL
    return 0


cdef void take_targets(Worker* worker, ActiveNode* node) noexcept nogil:
    """Give a binned node's targets the form of its histogram. No row's are filled in."""
    cdef const Totals* totals = node.totals
    cdef Targets* targets = &node.targets
    cdef Py_ssize_t k
    targets.width, targets.centre, targets.scale = totals.width, totals.centre, totals.scale
    targets.flags, node.lightest = NULL, totals.lightest
    clear_sums(targets, targets.total)
    targets.total[0] = totals.rows.weight
    if totals.width == 1:
        targets.total[1] = totals.rows.total
        return
    targets.labels, targets.amounts = worker.rows.labels, NULL
    for k in range(worker.problem.n_values):
        targets.total[totals.components[k]] += totals.rows.class_weights[k]


cdef inline bint may_split(const Problem* problem, Py_ssize_t n_rows, int depth) noexcept nogil:
    return n_rows >= max(problem.min_split, 2 * problem.min_leaf) and depth < problem.max_depth


cdef int describe(Worker* worker, ActiveNode* node, double* values) except -1 nogil:
    """Fill in the node's statistics, and tell whether it should be searched for a split."""
    cdef const Problem* problem = worker.problem
    cdef SampleRows* rows = worker.rows
    cdef Targets* targets = &node.targets
    cdef Py_ssize_t n_values = problem.n_values, n = node.pending.n_rows
    cdef double* total = <double*>reserve(
        &worker.scratch.node_sums, (3 * n_values + 3) * sizeof(double)
    )
    cdef double* counts = total + n_values + 2
    cdef bint is_searched
    memset(total, 0, (n_values + 2) * sizeof(double))
    targets.masses, targets.amounts, targets.total = rows.weights, rows.amounts, total
    targets.labels, targets.flags = NULL, NULL
    targets.n_outputs = targets.width = problem.n_outputs
    targets.measure, targets.is_swapped = problem.measure, problem.summary == SCALES
    targets.scale, targets.centre = problem.scale, 0
    targets.min_expected = problem.min_expected_events
    if node.totals:
        node.count, node.record.weight = node.totals.rows.count, node.totals.rows.weight
    else:
        node.count = count_node(rows, &node.pending)
        node.record.weight = sum_of(rows.weights + node.pending.start, n) if rows.weights else n
    node.record.n_rows = node.count if problem.reports_counts else n
    if problem.has_classes:
        describe_classes(worker, node, values, counts)
    elif problem.summary == MEDIANS:
        describe_medians(worker, node, values)
        total[0] = node.record.weight
    elif targets.is_swapped:
        describe_scale(worker, node, values)
    elif problem.n_outputs == 1:  # a constant lets the compiler use vectors
        describe_means(worker, node, values, 1)
    else:
        describe_means(worker, node, values, problem.n_outputs)
    if node.pending.depth == 0:
        rows.min_mass = problem.min_mass_share * total[targets.is_swapped] * (1 - ROUNDING)
    if node.pending.depth == rows.start_depth:
        rows.margin = TIE * node.record.risk
        if rows.price_share >= 0:
            rows.price = rows.price_share * node.record.risk
    node.pending.budget = min(node.pending.budget, node.record.risk)
    is_searched = (
        may_split(problem, n, node.pending.depth) and node.pending.n_segments
        and node.count >= max(problem.min_split_count, 2 * problem.min_leaf_count)
        and 0 < node.record.impurity < INFINITY and node.record.risk > rows.price
        and (rows.price <= 0 or node.pending.budget + rows.margin > rows.price)
    )
    node.has_targets = is_searched or (
        has_given_split(rows, &node.pending) and 0 < node.record.impurity < INFINITY
    )
    if not node.has_targets:
        return False
    if node.totals:
        take_targets(worker, node)
    else:
        if problem.has_classes:
            label_rows(worker, node, counts)
        node.lightest = smallest_of(targets.masses + node.pending.start, n) if targets.masses else 1
    node.has_negligible_rows = node.lightest <= 10 * ROUNDING * total[0]
    node.tolerance, node.ceiling = TIE * node.record.impurity, node.record.impurity
    if problem.summary in (RATES, SCALES):  # their sums are not centred, so large ones round more
        node.tolerance += (
            32 * DBL_EPSILON * sqrt(node.record.impurity) * sqrt(sum_of(total + 1, n_values))
        )
    node.chance_gain = -INFINITY
    if problem.charges_levels:
        price_levels(problem, node, values)
    return is_searched
