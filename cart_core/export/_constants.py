"""Levels and classes, reduced to the few types that other languages have."""

from datetime import date, datetime, timedelta
from typing import Any

from .._table.time import value_microseconds
from .._table.values import plain_level
from ._plan import Output

_BUILT_IN = (bool, int, float, str, bytes, date, datetime, timedelta)


def level_constant(level: Any) -> str | int | float:
    """Text or a number as it is, a boolean as 0 or 1, and a time as microseconds."""
    if isinstance(level, date | timedelta):
        return int(value_microseconds(level))
    return level if isinstance(level, str | float) else int(level)


def plain_classes(output: Output) -> list[Any]:
    """Built-in values: an enum's value, a decimal's float, the text of a UUID."""
    return [c if type(c) in _BUILT_IN else plain_level(output.name, c) for c in output.classes]


def class_texts(output: Output) -> list[str]:
    return [
        str(plain_level(output.name, c) if isinstance(c, bytes) else c)
        for c in plain_classes(output)
    ]
