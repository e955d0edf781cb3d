"""Small inputs of the kinds that break other tree libraries."""

import datetime
import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import cart_core
from cart_core import CARTClassifier, CARTRegressor
from cart_core.datasets import load_titanic

pytestmark = pytest.mark.quick

FULL = {"cp": None, "min_samples_leaf": 1}
STEP = [0, 0, 1, 1]
NAN = np.nan

both = pytest.mark.parametrize("estimator_class", [CARTClassifier, CARTRegressor])


def grown(X, y, estimator_class=CARTClassifier, sample_weight=None, **parameters):
    return estimator_class(**FULL, **parameters).fit(X, y, sample_weight)


def thirty(values):
    return [value for value in values for _ in range(30)]


def noisy_table(n_rows=200, gaps=0.0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 3))
    X[:, 1] += X[:, 0]
    y = (X[:, 0] + X[:, 2] + rng.normal(size=n_rows) > 0).astype(int)
    return np.where(rng.random(X.shape) < gaps, NAN, X), y


@both
@pytest.mark.parametrize(
    "x",
    [
        pytest.param(np.arange(1, 5) * 1e-9, id="tiny gaps"),
        pytest.param(np.arange(1, 5) * 5e-324, id="subnormal"),
        pytest.param(20270103 + np.arange(4), id="large integers"),
        pytest.param(1_800_000_000 + 10 * np.arange(4), id="epoch seconds"),
        pytest.param([1, 1, np.nextafter(1, 2), np.nextafter(1, 2)], id="adjacent doubles"),
        pytest.param([1e308, 1e308, 1.7e308, 1.7e308], id="huge doubles"),
        pytest.param([1, 2, np.inf, np.inf], id="infinity"),
        pytest.param([-np.inf, -np.inf, 1, 2], id="minus infinity"),
    ],
)
def test_neighbours_are_separated_by_a_finite_cut_that_prints_exactly(estimator_class, x):
    tree = grown({"x": x}, STEP, estimator_class)
    assert tree.predict({"x": x}).tolist() == STEP
    cut = float(re.search(r"x < (\S+)", str(tree.rules())).group(1))
    assert np.isfinite(cut)
    assert [value >= cut for value in x] == STEP


@pytest.mark.parametrize(
    "x", [[0.001, 0.002, 0.003, 0.004], [1_800_000_000 + step for step in (0, 10, 20, 30)]]
)
def test_a_printed_cut_is_the_one_that_predict_uses(x):
    tree = grown({"x": x}, STEP)
    cut = float(re.search(r"x < (\S+)", str(tree.rules(nested=True))).group(1))
    assert tree.predict({"x": [np.nextafter(cut, 0), cut]}).tolist() == [0, 1]


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pl.Series])
def test_integers_that_are_one_float_are_never_merged_silently(container):
    with pytest.raises(ValueError, match="serial"):
        grown({"serial": container([2**53, 2**53 + 1])}, [0, 1])


def test_beside_the_cut():
    assert grown([[1], [2]], [0, 1]).predict([[2], [1.99999999]]).tolist() == [1, 0]


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
@pytest.mark.parametrize(("unit", "offset"), [(1e-9, 0), (1, 1e9), (1e300, 0), (1e-300, 0)])
def test_the_unit_and_offset_of_y_do_not_matter(criterion, unit, offset):
    X, y = [[1], [2], [3], [4]], np.array(STEP) * unit + offset
    assert grown(X, y, CARTRegressor, criterion=criterion).predict(X).tolist() == y.tolist()

    X, _ = noisy_table()
    y = np.round(4 * X[:, 0] * X[:, 2])
    plain, moved = (CARTRegressor(criterion=criterion).fit(X, z) for z in (y, y * unit + offset))
    np.testing.assert_array_equal(moved.apply(X), plain.apply(X))


@pytest.mark.parametrize("parameters", [FULL, {}])
@pytest.mark.parametrize(
    ("estimator_class", "value"), [(CARTRegressor, 0.1), (CARTClassifier, "a")]
)
def test_a_constant_target_gives_one_leaf(estimator_class, value, parameters):
    X, _ = noisy_table(1000)
    tree = estimator_class(**parameters).fit(X, [value] * 1000)
    assert tree.get_n_leaves() == 1
    assert tree.predict(X[:1]).tolist() == [value]
    assert np.isfinite([*tree.cp_table_.values()]).all()
    assert np.isfinite(tree.feature_importances_).all()


@pytest.mark.parametrize("scale", [1, 3, 1e-280, 1e280, 1e308])
def test_extreme_weights(scale):
    X, y, weights = [[0], [1], [2], [3]], [0, 1, 5, 9], np.array([1, 1, 1e-17, 1e-17])
    tree, plain = (grown(X, y, CARTRegressor, w) for w in (weights * scale, weights))
    assert tree.feature_importances_.tolist() == [1]
    np.testing.assert_allclose(tree.predict(X), plain.predict(X))
    found = np.array([node.weight for node in tree.nodes_])
    # Weights whose sums could overflow keep only their proportions.
    unit = scale if scale < 1e308 else found[0] / 2
    assert 0 < unit < np.inf
    np.testing.assert_allclose(found / unit, [node.weight for node in plain.nodes_])


@both
def test_whole_weights_are_repeated_rows(estimator_class):
    X, y = noisy_table()
    counts = np.random.default_rng(1).integers(4, size=len(y))
    weighted = grown(X, y, estimator_class, counts)
    repeated = grown(X.repeat(counts, axis=0), y.repeat(counts), estimator_class)
    np.testing.assert_array_equal(weighted.apply(X), repeated.apply(X))
    np.testing.assert_allclose(weighted.predict(X), repeated.predict(X))


def test_identical_columns_give_one_tree_every_time():
    X, y = noisy_table()
    assert len({str(CARTClassifier().fit(X[:, [0, 0]], y).rules()) for _ in range(30)}) == 1


@both
def test_xor_is_learnt_though_the_first_split_gains_nothing(estimator_class):
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert estimator_class().fit(thirty(X), thirty(y)).predict(X).tolist() == y


def test_a_rare_class_is_not_pruned_away():
    tree = CARTClassifier().fit([[0]] * 200 + [[1]] * 200, [0] * 320 + [1] * 80)
    np.testing.assert_allclose(tree.predict_proba([[0], [1]])[:, 1], [0, 0.4], atol=0.002)


def test_cross_validation_charges_losses_the_right_way_round():
    X, y = np.arange(1, 41)[:, None], ["a"] * 30 + ["b"] * 10
    tree = grown(X, y, loss_matrix=[[0, 1], [2, 0]], cv=40, prune_by="error")
    assert tree.cp_table_["cv_error"][0] == pytest.approx(1)


def test_text_is_split_into_sets():
    tree = grown({"g": thirty("pqrs")}, thirty([0, 1, 0, 1]), max_depth=1)
    assert tree.predict({"g": list("pqrs")}).tolist() == [0, 1, 0, 1]


def test_a_new_level_takes_the_heavier_side():
    tree = grown({"g": thirty("pppq")}, thirty([1, 1, 1, 5]), CARTRegressor)
    assert tree.predict({"g": ["q", "new"]}).tolist() == [5, 1]


def test_categories_are_matched_by_label():
    tree = grown(pd.DataFrame({"g": pd.Categorical(thirty("pqr"))}), thirty([0, 1, 2]))
    for X in (
        pd.DataFrame({"g": pd.Categorical(list("pqr"), list("rzqp"))}),
        pl.DataFrame({"g": pl.Series(list("pqr"), dtype=pl.Enum(list("qrp")))}),
        {"g": list("pqr")},
    ):
        assert tree.predict(X).tolist() == [0, 1, 2]


def test_integer_levels_match_their_floats():
    tree = grown({"g": thirty([1, 2, 3, 3, 3])}, thirty("abccc"), categorical_features=["g"])
    assert tree.predict({"g": np.array([1.0, 2.0, NAN])}).tolist() == list("abc")


def test_many_levels_and_three_classes():
    rows = np.arange(4200)
    X = {"g": (rows % 42).astype(str)}
    tree = grown(X, rows % 3)
    assert (tree.score(X, rows % 3), tree.get_n_leaves()) == (1, 3)


def test_identifier_columns_do_not_take_over():
    X, y = load_titanic()
    tickets = np.random.default_rng(0).integers(700, size=len(y))
    identifiers = {"name": [f"person {i}" for i in range(len(y))], "ticket": tickets.astype(str)}
    rules = CARTClassifier().fit({**identifiers, **X}, y).rules()
    assert {rule.conditions[0].feature for rule in rules} == {"sex"}
    assert "name" not in {test.feature for rule in rules for test in rule.conditions}


def test_missing_can_be_the_signal():
    X = {"x": [7, 7, NAN, NAN]}
    tree = grown(X, STEP)
    assert tree.predict(X).tolist() == STEP
    assert "x is missing" in str(tree.rules()[1])


def test_a_surrogate_stands_in():
    a = np.arange(1, 7)
    tree = grown({"a": a, "b": 10 * a}, [0, 0, 0, 0, 1, 1])
    assert tree.predict({"a": [NAN, 6], "b": [60, NAN]}).tolist() == [1, 1]


def test_a_row_with_gaps_has_one_route():
    X, y = noisy_table(gaps=0.3)
    tree = CARTClassifier(cp=None).fit(X, y)
    leaves, rules = tree.apply(X), {rule.node: rule for rule in tree.rules()}
    paths = tree.decision_path(X)
    assert paths.indices[paths.indptr[1:] - 1].tolist() == leaves.tolist()
    assert tree.predict(X).tolist() == [rules[leaf].prediction for leaf in leaves]
    assert [tree.apply([row.tolist()])[0] for row in X] == leaves.tolist()
    assert all(rule.rows == np.sum(leaves == leaf) for leaf, rule in rules.items())


def test_nullable_types_and_sparse_gaps_work_as_nan_does():
    dense, y = np.array([[1], [2], [8], [9], [NAN], [NAN]]), [0, 0, 1, 1, 2, 2]
    dense.flags.writeable = False
    expected = str(grown(dense, y).rules())
    for X in (
        pd.DataFrame({"x0": pd.array([1, 2, 8, 9, None, None], "Int64")}),
        pl.DataFrame({"x0": [1, 2, 8, 9, None, None]}),
        [{"x0": value} for value in (1, 2, 8, 9, pd.NA, None)],
        sparse.csr_array(dense),
    ):
        tree = grown(X, y)
        assert str(tree.rules()) == expected
        assert tree.predict(X).tolist() == y


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("present", [1.5, "p", True, datetime.date(2020, 1, 1)], ids=str)
def test_an_all_null_column_is_missing_whatever_its_type(frame, present):
    tree = grown({"x": thirty([present, present, None])}, thirty([0, 0, 1]))
    assert tree.predict(frame({"x": [None, None]})).tolist() == [1, 1]


def test_columns_are_matched_by_name():
    X, y = noisy_table()
    table = pd.DataFrame({"a": X[:, 0], "b": X[:, 2]})
    tree = grown(table, y)
    assert tree.predict(table.assign(id="k")[["id", "b", "a"]]).tolist() == y.tolist()
    with pytest.raises(ValueError, match="'b'"):
        tree.predict(table[["a"]])


@pytest.mark.parametrize(
    ("column", "wrong"),
    [([1, 2, 3, 4], "tall"), ([datetime.date(2020, 1, day) for day in (1, 2, 3, 4)], 12345)],
)
def test_the_wrong_type_at_predict_names_the_column_and_the_value(column, wrong):
    with pytest.raises((ValueError, TypeError), match=f"(?s)(?=.*'height')(?=.*{wrong})"):
        grown({"height": column}, STEP).predict({"height": [wrong]})


@pytest.mark.parametrize("zone", [None, "UTC", "Asia/Tokyo"])
def test_timestamps_give_one_result_in_any_unit_and_library(zone):
    times = pd.Series(pd.date_range("2021-03-01", periods=4, freq="2D", tz=zone))
    objects = [time.to_pydatetime() for time in times]
    in_polars = pl.from_pandas(times)
    tables = [
        {"t": objects},
        *(pd.DataFrame({"t": times.dt.as_unit(unit)}) for unit in ("s", "ms", "us", "ns")),
        *(pl.DataFrame({"t": in_polars.dt.cast_time_unit(unit)}) for unit in ("ms", "us", "ns")),
    ]
    trees = [grown(X, STEP) for X in tables]
    assert all(tree.predict(X).tolist() == STEP for tree in trees for X in tables)
    (text,) = {str(tree.rules()) for tree in trees}
    assert "2021-03-04" in text


def test_dates_give_one_result_in_any_library():
    days = [datetime.date(2021, 3, day) for day in (1, 3, 5, 7)]
    tables = [frame({"day": days}) for frame in (dict, pd.DataFrame, pl.DataFrame)]
    tables.append({"day": np.array(days, "M8[D]")})
    trees = [grown(X, STEP) for X in tables]
    assert all(tree.predict(X).tolist() == STEP for tree in trees for X in tables)
    (text,) = {str(tree.rules()) for tree in trees}
    assert "day < 2021-03-04" in text


def test_a_deep_tree_needs_no_recursion(tmp_path):
    X, y = np.arange(5000)[:, None], np.arange(5000) % 2
    tree = grown(X, y)
    assert (tree.get_n_leaves(), tree.get_depth()) == (5000, 4999)
    tree.save(tmp_path / "deep.cart")
    for twin in (tree, cart_core.load(tmp_path / "deep.cart"), pickle.loads(pickle.dumps(tree))):
        np.testing.assert_array_equal(twin.predict(X), y)
    assert str(tree.rules()).count("THEN") == 5000
    assert str(tree.rules(nested=True)).count("THEN") == 4999
    assert len(str(tree.summary()).splitlines()) >= 9999
    assert tree.decision_path(X[[0, -1]]).nnz == 5002


def test_hostile_names_stay_text(tmp_path):
    texts = ["it's", 'a "b"', "back\\slash", "*/ --", "</script>", "$x$", "=1+1", "a\nb", "中文"]
    name = " ".join(texts)
    grown({name: thirty(texts)}, thirty(texts)).save(tmp_path / "tree.cart")
    tree = cart_core.load(tmp_path / "tree.cart")
    assert tree.feature_names_in_.tolist() == [name]
    assert tree.predict({name: texts}).tolist() == texts
    assert all(len(str(rule).splitlines()) == 1 for rule in tree.rules())
