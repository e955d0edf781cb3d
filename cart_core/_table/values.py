"""What one raw value means. Every column-wise path must agree with `encode_value`."""

import reprlib
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from enum import Enum
from functools import lru_cache
from math import nan
from numbers import Integral, Number
from typing import Any, Literal

import numpy as np

from .._model.schema import LEVEL_KINDS, NUMERIC_KINDS, OTHER, Feature
from .._support.spelling import Spelling, read_text
from .time import DAY, EPOCH, MICROSECOND, UTC_EPOCH, is_zoned, value_microseconds

Family = Literal["missing", "number", "text", "instant", "duration", "unsupported"]

#: Up to here, every integer is a float64.
LARGEST_EXACT_INTEGER = 2**53

_MISSING_TYPE_NAMES = ("NoneType", "NAType", "NaTType", "MaskedConstant")
_NOUNS = {
    "number": "numbers",
    "boolean": "booleans",
    "text": "text",
    "date": "dates",
    "instant": "dates",
    "datetime": "timestamps",
    "duration": "durations",
}

_PLAIN = Spelling()

_short = reprlib.Repr()
_short.maxstring = _short.maxother = 100
show = _short.repr


def _family_of(cls: type) -> Family:
    if cls.__name__ in _MISSING_TYPE_NAMES:
        return "missing"
    if issubclass(cls, timedelta | np.timedelta64):  # NumPy's is also an integer
        return "duration"
    if issubclass(cls, date | np.datetime64):
        return "instant"
    if issubclass(cls, str | bytes | Enum):
        return "text"
    if issubclass(cls, Number | np.bool_):
        return "unsupported" if issubclass(cls, complex | np.complexfloating) else "number"
    if hasattr(cls, "__len__") or hasattr(cls, "as_py"):
        return "unsupported"
    # Intervals, periods, UUIDs and times of day are known by their text.
    prints_itself = any("__str__" in vars(base) for base in cls.__mro__[:-1])
    return "text" if prints_itself else "unsupported"


#: The sort of value that a type holds.
family_of: Callable[[type], Family] = lru_cache(maxsize=256)(_family_of)


def is_missing_value(value: Any) -> bool:
    family = family_of(type(value))
    try:
        return family == "missing" or (family != "unsupported" and bool(value != value))
    except ArithmeticError:  # a decimal's signalling NaN refuses even to be compared
        return True


def is_text(value: Any) -> bool:
    """Whether a value is a string that may spell something else. An enum stands for itself."""
    return type(value) is str or (isinstance(value, str) and not isinstance(value, Enum))


def plain_level(name: str, value: Any) -> Any:
    """The built-in value that stands for a level and for its look-alikes; None if missing."""
    if type(value) is str:
        return value
    if is_missing_value(value):
        return None
    family = family_of(type(value))
    if family == "unsupported":
        raise unsupported(name, value)
    if isinstance(value, Enum):
        return plain_level(name, value.value)
    if family == "text":
        return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
    if family == "number":
        return _plain_number(value)
    elapsed = int(value_microseconds(value))
    if family == "duration":
        return elapsed * MICROSECOND
    if type(value) is datetime and elapsed % DAY:
        return value.astimezone(UTC) if is_zoned(value) else value
    if is_zoned(value):
        return UTC_EPOCH + elapsed * MICROSECOND
    instant = EPOCH + elapsed * MICROSECOND
    return instant if elapsed % DAY else instant.date()


def _plain_number(value: Any) -> bool | int | float:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Integral) or (float(value).is_integer() and value == int(value)):
        return int(value)
    return float(value)


def encode_value(feature: Feature, value: Any) -> float:
    """Encode one raw value of a feature."""
    if feature.kind in LEVEL_KINDS:
        return _encode_level(feature, value)
    if is_text(value):
        text, value = value, read_text(value, feature.kind, feature.spelling or _PLAIN)
        if value is None:
            raise wrong_type(feature, text)
    if type(value) is float and feature.kind in NUMERIC_KINDS:
        return nan if value in feature.gap_numbers else value
    if is_missing_value(value):
        return nan
    family = family_of(type(value))
    if feature.kind in NUMERIC_KINDS:
        if family != "number":
            raise wrong_type(feature, value)
        try:
            return nan if float(value) in feature.gap_numbers else float(value)
        except OverflowError:
            raise ValueError(
                f"Column {feature.name!r} has a number too large for float64. Rescale the column."
            ) from None
    check_time(feature, family, is_zoned(value), value)
    return value_microseconds(value, whole_days=feature.kind == "date")


def _encode_level(feature: Feature, value: Any) -> float:
    level = plain_level(feature.name, value)
    if level is None:
        return nan
    code = feature.codes.get(level)
    if code is not None:
        return code
    families = set(map(family_of, feature.level_types))
    if not families or family_of(type(level)) in families:
        bare = level.strip(" ") if type(level) is str else level
        return feature.codes.get(bare, float(OTHER))
    if families == {"number"} and is_text(value):  # one "?" leaves a column of 1, 2 and 3 as text
        kind = "boolean" if feature.level_types == {bool} else "number"
        if (number := read_text(value, kind, feature.spelling or _PLAIN)) is not None:
            is_whole = kind == "number" and value.isascii() and value.strip().isdigit()
            return _encode_level(feature, int(value) if is_whole else number)  # a float may round
    raise wrong_type(feature, value)


def check_time(feature: Feature, family: Family, zoned: bool, value: Any) -> None:
    """Refuse a value that is not the feature's sort of date, timestamp or duration."""
    if family != ("duration" if feature.kind == "duration" else "instant"):
        raise wrong_type(feature, value)
    if zoned and feature.timezone is None:
        raise ValueError(
            f"Column {feature.name!r} was fitted without a time zone, but {value} has one. "
            "Convert the column to local time and remove the zone."
        )
    if not zoned and feature.timezone is not None:
        raise ValueError(
            f"Column {feature.name!r} was fitted in the time zone {feature.timezone}, but "
            f"{value} has none. Give the column its time zone."
        )


def wrong_type(feature: Feature, value: Any) -> Exception:
    if family_of(type(value)) == "unsupported":
        return unsupported(feature.name, value)
    expected = _NOUNS[family_of(type(feature.levels[0])) if feature.levels else feature.kind]
    return ValueError(
        f"Column {feature.name!r} was fitted on {expected}, but has the value {show(value)} "
        f"({type(value).__name__}). Convert the column to {expected}, with None for a gap."
    )


def unsupported(name: str, value: Any) -> Exception:
    if isinstance(value, complex | np.complexfloating):
        return ValueError(
            f"Complex data not supported: column {name!r} has the value {value}. "
            "Pass its real and imaginary parts as two columns."
        )
    # The second sentence has the wording that scikit-learn looks for.
    return TypeError(
        f"Column {name!r} has the value {show(value)}. Each cell of the X argument must be a "
        f"string, a number, a date or missing, not {type(value).__name__!r}: "
        "convert or drop the column."
    )
