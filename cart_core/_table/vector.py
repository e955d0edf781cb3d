"""Targets, weights and groups as NumPy arrays."""

from collections.abc import Mapping, Sequence
from datetime import UTC
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core._codes import extremes, types_of
from .._support.arrays import side_by_side
from .column import Coded, Column, Numbers, Objects, Times, numpy_column
from .infer import may_be_rounded
from .reading import is_sparse, read, refuse_lazy
from .sources.python import any_column, library_of
from .time import zone_named
from .values import LARGEST_EXACT_INTEGER, family_of, is_missing_value, show

Names = tuple[str, ...] | None

_LIBRARIES = ("pandas", "polars", "pyarrow")
_COLUMN_TYPES = ("Series", "Categorical", "ChunkedArray", "StringArray", "LargeStringArray")
#: Python can hold the instants between these in every time zone.
_FIRST_DAY, _LAST_DAY = np.datetime64("0001-01-02"), np.datetime64("9999-12-31")


def read_vector(values: Any, what: str, *, zoned: bool = True) -> tuple[NDArray[Any], Names]:
    """A 1-D or 2-D array of the values, and their names if any. `what` is used in errors.

    Without `zoned`, timestamps are given in UTC, which is quicker and keeps their nanoseconds.
    """
    found, names = _convert(values, what, zoned)
    array = _as_one_array(found) if isinstance(found, list) else found
    return _checked(array, values, what), names


def read_columns(values: Any, what: str) -> tuple[list[NDArray[Any]], Names]:
    """As `read_vector`, but each column is an array of its own type."""
    found, names = _convert(values, what, zoned=True)
    if isinstance(found, list):
        return [_checked(column, values, what) for column in found], names
    return list(found.T) if _checked(found, values, what).ndim == 2 else [found], names


def read_coded(values: Any) -> tuple[NDArray[Any], NDArray[Any], Names] | None:
    """One column of text or categories as `labels[codes]`, and its name, without building that.

    None for anything else, and if a code is a gap. A label may be unused, repeated or missing.
    """
    names = dtype = None
    if type(values) is np.ndarray:
        if values.ndim != 1 or values.dtype.kind not in "OU":
            return None
        column, dtype = numpy_column(values), values.dtype
    elif type(values) is list:
        column, dtype = Objects(values), np.dtype(str)
    elif library_of(values) in _LIBRARIES and type(values).__name__ in _COLUMN_TYPES:
        column, names = any_column(values), _name_of(values)
    else:
        return None
    coded = column.plain() if isinstance(column, Objects) else column
    if not isinstance(coded, Coded) or extremes(coded.codes)[0] < 0:
        return None
    labels = _typed(coded.labels) if dtype is None else np.array(coded.labels, dtype)
    return labels, coded.codes, names


def _name_of(series: Any) -> Names:
    name = getattr(series, "name", None)
    return (str(name),) if isinstance(name, str) and name else None


def _as_one_array(columns: list[NDArray[Any]]) -> NDArray[Any]:
    """Numbers share a dtype if that rounds none of them."""
    if all(column.dtype.kind in "biuf" and not may_be_rounded(column) for column in columns):
        return np.stack(columns, axis=1)
    return side_by_side(columns)


def _checked(array: NDArray[Any], values: Any, what: str) -> NDArray[Any]:
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {what} has the type {array.dtype}.")
    if array.ndim not in (1, 2):
        found = f"an array of shape {array.shape}" if array.ndim else show(values)
        raise ValueError(f"{what} should be a 1d array or a table of columns, got {found} instead.")
    return array


def is_missing(array: NDArray[Any]) -> NDArray[np.bool_]:
    """Where an array holds None, NaN, NaT or `pandas.NA`."""
    if array.dtype.kind in "fmM":
        return np.asarray(array != array)
    if array.dtype.kind in "OT":
        values = array.ravel().tolist()
        if not types_of(values) <= {str, int, bool}:
            return np.fromiter(map(is_missing_value, values), bool).reshape(array.shape)
    return np.zeros(array.shape, bool)


def _convert(
    values: Any, what: str, zoned: bool
) -> tuple[NDArray[Any] | list[NDArray[Any]], Names]:
    """An array, or a list of columns that may differ in type."""
    if type(values) is np.ndarray:
        return values, None
    if isinstance(values, Sequence):
        return _from_sequence(values, what), None
    refuse_lazy(values, what)
    if is_sparse(values):
        raise ValueError(f"{what} cannot be a sparse matrix. Pass {what}.toarray().")
    if library_of(values) == "narwhals":
        values = values.to_native()
    if isinstance(values, Mapping) or hasattr(type(values), "columns"):
        table = read(values)
        if not table.n_columns:
            raise ValueError(f"{what} has no columns.")
        labels = [f"Column {name!r} of {what}" for name in table.names or range(table.n_columns)]
        columns = [_to_array(table.column(j), label, zoned) for j, label in enumerate(labels)]
        return columns, table.names
    if library_of(values) in _LIBRARIES:
        names = _name_of(values)
        label = f"{what} ({names[0]!r})" if names else what
        return _to_array(any_column(values), label, zoned), names
    array = np.asanyarray(values)
    if np.ma.is_masked(array):
        return _to_array(numpy_column(array.ravel()), what, zoned).reshape(array.shape), None
    return np.asarray(array), None


def _from_sequence(values: Sequence[Any], what: str) -> NDArray[Any] | list[NDArray[Any]]:
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"The rows of {what} must all have the same length.") from None
    if array.ndim == 2 and array.size and array.dtype.kind in "iuf" and _mixes_types(values):
        return [_unrounded(np.asarray(column), column) for column in zip(*values, strict=True)]
    if array.dtype.kind in "US":
        # NumPy would turn the numbers and NaNs among text into text.
        objects = np.array(values, dtype=object)
        if any(family_of(cls) != "text" for cls in set(map(type, objects.flat))):
            return objects
    return _unrounded(array, values)


def _mixes_types(rows: Sequence[Any]) -> bool:
    """NumPy gives all columns one type. Rows that are arrays have only one already."""
    return isinstance(rows[0], Sequence) and len(types_of(chain.from_iterable(rows))) > 1


def _unrounded(array: NDArray[Any], values: Sequence[Any]) -> NDArray[Any]:
    """NumPy turns integers into floats beside a float, or if no one integer type holds them."""
    if array.dtype.kind == "f" and (np.abs(array) >= LARGEST_EXACT_INTEGER).any():
        objects = np.array(values, dtype=object)
        if any(issubclass(cls, int | np.integer) for cls in types_of(objects.flat)):
            return objects
    return array


def _to_array(column: Column, what: str, zoned: bool) -> NDArray[Any]:
    if isinstance(column, Times):
        zone = column.timezone if zoned else None
        return column.values if zone is None else _in_zone(column.values, zone, what)
    if isinstance(column, Numbers):
        if column.missing is None or not column.missing.any():
            return column.values
        return np.where(column.missing, np.nan, column.values)
    if not isinstance(column, Coded):
        return _typed(column.values)
    has_gaps = bool((column.codes < 0).any())
    return np.asarray(
        _typed([*column.labels, None] if has_gaps else column.labels).take(column.codes)
    )


def _in_zone(values: NDArray[Any], zone_name: str, what: str) -> NDArray[Any]:
    """NumPy's times have no zone, so these become Python's."""
    distinct, codes = np.unique(values, return_inverse=True)
    whole = distinct.astype("M8[us]")
    is_lost = ~np.isnat(whole) & ((whole != distinct) | (whole < _FIRST_DAY) | (whole > _LAST_DAY))
    if is_lost.any():
        raise ValueError(
            f"{what} holds {distinct[is_lost][0]} UTC, but a timestamp with a time zone must be in "
            "whole microseconds, between the years 1 and 9999. Round it, or remove the zone."
        )
    zone = zone_named(zone_name)
    instants = [utc and utc.replace(tzinfo=UTC).astimezone(zone) for utc in whole.tolist()]
    return np.asarray(np.fromiter(instants, object, len(instants)).take(codes))


def _typed(values: Sequence[Any]) -> NDArray[Any]:
    """Numbers in their own dtype, and anything else as objects."""
    families = set(map(family_of, types_of(values)))
    if families == {"number"}:
        return _unrounded(np.array(values), values)
    return np.fromiter(values, object, len(values))
