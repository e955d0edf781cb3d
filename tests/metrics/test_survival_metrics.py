"""The measures of survival, against brute force and scikit-survival's recorded values."""

import json
import math

import numpy as np
import pytest
import survival_cases
from metrics import survival_peer
from pytest import approx

from cart_core import CARTSurvival, evaluate, evaluate_predictions, metrics

pytestmark = pytest.mark.quick


def made_rows(seed):
    """Times, events, risks and weights, with many ties of each."""
    random = np.random.default_rng(seed)
    n_rows = random.integers(2, 60)
    times = random.exponential(3, n_rows).round(random.integers(0, 3))
    events = random.random(n_rows) < random.random()
    risks = (random.normal(size=n_rows) - 0.3 * times).round(random.integers(0, 4))
    return times, events, risks * [1, 1.37e-8, 1e9][seed % 3], random.integers(1, 9, n_rows) / 3


def concordance_of_all_pairs(times, events, risks, weights):
    is_later = (times[:, None] < times) | (times[:, None] == times) & ~events
    pairs = np.outer(weights * events, weights) * is_later
    gaps = risks[:, None] - risks
    credit = np.where(abs(gaps) <= 1e-8, 0.5, gaps > 0)
    return (pairs * credit).sum() / pairs.sum() if pairs.any() else math.nan


def test_concordance_is_that_of_all_pairs():
    for seed in range(200):
        times, events, risks, weights = made_rows(seed)
        for given, used in ((None, np.ones(len(times))), (weights * 1e300, weights)):
            found = metrics.concordance_index(np.c_[times, events], risks, given)
            assert found == approx(
                concordance_of_all_pairs(times, events, risks, used), nan_ok=True
            )


def test_concordance_refuses_risks_that_do_not_fit():
    y = [[1, 1], [2, 0], [3, 1]]
    for risk, message in [
        ([1, 2], "3 row"),
        ([[1, 2]] * 3, "2 columns"),
        ([1, math.nan, 2], "missing"),
    ]:
        with pytest.raises(ValueError, match=message):
            metrics.concordance_index(y, risk)


@pytest.mark.parametrize("name", survival_peer.TABLES)
def test_both_measures_are_scikit_survivals(name):
    y, some, risks, curves, times = survival_peer.load(name)
    found = [
        metrics.concordance_index(some, risks),
        metrics.integrated_brier_score(some, curves, times),
        metrics.integrated_brier_score(some, curves, times, y_train=y),
    ]
    assert found == approx(json.loads(survival_peer.RESULTS.read_text())[name], rel=1e-12)


def brier_by_definition(ends, events, curves, times, weights):
    def uncensored(time):
        return math.prod(
            1
            - weights[(ends == each) & ~events].sum()
            / weights[(ends > each) | (ends == each) & ~events].sum()
            for each in set(ends[~events & (ends <= time)])
        )

    def loss(row, k):
        if ends[row] > times[k]:
            return (1 - curves[row, k]) ** 2 / uncensored(times[k])
        return curves[row, k] ** 2 / uncensored(ends[row]) if events[row] else 0

    scores = [
        np.average([loss(row, k) for row in range(len(ends))], weights=weights)
        for k in range(len(times))
    ]
    return np.trapezoid(scores, times) / (times[-1] - times[0])


def test_the_brier_score_is_that_of_its_definition():
    for seed in range(25):
        ends, events, _, weights = made_rows(seed)
        times = np.unique(ends)[:-1][:5]
        if len(times) > 1:
            curves = np.random.default_rng(seed).random((len(ends), len(times)))
            # A row of no weight changes nothing, even as the last to be censored.
            y, more = np.r_[np.c_[ends, events], [[99, 0]]], np.r_[curves, curves[:1]]
            found = metrics.integrated_brier_score(y, more, times, [*weights, 0])
            assert found == approx(brier_by_definition(ends, events, curves, times, weights))


@pytest.mark.parametrize(
    ("curves", "times", "message"),
    [
        ([[1, 1]] * 3, [2, 1], "ascending"),
        ([[1]] * 3, [1], "two or more"),
        ([[1]] * 3, [1, 2], "1 column"),
        ([[1, 2.5]] * 3, [1, 2], "not risks"),
        ([[1, 1]] * 3, [1, 3], "followed past 3"),
    ],
)
def test_the_brier_score_refuses_what_it_cannot_measure(curves, times, message):
    with pytest.raises(ValueError, match=message):
        metrics.integrated_brier_score([[1, 1], [2, 0], [3, 1]], curves, times)


@pytest.mark.parametrize("make", [survival_cases.tree, survival_cases.forest])
@pytest.mark.parametrize("weights", [None, np.arange(150) % 3])
def test_evaluate_gives_both_beside_the_baseline(make, weights):
    model, (X, y) = make(), survival_cases.patients(150, seed=1)
    result = evaluate(model, X, y, weights)
    times = result.times
    null = [[survival_cases.survival_at(y, time, weights) for time in times]] * len(y)
    scores = [
        metrics.integrated_brier_score(y, curves, times, weights)
        for curves in (model.predict_survival(X, times), null)
    ]
    assert [result.integrated_brier_score, result.null.integrated_brier_score] == approx(scores)
    assert result.concordance_index == approx(model.score(X, y, weights))
    assert result.null.concordance_index == 0.5 < result.concordance_index
    assert result.null_prediction == survival_cases.median(y, weights)
    assert result.to_dict()["n_events"] == (y["died"] * (1 if weights is None else weights)).sum()
    assert ("events of weight" in str(result)) == (weights is not None)


def test_rows_that_cannot_be_judged_give_undefined_figures():
    result = evaluate(survival_cases.tree(), survival_cases.patients(3)[0], [[5, 0]] * 3)
    assert str(result).count("Undefined") == 2
    assert "median is not reached" in str(result)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["concordance_index"] is None


def test_measures_of_known_values_refuse_censored_times():
    model, (X, y) = survival_cases.tree(), survival_cases.patients()
    for measure in (metrics.residuals, metrics.confusion_matrix, evaluate_predictions):
        with pytest.raises(ValueError, match="censored row"):
            measure(y, model.predict(X))
    with pytest.raises(ValueError, match="pairs of rows"):
        evaluate_predictions(y, model.predict(X), model=model)
    durations = y.assign(days=y["days"].astype("m8[s]"))
    with pytest.raises(ValueError, match="durations"):
        evaluate(model, X, durations)
    assert evaluate(CARTSurvival(max_leaves=3).fit(X, durations), X, durations).times[-1] < 1
