"""NumPy arrays as tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core._codes import read_array
from ..base import Table, not_a_table
from ..column import Column, Plain, is_object_array, numpy_column, plain_columns


class ArrayTable(Table):
    """A 2-D array, masked or not."""

    __slots__ = ()

    def __init__(self, array: NDArray[Any]) -> None:
        if array.ndim != 2:
            raise not_a_table(f"a {array.ndim}D array of shape {array.shape}")
        self.source = array
        self.n_rows, self.n_columns = array.shape
        self.names = None

    def column(self, position: int) -> Column:
        return numpy_column(self.source[:, position])

    def plain_columns(self, positions: Sequence[int]) -> Sequence[Plain | None]:
        if is_object_array(self.source):
            return plain_columns(*read_array(self.source, positions))
        return super().plain_columns(positions)

    def matrix(self) -> NDArray[Any] | None:
        array = self.source
        return array if type(array) is np.ndarray and array.dtype.kind in "biuf" else None


class StructuredTable(Table):
    """A 1-D array whose fields are the columns."""

    __slots__ = ()

    def __init__(self, array: NDArray[Any], names: tuple[str, ...]) -> None:
        if array.ndim != 1 or any(array.dtype[name].shape for name in names):
            raise not_a_table("a structured array that does not hold one value per row and field")
        self.source = array
        self.n_rows, self.n_columns = len(array), len(names)
        self.names = names

    def column(self, position: int) -> Column:
        return numpy_column(self.source[self.source.dtype.names[position]])


def array_table(array: NDArray[Any]) -> Table:
    """Wrap an array of any subclass."""
    if array.dtype.names is not None:
        return StructuredTable(array, array.dtype.names)
    if type(array) is np.ndarray or not np.ma.is_masked(array):
        return ArrayTable(np.asarray(array))
    return ArrayTable(np.ma.array(np.asarray(array), mask=np.ma.getmaskarray(array)))
