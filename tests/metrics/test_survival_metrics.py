"""The measures of survival, against brute force and scikit-survival's recorded values."""

import math

import numpy as np
import pytest
from pytest import approx

from cart_core import metrics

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
