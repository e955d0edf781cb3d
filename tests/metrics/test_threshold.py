"""KS, average precision, gains, and the cheapest threshold."""

import json

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from sklearn.metrics import average_precision_score, roc_curve

from cart_core import evaluate_predictions, metrics

pytestmark = pytest.mark.quick

RNG = np.random.default_rng(0)
SCORES = RNG.beta(1, 4, 400).round(2)
Y = (RNG.random(400) < SCORES).astype(int)
WEIGHTS = pytest.mark.parametrize("weights", [None, RNG.integers(4, size=400) / 2])


@WEIGHTS
def test_ks_and_average_precision(weights):
    false, true, _ = roc_curve(Y, SCORES, sample_weight=weights)
    result = evaluate_predictions(Y, SCORES.round().astype(int), SCORES, weights)
    assert metrics.ks(Y, SCORES, weights) == result.ks == approx((true - false).max())
    expected = average_precision_score(Y, SCORES, sample_weight=weights)
    assert metrics.average_precision(Y, SCORES, weights) == result.average_precision
    assert result.average_precision == approx(expected)
    assert result.null.ks == 0
    assert result.null.average_precision == approx(np.average(Y, weights=weights))


def test_ks_is_the_two_sample_statistic_and_both_average_over_classes():
    assert metrics.ks(Y, -SCORES) == approx(stats.ks_2samp(SCORES[Y == 1], SCORES[Y == 0])[0])
    rng = np.random.default_rng(1)
    y, shares = rng.integers(3, size=200), rng.dirichlet([1] * 3, 200)
    assert metrics.average_precision(y, shares) == approx(average_precision_score(y, shares))
    each = [stats.ks_2samp(shares[y == k, k], shares[y != k, k])[0] for k in range(3)]
    assert metrics.ks(y, shares) == approx(np.mean(each))
    assert np.isnan(metrics.ks([1, 1], [0.2, 0.4]))


def test_gains():
    share, captured, thresholds = metrics.gains_curve(Y, SCORES)
    assert share == approx([np.mean(cut <= SCORES) for cut in thresholds])
    assert captured == approx([np.mean(SCORES[Y == 1] >= cut) for cut in thresholds])


@WEIGHTS
@pytest.mark.parametrize(("alarm", "miss"), [(1, 1), (1, 6), (2.5, 4), (1, 1e4), (1e4, 1)])
def test_no_threshold_is_cheaper_and_each_costs_what_is_said(weights, alarm, miss):
    def cost(threshold):
        losses = np.where(threshold <= SCORES, alarm * (1 - Y), miss * Y)
        return np.average(losses, weights=weights)

    costs = {"false_positive_cost": alarm, "false_negative_cost": miss}
    found = metrics.best_threshold(Y, SCORES, weights, **costs)
    assert found.cost == approx(cost(found.threshold)) == min(map(cost, [*SCORES, np.inf]))
    assert found.choices["cost"] == approx(list(map(cost, found.choices["threshold"])))
    assert found.choices["threshold"][1] == approx(alarm / (alarm + miss))
    json.dumps(found.to_dict(), allow_nan=False)


def test_the_threshold_is_a_round_number_for_the_class_of_interest():
    bad = np.array([0.0123, 0.0123, 0.1618, 0.2718])
    found = metrics.best_threshold(["ok", "ok", "ok", "bad"], np.c_[bad, 1 - bad])
    assert str(found).startswith("Flag a row as bad if its probability is 0.2 or more.")
    assert str(metrics.best_threshold([0, 0, 1], [0.3] * 3)).startswith("Flag no row as 1.")
    assert metrics.best_threshold([0, 1, 1], [0.3] * 3).threshold == 0


def test_errors_name_the_cause():
    for cost in (0, -1, np.inf, np.nan, "3"):
        with pytest.raises(ValueError, match="false_negative_cost"):
            metrics.best_threshold(Y, SCORES, false_negative_cost=cost)
    with pytest.raises(ValueError, match="needs both kinds"):
        metrics.best_threshold([0, 0], [0.1, 0.2])
    with pytest.raises(ValueError, match="Name one with positive"):
        metrics.best_threshold([0, 1, 2], np.eye(3))
