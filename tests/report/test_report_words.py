"""The sentences and numbers of a tree's report, and the evidence beside its rules."""

from datetime import date, timedelta

import numpy as np
import pytest
from export_cases import need_module
from report_pages import cells, data_of, section, sentences
from sklearn.metrics import roc_curve

from cart_core import CARTClassifier, CARTRegressor, ForestClassifier, compare, evaluate, stability
from cart_core._support.text import percent
from cart_core.datasets import load_titanic
from cart_core.report import to_html
from cart_core.report._numbers import number

need_module("jinja2")
pd = need_module("pandas")

IS_HIGH = np.arange(40) >= 15
DAYS = [date(2020, 1, 1) + timedelta(days) for days in range(40)]


def ordered(codes):
    return pd.Categorical.from_codes(codes, ["low", "mid", "high"], ordered=True)


@pytest.mark.parametrize(
    ("column", "words", "goes_left", "goes_right"),
    [
        (np.where(IS_HIGH, 18.25, 18.75), "18.5 or more goes left", 18.5, 18.49),
        (np.where(IS_HIGH, 18.75, 18.25), "less than 18.5 goes left", 18.49, 18.5),
        (DAYS, "before 2020-01-16 goes left", DAYS[14], DAYS[15]),
        (DAYS[::-1], "2020-01-26 or later goes left", DAYS[25], DAYS[24]),
        (IS_HIGH, "false goes left", False, True),
        (~IS_HIGH, "true goes left", True, False),
        (1 - IS_HIGH, "1 goes left", 1, 0),
        (ordered([0] * 7 + [1] * 8 + [2] * 25), "mid or lower goes left", "mid", "high"),
        (ordered([2] * 7 + [1] * 8 + [0] * 25), "mid or higher goes left", "mid", "low"),
        (["a"] * 7 + ["b"] * 8 + ["c"] * 25, "{a, b} goes left, and c goes right", "b", "c"),
    ],
)
def test_a_sentence_says_where_a_row_that_lacks_the_value_goes(
    column, words, goes_left, goes_right
):
    X = pd.DataFrame({"Job": 2.0 * IS_HIGH, "Age": column})
    model = CARTRegressor(cp=0.1, level_penalty=0).fit(X, 1.0 * IS_HIGH)
    assert sentences(data_of(to_html(model)), 0, "gaps") == [
        f"If Job is missing, use Age: {words}. That matches the split 100% of the time.",
        "Failing that, the row goes right.",
        "No training row lacked Job here.",
    ]
    for age, leaf in [(goes_left, 1), (goes_right, 2), (None, 2)]:
        assert model.apply_one({"Job": None, "Age": age}) == leaf


def test_a_new_category_is_said_to_go_where_a_split_by_hand_sends_it():
    X, y = {"Job": list("aaabbc") * 10}, np.arange(60.0) % 6
    editor = CARTRegressor().fit(X, y).edit(X, y)
    editor.split(0, "Job", levels=["a", "b"])
    model = editor.model()
    assert (model.nodes_[0].heavier, model.apply_one({"Job": "new"})) == ("left", 2)
    assert sentences(data_of(to_html(model)), 0, "split")[2:-1] == [
        "A rare or new category goes right."
    ]


def test_a_split_on_presence_and_one_below_it():
    X = {"Income": [None] * 20 + list(range(80))}
    data = data_of(to_html(CARTRegressor(cp=0.001).fit(X, [10] * 20 + [0] * 40 + [1] * 40)))
    assert sentences(data, 0, "split") == [
        "Income is present goes left, to node 1 (80 rows).",
        "Income is missing goes right, to node 4 (20 rows).",
        "The split explains 98.6% of all the variation in y.",  # 1,444 of 1,464
    ]
    assert sentences(data, 0, "gaps") == ["If Income is missing, the row goes right."]
    assert sentences(data, 1, "gaps") == ["No row that lacks Income gets here."]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (180685.4, "180,685"),
        (15.141666666666666, "15.14"),
        (1.216e13, "12,160,000,000,000"),
        (-1234.56, "-1,235"),
        (999.96, "1,000"),
        (0.000012345678, "0.00001235"),
        (-0.0, "0"),
        (2.5, "2.5"),
        (1e300, "1e+300"),
        (np.inf, "inf"),
    ],
)
def test_numbers_are_rounded_and_grouped(value, text):
    assert number(value) == text


def test_predictions_are_rounded_but_stay_apart_and_a_cut_is_exact():
    x = np.repeat([0.12345671, 0.12345679], 10)
    for offset, wanted in [(180_000, "y = 180,000.33"), (0, "y = 0.3333")]:
        model = CARTRegressor(cp=0.1).fit({"x": x}, offset + np.repeat([1 / 3, 10], 10))
        data = data_of(to_html(model))
        assert data["nodes"][1]["prediction"] == wanted
        assert data["texts"][0] == str(model.rules()[0].conditions[0])


def figures(data, step, node):
    rule = data["evidence"][0]["rules"][str(node)]
    interval = [text for first, text in rule["intervals"] if first <= step][-1]
    return [interval if cell is None else cell for cell in rule["cells"]]


def test_weighted_means_at_each_size_are_those_of_the_rule_table():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(400, 2)), rng.uniform(1, 3, 400)
    y = 1e4 * np.exp(X[:, 0] + rng.normal(size=400) / 3)
    model = CARTRegressor(cp=0.002).fit(X, y)
    page = to_html(model, X, y, sample_weight=weights)
    data, measures = data_of(page), cells(section(page, "evaluation"))
    assert len(data["steps"]) > 5
    for step, described in enumerate(data["steps"]):
        pruned = model.prune(max_leaves=described["leaves"])
        table = pruned.rules().table(X, y, weights)
        splits = {node["id"] for node in data["nodes"] if node.get("opens", np.inf) <= step}
        leaves = [n["id"] for n in data["nodes"] if n["parent"] in splits and n["id"] not in splits]
        ends = zip(table["mean"], table["mean_low"], table["mean_high"], strict=True)
        wanted = [[f"{mean:,.0f}", f"{low:,.0f} to {high:,.0f}"] for mean, low, high in ends]
        assert [figures(data, step, leaf)[2:] for leaf in leaves or [0]] == wanted
        assert measures[4 * step + 1] == [*evaluate(pruned, X, y, weights).table()[0]]


def test_without_rows_the_evidence_is_that_of_the_training_rows():
    X, y = load_titanic()
    model = CARTClassifier(cp=0.01, class_weight="balanced").fit(X, y)
    alone, given = data_of(to_html(model)), data_of(to_html(model, X, y))
    assert alone["evidence"][0]["rules"] == given["evidence"][0]["rules"]
    assert "from the training rows" in alone["evidence"][0]["note"]
    counted = CARTClassifier().fit({"x": [0, 0, 1, 1]}, [0, 1, 0, 1], [126, 344, 1364, 367])
    assert data_of(to_html(counted))["evidence"] == []


def test_copies_of_a_row_do_not_narrow_an_interval():
    x, y = np.arange(40.0), np.arange(40) % 3 == 0
    model = CARTClassifier(cp=1).fit({"x": x}, y)
    once = figures(data_of(to_html(model, {"x": x}, y)), 0, 0)[4]
    for repeats in ("copies", "rows"):
        page = to_html(model, {"x": x.repeat(4)}, y.repeat(4), repeats=repeats)
        assert (figures(data_of(page), 0, 0)[4] == once) == (repeats == "copies")


def test_gains_follow_scikit_learns_roc_curve():
    X, y = load_titanic()
    model = CARTClassifier(cp=0.01).fit(X, y)
    page = to_html(model, X, y)
    false, true, _ = roc_curve(y, model.predict_proba(X)[:, 1], drop_intermediate=False)
    taken = false * (1 - y.mean()) + true * y.mean()
    wanted = np.interp([0.05, 0.1, 0.2, 0.3, 0.5], taken, true)
    assert cells(section(page, "evaluation"))[-1] == ["1", *map(percent, wanted)]
    ((_, _, shares, captured),) = list(data_of(page)["gains"].values())[-1]
    assert np.interp(taken, shares, captured) == pytest.approx(true, abs=0.01)


def test_a_rare_class_colours_the_nodes_by_its_rate():
    x = np.arange(400)
    model = CARTClassifier(cp=None, max_depth=1).fit({"x": x}, (x % 5 == 0) & (x > 200))
    page = to_html(model)
    assert "A deeper colour is a higher chance of true." in page
    blue = [int(node["fill"][5:], 16) for node in data_of(page)["nodes"]]
    assert data_of(page)["nodes"][1]["chance"] == "0% true"
    assert blue[1] > blue[0] > blue[2]


def test_stability_has_the_tables_that_it_prints():
    X, y = load_titanic()
    model = CARTClassifier(cp=0.01).fit(X, y)
    result = stability(model, X, y, n_resamples=10)
    shown = {
        row[0]: row[1:] for row in cells(section(to_html(model, stability=result), "stability"))
    }
    assert shown["sex"] == ["yes", "100%", "100%"]
    for i in np.flatnonzero(result.cuts["in_tree"]):
        shares = [f"{result.cuts[name][i]:.0%}" for name in ("chosen", "near")]
        assert shown[result.cuts["cut"][i]][:2] == shares


def test_evidence_of_another_model_or_kind_is_refused():
    X, y = load_titanic()
    model, forest = CARTClassifier(cp=0.01).fit(X, y), ForestClassifier(2).fit(X, y)
    small = model.prune(max_leaves=2)
    other, refits = compare(small, (X, y), (X, y)), stability(small, X, y, n_resamples=2)
    for estimator, arguments, error, wanted in [
        (model, {"comparison": other}, ValueError, "another model's rules"),
        (forest, {"comparison": other}, ValueError, "another model's rules"),
        (small, {"comparison": other, "later": (X, y)}, ValueError, "not both"),
        (model, {"later": (X, y)}, ValueError, "compared with X and y"),
        (model, {"X": X, "y": y, "later": X}, TypeError, "must be a tuple"),
        (model, {"comparison": {}}, TypeError, "cart_core.compare"),
        (model, {"stability": refits}, ValueError, "another tree"),
        (model, {"stability": other}, TypeError, "cart_core.stability"),
        (forest, {"stability": refits}, ValueError, "single tree"),
    ]:
        with pytest.raises(error, match=wanted):
            to_html(estimator, **arguments)
