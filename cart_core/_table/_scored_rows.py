"""A list of rows for a fitted model to score. Each is read as it would be on its own."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain, repeat
from operator import itemgetter
from typing import Any

from .._schema import Schema
from ._base import Table
from ._column import Column, Objects
from ._row import RowReader

#: Raises a ValueError if a dict lacks a column that the model needs for that row.
RowCheck = Callable[[dict[Any, Any]], object]


def plain_rows(rows: Sequence[Any], types: set[type], schema: Schema) -> Sequence[Any]:
    """The rows all as dicts that go by name, or all as lists in the training order."""
    if types == {dict} and schema.named:
        return rows
    reader = RowReader(schema)
    plain = list(map(reader.plain, rows))
    if not schema.named and any(issubclass(cls, Mapping) for cls in types):
        plain = _for_unnamed_columns(plain, schema, reader)
    if len(set(map(type, plain))) == 1:
        return plain
    return [
        row if isinstance(row, dict) else dict(zip(schema.names, row, strict=True)) for row in plain
    ]


def _for_unnamed_columns(rows: list[Any], schema: Schema, reader: RowReader) -> list[Any]:
    """A dict goes by position, unless its keys are the model's own x0, x1, ..."""
    own, orders, result = set(schema.names), set(), []
    for row in rows:
        if isinstance(row, dict) and not (row.keys() <= own or own <= row.keys()):
            orders.add(tuple(row))
            row = reader.in_order(row.values())
        result.append(row)
    if len(orders) > 1:
        raise ValueError(
            "The model was fitted without column names, so it reads rows by position, but the "
            "dicts in X differ in their keys or in the order of them. Give lists in the order of "
            "the training columns, or refit on a table with names."
        )
    return result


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
            self.spelt = _with_text_keys(self.source)
        for i, row in enumerate(self.spelt):
            if name not in row:
                self._check_lack(i, position)
        return Objects(list(map(dict.get, self.spelt, repeat(name))))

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
