"""A forest with many classes lists each leaf's shares, and answers as if it held full rows."""

import pickle
import tracemalloc
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import cart_core
from cart_core import ForestClassifier
from cart_core._model.tree import LEAF, SparseTree
from cart_core.export import to_json, to_python

N_CLASSES = 120


@pytest.fixture(autouse=True)
def short_lists(monkeypatch):
    """As in a large tree, since these small ones would have room for every class."""
    monkeypatch.setattr("cart_core._fitting.forest_shares._INHERITED_BY_TREE", 0)


def table(n=900, seed=0):
    """Some classes are ten times as common as others, and some values are missing."""
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(n) % 180)
    y = np.where(y < N_CLASSES, y, y % 6)
    X = np.random.default_rng(9).normal(size=(N_CLASSES, 4))[y] + random.normal(0, 0.5, (n, 4))
    return np.where(random.random(X.shape) < 0.03, np.nan, X), y


def fit(n_trees=5, weighted=False, **parameters):
    weights = np.random.default_rng(0).uniform(3, 9, 900) if weighted else None
    forest = ForestClassifier(n_trees, oob_score=True, oob_importance=True, **parameters)
    return forest.fit(*table(), weights)


@cache
def sparse(**parameters):
    forest = fit(**parameters)
    assert all(isinstance(tree, SparseTree) for tree in forest.model_.trees)
    return forest


def full(monkeypatch, **parameters):
    with monkeypatch.context() as patch:
        patch.setattr("cart_core._fitting.forest_shares._FEW_CLASSES", N_CLASSES)
        return fit(**parameters)


@pytest.mark.parametrize("weighted", [False, True])
def test_without_shrinkage_nothing_is_lost(weighted, monkeypatch):
    ours = sparse(shrinkage=0, weighted=weighted)
    whole = full(monkeypatch, shrinkage=0, weighted=weighted)
    X = table(200, seed=1)[0]
    assert np.array_equal(ours.predict_proba(X), whole.predict_proba(X))
    for name in ("oob_decision_function_", "oob_importances_", "feature_importances_"):
        assert np.array_equal(getattr(ours, name), getattr(whole, name), equal_nan=True)
    for one, other in zip(ours.model_.trees, whole.model_.trees, strict=True):
        assert one.nodes.tobytes() == other.nodes.tobytes()
        assert np.allclose(one.expanded().values, other.values, rtol=0, atol=1e-12)


@pytest.mark.parametrize("shrinkage", ["auto", 2, 20])
def test_shrunk_leaves_keep_nearly_all_that_they_tell(shrinkage, monkeypatch):
    ours, whole = sparse(shrinkage=shrinkage), full(monkeypatch, shrinkage=shrinkage)
    assert ours.shrinkage_ == whole.shrinkage_
    for one, other in zip(ours.model_.trees, whole.model_.trees, strict=True):
        assert one.nodes.tobytes() == other.nodes.tobytes()
        values, shares, is_leaf = one.expanded().values, one.shares, one.nodes["left"] == LEAF
        assert np.allclose(values.sum(axis=1), 1, rtol=0, atol=1e-12)
        assert np.allclose(shares.listed, other.values[shares.owners(), shares.classes])
        assert np.abs(values - other.values)[is_leaf].max() < 1 / 25
    X, y = table(seed=1)
    losses = [np.square(f.predict_proba(X) - np.eye(N_CLASSES)[y]).sum() for f in (ours, whole)]
    assert losses[0] < 1.001 * losses[1]


@pytest.mark.parametrize(
    "parameters", [{"shrinkage": 5}, {"n_trees": 1, "shrinkage": 5}, {"shrinkage": 0}], ids=str
)
def test_every_way_of_predicting_agrees(parameters, tmp_path):
    forest, X = sparse(**parameters), table(200, seed=1)[0]
    mean = sum(tree.predict_proba(X) for tree in forest.estimators_) / forest.n_estimators
    forest.save(tmp_path / "forest.cart")
    for twin in (
        forest,
        cart_core.load(tmp_path / "forest.cart"),
        pickle.loads(pickle.dumps(forest)),
    ):
        assert np.array_equal(twin.predict_proba(X), mean)
        assert np.array_equal(twin.predict_proba(X[:2]), mean[:2])
        assert np.array_equal([twin.predict_proba_one(row) for row in X], mean)
        assert [twin.predict_one(row) for row in X] == twin.predict(X).tolist()
    assert np.allclose(forest.expected_value_ + forest.shap_values(X[:3]).sum(axis=1), mean[:3])
    assert forest.estimators_[0].prune(max_leaves=4).rules()


def test_a_leaf_may_list_a_hundred_classes():
    X, y = table(40_000)
    forest = ForestClassifier(1, min_samples_leaf=40, shrinkage=9).fit(X, y)
    (tree,) = forest.model_.trees
    shares, leaves = tree.shares, forest.apply(X[:500])[:, 0]
    assert (np.diff(shares.starts) > 64)[shares.scales > 0].any()
    expected = np.outer(shares.scales, shares.root)
    expected[shares.owners(), shares.classes] = shares.listed
    assert np.array_equal(forest.predict_proba(X[:500]), expected[leaves])


def test_exports_are_those_of_the_full_rows():
    forest, expanded = sparse(n_trees=1, shrinkage=5), ForestClassifier()
    expanded.model_ = replace(forest.model_, trees=(forest.model_.trees[0].expanded(),))
    assert to_json(forest) == to_json(expanded) and to_python(forest) == to_python(expanded)


def test_the_names_of_the_classes_change_nothing():
    X, y = table()
    one, other = (ForestClassifier(2, shrinkage=5).fit(X, labels) for labels in (y, -y))
    assert np.array_equal(one.predict_proba(X), other.predict_proba(X)[:, ::-1])


def test_a_faint_signal_among_many_classes_is_not_trimmed_away():
    random = np.random.default_rng(0)
    centres, y = random.normal(size=(200, 10)), np.arange(4000) % 200
    X, new = (centres[y] + random.normal(0, 2.7, (4000, 10)) for _ in range(2))
    assert ForestClassifier(12, shrinkage=243).fit(X, y).score(new, y) > 2 / 200


def test_strengths_tried_in_turns_give_the_same_forest(monkeypatch):
    X, y = table()
    expected = ForestClassifier(12).fit(X, y % 5)
    monkeypatch.setattr("cart_core._fitting.forest_shrinkage._MAX_SUMS", 1)
    forest = ForestClassifier(12).fit(X, y % 5)
    assert forest.shrinkage_ == expected.shrinkage_ > 0
    assert np.array_equal(forest.predict_proba(X), expected.predict_proba(X))


def test_a_fit_holds_the_full_rows_of_one_tree_at_a_time():
    X, y = np.random.default_rng(0).normal(size=(1000, 3)), np.arange(1000) // 2
    tracemalloc.start()
    try:
        forest = ForestClassifier(20, shrinkage=1, n_jobs=1).fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < sum(len(tree.nodes) for tree in forest.model_.trees) * 500 * 8 / 4
