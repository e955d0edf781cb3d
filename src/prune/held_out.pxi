# What a tree's nodes lose on held-out rows.

from libc.math cimport fabs
from libc.stdint cimport int32_t
from losses cimport BRIER_LOSS, ERROR_COST, Loss, loss_of
cimport numpy as cnp
from nodes cimport LEAF, TIE, Node, cheapest_class
from table cimport data_of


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
    const double* class_masses


cdef Truth open_truth(objective, weight_array) except *:
    return Truth(
        loss=ERROR_COST if objective.prunes_by_error else objective.criterion.loss,
        n_outputs=objective.y.shape[1], n_values=len(objective.output_starts),
        output_starts=<int32_t*>data_of(objective.output_starts),
        costs=<double*>data_of(objective.costs), y=<double*>data_of(objective.y),
        weights=<double*>data_of(weight_array),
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


cdef inline double row_loss(
    const Truth* truth, const double* y, const double* values, const double* memo
) noexcept nogil:
    cdef Py_ssize_t k
    cdef double loss = 0
    for k in range(truth.n_outputs):
        if truth.loss < BRIER_LOSS:
            loss += loss_of(truth.loss, y[k], values[k])
        elif truth.loss == BRIER_LOSS:
            loss += 1 - 2 * values[<Py_ssize_t>y[k]] + memo[k]
        elif truth.costs:
            loss += truth.costs[<Py_ssize_t>y[k] * truth.n_values + <Py_ssize_t>memo[k]]
        else:
            loss += min(fabs(y[k] - memo[k]), 1.0)  # a comparison would compile to a branch
    return loss


cdef inline void sum_losses(
    const Truth* truth, const double* values, const Py_ssize_t* rows, Py_ssize_t n_rows,
    double* memo, double* sums,
) noexcept nogil:
    """Σ w·loss and Σ w·loss² of some rows at one node."""
    cdef Py_ssize_t i
    cdef const double* y
    cdef double loss, weighted, total = 0, squares = 0
    if truth.loss == BRIER_LOSS or truth.loss == ERROR_COST:
        prepare_node(truth, values, memo)
    for i in range(n_rows):
        y = truth.y + rows[i] * truth.n_outputs
        loss = row_loss(truth, y, values, memo)
        if truth.class_masses:
            loss *= truth.class_masses[<Py_ssize_t>y[0]]
        weighted = truth.weights[rows[i]] * loss if truth.weights else loss
        total += weighted
        squares += weighted * loss
    sums[0], sums[1] = total, squares


cdef inline Py_ssize_t first_price_below(
    double complexity, const double* prices, Py_ssize_t n_prices
) noexcept nogil:
    cdef Py_ssize_t middle, first = 0
    while first < n_prices:
        middle = (first + n_prices) >> 1
        if complexity > prices[middle] * (1 + TIE):
            n_prices = middle
        else:
            first = middle + 1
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
    memo_array = zeros(truth.n_outputs, cnp.NPY_DOUBLE)
    cdef double* memo = <double*>data_of(memo_array)
    result = zeros((n_prices + 1) * width, cnp.NPY_DOUBLE)
    cdef double* totals = <double*>data_of(result)
    cdef double[2] sums
    cdef Reached reached
    cdef const Node* node
    with nogil:
        # A node is a leaf from the price at which its parent splits to that at which it does.
        while descent.n_waiting:
            reached = next_node(&descent)
            node, last = descent.tree.nodes + reached.node, n_prices
            if node.left != LEAF:
                last = first_price_below(node.complexity, prices, n_prices)
            for k in range(descent.n_strengths if last > reached.note else 0):
                sum_losses(
                    &truth, state_at(&descent, descent.n_waiting, k), descent.rows + reached.start,
                    reached.n_rows, memo, sums,
                )
                totals[reached.note * width + 2 * k] += sums[0]
                totals[reached.note * width + 2 * k + 1] += sums[1]
                totals[last * width + 2 * k] -= sums[0]
                totals[last * width + 2 * k + 1] -= sums[1]
            if last < n_prices:
                go_below(&descent, &reached, last)
        for k in range(width, n_prices * width):
            totals[k] += totals[k - width]
    return result[:n_prices * width].reshape(n_prices, -1, 2)
