"""Rules tell predictions from observations, say where gaps go, and are no longer than needed."""

import json
import re
from datetime import date

import numpy as np
import pytest
from cli_runs import ok, save
from damage import parts, sealed
from made_models import Ask, Fork, build
from rule_reader import RuleReader

from cart_core import CARTClassifier, CARTRegressor, load, plot, report
from cart_core._model.tree import LEFT, RIGHT
from cart_core._rules.rules import Rules
from cart_core.export import to_dot

NO, YES = [1.0, 0.0], [0.2, 0.8]
GROUPS = {"g": ["a"] * 30 + ["b"] * 10}
#: The rows that lack an income are like the few poor ones, though they are as old as the rich.
CREDIT = {"income": [10.0] * 20 + [90.0] * 60 + [None] * 10, "age": [20] * 20 + [50] * 70}
BAD = [1] * 20 + [0] * 60 + [1] * 10


def conditions(rules):
    return [" AND ".join(map(str, rule.conditions)) for rule in rules]


def picture(model):
    from matplotlib.figure import Figure

    return " | ".join(text.get_text() for text in plot.tree(model, ax=Figure().add_subplot()).texts)


def every_text(model, row):
    drawing = to_dot(model).replace('\\n" + "', "")
    texts = (model.rules(), model.rules(True), model.explain(row), model.summary(), drawing)
    return [*map(str, texts), report.to_html(model)]


def test_a_shrunk_class_has_its_probability_and_its_rows():
    model = CARTClassifier(cp=0.01, shrinkage=30).fit(GROUPS, [0] * 30 + [1] * 10)
    # Halfway from 1/4 to 1, since 4 * 30 * 10 / 40 is 30.
    for text in every_text(model, {"g": "b"}):
        assert "62.5% likely; observed in 10 of 10 rows" in text and "once reweighted" not in text
    assert re.search(r"6[23]% likely\n10 of 10 observed", picture(model))
    assert ", shrinkage 30\n" in str(model.summary()) and "are shrunk" in str(model.rules())
    assert model.rules()[0].observed_value is None


def test_a_shrunk_value_has_the_observed_one():
    model = CARTRegressor(cp=0.01, shrinkage=30).fit(GROUPS, [0] * 30 + [8] * 10)
    for text in every_text(model, {"g": "b"}):
        assert "observed 8 in 10 rows" in text
    assert "observed 8" in picture(model)
    leaf = model.apply_one({"g": "b"})
    (rule,) = (rule for rule in model.rules() if rule.node == leaf)
    assert (rule.prediction, rule.observed_value, model.nodes_[leaf].observed_value) == (5, 8, 8)


def test_a_plain_value_is_the_observed_one():
    model = CARTRegressor(cp=0.01).fit(GROUPS, [0] * 30 + [8] * 10)
    assert all(rule.observed_value == rule.prediction for rule in model.rules())
    assert "observed" not in str(model.rules()) and "shr" not in str(model.summary())


def test_the_other_classes_follow_by_size():
    y = list("p" * 30 + "qqqqqrrsstuv")
    model = CARTClassifier(cp=0.01, shrinkage=1).fit({"g": [0] * 30 + [1] * 12}, y)
    assert str(model.rules()[1]).endswith("5 of 12 rows; also r: 2, s: 2, t: 1, 2 more: 2)")


def test_each_output_has_its_observed_value():
    y = {"a": [0] * 30 + [8] * 10, "b": [0] * 30 + [4] * 10}
    model = CARTRegressor(cp=0.01, shrinkage=30).fit(GROUPS, y)
    assert "a = 5, b = 2.5  (observed a 8, b 4 in 10 rows)" in str(model.rules())


def test_the_side_that_fits_the_missing_rows_is_named():
    model = CARTClassifier(cp=0.01, max_depth=1, split_on_missing=False).fit(CREDIT, BAD)
    assert conditions(model.rules()) == ["(income < 50 or missing)", "income >= 50"]
    row = {"income": None, "age": 50}
    assert "income is missing, and here missing values go with income < 50." in str(
        model.explain(row)
    )
    assert "every missing value goes to 1\n" in str(model.summary())
    assert "income < 50\nor missing" in picture(model) and "or missing" in to_dot(model)
    assert not re.search("heavier|more training", " ".join(every_text(model, row)))
    assert "or missing" not in str(
        model.set_params(missing_side="surrogates").fit(CREDIT, BAD).rules()
    )


@pytest.mark.parametrize("seed", range(5))
def test_without_surrogates_the_rules_place_every_training_row(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(400, 3)).round(1)
    gaps = rng.random(X.shape) < 0.2
    y = (np.where(gaps, [2, -2, 0], X) ** 3).sum(axis=1) + rng.normal(size=400)
    X[gaps] = np.nan
    model = CARTRegressor(cp=0.002, max_surrogates=0).fit(X, y)
    rules = model.rules()
    flat, nested = RuleReader(str(rules)), RuleReader(str(model.rules(True)))
    for row, leaf in zip(X[::4].tolist(), model.apply(X[::4]), strict=True):
        record = {f"x{i}": None if x != x else x for i, x in enumerate(row)}
        ((number, _),) = flat.flat(record)
        assert rules[number - 1].node == leaf and nested.nested(record)[0] == number


def test_conditions_that_others_imply_are_dropped():
    asks_presence = Fork(Ask(0), Fork(Ask(0, 1.0), NO, YES), NO)
    root = Fork(Ask(0, 3.0), asks_presence, NO, LEFT, met_gaps=True)
    assert conditions(Rules(build(root))) == [
        "age < 1",
        "1 <= age < 3",
        "age is missing",
        "age >= 3",
    ]


def test_missing_passes_only_if_every_split_on_the_column_lets_it():
    inner = Fork(Ask(0, 1.0), NO, YES, RIGHT, met_gaps=True)
    marked = Fork(Ask(0, 3.0), inner, NO, LEFT, met_gaps=True)
    assert conditions(Rules(build(marked)))[:2] == ["age < 1", "(1 <= age < 3 or missing)"]
    routed = Fork(Ask(0, 3.0), inner, NO, LEFT, surrogates=[Ask(1, 0.5)])
    assert conditions(Rules(build(routed)))[:2] == ["age < 1", "1 <= age < 3"]


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        ([0, 1], ["x = 0", "x = 1"]),
        ([-1, 0, 1], ["x < 0", "x = 0", "x >= 1"]),
        ([1, 2, 3], ["x < 2", "x = 2", "x >= 3"]),
        ([1.5, 2.5, 3.5], ["x < 2", "2 <= x < 3", "x >= 3"]),
        ([date(2020, 1, day) for day in (1, 2, 3)], ["x < 2020-01-02", "x = 2020-01-02"]),
    ],
)
def test_a_range_is_an_equality_only_if_it_holds_one_value(x, expected, tmp_path):
    CARTRegressor(cp=0.01).fit({"x": x * 5}, list(range(len(x))) * 5).save(tmp_path / "m")
    assert conditions(load(tmp_path / "m").rules())[: len(expected)] == expected


@pytest.mark.parametrize("value", [None, 0, [1], [-1], [0.0], ["0"], [[0]], {"0": 0}])
def test_a_file_with_a_damaged_list_of_whole_columns_is_refused(value, tmp_path):
    path = tmp_path / "m"
    CARTRegressor(cp=0.01).fit({"x": [1, 2, 3] * 5}, [0, 1, 2] * 5).save(path)
    header, arrays = parts(path.read_bytes())
    assert header["training"]["whole_features"] == [0]
    header["training"]["whole_features"] = value
    path.write_bytes(sealed(header, arrays))
    with pytest.raises(ValueError, match="unknown column whole"):
        load(path)


def test_an_explanation_does_not_call_2_equal_to_1():
    model = CARTRegressor(cp=0.01).fit({"x": [0, 1] * 5}, [0, 1] * 5)
    steps = [str(model.explain({"x": x}).steps[0]) for x in (1, 2)]
    assert steps == ["x is 1.", "x is 2, so x >= 1."]


@pytest.mark.parametrize("forest", [(), ("--trees", "3")])
def test_the_command_line_sets_shrinkage_and_the_missing_side(forest, tmp_path):
    fit = ("fit", save(tmp_path, {**CREDIT, "y": BAD}), "--target", "y", "--folds", "0", *forest)
    options = ("--shrinkage", "7", "--missing-side", "surrogates", "-o", tmp_path / "m", "--json")
    assert json.loads(ok(*fit, *options).out)["shrinkage"] == 7
    assert load(tmp_path / "m").missing_side == "surrogates"
    if not forest:
        assert ok(*fit, "--cp", "auto", "--shrinkage", "auto").out == ok(*fit).out
