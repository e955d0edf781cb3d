"""The JSON export, scored by a walker that follows only its documentation."""

import json

import numpy as np
import pytest
from export_cases import FORESTS, NAMES, case
from portable_rows import CORNERS, any_case, expected_predictions, portable

from cart_core import CARTClassifier, NotFittedError
from cart_core.export import to_json

OPPOSITE = {"left": "right", "right": "left"}


def encoded(column, value):
    levels = column.get("levels")
    value = portable(value, as_text=bool(levels) and isinstance(levels[0], str))
    if value is None or levels is None:
        return value
    codes = column.get("aliases", {}) | {level: code for code, level in enumerate(levels, 1)}
    return codes.get(value, codes.get(value.strip(" "), 0) if isinstance(value, str) else 0)


def side_of(test, x):
    if test["type"] == "missing":
        return "right" if x is None else "left"
    if x is None:
        return None
    if test["type"] == "subset":
        return "left" if x in test["left"] else "right" if x in test["right"] else test["rest"]
    if test["type"] == "rank" and x == 0:
        return test["rest"]
    return test["below"] if x < float(test["cut"]) else OPPOSITE[test["below"]]


def leaf_of(document, row, tree=0):
    values = [encoded(column, row[column["name"]]) for column in document["inputs"]]
    nodes, at = document["trees"][tree]["nodes"], 0
    while "tests" in (node := nodes[at]):
        sides = (side_of(test, values[test["input"]]) for test in node["tests"])
        at = node[next(filter(None, sides), node["fallback"])]
    return at


@pytest.mark.parametrize("name", NAMES + CORNERS)
def test_a_walker_reaches_the_same_leaves_and_results(name):
    probed = any_case(name)
    document = json.loads(to_json(probed.estimator), parse_constant=pytest.fail)
    leaves = [leaf_of(document, row) for row in probed.rows]
    assert leaves == probed.leaves.tolist()
    reached = [document["trees"][0]["nodes"][leaf] for leaf in leaves]
    for i, expected in enumerate(expected_predictions(probed)):
        if classes := document["outputs"][i].get("classes"):
            assert [classes[node["class"][i]] for node in reached] == expected
            shares = [node["probabilities"][i] for node in reached]
            assert shares == probed.probabilities[i].tolist()
        else:
            assert [node["value"][i] for node in reached] == expected
    assert all(probed.features[x["position"]].name == x["name"] for x in document["inputs"])


@pytest.mark.parametrize("name", FORESTS)
def test_a_walker_averages_a_forest(name):
    probed = case(name)
    document = json.loads(to_json(probed.estimator))
    trees = [tree["nodes"] for tree in document["trees"]]
    leaves = [[leaf_of(document, row, i) for i in range(len(trees))] for row in probed.rows]
    assert leaves == probed.leaves.tolist()
    for i, expected in enumerate(expected_predictions(probed)):
        classes = document["outputs"][i].get("classes")
        key = "probabilities" if classes else "value"
        per_tree = zip(trees, probed.leaves.T, strict=True)
        means = sum(np.array([nodes[at][key][i] for at in ids]) for nodes, ids in per_tree)
        means /= len(trees)
        if classes:
            assert means.tolist() == probed.probabilities[i].tolist()
            ties = 1 - means <= (1 - means).min(axis=1, keepdims=True) * (1 + 1e-11)
            assert [classes[position] for position in ties.argmax(axis=1)] == expected
        else:
            assert means.tolist() == expected


def test_the_text_is_ascii_and_cannot_close_a_script_element():
    estimator = case("hostile").estimator
    text = to_json(estimator)
    assert text.isascii() and "<" not in text and "\n" not in text
    assert json.loads(to_json(estimator, indent=2)) == json.loads(text)


def test_only_a_fitted_tree_is_exported():
    with pytest.raises(NotFittedError):
        to_json(CARTClassifier())
    with pytest.raises(TypeError, match="Expected a fitted"):
        to_json("model.cart")
