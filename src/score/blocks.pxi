# Presents a table to the kernel of walk.h, a block of rows at a time. Columns of one type and
# stride are read in place. Others, and sparse rows, are first copied to a tile of float32.

import numpy as np

from libc.stdint cimport INT32_MAX
from libc.string cimport memset
from walk cimport ROW_GROUP, PackedNode
from table cimport Column, Table, column_of, column_value, data_of

cdef enum:
    CACHE_LINE = 64
    CACHED_BYTES = 1 << 18  # what stays in a core's own cache, with room to spare
    MAX_TILE_BYTES = 1 << 24
    MAX_BLOCK = 1 << 17
    TREE_BLOCK = 1 << 11  # long enough that the lanes are seldom short of rows
    BYTES_PER_STEP = 256  # prefetching this many takes as long as the cache miss of one step
    MAX_FETCHED_ROW = 2048  # in bytes


cdef struct Blocks:
    Py_ssize_t n_rows  # in a full block
    const char** columns  # where each operand's values start, in the current block
    Py_ssize_t stride  # from row to row
    bint is_float32
    float* tile
    Py_ssize_t tile_height
    Py_ssize_t* filled  # the cells of the tile that sparse rows have written
    size_t* lines  # the cache lines of a row group, as offsets from its first value
    Py_ssize_t n_lines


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


cdef object list_lines(Blocks* blocks, CompiledTree tree, Py_ssize_t n_rows):
    """List the cache lines to prefetch for each row group, unless that would not pay.

    A row-major table is one stream of memory, and a column-major one has a stream for each column.
    """
    cdef Py_ssize_t stream, line
    cdef Py_ssize_t n_each = (ROW_GROUP * blocks.stride + CACHE_LINE - 1) // CACHE_LINE
    cdef Py_ssize_t n_streams = tree.n_features if blocks.stride <= 8 else 1
    cdef Py_ssize_t row_bytes = blocks.stride * n_streams
    if row_bytes > min(BYTES_PER_STEP * tree.mean_depth, MAX_FETCHED_ROW):
        return None
    if row_bytes * n_rows <= CACHED_BYTES:
        return None
    blocks.n_lines = n_streams * n_each
    lines = np.empty(blocks.n_lines, np.uintp)
    blocks.lines = <size_t*>data_of(lines)
    for stream in range(n_streams):
        origin = <size_t>blocks.columns[stream] - <size_t>blocks.columns[0]
        for line in range(n_each):
            blocks.lines[stream * n_each + line] = origin + line * CACHE_LINE
    return lines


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
    cdef Py_ssize_t operand, n_operands = tree.n_features + 1  # the last is for untested columns
    cdef Py_ssize_t row_bytes = n_operands * sizeof(float)
    cdef Py_ssize_t n_rows = end - start
    cdef Column first
    columns, filled = np.empty(n_operands, np.uintp), None
    memset(blocks, 0, sizeof(Blocks))
    blocks.columns = <const char**>data_of(columns)
    if not table.indptr and is_uniform(tree, table):
        first = column_of(table, tree.features[0])
        blocks.stride, blocks.is_float32 = first.stride, first.is_float32
        blocks.n_rows = min(
            rows_per_block(trees, row_bytes if first.is_float32 else 2 * row_bytes), n_rows,
            INT32_MAX // max(abs(first.stride), 1),
        )
        enter_block(blocks, tree, table, start, 0)
        return columns, list_lines(blocks, tree, table.n_rows)
    blocks.stride, blocks.is_float32 = sizeof(float), True
    blocks.n_rows = min(
        rows_per_block(trees, row_bytes), n_rows, max(MAX_TILE_BYTES // row_bytes, 1)
    )
    # An odd number of cache lines for each column spreads a row over the cache's sets.
    blocks.tile_height = (blocks.n_rows + 15) // 16 * 16 | 16
    tile = (np.zeros if table.indptr else np.empty)(n_operands * blocks.tile_height, np.float32)
    if table.indptr:
        filled = np.empty(most_stored(table, start, end, blocks.n_rows) + 1, np.intp)
        blocks.filled = <Py_ssize_t*>data_of(filled)
    blocks.tile = <float*>data_of(tile)
    for operand in range(n_operands):
        blocks.columns[operand] = <char*>(blocks.tile + operand * blocks.tile_height)
    return columns, tile, filled, list_lines(blocks, tree, blocks.n_rows)


cdef inline void copy_column(Column column, Py_ssize_t n, float* copy) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        copy[i] = <float>column_value(column, i)


cdef inline void spread_rows(
    const Blocks* blocks, CompiledTree tree, const Table* table, Py_ssize_t start, Py_ssize_t n
) noexcept nogil:
    """Copy sparse rows to the tile, and note in `filled` which cells to clear afterwards.

    It is one loop over all the values, since the end of a loop for each row would be mispredicted.
    So `filled[i]` first counts the rows that start at value i.
    """
    cdef Py_ssize_t i, first = table.indptr[start], n_stored = table.indptr[start + n] - first
    cdef Py_ssize_t row = 0, height = blocks.tile_height
    cdef Py_ssize_t* filled = blocks.filled
    memset(filled, 0, (n_stored + 1) * sizeof(Py_ssize_t))
    for i in range(1, n):
        filled[table.indptr[start + i] - first] += 1
    for i in range(n_stored):
        row += filled[i]
        filled[i] = row + height * tree.operands[table.indices[first + i]]
        blocks.tile[filled[i]] = <float>table.data[first + i]


cdef void enter_block(
    Blocks* blocks, CompiledTree tree, const Table* table, Py_ssize_t start, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t operand
    cdef Column column
    if table.indptr:
        spread_rows(blocks, tree, table, start, n)
        return
    for operand in range(tree.n_features):
        column = column_of(table, tree.features[operand])
        column.origin += start * column.stride
        if blocks.tile:
            copy_column(column, n, <float*>blocks.columns[operand])
        else:
            blocks.columns[operand] = column.origin


cdef void leave_block(
    const Blocks* blocks, const Table* table, Py_ssize_t start, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t i
    if table.indptr:
        for i in range(table.indptr[start + n] - table.indptr[start]):
            blocks.tile[blocks.filled[i]] = 0
