"""`explain` tells the path that scoring takes."""

import re
from collections import namedtuple

import numpy as np
import pandas as pd
import pytest
from export_cases import NAMES, case
from made_models import Ask, Fork, build

from cart_core import CARTClassifier, NotFittedError

AGE, MEMBER, CITY, SIZE = 0, 2, 3, 6
NO, YES = [1.0, 0.0], [0.0, 1.0]


def tree_of(primary, *surrogates):
    tree = CARTClassifier()
    tree.model_ = build(Fork(primary, NO, YES, surrogates=surrogates))
    return tree


@pytest.mark.parametrize("name", NAMES)
def test_it_names_the_leaf_and_the_rule_that_scoring_reaches(name):
    tree, rows = case(name).estimator, case(name).rows
    rules = tree.rules()
    for row in rows[:: len(rows) // (2 if name == "deep" else 60) or 1]:
        told = tree.explain(row)
        assert told.leaf == tree.apply_one(row) == rules[told.rule - 1].node
        assert np.all(told.prediction == tree.predict_one(row))
        assert [0, *(s.child for s in told.steps)] == [*(s.node for s in told.steps), told.leaf]
        assert len(str(told).splitlines()) == max(2, 2 * len(told.steps) + 1)


BY_AGE = tree_of(Ask(AGE, 9.5), Ask(SIZE, 2.5, flipped=True), Ask(CITY, sides={1: 0, 2: 1}))
BY_CITY = tree_of(Ask(CITY, sides={1: 0, 2: 0, 3: 1}), Ask(MEMBER, 0.5))
HEAVIER = "so the row takes the fallback side"


@pytest.mark.parametrize(
    ("tree", "row", "by", "text"),
    [
        (BY_AGE, {"age": 30}, "split", "age is 30, so age >= 9.5."),
        (BY_CITY, {"city": "c"}, "split", "city is c."),
        (tree_of(Ask(AGE)), {"age": None}, "split", "age is missing."),
        (
            tree_of(Ask(CITY, sides={0: 1, 1: 0, 3: 1})),
            {"city": "Oslo"},
            "split",
            "city is Oslo (a rare or new category), so city in {c, <other>}.",
        ),
        (
            BY_AGE,
            {"age": None, "size": "small"},
            "surrogate",
            "age is missing, so size stands in: size is small, and size <= medium goes with "
            "age >= 9.5.",
        ),
        (
            BY_AGE,
            {"age": pd.NA, "size": None, "city": "a"},
            "surrogate",
            "age is missing, so city stands in: city is a, which goes with age < 9.5.",
        ),
        (
            BY_AGE,
            {"age": np.nan, "size": None, "city": "h"},
            "heavier",
            f"age is missing and no surrogate can tell, {HEAVIER}: age < 9.5.",
        ),
        (
            BY_CITY,
            {"city": "Oslo"},
            "heavier",
            f"city is Oslo (a rare or new category) and this split never saw it, {HEAVIER}: "
            "city != c.",
        ),
    ],
)
def test_each_kind_of_step_in_words(tree, row, by, text):
    (step,) = tree.explain(row).steps
    assert (step.by, str(step)) == (by, text)
    assert (step.surrogate is not None) == (by == "surrogate")


def test_it_takes_any_row():
    tree = CARTClassifier(shrinkage=0).fit({"a": [1, 2] * 20, "b": [0] * 40}, [0, 1] * 20)
    swapped = namedtuple("Row", "b a")(0, 2)
    for row in ([2, 0], (2, 0), np.array([2.0, 0]), swapped, pd.Series({"b": 0, "a": 2})):
        told = tree.explain(row)
        assert (told.prediction, told.steps[0].value, list(told.probabilities)) == (1, 2, [0, 1])


@pytest.mark.parametrize("row", [{}, {"age": None}, {"age": "old"}, [1], "age", np.zeros((2, 10))])
def test_it_refuses_what_predict_one_refuses(row):
    with pytest.raises((TypeError, ValueError)) as refused:
        BY_AGE.predict_one(row)
    with pytest.raises(refused.type, match=re.escape(str(refused.value))):
        BY_AGE.explain(row)


def test_it_needs_a_fit():
    with pytest.raises(NotFittedError):
        CARTClassifier().explain([1])
