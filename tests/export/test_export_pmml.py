"""The PMML export, run in pypmml."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from export_cases import (
    FORESTS,
    GROWN,
    HOSTILE,
    LOOK_ALIKES,
    NAMES,
    case,
    need_module,
    need_program,
)
from made_models import chain
from portable_rows import CORNERS, any_case, expected_predictions, holding, portable

from cart_core import CARTClassifier
from cart_core._model.tree import LEFT, RIGHT
from cart_core.export import to_pmml

pytestmark = pytest.mark.engine


@pytest.fixture(scope="module")
def consumer():
    need_program("java")
    pypmml = need_module("pypmml")
    yield pypmml.Model.fromString
    pypmml.Model.close()


def typed(value, data_type):
    return value if isinstance(value, bool) else portable(value, as_text=data_type == "string")


def parsed(estimator):
    return ElementTree.fromstring(to_pmml(estimator).encode())


def scored(consumer, probed, document=None):
    """Each output field's values, by name."""
    loaded = consumer(document or to_pmml(probed.estimator))
    fields = [(field.name, field.dataType) for field in loaded.inputFields]
    outputs = loaded.outputNames
    found = []
    for row in probed.rows:
        values = [typed(row.get(key, row.get("")), data_type) for key, data_type in fields]
        # A list is quicker than a dict, but pypmml takes an empty one for no row.
        found.append(loaded.predict(values or [None]))
    return dict(zip(outputs, map(list, zip(*found, strict=True)), strict=True))


@pytest.mark.parametrize("name", [name for name in FORESTS if "two" not in name])
def test_pypmml_averages_a_forest(consumer, name):
    probed = case(name)
    columns = scored(consumer, probed)
    means = probed.predictions
    if probed.probabilities:
        assert [columns.pop("prediction")] == expected_predictions(probed)
        means = np.hstack(probed.probabilities)
    np.testing.assert_allclose(list(columns.values()), means.T, rtol=0, atol=1e-12)


def test_pypmml_reaches_the_same_leaf_in_every_tree(consumer):
    """It tells no segment's leaf, so each tree's leaves score a digit of the total instead."""
    probed, base = case("forest_values"), 100
    root = parsed(probed.estimator)
    for digit, segment in enumerate(root.iterfind(".//{*}Segment")):
        for node in segment.iterfind(".//{*}Node[@score]"):
            node.set("score", str(int(node.get("id")) * base**digit))
    document = ElementTree.tostring(root, "unicode").replace("ns0:", "").replace(":ns0", "")
    n_trees = probed.leaves.shape[1]
    totals = np.rint(np.multiply(scored(consumer, probed, document)["prediction"], n_trees))
    assert probed.leaves.max() < base
    assert totals.tolist() == (probed.leaves @ base ** np.arange(n_trees)).tolist()


def test_a_forest_of_several_outputs_is_refused():
    with pytest.raises(ValueError, match=r"one output.*a forest for each"):
        to_pmml(case("forest_two_values").estimator)


@pytest.mark.parametrize("name", NAMES + CORNERS)
def test_pypmml_reaches_the_same_leaves_and_results(consumer, name):
    probed = any_case(name)
    columns = scored(consumer, probed)
    leaves = columns.pop("leaf_" if "leaf_" in columns else "leaf")
    assert list(map(int, leaves)) == probed.leaves.tolist()
    shares = [column for block in probed.probabilities for column in block.T.tolist()]
    assert list(columns.values()) == expected_predictions(probed) + shares


@pytest.mark.parametrize(("low", "high"), [(False, True), (1, 2), (0.1, 0.2)])
def test_nan_and_an_absent_field_are_gaps(consumer, low, high):
    estimator = CARTClassifier(**GROWN).fit({"x": [low, high, None]}, ["no", "yes", "gap"])
    loaded = consumer(to_pmml(estimator))
    rows = [{"x": low}, {"x": high}, {"x": float("nan")}, {"x": None}, {}]
    assert [loaded.predict(row)["prediction"] for row in rows] == ["no", "yes", *["gap"] * 3]
    frame = pd.DataFrame({"x": [low, high, None]})
    assert loaded.predict(frame)["prediction"].tolist() == ["no", "yes", "gap"]


def test_names_and_levels_stay_text():
    root = parsed(case("hostile").estimator)
    assert {field.get("name") for field in root.iterfind(".//{*}DataField")} > set(HOSTILE)
    levels = {cell.text or "" for cell in root.iterfind(".//{*}input")}
    assert levels == {*HOSTILE, *LOOK_ALIKES}


def test_a_character_that_xml_lacks_is_refused():
    with pytest.raises(ValueError, match=r"XML cannot hold.*bell"):
        to_pmml(CARTClassifier(**GROWN).fit({"bell\a": [0, 1]}, [0, 1]))


@pytest.mark.parametrize("side", [LEFT, RIGHT])
def test_nesting_is_bounded_and_the_size_is_linear(side):
    small, large = (holding(chain(n, side)) for n in (200, 2000))
    assert len(to_pmml(large)) < 11 * len(to_pmml(small))
    layer, depth = [parsed(large)], 0
    while layer:
        layer, depth = [child for element in layer for child in element], depth + 1
    assert depth < 50


def test_an_ordinary_tree_keeps_its_shape():
    estimator = case("binary").estimator
    for element, node in zip(
        parsed(estimator).iterfind(".//{*}Node"), estimator.nodes_, strict=True
    ):
        children = [int(child.get("id")) for child in element.iterfind("{*}Node")]
        assert children == ([] if node.is_leaf else [node.left, node.right])
