"""The ONNX export, checked by onnx and run in onnxruntime."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from export_cases import FORESTS, NAMES, case, need_module
from made_models import chain
from portable_rows import CORNERS, any_case, expected_predictions, holding, portable

from cart_core._model.tree import LEFT
from cart_core.export import to_onnx

pytestmark = pytest.mark.engine
GAP = "<missing>"


@pytest.fixture(autouse=True)
def needs_onnx():
    need_module("onnx")


def started(proto):
    onnx, onnxruntime = need_module("onnx"), need_module("onnxruntime")
    onnx.checker.check_model(proto, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(proto.SerializeToString(), options)


def feeds(runner, probed):
    if not probed.estimator.model_.schema.named:
        return {"X": probed.encoded}
    arrays = {}
    for declared in runner.get_inputs():
        as_text = declared.type == "tensor(string)"
        column = probed.columns[declared.name if declared.name in probed.columns else ""]
        values = [portable(value, as_text) for value in column]
        if as_text:
            values = [GAP if value is None else value for value in values]
        arrays[declared.name] = np.array(values, object if as_text else float)
    return arrays


@pytest.mark.parametrize("name", NAMES + CORNERS + FORESTS)
def test_onnxruntime_reaches_the_same_leaves_and_results(name):
    probed = any_case(name)
    runner = started(to_onnx(probed.estimator, missing=GAP))
    arrays = feeds(runner, probed)
    *results, leaves = runner.run(None, arrays)
    assert leaves.tolist() == probed.leaves.tolist()
    expected = expected_predictions(probed) + [block.tolist() for block in probed.probabilities]
    assert [result.tolist() for result in results] == expected
    for n_rows in (0, 1):
        few = {key: array[:n_rows] for key, array in arrays.items()}
        assert runner.run(None, few)[-1].tolist() == leaves[:n_rows].tolist()


def test_outputs_are_named_and_the_classes_are_recorded():
    proto = to_onnx(case("multiclass").estimator)
    assert [output.name for output in proto.graph.output] == ["prediction", "probabilities", "leaf"]
    metadata = {entry.key: json.loads(entry.value) for entry in proto.metadata_props}
    assert metadata["classes"] == [["high", "low", "mid"]]
    proto = to_onnx(case("multioutput_classes").estimator)
    assert [output.name for output in proto.graph.output][1:3] == [
        "prediction_far",
        "probabilities_band",
    ]


def test_the_gaps_of_python_are_gaps_by_default():
    estimator = case("is_missing").estimator
    columns = {"x": np.full(5, 7.0), "g": np.array(["p", "new", None, np.nan, pd.NA], object)}
    (leaves,) = started(to_onnx(estimator)).run(["leaf"], columns)
    assert leaves.tolist() == estimator.apply(columns).tolist()
    assert len(set(leaves)) == 2


def test_a_marker_for_gaps_must_be_text_and_no_level():
    with pytest.raises(ValueError, match=r"has the category 'None'.*missing="):
        to_onnx(case("hostile").estimator)
    for missing in ([], [None]):
        with pytest.raises(ValueError, match="missing must be"):
            to_onnx(case("root").estimator, missing=missing)


def test_the_size_is_linear():
    small, large = (to_onnx(holding(chain(n, LEFT))).ByteSize() for n in (200, 2000))
    assert large < 11 * small


def test_a_model_beyond_the_size_of_a_file_is_refused(monkeypatch):
    monkeypatch.setattr("cart_core.export._onnx.graph._MAX_BYTES", 5_000)
    with pytest.raises(ValueError, match=r"2 GB.*fewer trees"):
        to_onnx(case("forest_classes").estimator)


def test_without_onnx_the_error_names_the_extra():
    code = (
        "import sys; sys.modules['onnx'] = None; import cart_core, cart_core.export as export; "
        "export.to_onnx(cart_core.CARTRegressor(cp=None).fit([[0], [1]], [0, 1]))"
    )
    child = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install ".[onnx]"' in child.stderr.splitlines()[-1]
