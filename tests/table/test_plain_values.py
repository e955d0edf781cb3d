"""The compiled readers of text and of Python values agree with reading value by value."""

import json
from collections import OrderedDict, deque, namedtuple
from decimal import Decimal
from math import inf, nan

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from cart_core import CARTClassifier, CARTRegressor
from cart_core._core._codes import count_codes
from cart_core._table import encode, encode_value, learn, read
from cart_core._table.sources.python import any_column


def awkward_texts():
    """Of every length around the 16 bytes of a key, and differing in one place alone."""
    texts = ["", "\0", "\0\0", "\0a", "a\0", "é", "āā", "\1\1\1\1", "\1\1", "ā", "😀", "日本語" * 3]
    for n in range(1, 42):
        texts += ["a" * n, *("a" * i + "b" + "a" * (n - i - 1) for i in range(n))]
    random = np.random.default_rng(0)
    return ["a", *random.choice(np.array([*texts, *[None] * 50], object), 6000).tolist()]


def in_chunks(values, dtype):
    whole = pa.array(["x"] * 3 + values, dtype)
    return pa.chunked_array([whole[3:10], whole[10:10], pa.array(values[7:], dtype)])


TEXT_COLUMNS = {
    "list": list,
    "strided array": lambda values: np.array(values, object).repeat(2)[::2],
    "pandas": lambda values: pd.Series(values, dtype="string[pyarrow]"),
    "polars": lambda values: pl.concat(
        [pl.Series(["x", *values[:99]])[1:], pl.Series(values[99:])]
    ),
    "polars categories": lambda values: pl.Series(values, dtype=pl.Categorical),
    "string": lambda values: in_chunks(values, pa.string()),
    "large_string": lambda values: in_chunks(values, pa.large_string()),
    "string_view": lambda values: in_chunks(values, pa.string_view()),
    "one array": lambda values: pa.array(["x", *values])[1:],
}


@pytest.mark.parametrize("form", TEXT_COLUMNS)
@pytest.mark.parametrize("values", [awkward_texts(), ["", None] * 1100], ids=["awkward", "empty"])
def test_coded_text_is_the_text(form, values):
    column = any_column(TEXT_COLUMNS[form](values))
    coded = column.plain() if hasattr(column, "plain") else column
    assert coded.objects().values == values
    assert len(set(coded.labels)) == len(coded.labels)


POOLS = {
    "floats": [0.5, -0.0, inf, nan, None, np.float64(1e300)],
    "whole": [0, -7, 2**53 - 1, None],
    "large": [1, 2**53, 2**70],
    "both": [1, 2.5, True, None],
    "flags": [True, False, None, nan],
    "gaps": [None, nan],
    "text": ["a", " b", "b", "\ud800", None, nan],
    "digits": ["1.5", "NA", "2", 3.0],
    "exact": [0.5, Decimal("1.25")],
}
Row = namedtuple("Row", POOLS)


def shuffled(row, random):
    return {name: row[name] for name in random.permutation(list(row)).tolist()}


CONTAINERS = {
    "dicts": lambda rows, _: rows,
    "dicts in any order": lambda rows, random: rows[:1] + [shuffled(r, random) for r in rows[1:]],
    "dicts with keys of their own": lambda rows, _: [
        dict(zip(json.loads(json.dumps(list(row))), row.values(), strict=True)) for row in rows
    ],
    "ordered dicts": lambda rows, _: list(map(OrderedDict, rows)),
    "named tuples": lambda rows, _: deque(Row(**row) for row in rows),
    "lists": lambda rows, _: [list(row.values()) for row in rows],
    "array": lambda rows, _: np.array([list(row.values()) for row in rows], object),
    "dict of tuples": lambda rows, _: {name: tuple(row[name] for row in rows) for name in POOLS},
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_each_value_its_own_encoding(container):
    random = np.random.default_rng(1)
    rows = [{k: pool[random.integers(len(pool))] for k, pool in POOLS.items()} for _ in range(300)]
    X = CONTAINERS[container](rows, random)
    schema, learned = learn(read(X))
    kinds = ["number"] * 4 + ["boolean", "number", "category", "number", "number"]
    assert [feature.kind for feature in schema.features] == kinds
    assert schema.features[6].levels == (" b", "a", "b", "\ud800")
    for used in range(len(POOLS)), (1, 6):
        scored = encode(read(X, schema), schema, used, owner="Model")
        for i in used:
            expected = [encode_value(schema.features[i], Row(**row)[i]) for row in rows]
            assert_array_equal(learned.arrays[i], expected)
            assert_array_equal(scored.arrays[i], expected)


def test_a_late_row_may_bring_a_key_or_lack_one():
    rows = [{"a": 1.0, "b": 2.0} for _ in range(99)] + [{"a": 3.0, "c": 4.0}]
    schema, encoded = learn(read(rows))
    assert schema.names == ("a", "b", "c")
    assert_array_equal(np.array(encoded.arrays)[:, -2:], [[1, 3], [2, nan], [nan, 4]])
    model = CARTRegressor(cp=None).fit({"a": [0] * 40, "b": [1, 2] * 20}, [0, 1] * 20)
    with pytest.raises(ValueError, match="Row 99 of X: The row lacks the column 'b'"):
        model.predict(rows)


@pytest.mark.parametrize(
    "names",
    [
        ("ab", "bb", "b"),
        ("a" + "x" * 16, "b" + "x" * 16, "x" * 16),
        ("āā", "\1\1\1\1", "\0\1\1\1\1"),
    ],
)
def test_dicts_with_their_own_keys_are_read_by_name_in_any_order(names):
    random = np.random.default_rng(0)
    values = random.normal(size=(200, 3))
    rows = [
        json.loads(json.dumps({names[i]: row[i] for i in random.permutation(3)})) for row in values
    ]
    schema, _ = learn(read(dict(zip(names, values.T, strict=True))))
    for used in (0, 1, 2), (1,):
        scored = encode(read(rows, schema), schema, used, owner="Model")
        for i in used:
            assert_array_equal(scored.arrays[i], values[:, i])


def test_an_error_shows_a_number_as_it_was_given():
    model = CARTRegressor(cp=None).fit({"a": ["x", "y"] * 20}, [0, 1] * 20)
    values = [7, 2.5] * 50
    for X in {"a": values}, [{"a": value} for value in values]:
        with pytest.raises(ValueError, match=r"has the value 7 \(int\)"):
            model.predict(X)


def test_a_key_that_empties_the_list_is_an_error():
    class Key(str):
        __hash__ = str.__hash__

        def __eq__(self, other):
            rows.clear()
            return True

    model = CARTRegressor(cp=None).fit({"a": [1, 2] * 20}, [0, 1] * 20)
    rows = [{"a": 1.0}] * 50 + [{Key("a"): 1.0}] + [{"a": 1.0}] * 50
    with pytest.raises(RuntimeError, match="changed size"):
        model.predict(rows)


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8", ">i4", "u1"])
@pytest.mark.parametrize("n_codes", [3, 15, 16, 40])
def test_codes_of_any_width_are_counted(dtype, n_codes):
    codes = np.random.default_rng(2).integers(-1, 50, 1003)
    expected = np.bincount(codes + 1)[1 : n_codes + 1]
    assert_array_equal(count_codes(codes.astype(dtype), n_codes), expected)


@pytest.mark.parametrize("edge", [2**24 - 1, 2**24 + 1, -(2**24), -(2**24) - 1, 2**32 + 5])
def test_integers_are_narrowed_only_where_that_is_exact(edge):
    values = np.array([edge, *range(99)])
    assert learn(read({"a": values}))[1].arrays[0].tolist() == values.tolist()


def test_a_category_that_no_row_has_is_no_class():
    y = pd.Series(pd.Categorical(["c", "a"] * 50, ["c", "b", "a"]), name="kind")
    X = np.array([[0.0], [1.0]] * 50)
    model = CARTClassifier(cp=None).fit(X, y)
    assert model.classes_.tolist() == ["a", "c"]
    assert model.predict(X).tolist() == y.tolist()
