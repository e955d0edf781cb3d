"""Rows go down a chain all at once. They must end where the scorer sends them one by one."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from cart_core import CARTRegressor
from cart_core._core import _prune
from cart_core._fitting.training_set import read_training_set

N_ROWS = 3000


def timestamps(rng):
    hours = np.arange(N_ROWS)
    X = np.column_stack([hours, rng.normal(size=N_ROWS), -hours // 7]).astype(float)
    X[rng.random(X.shape) < 0.01] = np.nan
    X[-1, 0] = np.inf
    return X, hours // 6 % 7 >= 5


def words(rng):
    X = rng.choice([0, 1, 2, -1, np.nan], (N_ROWS, 150), p=[0.99, 0.005, 0.002, 0.002, 0.001])
    X[:, 0] = rng.normal(size=N_ROWS)
    return X, np.nan_to_num(X) @ rng.normal(size=150) ** 3 - X[:, 0] * 0.001


def sparse_words(rng):
    X, y = words(rng)
    return sparse.csr_array(X), y


def mixed(rng):
    X = pd.DataFrame(rng.choice(4, (N_ROWS, 60), p=[0.003, 0.004, 0.99, 0.003]).astype(float))
    X = X.mask(rng.random(X.shape) < 0.002)
    y = (X != 2).to_numpy() @ rng.normal(size=60) + X.isna().to_numpy() @ rng.normal(size=60)
    for column in range(40):
        X[column] = pd.Categorical(X[column], ordered=column % 2 == 0)
    return X, y


@pytest.mark.parametrize("make", [timestamps, words, sparse_words, mixed])
def test_rows_reach_the_scorers_leaves(make):
    X, y = make(np.random.default_rng(0))
    model = CARTRegressor(cp=None, repeats="rows").fit(X, y)
    assert model.get_depth() > 50
    table = read_training_set(model.get_params(), X, y, None, None, False).table
    leaves = _prune.find_leaves(model.model_.tree, table, N_ROWS)
    np.testing.assert_array_equal(leaves, model.apply(X))


@pytest.mark.parametrize(
    ("make", "criterion"), [(timestamps, "absolute_error"), (sparse_words, "squared_error")]
)
def test_held_out_losses_are_those_of_predictions(make, criterion):
    rng = np.random.default_rng(1)
    X, y = make(rng)
    y = y + 0.01 * rng.normal(size=N_ROWS)
    train, test = np.arange(0, N_ROWS, 2), rng.choice(np.arange(1, N_ROWS, 2), 2000)
    settings = {"cp": 0, "repeats": "rows", "criterion": criterion, "round_cuts": False}
    model = CARTRegressor(cv=[(train, test)], **settings).fit(X, y)
    fold = CARTRegressor(**settings).fit(X[train], y[train])
    assert fold.get_depth() > 30
    power, centre = (2, np.mean) if criterion == "squared_error" else (1, np.median)
    loss = np.mean(abs(y[test] - fold.predict(X[test])) ** power)
    expected = loss / np.mean(abs(y - centre(y)) ** power)
    assert model.cp_table_["cv_error"][-1] == pytest.approx(expected)
