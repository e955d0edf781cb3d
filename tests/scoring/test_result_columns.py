"""Every destination names a result's columns alike, by one rule for clashes."""

import csv
import sqlite3
from xml.etree import ElementTree

import pytest

from cart_core import CARTClassifier
from cart_core._scoring.result_columns import Naming, check_kept, result_columns
from cart_core.cli import main
from cart_core.export import to_onnx, to_pmml, to_sql

CASELESS = Naming(str.lower)
SHORT = Naming(allows=lambda name: len(name) <= 20)
X = {"x": [0, 1]}


@pytest.mark.parametrize(
    ("outputs", "classes", "naming", "predictions", "probabilities"),
    [
        (["y"], [], Naming(), [""], []),
        (["y"], [["a", "A"]], Naming(), [""], ["a", "A"]),
        (["y"], [["a", "A"]], CASELESS, [""], ["0", "1"]),
        (["y" * 30], [["a", "b"]], SHORT, [""], ["a", "b"]),
        (["u", "v"], [["a"], ["b", "c" * 9]], SHORT, ["_u", "_v"], ["u_a", "v_0", "v_1"]),
        (["u", "v" * 9], [["a"], ["b"]], SHORT, ["_0", "_1"], ["0_a", "1_b"]),
        (["u", "U"], [], CASELESS, ["_0", "_1"], []),
        (["a", "a_b"], [["b_c"], ["c"]], Naming(), ["_0", "_1"], ["0_b_c", "1_c"]),
    ],
)
def test_positions_stand_for_labels_only_where_they_must(
    outputs, classes, naming, predictions, probabilities
):
    expected = [f"prediction{end}" for end in predictions]
    expected += [f"probability_{end}" for end in probabilities]
    assert [column.name for column in result_columns(outputs, classes, naming)] == expected


def test_a_column_knows_its_output_and_its_class():
    assert [column[1:] for column in result_columns(["u", "v"], [["a"], ["b", "c"]])] == [
        ("prediction", 0, 0),
        ("prediction", 1, 0),
        ("probability", 0, 0),
        ("probability", 1, 0),
        ("probability", 1, 1),
    ]


def test_a_kept_column_is_never_hidden():
    check_kept(["Prediction"], ["prediction"])
    for kept in (["Prediction"], ["id", "ID"]):
        with pytest.raises(ValueError, match=f"two columns named '{kept[-1]}'"):
            check_kept(kept, ["prediction"], CASELESS)


def sql_names(model, _):
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE data (x REAL)")
    names = [column[0] for column in database.execute(to_sql(model)).description]
    database.close()
    return names


def pmml_names(model, _):
    fields = ElementTree.fromstring(to_pmml(model)).iterfind(".//{*}OutputField")
    return [field.get("name") for field in fields if field.get("name") != "leaf"]


def command_line_names(model, folder):
    pytest.importorskip("pyarrow")
    saved, data, result = (folder / name for name in ("model.cart", "in.csv", "out.csv"))
    model.save(saved)
    data.write_text("x\n0\n1\n")
    main(["predict", str(saved), str(data), "-o", str(result)])
    return next(csv.reader(result.read_text().splitlines()))


@pytest.mark.parametrize("names_in", [sql_names, pmml_names, command_line_names])
@pytest.mark.parametrize(
    ("y", "predictions", "probabilities"),
    [
        ({"y": ["no", "yes"]}, [""], ["no", "yes"]),
        ({"u": [1, 2], "v": ["a", "b"]}, ["_u", "_v"], ["u_1", "u_2", "v_a", "v_b"]),
        ({"a": ["b_c", "d"], "a_b": ["c", "d"]}, ["_0", "_1"], ["0_b_c", "0_d", "1_c", "1_d"]),
    ],
)
def test_destinations_agree(names_in, y, predictions, probabilities, tmp_path):
    expected = [f"prediction{end}" for end in predictions]
    expected += [f"probability_{end}" for end in probabilities]
    assert names_in(CARTClassifier(cp=None).fit(X, y), tmp_path) == expected


def test_onnx_and_the_rules_table_name_each_output_alike():
    pytest.importorskip("onnx")
    model = CARTClassifier(cp=None).fit(X, {"u": [1, 2], "v": ["a", "b"]})
    predictions = ["prediction_u", "prediction_v"]
    names = [output.name for output in to_onnx(model).graph.output]
    assert names == [*predictions, "probabilities_u", "probabilities_v", "leaf"]
    assert [name for name in model.rules().table() if "prediction" in name] == predictions
