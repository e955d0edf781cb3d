"""A model on two periods."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx
from scipy import stats

from cart_core import CARTClassifier, CARTRegressor, ForestClassifier, ForestRegressor, compare
from cart_core.metrics._changes import Proportions, holm, mean_p_values, proportion_p_values
from cart_core.metrics._segments import Segments

pytestmark = pytest.mark.quick


def period(seed, n=3000, shares=(1, 1, 1, 1), risks=(0.05, 0.15, 0.3, 0.5)):
    rng = np.random.default_rng(seed)
    x = rng.choice(4, n, p=np.divide(shares, sum(shares)))
    y = np.where(rng.random(n) < np.take(risks, x), "bad", "good")
    return pd.DataFrame({"x": x, "z": rng.random(n)}), y


TRAINING, FIRST = period(0), period(1)
TREE = CARTClassifier(cp=None, max_leaves=4).fit(*TRAINING)


def test_the_figures_are_those_of_pandas():
    later = period(2, 2000, shares=(1, 1, 1, 3))
    weights = np.random.default_rng(0).uniform(1, 3, 2000)
    result = compare(TREE, FIRST, (*later, weights))
    for ending, (X, y), w in (("", FIRST, 1.0), ("_later", later, weights)):
        sums = X.assign(w=w, events=w * (y == "bad")).groupby("x").sum()
        assert result["share" + ending] == approx((sums.w / sums.w.sum()).to_numpy())
        assert result["rate" + ending] == approx((sums.events / sums.w).to_numpy())
    p, q = result["share"], result["share_later"]
    assert result.psi == approx(stats.entropy(p, q) + stats.entropy(q, p))
    assert result["rate_low"] == approx(TREE.rules().table(*FIRST)["rate_low"])
    assert result.outcomes[0].expected == approx(q @ result["rate"])
    assert "a large shift" in str(result) and "share up" in str(result).splitlines()[-2]
    assert pl.DataFrame(result).shape == pd.DataFrame(result).shape == (4, len(result))
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["rules"][3]["moved"] is True
    assert str(pickle.loads(pickle.dumps(result))) == str(result)


def test_only_the_rule_that_changed_has_moved():
    result = compare(TREE, FIRST, period(2, risks=(0.05, 0.3, 0.3, 0.5)))
    assert result["moved"].tolist() == [False, True, False, False]
    assert "1 rule moved" in str(result) and str(result).count("rate up") == 1
    assert "training rows" not in str(result)
    assert "training rows" in str(compare(TREE, TRAINING, FIRST))


@pytest.mark.parametrize("estimator", [CARTClassifier, CARTRegressor])
def test_many_rules_raise_few_false_alarms(estimator):
    def draw():
        x = rng.random((1500, 1))
        is_class = estimator is CARTClassifier
        return x, rng.random(1500) < 0.3 if is_class else rng.lognormal(size=1500)

    rng = np.random.default_rng(0)
    tree = estimator(cp=None, min_samples_leaf=25).fit(*draw())
    results = [compare(tree, draw(), draw()) for _ in range(100)]
    assert tree.get_n_leaves() > 30
    assert sum(each["moved"].any() for each in results) <= 8
    assert 1 <= sum(each.psi > each.psi_by_chance for each in results) <= 12


def test_the_tests_agree_with_scipy():
    tables = np.array([[[90, 10], [75, 25]], [[500, 3], [480, 14]], [[7, 1], [2, 9]]], float)
    found = proportion_p_values(*(Proportions(tables[:, i], np.ones((3, 2))) for i in (0, 1)))
    assert found == approx([stats.chi2_contingency(t, lambda_=0).pvalue for t in tables])
    assert found == approx([2 * stats.fisher_exact(t, "greater")[1] for t in tables], rel=0.1)
    a, b = np.arange(9.0), 3 * np.arange(14.0)
    moments = (Segments(np.zeros(len(each), int), 1).moments(each) for each in (a, b))
    assert mean_p_values(*moments) == approx(stats.ttest_ind(a, b, equal_var=False)[1], rel=0.03)
    adjusted = holm(np.array([0.04, np.nan, 0.01, 0.03]))
    assert adjusted == approx([0.06, np.nan, 0.03, 0.06], nan_ok=True)


def test_a_tree_of_counts_counts_the_expanded_rows():
    X, y = TRAINING
    cells = X[["x"]].assign(y=y).value_counts().reset_index()
    counted = cells[["x"]], cells.y, cells["count"]
    tree = CARTClassifier(cp=None).fit(*counted)
    for result in (tree.rules().table(*counted), compare(tree, counted, FIRST)):
        assert result["rows"].tolist() == np.bincount(X.x).tolist()
    assert "seems to be the training rows" in str(result)


def test_rows_with_no_outcome_count_only_toward_the_shares():
    X, y = period(2)
    whole, half = compare(TREE, FIRST, (X, y)), compare(TREE, FIRST, (X[:1500], y[:1500]))
    result = compare(TREE, FIRST, (X, [*y[:1500], *[None] * 1500]))
    assert result["share_later"] == approx(whole["share_later"])
    assert result["rate_later_high"] == approx(half["rate_later_high"])
    assert "1,500 rows with no outcome" in str(result)
    for unknown in (None, [None] * 3000):
        result = compare(TREE, FIRST, (X, unknown))
        assert result.psi == whole.psi and "rate" in result and "rate_later" not in result
        assert "in the first sample alone" in str(result)
    assert "rate" not in str(compare(TREE, (FIRST[0], None), (X, None)))


def test_a_rule_that_one_period_lacks():
    result = compare(TREE, FIRST, period(2, shares=(1, 1, 1, 0)))
    assert 1 < result.psi < 3 and result["moved"][3]
    assert np.isnan([result["rate_later"][3], result["rate_p"][3]]).all()
    both = compare(TREE, *(period(seed, shares=(1, 1, 1, 0)) for seed in (2, 3)))
    assert both["psi"][3] == 0 and "7 tests" in str(both)


def test_a_long_table_prints_what_moved_first():
    x = np.arange(100).repeat(20)
    y = x + np.random.default_rng(0).normal(0, 0.01, (2, 2000))
    tree = CARTRegressor(cp=None, min_samples_leaf=20).fit({"x": x}, y[0])
    lines = str(compare(tree, ({"x": x}, y[0]), ({"x": x}, y[1] - (x == 98)))).splitlines()
    assert "mean down" in lines[6] and "40 more rules, of which 0 moved" in lines[-2]


def test_three_classes_and_several_outputs():
    X, y = FIRST
    three = np.where(X.z > 0.8, "late", y)
    tree = CARTClassifier(max_leaves=4).fit(X, three)
    table = tree.rules().table(X, three)
    assert compare(tree, (X, three), (X, three))["accuracy_later"] == approx(table["accuracy"])
    assert compare(tree, (X, three), (X, None), positive="late")["rate"] == approx(
        table["share_late"]
    )
    both = {"p": y, "q": three}
    result = compare(CARTClassifier().fit(X, both), (X, both), (X, both))
    assert {"rate_p_p", "accuracy_later_q"} <= set(result) and "No rule moved" in str(result)


def test_a_forest_is_compared_by_bands_of_its_predictions():
    forest = ForestClassifier(10, min_samples_leaf=30).fit(*TRAINING)
    X, y = period(2, shares=(1, 1, 1, 3))
    result, scores = compare(forest, FIRST, (X, y)), forest.predict_proba(X)[:, 0]
    assert result["share"] == approx(0.1, abs=0.05) and result.psi > 0.1
    frame = pd.DataFrame({"probability": scores})
    assert [len(frame.query(t)) for t in result["conditions"]] == result["rows_later"].tolist()
    three = np.where(X.z > 0.8, "late", y)
    by_class = compare(forest.fit(X, three), (X, three), (X, three))
    assert by_class["conditions"][2] == "prediction = late" and by_class["accuracy"][2] > 0.9
    constant = ForestRegressor(3).fit(X, np.ones(len(X)))
    assert compare(constant, (X, X.z), (X, X.z))["conditions"] == ["true"]
    with pytest.raises(ValueError, match="2 outputs"):
        compare(ForestRegressor(3).fit(X, X), (X, X), (X, X))


def test_errors_name_the_cause():
    with pytest.raises(TypeError, match=r"later must be a tuple.*\(X, None\)"):
        compare(TREE, FIRST, FIRST[0])
    with pytest.raises(ValueError, match=r"In the later sample: X has 3,?000 rows but y has 2"):
        compare(TREE, FIRST, (FIRST[0], ["bad", "good"]))
    with pytest.raises(TypeError, match="fitted tree or forest"):
        compare(object(), FIRST, FIRST)
