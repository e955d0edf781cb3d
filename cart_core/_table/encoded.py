"""The three forms in which the compiled core reads a table. NaN is a missing value."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Sparse(NamedTuple):
    """Compressed by column for fitting and by row for scoring; indices ascend, with no repeats."""

    #: float64; or float32, if by row.
    data: NDArray[Any]
    indices: NDArray[np.int32]
    indptr: NDArray[np.int64]
    shape: tuple[int, int]


class Columns(NamedTuple):
    """An aligned float32 or float64 array per feature, with any stride; None where not needed."""

    arrays: list[NDArray[Any] | None]
    n_rows: int


#: The array is rows × features: aligned float32 or float64, with any strides.
Encoded = NDArray[Any] | Columns | Sparse


def count_rows(table: Encoded) -> int:
    return table.n_rows if isinstance(table, Columns) else int(table.shape[0])


def by_row(table: Encoded) -> Encoded:
    """Fitting takes a sparse table by column, and scoring by row."""
    if not isinstance(table, Sparse):
        return table
    from scipy.sparse import csc_array

    matrix = csc_array((table.data, table.indices, table.indptr), table.shape).tocsr()
    return Sparse(matrix.data, matrix.indices.astype(np.int32), matrix.indptr, table.shape)


def count_columns(table: Encoded) -> int:
    return len(table.arrays) if isinstance(table, Columns) else int(table.shape[1])


def stored_values(table: Encoded, feature: int) -> tuple[NDArray[Any] | slice, NDArray[Any]]:
    """The rows that a training table stores in a column, and their values. The others are 0."""
    if isinstance(table, Sparse):
        stored = slice(*table.indptr[feature : feature + 2])
        return table.indices[stored], table.data[stored]
    column = table.arrays[feature] if isinstance(table, Columns) else table[:, feature]
    return slice(None), np.asarray(column)


def slice_rows(table: Encoded, start: int, end: int) -> Encoded:
    """A view of some adjacent rows of a table for scoring."""
    if isinstance(table, Columns):
        return Columns([a if a is None else a[start:end] for a in table.arrays], end - start)
    if not isinstance(table, Sparse):
        return table[start:end]
    starts = table.indptr[start : end + 1]
    stored, shape = slice(starts[0], starts[-1]), (end - start, table.shape[1])
    return Sparse(table.data[stored], table.indices[stored], starts - starts[0], shape)


def take_rows(table: Encoded, rows: NDArray[np.intp]) -> Encoded:
    """Some ascending rows of a training table."""
    if isinstance(table, Columns):
        return Columns([np.asarray(array)[rows] for array in table.arrays], len(rows))
    if not isinstance(table, Sparse):
        return table[rows]
    position = np.full(table.shape[0], -1, np.int32)
    position[rows] = np.arange(len(rows))
    indices = position[table.indices]
    kept = np.flatnonzero(indices >= 0)
    indptr = kept.searchsorted(table.indptr).astype(np.int64)
    return Sparse(table.data[kept], indices[kept], indptr, (len(rows), table.shape[1]))
