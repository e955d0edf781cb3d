"""A split as a person gives it, checked and encoded."""

import math
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

import numpy as np

from ..._model.schema import OTHER, Feature
from ..._model.tree import CUT, IS_MISSING, LEFT, ORDERED, RIGHT, SUBSET
from ..._support.text import label, short_repr
from ..._table import encode_value
from ..._table.encoded import stored_values
from ..training_set import TrainingSet
from .shapes import HandSplit

_SIDES = {None: None, "left": LEFT, "right": RIGHT}
#: From here on every float32 is whole, and may as well be a true value.
_FLOAT32_FRACTIONS = 2**23


def read_missing(missing: Any) -> int | None:
    if missing is not None and missing not in ("left", "right"):
        raise ValueError(f"missing must be 'left', 'right' or 'apart', not {short_repr(missing)}.")
    return _SIDES[missing]


def read_split(
    data: TrainingSet, feature: int, cut: Any, levels: Any, missing: Any, listed_side: int = LEFT
) -> HandSplit:
    """`levels` go to the `listed_side`, and all other levels, even new ones, to the other."""
    column = data.schema.features[feature]
    side = None if missing == "apart" else read_missing(missing)
    if (cut is not None) + (levels is not None) + (missing == "apart") != 1:
        raise ValueError("Give just one of a cut, levels and missing='apart'.")
    if missing == "apart":
        return HandSplit(feature, IS_MISSING)
    if column.kind == "category":
        if levels is None:
            raise ValueError(f"Column {column.name!r} has categories. Give levels, and no cut.")
        listed = _codes(column, levels)
        sides = (listed_side ^ (code not in listed) for code in range(len(column.levels) + 1))
        entries = tuple(2 * code + each for code, each in enumerate(sides))
        return HandSplit(feature, SUBSET, levels=entries, missing_side=side)
    at = read_cut(data, feature, cut) if levels is None else _cut_after(column, levels, listed_side)
    return HandSplit(feature, ORDERED if column.kind == "ordered" else CUT, at, missing_side=side)


def read_cut(data: TrainingSet, feature: int, cut: Any) -> float:
    """The encoded value from which rows go right."""
    column = data.schema.features[feature]
    at = _encode_cut(column, cut)
    if column.kind == "number" and abs(at) < _FLOAT32_FRACTIONS:
        # In float32, 5.1 is 5.0999999, yet such rows must not count as below a cut at 5.1.
        single = np.float32(at)
        is_rounded_down = float(single) < at == float(str(single))
        if is_rounded_down and (stored_values(data.table, feature)[1] == single).any():
            return float(single)
    return at


def _encode_cut(column: Feature, cut: Any) -> float:
    if column.kind == "ordered":
        if (code := _codes(column, [cut]).pop()) == OTHER + 1:
            raise ValueError(
                f"A cut at {label(column.levels[0])} has an empty side: it is the lowest level of "
                f"{column.name!r}, and the levels below a cut go left."
            )
        return code
    try:
        encoded = encode_value(column, cut)
    except ValueError, TypeError:
        encoded = math.nan
    if not math.isfinite(encoded):
        kind = f"a {column.kind}" + (" with a time zone" if column.timezone else "")
        given = cut if isinstance(cut, date) else short_repr(cut)
        raise ValueError(
            f"{given} is no cut for column {column.name!r}. Give {kind}, "
            "like the column's own values."
        )
    return encoded


def _cut_after(column: Feature, levels: Any, listed_side: int) -> float:
    """Columns with an order can only be cut, and their lower values go left."""
    if column.kind == "ordered":
        listed, lowest, names = _codes(column, levels), 1, column.levels
    elif column.kind == "boolean":
        listed, lowest, names = {_encode_cut(column, x) for x in _as_list(levels)}, 0, (False, True)
    else:
        raise ValueError(f"Column {column.name!r} has no categories. Give a cut, and no levels.")
    codes = range(lowest, lowest + len(names))
    left = listed if listed_side == LEFT else set(codes) - listed
    if not 0 < len(left) < len(codes):
        raise ValueError(
            f"The split has an empty side. List some levels of {column.name!r}, not all."
        )
    if left != set(codes[: len(left)]):
        raise ValueError(
            f"Column {column.name!r} has an order, so the levels that go left must be its lowest, "
            f"from {label(names[0])} on. Give those, or a cut."
        )
    return lowest + len(left)


def _as_list(levels: Any) -> list[Any]:
    if isinstance(levels, str | bytes | Mapping) or not isinstance(levels, Iterable):
        raise ValueError(f"levels must be a list, such as [{short_repr(levels)}].")
    return list(levels)


def _codes(column: Feature, levels: Any) -> set[float]:
    codes = set()
    for level in _as_list(levels):
        try:
            code = encode_value(column, level)
        except ValueError, TypeError:
            code = OTHER
        if code != code:
            raise ValueError(
                f"{short_repr(level)} is a missing value, not a level. Use missing= for its side."
            )
        if code == OTHER:
            rare = " Rare levels count as one, unless min_level_size=1." * bool(column.pooled)
            raise ValueError(
                f"Column {column.name!r} has no level {short_repr(level)}. "
                f"Its levels are {short_repr(list(column.levels))}.{rare}"
            )
        codes.add(code)
    return codes
