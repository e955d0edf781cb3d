"""The names that a row carries, whichever library made it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from keyword import iskeyword
from typing import Any, NamedTuple

from .base import column_names
from .sources.pandas import index_names

#: Stands for a name that a named tuple replaced with its position, as "_1" for "unit price".
LOST: Any = object()

Names = tuple[str, ...]


class RowType(NamedTuple):
    """How to read the rows of one type."""

    #: The name of each of a row's values, or `LOST`; None if the row has only an order.
    names: Callable[[Any], Names | None]
    #: A row's values, in that order.
    values: Callable[[Any], Iterable[Any]]
    has_lost_names: bool
    is_mapping: bool
    #: Whether the type serves for tables too, or for nothing else.
    may_be_table: bool


def _row_type(cls: type) -> RowType:
    # The type is asked, since a row's own attributes may be its columns.
    is_sequence = issubclass(cls, Sequence)
    # Some rows iterate over their keys, and psycopg2's lists give a repeated name only once.
    is_aligned = (is_sequence and not issubclass(cls, list)) or hasattr(cls, "__array__")
    is_keyed = hasattr(cls, "keys") and not is_aligned
    fields = _fields_of(cls)
    return RowType(
        (lambda row: fields) if fields else _name_finder(cls),
        (lambda row: map(row.__getitem__, row.keys())) if is_keyed else iter,
        LOST in fields,
        issubclass(cls, Mapping),
        not is_sequence and (hasattr(cls, "ndim") or hasattr(cls, "columns")),
    )


row_type: Callable[[type], RowType] = lru_cache(maxsize=64)(_row_type)


def names_of(row: Any) -> Names | None:
    return row_type(type(row)).names(row)


def values_of(row: Any) -> Iterable[Any]:
    return row_type(type(row)).values(row)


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


def _fields_of(cls: type) -> Names:
    """The names of a named tuple; none for any other type."""
    fields = getattr(cls, "_fields", None)
    if not isinstance(fields, tuple):
        return ()
    return tuple(LOST if name == f"_{i}" else name for i, name in enumerate(fields))


def _name_finder(cls: type) -> Callable[[Any], Names | None]:
    if hasattr(cls, "_fields"):  # SQLAlchemy
        return lambda row: _distinct(tuple(row._fields))
    if hasattr(cls, "iloc"):  # pandas
        return lambda row: index_names(row.index)
    if hasattr(cls, "keys"):  # mappings, sqlite3 and other database drivers
        return lambda row: _distinct(tuple(row.keys()))
    if hasattr(cls, "asDict"):  # Spark
        return lambda row: _distinct(tuple(getattr(row, "__fields__", ()))) or None
    if hasattr(cls, "dtype"):  # a row of a structured array
        return lambda row: getattr(row.dtype, "names", None)
    return lambda row: None


_distinct = lru_cache(maxsize=64)(column_names)
