# Takes some rows down a tree, a node at a time, with its values at several strengths of shrinkage.
#
# Going by node keeps the branches on the kinds of split and column predictable.

from hints cimport prefetch
from libc.string cimport memcpy
cimport numpy as cnp
from nodes cimport CUT, LEAF, NO_SIDE, Node, Split, route, side_of
from table cimport Column, Table, column_of, column_value, data_of, value_at

cdef enum:
    # The child with fewer rows goes first, so each waiting node has over twice the next one's.
    MAX_WAITING = 40
    ROWS_AHEAD = 16
    MIN_FETCHED_ROWS = 1 << 15  # the columns of a smaller table stay in cache


cdef struct Reached:
    Py_ssize_t node
    Py_ssize_t start  # among the rows
    Py_ssize_t n_rows
    Py_ssize_t note  # what the caller passed down from its parent


cdef struct Descent:
    PlainTree tree
    Router router
    Py_ssize_t* rows
    const double* strengths
    Py_ssize_t n_strengths
    double* states  # for each waiting node and strength
    Reached[MAX_WAITING] waiting
    Py_ssize_t n_waiting


cdef object start_descent(Descent* descent, tree, encoded, objective, row_array, strength_array):
    """The descent is valid while the returned memory lives. The arrays are contiguous.

    Without an `objective`, it has no values, and only the `router` knows the tree.
    """
    cdef Py_ssize_t n_rows = len(row_array)
    descent.tree.n_values = 0
    if objective is not None:
        descent.tree = open_tree(tree, objective)
    descent.strengths, descent.n_strengths = <double*>data_of(strength_array), len(strength_array)
    rows = cnp.PyArray_NewCopy(row_array, cnp.NPY_CORDER)
    states = zeros(
        (MAX_WAITING + 1) * descent.n_strengths * state_size(&descent.tree), cnp.NPY_DOUBLE
    )
    descent.rows, descent.states = <Py_ssize_t*>data_of(rows), <double*>data_of(states)
    go_to_root(descent, n_rows)
    return rows, states, open_router(&descent.router, tree, encoded, n_rows)


cdef void go_to_root(Descent* descent, Py_ssize_t n_rows) noexcept nogil:
    """A second descent finds the rows in order."""
    cdef Py_ssize_t k
    descent.waiting[0], descent.n_waiting = Reached(0, 0, n_rows, 0), n_rows > 0
    for k in range(descent.n_strengths):
        start_state(&descent.tree, state_at(descent, 0, k))


cdef inline double* state_at(const Descent* descent, Py_ssize_t place, Py_ssize_t k) noexcept nogil:
    return descent.states + (place * descent.n_strengths + k) * state_size(&descent.tree)


cdef inline Reached next_node(Descent* descent) noexcept nogil:
    """Its values stay at the place `n_waiting` until `go_below`."""
    descent.n_waiting -= 1
    return descent.waiting[descent.n_waiting]


cdef inline Py_ssize_t find_sides(
    const Router* router, const Node* node, int kind, const Py_ssize_t* rows, Py_ssize_t n_rows
) noexcept nogil:
    """Note 2 × row + side in the `spare`, and return how many rows go right."""
    # Copies, which the compiler knows that no write can change.
    cdef Py_ssize_t* spare = router.spare
    cdef const Py_ssize_t* listed = router.listed
    cdef Split primary = router.splits[node.first_split]
    cdef Table table = router.table
    cdef Column column = column_of(&table, primary.feature)
    cdef bint is_far = table.n_rows >= MIN_FETCHED_ROWS and not (listed or table.indptr)
    cdef Py_ssize_t i, row, n_right = 0, n_fetched = n_rows if is_far else 0
    cdef double x
    cdef int side
    primary.kind = kind
    for i in range(min(ROWS_AHEAD, n_fetched)):
        prefetch(column.origin + rows[i] * column.stride)
    for i in range(n_rows):
        if i + ROWS_AHEAD < n_fetched:
            prefetch(column.origin + rows[i + ROWS_AHEAD] * column.stride)
        row = listed[rows[i]] if listed else rows[i]
        x = value_at(&table, row, primary.feature) if table.indptr else column_value(column, row)
        side = side_of(&primary, router.levels, x)
        if side == NO_SIDE:
            side = route(node, router.splits, router.levels, &router.table, row)
        spare[i] = 2 * rows[i] + side
        n_right += side
    return n_right


cdef inline void place_rows(
    const Py_ssize_t* noted, Py_ssize_t n_rows, Py_ssize_t n_left, Py_ssize_t* rows
) noexcept nogil:
    """Write the rows that `find_sides` noted, those that go left first, with no branch on sides."""
    cdef Py_ssize_t[ROWS_AT_ONCE] group
    cdef Py_ssize_t k, side, i = 0, left = 0, right = n_left
    while i < n_rows:
        memcpy(group, noted + i, sizeof(group))
        for k in range(ROWS_AT_ONCE):
            if i + k < n_rows:
                side = group[k] & 1
                rows[left + ((right - left) & -side)] = group[k] >> 1
                left, right = left + 1 - side, right + side
        i += ROWS_AT_ONCE


cdef Py_ssize_t send_rows(
    Router* router, Py_ssize_t at, Py_ssize_t* rows, Py_ssize_t n_rows
) noexcept nogil:
    """Move the rows that go left to the front, keeping the order, and return their number."""
    if not router.n_left[at]:
        send_down_chain(router, at, rows, n_rows)
    if router.n_left[at]:
        return router.n_left[at] - 1
    cdef const Node* node = router.nodes + at
    cdef int kind = router.splits[node.first_split].kind
    cdef Py_ssize_t n_left = n_rows
    if kind == CUT:  # a constant compiles to a shorter loop
        n_left -= find_sides(router, node, CUT, rows, n_rows)
    else:
        n_left -= find_sides(router, node, kind, rows, n_rows)
    place_rows(router.spare, n_rows, n_left, rows)
    router.n_left[at] = 1 + n_left
    return n_left


cdef Py_ssize_t go_below(Descent* descent, const Reached* reached, Py_ssize_t note) noexcept nogil:
    """Let the children that have rows wait their turn, and return the left one's rows."""
    cdef const Node* node = descent.router.nodes + reached.node
    cdef Py_ssize_t n_left = send_rows(
        &descent.router, reached.node, descent.rows + reached.start, reached.n_rows
    )
    cdef Py_ssize_t k, place = descent.n_waiting, n_right = reached.n_rows - n_left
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


def find_leaves(tree, encoded, Py_ssize_t n_rows):
    """The leaf of every row of the table."""
    cdef Descent descent
    row_array = cnp.PyArray_Arange(0, n_rows, 1, cnp.NPY_INTP)
    _memory = start_descent(&descent, tree, encoded, None, row_array, zeros(0, cnp.NPY_DOUBLE))
    cdef Py_ssize_t* leaves = <Py_ssize_t*>data_of(row_array)
    cdef Py_ssize_t i
    cdef Reached reached
    with nogil:
        while descent.n_waiting:
            reached = next_node(&descent)
            if descent.router.nodes[reached.node].left != LEAF:
                go_below(&descent, &reached, 0)
                continue
            for i in range(reached.start, reached.start + reached.n_rows):
                leaves[descent.rows[i]] = reached.node
    return row_array


def add_leaf_values(tree, encoded, objective, row_array, place_array, strength_array, sum_array):
    """For the rows at some places in `row_array`, add up their values and the sum of their squares.

    `sum_array` is places × strengths × (values + 1).
    """
    cdef Descent descent
    _memory = start_descent(&descent, tree, encoded, objective, place_array, strength_array)
    descent.router.listed = <Py_ssize_t*>data_of(row_array)
    cdef double* all_sums = <double*>data_of(sum_array)
    cdef Py_ssize_t i, k, j, n_values = descent.tree.n_values
    cdef Reached reached
    cdef const double* values
    cdef double* sums
    with nogil:
        while descent.n_waiting:
            reached = next_node(&descent)
            if descent.router.nodes[reached.node].left != LEAF:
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
