"""Scoring, evaluation and forests on a real cluster of worker processes."""

import os
import pickle
import sys
from datetime import date
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from dask_workers import Tracked, dask_cluster, die_once, events, watch_growth
from export_cases import case, need_module
from policies import policies

import cart_core
from cart_core import (
    CARTClassifier,
    CARTRegressor,
    ForestClassifier,
    ForestRegressor,
    NotFittedError,
)

pytestmark = pytest.mark.engine

#: Where partitions start and end. The first and the fourth are empty.
EDGES = (0, 0, 100, 200, 200, 300, 301, 340, 380, 420, 460, 600)


@pytest.fixture(scope="module")
def cluster_client(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("workers")) as client:
        yield client


@pytest.fixture
def client(cluster_client):
    cluster_client.wait_for_workers(2, timeout=60)
    return cluster_client


@pytest.fixture
def dd(client):
    return need_module("dask.dataframe")


@pytest.fixture
def da(client):
    return need_module("dask.array")


def table():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(600, 2)), np.arange(600)[::-1] // 2, ["a", "b"])
    X["city"] = random.choice(list("pqrstu"), 600)
    signal = 2 * X["a"] + X["b"] + 2 * X["city"].isin(["p", "t"]) + random.normal(size=600)
    X = X.mask(random.random(X.shape) < 0.1)
    y = pd.DataFrame({"value": signal, "twice": 2 * signal, "far": (signal.abs() > 2) * 5})
    y["band"] = np.array(["low", "mid", "high"])[np.digitize(signal, [0, 2])]
    return X, y


def awkward(dd, frame):
    """The same rows locally and on Dask, where each partition has categories of its own."""
    parts = [frame.iloc[start:end].copy() for start, end in pairwise(EDGES)]
    parts[1]["city"] = parts[1]["city"].replace("p", "never seen")
    parts[2]["city"] = parts[2]["a"] = None
    local = pd.concat(parts).astype({"a": float})
    for i, part in enumerate(parts):
        levels = sorted(part["city"].dropna().unique(), reverse=i % 2 == 0)
        part["city"] = pd.Categorical(part["city"], levels)
    return local, dd.from_map(lambda i: parts[i], range(len(parts)), meta=parts[-1].iloc[:0])


def assert_same_figures(found, expected):
    assert dict(found.figures) == pytest.approx(dict(expected.figures), rel=1e-11)
    assert dict(found.null) == pytest.approx(dict(expected.null), rel=1e-11)
    assert found.n_rows == expected.n_rows
    if expected.confusion is not None:
        assert np.allclose(found.confusion, expected.confusion)


MODELS = [
    (CARTClassifier(), "band"),
    (CARTClassifier(), ["band", "far"]),
    (CARTClassifier(cp=1.0), "far"),
    (CARTRegressor(), ["value", "twice"]),
    (ForestClassifier(5), "band"),
    (ForestRegressor(5), "value"),
]


def test_the_cluster_listens_on_loopback_only(client):
    me = need_module("psutil").Process()
    processes = [me, *map(type(me), client.run(os.getpid).values())]
    listening = [c for p in processes for c in p.net_connections() if c.status == "LISTEN"]
    assert {c.laddr.ip for c in listening} == {"127.0.0.1"}


@pytest.mark.parametrize(("model", "target"), MODELS)
def test_awkward_partitions_give_the_local_predictions(dd, model, target):
    X, y = table()
    model.fit(X, y[target])
    local, frame = awkward(dd, X)
    lazy = model.predict(frame)
    found = lazy.compute()
    assert lazy.npartitions == frame.npartitions
    assert np.all(lazy.dtypes == found.dtypes)
    assert found.index.equals(X.index)
    assert found.to_numpy().tolist() == model.predict(local).tolist()
    if hasattr(model, "classes_"):
        outputs = model.predict_proba(frame), model.predict_proba(local), model.classes_
        each = zip(*outputs, strict=True) if isinstance(target, list) else [outputs]
        for shares, expected, classes in each:
            assert list(shares.columns) == classes.tolist()
            assert np.array_equal(shares.compute(), expected)
            assert np.array_equal(shares[classes[-1]].compute(), expected[:, -1])


@pytest.mark.parametrize(("model", "target"), MODELS)
def test_awkward_partitions_give_the_local_evaluation(dd, model, target):
    X, y = table()
    model.fit(X, y[target])
    weights = np.r_[np.zeros(100), np.linspace(0.5, 2, 500)]
    local, frame = awkward(dd, X.assign(**y, weight=weights))
    found = cart_core.dask.evaluate(model, frame, target, "weight")
    assert_same_figures(found, cart_core.evaluate(model, local, y[target], weights))


def test_intervals_are_lazy_and_equal_the_local_ones(dd):
    X, claims, _, _ = policies(600)
    model = cart_core.ForestRegressor(5, quantiles=True).fit(X, claims)
    found = model.predict_interval(dd.from_pandas(X, 3), 0.8).compute()
    assert list(found) == ["quantile_0.1", "quantile_0.9"]
    assert np.array_equal(found, model.predict_interval(X, 0.8))


def test_rates_are_judged_with_their_exposure(dd):
    X, claims, years, _ = policies(600)
    model = cart_core.CARTRegressor(criterion="poisson").fit(X, claims, exposure=years)
    frame = dd.from_pandas(X.assign(claims=claims, years=years), 3)
    found = cart_core.dask.evaluate(model, frame, "claims", exposure="years")
    assert_same_figures(found, cart_core.evaluate(model, X, claims, exposure=years))
    with pytest.raises(ValueError, match="fitted with an exposure"):
        cart_core.dask.evaluate(model, frame, "claims")


@pytest.mark.parametrize("name", ["multiclass", "time_levels"])
def test_columns_of_every_kind(dd, name):
    probe = case(name)
    local = pd.DataFrame(probe.columns)
    # Else Dask turns dates and booleans with gaps into text.
    with need_module("dask").config.set({"dataframe.convert-string": False}):
        found = cart_core.dask.predict(probe.estimator, dd.from_pandas(local, 3)).compute()
    assert found.tolist() == probe.predictions[:, 0].tolist()


def test_parquet_is_read_without_unused_columns(dd, tmp_path):
    X, y = table()
    model = CARTClassifier().fit(X, y["band"])
    whole = X.assign(**y, day=date(2027, 1, 2)).reset_index(drop=True)
    for i in range(6):
        whole.iloc[100 * i : 100 * i + 100].to_parquet(tmp_path / f"{i}.parquet")
    frame = dd.read_parquet(tmp_path)
    steps = model.predict(frame).simplify().expr.walk()
    (read,) = [step for step in steps if "ReadParquet" in type(step).__name__]
    assert sorted(read.columns) == ["a", "b", "city"]
    scored = frame.assign(predicted=model.predict(frame))[["predicted", "far"]].compute()
    assert scored["predicted"].tolist() == model.predict(X).tolist()
    expected = cart_core.evaluate(model, X, y["band"])
    for target in ("band", frame["band"], dd.read_parquet(tmp_path, columns=["band"])["band"]):
        assert_same_figures(cart_core.dask.evaluate(model, frame, target), expected)


@pytest.mark.parametrize(("model", "target"), MODELS)
def test_arrays(da, model, target):
    X, y = table()
    X, y = X[["a", "b"]].to_numpy(), np.array(y[target].to_numpy().tolist())
    model.fit(X, y)
    array = da.from_array(X, ((0, 250, 0, 350), 1))
    lazy, expected = model.predict(array), model.predict(X)
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    assert np.array_equal(lazy.compute(), expected)
    if hasattr(model, "classes_") and y.ndim == 1:
        assert np.array_equal(model.predict_proba(array).compute(), model.predict_proba(X))
    found = cart_core.dask.evaluate(model, array, da.from_array(y, 170))
    assert_same_figures(found, cart_core.evaluate(model, X, y))


def test_an_array_of_unknown_length(dd):
    X, y = table()
    model = CARTRegressor().fit(X[["a", "b"]], y["value"])
    frame = dd.from_pandas(X.assign(**y), 3, sort=False)
    array = frame[["a", "b"]].to_dask_array()
    assert np.array_equal(model.predict(array).compute(), model.predict(X))
    found = cart_core.dask.evaluate(model, array, frame["value"].to_dask_array())
    assert_same_figures(found, cart_core.evaluate(model, X, y["value"]))


def test_scoring_is_lazy_and_sends_a_snapshot_once_to_each_worker(dd, tmp_path):
    X, y = table()
    model = Tracked(5).fit(X, y["value"])
    model.log = log = tmp_path / "log"
    expected = ForestRegressor.predict(model, X)
    lazy = model.predict(dd.from_pandas(X, 30, sort=False))
    model.fit(X, -y["value"])
    assert not log.exists()
    assert np.array_equal(lazy.compute(), expected)
    assert events(log, "scored").total() == 30
    assert set(events(log, "received").values()) == {1}


def test_a_worker_lost_while_scoring_changes_nothing(dd, tmp_path):
    X, y = table()
    model, marker = CARTRegressor().fit(X, y["value"]), tmp_path / "died"

    def load(start):
        if start == 300:
            die_once(marker)
        return X.iloc[start : start + 30]

    frame = dd.from_map(load, range(0, 600, 30), meta=X.iloc[:0])
    assert np.array_equal(model.predict(frame).compute(), model.predict(X))
    assert marker.exists()


@pytest.mark.parametrize(
    ("forest", "target"),
    [
        (ForestClassifier(40, class_weight="balanced_subsample", oob_score=True), "band"),
        (ForestRegressor(40, max_surrogates=2, oob_importance=True), ["value", "twice"]),
        (ForestRegressor(40, interaction_cst=[["a", "city"]], feature_costs={"a": 3}), "value"),
    ],
)
def test_a_forest_equals_the_local_one_from_one_table_a_worker(client, forest, target, tmp_path):
    (X, y), weights, log = table(), np.arange(600) % 4, tmp_path / "log"
    expected = pickle.dumps(forest.fit(X, y[target], weights))
    del forest.model_
    client.run(watch_growth, log)
    assert cart_core.dask.fit_forest(forest, X, y[target], weights) is forest
    assert pickle.dumps(forest) == expected
    assert not forest.model_.trees[0].nodes.flags.writeable
    assert events(log, "tree").total() == 40
    assert list(events(log, "table").values()) == list(events(log, "sort").values()) == [1, 1]


def test_a_worker_lost_while_growing_changes_nothing(client, tmp_path, capsys):
    (X, y), marker = table(), tmp_path / "died"
    client.run(watch_growth, tmp_path / "log", marker)
    forest = ForestRegressor(30, verbose=True)
    found = pickle.dumps(cart_core.dask.fit_forest(forest, X, y["value"], client=client))
    assert marker.exists()
    assert "100%" in capsys.readouterr().err
    assert found == pickle.dumps(forest.fit(X, y["value"]))


def test_mistakes_are_explained_before_any_work(dd, da):
    X, y = table()
    model, frame = CARTRegressor().fit(X, y["value"]), dd.from_pandas(X, 3, sort=False)
    on_dask, array = cart_core.dask, da.zeros((600, 3))
    for call, error, message in [
        (lambda: CARTRegressor().fit(frame, y), TypeError, r"X\.sample.*cart_core\.dask"),
        (lambda: on_dask.fit_forest(ForestRegressor(), frame, y), TypeError, r"X\.compute"),
        (lambda: on_dask.fit_forest(model, X, y), TypeError, "single tree"),
        (lambda: cart_core.evaluate(model, frame, frame["a"]), TypeError, r"cart_core\.dask"),
        (lambda: on_dask.predict(CARTRegressor(), frame), NotFittedError, "fit"),
        (lambda: on_dask.predict("model", frame), TypeError, "got str"),
        (lambda: on_dask.predict(model, X), TypeError, "not a pandas DataFrame"),
        (lambda: on_dask.predict_proba(model, frame), TypeError, "no probabilities"),
        (lambda: model.predict(frame[["b", "city"]]), ValueError, "lacks the column 'a'"),
        (lambda: model.predict(array[:, :2]), ValueError, "has 2 features"),
        (lambda: on_dask.evaluate(model, frame, "z"), ValueError, "'z', which X lacks"),
        (lambda: on_dask.evaluate(model, frame, y), TypeError, "must name columns"),
        (
            lambda: on_dask.evaluate(model, frame, frame.repartition(npartitions=1)),
            ValueError,
            "has 1",
        ),
        (lambda: on_dask.evaluate(model, array, "y"), TypeError, "must be one"),
        (lambda: on_dask.evaluate(model, array, da.zeros(5)), ValueError, "y has 5"),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_a_target_in_another_order_is_refused(dd):
    X, y = table()
    frame, target = (dd.from_pandas(each, 3, sort=False) for each in (X, y["value"][::-1]))
    with pytest.raises(ValueError, match="same index"):
        cart_core.dask.evaluate(CARTRegressor().fit(X, y["value"]), frame, target)


def test_the_extra_is_named_when_it_is_absent(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[dask\]"'):
        cart_core.dask.fit_forest(ForestRegressor(), [[0]], [0])
