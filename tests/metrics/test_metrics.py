"""Each measure against scikit-learn's, and at the edges."""

import math
import warnings
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx
from sklearn import metrics as theirs
from sklearn.calibration import calibration_curve

from cart_core import metrics

pytestmark = pytest.mark.quick

N = 200
WEIGHTS = np.random.default_rng(0).integers(0, 4, N) / 2
weighted = pytest.mark.parametrize("w", [None, WEIGHTS], ids=["plain", "weighted"])
ERRORS = {
    metrics.rmse: theirs.root_mean_squared_error,
    metrics.mae: theirs.mean_absolute_error,
    metrics.r2: theirs.r2_score,
}
RATES = {
    metrics.precision: theirs.precision_score,
    metrics.recall: theirs.recall_score,
    metrics.f1: theirs.f1_score,
}


def classified(n_classes):
    """Labels, predicted labels, and probabilities with ties and zeros."""
    rng = np.random.default_rng(n_classes)
    y = rng.integers(n_classes, size=N)
    votes = rng.integers(0, 4, (N, n_classes)) + 0.0
    votes[np.arange(N), np.where(rng.random(N) < 0.6, y, 0)] += 2
    return y, votes.argmax(axis=1), votes / votes.sum(axis=1, keepdims=True)


def test_a_line_through_a_parabola():
    x = np.arange(1, 11)
    assert metrics.residuals(x**2, 11 * x - 22).tolist() == [12, 4, -2, -6, -8, -8, -6, -2, 4, 12]
    assert metrics.rmse(x**2, 11 * x - 22) == approx(7.266361)
    assert metrics.r2(x**2, 11 * x - 22) == approx(0.9497645)


@weighted
@pytest.mark.parametrize("shape", [(N,), (N, 3)])
def test_errors(shape, w):
    y, noise = np.random.default_rng(1).normal(size=(2, *shape))
    for ours, reference in ERRORS.items():
        assert ours(y, y + noise, w) == approx(reference(y, y + noise, sample_weight=w), rel=1e-12)


@pytest.mark.parametrize("unit", [1e-300, 1e-170, 1e170, 4e307])
def test_errors_follow_the_unit_of_y_and_ignore_that_of_the_weights(unit):
    y, predicted, w = np.array([[-4, 4, 1, 0], [3, 4, 0, 1], [1, 2, 3, 4.0]])
    for measure, factor in ((metrics.rmse, unit), (metrics.mae, unit), (metrics.r2, 1)):
        scaled = measure(y * unit, predicted * unit, w * unit)
        assert scaled / factor == approx(measure(y, predicted, w))


def test_errors_at_the_edges():
    assert metrics.rmse([1e200, 0], [1e200, 1]) == approx(math.sqrt(0.5))
    assert metrics.rmse([1e300, 0], [0, 1], [0, 1]) == 1
    assert metrics.r2(1e15 + np.array([0, 1, 1]), np.full(3, 1e15)) == approx(-2)
    assert [metrics.r2([0.1] * 7, [p] * 7) for p in (0.1, 0.2)] == [1, 0]
    assert metrics.residuals(np.uint8([1]), np.uint8([2])).tolist() == [-1]


@weighted
@pytest.mark.parametrize("n_classes", [2, 4])
def test_measures_of_labels(n_classes, w):
    y, chosen, _ = classified(n_classes)
    matrix = theirs.confusion_matrix(y, chosen, sample_weight=w)
    np.testing.assert_array_equal(metrics.confusion_matrix(y, chosen, w), matrix, strict=True)
    assert metrics.accuracy(y, chosen, w) == approx(
        theirs.accuracy_score(y, chosen, sample_weight=w)
    )
    for ours, reference in RATES.items():
        for how in ("macro", "weighted", "micro", None):
            expected = reference(y, chosen, average=how, sample_weight=w)
            assert ours(y, chosen, w, average=how) == approx(expected)
        assert ours(y, chosen, w, positive=0) == approx(expected[0])
        assert ours(y, chosen, w) == approx(expected[1] if n_classes == 2 else expected.mean())
    loss = np.arange(n_classes**2).reshape(n_classes, -1)
    assert metrics.expected_cost(y, chosen, loss, w) == approx(
        np.average(loss[y, chosen], weights=w)
    )


@pytest.mark.parametrize(
    ("y", "chosen"),
    [([0, 0], [0, 0]), ([1, 1], [1, 1]), ([0, 1], [0, 0]), ([0, 0], [0, 1]), ([-1], [-1])],
)
def test_rates_with_a_class_absent(y, chosen):
    for ours, reference in RATES.items():
        assert ours(y, chosen) == reference(y, chosen, zero_division=0)


def test_classes_give_the_order():
    y, chosen = ["b", "a", "a"], ["b", "b", "a"]
    matrix = metrics.confusion_matrix(y, chosen, classes=["c", "b", "a"])
    assert matrix.tolist() == [[0, 0, 0], [0, 1, 0], [0, 1, 1]]
    loss = {"b": {"a": 1, "b": 0}, "a": {"a": 0, "b": 6}}
    assert metrics.expected_cost(y, chosen, loss) == 2
    assert metrics.expected_cost(y, chosen, pd.DataFrame(loss).T) == 2
    assert metrics.expected_cost(y, chosen, pd.DataFrame(loss).T[["a", "b"]]) == 2
    assert metrics.brier(y, [[1, 0], [0, 1], [0, 1]], classes=["b", "a"]) == 0
    assert metrics.log_loss(y, [0, 1, 1], positive="a") == approx(0)
    assert metrics.brier(["a"], [0.75], positive="a") == 0.0625


@weighted
@pytest.mark.parametrize("n_classes", [2, 4])
def test_measures_of_probabilities(n_classes, w):
    y, _, both = classified(n_classes)
    p = both[:, 1] if n_classes == 2 else both
    area = theirs.roc_auc_score(y, p, sample_weight=w, multi_class="ovr")
    for given in (p, both):
        assert metrics.auc(y, given, w) == approx(area)
        assert metrics.log_loss(y, given, w) == approx(theirs.log_loss(y, p, sample_weight=w))
        assert metrics.brier(y, given, w) == approx(theirs.brier_score_loss(y, p, sample_weight=w))
    curve = theirs.roc_curve(y == 0, both[:, 0], sample_weight=w, drop_intermediate=False)
    np.testing.assert_allclose(metrics.roc_curve(y, both, w, positive=0), curve)


def test_calibration():
    y, _, p = classified(2)
    curve = metrics.calibration_curve(y, p, n_bins=5)
    np.testing.assert_allclose(
        curve[:2], calibration_curve(y, p[:, 1], n_bins=5, strategy="uniform")
    )
    repeats = (2 * WEIGHTS).astype(int)
    repeated = metrics.calibration_curve(y.repeat(repeats), p.repeat(repeats, axis=0))
    np.testing.assert_allclose(metrics.calibration_curve(y, p, WEIGHTS), repeated)
    assert curve.share.sum() == approx(1)


def test_probabilities_at_the_edges():
    with warnings.catch_warnings(action="ignore"):
        assert math.isnan(theirs.roc_auc_score([1, 1], [0.2, 0.9]))
    assert math.isnan(metrics.auc([1, 1], [0.2, 0.9]))
    assert metrics.auc([0, 1, 1], [-5, 7, -5]) == 0.75
    assert metrics.auc([0, 2], [[0.6, 0.2, 0.2], [0.1, 0.1, 0.8]], classes=[0, 1, 2]) == 1
    for y in ([0, 0], [1, 1], [True, True]):
        assert metrics.brier(y, [0.1, 0.3]) == approx(theirs.brier_score_loss(y, [0.1, 0.3]))
    assert metrics.log_loss([0, 1], [1.0, 0.0]) == approx(theirs.log_loss([0, 1], [1.0, 0.0]))


@pytest.mark.parametrize(
    "hold", [tuple, np.array, pd.Series, pd.Categorical, pl.Series, pa.array, lambda v: {"y": v}]
)
def test_any_container(hold):
    assert (
        metrics.recall(hold(["a", "b", "b"]), hold(["a", "a", "b"]), hold([1, 1, 3]), positive="b")
        == 0.75
    )
    assert metrics.mae(hold([1, 2]), hold([2.0, 4.0])) == 1.5


def test_equal_labels_match_across_types():
    assert metrics.accuracy([True, False], [1.0, 0.0]) == 1
    days = [date(2020, 1, 1), date(2020, 1, 2)]
    assert metrics.f1(days, np.array(days, "M8[ns]")) == 1
    assert metrics.accuracy([2**53 + 1], [2**53]) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.rmse([], []), "no rows"),
        (lambda: metrics.auc([], []), "no rows"),
        (lambda: metrics.confusion_matrix([], []), "no rows"),
        (lambda: metrics.rmse([1, 2], [1]), "y has 2 row"),
        (lambda: metrics.rmse([1, 2], [1, 2], [1]), "y has 2 rows but sample_weight has 1"),
        (lambda: metrics.rmse([1, 2], [1, None]), "prediction is missing"),
        (lambda: metrics.rmse([1, 2], [1, np.inf]), "infinity"),
        (lambda: metrics.rmse(["a"], [1]), "not a number"),
        (lambda: metrics.r2([1, 2], [1, 2], [0, 0]), "zero in every row"),
        (lambda: metrics.accuracy([1, 2], [1, 2], [1, -1]), "negative"),
        (lambda: metrics.accuracy(["1"], [1]), "type"),
        (lambda: metrics.accuracy([0, 1], [0.2, 0.7]), "prediction holds 0.2"),
        (lambda: metrics.f1([0, 1], [0.2, 0.7]), "prediction holds 0.2"),
        (lambda: metrics.f1([0, 1], [0, 1], average="mean"), "average='mean'"),
        (lambda: metrics.f1([0, 1], [0, 1], positive=2), "positive=2"),
        (lambda: metrics.f1([0, 1], [0, 1], classes=[0]), "classes lacks 1"),
        (lambda: metrics.f1([0, 1], [0, 1], classes=[0, 1, 1]), "each class once"),
        (lambda: metrics.brier([0, 1], [0.5, 1.5]), "holds 1.5"),
        (lambda: metrics.brier([0, 1], [[0.5, 0.1]] * 2), "sum to 0.6"),
        (lambda: metrics.brier([0, 1], [[0.5, 0.25, 0.25]] * 2), "classes="),
        (lambda: metrics.brier(["a"], [0.5]), "unclear which class"),
        (lambda: metrics.roc_curve([0, 1, 2], np.eye(3)), "positive="),
        (lambda: metrics.roc_curve([1, 1], [0.1, 0.2]), "needs both"),
        (lambda: metrics.calibration_curve([0, 1], [0, 1], n_bins=0), "n_bins"),
        (lambda: metrics.expected_cost([0, 1], [0, 1], [[0]]), "loss_matrix"),
    ],
)
def test_errors_name_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()
