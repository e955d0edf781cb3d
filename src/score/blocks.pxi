# Presents a table to the kernel of walk.h, a block of rows at a time. Columns of one type and
# stride are read in place. Others, and sparse rows, are first copied to a tile of float32.

import numpy as np

from libc.stdint cimport INT32_MAX, int32_t
from libc.string cimport memcpy, memset
from walk cimport GROUPS_AHEAD, ROW_GROUP, Lookahead, PackedNode, narrow
from table cimport Column, Table, column_of, column_value, data_of, stored_value

cdef enum:
    CACHE_LINE = 64
    CACHED_BYTES = 1 << 18  # what stays in a core's own cache, with room to spare
    MAX_TILE_BYTES = 1 << 24
    MAX_BLOCK = 1 << 17
    TREE_BLOCK = 1 << 11  # long enough that the lanes are seldom short of rows
    ROWS_PER_COPY = 512
    BYTES_PER_STEP = 256  # prefetching this many takes as long as the cache miss of one step
    MAX_FETCHED_ROW = 2048  # in bytes


cdef struct Blocks:
    Py_ssize_t n_rows  # in a full block
    const char** columns  # where each operand's values start, in the current block
    Py_ssize_t stride  # from row to row
    int32_t spacing  # as in walk.h
    bint is_float32
    float* tile
    Py_ssize_t tile_height
    Py_ssize_t* filled  # the cells of the tile that sparse rows have written
    Py_ssize_t n_filled
    Lookahead ahead


cdef Py_ssize_t rows_per_block(tuple trees, Py_ssize_t row_bytes) noexcept:
    """Each tree in turn walks a block, so the cache holds either the block or the tree."""
    cdef CompiledTree tree = trees[0]
    if len(trees) > 1 and tree.n_nodes * <Py_ssize_t>sizeof(PackedNode) > CACHED_BYTES // 4:
        return MAX_BLOCK
    return max(min(CACHED_BYTES // row_bytes, <Py_ssize_t>TREE_BLOCK) // ROW_GROUP, 1) * ROW_GROUP


cdef bint is_uniform(CompiledTree tree, const Table* table) except -1:
    cdef Column column, first = column_of(table, tree.features[0])
    cdef bint are_alike = abs(first.stride) < INT32_MAX
    cdef Py_ssize_t operand
    for operand in range(tree.n_features):
        column = column_of(table, tree.features[operand])
        if not column.origin:
            raise ValueError("The encoded table lacks a column that the tree uses.")
        are_alike &= column.stride == first.stride and column.is_float32 == first.is_float32
    return are_alike


cdef bint repays_tile(tuple trees, Column column) noexcept:
    """Each tree would gather the columns of its busy nodes anew. A tile does that once for all."""
    cdef CompiledTree tree = trees[0]
    if column.is_float32 and column.stride == sizeof(float):
        return False
    return len(trees) > 1 and len(trees) * tree.busy.nodes.n_columns > 2 * tree.n_features


cdef int32_t spacing_of(const Blocks* blocks, Py_ssize_t n_operands) noexcept:
    cdef const char** columns = blocks.columns
    cdef Py_ssize_t operand, spacing = columns[1] - columns[0] if n_operands > 1 else 1
    for operand in range(2, n_operands):
        if columns[operand] - columns[operand - 1] != spacing:
            return 0
    if abs(spacing) * n_operands + abs(blocks.stride) * blocks.n_rows > INT32_MAX:
        return 0
    return spacing


cdef object list_lines(Blocks* blocks, CompiledTree tree, Py_ssize_t n_rows):
    """List the cache lines to prefetch for each row group, unless that would not pay.

    A row-major table is one stream of memory, and a column-major one has a stream for each column.
    """
    cdef Py_ssize_t stream, line
    cdef Py_ssize_t n_each = GROUPS_AHEAD * ROW_GROUP * blocks.stride // CACHE_LINE
    cdef Py_ssize_t n_streams = tree.n_features if blocks.stride <= 8 else 1
    cdef Py_ssize_t row_bytes = blocks.stride * n_streams
    if row_bytes > min(BYTES_PER_STEP * tree.mean_depth, MAX_FETCHED_ROW):
        return None
    if row_bytes * n_rows <= CACHED_BYTES:
        return None
    line_array = np.empty(n_streams * n_each, np.uintp)
    cdef size_t* lines = <size_t*>data_of(line_array)
    blocks.ahead = Lookahead(lines, 0, n_streams * n_each, 0, 0, ROW_GROUP)
    for stream in range(n_streams):
        origin = <size_t>blocks.columns[stream] - <size_t>blocks.columns[0]
        for line in range(n_each):
            lines[line * n_streams + stream] = origin + line * CACHE_LINE
    return line_array


cdef Py_ssize_t most_stored(
    const Table* table, Py_ssize_t start, Py_ssize_t end, Py_ssize_t n_rows
) noexcept:
    """The number of values in the fullest block of a sparse table."""
    cdef Py_ssize_t most = 0
    while start < end:
        most = max(most, table.indptr[min(start + n_rows, end)] - table.indptr[start])
        start += n_rows
    return most


cdef object open_blocks(
    Blocks* blocks, tuple trees, const Table* table, Py_ssize_t start, Py_ssize_t end
):
    """Returns the memory that `blocks` points to."""
    cdef CompiledTree tree = trees[0]
    cdef Py_ssize_t operand, n_operands = tree.n_features
    cdef Py_ssize_t row_bytes = n_operands * sizeof(float)
    cdef Py_ssize_t n_rows = end - start
    cdef Column first
    columns, filled = np.empty(n_operands, np.uintp), None
    memset(blocks, 0, sizeof(Blocks))
    blocks.columns = <const char**>data_of(columns)
    first = column_of(table, tree.features[0])
    if not table.indptr and is_uniform(tree, table) and not repays_tile(trees, first):
        blocks.stride, blocks.is_float32 = first.stride, first.is_float32
        blocks.n_rows = min(
            rows_per_block(trees, row_bytes if first.is_float32 else 2 * row_bytes), n_rows,
            INT32_MAX // max(abs(first.stride), 1),
        )
        enter_block(blocks, tree, table, start, 0)
        blocks.spacing = spacing_of(blocks, n_operands)
        return columns, list_lines(blocks, tree, table.n_rows)
    blocks.stride, blocks.is_float32 = sizeof(float), True
    blocks.n_rows = min(
        rows_per_block(trees, row_bytes), n_rows, max(MAX_TILE_BYTES // row_bytes, 1)
    )
    # An odd number of cache lines for each column spreads a row over the cache's sets.
    blocks.tile_height = (blocks.n_rows + 15) // 16 * 16 | 16
    tile = (np.zeros if table.indptr else np.empty)(n_operands * blocks.tile_height, np.float32)
    if table.indptr:
        filled = np.empty(most_stored(table, start, end, blocks.n_rows), np.intp)
        blocks.filled = <Py_ssize_t*>data_of(filled)
    blocks.tile = <float*>data_of(tile)
    for operand in range(n_operands):
        blocks.columns[operand] = <char*>(blocks.tile + operand * blocks.tile_height)
    blocks.spacing = spacing_of(blocks, n_operands)
    return columns, tile, filled, list_lines(blocks, tree, blocks.n_rows)


cdef inline void copy_column(Column column, Py_ssize_t n, float* copy) noexcept nogil:
    cdef Py_ssize_t i
    if column.is_float32 and column.stride == sizeof(float):
        memcpy(copy, column.origin, n * sizeof(float))
    elif not column.is_float32 and column.stride == sizeof(double):  # so that it is vectorised
        for i in range(n):
            copy[i] = narrow((<const double*>column.origin)[i])
    else:
        for i in range(n):
            copy[i] = narrow(column_value(column, i))


cdef inline void spread_rows(
    Blocks* blocks, CompiledTree tree, const Table* table, Py_ssize_t start, Py_ssize_t n
) noexcept nogil:
    """Copy to the tile those values of sparse rows that are in a tested column."""
    cdef Py_ssize_t i, k, row = 0, n_filled = 0, untested = tree.n_features
    cdef Py_ssize_t stored = table.indptr[start], end = table.indptr[start + n]
    cdef const int32_t* operands = tree.operands
    cdef const int32_t* indices = table.indices
    cdef Py_ssize_t* filled = blocks.filled
    cdef Py_ssize_t[8] is_tested
    # First `filled` lists the values. Eight loads before any store run faster than taking turns.
    while stored + 8 <= end:
        for k in range(8):
            is_tested[k] = operands[indices[stored + k]] != untested
        for k in range(8):
            filled[n_filled] = stored + k
            n_filled += is_tested[k]
        stored += 8
    for stored in range(stored, end):
        filled[n_filled] = stored
        n_filled += operands[indices[stored]] != untested
    for i in range(n_filled):
        stored = filled[i]
        while table.indptr[start + row + 1] <= stored:
            row += 1
        filled[i] = row + blocks.tile_height * operands[indices[stored]]
        blocks.tile[filled[i]] = narrow(stored_value(table, stored))
    blocks.n_filled = n_filled


cdef void enter_block(
    Blocks* blocks, CompiledTree tree, const Table* table, Py_ssize_t start, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t operand, row = 0
    cdef Column column
    if table.indptr:
        spread_rows(blocks, tree, table, start, n)
        return
    if not blocks.tile:
        for operand in range(tree.n_features):
            column = column_of(table, tree.features[operand])
            blocks.columns[operand] = column.origin + start * column.stride
        return
    while row < n:  # few rows at a time, so that row-major ones stay in the cache between columns
        for operand in range(tree.n_features):
            column = column_of(table, tree.features[operand])
            column.origin += (start + row) * column.stride
            copy_column(
                column, min(n - row, <Py_ssize_t>ROWS_PER_COPY),
                <float*>blocks.columns[operand] + row,
            )
        row += ROWS_PER_COPY


cdef void leave_block(const Blocks* blocks) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(blocks.n_filled):
        blocks.tile[blocks.filled[i]] = 0
