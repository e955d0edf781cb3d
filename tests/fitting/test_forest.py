"""A forest is the mean of ordinary trees, each grown on its own draws."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from cart_core import CARTRegressor, ForestClassifier, ForestRegressor
from cart_core._core._codes import count_draws


def table(n=400, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n, 4)), columns=["a", "b", "c", "noise"])
    X["g"] = random.choice(list("pqrs"), n)
    y = (2 * X["a"] + X["b"] * X["c"] + 2 * X["g"].isin(["p", "r"])).to_numpy()
    return X.mask(random.random(X.shape) < 0.05), y


def draws(forest, index, n_rows):
    assert forest.random_state == 0
    return count_draws(index * 0x8CB92BA72F3D8DD7 % 2**64, n_rows, n_rows)


def test_draws_are_even_and_differ_by_seed():
    counts = np.array([count_draws(seed, 50, 50) for seed in range(2000)])
    assert (counts.sum(axis=1) == 50).all() and np.abs(counts.mean(axis=0) - 1).max() < 0.1
    assert (counts == 0).mean() == pytest.approx(0.98**50, abs=0.005)
    assert np.abs(np.corrcoef(counts[1:].ravel(), counts[:-1].ravel())[0, 1]) < 0.02


def test_a_member_is_the_single_tree_of_its_draws():
    # A round cut also depends on the decimals of the column's other rows, drawn or not.
    X, y = table()
    forest = ForestRegressor(
        3, min_level_size=1, max_surrogates=2, max_features=None, shrinkage=0, round_cuts=False
    ).fit(X, y)
    for index, member in enumerate(forest.estimators_):
        alone = clone(member).fit(X, y, sample_weight=draws(forest, index, len(y)))
        assert isinstance(member, CARTRegressor)
        assert str(member.rules()) == str(alone.rules())
        assert np.allclose(member.cp_table_["cp"], alone.cp_table_["cp"])


@pytest.mark.parametrize("max_surrogates", [0, 3])
@pytest.mark.parametrize("n_trees", [1, 21])
def test_predictions_are_the_members_mean(max_surrogates, n_trees):
    X, y = table()
    labels = np.array(["low", "mid", "high"])[np.digitize(y, [0, 2])]
    new = table(150, seed=1)[0]
    rows = new.to_dict("records")
    forest = ForestClassifier(n_trees, max_surrogates=max_surrogates).fit(X, labels)
    mean = sum(member.predict_proba(new) for member in forest.estimators_) / n_trees
    assert np.array_equal(forest.predict_proba(new), mean)
    assert np.array_equal(forest.predict_proba(new[:2]), mean[:2])
    assert np.array_equal([forest.predict_proba_one(row) for row in rows], mean)
    assert np.array_equal(forest.predict(new), forest.classes_[mean.round(9).argmax(axis=1)])
    assert [forest.predict_one(row) for row in rows] == forest.predict(new).tolist()
    assert np.array_equal(forest.apply(new).T, [m.apply(new) for m in forest.estimators_])

    for target in (y, np.c_[y, -y]):
        forest = ForestRegressor(n_trees, max_surrogates=max_surrogates).fit(X, target)
        mean = sum(member.predict(new) for member in forest.estimators_) / n_trees
        assert np.array_equal(forest.predict(new), mean)
        assert np.array_equal([forest.predict_one(row) for row in rows], mean)


def test_the_seed_alone_decides_the_forest():
    X, y = table(5000)
    one, three, other = (
        ForestRegressor(12, max_features=2, n_jobs=n_jobs, random_state=seed).fit(X, y).predict(X)
        for n_jobs, seed in ((1, 5), (3, 5), (1, 6))
    )
    assert np.array_equal(one, three)
    assert not np.array_equal(one, other)


def test_out_of_bag_predictions_come_from_the_trees_that_missed_the_row():
    X, y = table()
    forest = ForestRegressor(6, oob_score=True).fit(X, y)
    missed = np.array([draws(forest, i, len(y)) == 0 for i in range(6)])
    each = np.array([member.predict(X) for member in forest.estimators_])
    has = missed.any(axis=0)
    expected = (each * missed).sum(axis=0)[has] / missed.sum(axis=0)[has]
    assert np.array_equal(np.isnan(forest.oob_prediction_), ~has)
    assert np.allclose(forest.oob_prediction_[has], expected)
    assert forest.oob_score_ == pytest.approx(1 - np.mean((y[has] - expected) ** 2) / y[has].var())


def test_out_of_bag_rows_keep_their_places_when_some_have_no_weight():
    X, y = table()
    weights = np.arange(len(y)) % 4 > 0
    forest = ForestClassifier(40, oob_score=lambda actual, _: len(actual)).fit(X, y > 1, weights)
    assert np.array_equal(np.isnan(forest.oob_decision_function_[:, 0]), ~weights)
    assert forest.oob_score_ == weights.sum()


def test_shuffling_a_lone_cause_costs_twice_its_variance():
    X = np.random.default_rng(0).random((3000, 3))
    forest = ForestRegressor(10, oob_importance=True).fit(X, X[:, 1])
    assert forest.oob_importances_ == pytest.approx([0, 2 / 12, 0], abs=0.01)
    assert forest.feature_importances_ == pytest.approx([0, 1, 0], abs=0.001)


def test_sparse_equals_dense():
    X = scipy.sparse.random_array((300, 12), density=0.3, rng=0).tocsr()
    y = X @ np.arange(12) > 9
    forest = ForestClassifier(8, oob_score=True, oob_importance=True)
    sparse, dense = clone(forest).fit(X, y), forest.fit(X.toarray(), y)
    assert np.array_equal(sparse.predict_proba(X), dense.predict_proba(X.toarray()))
    assert np.array_equal(sparse.oob_importances_, dense.oob_importances_)
    assert sparse.oob_score_ == dense.oob_score_


def test_a_column_without_gaps_gets_surrogates_only_in_large_nodes_unless_asked_for():
    # With two columns, of which a split searches one, a node is large from an eighth of its tree.
    a = np.arange(400.0)
    X = {"a": a, "b": np.where(a % 10 == 5, np.nan, a)}

    def splits(sizes, **parameters):
        forest = ForestRegressor(
            10, max_features=1, shrinkage=0, missing_side="surrogates", **parameters
        ).fit(X, a)
        nodes = [n for member in forest.estimators_ for n in member.nodes_ if n.n_rows in sizes]
        return {(node.split.feature, len(node.surrogates)) for node in nodes}

    large, small = range(40, 401), range(15, 28)
    assert splits(large) == splits(small, max_surrogates=5) == {("a", 1), ("b", 1)}
    assert splits(small) == {("a", 0), ("b", 1)}


def test_sampling_options():
    X, y = table()
    whole = ForestRegressor(2, bootstrap=False).fit(X, y)
    assert [member.nodes_[0].n_rows for member in whole.estimators_] == [400, 400]
    for size in (100, 0.25):
        part = ForestRegressor(2, max_samples=size).fit(X, y)
        assert part.estimators_[-1].nodes_[0].weight == 100
    balanced = ForestClassifier(3, class_weight="balanced_subsample").fit(X, y > 3)
    assert np.allclose([m.nodes_[0].probabilities for m in balanced.estimators_], 0.5)


def test_a_constraint_holds_for_the_mean():
    X, y = table()
    forest = ForestRegressor(10, monotonic_cst={"noise": -1}).fit(X, y)
    curves = [forest.predict(X.assign(noise=value)) for value in np.linspace(-3, 3, 13)]
    assert np.diff(curves, axis=0).max() <= 1e-12 < -np.diff(curves, axis=0).min()


@pytest.mark.parametrize(
    "parameters",
    [
        {"n_estimators": 0},
        {"max_samples": 401},
        {"max_samples": 1.5},
        {"bootstrap": "yes"},
        {"oob_score": True, "bootstrap": False},
        {"max_samples": 5, "bootstrap": False},
    ],
)
def test_a_bad_parameter_is_named(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        ForestRegressor(**parameters).fit(*table())


def test_out_of_bag_results_say_how_to_get_them():
    with pytest.raises(AttributeError, match="oob_score=True"):
        _ = ForestRegressor(2).fit(*table()).oob_score_


@parametrize_with_checks(
    [ForestClassifier(10), ForestRegressor(10)],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{form}_data": "draws differ from repeated rows"
        for form in ("dense", "sparse")
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
