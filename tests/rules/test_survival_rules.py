"""What the rules, nodes and tables of a survival tree say, against the rows themselves."""

import math
import pickle

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from survival_cases import forest, median, patients, survival_at, tree

from cart_core import CARTRegressor, CARTSurvival, compare

pytestmark = pytest.mark.quick


@pytest.mark.parametrize("weights", [None, 1 + np.arange(400) % 3 / 2])
def test_each_node_has_the_events_median_and_curve_of_its_rows(weights):
    X, y = patients()
    model = CARTSurvival(max_leaves=4).fit(X, y, weights)
    paths = model.decision_path(X).toarray() > 0
    for node, is_in in zip(model.nodes_, paths.T, strict=True):
        rows, own = y[is_in], None if weights is None else weights[is_in]
        assert (node.events, node.median) == (rows["died"].sum(), median(rows, own))
        assert node.curve.at([90.0]) == approx([survival_at(rows, 90, own)])
    assert ("weighted Kaplan" in str(model.rules())) == (weights is not None)


def test_rules_explanations_and_the_summary_print_them():
    model, (X, y) = tree(), patients()
    leaves, rules = model.apply(X), pickle.loads(pickle.dumps(model.rules()))
    assert {math.isinf(rule.median) for rule in rules} == {True, False}
    for rule in rules:
        rows = y[leaves == rule.node]
        time = "not reached" if math.isinf(median(rows)) else f"{median(rows):.0f}"
        facts = f"{len(rows)} rows, {rows['died'].sum()} events; median {time}"
        explanation = model.explain(X[leaves == rule.node].iloc[0].to_dict())
        assert explanation.median == rule.median
        for text in map(str, (rule, explanation, model.summary(), model.rules(nested=True))):
            assert facts in text
            assert f"relative risk = {rule.prediction:.2f}" in text
    assert f"{100 * survival_at(y, 100):.3g}% event-free at 100" in str(explanation)
    assert str(model.summary()).startswith("Survival tree for days, died: 400 rows")


def test_a_table_of_counts_counts_its_events_as_it_does_its_rows():
    (X, y), counts = patients(), 1 + np.arange(400) % 3
    root = CARTSurvival(max_leaves=2, repeats="counts").fit(X, y, counts).nodes_[0]
    assert (root.n_rows, root.events) == (counts.sum(), counts @ y["died"])


def test_a_tree_of_a_forest_counts_the_rows_that_its_curves_rest_on():
    member, (X, y) = forest().estimators_[0], patients()
    rule = member.rules()[0]
    rows = y[member.apply(X) == rule.node]
    assert f"{len(rows)} rows, {rows['died'].sum()} event" in str(rule)


def test_other_trees_have_none_of_them():
    rule = CARTRegressor().fit([[1], [2]], [1, 2]).rules()[0]
    assert (rule.events, rule.median, rule.curve) == (None, None, None)


def test_the_table_gives_each_rule_on_new_rows():
    model, (X, y) = tree(), patients(300, seed=1)
    table, leaves = model.rules().table(X, y), model.apply(X)
    assert table["training_median"].tolist() == [rule.median for rule in model.rules()]
    days, died = y.to_numpy().T
    hazards = (days[:, None] >= days) @ (died / (days[:, None] <= days).sum(axis=1))
    for k, node in enumerate(table["node"]):
        rows, expected = y[leaves == node], hazards[leaves == node].sum()
        n = rows["died"].sum()
        assert (table["events"][k], table["median"][k]) == (n, median(rows))
        assert table["survival"][k] == approx(survival_at(rows, 100))
        assert table["risk"][k] == approx(n / expected)
        exact = stats.gamma.ppf([0.025, 0.975], [n, n + 1]) / expected
        assert [table["risk_low"][k], table["risk_high"][k]] == approx(exact, rel=0.02)
    assert "not reached" in str(table)


def test_a_rule_with_no_rows_or_no_events_is_not_passed_off_as_known():
    X, _ = patients(2)
    table = tree().rules().table(X.iloc[[0, 0]], [[5, 0], [7, 0]])
    assert np.isnan([table["risk"], table["survival"]]).all()
    assert sorted(map(str, table["median"])) == ["inf"] + ["nan"] * 4


def test_compare_gives_the_shares_and_refuses_the_times():
    first, later = patients(), patients(seed=1)
    assert compare(tree(), (first[0], None), (later[0], None))["rows_later"].sum() == 400
    with pytest.raises(ValueError, match="censored times"):
        compare(tree(), first, later)
