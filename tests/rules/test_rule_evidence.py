"""Each rule's events, rate, lift and intervals."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import sparse, stats

from cart_core import CARTClassifier, CARTRegressor
from cart_core.metrics._intervals import student_point

pytestmark = pytest.mark.quick


def loans(n, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.random(n), "job": rng.choice(list("abc"), n), "z": rng.random(n)})
    risk = 0.05 + 0.3 * (X.x > 0.6) + 0.2 * (X.job == "a")
    return X, np.where(rng.random(n) < risk, "bad", "good")


TREE = CARTClassifier(cp=None, max_leaves=4).fit(*loans(2000))
X, Y = loans(1500, seed=1)


def ends(table, name="rate"):
    return np.stack([table[f"{name}_low"], table[f"{name}_high"]], axis=1)


def steps(estimator, n_rules):
    """Rules that have one value of x each."""
    x = np.arange(n_rules).repeat(2)
    y = x % 2 if estimator is CARTClassifier else x
    return estimator(cp=None, min_samples_leaf=1, repeats="rows").fit({"x": x}, y).rules()


@pytest.mark.parametrize("weights", [None, np.random.default_rng(0).lognormal(size=len(Y))])
@pytest.mark.parametrize(("positive", "event"), [(None, "bad"), ("good", "good")])
def test_the_figures_are_those_of_pandas(weights, positive, event):
    table = TREE.rules().table(X, Y, weights, positive=positive)
    rows = pd.DataFrame({"leaf": TREE.apply(X), "w": 1 if weights is None else weights})
    sums = rows.assign(events=rows.w * (event == Y)).groupby("leaf").sum()
    rate = sums.events / sums.w
    assert table.positive == event and f"y = {event}" in str(table)
    assert table["events"] == approx(sums.events.to_numpy())
    assert table["rate"] == approx(rate.to_numpy())
    assert table["lift"] == approx(rate.to_numpy() / (sums.events.sum() / sums.w.sum()))
    assert table["captured"] == approx(sums.events.to_numpy() / sums.events.sum())


def test_a_rate_has_wilsons_interval():
    table = TREE.rules().table(X, Y)
    tests = map(stats.binomtest, table["events"], table["rows"], strict=True)
    assert ends(table) == approx(np.array([t.proportion_ci(method="wilson") for t in tests]))


@pytest.mark.parametrize("n", [5, 20, 100])
def test_no_rate_is_covered_much_less_than_is_claimed(n):
    events = np.arange(n + 1)
    y = (np.arange(n) < events[:, None]).ravel().astype(int)
    table = steps(CARTClassifier, n + 1).table({"x": events.repeat(n)}, y, repeats="rows")
    truth = np.linspace(0.0005, 0.9995, 2000)[:, None]
    holds = (table["rate_low"] <= truth) & (truth <= table["rate_high"])
    coverage = (stats.binom.pmf(events, n, truth) * holds).sum(axis=1)
    assert coverage.min() > 0.92 and 0.945 < coverage.mean() < 0.98


def test_counts_give_the_intervals_of_their_rows_and_survey_weights_have_no_unit():
    cells = pd.DataFrame({"x": X.x.round(1), "job": X.job, "z": 0.5, "y": Y})
    counted = cells.value_counts().reset_index()
    table = TREE.rules().table(counted, counted.y, counted["count"])
    assert ends(table) == approx(ends(TREE.rules().table(cells, Y)))
    assert "stand for 1,500 observations" in str(table)
    as_rows = TREE.rules().table(counted, counted.y, counted["count"], repeats="rows")
    assert (np.diff(ends(as_rows)) > 2 * np.diff(ends(table))).all()
    for unit in (7, 1e-150, 1e150):
        survey = TREE.rules().table(X, Y, np.full(len(Y), unit))
        assert ends(survey) == approx(ends(TREE.rules().table(X, Y)))


def test_copies_and_rows_of_no_weight_add_no_certainty():
    plain, rows = TREE.rules().table(X, Y), np.tile(np.arange(len(Y)), 3)
    tripled = TREE.rules().table(X.iloc[rows], Y[rows])
    assert ends(tripled) == approx(ends(plain)) and "copies" in str(tripled)
    assert tripled["events"].tolist() == (3 * plain["events"]).tolist()
    padded = TREE.rules().table(X.iloc[rows], Y[rows], np.arange(len(rows)) < len(Y))
    assert ends(padded) == approx(ends(plain))


def test_a_sample_of_the_other_class_scales_the_odds_of_the_interval():
    weighted = ends(TREE.rules().table(X, Y, np.where(Y == "bad", 1, 10.5)))
    plain = ends(TREE.rules().table(X, Y))
    assert weighted / (1 - weighted) == approx(plain / (1 - plain) / 10.5)


def test_three_classes_have_rates_once_one_is_named():
    y = np.where(X.z > 0.8, "late", Y)
    rules = CARTClassifier(max_leaves=4).fit(X, y).rules()
    assert "rate" not in rules.table(X, y) and "as positive" in str(rules.table(X, y))
    table = rules.table(X, y, positive="late")
    assert table["rate"] == approx(table["share_late"])
    with pytest.raises(ValueError, match="not among the classes"):
        rules.table(X, y, positive="lost")


def test_with_no_events_there_is_no_lift():
    table = TREE.rules().table(X, ["good"] * len(Y))
    assert np.isnan([table["lift"], table["captured"]]).all()
    assert not table["rate_low"].any() and table["rate_high"].all()


def test_a_column_that_the_tree_never_asks_may_hold_anything():
    tree = CARTClassifier(max_leaves=2, max_surrogates=0).fit(X, Y)
    expected = ends(tree.rules().table(X, Y))
    assert ends(tree.rules().table(X.assign(z="text"), Y)) == approx(expected)
    assert ends(tree.rules().table(X[["x"]], Y)) == approx(expected)


def test_a_sparse_table():
    matrix = X[["x", "z"]].to_numpy() * (X.job != "b").to_numpy()[:, None]
    rules, weights = CARTClassifier().fit(matrix, Y).rules(), np.arange(len(Y)) % 3
    assert ends(rules.table(sparse.csr_array(matrix), Y, weights)) == approx(
        ends(rules.table(matrix, Y, weights))
    )


def test_a_symmetric_target_has_students_interval():
    freedom = np.array([1, 2, 3, 5, 6, 10, 100, 1e6])
    assert student_point(freedom) == approx(stats.t.ppf(0.975, freedom), rel=1e-4)
    y = np.array([-3, -1, 0, 1, 3.0])
    table = steps(CARTRegressor, 3).table({"x": [0] * 5 + [1]}, [*y, 5])
    expected = stats.t.interval(0.95, 4, 0, stats.sem(y))
    assert ends(table, "mean")[0] == approx(np.array(expected), rel=1e-5)
    assert np.isnan(ends(table, "mean")[1:]).all()


@pytest.mark.parametrize("kind", ["lognormal", "claims"])
def test_a_skewed_mean_is_covered(kind):
    rng, x = np.random.default_rng(0), np.arange(1000).repeat(30)
    if kind == "claims":
        truth, weights = 0.05, rng.uniform(0.05, 2, len(x))
        y = rng.poisson(truth * weights) / weights
    else:
        truth, weights, y = np.exp(0.5), None, rng.lognormal(size=len(x))
    low, high = ends(steps(CARTRegressor, 1000).table({"x": x}, y, weights), "mean").T
    assert np.mean((low <= truth) & (truth <= high)) > 0.93
    assert low.min() >= 0 and np.median(high - low) < {"claims": 0.3, "lognormal": 1.7}[kind]
