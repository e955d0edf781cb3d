"""A row that carries names is read by them or refused, and never in the light of its batch."""

import sqlite3
from collections import OrderedDict, namedtuple
from types import MappingProxyType

import numpy as np
import pandas as pd
import pytest

from cart_core import CARTClassifier, ForestClassifier
from cart_core.export import to_python

#: Swapping the columns would swap the classes 1 and 2.
VALUES = [(0, 0), (0, 1), (1, 0), (1, 1)]
Y = [0, 1, 2, 3]
GROWN = {"cp": None, "min_samples_leaf": 1}


def frame(*names):
    return pd.DataFrame(VALUES, columns=list(names))


def scorers(X):
    """Each way to score one row, with a model fitted on `X`."""
    tree = CARTClassifier(**GROWN).fit(X, Y)
    forest = ForestClassifier(n_estimators=2, bootstrap=False, max_features=None).fit(X, Y)
    for model in (tree, forest):
        module = {}
        exec(to_python(model), module)
        yield module["predict"]
        yield model.predict_one
        yield lambda row, model=model: model.predict([row, row])[1]
    yield lambda row: tree.explain(row).prediction


def assert_read(X, rows):
    for score in scorers(X):
        assert [score(row) for row in rows] == Y


def assert_refused(X, row, message):
    for score in scorers(X):
        with pytest.raises(ValueError, match=message):
            score(row)


def sqlite_rows(table, columns="*"):
    connection = sqlite3.connect(":memory:")
    table.to_sql("t", connection, index=False)
    connection.row_factory = sqlite3.Row
    rows = connection.execute(f"SELECT {columns} FROM t").fetchall()
    connection.close()
    return rows


class Keyed:
    """Like a dict but no Mapping, as some database drivers' rows are."""

    def __init__(self, values):
        self._values = values

    def keys(self):
        return self._values.keys()

    def __getitem__(self, key):
        return self._values[key]

    def __len__(self):
        return len(self._values)


def spark_rows(table):
    sql = pytest.importorskip("pyspark.sql")
    return [sql.Row(**row) for row in table.rename(columns=str).to_dict("records")]


MAKERS = {
    "sqlite3": sqlite_rows,
    "pandas": lambda table: [row for _, row in table.iterrows()],
    "dict": lambda table: table.to_dict("records"),
    "mapping": lambda table: list(map(MappingProxyType, table.to_dict("records"))),
    "keyed": lambda table: list(map(Keyed, table.to_dict("records"))),
    "record": lambda table: list(table.to_records(index=False)),
    "structured": lambda table: list(np.array(table.to_records(index=False))),
    "Spark": spark_rows,
}


@pytest.mark.parametrize("names", [("a", "b"), (2019, 2020), ("unit price", "keys"), ("_1", "_2")])
@pytest.mark.parametrize("maker", MAKERS)
def test_reordered_columns_are_read_by_name(maker, names):
    X, make = frame(*names), MAKERS[maker]
    assert_read(X, make(X.iloc[:, ::-1]))
    assert_read(X, make(X.iloc[:, ::-1].assign(id=7)))
    assert_refused(X, make(frame(names[0], "other"))[0], f"lacks the column '{names[1]}'")
    learnt = CARTClassifier(**GROWN).fit(make(X)[:2] + make(X.iloc[:, ::-1])[2:], Y)
    assert learnt.predict(X.iloc[:, ::-1]).tolist() == Y


@pytest.mark.parametrize("maker", sorted(set(MAKERS) - {"dict", "mapping"}))
def test_a_model_without_names_reads_by_position(maker):
    assert_read(VALUES, MAKERS[maker](frame("b", "a")))


def test_pandas_default_labels_are_positions():
    assert_read(frame("a", "b"), list(map(pd.Series, VALUES)))


def test_a_repeated_name_is_refused():
    X = frame("a", "b")
    for row in (sqlite_rows(X, "a, b, b AS a")[0], pd.Series([0, 1, 1], ["a", "b", "a"])):
        assert_refused(X, row, "Duplicate column name 'a'|two columns of one name")


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("lost", ["unit price", "class", "_id", 2019])
def test_a_named_tuple_that_lost_one_name_is_read_by_the_others(lost, index):
    X = frame(lost, "columns")
    assert_read(X, list(X.iloc[:, ::-1].itertuples(index=index)))


def test_a_named_tuple_whose_lost_names_are_needed_is_refused():
    X = frame("unit price", "net weight")
    row = next(X.iloc[:, ::-1].itertuples(index=False))
    assert_refused(X, row, "lacks the column")
    with pytest.raises(ValueError, match=r"not a Python identifier.*to_dict"):
        CARTClassifier(**GROWN).fit(X, Y).predict([row])
    assert_read(X, list(X.itertuples(index=False, name=None)))
    assert_refused(frame("a", "b"), next(frame("a", "b c").itertuples()), "lacks the column 'b'")
    spark_like = frame("_1", "_2")  # its tuples call the column _2 "_1"
    assert_refused(spark_like, next(spark_like.itertuples(index=False)), "lacks the column")


def test_a_record_keeps_its_nanosecond_timestamps():
    X = pd.DataFrame({"t": np.arange(4).astype("M8[D]").astype("M8[ns]"), "b": 0})
    assert_read(X, list(X.to_records(index=False)))


def test_a_batch_may_mix_holders():
    model = CARTClassifier(**GROWN).fit(frame("a", 7), Y)
    rows = [(0, 0), {7: 1, "a": 0}, OrderedDict({"7": 0, "a": 1}), np.ones(2)]
    for start in range(4):
        assert model.predict(rows[start:] + rows[:start]).tolist() == Y[start:] + Y[:start]
    model = CARTClassifier(**GROWN).fit(frame("a", "b"), Y)
    assert model.predict([[0, 1], namedtuple("Row", "b a")(1, 0)]).tolist() == [1, 1]


def test_training_rows_that_cannot_be_lined_up_are_refused():
    X = frame("unit price", "b")
    rows = [*X[:2].itertuples(index=False), *X.iloc[2:, ::-1].itertuples(index=False)]
    with pytest.raises(ValueError, match="different orders"):
        CARTClassifier().fit(rows, Y)


@pytest.mark.parametrize("model", [CARTClassifier(**GROWN), ForestClassifier(n_estimators=5)])
def test_a_misspelt_key_is_an_error_in_any_batch(model):
    model.fit({"age": [1, 2, 8, 9] * 5}, [0, 0, 1, 1] * 5)
    for position, rows in [(1, [{"age": 9}, {"Age": 1}]), (0, [{"Age": 1}, {"age": 9}]), (0, [{}])]:
        with pytest.raises(ValueError, match=f"Row {position} of X: .*lacks the column 'age'"):
            model.predict(rows)


def test_a_surrogates_column_is_needed_only_by_a_row_with_a_gap():
    a = [1, 2, 3, 4, 5, 6]
    model = CARTClassifier(**GROWN).fit({"a": a, "b": [10 * v for v in a]}, [0, 0, 0, 0, 1, 1])
    assert model.predict([{"a": 6}]).tolist() == [1]
    assert model.predict([{"a": 1}, {"a": None, "b": 60}]).tolist() == [0, 1]
    with pytest.raises(ValueError, match=r"Row 1 of X: .*lacks the column 'b'"):
        model.predict([{"a": 1, "b": 10}, {"a": None}])


def test_an_absent_key_is_a_gap_in_training():
    model = CARTClassifier(**GROWN).fit([{"a": 1}, {"a": 1}, {}, {}], [0, 0, 1, 1])
    assert model.predict([{"a": 1}, {"a": None}]).tolist() == [0, 1]


def test_dicts_for_a_model_without_names():
    model = CARTClassifier(**GROWN).fit(VALUES, Y)
    assert model.predict(frame("b", "a").to_dict("records")).tolist() == Y
    own = frame("x0", "x1").iloc[:, ::-1].to_dict("records")
    assert model.predict(own).tolist() == list(map(model.predict_one, own)) == Y
    with pytest.raises(ValueError, match="differ in their keys"):
        model.predict([{"a": 0, "b": 1}, {"b": 1, "a": 0}])
