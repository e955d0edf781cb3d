"""Columns and values that few tables hold, and on which other libraries' own calls fail."""

import warnings
import weakref
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from cart_core import CARTClassifier, ForestClassifier
from cart_core.export import to_python

pytestmark = pytest.mark.quick

GROWN = {"cp": None, "min_samples_leaf": 1, "min_level_size": 1, "level_penalty": 0}


def dictionary(indices, labels, index_type="int8"):
    return pa.DictionaryArray.from_arrays(pa.array(indices, index_type), pa.array(labels, "string"))


@pytest.mark.parametrize("index_type", ["int8", "uint8", "int64"])
def test_arrow_chunks_whose_dictionaries_hold_a_null(index_type):
    chunks = [([0, 1, 2], ["a", None, "b"]), ([None], []), ([1, None, 0, 2], [None, "c", "a"])]
    column = pa.chunked_array([dictionary(*chunk, index_type) for chunk in chunks] * 20)
    y = [label or "gap" for label in column.to_pylist()]
    model = CARTClassifier(**GROWN).fit({"g": column}, y)
    assert model.predict(pa.table({"g": column})).tolist() == y
    assert model.predict({"g": column.to_pylist()}).tolist() == y
    with pytest.raises(ValueError, match=r"y is missing .* in 80 rows"):
        CARTClassifier().fit({"g": y}, column)


def test_arrow_chunks_with_more_levels_than_their_index_can_count():
    labels = [f"level {i}" for i in range(200)]
    column = pa.chunked_array([dictionary(range(100), labels[i::2]) for i in range(2)])
    y = [label < "level 5" for label in column.to_pylist()]
    assert CARTClassifier(**GROWN).fit({"g": column}, y).predict({"g": column}).tolist() == y


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("listed", [[], ["x"]])
@pytest.mark.parametrize("repeats", [1, 30])
@pytest.mark.parametrize("value", [Decimal("1.5"), "text", datetime(2027, 1, 1)], ids=str)
def test_a_signalling_nan_is_a_gap(value, repeats, listed):
    X, y = {"x": [value, Decimal("sNaN"), None] * repeats}, [0, 1, 1] * repeats
    model = CARTClassifier(**GROWN, categorical_features=listed).fit(X, y)
    module = {}
    exec(to_python(model), module)
    assert model.predict(X).tolist() == y
    for score in (model.predict_one, module["predict"]):
        assert [score([value]) for value in X["x"]] == y


def test_a_signalling_nan_is_refused_in_a_target():
    with pytest.raises(ValueError, match="y is missing"):
        CARTClassifier().fit([[0], [1]], [Decimal(1), Decimal("sNaN")])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", ["M8[D]", "M8[ns]", "m8[s]"])
def test_masked_times_are_gaps(dtype):
    X = {"t": np.ma.array(np.ones(4, int).astype(dtype), mask=[0, 0, 1, 1])}
    assert CARTClassifier(**GROWN).fit(X, [0, 0, 1, 1]).predict(X).tolist() == [0, 0, 1, 1]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("listed", [[], ["t"]])
@pytest.mark.parametrize("kind", ["M8", "m8"])
def test_a_nat_without_a_unit_is_a_gap(kind, listed):
    # NumPy warns whoever makes one, but must have no cause to warn again.
    with warnings.catch_warnings(action="ignore"):
        gaps = np.array(["NaT", "NaT"], kind)
        gap = gaps[0]
    time = np.array([1]).astype(f"{kind}[s]")[0]
    model = CARTClassifier(**GROWN, categorical_features=listed)
    model.fit({"t": [time, gap] * 2, "empty": [gap] * 4}, [0, 1] * 2)
    module = {}
    exec(to_python(model), module)
    assert model.predict({"t": gaps}).tolist() == model.predict({"t": [gap] * 2}).tolist() == [1, 1]
    assert model.predict_one({"t": gap}) == module["predict"]({"t": gap}) == 1
    assert model.fit({"t": gaps}, [0, 1]).get_n_leaves() == 1


@pytest.mark.parametrize("holder", [dict, list, np.array])
@pytest.mark.parametrize("model", [CARTClassifier(**GROWN), ForestClassifier(bootstrap=False)])
def test_a_value_outlives_a_time_zone_that_drops_it_from_the_row(model, holder):
    times = [datetime(2027, 1, day, tzinfo=UTC) for day in (1, 2, 3)]
    model.fit({"t": times}, [0, 1, 2])
    key, events = "t" if holder is dict else 0, []

    class Watched(timedelta):
        """Unlike its base, it takes a weak reference."""

    class Dropping(tzinfo):
        def utcoffset(self, time):
            row[key] = None
            offset = Watched()
            weakref.finalize(offset, events.append, "offset read")
            return offset

    row = [datetime(2027, 1, 2, tzinfo=Dropping())]
    weakref.finalize(row[0].tzinfo, events.append, "timestamp freed")
    row = {"t": row[0]} if holder is dict else holder(row)
    assert model.predict_one(row) == 1
    assert events == ["offset read", "timestamp freed"]
