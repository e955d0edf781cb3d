"""Read a survival target: for each row, a time and whether it ended in the event."""

import re
from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._support.text import count, short_repr
from .._support.warn import warn
from . import read_columns, read_vector
from .targets import check_complete, check_length, finite_numbers
from .time import DAY, microseconds, value_microseconds

_TWO_COLUMNS = "Give two columns: the time, then the event (1 or True; 0 or False if censored)."
_MAX_SHOWN = 5
#: Words in the usual names of the two columns.
_TIME_NAME = re.compile(r"time|duration|tenure|surv|follow|days|weeks|months|years|^t$", re.I)
_EVENT_NAME = re.compile(r"status|stat$|event|cens|death|dead|died|delta|observed|^e$", re.I)
_USE_SURVIVAL = "For times to an event, use CARTSurvival or ForestSurvival."


class Survival(NamedTuple):
    """Right-censored times."""

    #: Finite, and 0 or more.
    times: NDArray[np.float64]
    #: False where the row was censored: its event is only known to come later.
    events: NDArray[np.bool_]
    #: Those of the time and of the event.
    names: tuple[str, str]
    #: Whether the times were durations, which are read as days.
    in_days: bool


def read_survival(y: Any, n_rows: int | None = None, table: str = "X") -> Survival:
    """Two columns, time then event, or scikit-survival's structured array.

    The rows may all be censored: `check_events` refuses that.
    """
    (times, events), names = _two_columns(y)
    for name, column in zip(names, (times, events), strict=True):
        if n_rows is not None:
            check_length("y", column, n_rows, table)
        check_complete(f"Column {name!r} of y", column)
    if _is_swapped(times, events):
        raise ValueError(
            f"The columns of y look swapped: the first holds only {_listed(times)}, as an event "
            f"does, and the second holds {_listed(events)}. {_TWO_COLUMNS}"
        )
    numbers, in_days = read_times(f"The time in y ({names[0]!r})", times)
    return Survival(numbers, _read_events(events, names[1]), names, in_days)


def read_times(what: str, values: NDArray[Any]) -> tuple[NDArray[np.float64], bool]:
    """Times of 0 or more from an array with no gaps, and whether they were durations."""
    is_objects = values.dtype.kind == "O" and len(values) > 0
    if values.dtype.kind == "M" or (is_objects and isinstance(values[0], date | np.datetime64)):
        raise ValueError(
            f"{what} holds dates. Give the time since each row's start, such as end - start."
        )
    in_days = True
    if values.dtype.kind == "m":
        values = microseconds(values) / DAY
    elif is_objects and all(isinstance(value, timedelta | np.timedelta64) for value in values):
        values = np.array([value_microseconds(value) for value in values]) / DAY
    else:
        in_days = False
    times = finite_numbers(what, values, "Give only numbers, or only durations.")
    if n_negative := np.count_nonzero(times < 0):
        raise ValueError(
            f"{what} is negative in {count(int(n_negative), 'row')} (down to {times.min():g}). "
            "Give the time since each row's start, which is 0 or more."
        )
    return times + 0.0, in_days  # a copy, in which -0 is 0


def read_asked_times(times: Any, in_days: bool) -> NDArray[np.float64]:
    """The times at which a curve is wanted, for a model whose own times are `in_days` or not."""
    if isinstance(times, timedelta) or np.isscalar(times):
        times = [times]
    values, _ = read_vector(times, "times")
    if values.ndim != 1:
        raise ValueError(f"times has shape {values.shape}. Give a list of times, for all the rows.")
    if not len(values):
        return np.zeros(0)
    check_complete("times", values)
    numbers, are_durations = read_times("times", values)
    check_unit("times", are_durations, in_days)
    return numbers


def check_unit(what: str, are_durations: bool, in_days: bool) -> None:
    """Numbers always suit a model, but durations only if it knows the unit of its own times."""
    if are_durations and not in_days:
        raise ValueError(
            f"{what} holds durations, but the model was fitted on plain numbers. "
            "Give numbers in the unit of its training times."
        )


def refuse_structured(y: Any) -> None:
    """For the other estimators, which would only say that they cannot read its records."""
    fields = y.dtype.names if isinstance(y, np.ndarray) else None
    if fields and len(fields) == 2 and y.dtype[0].kind == "b":
        raise ValueError(f"y is a structured array of events and times. {_USE_SURVIVAL}")


def warn_if_survival(names: tuple[str, ...], y: NDArray[np.float64]) -> None:
    """For a regressor's outputs. Both the names and the values must say so."""
    for time, event in ((0, 1), (1, 0)) if len(names) == 2 else ():
        if not (_TIME_NAME.search(names[time]) and _EVENT_NAME.search(names[event])):
            continue
        times, events = y[:, time], y[:, event]
        if times.min() >= 0 and _is_event(events) and np.ptp(events) and not _is_event(times):
            warn(
                f"y looks like a time, {names[time]!r}, and whether it ended in an event, "
                f"{names[event]!r}. A regressor averages each of them apart, as if no time were "
                f"censored. {_USE_SURVIVAL} If they are two outputs, rename one."
            )


def check_events(times: NDArray[np.float64], events: NDArray[np.bool_]) -> None:
    """Refuse rows from which nothing can be learned about survival."""
    if not events.any():
        raise ValueError(
            "y has no events: every row that has weight is censored. Give some rows whose event "
            "was seen, as 1 or True in the second column."
        )
    if not times.any():
        raise ValueError("The time in y is 0 in every row that has weight. Give positive times.")


def _two_columns(y: Any) -> tuple[list[NDArray[Any]], tuple[str, str]]:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    fields = y.dtype.names if isinstance(y, np.ndarray) else None
    if fields is not None:
        # scikit-survival puts the event first, as booleans.
        fields = sorted(fields, key=lambda field: y.dtype[field].kind == "b")
        y = {field: y[field] for field in fields}
    columns, names = read_columns(y, "y")
    if len(columns) != 2:
        hint = ""
        if len(columns) > 2 == len(columns[0]):
            hint = " It has 2 rows: if those are the columns, pass np.column_stack(y)."
        elif len(columns) == 3:
            hint = " Start times and intervals are not supported."
        raise ValueError(f"y has {count(len(columns), 'column')}. {_TWO_COLUMNS}{hint}")
    if not len(columns[0]):
        raise ValueError("y has no rows. Give at least one.")
    return columns, (names[0], names[1]) if names else ("time", "event")


def _holds_only(column: NDArray[Any], first: int, second: int) -> bool:
    if column.dtype.kind == "O" and any(isinstance(value, np.timedelta64) for value in column):
        return False  # NumPy takes these for integers
    return column.dtype.kind in "biufO" and bool(((column == first) | (column == second)).all())


def _is_swapped(times: NDArray[Any], events: NDArray[Any]) -> bool:
    if times.dtype.kind == "b":
        return events.dtype.kind != "b"
    return not _is_event(events) and _is_event(times)


def _is_event(column: NDArray[Any]) -> bool:
    return _holds_only(column, 0, 1) or _holds_only(column, 1, 2)


def _read_events(column: NDArray[Any], name: str) -> NDArray[np.bool_]:
    if _holds_only(column, 0, 1):
        return np.asarray(column == 1)
    what = f"The event in y ({name!r}) holds {_listed(column)}"
    if _holds_only(column, 1, 2):
        # A guess could turn the model upside down: many tables have 1 for yes and 2 for no.
        raise ValueError(
            f"{what}, so it is not clear which is the event. If this is R's coding, with 1 for "
            f"censored and 2 for the event, give {name} == 2; or else {name} == 1."
        )
    raise ValueError(
        f"{what}, but it takes two values: 1 or True for the event, and 0 or False if censored. "
        f"Compare it with the value that means the event, as in {name} == value."
    )


def _listed(column: NDArray[Any]) -> str:
    """Its first few distinct values."""
    values = list(dict.fromkeys(map(short_repr, column[:10_000].tolist())))
    if len(values) > _MAX_SHOWN:
        return f"{', '.join(values[:_MAX_SHOWN])} and others"
    *others, last = sorted(values)
    return f"{', '.join(others)} and {last}" if others else last
