"""SciPy sparse matrices and arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base import Table, not_a_table
from ..column import Column, numpy_column
from ..encoded import Sparse


class SparseTable(Table):
    __slots__ = ()

    def __init__(self, matrix: Any) -> None:
        if matrix.ndim != 2:
            raise not_a_table(f"a sparse array of shape {matrix.shape}")
        if matrix.dtype.kind == "c":
            raise ValueError("Complex data not supported: pass real and imaginary parts apart.")
        if matrix.format in ("csr", "csc"):
            _check_indices(matrix)
        self.source = matrix
        self.n_rows, self.n_columns = map(int, matrix.shape)
        self.names = None

    def column(self, position: int) -> Column:
        self.source = self.source.tocsc()
        return numpy_column(self.source[:, [position]].toarray()[:, 0])

    def compressed(self, layout: str, rows: NDArray[np.intp] | None = None) -> Any:
        """The matrix as "csr" or "csc", sorted and without repeats. The source is not changed."""
        matrix = (self.source if rows is None else self.source.tocsr()[rows]).asformat(layout)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        return matrix


def as_sparse(matrix: Any) -> Sparse:
    """The core's view of a `SparseTable.compressed` matrix."""
    n_stored = matrix.indptr[-1]
    is_narrow = matrix.format == "csr" and matrix.dtype == np.float32
    return Sparse(
        np.require(matrix.data[:n_stored], np.float32 if is_narrow else np.float64, ["C", "A"]),
        np.require(matrix.indices[:n_stored], np.int32, ["C", "A"]),
        np.require(matrix.indptr, np.int64, ["C", "A"]),
        (int(matrix.shape[0]), int(matrix.shape[1])),
    )


def _check_indices(matrix: Any) -> None:
    # SciPy's constructors do not look, and neither its loops nor ours check bounds.
    n_outer, n_inner = matrix.shape if matrix.format == "csr" else matrix.shape[::-1]
    indptr = matrix.indptr
    if len(indptr) == n_outer + 1 and indptr[0] == 0 and (indptr[:-1] <= indptr[1:]).all():
        indices = matrix.indices[: indptr[-1]]
        complete = indptr[-1] <= min(len(indices), len(matrix.data))
        # As an unsigned number, a negative index is larger than any other.
        unsigned = indices.view(indices.dtype.str.replace("i", "u"))
        limit = min(n_inner, np.iinfo(indices.dtype).max + 1)
        if complete and (not indices.size or int(unsigned.max()) < limit):
            return
    raise ValueError(
        f"The sparse matrix is malformed: its indices do not fit its shape {matrix.shape}."
    )
