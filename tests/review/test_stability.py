"""Refits on resamples."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold

from cart_core import CARTClassifier, CARTRegressor, ForestClassifier, stability
from cart_core._fitting.resamples import resample
from cart_core._fitting.training_set import read_training_set

pytestmark = pytest.mark.quick

RNG = np.random.default_rng(0)
X = pd.DataFrame({"step": RNG.integers(10, size=400), "x": RNG.random(400), "z": RNG.random(400)})
Y = 4 * (X.step >= 6) + 2 * X.x + RNG.normal(0, 0.5, 400)


def by(table, key):
    return pd.DataFrame(table).set_index(key)


def test_the_shares_are_those_of_plain_refits():
    tree, rng, used, cuts = CARTRegressor(cp=None, max_leaves=3), np.random.default_rng(1), [], []
    result = stability(tree, X, Y, n_resamples=300)
    for _ in range(300):
        rows = rng.integers(400, size=400)
        rules = CARTRegressor(**tree.get_params()).fit(X.iloc[rows], Y.iloc[rows]).rules()
        on_x = {c.high for rule in rules for c in rule.conditions if c.feature == "x"} - {None}
        used.append(bool(on_x))
        cuts += on_x
    columns, found = by(result.columns, "column"), by(result.cuts, "cut")
    assert columns.chosen.to_dict() == approx({"step": 1, "x": np.mean(used), "z": 0}, abs=0.03)
    assert columns["first"].tolist() == [1, 0, 0] and columns.splits.sum() == 2
    assert found.loc["step < 6", ["chosen", "first", "low", "high"]].tolist() == [1, 1, "6", "6"]
    own = found.iloc[1]
    cut = float(own.name.removeprefix("x < "))
    near = [abs((X.x < each).mean() - (X.x < cut).mean()) <= 0.05 for each in cuts]
    assert own.in_tree and own.near == approx(np.mean(near), abs=0.12) and own.near > own.chosen
    assert [float(own.low), float(own.high)] == approx(np.quantile(cuts, [0.1, 0.9]), abs=0.05)
    assert not hasattr(tree, "model_") and result.n_leaves.tolist() == [3] * 300


@pytest.mark.parametrize("kind", ["rows", "splitter", "copies", "groups", "counts"])
def test_noise_stays_a_root_so_no_copy_crosses_a_fold(kind):
    rng = np.random.default_rng(0)
    x, y, given = rng.random((200, 3)), rng.integers(2, size=200), {}
    if kind in ("copies", "groups"):
        x, y = x.repeat(3, axis=0), y.repeat(3)
    if kind == "groups":
        x, given = x + rng.normal(0, 1e-6, x.shape), {"groups": np.arange(600) // 3}
    if kind == "counts":
        x, y = np.arange(100).repeat(2)[:, None], np.tile([0, 1], 100)
        given = {"sample_weight": rng.poisson(20, 200)}
    tree = CARTClassifier(cv=KFold(5).split(x) if kind == "splitter" else None)
    assert np.median(stability(tree, x, y, **given, n_resamples=15).n_leaves) <= 2


def test_a_resample_has_the_bootstraps_weight_and_whole_groups():
    parameters = CARTRegressor().get_params()
    weights, groups = RNG.uniform(1, 2, 400), np.arange(400) // 4
    part = resample(read_training_set(parameters, X, Y, weights, groups, False), 0)
    times = (part.weights / weights[part.kept]).reshape(-1, 4)
    assert times == approx(times[:, :1].round().repeat(4, axis=1)) and times.sum() == approx(400)
    assert 50 < len(times) < 75 and part.y[:, 0].tolist() == Y[part.kept].tolist()


def test_rows_of_no_weight_are_left_out_and_a_seed_repeats():
    def run(*arguments, **given):
        return stability(CARTRegressor(), *arguments, n_resamples=5, **given).to_dict()

    assert run(X, Y, np.arange(400) < 300) == run(X[:300], Y[:300], np.ones(300))
    assert run(X, Y, random_state=1) == run(X, Y, random_state=1) != run(X, Y)


def test_every_kind_of_table_gives_the_same():
    matrix = X.to_numpy() * (X.z > 0.3).to_numpy()[:, None]
    frame = pd.DataFrame(matrix, columns=["x0", "x1", "x2"])
    tables = matrix, sparse.csr_array(matrix), frame.to_dict("records"), pl.from_pandas(frame)
    texts = {str(stability(CARTRegressor(), table, Y, n_resamples=5)) for table in tables}
    assert len(texts) == 1


def test_every_kind_of_cut_is_put_in_words():
    rng, n = np.random.default_rng(0), 1000
    job, grade, flag, day = rng.integers([[4], [3], [2], [5]], size=(4, n))
    gap = rng.random(n) < 0.3
    table = {
        "job": np.array(list("abcd"))[job],
        "grade": pd.Categorical.from_codes(grade, ["low", "mid", "high"], ordered=True),
        "flag": flag == 1,
        "day": np.datetime64("2024-01-01") + day.astype("m8[D]"),
        "income": np.where(gap, np.nan, rng.random(n)),
    }
    y = 16 * (job == 2) + 8 * (grade == 2) + 4 * flag + 2 * (day > 1) + gap
    result = stability(CARTRegressor(), table, y, n_resamples=4)
    cuts = ["job = c", "grade <= mid", "flag is true", "day < 2024-01-03", "income is missing"]
    assert result.cuts["cut"][:5] == cuts and result.cuts["chosen"][:5].tolist() == [1] * 5
    assert result.cuts["low"][:5] == [None, "mid", None, "2024-01-03", None]
    assert all(cut in str(result) for cut in cuts) and len(pl.DataFrame(result.cuts)) >= 5
    json.dumps(result.to_dict(), allow_nan=False)


def test_subsets_that_differ_by_a_rare_level_are_near():
    job = np.repeat(list("abcr"), [100, 100, 100, 6])
    y = (job == "a") + (job == "r") * np.tile([0.2, 0.9], 153)
    cuts = stability(CARTRegressor(cp=None, max_leaves=2), {"job": job}, y, n_resamples=30).cuts
    assert sorted(cuts["cut"]) == ["job = a", "job in {a, r}"]
    assert cuts["near"].tolist() == [1, 1] and cuts["chosen"].sum() == approx(1)


@pytest.mark.parametrize(
    "tree",
    [
        CARTClassifier(teacher=LogisticRegression(), max_leaves=2),
        CARTClassifier(search="lookahead", max_leaves=2),
        CARTClassifier.rpart(priors=[0.5, 0.5], loss_matrix=[[0, 1], [3, 0]]),
        CARTRegressor(criterion="poisson"),
        CARTRegressor(criterion="absolute_error"),
    ],
)
def test_other_ways_to_fit(tree):
    result = stability(tree, X, (Y > 3).astype(int), n_resamples=3)
    assert result.columns["column"][0] == "step" and result.columns["first"][0] == 1


@pytest.mark.parametrize(
    "tree", [CARTRegressor(criterion="poisson"), CARTClassifier(loss_matrix=[[0, 1], [3, 0]])]
)
def test_a_resample_may_lack_the_only_event(tree):
    result = stability(tree, X[:20], [1] + [0] * 19, n_resamples=10)
    assert result.n_leaves.min() == 1 and "10 refits" in str(result)


def test_a_fitted_tree_is_the_one_whose_cuts_are_looked_for():
    tree = CARTRegressor(cp=None, max_leaves=2).fit(X, X.step >= 3)
    result = stability(tree, X, Y, n_resamples=5)
    assert result.cuts["cut"] == ["step < 3", "step < 6"]
    assert result.cuts["chosen"].tolist() == [0, 1] and "the tree lacks" in str(result)
    other_columns = stability(tree, X[["z", "step"]], Y, n_resamples=5)
    assert other_columns.cuts["cut"] == ["step < 6"] and "all the rows" in str(other_columns)


def test_progress_and_errors(capsys):
    stability(CARTRegressor(verbose=True), X, Y, n_resamples=2)
    shown = capsys.readouterr().err
    assert "Refitting: 100%" in shown and "Fitting" not in shown
    for estimator, message in (ForestClassifier(), "single tree"), (CARTRegressor, "Expected a"):
        with pytest.raises(TypeError, match=message):
            stability(estimator, X, Y)
    with pytest.raises(ValueError, match="4 groups"):
        stability(CARTRegressor(), X, Y, groups=np.arange(400) % 4)
    with pytest.raises(ValueError, match="n_resamples"):
        stability(CARTRegressor(), X, Y, n_resamples=1)
