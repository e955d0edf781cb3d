"""Nodes that keep a histogram grow the same tree as sorted lists, which brute force confirms."""

import math
from dataclasses import replace

import numpy as np
import pytest
from problems import MIXED, NUMERIC, any_costs, any_interactions, generate
from scipy import sparse

from cart_core import CARTClassifier, CARTRegressor, ForestClassifier
from cart_core._fitting import growth

NEVER, ALWAYS = math.inf, 0.0


@pytest.fixture
def fitted(monkeypatch):
    def fitted(cost, fit):
        monkeypatch.setattr(growth, "_HISTOGRAM_COST", cost)
        return fit().model_

    return fitted


def assert_same_trees(one, other):
    for part in ("nodes", "splits"):
        ours, theirs = getattr(one, part), getattr(other, part)
        assert len(ours) == len(theirs)
        for field in ours.dtype.names:
            if ours[field].dtype.kind == "f" and field != "cut":
                np.testing.assert_allclose(ours[field], theirs[field], 1e-7, 1e-9, err_msg=field)
            else:
                np.testing.assert_array_equal(ours[field], theirs[field], err_msg=field)
    np.testing.assert_array_equal(one.levels, other.levels)
    np.testing.assert_allclose(one.values, other.values, 1e-9, 1e-12 * np.abs(one.values).max())


def choose(rng, **choices):
    return {name: values[rng.integers(len(values))] for name, values in choices.items()}


def any_settings(rng):
    return choose(
        rng,
        min_samples_leaf=[1, 2, 5],
        min_weight_fraction_leaf=[0, 0, 0.01],
        max_surrogates=[0, 2, 5],
        split_on_missing=[True, False],
        missing_side=["best", "surrogates"],
        round_cuts=[True, False],
        cp=[None, None, 0.001],
    )


def any_limits(rng, n_columns):
    costs, groups = any_costs(rng, n_columns), any_interactions(rng, n_columns)
    return choose(rng, feature_costs=[costs, costs, None], interaction_cst=[groups, None])


@pytest.mark.parametrize("seed", range(160))
def test_any_table_gives_the_tree_of_the_lists(seed, fitted):
    rng = np.random.default_rng(seed)
    criterion = rng.choice(["gini", "entropy", "squared_error"])
    shapes = choose(rng, n_classes=[2, 2, 3, 7], n_levels=[3, 9, 70], gaps=[0, 0.2])
    problem = generate(rng, criterion, int(rng.uniform(60, 900)), MIXED, **shapes)
    n_rows, settings = len(problem.y), any_settings(rng) | choose(rng, level_penalty=[0, 1])
    if seed % 3 == 1:
        problem = replace(problem, weight=rng.lognormal(0, 1, n_rows))
    elif seed % 6 == 2:
        problem = replace(problem, weight=rng.integers(1, 5, n_rows).astype(float))
        settings["repeats"] = "counts"
    elif seed % 6 == 5:
        rows = rng.integers(n_rows // 2, size=n_rows)
        problem = replace(problem, X=problem.X[rows], y=problem.y[rows])
        settings["repeats"] = "copies"
    if seed % 5 == 0 and not (problem.has_classes and problem.y.max() > 1):
        signs = [int(rng.integers(-1, 2)) * (kind == "number") for kind in problem.kinds]
        # Rounding alone decides the direction of a split that gains nothing.
        settings |= {"monotonic_cst": signs, "cp": 0.001}
    if seed >= 120:
        settings |= any_limits(rng, len(MIXED))
    listed = fitted(NEVER, lambda: problem.fit(**settings))
    for cost in (ALWAYS, 0.002):
        assert_same_trees(fitted(cost, lambda: problem.fit(**settings)).tree, listed.tree)


def bag_of_words(rng, n_rows, n_words):
    """Some words are in most rows, some values are negative or missing, and many are equal."""
    shares = np.minimum(1.5 / np.arange(1, n_words + 1), 0.9)
    X = (rng.random((n_rows, n_words)) < shares) * rng.choice([1, 1, 2, -1], (n_rows, n_words))
    X = X * np.where(rng.random(n_words) < 0.3, rng.random(X.shape), 1)
    signal = X @ rng.normal(size=n_words) + rng.normal(size=n_rows)
    X[:, 3:5][rng.random((n_rows, 2)) < 0.03] = np.nan
    return X[:, rng.permutation(n_words)], signal


@pytest.mark.parametrize("seed", range(56))
def test_a_sparse_chain_gives_the_tree_of_the_lists(seed, fitted):
    rng = np.random.default_rng(seed)
    X, y = bag_of_words(rng, 700, 300)
    model = CARTRegressor()
    if seed % 4:
        y = y.argsort().argsort() * (2 + seed % 2) // len(y)
        model = CARTClassifier(criterion="entropy" if seed % 5 == 0 else "gini")
    model.set_params(**any_settings(rng), **any_limits(rng, 300) if seed >= 40 else {})
    weights = rng.lognormal(0, 1, len(y)) if seed % 3 == 0 else None
    X = sparse.csr_array(X) if seed % 7 else X
    listed = fitted(NEVER, lambda: model.fit(X, y, weights))
    for cost in (ALWAYS, 0.2):
        assert_same_trees(fitted(cost, lambda: model.fit(X, y, weights)).tree, listed.tree)


def weekends(n_rows, gaps=0.0):
    rng, hours = np.random.default_rng(0), np.arange(n_rows, dtype=float)
    X = np.column_stack([rng.normal(size=n_rows), hours, hours + 40 * rng.normal(size=n_rows)])
    X[rng.random(X.shape) < gaps] = np.nan
    # So many values that the bins are no grid, and a column whose zeros are in no list.
    X = np.column_stack([X, rng.normal(size=(n_rows, 6)), X[:, 0] * (rng.random(n_rows) < 0.1)])
    order = rng.permutation(n_rows)
    return X[order], (hours // 24 % 7 >= 5)[order]


@pytest.mark.quick
@pytest.mark.parametrize("gaps", [0, 0.002])
@pytest.mark.parametrize("cp", [None, "auto"])
def test_a_periodic_target_gives_the_chain_of_the_lists(gaps, cp, fitted):
    X, y = weekends(8000, gaps)
    listed, binned = (fitted(cost, lambda: CARTClassifier(cp=cp).fit(X, y)) for cost in (NEVER, 1))
    assert listed.tree.nodes["depth"].max() > 40
    assert_same_trees(binned.tree, listed.tree)


@pytest.mark.parametrize("scale", [1e4, 1e9, 1e14])
def test_outliers_that_leave_a_node_leave_no_rounding_behind(scale, fitted):
    problem = generate(1, "squared_error", 800, NUMERIC)
    problem = replace(problem, y=problem.y + scale * (problem.X[:, :1] > problem.X[:, 0].mean()))
    listed, binned = (fitted(cost, problem.fit).tree for cost in (NEVER, ALWAYS))
    assert_same_trees(binned, listed)


def few_valued(n_rows):
    rng = np.random.default_rng(0)
    X = rng.integers(12, size=(n_rows, 8)).astype(float)
    return X, X[:, 0] * X[:, 1] + 20 * rng.normal(size=n_rows)


@pytest.mark.parametrize("table", [few_valued(60_000), weekends(30_000)])
def test_threads_change_no_bit(table):
    one, two = (CARTRegressor(cp=None, n_jobs=n).fit(*table).model_.tree for n in (1, 3))
    for part in ("nodes", "splits", "values"):
        assert getattr(one, part).tobytes() == getattr(two, part).tobytes()


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("groups", [None, [[0, 1, 2, 3, 4], [3, 4, 5, 6, 7]]])
def test_a_forest_draws_the_same_columns(is_sparse, groups, fitted):
    X, y = bag_of_words(np.random.default_rng(0), 500, 80) if is_sparse else few_valued(500)
    X, y, forest = np.nan_to_num(X), y > np.median(y), ForestClassifier(3, max_features=3)
    forest.set_params(max_surrogates=2, interaction_cst=groups)
    listed, binned = (fitted(cost, lambda: forest.fit(X, y)).trees for cost in (NEVER, ALWAYS))
    for pair in zip(binned, listed, strict=True):
        assert_same_trees(*pair)
