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
from walk cimport COHORT, ROOT, Lanes, Lookahead, Walk, cross_crown, sweep, take_steps
from table cimport Table, data_of, open_table, value_at

cdef enum:
    MIN_ROWS = 4  # fewer have nothing to overlap
    WALKS_PER_SIGNAL_CHECK = 1 << 21
    LEAVES_AHEAD = 32
    STEPS_PER_SWEEP = 3


cdef struct Output:
    const char* source
    char* result
    Py_ssize_t size  # of a row of either
    bint adds  # rows of doubles, instead of copying


cdef inline void emit(
    const Output* output, Py_ssize_t size, Py_ssize_t row, Py_ssize_t leaf
) noexcept nogil:
    cdef double* sums
    cdef Py_ssize_t k
    if output.adds:
        sums = <double*>(output.result + row * size)
        for k in range(size // <Py_ssize_t>sizeof(double)):
            sums[k] += (<const double*>(output.source + leaf * size))[k]
    elif output.source:
        memcpy(output.result + row * size, output.source + leaf * size, size)
    else:
        (<Py_ssize_t*>output.result)[row] = leaf


cdef inline void emit_block(
    const Output* output, Py_ssize_t size, Py_ssize_t start, Py_ssize_t n, const int32_t* leaves
) noexcept nogil:
    cdef Py_ssize_t i
    cdef Output local = output[0]
    for i in range(n):
        if local.adds and i + LEAVES_AHEAD < n:  # a forest's values seldom fit the cache
            prefetch(local.source + leaves[i + LEAVES_AHEAD] * size)
            if size > 16:
                prefetch(local.source + leaves[i + LEAVES_AHEAD] * size + size - 1)
        emit(&local, size, start + i, leaves[i])


cdef void walk_rows(
    Walker walker, const Table* table, const Output* output, Py_ssize_t start, Py_ssize_t end
) noexcept nogil:
    cdef Py_ssize_t row
    cdef const Node* node
    for row in range(start, end):
        node = walker.nodes
        while node.left != LEAF:
            if route(node, walker.splits, walker.levels, table, row):
                node = walker.nodes + node.right
            else:
                node = walker.nodes + node.left
        emit(output, output.size, row, node - walker.nodes)


cdef inline void take_detours(
    Walker walker, const Table* table, Py_ssize_t start, Lanes* lanes, Py_ssize_t n_stalled
) noexcept nogil:
    cdef Py_ssize_t i, lane, row, pair
    cdef const Detour* detour
    cdef int side, decider
    for i in range(n_stalled):
        lane = lanes.stalled[i]
        row, pair = start + lanes.rows[lane], lanes.places[lane] >> 1
        detour = walker.detours + pair
        side = walker.side_at(detour, value_at(table, row, walker.splits[detour.split_id].feature))
        if side == NO_SIDE:
            side = side_by_surrogates(
                walker.nodes + detour.node_id, walker.splits, walker.levels, table, row, &decider
            )
        lanes.places[lane] = 2 * pair + side


cdef inline Py_ssize_t descend(
    Walker walker, const Table* table, Py_ssize_t start, Walk* walk, Py_ssize_t first,
    Py_ssize_t end, Py_ssize_t n_steps, int32_t* leaves,
) noexcept nogil:
    """Move some lanes `n_steps` down, drop those that arrive, and return the end of the rest."""
    cdef Py_ssize_t lane
    for lane in range(end, end + 8):  # spare lanes rest at step 0
        walk.lanes.places[lane] = walk.lanes.offsets[lane] = walk.lanes.rows[lane] = 0
    for _ in range(n_steps):
        take_detours(walker, table, start, &walk.lanes, take_steps(walk, first, end))
    return sweep(walk, first, end, leaves)


cdef void walk_block(
    Walker walker, const Table* table, const Blocks* blocks, const Output* output,
    Py_ssize_t start, Py_ssize_t n, int32_t* leaves, bint fetches,
) noexcept nogil:
    """Each cohort takes its first steps alone, and then joins the stragglers of earlier ones."""
    cdef Py_ssize_t n_new, n_steps, n_started = 0, n_busy = 0
    cdef int32_t i, stride = blocks.stride
    cdef Walk walk
    walk.steps, walk.slot_bits = walker.steps, walker.slot_bits
    walk.columns, walk.is_float32 = blocks.columns, blocks.is_float32
    walk.ahead = Lookahead(blocks.lines, 0, blocks.n_lines if fetches else 0, 0, COHORT // 2)
    while n_started < n or n_busy:
        if n_started == n or n_busy > COHORT // 2:
            n_busy = descend(walker, table, start, &walk, 0, n_busy, STEPS_PER_SWEEP, leaves)
            continue
        n_new = min(n - n_started, <Py_ssize_t>COHORT)
        for i in range(n_new):
            walk.lanes.places[n_busy + i] = ROOT
            walk.lanes.rows[n_busy + i] = <int32_t>n_started + i
            walk.lanes.offsets[n_busy + i] = (<int32_t>n_started + i) * stride
        n_started += n_new
        # This cohort will give about as many turns as the last.
        walk.ahead.n_each = walk.ahead.n_lines // max(walk.ahead.n_turns, 1) + 1
        walk.ahead.shift = <size_t>blocks.columns[0] + (n_started + COHORT) * blocks.stride
        walk.ahead.n_turns = 0
        n_steps = walker.n_first_steps
        if n_new == COHORT:
            n_steps -= cross_crown(&walk, &walker.crown, n_busy, stride)
        n_busy = descend(walker, table, start, &walk, n_busy, n_busy + n_new, n_steps, leaves)
    if output.size == 8:  # a constant size compiles to plain moves
        emit_block(output, 8, start, n, leaves)
    elif output.size == 16:
        emit_block(output, 16, start, n, leaves)
    else:
        emit_block(output, output.size, start, n, leaves)


cdef int score(
    tuple walkers, encoded, cnp.ndarray per_node, cnp.ndarray result, Py_ssize_t start,
    Py_ssize_t end, bint adds,
) except -1:
    """The walkers share their features."""
    cdef Walker walker = walkers[0]
    cdef Table table
    cdef Blocks blocks
    cdef Py_ssize_t n
    cdef Output output = Output(<char*>data_of(per_node), <char*>data_of(result), 0, adds)
    _table_memory = open_table(&table, encoded, True)
    if table.n_features != walker.n_columns or not 0 <= start <= end <= table.n_rows:
        raise ValueError("The encoded table does not fit this tree.")
    output.size = cnp.PyArray_NBYTES(result) // max(table.n_rows, 1)
    if end - start < MIN_ROWS or not walker.n_features:
        for walker in walkers:
            if adds:
                output.source = <const char*>walker.values
            walk_rows(walker, &table, &output, start, end)
        return 0
    _block_memory = open_blocks(&blocks, walkers, &table, start, end)
    leaf_array = np.empty(blocks.n_rows, np.int32)
    cdef int32_t* leaves = <int32_t*>data_of(leaf_array)
    cdef Py_ssize_t i, n_unchecked = 0, n_trees = len(walkers)
    cdef PyObject** trees = PySequence_Fast_ITEMS(walkers)
    with nogil:
        while start < end:
            n = min(end - start, blocks.n_rows)
            enter_block(&blocks, walker, &table, start, n)
            for i in range(n_trees):
                if adds:
                    output.source = <const char*>(<Walker>trees[i]).values
                if (<Walker>trees[i]).n_nodes == 1:
                    walk_rows(<Walker>trees[i], &table, &output, start, start + n)
                else:
                    walk_block(
                        <Walker>trees[i], &table, &blocks, &output, start, n, leaves,
                        i == 0 or n > TREE_BLOCK,  # a short block stays in the cache
                    )
                n_unchecked += n
                if n_unchecked > WALKS_PER_SIGNAL_CHECK:
                    n_unchecked = 0
                    with gil:
                        PyErr_CheckSignals()
            leave_block(&blocks, &table, start, n)
            start += n
    return 0


def look_up(
    Walker walker not None, encoded, cnp.ndarray per_node, cnp.ndarray result not None,
    Py_ssize_t start, Py_ssize_t end,
):
    """For the table's rows from `start` to `end`, copy their leaf's row of `per_node` to `result`.

    Both are C-contiguous and free of Python objects. If `per_node` is None, give the leaf's id.
    """
    score((walker,), encoded, per_node, result, start, end, False)


def average(tuple walkers, encoded, cnp.ndarray result not None, Py_ssize_t start=0, end=None):
    """Turn zeroed rows of `result` into the mean of the values of those rows' leaves."""
    cdef Py_ssize_t i, last = len(result) if end is None else end
    cdef Py_ssize_t n_values = cnp.PyArray_DIM(result, 1), n_trees = len(walkers)
    cdef double* sums = <double*>data_of(result)
    score(walkers, encoded, None, result, start, last, True)
    for i in range(start * n_values, last * n_values):
        sums[i] /= n_trees
