"""Partial dependence against its definition: set the column, predict, and average."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import inspection

from cart_core import (
    CARTClassifier,
    CARTRegressor,
    ForestClassifier,
    ForestRegressor,
    partial_dependence,
)
from cart_core._scoring import dependence

pytestmark = [pytest.mark.quick, pytest.mark.filterwarnings("ignore::cart_core.LevelsWarning")]
N = 300


def mixed_table():
    """Columns of every kind, alike enough to be each other's surrogates, with gaps."""
    rng = np.random.default_rng(0)
    signals = rng.normal(size=N) + rng.normal(size=(8, N))
    start = pd.Timestamp("2020-01-01")
    X = pd.DataFrame(
        {
            "number": signals[0],
            "whole": (20 * signals[1]).round(),
            "flag": pd.array(signals[2] > 0, "boolean"),
            "category": [f"c{round(4 * value)}" for value in signals[3]],
            "ordered": pd.cut(signals[4], 5, labels=list("vwxyz")),
            "date": (start + pd.to_timedelta((9 * signals[5]).round(), "D")).date,
            "time": start.tz_localize("Asia/Tokyo") + pd.to_timedelta(signals[6], "h").round("us"),
            "duration": pd.to_timedelta(signals[7], "h").round("s"),
        }
    )
    return X.mask(rng.random(X.shape) < 0.15), signals.sum(axis=0), rng.integers(0, 4, N)


X, Y, WEIGHTS = mixed_table()


@cache
def fitted(kind):
    if kind == "tree":
        return CARTRegressor(cp=0, max_leaves=30, round_cuts=False).fit(X, Y)
    if kind == "classes":
        return CARTClassifier(cp=0, max_leaves=20).fit(X, np.digitize(Y, [-4, 4]))
    return ForestRegressor(3, max_depth=5).fit(X, np.c_[Y, Y**2])


def by_definition(model, X, name, values, weights=None):
    """One table holds a copy of the rows for each value."""
    copies = X.iloc[np.tile(np.arange(len(X)), len(values))].copy()
    copies[name] = pd.Series(values, dtype=object).repeat(len(X)).to_numpy()
    answers = getattr(model, "predict_proba", model.predict)(copies)
    return np.average(answers.reshape(len(values), len(X), *answers.shape[1:]), 1, weights)


@pytest.mark.parametrize("name", X.columns)
@pytest.mark.parametrize(
    ("kind", "weights"), [("tree", None), ("classes", WEIGHTS), ("forest", None)]
)
def test_every_kind_of_column_agrees_with_the_definition(kind, weights, name):
    model = fitted(kind)
    result = partial_dependence(model, X, name, sample_weight=weights)
    values, means = [*result.values, None], [*result.means, result.missing]
    assert (result.other is not None) == (name == "category")
    if result.other is not None:
        values, means = [*values, "never seen"], [*means, result.other]
    np.testing.assert_allclose(means, by_definition(model, X, name, values, weights), atol=1e-11)


@pytest.mark.parametrize("name", ["number", "whole", "date", "time", "duration"])
@pytest.mark.parametrize("kind", ["tree", "forest"])
def test_each_mean_holds_up_to_the_next_value(kind, name):
    result = partial_dependence(fitted(kind), X, name)
    probes = sorted(X[name].dropna())
    if name == "number":
        probes += np.nextafter(result.values[1:], -np.inf).tolist()
    steps = [sum(value <= probe for value in result.values) - 1 for probe in probes]
    asked = partial_dependence(fitted(kind), X, name, values=probes)
    assert result.is_exact and not asked.is_exact and np.ptp(result.means, axis=0).all()
    np.testing.assert_allclose(asked.means, result.means[steps], atol=1e-11)


@pytest.mark.parametrize("form", [np.asarray, np.float32, np.asfortranarray, sparse.csr_array])
def test_a_forest_agrees_with_scikit_learn(form, monkeypatch):
    monkeypatch.setattr(dependence, "_ROWS_PER_SPAN", 128)
    monkeypatch.setattr(dependence, "_MAX_FOREST_CUTS", 10)
    rng = np.random.default_rng(1)
    X = (rng.normal(size=(N, 3)) * (rng.random((N, 3)) < 0.8)).astype(np.float32).astype(float)
    model = ForestClassifier(20).fit(X, X[:, 0] * X[:, 1] + rng.normal(size=N) > 0)
    ours = partial_dependence(model, form(X), 1, sample_weight=WEIGHTS)
    theirs = inspection.partial_dependence(
        model, X, [1], sample_weight=WEIGHTS, custom_values={1: ours.values}, method="brute"
    )
    assert not ours.is_exact and ours.missing is None
    assert ours.values[[0, -1]].tolist() == [f(X[WEIGHTS > 0, 1]) for f in (min, max)]
    np.testing.assert_allclose(ours.means[:, 1], theirs["average"][0], atol=1e-12)


def test_a_forest_of_many_classes():
    X = pd.DataFrame(np.random.default_rng(2).random((N, 2)), columns=["a", "b"])
    model = ForestClassifier(2).fit(X, (X.sum(axis=1) * 30).astype(int))
    result = partial_dependence(model, X, "a", values=[0.2, 0.7])
    np.testing.assert_allclose(result.means, by_definition(model, X, "a", [0.2, 0.7]), atol=1e-12)


def test_a_lone_leaf_is_flat():
    result = partial_dependence(CARTRegressor(cp=1).fit(X, Y), X[["number"]], "number")
    assert result.means == pytest.approx([Y.mean()] * 2)


@pytest.mark.parametrize(
    ("table", "feature", "options", "error", "words"),
    [
        (X, "Number", {}, ValueError, "'Number', which is neither"),
        (X[:0], "number", {}, ValueError, "no rows"),
        (X.drop(columns="number"), "number", {}, ValueError, "lacks the column 'number'"),
        (X.assign(number=np.nan), "number", {}, ValueError, "finite value of 'number'"),
        (X, "number", {"values": 3}, TypeError, "list of values"),
        (X, "number", {"values": ["tall"]}, (TypeError, ValueError), "'tall'"),
        (X, "number", {"sample_weight": np.zeros(N)}, ValueError, "zero in every row"),
        (X, "number", {"sample_weight": [1]}, ValueError, "sample_weight"),
    ],
)
def test_mistakes_are_named(table, feature, options, error, words):
    with pytest.raises(error, match=words):
        partial_dependence(fitted("tree"), table, feature, **options)
