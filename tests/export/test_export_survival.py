"""A survival model's relative risks and medians, in each format's real engine."""

import ctypes
import json
import math
import subprocess
from functools import cache

import numpy as np
import pyarrow as pa
import pytest
import sql_engines
from export_cases import need_module, need_program
from pytest import approx
from survival_cases import forest, patients, tree

from cart_core import CARTSurvival, export

X = patients(60, seed=1)[0]
ROWS = X.to_dict("records")
OUTSIDE = (sql_engines.DuckDB, sql_engines.PostgreSQL, sql_engines.MySQL, sql_engines.Spark)


@cache
def never_reached():
    """A format must give the column its type with no value to go by."""
    X, y = patients()
    return CARTSurvival(max_leaves=2).fit(X, y.assign(died=y["died"] * (y["days"] < 20)))


MODELS = (tree, never_reached, forest)


def check(make, risks, medians, unreached=math.inf):
    """`medians` is None if the export has none."""
    assert risks == approx(make().predict(X), rel=1e-14)
    times = [unreached if math.isinf(time) else time for time in make().predict_median(X)]
    assert medians == (None if make is forest else times)


@pytest.mark.parametrize(
    "kind", [sql_engines.SQLite, *(pytest.param(e, marks=pytest.mark.engine) for e in OUTSIDE)]
)
def test_sql(kind, tmp_path):
    engine = kind(tmp_path)
    try:
        engine.load(pa.table({"id": range(len(X)), "age": X["age"], "stage": list(X["stage"])}))
        for make in MODELS:
            names, rows = engine.run(export.to_sql(make(), dialect=engine.dialect, keep="id"))
            columns = dict(zip(names, map(list, zip(*sorted(rows), strict=True)), strict=True))
            check(make, columns["prediction"], columns.get("median"), None)
    finally:
        engine.close()


def test_python_and_json():
    for make in MODELS:
        module = {}
        exec(export.to_python(make()), module)
        medians = None if make is forest else list(map(module["predict_median"], ROWS))
        check(make, list(map(module["predict"], ROWS)), medians)
    with pytest.raises(TypeError, match="single survival tree"):
        module["predict_median"](ROWS[0])
    nodes = json.loads(export.to_json(tree()))["trees"][0]["nodes"]
    leaves = [nodes[leaf] for leaf in tree().apply(X)]
    check(tree, [leaf["value"][0] for leaf in leaves], [leaf["median"] for leaf in leaves], None)


@pytest.mark.engine
@pytest.mark.parametrize("make", MODELS)
def test_c(make, tmp_path):
    (tmp_path / "tree.c").write_text(export.to_c(make()))
    flags = ["-std=c99", "-Wall", "-Werror", "-pedantic", "-shared", "-fPIC"]
    subprocess.run([need_program("gcc"), *flags, "tree.c", "-o", "so"], cwd=tmp_path, check=True)
    library = ctypes.CDLL(str(tmp_path / "so"))

    def call(name, *arguments):
        function = getattr(library, name)
        function.restype = ctypes.c_double
        return function(*arguments)

    rows = [
        (ctypes.c_double * 2)(row["age"], call("cart_text_level", 1, row["stage"].encode()))
        for row in ROWS
    ]
    medians = [call("cart_median", row) for row in rows] if make is not forest else None
    check(make, [call("cart_predict", row) for row in rows], medians)


@pytest.mark.engine
@pytest.mark.parametrize("make", MODELS)
def test_onnx(make):
    need_module("onnx")
    proto = export.to_onnx(make())
    runner = need_module("onnxruntime").InferenceSession(proto.SerializeToString())
    inputs = {"age": X["age"].to_numpy(float), "stage": np.array(X["stage"], object)}
    results = runner.run(None, {each.name: inputs[each.name] for each in runner.get_inputs()})
    columns = {each.name: a.tolist() for each, a in zip(runner.get_outputs(), results, strict=True)}
    check(make, columns["prediction"], columns.get("median"))


@pytest.mark.engine
def test_pmml():
    need_program("java")
    consumer = need_module("pypmml").Model
    try:
        for make in MODELS:
            found = list(map(consumer.fromString(export.to_pmml(make())).predict, ROWS))
            medians = [row["median"] for row in found] if "median" in found[0] else None
            if medians:  # pypmml gives a missing number as NaN
                medians = [None if time is None or math.isnan(time) else time for time in medians]
            check(make, [row["prediction"] for row in found], medians, None)
    finally:
        consumer.close()
