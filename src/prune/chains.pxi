# Sends rows down a whole chain at once: a long line of splits that each part off a few rows.
#
# Node by node, that would cost the rows times the length. Here each column finds the first of its
# splits at which a row leaves the line: by bisection, and if sparse, only for its stored entries.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset
cimport numpy as cnp
from nodes cimport IS_MISSING, LEAF, LEFT, ORDERED, OTHER, RIGHT, SUBSET, Node, Split, route
from table cimport Table, data_of, open_table, value_at

cdef enum:
    MIN_CHAIN = 24  # splits, and rows
    PARTED_SHARE = 8  # each split parts off at most one in so many of its training rows
    ENTRIES_PER_LOOK_UP = 8  # reading so many stored entries costs as much as finding one
    ROWS_AT_ONCE = 4  # are read from the `spare`, even at its end


cdef struct Step:
    # One split of a chain.
    int32_t feature
    int32_t position
    int32_t node
    int32_t side  # on which the chain goes on
    # A value from `low` to below `high` is sure to pass this and its column's earlier steps.
    double low
    double high


cdef struct Router:
    const Node* nodes
    const Split* splits
    const int32_t* levels
    Table table
    const Py_ssize_t* listed  # if not NULL, rows are given by their places in this list
    Py_ssize_t* spare
    int32_t* n_left  # for each node whose rows are in order, 1 + those that go left; else 0
    Step* steps
    int32_t* starts  # for each step
    int32_t* exits  # for each row of the table, the step at which it leaves the chain


cdef object open_router(Router* router, tree, encoded, Py_ssize_t n_rows):
    """The router is valid, for up to `n_rows` rows, while the returned memory lives."""
    cdef Py_ssize_t n_nodes = len(tree.nodes)
    columns = open_table(&router.table, encoded, False)
    router.nodes, router.splits = <Node*>data_of(tree.nodes), <Split*>data_of(tree.splits)
    router.levels, router.listed = <int32_t*>data_of(tree.levels), NULL
    counts = zeros(2 * n_nodes + router.table.n_rows, cnp.NPY_INT32)
    router.n_left = <int32_t*>data_of(counts)
    router.starts, router.exits = router.n_left + n_nodes, router.n_left + 2 * n_nodes
    spare = zeros(n_rows + ROWS_AT_ONCE, cnp.NPY_INTP)
    steps = zeros(n_nodes // 2 * sizeof(Step), cnp.NPY_UINT8)
    router.spare, router.steps = <Py_ssize_t*>data_of(spare), <Step*>data_of(steps)
    return columns, counts, spare, steps


cdef inline Py_ssize_t table_row(const Router* router, Py_ssize_t row) noexcept nogil:
    return router.listed[row] if router.listed else row


cdef inline int32_t larger_child(const Node* nodes, int32_t at) noexcept nogil:
    cdef const Node* node = nodes + at
    return node.right if nodes[node.right].n_rows > nodes[node.left].n_rows else node.left


cdef int32_t find_chain(Router* router, int32_t at) noexcept nogil:
    """List the steps of the chain that starts at a node, and return their number."""
    cdef const Node* nodes = router.nodes
    cdef int32_t child, n_steps = 0
    while nodes[at].left != LEAF:
        child = larger_child(nodes, at)
        if nodes[at].n_rows - nodes[child].n_rows > nodes[at].n_rows // PARTED_SHARE:
            break
        router.steps[n_steps] = Step(
            feature=router.splits[nodes[at].first_split].feature, position=n_steps, node=at,
            side=RIGHT if child == nodes[at].right else LEFT, low=0, high=0,
        )
        at, n_steps = child, n_steps + 1
    return n_steps


cdef int by_column(const void* one, const void* other) noexcept nogil:
    cdef const Step* a = <const Step*>one
    cdef const Step* b = <const Step*>other
    return a.feature - b.feature if a.feature != b.feature else a.position - b.position


cdef void bound_steps(const Router* router, Step* steps, Py_ssize_t n_steps) noexcept nogil:
    cdef double low = -INFINITY, high = INFINITY
    cdef const Split* split
    cdef Py_ssize_t i
    for i in range(n_steps):
        split = router.splits + router.nodes[steps[i].node].first_split
        if split.kind == SUBSET or split.kind == IS_MISSING and steps[i].side == RIGHT:
            high = -INFINITY
        elif split.kind != IS_MISSING and steps[i].side ^ split.flipped == RIGHT:
            low = max(low, split.cut)
        elif split.kind != IS_MISSING:
            high = min(high, split.cut)
        if split.kind == ORDERED:
            low = max(low, OTHER + 1)
        steps[i].low, steps[i].high = low, high


cdef inline void find_exit(
    Router* router, const Step* steps, Py_ssize_t n_steps, Py_ssize_t row, double x
) noexcept nogil:
    """Lower the row's exit to the first of one column's steps that it does not pass."""
    cdef Py_ssize_t half, n_unsure = n_steps + 1
    cdef const Step* step = steps
    while n_unsure > 1:
        half = n_unsure >> 1
        step += half * ((step[half - 1].low <= x) & (x < step[half - 1].high))
        n_unsure -= half
    while step < steps + n_steps and step.position < router.exits[row]:
        if step.side != route(
            router.nodes + step.node, router.splits, router.levels, &router.table, row
        ):
            router.exits[row] = step.position
        step += 1


cdef void find_exits(
    Router* router, Step* steps, Py_ssize_t n_steps, const Py_ssize_t* rows, Py_ssize_t n_rows
) noexcept nogil:
    """For the steps of one column."""
    cdef const Table* table = &router.table
    cdef Py_ssize_t row, feature = steps.feature
    cdef int64_t i
    bound_steps(router, steps, n_steps)
    if (
        table.indptr and steps[n_steps - 1].low <= 0 < steps[n_steps - 1].high
        and table.indptr[feature + 1] - table.indptr[feature] < ENTRIES_PER_LOOK_UP * n_rows
    ):
        # Some of these rows are not in the chain, and nothing reads their exits.
        for i in range(table.indptr[feature], table.indptr[feature + 1]):
            find_exit(router, steps, n_steps, table.indices[i], table.data[i])
        return
    for i in range(n_rows):
        row = table_row(router, rows[i])
        find_exit(router, steps, n_steps, row, value_at(table, row, feature))


cdef void order_by_exit(
    Router* router, int32_t at, int32_t n_steps, Py_ssize_t* rows, Py_ssize_t n_rows
) noexcept nogil:
    """Rows that leave to the left fill up from the front, and the others from the back."""
    cdef int32_t* starts = router.starts
    cdef int32_t child, n_leaving, front = 0, back = n_rows
    cdef Py_ssize_t i, position
    memset(starts, 0, (n_steps + 1) * sizeof(int32_t))
    for i in range(n_rows):
        starts[router.exits[table_row(router, rows[i])]] += 1
    for position in range(n_steps):
        child, n_leaving = larger_child(router.nodes, at), starts[position]
        if child == router.nodes[at].right:
            starts[position], router.n_left[at] = front, 1 + n_leaving
            front += n_leaving
        else:
            back -= n_leaving
            starts[position], router.n_left[at] = back, 1 + back - front
        at = child
    starts[n_steps] = front
    for i in range(n_rows):
        position = router.exits[table_row(router, rows[i])]
        router.spare[starts[position]] = rows[i]
        starts[position] += 1
    memcpy(rows, router.spare, n_rows * sizeof(Py_ssize_t))


cdef void send_down_chain(
    Router* router, int32_t at, Py_ssize_t* rows, Py_ssize_t n_rows
) noexcept nogil:
    """If a chain starts at this node, order the rows as its splits would, and set `n_left`."""
    cdef int32_t n_steps = find_chain(router, at) if n_rows >= MIN_CHAIN else 0
    cdef Step* steps = router.steps
    cdef Py_ssize_t i, first = 0
    if n_steps < MIN_CHAIN:
        return
    for i in range(n_rows):
        router.exits[table_row(router, rows[i])] = n_steps
    qsort(steps, n_steps, sizeof(Step), by_column)
    for i in range(1, n_steps + 1):
        if i == n_steps or steps[i].feature != steps[first].feature:
            find_exits(router, steps + first, i - first, rows, n_rows)
            first = i
    order_by_exit(router, at, n_steps, rows, n_rows)
