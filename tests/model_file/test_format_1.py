"""Files of format 1 load and score as they did when they were written. Never remake them."""

import json
import pickle
from datetime import date, datetime, timedelta
from typing import get_args

import pytest
from format_1.make import FOLDER, scores, untagged

import cart_core
from cart_core._model.routing import Routing
from cart_core._model.schema import OTHER, Kind
from cart_core._model.tree import CUT, IS_MISSING, ORDERED, RIGHT, SUBSET
from cart_core._table.values import encode_value

FILES = sorted([*FOLDER.glob("*.cart"), *FOLDER.glob("*.pickle")])


def recorded(path):
    return json.loads(path.with_suffix(".json").read_text(), object_hook=untagged)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_a_sample_scores_as_recorded(path):
    estimator = cart_core.load(path) if path.suffix == ".cart" else pickle.loads(path.read_bytes())
    record = recorded(path)
    assert scores(estimator, record["rows"]) == record["scores"]
    for tree in getattr(estimator, "estimators_", [estimator]):
        assert str(tree.rules()) and str(tree.summary())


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
