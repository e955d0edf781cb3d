"""Labels on the user's objects are never dropped, and distinct values are never merged."""

from collections import namedtuple
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import cart_core
from cart_core import CARTClassifier
from cart_core._support.limits import MAX_LEVELS

Y = [0, 0, 1, 1]
FRAME = pd.DataFrame({"a": [1.0, 2.0, 3.0, 4.0], "b": [9.0] * 4})
NANOSECONDS = np.array([1_700_000_000 * 10**9 + i for i in range(4)], "M8[ns]")


def grown(X, y=Y, **parameters):
    return CARTClassifier(cp=None, min_samples_leaf=1, **parameters).fit(X, y)


@pytest.mark.parametrize(
    ("name", "value", "loaded"),
    [
        ("priors", pd.Series({1: 0.9, 0: 0.1}), {1: 0.9, 0: 0.1}),
        ("priors", pd.Series([0.1, 0.9]), [0.1, 0.9]),
        ("class_weight", pd.Series([1, 3]), {0: 1, 1: 3}),
        ("class_weight", [pd.Series({1: 3, 0: 1})], [{0: 1, 1: 3}]),
        ("monotonic_cst", pd.Series({"b": 0, "a": -1}), {"a": -1, "b": 0}),
        (
            "loss_matrix",
            pd.DataFrame([[0, 5], [1, 0]], index=[1, 0], columns=[1, 0]),
            {0: {0: 0, 1: 1}, 1: {0: 5, 1: 0}},
        ),
        (
            "loss_matrix",
            pd.DataFrame([[1, 0], [0, 5]], columns=[1, 0]),
            [{0: 0, 1: 1}, {0: 5, 1: 0}],
        ),
    ],
)
def test_a_pandas_parameter_keeps_its_labels_in_the_file(name, value, loaded, tmp_path):
    y = [0, 1, 0, 1]
    model = grown(FRAME, y, max_depth=1, **{name: value})
    model.save(tmp_path / "model")
    again = cart_core.load(tmp_path / "model")
    assert again.get_params()[name] == loaded
    assert str(again.fit(FRAME, y).summary()) == str(model.summary())


@pytest.mark.parametrize("name", ["priors", "class_weight", "monotonic_cst"])
def test_misspelt_labels_are_not_read_by_position(name):
    with pytest.raises(ValueError, match=f"{name}=.*typo"):
        grown(FRAME, **{name: pd.Series({"a": 1, "typo": 0})})


@pytest.mark.parametrize(
    "make_row", [namedtuple("Row", ["b", "id", "a"]), lambda **row: pd.Series(row)]
)
def test_rows_that_name_their_values_are_matched_by_name(make_row):
    rows = [make_row(b=9, id=7, a=a) for a in (1, 2, 3, 4)]
    assert grown(FRAME).predict(rows).tolist() == Y
    assert grown(rows).feature_names_in_.tolist() == ["b", "id", "a"]


def test_tuples_that_lost_a_name_are_matched_by_position():
    frame = FRAME.rename(columns={"a": "not an identifier"})
    assert grown(frame).predict(list(frame.itertuples(index=False))).tolist() == Y


def test_integer_labels_are_names_unless_they_are_the_positions():
    years = FRAME.set_axis([2019, 2020], axis=1)
    model = grown(years)
    assert model.predict(years[[2020, 2019]]).tolist() == Y
    assert model.predict(pd.DataFrame(years.to_numpy())).tolist() == Y
    assert grown(years, monotonic_cst={2019: -1}).get_n_leaves() == 1
    assert not hasattr(grown(FRAME.set_axis([0, 1], axis=1)), "feature_names_in_")


@pytest.mark.parametrize("dtype", ["float32", "int64", "bool", "Float64"])
def test_a_small_frame_in_several_blocks_keeps_its_columns_in_place(dtype):
    frame = pd.DataFrame({"a": 0.0, "b": pd.Series(Y, dtype=dtype), "c": 5.0})
    model = grown(frame)
    assert model.predict(frame).tolist() == Y
    assert str(model.rules()[0].conditions[0]).startswith("b ")


@pytest.mark.parametrize(
    "values",
    [
        NANOSECONDS,
        NANOSECONDS.view("m8[ns]"),
        pd.Series(NANOSECONDS).dt.tz_localize("Asia/Tokyo"),
        pl.Series(NANOSECONDS),
        list(pd.Series(NANOSECONDS)),
        np.array([datetime(9999, 1, 1, microsecond=i) for i in range(4)], "M8[us]"),
        [2.0**53, 2.0**53, 2**53 + 1, 2**53 + 1],
        pytest.param(
            1 + np.array(Y, np.longdouble) * 2.0**-60,
            marks=pytest.mark.skipif(np.finfo(np.longdouble).eps > 1e-18, reason="it is a float64"),
        ),
    ],
)
def test_values_that_are_one_float64_are_refused(values):
    with pytest.raises(ValueError, match=r"Column 'x' has the values .* cannot tell apart"):
        grown({"x": values})


def test_nanosecond_timestamps_that_float64_separates_are_accepted():
    X = {"x": NANOSECONDS + np.arange(4) * np.timedelta64(500, "ns")}
    assert grown(X).predict(X).tolist() == Y


def test_classes_that_no_integer_type_holds_stay_apart():
    y = [-1, 2**63, 2**63 + 1, 2**63 + 1]
    assert grown(FRAME, y).predict(FRAME).tolist() == y


@pytest.mark.parametrize(
    ("low", "high", "cut"),
    [
        ("12000-01-01", "12000-01-03", "12000-01-02"),
        ("-0500-01-01T01", "-0500-01-01T03", "-0500-01-01T02"),
    ],
)
def test_times_outside_pythons_years_are_printed(low, high, cut):
    model = grown({"x": np.array([low, low, high, high], "M8")})
    decoded = model.nodes_[0].split.cut
    assert abs(decoded - np.datetime64(cut)) < np.timedelta64(1, "ms")
    assert str(model.rules()[0].conditions[0]) == f"x < {decoded}"


def test_too_many_levels_are_refused():
    X = {"id": np.arange(MAX_LEVELS + 1)}
    with pytest.raises(ValueError, match=r"'id' has 1,000,001 categories.*limit is 1,000,000"):
        grown(X, X["id"] % 2, categorical_features=["id"], min_level_size=1)
