"""`evaluate`: its figures, its null model, merged chunks, and its text."""

import json
import math
import pickle
import subprocess
import sys
from functools import reduce
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.linear_model import LinearRegression

from cart_core import (
    CARTClassifier,
    CARTRegressor,
    NotFittedError,
    evaluate,
    evaluate_predictions,
    metrics,
)
from cart_core.metrics._evaluation import Sums, gather

pytestmark = pytest.mark.quick

rng = np.random.default_rng(0)
X = rng.normal(size=(400, 3))
VALUES = X[:, 0] + X[:, 1] ** 2 + rng.normal(size=400)
TWO = np.where(VALUES > 1.5, "high", "low")
THREE = np.digitize(VALUES, [0, 1.5])
WEIGHTS = rng.integers(0, 4, 400) / 2
TRAIN, TEST = slice(200), slice(200, None)
LOSS = [[0, 1, 2], [5, 0, 1], [9, 3, 0]]
weighted = pytest.mark.parametrize("w", [None, WEIGHTS[TEST]], ids=["plain", "weighted"])


def fitted(kind, y, **options):
    return kind(cp=0.01, **options).fit(X[TRAIN], y[TRAIN])


@weighted
def test_regression_beside_the_mean_of_the_rows(w):
    tree, y = fitted(CARTRegressor, VALUES), VALUES[TEST]
    result = evaluate(tree, X[TEST], y, w)
    null = np.full(200, np.average(y, weights=w))
    for side, predicted in ((result, tree.predict(X[TEST])), (result.null, null)):
        for name in ("rmse", "mae", "r2"):
            assert getattr(side, name) == approx(getattr(metrics, name)(y, predicted, w))
    with pytest.raises(AttributeError, match="no auc, only rmse"):
        _ = result.auc


@weighted
@pytest.mark.parametrize(("labels", "loss"), [(TWO, [[0, 4], [1, 0]]), (THREE, LOSS)])
def test_classification_beside_a_root_fitted_to_the_rows(labels, loss, w):
    tree, y = fitted(CARTClassifier, labels, loss_matrix=loss), labels[TEST]
    result = evaluate(tree, X[TEST], y, w)
    root = CARTClassifier(cp=1e9, loss_matrix=loss).fit(X[TEST], y, w)
    for side, model in ((result.figures, tree), (result.null, root)):
        chosen, p = model.predict(X[TEST]), model.predict_proba(X[TEST])
        expected = {"expected_cost": metrics.expected_cost(y, chosen, loss, w)}
        for name in ("accuracy", "precision", "recall", "f1"):
            expected[name] = getattr(metrics, name)(y, chosen, w)
        for name in ("auc", "ks", "average_precision", "log_loss", "brier"):
            expected[name] = getattr(metrics, name)(y, p, w)
        assert dict(side) == approx(expected)
    assert (result.confusion == metrics.confusion_matrix(y, tree.predict(X[TEST]), w)).all()


def test_an_unseen_class_is_a_mistake():
    tree = CARTClassifier(cp=None, min_samples_leaf=1, loss_matrix=[[0, 1], [2, 0]])
    result = evaluate(tree.fit([[0], [1]], ["b", "c"]), [[0], [1], [1], [0]], list("bcaa"))
    assert (result.classes, result.unseen, result.positive) == (("b", "c", "a"), ("a",), "c")
    assert result.confusion.tolist() == [[1, 0, 0], [0, 1, 0], [1, 1, 0]]
    assert (result.accuracy, result.precision, result.brier) == (0.5, 0.5, 0.5)
    assert result.auc == approx(5 / 6)
    assert math.isnan(result.expected_cost)
    assert result.to_dict()["expected_cost"] is None
    assert "count as mistakes: a." in str(result)


def test_one_class():
    result = evaluate(CARTClassifier().fit(X, ["a"] * 400), X, ["a"] * 400)
    assert (result.accuracy, result.f1, result.brier) == (1, 1, 0)
    assert "n/a  Undefined" in str(result)


def test_several_outputs_are_matched_by_name():
    y = pd.DataFrame({"two": TWO, "three": THREE})
    tree = fitted(CARTClassifier, y)
    result = evaluate(tree, X, y[["three", "two"]])
    assert result.accuracy == tree.score(X, y)
    assert result.null.accuracy == CARTClassifier(cp=1e9).fit(X, y).score(X, y)
    assert [output.target for output in result.outputs] == ["two", "three"]
    assert result.outputs[1].auc == approx(metrics.auc(THREE, tree.predict_proba(X)[1]))
    assert str(result).count("Confusion matrix") == 2
    values = np.c_[VALUES, X[:, 2]]
    tree = fitted(CARTRegressor, values)
    assert evaluate(tree, X, values).r2 == approx(tree.score(X, values))


def numbers_in(item):
    if isinstance(item, dict | list):
        parts = item.values() if isinstance(item, dict) else item
        return [number for part in parts for number in numbers_in(part)]
    return [item] if isinstance(item, int | float) else []


@pytest.mark.parametrize(
    "weights", [None, WEIGHTS * (np.arange(400) > 9) * np.logspace(0, 80, 400)]
)
@pytest.mark.parametrize(
    ("kind", "y"),
    [
        (CARTRegressor, VALUES + 1e12),
        (CARTRegressor, np.c_[VALUES * 1e300, VALUES * 1e-300]),
        (CARTClassifier, TWO),
        (CARTClassifier, np.r_[THREE[:398], 9, -1]),
        (CARTClassifier, np.c_[THREE, THREE > 0]),
    ],
)
def test_merged_chunks_give_the_figures_of_the_whole(kind, y, weights):
    tree = fitted(kind, y)
    whole = json.loads(json.dumps(evaluate(tree, X, y, weights).to_dict(), allow_nan=False))
    chunks = []
    for a, b in pairwise([0, 0, 1, 9, 250, 399, 400]):
        sums = gather(tree, X[a:b], y[a:b], None if weights is None else weights[a:b])
        chunks.append(pickle.loads(pickle.dumps(sums)))
    for order in (chunks, chunks[::-1]):
        merged = reduce(Sums.merge, order).result().to_dict()
        assert numbers_in(merged) == approx(numbers_in(whole), rel=1e-11, abs=1e-15)


def test_given_predictions():
    tree = fitted(CARTClassifier, THREE, loss_matrix=LOSS)
    chosen, p = tree.predict(X), tree.predict_proba(X)
    expected = evaluate(tree, X, THREE)
    assert evaluate_predictions(THREE, chosen, p, model=tree).to_dict() == expected.to_dict()
    alone = evaluate_predictions(THREE, chosen, p, loss_matrix=LOSS)
    assert dict(alone.figures) == approx(dict(expected.figures))
    assert alone.null.brier == approx(1 - ((np.bincount(THREE) / 400) ** 2).sum())
    assert list(evaluate_predictions(TWO, TWO).figures) == ["accuracy", "precision", "recall", "f1"]
    assert evaluate_predictions([0, 1], [0, 1], [0.2, 0.6]).brier == approx(0.1)


def test_the_sentences_and_a_pickle():
    x = np.arange(1, 11)
    result = pickle.loads(pickle.dumps(evaluate_predictions(x**2, 11 * x - 22)))
    assert "Typically off by 7.3" in str(result)
    assert "Explains 95% of the variance" in str(result)
    assert "worse" in evaluate_predictions(x, -x).sentences["r2"]


def test_many_classes_print_as_a_list():
    text = str(evaluate_predictions(np.arange(50), np.arange(50), classes=range(50)))
    assert "The largest 30 of 50 classes" in text


def test_errors_name_the_cause():
    tree = fitted(CARTClassifier, THREE)
    with pytest.raises(NotFittedError):
        evaluate(CARTRegressor(), X, VALUES)
    with pytest.raises(TypeError, match="evaluate_predictions"):
        evaluate(LinearRegression(), X, VALUES)
    with pytest.raises(ValueError, match="type that it was fitted on"):
        evaluate(tree, X, TWO)
    with pytest.raises(ValueError, match="continuous"):
        evaluate(tree, X, VALUES)
    with pytest.raises(ValueError, match="no rows"):
        evaluate(tree, X[:0], THREE[:0])
    with pytest.raises(ValueError, match="zero in every row"):
        evaluate(tree, X, THREE, np.zeros(400))
    with pytest.raises(ValueError, match="different models"):
        gather(tree, X, THREE).merge(gather(fitted(CARTClassifier, TWO), X, TWO))


def test_importing_the_package_loads_none_of_this():
    script = """
import sys, cart_core
lazy = "metrics _evaluation datasets export plot report".split()
assert not {f"cart_core.{name}" for name in lazy} & set(sys.modules)
assert cart_core.metrics.mae([1], [3]) == 2 and cart_core.datasets.load_titanic
assert "evaluate" in dir(cart_core) and not hasattr(cart_core, "nothing")
"""
    done = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
