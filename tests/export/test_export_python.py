"""The Python export, held to the library on ordinary and on awkward values."""

import ast
import enum
import math
import subprocess
import sys
import uuid
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from types import SimpleNamespace

import export_cases
import numpy as np
import pandas as pd
import pytest
from export_cases import GROWN, case

from cart_core import CARTClassifier, CARTRegressor
from cart_core._table import encode_value
from cart_core.export import to_python
from cart_core.export._plan import make_plan

pytestmark = pytest.mark.quick


class Colour(enum.Enum):
    RED = "q"
    SEVEN = 7


AWKWARD = [
    *(None, math.nan, pd.NA, pd.NaT, np.ma.masked, np.float32("nan"), Decimal("NaN")),
    *(np.datetime64("NaT", "s"), np.timedelta64("NaT", "s"), math.inf, 10**400, -0.0),
    *(True, np.True_, 7, 7.0, 7.5, np.int8(7), np.float32(0.1), Decimal(7), Fraction(1, 3), 1j),
    *("q", "7", "", b"q", b"\xff", np.str_("q"), Colour.RED, Colour.SEVEN, uuid.UUID(int=1)),
    *(date(2027, 1, 2), datetime(2027, 1, 2), datetime(2027, 1, 1, 6), datetime(1969, 12, 31, 23)),
    *(datetime(2027, 1, 2, tzinfo=UTC), pd.Timestamp("2027-01-01 06:00", tz="Asia/Tokyo")),
    *(pd.Timestamp("1969-12-31 23:59:59.999998700"), pd.Timestamp("2027-01-01 06:00")),
    *(np.datetime64("2027-01"), np.datetime64("2027-01-02"), np.datetime64(-1_300, "ns")),
    *(timedelta(hours=12), pd.Timedelta(-1_300), np.timedelta64(1, "D"), np.timedelta64(7, "ns")),
    *([1], {"a": 1}, np.array([1, 2]), object()),
]


def exported(model):
    source = to_python(model)
    assert source.isascii()
    names = {}
    exec(source, names)
    return SimpleNamespace(**names)


@pytest.mark.parametrize("name", export_cases.NAMES + export_cases.FORESTS)
def test_the_module_gives_the_leaves_predictions_and_probabilities(name):
    probe = case(name)
    module = exported(probe.estimator)
    assert list(map(module.apply, probe.rows)) == probe.leaves.tolist()
    assert list(map(module.predict, probe.rows)) == probe.estimator.predict(probe.columns).tolist()
    if outputs := [output.tolist() for output in probe.probabilities]:
        expected = outputs[0] if len(outputs) == 1 else list(map(list, zip(*outputs, strict=True)))
        assert list(map(module.predict_proba, probe.rows)) == expected
    else:
        with pytest.raises(TypeError, match="regression"):
            module.predict_proba(probe.rows[0])


@pytest.mark.parametrize("name", ["binary", "time_levels"])
def test_every_value_is_read_or_refused_as_the_library_does(name):
    probe = case(name)
    module = exported(probe.estimator)
    for i, feature in enumerate(make_plan(probe.estimator.model_).inputs):
        for value in AWKWARD:
            row = {**probe.rows[0], feature.name: value}
            try:
                expected = encode_value(feature, value)
            except (TypeError, ValueError) as error:
                with pytest.raises(type(error), match=repr(feature.name)):
                    module.predict(row)
            else:
                np.testing.assert_equal(
                    module._encode_row(row)[i], expected, f"{feature} {value!r}"
                )


def test_a_surrogates_column_is_needed_only_when_it_is_asked():
    model = CARTClassifier(**GROWN).fit({"a": [1, 2, 3, 4], "b": [10, 20, 30, 40]}, [0, 0, 1, 1])
    module = exported(model)
    assert module.predict({"a": 4, "unrelated": object()}) == 1
    with pytest.raises(ValueError, match="lacks the column 'b'"):
        module.predict({"a": None})
    with pytest.raises(ValueError, match="lacks the column 'a'"):
        module.predict({"b": 40})


def test_a_row_may_be_a_list_an_array_or_a_series():
    model = CARTRegressor(**GROWN).fit(pd.DataFrame([[0, 1], [0, 2]], columns=[5, 6]), [3.0, 4.0])
    module = exported(model)
    for row in ([0, 2], np.array([0, 2]), pd.Series({6: 2, 5: 0}), {"6": 2}):
        assert module.predict(row) == 4.0
    with pytest.raises(ValueError, match="list of 2 values"):
        module.predict([2])


@pytest.mark.parametrize(
    "classes",
    [
        [False, True],
        [date(2027, 1, 1), date(2027, 1, 2)],
        [datetime(2027, 1, 1, tzinfo=UTC), datetime(2027, 1, 2, tzinfo=UTC)],
        ["OUTPUTS: Any = ()", "\\1\ud800"],
    ],
)
def test_classes_keep_their_type(classes):
    module = exported(CARTClassifier(**GROWN).fit({"x": [1, 2]}, np.array(classes, object)))
    found = [module.predict({"x": x}) for x in (1, 2)]
    assert found == classes
    assert type(found[0]) is type(classes[0])


def test_the_module_runs_without_site_packages(tmp_path):
    model = case("is_missing").estimator
    row = {"x": None, "g": "p"}
    (tmp_path / "tree.py").write_text(f"{to_python(model)}\nprint(predict({row}))\n")
    command = [sys.executable, "-I", "-S", "-W", "error", tmp_path / "tree.py"]
    assert int(subprocess.check_output(command)) == model.predict([row])[0]


def test_the_exporters_load_on_first_use():
    code = (
        "import sys, cart_core; assert 'cart_core.export' not in sys.modules; "
        "print(cart_core.export.to_python.__name__, 'onnx' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"to_python", b"False"]


def test_the_source_needs_no_syntax_newer_than_python_3_11():
    source = to_python(CARTRegressor(**GROWN).fit({"x": ["1.5", "?", "3"] * 9}, [0, 1, 2] * 9))
    module = ast.parse(source, feature_version=(3, 11))
    assert "read_text" in {node.name for node in module.body if isinstance(node, ast.FunctionDef)}
