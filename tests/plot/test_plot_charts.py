"""The charts hold the model's own figures."""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from matplotlib import dates, pyplot
from scipy import sparse
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score, roc_curve

from cart_core import CARTClassifier, CARTRegressor, ForestClassifier, NotFittedError, plot
from cart_core.datasets import load_titanic

# Whether there is a font for Chinese depends on the machine.
pytestmark = [pytest.mark.quick, pytest.mark.filterwarnings("ignore:Glyph .* missing from")]
FULL = {"cp": None, "min_samples_leaf": 1}
X, y = load_titanic(as_frame=True)
TITANIC = CARTClassifier().fit(X, y)


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def borders(ax):
    (lines,) = (each for each in ax.collections if each.get_gid() == "borders")
    return [segment.tolist() for segment in lines.get_segments()]


def notes(ax):
    return ax.get_title("left")


@pytest.mark.parametrize(
    "draw",
    [
        lambda model, X, y, ax: plot.partition(model, X, y, ax=ax),
        lambda model, X, y, ax: plot.partition(model, X, y, features="_$a^$", ax=ax),
        lambda model, X, y, ax: plot.residuals(X["$b^$"], X["$b^$"] / 2, X["_$a^$"], ax=ax),
        lambda model, X, y, ax: plot.residuals(
            X["$b^$"], X["$b^$"] / 2, X["_$a^$"], kind="residual", ax=ax
        ),
        lambda model, X, y, ax: plot.gains(model, X, y, ax=ax),
        lambda model, X, y, ax: plot.dependence(model, X, "_$a^$", ax=ax),
        lambda model, X, y, ax: plot.dependence(model, X, "$b^$", ax=ax),
        lambda model, X, y, ax: plot.importance(model, ax=ax),
        lambda model, X, y, ax: plot.roc(model, X, y, ax=ax),
        lambda model, X, y, ax: plot.calibration(model, X, y, ax=ax),
    ],
)
def test_a_chart_uses_the_given_axes_and_keeps_names_as_text(draw):
    X = pd.DataFrame({"_$a^$": ["$p^$", "城\n市", "_q"] * 10, "$b^$": np.arange(30.0)})
    y = X["_$a^$"].rename("$y^$")
    figure, ax = pyplot.subplots()
    assert draw(CARTClassifier(**FULL).fit(X, y), X, y, ax) is ax
    figure.canvas.draw()  # as mathematics, these names would not parse
    assert len(pyplot.get_fignums()) == 1
    words = [text.get_text() for text in figure.findobj(pyplot.Text)]
    assert any(word.startswith(("_q", "_$a^$")) for word in words)
    if ax.get_legend():
        assert figure.bbox.count_contains(ax.get_legend().get_window_extent().corners()) == 4


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_the_rectangles_end_at_the_cuts(form):
    X = form([[0.0, 0], [0, 4], [2, 0], [2, 4]])
    ax = plot.partition(
        CARTRegressor(**FULL, round_cuts=False).fit(X, [0, 0, 7, 9]), X, [0, 0, 7, 9]
    )
    (_, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    assert borders(ax) == [[[1, bottom], [1, top]], [[1, 2], [right, 2]]]
    assert ax.collections[0].get_array().tolist() == [[0, 7], [0, 9]]
    assert sorted(ax.collections[-1].get_offsets().tolist()) == [[0, 0], [0, 4], [2, 0], [2, 4]]
    assert (ax.get_xlabel(), ax.get_ylabel(), notes(ax)) == ("x0", "x1", "")


def test_a_region_has_the_colour_of_the_predicted_class_even_if_it_is_the_rarer():
    X, y = {"a": [0] * 4 + [1] * 4, "b": [0] * 8}, [0] * 7 + [1]
    model = CARTClassifier(**FULL, loss_matrix=[[0, 1], [9, 0]]).fit(X, y)
    (cells,) = plot.partition(model, X, y).collections[0].get_array()
    assert [red > blue for red, _, blue, _ in cells] == [False, True]


def test_regions_that_all_predict_one_class_are_shaded_by_the_rate_of_the_other():
    X, y = {"a": [0] * 10 + [1] * 10, "b": [0] * 20}, [1] + [0] * 15 + [1] * 4
    ax = plot.partition(CARTClassifier(**FULL).fit(X, y), X, y)
    ((low, high),) = ax.collections[0].get_array()
    assert high.sum() < low.sum()
    assert (legend(ax)[2], legend(ax)[-1]) == ("10% 1", "40% 1")


def test_the_default_columns_are_those_that_show_structure():
    """The two most important matter only under a flag that typical rows lack."""
    X = pd.DataFrame(np.random.default_rng(0).random((2000, 4)), columns=list("abcd"))
    X["flag"] = np.arange(2000) < 200
    y = np.where(X["flag"], 8 + 60 * (X["a"] + X["d"] - 1), 4 * (X["b"] + X["c"] - 1))
    model = CARTRegressor(cp=0, max_leaves=30).fit(X, y)
    assert set(model.feature_importances_.argsort()[-2:]) == {0, 3}
    assert not borders(plot.partition(model, X, y, features=["a", "d"]))
    assert len(borders(plot.partition(model, X, y))) >= 3


@pytest.mark.filterwarnings("error::cart_core.LevelsWarning")
def test_trying_pairs_of_columns_does_not_warn_of_rare_categories():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((1000, 2)), columns=["a", "b"])
    X["c"] = ["p", "q"] * 450 + [f"rare {i}" for i in range(100)]
    y = 4 * X["a"] + 4 * X["b"] + (X["c"] == "p")
    assert plot.partition(CARTRegressor(cp=0.001).fit(X, y), X, y).get_xlabel() == "a"


def test_many_categories_are_put_in_order_of_prediction_with_their_points():
    X = {"x": [0, 1] * 40, "c": np.repeat(list("abcdefgh"), 10)}
    y = np.repeat([5, 1, 7, 3, 0, 6, 2, 4], 10)
    ax = plot.partition(CARTRegressor(**FULL).fit(X, y), X, y)
    assert "".join(tick.get_text() for tick in ax.get_yticklabels()) == "ebgdhafc"
    assert ax.collections[0].get_array().ravel().tolist() == list(range(8))
    points = ax.collections[-1]
    assert np.array_equal(points.get_offsets()[:, 1].round() - 1, points.get_array())


def test_one_column_gives_the_step_function():
    X, y = (
        {"x": [1, 2, 3, 4, np.inf, None], "unused": [0] * 6, "also": ["a"] * 6},
        [5, 5, 9, 9, 9, 9],
    )
    ax = plot.partition(CARTRegressor(**FULL).fit(X, y), X, y)
    (steps,) = ax.lines
    assert steps.get_xdata()[1] == 3
    assert steps.get_ydata().tolist() == [5, 9, 9]
    assert steps.get_drawstyle() == "steps-post"
    assert "2 of 6 rows" in notes(ax)


def test_other_columns_are_held_at_typical_values():
    ax = plot.partition(TITANIC, X[X.columns[::-1]], y, features="age")
    (steps,) = ax.lines
    row = {"pclass": 3, "sex": "male", "sibsp": 0, "parch": 0, "fare": 14.4542, "embarked": "S"}
    expected = TITANIC.predict_proba([{**row, "age": age} for age in steps.get_xdata()[:-1]])
    assert steps.get_ydata()[:-1].tolist() == expected[:, 1].tolist()
    assert "pclass = 3, sex = male" in notes(ax)


@pytest.mark.parametrize(
    ("x", "cut"),
    [
        ([date(2020, 1, 1), date(2020, 1, 5)], dates.date2num(date(2020, 1, 3))),
        (
            [datetime(2020, 1, day, 9, tzinfo=ZoneInfo("Asia/Tokyo")) for day in (1, 3)],
            dates.date2num(date(2020, 1, 2)),
        ),
        ([timedelta(hours=2), timedelta(hours=6)], 4),
        ([False, True], 1.5),
        (pd.Categorical(["low", "high"], ["low", "high"], ordered=True), 1.5),
    ],
)
def test_steps_along_every_kind_of_column(x, cut):
    ax = plot.partition(CARTRegressor(**FULL).fit({"x": x}, [3, 8]), {"x": x}, [3, 8])
    ax.figure.canvas.draw()
    assert ax.lines[0].get_xdata()[1] == pytest.approx(cut, abs=1e-6)
    assert ax.lines[0].get_ydata().tolist() == [3, 8, 8]


def test_numbers_that_the_model_takes_for_levels_are_drawn_as_levels():
    X, y = {"code": [10, 20, 70] * 5}, [1, 5, 1] * 5
    ax = plot.partition(CARTRegressor(**FULL, categorical_features=["code"]).fit(X, y), X, y)
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["10", "20", "70"]
    assert ax.lines[0].get_ydata().tolist() == [1, 5, 1, 1]


def test_a_large_tree_and_many_rows_are_sampled():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(6000, 2)), rng.normal(size=6000)
    ax = plot.partition(CARTRegressor(cp=None).fit(X, y), X, y)
    mesh, points = ax.collections
    assert mesh.get_array().shape == (300, 300)
    assert len(points.get_offsets()) == 5000
    assert "5,000 of 6,000" in notes(ax)


def test_a_forest_has_the_same_charts():
    model = ForestClassifier(n_estimators=5).fit(X, y)
    ax = plot.partition(model, X, y, features=["sex", "fare"])
    assert (ax.get_xlabel(), ax.get_ylabel(), legend(ax)) == ("sex", "fare", ["0", "1"])
    assert len(plot.importance(model).patches) == 7
    area = roc_auc_score(y, model.predict_proba(X)[:, 1])
    assert legend(plot.roc(model, X, y))[0] == f"1 (AUC {area:.3f})"
    assert legend(plot.calibration(model, X, y)) == ["1", "Perfect"]


def test_residuals_along_x():
    x = np.arange(10, 0, -1)
    ax = plot.residuals(x**2, 11 * x - 22, x)
    segments = [segment.tolist() for segment in ax.collections[0].get_segments()]
    assert segments == [[[i, 11 * i - 22], [i, i**2]] for i in range(1, 11)]
    assert ax.lines[0].get_xydata().tolist() == [[i, 11 * i - 22] for i in range(1, 11)]
    assert ax.lines[0].get_linestyle() == "-"
    assert notes(ax) == "RMSE 7.27, R² 0.950"


def test_predictions_that_are_no_function_of_x_are_not_joined():
    assert plot.residuals([1, 2, 3], [1, 3, 3], [0, 0, 1]).lines[0].get_linestyle() == "None"


def test_residuals_without_x_are_actual_against_predicted():
    ax = plot.residuals(pd.Series([1, 5], name="price"), [2, 3])
    assert sorted(ax.collections[0].get_offsets().tolist()) == [[2, 1], [3, 5]]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Predicted price", "Actual price")


def test_residuals_against_the_prediction_with_their_means():
    predicted, errors = (
        np.repeat([10.0, 20.0], 40),
        np.tile([1.0, 3.0], 40) * np.repeat([1, -2], 40),
    )
    ax = plot.residuals(predicted + errors, predicted, kind="residual")
    points = {tuple(point) for point in ax.collections[0].get_offsets().tolist()}
    assert points == {(10, 1), (10, 3), (20, -2), (20, -6)}
    np.testing.assert_allclose(ax.lines[-1].get_xydata(), [[10, 2], [20, -4]])
    ax = plot.residuals(predicted + errors, predicted, ["a", "b"] * 40, kind="residual")
    np.testing.assert_allclose(ax.lines[-1].get_xydata(), [[1, -0.5], [2, -1.5]])


def captured(scores, amounts, weights):
    """The points of a gains curve, by a plain loop."""
    taken = [scores >= threshold for threshold in [np.inf, *np.unique(scores)[::-1]]]
    return np.array([[weights[t].sum() / weights.sum(), weights[t] @ amounts[t]] for t in taken])


@pytest.mark.parametrize("model", [TITANIC, ForestClassifier(5).fit(X, y)])
@pytest.mark.parametrize("positive", [None, 0])
def test_gains_of_a_class(model, positive):
    k, weights = 1 if positive is None else positive, X["sibsp"].to_numpy(float)
    ax = plot.gains(model, X, y, sample_weight=weights, positive=positive)
    kept, is_k = weights > 0, (y == k).to_numpy(float)
    expected = captured(model.predict_proba(X)[kept, k], is_k[kept], weights[kept])
    expected /= expected[-1]
    np.testing.assert_allclose(ax.lines[0].get_xydata(), expected)
    np.testing.assert_allclose(ax.lines[1].get_xydata()[1], [np.average(is_k, weights=weights), 1])
    assert f"lift of {np.interp(0.2, *expected.T) / 0.2:.1f}" in notes(ax)


@pytest.mark.parametrize("cost", [0, 30])
def test_gains_of_an_amount_are_shares_unless_some_are_negative(cost):
    amounts, weights = X["fare"].fillna(0).to_numpy() - cost, 1.0 + X["sibsp"].to_numpy()
    model = CARTRegressor(cp=0.001).fit(X.drop(columns="fare"), amounts)
    ax = plot.gains(model, X, amounts, sample_weight=weights)
    expected = captured(model.predict(X), amounts, weights)
    np.testing.assert_allclose(ax.lines[0].get_xydata(), expected / (1 if cost else expected[-1]))
    assert ax.get_ylabel().startswith("Running total" if cost else "Share")


def test_the_pruning_curve_has_its_bars_and_the_chosen_size():
    table, chosen = TITANIC.cp_table_, TITANIC.get_n_leaves()
    given = pyplot.subplots()[1]
    assert plot.pruning(TITANIC, ax=given) is given
    curve, _, (bars,) = given.containers[0]
    assert np.array_equal(curve.get_xydata(), np.c_[table["n_splits"] + 1, table["cv_error"]])
    row = table["n_splits"].tolist().index(chosen - 1)
    error, spread = table["cv_error"][row], table["cv_std"][row]
    assert [[chosen, error - spread], [chosen, error + spread]] in np.array(
        bars.get_segments()
    ).tolist()
    assert given.lines[-1].get_xydata().tolist() == [[chosen, error]]


def test_the_pruning_curve_without_cross_validation_says_how_to_get_it():
    ax = plot.pruning(CARTRegressor(cp=None).fit([[0], [1]], [1, 1]))
    assert legend(ax) == ["Training", "Chosen: 1 leaf"]
    assert "cv=10" in notes(ax)


def test_importance_is_ranked_and_accounts_for_the_rest():
    ax = plot.importance(TITANIC, top=3)
    shares = pd.Series(TITANIC.feature_importances_, X.columns).nlargest(3)
    assert [bar.get_width() for bar in ax.patches] == shares.tolist()
    assert [tick.get_text() for tick in ax.get_yticklabels()] == shares.index.tolist()
    assert f"4 columns, with {1 - shares.sum():.1%}".removesuffix(".0%") in notes(ax)


def test_roc_and_calibration_agree_with_scikit_learn():
    model = CARTClassifier().fit(X[::2], y[::2])
    scores, weights = model.predict_proba(X)[:, 1], 1 + X["sibsp"]
    ax = plot.roc(model, X, y, sample_weight=weights)
    expected = roc_curve(y, scores, sample_weight=weights, drop_intermediate=False)[:2]
    np.testing.assert_allclose(ax.lines[0].get_data(), expected)
    assert legend(ax)[0] == f"1 (AUC {roc_auc_score(y, scores, sample_weight=weights):.3f})"
    line = plot.calibration(model, X, y, n_bins=4).lines[0]
    np.testing.assert_allclose(
        line.get_data()[::-1], calibration_curve(y, scores, n_bins=4, strategy="uniform")
    )


def test_roc_leaves_out_a_class_with_no_rows():
    model = CARTClassifier(**FULL).fit([[0], [1], [2]], ["a", "b", "c"])
    ax = plot.roc(model, [[0], [2]], ["a", "c"])
    assert legend(ax) == ["a (AUC 1.000)", "c (AUC 1.000)", "Chance"]
    assert "1 of the classes" in notes(ax)


@pytest.mark.parametrize(
    ("draw", "error", "words"),
    [
        (lambda: plot.partition(TITANIC, X, y, features="Age"), ValueError, "'Age'"),
        (lambda: plot.partition(TITANIC, X, y, features=[0, 1, 2]), ValueError, "one column or"),
        (lambda: plot.partition(TITANIC, X.drop(columns="sex"), y), ValueError, "lacks.*'sex'"),
        (
            lambda: plot.partition(TITANIC, X.assign(fare=np.nan), y, features="fare"),
            ValueError,
            "nothing to draw",
        ),
        (lambda: plot.partition(TITANIC, X, y[1:]), ValueError, "1309 rows but y has 1308"),
        (lambda: plot.partition(CARTRegressor(), X, y), NotFittedError, "not fitted"),
        (lambda: plot.roc(TITANIC, X, y + 1), ValueError, "y holds 2"),
        (lambda: plot.roc(TITANIC, X, y * 0), ValueError, "only one class"),
        (lambda: plot.roc(CARTRegressor(cp=1).fit(X, y), X, y), TypeError, "needs a classifier"),
        (
            lambda: plot.roc(CARTClassifier(cp=1).fit(X, np.c_[y, y]), X, y),
            ValueError,
            "one output",
        ),
        (lambda: plot.residuals([1, 2], [1, 2], [1]), ValueError, "x has shape"),
        (lambda: plot.residuals([1, 2], [1, 2], kind="error"), ValueError, "kind must"),
        (lambda: plot.gains(TITANIC, X, y * 0), ValueError, "only one class"),
        (lambda: plot.gains(TITANIC, X, y, sample_weight=y), ValueError, "only one class"),
        (lambda: plot.dependence(TITANIC, X, "Age"), ValueError, "'Age'"),
        (lambda: plot.dependence(TITANIC, X, "age", positive=2), ValueError, "not among"),
        (lambda: plot.importance(TITANIC, top=0), ValueError, "top must"),
    ],
)
def test_mistakes_are_named_and_leave_no_figure(draw, error, words):
    with pytest.raises(error, match=words):
        draw()
    assert not pyplot.get_fignums()
