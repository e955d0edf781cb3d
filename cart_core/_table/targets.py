"""Read `y` and `sample_weight`: the one place where they are checked and become arrays."""

import math
from datetime import datetime, timezone
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core._codes import code_objects, code_small_numbers, count_codes, extremes
from .._model.model import Target
from .._support.limits import MAX_CLASSES
from .._support.text import short_repr
from . import is_missing, read_coded, read_columns, read_vector

_NUMBER_TYPES = (float, int, Real, Decimal, np.bool_)
#: Products of ratios as small as this, and of their weights, still do not underflow.
_MIN_AMOUNT_SHARE = 1e-100


def read_outputs(y: Any, n_rows: int) -> tuple[NDArray[Any], tuple[str, ...]]:
    """`y` as rows × outputs with no gaps, and a name per output."""
    values, names = read_vector(_given(y), "y")
    if values.ndim == 1:
        values = values[:, None]
    _check_outputs([values] if values.shape[1] else [], n_rows)
    return values, name_outputs(names, values.shape[1])


def _given(y: Any) -> Any:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    return y


def _check_outputs(outputs: list[NDArray[Any]], n_rows: int) -> None:
    if not outputs:
        raise ValueError("The shape of y has no columns. Give one, or a column per output.")
    for values in outputs:
        check_length("y", values, n_rows)
        check_complete("y", values)


def name_outputs(names: tuple[str, ...] | None, n_outputs: int) -> tuple[str, ...]:
    """The given names, or else y, or y0, y1, ..."""
    if names:
        return tuple(names)
    return ("y",) if n_outputs == 1 else tuple(f"y{i}" for i in range(n_outputs))


def order_of_outputs(names: tuple[str, ...] | None, known: tuple[str, ...]) -> list[int] | None:
    """Where each of a model's outputs is, if `names` are its own in another order."""
    if names and names != known and sorted(set(names)) == sorted(known):
        return [names.index(name) for name in known]
    return None


def read_classes(y: Any, n_rows: int) -> tuple[Target, NDArray[np.int32]]:
    """The sorted classes of each output, and each row's position among them."""
    if (coded := read_coded(y)) and len(coded[1]) == n_rows > 0:
        labels, of_row, names = coded
        is_used = count_codes(of_row, len(labels)) > 0
        if labels.dtype.kind != "c" and not is_missing(labels[is_used]).any():
            of_label = np.zeros((len(labels), 1), np.int32)
            classes, of_label[is_used] = _find_classes([labels[is_used]])
            return Target(name_outputs(names, 1), classes), of_label.take(of_row, axis=0)
    columns, names = read_columns(_given(y), "y")
    _check_outputs(columns, n_rows)
    classes, codes = _find_classes(columns)
    return Target(name_outputs(names, len(columns)), classes), codes


def _find_classes(
    columns: list[NDArray[Any]],
) -> tuple[tuple[NDArray[Any], ...], NDArray[np.int32]]:
    codes = np.empty((len(columns[0]), len(columns)), np.int32)
    all_classes = []
    for output, column in enumerate(columns):
        classes, codes[:, output] = factorize("y", column)
        check_classes(classes)
        classes.setflags(write=False)
        all_classes.append(classes)
    return tuple(all_classes), codes


def read_numbers(y: Any, n_rows: int) -> tuple[Target, NDArray[np.float64]]:
    """A regression target, as finite floats."""
    values, names = read_outputs(y, n_rows)
    remedy = "Give numbers, or use a classifier to predict classes."
    return Target(names), finite_numbers("y", values, remedy)


def read_column(what: str, values: Any, n_rows: int, table: str = "X") -> NDArray[Any]:
    """One value per row, with no gaps."""
    column, _ = read_vector(values, what, zoned=False)
    if column.ndim == 2 and column.shape[1] == 1:
        column = column[:, 0]
    if column.ndim != 1:
        raise ValueError(f"{what} has shape {column.shape}. Give one value for each row.")
    check_length(what, column, n_rows, table)
    check_complete(what, column)
    return column


#: Weights keep the user's unit up to this power of two, which leaves room for their sum.
MAX_EXPONENT = 960


def read_weights(sample_weight: Any, n_rows: int) -> NDArray[np.float64] | None:
    """Weights of 0 or more, not all zero, with a finite sum. May be the caller's own array."""
    if sample_weight is None:
        return None
    weights = read_raw_weights(sample_weight, n_rows)
    if not weights.any():
        raise ValueError("sample_weight is zero in every row. Give some row a positive weight.")
    return within_range(weights, MAX_EXPONENT)


def read_raw_weights(sample_weight: Any, n_rows: int, table: str = "X") -> NDArray[np.float64]:
    """Finite weights of 0 or more, in the caller's unit."""
    return read_amounts("sample_weight", sample_weight, n_rows, table, "weights")


def read_amounts(
    what: str, values: Any, n_rows: int, table: str = "X", noun: str = "numbers"
) -> NDArray[np.float64]:
    """A finite number of 0 or more for each row, or one for all of them."""
    if isinstance(values, Real):
        values = np.full(n_rows, values)
    column = read_column(what, values, n_rows, table)
    amounts = finite_numbers(what, column, "Give numbers of 0 or more.")
    if extremes(amounts)[0] < 0:
        raise ValueError(
            f"{what} is negative in {_rows(np.count_nonzero(amounts < 0))} "
            f"(down to {amounts.min()}). Give {noun} of 0 or more."
        )
    return amounts


def within_range(weights: NDArray[np.float64], max_exponent: int = 200) -> NDArray[np.float64]:
    """Rescale extreme weights, exactly, so that their sums and products stay finite."""
    _, exponent = math.frexp(extremes(weights)[1])
    return weights if abs(exponent) <= max_exponent else np.ldexp(weights, -exponent)


def check_counts(y: NDArray[np.float64]) -> None:
    """Poisson deviance is defined only for counts or rates with a positive mean."""
    if y.min() < 0:
        raise ValueError(
            f"criterion='poisson' needs y of 0 or more, but y is negative in "
            f"{_rows(np.count_nonzero((y < 0).any(axis=1)))} (down to {y.min()}). "
            "Use criterion='squared_error'."
        )
    if not y.any(axis=0).all():
        raise ValueError(
            "criterion='poisson' needs a positive sum of y, but y is 0 in every row that has "
            "weight. Use criterion='squared_error'."
        )


def check_amounts(y: NDArray[np.float64]) -> None:
    """Gamma deviance is defined only for positive amounts."""
    if y.shape[1] > 1:
        raise ValueError(
            f"criterion='gamma' takes one output, but y has {y.shape[1]}. Fit a model for each."
        )
    low, high = extremes(y)
    if low <= 0:
        raise ValueError(
            f"criterion='gamma' needs y above 0, but y is 0 or less in "
            f"{_rows(np.count_nonzero(y <= 0))} (down to {low}). Fit on the other rows, or use "
            "criterion='poisson', which takes zeros."
        )
    if low < high * _MIN_AMOUNT_SHARE:
        raise ValueError(
            f"criterion='gamma' needs the smallest y to be at least {_MIN_AMOUNT_SHARE:g} of the "
            f"largest, but y runs from {low} to {high}. Drop or correct the extreme rows."
        )


def factorize(what: str, column: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The sorted distinct values, and each row's position among them."""
    if column.dtype.kind == "O":
        return _factorize_objects(what, column.tolist())
    if column.dtype.kind in "biu" and (coded := code_small_numbers(column, 1024)):
        return np.array(coded[1], column.dtype), coded[0]
    ascending = np.sort(column)
    is_first = np.ones(len(column), bool)
    is_first[1:] = ascending[1:] != ascending[:-1]
    distinct = ascending[is_first]
    return distinct, distinct.searchsorted(column)


def _factorize_objects(what: str, values: list[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    # Hashing first leaves only the distinct values to be compared in Python.
    try:
        first_codes, labels = code_objects(values)
        if any(_unambiguous(label) is not label for label in labels if type(label) is not str):
            first_codes, labels = code_objects(map(_unambiguous, values))
        distinct = sorted(labels)
    except TypeError:
        types = " and ".join(sorted({type(value).__name__ for value in values}))
        raise ValueError(
            f"Unknown label type: {what} holds {types} values, which cannot be sorted as labels. "
            "Give only text, or only numbers."
        ) from None
    position = {value: i for i, value in enumerate(distinct)}
    codes = np.array([position[label] for label in labels], np.int32).take(first_codes)
    if all(isinstance(value, (int, float, np.number, np.bool_)) for value in distinct):
        numbers = np.array(distinct)
        exact = [int(value) if isinstance(value, np.integer) else value for value in distinct]
        if numbers.tolist() == exact:  # else NumPy rounded large integers
            return numbers, codes
    return np.fromiter(distinct, object, len(distinct)), codes


def _unambiguous(label: Any) -> Any:
    """Give a fixed offset to a time that clocks show twice: Python takes the two for one."""
    if not isinstance(label, datetime) or label.tzinfo is None:
        return label
    offset = label.utcoffset()
    if offset is None or offset == label.replace(fold=1 - label.fold).utcoffset():
        return label
    return label.astimezone(timezone(offset))


def check_classes(classes: NDArray[Any], what: str = "y") -> None:
    if classes.dtype.kind == "f":
        is_label = np.isfinite(classes) & (classes == np.floor(classes))
        if not is_label.all():
            raise ValueError(
                f"Unknown label type: continuous. {what} holds {classes[~is_label][0]}, but "
                "classes are whole numbers or text. Use a regressor, or turn the values into text."
            )
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"{what} has {len(classes):,} classes, and the limit is {MAX_CLASSES:,}. "
            "Merge the rare ones, or use a regressor if y is a quantity."
        )


def finite_numbers(what: str, values: NDArray[Any], remedy: str) -> NDArray[np.float64]:
    if values.dtype.kind not in "biuf":
        for value in values.flat:
            if not isinstance(value, _NUMBER_TYPES) or isinstance(value, np.timedelta64):
                shown = short_repr(str(value) if isinstance(value, str) else value)
                raise ValueError(f"{what} holds {shown}, which is not a number. {remedy}")
    too_large = "infinity or a value too large for float64"
    try:
        numbers = values.astype(np.float64, "C", subok=False, copy=not values.flags.aligned)
    except OverflowError:
        raise ValueError(f"{what} holds {too_large}. Rescale it.") from None
    low, high = extremes(numbers)
    if not (low > -math.inf and high < math.inf):
        n_infinite = _count_rows(~np.isfinite(numbers))
        raise ValueError(f"{what} holds {too_large} in {_rows(n_infinite)}. Drop or correct them.")
    return numbers


def check_length(what: str, values: NDArray[Any], n_rows: int, table: str = "X") -> None:
    if len(values) != n_rows:
        raise ValueError(
            f"{table} has {_rows(n_rows)} but {what} has {len(values)}. "
            f"Give one for each row of {table}."
        )


def check_complete(what: str, values: NDArray[Any]) -> None:
    kind = values.dtype.kind
    if kind in "biuUS" or (kind == "f" and not math.isnan(extremes(values)[0])):
        return
    missing = is_missing(values)
    if missing.any():
        raise ValueError(
            f"{what} is missing (None, NaN or null) in {_rows(_count_rows(missing))} of "
            f"{len(values)}. Drop such rows, or fill them in."
        )


def _count_rows(flags: NDArray[np.bool_]) -> int:
    return int(flags.reshape(len(flags), -1).any(axis=1).sum())


def _rows(count: int | np.integer[Any]) -> str:
    return "1 row" if count == 1 else f"{count} rows"
