"""A list of rows for a fitted model to score. Each is read as it would be on its own."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from itertools import chain, repeat
from operator import itemgetter
from typing import Any

from .._core._codes import read_records
from .._model.schema import Schema
from .base import Table
from .column import Column, Objects, Plain, plain_columns
from .encoding import padded_names
from .row import RowReader
from .row_names import Names, row_type

#: Raises a ValueError if a dict lacks a column that the model needs for that row.
RowCheck = Callable[[dict[Any, Any]], object]


def shared_names(rows: Sequence[Any], types: set[type], schema: Schema) -> Names | None:
    """The names that every row has in one order, if the rows can be indexed as they are."""
    cls = type(rows[0])
    if len(types) > 1 or not schema.named or not issubclass(cls, Sequence):
        return None
    distinct = set(map(row_type(cls).names, rows))
    names = distinct.pop()
    is_whole = names is not None and len(names) == len(rows[0]) and set(schema.names) <= set(names)
    return names if is_whole and not distinct else None


def plain_rows(rows: Sequence[Any], types: set[type], schema: Schema) -> Sequence[Any]:
    """The rows all as dicts that go by name, or all as lists in the training order."""
    reader = RowReader(schema)
    are_dicts = types <= {dict, OrderedDict}
    if are_dicts and schema.named:
        return rows
    plain = rows if are_dicts else list(map(reader.plain, rows))
    if not schema.named:
        plain = _for_unnamed_columns(plain, schema, reader)
    if len(set(map(type, plain))) == 1:
        return plain
    return [
        row if isinstance(row, dict) else dict(zip(schema.names, row, strict=True)) for row in plain
    ]


def _for_unnamed_columns(rows: Sequence[Any], schema: Schema, reader: RowReader) -> Sequence[Any]:
    """A dict goes by position, unless its keys are the model's own x0, x1, ..."""
    own = set(schema.names)
    orders = [tuple(row) if isinstance(row, dict) else () for row in rows]
    foreign = [keys for keys in set(orders) if not (own.issuperset(keys) or own.issubset(keys))]
    if len(foreign) > 1:
        raise ValueError(
            "The model was fitted without column names, so it reads rows by position, but the "
            "dicts in X differ in their keys or in the order of them. Give lists in the order of "
            "the training columns, or refit on a table with names."
        )
    for keys in foreign:
        reader.in_order(keys)  # refuses too many or too few
    pairs = zip(rows, orders, strict=True)
    return [list(row.values()) if keys in foreign else row for row, keys in pairs]


class ScoredRecords(Table):
    """Dicts, seen as the model's own columns.

    An absent key is an error, whatever the other rows hold, unless `check` passes the row.
    """

    __slots__ = ("check", "keys", "schema", "spelt")

    def __init__(
        self, records: Sequence[dict[Any, Any]], schema: Schema, check: RowCheck | None
    ) -> None:
        self.source, self.names = records, schema.names
        self.n_rows, self.n_columns = len(records), len(schema.names)
        self.schema, self.check = schema, check
        # Names are text, but keys need not be. The first row usually shows how all give them.
        self.keys = {str(key): key for key in records[0] if type(key) is not str}
        self.spelt: Sequence[dict[Any, Any]] | None = None

    def column(self, position: int) -> Column:
        name = self.schema.names[position]
        try:
            return Objects(list(map(itemgetter(self.keys.get(name, name)), self.source)))
        except KeyError:
            pass
        if self.spelt is None:
            self.spelt = _with_padded_keys(_with_text_keys(self.source), self.schema.names)
        for i, row in enumerate(self.spelt):
            if name not in row:
                self._check_lack(i, position)
        return Objects(list(map(dict.get, self.spelt, repeat(name))))

    def plain_columns(self, positions: Sequence[int]) -> Sequence[Plain | None]:
        names = [self.schema.names[position] for position in positions]
        keys = [self.keys.get(name, name) for name in names]
        return plain_columns(*read_records(self.source, keys, False))

    def _check_lack(self, i: int, position: int) -> None:
        try:
            if self.check is None:
                RowReader(self.schema).find(self.source[i], position)
            else:
                self.check(self.source[i])
        except ValueError as error:
            raise ValueError(f"Row {i} of X: {error}") from None


def _with_text_keys(records: Sequence[dict[Any, Any]]) -> Sequence[dict[Any, Any]]:
    if set(map(type, chain.from_iterable(records))) <= {str}:
        return records
    return [{str(key): value for key, value in row.items()} | row for row in records]


def _with_padded_keys(
    records: Sequence[dict[Any, Any]], names: tuple[str, ...]
) -> Sequence[dict[Any, Any]]:
    """Each row also under the names that it gives with other padding."""
    texts = set(map(str, chain.from_iterable(records))).union(names)
    if all(text == text.strip(" ") for text in texts):
        return records
    result = []
    for row in records:
        keys = tuple(key for key in row if type(key) is str)
        result.append(row | {name: row[keys[i]] for name, i in padded_names(keys, names).items()})
    return result
