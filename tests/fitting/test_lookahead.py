"""The lookahead beside brute force and greedy search, and under every limit on a tree."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from plain_tree import unfold
from problems import MIXED, generate
from scipy.sparse import csr_array

from cart_core import CARTClassifier, CARTRegressor
from cart_core._fitting.lookahead import shape, terms
from cart_core._fitting.observations import Observations
from cart_core._fitting.training_set import read_training_set
from cart_core._fitting.tree import fit_model

ADDITIVE = ("gini", "entropy", "squared_error", "poisson", "gamma")
RISKS = [(name, "impurity") for name in ADDITIVE] + [("gini", "error"), ("entropy", "error")]
every_risk = pytest.mark.parametrize(("criterion", "prune_by"), RISKS)


def leaves_of(model, problem):
    leaves = model.apply(problem.frame)
    return [np.flatnonzero(leaves == leaf) for leaf in np.unique(leaves)]


def risk_of(model, problem, prune_by):
    return sum(problem.risk(rows, prune_by) for rows in leaves_of(model, problem))


def xor(seed, n_rows=1000, cuts=(0.0, 0.0)):
    X = np.random.default_rng(seed).normal(size=(n_rows, 12))
    return X, (X[:, 3] > cuts[0]) ^ (X[:, 8] > cuts[1])


def least_cost(problem, rows, depth, cost_of):
    """Over every tree of this depth."""
    best = cost_of(rows)
    for x, kind in zip(problem.X[rows].T, problem.kinds, strict=True) if depth else ():
        values = np.unique(x)
        tests = [x == value if kind == "category" else x < value for value in values]
        for left in (test for test in tests if 0 < test.sum() < len(rows)):
            sides = rows[left], rows[~left]
            best = min(best, sum(least_cost(problem, s, depth - 1, cost_of) for s in sides))
    return best


@every_risk
@pytest.mark.parametrize("seed", range(4))
def test_two_levels_on_few_values_are_the_best_of_all_trees(criterion, prune_by, seed):
    """Three levels keep the brute force simple: every subset is one level against the rest."""
    shapes = ["few", "few", "binary", "category", "ordered"]
    problem = generate(
        seed, criterion, 80, shapes, n_classes=2 + seed // 2, n_levels=3, weighted=seed % 2
    )
    if prune_by == "error" and seed % 2:
        losses = np.random.default_rng(seed).uniform(1, 4, (2 + seed // 2,) * 2)
        problem = replace(problem, loss_matrix=losses * (1 - np.eye(len(losses))))

    def cost_of(rows):
        return problem.risk(rows, "error") if prune_by == "error" else problem.impurity(rows)

    model = problem.fit(search="lookahead", max_depth=2, prune_by=prune_by)
    cost = sum(map(cost_of, leaves_of(model, problem)))
    assert cost == pytest.approx(least_cost(problem, np.arange(80), 2, cost_of))


@every_risk
def test_the_training_cost_is_never_above_greedy_and_often_below(criterion, prune_by):
    n_lower = 0
    budgets = [{"max_leaves": 7}, {"max_depth": 3}, {"max_depth": 4, "max_leaves": 5}, {}]
    for seed in range(24):
        rng = np.random.default_rng(seed)
        n_outputs = 1 + (seed % 5 == 0 and prune_by != "error" and criterion != "poisson")
        problem = generate(
            seed,
            criterion,
            200,
            n_classes=rng.choice([2, 3, 6]),
            n_outputs=n_outputs,
            n_levels=rng.choice([4, 15]),
            weighted=rng.random() < 0.5,
            gaps=rng.choice([0, 0.2]),
        )
        limits = budgets[seed % 4] | {
            "prune_by": prune_by,
            "cp": [None, 0, 0.01][seed % 3],
            "min_samples_leaf": int(rng.choice([1, 8])),
            "missing_side": rng.choice(["best", "surrogates"]),
            "level_penalty": rng.choice([0.0, 1.0]),
        }
        price = (limits["cp"] or 0) * problem.risk(np.arange(200), prune_by)
        greedy, ahead = problem.fit(**limits), problem.fit(search="lookahead", **limits)
        costs = [risk_of(m, problem, prune_by) + price * m.get_n_leaves() for m in (greedy, ahead)]
        assert costs[1] <= costs[0] + 1e-8
        n_lower += costs[1] < costs[0] - 1e-8
        assert ahead.get_n_leaves() <= limits.get("max_leaves", 200)
        assert ahead.get_depth() <= limits.get("max_depth", 200)
        assert min(map(len, leaves_of(ahead, problem))) >= limits["min_samples_leaf"]
        for node, reached in unfold(ahead).walk(problem.X):
            assert node.n_rows == len(reached)
    assert n_lower >= 12


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("cuts", [(0.0, 0.0), (0.5, -0.3)])
@pytest.mark.parametrize("prune_by", ["impurity", "error"])
def test_xor_among_ten_decoys_takes_four_leaves(seed, cuts, prune_by):
    X, y = xor(seed, cuts=cuts)
    model = CARTClassifier(search="lookahead", max_leaves=4, cp=0, prune_by=prune_by).fit(X, y)
    assert model.get_n_leaves() == 4
    assert model.score(X, y) >= 0.999  # the first cut is judged by children that have bins
    assert model.score(*xor(99, cuts=cuts)) > 0.98


def test_the_folds_look_ahead_too_and_no_budget_is_needed():
    X, y = xor(0, 500)
    y ^= np.random.default_rng(1).random(500) < 0.05
    model = CARTClassifier(search="lookahead").fit(X, y)
    assert model.get_n_leaves() == 4
    assert model.cp_table_["cv_error"][model.cp_table_["n_splits"] == 3] < 0.35
    assert CARTClassifier(max_leaves=4).fit(X, y).score(X, y) < 0.7


def test_xor_of_subsets():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.choice(list("abcdef"), (1500, 5)), columns=list("vwxyz"))
    y = X["w"].isin(list("adf")) ^ X["z"].isin(list("bcf"))
    assert CARTClassifier(search="lookahead", max_leaves=4, cp=0).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("max_rows", [60, 20_000])
@pytest.mark.parametrize("criterion", ADDITIVE)
def test_limits_hold_whether_or_not_rows_are_sampled(monkeypatch, criterion, max_rows):
    monkeypatch.setattr(shape, "_MAX_ROWS", max_rows)
    for seed in range(6):
        problem = generate(seed, criterion, 300, MIXED, weighted=True, gaps=0.15 * (seed % 2))
        numbers = [i for i, kind in enumerate(problem.kinds) if kind == "number"]
        signs = {f"x{i}": (-1) ** (i + seed) for i in numbers[:4]}
        limits = {"min_samples_leaf": 9, "min_samples_split": 40, "min_weight_fraction_leaf": 0.04}
        model = problem.fit(search="lookahead", max_leaves=10, monotonic_cst=signs, **limits)
        for node, rows in unfold(model).walk(problem.X):
            assert len(rows) >= (40 if node.children else 9)
            assert problem.weight[rows].sum() >= 0.04 * problem.weight.sum()
        predict = model.predict_proba if problem.has_classes else model.predict
        for name, sign in signs.items():
            curves = [predict(problem.frame.assign(**{name: x})) for x in np.linspace(-3, 3, 9)]
            values = np.reshape(curves, (9, 300, -1))[:, :, -1]
            assert (sign * np.diff(values, axis=0) >= -1e-12).all()


def test_a_sample_of_rows_finds_xor(monkeypatch):
    monkeypatch.setattr(shape, "_MAX_ROWS", 500)
    X, y = xor(0, 5000)
    assert CARTClassifier(search="lookahead", max_leaves=4, cp=0).fit(X, y).score(X, y) > 0.99


def test_of_too_many_columns_those_of_the_greedy_tree_are_searched(monkeypatch):
    monkeypatch.setattr(terms, "_MAX_FEATURES", 5)
    X, y = xor(0)
    assert CARTClassifier(search="lookahead", max_leaves=4, cp=0).fit(X, y).score(X, y) == 1


def test_threads_sparse_tables_and_counts_give_the_same_tree():
    rng = np.random.default_rng(0)
    X = rng.integers(-1, 3, (300, 6)).astype(float)
    y, counts = X[:, 0] * X[:, 1] + rng.normal(size=300), rng.integers(1, 4, 300)

    def predictions(X_fit, y_fit, sample_weight=None, **parameters):
        model = CARTRegressor(search="lookahead", max_leaves=9, **parameters)
        return model.fit(X_fit, y_fit, sample_weight=sample_weight).predict(X)

    expected = predictions(X, y, n_jobs=1)
    assert (predictions(X, y, n_jobs=3) == expected).all()
    assert predictions(csr_array(X), y) == pytest.approx(expected)
    limits = {"cp": 0, "min_samples_leaf": 25}
    assert predictions(X, y, counts, repeats="counts", **limits) == pytest.approx(
        predictions(X.repeat(counts, axis=0), y.repeat(counts), repeats="rows", **limits)
    )


def test_rows_that_count_for_nothing_guide_the_splits_but_fill_no_leaf():
    X, y = xor(0, 2000)
    model = CARTRegressor(search="lookahead", max_leaves=8, cp=0, min_samples_leaf=5)
    targets = np.c_[y, ~y] + np.random.default_rng(0).normal(0, 0.1, (2000, 2))
    data = read_training_set(model.get_params(), X, targets, np.ones(2000), None, False)
    counts = (np.arange(2000) < 60).astype(np.int32)
    model.model_ = fit_model(
        data._replace(observations=Observations("counts", 2000, 60, counts)), (), None
    )
    assert np.unique(model.apply(X[:60]), return_counts=True)[1].min() >= 5
    assert len(np.unique(model.apply(X[:60]))) == model.get_n_leaves()
    assert (model.predict(X)[:, 0].round() == y).mean() > 0.99


@pytest.mark.parametrize("estimator", [CARTClassifier, CARTRegressor])
@pytest.mark.parametrize("limits", [{}, {"max_leaves": 1}, {"max_depth": 99}, {"cp": 1e300}])
def test_awkward_tables(estimator, limits):
    X = np.array([[np.nan, 1, -np.inf], [np.nan, 1, 0.0], [np.nan, 1, -0.0], [np.nan, 1, np.inf]])
    for rows, y in ((X, [0, 1, 1, 0]), (X, [1, 1, 1, 1]), (X[:1], [1]), (X[:, :2], [0, 1, 1, 0])):
        limits = {"cp": None, "min_samples_leaf": 1} | limits
        greedy, ahead = (
            estimator(search=s, **limits).fit(rows, y) for s in ("greedy", "lookahead")
        )
        assert (ahead.predict(rows) == greedy.predict(rows)).all()


def test_what_it_cannot_do_is_refused_by_name():
    X, y = xor(0, 404)
    for model, target, cause in (
        (CARTRegressor(search="lookahead", criterion="absolute_error"), y * 1.0, "absolute_error"),
        (CARTClassifier(search="lookahead", max_features=3), y, "max_features"),
        (CARTClassifier(search="lookahead"), np.arange(404) % 101, "101 classes"),
        (CARTClassifier(search="optimal"), y, "'greedy', 'lookahead'"),
    ):
        with pytest.raises(ValueError, match=cause):
            model.fit(X, target)
