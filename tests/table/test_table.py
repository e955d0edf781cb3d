"""Every kind of table is read, learnt and encoded alike."""

from datetime import date
from decimal import Decimal

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from cart_core._model.schema import OTHER, Feature
from cart_core._table import encode, encode_value, is_missing, learn, read, read_vector
from cart_core._table.encoded import Columns

pytestmark = pytest.mark.quick

NAN = np.nan
COLUMNS = {
    "x": [0.5, None, np.inf, -2.0],
    "n": [1, 20270103, None, 4],
    "b": [True, False, None, True],
    "g": ["q", "p", None, "q"],
    "d": [date(1970, 1, 2), None, date(1969, 12, 31), date(1970, 1, 1)],
    "m": [Decimal("0.1"), Decimal("2.5"), None, Decimal("3.0")],
}
ENCODED = [
    [0.5, 1, 1, 2, 864e8, 0.1],
    [NAN, 20270103, 0, 1, NAN, 2.5],
    [np.inf, NAN, NAN, NAN, -864e8, NAN],
    [-2, 4, 1, 2, 0, 3],
]
CONTAINERS = {
    "dict": dict,
    "records": lambda c: [
        {k: v for k, v in row.items() if v is not None or i == 0}
        for i, row in enumerate(pa.table(c).to_pylist())
    ],
    "pandas": pd.DataFrame,
    "pandas nullable": np.errstate(invalid="ignore")(lambda c: pd.DataFrame(c).convert_dtypes()),
    "pandas objects": lambda c: pd.DataFrame(c, dtype=object),
    "pandas arrow": lambda c: pa.table(c).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "polars categorical": lambda c: pl.DataFrame(c).cast({pl.String: pl.Categorical}),
    "arrow": pa.table,
    "arrow batch": pa.record_batch,
    "arrow chunks": lambda c: pa.concat_tables([pa.table(c)[:1], pa.table(c)[1:]]),
    "narwhals": lambda c: nw.from_native(pl.DataFrame(c)),
}


def dense(encoded):
    return np.column_stack(encoded.arrays) if isinstance(encoded, Columns) else encoded


def fit(X, **options):
    schema, encoded = learn(read(X), **{"min_level_size": 1, **options})
    return schema, dense(encoded)


def apply(schema, X):
    return dense(encode(read(X), schema, range(len(schema.features)), owner="Tree"))


@pytest.mark.parametrize("repeats", [1, 30, 600])
@pytest.mark.parametrize("container", CONTAINERS)
def test_all_containers_agree(container, repeats):
    X = CONTAINERS[container]({name: values * repeats for name, values in COLUMNS.items()})
    schema, encoded = fit(X)
    assert schema == fit(COLUMNS)[0]
    assert [f.kind for f in schema.features][1:5] == ["number", "boolean", "category", "date"]
    assert_array_equal(encoded, ENCODED * repeats)
    assert_array_equal(apply(schema, X), encoded)
    assert_array_equal(fit(X, rows=np.array([0, 1, 3]))[1], encoded[[0, 1, 3]])


def test_single_values_agree_with_columns():
    features = fit(COLUMNS)[0].features
    assert_array_equal(
        [[encode_value(f, v) for v in COLUMNS[f.name]] for f in features], np.transpose(ENCODED)
    )
    for gap in (None, NAN, pd.NA, pd.NaT, np.datetime64("NaT", "s"), np.float32("nan")):
        assert all(np.isnan(encode_value(feature, gap)) for feature in features)


def test_floats_are_not_copied():
    X = np.random.default_rng(0).normal(size=(500, 3))
    for array in (X, X.astype(np.float32), X.T, X[::2]):
        schema, encoded = fit(array)
        assert encoded is array
        assert apply(schema, array) is array
    frame = pd.DataFrame({"x": X[:, 0], "g": "a"})
    assert np.shares_memory(learn(read(frame))[1].arrays[0], frame["x"].to_numpy())


def unaligned(X):
    copy = np.zeros(X.nbytes + 1, np.uint8)[1:].view(X.dtype).reshape(X.shape)
    copy[:] = X
    return copy


@pytest.mark.parametrize(
    "convert",
    [
        *(lambda X, t=t: X.astype(t) for t in (">f8", ">i4", "f2", "u1", "i8", "O")),
        unaligned,
        np.ndarray.tolist,
        list,
        np.ma.array,
        pd.DataFrame,
        pl.DataFrame,
        lambda X: X.view(np.matrix),
        lambda X: np.rec.fromarrays(X.T),
        lambda X: pd.DataFrame(X[:, ::-1])[[2, 1, 0]],
    ],
)
@pytest.mark.parametrize("n_rows", [1, 80])
def test_numbers_in_any_layout_reach_the_core_aligned(convert, n_rows):
    X = np.arange(3.0 * n_rows).reshape(-1, 3)
    schema, learnt = learn(read(convert(X)))
    for encoded in (learnt, encode(read(convert(X)), schema, [0, 1, 2], owner="Tree")):
        assert_array_equal(dense(encoded), X)
        for array in encoded.arrays if isinstance(encoded, Columns) else [encoded]:
            assert type(array) is np.ndarray and array.flags.aligned
            assert array.dtype in (np.float32, np.float64)


def test_masked_cells_are_missing():
    for cells in ([[1], [2]], [["a"], ["b"]], np.array([[1], [2]], "M8[us]")):
        assert_array_equal(fit(np.ma.array(cells, mask=[[0], [1]]))[1], [[1], [NAN]])


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"])
def test_sparse_is_compressed_by_column_then_by_row(layout):
    X = np.array([[0, 2, NAN], [3, 0, 0]])
    table = sparse.coo_array(X).asformat(layout)
    schema, by_column = learn(read(table))
    by_row = encode(read(table), schema, [0], owner="Tree")
    assert_array_equal(sparse.csc_array(by_column[:3], by_column.shape).toarray(), X)
    assert_array_equal(sparse.csr_array(by_row[:3], by_row.shape).toarray(), X)
    assert learn(read(table), rows=np.array([1]))[1].data.tolist() == [3]


def test_sparse_repeats_are_summed_in_a_copy():
    X = sparse.csc_array(([1.0, 2, 4], [1, 0, 1], [0, 3]), (2, 1))
    assert learn(read(X))[1].data.tolist() == [2, 5]
    assert X.data.tolist() == [1, 2, 4]


@pytest.mark.parametrize("container", CONTAINERS)
def test_rare_and_new_levels_are_other(container):
    make = CONTAINERS[container]
    schema, encoded = fit(make({"g": ["p"] * 3000 + ["rare", None]}), min_level_size=5)
    assert schema.features[0].levels == ("p",)
    assert_array_equal(encoded[-3:, 0], [1, OTHER, NAN])
    assert_array_equal(apply(schema, make({"g": ["new", None, "p"]}))[:, 0], [OTHER, NAN, 1])


def test_ordered_categoricals_keep_all_their_levels_in_order():
    levels, values = ["low", "mid", "high"], ["high", None, "low"]
    frame = pd.DataFrame({"g": pd.Categorical(values, levels, ordered=True)})
    enum = pl.DataFrame({"g": pl.Series(values, dtype=pl.Enum(levels))})
    for X in (frame, enum, pa.Table.from_pandas(frame)):
        schema, encoded = fit(X, min_level_size=5)
        assert schema.features == (Feature("g", "ordered", tuple(levels)),)
        assert_array_equal(encoded[:, 0], [3, NAN, 1])
        assert_array_equal(apply(schema, {"g": pd.Categorical(values)}), encoded)


@pytest.mark.parametrize("repeats", [1, 40])
def test_look_alike_levels_are_one(repeats):
    schema, _ = fit({"g": [np.int64(1), 1.0, 2.0, 3]}, categorical_features=["g"])
    assert [(type(v), v) for v in schema.features[0].levels] == [(int, 1), (int, 2), (int, 3)]
    values = [1.0, 2.0, NAN, 7.0] * repeats
    for column in (values, np.array(values), pd.array(values, "Int64"), pd.Categorical(values)):
        assert_array_equal(apply(schema, {"g": column})[:, 0], [1, 2, NAN, OTHER] * repeats)


def test_intervals_are_known_by_their_text():
    schema, encoded = fit({"g": pd.cut([1, 7], [0, 5, 10])})
    assert schema.features[0].levels == ("(0, 5]", "(5, 10]")
    assert_array_equal(encoded[:, 0], [1, 2])


def test_a_listed_mixed_column_can_score_its_own_rows():
    X = {"g": ["a"] * 5 + [1, 2, 2]}
    schema, encoded = fit(X, categorical_features=[0], min_level_size=5)
    assert_array_equal(apply(schema, X), encoded)


def test_columns_match_by_name_and_only_used_ones_are_read():
    schema, _ = fit({"a": [1], "b": [2], "c": [3]})
    encoded = encode(read({"id": [{}], "c": [7], "a": ["text"]}), schema, [2], owner="Tree")
    assert encoded.arrays == [None, None, [7]]
    with pytest.raises(ValueError, match="lacks the column 'b'"):
        apply(schema, {"a": [1], "c": [3]})
    with pytest.raises(ValueError, match="X has 2 features, but Tree is expecting 3 features as"):
        apply(schema, np.ones((1, 2)))


@pytest.mark.parametrize("n_rows", [0, 1, 3000])
@pytest.mark.parametrize(
    "dtype",
    [pl.Null, pl.Int64, pl.Float32, pl.Boolean, pl.String, pl.Date, pl.Categorical, pl.Enum(["z"])],
)
def test_an_all_null_column_of_any_type_is_missing(dtype, n_rows):
    frame = pl.DataFrame({name: pl.Series([None] * n_rows, dtype=dtype) for name in COLUMNS})
    for X in (frame, frame.to_arrow(), frame.to_pandas()):
        assert_array_equal(apply(fit(COLUMNS)[0], X), np.full((n_rows, len(COLUMNS)), NAN))


@pytest.mark.parametrize("repeats", [1, 100])
@pytest.mark.parametrize("container", [dict, pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(("name", "value"), [("x", "1.5 kg"), ("d", 17), ("g", 3.5), ("b", "yes")])
def test_the_wrong_type_names_the_column_and_value(container, name, value, repeats):
    schema, _ = fit({name: COLUMNS[name]})
    with pytest.raises(ValueError, match=f"Column '{name}'.*{value}"):
        apply(schema, container({name: [value] * repeats}))


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        (np.ones(3), ValueError, "Reshape your data"),
        ([1, 2], ValueError, "Reshape your data"),
        (pd.Series([1]), ValueError, "Reshape your data"),
        (np.ones((2, 1), complex), ValueError, "Complex data not supported"),
        (np.ones((0, 3)), ValueError, r"0 sample\(s\)"),
        (np.ones((3, 0)), ValueError, r"0 feature\(s\) \(shape=\(3, 0\)\) while a minimum of 1"),
        (np.array([[1.0], [{}]]), TypeError, "argument must be .* string.* number"),
        ([[1, 2], [3]], ValueError, "Row 1 has 1 values"),
        ({"a": [1], "b": [1, 2]}, ValueError, "'b' has 2 rows"),
        ({"a": 1}, ValueError, r"\[row\]"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), ValueError, "Duplicate column name 'a'"),
        ({"a": [1, "x"]}, ValueError, r"'a' mixes.*'x'.*categorical_features"),
        ({"a": [2**53, 2**53 + 1]}, ValueError, "'a'.*cannot tell apart"),
        (np.array([[2**53], [2**53 + 1]]), ValueError, "'x0'.*cannot tell apart"),
        (sparse.csr_array([[2**53], [2**53 + 1]]), ValueError, "'x0'.*cannot tell apart"),
        (pl.DataFrame({"a": [2**53, None, 2**53 + 1]}), ValueError, "cannot tell apart"),
        ({"a": [Decimal(1), Decimal("1.00000000000000000001")]}, ValueError, "cannot tell apart"),
        ({"a": [10**400]}, ValueError, "'a'.*too large"),
        (sparse.csr_array(([1.0], [5], [0, 1]), (1, 2)), ValueError, "malformed"),
        (pl.LazyFrame({"a": [1]}), TypeError, r"X\.collect\(\)"),
        (type("Array", (), {"__module__": "dask.array"})(), TypeError, r"X\.compute\(\)"),
        (np.broadcast_to(0.0, (2**31, 1)), ValueError, "the limit is"),
        (np.broadcast_to(0.0, (1, 10**7 + 1)), ValueError, "the limit is"),
        ("data.csv", TypeError, "not str"),
    ],
)
def test_bad_tables_are_explained(X, error, message):
    with pytest.raises(error, match=message):
        fit(X)


@pytest.mark.parametrize("listed", ["a", ["z"], [1], [True, False], 0])
def test_bad_categorical_features_are_explained(listed):
    with pytest.raises(ValueError, match="categorical_features"):
        fit({"a": [1]}, categorical_features=listed)


@pytest.mark.parametrize(
    ("values", "expected", "kind", "names"),
    [
        (["a", "b"], ["a", "b"], "U", None),
        ([1, "b"], [1, "b"], "O", None),
        (pd.Series([1, 2], dtype="Int64", name="y"), [1, 2], "i", ("y",)),
        (pd.Series([True, False], dtype="boolean"), [True, False], "b", None),
        (pd.Series([5, 3], dtype="category"), [5, 3], "i", None),
        (pl.Series("y", ["b", "a"], pl.Enum(["a", "b"])), ["b", "a"], "O", ("y",)),
        (pa.array(["a", "b"] * 50), ["a", "b"] * 50, "O", None),
        (pl.DataFrame({"u": [1], "v": ["a"]}), [[1, "a"]], "O", ("u", "v")),
    ],
)
def test_vectors_keep_their_labels(values, expected, kind, names):
    array, found_names = read_vector(values, "y")
    assert (array.tolist(), array.dtype.kind, found_names) == (expected, kind, names)


@pytest.mark.parametrize(
    "values",
    [
        ["a", NAN],
        [1, pd.NA],
        pd.Series(["a", None], dtype="category"),
        pl.Series([True, None]),
        np.ma.array([1, 2], mask=[0, 1]),
    ],
)
def test_gaps_in_vectors_are_found(values):
    assert is_missing(read_vector(values, "y")[0]).tolist() == [False, True]
