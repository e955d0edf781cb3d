"""`predict_one` and its kin agree with the batch calls, whatever holds the row."""

import copy
import gc
import json
import os
import pickle
import sys
import tracemalloc
from collections import OrderedDict, namedtuple
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from export_cases import NAMES, case

from cart_core import CARTClassifier, CARTRegressor, NotFittedError

pytestmark = pytest.mark.quick


def exact(kind=CARTClassifier, **parameters):
    return kind(cp=None, min_samples_leaf=1, min_level_size=1, **parameters)


@pytest.fixture(scope="module")
def numeric():
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 6))
    y = (X[:, 0] * X[:, 1] > 0).astype(int) + (X[:, 2] > 1)
    X[random.random(X.shape) < 0.1] = np.nan
    return exact().fit(pd.DataFrame(X, columns=list("abcdef")), y), X


@pytest.mark.parametrize("name", NAMES)
def test_one_row_reaches_the_leaf_of_the_batch(name):
    probed = case(name)
    assert [probed.estimator.apply_one(row) for row in probed.rows] == list(probed.leaves)


Row = namedtuple("Row", "f e d c b a")
HOLDERS = {
    "list": lambda x: x.tolist(),
    "tuple": lambda x: tuple(x.tolist()),
    "None for gaps": lambda x: [None if v != v else v for v in x.tolist()],
    "pd.NA for gaps": lambda x: [pd.NA if v != v else v for v in x.tolist()],
    "NumPy scalars": list,
    "Decimals": lambda x: [Decimal(v) for v in x.tolist()],
    "array": lambda x: x,
    "strided array": lambda x: np.repeat(x, 2)[::2],
    "swapped array": lambda x: x.astype(">f8"),
    "object array": lambda x: x.astype(object),
    "masked array": np.ma.masked_invalid,
    "dict": lambda x: dict(zip("abcdef", x.tolist(), strict=True)),
    "reversed dict": lambda x: dict(zip("fedcba", x[::-1].tolist(), strict=True)),
    "parsed dict": lambda x: json.loads(json.dumps({"id": "7"} | HOLDERS["dict"](x))),
    "OrderedDict": lambda x: OrderedDict(HOLDERS["dict"](x)),
    "Series": lambda x: pd.Series(HOLDERS["reversed dict"](x)),
    "named tuple": lambda x: Row(*x[::-1]),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_every_holder_gives_the_batch_answer(numeric, holder):
    model, X = numeric
    rows = [HOLDERS[holder](x) for x in X[:200]]
    assert [model.predict_one(row) for row in rows] == model.predict(X[:200]).tolist()
    assert np.array_equal([model.predict_proba_one(r) for r in rows], model.predict_proba(X[:200]))


@pytest.mark.parametrize("cut", [0.0, -1.5, 1.5, 5e-324])
def test_values_beside_a_cut(cut):
    model = exact().fit([[np.nextafter(cut, -1e9)], [cut]], [0, 1])
    values = [-np.inf, -2, np.nextafter(cut, -1e9), -0.0, 0.0, cut, 2, np.inf]
    assert [model.predict_one([float(v)]) for v in values] == [int(v >= cut) for v in values]


def times(start, step):
    return [start + step * i for i in range(60)]


@pytest.mark.parametrize(
    "values",
    [
        times(date(1, 1, 1), timedelta(days=60_001)),
        times(date(2024, 1, 20), timedelta(days=1)),
        times(date(1900, 1, 20), timedelta(days=1)),
        times(datetime(1969, 12, 31, 23, 59, 59, 999_970), timedelta(microseconds=1)),
        times(datetime(2000, 2, 28, 7), timedelta(hours=1, seconds=1)),
        times(datetime(2027, 1, 1, tzinfo=timezone(timedelta(hours=-3.5))), timedelta(minutes=1)),
        times(timedelta(microseconds=-30), timedelta(microseconds=1)),
    ],
)
def test_dates_and_durations_are_told_apart(values):
    model = exact().fit({"t": values}, range(60))
    assert [model.predict_one([value]) for value in values] == list(range(60))
    if getattr(values[0], "tzinfo", None):
        assert [model.predict_one([v.astimezone(UTC)]) for v in values] == list(range(60))


def test_results_are_plain_values():
    X = [[1], [2]]
    assert type(exact().fit(X, ["a", "b"]).predict_one([2])) is str
    assert exact().fit(X, [False, True]).predict_one(row=[2]) is True
    assert type(exact(CARTRegressor).fit(X, [1, 2]).predict_one([2])) is float
    assert not hasattr(CARTRegressor(), "predict_proba_one")


def test_several_outputs():
    X, y = [[1], [2]], [[0, 5], [1, 7]]
    assert exact(CARTRegressor).fit(X, y).predict_one([2]).tolist() == [1, 7]
    assert [p.tolist() for p in exact().fit(X, y).predict_proba_one([1])] == [[1, 0], [1, 0]]


def test_a_surrogate_column_is_needed_only_for_a_gap():
    a = [1, 2, 3, 4, 5, 6]
    model = exact().fit({"a": a, "b": [10 * v for v in a]}, [0, 0, 0, 0, 1, 1])
    assert model.predict_one({"a": 6}) == model.predict_one({"a": None, "b": 60}) == 1
    with pytest.raises(ValueError, match="lacks the column 'b'"):
        model.predict_one({"a": None})
    with pytest.raises(ValueError, match="lacks the column 'a'"):
        model.predict_one({"b": 60})


def test_a_primary_column_is_needed_even_off_the_path():
    model = exact().fit({"a": [0, 0, 0, 1, 1], "b": [0, 1, 1, 0, 1]}, [0, 0, 0, 1, 2])
    with pytest.raises(ValueError, match="lacks the column 'b'"):
        model.predict_one({"a": 0})


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([1.0], "has 1 values"),
        (np.zeros(7), "has 7 values"),
        (np.zeros((1, 6)), "Use predict"),
        ("abcdef", "not str"),
        (None, "not NoneType"),
        (["high", 0, 0, 0, 0, 0], "'a'.*'high'"),
        ([10**400, 0, 0, 0, 0, 0], "'a'.*too large"),
    ],
)
def test_a_bad_row_is_explained(numeric, row, message):
    with pytest.raises((TypeError, ValueError), match=message):
        numeric[0].predict_one(row)


def test_a_refit_or_a_copy_scores_with_its_own_tree():
    model = exact()
    with pytest.raises(NotFittedError):
        model.predict_one([1])
    assert model.fit([[1], [2]], [0, 1]).predict_one([1]) == 0
    twins = [copy.copy(model), copy.deepcopy(model), pickle.loads(pickle.dumps(model, 0))]
    assert model.fit([[1], [2]], [1, 0]).predict_one([1]) == 1
    assert [twin.predict_one([1]) for twin in twins] == [0, 0, 0]


def test_a_row_wider_than_the_stack():
    X = np.eye(400)
    model = exact(CARTRegressor, max_surrogates=0).fit(X, np.arange(400.0) ** 2)
    assert [model.predict_one(x) for x in X] == model.predict(X).tolist()


def test_many_threads_score_one_model(numeric):
    model, X = numeric
    fresh, expected = copy.copy(model), model.predict(X).tolist()

    def score(turn):
        return fresh.predict(X).tolist() if turn % 2 else list(map(fresh.predict_one, X.tolist()))

    with ThreadPoolExecutor(8) as pool:
        assert all(result == expected for result in pool.map(score, range(32)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_score_after_fork(numeric):
    model, X = copy.copy(numeric[0]).set_params(n_jobs=2), np.tile(numeric[1], (60, 1))
    expected = model.predict(X)
    child = os.fork()
    if not child:
        os._exit(int(not np.array_equal(model.predict(X), expected)))
    assert os.waitpid(child, 0)[1] == 0


def test_calls_leak_neither_memory_nor_references():
    day, text, number = date(2027, 1, 2), "".join(["b", "c"]), 1e6 + 0.5
    X = {"t": [date(2020, 1, 1), day] * 4, "g": ["a", "a", text, text] * 2, "x": [0] * 4 + [9] * 4}
    model = exact().fit(X, [f"class {i}" for i in range(8)])
    rows = [{"t": day, "g": text, "x": number}, [day, "new", None], (None, text, Decimal(1))]
    watched = [model, model.model_, day, text, number, model.predict_one(rows[0]), *rows]

    def score(n):
        for _ in range(n):
            for row in rows:
                model.predict_one(row)
                model.predict_proba_one(row)
            with pytest.raises(ValueError):
                model.predict_one({"t": number})
        gc.collect()
        # The interpreter's own cache keeps up to 4,096 attribute names alive.
        getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
        return [sys.getrefcount(item) for item in watched], tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        before, after = score(10), score(3000)
    finally:
        tracemalloc.stop()
    assert after[0] == before[0]
    assert after[1] - before[1] < 8 * 3000  # one lost object a round would take twice this
