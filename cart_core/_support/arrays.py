"""The usual type of array, and columns of any types as one array."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def side_by_side(columns: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Rows × columns, as objects unless one dtype keeps each value and its sort."""
    dtypes = {column.dtype for column in columns}
    kinds = {dtype.kind for dtype in dtypes}
    are_integers = kinds == {"i", "u"} and np.result_type(*dtypes).kind == "i"
    if len(dtypes) == 1 or are_integers or (len(kinds) == 1 and not kinds & set("mM")):
        return np.stack(columns, axis=1)
    return np.stack(list(map(_as_objects, columns)), axis=1)


def _as_objects(column: NDArray[Any]) -> NDArray[Any]:
    if column.dtype.kind in "mM":  # `astype` would turn nanoseconds into integers
        return np.fromiter(column, object, len(column))
    return column.astype(object)
