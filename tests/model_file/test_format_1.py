"""Files of format 1 load and score as they did when they were written. Never remake them."""

import pickle
from datetime import date, datetime, timedelta
from typing import get_args

import numpy as np
import pytest
from format_1.make import FOLDER, recorded, samples, scores

import cart_core
from cart_core._model.routing import Routing
from cart_core._model.schema import OTHER, Kind
from cart_core._model.tree import CUT, IS_MISSING, ORDERED, RIGHT, SUBSET
from cart_core._table.values import encode_value

pytestmark = pytest.mark.quick

FILES = sorted([*FOLDER.glob("*.cart"), *FOLDER.glob("*.pickle")])


def opened(path):
    return cart_core.load(path) if path.suffix == ".cart" else pickle.loads(path.read_bytes())


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_a_sample_scores_as_recorded(path):
    record = recorded(path)
    assert scores(opened(path), record["rows"]) == record["scores"]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_the_rules_of_a_sample_give_its_recorded_scores(path):
    estimator, record = opened(path), recorded(path)
    trees = getattr(estimator, "estimators_", [estimator])
    leaves = np.reshape(record["scores"]["leaves"], (-1, len(trees)))
    for tree, reached in zip(trees, leaves.T, strict=True):
        rules = {rule.node: rule for rule in tree.rules()}
        assert len(rules) == str(tree.rules()).count("THEN") == tree.get_n_leaves()
        assert sum(rule.rows for rule in rules.values()) == tree.nodes_[0].n_rows
        assert np.array_equal(
            [rules[leaf].prediction for leaf in reached], tree.predict(record["rows"])
        )
        summary = str(tree.summary())
        assert all(node.split.text in summary for node in tree.nodes_ if node.split)


def test_a_sample_has_the_parameters_that_it_was_fitted_with():
    first_release = {"repeats": "rows", "round_cuts": False, "missing_side": "surrogates"}
    first_release["shrinkage"] = 0
    for name, estimator, _ in samples():
        expected = estimator.get_params() | first_release
        old_defaults = {("cp", "auto"): "min", ("max_features", "most"): 1.0}
        old_defaults["min_samples_leaf", None] = 3
        expected |= {
            key: old for (key, new), old in old_defaults.items() if expected.get(key) == new
        }
        if name == "two_forest_values":
            expected["max_surrogates"] = 0  # the default of that release, without missing values
        for path in {FOLDER / f"{name}.cart", FOLDER / f"{name}.pickle"} & set(FILES):
            found = opened(path).get_params()
            if name == "costs":  # a file holds only a splitter's description
                assert found.pop("cv").description == repr(expected.pop("cv"))
            assert (type(opened(path)), found) == (type(estimator), expected), path.name


def test_every_kind_of_split_column_and_level_decides_some_recorded_row():
    ways, columns = set(), set()
    for path in (FOLDER / "classes.cart", FOLDER / "values.cart"):
        model = cart_core.load(path).model_
        routing, features = Routing(model.tree), model.schema.features
        for record in recorded(path)["rows"]:
            row = [encode_value(column, record[column.name]) for column in features]
            for node, _, _, split in routing.path(row):
                if split is None:
                    ways.add("heavier")
                    continue
                ways.add(("primary" if split == routing.primary(node) else "surrogate", split.kind))
                ways |= {"flipped"} if split.below == RIGHT else set()
                ways |= {"other"} if split.sides and row[split.feature] == OTHER else set()
                columns.add(features[split.feature])
    assert ways == {
        *(("primary", kind) for kind in (CUT, ORDERED, SUBSET, IS_MISSING)),
        *(("surrogate", kind) for kind in (CUT, ORDERED, SUBSET)),
        *("heavier", "flipped", "other"),
    }
    assert {column.kind for column in columns} == set(get_args(Kind))
    assert {column.timezone for column in columns} == {None, "Europe/Paris"}
    level_types = {type(level) for column in columns for level in column.levels}
    assert level_types == {str, int, float, bool, date, datetime, timedelta}
