"""pandas frames and series."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base import FLOAT_TYPES, Table, column_names
from ..column import FEW_ROWS, Coded, Column, Numbers, Times, numpy_column
from ..time import zone_name
from .arrow import arrow_column


class PandasTable(Table):
    """Reads through pandas' private attributes where they exist.

    The public way builds a Series for each column, and scores a small frame 3 to 6 times slower.
    """

    __slots__ = ()

    def __init__(self, frame: Any) -> None:
        labels = frame.columns
        self.source = frame
        self.n_rows, self.n_columns = len(frame), len(labels)
        self.names = index_names(labels)

    def column(self, position: int) -> Column:
        try:
            values = self.source._get_column_array(position)
        except AttributeError:
            values = self.source.iloc[:, position].array
        return pandas_column(values)

    def matrix(self) -> NDArray[Any] | None:
        try:
            blocks = self.source._mgr.blocks
            if len(blocks) != 1:
                return self._joined(blocks) if 0 < self.n_rows <= FEW_ROWS else None
            values = blocks[0].values
            in_order = blocks[0].mgr_locs.indexer == slice(0, self.n_columns, 1)
        except AttributeError:
            return None
        if in_order is True and type(values) is np.ndarray and values.dtype.kind in "biuf":
            return values.T
        return None

    def _joined(self, blocks: Sequence[Any]) -> NDArray[Any] | None:
        """A few rows of floats cost less to copy than to wrap column by column."""
        matrix = np.empty((self.n_columns, self.n_rows))
        for block in blocks:
            values = block.values
            if type(values) is not np.ndarray or values.dtype not in FLOAT_TYPES:
                return None
            matrix[block.mgr_locs.indexer] = values
        return matrix.T


def index_names(index: Any) -> tuple[str, ...] | None:
    """An index's labels as names; None for the 0, 1, 2... that pandas gives when there are none."""
    labels = _as_list(index)
    if index.dtype.kind in "iu" and labels == list(range(len(labels))):
        return None
    return column_names(labels)


def _as_list(index: Any) -> list[Any]:
    # `tolist` walks an Arrow-backed index in Python.
    if getattr(index.dtype, "storage", None) == "pyarrow":
        return list(index.array.__arrow_array__().to_pylist())
    return list(index.tolist())


def pandas_column(values: Any) -> Column:
    """Wrap the NumPy or extension array behind a series."""
    if isinstance(values, np.ndarray):
        return numpy_column(values)
    arrays = sys.modules["pandas"].arrays
    if isinstance(values, arrays.ArrowExtensionArray):
        return arrow_column(values.__arrow_array__())
    if isinstance(values, arrays.Categorical):
        return Coded(values.codes, _as_list(values.categories), bool(values.ordered), True)
    if isinstance(values, arrays.DatetimeArray):
        return Times(values.asi8.view(f"M8[{values.unit}]"), zone_name(values.tz))
    if isinstance(values, arrays.IntegerArray | arrays.FloatingArray | arrays.BooleanArray):
        dtype = values.dtype.numpy_dtype
        return Numbers(values.to_numpy(dtype, na_value=dtype.type(0)), values.isna())
    return numpy_column(np.asarray(values))
