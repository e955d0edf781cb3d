"""A cut is the number that a person would say."""

from decimal import Decimal

import numpy as np
import pytest

from cart_core import CARTClassifier, CARTRegressor


def split_between(low, high, **parameters):
    model = CARTRegressor(cp=None, min_samples_leaf=1, **parameters)
    X = {"x": np.array([low, high])}
    assert model.fit(X, [0, 1]).predict(X).tolist() == [0, 1]
    return model.nodes_[0].split


@pytest.mark.parametrize(
    ("low", "high", "cut"),
    [(2, 3, 3), (-1, 0, 0), (0, 1, 1), (18, 23, 20), (1250, 1300, 1280), (0.6, 0.7, 0.65),
     (-0.3, 0.4, 0), (7.9251, 8.0513, 8), (1.23456e-9, 1.91e-9, 1.6e-9), (3.1e15, 4.7e15, 4e15)],
)  # fmt: skip
def test_some_cuts(low, high, cut):
    assert split_between(low, high).cut == cut
    assert split_between(low, high, round_cuts=False).cut == pytest.approx((low + high) / 2)


def test_no_shorter_decimal_lies_in_the_middle_half_of_the_gap():
    rng = np.random.default_rng(0)
    for _ in range(300):
        low = rng.normal() * 10.0 ** rng.integers(-6, 9)
        high = low + abs(low) * 10 ** rng.uniform(-6, 1)
        cut = Decimal(repr(split_between(low, high).cut)).normalize()
        middle, reach = Decimal((low + high) / 2), Decimal((high - low) / 4)
        assert abs(cut - middle) <= reach
        coarser = middle.quantize(Decimal(1).scaleb(cut.as_tuple().exponent + 1))
        # A column of two values has few decimals by chance, and float32 may then rule a cut out.
        assert (
            not cut or abs(coarser - middle) > reach or float(np.float32(coarser)) < float(coarser)
        )


@pytest.mark.parametrize(
    ("low", "high"),
    [
        (1.0, np.nextafter(1.0, 2)),
        (-1e308, 1e308),
        (5e-324, 1e-323),
        (0.0, np.inf),
        (2.0**53, 2.0**53 + 2),
    ],
)
def test_extreme_neighbours_are_still_parted(low, high):
    assert low < split_between(low, high).cut <= high


@pytest.mark.parametrize(
    ("low", "high", "text"),
    [
        ("2024-02-28", "2024-02-29", "x < 2024-02-29"),
        ("1960-01-01", "1960-01-11", "x < 1960-01-06"),
        ("2024-02-28T15:10", "2024-02-29T11:00", "x < 2024-02-29 00:00:00"),
        ("2024-02-28T15:10", "2024-02-28T16:55", "x < 2024-02-28 16:00:00"),
    ],
)
def test_times_are_cut_at_whole_days_or_hours(low, high, text):
    assert split_between(np.datetime64(low), np.datetime64(high)).text == text


def test_a_float32_copy_of_twelfths_goes_the_same_way():
    X = 2005 + np.arange(13)[:, None] / 12
    model = CARTRegressor(cp=None, min_samples_leaf=1).fit(X[::2], np.arange(7))
    assert np.array_equal(model.predict(X), model.predict(X.astype(np.float32)))


def test_a_continuous_column_gets_the_shortest_cut():
    """Some of its values seem to have five or six decimals, which must not rule a cut out."""
    for seed in range(20):
        x = np.random.default_rng(seed).normal(size=300)
        x = x[np.abs(x - 0.7) > 0.02]
        x = np.append(x, [0.69, 0.71] + np.random.default_rng(seed).normal(size=2) / 1e4)
        model = CARTClassifier(cp=None, max_depth=1).fit(x[:, None], x > 0.7)
        assert model.model_.tree.splits["cut"][0] == 0.7
