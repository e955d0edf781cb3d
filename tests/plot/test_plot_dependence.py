"""The chart of partial dependence holds the model's mean predictions."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from matplotlib import dates

from cart_core import CARTClassifier, CARTRegressor, ForestRegressor, plot
from cart_core.datasets import load_titanic

pytestmark = pytest.mark.quick
FULL = {"cp": None, "min_samples_leaf": 1}
X, y = load_titanic(as_frame=True)
TITANIC = CARTClassifier(cp=0.003).fit(X, y)


def mean_share(k=1, **column):
    return TITANIC.predict_proba(X.assign(**column))[:, k].mean()


def names(ax):
    return [tick.get_text() for tick in ax.get_yticklabels()]


def test_a_number_has_steps_and_a_missing_value_has_a_panel():
    ax = plot.dependence(TITANIC, X, "age", positive=0)
    (steps,), (panel,) = ax.lines, ax.child_axes
    assert steps.get_drawstyle() == "steps-post"
    assert steps.get_ydata() == pytest.approx([mean_share(0, age=x) for x in steps.get_xdata()])
    assert panel.lines[0].get_ydata() == pytest.approx([mean_share(0, age=np.nan)] * 2)
    assert ax.get_ylabel() == "Mean probability of survived = 0"


def test_the_missing_value_is_in_view_however_far_off():
    X = {"x": [0.5, 1.5, None] * 5}
    ax = plot.dependence(CARTRegressor(**FULL).fit(X, [0, 1, 50] * 5), X)
    assert ax.get_ylim()[1] > 50


def test_few_whole_numbers_get_a_point_each():
    (line,) = plot.dependence(TITANIC, X, "sibsp").lines
    assert (line.get_xdata().tolist(), line.get_marker()) == (list(range(9)), "o")


def test_categories_are_ranked_and_the_default_is_the_most_important():
    ax = plot.dependence(TITANIC, X)
    assert names(ax) == ["female (36%)", "male (64%)"]
    assert ax.lines[0].get_xdata() == pytest.approx([mean_share(sex=s) for s in ("female", "male")])
    assert names(plot.dependence(TITANIC, X, "embarked"))[-1] == "<missing> (0.2%)"


@pytest.mark.parametrize(
    "x", [[False, True, True, True], pd.Categorical(list("zaaa"), list("za"), ordered=True)]
)
def test_an_order_is_kept(x):
    ax = plot.dependence(CARTRegressor(**FULL).fit({"x": x}, [3, 8, 8, 8]), {"x": x})
    assert ax.lines[0].get_xdata().tolist() == [3, 8]
    assert [name.split()[1] for name in names(ax)] == ["(25%)", "(75%)"]


def test_of_many_categories_the_commonest_are_shown():
    codes = np.repeat(range(60), np.arange(60) + 10)
    X = {"c": [f"c{code}" for code in codes]}
    ax = plot.dependence(CARTRegressor(**FULL).fit(X, codes), X)
    assert [name.split()[0] for name in names(ax)] == [f"c{k}" for k in range(59, 19, -1)]
    assert "40 commonest of 60" in ax.get_title("left")


def test_dates_step_at_the_cut():
    X = {"day": [date(2020, 1, 1) + timedelta(days) for days in range(40)]}
    (steps,) = plot.dependence(CARTRegressor(**FULL).fit(X, [3] * 10 + [8] * 30), X).lines
    assert steps.get_xydata()[1] == pytest.approx([dates.date2num(date(2020, 1, 11)), 8])


def test_a_forest_with_many_cuts_is_not_drawn_as_exact():
    X = np.random.default_rng(0).random((400, 1))
    ax = plot.dependence(ForestRegressor(10).fit(X, X[:, 0]), X)
    assert ax.lines[0].get_drawstyle() == "default"
    assert "The line joins" in ax.get_title("left")
