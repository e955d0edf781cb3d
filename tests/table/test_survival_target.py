"""Reading times and events."""

from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from cart_core._table.survival import check_events, read_survival

pytestmark = pytest.mark.quick

TIMES, EVENTS = [5.0, 0.0, 2.5, 9.0], [True, False, True, False]
NAMED = {"days": TIMES, "died": EVENTS}
DURATIONS = [timedelta(days=time) for time in TIMES]


def structured(*fields):
    return np.rec.fromarrays([NAMED[name] for name, _ in fields], dtype=list(fields))


@pytest.mark.parametrize(
    "y",
    [
        NAMED,
        pd.DataFrame(NAMED),
        pd.DataFrame(NAMED).astype({"died": "Int64"}),
        pd.DataFrame(NAMED).astype({"died": "category"}),
        pl.DataFrame(NAMED),
        pa.table(NAMED),
        structured(("died", "?"), ("days", "f8")),
        np.asarray(structured(("died", "?"), ("days", "f4"))),
        structured(("days", "f8"), ("died", "?")),
        structured(("days", "f8"), ("died", "i4")),
    ],
)
def test_named_forms(y):
    times, events, names, in_days = read_survival(y, 4)
    assert (times.tolist(), events.tolist()) == (TIMES, EVENTS)
    assert names == ("days", "died") and not in_days


@pytest.mark.parametrize(
    ("y", "in_days"),
    [
        (np.column_stack([TIMES, EVENTS]), False),
        (pd.DataFrame(NAMED).to_numpy(), False),
        (list(zip(TIMES, EVENTS, strict=True)), False),
        (list(zip(DURATIONS, EVENTS, strict=True)), True),
        (pd.DataFrame({"time": DURATIONS, "event": EVENTS}), True),
        (pd.DataFrame({"time": DURATIONS, "event": EVENTS}).to_numpy(), True),
        (pl.DataFrame({"time": DURATIONS, "event": EVENTS}), True),
        ({"time": np.array(DURATIONS, "m8[h]"), "event": EVENTS}, True),
    ],
)
def test_other_forms(y, in_days):
    found = read_survival(y)
    assert (found.times.tolist(), found.events.tolist()) == (TIMES, EVENTS)
    assert found.names == ("time", "event") and found.in_days == in_days


@pytest.mark.parametrize(
    ("times", "events", "cause"),
    [
        ([5, -1, 2, 9], EVENTS, "negative in 1 row"),
        ([-day for day in DURATIONS], EVENTS, "negative in 3 rows"),
        ([5, np.inf, 2, 9], EVENTS, "infinity"),
        ([5, None, 2, 9], EVENTS, "'t' of y is missing"),
        (TIMES, [1, 0, np.nan, 1], "'e' of y is missing"),
        (["5", "soon", "2", "9"], EVENTS, "not a number"),
        (np.array(["2020-01-01"] * 4, "M8[D]"), EVENTS, "holds dates"),
        (TIMES, [0, 1, 2, 1], "holds 0, 1 and 2, but it takes two values"),
        (TIMES, [0, 2, 2, 0], "takes two values"),
        (TIMES, [-1, 1, 1, -1], "takes two values"),
        (TIMES, ["dead", "alive"] * 2, "holds 'alive' and 'dead'"),
        (TIMES, [1, 2, 2, 1], "R's coding.*give e == 2"),
        (TIMES, [2, 2, 2, 2], "R's coding"),
        (EVENTS, TIMES, "swapped"),
        (EVENTS, [1, 0, 1, 1], "swapped"),
        ([1, 0, 1, 0], DURATIONS, "swapped"),
        ([1, 2, 1, 2], TIMES, "swapped"),
        (TIMES[:3], EVENTS[:3], "X has 4 rows but y has 3"),
    ],
)
def test_bad_columns_are_refused_with_the_cause(times, events, cause):
    with pytest.raises(ValueError, match=cause):
        read_survival({"t": times, "e": events}, 4)


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (None, "requires y"),
        (TIMES, "y has 1 column"),
        ((TIMES, EVENTS), "column_stack"),
        (np.ones((4, 3)), "Start times"),
        (np.ones((0, 2)), "no rows"),
    ],
)
def test_bad_shapes_are_refused_with_the_cause(y, cause):
    with pytest.raises(ValueError, match=cause):
        read_survival(y)


@pytest.mark.parametrize(
    ("y", "cause"), [([[3, 0], [4, 0]], "no events"), ([[0, 1], [0, 0]], "0 in every row")]
)
def test_rows_that_teach_nothing_are_refused(y, cause):
    with pytest.raises(ValueError, match=cause):
        check_events(*read_survival(y)[:2])
