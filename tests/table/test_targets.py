"""Each output keeps its own values, and rows that may be mismatched are warned of."""

import pickle
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import cart_core
from cart_core import CARTClassifier, CARTRegressor, ForestClassifier, ForestRegressor, metrics
from cart_core.export import to_python

pytestmark = pytest.mark.quick

X = {"x": [0, 1, 2, 3]}
PARIS = ZoneInfo("Europe/Paris")
CLASSIFIERS = {
    "tree": lambda: CARTClassifier(cp=None, min_samples_leaf=1),
    "forest": lambda: ForestClassifier(n_estimators=2, bootstrap=False),
}
HOLDERS = {
    "dict": dict,
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "rows": lambda columns: list(zip(*columns.values(), strict=True)),
}


def typed(rows):
    return [[(type(value), value) for value in row] for row in rows]


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize(
    "outputs",
    [
        {"u": [2**60, 2**60 + 1] * 2, "v": [1.0, 1.0, 2.0, 2.0]},
        {"u": [False, True] * 2, "v": [5, 5, 7, 7]},
        {"u": [False, True] * 2, "v": [5.0, 5.0, 7.0, 7.0], "w": list("abba")},
    ],
)
def test_outputs_keep_their_own_types(outputs, holder, kind, tmp_path):
    y, expected = HOLDERS[holder](outputs), typed(HOLDERS["rows"](outputs))
    model = CLASSIFIERS[kind]().fit(X, y)
    model.save(tmp_path / "model")
    for each in (model, cart_core.load(tmp_path / "model")):
        assert typed(each.predict(X).tolist()) == expected
        assert typed(each.predict_one([x]).tolist() for x in X["x"]) == expected
    module = {}
    exec(to_python(model), module)
    assert typed(module["predict"]([x]) for x in X["x"]) == expected
    assert model.score(X, y) == 1
    swapped = {**outputs, "u": outputs["u"][1::-1] + outputs["u"][2:]}
    assert model.score(X, HOLDERS[holder](swapped)) == 0.5


def test_times_beside_another_output_stay_times():
    times = np.array([1, 2, 1, 2], "M8[ns]")
    for other in (np.array([5, 5, 7, 7]), np.array(["9000", "9001"] * 2, "M8[D]")):
        y = {"t": times, "v": other}
        model = CLASSIFIERS["tree"]().fit(X, y)
        assert [c.dtype for c in model.classes_] == [times.dtype, other.dtype]
        predicted = model.predict(X)
        assert typed([predicted[:, 0]]) == typed([times])
        assert list(predicted[:, 1]) == list(other)


def test_integer_outputs_of_two_widths_predict_integers():
    y = {"u": np.array([0, 1, 0, 1], np.uint8), "v": np.array([-1, -1, 7, 7])}
    assert CLASSIFIERS["tree"]().fit(X, y).predict(X).dtype == np.int64


@pytest.mark.parametrize("whole", [int, np.int64])
def test_large_integer_classes_beside_a_float_stay_apart(whole):
    y = [whole(2**60), whole(2**60 + 1), 1.0, 1.0]
    assert list(map(int, CLASSIFIERS["tree"]().fit(X, y).predict(X))) == [2**60, 2**60 + 1, 1, 1]


def test_a_regression_takes_outputs_of_several_types():
    y = {"u": [2**60, 0, 0, 0], "v": [0.5, 1.5, 2.5, 3.5], "w": [True, False, True, False]}
    for holder in HOLDERS.values():
        model = CARTRegressor(cp=None, min_samples_leaf=1).fit(X, holder(y))
        assert model.predict(X)[0].tolist() == [2.0**60, 0.5, 1.0]


#: In Paris, clocks showed the first two alike.
INSTANTS = [datetime(2026, 10, 25, 0, 30, tzinfo=UTC) + timedelta(hours=i) for i in range(4)]
ZONED = pd.Series(INSTANTS, name="when").dt.tz_convert(PARIS)


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize(
    "y",
    [
        ZONED,
        ZONED.to_frame(),
        ZONED.astype("category"),
        list(ZONED),
        pl.from_pandas(ZONED),
        pa.array(ZONED),
        [instant.astimezone(PARIS) for instant in INSTANTS],
    ],
    ids=lambda y: type(y).__name__,
)
def test_zoned_classes_keep_their_zone(y, kind, tmp_path):
    model = CLASSIFIERS[kind]().fit(X, y)
    model.save(tmp_path / "model")
    expected = [time.isoformat() for time in ZONED]
    for each in (model, cart_core.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert [time.isoformat() for time in each.predict(X)] == expected
        assert [each.predict_one([x]).isoformat() for x in X["x"]] == expected
        assert each.score(X, y) == each.score(X, INSTANTS) == 1


def test_zoned_nanoseconds_are_refused_as_classes_but_serve_as_groups():
    times = ZONED.dt.as_unit("ns") + pd.Timedelta(1, "ns")
    with pytest.raises(ValueError, match=r"'when'.*whole microseconds"):
        CARTClassifier().fit(X, times)
    assert "cv_error" in CARTClassifier().fit(X, [0, 1, 0, 1], groups=times).cp_table_


def test_a_gap_among_zoned_classes_is_refused():
    with pytest.raises(ValueError, match="y is missing"):
        CARTClassifier().fit(X, ZONED.shift())


FRAME = pd.DataFrame({"x": np.arange(40.0)}, [f"row {i}" for i in range(40)])
SERIES = (FRAME["x"] // 10 + 1).astype(int)
SHUFFLED = SERIES.sample(frac=1, random_state=0)


@pytest.mark.parametrize("kind", [CARTClassifier, CARTRegressor, ForestClassifier, ForestRegressor])
@pytest.mark.parametrize("name", ["y", "sample_weight"])
def test_position_decides_with_a_warning_if_an_index_is_reordered(kind, name):
    given = {"y": SERIES, name: SHUFFLED}
    plain = kind().fit(FRAME, **{key: value.to_numpy() for key, value in given.items()})
    with pytest.warns(UserWarning, match=f"X and {name} have the same index") as caught:
        model = kind().fit(FRAME, **given)
    assert [warning.filename for warning in caught] == [__file__]
    assert model.predict(FRAME).tolist() == plain.predict(FRAME).tolist()
    for measure in (model.score, lambda *X, **rest: cart_core.evaluate(model, *X, **rest)):
        with pytest.warns(UserWarning, match=f"X and {name} have the same index"):
            measure(FRAME, **given)


def test_groups_columns_and_predictions_are_warned_of_too():
    with pytest.warns(UserWarning, match="X and groups"):
        CARTClassifier().fit(FRAME, SERIES, groups=SHUFFLED)
    with pytest.warns(UserWarning, match="column 'a' and column 'b'"):
        CARTClassifier().fit({"a": SERIES, "b": SHUFFLED}, SERIES)
    with pytest.warns(UserWarning, match="y and the prediction"):
        metrics.accuracy(SERIES, SHUFFLED)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "index",
    [
        FRAME.index.copy(),
        pd.RangeIndex(40),
        [*FRAME.index[1:], "another"],
        pd.MultiIndex.from_product([range(20), ["a", "b"]]),
        [None, *range(38), "a"],
    ],
)
def test_an_equal_or_unrelated_index_is_no_cause_for_a_warning(index):
    assert CARTClassifier().fit(FRAME, SERIES.set_axis(index)).get_n_leaves() == 4
