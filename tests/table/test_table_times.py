"""Dates, timestamps and durations have one encoding, and cuts print as what they mean."""

from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from cart_core._model.schema import Feature, Schema
from cart_core._table import decode_cut, encode, encode_value, format_cut, learn, read

pytestmark = pytest.mark.quick

DATE, NAIVE, DURATION = (Feature("t", kind) for kind in ("date", "datetime", "duration"))
ZONED = Feature("t", "datetime", timezone="Europe/Paris")


def apply(feature, column):
    encoded = encode(read({"t": column}), Schema((feature,), True), [0], owner="Tree")
    return encoded.arrays[0].tolist()


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
@pytest.mark.parametrize("feature", [NAIVE, ZONED, DURATION])
def test_unit_and_library_do_not_matter(feature, unit):
    seconds = np.random.default_rng(0).integers(-(10**9), 4 * 10**9, 20)
    series = pd.Series(seconds.astype("m8[s]" if feature is DURATION else "M8[s]")).dt.as_unit(unit)
    if feature is ZONED:
        series = series.dt.tz_localize("UTC").dt.tz_convert(feature.timezone)
    polars = pl.from_pandas(series)
    for column in (series, list(series), polars, polars.to_list(), pa.array(series)):
        schema, encoded = learn(read({"t": column}))
        assert schema.features == (feature,)
        assert encoded.arrays[0].tolist() == (seconds * 1e6).tolist()


def test_nanoseconds_are_fractions():
    ticks = np.array([1, -1, 1500], "m8[ns]")
    for column in (ticks, list(ticks), list(pd.Series(ticks))):
        assert apply(DURATION, column) == [0.001, -0.001, 1.5]


def test_midnights_are_dates_and_later_times_are_floored():
    assert learn(read({"t": pd.to_datetime(["2027-01-01", None])}))[0].features == (DATE,)
    days = ["2027-01-01", "1960-05-05"]
    late = np.array([f"{day}T23:59:59.999999999" for day in days], "M8[ns]")
    for column in (late, list(late), list(pd.Series(late)), late.astype("M8[us]").tolist()):
        assert apply(DATE, column) == apply(DATE, list(map(date.fromisoformat, days)))


@pytest.mark.parametrize("container", [list, pd.Series, pl.Series])
@pytest.mark.parametrize(("feature", "zone"), [(NAIVE, UTC), (DATE, UTC), (ZONED, None)])
def test_naive_and_zoned_do_not_mix(feature, zone, container):
    with pytest.raises(ValueError, match=r"Column 't'.*time zone"):
        apply(feature, container([datetime(2027, 1, 1, 12, tzinfo=zone)]))


@pytest.mark.parametrize("zone", [UTC, ZoneInfo("Asia/Tokyo"), timezone(-timedelta(minutes=210))])
def test_cuts_are_shown_in_the_column_zone(zone):
    instant = datetime(2027, 1, 1, tzinfo=zone)
    (feature,) = learn(read({"t": [instant]}))[0].features
    assert format_cut(feature, encode_value(feature, instant)) == str(instant)


@pytest.mark.parametrize("feature", [DATE, NAIVE, ZONED, DURATION])
def test_a_decoded_cut_is_the_first_value_not_below_it(feature):
    step = timedelta(days=1) if feature is DATE else timedelta(microseconds=1)
    for cut in [0.0, 0.5, -0.5, 864e8, *np.random.default_rng(0).uniform(-1e15, 3e16, 50)]:
        value = decode_cut(feature, cut)
        assert encode_value(feature, value - step) < cut <= encode_value(feature, value)


@pytest.mark.parametrize(
    ("feature", "cut", "text"),
    [
        (Feature("x"), 1800000005.0, "1800000005"),
        (Feature("x"), 0.000015, "0.000015"),
        (Feature("x"), 1.35e308, "1.35e+308"),
        (DATE, 432e8, "1970-01-02"),
        (NAIVE, 0.5, "1970-01-01 00:00:00.000000500"),
        (DURATION, 90e6, "0:01:30"),
        (DURATION, 0.0025, "0:00:00.000000003"),
    ],
)
def test_cuts_print_exactly(feature, cut, text):
    assert format_cut(feature, cut) == text
