"""interaction_cst and feature_costs wherever a tree is grown. tests/oracles has the brute force."""

import pickle
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import reference
from plain_tree import assert_same_tree, unfold
from problems import CRITERIA, MIXED, any_interactions, generate
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor

import cart_core
from cart_core import CARTClassifier, CARTRegressor, ForestClassifier, ForestRegressor
from cart_core._fitting import growth
from cart_core._parameters.interactions import from_groups, may_share_rule


def paths(node, above=frozenset(), *, surrogates=True):
    """For each leaf, the columns that can steer a row to it."""
    if not node.children:
        return {above}
    above |= {rule.feature for rule in [node.primary, *node.surrogates * surrogates]}
    return set().union(*(paths(child, above, surrogates=surrogates) for child in node.children))


def assert_within_limits(model, constraint):
    groups = reference.interaction_groups(constraint, model.n_features_in_)
    roots = [unfold(tree) for tree in getattr(model, "estimators_", [model])]
    assert any(root.children for root in roots)
    for root in roots:
        assert all(any(path <= group for group in groups) for path in paths(root))


def products(n_rows, n_columns=6, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    return X, X[:, :6].sum(axis=1) + X[:, 0] * X[:, 1] + 0.3 * rng.normal(size=n_rows)


@pytest.mark.parametrize("seed", range(60))
def test_every_path_of_a_tree_stays_in_a_group(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(growth, "_HISTOGRAM_COST", [1.0, 0.0, 0.002][seed % 3])
    problem = generate(
        rng, rng.choice(CRITERIA), 300, n_classes=2 + seed % 2, gaps=rng.choice([0, 0.2])
    )
    constraint = any_interactions(rng, len(MIXED))
    ways = [{}, {"max_features": 2}, {"cp": 0.002, "cv": 2}, {"missing_side": "best"}]
    if problem.criterion != "absolute_error":
        ways += [{"search": "lookahead", "max_leaves": 6}, {"search": "lookahead"}]
    model = problem.fit(interaction_cst=constraint, **ways[rng.integers(len(ways))])
    assert_within_limits(model, constraint)


@pytest.mark.parametrize("seed", range(12))
def test_every_path_of_a_forest_stays_in_a_group(seed):
    """With one column in 18 drawn, a tree keeps no lists."""
    rng = np.random.default_rng(seed)
    problem = generate(rng, "gini", 300, MIXED * 2, gaps=0.2 * (seed % 3 == 0))
    constraint = any_interactions(rng, 2 * len(MIXED))
    forest = ForestClassifier(4, max_features=[1, 6][seed % 2], shrinkage=0, min_level_size=1)
    forest.set_params(interaction_cst=constraint).fit(problem.frame, problem.y[:, 0])
    assert_within_limits(forest, constraint)


def test_a_forest_without_interactions_is_additive_even_with_missing_values():
    X, y = products(500)
    X[:, 2] = X[:, 0] + 0.1 * X[:, 2]  # a fine surrogate, if it were allowed
    X[::7, 0] = np.nan
    forest = ForestRegressor(30, max_features=1, interaction_cst="no_interactions").fit(X, y)
    gap, other = X.copy(), X.copy()
    gap[:, 0], other[:, 0] = np.nan, 2.0
    effects = forest.predict(gap) - forest.predict(other)
    assert abs(effects[0]) > 0.01
    assert effects == pytest.approx(effects[0])


@pytest.mark.parametrize(
    "constraint", ["pairwise", "no_interactions", [{0, 1}], [[0, 1], [1, 2], [2, 0, 3]]]
)
def test_the_splits_are_those_of_scikit_learns_boosting(constraint):
    """With few values its bins lose nothing, and its first tree is a plain regression tree."""
    X, y = products(600, seed=1)
    X, limits = X.round(), {"interaction_cst": constraint, "max_depth": 5, "min_samples_leaf": 10}
    theirs = HistGradientBoostingRegressor(
        max_iter=1, learning_rate=1, max_leaf_nodes=None, **limits
    )
    ours = CARTRegressor(cp=None, repeats="rows", **limits)
    assert ours.fit(X, y).predict(X) == pytest.approx(theirs.fit(X, y).predict(X), abs=1e-5)


@pytest.mark.parametrize("is_rounded", [False, True])
def test_threads_change_no_bit(is_rounded):
    X, y = products(50_000)
    model = CARTRegressor(cp=None, min_samples_leaf=30, feature_costs=[1, 2, 1.5, 1, 3, 1.1])
    model.set_params(interaction_cst=[[0, 1, 2], [0, 3, 4], [3, 5]])
    X = X.round() if is_rounded else X
    one, three = (clone(model).set_params(n_jobs=n).fit(X, y) for n in (1, 3))
    assert_same_tree(one, three, exactly=True)
    assert_within_limits(three, model.interaction_cst)


def test_lookahead_finds_the_pair_that_is_allowed():
    X = np.random.default_rng(0).random((2000, 120))  # more columns than it searches
    X[:, 4:] = 0
    signs = np.sign(X - 0.5)
    y = 3 * signs[:, 0] * signs[:, 1] + signs[:, 2] * signs[:, 3]
    model = CARTRegressor(search="lookahead", max_leaves=4, cp=None)
    assert paths(unfold(model.fit(X, y)), surrogates=False) == {frozenset({0, 1})}
    model.set_params(interaction_cst=[[0, 2], [2, 3], [1]])
    assert paths(unfold(model.fit(X, y)), surrogates=False) == {frozenset({2, 3})}
    assert model.score(X, y) > 0.07


def test_a_taught_tree_keeps_to_the_limits_and_its_teacher_need_not():
    X, y = products(300)
    teacher = ForestRegressor(10).fit(X, y)
    for fit in (
        lambda **limits: CARTRegressor(teacher="forest", max_leaves=12, **limits).fit(X, y),
        lambda **limits: cart_core.distil(teacher, X, max_leaves=12, cv=2, **limits),
    ):
        assert_within_limits(fit(interaction_cst="pairwise"), "pairwise")
        costly = fit(feature_costs={"x0": 1e6, "x1": 1e6})
        assert not {0, 1} & set().union(*paths(unfold(costly), surrogates=False))


def test_a_sparse_table_gives_the_same_tree():
    X, y = products(400)
    X[X < 0.5] = 0
    model = CARTRegressor(cp=None, interaction_cst=[[0, 1, 2], [0, 4]], feature_costs=range(1, 7))
    assert_same_tree(clone(model).fit(X, y), model.fit(sparse.csr_array(X), y), exactly=False)


def test_a_set_of_columns_may_share_a_rule_if_some_group_holds_it():
    rng = np.random.default_rng(0)
    for n_groups in (1, 3, 200):  # the last needs several words of bits
        given = [set(rng.choice(14, rng.integers(1, 5)).tolist()) for _ in range(n_groups)]
        checked, groups = from_groups(given, 15), reference.interaction_groups(given, 15)
        for columns in (each for size in range(4) for each in combinations(range(15), size)):
            expected = any(set(columns) <= group for group in groups)
            assert may_share_rule(checked, columns * 2) == expected


def test_all_pairs_are_the_same_as_pairwise():
    X, y = products(500, 13)
    X[:, :] = X[:, ::-1]  # the pairs that matter come after the first 64
    pairs = list(combinations(range(13), 2))
    one, other = (CARTRegressor(cp=None, interaction_cst=c).fit(X, y) for c in (pairs, "pairwise"))
    assert_same_tree(one, other, exactly=True)


@pytest.mark.parametrize("cost", [1e-12, 3, 1e12])
def test_equal_costs_change_no_split(cost):
    problem = generate(0, "squared_error", 300, gaps=0.1)
    plain = problem.fit().apply(problem.frame)
    costly = replace(problem, feature_costs=np.full(len(MIXED), cost)).fit()
    assert (costly.apply(problem.frame) == plain).all()


def test_a_cheap_column_that_gains_nothing_leaves_the_costly_ones_their_order():
    X, y = products(200)
    X, y = np.column_stack([np.arange(400) // 200, np.tile(X, (2, 1))]), np.tile(y, 2)
    plain, costly = (
        CARTRegressor(cp=None, max_depth=4, repeats="rows", feature_costs=costs).fit(X, y)
        for costs in (None, [1e-12] + [1e12] * 6)
    )
    assert (costly.apply(X) == plain.apply(X)).all()


def test_lookahead_refuses_costs():
    with pytest.raises(ValueError, match="feature_costs scales the gain of one split"):
        CARTRegressor(search="lookahead", feature_costs={"x0": 2}).fit(*products(50))


@pytest.mark.parametrize("kind", [CARTClassifier, CARTRegressor, ForestClassifier, ForestRegressor])
def test_the_limits_are_stored_and_hold_in_a_refit(kind, tmp_path):
    X, y = products(120)
    X, y = pd.DataFrame(X, columns=list("abcdef")), (y > 0).astype(int)
    groups = [{"a", "b"}, ("a", 2), X.columns[3:], np.array([2, 3])]
    model = kind(interaction_cst=groups, feature_costs=pd.Series({"c": 2.5, "a": 0.5})).fit(X, y)
    model.save(tmp_path / "model.cart")
    same = kind(interaction_cst=[[0, 1], [0, 2], [3, 4, 5], [2, 3]])
    same.set_params(feature_costs=[0.5, 1, 2.5, 1, 1, 1])
    for twin in (cart_core.load(tmp_path / "model.cart"), pickle.loads(pickle.dumps(model)), same):
        assert (clone(twin).fit(X, y).apply(X) == model.apply(X)).all()
