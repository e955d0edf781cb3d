"""Decide what one training column is: its kind, its levels and its time zone."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, compress, repeat
from operator import is_
from types import NoneType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core._codes import extremes, types_of
from .._model.schema import Feature
from .._support.limits import MAX_LEVELS
from .column import Coded, Column, Numbers, Objects, Times
from .text import Parsed, read_column
from .time import is_zoned, microseconds, value_microseconds, zone_name
from .values import (
    LARGEST_EXACT_INTEGER,
    Family,
    family_of,
    is_missing_value,
    plain_level,
    show,
    unsupported,
)

_NUMBERS_REMEDY = (
    "Subtract an offset, convert the column to float64, or list it in categorical_features."
)
_TIMES_REMEDY = "Round the column to milliseconds, or subtract a starting time."


def infer(
    name: str,
    column: Column,
    *,
    categorical: bool,
    min_level_size: int,
    counts: NDArray[np.int32] | None = None,
) -> tuple[Feature, Column]:
    """The column's feature, and the column in the form that is now quickest to encode."""
    if isinstance(column, Objects) and not column.declared:
        plain = column.plain()
        column = plain if plain and (isinstance(plain, Coded) or not categorical) else column
    if not categorical:
        if isinstance(column, Numbers):
            check_numbers(name, column.present())
            return Feature(name, "boolean" if column.values.dtype == bool else "number"), column
        if isinstance(column, Times):
            return _times_feature(name, column), column
        if isinstance(column, Objects) and (feature := _objects_feature(name, column.values)):
            return feature, column
    coded = column.coded(name)
    if not (categorical or coded.declared or coded.ordered):
        reading = read_column(coded)
        if isinstance(reading, Parsed) and (feature := _objects_feature(name, reading.values)):
            return replace(feature, spelling=reading.spelling), Coded(coded.codes, reading.values)
        if isinstance(column, Objects):
            _check_families(name, _examples(coded.labels))
    if coded.ordered:
        levels = _declared_levels(name, coded)
    else:
        levels = _levels(name, coded.labels, coded.counts(counts), min_level_size)
    if len(levels) > MAX_LEVELS:
        raise ValueError(
            f"Column {name!r} has {len(levels):,} categories, and the limit is {MAX_LEVELS:,}. "
            "Drop the column, group its categories or raise min_level_size."
        )
    return Feature(name, "ordered" if coded.ordered else "category", tuple(levels)), coded


def may_be_rounded(values: NDArray[Any]) -> bool:
    """Whether float64 may round some of the values."""
    if values.dtype.kind == "f":
        return values.dtype.itemsize > 8
    if values.dtype.kind not in "iu" or values.dtype.itemsize < 8 or not values.size:
        return False
    low, high = extremes(values)
    return max(-low, high) > LARGEST_EXACT_INTEGER


def check_numbers(name: str, values: NDArray[Any]) -> None:
    """Refuse distinct numbers that are one float64."""
    if may_be_rounded(values):
        ascending = np.unique(values)
        _check_neighbours(name, ascending, ascending.astype(np.float64), _NUMBERS_REMEDY)


def _check_times(name: str, values: NDArray[Any]) -> None:
    """Refuse distinct times that are one float64, such as timestamps a few nanoseconds apart."""
    present = values[~np.isnat(values)]
    whole = present.astype(f"{values.dtype.kind}8[us]")
    if may_be_rounded(whole.view(np.int64)) or (whole != present).any():
        ascending = np.unique(present)
        _check_neighbours(name, ascending, microseconds(ascending), _TIMES_REMEDY)


def _check_neighbours(
    name: str, ascending: NDArray[Any], rounded: NDArray[Any], remedy: str
) -> None:
    merged = np.flatnonzero(rounded[:-1] == rounded[1:])
    if merged.size:
        low, high = ascending[merged[0] : merged[0] + 2]
        raise ValueError(
            f"Column {name!r} has the values {low!s} and {high!s}, which float64 cannot tell "
            f"apart. {remedy}"
        )


def _times_feature(name: str, column: Times) -> Feature:
    values = column.values
    _check_times(name, values)
    if values.dtype.kind == "m":
        return Feature(name, "duration")
    if column.timezone is None and ((values.astype("M8[D]") == values) | np.isnat(values)).all():
        return Feature(name, "date")
    return Feature(name, "datetime", timezone=column.timezone)


def _of_type(values: Sequence[Any], cls: type) -> Iterable[Any]:
    return compress(values, map(is_, map(type, values), repeat(cls)))


def _examples(values: Sequence[Any]) -> dict[type, Any]:
    """A value of each type."""
    # NaN is a float in a column of any family, so a type counts only if it has a real value.
    examples: dict[type, Any] = {}
    for cls in sorted(types_of(values, skips_nan=True), key=str):
        if family_of(cls) != "missing":
            example = next((v for v in _of_type(values, cls) if not is_missing_value(v)), None)
            if example is not None:
                examples[cls] = example
    return examples


def _check_families(name: str, examples: dict[type, Any]) -> None:
    families = {family_of(cls): example for cls, example in examples.items()}
    if "unsupported" in families:
        raise unsupported(name, families["unsupported"])
    if len(families) > 1:
        first, second, *_ = families.values()
        raise ValueError(
            f"Column {name!r} mixes types: it has {show(first)} and {show(second)}. Convert it "
            "to one type, with None for a gap, or list it in categorical_features."
        )


def _objects_feature(name: str, values: Sequence[Any]) -> Feature | None:
    """The feature of a column of Python values; None if it has text."""
    examples = _examples(values)
    families = set(map(family_of, examples))
    if "text" in families and "unsupported" not in families:
        return None
    _check_families(name, examples)
    if families & {"instant", "duration"}:
        present = [value for value in values if not is_missing_value(value)]
        # Only the time types of NumPy and pandas count nanoseconds.
        unwrapped = (getattr(value, "asm8", value) for value in present)
        if fine := [value for value in unwrapped if isinstance(value, np.generic)]:
            _check_times(name, np.array(fine))
        if "duration" in families:
            return Feature(name, "duration")
        return _instants_feature(name, present)
    if examples and examples.keys() <= {bool, np.bool_}:
        return Feature(name, "boolean")
    _check_exact_numbers(name, values, examples)
    return Feature(name)


def _check_exact_numbers(name: str, values: Sequence[Any], types: Iterable[type]) -> None:
    """Refuse distinct integers, decimals or fractions that are one float64."""
    exact: set[Any] = set()
    for cls in types:
        if issubclass(cls, int | np.integer):
            integers = list(_of_type(values, cls))
            if max(-int(min(integers)), int(max(integers))) >= LARGEST_EXACT_INTEGER:
                exact.update(map(int, integers))
        elif not issubclass(cls, float | np.generic):
            exact.update(value for value in _of_type(values, cls) if not is_missing_value(value))
    if any(type(value) is int for value in exact):  # a float beside them may be a neighbour too
        exact.update(int(v) for v in _of_type(values, float) if v.is_integer())
    # Anything larger is refused when it is encoded.
    finite = np.array(sorted(value for value in exact if abs(value) < 2**1023), dtype=object)
    _check_neighbours(name, finite, finite.astype(np.float64), _NUMBERS_REMEDY)


def _instants_feature(name: str, present: list[Any]) -> Feature:
    zoned = list(map(is_zoned, present))
    if all(zoned):
        # Not every zone has a hash.
        zones = set(map(zone_name, {id(value.tzinfo): value.tzinfo for value in present}.values()))
        return Feature(name, "datetime", timezone=zones.pop() if len(zones) == 1 else "UTC")
    if any(zoned):
        raise ValueError(
            f"Column {name!r} mixes timestamps with and without a time zone: it has "
            f"{present[zoned.index(True)]} and {present[zoned.index(False)]}. Give all a zone."
        )
    at_midnight = (value_microseconds(v) == value_microseconds(v, whole_days=True) for v in present)
    return Feature(name, "date" if all(at_midnight) else "datetime")


def _declared_levels(name: str, column: Coded) -> list[Any]:
    levels = dict.fromkeys(plain_level(name, label) for label in column.labels)
    return [level for level in levels if level is not None]


def _levels(
    name: str, labels: list[Any], counts: NDArray[np.intp], min_level_size: int
) -> list[Any]:
    """The sorted levels that have enough observations, given how many each label has."""
    if _is_distinct_text(labels):
        frequent = (counts >= max(min_level_size, 1)).nonzero()[0].tolist()
        return sorted(labels[i] for i in frequent if type(labels[i]) is str)
    n_rows: Counter[Any] = Counter()
    for label, count in zip(labels, counts.tolist(), strict=True):
        if count:
            n_rows[plain_level(name, label)] += count
    del n_rows[None]
    stored = [level for level, count in n_rows.items() if count >= min_level_size]
    families = {family_of(type(level)) for level in stored}
    if stored and len(families) < len(set(map(family_of, set(map(type, n_rows))))):
        # Prediction refuses a family that has no level, so a mixed column keeps one of each.
        for level in sorted(n_rows, key=lambda level: (-n_rows[level], _sort_key(level))):
            if family_of(type(level)) not in families:
                families.add(family_of(type(level)))
                stored.append(level)
    return sorted(stored, key=_sort_key)


def _is_distinct_text(labels: list[Any]) -> bool:
    """Whether the labels, gaps aside, are already levels."""
    types = types_of(labels, skips_nan=True) - {str, NoneType}
    others = chain.from_iterable(_of_type(labels, cls) for cls in types)
    return all(map(is_missing_value, others)) and len(set(labels)) == len(labels)


def _sort_key(level: Any) -> tuple[Family, Any]:
    family = family_of(type(level))
    return family, value_microseconds(level) if family == "instant" else level
