"""Apply a schema: match a table's columns to the features and turn them into floats."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import repeat
from types import NoneType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core._codes import encode_levels, look_up_labels, narrow_integers, take_floats
from .._model.schema import LEVEL_KINDS, NUMERIC_KINDS, OTHER, Feature, Schema
from .base import Table, is_core_ready
from .column import FEW_ROWS, Coded, Column, Numbers, Objects, Plain, Times
from .encoded import Columns, Encoded
from .lost_levels import describe_unseen, warn_of_unseen_levels
from .sources.sparse import SparseTable, as_sparse
from .time import microseconds
from .values import check_time, encode_value, family_of, wrong_type

#: What the code -1 selects, at the end of a look-up table.
_GAP = np.array([np.nan], np.float32)
_PLAIN_NUMBERS = frozenset({float, int, bool, NoneType, np.float64, np.float32, np.int64})
#: Fewer rows do not repay setting up a pass over them.
_MIN_PLAIN_ROWS = 4


def encode(table: Table, schema: Schema, used: Sequence[int], *, owner: str) -> Encoded:
    """Encode the `used` features of a table for the estimator whose class is named `owner`."""
    features = schema.features
    positions = used
    if schema.named and table.names is not None and table.names != schema.names:
        positions = match_names(table.names, schema, used, owner)
    elif table.n_columns != len(features):
        raise ValueError(
            f"X has {table.n_columns} features, but {owner} is expecting {len(features)} "
            "features as input."
        )
    elif schema.all_numeric and not schema.has_gap_numbers:
        matrix = table.matrix()
        if matrix is not None:
            if is_core_ready(matrix):
                return matrix
            if table.n_rows <= FEW_ROWS:
                return matrix.astype(np.float64)
    if isinstance(table, SparseTable) and all(_is_own_encoding(features[i]) for i in used):
        return as_sparse(table.compressed("csr"))
    arrays: list[NDArray[Any] | None] = [None] * len(features)
    numbered: dict[int, NDArray[Any]] = {}
    unseen: list[str] = []
    plains = table.plain_columns(positions) if table.n_rows >= _MIN_PLAIN_ROWS else repeat(None)
    for i, position, plain in zip(used, positions, plains, strict=False):
        feature = features[i]
        column = plain if plain and _serves(feature, plain) else table.column(int(position))
        if isinstance(column, Numbers) and _has_numbered_levels(feature, table.n_rows):
            numbered[i] = _encode_numbers(column)
        else:
            arrays[i] = array = encode_column(feature, column)
            if feature.levels and table.n_rows > 1:
                unseen += describe_unseen(feature, column, array)
    if numbered:
        numbers = Columns(list(numbered.values()), table.n_rows)
        codes = _encode_numbered([features[i] for i in numbered], numbers)
        for i, array in zip(numbered, codes, strict=True):
            arrays[i] = array
            unseen += describe_unseen(features[i], Numbers(numbered[i]), array)
    if unseen:
        warn_of_unseen_levels(unseen)
    return Columns(arrays, table.n_rows)


def _serves(feature: Feature, plain: Plain) -> bool:
    """Any other feature may have to show one of the numbers in a message, as it was given."""
    return feature.kind in NUMERIC_KINDS or isinstance(plain, Coded)


def _is_own_encoding(feature: Feature) -> bool:
    return feature.kind in NUMERIC_KINDS and not feature.gap_numbers


def match_names(
    names: tuple[str, ...], schema: Schema, used: Sequence[int], owner: str
) -> list[int]:
    positions = {name: position for position, name in enumerate(names)}
    needed = [schema.names[i] for i in used]
    if not all(map(positions.__contains__, needed)):
        positions |= padded_names(names, schema.names)
    if absent := [name for name in needed if name not in positions]:
        raise ValueError(
            f"X lacks the column{'s' * (len(absent) > 1)} {', '.join(map(repr, absent))}, which "
            f"{owner} uses. Columns are matched by name; fill one with None if it is unknown."
        )
    return [positions[name] for name in needed]


@lru_cache(maxsize=16)  # rows that are scored one by one have the same keys
def padded_names(given: tuple[str, ...], known: tuple[str, ...]) -> dict[str, int]:
    """Where `given` has each absent known name, but for the spaces that a header with ", " leaves.

    A name that could be either of two is not found.
    """
    spare = defaultdict(list)
    taken, present = set(known), set(given)
    for position, name in enumerate(given):
        if name not in taken:
            spare[name.strip(" ")].append(position)
    absent = {name: name.strip(" ") for name in known if name not in present}
    n_claims = Counter(absent.values())
    return {
        name: spare[bare][0]
        for name, bare in absent.items()
        if len(spare[bare]) == n_claims[bare] == 1
    }


def encode_column(feature: Feature, column: Column) -> NDArray[Any]:
    """Encode a column as a float32 or float64 array that the core can read."""
    if isinstance(column, Objects):
        plain = column.plain() if len(column.source) > FEW_ROWS else None
        if not (plain and _serves(feature, plain)):
            return _encode_objects(feature, column.values)
        column = plain
    if isinstance(column, Coded) or feature.kind in LEVEL_KINDS:
        return _encode_coded(feature, column.coded(feature.name))
    if isinstance(column, Times):
        return _encode_times(feature, column)
    if feature.kind in NUMERIC_KINDS:
        numbers = _encode_numbers(column)
        if feature.spelling and feature.gap_numbers:
            return np.where(np.isin(numbers, feature.gap_numbers), np.nan, numbers)
        return numbers
    present = column.present()
    present = present[present == present]
    if present.size:
        raise wrong_type(feature, present[0].item())
    return np.full(len(column.values), np.nan)


def as_floats(values: NDArray[Any]) -> NDArray[Any]:
    """Copy numbers to float32 where that is exact and worth the check, else to float64."""
    if (narrowed := narrow_integers(values)) is not None:
        return narrowed
    kind, size = values.dtype.kind, values.dtype.itemsize
    if kind == "f":
        narrow = size <= 4
    else:
        narrow = size <= 2 or (
            values.size > FEW_ROWS and int(values.min()) >= -(2**24) and int(values.max()) <= 2**24
        )
    return values.astype(np.float32 if narrow else np.float64)


def _encode_numbers(column: Numbers) -> NDArray[Any]:
    if column.missing is None and is_core_ready(column.values):
        return column.values
    encoded = as_floats(column.values)
    if column.missing is not None:
        encoded[column.missing] = np.nan
    return encoded


def _has_numbered_levels(feature: Feature, n_rows: int) -> bool:
    """Whether the levels are small enough, for this many rows, to index an array."""
    return (
        n_rows > max(FEW_ROWS, len(feature.levels))
        and feature.level_types == {int}
        and 0 <= min(feature.levels) <= max(feature.levels) < n_rows
    )


def _encode_numbered(features: Sequence[Feature], numbers: Columns) -> NDArray[np.float32]:
    starts = np.cumsum([0, *(max(feature.levels) + 1 for feature in features)], dtype=np.intp)
    codes = np.full(starts[-1], OTHER, np.float32)
    for start, feature in zip(starts, features, strict=False):
        codes[start:][list(feature.levels)] = np.arange(len(feature.levels)) + OTHER + 1
    return encode_levels(numbers, codes, starts)


def _encode_times(feature: Feature, column: Times) -> NDArray[Any]:
    values = column.values
    gaps = np.isnat(values)
    if gaps.all():
        return np.full(len(values), np.nan)
    example = values[gaps.argmin()]
    if feature.kind in NUMERIC_KINDS:
        raise wrong_type(feature, example)
    check_time(feature, family_of(type(example)), column.timezone is not None, example)
    return microseconds(values, whole_days=feature.kind == "date")


def _encode_coded(feature: Feature, column: Coded) -> NDArray[Any]:
    if len(column.codes) <= max(FEW_ROWS, len(column.labels) // 4):
        return _encode_objects(feature, column.objects().values)
    try:
        by_code = _encode_objects(feature, column.labels)
    except TypeError, ValueError:
        # A label that no row has may be of any type.
        labels = zip(column.labels, column.counts().tolist(), strict=True)
        by_code = _encode_objects(feature, [label if n else None for label, n in labels])
    by_code = np.concatenate((by_code, _GAP))
    is_narrow = by_code.dtype == np.float32
    return take_floats(by_code, column.codes) if is_narrow else by_code.take(column.codes)


def _encode_objects(feature: Feature, values: Sequence[Any]) -> NDArray[Any]:
    has_levels = feature.kind in LEVEL_KINDS
    try:
        if has_levels:
            return _look_up_levels(feature, values)
        if _is_own_encoding(feature) and _PLAIN_NUMBERS.issuperset(map(type, values)):
            return np.array(values, np.float64)
    except TypeError, OverflowError:
        pass  # `encode_value` names the culprit
    dtype = np.float32 if has_levels else np.float64
    return np.fromiter(map(partial(encode_value, feature), values), dtype, len(values))


def _look_up_levels(feature: Feature, values: Sequence[Any]) -> NDArray[np.float32]:
    takes_text = str in feature.level_types or not feature.levels
    codes, rows = look_up_labels(feature.codes, values, takes_text)
    if rows:
        rest = list(map(values.__getitem__, rows))
        special = {value: encode_value(feature, value) for value in dict.fromkeys(rest)}
        codes[rows] = [special.get(value, OTHER) for value in rest]
    return codes
