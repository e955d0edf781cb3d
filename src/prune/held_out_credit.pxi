# What each column's splits gain on rows that the tree was not grown on.
#
# A split gains wL·wR/w × |left mean − right mean|². Here one of the two differences is the tree's
# and the other is the held-out rows', so a split on noise gains nothing on average, however many
# cuts or levels it chose among (after Zhou and Hooker 2021).

from libc.stdint cimport int32_t
from libc.string cimport memcpy
cimport numpy as cnp
from nodes cimport LEAF, Node, Split
from table cimport Table, data_of, open_table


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
    cdef const Node* nodes = <Node*>data_of(tree.nodes)
    cdef const double* values = <double*>data_of(tree.values)
    cdef const Split* splits = <Split*>data_of(tree.splits)
    cdef const int32_t* levels = <int32_t*>data_of(tree.levels)
    cdef Py_ssize_t at, start, n, n_left, n_nodes = len(tree.nodes), n_rows = len(row_array)
    cdef Truth truth = open_truth(objective, weight_array)
    positions = zeros(2 * n_rows + 2 * n_nodes, cnp.NPY_INTP)
    cdef Py_ssize_t* rows = <Py_ssize_t*>data_of(positions)
    cdef Py_ssize_t* spare = rows + n_rows
    cdef Span* spans = <Span*>(spare + n_rows)
    cdef const double* left
    cdef const double* right
    cdef double[2] low, high
    cdef Table table
    _memory = open_table(&table, encoded, False)
    result = zeros(table.n_features, cnp.NPY_DOUBLE)
    cdef double* credit = <double*>data_of(result)
    memcpy(rows, data_of(row_array), n_rows * sizeof(Py_ssize_t))
    spans[0] = Span(0, n_rows)
    with nogil:
        for at in range(n_nodes):
            start, n = spans[at].start, spans[at].n_rows
            if n < 2 or nodes[at].left == LEAF:
                continue
            n_left = send_rows(nodes + at, splits, levels, &table, rows + start, n, spare)
            spans[nodes[at].left] = Span(start, n_left)
            spans[nodes[at].right] = Span(start + n_left, n - n_left)
            left = values + nodes[at].left * truth.n_values
            right = values + nodes[at].right * truth.n_values
            project_rows(&truth, left, right, rows + start, n_left, low)
            project_rows(&truth, left, right, rows + start + n_left, n - n_left, high)
            credit[splits[nodes[at].first_split].feature] += (
                (low[1] * high[0] - high[1] * low[0]) / (low[0] + high[0])
            )
    return result
