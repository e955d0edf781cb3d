"""Rows that repeat often are merged for growth. repeats="rows" never merges, so it is the check."""

import numpy as np
import pytest
from plain_tree import assert_same_tree
from problems import CRITERIA, Problem

from cart_core import CARTClassifier, CARTRegressor, ForestRegressor
from cart_core._fitting.merging import merge_rows
from cart_core._fitting.objective import Objective
from cart_core._fitting.training_set import read_training_set

N_ROWS = 9000


def few_valued(seed, criterion, *, n_classes=2, n_outputs=1, weighted=False):
    """Some hundred patterns, of which many come only once or twice, with gaps."""
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=N_ROWS)
    X = np.rint(0.8 * (hidden[:, None] + rng.normal(size=(N_ROWS, 3)))).clip(-2, 3) + 3
    X[rng.random(X.shape) < [0.1, 0.02, 0]] = np.nan
    y = (hidden + np.isnan(X[:, 0]))[:, None] + rng.normal(size=(N_ROWS, n_outputs))
    if criterion in ("gini", "entropy"):
        y = y.argsort(axis=0).argsort(axis=0) * n_classes // N_ROWS
    elif criterion != "squared_error" or n_outputs > 1:
        y = np.rint(y.clip(0, 4) / 2) + (criterion == "gamma")
    weight = rng.uniform(0.2, 3, N_ROWS) if weighted else np.ones(N_ROWS)
    return Problem(X, ("number", "category", "ordered"), y, weight, criterion)


def assert_merges_to_the_same(problem, **parameters):
    parameters = {"cv": 3, "cp": "min"} | parameters
    merged, plain = (problem.fit(repeats=repeats, **parameters) for repeats in ("auto", "rows"))
    y = problem.y if problem.y.shape[1] > 1 else problem.y[:, 0]
    arguments = problem.frame, y, problem.weight, None, problem.has_classes
    data = read_training_set(merged.get_params(), *arguments)
    assert len(merge_rows(data, Objective(data)).data.y) < N_ROWS / 3

    assert_same_tree(merged, plain, exactly=False)
    assert str(merged.rules()) == str(plain.rules())
    assert merged.model_.repeats is None
    np.testing.assert_array_equal(merged.model_.class_rows, plain.model_.class_rows)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_merged_rows_give_the_same_model(criterion, weighted):
    assert_merges_to_the_same(few_valued(0, criterion, n_classes=3, weighted=weighted))


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
@pytest.mark.parametrize(
    "parameters",
    [
        {"cp": None, "max_surrogates": 2, "max_competitors": 2, "missing_side": "best"},
        {"cp": 0, "min_samples_leaf": 7, "min_samples_split": 40, "level_penalty": 1},
        {"cp": "auto", "monotonic_cst": [1, 0, 0], "shrinkage": "auto", "round_cuts": True},
    ],
    ids=["details", "limits", "monotonic"],
)
def test_the_settings_mean_the_same(criterion, parameters):
    assert_merges_to_the_same(few_valued(1, criterion), **parameters)


@pytest.mark.parametrize("criterion", ["entropy", "squared_error"])
def test_several_outputs(criterion):
    assert_merges_to_the_same(few_valued(2, criterion, n_outputs=2))


def test_a_constant_stays_exact():
    problem = few_valued(3, "squared_error", weighted=True)
    y = np.where(problem.X[:, 2] > 3, 0.1, 1e9 + 0.7)
    model = problem.estimator(cp=None, repeats="auto").fit(problem.frame, y, problem.weight)
    assert model.get_n_leaves() == 2
    np.testing.assert_array_equal(model.predict(problem.frame), y)


def test_a_row_that_a_given_fold_repeats_is_still_one_observation():
    problem, rows = few_valued(4, "gini"), np.arange(N_ROWS)
    cv = [(np.tile(rows[:300], 5), rows[300:])]
    fits = [problem.fit(cv=cv, cp=0, min_samples_leaf=5, repeats=r) for r in ("auto", "rows")]
    assert fits[0].cp_table_ == fits[1].cp_table_


@pytest.mark.parametrize("n_values", [1, 2, 3, 5])
@pytest.mark.parametrize("lowest", [1, 7])
def test_a_large_table_of_very_few_patterns_gives_their_means(n_values, lowest):
    """The sample of patterns that the search for copies takes is then often empty."""
    rng = np.random.default_rng(0)
    x = lowest + rng.integers(n_values, size=20_000)
    y, X, values = x + rng.normal(size=len(x)), x[:, None], np.unique(x)
    weights = rng.uniform(1, 2, len(x))
    for model in (CARTRegressor(), ForestRegressor(3)):
        for each in (None, weights):
            assert model.fit(X, y, each).predict(values[:, None]) == pytest.approx(values, abs=0.1)
    is_high = y > lowest + 1
    shares = CARTClassifier().fit(X, is_high).predict_proba(values[:, None])[:, 1]
    assert shares == pytest.approx([is_high[x == value].mean() for value in values], abs=0.03)
