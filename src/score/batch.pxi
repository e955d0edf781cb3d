# Scores a table: each block of rows goes through each tree, and its leaves become the output.

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from hints cimport prefetch
from libc.stdint cimport int32_t
from libc.string cimport memcpy
cimport numpy as cnp
from nodes cimport LEAF, NO_SIDE, Node, route, side_by_surrogates
from walk cimport (
    ROW_GROUP, ROOT, Lanes, Walk, cross_top, fill_lanes, look_further, pass_busy_nodes, sweep,
    take_steps, top_height,
)
from table cimport Table, data_of, open_table, value_at

cdef enum:
    MIN_ROWS = 4  # fewer are quicker to walk one by one
    WALKS_PER_SIGNAL_CHECK = 1 << 21
    LEAVES_AHEAD = 32
    MAX_BUSY_STRIDE = 128  # with wider rows, gathering columns costs more than it saves


cdef struct Destination:
    const char* source  # a row for each node; NULL to write the leaf's id
    char* result
    Py_ssize_t size  # bytes in a row of either
    bint adds  # add the rows as doubles, instead of copying them
    const Shares* shares  # what to add if there is no `source`


cdef inline void emit(
    const Destination* to, Py_ssize_t size, Py_ssize_t row, Py_ssize_t leaf
) noexcept nogil:
    cdef double* sums
    cdef Py_ssize_t k
    if to.adds:
        sums = <double*>(to.result + row * size)
        if size > 16 and not to.source:  # the first test drops this from the loops of few classes
            add_shares(to.shares, leaf, sums)
            return
        for k in range(size // <Py_ssize_t>sizeof(double)):
            sums[k] += (<const double*>(to.source + leaf * size))[k]
    elif to.source:
        memcpy(to.result + row * size, to.source + leaf * size, size)
    else:
        (<Py_ssize_t*>to.result)[row] = leaf


cdef inline void emit_block(
    const Destination* to, Py_ssize_t size, Py_ssize_t start, Py_ssize_t n, const int32_t* leaves
) noexcept nogil:
    cdef Py_ssize_t i
    cdef Destination local = to[0]
    for i in range(n):
        # A forest's values seldom fit the cache.
        if local.adds and i + LEAVES_AHEAD < n and (size <= 16 or local.source):
            prefetch(local.source + leaves[i + LEAVES_AHEAD] * size)
            if size > 16:
                prefetch(local.source + leaves[i + LEAVES_AHEAD] * size + size - 1)
        emit(&local, size, start + i, leaves[i])


cdef void walk_rows(
    CompiledTree tree, const Table* table, const Destination* to, Py_ssize_t start, Py_ssize_t end
) noexcept nogil:
    cdef Py_ssize_t row
    cdef const Node* node
    for row in range(start, end):
        node = tree.nodes
        while node.left != LEAF:
            if route(node, tree.splits, tree.levels, table, row):
                node = tree.nodes + node.right
            else:
                node = tree.nodes + node.left
        emit(to, to.size, row, node - tree.nodes)


cdef inline void route_exactly(
    CompiledTree tree, const Table* table, Py_ssize_t start, Lanes* lanes, Py_ssize_t n_exact
) noexcept nogil:
    cdef Py_ssize_t i, lane, row, pair
    cdef const ExactSplit* exact
    cdef int side, decider
    for i in range(n_exact):
        lane = lanes.needs_exact[i]
        row, pair = start + lanes.rows[lane], lanes.places[lane] >> 1
        exact = tree.exact_splits + pair
        side = tree.side_at(exact, value_at(table, row, tree.splits[exact.split_id].feature))
        if side == NO_SIDE:
            side = side_by_surrogates(
                tree.nodes + exact.node_id, tree.splits, tree.levels, table, row, &decider
            )
        lanes.places[lane] = 2 * pair + side


cdef inline Py_ssize_t descend(
    CompiledTree tree, const Table* table, Py_ssize_t start, Walk* walk, Py_ssize_t first,
    Py_ssize_t end, Py_ssize_t n_steps, int32_t* leaves,
) noexcept nogil:
    """Move some lanes `n_steps` down, drop those that arrive, and return the end of the rest."""
    cdef Py_ssize_t lane
    for lane in range(end, end + 8):  # unused lanes wait at the dummy leaf
        walk.lanes.places[lane] = walk.lanes.offsets[lane] = walk.lanes.rows[lane] = 0
    for _ in range(n_steps):
        route_exactly(tree, table, start, &walk.lanes, take_steps(walk, first, end))
    return sweep(walk, first, end, leaves)


cdef void walk_block(
    CompiledTree tree, const Table* table, Blocks* blocks, const Destination* to,
    Py_ssize_t start, Py_ssize_t n, int32_t* leaves, bint fetches,
) noexcept nogil:
    """Each row group takes its first steps alone, then joins the rows left from earlier groups."""
    cdef Py_ssize_t lane, end, n_new, n_steps, row = 0, n_held = 0
    cdef int32_t stride = blocks.stride
    cdef const Busy* busy = &tree.busy
    cdef bint passes_busy_nodes = (
        busy.mean_depth > top_height(&tree.top, stride) and max(stride, -stride) <= MAX_BUSY_STRIDE
    )
    cdef Walk walk
    walk.packed, walk.operand_bits = tree.packed, tree.operand_bits
    walk.columns, walk.spacing, walk.is_float32 = blocks.columns, blocks.spacing, blocks.is_float32
    walk.ahead = blocks.ahead
    if not fetches:
        walk.ahead.n_lines = 0
    while row < n or n_held:
        if row == n or n_held > ROW_GROUP // 2:
            n_held = descend(tree, table, start, &walk, 0, n_held, STEPS_PER_SWEEP, leaves)
            continue
        n_new = min(n - row, <Py_ssize_t>ROW_GROUP)
        if walk.ahead.n_lines:
            look_further(&walk.ahead, <size_t>blocks.columns[0] + (row + n_new) * blocks.stride)
        if n_new == ROW_GROUP and passes_busy_nodes:
            end = pass_busy_nodes(&walk, &busy.nodes, row, stride, n_held, leaves)
            n_steps = busy.n_next_steps
        else:
            end, n_steps = n_held + n_new, tree.n_first_steps
            fill_lanes(&walk.lanes, n_held, n_new, row, stride)
            for lane in range(n_held, end):
                walk.lanes.places[lane] = ROOT
            if n_new == ROW_GROUP:
                n_steps -= cross_top(&walk, &tree.top, n_held, stride)
        if end - n_held > ROW_GROUP // 4:
            end = descend(tree, table, start, &walk, n_held, end, n_steps, leaves)
        n_held = end
        row += n_new
    if fetches:
        blocks.ahead = walk.ahead
    if to.size == 8:  # a constant size compiles to plain moves
        emit_block(to, 8, start, n, leaves)
    elif to.size == 16:
        emit_block(to, 16, start, n, leaves)
    else:
        emit_block(to, to.size, start, n, leaves)


cdef inline void pass_tree(Destination* to, Py_ssize_t n_nodes, Py_ssize_t n_rows) noexcept nogil:
    if to.source and not to.adds:
        to.source += n_nodes * to.size
        to.result += n_rows * to.size


cdef int score(
    tuple trees, encoded, cnp.ndarray per_node, cnp.ndarray result, Py_ssize_t start,
    Py_ssize_t end, bint adds,
) except -1:
    """The trees must have been compiled with the same `features`.

    Unless it `adds`, each tree has its own part of `per_node` and of `result`, one after another.
    """
    cdef CompiledTree tree = trees[0]
    cdef Table table
    cdef Blocks blocks
    cdef Py_ssize_t n
    cdef Destination to = Destination(
        <char*>data_of(per_node), <char*>data_of(result), 0, adds, NULL
    )
    _table_memory = open_table(&table, encoded, True)
    if table.n_features != tree.n_columns or not 0 <= start <= end <= table.n_rows:
        raise ValueError("The encoded table does not fit this tree.")
    to.size = cnp.PyArray_NBYTES(result) // max(table.n_rows, 1) // (1 if adds else len(trees))
    cdef Destination first = to
    if end - start < MIN_ROWS or not tree.n_features:
        for tree in trees:
            if adds:
                to.source, to.shares = <const char*>tree.values, &tree.shares
            walk_rows(tree, &table, &to, start, end)
            pass_tree(&to, tree.n_nodes, table.n_rows)
        return 0
    _block_memory = open_blocks(&blocks, trees, &table, start, end)
    leaf_array = np.empty(blocks.n_rows, np.int32)
    cdef int32_t* leaves = <int32_t*>data_of(leaf_array)
    cdef Py_ssize_t i, n_unchecked = 0, n_trees = len(trees)
    cdef PyObject** items = PySequence_Fast_ITEMS(trees)
    with nogil:
        while start < end:
            n = min(end - start, blocks.n_rows)
            enter_block(&blocks, tree, &table, start, n)
            to = first
            for i in range(n_trees):
                if adds:
                    to.source = <const char*>(<CompiledTree>items[i]).values
                    to.shares = &(<CompiledTree>items[i]).shares
                if (<CompiledTree>items[i]).n_nodes == 1:
                    walk_rows(<CompiledTree>items[i], &table, &to, start, start + n)
                else:
                    walk_block(
                        <CompiledTree>items[i], &table, &blocks, &to, start, n, leaves,
                        i == 0 or n > TREE_BLOCK,  # a short block stays in the cache
                    )
                pass_tree(&to, (<CompiledTree>items[i]).n_nodes, table.n_rows)
                n_unchecked += n
                if n_unchecked > WALKS_PER_SIGNAL_CHECK:
                    n_unchecked = 0
                    with gil:
                        PyErr_CheckSignals()
            leave_block(&blocks)
            start += n
    return 0


def look_up(
    CompiledTree tree not None, encoded, cnp.ndarray per_node, cnp.ndarray result not None,
    Py_ssize_t start, Py_ssize_t end,
):
    """For the table's rows from `start` to `end`, copy their leaf's row of `per_node` to `result`.

    Both are C-contiguous and free of Python objects. If `per_node` is None, give the leaf's id.
    """
    score((tree,), encoded, per_node, result, start, end, False)


def look_up_each(tuple trees, encoded, cnp.ndarray per_node not None, cnp.ndarray result not None):
    """`look_up` for all rows in each tree. `per_node` lists the trees' nodes in one run, and
    `result` is trees × rows."""
    score(trees, encoded, per_node, result, 0, cnp.PyArray_DIM(result, 1), False)


def average(tuple trees, encoded, cnp.ndarray result not None, Py_ssize_t start=0, end=None):
    """Turn zeroed rows of `result` into the mean of the values of those rows' leaves."""
    cdef Py_ssize_t i, last = len(result) if end is None else end
    cdef Py_ssize_t n_values = cnp.PyArray_DIM(result, 1), n_trees = len(trees)
    cdef double* sums = <double*>data_of(result)
    score(trees, encoded, None, result, start, last, True)
    for i in range(start * n_values, last * n_values):
        sums[i] /= n_trees
