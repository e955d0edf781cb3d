"""The rules as a table."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

from cart_core import CARTClassifier, CARTRegressor

pytestmark = pytest.mark.quick

X = {"x": [1, 2, 3] * 10}
NEW = {"x": [1, 1, 1, 3]}


def test_coverage_and_outcome_of_classes():
    rules = CARTClassifier().fit(X, list("aba") * 10).rules()
    table = rules.table(NEW, ["a", "b", "new", "a"], [2, 1, 1, 4])
    expected = {
        "rule": [1, 2, 3],
        "node": [rule.node for rule in rules],
        "conditions": ["x < 2", "x = 2", "x >= 3"],
        "prediction": ["a", "b", "a"],
        "training_rows": [10, 10, 10],
        "rows": [3, 0, 1],
        "coverage": [0.5, 0, 0.5],
        "accuracy": [0.5, np.nan, 1],
        "share_a": [0.5, np.nan, 1],
        "share_b": [0.25, np.nan, 0],
        "events": [1, 0, 0],
        "rate": [0.25, np.nan, 0],
        "rate_low": list(table["rate_low"]),
        "rate_high": list(table["rate_high"]),
        "lift": [2, np.nan, 0],
        "captured": [1, 0, 0],
    }
    np.testing.assert_equal(pd.DataFrame(table).to_dict("list"), expected)
    np.testing.assert_equal(pl.DataFrame(table).to_dict(as_series=False), expected)
    assert list(rules.table()) == list(expected)[:5]
    assert list(rules.table(NEW)) == list(expected)[:7]
    assert "n/a" in str(table).splitlines()[2]


@pytest.mark.parametrize("unit", [1, 1e-300, 1e307])
def test_outcome_of_numbers(unit):
    rules = CARTRegressor().fit(X, np.array([1, 5, 9] * 10) * unit).rules()
    table = rules.table(NEW, np.array([0, 8, 16, 7]) * unit)
    assert table["mean"] / unit == approx([8, np.nan, 7], nan_ok=True)
    assert table["mae"] / unit == approx([23 / 3, np.nan, 2], nan_ok=True)


def test_several_outputs():
    y = pd.DataFrame({"p": list("aba") * 10, "q": [0, 0, 1] * 10})
    frame = pl.DataFrame(CARTClassifier().fit(X, y).rules().table(X, y[["q", "p"]]))
    assert frame["prediction_q"].to_list() == frame["share_1_q"].to_list() == [0, 0, 1]
    assert frame["prediction_p"].dtype == pl.String


def test_a_long_table_prints_its_head_and_keeps_close_predictions_apart():
    x = np.arange(100.0)
    table = CARTRegressor(cp=None, min_samples_leaf=1).fit({"x": x}, 1e9 + x).rules().table()
    assert len(table["rule"]) == 100
    assert "1000000001" in str(table)
    assert str(table).endswith("... and 40 more rules")


def test_errors_name_the_cause():
    rules = CARTClassifier().fit(X, [0, 1, 0] * 10).rules()
    for arguments, message in [
        ((None, [0]), "Give X too"),
        ((NEW, [0]), "X has 4 rows but y has 1"),
        ((NEW, list("abab")), "type that it was fitted on"),
        (({"z": [1]},), "'x'"),
        (({"x": []},), "no rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            rules.table(*arguments)
