# Takes some rows down a tree, a node at a time, with its values at several strengths of shrinkage.
#
# Going by node keeps the branches on the kinds of split and column predictable.

from libc.stdint cimport int32_t
from libc.string cimport memcpy
cimport numpy as cnp
from nodes cimport LEAF, Node, Split, route
from table cimport Table, data_of, open_table

cdef enum:
    # The child with fewer rows goes first, so each waiting node has over twice the next one's.
    MAX_WAITING = 40


cdef struct Reached:
    Py_ssize_t node
    Py_ssize_t start  # among the rows
    Py_ssize_t n_rows
    Py_ssize_t note  # what the caller passed down from its parent


cdef struct Descent:
    PlainTree tree
    Table table
    Py_ssize_t* rows
    const Py_ssize_t* listed  # if not NULL, `rows` holds places in this list of rows
    Py_ssize_t* spare
    const double* strengths
    Py_ssize_t n_strengths
    double* states  # for each waiting node and strength
    Reached[MAX_WAITING] waiting
    Py_ssize_t n_waiting


cdef object start_descent(Descent* descent, tree, encoded, objective, row_array, strength_array):
    """The descent is valid while the returned memory lives. The arrays are contiguous."""
    cdef Py_ssize_t k, n_rows = len(row_array)
    descent.tree = open_tree(tree, objective)
    descent.strengths, descent.n_strengths = <double*>data_of(strength_array), len(strength_array)
    positions = zeros(2 * n_rows, cnp.NPY_INTP)
    states = zeros(
        (MAX_WAITING + 1) * descent.n_strengths * state_size(&descent.tree), cnp.NPY_DOUBLE
    )
    descent.rows, descent.states = <Py_ssize_t*>data_of(positions), <double*>data_of(states)
    descent.spare, descent.listed = descent.rows + n_rows, NULL
    memcpy(descent.rows, data_of(row_array), n_rows * sizeof(Py_ssize_t))
    descent.waiting[0], descent.n_waiting = Reached(0, 0, n_rows, 0), n_rows > 0
    for k in range(descent.n_strengths):
        start_state(&descent.tree, state_at(descent, 0, k))
    return positions, states, open_table(&descent.table, encoded, False)


cdef inline double* state_at(const Descent* descent, Py_ssize_t place, Py_ssize_t k) noexcept nogil:
    return descent.states + (place * descent.n_strengths + k) * state_size(&descent.tree)


cdef inline Reached next_node(Descent* descent) noexcept nogil:
    """Its values stay at the place `n_waiting` until `go_below`."""
    descent.n_waiting -= 1
    return descent.waiting[descent.n_waiting]


cdef Py_ssize_t send_rows(Descent* descent, const Reached* reached) noexcept nogil:
    """Move the rows that go left to the front, keeping the order, and return their number."""
    cdef const PlainTree* tree = &descent.tree
    cdef Py_ssize_t* rows = descent.rows + reached.start
    cdef Py_ssize_t* spare = descent.spare
    cdef const Py_ssize_t* listed = descent.listed
    cdef Py_ssize_t i, row, n_right = 0, n_rows = reached.n_rows
    cdef const Node* node = tree.nodes + reached.node
    for i in range(n_rows):
        row = rows[i]
        rows[i - n_right] = spare[n_right] = row
        row = listed[row] if listed else row
        n_right += route(node, tree.splits, tree.levels, &descent.table, row)
    memcpy(rows + n_rows - n_right, spare, n_right * sizeof(Py_ssize_t))
    return n_rows - n_right


cdef Py_ssize_t go_below(Descent* descent, const Reached* reached, Py_ssize_t note) noexcept nogil:
    """Let the children that have rows wait their turn, and return the left one's rows."""
    cdef const Node* node = descent.tree.nodes + reached.node
    cdef Py_ssize_t k, place = descent.n_waiting, n_left = send_rows(descent, reached)
    cdef Py_ssize_t n_right = reached.n_rows - n_left
    cdef Py_ssize_t left = place + (n_left < n_right), right = place + (n_left >= n_right)
    memcpy(
        state_at(descent, MAX_WAITING, 0), state_at(descent, place, 0),
        descent.n_strengths * state_size(&descent.tree) * sizeof(double),
    )
    for k in range(descent.n_strengths):
        shrink_children(
            &descent.tree, reached.node, descent.strengths[k], state_at(descent, MAX_WAITING, k),
            state_at(descent, left, k), state_at(descent, right, k),
        )
    descent.waiting[left] = Reached(node.left, reached.start, n_left, note)
    descent.waiting[right] = Reached(node.right, reached.start + n_left, n_right, note)
    descent.n_waiting += 1 + (n_left > 0 and n_right > 0)
    return n_left


def add_leaf_values(tree, encoded, objective, row_array, place_array, strength_array, sum_array):
    """For the rows at some places in `row_array`, add up their values and the sum of their squares.

    `sum_array` is places × strengths × (values + 1).
    """
    cdef Descent descent
    _memory = start_descent(&descent, tree, encoded, objective, place_array, strength_array)
    descent.listed = <Py_ssize_t*>data_of(row_array)
    cdef double* all_sums = <double*>data_of(sum_array)
    cdef Py_ssize_t i, k, j, n_values = descent.tree.n_values
    cdef Reached reached
    cdef const double* values
    cdef double* sums
    with nogil:
        while descent.n_waiting:
            reached = next_node(&descent)
            if descent.tree.nodes[reached.node].left != LEAF:
                go_below(&descent, &reached, 0)
                continue
            for i in range(reached.start, reached.start + reached.n_rows):
                sums = all_sums + descent.rows[i] * descent.n_strengths * (n_values + 1)
                for k in range(descent.n_strengths):
                    values = state_at(&descent, descent.n_waiting, k)
                    for j in range(n_values):
                        sums[j] += values[j]
                        sums[n_values] += values[j] * values[j]
                    sums += n_values + 1
