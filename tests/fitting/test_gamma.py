"""What is particular to criterion="gamma". The oracles check its splits and pruning."""

import numpy as np
import pytest
from sklearn.metrics import mean_gamma_deviance

from cart_core import CARTRegressor, ForestRegressor


def claims(shape, n_rows=600):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 3))
    return X, rng.gamma(shape, np.exp(X[:, 0] + 2 * (X[:, 1] > 0))), rng.uniform(0.5, 2, n_rows)


@pytest.mark.parametrize("shape", [0.2, 5])
@pytest.mark.parametrize("unit", [1e-60, 1, 1e60])
def test_the_risk_is_scikit_learns_deviance_in_any_unit(shape, unit):
    X, y, weights = claims(shape)
    tree = CARTRegressor(criterion="gamma", cp=0.01).fit(X, unit * y, weights)
    deviance = mean_gamma_deviance(y, tree.predict(X) / unit, sample_weight=weights)
    risk = sum(node.risk for node in tree.nodes_ if node.is_leaf)
    assert tree.get_n_leaves() > 2
    assert risk == pytest.approx(deviance * weights.sum())


def test_the_cross_validated_error_is_the_held_out_deviance():
    X, y, _ = claims(2)
    first, second = np.arange(300), np.arange(300, 600)
    settings = {"criterion": "gamma", "max_depth": 1, "shrinkage": 0}
    tree = CARTRegressor(cv=[(first, second), (second, first)], **settings).fit(X, y)
    stumps = [CARTRegressor(cp=0, **settings).fit(X[rows], y[rows]) for rows in (second, first)]
    predicted = np.r_[stumps[0].predict(X[first]), stumps[1].predict(X[second])]
    expected = mean_gamma_deviance(y, predicted) / mean_gamma_deviance(y, np.full(600, y.mean()))
    assert tree.cp_table_["cv_error"][1] == pytest.approx(expected)


@pytest.mark.parametrize("search", ["greedy", "lookahead"])
def test_limits_go_by_the_weights_and_the_means(search):
    X, y, weights = claims(2)
    limits = {"min_weight_fraction_leaf": 0.1, "monotonic_cst": [1, -1, 0], "max_leaves": 6}
    tree = CARTRegressor(criterion="gamma", cp=0, search=search, **limits).fit(X, y, weights)
    assert tree.get_n_leaves() > 3
    assert min(node.weight for node in tree.nodes_) >= 0.1 * weights.sum()
    assert (tree.predict(X + np.array([0.5, -0.5, 0])) >= tree.predict(X)).all()


@pytest.mark.parametrize("estimator", [CARTRegressor, ForestRegressor])
@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1, 0, -2], r"0 or less in 2 rows \(down to -2"),
        ([1, 1e-200, 2], "smallest y to be at least 1e-100 of the largest"),
        ([[1, 2]] * 3, "takes one output, but y has 2"),
    ],
)
def test_a_target_that_is_no_amount_is_refused(estimator, y, message):
    with pytest.raises(ValueError, match=message):
        estimator(criterion="gamma").fit([[0], [1], [2]], y)
