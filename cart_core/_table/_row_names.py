"""The names that a row carries, whichever library made it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from keyword import iskeyword
from typing import Any

from ._base import column_names
from ._pandas import index_names

#: Stands for a name that a named tuple replaced with its position, as "_1" for "unit price".
LOST: Any = object()

Names = tuple[str, ...]


def names_of(row: Any) -> Names | None:
    """The name of each of a row's values, or `LOST`; None if the row has only an order."""
    return _name_finder(type(row))(row)


def values_of(row: Any) -> Iterable[Any]:
    """A row's values, in the order of its names."""
    values: Iterable[Any] = map(row.__getitem__, row.keys()) if _is_keyed(type(row)) else row
    return values


@lru_cache(maxsize=64)
def recovered(names: Names, expected: Names) -> Names:
    """Restore a lost name if only one expected name can be it. Two could be in either order."""
    absent = set(expected).difference(names)
    if names.count(LOST) != 1 or len(absent) != 1:
        return names
    (name,) = absent
    if name.isidentifier() and not iskeyword(name) and not name.startswith("_"):
        return names  # a named tuple would have kept it
    return tuple(name if given is LOST else given for given in names)


@lru_cache(maxsize=64)
def _name_finder(cls: type) -> Callable[[Any], Names | None]:
    # The type is asked, since a row's own attributes may be its columns.
    if hasattr(cls, "iloc"):  # pandas
        return lambda row: index_names(row.index)
    if hasattr(cls, "_fields"):  # named tuples, SQLAlchemy
        return lambda row: _field_names(tuple(row._fields))
    if issubclass(cls, Mapping):
        return lambda row: column_names(list(row.keys()))
    if hasattr(cls, "keys"):  # sqlite3 and other database drivers
        return lambda row: _distinct(tuple(row.keys()))
    if hasattr(cls, "asDict"):  # Spark
        return lambda row: _distinct(tuple(getattr(row, "__fields__", ()))) or None
    if hasattr(cls, "dtype"):  # a row of a structured array
        return lambda row: getattr(row.dtype, "names", None)
    return lambda row: None


@lru_cache(maxsize=64)
def _is_keyed(cls: type) -> bool:
    """Whether iterating a row may give its keys instead of its values."""
    is_ordered = issubclass(cls, Sequence) or hasattr(cls, "__array__")
    return hasattr(cls, "keys") and not is_ordered


@lru_cache(maxsize=64)
def _field_names(fields: Names) -> Names:
    return tuple(LOST if name == f"_{i}" else name for i, name in enumerate(column_names(fields)))


_distinct = lru_cache(maxsize=64)(column_names)
