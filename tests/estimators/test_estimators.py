"""What the estimators do with targets and weights, and what a fitted one offers."""

import copy
import datetime
import doctest
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import KFold
from sklearn.utils.class_weight import compute_sample_weight

import cart_core
from cart_core import CARTClassifier, CARTRegressor, NotFittedError

pytestmark = pytest.mark.quick

rng = np.random.default_rng(0)
X = rng.normal(size=(240, 3))
values = X[:, 0] + X[:, 1] ** 2 + 0.3 * rng.normal(size=240)
labels = np.digitize(values, [0, 2])
weights = rng.uniform(0.5, 2, size=240)
FOUR_ROWS = [[1], [2], [3], [4]]
FULL = {"cp": None, "min_samples_leaf": 1}

both = pytest.mark.parametrize(
    ("estimator_class", "y"), [(CARTClassifier, labels), (CARTRegressor, values)], ids=["c", "r"]
)


@pytest.mark.parametrize("estimator_class", [CARTClassifier, CARTRegressor])
def test_docstrings_cover_every_parameter_and_their_examples_run(estimator_class):
    text, name = estimator_class.__doc__, estimator_class.__name__
    assert [p for p in estimator_class().get_params() if f"{p} : " not in text] == []
    example = doctest.DocTestParser().get_doctest(text, {name: estimator_class}, name, None, 0)
    assert tuple(doctest.DocTestRunner().run(example)) == (0, len(example.examples))


@pytest.mark.parametrize(
    "y",
    [
        ["b", "b", "a", "a"],
        [True, True, False, False],
        [7, 7, -2, -2],
        [2.0, 2.0, 1.0, 1.0],
        np.array([2**63 + 1, 2**63 + 1, 2**63, 2**63], np.uint64),
        np.array([5, 5, 3, 3], object),
        [datetime.date(2021, 1, 1)] * 2 + [datetime.date(2020, 1, 1)] * 2,
        pd.Series(pd.Categorical(["b", "b", "a", "a"], ["z", "b", "a"], ordered=True)),
        pd.Series([2, 2, 1, 1], dtype="Int64"),
        pd.Series([True, True, False, False], dtype="boolean"),
        pl.Series(["b", "b", "a", "a"]),
        pd.cut(pd.Series([4, 3, 2, 1]), 2),
    ],
    ids=lambda y: f"{type(y).__name__}-{type(y[0]).__name__}",
)
def test_labels_come_back_as_given_and_classes_are_sorted(y):
    tree = pickle.loads(pickle.dumps(CARTClassifier(**FULL).fit(FOUR_ROWS, y)))
    assert tree.predict(FOUR_ROWS).tolist() == list(y)
    assert tree.classes_.tolist() == [y[2], y[0]]
    assert tree.predict_proba([[1]]).tolist() == [[0, 1]]
    assert tree.score(FOUR_ROWS, y) == 1


@pytest.mark.parametrize(
    "y",
    [
        [Decimal("1.5"), Decimal("1.5"), Decimal(4), Decimal(4)],
        pa.array([1.5, 1.5, 4, 4]),
        pd.DataFrame({"price": [1.5, 1.5, 4, 4]}),
        np.array([4, 4, 1.5, 1.5], ">f4")[::-1],
    ],
    ids=lambda y: type(y).__name__,
)
def test_a_regression_target_may_come_in_any_container(y):
    assert CARTRegressor(**FULL).fit(FOUR_ROWS, y).predict(FOUR_ROWS).tolist() == [1.5, 1.5, 4, 4]


@pytest.mark.parametrize(
    ("estimator_class", "y", "message"),
    [
        (CARTClassifier, ["a", None, np.nan, "b"], "missing .* in 2 rows"),
        (CARTClassifier, pd.array([1, 2, None, 1]), "missing .* in 1 row "),
        (CARTClassifier, [0.5, 1, 2, 3], "continuous. y holds 0.5"),
        (CARTClassifier, np.array([0.5, 1, 2, 3], object), "continuous"),
        (CARTClassifier, ["a", 1, "a", 1], "int and str"),
        (CARTRegressor, [[1, np.nan], [np.nan, np.nan], [1, 1], [1, 1]], "missing .* in 2 rows"),
        (CARTRegressor, [1, 2, 3, np.inf], "infinity .* in 1 row"),
        (CARTRegressor, [1, 2, 3, 10**400], "too large"),
        (CARTRegressor, list("abcd"), "'a', which is not a number"),
        (CARTRegressor, np.arange(4).astype("m8[s]"), "not a number"),
        (CARTRegressor, [1, 2, 3], "X has 4 rows but y has 3"),
        (CARTRegressor, np.empty((4, 0)), "shape"),
    ],
)
def test_a_bad_target_is_refused(estimator_class, y, message):
    with pytest.raises(ValueError, match=message):
        estimator_class().fit(FOUR_ROWS, y)


def test_too_many_classes_are_refused():
    with pytest.raises(ValueError, match="10,001 classes, and the limit is 10,000"):
        CARTClassifier().fit(np.zeros((10_001, 1)), np.arange(10_001))


@pytest.mark.parametrize(
    ("y", "message"), [([1, -1, 2, 3], "negative in 1 row"), ([0, 0, 0, 5], "positive sum")]
)
def test_poisson_needs_counts(y, message):
    with pytest.raises(ValueError, match=message):
        CARTRegressor(criterion="poisson").fit(FOUR_ROWS, y, [1, 1, 1, 0])


@pytest.mark.parametrize(
    ("sample_weight", "message"),
    [
        ([1, -1, 1, 1], "negative in 1 row"),
        ([1, np.nan, 1, 1], "missing"),
        ([1, np.inf, 1, 1], "infinity"),
        ([0, 0, 0, 0], "zero in every row"),
        ([1, 1], "has 2"),
        (list("abcd"), "not a number"),
    ],
)
def test_bad_weights_are_refused(sample_weight, message):
    with pytest.raises(ValueError, match=f"sample_weight .*{message}"):
        CARTRegressor().fit(FOUR_ROWS, [1, 2, 3, 4], sample_weight)


@both
def test_zero_weight_rows_touch_neither_levels_nor_folds(estimator_class, y):
    table = pd.DataFrame({"x": X[:, 0], "g": np.round(X[:, 1] * 4).astype(str)})
    kept = weights > 1
    weighted = estimator_class().fit(table, y, kept)
    dropped = estimator_class().fit(table[kept], y[kept])
    assert str(weighted.rules()) == str(dropped.rules())
    np.testing.assert_allclose(weighted.cp_table_["cv_error"], dropped.cp_table_["cv_error"])


@pytest.mark.parametrize(
    ("parameters", "sample_weight"),
    [({}, labels != 1), ({"class_weight": {1: 0}}, None), ({"priors": [0.5, 0, 0.5]}, None)],
)
def test_a_class_without_weight_is_listed_but_never_predicted(parameters, sample_weight):
    tree = CARTClassifier(**parameters).fit(X, labels, sample_weight)
    assert tree.classes_.tolist() == [0, 1, 2]
    assert tree.predict_proba(X).any(axis=0).tolist() == [True, False, True]


def test_a_prior_needs_rows_to_stand_on():
    with pytest.raises(ValueError, match="class 1 has zero weight"):
        CARTClassifier(priors=[0.33, 0.33, 0.33]).fit(X, labels, labels != 1)


@pytest.mark.parametrize(
    ("class_weight", "y"),
    [
        ("balanced", labels),
        ({0: 3, 2: 0.5}, labels),
        ("balanced", np.stack([labels, labels > 0], axis=1)),
        ([{0: 2, 1: 1, 2: 5}, {0: 1, 1: 3}], np.stack([labels, labels > 0], axis=1)),
    ],
)
def test_class_weights_multiply_row_weights_as_in_scikit_learn(class_weight, y):
    tree = CARTClassifier(class_weight=class_weight).fit(X, y, weights)
    expected = CARTClassifier().fit(X, y, weights * compute_sample_weight(class_weight, y))
    np.testing.assert_allclose(tree.predict_proba(X)[0], expected.predict_proba(X)[0])
    np.testing.assert_array_equal(tree.apply(X), expected.apply(X))


def test_weights_whose_product_overflows_still_fit():
    huge = CARTClassifier(class_weight={0: 1e308, 1: 5e307, 2: 5e307}).fit(X, labels, 1e308)
    plain = CARTClassifier(class_weight={0: 2}).fit(X, labels)
    np.testing.assert_allclose(huge.predict_proba(X), plain.predict_proba(X))


def test_losses_change_the_label_but_not_the_probabilities():
    loss = np.array([[0.0, 1], [9, 0]])
    tree = CARTClassifier(loss_matrix=loss).fit([[0]] * 4, list("aaab"))
    loss[1, 0] = 1
    assert tree.predict([[0]]).tolist() == ["b"]
    np.testing.assert_allclose(tree.predict_proba([[0]]), [[0.75, 0.25]])


def test_several_class_outputs():
    y = pd.DataFrame({"size": list("sslm"), "sold": [1, 1, 0, 0]})
    tree = CARTClassifier(**FULL).fit(FOUR_ROWS, y)
    assert (tree.n_outputs_, tree.n_classes_.tolist()) == (2, [3, 2])
    assert [classes.tolist() for classes in tree.classes_] == [["l", "m", "s"], [0, 1]]
    assert tree.predict(FOUR_ROWS).tolist() == y.to_numpy().tolist()
    assert [p.tolist() for p in tree.predict_proba([[4]])] == [[[0, 1, 0]], [[1, 0]]]
    assert tree.predict_log_proba([[4]])[1].tolist() == [[0, -np.inf]]
    assert tree.score(FOUR_ROWS, y.assign(sold=[1, 1, 0, 1])) == 0.75


@pytest.mark.parametrize("sample_weight", [None, weights])
def test_scores_are_scikit_learns(sample_weight):
    for estimator_class, y, metric in [
        (CARTClassifier, labels, accuracy_score),
        (CARTRegressor, values, r2_score),
        (CARTRegressor, np.stack([values, 100 * X[:, 2]], axis=1), r2_score),
    ]:
        tree = estimator_class().fit(X, y)
        expected = metric(y, tree.predict(X), sample_weight=sample_weight)
        assert tree.score(X, y, sample_weight) == pytest.approx(expected)


def test_r2_holds_for_any_unit_and_for_a_constant():
    expected = CARTRegressor().fit(X, values).score(X, values)
    for y in (values * 1e-200, values * 1e200):
        assert CARTRegressor().fit(X, y).score(X, y) == pytest.approx(expected)
    constant = CARTRegressor().fit(X, np.full(240, 0.5))
    assert [constant.score(X, np.full(240, y)) for y in (0.5, 0.1)] == [1, 0]


def test_score_refuses_a_target_of_another_kind():
    tree = CARTClassifier().fit(X, labels)
    with pytest.raises(ValueError, match="type that it was fitted on"):
        tree.score(X, labels.astype(str))
    with pytest.raises(ValueError, match="y has 2 column"):
        tree.score(X, np.stack([labels, labels], axis=1))


@pytest.mark.parametrize("max_leaves", [1, 12])
def test_decision_path_runs_from_the_root_to_the_leaf(max_leaves):
    tree = CARTRegressor(cp=0, max_leaves=max_leaves).fit(X, values)
    nodes, paths = tree.model_.tree.nodes, tree.decision_path(X)
    assert paths.shape == (240, 2 * tree.get_n_leaves() - 1)
    np.testing.assert_array_equal(paths.toarray().sum(axis=0), nodes["n_rows"])
    for row, leaf in enumerate(tree.apply(X)):
        path = paths[row].indices
        assert (path[0], path[-1]) == (0, leaf)
        assert (
            (path[1:] == nodes["left"][path[:-1]]) | (path[1:] == nodes["right"][path[:-1]])
        ).all()


def test_no_rows_give_empty_answers():
    tree = CARTClassifier().fit(X, labels)
    assert tree.predict(X[:0]).shape == (0,)
    assert tree.predict_proba(X[:0]).shape == (0, 3)
    assert tree.decision_path(X[:0]).shape == (0, len(tree.nodes_))


@pytest.mark.parametrize(
    "name", ["classes_", "n_features_in_", "feature_importances_", "cp_", "cp_table_", "nodes_"]
)
def test_fitted_attributes_appear_with_the_fit(name):
    tree = CARTClassifier()
    assert not hasattr(tree, name)
    with pytest.raises(NotFittedError, match="CARTClassifier is not fitted"):
        getattr(tree, name)
    assert hasattr(tree.fit(X, labels), name)


def test_a_refit_replaces_everything():
    tree = CARTClassifier(**FULL).fit({"a": [1, 2, 3, 4]}, list("ppqq"))
    assert tree.predict({"a": [3]}).tolist() == ["q"]
    assert tree.feature_names_in_.tolist() == ["a"]
    tree.fit(FOUR_ROWS, [0, 0, 0, 1])
    assert tree.predict([[3]]).tolist() == [0]
    assert not hasattr(tree, "feature_names_in_")


def test_a_failed_or_interrupted_fit_leaves_the_earlier_model():
    class Interrupted:
        def split(self, X, y, groups):
            raise KeyboardInterrupt

    tree = CARTClassifier().fit(X, labels)
    expected = tree.predict_proba(X)
    with pytest.raises(ValueError, match="missing"):
        tree.fit(FOUR_ROWS, ["a", "b", None, "a"])
    with pytest.raises(KeyboardInterrupt):
        tree.set_params(cv=Interrupted()).fit(FOUR_ROWS, list("abab"))
    assert (tree.n_features_in_, tree.n_classes_) == (3, 3)
    np.testing.assert_array_equal(tree.predict_proba(X), expected)


def test_changing_a_result_does_not_change_the_model():
    tree = CARTClassifier().fit(X, labels)
    expected = tree.predict(X)
    for result in (tree.classes_, tree.feature_importances_, tree.predict(X)):
        result[:] = 0
    assert tree.classes_.tolist() == [0, 1, 2]
    assert tree.feature_importances_.sum() == pytest.approx(1)
    np.testing.assert_array_equal(tree.predict(X), expected)


@both
@pytest.mark.parametrize("request_", [{"cp": 0.05}, {"max_leaves": 4}], ids=str)
def test_prune_gives_a_new_estimator_that_refits_to_the_same_tree(estimator_class, y, request_):
    tree = estimator_class(cp=None).fit(X, y)
    before = tree.apply(X)
    pruned = tree.prune(**request_)
    leaves = pruned.apply(X)
    assert 1 < pruned.get_n_leaves() < tree.get_n_leaves()
    assert tree.cp is None
    np.testing.assert_array_equal(tree.apply(X), before)
    np.testing.assert_array_equal(pruned.fit(X, y).apply(X), leaves)


@both
def test_saving_pickling_and_copying_keep_the_model(estimator_class, y, tmp_path):
    tree = estimator_class(max_depth=4, cp="1se").fit(X, y)
    expected = tree.predict(X)
    tree.save(tmp_path / "tree.cart")
    loaded = cart_core.load(tmp_path / "tree.cart")
    for twin in (loaded, pickle.loads(pickle.dumps(tree)), copy.deepcopy(tree)):
        assert repr(twin) == repr(tree)
        assert twin.cp_table_ == tree.cp_table_
        np.testing.assert_array_equal(twin.predict(X), expected)
        np.testing.assert_array_equal(twin.fit(X, y).predict(X), expected)


def test_a_pickle_keeps_a_splitter_and_a_file_describes_it(tmp_path):
    tree = CARTRegressor(cv=KFold(3)).fit(X, values)
    assert pickle.loads(pickle.dumps(tree)).fit(X, values).cp_table_ == tree.cp_table_
    tree.save(tmp_path / "tree.cart")
    with pytest.raises(ValueError, match=r"cv was KFold.*set_params\(cv=\.\.\.\)"):
        cart_core.load(tmp_path / "tree.cart").fit(X, values)


def test_a_subclass_loads_as_its_parent(tmp_path):
    class Stump(CARTRegressor):
        def __init__(self, cp=None):
            super().__init__(cp=cp, max_depth=1)

    stump = Stump().fit(X, values)
    stump.save(tmp_path / "tree.cart")
    loaded = cart_core.load(tmp_path / "tree.cart")
    assert (type(loaded), loaded.get_n_leaves()) == (CARTRegressor, 2)


def test_verbose_shows_a_bar_on_standard_error(capsys):
    quiet = CARTRegressor().fit(X, values)
    assert capsys.readouterr() == ("", "")
    assert CARTRegressor(verbose=True).fit(X, values).cp_table_ == quiet.cp_table_
    out, err = capsys.readouterr()
    assert out == ""
    assert "100%" in err
