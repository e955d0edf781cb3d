"""A forest survives its file and its pickle, and a damaged one is refused or safe to use."""

import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from damage import loaded_or_refused, parts, places, sealed
from made_models import random_model, random_rows

import cart_core
from cart_core import ForestClassifier, ForestRegressor
from cart_core._model.forest import Forest
from cart_core._model.leaf_shares import LeafShares
from cart_core._model.routing import Routing
from cart_core._model.tree import LEAF, SparseTree
from cart_core._model_file import dumps, loads
from cart_core._scoring.scorer import Scorer

X = np.random.default_rng(0).normal(size=(60, 3))
ROWS = random_rows(0, 10, gaps=0.3, new_levels=True)


def made_forest():
    models = [random_model(seed, depth=2) for seed in range(3)]
    trees, first = tuple(model.tree for model in models), models[0]
    out_of_bag = np.array([[0.25, 0.75], [np.nan, np.nan]]), 0.5, np.linspace(-1, 1, 10)
    return Forest(first.schema, first.target, trees, (1.0, 2.0, 3.0), *out_of_bag)


def sparse_forest(**changes):
    """Each leaf lists two of five classes."""
    forest, trees = made_forest(), []
    for tree in forest.trees:
        is_leaf = tree.nodes["left"] == LEAF
        starts, n = np.append(0, 2 * is_leaf.cumsum()), tree.n_leaves
        classes, listed = np.tile(np.uint16([1, 4]), n), np.tile([0.5, 0.2], n)
        shares = LeafShares(np.full(5, 0.2), 0.5 * is_leaf, starts, classes, listed)
        shares = shares._replace(**{k: change(getattr(shares, k)) for k, change in changes.items()})
        trees.append(SparseTree(tree.nodes, tree.splits, tree.levels, shares))
    target = replace(forest.target, classes=(np.arange(5),))
    return replace(forest, target=target, trees=tuple(trees), oob_values=None)


DATA = dumps(made_forest(), "ForestClassifier", {})
SPARSE_DATA = dumps(sparse_forest(), "ForestClassifier", {})
dense_and_sparse = pytest.mark.parametrize("data", [DATA, SPARSE_DATA], ids=["dense", "sparse"])


def contents(forest):
    arrays = [array for t in forest.trees for array in (t.nodes, t.expanded().values, t.levels)]
    arrays += [t.splits[name] for t in forest.trees for name in ("feature", "cut", "score")]
    results = (forest.root_impurities, forest.oob_values, forest.oob_score, forest.oob_importances)
    return [a.tobytes() for a in arrays], [repr(np.ravel(result).tolist()) for result in results]


@pytest.mark.parametrize("out_of_bag", [False, True])
@pytest.mark.parametrize("n_trees", [1, 4])
@pytest.mark.parametrize(
    ("kind", "y"), [(ForestClassifier, X[:, 0] > 0), (ForestRegressor, X[:, :2] ** 2)]
)
def test_a_forest_comes_back_whole(kind, y, n_trees, out_of_bag, tmp_path):
    forest = kind(n_trees, oob_score=out_of_bag, oob_importance=out_of_bag, max_surrogates=1)
    forest.fit(X, y).save(tmp_path / "forest.cart")
    assert isinstance(forest.__getstate__()["model_"], bytes)
    for twin in (cart_core.load(tmp_path / "forest.cart"), pickle.loads(pickle.dumps(forest))):
        assert type(twin) is kind and twin.get_params() == forest.get_params()
        assert contents(twin.model_) == contents(forest.model_)
        assert np.array_equal(twin.predict(X), forest.predict(X))
        assert str(twin.estimators_[-1].summary()) == str(forest.estimators_[-1].summary())


def test_each_fault_of_a_forest_is_named(monkeypatch):
    header, arrays = parts(DATA)
    for change, reason in [
        ({"trees": []}, "altered.*0 trees"),
        ({"trees": header["trees"] * 2}, "altered|cyclic"),
        ({"forest": {**header["forest"], "oob_rows": -1}}, "negative"),
        ({"forest": {**header["forest"], "oob_importances": False}}, "oversized"),
    ]:
        with pytest.raises(ValueError, match=reason):
            loads(sealed(header | change, arrays))
    costly = replace(made_forest().target, loss_matrix=1 - np.eye(2))
    with pytest.raises(ValueError, match="a forest has a loss matrix"):
        dumps(replace(made_forest(), target=costly), "ForestClassifier", {})
    monkeypatch.setattr("cart_core._model_file.header.MAX_TREES", 2)
    with pytest.raises(ValueError, match=r"oversized.*at most 2 trees"):
        loads(DATA)


def test_each_fault_of_a_sparse_tree_is_named():
    header, arrays = parts(SPARSE_DATA)
    assert header["requires"] == ["sparse_shares"] and "requires" not in parts(DATA)[0]
    for change, reason in [
        ({"requires": []}, "altered.*does not require"),
        ({"requires": ["sparse_shares", "boosting"]}, "newer"),
        ({"target": {**header["target"], "classes": []}}, "a sparse tree needs"),
        ({"target": parts(DATA)[0]["target"]}, "a sparse tree needs"),
    ]:
        with pytest.raises(ValueError, match=reason):
            loads(sealed(header | change, arrays))
    with pytest.raises(ValueError, match="'classes' is above 4"):
        loads(sealed(header, arrays.replace(b"B\x01\x04\x01\x04", b"B\x01\x05\x01\x04")))
    for change, reason in [
        ({"classes": np.flip}, "out of order"),
        ({"classes": np.ones_like}, "out of order"),
        ({"scales": np.negative}, "scale is out of range"),
        ({"listed": np.exp}, "outside 0 to 1"),
        ({"root": np.negative}, "outside 0 to 1"),
    ]:
        with pytest.raises(ValueError, match=reason):
            dumps(sparse_forest(**change), "ForestClassifier", {})


def test_declared_trees_and_rows_get_no_memory_before_they_are_read():
    header, arrays = parts(DATA)
    huge = {"n_nodes": 2**31 - 1, "root_impurity": 1.0}
    for change in ({"trees": [huge] * 1_000}, {"forest": {**header["forest"], "oob_rows": 2**70}}):
        data = sealed(header | change, arrays)
        tracemalloc.start()
        try:
            with pytest.raises(ValueError, match="oversized"):
                loads(data)
            assert tracemalloc.get_traced_memory()[1] < 1e6
        finally:
            tracemalloc.stop()


def use_in_every_way(forest):
    estimator = ForestClassifier() if forest.target.classes else ForestRegressor()
    estimator.model_, scorer = forest, Scorer(forest.trees, ROWS.shape[1])
    leaves = [[list(Routing(t).path(row))[-1].child for t in forest.trees] for row in ROWS]
    assert scorer.leaves(ROWS, 1).tolist() == leaves
    assert len(forest.target.predictions(scorer.values(ROWS, 1))) == len(ROWS)
    assert len(estimator.feature_importances_) == ROWS.shape[1]
    assert all(str(tree.rules()) and str(tree.summary()) for tree in estimator.estimators_)
    assert contents(loads(dumps(forest, "", {}))[0]) == contents(forest)


@dense_and_sparse
def test_fuzzed_arrays_with_valid_checksums_are_refused_or_safe_to_use(data):
    rng, (header, arrays), n_loaded = np.random.default_rng(0), parts(data), 0
    for _ in range(300):
        mutant = bytearray(arrays)
        for position in rng.integers(len(arrays), size=rng.integers(1, 3)):
            mutant[position] = rng.choice([*b"\x00\x01\x02\x7f\xffBHIfdP=", rng.integers(256)])
        if forest := loaded_or_refused(sealed(header, bytes(mutant))):
            n_loaded += 1
            use_in_every_way(forest)
    assert 0 < n_loaded < 300


@dense_and_sparse
def test_the_forests_part_of_the_header_may_hold_anything(data):
    header, arrays = parts(data)
    strangers = [None, True, 0, -1, 2**70, 10**400, 1e308, np.nan, "", [], [[]], {}, {"float": []}]
    own = [(header, "forest"), (header, "trees"), *places(header["forest"])]
    outcomes = set()
    for container, key in [*own, *places(header["trees"])]:
        original = container[key]
        for container[key] in strangers:
            if forest := loaded_or_refused(sealed(header, arrays)):
                use_in_every_way(forest)
            outcomes.add(forest is None)
        container[key] = original
    assert outcomes == {True, False}
