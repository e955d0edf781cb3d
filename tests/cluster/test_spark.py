"""Scoring on a real local Spark, through Arrow batches and through the SQL export."""

import sys
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sql_engines
from export_cases import GROWN, case

import cart_core
from cart_core import CARTClassifier, CARTRegressor, ForestClassifier, NotFittedError

pytestmark = [pytest.mark.engine, pytest.mark.filterwarnings("ignore:PySpark does not yet fully")]
both_ways = pytest.mark.parametrize("method", ["arrow", "sql"])
SESSIONS = {"classic": sql_engines.Spark, "connect": sql_engines.SparkConnect}
#: For a test that turns on how the model and the frame reach the executors.
through_connect_too = pytest.mark.parametrize("spark", SESSIONS, indirect=True, scope="module")


@pytest.fixture(scope="module", params=["classic"])
def spark(request, tmp_path_factory):
    engine = SESSIONS[request.param](tmp_path_factory.mktemp("spark"))
    yield engine
    engine.close()


def frame_of(spark, table):
    spark.load(pa.table(table))
    return spark.session.table("data")


def scored(model, frame, **options):
    """The added columns, in the order of the column "id"."""
    rows = cart_core.spark.predict(model, frame, "id", **options).collect()
    return [list(row[1:]) for row in sorted(rows)]


def cities():
    random = np.random.default_rng(0)
    X = {"a": random.normal(size=200), "city": np.repeat(list("pqrst"), 40)}
    return X, np.where(X["a"] + 2 * np.isin(X["city"], ["p", "s"]) > 1, "yes", "no")


def local_rows(model, X):
    return np.c_[model.predict(X).astype(object), model.predict_proba(X)].tolist()


# The query itself is run on every case with the SQL export's tests.
@pytest.mark.parametrize(
    ("name", "method"),
    [
        (name, "arrow")
        for name in ("loss_matrix", "multioutput_classes", "unnamed", "root", "hostile")
    ]
    + [("unnamed", "sql"), ("root", "sql")],
)
def test_spark_gives_the_local_answer(spark, name, method):
    probe = case(name)
    frame = frame_of(spark, sql_engines.arrow_table(probe))
    expected = np.hstack([probe.predictions.astype(object), *probe.probabilities])
    assert scored(probe.estimator, frame, method=method) == expected.tolist()


@both_ways
def test_uneven_partitions_and_a_column_of_nulls(spark, method):
    X, y = cities()
    model = CARTClassifier(**GROWN).fit(X, y)
    X["city"][:10] = "z"
    # Five cities in seven partitions: each has its own levels, and some have no rows.
    frame = frame_of(spark, {"id": range(200), **X}).repartition(7, "city")
    assert scored(model, frame, method=method) == local_rows(model, X)
    assert scored(model, frame.where("id < 0"), method=method) == []
    for name, null in [("a", "CAST(NULL AS DOUBLE)"), ("city", "NULL")]:
        blank = frame.drop(name).selectExpr("*", f"{null} AS {name}").coalesce(1)
        assert scored(model, blank, method=method) == local_rows(model, X | {name: [None] * 200})


@both_ways
@through_connect_too
def test_the_columns_of_the_result(spark, method):
    X, y = cities()
    model = CARTClassifier().fit(X, (y == "yes").astype(np.uint8))
    frame = frame_of(spark, {"the.`tags`": [[i] for i in range(200)], **X})
    result = cart_core.spark.predict(model, frame, method=method)
    added = [("prediction", "bigint"), ("probability_0", "double"), ("probability_1", "double")]
    assert result.dtypes == frame.dtypes + added
    assert [row[:3] for row in result.collect()] == [tuple(row) for row in frame.collect()]
    bare = cart_core.spark.predict(model, frame, [], probabilities=False, method=method)
    assert [tuple(row) for row in bare.collect()] == [(p,) for p in model.predict(X).tolist()]
    assert [view.name for view in spark.session.catalog.listTables()] == ["data"]


@both_ways
@through_connect_too
def test_a_model_fitted_on_to_pandas_reads_the_same_timestamps(spark, method):
    frame = spark.session.sql("SELECT id, timestamp_seconds(3600 * id) AS seen FROM range(24)")
    sample = frame.toPandas()
    model = CARTRegressor(**GROWN).fit(sample[["seen"]], sample["id"])
    assert scored(model, frame, method=method) == [[float(i)] for i in range(24)]


@pytest.mark.parametrize(
    "classes",
    [("A", "a"), (date(2027, 1, 1), date(2027, 1, 2))],
)
def test_classes_keep_their_type(spark, classes):
    model = CARTClassifier(**GROWN).fit([[0], [1]], list(classes))
    found = scored(model, spark.session.range(2), probabilities=True)
    assert found == [[classes[0], 1.0, 0.0], [classes[1], 0.0, 1.0]]


@through_connect_too
def test_a_forest_is_unpacked_once_a_process(spark, tmp_path):
    log = tmp_path / "log"

    class Tracked(ForestClassifier):
        def __setstate__(self, state):
            super().__setstate__(state)
            with log.open("a") as file:
                file.write("received\n")

    X, y = cities()
    model = Tracked(7).fit(X, y)
    frame = frame_of(spark, {"id": range(200), **X}).repartition(3)
    assert scored(model, frame) == local_rows(model, X)
    assert log.read_text() == "received\n"


@through_connect_too
def test_braces_in_names_and_levels_stay_text_in_the_query(spark):
    X = {"{frame}": ["{frame}", "{0}", "}{"]}
    model = CARTRegressor(**GROWN, min_level_size=1, level_penalty=0).fit(X, [1.0, 2.0, 3.0])
    assert scored(model, frame_of(spark, {"id": range(3), **X}), method="sql") == [[1], [2], [3]]


def test_a_forest_goes_through_sql_too(spark):
    X, y = cities()
    model = ForestClassifier(3, max_depth=3).fit(X, y)
    found = scored(model, frame_of(spark, {"id": range(200), **X}), method="sql")
    assert [row[0] for row in found] == model.predict(X).tolist()
    assert np.allclose([row[1:] for row in found], model.predict_proba(X), rtol=0, atol=1e-12)


def test_mistakes_are_explained_before_any_work(spark):
    X, y = cities()
    model, frame, predict = CARTClassifier().fit(X, y), frame_of(spark, X), cart_core.spark.predict
    unnamed = CARTRegressor().fit([[0], [1]], [0, 1])
    for call, error, message in [
        (lambda: CARTClassifier().fit(frame, y), TypeError, r"X\.sample\(0.01\)\.toPandas"),
        (lambda: model.predict(frame), TypeError, r"cart_core\.spark\.predict"),
        (lambda: predict(CARTClassifier(), frame), NotFittedError, "fit"),
        (lambda: predict(model, pd.DataFrame(X)), TypeError, "must be a pyspark"),
        (lambda: predict(model, frame, method="udf"), ValueError, "'arrow' or 'sql'"),
        (lambda: predict(model, frame.drop("a")), ValueError, "lacks the column 'a'"),
        (lambda: predict(model, frame, "id"), ValueError, "keep names the column 'id'"),
        (lambda: predict(model, predict(model, frame)), ValueError, "two columns named"),
        (lambda: predict(unnamed, frame), ValueError, "1 unnamed columns"),
    ]:
        with pytest.raises(error, match=message):
            call()


@pytest.mark.quick
def test_the_extra_is_named_when_it_is_absent(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark.sql", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[spark\]"'):
        cart_core.spark.predict(CARTClassifier(), None)
