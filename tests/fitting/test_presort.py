"""Every way of sorting a column, seen through a tree that is grown to its end."""

import numpy as np
import pytest

from cart_core import CARTClassifier, CARTRegressor
from cart_core._model.tree import primary_splits

COLUMNS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "few whole values": lambda rng, n: rng.integers(-3, 5, n) * 1.0,
    "many whole values": lambda rng, n: rng.integers(-n, 5 * n, n) * 1.0,
    "huge whole values": lambda rng, n: 2.0**53 + 2 * rng.integers(-9, 9, n),
    "halves near 2⁵²": lambda rng, n: rng.integers(9, size=n) / 2 - 2.0**52,
    "tied fractions": lambda rng, n: rng.integers(n, size=n) / 7,
    "close pairs": lambda rng, n: rng.integers(n, size=n) + rng.integers(2, size=n) * 1e-9,
    "skewed": lambda rng, n: np.exp(40 * rng.normal(size=n)),
    "mostly zero": lambda rng, n: rng.normal(size=n) * (rng.random(n) < 0.3),
    "mostly zero, whole": lambda rng, n: rng.integers(-9, 9, n) * 1.0 * (rng.random(n) < 0.3),
}


def assert_a_leaf_for_each_value(model, X, column, rng):
    _, group = np.unique(np.nan_to_num(column, nan=np.inf), return_inverse=True)
    y = group + rng.random(len(column)) / 2
    model.set_params(cp=None, min_samples_leaf=1, min_samples_split=2, max_depth=None).fit(X, y)
    means = np.bincount(group, y) / np.bincount(group)
    assert model.get_n_leaves() == len(means)
    np.testing.assert_allclose(model.predict(X), means[group])


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize("n_rows", [7, 65, 3001])
@pytest.mark.parametrize("share_missing", [0, 0.2])
def test_equal_values_share_a_leaf_and_others_do_not(kind, n_rows, share_missing):
    rng = np.random.default_rng(0)
    column = np.where(rng.random(n_rows) < share_missing, np.nan, COLUMNS[kind](rng, n_rows))
    assert_a_leaf_for_each_value(CARTRegressor(), column[:, None], column, rng)


@pytest.mark.parametrize("position", [0, 31, 32, 69])
def test_a_column_among_many_empty_ones_is_found(position):
    rng = np.random.default_rng(0)
    X = np.zeros((101, 70))
    X[:, position] = rng.normal(size=101)
    assert_a_leaf_for_each_value(CARTRegressor(), X, X[:, position], rng)


@pytest.mark.parametrize("dtype", ["f4", "f8", ">f8", "i2", "i8", "u8"])
@pytest.mark.parametrize("step", [1, 7, 500])
def test_numbers_listed_as_categories_keep_their_levels(dtype, step):
    rng = np.random.default_rng(0)
    X = (step * rng.integers(1, 9, (300, 2))).astype(dtype)
    X[:, 0] = step
    model = CARTRegressor(categorical_features=[1], level_penalty=0)
    assert_a_leaf_for_each_value(model, X, X[:, 1], rng)
    assert model.model_.schema.features[1].levels == tuple(range(step, 9 * step, step))


def test_a_node_of_over_a_million_rows_splits_as_its_parts_do():
    """Its sides and classes are packed into bits, and those of a smaller node are not."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2**20 + 77, 2))
    X[:, 1] += X[:, 0]
    y = X.sum(axis=1) + rng.normal(size=len(X)) > 0.5
    model = CARTClassifier(cp=None, max_depth=2, round_cuts=False, repeats="rows")
    tree = model.fit(X, y).model_.tree
    weighted = model.set_params(max_depth=1).fit(X, y, np.full(len(y), 0.5)).model_.tree
    for field in ("feature", "cut", "score"):  # the primary and its surrogate
        assert tree.splits[field][:2] == pytest.approx(weighted.splits[field][:2])
    root, *children = primary_splits(tree)
    for child, side in zip(children, (False, True), strict=True):
        rows = (X[:, root["feature"]] >= root["cut"]) == side
        alone = model.fit(X[rows], y[rows]).model_.tree.splits[0]
        assert (child["feature"], child["cut"]) == (alone["feature"], alone["cut"])
