# What a tree's nodes lose on held-out rows.

from libc.math cimport fabs
from libc.stdint cimport int32_t
from libc.string cimport memcpy
from losses cimport BRIER_LOSS, ERROR_COST, Loss, loss_of
cimport numpy as cnp
from nodes cimport LEAF, TIE, Node, Split, cheapest_class, route
from table cimport Table, data_of, open_table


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


cdef struct Span:
    Py_ssize_t start
    Py_ssize_t n_rows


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


cdef void sum_losses(
    Truth truth, const double* values, const Py_ssize_t* rows, Py_ssize_t n_rows, double* memo,
    double* sums,
) noexcept nogil:
    """Σ w·loss and Σ w·loss² of some rows at one node."""
    cdef Py_ssize_t i
    cdef const double* y
    cdef double loss, weighted, total = 0, squares = 0
    if truth.loss == BRIER_LOSS or truth.loss == ERROR_COST:
        prepare_node(&truth, values, memo)
    for i in range(n_rows):
        y = truth.y + rows[i] * truth.n_outputs
        loss = row_loss(&truth, y, values, memo)
        if truth.class_masses:
            loss *= truth.class_masses[<Py_ssize_t>y[0]]
        weighted = truth.weights[rows[i]] * loss if truth.weights else loss
        total += weighted
        squares += weighted * loss
    sums[0], sums[1] = total, squares


cdef Py_ssize_t send_rows(
    const Node* node, const Split* splits, const int32_t* levels, const Table* table,
    Py_ssize_t* rows, Py_ssize_t n_rows, Py_ssize_t* spare,
) noexcept nogil:
    """Move the rows that go left to the front, keeping the order, and return their number."""
    cdef Py_ssize_t i, row, n_right = 0
    for i in range(n_rows):
        row = rows[i]
        rows[i - n_right] = spare[n_right] = row
        n_right += route(node, splits, levels, table, row)
    memcpy(rows + n_rows - n_right, spare, n_right * sizeof(Py_ssize_t))
    return n_rows - n_right


cdef void sum_by_price(
    const Node* nodes, Py_ssize_t n_nodes, const double* sums, const double* prices,
    Py_ssize_t n_prices, double* totals,
) noexcept nogil:
    """A split changes the loss at every price below its complexity. Sums come in pairs."""
    cdef Py_ssize_t at, k, first, last, middle
    for at in range(n_nodes):
        first, last = (n_prices if nodes[at].left == LEAF else 0), n_prices
        while first < last:
            middle = (first + last) >> 1
            if nodes[at].complexity > prices[middle] * (1 + TIE):
                last = middle
            else:
                first = middle + 1
        for k in range(2 if first < n_prices else 0):
            totals[2 * first + k] += (
                sums[2 * nodes[at].left + k] + sums[2 * nodes[at].right + k] - sums[2 * at + k]
            )
    for k in range(2 * n_prices):
        totals[k] += sums[k] if k < 2 else totals[k - 2]


def held_out_losses(tree, encoded, objective, row_array, weight_array, price_array):
    """Σ w·loss and Σ w·loss² over some rows, with the tree pruned at each descending price.

    `weight_array` has every row's weight, or is None. All arrays are contiguous.
    """
    cdef const Node* nodes = <Node*>data_of(tree.nodes)
    cdef const double* values = <double*>data_of(tree.values)
    cdef const Split* splits = <Split*>data_of(tree.splits)
    cdef const int32_t* levels = <int32_t*>data_of(tree.levels)
    cdef const double* prices = <double*>data_of(price_array)
    cdef Py_ssize_t at, start, n, n_left, n_nodes = len(tree.nodes), n_rows = len(row_array)
    cdef Truth truth = open_truth(objective, weight_array)
    numbers = zeros(2 * n_nodes + truth.n_outputs, cnp.NPY_DOUBLE)
    cdef double* sums = <double*>data_of(numbers)  # over the rows that reach a node
    cdef double* memo = sums + 2 * n_nodes
    positions = zeros(2 * n_rows + 2 * n_nodes, cnp.NPY_INTP)
    cdef Py_ssize_t* rows = <Py_ssize_t*>data_of(positions)
    cdef Py_ssize_t* spare = rows + n_rows
    cdef Span* spans = <Span*>(spare + n_rows)  # each node's part of `rows`
    cdef cnp.npy_intp[2] shape = [len(price_array), 2]
    result = cnp.PyArray_ZEROS(2, shape, cnp.NPY_DOUBLE, False)
    cdef double* totals = <double*>data_of(result)
    cdef Table table
    _memory = open_table(&table, encoded, False)
    memcpy(rows, data_of(row_array), n_rows * sizeof(Py_ssize_t))
    spans[0] = Span(0, n_rows)
    with nogil:
        # A node at a time, so that branches on the kinds of split and column are predictable.
        for at in range(n_nodes):
            start, n = spans[at].start, spans[at].n_rows
            if not n:
                continue
            sum_losses(truth, values + at * truth.n_values, rows + start, n, memo, sums + 2 * at)
            if nodes[at].left != LEAF:
                n_left = send_rows(nodes + at, splits, levels, &table, rows + start, n, spare)
                spans[nodes[at].left] = Span(start, n_left)
                spans[nodes[at].right] = Span(start + n_left, n - n_left)
        sum_by_price(nodes, n_nodes, sums, prices, shape[0], totals)
    return result
