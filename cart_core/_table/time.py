"""Instants and durations as microseconds, and time zones by name."""

import re
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from typing import Any

import numpy as np
from numpy.typing import NDArray

MICROSECOND = timedelta(microseconds=1)
DAY = 86_400_000_000
EPOCH = datetime(1970, 1, 1)
UTC_EPOCH = EPOCH.replace(tzinfo=UTC)

_EPOCH_ORDINAL = EPOCH.toordinal()
_MICROSECONDS_PER_TICK = {
    "W": 7 * DAY,
    "D": DAY,
    "h": 3_600_000_000,
    "m": 60_000_000,
    "s": 1_000_000,
    "ms": 1_000,
    "us": 1,
}
_TICKS_PER_MICROSECOND = {"ns": 10**3, "ps": 10**6, "fs": 10**9, "as": 10**12}


def microseconds(values: NDArray[Any], *, whole_days: bool = False) -> NDArray[Any]:
    """Encode datetime64 or timedelta64 values, so that their unit does not change the result."""
    unit, step = np.datetime_data(values.dtype)
    if whole_days or unit in ("Y", "M", "generic"):
        unit = "D"
    if step != 1 or unit == "D" or not values.dtype.isnative:
        values = values.astype(f"{values.dtype.kind}8[{unit}]", copy=False)
    ticks = values.view(np.int64)
    encoded: NDArray[Any]
    if unit in _MICROSECONDS_PER_TICK:
        encoded = ticks * float(_MICROSECONDS_PER_TICK[unit])
    else:
        # Split in integers: nanosecond counts are too long for a float.
        per_microsecond = _TICKS_PER_MICROSECOND[unit]
        part = np.fmod(ticks, per_microsecond)
        encoded = (ticks - part) // per_microsecond + part / per_microsecond
    encoded[np.isnat(values)] = np.nan
    return encoded


def value_microseconds(value: Any, *, whole_days: bool = False) -> float:
    """Encode one date, timestamp or duration exactly as `microseconds` would."""
    if hasattr(value, "asm8"):  # pandas' subclasses hold nanoseconds
        value = value.asm8
    if isinstance(value, timedelta):
        return float(value // MICROSECOND)
    if isinstance(value, datetime) and not whole_days:
        return float((value - (UTC_EPOCH if is_zoned(value) else EPOCH)) // MICROSECOND)
    if isinstance(value, date):
        return float((value.toordinal() - _EPOCH_ORDINAL) * DAY)
    return float(microseconds(np.array([value]), whole_days=whole_days)[0])


def is_zoned(value: Any) -> bool:
    return getattr(value, "tzinfo", None) is not None


def zone_name(zone: tzinfo | str | None) -> str | None:
    """The IANA name of a zone, else its fixed offset as "+05:30", else "UTC"."""
    if zone is None or isinstance(zone, str):
        return zone
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)  # zoneinfo, pytz
    if name:
        return str(name)
    _, in_database, name = getattr(zone, "_filename", "").rpartition("zoneinfo/")  # dateutil
    if in_database:
        return str(name)
    offset = zone.utcoffset(None)
    return timezone(offset).tzname(None).removeprefix("UTC") if offset else "UTC"


def zone_named(name: str) -> tzinfo:
    """The inverse of `zone_name`. UTC, which shows the same instants, if the zone is unknown."""
    from zoneinfo import ZoneInfo

    if match := re.fullmatch(r"([+-])(\d\d):?(\d\d)", name):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3]))
        return timezone(-offset if match[1] == "-" else offset)
    try:
        return ZoneInfo(name)
    except KeyError, ValueError, OSError:
        return UTC
