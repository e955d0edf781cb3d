"""Headline figures are for the class of interest, beside the best constant for the same rows."""

import json
import pickle
from functools import reduce

import numpy as np
import pytest
from cli_runs import ok, refused, save
from export_cases import need_module
from matplotlib import pyplot
from pytest import approx
from sklearn import metrics as theirs

from cart_core import (
    CARTClassifier,
    CARTRegressor,
    ForestClassifier,
    ForestRegressor,
    evaluate,
    evaluate_predictions,
    metrics,
    plot,
    report,
)
from cart_core.metrics._evaluation import Sums, gather

rng = np.random.default_rng(0)
X = rng.normal(size=(600, 2))
IS_RARE = X[:, 0] + rng.normal(size=600) > 1.7
LOANS = np.where(IS_RARE, "bad", "good")
WEIGHTS = rng.exponential(size=600)
BALANCED = {"class_weight": "balanced"}


def tree(y, **options):
    return CARTClassifier(cp=0.01, **options).fit(X, y)


def test_a_tree_that_finds_no_bad_loan_has_a_recall_of_zero():
    y = ["bad"] * 166 + ["good"] * 2_700
    rows = np.zeros((len(y), 1))
    result = evaluate(CARTClassifier().fit(rows, y), rows, y)
    assert (result.positive, result.recall, result.f1) == ("bad", 0, 0)
    assert result.sentences["precision"] == "Never predicts bad."
    assert result.sentences["recall"] == "Finds 0% of the rows of class bad."
    assert metrics.recall(y, ["good"] * len(y)) == 0


@pytest.mark.parametrize(
    ("rare", "common", "expected"),
    [
        ("bad", "good", "bad"),
        ("worse", "good", "worse"),
        (0, 1, 1),
        (-1.0, 1.0, 1.0),
        (False, True, True),
        ("No", "Yes", "Yes"),
        ("FALSE", "TRUE", "TRUE"),
        ("N", "Y", "Y"),
        ("0", "1", "1"),
        (b"no", b"yes", b"yes"),
        ("x", "y", "x"),
        ("YES", "yes", "YES"),
        (2, 4, 2),
    ],
)
def test_every_part_takes_the_same_class(rare, common, expected):
    y = np.where(IS_RARE, rare, common)
    model = tree(y)
    chosen, shares = model.predict(X), model.predict_proba(X)
    recall = theirs.recall_score(y == expected, chosen == expected)
    for result in (evaluate(model, X, y), evaluate_predictions(y, chosen, shares)):
        assert (result.positive, result.recall) == (expected, approx(recall))
    assert metrics.recall(y, chosen) == approx(recall)
    curve = metrics.calibration_curve(y, shares, positive=expected)
    assert metrics.calibration_curve(y, shares).observed == approx(curve.observed)
    assert plot.calibration(model, X, y).lines[0].get_ydata() == approx(curve.observed)
    (drawn, _) = plot.roc(model, X, y).lines
    assert drawn.get_ydata() == approx(metrics.roc_curve(y, shares, positive=expected)[1])


@pytest.mark.parametrize("make", [CARTClassifier, lambda **given: ForestClassifier(10, **given)])
@pytest.mark.parametrize("options", [{}, BALANCED, {"class_weight": {"bad": 100, "good": 1}}])
def test_class_weights_do_not_hide_which_class_is_rare(make, options):
    assert evaluate(make(**options).fit(X, LOANS), X, LOANS).positive == "bad"


def test_the_training_rows_say_which_class_is_rare_unless_they_were_balanced():
    mostly_bad = IS_RARE | (np.arange(600) < 20)
    assert evaluate(tree(LOANS), X[mostly_bad], LOANS[mostly_bad]).positive == "bad"
    even = np.r_[np.flatnonzero(IS_RARE), np.flatnonzero(~IS_RARE)[: IS_RARE.sum() - 2]]
    model = CARTClassifier().fit(X[even], LOANS[even])
    assert evaluate(model, X, LOANS).positive == "bad"
    chunks = [gather(model, X[rows], LOANS[rows]) for rows in (IS_RARE, ~IS_RARE)]
    merged = reduce(Sums.merge, chunks).result()
    assert dict(merged.figures) == approx(dict(evaluate(model, X, LOANS).figures))


@pytest.mark.parametrize("w", [None, WEIGHTS])
@pytest.mark.parametrize("y", [LOANS, np.where(X[:, 1] > 1, "late", LOANS)])
def test_a_named_class_is_measured_against_the_rest(y, w):
    model = tree(y)
    for k, name in enumerate(model.classes_):
        result = evaluate(model, X, y, w, positive=name)
        rates = theirs.precision_recall_fscore_support(
            y == name, model.predict(X) == name, average="binary", sample_weight=w
        )
        area = theirs.roc_auc_score(y == name, model.predict_proba(X)[:, k], sample_weight=w)
        assert (result.precision, result.recall, result.f1, result.auc) == approx(
            (*rates[:3], area)
        )
        assert result.to_dict()["positive"] == name
        assert f"of the {'rows' if w is None else 'weight'} of class {name}." in str(result)
        (curve, _) = plot.roc(model, X, y, sample_weight=w, positive=name).get_legend().get_texts()
        assert curve.get_text() == f"{name} (AUC {area:.3f})"
        steps = plot.partition(model, X, y, features=0, positive=name)
        assert steps.get_ylabel().endswith(f"= {name}")


def test_one_column_of_probabilities_is_the_named_classs_or_the_seconds():
    y, chosen = ["bad", "good", "good"], ["bad", "good", "good"]
    assert evaluate_predictions(y, chosen, [1, 0, 0], positive="bad").brier == 0
    result = evaluate_predictions(y, chosen, [0, 1, 1])
    assert (result.positive, result.brier, result.auc) == ("bad", 0, 1)


def test_of_several_outputs_a_named_class_applies_to_those_that_have_it():
    y = {"loan": LOANS, "late": np.where(X[:, 1] > 0, "yes", "no")}
    result = evaluate(tree(y), X, y, positive="no")
    assert [output.positive for output in result.outputs] == ["bad", "no"]


def test_a_class_that_is_not_there_is_refused():
    model, numbers = tree(LOANS), CARTRegressor(cp=0.1).fit(X, X[:, 0])
    for call in (evaluate, plot.roc, plot.calibration, plot.partition):
        with pytest.raises(ValueError, match=r"'Bad' is not among the classes \['bad', 'good'\]"):
            call(model, X, LOANS, positive="Bad")
    for call in (evaluate, plot.partition):
        with pytest.raises(ValueError, match="numbers are predicted"):
            call(numbers, X, X[:, 0], positive=1)
    with pytest.raises(ValueError, match="not among"):
        plot.tree(model, positive=1)
    assert not pyplot.get_fignums()


def test_the_report_is_about_the_class_of_interest():
    need_module("jinja2")
    model = tree(LOANS)
    for positive, name in ((None, "bad"), ("good", "good")):
        page = report.to_html(model, X, LOANS, positive=positive)
        assert page.count(f"of the rows of class {name}.") == page.count('class="evaluation"')
        assert f"Highest share of {name} first" in page
    with pytest.raises(ValueError, match="to evaluate too"):
        report.to_html(model, evaluation=evaluate(model, X, LOANS), positive="good")


@pytest.mark.engine
def test_dask_takes_the_class():
    array, frame = need_module("dask.array"), need_module("dask.dataframe")
    from cart_core import dask

    model = tree(LOANS)
    expected = dict(evaluate(model, X, LOANS, positive="good").figures)
    parts = array.from_array(X, (200, 2)), array.from_array(LOANS, 200)
    assert dict(dask.evaluate(model, *parts, positive="good").figures) == approx(expected)
    table = frame.from_dict({"x0": X[:, 0], "x1": X[:, 1], "y": LOANS}, npartitions=3)
    result = dask.evaluate(model, table[["x0", "x1"]], table["y"], positive="good")
    assert dict(result.figures) == approx(expected)


@pytest.mark.parametrize(
    ("rare", "common", "typed"), [("bad", "good", "Good"), (1, 0, "0"), (True, False, "false")]
)
def test_the_command_line_takes_the_class_as_text(tmp_path, rare, common, typed):
    need_module("pyarrow")
    data = save(tmp_path, {"x": X[:, 0], "y": np.where(IS_RARE, rare, common)})
    saved = tmp_path / "model.cart"
    fit = ("fit", data, "--target", "y", "--folds", 2, "--json", "-o", saved)
    for extra, expected in (((), rare), (("--positive", typed), common)):
        assert json.loads(ok(*fit, *extra).out)["score"]["positive"] == expected
        assert json.loads(ok("evaluate", saved, data, "--json", *extra).out)["positive"] == expected
    ok("show", saved, "--plot", tmp_path / "tree.svg", "--positive", typed, "--full-names")
    assert f": {(~IS_RARE).sum()} of 600" in (tmp_path / "tree.svg").read_text("utf-8")
    for command in (fit, ("evaluate", saved, data), ("show", saved)):
        assert "'other' is not one of the classes" in refused(*command, "--positive", "other")
    assert "predicts numbers" in refused("fit", data, "--target", "x", "--positive", 1)


@pytest.mark.parametrize(
    "model",
    [
        CARTClassifier(**BALANCED),
        CARTClassifier(priors=[0.9, 0.1]),
        ForestClassifier(5, **BALANCED),
    ],
)
def test_the_null_model_follows_the_weights_of_the_evaluation_and_not_of_the_fit(model):
    y, rows = np.array(["ok"] * 200 + ["fraud"] * 5), X[:205]
    result = evaluate(model.fit(rows, y), rows, y)
    assert (result.null_prediction, result.null.accuracy) == ("ok", approx(200 / 205))
    assert result.null.log_loss == approx(theirs.log_loss(y, [[5 / 205, 200 / 205]] * 205))
    heavy = evaluate(model, rows, y, np.where(y == "fraud", 120, 1))
    assert (heavy.null_prediction, heavy.null.accuracy) == ("fraud", approx(0.75))


@pytest.mark.parametrize("w", [None, WEIGHTS])
@pytest.mark.parametrize("make", [CARTRegressor, lambda **given: ForestRegressor(3, **given)])
def test_no_constant_beats_the_null_model_at_the_models_own_loss(make, w):
    y = np.exp(X[:, 0] + X[:, 1])
    for criterion, name in (("squared_error", "rmse"), ("absolute_error", "mae")):
        result = evaluate(make(criterion=criterion).fit(X, y + 5, 1 / WEIGHTS), X, y, w)
        constant = np.full(600, result.null_prediction)
        for each in ("rmse", "mae", "r2"):
            assert result.null[each] == approx(getattr(metrics, each)(y, constant, w), abs=1e-12)
        power = 2 if name == "rmse" else 1
        losses = np.average(np.abs(y[:, None] - y) ** power, axis=1, weights=w) ** (1 / power)
        assert result.null[name] <= losses.min() * (1 + 1e-12)


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("draw", ["lognormal", "poisson"])
def test_the_sums_of_many_rows_stay_small_and_give_the_null_models_error(
    criterion, is_weighted, draw
):
    rng = np.random.default_rng(1)
    y, rows = 1e6 + getattr(rng, draw)(size=300_000), np.zeros((300_000, 1))
    w = rng.integers(0, 3, len(y)) if is_weighted else None
    model = CARTRegressor(criterion=criterion).fit(rows[:9], y[:9])
    parts = np.array_split(np.arange(len(y)), [10, 70_000, 100_000, 140_000, 200_000])
    sums = reduce(
        Sums.merge, (gather(model, rows[p], y[p], None if w is None else w[p]) for p in parts)
    )
    assert len(pickle.dumps(sums)) < 1_100_000
    expected = dict(evaluate(model, rows, y, w).null)
    assert dict(sums.result().null) == approx(expected, rel=1e-4, abs=1e-4)
    assert sums.result().null.mae == approx(expected["mae"], rel=1e-6)
