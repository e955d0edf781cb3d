"""A split's cut in the column's own terms."""

from bisect import bisect_left
from datetime import date, datetime, timedelta
from math import ceil, floor, ulp

import numpy as np

from .._model.schema import Feature
from .time import DAY, EPOCH, MICROSECOND, UTC_EPOCH, value_microseconds, zone_named

Time = datetime | timedelta | np.datetime64 | np.timedelta64


def decode_cut(feature: Feature, cut: float) -> float | date | Time:
    """The raw value v for which ``raw < v`` means ``encoded < cut``, to the microsecond."""
    if feature.kind == "date":
        try:
            return EPOCH.date() + timedelta(days=_first_day(cut))
        except OverflowError:  # Python's years run from 1 to 9999
            return np.datetime64(_first_day(cut), "D")
    if feature.kind in ("datetime", "duration"):
        return _decode_time(feature, _first_microsecond(cut))
    return float(cut)


def format_cut(feature: Feature, cut: float) -> str:
    """The cut as rules print it. Comparing raw values with the text gives the split's answer."""
    cut = float(cut)
    if feature.kind == "date":
        return str(np.datetime64(_first_day(cut), "D"))
    if feature.kind not in ("datetime", "duration"):
        if 1e-4 <= abs(cut) < 1e16:  # the same digits, several times as fast
            return repr(cut).removesuffix(".0")
        if cut == 0 or 1e-7 <= abs(cut) < 1e21:
            return np.format_float_positional(cut + 0.0, trim="-")  # the sum turns -0 into 0
        return repr(cut)
    if cut.is_integer():
        return str(_decode_time(feature, _first_microsecond(cut)))
    whole, nanoseconds = divmod(_first_nanosecond(cut), 1000)
    value = _decode_time(feature, whole)
    if not nanoseconds or isinstance(value, np.generic):
        return str(value)
    if isinstance(value, timedelta):
        return f"{value}{'' if value.microseconds else '.000000'}{nanoseconds:03}"
    text = value.isoformat(" ", "microseconds")
    end = text.index(".") + 7
    return f"{text[:end]}{nanoseconds:03}{text[end:]}"


def _decode_time(feature: Feature, microseconds: int) -> Time:
    try:
        elapsed = microseconds * MICROSECOND
        if feature.kind == "duration":
            return elapsed
        if feature.timezone is None:
            return EPOCH + elapsed
        return (UTC_EPOCH + elapsed).astimezone(zone_named(feature.timezone))
    except OverflowError:  # past Python's range; NumPy's types reach further, in UTC
        make = np.timedelta64 if feature.kind == "duration" else np.datetime64
        if abs(microseconds) < 2**63:
            return make(microseconds, "us")
        return make(-(-microseconds // 10**6), "s")


def _first_day(cut: float) -> int:
    return -(-ceil(cut) // DAY)


def _first_microsecond(cut: float) -> int:
    # Past 2**53, integers just below the cut round up to it.
    candidates = range(ceil(cut) - ceil(ulp(cut)), ceil(cut) + 1)
    return candidates[bisect_left(candidates, cut, key=float)]


def _first_nanosecond(cut: float) -> int:
    def encoded(ticks: int) -> float:
        return value_microseconds(np.timedelta64(ticks, "ns"))

    candidates = range(floor(cut) * 1000, ceil(cut) * 1000 + 1)
    return candidates[bisect_left(candidates, cut, key=encoded)]
