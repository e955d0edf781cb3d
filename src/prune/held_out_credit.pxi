# What each column's splits gain on rows that the tree was not grown on.
#
# A split gains wL·wR/w × |left mean − right mean|². Here one of the two differences is the tree's
# and the other is the held-out rows', so a split on noise gains nothing on average, however many
# cuts or levels it chose among (after Zhou and Hooker 2021).

cimport numpy as cnp
from nodes cimport LEAF, Node
from table cimport data_of


cdef inline void project_rows(
    const Truth* truth, const double* left, const double* right, const Py_ssize_t* rows,
    Py_ssize_t n_rows, double* sums,
) noexcept nogil:
    """The rows' weight, and their weighted targets along the line from `right` to `left`."""
    cdef Py_ssize_t i, k, label
    cdef double weight, y, length
    sums[0] = sums[1] = 0
    for i in range(n_rows):
        weight, length = truth.weights[rows[i]] if truth.weights else 1, 0
        if truth.exposure:
            weight *= truth.exposure[rows[i]]
        for k in range(truth.n_outputs):
            y = truth.y[rows[i] * truth.n_outputs + k]
            if truth.loss == BRIER_LOSS:
                label = <Py_ssize_t>y
                length += left[label] - right[label]
            else:
                length += (left[k] - right[k]) * (y - right[k])
        sums[0] += weight
        sums[1] += weight * length


def held_out_credit(tree, encoded, objective, row_array, weight_array):
    """Each column's gain on some rows. `weight_array` has every row's weight, or is None."""
    cdef Descent descent
    _memory = start_descent(
        &descent, tree, encoded, objective, row_array, zeros(0, cnp.NPY_DOUBLE)
    )
    cdef Truth truth = open_truth(objective, weight_array)
    result = zeros(descent.router.table.n_features, cnp.NPY_DOUBLE)
    cdef double* credit = <double*>data_of(result)
    cdef Reached reached
    cdef const Node* node
    cdef const Py_ssize_t* rows
    cdef const double* left
    cdef const double* right
    cdef double[2] low, high
    cdef Py_ssize_t n_left
    with nogil:
        while descent.n_waiting:
            reached = next_node(&descent)
            node, rows = descent.tree.nodes + reached.node, descent.rows + reached.start
            if reached.n_rows < 2 or node.left == LEAF:
                continue
            n_left = go_below(&descent, &reached, 0)
            left = descent.tree.values + node.left * truth.n_values
            right = descent.tree.values + node.right * truth.n_values
            project_rows(&truth, left, right, rows, n_left, low)
            project_rows(&truth, left, right, rows + n_left, reached.n_rows - n_left, high)
            credit[descent.tree.splits[node.first_split].feature] += (
                (low[1] * high[0] - high[1] * low[0]) / (low[0] + high[0])
            )
    return result
