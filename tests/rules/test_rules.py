"""Printed rules say exactly what the tree does."""

from datetime import date, timedelta

import numpy as np
import pytest
from made_models import DAY, Ask, Fork, build, chain, random_model, random_rows, raw_row
from rule_reader import RuleReader

from cart_core import CARTClassifier, CARTRegressor
from cart_core._model.model import Target
from cart_core._model.routing import Routing
from cart_core._model.schema import OTHER, Feature
from cart_core._model.tree import LEFT, RIGHT
from cart_core._rules.rules import Rules
from cart_core.datasets import load_titanic

AGE, WIDTH, MEMBER, CITY, ODD, CODE, SIZE, BORN, SEEN, WAIT = range(10)
NO, YES = [1.0, 0.0], [0.2, 0.8]

SMALL = Fork(
    Ask(AGE, 3.0),
    NO,
    Fork(Ask(AGE, 9.0), YES, NO, RIGHT),
    surrogates=[Ask(WIDTH, 0.5, flipped=True), Ask(CITY, sides={1: LEFT, 2: RIGHT})],
)
NOTE = """
Missing values follow surrogate splits, or else each split's fallback side."""
TABLE = """
The first surrogate that has a value answers the test, or else the fallback does.
  Rules  Test     Fallback  Surrogates, best first
  1-3    age < 3  yes       'petal width (cm)' >= 0.5; city in {a} against {b}
  2-3    age < 9  no        none
"in {a} against {b}" is yes for a and no for b; otherwise, try the next surrogate."""


def conditions(root, **options):
    return [" AND ".join(map(str, rule.conditions)) for rule in Rules(build(root, **options))]


def test_flat_rules_merge_ranges_and_say_where_gaps_go():
    rules = Rules(build(SMALL))
    expected = """\
1. IF age < 3
   THEN y = no  (10 rows; no: 100%, yes: 0%)
2. IF 3 <= age < 9
   THEN y = yes  (10 rows; no: 20%, yes: 80%)
3. IF age >= 9
   THEN y = no  (10 rows; no: 100%, yes: 0%)
"""
    assert str(rules) == repr(rules) == expected + NOTE
    assert str(Rules(build(SMALL), surrogates=True)) == expected + NOTE + TABLE


def test_nested_rules_chain_their_branches():
    expected = """\
IF age < 3 THEN
    y = no  (rule 1: 10 rows; no: 100%, yes: 0%)
ELSE IF age < 9 THEN
    y = yes  (rule 2: 10 rows; no: 20%, yes: 80%)
ELSE
    y = no  (rule 3: 10 rows; no: 100%, yes: 0%)
"""
    assert str(Rules(build(SMALL), nested=True)) == expected + NOTE


def test_rules_are_a_sequence_of_leaves():
    rules = Rules(build(SMALL))
    assert len(rules) == 3
    assert [rule.node for rule in rules] == [1, 3, 4]
    assert rules[-1].node == 4
    assert rules[1:] == [rules[1], rules[2]]
    rule = rules[1]
    assert (rule.prediction, rule.rows, rule.probabilities.tolist()) == ("yes", 10, YES)
    assert [(test.feature, test.low, test.high) for test in rule.conditions] == [("age", 3, 9)]
    assert str(rule) == "IF 3 <= age < 9 THEN y = yes  (10 rows; no: 20%, yes: 80%)"


def test_the_notes_account_for_order_and_for_rare_and_new_levels():
    pooled = Fork(Ask(CODE, sides={OTHER: RIGHT, 1: RIGHT, 2: LEFT}), NO, YES)
    rules = Rules(build(Fork(Ask(SIZE, 1.5), pooled, NO)), surrogates=True)
    _, levels, gaps = str(rules).split("\n\n")
    assert levels.splitlines() == [
        "Order of size: small < medium < large < 'very large'",
        "<other> in code is a rare or new category: any but {1, 2.5, 30}",
    ]
    assert gaps.startswith("Missing values take each split's fallback side.\n")
    assert "A category not seen in training takes the fallback" in gaps


def test_a_root_alone_is_one_rule_that_always_applies():
    assert str(Rules(build(NO))) == "1. IF true\n   THEN y = no  (10 rows; no: 100%, yes: 0%)"


@pytest.mark.parametrize(
    ("ask", "left", "right"),
    [
        (Ask(AGE), "age is present", "age is missing"),
        (Ask(AGE, 1800000015.0), "age < 1800000015", "age >= 1800000015"),
        (Ask(MEMBER, 0.5), "member is false", "member is true"),
        (Ask(SIZE, 2.5), "size <= medium", "size >= large"),
        (Ask(SIZE, 4.0), "size <= large", "size = 'very large'"),
        (Ask(BORN, 1.5 * DAY), "born < 1970-01-03", "born >= 1970-01-03"),
        (Ask(WAIT, 90e6), "wait < 0:01:30", "wait >= 0:01:30"),
        (Ask(CODE, sides={1: LEFT, 3: RIGHT}), "code in {1, 2.5}", "code = 30"),
        (Ask(CITY, sides={1: LEFT, 2: RIGHT, 3: RIGHT}), "city not in {b, c}", "city in {b, c}"),
        (Ask(CITY, sides={OTHER: RIGHT, 1: LEFT}), "city != <other>", "city = <other>"),
        (
            Ask(ODD, sides={1: LEFT, 3: RIGHT}),
            r"'a\nb AND c' != '<other>'",
            r"'a\nb AND c' = '<other>'",
        ),
    ],
)
def test_each_kind_of_column_is_printed_in_its_own_terms(ask, left, right):
    assert conditions(Fork(ask, NO, YES)) == [left, right]


def test_conditions_hold_raw_values():
    def right_of(ask):
        return Rules(build(Fork(ask, NO, YES, RIGHT)))[1].conditions[0]

    assert right_of(Ask(BORN, 1.5 * DAY)).low == date(1970, 1, 3)
    assert right_of(Ask(WAIT, 90e6)).low == timedelta(seconds=90)
    assert right_of(Ask(SIZE, 2.5)).levels == ("large", "very large")
    assert right_of(Ask(MEMBER, 0.5)).value is True
    assert right_of(Ask(AGE)).missing is True
    cities = right_of(Ask(CITY, sides={1: LEFT, 2: RIGHT}))
    assert (cities.levels, cities.other) == (tuple("bcdefgh"), True)


def test_level_sets_are_intersected():
    inner = Fork(Ask(CITY, sides={1: LEFT, 2: RIGHT}), NO, YES)
    root = Fork(Ask(CITY, sides={1: LEFT, 2: LEFT, 3: LEFT, 4: RIGHT}), inner, NO, RIGHT)
    assert conditions(root) == ["city in {a, c}", "city = b", "city not in {a, b, c}"]


def test_thousands_of_levels_print_as_the_shorter_list():
    features = [Feature("id", "category", tuple(range(5000)))]
    sides = {code: RIGHT if code > 2 else LEFT for code in range(1, 5001)}
    printed = conditions(Fork(Ask(0, sides=sides), NO, YES), features=features)
    assert printed == ["id in {0, 1}", "id not in {0, 1, <other>}"]


def test_presence_is_printed_only_where_it_tells_something():
    cut_below = Fork(Ask(AGE), Fork(Ask(AGE, 3.0), NO, YES), NO)
    assert conditions(cut_below) == ["age < 3", "age >= 3", "age is missing"]
    assert "Missing values" not in str(Rules(build(cut_below)))
    cut_above = Fork(Ask(AGE, 3.0), Fork(Ask(AGE), NO, YES), NO)
    assert conditions(cut_above)[:2] == [
        "age < 3",
        "age is missing (routed as age < 3)",
    ]
    assert '"routed as" gives' in str(Rules(build(cut_above)))


def test_what_one_branch_learns_of_presence_does_not_reach_the_next():
    cut = Fork(Ask(AGE, 3.0), NO, YES)
    root = Fork(Ask(CITY), Fork(Ask(AGE), cut, NO), cut)
    assert conditions(root)[2:] == [
        "city is present AND age is missing",
        "city is missing AND age < 3",
        "city is missing AND age >= 3",
    ]
    text = str(Rules(build(root), surrogates=True))
    assert "4-5    age < 3" in text and "1-2" not in text and "routed as" not in text


def test_means_keep_the_digits_that_tell_leaves_apart():
    root = Fork(Ask(AGE, 3.0), [1e9, 1 / 3], [1e9 + 0.5, 2e-9])
    rules = Rules(build(root, target=Target(("big", "small"))))
    assert str(rules[0]).endswith("THEN big = 1000000000, small = 0.333333  (10 rows)")
    assert str(rules[1]).endswith("THEN big = 1000000000.5, small = 2e-09  (10 rows)")
    assert rules[0].probabilities is None


def test_each_output_has_its_class_shares():
    target = Target(("a", "b"), (np.array([False, True]), np.array([7, 8])))
    (rule,) = Rules(build([0.9999, 0.0001, 0.0, 1.0], target=target))
    assert str(rule) == (
        "IF true THEN a = false, b = 8  (a >99.9% likely once reweighted; "
        "b 100% likely once reweighted; 10 rows)"
    )
    assert rule.probabilities[1].tolist() == [0, 1]


def test_of_many_classes_the_likeliest_are_printed():
    target = Target(("y",), (np.arange(100),))
    (rule,) = Rules(build([0.0] * 92 + [0.1] * 7 + [0.3], target=target))
    assert str(rule).endswith("99: 30%, 92: 10%, 93: 10%, 94: 10%, 95: 10%, 96: 10%, 2 more: 20%)")


@pytest.mark.parametrize("seed", range(20))
def test_exactly_one_printed_rule_applies_and_it_is_the_rows_leaf(seed):
    model = random_model(seed)
    rules, routing = Rules(model), Routing(model.tree)
    flat, nested = RuleReader(str(rules)), RuleReader(str(Rules(model, nested=True)))
    numbers = {rule.node: number for number, rule in enumerate(rules, start=1)}
    for row in random_rows(seed, 40):
        leaf = list(routing.path(row))[-1].child
        expected = (numbers[leaf], model.predictions[leaf])
        assert flat.flat(raw_row(row)) == [expected]
        assert nested.nested(raw_row(row)) == expected


@pytest.mark.parametrize("seed", range(10))
def test_no_printed_rule_misleads_about_a_rare_or_new_level(seed):
    model = random_model(seed)
    rules, routing = Rules(model), Routing(model.tree)
    reader = RuleReader(str(rules))
    rows = random_rows(seed, 60, new_levels=True)
    for row in rows[rows[:, SIZE] != OTHER]:
        leaf = list(routing.path(row))[-1].child
        assert {rules[number - 1].node for number, _ in reader.flat(raw_row(row))} <= {leaf}


@pytest.mark.parametrize("deep_side", [LEFT, RIGHT])
@pytest.mark.parametrize("nested", [False, True])
def test_a_deep_tree_prints_in_proportion_to_its_leaves(deep_side, nested):
    model = chain(5000, deep_side)
    text = str(Rules(model, nested))
    assert len(text) < 300 * 5000
    age = 100.5 if deep_side == LEFT else -100.5
    leaf = list(Routing(model.tree).path([age]))[-1].child
    reader = RuleReader(text)
    number, _ = reader.nested({"age": age}) if nested else reader.flat({"age": age})[0]
    assert Rules(model)[number - 1].node == leaf


@pytest.mark.parametrize("cp", ["min", 0.002])
def test_the_rules_of_a_fitted_classifier_give_its_predictions(cp):
    X, y = load_titanic(as_frame=True)
    X["party"] = (X["sibsp"] * 10 + X["parch"]).astype(str)  # has rare levels
    model = CARTClassifier(cp=cp, level_penalty=0).fit(X.drop(columns=["sibsp", "parch"]), y)
    rules = model.rules()
    complete = X.dropna()[::4]
    reader = RuleReader(str(rules))
    applied = [reader.flat(record) for record in complete.to_dict("records")]
    assert [rules[number - 1].node for ((number, _),) in applied] == list(model.apply(complete))
    assert [outcome for ((_, outcome),) in applied] == list(model.predict(complete))


@pytest.mark.parametrize("x", [[0.001, 0.002, 0.003, 0.004], [1, 1 + 2**-52, 1e308, 1.7e308]])
def test_printed_cuts_separate_close_neighbours(x):
    model = CARTRegressor(cp=None, min_samples_leaf=1).fit({"x": x}, [0, 1, 2, 3])
    reader = RuleReader(str(model.rules()))
    assert [reader.flat({"x": value}) for value in x] == [[(i + 1, i)] for i in range(4)]
