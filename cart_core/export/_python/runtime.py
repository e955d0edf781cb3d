"""The code of every exported Python module, which is copied from below this docstring.

It may import only the standard library, so it restates `encode_value`; tests hold the two together.
The import of `spelling` is replaced by that module's code.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta, timezone
from enum import Enum
from keyword import iskeyword
from math import inf, nan
from numbers import Complex, Integral, Number, Real
from typing import Any

from ..._support.spelling import Spelling, read_text

#: The training table's column names.
FEATURES: Any = ()
# Empty if that table had no names, so that FEATURES is x0, x1, ...
_NAMED: Any = ()
#: The name of each output, and its classes.
OUTPUTS: Any = ()
CLASSES: Any = ()
# (position in FEATURES, kind, whether a primary split reads it, its Spelling's fields, and either
# the code of each level or the numbers that mean a gap). A level's code is None if it means one.
_INPUTS: Any = ()
# An inner node is (tests, fallback side, left, right); a leaf, (None, predictions, probabilities).
# A test is (input, cut, the side below it, sides by code, the side of other codes, of a gap).
_NODES: Any = ()
# In a forest, where each tree starts. Its children count from there, and its leaves are
# (None, (), each output's probabilities or value).
_ROOTS: Any = ()
# In a survival tree, (leaf, its median time).
_MEDIANS: Any = ()

_OTHER = 0
_TIE_FACTOR = 1 + 1e-11
_DAY = 86_400_000_000
_MICROSECOND = timedelta(microseconds=1)
_EPOCH = datetime(1970, 1, 1)
_UTC_EPOCH = _EPOCH.replace(tzinfo=timezone(timedelta()))
_GAPS = ("NoneType", "NAType", "NaTType", "MaskedConstant")
_EXPECTED = {
    "number": "numbers",
    "boolean": "booleans",
    "date": "dates",
    "datetime": "timestamps without a time zone",
    "zoned": "timestamps with a time zone",
    "duration": "durations",
}


def predict(row: Any) -> Any:
    """Return the class or value for a dict of raw values; a list if there are several outputs."""
    if _ROOTS:
        classes = [CLASSES] if len(OUTPUTS) == 1 else CLASSES
        predictions = [
            classes[i][_likeliest(means)] if CLASSES else means[0]
            for i, means in enumerate(_means(row))
        ]
    else:
        predictions = _NODES[apply(row)][1]
    return predictions[0] if len(OUTPUTS) == 1 else list(predictions)


def predict_proba(row: Any) -> Any:
    """Return the probabilities in the order of CLASSES; a list of lists for several outputs."""
    if not CLASSES:
        raise TypeError("A regression model has no probabilities.")
    shares = _means(row) if _ROOTS else [list(output) for output in _NODES[apply(row)][2]]
    return shares[0] if len(OUTPUTS) == 1 else shares


def predict_median(row: Any) -> Any:
    """Return a survival tree's median time; infinity if it is not reached."""
    if not _MEDIANS:
        raise TypeError("Only a single survival tree has a median for each leaf.")
    return _MEDIANS[bisect_left(_MEDIANS, (apply(row),))][1]


def apply(row: Any) -> Any:
    """Return the id of the leaf that a row reaches; for a forest, a list with one for each tree."""
    values = _encode_row(row)
    return [_walk(root, values) for root in _ROOTS] if _ROOTS else _walk(0, values)


def _means(row: Any) -> list[list[float]]:
    leaves = [_NODES[root + at][2] for root, at in zip(_ROOTS, apply(row), strict=True)]
    sums = [[0.0] * len(output) for output in leaves[0]]
    for leaf in leaves:  # sum() rounds differently from Python 3.12 on
        for totals, output in zip(sums, leaf, strict=True):
            for i, value in enumerate(output):
                totals[i] += value
    return [[total / len(leaves) for total in totals] for totals in sums]


def _likeliest(shares: list[float]) -> int:
    """The first class wins a tie, and differences that rounding could make are ties."""
    limit = (1 - max(shares)) * _TIE_FACTOR
    return next((i for i, share in enumerate(shares) if 1 - share <= limit), 0)


def _walk(root: int, values: list[float | None]) -> int:
    at = 0
    while (node := _NODES[root + at])[0]:
        tests, side, left, right = node
        for position, cut, below, sides, rest, gap in tests:
            x = values[position]
            if x is None:
                raise _lacking(_INPUTS[position][0])
            if x != x:
                given = gap
            elif sides is not None and (cut is None or x == _OTHER):
                given = sides.get(x, rest)
            else:
                given = below if x < cut else 1 - below
            if given is not None:
                side = given
                break
        at = right if side else left
    return at


def _encode_row(row: Any) -> list[float | None]:
    """A float for each input, or None for a surrogate's column that the row lacks."""
    if not isinstance(row, Mapping):
        row = _as_dict(row)
    values: list[float | None] = []
    for feature, kind, is_primary, spelling, known in _INPUTS:
        name = FEATURES[feature]
        if name not in row:  # a label that is not text is known by its text
            row = {str(key): value for key, value in row.items()}
            row.update(_padded(row, name))
        if name in row:
            values.append(_encode(name, kind, spelling, known, row[name]))
        elif is_primary:
            raise _lacking(feature)
        else:
            values.append(None)
    return values


def _as_dict(row: Any) -> dict[str, Any]:
    """A row goes by the names that it carries, if it and the training table both have some."""
    names = _names_of(row) if _NAMED else None
    if names is None:
        if isinstance(row, str | bytes) or not hasattr(row, "__len__") or len(row) != len(FEATURES):
            raise ValueError(f"Expected a dict, or a list of {len(FEATURES)} values: got {row!r}.")
        names = list(FEATURES)
    elif len(set(names)) < len(names):
        raise ValueError(f"The row has two columns of one name: {names}.")
    elif hasattr(type(row), "_fields"):
        # A named tuple replaces a name such as "unit price" with its position. One can be restored.
        lost = [i for i, name in enumerate(names) if name == f"_{i}"]
        names = [None if i in lost else name for i, name in enumerate(names)]
        absent = list(set(FEATURES).difference(names))
        if len(lost) == len(absent) == 1 and (
            not absent[0].isidentifier() or iskeyword(absent[0]) or absent[0].startswith("_")
        ):
            names[lost[0]] = absent[0]
    if hasattr(row, "keys") and not (isinstance(row, Sequence) or hasattr(row, "__array__")):
        row = dict(row).values()
    return dict(zip(names, row, strict=True))


def _names_of(row: Any) -> list[Any] | None:
    cls = type(row)
    if hasattr(cls, "_fields"):
        labels = list(row._fields)
    elif hasattr(cls, "keys"):
        labels = list(row.keys())
    elif hasattr(cls, "asDict"):  # Spark
        labels = list(getattr(row, "__fields__", ()))
    else:
        labels = list(getattr(getattr(row, "dtype", None), "names", None) or ())
    # pandas' default labels are no names.
    return None if labels == list(range(len(labels))) else list(map(str, labels))


def _padded(row: dict[str, Any], name: str) -> dict[str, Any]:
    """The column, if the row has it but for the spaces that a header with ", " leaves."""
    bare = name.strip(" ")
    keys = [key for key in row if key.strip(" ") == bare and key not in FEATURES]
    absent = keys and [key for key in FEATURES if key.strip(" ") == bare and key not in row]
    return {name: row[keys[0]]} if len(keys) == 1 and absent == [name] else {}


def _lacking(feature: int) -> ValueError:
    return ValueError(f"The row lacks the column {FEATURES[feature]!r}. Use None if it is unknown.")


def _encode(name: str, kind: Any, spelling: Any, known: Any, given: Any) -> float:
    """`kind` is a key of _EXPECTED or, for a column of levels, the sorts of those levels."""
    has_levels, value = isinstance(kind, tuple), given
    if isinstance(value, str) and not isinstance(value, Enum):
        value = _read(value, kind, spelling, known)
    while has_levels and isinstance(value, Enum):
        value = value.value
    sort = _sort_of(value)
    if sort is None:
        error = ValueError if isinstance(value, Complex) else TypeError
        raise error(f"Column {name!r} has the value {value!r}: not text, a number or a date.")
    # A decimal's signalling NaN refuses even to be compared.
    if sort == "gap" or (hasattr(value, "is_snan") and value.is_snan()) or value != value:
        return nan
    if has_levels:
        level = _level(sort, value)
        if level in known or not kind or sort in kind:
            is_padded = sort == "text" and level not in known
            code = known.get(level.strip(" ") if is_padded else level, _OTHER)
            return nan if code is None else float(code)
    elif sort == "number" and kind in ("number", "boolean"):
        try:
            return nan if float(value) in known else float(value)
        except OverflowError:
            raise ValueError(f"Column {name!r} has a number too large for float64.") from None
    elif sort == kind == "duration" or (
        sort == "instant" and kind in (("zoned",) if _is_zoned(value) else ("date", "datetime"))
    ):
        return _microseconds(value, whole_days=kind == "date")
    expected = f"{' and '.join(kind)} categories" if has_levels else _EXPECTED[kind]
    raise ValueError(
        f"Column {name!r} was fitted on {expected}, but has the value {given!r} "
        f"({type(given).__name__}). Convert it, with None for a gap."
    )


def _read(text: str, kind: Any, spelling: Any, known: Any) -> Any:
    """The value that a text spells, or else the text."""
    if kind == ("number",):
        kind = "boolean" if all(isinstance(level, bool) for level in known) else "number"
        if kind == "number" and text.isascii() and text.strip().isdigit():
            return int(text)  # a float may round it
    value = None if isinstance(kind, tuple) else read_text(text, kind, Spelling(*spelling))
    return text if value is None else value


def _sort_of(value: Any) -> str | None:
    cls = type(value)
    if cls is float or cls is int:
        return "number"
    if isinstance(value, (str, bytes, Enum)):
        return "text"
    if cls.__name__ in _GAPS:
        return "gap"
    if isinstance(value, timedelta) or cls.__name__ == "timedelta64":
        return "duration"
    if isinstance(value, date) or cls.__name__ == "datetime64":
        return "instant"
    if isinstance(value, Number) or cls.__name__ in ("bool", "bool_"):
        return None if isinstance(value, Complex) and not isinstance(value, Real) else "number"
    if hasattr(cls, "__len__") or hasattr(cls, "as_py"):
        return None
    # Intervals, periods, UUIDs and times of day are known by their text.
    return "text" if any("__str__" in vars(base) for base in cls.__mro__[:-1]) else None


def _level(sort: str | None, value: Any) -> Any:
    """The key that a level shares with its look-alikes, such as 1 and 1.0."""
    if sort == "text":
        return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
    if sort != "number":
        return "zoned" if _is_zoned(value) else sort, int(_microseconds(value))
    if isinstance(value, bool):
        return value
    if isinstance(value, Integral) or (abs(float(value)) < inf and value == int(value)):
        return int(value)
    return float(value)


def _is_zoned(value: Any) -> bool:
    return getattr(value, "tzinfo", None) is not None


def _microseconds(value: Any, whole_days: bool = False) -> float:
    value = getattr(value, "asm8", value)  # pandas' subclasses hold nanoseconds
    if isinstance(value, timedelta):
        return float(value // _MICROSECOND)
    if isinstance(value, datetime) and not whole_days:
        return float((value - (_UTC_EPOCH if _is_zoned(value) else _EPOCH)) // _MICROSECOND)
    if isinstance(value, date):
        return float((value.toordinal() - _EPOCH.toordinal()) * _DAY)
    # What remains is NumPy's, in any unit.
    if whole_days:
        return float(int(value.astype("M8[D]").astype("i8")) * _DAY)
    floor = value.astype(value.dtype.kind + "8[us]")
    whole = int(floor.astype("i8"))
    part = int((value - floor).astype("m8[as]").astype("i8"))
    if whole < 0 and part:
        whole, part = whole + 1, part - 10**12
    return whole + part / 10**12
