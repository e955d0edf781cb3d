"""The rare cases of scoring one row: unusual containers, unusual values and errors."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._model.schema import Schema
from .base import is_sequence
from .encoding import padded_names
from .row_names import LOST, names_of, recovered, row_type
from .values import encode_value

_FOR_LOST_NAMES = (
    "A named tuple loses each name that is not a Python identifier. Use dicts, as from "
    "to_dict('records'), or plain tuples in the order of the training columns."
)


class RowReader:
    """What the compiled one-row scorer calls when its own quick paths do not apply."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema

    def plain(self, row: Any) -> dict[Any, Any] | list[Any]:
        """A row as a dict, or as a list with a value for each column."""
        schema = self._schema
        find_names, values, has_lost_names, is_mapping, may_be_table = row_type(type(row))
        if is_mapping:
            return dict(row)
        if may_be_table and _is_table(row):
            raise ValueError(
                f"Expected one row, but got a {type(row).__name__} of shape {np.shape(row)}. "
                "Use predict for a table."
            )
        if schema.named and (names := find_names(row)) is not None:
            names = recovered(names, schema.names) if has_lost_names else names
            return dict(zip(names, values(row)))  # noqa: B905 (`strict` is slow)
        if not is_row(row):
            raise TypeError(
                f"A row must be a dict, list, tuple or 1-D array, not {type(row).__name__}."
            )
        return self.in_order(values(row))

    def in_order(self, values: Iterable[Any]) -> list[Any]:
        """The values of a row that is read by position."""
        row = list(values)
        if len(row) != len(self._schema.features):
            raise ValueError(
                f"The row has {len(row)} values, but the model is expecting "
                f"{len(self._schema.features)}: one for each training column, with None for a gap."
            )
        return row

    def find(self, row: dict[Any, Any], feature: int) -> Any:
        """The value of a column whose name is not a key: keys need not be text, but names are."""
        name = self._schema.names[feature]
        for key, value in row.items():
            if str(key) == name:
                return value
        if name in (padded := padded_names(tuple(map(str, row)), self._schema.names)):
            return list(row.values())[padded[name]]
        remedy = _FOR_LOST_NAMES if LOST in row else "Give it as None if it is unknown."
        raise ValueError(f"The row lacks the column {name!r}, which the model uses. {remedy}")

    def encode(self, feature: int, value: Any) -> float:
        return encode_value(self._schema.features[feature], value)


def is_row(value: Any) -> bool:
    return hasattr(type(value), "keys") or is_sequence(value) or names_of(value) is not None


def _is_table(value: Any) -> bool:
    # A row of a structured array has fields instead of a dimension.
    has_fields = getattr(getattr(value, "dtype", None), "names", None)
    return bool(getattr(value, "ndim", 2) != (0 if has_fields else 1))
