"""The survival tree and forest, against rpart, R's survfit and SciPy's Kaplan-Meier estimate."""

import doctest
import pickle
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from damage import loaded_or_refused, parts, places, sealed
from rpart import survival as cases
from scipy.stats import CensoredData, ecdf
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold

import cart_core
from cart_core import CARTRegressor, CARTSurvival, ForestRegressor, ForestSurvival
from cart_core._fitting.time_scale import expected_events
from cart_core._model import survival
from cart_core._model_file import dumps, header
from cart_core.metrics import concordance_index

TIMES = np.array([400.0, 0, 1500, 90.5, 9000, 170])


def table(name="survival/gbsg"):
    X, y, _, _ = cases.load(name)
    return X, pd.DataFrame(y, X.index)


def small():
    return [CARTSurvival(), ForestSurvival(5)]


def scipy_curve(y, times):
    data = CensoredData.right_censored(y["time"], ~y["event"])
    return ecdf(data).sf.evaluate(times)


def first_half(curves, times):
    return np.where(curves <= 0.5 + 1e-12, times, np.inf).min(axis=-1)


@pytest.mark.parametrize("name", cases.NAMES)
def test_the_time_scale_and_the_curve_are_rs(name):
    (_, y, weights, _), theirs = cases.load(name), cases.recorded()[name]
    exposures = expected_events(y["time"], y["event"], None)
    assert exposures[:100] == pytest.approx(theirs["exposures"], rel=1e-9)
    curve = survival.kaplan_meier(y["time"], y["event"], weights)
    assert curve.at(np.array(theirs["times"])) == pytest.approx(theirs["survival"], abs=1e-10)


@pytest.mark.parametrize("name", [name for name in cases.NAMES if name != "rpart/stagec"])
def test_the_tree_is_rparts(name):
    X, y, weights, folds = cases.load(name)
    cv = [(folds != fold, folds == fold) for fold in range(cases.N_FOLDS)]
    model, theirs = CARTSurvival.rpart(cv=cv).fit(X, y, weights), cases.recorded()[name]
    assert model.predict(X) == pytest.approx(theirs["risks"], rel=1e-9)
    compared = ["cp", "n_splits", "rel_error", "cv_error", "cv_std"]
    # With weights, cv_std has another unit. In pbc, one cv_error is 0.011 above rpart's, and is
    # the same once the missing values are filled in.
    if weights is not None:
        compared = compared[: 3 if "pbc" in name else 4]
    for column, expected in zip(compared, np.transpose(theirs["cp_table"]), strict=False):
        assert model.cp_table_[column] == pytest.approx(expected, abs=1e-9)


def test_stagec_differs_from_rpart_only_below_a_factor_surrogate_that_rpart_rejects():
    X, y, _, _ = cases.load("rpart/stagec")
    model = CARTSurvival.rpart().fit(X, y)
    differs = ~np.isclose(model.predict(X), cases.recorded()["rpart/stagec"]["risks"])
    assert set(model.apply(X)[differs]) == {10, 13}
    assert model.model_.tree.nodes["n_rows"][[10, 13]].tolist() == [25, 14]  # rpart has 24 and 15


def test_every_node_has_the_curve_median_and_events_of_its_rows(monkeypatch):
    monkeypatch.setattr(survival, "_ROWS_PER_BATCH", 1000)
    X, y = table("survival/pbc")
    tree = CARTSurvival(cp=None).fit(X, y)
    for pruned in (tree, tree.prune(max_leaves=4)):
        model, times = pruned.model_, pruned.event_times_
        medians, events = survival.node_medians(model), survival.node_events(model)
        for node, passes in enumerate(pruned.decision_path(X).toarray().T > 0):
            curve, expected = survival.node_curve(model, node), scipy_curve(y[passes], times)
            assert curve.at(times) == pytest.approx(expected)
            assert curve.median == medians[node] == first_half(expected, times)
            assert curve.end == y["time"][passes].max()
            assert events[node] == y["event"][passes].sum()
    assert np.isinf(medians).any() and np.isfinite(medians).any()


@pytest.mark.parametrize("estimator", small(), ids=repr)
def test_a_rows_curve_is_the_mean_of_its_leaves(estimator):
    X, y = table("survival/cancer")
    model = estimator.fit(X, y)
    times = np.append(TIMES, model.event_times_)
    expected, all_leaves = np.zeros((len(X), len(times))), model.apply(X).reshape(len(X), -1).T
    for leaves in all_leaves:
        for leaf in set(leaves):
            expected[leaves == leaf] += scipy_curve(y[leaves == leaf], times) / len(all_leaves)
    curves, medians = model.predict_survival(X, times), model.predict_median(X)
    assert curves == pytest.approx(expected)
    assert np.array_equal(medians, first_half(expected, times))
    assert np.array_equal(model.predict_survival(X[7:8], times), curves[7:8])
    assert model.predict_median(X[7:8]) == medians[7]
    assert model.predict_one(X.iloc[7].to_dict()) == model.predict(X)[7]
    assert model.predict_survival(X, 400).tolist() == curves[:, :1].tolist()
    assert model.predict_survival(X[:0], TIMES).shape == (0, 6)
    assert model.predict_survival(X, []).shape == (len(X), 0)
    assert model.predict_median(X[:0]).shape == (0,)


def test_a_curve_that_lands_on_a_half_has_its_median_there():
    for n in range(2, 60, 2):
        assert survival.kaplan_meier(np.arange(1.0, n + 1), np.ones(n, bool)).median == n / 2


def test_light_rows_keep_their_curve_beside_heavy_ones():
    X, y = np.repeat([[0], [1]], 4, axis=0), np.column_stack([[1, 2, 3, 4] * 2, [1] * 8])
    editor = CARTSurvival(min_samples_leaf=1).fit(X, y).edit(X, y, [1e20] * 4 + [1e-3] * 4)
    editor.split(0, "x0", cut=0.5)
    curves = editor.model().predict_survival([[0], [1]], [1, 2, 3, 4])
    assert curves == pytest.approx(np.array([[0.75, 0.5, 0.25, 0]] * 2))


def test_counts_are_repeated_rows_and_a_row_of_no_weight_is_left_out():
    X, y = table("survival/veteran")
    counts = np.random.default_rng(0).integers(0, 4, len(X))
    rows = np.repeat(np.arange(len(X)), counts)
    counted = CARTSurvival.rpart(repeats="counts").fit(X, y, counts)
    repeated = CARTSurvival.rpart().fit(X.iloc[rows], y.iloc[rows])
    assert counted.get_n_leaves() > 3
    assert counted.predict(X) == pytest.approx(repeated.predict(X))
    assert counted.predict_survival(X, TIMES) == pytest.approx(repeated.predict_survival(X, TIMES))


@pytest.mark.parametrize("estimator", small(), ids=repr)
def test_the_unit_of_time_changes_nothing(estimator):
    X, y = table()
    plain = clone(estimator).fit(X, y)
    risks, curves = plain.predict(X), plain.predict_survival(X, TIMES)
    for unit in (2.0**-1000, 2.0**1000):
        scaled = estimator.fit(X, y.assign(time=y["time"] * unit))
        assert np.array_equal(scaled.predict(X), risks)
        assert np.array_equal(scaled.predict_survival(X, TIMES * unit), curves)
    timed = estimator.fit(X, y.assign(time=pd.to_timedelta(y["time"], "D")))
    timed = pickle.loads(pickle.dumps(timed))
    for times in (TIMES, pd.to_timedelta(TIMES, "D"), [timedelta(days) for days in TIMES]):
        assert np.array_equal(timed.predict_survival(X, times), curves)
    assert np.array_equal(timed.predict_survival(X, timedelta(400)), curves[:, :1])
    for times, cause in [
        (timedelta(400), "fitted on plain numbers"),
        ([-1], "negative"),
        ([np.nan], "missing"),
        ([[1, 2]], "shape"),
        ("soon", "not a number"),
    ]:
        with pytest.raises(ValueError, match=cause):
            plain.predict_survival(X, times)


@pytest.mark.parametrize("estimator", small(), ids=repr)
@pytest.mark.parametrize(
    "y",
    [
        [[3, 1]],
        [[0, 1], [0, 0], [5, 0]] * 10,
        [[4, 1], [4, 0]] * 15,
        [[5e-324, 1], [0, 1], [1e308, 0], [1.7e308, 1]] * 8,
        [[5e-324, 1], [0, 1]] * 15,
        [[9, 1], *([time, 0] for time in range(29))],
    ],
)
def test_odd_times_give_finite_risks_and_curves(estimator, y):
    X = np.arange(len(y))[:, None]
    model = estimator.fit(X, y)
    curves = model.predict_survival(X, [0, 4, 10])
    assert np.isfinite(model.predict(X)).all() and model.predict(X).min() > 0
    assert np.all((curves >= 0) & (curves <= 1)) and np.all(np.diff(curves) <= 0)


@pytest.mark.parametrize("estimator", small(), ids=repr)
def test_a_fit_refuses_rows_with_no_events(estimator):
    X, y = table()
    with pytest.raises(ValueError, match="no events"):
        estimator.fit(X, y, ~y["event"])


@pytest.mark.parametrize("estimator", small(), ids=repr)
def test_saving_and_pickling_keep_every_answer(estimator, tmp_path, monkeypatch):
    X, y, weights, _ = cases.load("survival/pbc:weights")
    model = estimator.fit(X, y, weights)
    model.save(tmp_path / "model")
    for twin in (cart_core.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert type(twin) is type(model) and twin.get_params() == model.get_params()
        assert twin.model_.target.survival == ("time", "event", False)
        assert np.array_equal(twin.predict(X), model.predict(X))
        assert np.array_equal(twin.predict_survival(X, TIMES), model.predict_survival(X, TIMES))
        assert np.array_equal(twin.fit(X, y, weights).predict(X), model.predict(X))
    monkeypatch.setattr(header, "_WITH_ENTRY", (header.LEAF_ROWS,))
    with pytest.raises(ValueError, match="newer"):
        cart_core.load(tmp_path / "model")


def test_a_damaged_file_is_refused_or_gives_curves():
    X, y, weights, _ = cases.load("survival/veteran:weights")
    forest = ForestSurvival(2, max_depth=2).fit(X, y, weights)
    document, arrays = parts(dumps(forest.model_, "", {}))
    rng, files = np.random.default_rng(0), []
    for position in rng.integers(len(arrays) // 4, len(arrays), 200):
        mutant = bytearray(arrays)
        mutant[position] = rng.choice([0, 1, 2, 127, 255, rng.integers(256)])
        files.append(sealed(document, bytes(mutant)))
    entries = [(document, "survival"), *places(document["survival"])]
    for container, key in [*entries, *places(document["requires"])]:
        original = container[key]
        for container[key] in (None, True, 0, 1.0, "", "survival", [], {}):
            files.append(sealed(document, arrays))
        container[key] = original
    loaded = [model for model in map(loaded_or_refused, files) if model and model.target.survival]
    assert 0 < len(loaded) < len(files)
    for forest.model_ in loaded:
        curves = forest.predict_survival(X, np.sort(TIMES))
        assert np.all((curves >= 0) & (curves <= 1)) and np.all(np.diff(curves) <= 0)
        assert forest.predict_median(X).min() >= 0


def test_a_search_takes_a_structured_array_and_groups():
    X, y = table()
    y = np.asarray(y[["event", "time"]].to_records(index=False))
    groups = np.arange(len(X)) // 2
    for estimator in small():
        search = GridSearchCV(estimator, {"min_samples_leaf": [400, 20]}, cv=GroupKFold(3))
        search.fit(X, y, groups=groups)
        assert search.best_params_ == {"min_samples_leaf": 20} and search.best_score_ > 0.6
        assert estimator.fit(X, y, groups=groups).score(X, y) > 0.65


def test_the_out_of_bag_score_is_the_concordance_of_the_rows_with_weight():
    X, y = table()
    weights = np.arange(len(X)) % 7 > 0
    forest = ForestSurvival(30, oob_score=True, oob_importance=True).fit(X, y, weights)
    expected = concordance_index(y[weights], forest.oob_prediction_[weights])
    assert 0.64 < forest.oob_score_ == expected < forest.score(X, y)
    assert X.columns[forest.oob_importances_.argmax()] == "nodes"
    assert forest.set_params(oob_score=concordance_index).fit(X, y, weights).oob_score_ == expected
    curves = [tree.predict_survival(X, TIMES) for tree in forest.estimators_]
    assert forest.predict_survival(X, TIMES) == pytest.approx(np.mean(curves, axis=0))


def test_an_edited_tree_has_the_curves_of_the_editors_rows():
    X, y = table()
    editor = CARTSurvival().fit(X, y).prune(max_leaves=1).edit(X[::2], y[::2])
    editor.split(0, "age", cut=50)
    young = X["age"][::2] < 50
    curve = editor.model().predict_survival(X[X["age"] < 50][:1], TIMES)[0]
    assert curve == pytest.approx(scipy_curve(y[::2][young], TIMES))
    with pytest.raises(ValueError, match="fitted on plain numbers"):
        editor.model().edit(X, y.assign(time=pd.to_timedelta(y["time"], "D")))


def test_constraints_lookahead_and_shrinkage_act_on_the_risks():
    X, y = table()
    rising = CARTSurvival(cp=None, monotonic_cst={"nodes": 1}).fit(X, y)
    risks = [rising.predict(X.assign(nodes=n)) for n in range(1, 30, 3)]
    assert np.diff(risks, axis=0).min() >= 0 < np.diff(risks, axis=0).max()
    greedy, ahead, shrunk = (
        CARTSurvival(cp=0, max_leaves=8, **extra).fit(X, y)
        for extra in ({}, {"search": "lookahead"}, {"shrinkage": 100})
    )
    assert ahead.score(X, y) > 0.68
    assert np.ptp(shrunk.predict(X)) < 0.8 * np.ptp(greedy.predict(X))
    assert np.array_equal(shrunk.predict_survival(X, TIMES), greedy.predict_survival(X, TIMES))


def test_a_default_leaf_has_the_square_root_of_the_rows_and_at_least_ten():
    X, y = table()
    for n_rows, fewest in ((686, 26), (60, 10)):
        tree = CARTSurvival(cp=None).fit(X[:n_rows], y[:n_rows])
        assert tree.model_.tree.nodes["n_rows"].min() == fewest


def test_a_forest_keeps_the_splits_of_a_weak_signal():
    X, y = table("survival/diabetic")
    assert min(tree.get_n_leaves() for tree in ForestSurvival(20).fit(X, y).estimators_) > 8


def test_the_parameters_are_the_regressors_and_the_example_runs():
    for ours, theirs in ((CARTSurvival, CARTRegressor), (ForestSurvival, ForestRegressor)):
        shared = theirs().get_params().keys() - {"criterion", "teacher", "quantiles"}
        assert ours().get_params().keys() == shared
    names = {"CARTSurvival": CARTSurvival}
    example = doctest.DocTestParser().get_doctest(CARTSurvival.__doc__, names, "", None, 0)
    assert tuple(doctest.DocTestRunner().run(example)) == (0, 3)


def test_a_survival_model_is_distilled_but_is_no_teacher():
    X, y = table()
    with pytest.raises(ValueError, match="pass it to distil"):
        CARTRegressor(teacher=ForestSurvival()).fit(X, y["time"])
    assert cart_core.distil(ForestSurvival(10).fit(X, y), X, max_leaves=8).fidelity_ > 0.5


def test_stability_finds_the_strongest_column():
    found = cart_core.stability(CARTSurvival(), *table(), n_resamples=5)
    assert "nodes" in str(found)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("regressor", [CARTRegressor(cp=0.1), ForestRegressor(2)], ids=repr)
def test_a_regressor_points_to_survival_only_for_times_and_events(regressor):
    X, y = table()
    time, event = y["time"], y["event"]
    for outputs in (y, {"status": event + 1, "futime": time}):
        with pytest.warns(UserWarning, match="CARTSurvival"):
            assert regressor.fit(X, outputs).n_outputs_ == 2
    with pytest.raises(ValueError, match="CARTSurvival"):
        regressor.fit(X, y[["event", "time"]].to_records(index=False))
    regressor.fit(X, {"price": time, "status": event})
    regressor.fit(X, {"time": time, "late": event})
    regressor.fit(X, {"time": time, "events": X["nodes"]})
    regressor.fit(X, {"time": time - 500, "event": event})
    regressor.fit(X, y.to_numpy(float))
