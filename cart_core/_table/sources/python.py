"""Tables made of Python containers: a dict of columns, a list of dicts, a list of rows."""

from collections.abc import Mapping, Sequence
from itertools import repeat
from operator import itemgetter, methodcaller
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core._codes import keys_of, read_records, read_rows, types_of
from ..._model.schema import Schema
from ..alignment import warn_if_reordered
from ..base import Table, column_names, is_sequence, not_a_table
from ..column import Column, Objects, Plain, numpy_column, plain_columns
from ..row import is_row
from ..row_names import LOST, names_of, values_of
from ..scored_rows import RowCheck, ScoredRecords, plain_rows, shared_names
from ..values import show
from .arrow import arrow_column
from .numpy import array_table
from .pandas import pandas_column
from .polars import polars_column

_PLAIN_COLUMNS = frozenset({list, np.ndarray})
_NUMBERS = frozenset({float, int})
#: Compiled code reads a row's storage, so a subclass must not have changed what an index gives.
_OWN_INDEXING = (list.__getitem__, tuple.__getitem__)


def library_of(value: Any) -> str:
    """The package that defines a value's type, or the frame library that the type extends."""
    packages = [str(cls.__module__).partition(".")[0] for cls in type(value).__mro__]
    return next((p for p in packages if p in ("pandas", "polars", "pyarrow")), packages[0])


def any_column(values: Any) -> Column:
    """Wrap a 1-D sequence from any library."""
    if isinstance(values, Sequence):
        return Objects(values)
    if isinstance(values, np.ndarray):
        return numpy_column(values)
    library = library_of(values)
    if library == "pandas":
        return pandas_column(getattr(values, "array", values))
    if library == "polars":
        return polars_column(values)
    if library == "pyarrow":
        return arrow_column(values)
    return numpy_column(np.asarray(values))


class DictTable(Table):
    __slots__ = ()

    def __init__(self, columns: Mapping[Any, Any]) -> None:
        self.source = list(columns.values())
        self.names = column_names(list(columns))
        self.n_rows, self.n_columns = 0, len(columns)
        for position, (name, values) in enumerate(columns.items()):
            if type(values) is not list and not (
                is_sequence(values) and len(getattr(values, "shape", (0,))) == 1
            ):
                raise ValueError(
                    f"Column {name!r} must be a 1D sequence, not {show(values)}. "
                    "To pass a single row as a dict, put it in a list: [row]."
                )
            if position and len(values) != self.n_rows:
                raise ValueError(
                    f"Column {name!r} has {len(values)} rows, but column {self.names[0]!r} has "
                    f"{self.n_rows}. All columns must have the same length."
                )
            self.n_rows = len(values)
        if not _PLAIN_COLUMNS.issuperset(map(type, self.source)):
            warn_if_reordered({f"column {name!r}": values for name, values in columns.items()})

    def column(self, position: int) -> Column:
        return any_column(self.source[position])


class RecordsTable(Table):
    """A dict per row. The columns are the keys that occur in any of them."""

    __slots__ = ("keys", "plain")

    def __init__(self, records: Sequence[Mapping[Any, Any]], *, plain: bool) -> None:
        self.source = records
        self.plain = plain
        self.keys = keys_of(records)
        self.n_rows, self.n_columns = len(records), len(self.keys)
        self.names = column_names(self.keys)

    def column(self, position: int) -> Column:
        key = self.keys[position]
        if self.plain:
            return Objects(list(map(dict.get, self.source, repeat(key))))
        return Objects(list(map(methodcaller("get", key), self.source)))

    def plain_columns(self, positions: Sequence[int]) -> Sequence[Plain | None]:
        if not self.plain:
            return super().plain_columns(positions)
        keys = [self.keys[position] for position in positions]
        return plain_columns(*read_records(self.source, keys, True))


class RowsTable(Table):
    __slots__ = ()

    def __init__(self, rows: Sequence[Sequence[Any]], names: tuple[str, ...] | None = None) -> None:
        self.source = rows
        self.n_rows, self.n_columns = len(rows), len(rows[0])
        self.names = names
        if len(set(map(len, rows))) > 1:
            odd = next(i for i, row in enumerate(rows) if len(row) != self.n_columns)
            raise ValueError(
                f"Row {odd} has {len(rows[odd])} values, but row 0 has {self.n_columns}. "
                "All rows must have the same length; use None for a gap."
            )

    def column(self, position: int) -> Column:
        return Objects(list(map(itemgetter(position), self.source)))

    def plain_columns(self, positions: Sequence[int]) -> Sequence[Plain | None]:
        if type(self.source[0]).__getitem__ not in _OWN_INDEXING:
            return super().plain_columns(positions)
        return plain_columns(*read_rows(self.source, positions, self.n_columns))

    def matrix(self) -> NDArray[Any] | None:
        # The first row spares most other tables a pass.
        first = self.source[0]
        if type(first).__getitem__ not in _OWN_INDEXING or not types_of(first) <= _NUMBERS:
            return None
        cells, contents = read_rows(self.source, range(self.n_columns), self.n_columns)
        return cells.T if contents.count(float) == self.n_columns else None


def sequence_table(rows: Sequence[Any], schema: Schema | None, check: RowCheck | None) -> Table:
    """Wrap a list of dicts or of rows, as `read` describes."""
    if not rows:
        raise ValueError("Found a list with 0 sample(s) while a minimum of 1 is required.")
    rows = rows if type(rows) is list else list(rows)
    types = types_of(rows)
    if types <= {list, tuple}:
        return RowsTable(rows)
    if types == {np.ndarray} and len({(row.dtype, row.shape) for row in rows}) == 1:
        return array_table(np.array(rows))
    for cls in types:
        if not is_row(row := next(row for row in rows if type(row) is cls)):
            raise not_a_table(f"a 1D sequence that holds {show(row)}")
    if schema is not None:
        if names := shared_names(rows, types, schema):
            return RowsTable(rows, names)
        plain = plain_rows(rows, types, schema)
        return RowsTable(plain) if type(plain[0]) is list else ScoredRecords(plain, schema, check)
    if all(issubclass(cls, Mapping) for cls in types):
        return RecordsTable(rows, plain=types == {dict})
    return _training_rows(rows)


def _training_rows(rows: Sequence[Any]) -> Table:
    """Rows go by name if they all name each of their values, and else by position."""
    names = list(map(names_of, rows))
    distinct = set(names)
    if all(each is not None and LOST not in each for each in distinct):
        pairs = zip(names, map(values_of, rows), strict=True)
        return RecordsTable([dict(zip(n or (), v, strict=True)) for n, v in pairs], plain=True)
    if len(distinct - {None}) > 1:
        raise ValueError(
            "The rows of X name different columns, or name them in different orders, and some "
            "lack a name. Give every row as a dict."
        )
    return RowsTable([list(values_of(row)) for row in rows])
