# What a tree's nodes lose on held-out rows.

from libc.math cimport fabs
from libc.stdint cimport int32_t
from libc.string cimport memcpy
from losses cimport BRIER_LOSS, ERROR_COST, SQUARED_LOSS, Loss, loss_of
cimport numpy as cnp
from nodes cimport LEAF, TIE, Node, cheapest_class
from table cimport data_of

cdef enum:
    N_MOMENTS = 5  # a squared loss, squared again, is of the fourth degree


cdef struct Truth:
    # The rows' targets, and how a prediction is judged against them.
    Loss loss
    Py_ssize_t n_outputs
    Py_ssize_t n_values
    const int32_t* output_starts
    const double* costs
    # By row, or by class.
    const double* y
    const double* weights
    const double* exposure
    const double* class_masses


cdef Truth open_truth(objective, weight_array) except *:
    return Truth(
        loss=ERROR_COST if objective.prunes_by_error else objective.criterion.loss,
        n_outputs=objective.y.shape[1], n_values=len(objective.output_starts),
        output_starts=<int32_t*>data_of(objective.output_starts),
        costs=<double*>data_of(objective.costs), y=<double*>data_of(objective.y),
        weights=<double*>data_of(weight_array), exposure=<double*>data_of(objective.exposure),
        class_masses=<double*>data_of(objective.class_masses),
    )


cdef inline void prepare_node(
    const Truth* truth, const double* values, double* memo
) noexcept nogil:
    """What all rows at a node share, for each output: Σ p², or the predicted class."""
    cdef Py_ssize_t k, output = -1
    for k in range(truth.n_values):
        if truth.output_starts[k] == k:
            output += 1
            memo[output] = 0
            if truth.loss == ERROR_COST:
                memo[output] = cheapest_class(
                    values, truth.costs, truth.output_starts, k, truth.n_values
                )
        if truth.loss == BRIER_LOSS:
            memo[output] += values[k] * values[k]


cdef inline double brier_loss(double probability, double squares) noexcept nogil:
    return 1 - 2 * probability + squares


cdef inline double row_loss(
    const Truth* truth, const double* y, const double* values, const double* memo
) noexcept nogil:
    cdef Py_ssize_t k
    cdef double loss = 0
    for k in range(truth.n_outputs):
        if truth.loss < BRIER_LOSS:
            loss += loss_of(truth.loss, y[k], values[k])
        elif truth.loss == BRIER_LOSS:
            loss += brier_loss(values[<Py_ssize_t>y[k]], memo[k])
        elif truth.costs:
            loss += truth.costs[<Py_ssize_t>y[k] * truth.n_values + <Py_ssize_t>memo[k]]
        else:
            loss += min(fabs(y[k] - memo[k]), 1.0)  # a comparison would compile to a branch
    return loss


cdef inline void add_loss(
    const Truth* truth, const double* y, double weight, double exposure, const double* values,
    const double* memo, double* sums,
) noexcept nogil:
    cdef double loss = exposure * row_loss(truth, y, values, memo)
    if truth.class_masses:
        loss *= truth.class_masses[<Py_ssize_t>y[0]]
    sums[0] += weight * loss
    sums[1] += weight * loss * loss


cdef struct NodeRows:
    # The held-out rows at one node. Where a few sums can stand for them, each row is read once,
    # and a node adds up its children's.
    const Py_ssize_t* rows
    Py_ssize_t n_rows
    const double* centre  # the node's plain values
    double* sums  # the moments Σ w·(y − centre)ⁱ, or the classes' weights


cdef inline Py_ssize_t count_sums(const Truth* truth) noexcept nogil:
    if truth.n_outputs > 1:
        return 0
    if truth.loss == SQUARED_LOSS:
        return N_MOMENTS
    return truth.n_values if truth.loss >= BRIER_LOSS else 0


cdef inline NodeRows rows_at(
    const Descent* descent, const Reached* reached, double* sums, Py_ssize_t n_sums
) noexcept nogil:
    return NodeRows(
        rows=descent.rows + reached.start, n_rows=reached.n_rows,
        centre=descent.tree.values + reached.node * descent.tree.n_values,
        sums=sums + reached.node * n_sums,
    )


cdef inline void weigh_classes(const Truth* truth, NodeRows* held) noexcept nogil:
    cdef Py_ssize_t i, row
    for i in range(held.n_rows):
        row = held.rows[i]
        held.sums[<Py_ssize_t>truth.y[row]] += truth.weights[row] if truth.weights else 1


cdef inline void sum_moments(const Truth* truth, NodeRows* held) noexcept nogil:
    cdef double[N_MOMENTS] moments = [0, 0, 0, 0, 0]
    cdef Py_ssize_t i, degree
    cdef double term, deviation
    for i in range(held.n_rows):
        term = truth.weights[held.rows[i]] if truth.weights else 1
        deviation = truth.y[held.rows[i]] - held.centre[0]
        for degree in range(N_MOMENTS):
            moments[degree] += term
            term *= deviation
    memcpy(held.sums, moments, sizeof(moments))


cdef inline double moment_about(const double* m, Py_ssize_t degree, double shift) noexcept nogil:
    """Σ w·(y − centre + shift) to the `degree`, by the binomial theorem."""
    cdef double total = 0, n_ways = 1
    cdef Py_ssize_t i
    for i in range(degree + 1):
        total = total * shift + n_ways * m[i]
        n_ways = n_ways * (degree - i) / (i + 1)
    return total


cdef void sum_nodes(
    Descent* descent, const Truth* truth, Py_ssize_t n_nodes, double lowest_price, double* sums
) noexcept nogil:
    """Fill in the `sums` of the nodes that `lowest_price` keeps, and go back to the root."""
    cdef Py_ssize_t n_strengths = descent.n_strengths, n_rows = descent.waiting[0].n_rows
    cdef Py_ssize_t at, child, side, k, n_sums = count_sums(truth)
    cdef const double* values = descent.tree.values
    cdef const Node* node
    cdef Reached reached
    cdef NodeRows held
    descent.n_strengths = 0
    while descent.n_waiting:
        reached = next_node(descent)
        node, held = descent.tree.nodes + reached.node, rows_at(descent, &reached, sums, n_sums)
        if node.left != LEAF and node.complexity > lowest_price * (1 + TIE):
            go_below(descent, &reached, 0)
        elif truth.loss == SQUARED_LOSS:
            sum_moments(truth, &held)
        else:
            weigh_classes(truth, &held)
    for at in range(n_nodes - 1, -1, -1):
        for side in range(2 if descent.router.n_left[at] else 0):
            child = descent.tree.nodes[at].right if side else descent.tree.nodes[at].left
            if truth.loss == SQUARED_LOSS:
                for k in range(N_MOMENTS):
                    sums[at * n_sums + k] += moment_about(
                        sums + child * n_sums, k, values[child] - values[at]
                    )
            else:
                for k in range(n_sums):
                    sums[at * n_sums + k] += sums[child * n_sums + k]
    descent.n_strengths = n_strengths
    go_to_root(descent, n_rows)


cdef inline void sum_losses(
    const Truth* truth, const NodeRows* held, const double* values, double* memo, double* result
) noexcept nogil:
    """Σ w·loss and Σ w·loss² of a node's rows, if it predicts `values`."""
    cdef double[2] sums = [0, 0]
    cdef double label, shift, loss, squares
    cdef Py_ssize_t i, row
    if truth.loss == BRIER_LOSS and count_sums(truth) == 2 and not truth.class_masses:
        # The commonest case has no loop or branch.
        squares = values[0] * values[0] + values[1] * values[1]
        for i in range(2):
            loss = brier_loss(values[i], squares)
            sums[0] += held.sums[i] * loss
            sums[1] += held.sums[i] * loss * loss
        result[0], result[1] = sums[0], sums[1]
        return
    if truth.loss == BRIER_LOSS or truth.loss == ERROR_COST:
        prepare_node(truth, values, memo)
    if count_sums(truth) and truth.loss == SQUARED_LOSS:
        shift = held.centre[0] - values[0]
        sums[0], sums[1] = moment_about(held.sums, 2, shift), moment_about(held.sums, 4, shift)
    elif count_sums(truth):
        for i in range(truth.n_values):
            label = i
            if held.sums[i]:
                add_loss(truth, &label, held.sums[i], 1, values, memo, sums)
    else:
        for i in range(held.n_rows):
            row = held.rows[i]
            add_loss(
                truth, truth.y + row * truth.n_outputs, truth.weights[row] if truth.weights else 1,
                truth.exposure[row] if truth.exposure else 1, values, memo, sums,
            )
    result[0], result[1] = sums[0], sums[1]


cdef inline Py_ssize_t first_price_below(
    double complexity, const double* prices, Py_ssize_t n_prices
) noexcept nogil:
    """By bisection, with no branch on the prices."""
    cdef Py_ssize_t half, first = 0, n_unsure = n_prices + 1
    while n_unsure > 1:
        half = n_unsure >> 1
        first += half * (complexity <= prices[first + half - 1] * (1 + TIE))
        n_unsure -= half
    return first


def held_out_losses(tree, encoded, objective, row_array, weight_array, price_array, strength_array):
    """Σ w·loss and Σ w·loss² over some rows: descending prices × strengths of shrinkage × 2.

    `weight_array` has every row's weight, or is None. All arrays are contiguous.
    """
    cdef Descent descent
    _memory = start_descent(&descent, tree, encoded, objective, row_array, strength_array)
    cdef Truth truth = open_truth(objective, weight_array)
    cdef const double* prices = <double*>data_of(price_array)
    cdef Py_ssize_t k, last, n_prices = len(price_array), width = 2 * descent.n_strengths
    cdef Py_ssize_t n_nodes = len(tree.nodes), n_sums = count_sums(&truth)
    scratch = zeros(truth.n_outputs + n_nodes * n_sums, cnp.NPY_DOUBLE)
    cdef double* memo = <double*>data_of(scratch)
    cdef double* node_sums = memo + truth.n_outputs
    cdef NodeRows held
    result = zeros((n_prices + 1) * width, cnp.NPY_DOUBLE)
    cdef double* totals = <double*>data_of(result)
    cdef double[2] sums
    cdef Reached reached
    cdef const Node* node
    with nogil:
        if n_sums:
            sum_nodes(&descent, &truth, n_nodes, prices[n_prices - 1], node_sums)
        # A node is a leaf from the price at which its parent splits to that at which it does.
        while descent.n_waiting:
            reached = next_node(&descent)
            node, last = descent.tree.nodes + reached.node, n_prices
            if node.left != LEAF:
                last = first_price_below(node.complexity, prices, n_prices)
            held = rows_at(&descent, &reached, node_sums, n_sums)
            for k in range(descent.n_strengths if last > reached.note else 0):
                sum_losses(&truth, &held, state_at(&descent, descent.n_waiting, k), memo, sums)
                totals[reached.note * width + 2 * k] += sums[0]
                totals[reached.note * width + 2 * k + 1] += sums[1]
                totals[last * width + 2 * k] -= sums[0]
                totals[last * width + 2 * k + 1] -= sums[1]
            if last < n_prices:
                go_below(&descent, &reached, last)
        for k in range(width, n_prices * width):
            totals[k] += totals[k - width]
    return result[:n_prices * width].reshape(n_prices, -1, 2)
