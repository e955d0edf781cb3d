"""Weights far below rounding error leave results finite, in range and constrained."""

import pickle

import numpy as np
import pytest

from cart_core import CARTClassifier, CARTRegressor, ForestRegressor

pytestmark = pytest.mark.quick

GROWN = {"cp": None, "min_samples_leaf": 1}
FAINT = [1e-17, 1e-170, 5e-324]


@pytest.mark.parametrize("faint", FAINT)
@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
def test_faint_rows_get_leaves_of_their_own(criterion, faint):
    X, y = [[0], [1], [2], [3]], [1, 2, 5, 9]
    model = CARTRegressor(criterion=criterion, cv=2, **GROWN).fit(X, y, [faint, 4, 4, faint])
    assert pickle.loads(pickle.dumps(model)).predict(X).tolist() == y
    assert np.isfinite(model.cp_table_["cv_error"]).all()


@pytest.mark.parametrize("faint", FAINT)
def test_equal_values_stay_together(faint):
    X, y = np.c_[[2, 2, 0, 2, 1, 2, 0]], [1, 0, 2, 1, 0, 2, 0]
    weights = [faint, faint, 1, faint, faint, faint, faint]
    assert CARTRegressor(**GROWN).fit(X, y, weights).predict([[2]]) == pytest.approx(1)
    shares = CARTClassifier(**GROWN).fit(X, y, weights).predict_proba([[2]])
    assert shares[0] == pytest.approx([0.25, 0.5, 0.25])


@pytest.mark.parametrize("faint", FAINT)
def test_a_constraint_survives_faint_rows(faint):
    random = np.random.default_rng(0)
    grid = np.indices((4, 4)).reshape(2, -1).T
    for _ in range(300):
        X, y = random.integers(4, size=(5, 2)), random.integers(4, size=5)
        model = CARTRegressor(monotonic_cst=[0, 1], **GROWN)
        model.fit(X, y, random.choice([faint, 0.3, 1], 5))
        predicted = model.predict(grid).reshape(4, 4)
        assert np.diff(predicted, axis=1).min() >= 0
        assert y.min() - 1e-9 <= predicted.min() <= predicted.max() <= y.max() + 1e-9


def test_a_forest_refuses_targets_whose_sums_would_overflow():
    with pytest.raises(ValueError, match="Divide y"):
        ForestRegressor().fit([[0], [1]], [1e307, 2e307])
