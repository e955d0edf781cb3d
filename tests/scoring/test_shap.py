"""SHAP values equal the Shapley formula, enumerated over every subset of the columns."""

from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from cart_core import CARTClassifier, CARTRegressor, ForestClassifier, ForestRegressor


def expectation(model, path, known, node=0):
    """Follow the row at splits on known columns, and average by weight at the others."""
    tree = model.model_.tree
    left, right = tree.nodes["left"][node], tree.nodes["right"][node]
    if left < 0:
        return tree.values[node]
    if tree.splits["feature"][tree.nodes["first_split"][node]] in known:
        return expectation(model, path, known, path[node])
    weights = tree.nodes["weight"]
    sums = sum(weights[child] * expectation(model, path, known, child) for child in (left, right))
    return sums / weights[node]


def enumerated(model, row):
    from cart_core._model.routing import Routing
    from cart_core._table import encode_value

    routing, features = Routing(model.model_.tree), model.model_.schema.features
    encoded = [encode_value(feature, row[feature.name]) for feature in features]
    inner = np.flatnonzero(model.model_.tree.nodes["left"] >= 0)
    path = {node: routing.move(node, encoded).child for node in inner}
    n = len(features)
    worth = {
        frozenset(known): expectation(model, path, known)
        for size in range(n + 1)
        for known in combinations(range(n), size)
    }
    return np.array(
        [
            sum(
                (worth[known | {i}] - value) / (n * comb(n - 1, len(known)))
                for known, value in worth.items()
                if i not in known
            )
            for i in range(n)
        ]
    )


def table(seed, n=150):
    random = np.random.default_rng(seed)
    a, b, c = random.normal(size=(3, n))
    level = random.integers(5, size=n)
    X = pd.DataFrame({"a": a, "b": a + b, "c": c, "g": np.array(list("pqrst"))[level]})
    X["o"] = pd.Categorical(random.integers(4, size=n), ordered=True)
    X = X.mask(random.random(X.shape) < 0.15)
    return X, a * c + level % 2 + X["b"].isna().to_numpy(), random.uniform(0.2, 3, n)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("model", "target"),
    [
        (CARTRegressor(cp=None), lambda y: y),
        (CARTRegressor(cp=None, criterion="absolute_error"), lambda y: np.c_[y, y**2]),
        (CARTClassifier(cp=None), lambda y: np.digitize(y, [0.3, 1])),
        (CARTClassifier(cp=None, priors=[0.9, 0.1]), lambda y: y > 0.5),
    ],
)
def test_values_equal_enumeration(model, target, seed):
    X, y, weights = table(seed)
    model.fit(X, target(y), weights)
    rows = table(seed + 10, 40)[0]
    rows.loc[0, "g"] = "new"
    values = model.shap_values(rows)
    for i, row in enumerate(rows[:6].to_dict("records")):
        assert np.allclose(values[i].reshape(5, -1), enumerated(model, row), rtol=0, atol=1e-12)
    predicted = getattr(model, "predict_proba", model.predict)(rows)
    assert np.allclose(values.sum(axis=1) + model.expected_value_, predicted, rtol=0, atol=1e-12)


@pytest.mark.parametrize("kind", [ForestClassifier, ForestRegressor])
def test_a_forest_averages_its_trees(kind):
    X, y, _ = table(0)
    forest = kind(5).fit(X, y > 0.5)
    members = forest.estimators_
    assert np.allclose(forest.shap_values(X), np.mean([m.shap_values(X) for m in members], axis=0))
    assert np.allclose(forest.expected_value_, np.mean([m.expected_value_ for m in members], 0))


def test_long_paths_stay_exact():
    X = scipy.sparse.eye_array(300, format="csr")
    y = 1.05 ** np.arange(300)
    model = CARTRegressor(cp=None, min_samples_leaf=1).fit(X, y)
    assert model.get_depth() > 200
    values = model.shap_values(X[::30])
    assert np.allclose(values.sum(axis=1) + model.expected_value_, y[::30], rtol=0, atol=1e-5)


def test_a_root_alone_credits_nothing():
    model = CARTRegressor().fit([[1], [2]], [3, 3])
    assert model.shap_values([[1]]).tolist() == [[0]]
    assert model.expected_value_ == 3


def test_several_class_outputs_and_threads():
    X, y, _ = table(0, 3000)
    model = CARTClassifier(cp=None, n_jobs=1).fit(X, np.c_[y > 0, np.digitize(y, [0, 1])])
    values = model.shap_values(X)
    assert [output.shape for output in values] == [(3000, 5, 2), (3000, 5, 3)]
    assert np.array_equal(values[1], model.set_params(n_jobs=3).shap_values(X)[1])
