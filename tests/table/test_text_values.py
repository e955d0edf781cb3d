"""What the library makes of text that holds numbers or dates, and of labels that nearly match."""

import io
import warnings
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from cart_core import CARTClassifier, CARTRegressor, ForestClassifier, LevelsWarning
from cart_core._table import encode, encode_value, learn, read, warn_of_pooled_columns

pytestmark = pytest.mark.filterwarnings("error")

NAN = np.nan
CONTAINERS = (dict, pd.DataFrame, pl.DataFrame, pa.table)
Y = [0] * 100 + [1] * 100


def learned(X, **options):
    schema, encoded = learn(read(X), **options)
    return schema.features[0], encoded.arrays[0]


@pytest.mark.parametrize("estimator", [CARTClassifier(), ForestClassifier(5)])
@pytest.mark.parametrize("read_csv", [pd.read_csv, pl.read_csv])
@pytest.mark.parametrize("mark", [" ", "?"])
def test_one_mark_does_not_lose_a_column_of_decimals(mark, read_csv, estimator):
    lines = [f"1,{mark if i == 3 else i * 1.25}" for i in range(200)]
    X = read_csv(io.BytesIO("\n".join(["one,total", *lines]).encode()))
    assert estimator.fit(X, Y).score(X, Y) > 0.98
    for totals in ([2.5, 240.0], ["2.5", " 240"]):
        assert estimator.predict({"total": totals}).tolist() == [0, 1]


@pytest.mark.parametrize("repeats", [1, 1100])
@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(
    ("texts", "kind", "values"),
    [
        (["1.5", "-2e3", None], "number", [1.5, -2000, None]),
        (["130", "?", "95"], "number", [130, None, 95]),
        ([" 130", " 95"], "number", [130, 95]),
        (["1,428", "12", "1,000,000.5"], "number", [1428, 12, 1_000_000.5]),
        (["0.5", "#DIV/0!", "inf"], "number", [0.5, None, np.inf]),
        (["True", "?", "false"], "boolean", [True, None, False]),
        (["2024-02-29", " 1969-12-31", ""], "date", [date(2024, 2, 29), date(1969, 12, 31), None]),
        (["31/01/24", "01/02/99"], "date", [date(2024, 1, 31), date(1999, 2, 1)]),
        (["2024-01-01 10:30"], "datetime", [datetime(2024, 1, 1, 10, 30)]),
        (["2024-01-01T10:30+01:00"], "datetime", [datetime(2024, 1, 1, 9, 30, tzinfo=UTC)]),
    ],
)
def test_text_is_read_as_the_values_that_it_spells(texts, kind, values, container, repeats):
    X = container({"x": texts * repeats})
    schema, encoded = learn(read(X))
    expected = learned({"x": values * repeats})[1]
    assert schema.features[0].kind == kind
    assert_array_equal(encoded.arrays[0], expected)
    assert_array_equal(encode(read(X), schema, [0], owner="Tree").arrays[0], expected)


def test_numbers_and_their_text_may_share_a_column():
    """As pandas gives for a long file, whose parts it types one by one."""
    assert_array_equal(learned({"x": [1.5, "2.5", " ", 4, None]})[1], [1.5, 2.5, NAN, 4, NAN])


@pytest.mark.parametrize(
    "texts",
    [
        ["90210", "10001"],
        ["007", "12", "?"],
        ["-1", "0", "1"],
        ["12345678901234567", "?"],
        ["038.9", "250.1"],
        ["1.1", "1.10"],
        ["true", "false"],
        ["1.5", "2.5", "other"],
        ["1,5", "2,25"],
        ["1_000.5", "\u0663.5"],
        ["01/02/2020", "03/04/2020"],
        ["15/03/55", "15/03/98"],
        ["2024-01-01", "2024-01-01T10:00Z"],
        ["2024-01-01", "2024-02-30"],
        ["?", "-"],
    ],
)
def test_text_that_is_in_doubt_stays_labels(texts):
    feature, _ = learned({"x": texts * 5})
    assert (feature.kind, feature.levels) == ("category", tuple(sorted(texts)))


@pytest.mark.parametrize("repeats", [5, 1100])
def test_a_column_declared_categorical_stays_labels(repeats):
    texts = ["1.5", "2.5"] * repeats
    declared = pd.Categorical(texts), pl.Series(texts, dtype=pl.Categorical)
    for column in (*declared, pa.array(texts).dictionary_encode()):
        assert learned({"x": column}, rows=np.arange(10))[0].levels == ("1.5", "2.5")
    assert learned({"x": texts}, categorical_features=["x"])[0].levels == ("1.5", "2.5")


def test_a_row_of_no_weight_does_not_decide_the_kind():
    X = pa.table({"x": ["total", *["1.5", "2.5"] * 50]})
    assert learned(X, rows=np.arange(1, 101))[0].kind == "number"


@pytest.mark.parametrize(
    ("fitted", "text"),
    [([1.5], "1,428"), ([1.5], "many"), ([date(2024, 1, 1)], "01/02/2024"), ([True], "yes")],
)
def test_text_that_the_column_cannot_read_is_refused(fitted, text):
    with pytest.raises(ValueError, match=f"Column 'x'.*{text}"):
        encode_value(learned({"x": fitted})[0], text)


def test_levels_that_are_numbers_are_found_in_text():
    feature, _ = learned({"x": [1, 2**60 + 1] * 5}, categorical_features=["x"])
    found = [encode_value(feature, text) for text in (" 1", str(2**60 + 1), "1.0", "7", "?")]
    assert_array_equal(found, [1, 2, 1, 0, NAN])


@pytest.mark.parametrize("estimator", [CARTClassifier(), ForestClassifier(3)])
@pytest.mark.parametrize(
    ("spell", "cause"),
    [
        ("{:05}".format, "'00000' could be codes"),
        (lambda i: f"{i}.5" if i != 7 else "unknown", "'unknown' is no plain number"),
        ("${}.50".format, r"'\$0.50'.*convert it to numbers"),
        (lambda i: f"{i % 12 + 1}/{i // 20 + 1}/2024", "could be the month"),
        (lambda i: f"15/{i % 12 + 1}/{40 + i % 59}", "century"),
        ("Name {}".format, r"100% pooled\.$"),
    ],
)
def test_a_column_that_pooling_loses_gets_one_warning(spell, cause, estimator):
    X = {"fine": ["a", "b"] * 100, "lost": list(map(spell, range(200)))}
    with pytest.warns(LevelsWarning, match=f"'lost'.*{cause}") as caught:
        estimator.fit(X, Y)
    (warning,) = caught
    assert warning.filename == __file__
    assert "'lost'" in str(warning.message) and "'fine'" not in str(warning.message)


def test_counts_decide_whether_a_column_is_lost():
    table = read({"g": list("abcd")})
    warn_of_pooled_columns(table, learn(table, counts=np.full(4, 100.0))[0])
    schema, _ = learn(table)
    with pytest.warns(LevelsWarning, match="'g'"):
        warn_of_pooled_columns(table, schema)


def by_level(levels, **parameters):
    tree = CARTRegressor(cp=None, level_penalty=0, **parameters)
    return tree.fit({"x": levels * 5}, list(map(float, range(len(levels)))) * 5)


@pytest.mark.parametrize("repeats", [1, 600])
@pytest.mark.parametrize("container", CONTAINERS)
def test_a_label_matches_exactly_and_else_without_its_spaces(container, repeats):
    model = by_level(["a", "a ", " b", "b ", "c d", "e   "])
    probes = {"a": 0, "a ": 1, " a": 0, "b": 2, "b ": 3, "  b ": 2, " c d ": 4, "e": 5, " e": 5}
    X = container({"x": list(probes) * repeats})
    assert model.predict(X).tolist() == list(probes.values()) * repeats
    assert [model.predict_one([text]) for text in probes] == list(probes.values())
    for other in ("\ta", "c  d", "A", " "):
        assert encode_value(model.model_.schema.features[0], other) == 0


@pytest.mark.parametrize("gap_at_fit", [False, True])
def test_an_interval_is_one_level_whether_its_ends_are_whole_or_floats(gap_at_fit):
    bands = pd.DataFrame({"x": pd.cut([10, 70, 200] * 10 + [NAN], [0, 50, 100, 500])})
    rows = bands.to_dict("records")
    assert str(rows[1]["x"]) == "(50.0, 100.0]"
    y = [1.0, 2.0, 4.0] * 10
    model = CARTRegressor(cp=None).fit(rows[:30] if gap_at_fit else bands[:30], y)
    assert list(map(model.predict_one, rows[:30])) == y
    for X in (bands, rows, bands.astype(object), {"x": [str(row["x"]) for row in rows]}):
        assert model.predict(X)[:30].tolist() == y


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("estimator", [CARTClassifier(), ForestClassifier(3)])
def test_a_batch_of_mostly_new_levels_gets_one_warning(estimator, container):
    estimator.fit({"sex": ["male"] * 100 + ["female"] * 100, "idle": ["a"] * 200}, Y)
    X = container({"sex": ["male"] * 30 + ["F"] * 70 + [None] * 100, "idle": ["b"] * 200})
    for score in (estimator.predict, estimator.predict_proba):
        with pytest.warns(LevelsWarning, match="'sex': 70 of 100, such as 'F'") as caught:
            score(X)
        (warning,) = caught
        assert warning.filename == __file__ and "idle" not in str(warning.message)
    estimator.predict(container({"sex": ["male", "F"] * 50}))
    estimator.predict(container({"sex": ["F"]}))


def test_new_numbered_levels_get_the_warning():
    model = by_level([1, 2], categorical_features=["x"])
    with pytest.warns(LevelsWarning, match="'x': 100 of 100, such as 7"):
        model.predict({"x": np.full(100, 7)})


def test_a_batch_as_rare_as_the_training_rows_gets_no_warning():
    X = {"x": ["common"] * 60 + [f"rare {i}" for i in range(140)]}
    model = CARTClassifier().fit(X, [0] * 60 + [1] * 140)
    assert model.get_n_leaves() == 2
    with warnings.catch_warnings(action="error"):
        model.predict(X)
    with pytest.warns(LevelsWarning):
        model.predict({"x": ["new"] * 200})
